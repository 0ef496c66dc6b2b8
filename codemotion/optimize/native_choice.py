"""`--native`: lets the chip's own compiler choose the plan of each round.

Placement runs under several sets of prices, and each distinct plan is spelled and compiled. The
cheapest two are then tried without each of their carried vectors, since no estimate knows which of
them costs a register or fills an idle slot. The best is kept if it beats the text as it stands. All
are legal and are verified as usual, so the compiler can only choose a slower picture, never a wrong
one.
"""

from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

from codemotion.ir.graph import Values
from codemotion.languages import Group
from codemotion.languages.language import CannotRewriteError, Rewriter
from codemotion.motion.legality.rates import Rates
from codemotion.native import NativeChange
from codemotion.optimize.group_state import GroupState
from codemotion.optimize.grouping import Task, linked, warning_on
from codemotion.optimize.native_counts import native_counts
from codemotion.optimize.plan_choice import PlanChoice, choose_plan
from codemotion.targets import Target

_INPUTS = ("input_lanes", "attributes")
_EACH_OPERATION = {"alu": 1, "lookups": 1}  # not `instructions`, which may be packed
_RANK = attrgetter("rank")
_THINNED = 2  # plans
_MOST_TRIALS = 10  # for each of them
_NEAR_MISS = 1.02  # a plan that is dearer than this seldom hides a gain
_COMPILED_IN_TRIALS = 3000  # in the chip's own unit, so that a long shader gets few


class _Trial(NamedTuple):
    """A plan that has been spelled and compiled."""

    choice: PlanChoice
    costs: Mapping[str, float]  # under which placement found it
    vectors: tuple[Values, ...]
    changes: Sequence[NativeChange]

    @property
    def is_gain(self) -> bool:
        changes = self.changes
        return all(each.is_harmless for each in changes) and any(each.is_gain for each in changes)

    @property
    def harm(self) -> tuple[float, ...]:
        refused = sum(bool(each.after.refused) for each in self.changes)
        spills = (zip(each.before.spills, each.after.spills, strict=True) for each in self.changes)
        return refused, sum(max(new - old, 0) for each in spills for old, new in each)

    @property
    def rank(self) -> tuple[float, ...]:
        return (
            self.harm[0],
            sum(each.after.cost for each in self.changes),
            len(self.vectors),
            sum(each.after.vertex.get("instructions", 0) for each in self.changes),
        )


def choose_on_chip(
    task: Task, group: Group, current: Rewriter, rates: Mapping[int, Rates]
) -> PlanChoice:
    trials: dict[Hashable, _Trial | None] = {}
    failures: list[str] = []

    def attempt(costs: Mapping[str, float], vectors: Container[Values] | None) -> _Trial | None:
        target = replace(task.target, costs=costs, margin=0, noise=0, least_gain=0)
        choice = choose_plan(replace(task, target=target), current, rates, vectors)
        failures.append(choice.failure)
        if not (best := choice.best):
            return None
        if (key := (frozenset(best.plan.vectors), *best.draft.usage)) not in trials:
            trials[key] = None
            with suppress(CannotRewriteError):
                programs = best.draft.programs()
                changes = _changes(task, group, programs)
                if crash := next((s for each in changes for s in each if s.compiler_failed), None):
                    failures.insert(0, f"on {task.target.chip} {crash.refused}")
                else:
                    spelled = choice._replace(programs=programs)
                    trials[key] = _Trial(spelled, costs, best.plan.vectors, changes)
        return trials[key]

    for costs in _prices_to_try(task.target):
        attempt(costs, None)
    cheapest = sorted(filter(None, trials.values()), key=_RANK)[:_THINNED]
    for trial in () if any(failures) else cheapest:
        _thin_out(trial, attempt)
    gains = [each for each in trials.values() if each and each.is_gain]
    best = min(gains, key=_RANK).choice if gains else PlanChoice(None, None, "")
    return best._replace(failure=next(filter(None, failures), ""))


def _thin_out(
    trial: _Trial, attempt: Callable[[Mapping[str, float], Container[Values]], _Trial | None]
) -> None:
    """Tries the plan without each vector in turn, and goes on without those that did not pay."""
    size = sum(each.before.cost for each in trial.changes)
    if sum(each.after.cost for each in trial.changes) > _NEAR_MISS * size:
        return
    most = min(_MOST_TRIALS, int(_COMPILED_IN_TRIALS // max(size, 1)))
    ranks = {}
    for vector in trial.vectors[::-1][:most]:
        rest = {*trial.vectors} - {vector}
        if rest and vector in trial.vectors and (thinner := attempt(trial.costs, rest)):
            ranks[vector] = thinner.rank
            trial = min(trial, thinner, key=attrgetter("harm", "rank"))
    # To end a spill, several may have to go. Those that pay least go first.
    least = sorted(
        ranks.keys() & {*trial.vectors}, key=lambda v: (ranks[v], trial.vectors.index(v))
    )
    for count in range(2, len(least)) if any(trial.harm) else ():
        thinner = attempt(trial.costs, {*trial.vectors}.difference(least[:count]))
        if not thinner or not any(thinner.harm):
            break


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
    yield _EACH_OPERATION
    yield {**_EACH_OPERATION, "dependent_reads": 2}
    yield {**own, **{name: 2 * own.get(name, 0) + 0.5 for name in _INPUTS}}
    yield {"dependent_reads": 1}


def _changes(task: Task, group: Group, programs: Sequence[Any]) -> list[NativeChange]:
    pairs = ([linked(each, link) for each in (group.programs, programs)] for link in group.links)
    return [NativeChange(*native_counts(each, task.target)) for each in pairs]
