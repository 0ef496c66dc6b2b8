"""Makes new operands and instructions."""

from collections.abc import Mapping
from dataclasses import replace

from codemotion.languages.assembly.opcodes import OPCODES, XYZW, Lanes
from codemotion.languages.assembly.program import (
    Destination,
    Instruction,
    Operand,
    RegFile,
    Register,
)
from codemotion.source.numbers import to_float32

MOV = OPCODES["MOV"]


def build(opcode: str, register: Register, mask: Lanes, *operands: Operand) -> Instruction:
    return Instruction(OPCODES[opcode], Destination(register, tuple(sorted(mask))), operands)


def swizzle_for(selectors: Mapping[int, int]) -> Lanes:
    """The simplest swizzle that reads these lanes: `{X: Z, Y: W}` gives zwww."""
    if all(lane == stored for lane, stored in selectors.items()):
        return XYZW
    last = selectors[min(selectors)]
    return tuple(last := selectors.get(lane, last) for lane in XYZW)


def operand_for(register: Register, selectors: Mapping[int, int], negate: bool = False) -> Operand:
    return Operand(register, swizzle_for(selectors), (negate,) * 4)


def literal(values: Mapping[int, float]) -> Operand:
    distinct = set(values.values())
    filler = distinct.pop() if len(distinct) == 1 else 0.0
    lanes = tuple(to_float32(values.get(lane, filler)) for lane in XYZW)
    return Operand(Register(RegFile.LITERAL, "", value=lanes))


def negated(operand: Operand) -> Operand:
    return replace(operand, negate=tuple(not lane for lane in operand.negate), span=None)


def with_operand(instruction: Instruction, number: int, operand: Operand) -> Instruction:
    operands = instruction.operands
    return replace(instruction, operands=(*operands[:number], operand, *operands[number + 1 :]))
