"""Brings a shader's `def` and `dcl` statements into line with its revised instructions.

What the author declared and never used stays. New declarations follow the last of their kind.
"""

from collections.abc import Sequence
from dataclasses import replace

from codemotion.languages.assembly.opcodes import X
from codemotion.languages.assembly.program import Instruction, RegFile, Register, written_outputs
from codemotion.languages.d3d9.mnemonics import mnemonics_of
from codemotion.languages.d3d9.parsing import ParsedShader
from codemotion.languages.d3d9.registers import RegisterTable
from codemotion.languages.d3d9.statements import (
    Argument,
    D3dStatement,
    DclUsage,
    spell_argument,
    spell_statement,
)
from codemotion.languages.d3d9.write_masks import stored_reads, up_to_last
from codemotion.source import Span, Stage
from codemotion.source.layout import Layout


def update_declarations(
    shader: ParsedShader,
    registers: RegisterTable,
    before: Sequence[Instruction],
    after: Sequence[Instruction],
    layout: Layout,
) -> list[tuple[Span | None, str]]:
    """Makes the changes, and returns each new statement with the span that it follows, if any."""
    old, new = _required_declarations(before, registers), _required_declarations(after, registers)
    rows, additions = mnemonics_of(shader.profile), []
    for register in sorted(new, key=lambda each: (len(each.name), each.name)):
        declaration, lanes = registers.declarations.get(register.name), new[register]
        if register.file is RegFile.LITERAL and not declaration:
            argument = Argument("c", register.number)
            additions.append(D3dStatement(rows["def"], (argument,), register.value))
        elif register.semantic and not declaration:
            bank, is_named = registers.varying_bank, shader.profile.major == 3
            argument = Argument(bank, int(register.name.removeprefix(bank)), up_to_last(lanes))
            usage = DclUsage("texcoord", register.semantic.number) if is_named else None
            additions.append(D3dStatement(rows["dcl"], (argument,), usage=usage))
        elif register.semantic and declaration and not lanes <= old.get(register, set()):
            declared = declaration.arguments[0]
            if (mask := tuple(sorted({*declared.lanes, *up_to_last(lanes)}))) != declared.lanes:
                layout.replace(declared.span, spell_argument(replace(declared, lanes=mask), True))
    still_named = {register.name for register in new}
    for register in old:
        is_reachable = register.file is RegFile.LITERAL and registers.indexes_constants
        if register.name not in still_named and not is_reachable:
            layout.delete(registers.declarations[register.name].span)
    return [(_insertion_point(each, shader), spell_statement(each)) for each in additions]


def _required_declarations(
    instructions: Sequence[Instruction], registers: RegisterTable
) -> dict[Register, set[int]]:
    """The registers that must be declared, and their lanes. Vertex inputs are left as they are."""
    profile = registers.profile
    is_linked = profile.stage is Stage.VERTEX and profile.major == 3
    needs = written_outputs(instructions) if is_linked else {}
    for instruction in instructions:
        for register, lanes in stored_reads(instruction):
            is_float = register.file is RegFile.LITERAL and register.name.startswith("c")
            if is_float or register.semantic:
                needs.setdefault(register, set()).update(lanes or {X})
    return needs


def _insertion_point(new: D3dStatement, shader: ParsedShader) -> Span | None:
    """What a new declaration follows. Only leading ones count: a later one may be in a branch."""
    last = alike = None
    for statement in shader.statements:
        if not statement.mnemonic.is_declaration:
            break
        last = statement.span
        if statement.arguments[0].bank == new.arguments[0].bank:
            alike = statement.span
    return alike or (last if new.mnemonic.name == "dcl" else None)
