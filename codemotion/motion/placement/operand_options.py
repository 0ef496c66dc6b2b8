"""The ways to get values with no new arithmetic in the stage that wants them.

They can be written as literals, read from an input or a parameter, taken from earlier work, left
to the host, or carried.
"""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Interpolation, Node, Values
from codemotion.ir.plan import Constants, Hosted, Negated, Read
from codemotion.ir.promises import TexelAxes, TexelCentres
from codemotion.ir.sites import Listing, Site, Work
from codemotion.ir.zero_products import without_zero_products
from codemotion.motion.algebra.polynomials import Algebra
from codemotion.motion.legality.rates import Rates
from codemotion.motion.placement.available_expressions import AvailableExpressions
from codemotion.motion.placement.edit_prices import EditPrices
from codemotion.motion.placement.plan_builder import VectorToCarry
from codemotion.motion.placement.prices import CHANGE, SWIZZLE, Prices
from codemotion.motion.placement.problem import Budget, Goal, Option
from codemotion.motion.placement.shared_goals import InterpolatorGoals
from codemotion.source import Stage


@dataclass(frozen=True)
class Allowed:
    """Which kinds of option to offer. Clean-up and regrouping always are."""

    carry: bool = False
    host: bool = False
    merge: TexelAxes | None = None
    centres: TexelCentres | None = None  # if only some lookups may merge
    vectors: Container[Values] | None = None  # if only these may be carried
    lanes: int | None = None  # if no more than so many may be
    affine_operands: bool = True  # or else only per-draw values and whole coordinates are carried


class Demand(NamedTuple):
    """Values that something needs, and what their use permits."""

    values: Values
    position: int
    lanes: tuple[int, ...] | None = None  # set for a lookup's coordinate
    exact: bool = False
    coordinate_only: bool = False
    saving: int = 0  # at most this many instructions die if the values come from elsewhere
    as_written: bool = False  # they are not to be multiplied out


class OperandOptions:
    def __init__(
        self,
        listing: Listing,
        algebra: Algebra,
        rates: Rates,
        prices: Prices,
        shared_goals: InterpolatorGoals,
        allowed: Allowed,
    ) -> None:
        self.listing = listing
        self.algebra = algebra
        self.rates = rates
        self.prices = prices
        self.edits = EditPrices(listing, prices)
        self.allowed = allowed
        self.available = AvailableExpressions(listing.available, algebra)
        self.shared_goals = shared_goals
        self.works: dict[Work, Goal] = {}  # filled in program order, as each is priced
        # Such a driver copies a coordinate out unless it has a vector to itself, and joins the sums
        # that start from one input. In GLSL, which is not regrouped, nothing can prevent either.
        self.keeps_vectors_whole = prices.keeps_vectors_whole and listing.may_be_regrouped
        self.computed_coordinate = (
            prices.swizzle if self.keeps_vectors_whole else prices.dependent_read
        )
        self.offers_clean_up = False  # whether any option so far needs neither carrier nor host

    def options(self, demand: Demand, site: Site | None = None) -> list[Option]:
        """`site` wants the values. The source that it reads now is not offered again."""
        values = demand.values
        if all(value.op is ops.CONSTANT for value in values):
            if demand.exact:  # a driver may round the original's arithmetic the other way
                return []
            self.offers_clean_up |= bool(site)
            constants = Constants(tuple(value.data.value for value in values))
            return [Option(CHANGE, how=lambda _: constants, uses={Budget.PARAMETERS: 1})]
        if demand.lanes is None and all(value.op is ops.NEGATE for value in values):
            positive = demand._replace(values=tuple(value.args[0] for value in values))
            return list(map(_negated, self.options(positive, site)))
        is_read = self._is_one_operand(values)
        options = list(self._read(demand, site) if is_read else self._available(demand, site))
        self.offers_clean_up |= bool(options and site)
        if not is_read:
            options += self.hosted(demand)
        if not is_read or values[0].op is ops.INPUT or self.prices.carries_uniforms:
            options += self._carried(demand, site)
        return options

    def hosted(self, demand: Demand) -> Iterator[Option]:
        if self.listing.stage is Stage.VERTEX and not self.rates.vertex.takes_uploads:
            return
        if self.allowed.host and all(self.rates[value].hostable for value in demand.values):
            needs = self.shared_goals.loading(self.listing.program, demand.values)
            uses = {Budget.PARAMETERS: len(demand.values) / 4}
            if self.listing.stage is Stage.VERTEX:
                needs, uses = (), {Budget.VERTEX_WORK: 1}
            yield Option(2 * CHANGE, needs, lambda _: Hosted(demand.values), uses)

    def carrying(self, demand: Demand) -> tuple[Goal, VectorToCarry] | None:
        """The goal of carrying the values in any lanes, if they may be carried."""
        if not (self.allowed.carry and self.shared_goals.has_room):
            return None
        rates, algebra = self.rates, self.algebra
        if any(rates[value].obstacle for value in demand.values):  # most values, and quickly told
            return None
        is_operand = demand.lanes is None and not all(value.uniform for value in demand.values)
        if is_operand and not self.allowed.affine_operands:
            return None
        needed = rates.carrier_requirements(demand.values, demand.coordinate_only)
        if needed.refusal:
            return None
        as_written = {v for v in demand.values if v.is_leaf or rates.reaches_step(v)}
        as_written.update(demand.values if demand.as_written else ())
        vector = VectorToCarry(
            self.listing.program,
            tuple(v if v in as_written else self._shortest(v) for v in demand.values),
            tuple(v if v in as_written else algebra.key(v) for v in demand.values),
            needed.interpolation,
            needed.promises,
            max(rates[value].depth for value in demand.values),
        )
        if self.allowed.vectors is not None and vector.values not in self.allowed.vectors:
            return None
        return self.shared_goals.carrying(vector, max(demand.saving, 1)), vector

    def carrying_unswizzled(self, demand: Demand, vector: VectorToCarry) -> Goal | None:
        """The goal of carrying a coordinate in the lanes that its lookup reads."""
        if demand.lanes is None or len(set(vector.keys)) < len(vector.keys):
            return None
        return self.shared_goals.carrying_in_lanes(vector, demand.lanes, self.keeps_vectors_whole)

    def _shortest(self, value: Node) -> Node:
        shorter = self.algebra.shortest(value)
        old, new = self.rates[value], self.rates[shorter]
        return value if new.obstacle or not new.relies_on <= old.relies_on else shorter

    def _is_one_operand(self, values: Values) -> bool:
        return (
            all(value.op in (ops.INPUT, ops.UNIFORM) for value in values)
            and len(set(map(self.available.register_of, values))) == 1
            and self.listing.unreadable.isdisjoint(values)
        )

    def _read(self, demand: Demand, site: Site | None) -> Iterator[Option]:
        if not site or site.producers:
            needs = self.shared_goals.reading(self.listing.program, demand.values)
            option = Option(CHANGE, needs, lambda _: Read(demand.values))
            yield self._from_lanes(option, demand, (value.data.lane for value in demand.values))

    def _available(self, demand: Demand, site: Site | None) -> Iterator[Option]:
        reused = self.available.earliest(demand.values, demand.exact)
        if not reused or (available := reused.available).position >= demand.position:
            return
        if not site or available.producers != site.producers:
            needs = tuple(self.works[work] for work in available.producers)
            cost = CHANGE + self.prices.dependent_read * (demand.lanes is not None)
            option = Option(cost, needs, lambda _: reused, {Budget.LIVE_VALUES: 1})
            yield self._from_lanes(option, demand, (available.lanes[c] for c in reused.components))

    def _carried(self, demand: Demand, site: Site | None) -> Iterator[Option]:
        if carrying := self.carrying(demand):
            goal, vector = carrying
            if plain := self._copied_coordinate(demand, vector):
                yield from self._read(demand._replace(values=plain), site)
                return
            edits = self.edits.carrying(goal, demand.values, site) if demand.lanes is None else ()
            anywhere = Option(CHANGE, (goal, *edits), lambda r: r.carried(goal, vector))
            yield self._from_lanes(anywhere, demand, ())
            if fixed := self.carrying_unswizzled(demand, vector):
                yield Option(CHANGE, (fixed,), lambda r: r.carried(fixed, vector))

    def _copied_coordinate(self, demand: Demand, vector: VectorToCarry) -> Values | None:
        """The `uv` of a tap at `uv + 0.0 * step`, which is all that its carrier would hold."""
        if demand.lanes is None or vector.promises or vector.interpolation is Interpolation.FLAT:
            return None
        plain = tuple(without_zero_products(each, self.algebra.graph) for each in vector.values)
        is_copy = plain != vector.values and all(each.op is ops.INPUT for each in plain)
        return plain if is_copy and self._is_one_operand(plain) else None

    def _from_lanes(self, option: Option, demand: Demand, stored: Iterable[int]) -> Option:
        """Charges for the swizzle, if a coordinate is stored in other lanes than its own."""
        if demand.lanes not in (None, tuple(stored)):
            option.cost += self.prices.swizzle + SWIZZLE
            option.uses = {**option.uses, Budget.SWIZZLES: 1}
        return option


def _negated(option: Option) -> Option:
    positive = option.how
    assert positive
    option.how = lambda builder: Negated(positive(builder))
    return option
