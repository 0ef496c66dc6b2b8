"""Shares the free rows of a vertex shader among its partners, for the greatest total gain.

The small varyings of several partners share a row, so shares are counted in lanes. Each partner is
planned alone for ever fewer of them. Choosing one plan for each is then a knapsack problem, and a
small one: a target has at most a few dozen rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import inf
from typing import NamedTuple

from codemotion.languages.language import Rewriter
from codemotion.motion.legality.rates import Rates
from codemotion.motion.placement.problem import LANES
from codemotion.optimize.grouping import Task
from codemotion.optimize.plan_choice import Candidate, choose_plan
from codemotion.targets import Usage

_FITTING = 1e6  # coming within the target's limits outweighs any saving in cost
_FINELY_DIVIDED = 8  # lanes; a larger share shrinks by more than one at a step
_MOST_OFFERS = 24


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


def allot_lanes(task: Task, claims: Sequence[Claim]) -> dict[int, int]:
    """The claims that get a share, in the order to run them, and the lanes of each.

    Empty if there are enough rows for all.
    """
    if len(claims) < 2 or "interpolators" not in task.target.limits:
        return {}
    used = max(rows_used(each.current.usage) for each in claims)
    free = max(0, task.target.limits["interpolators"] - used)
    if sum(max(each.rows, 1) for each in claims) <= free:
        return {}
    offers = [_offers(task, claim) for claim in claims]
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
    return {at: shares[at] for at in order}


def _offers(task: Task, claim: Claim) -> list[_Offer]:
    """Nothing at all, the best plan, and the best with ever fewer lanes."""
    before, target = claim.current.usage, task.target
    found = [_Offer(0, 0, 0.0)]
    plan: Candidate | None = claim.best
    while plan:
        after, lanes = plan.draft.usage, len(plan.plan.carriers)
        gain = sum(
            _FITTING * (target.excess(old) - target.excess(new))
            + target.cost(old)
            - target.cost(new)
            for old, new in zip(before, after, strict=True)
        )
        found.append(_Offer(rows_used(after) - rows_used(before), lanes, gain))
        most = min(each.lanes for each in found[1:])
        if most <= 1 or len(found) > _MOST_OFFERS:
            break
        fewer = replace(task, lanes=most - 1 - most // _FINELY_DIVIDED)
        plan = choose_plan(fewer, claim.current, claim.rates).best
    return found
