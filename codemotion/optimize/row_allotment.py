"""Shares the free rows of a vertex shader among its partners, for the greatest total gain.

Each partner is planned alone for every number of rows that it could be given. Choosing one number
for each is then a knapsack problem, and a small one: a target has at most a few dozen rows.
A plan weighs the lanes that it carries, since the small varyings of several partners share a row.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, product
from math import ceil, inf
from typing import NamedTuple

from codemotion.languages.language import Rewriter
from codemotion.motion.legality.rates import Rates
from codemotion.motion.placement.problem import LANES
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


class _Offer(NamedTuple):
    rows: int
    lanes: int
    gain: float


def rows_used(usage: Sequence[Usage]) -> int:
    return max(each.interpolators for each in usage)


def with_row_limit(task: Task, rows: int) -> Task:
    limits = task.target.limits
    limits = {**limits, "interpolators": min(rows, limits["interpolators"])}
    return replace(task, target=replace(task.target, limits=limits))


def allot_rows(task: Task, claims: Sequence[Claim]) -> dict[int, int]:
    """The claims that get a share, in the order to run them, and the rows in use after each.

    Empty if there are enough rows for all.
    """
    if len(claims) < 2 or "interpolators" not in task.target.limits:
        return {}
    used = max(rows_used(each.current.usage) for each in claims)
    free = max(0, task.target.limits["interpolators"] - used)
    if sum(max(each.rows, 1) for each in claims) <= free:
        return {}
    offers = [_offers(task, claim, free) for claim in claims]
    # The rows in use have as many lanes to spare as some plan is seen to put there.
    spare = max(0, *(each.lanes - LANES * each.rows for own in offers for each in own))
    spare = min(spare, LANES - 1)
    best: dict[int, tuple[float, list[int]]] = {0: (0.0, [])}  # by the lanes given so far
    for own in offers:
        following: dict[int, tuple[float, list[int]]] = {}
        for (given, (total, shares)), (_, lanes, gain) in product(best.items(), own):
            fits = given + lanes <= LANES * free + spare
            if fits and total + gain > following.get(given + lanes, (-inf,))[0]:
                following[given + lanes] = total + gain, [*shares, lanes]
        best = following
    shares = max(best.values(), key=lambda each: each[0])[1]
    # Large shares go first, so that the small ones fill what those leave of a row.
    order = sorted((at for at, lanes in enumerate(shares) if lanes), key=lambda at: -shares[at])
    totals = accumulate(shares[at] for at in order)
    return {at: used + ceil((n - spare) / LANES) for at, n in zip(order, totals, strict=True)}


def _offers(task: Task, claim: Claim, free: int) -> list[_Offer]:
    """Nothing at all, and the best plan for each number of new rows."""
    before, target = claim.current.usage, task.target
    found = [_Offer(0, 0, 0.0)]
    for rows in range(min(max(claim.rows, 0), free) + 1):
        plan: Candidate | None = claim.best
        if rows < claim.rows:
            limited = with_row_limit(task, rows_used(before) + rows)
            plan = choose_plan(limited, claim.current, claim.rates).best
        if plan:
            gain = sum(
                _FITTING * (target.excess(old) - target.excess(new))
                + target.cost(old)
                - target.cost(new)
                for old, new in zip(before, plan.draft.usage, strict=True)
            )
            found.append(_Offer(rows, len(plan.plan.carriers), gain))
    return found
