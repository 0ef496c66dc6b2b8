"""Writes the vertex shader that fixed-function vertices amount to, without lighting or texgen."""

from codemotion.languages.assembly.opcodes import spell_lanes
from codemotion.languages.assembly.program import AssemblyProgram
from codemotion.languages.d3d9.dialect import Direct3DDialect
from codemotion.languages.d3d9.reader import read
from codemotion.languages.d3d9.statements import DclUsage
from codemotion.languages.d3d9.write_masks import up_to_last
from codemotion.languages.language import STAND_IN_NAME, StandIn
from codemotion.source import Source

_CAVEATS = (
    "Upload the transposed world-view-projection matrix to the new vertex shader's c0 to c3. "
    "Direct3D runs no vertex shader on pre-transformed (XYZRHW) vertices, so draw none of those.",
    "Use no texture transforms, D3DTSS_TEXCOORDINDEX or vertex fog: the new vertex shader passes "
    "its inputs on as they are.",
)


def stand_in_for(fragment: AssemblyProgram) -> StandIn:
    """It writes what the pixel shader declares."""
    dialect = fragment.dialect
    assert isinstance(dialect, Direct3DDialect)
    is_linked = dialect.profile.major == 3
    inputs, outputs = ["dcl_position v0"], ["dcl_position o0"] * is_linked
    code = [f"m4x4 {'o0' if is_linked else 'oPos'}, v0, c0"]
    for statement in dialect.registers.declarations.values():
        declared = statement.arguments[0]
        if declared.bank not in ("t", "v"):
            continue
        is_color, number = declared.bank == "v", len(inputs)
        usage = statement.usage or DclUsage("color" if is_color else "texcoord", declared.number)
        if usage in (DclUsage("position"), DclUsage("psize")):
            continue  # a pixel shader cannot see these
        name = f"o{number}" if is_linked else f"o{'D' if is_color else 'T'}{declared.number}"
        output = name + spell_lanes(up_to_last(set(declared.lanes)))
        inputs.append(f"dcl_{usage} v{number}")
        outputs += [f"dcl_{usage} {output}"] * is_linked
        code.append(f"mov {output}, v{number}")
    lines = ["vs_3_0" if is_linked else "vs_2_0", *inputs, *outputs, *code, ""]
    text = fragment.source.newline_at(fragment.span.start).join(lines)
    return StandIn(read(Source(text, STAND_IN_NAME), 0), _CAVEATS)
