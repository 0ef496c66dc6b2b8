"""Optimizes many random pairs and has glslang and the real driver judge every rewrite.

python -m bench.random_pairs --language glsl --count 10000
python -m bench.random_pairs --language glsl --seed 4711 --count 1 --save failures

Each seed makes one pair, or in GLSL one vertex shader with its partners. docs/verification.md has
the method.
"""

import argparse
import json
import os
import time
import traceback
from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import codemotion
from bench import workers
from bench.generators import random_d3d9
from bench.generators.random_arb import random_pair
from bench.generators.random_glsl import Project, random_project
from bench.generators.random_nv import random_nv_pair
from bench.harness.canvas import open_canvas
from bench.harness.contract import check_picture, check_text, was_unverified
from bench.harness.rewrites import check_rewrite
from codemotion.gl import Driver

ASSEMBLY = {"arb": random_pair, "nv": random_nv_pair, "d3d9": random_d3d9.random_pair}
LANGUAGES = (*ASSEMBLY, "glsl")
TALLIES = (
    *("pairs", "rewritten", "gained from motion", "proved", "sampled"),
    *("refused by the verifier", "skipped", "same", "too little to tell", "failed"),
)
_SECOND_RUN_EVERY = 20  # seeds, in GLSL
_KEPT_BY_THE_PLAIN_HOST = {"tolerant-steps", "finite-values"}  # it uploads nothing, for one


@dataclass
class Trial:
    """What became of one seed."""

    seed: int
    tally: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)  # why a pair was not rewritten, or not proved
    failure: str = ""
    files: dict[str, str] = field(default_factory=dict)  # all that shows the failure
    seconds: float = 0.0

    def count(self, result: codemotion.Result) -> None:
        if result.skipped:
            self.tally["skipped"] += 1
            self.remarks.append(f"skipped: {result.skipped.message}")
        if was_unverified(result):
            self.tally["refused by the verifier"] += 1
            self.remarks += (warning.message for warning in result.warnings)
        if result.changed:
            self.tally["rewritten"] += 1
            self.tally["gained from motion"] += result.gain_from_motion > 0
        if result.changed and result.evidence:
            self.tally[result.evidence.kind] += 1
            self.remarks += [] if result.evidence.proved else [str(result.evidence)]

    def count_picture(self, is_told: bool) -> None:
        self.tally["same" if is_told else "too little to tell"] += 1


def run_trial(driver: Driver, language: str, seed: int, **options) -> Trial:
    trial, start = Trial(seed), workers.processor_time()
    try:
        if language == "glsl":
            project = random_project(seed)
            with TemporaryDirectory() as folder:
                _save(project.files, Path(folder))
                _try_glsl(driver, trial, project, options | {"include_dirs": [folder]})
        else:
            _try_assembly(driver, trial, ASSEMBLY[language](seed), options)
    except Exception:
        trial.tally["failed"] += 1
        trial.failure = traceback.format_exc(limit=-3)
    trial.seconds = workers.processor_time() - start
    return trial


def _try_assembly(driver: Driver, trial: Trial, pair: tuple[str, str], options: dict) -> None:
    trial.tally["pairs"] += 1
    trial.files |= {"original/a.vp": pair[0], "original/a.fp": pair[1]}
    result = codemotion.optimize(*pair, **options)
    trial.files |= {"rewritten/a.vp": result.vertex, "rewritten/a.fp": result.fragment}
    trial.count(result)
    if result.changed:
        trial.count_picture(check_picture(driver, result))
    if "host-precomputes" in result.promises:
        # The contract's one exception: a second run takes every uploaded value to be finite. So
        # where infinity held something back, both runs are promised finite values.
        promised = options | {"assume": [*options["assume"], "finite-values"]}
        if "finite-values" in (finite := codemotion.optimize(*pair, **promised)).promises:
            result, options = finite, promised
    check_text(*pair, result, **options)


def _try_glsl(driver: Driver, trial: Trial, project: Project, options: dict) -> None:
    trial.tally["pairs"] += len(project.pairs)
    host = {"options": project.options, "settings": list(map(asdict, project.settings))}
    trial.files["host.json"] = json.dumps(host, indent=2)
    trial.files |= {f"original/{name}": text for name, text in project.files.items()}
    results, rewritten = _optimize(project, project.files, options)
    trial.files |= {f"rewritten/{name}": text for name, text in rewritten.items()}
    for pair, result in zip(project.pairs, results, strict=True):
        trial.count(result)
        if set(result.promises) - _KEPT_BY_THE_PLAIN_HOST:
            trial.count_picture(check_picture(driver, result))
        elif result.changed:
            trial.count_picture(_draw(driver, project, rewritten, pair, trial.seed))
    if trial.seed % _SECOND_RUN_EVERY == 0 and rewritten != project.files:
        _, again = _optimize(project, rewritten, options)
        assert again == rewritten, "a second run changes the rewrite"


def _optimize(project: Project, files: dict[str, str], options: dict) -> tuple[list, dict]:
    results = codemotion.optimize_group(files, project.pairs, **(options | project.options))
    rewritten = dict(files)
    for (vertex, fragment), result in zip(project.pairs, results, strict=True):
        rewritten |= {vertex: result.vertex, fragment: result.fragment}
    return results, rewritten


def _draw(driver: Driver, project: Project, rewritten: dict, pair: tuple, seed: int) -> bool:
    """Returns whether enough was drawn to tell, under every setting."""
    told = []
    with open_canvas(driver) as canvas:
        for number, setting in enumerate(project.settings):
            old, new = (setting.stages(files, *pair) for files in (project.files, rewritten))
            try:
                draws = range(seed + number, seed + number + 3)
                told.append(check_rewrite(canvas, old, new, setting.uniforms, draws))
            except Exception as error:
                error.add_note(f"{pair[1]}, under {setting}")
                raise
    return all(told)


def _run_in_worker(seed: int, language: str, **options) -> Trial:
    return run_trial(workers.driver(), language, seed, **options)


def _save(files: dict[str, str], folder: Path) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--language", choices=LANGUAGES, default="arb")
    parser.add_argument("--count", type=int, default=1000, help="how many seeds")
    parser.add_argument("--seed", type=int, default=0, help="the first one")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--save", type=Path, help="a folder for failures, or for a lone seed")
    parser.add_argument("--target")
    parser.add_argument("--assume", action="append", default=[])
    arguments = parser.parse_args()
    language, count = arguments.language, arguments.count
    job = partial(
        _run_in_worker, language=language, target=arguments.target, assume=arguments.assume
    )
    seeds = range(arguments.seed, arguments.seed + count)
    tally, remarks, seconds, start = Counter(), workers.Remarks(), 0.0, time.monotonic()
    for done, trial in enumerate(workers.each(job, seeds, arguments.jobs), 1):
        tally.update(trial.tally)
        remarks.add(trial.remarks, f"seed {trial.seed}")
        seconds += trial.seconds
        if trial.failure:
            print(f"FAILED: --language {language} --seed {trial.seed} --count 1\n{trial.failure}")
        if arguments.save and (trial.failure or count == 1):
            _save(trial.files, arguments.save / f"{language}-{trial.seed}")
        if done % 100 == 0 or done == count:
            counts = ", ".join(f"{tally[name]} {name}" for name in TALLIES)
            pace = f"{time.monotonic() - start:.0f} s, {seconds / tally['pairs']:.2f} CPU s a pair"
            print(f"to seed {trial.seed}: {counts} ({pace})", flush=True)
    print(f"on {workers.driver().name}", *remarks.lines(), sep="\n")
    raise SystemExit(tally["failed"] > 0)


if __name__ == "__main__":
    main()
