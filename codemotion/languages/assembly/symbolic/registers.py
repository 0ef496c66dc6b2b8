"""What one instruction does to the registers, in the symbolic run that the proof compares."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial, reduce

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Input, Interpolation, Node, Uniform
from codemotion.languages.assembly.opcodes import OPCODES, XYZW, Lanes, W, X, Y
from codemotion.languages.assembly.program import (
    ZERO,
    AssemblyProgram,
    Destination,
    Instruction,
    IoRole,
    Operand,
    RegFile,
    Register,
    Relative,
    Semantic,
    Test,
)
from codemotion.languages.assembly.semantics import is_plain_lookup, result_of
from codemotion.proof import DISCARD, VaryingLink
from codemotion.source import Stage

Cell = tuple[str, int]  # a register's name, and a lane
State = dict[Cell, Node]  # what has been written

_WRITABLE = (RegFile.TEMPORARY, RegFile.ADDRESS, RegFile.OUTPUT, RegFile.CONDITION, RegFile.SINK)
_OPPOSITES = {Test.GE: Test.LT, Test.LE: Test.GT, Test.NE: Test.EQ, Test.TR: Test.FL}


class SymbolicRegisters:
    def __init__(self, program: AssemblyProgram, graph: Graph, divides_lookups: bool) -> None:
        self.window_axes: dict[Node, int] = {}
        self._divides_lookups = divides_lookups
        self.outputs: dict[str, Register] = {}
        self.varyings: dict[Node, VaryingLink] = {}
        self._program = program
        self._graph = graph
        self._zero = graph.constant(0)
        self._initial: State = {DISCARD: self._zero}
        self._entry_value = cache(self._make_entry_value)

    def held(self, state: State, cell: Cell) -> Node:
        return state.get(cell) or self._initial.get(cell) or self._graph.node(ops.UNDEFINED)

    def read(self, state: State, register: Register, lane: int) -> Node:
        return state.get((register.name, lane)) or self._entry_value(register, lane)

    def execute(self, instruction: Instruction, state: State) -> None:
        graph, destination = self._graph, instruction.destination
        lanes = destination.mask if destination else XYZW
        operands = [
            self.operand(instruction, number, state, lanes)
            for number in range(len(instruction.operands))
        ]
        if destination is None:
            kills = self.is_taken(instruction, state)
            for operand in operands:
                negative = (self._test(Test.LT, value, self._zero) for value in operand.values())
                kills = graph.apply(ops.AND, kills, self._any(negative))
            state[DISCARD] = graph.apply(ops.OR, self.held(state, DISCARD), kills)
            return
        if self._divides_lookups and _is_projective(instruction):
            divisor = graph.apply(ops.RECIPROCAL, operands[0].pop(W))
            divide = partial(graph.apply, ops.MULTIPLY, divisor, fused="TXP")
            operands[0] = {lane: divide(value) for lane, value in operands[0].items()}
            instruction = replace(instruction, opcode=OPCODES["TEX"])
        # Clamping to 0..1 and narrowing give the same in either order, so one order is chosen.
        unclamped = replace(instruction, saturate=False) if instruction.saturate else instruction
        results = {lane: result_of(graph, unclamped, operands, lane) for lane in lanes}
        if instruction.saturate:
            results = {lane: graph.apply(ops.SATURATE, value) for lane, value in results.items()}
        enabled = {lane: self._enabled(instruction, state, lane) for lane in lanes}
        self._store(destination, state, results, enabled)
        if instruction.sets:
            self._store(Destination(instruction.sets, lanes), state, results, enabled)

    def is_taken(self, instruction: Instruction, state: State) -> Node:
        if instruction.comparison:
            a, b = (self.operand(instruction, number, state, XYZW)[X] for number in (0, 1))
            return self._test(instruction.comparison, a, b)
        return self._any(self._enabled(instruction, state, lane) for lane in XYZW)

    def operand(
        self, instruction: Instruction, number: int, state: State, results: Lanes
    ) -> dict[int, Node]:
        operand, lanes = instruction.operands[number], instruction.lanes_read(number, results)
        return {lane: self._operand_lane(operand, state, lane) for lane in lanes}

    def _operand_lane(self, operand: Operand, state: State, lane: int) -> Node:
        graph, selector = self._graph, operand.swizzle[lane]
        if selector >= ZERO:
            value = graph.constant(selector - ZERO)
        elif operand.relative:
            elements = tuple(self.read(state, e, selector) for e in operand.register.elements)
            address = self._address(operand.relative, state)
            value = graph.node(ops.OPAQUE, (address, *elements), "element")
        else:
            value = self.read(state, operand.register, selector)
        if operand.absolute:
            value = graph.apply(ops.ABSOLUTE, value)
        return graph.negate(value) if operand.negate[lane] else value

    def _address(self, relative: Relative, state: State) -> Node:
        base = self.read(state, relative.address, relative.lane)
        return self._graph.add(base, self._graph.constant(relative.offset))

    def _store(
        self, to: Destination, state: State, values: dict[int, Node], enabled: dict[int, Node]
    ) -> None:
        graph, register = self._graph, to.register
        if to.relative:
            address = self._address(to.relative, state)
            for number, element in enumerate(register.elements):
                is_hit = self._test(Test.EQ, address, graph.constant(number))
                hits = {lane: graph.apply(ops.AND, is_hit, each) for lane, each in enabled.items()}
                self._store(Destination(element, to.mask), state, values, hits)
            return
        if register.file is RegFile.OUTPUT:
            self.outputs[register.name] = register
        for lane in to.mask:
            old = self.read(state, register, lane)
            state[register.name, lane] = graph.apply(ops.SELECT, enabled[lane], values[lane], old)

    def _enabled(self, instruction: Instruction, state: State, lane: int) -> Node:
        if instruction.condition is None:
            return self._graph.constant(1)
        register, test, swizzle = instruction.condition
        return self._test(test, self.read(state, register, swizzle[lane]), self._zero)

    def _test(self, test: Test, a: Node, b: Node) -> Node:
        graph = self._graph
        if test in _OPPOSITES:
            return graph.apply(ops.NOT, self._test(_OPPOSITES[test], a, b))
        if test is Test.FL:
            return self._zero
        if test is Test.GT:
            return graph.apply(ops.LESS, b, a)
        return graph.apply(ops.EQUAL if test is Test.EQ else ops.LESS, a, b)

    def _any(self, tests: Iterable[Node]) -> Node:
        return reduce(lambda a, b: self._graph.apply(ops.OR, a, b), dict.fromkeys(tests))

    def _make_entry_value(self, register: Register, lane: int) -> Node:
        """What a register holds before the program writes it."""
        graph, program = self._graph, self._program
        if register.file is RegFile.LITERAL:
            return graph.constant(register.value[lane])
        if register.file is RegFile.INPUT:
            return self._input(register, lane)
        if register.file not in _WRITABLE:
            stage = None if register.file is RegFile.SHARED_STATE else program.stage
            return graph.node(ops.UNIFORM, data=Uniform(register.name, lane, stage))
        is_output = register.file is RegFile.OUTPUT
        is_preset = program.dialect.starts_at_zero and not (
            is_output and program.stage is Stage.FRAGMENT
        )
        if is_preset or register.file is RegFile.CONDITION:
            self._initial[register.name, lane] = graph.constant(is_output and lane == W)
        return self.held({}, (register.name, lane))

    def _input(self, register: Register, lane: int) -> Node:
        graph, semantic = self._graph, register.semantic
        if self._program.stage is Stage.VERTEX or semantic is None:
            return graph.node(ops.ATTRIBUTE, data=Input(register.name, lane))
        if semantic.role is IoRole.FOG and lane != X:
            return graph.constant((lane == W) * self._program.dialect.fog_w)
        leaf = graph.node(ops.INPUT, data=Input(register.name, lane))
        if semantic.role is IoRole.POSITION and lane in (X, Y):
            self.window_axes[leaf] = lane
        if semantic.role not in (IoRole.POSITION, IoRole.FACING):
            mode, back = Interpolation.PERSPECTIVE, None
            if semantic.role is IoRole.COLOR:
                is_secondary_alpha = (semantic.number, lane) == (1, W)
                mode = Interpolation.HOST_DEPENDENT if is_secondary_alpha else Interpolation.COLOR
                back = Semantic(IoRole.BACK_COLOR, semantic.number), lane
            self.varyings[leaf] = VaryingLink(mode, ((semantic, lane),), back, register.centroid)
        return graph.node(ops.NARROWED, (leaf,), "input") if register.half else leaf


def _is_projective(instruction: Instruction) -> bool:
    sampler = instruction.sampler if instruction.opcode.name == "TXP" else None
    return sampler is not None and is_plain_lookup(sampler, OPCODES["TEX"])
