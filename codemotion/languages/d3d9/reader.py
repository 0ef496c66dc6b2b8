"""Reads a Direct3D 9 shader, from text or from a listing of bytecode, into the register machine.

A shader that is valid, but whose meaning the machine cannot hold or that could not be written
back safely, gets a `skip_reason`: it comes back unchanged, with a warning.
"""

import math
from collections.abc import Iterator

from codemotion.languages.assembly.control_flow import check_structure
from codemotion.languages.assembly.opcodes import XYZW
from codemotion.languages.assembly.program import AssemblyProgram, ProgramOptions
from codemotion.languages.d3d9 import validation
from codemotion.languages.d3d9.bytecode import Disassembly, has_instructions
from codemotion.languages.d3d9.c_array import CArray, array_after
from codemotion.languages.d3d9.dialect import Direct3DDialect
from codemotion.languages.d3d9.parsing import ParsedShader, next_line, parse
from codemotion.languages.d3d9.registers import RegisterTable
from codemotion.languages.d3d9.to_instructions import translate
from codemotion.source import ShaderError, Source, Span


def read(source: Source, start: int) -> AssemblyProgram:
    """The shader whose version is at offset `start`."""
    if not isinstance(source, Disassembly):
        return _program(parse(source, start), source)
    if source.fault:
        raise ShaderError.at(source.fault, source, source.line_at(len(source.text) - 1))
    try:
        return _program(parse(source, start), source)
    except ShaderError as error:
        raise source.with_offset(error) from None


def _program(shader: ParsedShader, source: Source) -> AssemblyProgram:
    if not shader.profile.is_fixed_point:
        validation.check(shader, source)
    registers, array = RegisterTable(shader), array_after(source, shader.end)
    unreadable = next(_unreadable(shader), "")
    executed = (each for each in shader.statements if not each.mnemonic.is_declaration)
    instructions = () if unreadable else tuple(translate(each, registers) for each in executed)
    check_structure(instructions, source)
    last = shader.statements[-1].span if shader.statements else shader.header
    return AssemblyProgram(
        "d3d9",
        shader.profile.stage,
        source,
        Span(shader.header.start, array.span.end if array else shader.end),
        Span(shader.header.end, next_line(source, last.end, shader.end)),
        ProgramOptions(),
        (),
        instructions,
        Direct3DDialect(shader, registers, instructions, source, read),
        unreadable or next(_unwritable(shader, source, array), ""),
    )


def _unreadable(shader: ParsedShader) -> Iterator[str]:
    if shader.profile.is_fixed_point:
        yield (
            f"{shader.profile.name} computes in fixed point, and ties its coordinates to "
            "texture stages"
        )
    if shader.uses_macros:
        yield "it needs the preprocessor; give the listing or the bytecode that comes out of that"
    declared = [s.arguments[0].name for s in shader.statements if s.mnemonic.name == "dcl"]
    if len(set(declared)) < len(declared):
        yield "it packs several semantics into one register"
    for statement in shader.statements:
        name = statement.mnemonic.name
        if not all(map(math.isfinite, statement.numbers)):
            yield "it defines a constant that is not finite"
        if "centroid" in statement.modifiers and name != "dcl":
            yield f"it has a {name}_centroid"
        for argument, letter in zip(statement.arguments, statement.mnemonic.shape, strict=False):
            if letter == "S" and argument.lanes != XYZW:
                yield "it swizzles a sampler"
            if letter == "k" and argument.lanes != XYZW:
                yield "it has a texkill with a mask, which drivers read in different ways"
            is_scalar = letter == "x" or (letter == "s" and statement.loads_address)
            if is_scalar and len(set(argument.lanes)) > 1:
                yield f"its {name} names no one component, and drivers differ on which they take"


def _unwritable(shader: ParsedShader, source: Source, array: CArray | None) -> Iterator[str]:
    if isinstance(source, Disassembly) and source.assemble(shader) != source.data:
        yield "its bytecode has bits set that its listing would lose"
    if array and not (array.data and has_instructions(array.data, shader)):
        yield "the array after its listing holds something other than that listing's bytecode"
