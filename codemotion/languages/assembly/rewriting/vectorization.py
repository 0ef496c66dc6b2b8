"""Turns scalar values back into vector instructions, for the vertex stage.

Lanes share an instruction when they have the same shape and their operands come from the same
registers. Every sum or product is seen as `a * b + c` for this, padded with ones and zeros, which
is exact as long as what gets multiplied by zero is finite:

    (u + s, u - s, u + 2*s, v)      becomes      MAD out, s.x, {1, -1, 2, 0}, uv.xxxy;
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node
from codemotion.ir.sites import VertexStage
from codemotion.languages.assembly.builders import build, literal, negated, operand_for
from codemotion.languages.assembly.opcodes import OPCODES, X
from codemotion.languages.assembly.passes.legalization import SUBSTITUTES
from codemotion.languages.assembly.passes.virtual_registers import NewTemporary
from codemotion.languages.assembly.program import AssemblyProgram, Instruction, Operand, Register
from codemotion.languages.assembly.rewriting.parameter_slots import ParameterSlots
from codemotion.languages.assembly.semantics import LANEWISE, SCALAR
from codemotion.source import Stage

Vector = Mapping[int, Node]

_LANEWISE = {op: name for name, op in LANEWISE.items() if op not in (ops.ADD, ops.MULTIPLY)}
_SCALAR = {
    op: name
    for name, op in SCALAR.items()
    if op not in _LANEWISE and Stage.VERTEX in OPCODES[name].stages
}


def vertex_stage(programs: Sequence[AssemblyProgram]) -> VertexStage:
    """The operations that every one of these vertex programs supports."""
    has_literals = all(program.dialect.has_literals for program in programs)
    operations = {ops.ADD, ops.MULTIPLY, ops.NEGATE, ops.DOT, ops.ABSOLUTE}
    operations.update((ops.SATURATE, ops.SELECT) * has_literals)
    for op, name in (_LANEWISE | _SCALAR).items():
        if all({name, SUBSTITUTES.get(name)} & {*p.dialect.vertex_opcodes} for p in programs):
            operations.add(op)
    takes_uploads = all(program.dialect.takes_uploads(program) for program in programs)
    return VertexStage(
        frozenset(operations), has_literals=has_literals, takes_uploads=takes_uploads
    )


class HostedValue(NamedTuple):
    formula: Node
    serves: frozenset[int]  # fragment programs


class _Shape(NamedTuple):
    opcode: str
    operands: tuple[Node | None, ...]  # None stands for anything finite


class Vectorizer:
    def __init__(
        self,
        graph: Graph,
        locations: Mapping[Node, tuple[Register, int]],
        hosted: Mapping[Node, HostedValue],
        slots: ParameterSlots,
        new_temporary: NewTemporary,
        uploads_for: frozenset[int] | None,
    ) -> None:
        """A leaf is in `locations`, or else in `hosted`, and then it gets a parameter slot.

        A program that has no literals gets its numbers as uploads for the fragment programs in
        `uploads_for`. There is no padding then.
        """
        self._uploads_for = uploads_for
        self.instructions: list[Instruction] = []
        self._graph = graph
        self._locations = dict(locations)
        self._hosted = hosted
        self._slots = slots
        self._new_temporary = new_temporary
        self._zero, self._one, self._minus_one = map(graph.constant, (0, 1, -1))

    def write(self, register: Register, values: Vector) -> None:
        left = {lane: self._expanded(value) for lane, value in values.items()}
        while left:
            seed = max(left.values(), key=lambda value: (not self._is_available(value), value.id))
            if not self._is_available(seed) and (seed.op in _SCALAR or seed.op is ops.DOT):
                lanes = tuple(lane for lane, value in left.items() if value is seed)
                self._emit_replicated(register, lanes, seed)
            else:
                groups = (self._group(seed, shape, left) for shape in self._shapes(seed))
                group = max(groups, key=len)
                self._emit(register, group)
                lanes = tuple(group)
            left = {lane: value for lane, value in left.items() if lane not in lanes}

    def _expanded(self, value: Node) -> Node:
        """The value without the operations that only the fragment stage has."""
        graph = self._graph
        if value.op is ops.SATURATE and value not in self._locations:
            positive = graph.apply(ops.MAXIMUM, value.args[0], self._zero)
            return graph.apply(ops.MINIMUM, positive, self._one)
        if value.op is ops.SELECT and value not in self._locations:
            chosen, a, b = value.args
            unchosen = graph.add(self._one, graph.negate(chosen))
            return self._expanded(graph.add(graph.multiply(chosen, a), graph.multiply(unchosen, b)))
        return value

    def _is_available(self, value: Node) -> bool:
        return self._source(value) is not None

    def _source(self, value: Node) -> Hashable:
        """Equal for values that one operand can read. None if it has yet to be computed."""
        if value in self._locations:
            return self._locations[value][0]
        if value.op is ops.CONSTANT:
            return value.op
        if value in self._hosted:
            return self._hosted[value].serves
        if value.op is ops.NEGATE and (positive := self._source(value.args[0])):
            return "-", positive
        return None

    def _shapes(self, value: Node) -> Iterator[_Shape]:
        if self._is_available(value):
            yield _Shape("MAD", (value, self._one, self._zero))
            yield _Shape("MAD", (None, self._zero, value))
        elif value.op is ops.ADD:
            for term, addend in (value.args, value.args[::-1]):
                is_product = term.op is ops.MULTIPLY and not self._is_available(term)
                if is_product or addend.op is not ops.MULTIPLY or self._is_available(addend):
                    yield from (_Shape("MAD", (*pair, addend)) for pair in self._factors(term))
        elif value.op in (ops.MULTIPLY, ops.NEGATE):
            pairs = (pair for pair in self._factors(value) if pair[0] is not value)
            yield from (_Shape("MAD", (*pair, self._zero)) for pair in pairs)
        elif value.op in _LANEWISE:
            yield _Shape(_LANEWISE[value.op], value.args)

    def _factors(self, term: Node) -> Iterator[tuple[Node, Node]]:
        is_negated = term.op is ops.NEGATE and term not in self._locations
        positive = term.args[0] if is_negated else term
        if positive.op is ops.MULTIPLY and not self._is_available(positive):
            a, b = positive.args
            b = self._graph.negate(b) if is_negated else b
            yield from ((a, b), (b, a))
        else:
            yield positive, self._minus_one if is_negated else self._one

    def _group(self, seed: Node, shape: _Shape, values: Vector) -> dict[int, _Shape]:
        """The lanes that can join an instruction of this shape."""
        lead = shape.operands[0]
        if lead is None:
            return {}

        def fits(other: _Shape) -> bool:
            if self._uploads_for is not None and self._padding(other) != self._padding(shape):
                return False
            return other.opcode == shape.opcode and all(
                lead.finite if b is None else a is not None and self._source(a) == self._source(b)
                for a, b in zip(shape.operands, other.operands, strict=True)
            )

        group = {}
        for lane, value in values.items():
            if fitting := shape if value is seed else next(filter(fits, self._shapes(value)), None):
                group[lane] = fitting._replace(operands=tuple(o or lead for o in fitting.operands))
        return group

    def _padding(self, shape: _Shape) -> list[Node | None]:
        fillers = (self._zero, self._one, self._minus_one)
        return [operand if operand in fillers else None for operand in shape.operands]

    def _emit(self, register: Register, group: Mapping[int, _Shape]) -> None:
        opcode, first = next(iter(group.values()))
        columns: list[Vector] = [
            {lane: value for lane, shape in group.items() if (value := shape.operands[number])}
            for number in range(len(first))
        ]
        if opcode == "MAD":
            opcode, columns = self._without_padding(*columns)
        operands = [self._operand(column) for column in columns]
        self.instructions.append(build(opcode, register, tuple(group), *operands))

    def _without_padding(self, a: Vector, b: Vector, c: Vector) -> tuple[str, list[Vector]]:
        factors = set(b.values())
        adds = set(c.values()) != {self._zero}
        if factors == {self._one}:
            return ("ADD", [a, c]) if adds else ("MOV", [a])
        if factors == {self._minus_one} and adds:
            return "SUB", [c, a]
        if factors == {self._minus_one} and self._uploads_for is not None:
            return "MOV", [{lane: self._graph.negate(value) for lane, value in a.items()}]
        return ("MAD", [a, b, c]) if adds else ("MUL", [a, b])

    def _emit_replicated(self, register: Register, lanes: tuple[int, ...], value: Node) -> None:
        if value.op is ops.DOT:
            a, b = dict(enumerate(value.args[::2])), dict(enumerate(value.args[1::2]))
            opcode = f"DP{len(a)}"
            if a.get(3) is self._one:
                opcode = "DPH"
                del a[3]
            operands = [self._operand(a), self._operand(b)]
        else:
            opcode = _SCALAR[value.op]
            scalars = (self._operand({X: arg}) for arg in value.args)
            operands = [replace(o, swizzle=(o.swizzle[X],) * 4) for o in scalars]
        self.instructions.append(build(opcode, register, lanes, *operands))

    def _operand(self, values: Vector) -> Operand:
        nodes = list(values.values())
        if all(node.op is ops.CONSTANT for node in nodes):
            if self._uploads_for is not None:
                return self._slots.computed(values, self._uploads_for)
            return literal({lane: node.data.value for lane, node in values.items()})
        is_one_source = len(set(map(self._source, nodes))) == 1
        if is_one_source and all(node in self._hosted for node in nodes):
            formulas = {lane: self._hosted[node].formula for lane, node in values.items()}
            return self._slots.computed(formulas, self._hosted[nodes[0]].serves)
        if is_one_source and all(node in self._locations for node in nodes):
            stored = {lane: self._locations[node][1] for lane, node in values.items()}
            return operand_for(self._locations[nodes[0]][0], stored)
        if all(node.op is ops.NEGATE and node not in self._locations for node in nodes):
            return negated(self._operand({lane: node.args[0] for lane, node in values.items()}))
        temporary = self._new_temporary("moved")
        first_lanes = {node: lane for lane, node in reversed(list(values.items()))}
        self.write(temporary, {lane: node for node, lane in reversed(first_lanes.items())})
        for node, lane in first_lanes.items():
            if not self._is_available(node):
                self._locations[node] = temporary, lane
        return operand_for(temporary, {lane: first_lanes[node] for lane, node in values.items()})
