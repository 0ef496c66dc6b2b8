"""What the shared register machine needs to know about one Direct3D shader."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count

from codemotion.languages.assembly.dialect import Reader
from codemotion.languages.assembly.opcodes import Lanes
from codemotion.languages.assembly.program import (
    AssemblyProgram,
    Instruction,
    RegFile,
    Register,
    written_outputs,
)
from codemotion.languages.assembly.revision import MovingComments, Revision
from codemotion.languages.d3d9 import strict_validation, write_masks
from codemotion.languages.d3d9.bytecode import Disassembly
from codemotion.languages.d3d9.constant_table import variables_in_listing
from codemotion.languages.d3d9.literal_pool import LiteralPool
from codemotion.languages.d3d9.mnemonics import mnemonics_of
from codemotion.languages.d3d9.parsing import ParsedShader
from codemotion.languages.d3d9.recognition import COMMENT_WITH_TEXT
from codemotion.languages.d3d9.registers import RegisterTable
from codemotion.languages.d3d9.resource_usage import dependent_order, registers_reached
from codemotion.languages.d3d9.spelling import Direct3DSpelling
from codemotion.languages.d3d9.text_edits import edited
from codemotion.languages.d3d9.validation import declares_inputs
from codemotion.languages.language import CannotRewriteError
from codemotion.languages.texture_target import TextureTarget
from codemotion.source import Source, Stage
from codemotion.targets import load_target

_CONSTANT = re.compile(r"c([0-9]{1,4})")
_CUBE_SLOTS = {"TEX": 4, "TXP": 4, "TXL": 5}  # in shader model 3


class Direct3DDialect(Direct3DSpelling):
    comment_marks = ("//", ";")
    comments = COMMENT_WITH_TEXT
    temporary_prefix = "r"
    zero_may_absorb = True
    names_shadow_lookups = False
    reads_state = False

    def __init__(
        self,
        shader: ParsedShader,
        registers: RegisterTable,
        instructions: Sequence[Instruction],
        source: Source,
        read: Reader,
    ) -> None:
        super().__init__(read, profile := shader.profile)
        self.shader = shader
        self.registers = registers
        self._source = source
        self.is_stored_as_text = not isinstance(source, Disassembly)
        self._instructions = instructions
        self._originals = {each.span: each for each in instructions}
        self.target = profile.target
        self.limits = load_target(self.target).limits
        self.clamps_colors = self.has_fixed_fog = profile.major < 3
        self.interpolators = len(registers.carriers)
        self.attribute_usages = {
            name: str(each.usage)
            for name, each in registers.declarations.items()
            if self.stage is Stage.VERTEX and each.arguments[0].bank == "v"
        }
        # In Direct3D 8, a `def` also overwrites the host's value for every other shader.
        self.has_literals = declares_inputs(shader) and not registers.indexes_constants
        # fxc never emits sub, two macros want extra registers, and vs_1_1 has frc for two lanes.
        unusable = ("SUB", "SINCOS", "SGN", *["FRC"] * (profile.major == 1))
        self.vertex_opcodes = {r.opcode for r in mnemonics_of(profile).values()} - {*unusable}
        # Any swizzle is an option of ps_2_x, which the device has if the shader relies on it.
        used = {operand.swizzle for each in instructions for operand in each.operands}
        if profile.name == "ps_2_0" or (
            profile.is_pixel_2 and used <= {*strict_validation.PS_2_SWIZZLES}
        ):
            self.swizzles = strict_validation.PS_2_SWIZZLES

    def carrier(self, number: int) -> Register:
        return self.registers.carriers[number]

    def parameter(self, name: str, stage: Stage) -> Register | None:
        match = _CONSTANT.fullmatch(name)
        return Register(RegFile.ENVIRONMENT, f"c{int(match[1])}", int(match[1])) if match else None

    def takes_uploads(self, program: AssemblyProgram) -> bool:
        return not self.registers.indexes_constants

    def spare_parameters(self) -> Iterator[Register]:
        """From the top, since compilers fill the bank from c0 and other shaders share it."""
        size = self.registers.constants_guaranteed
        numbers = chain(reversed(self._unused_constants()), count(size))
        return (Register(RegFile.ENVIRONMENT, f"c{number}", number) for number in numbers)

    def _unused_constants(self) -> list[int]:
        taken = set(self.registers.mentioned_constants)
        size = self.registers.constants_guaranteed
        for variable in variables_in_listing(self._source.text[: self.shader.end]):
            if variable.bank == "c":
                taken.update(range(variable.first, min(variable.first + variable.size, size)))
        return [number for number in range(size) if number not in taken]

    def slots(self, instruction: Instruction) -> int:
        slots, sampler = self.mnemonic(instruction).slots, instruction.sampler
        if sampler and sampler.target is TextureTarget.CUBE and self.profile.major == 3:
            return _CUBE_SLOTS.get(instruction.opcode.name, slots)
        return slots

    def recount(self, instructions: Sequence[Instruction]) -> dict[str, int]:
        prefix = "vertex_" * (self.stage is Stage.VERTEX)
        counts = {
            f"{prefix}temporaries": registers_reached(instructions, "r"),
            f"{prefix}local_slots": registers_reached(instructions, "c"),
        }
        if self.stage is Stage.FRAGMENT:
            counts["indirections"] = 1 + dependent_order(instructions)
        return counts

    def legalized(self, instructions: Sequence[Instruction]) -> Sequence[Instruction]:
        code = [row for each in instructions for row in write_masks.expand_matrix(each)]
        code = write_masks.without_unused_lanes(code, self.registers, self._has_new_operands)
        if self.stage is Stage.VERTEX:
            before = written_outputs(self._instructions)
            end = next((n for n, each in enumerate(code) if each.opcode.name == "RET"), len(code))
            code[end:end] = write_masks.padding_writes(
                code, before, self.registers, self.has_literals
            )
        taken = {operand.register.name for each in code for operand in each.operands}
        free = (n for n in self._unused_constants() if self.has_literals and f"c{n}" not in taken)
        declared = (each.arguments[0] for each in self.registers.declarations.values())
        defined = [self.registers.get("c", each.number) for each in declared if each.bank == "c"]
        return LiteralPool(defined, free, self.swizzles).placed(code)

    def _has_new_operands(self, instruction: Instruction) -> bool:
        def read(each: Instruction) -> list[tuple[str, Lanes]]:
            return [(operand.register.name, operand.swizzle) for operand in each.operands]

        original = self._originals.get(instruction.span)
        return original is None or read(original) != read(instruction)

    def port(self, register: Register) -> str | None:
        bank = register.name[:1]
        return bank if bank in ("c", "v", "t") and register.file is not RegFile.TEMPORARY else None

    def clobbers_early(self, instruction: Instruction) -> bool:
        """The macros do, and so does cmp, which MojoShader computes one component at a time."""
        if instruction.opcode.name != "CMP_AT_LEAST" or not instruction.destination:
            return instruction.opcode.name in strict_validation.MACROS
        mask = instruction.destination.mask
        return any(
            operand.register.file is RegFile.TEMPORARY and operand.swizzle[lane] in mask[:done]
            for operand in instruction.operands
            for done, lane in enumerate(mask)
        )

    def accepts_operand(self, instruction: Instruction, number: int) -> bool:
        fault = strict_validation.operand_violation(instruction, number, self.profile)
        original = self._originals.get(instruction.span)
        return not fault or bool(
            original
            and fault == strict_validation.operand_violation(original, number, self.profile)
        )

    def accepts_result(self, instruction: Instruction) -> bool:
        fault = strict_validation.result_violation(instruction, self.profile)
        original = self._originals.get(instruction.span)
        old, new = original and original.destination, instruction.destination
        is_redirected = old and new and old.register.name != new.register.name
        if is_redirected and instruction.opcode.name == "SINCOS":
            return False  # it would spoil components outside its mask
        return not fault or bool(
            original and fault == strict_validation.result_violation(original, self.profile)
        )

    def rewritten(self, revision: Revision, moving: MovingComments | None) -> AssemblyProgram:
        original = revision.original
        # Register allocation can change what unused lanes read, so masks are checked again.
        instructions = write_masks.without_unused_lanes(
            revision.instructions, self.registers, lambda _: True
        )
        instructions = list(map(self.with_scalars_replicated, instructions))
        revision = replace(revision, instructions=instructions)
        source = edited(revision, self.shader, self.registers, moving)
        if source.text == original.source.text:
            return original
        program = self.read(source, original.span.start)
        assert isinstance(program.dialect, Direct3DDialect)
        if new := program.dialect.violations() - self.violations():
            raise CannotRewriteError(f"a rewrite would break the rule that {next(iter(new))}")
        return program

    def broken_rules(self) -> Counter[str]:
        return Counter(
            filter(None, strict_validation.violations(self._instructions, self.registers))
        )

    def violations(self) -> Counter[str]:
        found = self.broken_rules()
        # These apply whatever target the user has chosen.
        if most := self.limits.get("vertex_instructions"):
            excess = sum(map(self.slots, self._instructions)) - most
            found[f"{self.profile.name} has {most} slots"] = max(excess, 0)
        return found
