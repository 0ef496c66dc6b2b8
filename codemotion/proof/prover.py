"""Decides whether a rewrite is proved, one way of compiling it at a time."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import chain, permutations
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Interpolation, LookupInfo, Node, Values, walk
from codemotion.ir.loops import Feedback, dependencies
from codemotion.ir.ranges import Interval
from codemotion.proof.bilinear import Coordinate
from codemotion.proof.declarations import changed_declaration
from codemotion.proof.graph import ProofGraph
from codemotion.proof.linking import LinkedPair
from codemotion.proof.numbering import Numbering
from codemotion.proof.stages import (
    DISCARD,
    HIGHEST,
    PRECISIONS,
    CannotModelError,
    OutputLane,
    PrecisionUse,
    SymbolicPair,
)
from codemotion.proof.terms import Term
from codemotion.verify.conditions import Conditions

_HASH_FACTOR = 1000


class ProofStatus(Enum):
    PROVED = auto()
    NOT_APPLICABLE = auto()  # a stated limit of the proof was met, so sampling has to decide
    UNEQUAL = auto()  # the forms differ: the pairs do, or are equal by an identity not known here
    REFUTED = auto()  # the host can tell them apart without drawing


class ProofResult(NamedTuple):
    status: ProofStatus
    reason: str = ""  # a sentence if it is refuted, and otherwise a clause
    # Equal for two results if each pair computes the very same in both. None if that is unknown.
    computation: Hashable = None


class Prover:
    """Both pairs must be described in its `graph`."""

    def __init__(self, conditions: Conditions) -> None:
        self.graph = ProofGraph()
        self.graph.ranges = {each.name: Interval(*ends) for each, ends in conditions.ranges.items()}
        self._conditions = conditions
        self._obligations: dict[Hashable, _Obligations] = {}
        self._reasons: dict[Hashable, str | None] = {}

    def compare(self, describe: Callable[[], tuple[SymbolicPair, SymbolicPair]]) -> ProofResult:
        """`describe` gives the original and the rewrite, or raises `CannotModelError`."""
        try:
            return self._compare(*describe())
        except CannotModelError as why:
            return ProofResult(ProofStatus.NOT_APPLICABLE, str(why))

    def _compare(self, original: SymbolicPair, rewritten: SymbolicPair) -> ProofResult:
        graph, conditions = self.graph, self._conditions
        exclusive = conditions.exclusive_pair
        if change := changed_declaration(original, rewritten, exclusive_pair=exclusive):
            return ProofResult(ProofStatus.REFUTED, change)
        stages = (*original, *rewritten)
        computation = tuple(
            frozenset(part.items())
            for each in stages
            for part in (each.outputs, each.feedback, each.links, each.varyings)
        )
        # Versions that differ only in their precisions share the linking and the numbering.
        key = computation, tuple(each.booleans for each in stages)
        if key not in self._obligations:
            before = LinkedPair(graph, original, conditions)
            after = LinkedPair(graph, rewritten, conditions, original)
            self._obligations[key] = _Obligations(graph, before, after, conditions)
        version = key, tuple(frozenset(each.precisions) for each in stages)
        if version not in self._reasons:
            self._reasons[version] = self._obligations[key].unmet(original, rewritten)
        if (reason := self._reasons[version]) is None:
            # The outputs are known to match, so what each version calls them does not matter.
            unnamed = (
                (
                    *each.outputs.values(),
                    *map(frozenset, (each.feedback.items(), each.varyings.items())),
                )
                for each in stages
            )
            return ProofResult(ProofStatus.PROVED, "", tuple(unnamed))
        sides = zip(original, rewritten, strict=True)
        if any(old.oversized_loops > new.oversized_loops for old, new in sides):
            limit = "a loop is small enough to unroll only in the rewrite"
            return ProofResult(ProofStatus.NOT_APPLICABLE, limit, computation)
        return ProofResult(ProofStatus.UNEQUAL, reason, computation)


class _Obligations:
    """All that must hold of two linked pairs."""

    def __init__(
        self, graph: ProofGraph, before: LinkedPair, after: LinkedPair, conditions: Conditions
    ) -> None:
        self._graph = graph
        self._sides = self._before, self._after = before, after
        self._conditions = conditions
        self._kept = [
            lane
            for lane in before.vertex_outputs
            if not conditions.exclusive_pair or lane[0] in before.pair.vertex.fixed
        ]
        self._texel = self._named_texel()
        self._feedback = before.feedback | after.feedback

    def unmet(self, original: SymbolicPair, rewritten: SymbolicPair) -> str | None:
        """A clause that names the first that does not hold.

        The pairs compute what the linked ones do, but may do so at other precisions.
        """
        for old, new in zip(original, rewritten, strict=True):
            written = {name for name, _ in old.outputs}
            for name, _ in new.outputs:
                if name in new.fixed and name not in written:
                    return f"only the rewrite writes {name}"
        faults = chain(
            self._unequal_outputs(self._numbering),
            self._coarsened_values(self._numbering, original, rewritten),
            self._interpolated_steps(self._numbering),
        )
        return next(faults, None)

    @cached_property
    def _numbering(self) -> Numbering:
        exact = self._numbered(tolerates_rounding=False)
        is_enough = not any(self._unequal_outputs(exact))
        return exact if is_enough else self._numbered(tolerates_rounding=True)

    def _numbered(self, *, tolerates_rounding: bool) -> Numbering:
        feedback = self._feedback
        vertex = [
            [side.vertex_outputs[lane] for lane in self._kept if lane in side.vertex_outputs]
            for side in self._sides
        ]
        results = [
            [*side.fragment_outputs.values(), *side.varyings.values()] for side in self._sides
        ]
        exact = vertex
        if tolerates_rounding and not self._conditions.tolerant_steps:
            exact = [v + _step_arguments(r, feedback) for v, r in zip(vertex, results, strict=True)]
        kinds: Mapping[Node, int] | None = {}
        while kinds is not None:
            numbering = Numbering(self._graph, feedback, kinds)
            # What has to keep its bits is numbered before any rounding is tolerated.
            numbering.add(exact[0], is_rewrite=False)
            numbering.add(exact[1], is_rewrite=True)
            numbering.terms.tolerates_rounding = tolerates_rounding
            numbering.add([*results[0], *self._texel], is_rewrite=False)
            if tolerates_rounding and self._conditions.texels:
                self._merge_taps(numbering, dependencies(results[0], feedback))
            numbering.add(results[1], is_rewrite=True)
            kinds = numbering.refined_kinds()
        return numbering

    def _named_texel(self) -> Values:
        """The width and height of a texel, or the x and y of a step, if the user gave either."""
        texels, before = self._conditions.texels, self._before
        if texels is None:
            return ()
        if lanes := texels.size or texels.step:
            found = [
                before.passed_down((each.parameter.name, each.lane))
                if each.passed_down
                else before.parameter(each.parameter, each.lane)
                for each in lanes
            ]
            named = tuple(value or self._graph.constant(0) for value in found)
            if texels.is_inverted:
                return tuple(self._graph.apply(ops.RECIPROCAL, value) for value in named)
            return named
        return tuple(self._graph.constant(1 / count) for count in texels.texture_size or ())

    def _merge_taps(self, numbering: Numbering, originals: Sequence[Node]) -> None:
        texels = self._conditions.texels
        assert texels
        zero, one = numbering.terms.constant(0.0), numbering.terms.constant(1.0)
        given = tuple(numbering[value] for value in self._texel)

        def axes(lookup: LookupInfo) -> Sequence[Coordinate]:
            if texels.step and not texels.size:
                return [given]
            size = given if lookup.normalized or texels.size else (one, one)
            return [(size[0], zero), (zero, size[1])] if size else []

        numbering.merge_taps(axes, originals)

    def _unequal_outputs(self, numbering: Numbering) -> Iterator[str]:
        before, after = self._sides
        for lanes, old, new in (
            (self._kept, before.vertex_outputs, after.vertex_outputs),
            (before.fragment_outputs, before.fragment_outputs, after.fragment_outputs),
        ):
            for lane in lanes:
                if lane not in new:
                    yield f"only the original writes {_spelled(lane)}"
                elif numbering[old[lane]] is not numbering[new[lane]]:
                    yield f"the two formulas for {_spelled(lane)} are not equal"

    def _coarsened_values(
        self, numbering: Numbering, original: SymbolicPair, rewritten: SymbolicPair
    ) -> Iterator[str]:
        """Values that the rewrite holds at a lower precision than the original ever does."""
        new = list(self._after.precisions(rewritten))
        # Merged taps are added up at the precision of the texels, however the old ones were.
        new = [use for use in new if use.is_stored or not self._conditions.texels]
        new = [use for use in new if use.precision < HIGHEST]
        if not new:
            return
        old = list(self._before.precisions(original))
        numbering.add((use.value for use in old), is_rewrite=False)
        numbering.add((use.value for use in new), is_rewrite=True)
        lowest: dict[Term, int] = {}
        for value, precision, _ in old:
            lowest[numbering[value]] = min(precision, lowest.get(numbering[value], precision))
        # A carrier of something new, such as a merged coordinate, is held to the old varyings.
        used, stage = self._before.varyings, original.fragment
        coarsest = min((use.precision for use in stage.precisions if use.value in used), default=0)
        for value in self._after.varyings.values():
            lowest.setdefault(numbering[value], coarsest)
        uses = _coarsest_uses(old, self._feedback)
        read = set(dependencies(list(self._after.fragment_outputs.values()), self._feedback))
        for value, precision, is_stored in new:
            wanted = lowest.get(numbering[value], 0)
            wanted = wanted or (_needed_by_operands(value, uses) if value in read else 0)
            number = numbering[value].constant  # a literal takes on any precision until stored
            if precision < wanted and (number is None or (is_stored and number not in (0, 1))):
                yield f"the rewrite holds a {PRECISIONS[wanted]} value as {PRECISIONS[precision]}"

    def _interpolated_steps(self, numbering: Numbering) -> Iterator[str]:
        """Interpolation changes the last bits even of a constant, and a step can show that."""
        sinks = _magnified_waves if self._conditions.tolerant_steps else _step_arguments
        old, new = (
            {numbering[side.varyings[leaf]]: leaf for leaf in _stepped_varyings(side, sinks)}
            for side in self._sides
        )
        for term, leaf in new.items():
            if term not in old:
                yield f"{leaf.data.name} is interpolated on its way to a step, which may then flip"


def _coarsest_uses(uses: Sequence[PrecisionUse], feedback: Feedback) -> dict[Node, int]:
    """For each uniform, the lowest precision of any result that it goes into, short of a lookup."""
    found = {}
    for precision in sorted({use.precision for use in uses}, reverse=True):
        results = [use.value for use in uses if use.precision == precision and _rounds(use.value)]
        parts = dependencies(results, feedback, _is_lookup)
        found.update({node: precision for node in parts if node.op is ops.UNIFORM})
    return found


def _needed_by_operands(value: Node, uses: Mapping[Node, int]) -> int:
    """The precision of a per-draw value that the original never held, such as `1.0 / size`."""
    if not (value.uniform and _rounds(value)):
        return 0
    return min((uses[node] for node in walk([value]) if node in uses), default=0)


def _rounds(value: Node) -> bool:
    is_exact = value.op.selects or value.op.step or value.op.integer or value.op is ops.NEGATE
    return value.op.evaluate is not None and not is_exact


def _stepped_varyings(
    side: LinkedPair, sinks: Callable[[Sequence[Node], Feedback], list[Node]]
) -> Iterator[Node]:
    """What a lookup makes of a coordinate's last bits is left to sampling."""
    stage, used = side.pair.fragment, side.varyings
    arguments = sinks(list(stage.outputs.values()), stage.feedback)
    for node in dependencies(arguments, stage.feedback, _is_lookup):
        if node in used and stage.varyings[node].interpolation is not Interpolation.FLAT:
            yield node


def _step_arguments(roots: Sequence[Node], feedback: Feedback) -> list[Node]:
    """What is not modelled may hide a step."""
    nodes = dependencies(roots, feedback)
    return [arg for node in nodes if node.op.step or node.op is ops.OPAQUE for arg in node.args]


def _magnified_waves(roots: Sequence[Node], feedback: Feedback) -> list[Node]:
    """The sine of `fract(sin(x) * 43758.5)`, whose steps are too dense for any promise to cover.

    Legality has a wider test for hashes. It is not used, so that a fault in it shows here.
    """
    stepped = dependencies(_step_arguments(roots, feedback), feedback, _is_lookup)
    wrapped = {node.args[0] for node in dependencies(roots, feedback) if node.op is ops.FRACTION}
    return [
        wave
        for product in (node for node in stepped if node.op is ops.MULTIPLY)
        for wave, factor in permutations(product.args)
        if wave.op.trigonometric or (wave.op is ops.FRACTION and product in wrapped)
        if factor.op is ops.CONSTANT and abs(factor.data.value) >= _HASH_FACTOR
    ]


def _is_lookup(node: Node) -> bool:
    return node.op is ops.SAMPLE


def _spelled(lane: OutputLane) -> str:
    return lane[0] if lane == DISCARD else f"{lane[0]}.{'xyzw'[lane[1]]}"
