"""Optimizes real pairs of every language: what is proved, what is skipped, and what is slow.

python -m bench.real_pairs [--match libretro] [--every 10]

Needs CODEMOTION_SHADER_LIST and CODEMOTION_REAL_SHADERS. docs/figures.md has the method.
"""

import argparse
import gc
import os
import time
from collections import Counter
from functools import cache, partial
from importlib import import_module
from statistics import median
from typing import NamedTuple

import codemotion
from bench import workers
from bench.corpus.subjects import Subject, gallery_subjects, real_subjects
from bench.printing import table
from codemotion.source import ShaderError

PROVED_SHARE = 0.95
SLOWEST = 10  # times the median for the length
NEIGHBOURS = 20
_OUTCOMES = ("proved", "sampled", "unchanged", "refused by the verifier", "skipped", "not read")


class Run(NamedTuple):
    subject: Subject
    seconds: float
    outcome: str
    reason: str = ""


def run(subject: Subject, assume: list[str]) -> Run:
    _warm_up(subject.language)
    gc.collect()
    start = time.process_time()
    try:
        result = codemotion.optimize(subject.vertex, subject.fragment, assume=assume)
    except ShaderError as error:
        return Run(subject, time.process_time() - start, "not read", error.message)
    return Run(subject, time.process_time() - start, *_outcome(result))


@cache
def _warm_up(language: str) -> None:
    """Loading a grammar or the solver is not the first pair's own time."""
    import_module("highspy")
    for subject in gallery_subjects():
        if subject.language == language and "gaussian" in subject.name:
            codemotion.optimize(subject.vertex, subject.fragment)


def _outcome(result: codemotion.Result) -> tuple[str, str]:
    if result.changed:
        evidence = result.evidence
        return (evidence.kind, evidence.reason) if evidence else ("sampled", "no evidence is given")
    if result.skipped:
        return "skipped", result.skipped.message
    doubts = [warning.message for warning in result.warnings if "did not verify" in warning.message]
    return ("refused by the verifier", doubts[0]) if doubts else ("unchanged", "")


def slowness(own: Run, peers: list[Run]) -> tuple[float, float]:
    """Its time over the median for its length: of its neighbours, and at the median pace."""
    length = own.subject.length
    nearest = sorted(peers, key=lambda peer: abs(peer.subject.length - length))[: NEIGHBOURS + 1]
    pace = median(peer.seconds / peer.subject.length for peer in peers)
    return own.seconds / median(peer.seconds for peer in nearest), own.seconds / (pace * length)


def report_outcomes(by_language: dict[str, list[Run]]) -> bool:
    runs = [each for own in by_language.values() for each in own]
    rows = []
    for language, own in (by_language | {"all": runs}).items():
        outcomes = Counter(each.outcome for each in own)
        rows.append((language, len(own), *(outcomes[outcome] for outcome in _OUTCOMES)))
    print(table(("Language", "pairs", *_OUTCOMES), rows))
    rewrites = outcomes["proved"] + outcomes["sampled"]
    share = outcomes["proved"] / max(rewrites, 1)
    print(f"\n{outcomes['proved']} of {rewrites} rewrites are proved: {share:.1%}.")
    remarks = workers.Remarks()
    for each in runs:
        remarks.add([f"{each.outcome}: {each.reason}"] * bool(each.reason), each.subject.name)
    print(*remarks.lines(), sep="\n")
    return share >= PROVED_SHARE


def report_times(by_language: dict[str, list[Run]]) -> bool:
    ratios = [(*slowness(each, own), each) for own in by_language.values() for each in own]
    ratios.sort(key=lambda row: -max(row[:2]))
    slow = [sum(row[column] > SLOWEST for row in ratios) for column in (0, 1)]
    rows = [
        (each.subject.name, each.subject.length, f"{near:.1f}", f"{paced:.1f}")
        for near, paced, each in ratios[: max(10, *slow)]
    ]
    headings = ("Slowest", "characters", "over its neighbours", "over the median pace")
    print(f"\n{table(headings, [*rows, (f'pairs over {SLOWEST}', '', *slow)])}")
    return not any(slow)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only pairs with this in their name")
    parser.add_argument("--every", type=int, default=1, help="only every Nth pair")
    parser.add_argument("--assume", action="append", default=[])
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    subjects = [each for each in real_subjects() if arguments.match in each.name]
    job = partial(run, assume=arguments.assume)
    by_language: dict[str, list[Run]] = {}
    for each in workers.each(job, subjects[:: arguments.every], arguments.jobs):
        by_language.setdefault(each.subject.language, []).append(each)
    raise SystemExit(not all([report_outcomes(by_language), report_times(by_language)]))


if __name__ == "__main__":
    main()
