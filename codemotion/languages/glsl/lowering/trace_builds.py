"""Runs a pair in each way that a host could compile it, joining the stages by their varyings."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from codemotion.ir import graph as ir
from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Input, Interpolation, Node, Uniform, Values
from codemotion.ir.promises import Viewport
from codemotion.languages.glsl.linking.feeding_outputs import VERTEX_NAMES, output_name
from codemotion.languages.glsl.lowering.open_macro_values import OpenTextTracer
from codemotion.languages.glsl.lowering.trace import Trace, UnsupportedError
from codemotion.languages.glsl.lowering.trace_cache_key import trace_key
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.reading import builds
from codemotion.languages.glsl.tree import HIGH_PRECISION, Configuration, Storage, Unit, Variable
from codemotion.languages.glsl.tree_queries import RASTERIZER_INPUTS, io_vectors
from codemotion.languages.glsl.types import Base, GlslType
from codemotion.source import Stage

CLIP_POSITION = "gl_Position"
_MODES = {
    frozenset[str](): Interpolation.PERSPECTIVE,
    frozenset({"flat"}): Interpolation.FLAT,
    frozenset({"noperspective"}): Interpolation.LINEAR,
    frozenset({"centroid"}): Interpolation.CENTROID,
}
_TYPES = {
    Base.INT: ir.Type.INTEGER,
    Base.UINT: ir.Type.INTEGER,
    Base.BOOL: ir.Type.BOOLEAN,
    Base.SAMPLER: ir.Type.SAMPLER,
}


@dataclass(frozen=True, eq=False)
class TracedBuild:
    vertex: int | None  # the partner's index in the group
    setting: Configuration  # as far as conditionals in the vertex shader could tell it
    vertex_unit: Unit | None
    fragment_unit: Unit
    vertex_trace: Trace | None
    trace: Trace


def settings(
    vertex: GlslShader | None, fragment: GlslShader
) -> Iterator[tuple[Configuration, Unit | None, Unit]]:
    for its, theirs in builds(vertex, fragment, flags_may_differ=True):
        if vertex is None or its is None:
            yield theirs, None, fragment.units[theirs]
            continue
        # Only one file is sure to get the same macros in both stages.
        is_one_file = vertex.source == fragment.source
        shared = [macro for macro in theirs.macros if is_one_file or macro[0] == HIGH_PRECISION]
        yield its.with_macros([*shared, *its.macros]), vertex.units[its], fragment.units[theirs]


class BuildTracer:
    def __init__(
        self,
        graph: Graph,
        constants: Mapping[str, tuple[float, ...]],
        is_declarable: Callable[[str], bool],
        viewport: Viewport | None = None,
    ) -> None:
        self._graph = graph
        self._constants, self._viewport = constants, viewport
        self._is_declarable = is_declarable
        self._undefined = graph.node(ops.UNDEFINED)
        self._traces: dict[Hashable, Trace] = {}
        self._by_units: dict[tuple[Unit, Unit | None], Trace] = {}

    def builds(
        self, fragment: GlslShader, partners: Mapping[int, GlslShader]
    ) -> Sequence[TracedBuild]:
        """The most general comes first."""
        for partner in partners.values():
            try:
                for _, unit, _ in settings(partner, fragment):
                    assert unit
                    self.trace(unit)
            except UnsupportedError as why:
                raise UnsupportedError(str(why), why.span, partner.source) from None
        pairs = partners.items() or [(None, None)]
        return [
            TracedBuild(index, setting, v, f, self.trace(v) if v else None, self.trace(f, v))
            for index, vertex in pairs
            for setting, v, f in settings(vertex, fragment)
        ]

    def trace(self, unit: Unit, partner: Unit | None = None) -> Trace:
        """`partner` is the vertex shader that feeds a fragment shader."""
        if (unit, partner) not in self._by_units:
            # Partners that compute the same outputs in different ways give the same trace.
            varyings = partner and (
                frozenset(_written(self.trace(partner)).items()),
                frozenset(
                    (v.name, o) for v in unit.variables if (o := output_name(v, unit, partner))
                ),
            )
            if (key := (trace_key(unit), varyings)) not in self._traces:
                self._traces[key] = self._trace(unit, partner)
            self._by_units[unit, partner] = self._traces[key]
        return self._by_units[unit, partner]

    def _trace(self, unit: Unit, partner: Unit | None) -> Trace:
        written = _written(self.trace(partner)) if partner else None

        @cache
        def initial(variable: Variable) -> Values:
            lanes = _lanes(variable)
            if variable.storage is Storage.UNIFORM:
                return tuple(self._uniform(variable, *each) for each in lanes)
            if variable.storage is Storage.OUTPUT and "inout" in variable.qualifiers:
                fetched = (Input(n, lane, Interpolation.WINDOW) for n, lane, _ in lanes)
                return tuple(self._graph.node(ops.INPUT, data=each) for each in fetched)
            if variable.storage is not Storage.INPUT:
                return (self._undefined,) * len(lanes)
            if unit.stage is Stage.VERTEX:
                return tuple(
                    self._graph.node(ops.ATTRIBUTE, data=Input(n, lane)) for n, lane, _ in lanes
                )
            feeding = output_name(variable, unit, partner) if partner else variable.name
            values = tuple(self._input(variable, *each, written, feeding) for each in lanes)
            if variable.name == "gl_FragCoord" and written:
                return tuple(self._window_position(unit, written, each) for each in values)
            return values

        return OpenTextTracer(self._graph, initial, unit.open_text).run(unit)

    def _window_position(
        self, unit: Unit, written: Mapping[tuple[str, int], Node], leaf: Node
    ) -> Node:
        """On screen-aligned geometry, x and y are an affine function of the clip position."""
        graph, viewport, lane = self._graph, self._viewport, leaf.data.lane
        clip = written.get((CLIP_POSITION, lane))
        # An earlier round may have taken the size's declaration to the vertex shader.
        if not (viewport and clip and lane < 2 and viewport.name in io_vectors(unit)):
            return leaf
        name, type_, variable = io_vectors(unit)[viewport.name]
        half = graph.constant(0.5)
        position = graph.node(ops.INPUT, (clip,), Input(CLIP_POSITION, lane, Interpolation.WINDOW))
        share = graph.add(graph.multiply(position, half), half)
        size = self._uniform(variable, name, viewport.lanes[lane], type_)
        return viewport.in_pixels(graph, share, size)

    def _uniform(self, variable: Variable, name: str, lane: int, type_: GlslType) -> Node:
        if name in self._constants:
            return self._graph.constant(self._constants[name][lane])
        bounded = name != "gl_Fog.scale"  # 1 / (end - start)
        data = Uniform(name, lane, bounded=bounded, declarable=self._is_declarable(variable.name))
        return self._graph.node(ops.UNIFORM, (), data, _TYPES.get(type_.base, ir.Type.FLOAT))

    def _input(
        self,
        variable: Variable,
        name: str,
        lane: int,
        type_: GlslType,
        written: Mapping[tuple[str, int], Node] | None,
        feeding: str | None,
    ) -> Node:
        """`feeding` names the vertex shader's variable, if one matches."""
        qualifiers = variable.qualifiers - {"in", "smooth"}
        is_unknown = not feeding or (variable.block and qualifiers)
        mode = (
            Interpolation.UNMATCHED
            if is_unknown
            else _MODES.get(qualifiers, Interpolation.UNMATCHED)
        )
        output = VERTEX_NAMES.get(name) or f"{feeding}{name.removeprefix(variable.name)}"
        if name in RASTERIZER_INPUTS:
            mode, written = Interpolation.WINDOW, None
        elif name in VERTEX_NAMES:
            is_two_sided = (output.replace("Front", "Back"), lane) in (written or ())
            is_unreliable = is_two_sided or qualifiers or (name, lane) == ("gl_SecondaryColor", 3)
            mode = Interpolation.HOST_DEPENDENT if is_unreliable else Interpolation.COLOR
        has_vertex_value = written is not None and mode is not Interpolation.UNMATCHED
        behind = ((written or {}).get((output, lane), self._undefined),) * has_vertex_value
        data = Input(name, lane, mode, 0 if mode is Interpolation.PERSPECTIVE else None)
        return self._graph.node(ops.INPUT, behind, data, _TYPES.get(type_.base, ir.Type.FLOAT))


def _lanes(variable: Variable) -> list[tuple[str, int, GlslType]]:
    vectors = variable.type.vectors(variable.name)
    return [(name, lane, type_) for name, type_ in vectors for lane in range(type_.size)]


def _written(vertex: Trace) -> dict[tuple[str, int], Node]:
    return {
        (name, lane): scalar.node
        for variable, value in vertex.outputs.items()
        for (name, lane, _), scalar in zip(_lanes(variable), value, strict=True)
    }
