"""Optimizes real GLSL, with and without tolerant-steps, and has glslang and the driver judge it.

Needs CODEMOTION_SHADER_LIST and CODEMOTION_REAL_SHADERS. Each pair is optimized on its own.

python -m bench.real_glsl [--match libretro] [--every 10] [--verbose]
"""

import argparse
import multiprocessing
import os
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial

import codemotion
from bench.corpus.real_glsl import RealGlsl, real_glsl
from bench.harness.contract import check_picture, check_text, check_with_glslang, was_unverified
from bench.printing import table
from codemotion import gl
from codemotion.source import ShaderError

MODES = {"no promise": [], "tolerant-steps": ["tolerant-steps"]}


@dataclass
class Outcome:
    counts: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)  # by step
    pairs_by_reason: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def add(self, other: "Outcome") -> None:
        self.counts.update(other.counts)
        self.reasons.update(other.reasons)
        self.pairs_by_reason.update(other.pairs_by_reason)


@cache
def _driver() -> gl.Driver:
    return gl.Driver()


def judge(pair: RealGlsl, target: str | None) -> dict[str, Outcome]:
    """By mode, or under `all` if the pair cannot be tried."""
    try:
        programs = pair.programs()
    except ShaderError as error:
        return {"all": Outcome(Counter(["not read"]), notes=[f"not read: {error.message}"])}
    try:
        next(gl.drawables(_driver(), programs))
    except ShaderError:
        return {"all": Outcome(Counter(["refused by the driver"]))}
    outcomes = {"all": Outcome(Counter(["compiled by the driver"]))}
    judged: dict[object, str] = {}
    for mode, assume in MODES.items():
        outcome = outcomes[mode] = Outcome()
        try:
            _optimize(pair, outcome, judged, target=target, assume=assume)
        except Exception:
            outcome.counts["FAILED"] += 1
            outcome.notes.append(f"FAILED\n{traceback.format_exc(limit=-4)}")
    return outcomes


def _optimize(
    pair: RealGlsl,
    outcome: Outcome,
    judged: dict[object, str],
    target: str | None,
    assume: list[str],
) -> None:
    """A rewrite that passed with no promise is in `judged`, and need not be drawn again."""
    vertex, fragment = pair.texts()
    result = codemotion.optimize(vertex, fragment, target=target, assume=assume)
    outcome.reasons.update(step.reason.name.lower() for step in result.reasons if step.reason)
    outcome.pairs_by_reason.update(list(outcome.reasons))
    if was_unverified(result):
        outcome.counts["refused by the verifier"] += 1
        outcome.notes.append(result.warnings[-1].message)
    if not result.changed:
        outcome.counts["unchanged"] += 1
        return
    texts = result.vertex, result.fragment
    if texts not in judged:
        check_with_glslang(result)
        is_same = check_picture(_driver(), result)
        check_text(vertex, fragment, result, target=target, assume=assume)
        judged[texts] = "same picture" if is_same else "drew too little to tell"
        outcome.notes += [] if is_same else [judged[texts]]
    gains = ["gained from motion"] * (result.gain_from_motion > 0)
    outcome.counts.update(["rewritten", judged[texts], *gains])


def _table_by_mode(totals: list[Outcome]) -> str:
    counts = sum((total.counts for total in totals), Counter())
    reasons = sum((total.pairs_by_reason for total in totals), Counter())
    rows = [(what, *(total.counts[what] for total in totals)) for what, _ in counts.most_common()]
    for reason, _ in reasons.most_common(10):
        cells = (f"{t.pairs_by_reason[reason]} ({t.reasons[reason]} steps)" for t in totals)
        rows.append((f"work stayed for `{reason.replace('_', '-')}`", *cells))
    return table(("Pairs", *MODES), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only pairs with this in their name")
    parser.add_argument("--every", type=int, default=1, help="only every Nth pair")
    parser.add_argument("--target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--verbose", action="store_true", help="a line for every pair")
    arguments = parser.parse_args()
    pairs = [pair for pair in real_glsl() if arguments.match in pair.name][:: arguments.every]
    totals = {mode: Outcome() for mode in ("all", *MODES)}
    with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool:
        results = pool.map(partial(judge, target=arguments.target), pairs)
        for pair, outcomes in zip(pairs, results, strict=True):
            for mode, outcome in outcomes.items():
                totals[mode].add(outcome)
                for note in outcome.notes + [", ".join(outcome.counts)] * arguments.verbose:
                    print(f"{pair.name} ({mode}): {note}", file=sys.stderr)
    tried = ", ".join(f"{n} {what}" for what, n in totals["all"].counts.most_common())
    print(f"{len(pairs)} pairs, on {_driver().name}: {tried}.")
    print(_table_by_mode([totals[mode] for mode in MODES]))
    raise SystemExit(any(total.counts["FAILED"] for total in totals.values()))


if __name__ == "__main__":
    main()
