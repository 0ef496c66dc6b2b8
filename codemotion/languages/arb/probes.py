"""Instrumented copies of a fragment program, which measure the driver's rounding.

They only ever size a tolerance. The pictures that are compared come from the unchanged text.
"""

from collections.abc import Sequence
from itertools import count, cycle, islice, permutations

from codemotion.languages.arb.reader import read
from codemotion.languages.assembly.drawing.interface import registers_read
from codemotion.languages.assembly.opcodes import XYZW, Form, lane_letters
from codemotion.languages.assembly.program import (
    AssemblyProgram,
    Instruction,
    Operand,
    RegFile,
    Register,
    registers_in,
)
from codemotion.languages.drawing.drawable import COARSE_COORDINATE, SMALLEST_DIVISOR
from codemotion.source import Source, Span, Stage
from codemotion.verify.conditions import Lane, Parameter

# These return one of their operands, or an exact function of them, on any hardware.
_EXACT = {"ABS", "CMP", "FLR", "FRC", "KIL", "MAX", "MIN", "MOV", "SGE", "SLT", "SWZ"}
_FACTOR_SLOTS = 11
_LARGEST = 3.4028234e38


def with_rounding(program: AssemblyProgram) -> tuple[AssemblyProgram, tuple[Parameter, ...]]:
    """Every operand that is interpolated, or feeds inexact arithmetic, gains a factor."""
    used = {each.number for each in registers_read(program) if each.file is RegFile.LOCAL}
    free = (f"program.local[{slot}]" for slot in count() if slot not in used)
    slots = list(islice(free, _FACTOR_SLOTS))
    factors = (
        f"{slot}.{lane_letters(order)}"
        for slot, order in zip(cycle(slots), cycle(permutations(XYZW)), strict=False)
    )
    lines = []
    for instruction in program.instructions:
        lines += _fetch(instruction)
        for index, operand in enumerate(instruction.operands):
            if instruction.opcode.name not in _EXACT or operand.register.file is RegFile.INPUT:
                lines.append(f"MUL operand{index}, operand{index}, {next(factors)};")
        lines.append(_execute(instruction))
    return _rebuild(program, lines), tuple(Parameter(Stage.FRAGMENT, slot) for slot in slots)


def showing_finite_lookups(program: AssemblyProgram) -> AssemblyProgram:
    lines = ["MOV finite, 1;"]
    bounds = f"{{{COARSE_COORDINATE}, 0, 0, {_LARGEST}}}"
    for instruction in program.instructions:
        lines += _fetch(instruction)
        if instruction.sampler:
            for lane in lane_letters(instruction.lanes_read(0, XYZW)):
                lines.append(f"ABS operand1, operand0.{lane}; SLT operand1, operand1, {bounds};")
                lines.append("MUL finite, finite, operand1;")
        if instruction.opcode.name == "TXP":
            lines.append(f"ABS operand1, operand0.w; SGE operand1, operand1, {SMALLEST_DIVISOR};")
            lines.append("MUL finite.w, finite, operand1;")
        lines.append(_execute(instruction))
    return _rebuild(program, [*lines, "MOV result.color, finite;"])


def showing(output: Lane) -> AssemblyProgram:
    name = output.parameter.name.replace("result.", "fragment.")
    return _read(f"!!ARBfp1.0\nMOV result.color, {name}.{lane_letters([output.lane])};\nEND")


def _fetch(instruction: Instruction) -> list[str]:
    # In two steps, since Mesa picks the wrong lanes when SWZ reads a literal that it has pooled.
    return [
        f"MOV operand{index}, {_spell(operand.register)};"
        f" SWZ operand{index}, operand{index}, {_selectors(operand)};"
        for index, operand in enumerate(instruction.operands)
    ]


def _execute(instruction: Instruction) -> str:
    opcode = instruction.opcode
    name = "MOV" if opcode.form is Form.EXTENDED_SWIZZLE else opcode.name
    fields = [f"operand{n}" + ".x" * (opcode.form is Form.SCALAR) for n in range(opcode.arity)]
    if destination := instruction.destination:
        fields.insert(0, f"{_spell(destination.register)}.{lane_letters(destination.mask)}")
    if sampler := instruction.sampler:
        fields += f"texture[{sampler.unit}]", sampler.target.spelling
    return f"{name}{'_SAT' * instruction.saturate} {', '.join(fields)};"


def _rebuild(program: AssemblyProgram, lines: Sequence[str]) -> AssemblyProgram:
    registers = set(registers_in(program.instructions))
    names = sorted(_spell(register) for register in registers if register.file is RegFile.TEMPORARY)
    options = program.source[Span(program.span.start, program.body.start)]
    temporaries = ", ".join(["finite", "operand0", "operand1", "operand2", *names])
    return _read("\n".join([options, f"TEMP {temporaries};", *lines, "END"]))


def _read(text: str) -> AssemblyProgram:
    return read(Source(text, "<instrumented fragment program>"), 0)


def _spell(register: Register) -> str:
    if register.file is RegFile.LITERAL:
        lanes = (repr(max(-_LARGEST, min(_LARGEST, float(lane)))) for lane in register.value)
        return f"{{{', '.join(lanes)}}}"
    return f"_{register.name}" if register.file is RegFile.TEMPORARY else register.name


def _selectors(operand: Operand) -> str:
    signed = zip(operand.negate, operand.swizzle, strict=True)
    return ", ".join("-" * negate + lane_letters([lane]) for negate, lane in signed)
