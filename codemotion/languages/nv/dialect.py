"""What the register machine has to know to rewrite an NV program."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from math import ceil

from codemotion.languages.assembly.dialect import Reader
from codemotion.languages.assembly.opcodes import Form, W
from codemotion.languages.assembly.opengl.spelling import OpenGLSpelling
from codemotion.languages.assembly.program import (
    AssemblyProgram,
    Instruction,
    Operand,
    RegFile,
    Register,
    Sampler,
    registers_in,
)
from codemotion.languages.nv.profiles import NvProfile
from codemotion.source import Stage

_PARAMETERS = (RegFile.LITERAL, RegFile.LOCAL, RegFile.ENVIRONMENT, RegFile.ARRAY)


class NvDialect(OpenGLSpelling):
    target = "nv"
    starts_at_zero = True
    names_shadow_lookups = False
    fog_w = 0.0
    reads_state = False
    temporary_prefix = "R"
    keeps_declarations = True  # setting a named parameter that is not declared is an error

    def __init__(self, read: Reader, profile: NvProfile) -> None:
        super().__init__(read, profile.stage)
        self._profile = profile
        self.limits = profile.limits
        self.zero_absorbs = profile.is_first_generation
        self.has_literals = profile.stage is Stage.FRAGMENT
        self.vertex_opcodes = {mnemonic.opcode.name for mnemonic in profile.mnemonics.values()}

    def carrier(self, number: int) -> Register:
        letter = "o" if self.stage is Stage.VERTEX else "f"
        return self._profile.registers[f"{letter}[TEX{number}]"]

    def spare_parameters(self) -> Iterator[Register]:
        """All vertex programs share the c registers, and hosts fill them from the bottom."""
        slots = self._profile.parameters
        file, letter = slots[0].file, slots[0].name[0]
        beyond = (Register(file, f"{letter}[{number}]", number) for number in count(len(slots)))
        return chain(reversed(slots) if self.stage is Stage.VERTEX else slots, beyond)

    def parameter(self, name: str, stage: Stage) -> Register | None:
        register = self._profile.registers.get(name) if stage is self.stage else None
        return register if register and register.file in _PARAMETERS else None

    def takes_uploads(self, program: AssemblyProgram) -> bool:
        return not any(o.relative for each in program.instructions for o in each.operands)

    def recount(self, instructions: Sequence[Instruction]) -> dict[str, int]:
        """Temporaries and results share one register file, where a 32-bit register counts twice."""
        files = (RegFile.TEMPORARY, RegFile.OUTPUT)
        halves = sum(2 - r.half for r in set(registers_in(instructions)) if r.file in files)
        return {} if self.stage is Stage.VERTEX else {"temporaries": ceil(halves / 2)}

    def port(self, register: Register) -> str | None:
        if register.file is RegFile.INPUT:
            return "attribute"
        return "parameter" if register.file in _PARAMETERS else None

    def share_a_port(self, registers: Collection[Register]) -> bool:
        """The driver merges constants that have four distinct numbers between them."""
        numbers = {number for register in registers for number in register.value}
        return all(register.file is RegFile.LITERAL for register in registers) and len(numbers) <= 4

    def accepts_result(self, instruction: Instruction) -> bool:
        assert instruction.destination
        has_undefined_lane = instruction.opcode.name == "RFL" and W in instruction.destination.mask
        return not has_undefined_lane and super().accepts_result(instruction)

    def spell_operand(self, operand: Operand, form: Form) -> str:
        if len(set(operand.register.value)) == 1:  # a scalar's name takes no swizzle
            operand = replace(operand, spelling="", symbol="")
            form = Form.VECTOR
        return super().spell_operand(operand, form)

    def spell_sampler(self, sampler: Sampler) -> str:
        return f"TEX{sampler.unit}, {sampler.target.spelling}"
