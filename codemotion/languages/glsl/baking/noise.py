"""Finds the uniforms that seed a noise such as `fract(sin(x) * 43758.5)`.

A driver folds arithmetic on constants with other rounding than it runs it with, and such a noise
turns the last bit of x into another picture. So these uniforms must not become constants.
"""

from collections.abc import Iterator

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, walk
from codemotion.languages.glsl.baking.constant_declarations import Values
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.lowering.trace_builds import BuildTracer
from codemotion.languages.glsl.program import GlslShader
from codemotion.motion.legality.steps import seeds_of_noise


def noise_uniforms(shaders: tuple[GlslShader, ...], values: Values) -> frozenset[str]:
    """There are none if the values turn the noise off."""
    vertex, fragment = shaders

    def seeds(constants: Values) -> Iterator[Node]:
        for build in BuildTracer(Graph(), constants, lambda _: True).builds(fragment, {0: vertex}):
            results = (scalar.node for value in build.trace.outputs.values() for scalar in value)
            yield from seeds_of_noise(walk([*results, *build.trace.exact]))

    try:
        if fragment.words.isdisjoint(("sin", "cos", "tan")) or not any(seeds(values)):
            return frozenset()
        nodes = list(walk(seeds({})))
    except UnsupportedError:
        return frozenset()
    nodes += walk(arg for node in nodes if node.op is ops.INPUT for arg in node.args)
    return frozenset(node.data.name for node in nodes if node.op is ops.UNIFORM).intersection(
        values
    )
