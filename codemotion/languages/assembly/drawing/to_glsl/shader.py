"""A whole shader: its declarations, and a `main` that loads inputs, runs, and delivers outputs."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from codemotion.languages.assembly.drawing.to_glsl import control_flow
from codemotion.languages.assembly.drawing.to_glsl.formulas import functions_for
from codemotion.languages.assembly.drawing.to_glsl.instructions import (
    FINITE,
    InstructionTranslator,
    TranslationMode,
)
from codemotion.languages.assembly.drawing.to_glsl.variables import (
    UNWRITTEN,
    VariableTable,
    delivery,
    generic_attribute,
    own_varyings,
    source_of,
)
from codemotion.languages.assembly.program import AssemblyProgram, Fog, IoRole, RegFile, Semantic
from codemotion.source import ShaderError, Stage
from codemotion.verify.conditions import Parameter

_HEADER = ("#version 330 compatibility", "#extension GL_ARB_shading_language_packing : enable")
_MADE_BY_THE_RASTERIZER = (IoRole.POSITION, IoRole.FACING)
# Of `fog`, which holds the density, the start, the end, and one over the distance between those.
_CLEARNESS = {
    Fog.LINEAR: "(fog.z - gl_FogFragCoord) * fog.w",
    Fog.EXP: "exp(-fog.x * gl_FogFragCoord)",
    Fog.EXP2: "exp(-(fog.x * gl_FogFragCoord) * (fog.x * gl_FogFragCoord))",
}


class Translation(NamedTuple):
    program: AssemblyProgram
    text: str
    table: VariableTable
    varyings: frozenset[Semantic]  # those that it reads


def translate(
    program: AssemblyProgram, mode: TranslationMode, wanted: Collection[Semantic] = ()
) -> Translation:
    """A vertex shader gives a value to each `wanted` varying, or the pair would not link."""
    if program.is_unread:
        message = f"the driver cannot draw this program, because {program.skip_reason}"
        raise ShaderError.at(message, program.source, program.span)
    table = VariableTable(program)
    code = [
        *control_flow.functions(program.instructions, InstructionTranslator(program, table, mode)),
        *_main(program, table, mode, wanted),
    ]
    absorbs = mode.faithful and program.dialect.zero_absorbs
    lines = [
        *_HEADER,
        *_declarations(program, table, wanted),
        *[f"vec4 {FINITE} = vec4(1.0);"] * mode.shows_finite_lookups,
        *functions_for("\n".join(code), zero_absorbs=absorbs),
        *code,
    ]
    varyings = {s for s in table.semantics(RegFile.INPUT) if s.role not in _MADE_BY_THE_RASTERIZER}
    if program.options.fog:
        varyings.add(Semantic(IoRole.FOG))
    return Translation(program, "\n".join([*lines, ""]), table, frozenset(varyings))


def _declarations(
    program: AssemblyProgram, table: VariableTable, wanted: Collection[Semantic]
) -> Iterator[str]:
    if program.stage is Stage.VERTEX:
        slots = {generic_attribute(register) for register in table.registers(RegFile.INPUT)}
        for slot in sorted(slot for slot in slots if slot is not None):
            yield f"layout(location = {slot}) in vec4 attribute{slot};"
        for name in own_varyings([*table.semantics(RegFile.OUTPUT), *wanted]):
            yield f"out vec4 {name};"
    else:
        conventions = ("origin_upper_left", "pixel_center_integer")
        if chosen := [name for name in conventions if getattr(program.options, name)]:
            yield f"layout({', '.join(chosen)}) in vec4 gl_FragCoord;"
        yield from (f"in vec4 {name};" for name in own_varyings(table.semantics(RegFile.INPUT)))
    if table.entries:
        yield f"uniform vec4 {table.uniform_array}[{len(table.entries)}];"
    for sampler, name in table.samplers.items():
        yield f"uniform {sampler.target.glsl_type} {name};"
    # NV's initial values serve every language, since the others leave theirs undefined.
    for register, name in table.variables.items():
        is_result = register.file is RegFile.OUTPUT and program.stage is Stage.VERTEX
        yield f"vec4 {name} = {UNWRITTEN if is_result else 'vec4(0.0)'};"


def _main(
    program: AssemblyProgram,
    table: VariableTable,
    mode: TranslationMode,
    wanted: Collection[Semantic],
) -> Iterator[str]:
    yield "void main() {"
    for register in table.registers(RegFile.INPUT):
        yield f"{table.name(register)} = {source_of(register, program)};"
    yield "run();"
    outputs = dict.fromkeys(sorted(wanted, key=repr), UNWRITTEN)
    if program.stage is Stage.VERTEX:
        is_invariant = program.options.position_invariant
        outputs[Semantic(IoRole.POSITION)] = "ftransform()" if is_invariant else UNWRITTEN
    outputs |= {r.semantic: table.name(r) for r in table.registers(RegFile.OUTPUT) if r.semantic}
    if fog := program.options.fog:
        color, settings = (
            table.parameter(Parameter(None, f"state.fog.{name}")) for name in ("color", "params")
        )
        yield f"vec4 fog = {settings}; float clear = clamp({_CLEARNESS[fog]}, 0.0, 1.0);"
        for semantic, name in outputs.items():
            if semantic.role is IoRole.RENDER_TARGET:
                yield f"{name} = clamp({name}, 0.0, 1.0);"  # ARB_fragment_program, 3.11.4.5.1
                yield f"{name}.xyz = mix({color}.xyz, {name}.xyz, clear);"
    if mode.shows_finite_lookups:
        outputs[Semantic(IoRole.RENDER_TARGET)] = FINITE
    yield from (delivery(semantic, value, program.stage) for semantic, value in outputs.items())
    yield "}"
