"""Runs placement for one round, and decides whether its best plan is a gain on the target."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from codemotion.ir.graph import Values
from codemotion.ir.plan import Plan
from codemotion.ir.promises import Promise
from codemotion.languages.language import Draft, Rewriter
from codemotion.motion.algebra.polynomials import Algebra
from codemotion.motion.legality.rates import Rates
from codemotion.motion.placement.operand_options import Allowed
from codemotion.motion.placement.search import Placement
from codemotion.optimize.grouping import Task
from codemotion.targets import Usage

_PLAIN_COSTS: Sequence[Mapping[str, float]] = (
    {"instructions": 1},  # of a vector unit whose carriers are free
    {"scalar_operations": 1, "input_lanes": 1.1, "lookups": 4},  # of a scalar unit
)


class Rank(NamedTuple):
    """Lower is better, and an earlier field outweighs a later one."""

    excess: float  # over the target's limits
    cost: float
    vertex_instructions: int  # these count only where the host may take work out of them


class Candidate(NamedTuple):
    plan: Plan
    draft: Draft
    violations: Sequence[str]
    rank: Rank

    @property
    def only_cleans(self) -> bool:
        return not (self.plan.carriers or self.plan.promises)


class PlanChoice(NamedTuple):
    best: Candidate | None  # None if no plan is a gain
    clean_up: Candidate | None  # the best with no carrier and no promise, to tell the gains apart
    failure: str  # why the solver may have missed a plan
    programs: tuple[Any, ...] = ()  # the best plan's, if it has been spelled already
    runners_up: tuple[Candidate, ...] = ()  # whose texts may yet prove cheaper than the best's


def choose_plan(
    task: Task,
    current: Rewriter,
    rates: Mapping[int, Rates],
    vectors: Container[Values] | None = None,
) -> PlanChoice:
    """With `vectors`, no others are carried."""

    def measure(plan: Plan) -> Candidate:
        draft = current.draft(plan)
        violations = _violations(task, current.usage, draft.usage)
        return Candidate(plan, draft, violations, rank_of(task, draft.usage))

    # A draft only roughly shows what a linker makes of a plan, so the text is held to the bars.
    is_judged_as_text = task.target.rules.linker_moves_work and not task.is_native
    bars = replace(task.target, noise=0, least_gain=0) if is_judged_as_text else task.target

    def is_gain(each: Candidate) -> bool:
        trusts = partial(bars.trusts, only_cleans=each.only_cleans)
        old, new = rank_of(task, current.usage), each.rank
        if Promise.HOST_PRECOMPUTES not in each.plan.promises:
            new = new._replace(vertex_instructions=old.vertex_instructions)
        return new < old and any(map(trusts, current.usage, each.draft.usage))

    axes = current.texel_axes if task.assumptions.allows_tap_merging else None
    place = partial(Placement, current.lowered, Algebra(current.lowered.graph), rates)
    centres = task.assumptions.texel_centres
    allowed = Allowed(
        True,
        task.host_precomputes,
        axes,
        centres,
        vectors,
        task.lanes,
        task.carries_affine_operands,
    )
    widest = place(task.target, allowed)
    full, failure = widest.best(measure), widest.failure
    clean_up = full if full and full.only_cleans else None
    if not clean_up and widest.may_clean_up:
        narrowest = place(task.target, Allowed())
        clean_up, failure = narrowest.best(measure), failure or narrowest.failure
    candidates = [clean_up, full]
    # The solver cannot see what a linker makes of a carrier, so it also plans with plain costs.
    for costs in _PLAIN_COSTS if is_judged_as_text else ():
        candidates.append(place(replace(task.target, costs=costs), allowed).best(measure))
    gains = sorted((each for each in candidates if each and is_gain(each)), key=attrgetter("rank"))
    alike = {(frozenset(each.plan.vectors), *each.draft.usage): each for each in reversed(gains)}
    runners_up = tuple(
        each for each in alike.values() if is_judged_as_text and each is not gains[0]
    )
    failure = failure and f"the solver gave no answer (HiGHS: {failure})"
    return PlanChoice(next(iter(gains), None), clean_up, failure, (), runners_up)


def is_improvement(task: Task, old: Rewriter, new: Rewriter) -> bool:
    if new.lowered.is_abandoned or _violations(task, old.usage, new.usage):
        return False
    if task.is_native:
        return True
    # What a linker makes of a plan depends on its spelling, so the text too must clear the bars.
    trusts = partial(task.target.trusts, only_cleans=False)
    if task.target.rules.linker_moves_work and not any(map(trusts, old.usage, new.usage)):
        return False
    return rank_of(task, new.usage) < rank_of(task, old.usage)


def rank_of(task: Task, usage: Sequence[Usage]) -> Rank:
    return Rank(
        round(sum(map(task.target.excess, usage)), 9),
        round(sum(map(task.target.cost, usage)), 9),
        sum(each.vertex_instructions for each in usage) * task.host_precomputes,
    )


def _violations(task: Task, before: Sequence[Usage], after: Sequence[Usage]) -> list[str]:
    found: list[str] = []
    for old, new in zip(before, after, strict=True):
        found += task.target.violations(old, new)
        if len(before) > 1 and rank_of(task, [new])[:2] > rank_of(task, [old])[:2]:
            found.append("cost")  # one pair must not pay for another's gain
    return found
