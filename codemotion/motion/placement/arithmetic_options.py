"""The ways to get values by new arithmetic. Each operand has options of its own, recursively.

None is offered for a value that reaches a step, since all of them change rounding.
"""

from collections.abc import Hashable, Iterator, Sequence

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, Values
from codemotion.ir.plan import Constants, Expression, Fetch, HomogeneousDot, Negated, Sum
from codemotion.ir.sites import Site, Use, WorkKind
from codemotion.motion.algebra import factoring
from codemotion.motion.algebra.affine_factors import AffineFactors
from codemotion.motion.algebra.factoring import Term
from codemotion.motion.algebra.polynomials import collected
from codemotion.motion.algebra.shared_term_pairs import factor_shared_pairs
from codemotion.motion.algebra.tap_families import TapFamily, find_families, varying_key
from codemotion.motion.algebra.tap_merging import WeightedTap, merge_taps
from codemotion.motion.algebra.weighted_sums import whole_sums
from codemotion.motion.placement.operand_options import Demand, OperandOptions
from codemotion.motion.placement.plan_builder import PlanBuilder
from codemotion.motion.placement.prices import CHANGE
from codemotion.motion.placement.problem import Budget, Goal, Option
from codemotion.source.numbers import to_float32

LARGEST_SAVING = 8  # instructions; estimates of what an option saves stop here
_LONGEST_MULTIPLIED_OUT = 2  # instructions


class ArithmeticOptions:
    def __init__(self, operands: OperandOptions) -> None:
        self._operand_options = operands
        self._algebra = algebra = operands.algebra
        self._prices = operands.prices
        self._operands: dict[Hashable, Goal] = {}
        self._computations: dict[Hashable, Goal] = {}
        self._siblings: dict[TapFamily, Goal] = {}  # met by carrying any one tap of the family
        self._previous: dict[TapFamily, Goal] = {}  # met by carrying its latest tap unswizzled
        works = operands.listing.works
        taps = [site.values for w in works for site in w.operands if site.use is Use.COORDINATE]
        self._families = find_families(taps, algebra)
        self._lookups = {v: w for w in works if w.kind is WorkKind.LOOKUP for v in w.values}
        may_regroup = operands.listing.may_be_regrouped
        needs_sums = may_regroup or operands.allowed.merge is not None
        self._sums = whole_sums(operands.listing) if needs_sums else {}
        self._affine_factors = AffineFactors(algebra, self._is_movable)
        # Where zero times infinity is zero, a factor that is decoded to zero hides a bad input.
        self._multiplies_out = may_regroup and not operands.listing.zero_absorbs
        sums = [site.values for site in self._sums]
        self._shared_pairs = factor_shared_pairs(sums, algebra, operands.available.register_of)

    def options(self, demand: Demand, site: Site | None = None) -> list[Option]:
        if demand.exact:
            return []
        options = list(self._from_previous(demand))
        self._offer_as_sibling(demand)
        if demand.saving > 1 and (goal := self._regrouped(demand, site)).options:
            cost = self._operand_options.computed_coordinate * (demand.lanes is not None)
            options.append(Option(cost, (goal,), lambda builder: builder.result(goal)))
        if site in self._sums and (merged := self._merged(demand)):
            options.append(merged)
        if site and self._multiplies_out:
            options += self._with_affine_factors(demand)
        return options

    def _with_affine_factors(self, demand: Demand) -> Iterator[Option]:
        """As per-fragment values times carried ones."""
        saturated = all(value.op is ops.SATURATE for value in demand.values)
        values = tuple(value.args[0] for value in demand.values) if saturated else demand.values
        polynomials = list(filter(None, map(self._affine_factors.multiplied_out, values)))
        if len(polynomials) < len(values):
            return
        operands, build = self._operand_options, self._algebra.build
        pivot, register_of = self._affine_factors.staying_atom, operands.available.register_of
        whole = demand._replace(coordinate_only=demand.coordinate_only and not saturated, saving=0)
        terms = factoring.factor_by(polynomials, pivot, register_of) or []
        if 0 < factoring.instruction_count(terms) <= _LONGEST_MULTIPLIED_OUT:
            goals = [[self._factor(tuple(map(build, f)), whole) for f in term] for term in terms]
            yield from filter(None, [self._sum_of(goals, demand, saturated)])
        factors = collected(polynomials[0], pivot)
        rest = build(factors.pop(None, {}))
        atoms = tuple(atom for atom in factors if atom)
        is_dot = (
            len(set(values)) == 1 and len(atoms) == 3 and len(set(map(register_of, atoms))) == 1
        )
        if is_dot and operands.listing.has_homogeneous_dot:
            pair = [self._factor(v, whole) for v in (atoms, (*map(build, factors.values()), rest))]
            yield from filter(None, [self._sum_of([pair], demand, saturated, HomogeneousDot)])

    def _regrouped(self, demand: Demand, site: Site | None) -> Goal:
        """The ways that could take fewer instructions than now."""
        if site and not self._operand_options.listing.may_be_regrouped:
            return Goal(list(self._from_sibling(demand)))
        key = (demand.values, demand.coordinate_only)
        if key not in self._computations:
            goal = self._computations[key] = Goal()
            register_of = self._operand_options.available.register_of
            ways = factoring.factorings(
                demand.values, self._algebra, register_of, self._is_movable, demand.saving - 1
            )
            options = [
                self._sum(terms, demand)
                for terms in (*ways, *self._shared_pairs.get(demand.values, ()))
            ]
            options += (self._from_anchor(demand), *self._from_sibling(demand))
            goal.options = [option for option in options if option]
        return self._computations[key]

    def _is_movable(self, atom: Node) -> bool:
        operands = self._operand_options
        return operands.allowed.carry and not operands.rates[atom].obstacle

    def _operand(self, demand: Demand) -> Goal:
        """The goal of having the values to hand, in whatever way."""
        key = (demand.values, demand.coordinate_only, demand.lanes)
        if key not in self._operands and demand.lanes is None and _are_negated(demand.values):
            positive = self._operand(
                demand._replace(values=tuple(v.args[0] for v in demand.values))
            )
            option = Option(0, (positive,), lambda builder: Negated(builder.result(positive)))
            self._operands[key] = Goal([option] if positive.options else [])
        elif key not in self._operands:
            fetched = self._operand_options.options(demand)
            at_hand = fetched and all(value.is_leaf for value in demand.values)
            self._operands[key] = Goal(fetched if at_hand else fetched + self.options(demand))
        return self._operands[key]

    def _factor(self, values: Values, whole: Demand) -> Goal:
        return self._operand(whole._replace(values=values, lanes=None, saving=max(whole.saving, 3)))

    def _sum(self, terms: Sequence[Term], demand: Demand) -> Option | None:
        return self._sum_of([[self._factor(f, demand) for f in term] for term in terms], demand)

    def _sum_of(
        self,
        terms: Sequence[Sequence[Goal]],
        demand: Demand,
        saturated: bool = False,
        kind: type[Sum] = Sum,
    ) -> Option | None:
        needs = tuple(goal for term in terms for goal in term)
        if not all(goal.options for goal in needs):
            return None
        each = self._prices.work(WorkKind.ARITHMETIC, len(demand.values)) + CHANGE
        return Option(
            each * factoring.instruction_count(terms),
            needs,
            lambda builder: kind(
                tuple(tuple(map(builder.result, term)) for term in terms), saturated
            ),
            {Budget.LIVE_VALUES: 1},
        )

    def _place_in_family(self, tap: Demand) -> tuple[TapFamily, tuple[float, ...]] | None:
        """None for anything but a lookup's coordinate."""
        if tap.lanes is None:
            return None
        family = self._families.get(varying_key(tap.values, self._algebra))
        multiples = family.multiples(tap.values, self._algebra) if family else None
        return (family, multiples) if family and multiples is not None else None

    def _offer_as_sibling(self, tap: Demand) -> None:
        placed, operands = self._place_in_family(tap), self._operand_options
        if not (placed and (carrying := operands.carrying(tap))):
            return
        (family, multiples), (anywhere, vector) = placed, carrying

        def start(goal: Goal) -> Option:
            return Option(0, (goal,), lambda builder: (builder.carried(goal, vector), multiples))

        self._siblings.setdefault(family, Goal()).options.append(start(anywhere))
        if operands.keeps_vectors_whole and (fixed := operands.carrying_unswizzled(tap, vector)):
            self._previous[family] = Goal([start(fixed)])

    def _from_anchor(self, tap: Demand) -> Option | None:
        """A tap as a step from its family's anchor."""
        placed = self._place_in_family(tap)
        if not placed or not any(placed[1]):
            return None
        family, steps = placed[0], tuple(map(self._algebra.graph.constant, placed[1]))
        step = (steps,) if family.has_unit_stride else (steps, family.stride)
        return self._sum([(family.anchor,), step], tap)

    def _from_sibling(self, demand: Demand) -> Iterator[Option]:
        """A tap as a step from whichever other tap of its family is carried."""
        if not (placed := self._place_in_family(demand)):
            return
        family, multiples = placed
        anchor_is_free = all(value.is_leaf for value in family.anchor) and not self._prices.lane
        if family in self._siblings and not anchor_is_free:
            yield from self._step(self._siblings[family], family, multiples, demand)

    def _from_previous(self, demand: Demand) -> Iterator[Option]:
        """A tap as a step from the one before. No other sum starts there, so none joins it."""
        placed = self._previous and self._place_in_family(demand)
        if placed and (previous := self._previous.pop(placed[0], None)):
            for option in self._step(previous, *placed, demand):
                option.cost += self._prices.dependent_read
                yield option

    def _step(
        self, sibling: Goal, family: TapFamily, multiples: tuple[float, ...], demand: Demand
    ) -> Iterator[Option]:
        unit_stride, stride = family.has_unit_stride, self._factor(family.stride, demand)
        if not stride.options:
            return

        def from_sibling(builder: PlanBuilder) -> Expression:
            start, offsets = builder.result(sibling)
            step = Constants(tuple(a - b for a, b in zip(multiples, offsets, strict=True)))
            return Sum(((start,), (step,) if unit_stride else (step, builder.result(stride))))

        cost = self._prices.work(WorkKind.ARITHMETIC, len(demand.values)) + 4 * CHANGE
        needs = (sibling,) if unit_stride else (sibling, stride)
        yield Option(cost, needs, from_sibling, {Budget.PARAMETERS: 1})

    def _merged(self, demand: Demand) -> Option | None:
        axes = self._operand_options.allowed.merge
        centres = self._operand_options.allowed.centres
        merged = None if axes is None else merge_taps(demand.values, axes, self._algebra, centres)
        if not merged:
            return None
        # With equal weights side by side, a driver can add first and multiply once.
        taps = sorted(merged.taps, key=lambda tap: tuple(map(to_float32, tap.weights)))
        texels = [self._texel(tap, demand) for tap in taps]
        weights = [tuple(map(self._algebra.graph.constant, tap.weights)) for tap in taps]
        if len(set(weights)) == 1 and len(texels) > 1 and not merged.remainder:
            total = self._sum_of([[texel] for texel in texels], demand)  # additions are no dearer
            if not total or all(weight.equals(1) for weight in weights[0]):
                return total
            texels, weights = [Goal([total])], weights[:1]
        terms = [[self._factor(merged.remainder, demand)]] if merged.remainder else []
        for texel, weight in zip(texels, weights, strict=True):
            is_unweighted = all(lane.equals(1) for lane in weight)
            terms.append([texel] if is_unweighted else [texel, self._factor(weight, demand)])
        return self._sum_of(terms, demand)

    def _texel(self, tap: WeightedTap, whole: Demand) -> Goal:
        """The original's lookup if it is not merged and can be kept, or else a new one."""
        if not tap.coordinate and (kept := self._factor(tap.samples, whole)).options:
            return kept
        at = tap.coordinate or tap.samples[0].args
        lanes = tuple(range(len(at)))
        coordinate = self._operand(Demand(at, whole.position, lanes, False, True, LARGEST_SAVING))
        like = self._lookups.get(tap.samples[0])
        unreadable = self._operand_options.listing.unreadable
        if not coordinate.options or not like or unreadable & {*tap.samples}:
            return Goal()
        channels = tuple(sample.data.channel for sample in tap.samples)
        cost = self._prices.work(WorkKind.LOOKUP, len(channels))
        return Goal(
            [Option(cost, (coordinate,), lambda r: Fetch(like, r.result(coordinate), channels))]
        )


def _are_negated(values: Values) -> bool:
    return all(value.op is ops.NEGATE for value in values)
