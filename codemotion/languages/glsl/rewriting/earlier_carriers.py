"""Finds the carriers that the vertex shader writes for other partners, so that they can be shared.

Only those that this run has added count: they are known to be as precise as a carrier has to be.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Interpolation, Values, walk
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.trace import nodes_of
from codemotion.languages.glsl.lowering.trace_builds import TracedBuild
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.tree import Storage
from codemotion.languages.glsl.tree_queries import io_vectors
from codemotion.languages.glsl.types import Precision

_MODES = {
    frozenset[str](): Interpolation.PERSPECTIVE,
    frozenset({"flat"}): Interpolation.FLAT,
}


class EarlierCarrier(NamedTuple):
    name: str
    values: Values  # as this fragment shader would compute them
    interpolation: Interpolation


def added_varyings(program: GlslShader, original: GlslShader) -> set[str]:
    def varyings(shader: GlslShader) -> set[str]:
        variables = (each for unit in shader.units.values() for each in unit.variables)
        return {
            v.name for v in variables if v.storage in (Storage.INPUT, Storage.OUTPUT) and v.span
        }

    return set() if program is original else varyings(program) - varyings(original)


def earlier_carriers(pair: LoweredPair, names: Sequence[str]) -> Iterator[EarlierCarrier]:
    """Those of the vertex shader's outputs with these names that the fragment shader could read."""
    units = pair.fragment.units.values()
    for name in names:
        if any(
            name in words
            for u in units
            for words in (u.global_words, u.macro_names, u.open_text.words, u.open_text.locals)
        ):
            continue
        found = [_written(pair, build, name) for build in pair.builds]
        present = [each for each in found if each]
        if len(present) == len(found) and len({(len(v), mode) for v, mode in present}) == 1:
            lanes = zip(*(values for values, _ in present), strict=True)
            yield EarlierCarrier(name, tuple(map(pair.graph.variant, lanes)), present[0][1])


def _written(
    pair: LoweredPair, build: TracedBuild, name: str
) -> tuple[Values, Interpolation] | None:
    assert build.vertex_trace
    assert build.vertex_unit
    value = next((v for each, v in build.vertex_trace.outputs.items() if each.name == name), None)
    output = next((each for each in build.vertex_unit.variables if each.name == name), None)
    mode = output and _MODES.get(output.qualifiers - {"out", "smooth"})
    if not (value and output and mode) or output.location is not None:
        return None
    inputs = {
        node.args[0]: node
        for reading in build.trace.readings
        for node in reading.nodes
        if node.op is ops.INPUT and node.args and not node.uniform
        if node.data.interpolation is Interpolation.PERSPECTIVE
    }
    values = pair.graph.substitute(nodes_of(value), inputs.get)
    # The other partner may have been content to compute with a coarse uniform.
    members = io_vectors(build.vertex_unit)
    leaves = (node.data.name for node in walk(values) if node.op in (ops.UNIFORM, ops.INPUT))
    read = [members[each].precision for each in leaves if each in members]
    finest = pair.finest_precision(build.fragment_unit)
    is_coarse = any(Precision.NONE < each < finest for each in (output.precision, *read))
    return None if is_coarse else (values, mode)
