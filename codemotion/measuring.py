"""Puts results on the real driver: how much faster they are, and which plan is the fastest.

A target's costs are a model, and the local driver may disagree with it. So `fastest` plans again
under other costs, and lets the clock choose. Every candidate keeps the target's limits and rules
and is verified like any other rewrite: timing can only pick a slower plan, never a wrong one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from codemotion import gl
from codemotion.ir.promises import TAP_MERGING, Promise
from codemotion.motion.fates import Action
from codemotion.motion.reasons import Reason
from codemotion.optimizer import connected, optimize_pairs, target_for
from codemotion.options import Options, merging_is_promised
from codemotion.result import Programs, Result
from codemotion.source import Diagnostic, ShaderError, Span
from codemotion.targets import Target, load_target
from codemotion.verify import Conditions

__all__ = ["Measurement", "fastest", "measure", "time_results"]

SIZE, ROUNDS = 256, 20
ENOUGH_DRAWN = 0.5  # of the pixels; with fewer, the time is not that of the fragment program
_RIVAL_TARGETS = ("generic", "softpipe", "llvmpipe")
_PROHIBITIVE = 1000  # times the sum of a target's costs
_INDIRECT = f"plans are timed {gl.TRANSLATED}, not as this language's own driver runs them"

Plan = Sequence[Result[str]]  # a result for each pair of a connected group


@dataclass(frozen=True)
class Measurement:
    """A rewritten pair beside its original. One that did not change is neither drawn nor timed."""

    name: str
    result: Result[str]
    timing: gl.Timing | None = None
    original_seconds: float | None = None
    difference: gl.Difference | None = None

    @property
    def is_translated(self) -> bool:
        return bool(self.timing) and gl.is_translated(self.result._original)


def measure(
    driver: gl.Driver, name: str, result: Result[str], *, size: int = SIZE, rounds: int = ROUNDS
) -> Measurement:
    if not result.changed:
        return Measurement(name, result)
    difference = gl.compare_builds(driver, result._original, result._rewritten, result._conditions)
    original, rewritten = time_results(driver, [result], size=size, rounds=rounds)
    return Measurement(name, result, rewritten, original.seconds, difference)


def time_results(
    driver: gl.Driver, results: Sequence[Result[str]], *, size: int = SIZE, rounds: int = ROUNDS
) -> list[gl.Timing]:
    """The original's timing, then that of each of these rewrites of it."""
    pairs = [results[0]._original, *(result._rewritten for result in results)]
    conditions = [Conditions(), *(result._conditions for result in results)]
    most_general = next(gl.drawables(driver, *pairs))
    return gl.time_pairs(driver, most_general, conditions, size=size, rounds=rounds)


def fastest(pairs: Sequence[Programs], options: Options) -> list[Result[str]]:
    """As `optimize_pairs`, but keeps whichever plan draws fastest here, or else the original.

    Raises `DriverError` without a driver.
    """
    results: dict[int, Result[str]] = {}
    is_private = Promise.NEW_VERTEX_PROGRAM in options.assumptions
    with gl.Driver() as driver:
        for members in connected(pairs, through_vertices=not is_private):
            plans = candidates([pairs[member] for member in members], options)
            is_raced = any(result.changed for plan in plans for result in plan)
            for member, result in zip(members, _race(driver, plans), strict=True):
                is_indirect = is_raced and gl.is_translated(result._original)
                results[member] = _warned(result, _INDIRECT) if is_indirect else result
    return [results[index] for index in range(len(pairs))]


def candidates(pairs: Sequence[Programs], options: Options) -> list[Plan]:
    """The distinct plans for one group that fit as well as the target's own, which comes first."""
    target = target_for((program for pair in pairs for program in pair), options)
    granted = [options.assumptions]
    if merging_is_promised(options.assumptions):
        promises = options.assumptions.promises - TAP_MERGING
        granted.append(replace(options.assumptions, promises=promises))
    plans: dict[object, Plan] = {}
    for assumptions in granted:
        for costs in _cost_models(target):
            # The clock decides here, so a rival need not gain by the model's error as well.
            rival = target if costs is target.costs else replace(target, costs=costs, noise=0)
            variant = replace(options, target=rival, assumptions=assumptions)
            plan = [replace(result, target=target) for result in optimize_pairs(pairs, variant)]
            plans.setdefault(tuple((result.vertex, result.fragment) for result in plan), plan)
    own, *others = plans.values()
    return [own, *(plan for plan in others if _fits_as_well(plan, own))]


def _cost_models(target: Target) -> Iterator[Mapping[str, float]]:
    yield target.costs
    yield from (load_target(name).costs for name in _RIVAL_TARGETS if name != target.name)
    # Taxing the vertex program leaves clean-up alone.
    for taxed in ("swizzled_coordinates", "vertex_instructions"):
        yield {**target.costs, taxed: _PROHIBITIVE * sum(target.costs.values())}


def _fits_as_well(plan: Plan, own: Plan) -> bool:
    return all(
        set(ours.target.exceeded(theirs.after)) <= set(ours.target.exceeded(ours.after))
        for theirs, ours in zip(plan, own, strict=True)
    )


def _race(driver: gl.Driver, plans: Sequence[Plan]) -> Plan:
    own, original = plans[0], [_unchanged(result) for result in plans[0]]
    rivals = [plan for plan in plans if any(result.changed for result in plan)]
    if not rivals:
        return own
    try:
        by_pair = [time_results(driver, results) for results in zip(*rivals, strict=True)]
    except ShaderError as error:
        return _untimed(own, error.message)
    if any(timings[0].drawn < ENOUGH_DRAWN for timings in by_pair):
        return _untimed(own, "too little was drawn to time it")
    totals = [
        sum(timings[0].seconds * timings[index].ratio for timings in by_pair)
        for index in range(1, len(rivals) + 1)
    ]
    winner = rivals[totals.index(min(totals))]
    if not _fits_as_well(original, own):
        return winner
    # The least of several noisy times flatters its plan, so the winner must win afresh.
    again = {n: time_results(driver, [each])[1] for n, each in enumerate(winner) if each.changed}
    faster = {n for n, timing in again.items() if timing.high < 1}
    if not faster or any(timing.low > 1 for timing in again.values()):
        return original
    return [replace(result, _timed_faster=n in faster) for n, result in enumerate(winner)]


def _unchanged(result: Result[str]) -> Result[str]:
    vertex, fragment = result._original
    steps = (
        replace(step, action=Action.STAYED, carriers=(), reason=step.reason or Reason.NO_GAIN)
        for step in result.steps
    )
    return replace(
        result,
        vertex=vertex.source.text if vertex else None,
        fragment=fragment.source.text,
        after=result.before,
        gain_from_motion=0,
        gain_from_cleanup=0,
        steps=tuple(steps),
        promises=(),
        todo=(),
        _rewritten=result._original,
        _conditions=Conditions(),
    )


def _untimed(plan: Plan, why: str) -> Plan:
    return [
        _warned(each, f"not measured, so the target's own plan is kept: {why}") for each in plan
    ]


def _warned(result: Result[str], message: str) -> Result[str]:
    fragment = result._original.fragment
    start = Span(fragment.span.start, fragment.span.start)
    warning = Diagnostic.warning(message, fragment.source, start)
    return replace(result, warnings=(*result.warnings, warning))
