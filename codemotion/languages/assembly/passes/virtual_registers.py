"""Gives each use of a temporary a register of its own, so that passes need not mind reuse.

Writes that one operand reads together form a web, and must stay in one register. Writes of
different webs only happened to share a name. A virtual register keeps that name as a hint for
the allocator, and is told apart by its number.

Some temporaries are pinned instead: they keep the number 0, and with it their name. Those are the
16-bit ones, those that an instruction uses without naming them, and all of a program that has
branches or conditions.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from itertools import count
from operator import attrgetter

from codemotion.languages.assembly.analysis.liveness import DataFlow
from codemotion.languages.assembly.analysis.reaching_definitions import UNWRITTEN
from codemotion.languages.assembly.control_flow import is_straight_line
from codemotion.languages.assembly.program import (
    Destination,
    Instruction,
    Operand,
    RegFile,
    Register,
)

NewTemporary = Callable[[str], Register]  # from a hint for its name

_other_fields = attrgetter(*(field.name for field in fields(Instruction)[3:]))


def virtualize(instructions: Sequence[Instruction]) -> list[Instruction]:
    """The numbers of the virtual registers run from 1 to `len(instructions) + 1`."""
    if not is_straight_line(instructions):
        return list(instructions)
    flow = DataFlow(instructions)
    implied = {o.register for each in instructions for o in each.operands if o.implied}
    parent = list(range(len(instructions)))

    def web(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    def written(writers: dict[int, int]) -> list[int]:
        return [writer for writer in writers.values() if writer != UNWRITTEN]

    for operands in flow.writers:
        for writers in map(written, operands):
            for writer in writers[1:]:
                parent[web(writer)] = web(writers[0])
    numbers: deque[int] = deque()  # in the order in which `_with_registers` asks for them
    for index, instruction in enumerate(instructions):
        # Operands that nothing writes share one number, so their name alone tells them apart.
        numbers += (web(w[0]) if w else len(parent) for w in map(written, flow.writers[index]))
        if instruction.destination:
            numbers.append(web(index))

    def numbered(register: Register) -> Register:
        number = numbers.popleft() + 1
        is_free = register.file is RegFile.TEMPORARY and not (register.half or register in implied)
        return Register(RegFile.TEMPORARY, register.name, number) if is_free else register

    return [_with_registers(each, numbered) for each in instructions]


def renamed(
    instructions: Sequence[Instruction], names: Mapping[Register, Register]
) -> Sequence[Instruction]:
    def rename(register: Register) -> Register:  # only temporaries, since an array hashes slowly
        return names.get(register, register) if register.file is RegFile.TEMPORARY else register

    return [_with_registers(each, rename) for each in instructions] if names else instructions


def _with_registers(
    instruction: Instruction, rename: Callable[[Register], Register]
) -> Instruction:
    """Renames the operands in order, and then the destination."""
    operands = []
    for o in instruction.operands:
        new = rename(o.register)
        if new is not o.register:
            names = (o.spelling, o.symbol) if new.name == o.register.name else ("", "")
            o = Operand(new, o.swizzle, o.negate, o.relative, *names, o.span, o.absolute, o.implied)
        operands.append(o)
    d = instruction.destination
    if d and (new := rename(d.register)) is not d.register:
        names = (d.spelling, d.symbol) if new.name == d.register.name else ("", "")
        d = Destination(new, d.mask, *names, d.span, d.relative)
    return Instruction(instruction.opcode, d, tuple(operands), *_other_fields(instruction))


def temporary_maker(original_length: int) -> NewTemporary:
    """Makes virtual registers that a program does not have yet."""
    numbers = count(original_length + 2)
    return lambda hint: Register(RegFile.TEMPORARY, hint, next(numbers))
