"""`--measure`: keeps whichever rewrite is fastest on the local driver.

A target's costs are a model, and the local driver may disagree with it. So `fastest` plans again
under other costs, and lets the clock choose. Every candidate keeps the target's limits and rules
and is verified like any other rewrite: timing can only pick a slower plan, never a wrong one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from codemotion import gl
from codemotion.ir.promises import TAP_MERGING
from codemotion.motion.legality.reasons import Reason
from codemotion.motion.placement.work_outcomes import Action
from codemotion.optimize.grouping import connected, target_for, warning_on
from codemotion.optimize.options import Options
from codemotion.optimize.result import Programs, Rewrite
from codemotion.optimize.steps import optimize_pairs
from codemotion.optimize.timing import ENOUGH_DRAWN, time_results
from codemotion.source import ShaderError
from codemotion.targets import Target, load_target
from codemotion.verify import Conditions

_RIVAL_TARGETS = ("generic", "softpipe", "llvmpipe")
_PROHIBITIVE = 1000  # times the sum of a target's costs
_INDIRECT = f"plans are timed {gl.TRANSLATED}, not as this language's own driver runs them"

GroupRewrite = Sequence[Rewrite]  # a result for each pair of a connected group


def fastest(pairs: Sequence[Programs], options: Options) -> list[Rewrite]:
    """As `optimize_pairs`, but keeps whichever plan draws fastest here, or else the original.

    Raises `DriverError` without a driver.
    """
    results: dict[int, Rewrite] = {}
    with gl.Driver() as driver:
        for members in connected(pairs, options):
            plans = candidates([pairs[member] for member in members], options)
            is_timed = any(result.changed for plan in plans for result in plan)
            for member, result in zip(members, _fastest_plan(driver, plans), strict=True):
                is_indirect = is_timed and gl.is_translated(result.original)
                results[member] = _warned(result, _INDIRECT) if is_indirect else result
    return [results[index] for index in range(len(pairs))]


def candidates(pairs: Sequence[Programs], options: Options) -> list[GroupRewrite]:
    """The distinct plans for one group that fit as well as the target's own, which comes first."""
    target = target_for((program for pair in pairs for program in pair), options)
    granted = [options.assumptions]
    if options.assumptions.allows_tap_merging:
        promises = options.assumptions.promises - TAP_MERGING
        granted.append(replace(options.assumptions, promises=promises))
    plans: dict[object, GroupRewrite] = {}
    for assumptions in granted:
        for costs in _cost_models(target):
            # Each plan is timed, so the model's threshold for noise is dropped.
            rival = target if costs is target.costs else replace(target, costs=costs, noise=0)
            variant = replace(options, target=rival, assumptions=assumptions)
            plan = [replace(result, target=target) for result in optimize_pairs(pairs, variant)]
            plans.setdefault(tuple((result.vertex, result.fragment) for result in plan), plan)
    own, *others = plans.values()
    return [own, *(plan for plan in others if _fits_as_well(plan, own))]


def _cost_models(target: Target) -> Iterator[Mapping[str, float]]:
    yield target.costs
    yield from (load_target(name).costs for name in _RIVAL_TARGETS if name != target.name)
    # A prohibitive price for vertex instructions gives a plan that only cleans up.
    for avoided in ("swizzled_coordinates", "vertex_instructions"):
        yield {**target.costs, avoided: _PROHIBITIVE * sum(target.costs.values())}


def _fits_as_well(plan: GroupRewrite, own: GroupRewrite) -> bool:
    return all(
        set(ours.target.exceeded(theirs.after)) <= set(ours.target.exceeded(ours.after))
        for theirs, ours in zip(plan, own, strict=True)
    )


def _fastest_plan(driver: gl.Driver, plans: Sequence[GroupRewrite]) -> GroupRewrite:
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
    return [replace(result, timed_faster=n in faster) for n, result in enumerate(winner)]


def _unchanged(result: Rewrite) -> Rewrite:
    vertex, fragment = result.original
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
        changed=False,
        native=result.native and result.native._replace(after=result.native.before),
        rewritten=result.original,
        conditions=Conditions(),
    )


def _untimed(plan: GroupRewrite, why: str) -> GroupRewrite:
    return [
        _warned(each, f"not measured, so the target's own plan is kept: {why}") for each in plan
    ]


def _warned(result: Rewrite, message: str) -> Rewrite:
    warning = warning_on(result.original.fragment, message)
    return replace(result, warnings=(*result.warnings, warning))
