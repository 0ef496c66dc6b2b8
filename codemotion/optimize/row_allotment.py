"""Shares the free rows of a vertex shader among its partners, for the greatest total gain.

Each partner is planned alone for every number of rows that it could be given. Choosing one number
for each is then a knapsack problem, and a small one: a target has at most a few dozen rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from codemotion.languages.language import Rewriter
from codemotion.motion.legality.rates import Rates
from codemotion.optimize.grouping import Task
from codemotion.optimize.plan_choice import Candidate, choose_plan
from codemotion.targets import Usage

_FITTING = 1e6  # coming within the target's limits outweighs any saving in cost


class Claim(NamedTuple):
    """A partner as it first is, and its best plan if it had every free row."""

    current: Rewriter
    rates: Mapping[int, Rates]
    best: Candidate

    @property
    def rows(self) -> int:
        return rows_used(self.best.draft.usage) - rows_used(self.current.usage)


def rows_used(usage: Sequence[Usage]) -> int:
    return max(each.interpolators for each in usage)


def with_row_limit(task: Task, rows: int) -> Task:
    limits = task.target.limits
    limits = {**limits, "interpolators": min(rows, limits["interpolators"])}
    return replace(task, target=replace(task.target, limits=limits))


def allot_rows(task: Task, claims: Sequence[Claim]) -> list[int] | None:
    """The rows for each, or None if there are enough for all."""
    if len(claims) < 2 or "interpolators" not in task.target.limits:
        return None
    used = max(rows_used(each.current.usage) for each in claims)
    free = max(0, task.target.limits["interpolators"] - used)
    if sum(max(each.rows, 1) for each in claims) <= free:
        return None
    best: dict[int, tuple[float, list[int]]] = {0: (0.0, [])}  # by the rows given so far
    for claim in claims:
        gains = [_gain(task, claim, rows) for rows in range(min(max(claim.rows, 0), free) + 1)]
        following: dict[int, tuple[float, list[int]]] = {}
        for given, (total, shares) in best.items():
            for rows, gain in enumerate(gains[: free - given + 1]):
                if given + rows not in following or total + gain > following[given + rows][0]:
                    following[given + rows] = total + gain, [*shares, rows]
        best = following
    return max(best.values(), key=lambda each: each[0])[1]


def _gain(task: Task, claim: Claim, rows: int) -> float:
    before, target = claim.current.usage, task.target
    plan: Candidate | None = claim.best
    if rows < claim.rows:
        limited = with_row_limit(task, rows_used(before) + rows)
        plan = choose_plan(limited, claim.current, claim.rates).best if rows else None
    return sum(
        _FITTING * (target.excess(old) - target.excess(new)) + target.cost(old) - target.cost(new)
        for old, new in zip(before, plan.draft.usage if plan else before, strict=True)
    )
