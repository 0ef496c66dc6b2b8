"""The spelling that OpenGL's assembly languages have in common, NVIDIA's additions included."""

from abc import abstractmethod
from collections.abc import Sequence

from codemotion.languages.assembly.dialect import AssemblyDialect
from codemotion.languages.assembly.opcodes import XYZW, Form, spell_lanes, spell_swizzle
from codemotion.languages.assembly.program import (
    Destination,
    Instruction,
    NumberFormat,
    Operand,
    RegFile,
    Sampler,
)
from codemotion.source.numbers import spell_float

PRECISIONS = {
    "": NumberFormat.DEFAULT,
    "R": NumberFormat.FULL,
    "H": NumberFormat.HALF,
    "X": NumberFormat.FIXED,
}
# What a syntax error calls the terminals of arb.lark and nv.lark.
TERMINALS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "OPEN_BRACE": "'{'",
    "EQUAL": "'='",
    "DOT": "'.'",
    "OPEN": "'['",
    "COMMA": "','",
    "SEMICOLON": "';'",
    "BAR": "'|'",
    "CLOSE_PAREN": "')'",
    "CLOSE": "']'",
    "CLOSE_BRACE": "'}'",
    "HEADER": "a header such as '!!FP1.0'",
    "$END": "nothing more",
}
_SUFFIXES = {precision: suffix for suffix, precision in PRECISIONS.items()}
_SELECTORS = "xyzw01"


class OpenGLSpelling(AssemblyDialect):
    @abstractmethod
    def spell_sampler(self, sampler: Sampler) -> str: ...

    def accepts_result(self, instruction: Instruction) -> bool:
        """The packed bits of PK2H and its like can be neither clamped nor stored in 16 bits."""
        is_half = instruction.destination is not None and instruction.destination.register.half
        return not (instruction.opcode.name.startswith("PK") and (instruction.saturate or is_half))

    def spell_mnemonic(self, instruction: Instruction) -> str:
        sets = instruction.sets.name.removeprefix("C") if instruction.sets else ""
        clamp = "_SAT" * instruction.saturate + "_SSAT" * instruction.signed_saturate
        return (
            mnemonic_of(instruction.opcode.name) + _SUFFIXES[instruction.precision] + sets + clamp
        )

    def spell_operand(self, operand: Operand, form: Form) -> str:
        register, swizzle = operand.register, operand.swizzle
        text = operand.spelling or register.name or spell_literal(register.value)
        if form is Form.EXTENDED_SWIZZLE:
            selectors = ("-" * operand.negate[n] + _SELECTORS[swizzle[n]] for n in XYZW)
            return ", ".join([text, *selectors])
        is_number = register.file is RegFile.LITERAL and not operand.symbol and text[0] != "{"
        if form in (Form.SCALAR, Form.ADDRESS):
            # Mesa reads `2.x` as `2.` and `x`.
            text = f"{{{text}}}.x" if is_number else f"{text}.{_SELECTORS[swizzle[0]]}"
        elif not is_number:
            text += spell_swizzle(swizzle)
        text = f"|{text}|" if operand.absolute else text
        return ("-" * operand.negate[0] + text).removeprefix("--")  # a sign cannot follow a sign

    def spell_destination(self, destination: Destination) -> str:
        return (destination.spelling or destination.register.name) + spell_lanes(destination.mask)

    def spell_instruction(self, instruction: Instruction) -> str:
        """Only for one that has a result: branches and kills are never made anew."""
        assert instruction.destination
        result = self.spell_destination(instruction.destination)
        if condition := instruction.condition:
            number = condition.register.name.removeprefix("CC")
            result += f"({condition.test.name}{number}{spell_swizzle(condition.swizzle)})"
        form = instruction.opcode.form
        parts = [result, *(self.spell_operand(operand, form) for operand in instruction.operands)]
        if instruction.sampler:
            parts.append(self.spell_sampler(instruction.sampler))
        return f"{self.spell_mnemonic(instruction)} {', '.join(parts)};"


def mnemonic_of(opcode: str) -> str:
    return opcode.partition("_")[0]


def spell_literal(value: Sequence[float]) -> str:
    if len(set(value)) == 1:
        return spell_float(value[0])
    return "{" + ", ".join(spell_float(lane).removesuffix(".0") for lane in value) + "}"
