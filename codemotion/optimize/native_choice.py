"""`--native`: lets the chip's own compiler choose the plan of each round.

Placement runs under several sets of prices, and each distinct plan is spelled and compiled. The
cheapest is kept if it beats the text as it stands. All are legal and are verified as usual, so the
compiler can only choose a slower picture, never a wrong one.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from codemotion.languages import Group
from codemotion.languages.language import CannotRewriteError, Rewriter
from codemotion.motion.legality.rates import Rates
from codemotion.native import NativeChange
from codemotion.optimize.group_state import GroupState
from codemotion.optimize.grouping import Task, linked, warning_on
from codemotion.optimize.native_counts import native_counts
from codemotion.optimize.plan_choice import PlanChoice, choose_plan
from codemotion.targets import Target, Usage

_INPUTS = ("input_lanes", "attributes")


def choose_on_chip(
    task: Task, group: Group, current: Rewriter, rates: Mapping[int, Rates]
) -> PlanChoice:
    distinct: dict[Sequence[Usage], PlanChoice] = {}
    failure = ""
    for costs in _prices_to_try(task.target):
        target = replace(task.target, costs=costs, margin=0, noise=0)
        choice = choose_plan(replace(task, target=target), current, rates)
        failure = failure or choice.failure
        if choice.best:
            distinct.setdefault(tuple(choice.best.draft.usage), choice)
    gains = []
    for choice in distinct.values():
        assert choice.best
        with suppress(CannotRewriteError):
            programs = choice.best.draft.programs()
            changes = _changes(task, group, programs)
            if crash := next((s for each in changes for s in each if s.compiler_failed), None):
                failure = f"on {task.target.chip} {crash.refused}"
            elif all(each.is_harmless for each in changes) and any(
                each.is_gain for each in changes
            ):
                gains.append((_rank(changes), choice._replace(programs=programs)))
    best = min(gains, key=lambda each: each[0])[1] if gains else PlanChoice(None, None, "")
    return best._replace(failure=failure)


def keep_if_no_dearer(task: Task, state: GroupState) -> GroupState:
    """Records the counts. One pair's rewrite reaches the others through their vertex program."""
    changes = _changes(task, task.group, state.programs)
    fragments = (task.group.programs[link.fragment] for link in task.group.links)
    warnings = []
    for fragment, change in zip(fragments, changes, strict=True):
        if not change.is_harmless:
            why = f"left as it is, because a partner's rewrite made it dearer on {task.target.chip}"
            unchanged = state.abandoned(task.group.programs, [warning_on(fragment, why)])
            return keep_if_no_dearer(task, unchanged)
        if change.after.refused:
            why = change.after.complaint(task.target.chip)
            warnings.append(warning_on(fragment, why))
    state.warnings += warnings
    state.native = dict(zip(task.group.links, changes, strict=True))
    return state


def _prices_to_try(target: Target) -> Iterator[Mapping[str, float]]:
    """The target's own, then those that move more, less, and only coordinates."""
    own = target.costs
    yield own
    yield {"instructions": 1}
    yield {"instructions": 1, "dependent_reads": 2}
    yield {**own, **{name: 2 * own.get(name, 0) + 0.5 for name in _INPUTS}}
    yield {"dependent_reads": 1}


def _changes(task: Task, group: Group, programs: Sequence[Any]) -> list[NativeChange]:
    pairs = ([linked(each, link) for each in (group.programs, programs)] for link in group.links)
    return [NativeChange(*native_counts(each, task.target)) for each in pairs]


def _rank(changes: Sequence[NativeChange]) -> tuple[float, ...]:
    return (
        sum(bool(each.after.refused) for each in changes),
        sum(each.after.cost for each in changes),
        sum(each.after.vertex.get("instructions", 0) for each in changes),
    )
