"""Schedules vector operations into Midgard's bundles, after `midgard_schedule.c` in Mesa.

A bundle loads two varyings, or makes one lookup, or computes in two stages of which the second can
read the first. So work off the longest chain often fills idle units, and moving it saves nothing.
Bundles are filled from the end of the shader. Uniforms and literals take no unit.

Branches, spills and arithmetic in half floats are not counted.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Flag, auto
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.languages.glsl.resources.vector_program import GATHER, RESULT, SUM_OF_LANES, Vector


class _Pipe(Flag):
    LOAD = auto()
    LOOKUP = auto()
    ADDER = auto()
    MULTIPLIER = auto()
    TABLE = auto()  # for reciprocals and curves


_EITHER = _Pipe.ADDER | _Pipe.MULTIPLIER
_MOVE = _EITHER | _Pipe.TABLE
_UNITS = {
    ops.INPUT: _Pipe.LOAD,
    ops.MULTIPLY: _Pipe.MULTIPLIER | _Pipe.TABLE,
    SUM_OF_LANES: _Pipe.MULTIPLIER,
    **dict.fromkeys((ops.ADD, ops.FLOOR, ops.FRACTION, ops.SELECT), _Pipe.ADDER),
}
_Stages = Sequence[
    Sequence[tuple[_Pipe, int]]
]  # a bundle's units and their lanes, last stage first
_WRITING_OUT = [[(_Pipe.MULTIPLIER, 4)]]
_BUNDLES = {
    _Pipe.LOAD: [[(_Pipe.LOAD, 4), (_Pipe.LOAD, 4)]],
    _Pipe.LOOKUP: [[(_Pipe.LOOKUP, 4)]],
}
_ARITHMETIC = [
    [(_Pipe.MULTIPLIER, 1), (_Pipe.TABLE, 4), (_Pipe.ADDER, 4)],
    [(_Pipe.MULTIPLIER, 4), (_Pipe.ADDER, 1)],
]
_MODIFIERS = (ops.NEGATE, ops.ABSOLUTE, ops.SATURATE)
# Mesa looks 36 instructions back, but prefers those that free a register, which are mostly near.
_REACH = 8


class _Instruction(NamedTuple):
    units: _Pipe  # any of which can run it
    lanes: int
    operands: frozenset[int]  # the numbers of earlier instructions


def midgard_bundles(results: Sequence[Vector]) -> int:
    program = _instructions(results)
    waiting = Counter(operand for each in program for operand in each.operands)
    ready = {at for at in range(len(program)) if not waiting[at]}

    def take(unit: _Pipe, lanes: int) -> Iterable[int]:
        """Fills the unit, and returns what its instruction reads."""
        near = (at for at in ready if max(ready) - at < _REACH)
        fitting = [at for at in near if unit in program[at].units and program[at].lanes <= lanes]
        if not fitting:
            return ()
        ready.remove(at := max(fitting))
        return program[at].operands

    def fill(stages: _Stages) -> None:
        for stage in stages:
            read = [operand for slot in stage for operand in take(*slot)]
            waiting.subtract(read)
            ready.update(operand for operand in read if not waiting[operand])

    fill(_WRITING_OUT)
    count = 2  # the colour is written once more, in a bundle of its own
    while ready:
        fill(_BUNDLES.get(program[max(ready)].units, _ARITHMETIC))
        count += 1
    return count


def _instructions(results: Sequence[Vector]) -> list[_Instruction]:
    operands = _operands_first(results)
    in_arithmetic = {each for v, own in operands.items() if v.op is not ops.SAMPLE for each in own}
    program: list[_Instruction] = []
    made: dict[Vector, list[int]] = {}

    def add(units: _Pipe, lanes: int, reads: Iterable[int]) -> list[int]:
        program.append(_Instruction(units, min(lanes, 4), frozenset(reads)))
        return [len(program) - 1]

    for vector, own in operands.items():
        op, reads = vector.op, [at for each in own for at in made[each]]
        is_dot_product = op is SUM_OF_LANES and own[0].op is ops.MULTIPLY  # one instruction
        if op in (ops.CONSTANT, ops.UNIFORM, RESULT) or is_dot_product:
            made[vector] = reads
        elif op is GATHER:
            made[vector] = [at for each in own for at in add(_MOVE, 1, made[each])]
        elif op is ops.SAMPLE:
            # A coordinate has a special register, so one that arithmetic reads too is copied.
            is_shared = any(made[each] for each in in_arithmetic.intersection(own))
            coordinate = add(_MOVE, 4, reads) if is_shared else reads
            made[vector] = add(_MOVE, 4, add(_Pipe.LOOKUP, 4, coordinate))  # widened to 32 bits
        elif op.approximate:
            made[vector] = [at for _ in vector.values for at in add(_Pipe.TABLE, 1, reads)]
        else:
            lanes = 4 if op is SUM_OF_LANES else vector.width
            made[vector] = add(_UNITS.get(op, _EITHER), lanes, reads)
    return program


def _operands_first(results: Sequence[Vector]) -> dict[Vector, list[Vector]]:
    """Each vector's operands, with no modifiers. The order is that of a walk in depth."""
    ordered: dict[Vector, list[Vector]] = {}
    pending = list(reversed(results))
    while pending:
        operands = list(dict.fromkeys(map(_unmodified, pending[-1].operands)))
        if missing := [each for each in reversed(operands) if each not in ordered]:
            pending += missing
        else:
            ordered[pending.pop()] = operands
    return ordered


def _unmodified(vector: Vector) -> Vector:
    return _unmodified(vector.operands[0]) if vector.op in _MODIFIERS else vector
