"""Makes new and edited instructions obey their dialect's rules.

An opcode that the dialect lacks is written out in those that it has. An operand that cannot be
read where it stands is copied to a temporary first, and a result that cannot be written where it
belongs is copied there afterwards. Copies change no bits. They are ordinary instructions, so they
are counted, and a plan that needs too many of them loses.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from codemotion.languages.assembly.builders import build, negated, with_operand
from codemotion.languages.assembly.dialect import AssemblyDialect
from codemotion.languages.assembly.opcodes import OPCODES, XYZW, Lanes, W, X, Y
from codemotion.languages.assembly.passes.virtual_registers import NewTemporary
from codemotion.languages.assembly.program import (
    AssemblyProgram,
    Destination,
    Instruction,
    Operand,
    Register,
)

_Ports = dict[str, dict[Hashable, Register]]  # what an instruction reads through each so far

# For a dialect that lacks the key: an opcode with the same result wherever the key has one.
SUBSTITUTES = {"LG2": "LG2_ABS", "POW": "POW_ABS", "RSQ": "RSQ_SIGNED"}


def legalized(
    program: AssemblyProgram, instructions: Sequence[Instruction], new: NewTemporary
) -> list[Instruction]:
    dialect, untouched = program.dialect, {each.span: each for each in program.instructions}
    code = [part for each in instructions for part in _expanded(each, dialect, new)]
    result: list[Instruction] = []
    for each in dialect.legalized(code):
        if untouched.get(each.span) is each:
            result.append(each)
        else:
            readable = _with_readable_operands(each, dialect, new, result)
            result += _with_writable_result(readable, dialect, new)
    return result


def _expanded(
    instruction: Instruction, dialect: AssemblyDialect, new: NewTemporary
) -> list[Instruction]:
    name, result = instruction.opcode.name, instruction.destination
    if instruction.span or not result or name in dialect.vertex_opcodes:
        return [instruction]
    a, b = instruction.operands[0], instruction.operands[-1]

    def instead(opcode: str, *operands: Operand) -> Instruction:
        return replace(instruction, opcode=OPCODES[opcode], operands=operands)

    if name == "SUB":
        return [instead("ADD", a, negated(b))]
    if name == "ABS":
        return [instead("MAX", a, negated(a))]
    if name == "RSQ":
        return [instead("RSQ_SIGNED", replace(a, absolute=True, negate=(False,) * 4))]
    if name in SUBSTITUTES:
        return [instead(SUBSTITUTES[name], *instruction.operands)]
    if name not in ("DP2", "DPH"):
        return [instruction]
    part = Operand(new("dot"), (X,) * 4)
    if name == "DPH":
        return [build("DP3", part.register, (X,), a, b), instead("ADD", part, _lane(b, W))]
    first = build("MUL", part.register, (X,), _lane(a, X), _lane(b, X))
    return [first, instead("MAD", _lane(a, Y), _lane(b, Y), part)]


def _lane(operand: Operand, lane: int) -> Operand:
    return replace(operand, swizzle=(operand.swizzle[lane],) * 4)


def _with_readable_operands(
    instruction: Instruction, dialect: AssemblyDialect, new: NewTemporary, before: list[Instruction]
) -> Instruction:
    result = instruction.destination
    ports: _Ports = {}
    for number, operand in enumerate(instruction.operands):
        lanes = instruction.lanes_read(number, result.mask if result else XYZW)
        if operand.implied or not lanes:
            continue
        if (swizzle := _swizzle(operand.swizzle, lanes, dialect)) not in (None, operand.swizzle):
            operand = replace(operand, swizzle=swizzle or XYZW)
            instruction = with_operand(instruction, number, operand)
        is_clobbered = result is not None and result.register == operand.register
        if (
            swizzle is None
            or not dialect.accepts_operand(instruction, number)
            or (is_clobbered and dialect.clobbers_early(instruction))
            or not _claims_port(operand, dialect, ports)
        ):
            copy = new("operand")
            before += _copies(copy, lanes, replace(operand, span=None), dialect)
            whole = (lanes[0],) * 4 if len(lanes) == 1 and not instruction.sampler else XYZW
            instruction = with_operand(instruction, number, Operand(copy, whole))
    return instruction


def _swizzle(wanted: Lanes, lanes: Lanes, dialect: AssemblyDialect) -> Lanes | None:
    """One that the dialect has, and that gives the same in these lanes."""
    if dialect.swizzles is None or wanted in dialect.swizzles:
        return wanted
    alike = (s for s in dialect.swizzles if all(s[lane] == wanted[lane] for lane in lanes))
    return min(alike, key=lambda swizzle: (swizzle != XYZW, swizzle), default=None)


def _claims_port(operand: Operand, dialect: AssemblyDialect, ports: _Ports) -> bool:
    if (port := dialect.port(operand.register)) is None:
        return True
    readers = {**ports.get(port, {}), (operand.register, operand.relative): operand.register}
    if len(readers) > 1 and not dialect.share_a_port(readers.values()):
        return False
    ports[port] = readers
    return True


def ports_suffice(instruction: Instruction, dialect: AssemblyDialect) -> bool:
    ports: _Ports = {}
    return all(o.implied or _claims_port(o, dialect, ports) for o in instruction.operands)


def _copies(
    to: Register, lanes: Lanes, source: Operand, dialect: AssemblyDialect
) -> Iterator[Instruction]:
    if swizzle := _swizzle(source.swizzle, lanes, dialect):
        yield build("MOV", to, lanes, replace(source, swizzle=swizzle))
        return
    stored = source.swizzle.__getitem__
    for lane, group in groupby(sorted(lanes, key=stored), stored):
        yield build("MOV", to, tuple(group), replace(source, swizzle=(lane,) * 4))


def _with_writable_result(
    instruction: Instruction, dialect: AssemblyDialect, new: NewTemporary
) -> list[Instruction]:
    result = instruction.destination
    if result is None or dialect.accepts_result(instruction):
        return [instruction]
    temporary = new("result")
    for mask in (result.mask, XYZW, XYZW[:3], XYZW[:2]):
        redirected = replace(instruction, destination=Destination(temporary, mask))
        if set(mask) >= set(result.mask) and dialect.accepts_result(redirected):
            copy = build("MOV", result.register, result.mask, Operand(temporary))
            return [redirected, replace(copy, condition=instruction.condition)]
    return [instruction]  # the reader will refuse it
