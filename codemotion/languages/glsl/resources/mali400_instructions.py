"""Packs vector operations into Mali-400 instructions, as `node_to_instr.c` in Mesa's lima does.

An instruction can load one varying, make one lookup, load one uniform, multiply, and add to that
product. The driver fills one only with operations that feed one another, and nothing else. Each use
of a varying loads it again, and a lookup needs the varying's slot for its coordinate.

Spills are not counted.
"""

from collections import Counter
from collections.abc import Sequence

from codemotion.ir import operations as ops
from codemotion.ir.operations import Operation
from codemotion.languages.glsl.resources.vector_program import GATHER, RESULT, SUM_OF_LANES, Vector

_MODIFIERS = (ops.NEGATE, ops.ABSOLUTE)  # of an operand
_NOT_COMPUTED = (ops.CONSTANT, ops.UNIFORM, ops.INPUT, ops.SAMPLE, GATHER)
_COMPARISONS = (ops.LESS, ops.AT_LEAST, ops.EQUAL, ops.NOT, ops.AND, ops.OR)
_IN_MULTIPLIER = (ops.MULTIPLY, ops.MINIMUM, ops.MAXIMUM, *_COMPARISONS)
_IN_ADDER = (ops.ADD, ops.MINIMUM, ops.MAXIMUM, ops.FLOOR, ops.FRACTION, ops.SELECT, SUM_OF_LANES)


def mali400_instructions(results: Sequence[Vector]) -> int:
    return _Packer(results).count


class _Packer:
    def __init__(self, results: Sequence[Vector]) -> None:
        self.count = 0
        self._uses: Counter[Vector] = Counter()
        self._slots: dict[Vector, set[Operation]] = {}  # of the instruction that took a vector in
        seen, pending = set(results), list(results)
        while pending:
            for operand in _operands(pending.pop()):
                self._uses[operand] += 1
                pending += [operand] * (operand not in seen)
                seen.add(operand)
        waiting, pending = self._uses.copy(), list(results)
        while pending:  # users come before what they use
            self._pack(vector := pending.pop())
            for operand in _operands(vector):
                waiting[operand] -= 1
                pending += [operand] * (not waiting[operand])

    def _pack(self, vector: Vector) -> None:
        op, operands = vector.op, _operands(vector)
        if op is RESULT or op is GATHER:
            # An operation with no other use writes its lanes in place. The rest are copied.
            for operand in operands:
                by_lanes = operand.op.approximate and len(operand.values) > 1
                if (
                    operand.op is SUM_OF_LANES if op is GATHER else by_lanes
                ) or not self._is_private(operand):
                    self.count += 1
                    self._load(operand, set())
        elif op is ops.SAMPLE:
            self.count += vector not in self._slots
            for operand in operands:  # a coordinate is copied, unless it is a whole vector
                self.count += operand.width > vector.width or operand.op in (
                    ops.UNIFORM,
                    ops.SAMPLE,
                )
        elif op not in _NOT_COMPUTED and not self._is_output_modifier(vector):
            if vector not in self._slots:
                self._start(vector)
            for operand in operands:
                self._load(operand, self._slots[vector])

    def _start(self, vector: Vector) -> None:
        """Starts an instruction, or one for each lane, and takes in a product that feeds it."""
        op, operands = vector.op, _operands(vector)
        slots = self._slots[vector] = set()
        if op is ops.SELECT:  # it has one test for all lanes, made in the multiplier
            tests = {v.args[0] for v in vector.values if v.op is ops.SELECT} or vector.values
            self.count += len(tests)
            operands = [each for each in operands if each.values == tests and len(tests) == 1]
        else:
            self.count += len(vector.values) if op.approximate else 1
        # Only the first operand that the multiplier could make is tried. It can also copy a texel.
        first = next((e for e in operands if e.op in _IN_MULTIPLIER or self._is_copied(e)), None)
        is_wide = op is SUM_OF_LANES or vector.width > 1
        if op in _IN_ADDER and first and self._uses[first] == 1 and (is_wide or first.width == 1):
            self._slots[first] = slots

    def _is_copied(self, vector: Vector) -> bool:
        return vector.op is ops.SAMPLE and self._uses[vector] > 1

    def _load(self, operand: Vector, slots: set[Operation]) -> None:
        if operand.op is ops.SAMPLE:
            if self._uses[operand] == 1 and ops.INPUT not in slots:
                self._slots[operand] = slots
                slots.add(ops.INPUT)
        elif operand.op in (ops.INPUT, ops.UNIFORM):
            self.count += operand.op in slots
            slots.add(operand.op)

    def _is_private(self, vector: Vector) -> bool:
        return vector.op not in _NOT_COMPUTED and self._uses[vector] == 1

    def _is_output_modifier(self, vector: Vector) -> bool:
        return vector.op in (ops.SATURATE, ops.TRUNCATE) and any(
            map(self._is_private, _operands(vector))
        )


def _operands(vector: Vector) -> Sequence[Vector]:
    if vector.op in (GATHER, RESULT, ops.SAMPLE):
        return vector.operands
    return list(dict.fromkeys(map(_unmodified, vector.operands)))


def _unmodified(vector: Vector) -> Vector:
    return _unmodified(vector.operands[0]) if vector.op in _MODIFIERS else vector
