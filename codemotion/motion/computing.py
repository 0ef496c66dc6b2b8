"""The ways to get values by new arithmetic, from simpler vectors that have every choice in turn.

None is offered for a value that reaches a step, since all of them change rounding.
"""

from collections.abc import Hashable, Iterator, Sequence

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, Values
from codemotion.ir.plan import Constants, Expression, Fetch, Negated, Sum
from codemotion.ir.sites import Site, Use, WorkKind
from codemotion.motion import merging, regrouping
from codemotion.motion.butterflies import find_butterflies
from codemotion.motion.fetching import Fetching, Want
from codemotion.motion.prices import CHANGE
from codemotion.motion.problem import Budget, Goal, Option
from codemotion.motion.realizing import Realizer
from codemotion.motion.regrouping import Family, Term
from codemotion.motion.sums import whole_sums
from codemotion.source.numbers import to_float32

DEEPEST_CONE = 8


class Computing:
    def __init__(self, fetching: Fetching) -> None:
        self._fetching = fetching
        self._algebra = algebra = fetching.algebra
        self._prices = fetching.prices
        self._operands: dict[Hashable, Goal] = {}
        self._computations: dict[Hashable, Goal] = {}
        self._siblings: dict[Family, Goal] = {}  # met by carrying any one tap of the family
        works = fetching.listing.works
        taps = [site.values for w in works for site in w.operands if site.use is Use.COORDINATE]
        self._families = regrouping.find_families(taps, algebra)
        self._lookups = {v: w for w in works if w.kind is WorkKind.LOOKUP for v in w.values}
        may_regroup = fetching.listing.may_be_regrouped
        needs_sums = may_regroup or fetching.latitude.merge is not None
        self._sums = whole_sums(fetching.listing) if needs_sums else {}
        sums = [site.values for site in self._sums]
        self._butterflies = find_butterflies(sums, algebra, fetching.holders.home)

    def options(self, want: Want, site: Site | None = None) -> list[Option]:
        if want.exact:
            return []
        if want.lanes is not None:
            self._offer_as_sibling(want)
        options = []
        if want.worth > 1 and (goal := self._regrouped(want, site)).options:
            cost = self._prices.dependent_read * (want.lanes is not None)
            options.append(Option(cost, (goal,), lambda realizer: realizer.expression(goal)))
        if site in self._sums and (merged := self._merged(want)):
            options.append(merged)
        return options

    def _regrouped(self, want: Want, site: Site | None) -> Goal:
        """The ways that could take fewer instructions than now."""
        if site and not self._fetching.listing.may_be_regrouped:
            return Goal(list(self._from_sibling(want)))
        key = (want.values, want.coordinate_only)
        if key not in self._computations:
            goal = self._computations[key] = Goal()
            home = self._fetching.holders.home
            ways = regrouping.factorings(
                want.values, self._algebra, home, self._is_movable, want.worth - 1
            )
            options = [
                self._sum(terms, want) for terms in (*ways, *self._butterflies.get(want.values, ()))
            ]
            options += (self._from_anchor(want), *self._from_sibling(want))
            goal.options = [option for option in options if option]
        return self._computations[key]

    def _is_movable(self, atom: Node) -> bool:
        return self._fetching.latitude.carry and not self._fetching.rates[atom].obstacle

    def _operand(self, want: Want) -> Goal:
        """The goal of having the values to hand, in whatever way."""
        key = (want.values, want.coordinate_only, want.lanes)
        if key not in self._operands and want.lanes is None and _are_negated(want.values):
            positive = self._operand(want._replace(values=tuple(v.args[0] for v in want.values)))
            option = Option(0, (positive,), lambda realizer: Negated(realizer.expression(positive)))
            self._operands[key] = Goal([option] if positive.options else [])
        elif key not in self._operands:
            fetched = self._fetching.options(want)
            at_hand = fetched and all(value.is_leaf for value in want.values)
            self._operands[key] = Goal(fetched if at_hand else fetched + self.options(want))
        return self._operands[key]

    def _factor(self, values: Values, whole: Want) -> Goal:
        return self._operand(whole._replace(values=values, lanes=None, worth=max(whole.worth, 3)))

    def _sum(self, terms: Sequence[Term], want: Want) -> Option | None:
        return self._sum_of([[self._factor(f, want) for f in term] for term in terms], want)

    def _sum_of(self, terms: Sequence[Sequence[Goal]], want: Want) -> Option | None:
        needs = tuple(goal for term in terms for goal in term)
        if not all(goal.options for goal in needs):
            return None
        each = self._prices.work(WorkKind.ARITHMETIC, len(want.values)) + CHANGE
        return Option(
            each * regrouping.instruction_count(terms),
            needs,
            lambda realizer: Sum(tuple(tuple(map(realizer.expression, term)) for term in terms)),
            {Budget.HOLDS: 1},
        )

    def _place_in_family(self, values: Values) -> tuple[Family, tuple[float, ...]] | None:
        family = self._families.get(regrouping.varying_key(values, self._algebra))
        multiples = family.multiples(values, self._algebra) if family else None
        return (family, multiples) if family and multiples is not None else None

    def _offer_as_sibling(self, tap: Want) -> None:
        if (placed := self._place_in_family(tap.values)) and (seated := self._fetching.seat(tap)):
            (family, multiples), (seat, goods) = placed, seated
            self._siblings.setdefault(family, Goal()).options.append(
                Option(0, (seat,), lambda realizer: (realizer.carried(seat, goods), multiples))
            )

    def _from_anchor(self, tap: Want) -> Option | None:
        """A tap as a step from its family's anchor."""
        placed = None if tap.lanes is None else self._place_in_family(tap.values)
        if not placed or not any(placed[1]):
            return None
        family, steps = placed[0], tuple(map(self._algebra.graph.constant, placed[1]))
        step = (steps,) if family.has_unit_stride else (steps, family.stride)
        return self._sum([(family.anchor,), step], tap)

    def _from_sibling(self, want: Want) -> Iterator[Option]:
        """A tap as a step from whichever other tap of its family is carried."""
        placed = None if want.lanes is None else self._place_in_family(want.values)
        if not placed:
            return
        family, multiples = placed
        unit_stride = family.has_unit_stride
        stride, sibling = self._factor(family.stride, want), self._siblings.get(family)
        anchor_is_free = all(value.is_leaf for value in family.anchor) and not self._prices.lane
        if not sibling or not stride.options or anchor_is_free:
            return

        def from_sibling(realizer: Realizer) -> Expression:
            start, offsets = realizer.result(sibling)
            step = Constants(tuple(a - b for a, b in zip(multiples, offsets, strict=True)))
            return Sum(((start,), (step,) if unit_stride else (step, realizer.expression(stride))))

        cost = self._prices.work(WorkKind.ARITHMETIC, len(want.values)) + 4 * CHANGE
        needs = (sibling,) if unit_stride else (sibling, stride)
        yield Option(cost, needs, from_sibling, {Budget.PARAMETERS: 1})

    def _merged(self, want: Want) -> Option | None:
        axes = self._fetching.latitude.merge
        merged = None if axes is None else merging.merge_taps(want.values, axes, self._algebra)
        if not merged:
            return None
        # With equal weights side by side, a driver can add first and multiply once.
        taps = sorted(merged.taps, key=lambda tap: tuple(map(to_float32, tap.weights)))
        texels = [self._texel(tap, want) for tap in taps]
        weights = [tuple(map(self._algebra.graph.constant, tap.weights)) for tap in taps]
        if len(set(weights)) == 1 and len(texels) > 1 and not merged.remainder:
            total = self._sum_of([[texel] for texel in texels], want)  # additions are no dearer
            if not total or all(weight.equals(1) for weight in weights[0]):
                return total
            texels, weights = [Goal([total])], weights[:1]
        terms = [[self._factor(merged.remainder, want)]] if merged.remainder else []
        for texel, weight in zip(texels, weights, strict=True):
            is_unweighted = all(lane.equals(1) for lane in weight)
            terms.append([texel] if is_unweighted else [texel, self._factor(weight, want)])
        return self._sum_of(terms, want)

    def _texel(self, tap: merging.Tap, whole: Want) -> Goal:
        """The original's lookup if it is not merged and can be kept, or else a new one."""
        if not tap.coordinate and (kept := self._factor(tap.samples, whole)).options:
            return kept
        at = tap.coordinate or tap.samples[0].args
        lanes = tuple(range(len(at)))
        coordinate = self._operand(Want(at, whole.position, lanes, False, True, DEEPEST_CONE))
        like, channels = (
            self._lookups.get(tap.samples[0]),
            tuple(s.data.channel for s in tap.samples),
        )
        if not coordinate.options or not like or self._fetching.listing.unreadable & {*tap.samples}:
            return Goal()
        cost = self._prices.work(WorkKind.LOOKUP, len(channels))
        return Goal(
            [Option(cost, (coordinate,), lambda r: Fetch(like, r.expression(coordinate), channels))]
        )


def _are_negated(values: Values) -> bool:
    return all(value.op is ops.NEGATE for value in values)
