"""Joins the two stages of a pair into values that depend only on what the host supplies.

The vertex stage is run for each of a triangle's three vertices, and a varying is defined as the
rasterizer defines it:

    v0 + a * (v1 - v0) + b * (v2 - v0)

where the weights `a` and `b` are unknowns, one pair for each kind of interpolation. A flat varying
is the provoking vertex's value. No rule says what may be carried: a carrier comes out equal to the
value that it replaced exactly when that value is affine under the carrier's interpolation.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache

from codemotion.ir import operations as ops
from codemotion.ir.graph import Interpolation, Node, Type, Uniform, Values
from codemotion.ir.loops import Running, dependencies
from codemotion.ir.ranges import Interval, result_of
from codemotion.proof.graph import ProofGraph
from codemotion.proof.stages import (
    HIGHEST,
    OutputLane,
    PrecisionUse,
    SymbolicPair,
    SymbolicStage,
    VaryingLink,
)
from codemotion.proof.uploads import uploaded
from codemotion.verify.conditions import Conditions, Parameter, ViewportSize

_VERTICES = range(3)
_W = 3
_COLORS = (Interpolation.COLOR, Interpolation.HOST_DEPENDENT)
_SMOOTH = VaryingLink(Interpolation.PERSPECTIVE, ())


class _Invocation:
    """One run of a stage: its values, with each leaf replaced."""

    def __init__(
        self, graph: ProofGraph, stage: SymbolicStage, name: Hashable, leaf: Callable[[Node], Node]
    ) -> None:
        self.values: dict[Node, Node] = {}
        self.feedback: dict[Node, Values] = {}
        self._graph = graph
        self._stage = stage
        self._name = name
        self._leaf = leaf

    def of(self, roots: Iterable[Node]) -> Values:
        roots, values, feedback = tuple(roots), self.values, self._stage.feedback
        new = [n for n in dependencies(roots, feedback, values.__contains__) if n not in values]
        for node in new:
            values[node] = self._rebuilt(node, tuple([values[arg] for arg in node.args]))
        for node in feedback.keys() & new:
            self.feedback[values[node]] = tuple(values[each] for each in feedback[node])
        return tuple(values[root] for root in roots)

    def _rebuilt(self, node: Node, args: Values) -> Node:
        if node.op in (ops.UNIFORM, ops.ATTRIBUTE, ops.INPUT):
            return self._leaf(node)
        if isinstance(node.data, Running):
            return self._graph.node(node.op, args, Running(node.data.depth, (self._name, node.id)))
        if args == node.args:
            return node
        if node.op.evaluate:
            return self._graph.apply(node.op, *args, fused=node.data)
        return self._graph.node(node.op, args, node.data)


class LinkedPair:
    def __init__(
        self,
        graph: ProofGraph,
        pair: SymbolicPair,
        conditions: Conditions,
        original: SymbolicPair | None = None,
    ) -> None:
        """`original` is given if the pair is a rewrite of it."""
        is_rewrite = original is not None
        self.pair = pair
        self._booleans = {name for stage in original or pair for name in stage.booleans}
        self._graph = graph
        self._conditions = conditions
        self._uploads = conditions.uploads if is_rewrite else {}
        self._uniform = cache(self._uniform_value)
        self._vertices = [self._vertex(number, is_rewrite) for number in _VERTICES]
        self._fragment = _Invocation(graph, pair.fragment, is_rewrite, self._fragment_leaf)
        self.vertex_outputs = self._outputs(self._vertices[0], pair.vertex)
        self.fragment_outputs = self._outputs(self._fragment, pair.fragment)

    @property
    def feedback(self) -> dict[Node, Values]:
        invocations = (*self._vertices, self._fragment)
        return {node: values for each in invocations for node, values in each.feedback.items()}

    @property
    def varyings(self) -> dict[Node, Node]:
        """The value of each varying that is used."""
        used = self._fragment.values
        return {leaf: used[leaf] for leaf in self.pair.fragment.varyings if leaf in used}

    def precisions(self, pair: SymbolicPair) -> Iterator[PrecisionUse]:
        """Those of a pair that computes the same as this one.

        A coarse value in the vertex stage makes its interpolation as coarse.
        """
        for stage, run in zip(pair, (self._vertices[0], self._fragment), strict=True):
            used = (use for use in stage.precisions if use.value in run.values)
            yield from (
                PrecisionUse(run.values[v], precision, stored) for v, precision, stored in used
            )
        varyings = (self.pair.fragment.varyings[leaf] for leaf in self.varyings)
        kinds = dict.fromkeys(each._replace(links=(), back=None) for each in varyings)
        for use in pair.vertex.precisions:
            if use.precision < HIGHEST and use.value in self._vertices[-1].values:
                corners = self._at_vertices(use.value)
                yield from (use._replace(value=self._interpolated(corners, k)) for k in kinds)

    def parameter(self, parameter: Parameter, lane: int) -> Node:
        """As the original sees it."""
        parameter = self._conditions.shared.get(parameter, parameter)
        known = self._conditions.constants.get(parameter, ())
        if lane < len(known):
            return self._graph.constant(known[lane])
        data = Uniform(parameter.name, lane, parameter.stage)
        type_ = Type.BOOLEAN if parameter.name in self._booleans else Type.FLOAT
        return self._graph.node(ops.UNIFORM, (), data, type_)

    def passed_down(self, lane: OutputLane) -> Node | None:
        value = self.pair.vertex.outputs.get(lane)
        return value and self._interpolated(self._at_vertices(value), _SMOOTH)

    def _outputs(self, invocation: _Invocation, stage: SymbolicStage) -> dict[OutputLane, Node]:
        return dict(zip(stage.outputs, invocation.of(stage.outputs.values()), strict=True))

    def _vertex(self, number: int, is_rewrite: bool) -> _Invocation:
        def leaf(node: Node) -> Node:
            if node.op is ops.UNIFORM:
                return self._uniform(node)
            value = self._graph.node(ops.ATTRIBUTE, data=(node.data, number))
            if ends := self._conditions.attribute_ranges.get(node.data.name):
                self._graph.bound(value, Interval(*ends))
            return value

        return _Invocation(self._graph, self.pair.vertex, (is_rewrite, number), leaf)

    def _uniform_value(self, node: Node) -> Node:
        parameter, lane = Parameter(node.data.stage, node.data.name), node.data.lane
        if formula := self._uploads.get(parameter):
            return uploaded(formula, lane, self._graph, self.parameter)
        return self.parameter(parameter, lane)

    def _fragment_leaf(self, node: Node) -> Node:
        if node.op is ops.UNIFORM:
            return self._uniform(node)
        graph, links = self._graph, self.pair.vertex.links
        if (viewport := self._conditions.viewport) and node in self.pair.fragment.window_axes:
            return self._window_position(viewport, self.pair.fragment.window_axes[node]) or node
        if (varying := self.pair.fragment.varyings.get(node)) is None:
            return node
        source = next((links[link] for link in varying.links if link in links), None)
        if source is None:
            return graph.node(ops.ATTRIBUTE, data=("unwritten", varying))
        corners = self._at_vertices(source)
        if varying.interpolation not in _COLORS:
            return self._interpolated(corners, varying)
        is_plain = varying.interpolation is Interpolation.COLOR and self.pair.vertex.clamps_colors
        if is_plain and self._conditions.smooth_colors:
            clamped = tuple(graph.apply(ops.SATURATE, corner) for corner in corners)
            return self._interpolated(clamped, _SMOOTH._replace(centroid=varying.centroid))
        back = self._at_vertices(links[varying.back]) if varying.back in links else ()
        how = ("colour", varying.interpolation, varying.centroid)
        return graph.node(ops.OPAQUE, corners + back, how)

    def _window_position(self, viewport: ViewportSize, axis: int) -> Node | None:
        """The pixel's clip position, divided by w and scaled to the viewport."""
        graph, clip = self._graph, self.pair.vertex.clip_position
        if not {axis, _W} <= clip.keys():
            return None
        position, w = (self._interpolated(self._at_vertices(clip[n]), _SMOOTH) for n in (axis, _W))
        if not viewport.screen_aligned:
            position = graph.multiply(position, graph.apply(ops.RECIPROCAL, w))
        size = self.parameter(viewport.parameter, viewport.lanes[axis])
        size = graph.apply(ops.RECIPROCAL, size) if viewport.is_reciprocal else size
        half_size = graph.multiply(size, graph.constant(0.5))
        return graph.multiply(graph.add(position, graph.constant(1)), half_size)

    def _at_vertices(self, value: Node) -> Values:
        return tuple(vertex.of([value])[0] for vertex in self._vertices)

    def _interpolated(self, corners: Values, varying: VaryingLink) -> Node:
        graph, total = self._graph, corners[0]
        if varying.interpolation is Interpolation.FLAT or len(set(corners)) == 1:
            return total
        for number in _VERTICES[1:]:
            name = ("weight", varying.interpolation, varying.centroid, number)
            edge = graph.add(corners[number], graph.negate(corners[0]))
            share = graph.multiply(graph.node(ops.ATTRIBUTE, data=name), edge)
            total = graph.add(total, share)
        if self._conditions.single_sampled:  # then the weights are those of a point inside
            graph.bound(total, result_of(ops.VARIANT, list(map(graph.interval, corners))))
        return total
