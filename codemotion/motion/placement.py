"""Chooses values and lanes together, and keeps the result within the target's limits.

The solver sees costs and interpolator lanes exactly. Temporaries, indirections and vertex
instructions are known only once a language has drafted the plan. So a plan is drafted and measured,
and if it breaks a limit, whatever uses that resource is rationed and the problem solved again.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeVar

from codemotion.ir.plan import Plan
from codemotion.ir.sites import Lowered
from codemotion.motion.algebra import Algebra
from codemotion.motion.cargo_hold import CargoHold
from codemotion.motion.choices import Choices
from codemotion.motion.fetching import Fetching, Latitude
from codemotion.motion.prices import Prices
from codemotion.motion.problem import Budget
from codemotion.motion.rates import Rates
from codemotion.motion.realizing import Realizer
from codemotion.motion.solver import solve
from codemotion.source import Stage
from codemotion.targets import Target

_BISECTIONS, _BISECTIONS_IF_LARGE, _LARGE = 4, 1, 500  # sites
# For each limit, what to ration, in the order to try.
_REMEDIES = {
    "indirections": (Budget.SWIZZLES, Budget.HOLDS),
    "temporaries": (Budget.HOLDS, Budget.SWIZZLES),
    "parameters": (Budget.PARAMETERS,),
    "local_slots": (Budget.PARAMETERS,),
    "attributes": (Budget.INTERPOLATORS,),
    "interpolators": (Budget.INTERPOLATORS,),
    "vertex_instructions": (Budget.VERTEX_WORK,),
    "vertex_temporaries": (Budget.VERTEX_WORK,),
    "vertex_parameters": (Budget.VERTEX_WORK,),
    "vertex_local_slots": (Budget.VERTEX_WORK,),
}


class Measured(Protocol):
    @property
    def violations(self) -> Sequence[str]: ...

    @property
    def rank(self) -> tuple[float, ...]:
        """Lower is better."""


M = TypeVar("M", bound=Measured)


class Placement:
    def __init__(
        self,
        lowered: Lowered,
        algebra: Algebra,
        rates: Mapping[int, Rates],
        target: Target,
        latitude: Latitude,
    ) -> None:
        prices = Prices(target)
        hold = CargoHold(lowered.interpolators if latitude.carry else (), prices)
        # A shared vertex program's own work stays: each partner's host code would have to take it.
        with_vertex = latitude.host and len(lowered.listings) == 2
        listings = [ls for ls in lowered.listings if ls.stage is Stage.FRAGMENT or with_vertex]
        ways = [Fetching(ls, algebra, rates[ls.program], prices, hold, latitude) for ls in listings]
        choices = list(map(Choices, ways))
        # If not, a placement that may neither carry nor upload would have nothing to choose from.
        self.may_clean_up = any(w.offers_clean_up or w.listing.may_be_regrouped for w in ways)
        self._sites = {site: goal for each in choices for site, goal in each.sites.items()}
        self._problem = hold.problem([root for each in choices for root in each.roots])
        self._hosting = rates if latitude.host else {}
        # GLSL offers more than the target has rows, in case small ones share. That is a ration
        # too, and proving a large knapsack optimal is wasted on a plan that will seldom fit.
        offered = len(lowered.interpolators)
        is_overbooked = offered > target.limits.get("interpolators", offered)
        self._first_budgets = {Budget.INTERPOLATORS: float(offered)} if is_overbooked else {}
        self.failure = ""  # set if a better plan may have been lost to the solver

    def best(self, measure: Callable[[Plan], M]) -> M | None:
        """The best plan found that breaks no limit."""
        budgets = dict(self._first_budgets)
        found: list[M] = []
        bisections = _BISECTIONS_IF_LARGE if len(self._sites) > _LARGE else _BISECTIONS

        def attempt(limits: Mapping[Budget, float]) -> tuple[M, Mapping[Budget, float]]:
            solution = solve(self._problem, limits)
            self.failure = self.failure or solution.failure
            measured = measure(Realizer(self._problem, solution).plan(self._sites, self._hosting))
            if not measured.violations:
                found.append(measured)
            return measured, solution.used

        measured, used = attempt(budgets)
        rationed: set[Budget] = set()
        while measured.violations:
            limit = measured.violations[0]
            remedies = (*_REMEDIES.get(limit, ()), *Budget)
            budget = next((b for b in remedies if used.get(b) and b not in rationed), None)
            if budget is None:
                break
            rationed.add(budget)
            low, high = 0.0, used[budget]
            measured, used = attempt(budgets | {budget: low})
            for _ in range(0 if limit in measured.violations else bisections):
                middle = (low + high) // 2
                if middle <= low:
                    break
                trial = attempt(budgets | {budget: middle})
                if limit in trial[0].violations:
                    high = middle
                else:
                    low, (measured, used) = middle, trial
            budgets[budget] = low
        return min(found, key=lambda each: each.rank, default=None)
