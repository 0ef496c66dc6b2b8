"""The ways to get values with no new arithmetic in the stage that wants them.

They can be written as literals, read from an input or a parameter, taken from earlier work, left
to the host, or carried.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, Values
from codemotion.ir.plan import Constants, Hosted, Negated, Read
from codemotion.ir.promises import TexelAxes
from codemotion.ir.sites import Listing, Site, Work
from codemotion.motion.algebra import Algebra
from codemotion.motion.cargo_hold import CargoHold
from codemotion.motion.holders import Holders
from codemotion.motion.prices import CHANGE, SWIZZLE, Prices
from codemotion.motion.problem import Budget, Goal, Option
from codemotion.motion.rates import Rates
from codemotion.motion.realizing import Consignment
from codemotion.source import Stage


@dataclass(frozen=True)
class Latitude:
    """Which kinds of option to offer. Clean-up and regrouping always are."""

    carry: bool = False
    host: bool = False
    merge: TexelAxes | None = None


class Want(NamedTuple):
    """Values that something needs, and what their use permits."""

    values: Values
    position: int
    lanes: tuple[int, ...] | None = None  # set for a lookup's coordinate
    exact: bool = False
    coordinate_only: bool = False
    worth: int = 0  # at most this many instructions die if the values come from elsewhere


class Fetching:
    def __init__(
        self,
        listing: Listing,
        algebra: Algebra,
        rates: Rates,
        prices: Prices,
        hold: CargoHold,
        latitude: Latitude,
    ) -> None:
        self.listing = listing
        self.algebra = algebra
        self.rates = rates
        self.prices = prices
        self.latitude = latitude
        self.holders = Holders(listing.holders, algebra)
        self.hold = hold
        self.works: dict[Work, Goal] = {}  # filled in program order, as each is priced
        self.offers_clean_up = False  # whether any option so far needs neither carrier nor host

    def options(self, want: Want, site: Site | None = None) -> list[Option]:
        """`site` is the one that wants the values, whose present way is no new option."""
        values = want.values
        if all(value.op is ops.CONSTANT for value in values):
            if want.exact:  # a driver may round the original's arithmetic the other way
                return []
            self.offers_clean_up |= bool(site)
            constants = Constants(tuple(value.data.value for value in values))
            return [Option(CHANGE, how=lambda _: constants, uses={Budget.PARAMETERS: 1})]
        if want.lanes is None and all(value.op is ops.NEGATE for value in values):
            positive = want._replace(values=tuple(value.args[0] for value in values))
            return list(map(_negated, self.options(positive, site)))
        is_read = self._is_one_operand(values)
        options = list(self._read(want, site) if is_read else self._held(want, site))
        self.offers_clean_up |= bool(options and site)
        if not is_read:
            options += self.hosted(want)
        if not is_read or values[0].op is ops.INPUT:
            options += self._carried(want)
        return options

    def hosted(self, want: Want) -> Iterator[Option]:
        if self.listing.stage is Stage.VERTEX and not self.rates.vertex_takes_uploads:
            return
        if self.latitude.host and all(self.rates[value].hostable for value in want.values):
            needs = self.hold.loading(self.listing.program, want.values)
            uses = {Budget.PARAMETERS: len(want.values) / 4}
            if self.listing.stage is Stage.VERTEX:
                needs, uses = (), {Budget.VERTEX_WORK: 1}
            yield Option(2 * CHANGE, needs, lambda _: Hosted(want.values), uses)

    def seat(self, want: Want) -> tuple[Goal, Consignment] | None:
        """The goal of carrying the values in any lanes, if they may be carried."""
        if not (self.latitude.carry and self.hold.has_room):
            return None
        rates, algebra = self.rates, self.algebra
        if any(rates[value].obstacle for value in want.values):  # most values, and quickly told
            return None
        carriage = rates.carriage(want.values, want.coordinate_only)
        if carriage.refusal:
            return None
        as_written = {v for v in want.values if v.is_leaf or rates.reaches_step(v)}
        goods = Consignment(
            self.listing.program,
            tuple(v if v in as_written else self._shortest(v) for v in want.values),
            tuple(v if v in as_written else algebra.key(v) for v in want.values),
            carriage.interpolation,
            carriage.promises,
            max(rates[value].depth for value in want.values),
        )
        return self.hold.seat(goods, max(want.worth, 1)), goods

    def _shortest(self, value: Node) -> Node:
        shorter = self.algebra.shortest(value)
        old, new = self.rates[value], self.rates[shorter]
        return value if new.obstacle or not new.relies_on <= old.relies_on else shorter

    def _is_one_operand(self, values: Values) -> bool:
        return (
            all(value.op in (ops.INPUT, ops.UNIFORM) for value in values)
            and len(set(map(self.holders.home, values))) == 1
            and self.listing.unreadable.isdisjoint(values)
        )

    def _read(self, want: Want, site: Site | None) -> Iterator[Option]:
        if not site or site.producers:
            needs = self.hold.reading(self.listing.program, want.values)
            option = Option(CHANGE, needs, lambda _: Read(want.values))
            yield self._from_lanes(option, want, tuple(value.data.lane for value in want.values))

    def _held(self, want: Want, site: Site | None) -> Iterator[Option]:
        held = self.holders.earliest(want.values, want.exact)
        if held and held.holder.position < want.position:
            holder = held.holder
            if not site or holder.producers != site.producers:
                needs = tuple(self.works[work] for work in holder.producers)
                cost = CHANGE + self.prices.dependent_read * (want.lanes is not None)
                option = Option(cost, needs, lambda _: held, {Budget.HOLDS: 1})
                yield self._from_lanes(
                    option, want, tuple(holder.lanes[c] for c in held.components)
                )

    def _carried(self, want: Want) -> Iterator[Option]:
        if seated := self.seat(want):
            seat, goods = seated
            yield self._from_lanes(
                Option(CHANGE, (seat,), lambda r: r.carried(seat, goods)), want, ()
            )
            if want.lanes is not None and len(set(goods.keys)) == len(goods.keys):
                fixed = self.hold.seat_in_lanes(goods, want.lanes)
                yield Option(CHANGE, (fixed,), lambda r: r.carried(fixed, goods))

    def _from_lanes(self, option: Option, want: Want, stored: tuple[int, ...]) -> Option:
        """Charges for the swizzle, if a coordinate is stored in other lanes than its own."""
        if want.lanes not in (None, stored):
            option.cost += self.prices.swizzle + SWIZZLE
            option.uses = {**option.uses, Budget.SWIZZLES: 1}
        return option


def _negated(option: Option) -> Option:
    positive = option.how
    assert positive
    option.how = lambda realizer: Negated(positive(realizer))
    return option
