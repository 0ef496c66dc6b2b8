"""Lists every legal way to get each value that a program reads, as goals for the solver.

A site can keep its producers, fetch its values from elsewhere, or compute them afresh. Each option
is correct on its own, so any combination is. Sites are visited in program order and only ever
refer to earlier work, so the goals have no cycle.
"""

from collections.abc import Hashable

from codemotion.ir import operations as ops
from codemotion.ir.promises import Promise
from codemotion.ir.sites import Regrouping, Site, Use, Work, WorkKind
from codemotion.motion.placement.arithmetic_options import LARGEST_SAVING, ArithmeticOptions
from codemotion.motion.placement.operand_options import Demand, OperandOptions
from codemotion.motion.placement.prices import CHANGE, REGROUPING, VERTEX_INSTRUCTION
from codemotion.motion.placement.problem import Goal, Option
from codemotion.source import Stage


class SiteOptions:
    def __init__(self, operands: OperandOptions) -> None:
        self._operand_options = operands
        self._listing = listing = operands.listing
        self._algebra = operands.algebra
        self._rates = operands.rates
        self._prices = operands.prices
        self._shared_goals = operands.shared_goals
        self._works = operands.works
        self._cones: dict[Work, int] = {}
        self._regroupings: dict[Hashable, frozenset[Promise] | None] = {}
        self._arithmetic_options = ArithmeticOptions(self._operand_options)
        self.sites: dict[Site, Goal] = {}
        for work in listing.works:
            self._add_work(work)
        self.roots = [*map(self._site, listing.outputs), *(self._works[w] for w in listing.effects)]

    def _add_work(self, work: Work) -> None:
        in_fragment = self._listing.stage is Stage.FRAGMENT
        cost = self._prices.of_work(work) if in_fragment else VERTEX_INSTRUCTION * work.count
        self._works[work] = Goal([Option(cost, tuple(map(self._site, work.operands)))])
        makes_atoms = work.kind is not WorkKind.COPY and all(
            self._algebra.polynomial(value) == {(value,): 1.0} for value in work.values
        )
        below = sum(map(self._cone, work.operands))
        self._cones[work] = 0 if makes_atoms else min(work.count + below, LARGEST_SAVING)

    def _cone(self, site: Site) -> int:
        """How many instructions of sums and products lead up to the site."""
        return sum(self._cones[work] for work in site.producers)

    def _site(self, site: Site) -> Goal:
        needs = tuple(self._works[work] for work in site.producers)
        needs += self._shared_goals.reading(self._listing.program, site.inputs)
        if self._listing.stage is Stage.FRAGMENT:
            parameters = tuple(value for value in site.uncopied if value.op is ops.UNIFORM)
            needs += self._shared_goals.loading(self._listing.program, parameters)
        cost = 0.0
        if site.swizzled:
            cost = (
                0.0
                if site.reads_upper_half and self._prices.reads_upper_half
                else self._prices.swizzle
            )
        elif site.use is Use.COORDINATE and any(v.op is not ops.INPUT for v in site.values):
            cost = self._operand_options.computed_coordinate
        goal = self.sites[site] = Goal([Option(cost, needs)])
        repackable = any(
            leaf.data.interpolator in self._shared_goals.releasable for leaf in site.inputs
        )
        is_dear = self._prices.carries_uniforms and any(v.op is ops.UNIFORM for v in site.values)
        could_gain = site.producers or cost or repackable or is_dear
        if could_gain and not site.fixed and all(value.defined for value in site.values):
            for option in self._replacements(site):
                option.cost += 2 * CHANGE * site.expansions_needed
                option.needs += self._operand_options.edits.writing_out(site)
                goal.options.append(option)
        goal.options += filter(None, map(self._regrouped, site.regroupings))
        return goal

    def _regrouped(self, way: Regrouping) -> Option | None:
        if way.edit not in self._regroupings:
            self._regroupings[way.edit] = self._rates.regrouping_requirements(way)
            coordinate_only = all(map(self._rates.only_reaches_coordinates, way.changed))
            for site in way.gathered:
                values = tuple(map(self._algebra.simplest, site.values))
                demand = Demand(values, site.position, None, False, coordinate_only, 1, True)
                is_allowed = self._regroupings[way.edit] is not None
                self.sites[site] = Goal(self._operand_options.options(demand) if is_allowed else [])
        if (promises := self._regroupings[way.edit]) is None:
            return None
        # An operand has no goal if what it feeds comes to a literal in this evaluation.
        needs = tuple(self.sites.get(site, Goal()) for site in way.work.operands)
        if not all(goal.options for goal in needs):
            return None
        self._operand_options.offers_clean_up |= not way.gathered
        cost = self._prices.of_work(way.work) + REGROUPING
        needs += self._operand_options.edits.regrouping(way)
        return Option(cost, needs, lambda builder: builder.regrouped(way, promises))

    def _replacements(self, site: Site) -> list[Option]:
        rates = self._rates
        exact = any(map(rates.reaches_step, site.values))
        demand = Demand(
            site.values if exact else tuple(map(self._algebra.simplest, site.values)),
            site.position,
            site.lanes if site.use is Use.COORDINATE else None,
            exact,
            all(map(rates.only_reaches_coordinates, site.values)),
            self._cone(site),
        )
        if self._listing.stage is Stage.VERTEX:
            fetched, computed = [] if exact else list(self._operand_options.hosted(demand)), []
            copy = VERTEX_INSTRUCTION
        else:
            copy = self._prices.work(WorkKind.COPY, 0)
            fetched = self._operand_options.options(demand, site)
            computed = self._arithmetic_options.options(demand, site)
        for option in fetched if site.use is Use.OUTPUT else ():
            option.cost += copy
        return fetched + computed
