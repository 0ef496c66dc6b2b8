"""Turns checked statements into the shared register machine's instructions."""

from dataclasses import replace

from codemotion.languages.assembly.opcodes import OPCODES, XYZW, X
from codemotion.languages.assembly.program import (
    SCALAR_OUTPUTS,
    Condition,
    Destination,
    Instruction,
    NumberFormat,
    Operand,
    Relative,
    Sampler,
    Test,
)
from codemotion.languages.d3d9.mnemonics import COMPARISONS
from codemotion.languages.d3d9.registers import RegisterTable
from codemotion.languages.d3d9.statements import Argument, D3dStatement
from codemotion.languages.texture_target import TextureTarget

_TARGETS = {
    "2d": TextureTarget.TEXTURE_2D,
    "cube": TextureTarget.CUBE,
    "volume": TextureTarget.TEXTURE_3D,
}


def translate(statement: D3dStatement, registers: RegisterTable) -> Instruction:
    mnemonic = statement.mnemonic
    opcode = OPCODES["ARL" if statement.loads_address else mnemonic.opcode]
    destination = sampler = None
    operands: list[Operand] = []
    condition = _condition(statement.predicate, registers) if statement.predicate else None
    label = ""
    for argument, letter in zip(statement.arguments, mnemonic.shape, strict=True):
        if letter in "dL":
            is_implicit = mnemonic.rows and argument.lanes == XYZW  # `m3x3 r0` means `r0.xyz`
            mask = XYZW[: mnemonic.rows] if is_implicit else argument.lanes
            destination = _destination(replace(argument, lanes=mask), registers)
        elif letter == "S":
            usage = registers.declarations[argument.name].usage
            assert usage
            sampler = Sampler(argument.number, _TARGETS[usage.name])
        elif letter == "b":
            condition = _condition(argument, registers)
        elif letter == "l":
            label = argument.name
        else:
            is_ignored = opcode.name in ("SGN", "SINCOS") and bool(operands)
            operands.append(replace(_operand(argument, registers), implied=is_ignored))
            for row in range(1, mnemonic.rows if letter == "m" else 0):
                following = _operand(replace(argument, number=argument.number + row), registers)
                operands.append(replace(following, implied=True, span=None))
    compares = opcode.name.endswith("_COMPARE")
    return Instruction(
        opcode,
        destination,
        tuple(operands),
        "sat" in statement.modifiers,
        sampler,
        statement.span,
        NumberFormat.HALF if "pp" in statement.modifiers and destination else NumberFormat.DEFAULT,
        condition=condition,
        label=label,
        comparison=Test[COMPARISONS[mnemonic.control - 1].upper()] if compares else None,
    )


def _condition(argument: Argument, registers: RegisterTable) -> Condition:
    swizzle = (X,) * 4 if argument.bank == "b" else argument.lanes
    register = registers.get(argument.bank, argument.number)
    return Condition(register, Test.EQ if argument.prefix else Test.NE, swizzle)


def _relative(argument: Argument, registers: RegisterTable) -> Relative | None:
    if not (index := argument.index):
        return None
    lane = index.lanes[0] if index.bank == "a" else X
    return Relative(registers.get(index.bank, 0), argument.number, lane)


def _operand(argument: Argument, registers: RegisterTable) -> Operand:
    relative, bank = _relative(argument, registers), argument.bank
    return Operand(
        registers.array(bank) if relative else registers.get(bank, argument.number),
        (X,) * 4 if bank == "vFace" else argument.lanes,
        (argument.prefix == "-",) * 4,
        relative,
        spelling="" if relative else argument.name,
        span=argument.span,
        absolute=argument.suffix == "abs",
    )


def _destination(argument: Argument, registers: RegisterTable) -> Destination:
    relative, bank = _relative(argument, registers), argument.bank
    register = registers.array(bank) if relative else registers.get(bank, argument.number)
    mask = argument.lanes
    if register.semantic:
        mask = SCALAR_OUTPUTS.get(register.semantic.role, mask)
    elif bank == "aL" or (bank == "a" and mask == XYZW and registers.profile.major == 1):
        mask = (X,)
    return Destination(register, mask, span=argument.span, relative=relative)
