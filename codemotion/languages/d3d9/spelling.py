"""Writes instructions as fxc prints them."""

from dataclasses import replace

from codemotion.languages.assembly.dialect import AssemblyDialect, Reader
from codemotion.languages.assembly.opcodes import Form, spell_lanes, spell_swizzle
from codemotion.languages.assembly.program import (
    SCALAR_OUTPUTS,
    Condition,
    Destination,
    Instruction,
    NumberFormat,
    Operand,
    Register,
    Relative,
    Test,
)
from codemotion.languages.d3d9.mnemonics import Mnemonic, mnemonics_of
from codemotion.languages.d3d9.profiles import ShaderVersion
from codemotion.languages.language import CannotRewriteError


class Direct3DSpelling(AssemblyDialect):
    def __init__(self, read: Reader, profile: ShaderVersion) -> None:
        super().__init__(read, profile.stage)
        self.profile = profile
        self._mnemonics: dict[str, list[Mnemonic]] = {}
        for row in mnemonics_of(profile).values():
            self._mnemonics.setdefault(row.opcode, []).append(row)
        self._mnemonics["ARL"] = self._mnemonics["MOV"]

    def mnemonic(self, instruction: Instruction) -> Mnemonic:
        rows = self._mnemonics.get(instruction.opcode.name)
        if not rows:
            name = instruction.opcode.name
            raise CannotRewriteError(f"{self.profile.name} has no instruction for {name}")
        if test := instruction.comparison:
            return next(row for row in rows if row.name.endswith(test.name.lower()))
        return next((r for r in rows if ("b" in r.shape) == bool(instruction.condition)), rows[0])

    def spell_mnemonic(self, instruction: Instruction) -> str:
        """All that comes before the arguments."""
        mnemonic, condition = self.mnemonic(instruction), instruction.condition
        predicate = f"({_condition(condition)}) " if condition and "b" not in mnemonic.shape else ""
        is_half = instruction.precision is NumberFormat.HALF
        return predicate + mnemonic.name + "_sat" * instruction.saturate + "_pp" * is_half

    def spell_instruction(self, instruction: Instruction) -> str:
        operands, parts = iter(instruction.operands), []
        for letter in self.mnemonic(instruction).shape:
            if letter in "dL" and instruction.destination:
                parts.append(self.spell_destination(instruction.destination))
            elif letter == "S" and instruction.sampler:
                parts.append(f"s{instruction.sampler.unit}")
            elif letter == "b" and instruction.condition:
                parts.append(_condition(instruction.condition))
            elif letter == "l":
                parts.append(instruction.label)
            else:
                parts.append(self.spell_operand(next(operands), instruction.opcode.form))
        return f"{self.spell_mnemonic(instruction)} {', '.join(parts)}".rstrip()

    def with_scalars_replicated(self, instruction: Instruction) -> Instruction:
        """Where one component is read, Direct3D wants the swizzle to name no other."""
        letters = [each for each in self.mnemonic(instruction).shape if each in "sxmkti"]
        destination = instruction.destination
        only = _scalar_lane(destination.register) if destination else None
        copies_scalar = only is not None and instruction.opcode.name == "MOV"
        operands = list(instruction.operands)
        for number, letter in enumerate(letters):
            if letter == "x" or instruction.opcode.form is Form.ADDRESS or (copies_scalar and only):
                selector = operands[number].swizzle[only or 0 if copies_scalar else 0]
                operands[number] = replace(operands[number], swizzle=(selector,) * 4)
        return replace(instruction, operands=tuple(operands))

    def spell_operand(self, operand: Operand, form: Form) -> str:
        text = _register(operand.register, operand.relative, "_abs" * operand.absolute)
        swizzle = "" if operand.register.name == "vFace" else spell_swizzle(operand.swizzle)
        return "-" * operand.negate[0] + text + swizzle

    def spell_destination(self, destination: Destination) -> str:
        register = destination.register
        has_mask = _scalar_lane(register) is None and register.name != "aL"
        mask = spell_lanes(destination.mask) if has_mask else ""
        return _register(register, destination.relative, "") + mask


def _scalar_lane(register: Register) -> int | None:
    lanes = SCALAR_OUTPUTS.get(register.semantic.role) if register.semantic else None
    return lanes[0] if lanes else None


def _register(register: Register, relative: Relative | None, modifier: str) -> str:
    if relative is None:
        return register.name + modifier
    address = relative.address.name
    lane = spell_lanes((relative.lane,)) * (address != "aL")
    return f"{register.name}{relative.offset}{modifier}[{address}{lane}]"


def _condition(condition: Condition) -> str:
    name = condition.register.name
    return (
        "!" * (condition.test is Test.EQ) + name + spell_swizzle(condition.swizzle) * (name == "p0")
    )
