"""Writes a vertex shader for a fragment shader that has none.

For built-in varyings it does what fixed-function vertices do, without lighting or texgen. The
author's own varyings come from a vertex shader that we were not given. They are fed from
attributes, which serves to verify a rewrite but is nothing that a host could use.
"""

from functools import lru_cache

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, walk
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.lowering.trace_builds import BuildTracer
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.reading import read
from codemotion.languages.glsl.rewriting.ifdef_generation import has_in_and_out, joined
from codemotion.languages.glsl.tree import Variable
from codemotion.languages.glsl.tree_queries import used_varyings
from codemotion.languages.glsl.types import Base
from codemotion.languages.language import FOG_CAVEAT, STAND_IN_NAME, StandIn
from codemotion.source import Source, Stage

_WRITES = {
    "gl_Color": "gl_FrontColor = gl_Color;",
    "gl_SecondaryColor": "gl_FrontSecondaryColor = gl_SecondaryColor;",
    "gl_FogFragCoord": "gl_FogFragCoord = abs((gl_ModelViewMatrix * gl_Vertex).z);",
}
_COORDINATE_SETS = 8
_LAST_VERSION_WITH_FIXED_FUNCTION = 130
_INTERPOLATIONS = ("flat", "noperspective", "centroid")


def stand_in_for(fragment: GlslShader) -> StandIn:
    configuration, unit = next(iter(fragment.units.items()))
    used = {varying.name: varying for varying in used_varyings(unit)}
    own = [varying for varying in used.values() if varying.span]
    has_fixed_function = (
        not configuration.es and configuration.version <= _LAST_VERSION_WITH_FIXED_FUNCTION
    )
    is_modern = has_in_and_out(configuration)
    attribute, output = ("in", "out") if is_modern else ("attribute", "varying")
    declarations = [] if has_fixed_function else [f"{attribute} vec4 position_;"]
    statements = [f"gl_Position = {'ftransform()' if has_fixed_function else 'position_'};"]
    statements += (text for name, text in _WRITES.items() if name in used)
    statements += (
        f"gl_TexCoord[{n}] = gl_TextureMatrix[{n}] * gl_MultiTexCoord{n};"
        for n in range(_COORDINATE_SETS)
        if "gl_TexCoord" in used and f"gl_TexCoord[{n}]" in _inputs_read(fragment)
    )
    for varying in filter(_is_plain, own):
        qualifiers = (each for each in _INTERPOLATIONS if each in varying.qualifiers)
        element, length = varying.type.without_array, varying.type.length
        name = f"{varying.name}[{length}]" if length else varying.name
        declarations.append(joined(*qualifiers, output, element.name, f"{name};"))
        for part, type_ in varying.type.vectors(varying.name):
            declarations.append(f"{attribute} {type_.name} given_{len(statements)};")
            statements.append(f"{part} = given_{len(statements)};")
    version = f"#version {configuration.version}{' es' * (configuration.es and is_modern)}"
    body = ["void main()", "{", *(f"    {statement}" for statement in statements), "}", ""]
    text = fragment.source.newline_at(0).join([version, *declarations, "", *body])
    return StandIn(
        read(Source(text, STAND_IN_NAME), Stage.VERTEX),
        (FOG_CAVEAT,) * ("gl_FogFragCoord" in used),
        is_usable=has_fixed_function and not own,
    )


def _is_plain(varying: Variable) -> bool:
    return not varying.block and varying.type.without_array.base is not Base.STRUCT


@lru_cache(maxsize=4)
def _inputs_read(fragment: GlslShader) -> set[str]:
    try:
        builds = BuildTracer(Graph(), {}, lambda _: True).builds(fragment, {})
    except UnsupportedError:
        return {f"gl_TexCoord[{n}]" for n in range(_COORDINATE_SETS)}
    results = (s.node for build in builds for value in build.trace.outputs.values() for s in value)
    nodes = walk([*results, *(node for build in builds for node in build.trace.exact)])
    return {node.data.name for node in nodes if node.op is ops.INPUT}
