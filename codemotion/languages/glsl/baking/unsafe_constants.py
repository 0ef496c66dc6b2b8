"""Finds the uniforms that a driver would treat otherwise as constants.

It folds arithmetic on constants with other rounding than it runs it with, and a noise such as
`fract(sin(x) * 43758.5)` turns the last bit of x into another picture. And where GLSL leaves a
result undefined, as in `smoothstep(0.0, 0.0, x)`, folding and running need not agree at all.
"""

from collections.abc import Iterable

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, walk
from codemotion.languages.glsl.baking.constant_declarations import Values
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.lowering.trace_builds import BuildTracer
from codemotion.languages.glsl.program import GlslShader
from codemotion.motion.legality.amplification import seeds_of_noise


def unsafe_uniforms(shaders: tuple[GlslShader, ...], values: Values) -> tuple[frozenset[str], str]:
    """With the reason. Work that the values turn off does not count."""
    (vertex, fragment), graph = shaders, Graph()

    def nodes(constants: Values) -> list[Node]:
        builds = BuildTracer(graph, constants, lambda _: True).builds(fragment, {0: vertex})
        results = (s.node for b in builds for value in b.trace.outputs.values() for s in value)
        return _in_both_stages([*results, *(node for b in builds for node in b.trace.exact)])

    def value_of(node: Node) -> Node | None:
        if node.op is ops.INPUT and node.uniform:
            return graph.substitute(node.args[:1], value_of)[0]
        numbers = values.get(node.data.name, ())[node.data.lane :] if node.op is ops.UNIFORM else ()
        return graph.constant(numbers[0]) if numbers else None

    def uniforms_in(roots: Iterable[Node]) -> frozenset[str]:
        names = (node.data.name for node in _in_both_stages(roots) if node.op is ops.UNIFORM)
        return frozenset(names).intersection(values)

    try:
        left = nodes(values)
        if any(seeds_of_noise(left)) and (names := uniforms_in(seeds_of_noise(nodes({})))):
            return names, "a noise would come out differently"
        undefined = set(filter(_is_undefined, left))
        curves = [n for n in nodes({}) if n.uniform and n.op.unbounded] if undefined else []
    except UnsupportedError:
        return frozenset(), ""
    folded = zip(curves, graph.substitute(curves, value_of), strict=True)
    names = uniforms_in(node for node, constant in folded if constant in undefined)
    return names, "it would divide by a constant 0, or make another constant undefined"


def _in_both_stages(roots: Iterable[Node]) -> list[Node]:
    nodes = list(walk(roots))
    return [*nodes, *walk(arg for node in nodes if node.op is ops.INPUT for arg in node.args)]


def _is_undefined(node: Node) -> bool:
    """What the graph refuses to fold, but for a positive power of 0."""
    if node.op is not ops.OPAQUE or any(arg.op is not ops.CONSTANT for arg in node.args):
        return False
    if node.data is ops.POWER:
        return not (node.args[0].data.value == 0 < node.args[1].data.value)
    return isinstance(node.data, ops.Operation)
