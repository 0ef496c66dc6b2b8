"""Legality: how often each fragment value changes, and whether it may be carried.

A fragment input is a weighted sum of vertex values whose weights add up to 1, clipped or not. So
for uniform `a` and `b`, interpolating `a * x + b` gives the same as computing it from the
interpolated `x`; and a function of uniforms alone comes through interpolation as itself. Nothing
else commutes. Both hold only up to rounding and only for finite numbers, hence two more rules:

- A value that reaches a step keeps its bits, so it is neither moved nor regrouped.
- A value that may be infinite is carried only if it ends in lookup coordinates, where infinity
  and NaN are equally meaningless. `ir/ranges.py` shows many values to be finite.

A flat carrier is copied rather than interpolated, so a uniform value in one is free of both.

`tolerant-steps` waives the first rule for interpolated values, since only pixels on a step change.
That is not so where a derivative or a hash amplifies the last bits, or where a frame counter
makes them large, so there the rule holds.
It also covers a per-draw quotient, power or the like, whose bits were never certain, if each step
that it reaches is swept by an interpolated value; and it lets the vertex stage take a per-draw step
itself. A value that was exact, as the result of such a step is, never becomes inexact ahead of one.

Mesa's software clipper turns every `noperspective` varying of some triangles into NaN. So a carrier
of that kind holds only values that the original computes from such a varying in every draw.

It knowingly misses values that are affine only because something cancels.
"""

from collections.abc import Collection, Iterable
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import CARRIER_MODES, Interpolation, Node, Values, walk
from codemotion.ir.operations import Linearity, Operation
from codemotion.ir.promises import Assumptions, Promise
from codemotion.ir.sites import Listing, Lowered, Regrouping
from codemotion.motion.legality.domain_edges import fragile_values
from codemotion.motion.legality.reasons import Reason
from codemotion.motion.legality.steps import Sensitive, sensitive_values, sweeping_values


class Rate(IntEnum):
    LITERAL = 0
    UNIFORM = 1
    AFFINE = 2
    PER_FRAGMENT = 3


class Fact(NamedTuple):
    rate: Rate
    obstacle: Reason | None = None  # why the vertex stage cannot compute it
    relies_on: frozenset[Promise] = frozenset()
    unbounded: bool = False  # this stage's own arithmetic may make it infinite
    interpolated: bool = False  # it depends on an input, so its last bits were never certain
    hostable: bool = False  # the host has all that it takes to compute it
    depth: int = 0  # of the longest chain of operations behind it
    modes: frozenset[Interpolation] = frozenset()  # of the varying inputs that it depends on
    approximate: bool = False  # it comes from a quotient, say, so its bits are not promised


class CarrierRequirements(NamedTuple):
    refusal: Reason | None
    interpolation: Interpolation
    promises: frozenset[Promise]


_SHORT_CHAIN = 100  # more than this is no longer a small change to a vertex program
_LONGEST_CHAIN = 4000  # the deepest expression that the recursive printers can take
# Drivers have been seen to spoil even a uniform value in the other modes, where they clip.
_KEEP_UNIFORMS = (Interpolation.PERSPECTIVE, Interpolation.FLAT)
_BY_INTERPOLATION = {
    Interpolation.COLOR: Reason.COLOR_INPUT,
    Interpolation.HOST_DEPENDENT: Reason.COLOR_INPUT,
    Interpolation.WINDOW: Reason.WINDOW_POSITION,
    Interpolation.UNMATCHED: Reason.INTERPOLATION,
}
_PRECEDENCE = {reason: rank for rank, reason in enumerate(Reason)}


class Rates:
    """The facts about one program's values, including values that regrouping makes later."""

    def __init__(
        self,
        listing: Listing,
        lowered: Lowered,
        given: Assumptions,
        unbounded: Collection[tuple[int | None, str, int]] = (),
        has_vertex_limit: bool = True,
    ) -> None:
        """`unbounded` has the program, name and lane of parameters that may be infinite.

        A chain that is too long to move at once moves in pieces, a round each. That pays only
        under a limit on vertex instructions, which the whole of it would break.
        """
        self._longest_chain = _SHORT_CHAIN if has_vertex_limit else _LONGEST_CHAIN
        self._unbounded = unbounded
        self.vertex = lowered.vertex_stage
        self._promises = given.promises
        self._shared = given.shared_parameters
        self._zero_absorbs = listing.zero_absorbs
        self._facts: dict[Node, Fact] = {}
        results = [value for site in listing.outputs for value in site.values]
        computed = [value for work in listing.works for value in work.values]
        self._classify([*results, *listing.exact, *computed])
        self._sweeping = sweeping_values(self._facts, lowered.graph)
        sensitive = partial(sensitive_values, self._facts, listing, self._sweeping)
        at_first_sight, fragile = (fragile_values(self._facts, g) for g in (None, lowered.graph))
        self._with_any_filter = self._sensitive = strictest = sensitive(fragile)
        if at_first_sight != fragile:
            strictest = sensitive(at_first_sight)
        self._strictest = strictest
        if Promise.NEAREST_FILTERING in given or given.nearest_samplers:
            self._sensitive = sensitive(fragile, given.is_nearest)
        results += (value for values in listing.feedback.values() for value in values)
        self._infinity_shows = _where_infinity_and_nan_differ(
            self._facts, [*results, *listing.exact], listing.zero_absorbs
        )

    def __getitem__(self, node: Node) -> Fact:
        if node not in self._facts:
            self._classify([node])
        return self._facts[node]

    def reaches_step(self, node: Node) -> bool:
        """Whether its bits must not change. Exact literals and uniforms have no rounding."""
        return any(
            each in self._strictest.stepped
            and not (each.is_exact_constant or each.op is ops.UNIFORM)
            for each in _forms(node)
        )

    def only_reaches_coordinates(self, node: Node) -> bool:
        return self._infinity_shows.isdisjoint(_forms(node))

    def carrier_requirements(self, values: Values, coordinate_only: bool) -> CarrierRequirements:
        """How these values can travel in one carrier."""
        facts = [self[value] for value in values]
        reasons = [fact.obstacle for fact in facts if fact.obstacle]
        promises = {promise for fact in facts for promise in fact.relies_on}
        modes = {mode for fact in facts for mode in fact.modes}
        if len(modes) > 1 or _partly_noperspective(facts):
            reasons.append(Reason.INTERPOLATION)
        if not modes and self.vertex.has_flat_outputs:
            modes = {Interpolation.FLAT}
        mode = next(iter(modes), Interpolation.PERSPECTIVE)
        for value, fact in zip(values, facts, strict=True):
            is_exact = mode is Interpolation.FLAT
            if fact.interpolated or not is_exact:
                needed = self._to_change_bits(value, self._with_any_filter)
                if needed is None:
                    needed = self._to_change_bits(value, self._sensitive)
                    promises.add(Promise.NEAREST_FILTERING)
                if needed is None:
                    reasons.append(Reason.REACHES_STEP)
                promises.update(needed or ())
            if fact.unbounded and not coordinate_only and not is_exact:
                promises.add(Promise.FINITE_VALUES)
                if Promise.FINITE_VALUES not in self._promises:
                    reasons.append(Reason.MAY_BE_INFINITE)
        return CarrierRequirements(_foremost(reasons), mode, frozenset(promises))

    def regrouping_requirements(self, way: Regrouping) -> frozenset[Promise] | None:
        """The promises that it needs, apart from carrying. None if it is not allowed."""
        gathered = [self[value] for site in way.gathered for value in site.values]
        if any(fact.obstacle and not fact.hostable for fact in gathered):
            return None
        # (p + a) * inf and p * inf + a * inf differ.
        is_unbounded = not way.keeps_signs and any(fact.unbounded for fact in gathered)
        if is_unbounded and not all(map(self.only_reaches_coordinates, way.changed)):
            return None
        changed = {form for value in way.changed for form in _forms(value)}
        is_approximate = bool(gathered) and all(fact.approximate for fact in gathered)
        is_rough = is_approximate or self._sweeping.issuperset(way.changed)
        cases = [(self._with_any_filter, ()), (self._sensitive, (Promise.NEAREST_FILTERING,))]
        for sensitive, promises in cases if way.keeps_signs else [(self._strictest, ())]:
            if changed.isdisjoint(sensitive.stepped):
                return frozenset(promises)
            is_tolerable = changed.isdisjoint(sensitive.in_regions) and changed.isdisjoint(
                sensitive.amplified
            )
            if is_rough and is_tolerable and Promise.TOLERANT_STEPS in self._promises:
                return frozenset({Promise.TOLERANT_STEPS, *promises})
        return None

    def _to_change_bits(self, node: Node, sensitive: Sensitive) -> tuple[Promise, ...] | None:
        """The promises under which interpolation may round it. None if they are not given."""
        forms = _forms(node)
        if not any(
            each in sensitive.stepped
            and not (each.op is ops.INPUT and each.data.interpolator is not None)
            for each in forms
        ):
            return ()
        fact = self[node]
        is_tolerable = sensitive.amplified.isdisjoint(forms) and (
            fact.interpolated or (fact.approximate and sensitive.in_regions.isdisjoint(forms))
        )
        is_tolerated = is_tolerable and Promise.TOLERANT_STEPS in self._promises
        return (Promise.TOLERANT_STEPS,) if is_tolerated else None

    def _classify(self, roots: Iterable[Node]) -> None:
        facts = self._facts
        for node in walk(roots, facts.__contains__):
            if node not in facts:
                facts[node] = self._of_operation(node) if node.op.evaluate else self._of_leaf(node)

    def _of_leaf(self, node: Node) -> Fact:
        if node.op is ops.CONSTANT:
            fact = Fact(Rate.LITERAL, hostable=True)
            return fact if self.vertex.has_literals else self._uploaded(fact, Reason.NO_LITERALS)
        if node.op is ops.UNIFORM:
            return self._of_uniform(node)
        if node.op is ops.SAMPLE:
            return Fact(Rate.PER_FRAGMENT, Reason.TEXTURE_DATA)
        if not node.defined:
            return Fact(Rate.PER_FRAGMENT, Reason.UNDEFINED)
        if node.op is ops.INPUT:
            return self._of_input(node)
        if node.op is ops.MERGED:
            return Fact(Rate.PER_FRAGMENT, Reason.BRANCH)
        if node.op is ops.NARROWED:
            exact = self._facts[node.args[0]]
            is_moot = exact.rate is Rate.PER_FRAGMENT
            return Fact(Rate.PER_FRAGMENT, exact.obstacle if is_moot else Reason.PRECISION)
        return Fact(Rate.PER_FRAGMENT, Reason.NOT_MODELLED)

    def _of_uniform(self, node: Node) -> Fact:
        is_unbounded = not node.finite or (node.data.program, *node.data[:2]) in self._unbounded
        fact = Fact(Rate.UNIFORM, unbounded=is_unbounded, hostable=True)
        if not node.data.declarable:
            return fact._replace(obstacle=Reason.UNIFORM_CLASH)
        if node.data.stage is None or node.data.name in self._shared:
            return fact
        if not node.data.host_set:
            return fact._replace(obstacle=Reason.FRAGMENT_STATE)
        return self._uploaded(fact, Reason.FRAGMENT_PARAMETER)

    def _uploaded(self, fact: Fact, otherwise: Reason) -> Fact:
        if Promise.MIRRORED_PARAMETERS in self._promises and self.vertex.takes_uploads:
            return fact._replace(relies_on=frozenset({Promise.MIRRORED_PARAMETERS}))
        return fact._replace(obstacle=otherwise)

    def _of_input(self, node: Node) -> Fact:
        mode, relies_on = node.data.interpolation, frozenset[Promise]()
        if mode is Interpolation.COLOR and Promise.SMOOTH_COLORS in self._promises:
            mode, relies_on = Interpolation.PERSPECTIVE, frozenset({Promise.SMOOTH_COLORS})
        if mode is Interpolation.WINDOW and node.args:
            # It stands for the window position, which is exact, so no promise lets it reach a step.
            return Fact(Rate.AFFINE, modes=frozenset({Interpolation.PERSPECTIVE}))
        if mode not in CARRIER_MODES:
            return Fact(Rate.PER_FRAGMENT, _BY_INTERPOLATION[mode])
        if mode is Interpolation.LINEAR and node.uniform:
            # A linker may hand it straight to the fragment stage, so that it is never clipped.
            return Fact(Rate.UNIFORM, Reason.INTERPOLATION, interpolated=True)
        return Fact(
            Rate.UNIFORM if node.uniform else Rate.AFFINE,
            None if node.args else Reason.NO_VERTEX_PROGRAM,
            relies_on,
            interpolated=mode is not Interpolation.FLAT,
            modes=frozenset(() if node.uniform and mode in _KEEP_UNIFORMS else [mode]),
        )

    def _of_operation(self, node: Node) -> Fact:
        args = [self._facts[arg] for arg in node.args]
        rates, obstacles, relied_on, unbounded, interpolated, hosts, depths, modes, rough = zip(
            *args, strict=True
        )
        rate = max(Rate.UNIFORM, *rates)
        reasons = [obstacle for obstacle in obstacles if obstacle]
        relies_on = frozenset[Promise]().union(*relied_on)
        may_absorb = (
            self._zero_absorbs and node.op.linearity is Linearity.PRODUCTS and any(unbounded)
        )
        is_float32 = not node.needs_integers  # the host's formulas have no other arithmetic
        hostable = all(hosts) and is_float32 and node.op is not ops.VARIANT and not may_absorb
        if rate is Rate.AFFINE and not _commutes(node.op, rates):
            rate = Rate.PER_FRAGMENT
            reasons.append(Reason.NONLINEAR)
        elif rate is not Rate.PER_FRAGMENT and (own := self._vertex_obstacle(node, args)):
            reasons.append(own)
        is_choice = node.op.linearity is Linearity.CHOICE
        picks_one = node.op.selects or node.op is ops.VARIANT
        is_rough = all(rough[is_choice:]) if picks_one else any(rough)
        is_decided = node.op.step and rate is Rate.UNIFORM  # so its result is exact
        may_flip = self.vertex.copies_steps and Promise.TOLERANT_STEPS in self._promises
        if is_decided and may_flip and Reason.STEP_RESULT in reasons:
            reasons.remove(Reason.STEP_RESULT)
            relies_on |= {Promise.TOLERANT_STEPS}
        if hostable and Promise.HOST_PRECOMPUTES in self._promises and self.vertex.takes_uploads:
            # The vertex stage is handed the result, so what it could see or compute is moot.
            reasons, relies_on = [], frozenset({Promise.HOST_PRECOMPUTES})
        return Fact(
            rate,
            _foremost(reasons),
            relies_on,
            (node.op.unbounded and not node.finite) or any(unbounded),
            any(interpolated) and not is_decided,
            hostable,
            1 + max(depths),
            frozenset[Interpolation]().union(*modes),
            (node.op.approximate or is_rough) and not is_decided,
        )

    def _vertex_obstacle(self, node: Node, args: list[Fact]) -> Reason | None:
        vertex = self.vertex
        if node.op not in vertex.operations:
            return Reason.FRAGMENT_OPERATION
        if any(arg.depth >= self._longest_chain for arg in args):
            return Reason.NO_ROOM
        is_choice = node.op.linearity is Linearity.CHOICE
        if (is_choice or node.op is ops.VARIANT) and _partly_noperspective(args[is_choice:]):
            return Reason.INTERPOLATION
        if node.op.step:
            as_given = all(arg.is_exact_constant or arg.op is ops.UNIFORM for arg in node.args)
            is_exact = vertex.has_flat_outputs and not any(arg.interpolated for arg in args)
            return None if as_given or is_exact else Reason.STEP_RESULT
        # Multiplying by 0 and 1 lets an unchosen infinity through.
        multiplies = is_choice and not vertex.has_select
        if multiplies and not all(arg.finite for arg in node.args[1:]):
            return Reason.MAY_BE_INFINITE
        return None


def _foremost(reasons: Iterable[Reason]) -> Reason | None:
    return min(reasons, key=_PRECEDENCE.__getitem__, default=None)


def _partly_noperspective(facts: Iterable[Fact]) -> bool:
    return len({Interpolation.LINEAR in fact.modes for fact in facts}) > 1


def _forms(node: Node) -> Values:
    """The nodes by which the graph may use this value: one in each build, negated or not.

    The graph stores `-x * 0.25` as `x * -0.25`, so no use leads back to the `-x` of the text.
    """
    values = node.args if node.op is ops.VARIANT else (node,)
    return values + tuple(value.args[0] for value in values if value.op is ops.NEGATE)


def _commutes(op: Operation, rates: tuple[Rate, ...]) -> bool:
    match op.linearity:
        case Linearity.SUM:
            return True
        case Linearity.PRODUCTS:
            return all(
                min(pair) < Rate.AFFINE for pair in zip(rates[::2], rates[1::2], strict=True)
            )
        case Linearity.CHOICE:
            return rates[0] < Rate.AFFINE
        case Linearity.NEVER:
            return False


def _where_infinity_and_nan_differ(
    nodes: Iterable[Node], results: Iterable[Node], zero_absorbs: bool
) -> set[Node]:
    """The values for which infinity and NaN can give different pictures."""
    shown = list(results)
    for node in nodes:
        if node.op is ops.SAMPLE:
            shown += node.args[node.data.dimensions :]
        elif node.op is not ops.INPUT and node.op.linearity in (Linearity.NEVER, Linearity.CHOICE):
            shown += node.args  # a clamp or a reciprocal can make infinity finite again
        elif zero_absorbs and node.op.linearity is Linearity.PRODUCTS:
            shown += node.args
    return set(walk(shown, lambda node: node.op is ops.SAMPLE))
