"""Finds the numbers that an assembly program compares its inputs with. Branches are ignored."""

from collections.abc import Iterator

from codemotion.languages.assembly.inputs_outputs import parameter_of
from codemotion.languages.assembly.opcodes import XYZW, Form
from codemotion.languages.assembly.program import (
    PARAMETER_FILES,
    ZERO,
    AssemblyProgram,
    Instruction,
    IoRole,
    Operand,
    RegFile,
    Register,
)
from codemotion.verify.thresholds import (
    LinearTerm,
    Terms,
    Threshold,
    VaryingSource,
    beyond_chance,
    combine,
    constant,
    solve,
)

_OPERATORS = {"ADD": "+", "SUB": "-", "MUL": "*"}
_COPIES = ("MOV", "SWZ", "ABS", "FLR", "MIN", "MAX")  # may return their first operand
# The sign of `a - b`, or of `a` in the second table, for which each comparison holds.
_BETWEEN_OPERANDS = {
    "SEQ": 0,
    "SNE": 0,
    "SLT": -1,
    "SLE": -1,
    "SGT": 1,
    "SGE": 1,
    "MIN": 1,
    "MAX": -1,
}
_WITH_ZERO = {"CMP": -1, "CMP_AT_LEAST": -1, "KIL": -1, "SSG": 0}


def find_thresholds(program: AssemblyProgram) -> tuple[Threshold, ...]:
    tracker = _TermTracker(program)
    return tuple(dict.fromkeys(t for each in program.instructions for t in tracker.execute(each)))


class _TermTracker:
    def __init__(self, program: AssemblyProgram) -> None:
        self._stage = program.stage
        self._held: dict[tuple[str, int], Terms] = {}

    def execute(self, instruction: Instruction) -> Iterator[Threshold]:
        name, destination, given = (
            instruction.opcode.name,
            instruction.destination,
            instruction.operands,
        )
        is_square = name in ("MUL", "DP2", "DP3", "DP4") and given[0] == given[1]
        is_tested = name in _WITH_ZERO or name in _BETWEEN_OPERANDS or instruction.comparison
        is_affine = name in _OPERATORS or name in _COPIES or name in ("MAD", "RCP")
        results = {}
        lanes = destination.mask if destination and not is_square else XYZW
        for lane in lanes[:1] if instruction.opcode.form is Form.FLOW else lanes:
            operands = [
                self._read(each, lane) for each in given if is_tested or is_affine or is_square
            ]
            if name in _BETWEEN_OPERANDS or instruction.comparison:
                found = solve(operands[0], operands[1], _BETWEEN_OPERANDS.get(name, 0))
                yield from beyond_chance(found) if name in ("MIN", "MAX") else found
            elif name in _WITH_ZERO:
                yield from solve(operands[0], constant(0), _WITH_ZERO[name])
            # A distance from a literal is the usual way to test for it.
            for operand, terms in zip(given, operands, strict=False):
                if is_square or operand.absolute or name == "ABS":
                    yield from solve([each for each in terms if each.offset], constant(0))
            results[lane] = _result(instruction, operands, lane)
            if instruction.sets:
                yield from solve(results[lane], constant(0))
        for lane in destination.mask if destination else ():
            assert destination
            self._held[destination.register.name, lane] = results.get(lane, ())

    def _read(self, operand: Operand, position: int) -> Terms:
        lane = operand.swizzle[position]
        terms = constant(lane - ZERO) if lane >= ZERO else self._fetch(operand.register, lane)
        return combine("*", terms, constant(-1)) if operand.negate[position] else terms

    def _fetch(self, register: Register, lane: int) -> Terms:
        if register.file is RegFile.LITERAL:
            return constant(float(register.value[lane]))
        if register.file in PARAMETER_FILES:
            return [LinearTerm(parameter_of(register, self._stage), lane)]
        if register.file is RegFile.INPUT:
            is_window = register.semantic and register.semantic.role is IoRole.POSITION
            return [
                LinearTerm(VaryingSource.WINDOW if is_window else VaryingSource.ATTRIBUTE, lane)
            ]
        return self._held.get((register.name, lane), ())


def _result(instruction: Instruction, operands: list[Terms], lane: int) -> Terms:
    name = instruction.opcode.name
    if instruction.sampler:
        return [LinearTerm(VaryingSource.TEXEL, instruction.sampler.swizzle[lane])]
    if name in _OPERATORS:
        return combine(_OPERATORS[name], *operands)
    if name == "RCP":
        return combine("/", constant(1), operands[0])
    if name == "MAD":
        return combine("+", combine("*", *operands[:2]), operands[2])
    return operands[0] if name in _COPIES else ()
