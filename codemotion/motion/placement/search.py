"""Chooses values and lanes together, and keeps the result within the target's limits.

The solver sees costs and interpolator lanes exactly. Temporaries, indirections and vertex
instructions are known only once a language has drafted the plan. So a plan is drafted and measured,
and if it breaks a limit, the problem is solved again with a smaller budget for that resource.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeVar

from codemotion.ir.plan import Plan
from codemotion.ir.sites import Lowered
from codemotion.motion.algebra.polynomials import Algebra
from codemotion.motion.legality.rates import Rates
from codemotion.motion.placement.ilp_formulation import solve
from codemotion.motion.placement.operand_options import Allowed, OperandOptions
from codemotion.motion.placement.plan_builder import PlanBuilder, WrittenLanes
from codemotion.motion.placement.prices import Prices
from codemotion.motion.placement.problem import Budget
from codemotion.motion.placement.shared_goals import InterpolatorGoals
from codemotion.motion.placement.site_options import SiteOptions
from codemotion.source import Stage
from codemotion.targets import Target

_BISECTIONS, _BISECTIONS_IF_LARGE, _LARGE = 4, 1, 500  # sites
# For each limit, the budgets to lower, in the order to try.
_BUDGETS_BY_LIMIT = {
    "indirections": (Budget.SWIZZLES, Budget.LIVE_VALUES),
    "temporaries": (Budget.LIVE_VALUES, Budget.SWIZZLES),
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
        allowed: Allowed,
    ) -> None:
        prices = Prices(target)
        written = [
            WrittenLanes(
                each.number,
                {key: lane for lane, v in enumerate(each.values) for key in (v, algebra.key(v))},
                each.interpolation,
            )
            for each in lowered.written
        ]
        interpolators = lowered.interpolators if allowed.carry else ()
        shared_goals = InterpolatorGoals(
            interpolators, prices, written, lowered.vertex_stage.linker_merges_lanes
        )
        # A shared vertex program's own work stays: each partner's host code would have to take it.
        with_vertex = allowed.host and len(lowered.listings) == 2
        listings = [ls for ls in lowered.listings if ls.stage is Stage.FRAGMENT or with_vertex]
        ways = [
            OperandOptions(ls, algebra, rates[ls.program], prices, shared_goals, allowed)
            for ls in listings
        ]
        choices = list(map(SiteOptions, ways))
        # If this is false, the caller need not solve again for a plan that only cleans up.
        self.may_clean_up = any(w.offers_clean_up or w.listing.may_be_regrouped for w in ways)
        self._sites = {site: goal for each in choices for site, goal in each.sites.items()}
        self._problem = shared_goals.problem([root for each in choices for root in each.roots])
        self._hosting = rates if allowed.host else {}
        # GLSL offers more interpolators than the target has rows, since small varyings can share
        # a row. The plan will then seldom fit at once. A solve with a budget stops when it is
        # near the optimum, so the first solve gets one too.
        offered = len(lowered.interpolators)
        offers_too_many = offered > target.limits.get("interpolators", offered)
        # A large problem tends to use them all, and that slow solve is then thrown away. So it
        # starts where bisection would lead, at a row for each. The next round fills what is left.
        self._is_large = len(self._sites) > _LARGE
        first = offered // 2 if self._is_large else offered
        self._first_budgets = {Budget.INTERPOLATORS: float(first)} if offers_too_many else {}
        if allowed.lanes is not None:
            self._first_budgets[Budget.CARRIERS] = allowed.lanes
        self.failure = ""  # set if a better plan may have been lost to the solver

    def best(self, measure: Callable[[Plan], M]) -> M | None:
        """The best plan found that breaks no limit."""
        budgets = dict(self._first_budgets)
        found: list[M] = []
        bisections = _BISECTIONS_IF_LARGE if self._is_large else _BISECTIONS

        def attempt(limits: Mapping[Budget, float]) -> tuple[M, Mapping[Budget, float]]:
            solution = solve(self._problem, limits)
            self.failure = self.failure or solution.failure
            measured = measure(
                PlanBuilder(self._problem, solution).plan(self._sites, self._hosting)
            )
            if not measured.violations:
                found.append(measured)
            return measured, solution.used

        measured, used = attempt(budgets)
        lowered_budgets: set[Budget] = set()
        while measured.violations:
            limit = measured.violations[0]
            candidates = (*_BUDGETS_BY_LIMIT.get(limit, ()), *Budget)
            budget = next((b for b in candidates if used.get(b) and b not in lowered_budgets), None)
            if budget is None:
                break
            lowered_budgets.add(budget)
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
