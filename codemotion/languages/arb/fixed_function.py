"""Writes the vertex program that fixed-function vertices amount to, without lighting or texgen."""

from codemotion.languages.arb.reader import read
from codemotion.languages.assembly.analysis.liveness import DataFlow
from codemotion.languages.assembly.opcodes import spell_lanes
from codemotion.languages.assembly.program import AssemblyProgram, IoRole, Semantic
from codemotion.languages.language import FOG_CAVEAT, STAND_IN_NAME, StandIn
from codemotion.source import Source

_FOG = (
    "TEMP depth;",
    "DP4 depth.x, state.matrix.modelview.row[2], vertex.position;",
    "ABS result.fogcoord.x, depth.x;",
)


def stand_in_for(fragment: AssemblyProgram) -> StandIn:
    """It writes just the lanes that the fragment program reads."""
    inputs = DataFlow(fragment.instructions).input_lanes()
    used = {
        register.semantic: sorted(lanes) for register, lanes in inputs.items() if register.semantic
    }
    lines = ["!!ARBvp1.0", "OPTION ARB_position_invariant;", ""]
    for number, suffix in enumerate(("", ".secondary")):
        if lanes := used.get(Semantic(IoRole.COLOR, number)):
            lines.append(f"MOV result.color{suffix}{spell_lanes(lanes)}, vertex.color{suffix};")
    for number in sorted(semantic.number for semantic in used if semantic.role is IoRole.TEXCOORD):
        lines += (
            f"DP4 result.texcoord[{number}]{spell_lanes([lane])}, "
            f"state.matrix.texture[{number}].row[{lane}], vertex.texcoord[{number}];"
            for lane in used[Semantic(IoRole.TEXCOORD, number)]
        )
    has_fog = fragment.options.fog is not None or Semantic(IoRole.FOG) in used
    newline = fragment.source.newline_at(fragment.span.start)
    text = newline.join([*lines, *_FOG * has_fog, "", "END", ""])
    return StandIn(read(Source(text, STAND_IN_NAME), 0), (FOG_CAVEAT,) * has_fog)
