"""One instruction as one GLSL block: load the operands, compute, clamp, round, mask, store."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, permutations

from codemotion.languages.assembly.drawing.to_glsl import formulas
from codemotion.languages.assembly.drawing.to_glsl.formulas import OPERANDS, RELATIONS
from codemotion.languages.assembly.drawing.to_glsl.variables import VariableTable
from codemotion.languages.assembly.opcodes import XYZW, Form, lane_letters
from codemotion.languages.assembly.program import (
    ZERO,
    AssemblyProgram,
    Condition,
    Destination,
    Instruction,
    NumberFormat,
    Operand,
    RegFile,
    Relative,
)
from codemotion.languages.drawing.drawable import COARSE_COORDINATE, SMALLEST_DIVISOR
from codemotion.source import ShaderError, Stage
from codemotion.verify.conditions import Parameter

FACTORS = tuple(Parameter(Stage.FRAGMENT, f"rounding factor {number}") for number in range(11))
FINITE = "lookups_were_finite"

_BOUNDS = f"vec4({COARSE_COORDINATE}, 0.0, 0.0, 3.4028234e38)"
_KILLS = {"KIL": "any(lessThan(a, vec4(0.0)))", "KIL_XYZ": "any(lessThan(a.xyz, vec3(0.0)))"}
_MAGNIFIED = "(1024.0 * ({} - 1.0))"  # a few float32 ULPs become one of half or fixed precision


@dataclass(frozen=True)
class TranslationMode:
    """The default is for timing, and leaves out what the original hardware did at no cost."""

    faithful: bool = False  # rounds to 16 and 12 bits, and lets zero absorb infinity
    with_factors: bool = False  # scales by `FACTORS` what inexact arithmetic reads
    shows_finite_lookups: bool = False  # as `Drawable.showing_defined_pixels` describes


class InstructionTranslator:
    def __init__(
        self, program: AssemblyProgram, variables: VariableTable, mode: TranslationMode
    ) -> None:
        self._program, self._mode = program, mode
        self.variables = variables
        self._factors = zip(cycle(FACTORS), cycle(permutations(XYZW)), strict=False)

    def block(self, instruction: Instruction) -> str:
        """For anything but flow control."""
        return f"{{ {' '.join(self._steps(instruction))} }}"

    def triggered(self, instruction: Instruction) -> str:
        """Whether a branch or a kill acts."""
        if instruction.comparison:
            sides = (self.operand(operand) for operand in instruction.operands)
            return f"{RELATIONS[instruction.comparison].format(*sides)}.x"
        return f"any({self._holds(instruction.condition)})" if instruction.condition else "true"

    def operand(self, operand: Operand) -> str:
        register, swizzle = operand.register, operand.swizzle
        if operand.relative:
            value = self.variables.element(register, self._index(operand.relative))
        else:
            value = self.variables.name(register)
        if register.half and register.file is RegFile.INPUT:
            value = self._rounded(value, NumberFormat.HALF)
        if max(swizzle) >= ZERO:
            lanes = (f"{value}.{lane_letters([n])}" if n < ZERO else str(n - ZERO) for n in swizzle)
            value = f"vec4({', '.join(lanes)})"
        elif swizzle != XYZW:
            value += f".{lane_letters(swizzle)}"
        if operand.absolute:
            value = f"abs({value})"
        if all(operand.negate):
            return f"(-{value})"
        signs = ", ".join("-1.0" if negated else "1.0" for negated in operand.negate)
        return f"({value} * vec4({signs}))" if any(operand.negate) else value

    def store(self, instruction: Instruction) -> str:
        """Writes `result`. The condition is tested before the codes are set."""
        destination = instruction.destination
        assert destination
        steps = []
        if instruction.condition:
            steps.append(f"bvec4 passed = {self._holds(instruction.condition)};")
        mask = lane_letters(destination.mask)
        for guard, name in self._places(instruction, destination):
            value = f"mix({name}, result, passed)" if instruction.condition else "result"
            steps.append(f"{guard}{name}.{mask} = {value}.{mask};")
        return " ".join(steps)

    def _steps(self, instruction: Instruction) -> Iterator[str]:
        opcode, precision = instruction.opcode, _precision(instruction)
        for index, operand in enumerate(instruction.operands):
            if instruction.sampler or instruction.lanes_read(index, XYZW):
                yield f"vec4 {OPERANDS[index]} = {self._loaded(instruction, operand, precision)};"
        if opcode.form is Form.KILL:
            yield f"if ({_KILLS.get(opcode.name) or self.triggered(instruction)}) discard;"
            return
        if instruction.sampler and self._mode.shows_finite_lookups:
            for lane in lane_letters(instruction.lanes_read(0, XYZW)):
                yield f"{FINITE} *= vec4(lessThan(abs(a.{lane * 4}), {_BOUNDS}));"
            if opcode.name == "TXP":
                yield f"{FINITE}.w *= float(abs(a.w) >= {SMALLEST_DIVISOR});"
        yield f"vec4 result = {self._result(instruction, precision)};"
        yield self.store(instruction)

    def _loaded(self, instruction: Instruction, operand: Operand, precision: NumberFormat) -> str:
        name, value = instruction.opcode.name, self.operand(operand)
        if name in formulas.UNPACKS:
            return value
        is_exact = name in formulas.EXACT or instruction.opcode.form is Form.KILL
        if self._mode.with_factors and (not is_exact or operand.register.file is RegFile.INPUT):
            value += f" * {self._factor()}"
        # A lookup's precision is that of its texel, not of its coordinate.
        return value if instruction.sampler else self._rounded(value, precision)

    def _result(self, instruction: Instruction, precision: NumberFormat) -> str:
        name, destination = instruction.opcode.name, instruction.destination
        assert destination
        if sampler := instruction.sampler:
            texel = formulas.lookup(name, sampler, self.variables.sampler(sampler))
            value = f"{texel}.{lane_letters(sampler.swizzle)}"
        elif name in formulas.FORMULAS:
            value = f"vec4({formulas.FORMULAS[name]})"
        else:
            message = f"{name} has no translation to GLSL, so the driver cannot draw this program"
            span = instruction.span or self._program.span
            raise ShaderError.at(message, self._program.source, span)
        if name in formulas.PACKS:
            return value
        value = self._rounded(value, precision)
        if instruction.saturate or instruction.signed_saturate:
            value = f"clamp({value}, {-1.0 if instruction.signed_saturate else 0.0}, 1.0)"
        if destination.register.file is RegFile.ADDRESS and self._program.language == "nv":
            value = f"clamp({value}, -512.0, 511.0)"
        if destination.register.half and precision is NumberFormat.FULL:
            value = self._rounded(value, NumberFormat.HALF)
        return value

    def _rounded(self, value: str, precision: NumberFormat) -> str:
        """With factors, noise of one ULP is added, since a tiny change can flip the rounding."""
        if precision not in (NumberFormat.HALF, NumberFormat.FIXED):
            return value
        is_fixed = precision is NumberFormat.FIXED
        if self._mode.with_factors:
            noise = _MAGNIFIED.format(self._factor())
            if is_fixed:
                return f"(to_fixed({value}) + {noise})"
            return f"(to_half({value}) * (1.0 + {noise}))"
        if self._mode.faithful:
            return f"to_fixed({value})" if is_fixed else f"to_half({value})"
        return f"fixed_range({value})" if is_fixed else value

    def _places(self, instruction: Instruction, to: Destination) -> Iterator[tuple[str, str]]:
        if to.relative:
            for number, element in enumerate(to.register.elements):
                yield f"if ({self._index(to.relative)} == {number}) ", self.variables.name(element)
        else:
            yield "", self.variables.name(to.register)
        if instruction.sets:
            yield "", self.variables.name(instruction.sets)

    def _holds(self, condition: Condition) -> str:
        value = f"{self.variables.name(condition.register)}.{lane_letters(condition.swizzle)}"
        return RELATIONS[condition.test].format(value, "vec4(0.0)")

    def _index(self, relative: Relative) -> str:
        address = f"{self.variables.name(relative.address)}.{lane_letters([relative.lane])}"
        return f"int({address}) + {relative.offset}"

    def _factor(self) -> str:
        parameter, order = next(self._factors)
        return f"{self.variables.parameter(parameter)}.{lane_letters(order)}"


def _precision(instruction: Instruction) -> NumberFormat:
    if instruction.precision is not NumberFormat.DEFAULT:
        return instruction.precision
    return NumberFormat.FULL if instruction.is_exact else NumberFormat.HALF
