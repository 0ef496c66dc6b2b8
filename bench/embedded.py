"""Rewrites whole projects whose code binds their shaders, and counts them on the chips' compilers.

    python -m bench.embedded [--chip mali400] [--project pixi]

CODEMOTION_REAL_SHADERS names a folder with checkouts of pixijs/filters and BradLarson/GPUImage2.
"""

import argparse
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from bench.native import PHONES
from bench.printing import table
from codemotion.native import NativeChange
from codemotion.optimize.native_counts import native_counts
from codemotion.optimize.result import Rewrite
from codemotion.optimize.steps import optimize_pairs
from codemotion.project import Project, ProjectPair, Settings, load_project
from codemotion.project.changes import batches
from codemotion.project.outcomes import PairOutcome
from codemotion.source import Stage
from codemotion.targets import load_target

# By host: the folder, and what the names of the fragment shaders that are counted hold.
PROJECTS = {
    "pixi": ("pixijs/filters/src", ""),
    "gpuimage": ("BradLarson/GPUImage2/framework/Source", "ConvertedShaders_GLES"),
}
WAYS = {"shared": (), "private": ("new-vertex-program",)}
CHIPS = ("mali400", "vc4")


def rewrites(project: Project, counted: str, target: str | None) -> dict[ProjectPair, Rewrite]:
    """Those that change the fragment shader, and can be written back into its file."""
    results = {}
    for job in project.jobs:
        if any(counted in pair.fragment.label for pair in job.pairs):
            options = replace(job.options, target=target and load_target(target))
            results |= zip(job.pairs, optimize_pairs(job.programs, options), strict=True)
    outcomes = {pair: PairOutcome.of(result) for pair, result in results.items()}
    kept = (pair for batch in batches(project, outcomes) for pair in batch.pairs)
    # A fragment shader with several partners counts once.
    helped = {pair.fragment: pair for pair in kept if outcomes[pair].verdict == "helped"}
    return {pair: results[pair] for pair in helped.values()}


def counts(results: Collection[Rewrite], chip: str, read: int) -> tuple[object, ...]:
    target = load_target(chip)
    changes = (NativeChange(*native_counts([r.original, r.rewritten], target)) for r in results)
    taken = [each for each in changes if not each.before.refused and each.before.cost]
    ratios = [1 if new.refused else new.cost / old.cost for old, new in taken] or [1]
    means = geometric_mean(ratios), geometric_mean(ratios + [1] * (read - len(ratios)))
    broken = sum(each.breaks for each in taken)
    verdicts = sum(r < 1 for r in ratios), sum(r > 1 for r in ratios), broken
    return len(results), chip, *verdicts, f"{max(ratios):.2f}", *(f"{mean:.3f}" for mean in means)


def rows_of(host: str, way: str, chips: Sequence[str]) -> Iterator[tuple[object, ...]]:
    folder, counted = PROJECTS[host]
    path = Path(os.environ["CODEMOTION_REAL_SHADERS"], folder)
    project = load_project([path], Settings(assume=WAYS[way], host=host))
    files = [f for f in project.files if Stage.FRAGMENT in f.stages and counted in f.source.name]
    read = sum(bool(file.programs) for file in files)
    for target in (None, *chips):
        results = rewrites(project, counted, target).values()
        for chip in [target] if target else chips:
            head = f"{host}, {way}", f"{read} of {len(files)}", "own" if target else "default"
            yield *head, *counts(results, chip, read)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chip", choices=PHONES, action="append")
    parser.add_argument("--project", choices=PROJECTS, action="append")
    arguments = parser.parse_args()
    hosts, chips = arguments.project or PROJECTS, arguments.chip or CHIPS
    rows = [row for host in hosts for way in WAYS for row in rows_of(host, way, chips)]
    headings = "Project", "Read", "Target", "Gain", "Chip", "Helped", "Hurt", "Broken", "Worst"
    print(table((*headings, "Of those that gain", "Of all"), rows))


if __name__ == "__main__":
    main()
