"""What an edit costs the people who maintain a shader, so that only a gain in proportion buys it.

Each price is a multiple of the target's `edit_price`, which is a share of the whole shader's cost.
A short shader counts as a longer one, or an edit that saves one instruction would always pay.
A price is paid once, however many options need the same edit. A lookup's coordinate is carried
for nothing, since that also saves a dependent read.
"""

from collections.abc import Hashable

from codemotion.ir.graph import Values
from codemotion.ir.sites import Listing, Regrouping, Site
from codemotion.motion.placement.prices import Prices
from codemotion.motion.placement.problem import Goal, Option
from codemotion.targets.target import SHORT_SHADER

_CARRIER, _NEW_NAME = 0.5, 0.75
_PER_DRAW_CARRIER = 2  # it takes interpolators for a value that many drivers compute only once
_PRODUCT, _OTHER_REGROUPING = 1, 3  # a product keeps its look, and a `mix` that is written out not
_CHARACTER = 1 / 50


class EditPrices:
    def __init__(self, listing: Listing, prices: Prices) -> None:
        share = 0 if listing.may_be_regrouped else prices.edit
        self._unit = share and share * max(sum(map(prices.of_work, listing.works)), SHORT_SHADER)
        self._goals: dict[Hashable, Goal] = {}

    def carrying(self, carrier: Goal, values: Values, site: Site | None) -> tuple[Goal, ...]:
        is_named = bool(site and site.is_named)
        price = _PER_DRAW_CARRIER if all(value.uniform for value in values) else _CARRIER
        return self._paying((carrier, price), ((carrier, "name"), _NEW_NAME * (not is_named)))

    def regrouping(self, way: Regrouping) -> tuple[Goal, ...]:
        return self._paying((way.edit, _PRODUCT if way.keeps_signs else _OTHER_REGROUPING))

    def writing_out(self, site: Site) -> tuple[Goal, ...]:
        return self._paying(*((text, size * _CHARACTER) for text, size in site.written_out))

    def _paying(self, *edits: tuple[Hashable, float]) -> tuple[Goal, ...]:
        return tuple(
            self._goals.setdefault(edit, Goal([Option(self._unit * price)]))
            for edit, price in edits
            if self._unit and price > 0
        )
