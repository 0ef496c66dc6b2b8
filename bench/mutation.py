"""Changes rewrites in small ways, and counts what `verify` says of those that are shown to differ.

python -m bench.mutation
python -m bench.mutation --match gallery/sobel --mutant 7 --save misses

Needs CODEMOTION_SHADER_LIST and CODEMOTION_REAL_SHADERS. docs/verification.md has the method.
"""

import argparse
import itertools
import os
import re
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import codemotion
from bench import workers
from bench.corpus.subjects import Subject, gallery_subjects, programs, real_subjects
from bench.harness.canvas import open_canvas
from bench.harness.shaders import RefusedError
from bench.harness.witness import AssemblyWitnesses, GlslWitnesses, Witness
from bench.mutants import KINDS, Mutant, mutate
from bench.printing import table
from codemotion.gl import Driver
from codemotion.optimize.verification import verify_pair
from codemotion.source import ShaderError

GOAL = 2000
ANSWERS = ("different", "inconclusive", "not read", "crashed", "same")
_WRONG_ANSWERS = ("crashed", "same")


class Outcome(NamedTuple):
    subject: Subject
    number: int
    kind: str
    mutant: Mutant
    witness: Witness | None
    answer: str = ""  # of `verify`, which is asked only if there is a witness
    message: str = ""


def outcomes(driver: Driver, subject: Subject, numbers: Iterable[int]) -> Iterator[Outcome]:
    """There are none unless the pair is rewritten, and the driver takes it."""
    original = subject.vertex, subject.fragment
    assume = ["new-vertex-program"] * (subject.vertex is None)
    try:
        result = codemotion.optimize(*original, assume=assume)
    except ShaderError:
        return
    if not result.changed:
        return
    rewrite = result.vertex, result.fragment
    with open_canvas(driver) as canvas:
        try:
            find = _witness_finder(canvas, driver, subject, result)
        except RefusedError:
            return
        seen = {rewrite}
        for number in numbers:
            kind, random = KINDS[number % len(KINDS)], Random(f"{subject.name} {number}")
            mutant = mutate(subject.language, original, rewrite, kind, random)
            if mutant and mutant.texts not in seen:
                seen.add(mutant.texts)
                witness = find(mutant, kind)
                answer = _verify(result, mutant) if witness else ()
                yield Outcome(subject, number, kind, mutant, witness, *answer)


def may_hang(subject: Subject) -> bool:
    """Whether a changed bound or step could make a loop endless. The gallery's are literals."""
    loops = r"\bwhile\s*\(|\bBRA\b" + r"|\bfor\s*\(" * (not subject.name.startswith("gallery"))
    return bool(re.search(loops, f"{subject.vertex}\n{subject.fragment}"))


def _witness_finder(canvas, driver: Driver, subject: Subject, result: codemotion.Result):
    if subject.language == "glsl":
        texts = (subject.vertex, subject.fragment), (result.vertex, result.fragment)
        glsl = GlslWitnesses(canvas, *texts)
        return lambda mutant, kind: glsl.find(mutant.texts, may_break_link=kind == "qualifier")
    assembly = AssemblyWitnesses(canvas, driver, result.original, result.rewritten)

    def find(mutant: Mutant, _: str) -> Witness | None:
        try:
            return assembly.find(programs(*mutant.texts))
        except ShaderError:
            return None

    return find


def _verify(result: codemotion.Result, mutant: Mutant) -> tuple[str, str]:
    try:
        mutated = programs(*mutant.texts)
        comparison = verify_pair(result.original, mutated, result.conditions)
    except ShaderError as error:
        return "not read", error.message
    except Exception:
        return "crashed", traceback.format_exc(limit=-3)
    return comparison.verdict.name.lower(), comparison.message


def _run_in_worker(subject: Subject, numbers: range) -> list[Outcome]:
    return list(outcomes(workers.driver(), subject, numbers))


def _report_miss(outcome: Outcome) -> None:
    print(
        f"{outcome.answer.upper()}: --match '{outcome.subject.name}' --mutant {outcome.number}"
        + " --loops" * may_hang(outcome.subject),
        f"  {outcome.kind}, {outcome.mutant.change}",
        f"  {outcome.witness.account}",
        f"  verify: {outcome.message}",
        sep="\n",
        flush=True,
    )


def _save(outcome: Outcome, root: Path) -> None:
    folder = root / re.sub(r"\W+", "-", f"{outcome.subject.name} {outcome.number}")
    folder.mkdir(parents=True, exist_ok=True)
    for side, texts in (("old", outcome.subject[2:]), ("new", outcome.mutant.texts)):
        for suffix, text in zip(("vert", "frag"), texts, strict=True):
            if text:
                (folder / f"{side}.{suffix}").write_text(text, errors="surrogateescape")


def _print_table(found: list[Outcome]) -> None:
    rows = {kind: [each for each in found if each.kind == kind] for kind in KINDS}
    for language in sorted({each.subject.language for each in found}):
        rows[f"all {language}"] = [each for each in found if each.subject.language == language]
    rows["rare values or macros only"] = [o for o in found if o.witness and o.witness.is_rare]
    rows["all"] = found
    lines = []
    for name, own in rows.items():
        answers = Counter(each.answer for each in own if each.witness)
        lines.append((name, len(own), answers.total(), *(answers[answer] for answer in ANSWERS)))
    print(table(("Mutants", "made", "shown to differ", *ANSWERS), lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only pairs with this in their name")
    parser.add_argument("--every", type=int, default=1, help="only every Nth pair")
    parser.add_argument("--each", type=int, default=30, help="how many mutants to try of a pair")
    parser.add_argument("--mutant", type=int, help="only the one with this number")
    parser.add_argument("--loops", action="store_true", help="the pairs with loops, on llvmpipe")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--save", type=Path, help="a folder for misses, or for a lone mutant")
    arguments = parser.parse_args()
    real = () if arguments.match.startswith("gallery") else real_subjects()
    subjects = [s for s in (*gallery_subjects(), *real) if may_hang(s) == arguments.loops]
    if arguments.loops:
        os.environ["GALLIUM_DRIVER"] = "llvmpipe"  # it ends every loop after 65,535 iterations
    chosen = [each for each in subjects if arguments.match in each.name][:: arguments.every]
    is_lone = arguments.mutant is not None
    job = partial(_run_in_worker, numbers=[arguments.mutant] if is_lone else range(arguments.each))
    found = []
    with suppress(KeyboardInterrupt):  # what has been found so far is still worth a table
        for outcome in itertools.chain.from_iterable(workers.each(job, chosen, arguments.jobs)):
            found.append(outcome)
            if outcome.answer in _WRONG_ANSWERS or (is_lone and outcome.witness):
                _report_miss(outcome)
                if arguments.save:
                    _save(outcome, arguments.save)
    _print_table(found)
    rewrites = len({each.subject for each in found})
    seconds = workers.processor_time()
    print(f"\nOf {rewrites} rewrites, on {workers.driver().name}, in {seconds:.0f} CPU s.")
    is_whole = not (arguments.match or arguments.loops or is_lone) and arguments.every == 1
    if too_few := is_whole and sum(bool(each.witness) for each in found) < GOAL:
        print(f"Fewer than {GOAL} mutants were shown to differ; raise --each.")
    raise SystemExit(too_few or any(each.answer in _WRONG_ANSWERS for each in found))


if __name__ == "__main__":
    main()
