"""Appends to a vertex program the code that writes its carriers.

Carried values are functions of the fragment program's inputs, so the code starts from the final
values of the vertex outputs behind those. Outputs cannot be read. Where the last write to one is a
copy whose source is still intact, the source serves; otherwise that write is repeated into a
temporary. No existing instruction changes, so every existing output keeps its bits. Only in a
program that is being repacked anyway do writes go to the temporary alone, to be copied from there.

With branches or conditions, any write may be the last, so all are repeated, each under its own
condition. The new code goes before every exit. It writes only carriers and its own temporaries,
so it does no harm before a conditional return that is not taken: it runs again at the real exit.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Interpolation, Node, Uniform
from codemotion.ir.plan import Plan
from codemotion.ir.promises import Assumptions
from codemotion.languages.assembly.analysis.reaching_definitions import Cell, cell
from codemotion.languages.assembly.builders import build
from codemotion.languages.assembly.control_flow import ControlFlowGraph, is_straight_line
from codemotion.languages.assembly.lowering import LoweredProgram
from codemotion.languages.assembly.passes.virtual_registers import NewTemporary
from codemotion.languages.assembly.program import (
    AssemblyProgram,
    Destination,
    Instruction,
    IoRole,
    Operand,
    RegFile,
    Register,
    Semantic,
)
from codemotion.languages.assembly.rewriting.parameter_slots import ParameterSlots
from codemotion.languages.assembly.rewriting.vectorization import HostedValue, Vectorizer
from codemotion.languages.assembly.semantics import transformed_position
from codemotion.languages.assembly.window_position import homogeneous

_FOR_FIXED_HARDWARE = (IoRole.POSITION, IoRole.POINT_SIZE, IoRole.CLIP_DISTANCE)


class CarrierWriter:
    def __init__(
        self,
        program: AssemblyProgram,
        instructions: Sequence[Instruction],
        graph: Graph,
        new_temporary: NewTemporary,
        slots: ParameterSlots,
        given: Assumptions,
    ) -> None:
        self._given = given
        self._is_position_invariant = program.options.position_invariant
        self._dialect = program.dialect
        self._instructions = instructions
        self._is_straight_line = is_straight_line(instructions)
        self._graph = graph
        self._new_temporary = new_temporary
        self._slots = slots
        self._locations: dict[Node, tuple[Register, int]] = {}
        self._hosted: dict[Node, HostedValue] = {}
        self._repeats: dict[int, Destination] = {}
        self._repeated: dict[Semantic, Register] = {}
        self._writes: dict[Cell | tuple[Semantic, int], list[int]] = {}
        for position, instruction in enumerate(instructions):
            if destination := instruction.destination:
                register = destination.register
                for lane in destination.mask:
                    key = (register.semantic, lane) if register.semantic else cell(register, lane)
                    self._writes.setdefault(key, []).append(position)

    def write(
        self, plan: Plan, partners: Sequence[LoweredProgram], redirects: bool
    ) -> tuple[list[Instruction], list[Instruction]]:
        """The program with the repeated writes, and the code to follow it."""
        outputs: dict[int, dict[int, Node]] = {}
        for carrier in plan.carriers:
            if partner := next((each for each in partners if each.index in carrier.values), None):
                serves = frozenset(carrier.values)
                value = self._in_vertex_terms(
                    carrier.values[partner.index], partner, serves, plan.hosted
                )
                outputs.setdefault(carrier.interpolator, {})[carrier.lane] = value
        uploads_for = None if self._dialect.has_literals else frozenset(p.index for p in partners)
        vectorizer = Vectorizer(
            self._graph,
            self._locations,
            self._hosted,
            self._slots,
            self._new_temporary,
            uploads_for,
        )
        for number, values in outputs.items():
            vectorizer.write(self._dialect.carrier(number), values)
        return self._with_repeats(redirects), vectorizer.instructions

    def _in_vertex_terms(
        self, value: Node, partner: LoweredProgram, serves: frozenset[int], hosted: Collection[Node]
    ) -> Node:
        def vertex_value(node: Node) -> Node | None:
            if node in hosted:
                placeholder = self._graph.node(
                    ops.UNIFORM, data=Uniform(str(sorted(serves)), node.id)
                )
                self._hosted[placeholder] = HostedValue(node, serves)
                return placeholder
            if node.op is ops.UNIFORM:
                is_visible = not node.data.stage or node.data.name in self._given.shared_parameters
                register = (
                    partner.registers[node] if is_visible else self._slots.mirror(node, serves)
                )
                return self._leaf(register, node.data.lane, finite=True)
            if node.op is ops.INPUT and node.data.interpolation is Interpolation.WINDOW:
                assert self._given.viewport
                clip = partial(self._clip_position, finite=node.finite)
                return homogeneous(self._graph, clip, node.data.lane, self._given.viewport)
            if node.op is ops.INPUT:
                semantic = partner.registers[node].semantic
                assert semantic
                final = self._final_value(semantic, node.data.lane, node.finite)
                is_clamped = semantic.role is IoRole.COLOR
                return self._graph.apply(ops.SATURATE, final) if is_clamped else final
            return None

        return self._graph.substitute([value], vertex_value)[0]

    def _clip_position(self, lane: int, finite: bool) -> Node:
        if self._is_position_invariant:
            return transformed_position(self._graph, lane, partial(self._leaf, finite=True))
        return self._final_value(Semantic(IoRole.POSITION), lane, finite)

    def _final_value(self, semantic: Semantic, lane: int, finite: bool) -> Node:
        positions = self._writes[semantic, lane][-1 if self._is_straight_line else 0 :]
        writer = self._instructions[positions[0]]
        if len(positions) == 1 and writer.is_copy and not writer.operands[0].relative:
            source = writer.operands[0]
            stored = source.swizzle[lane]
            overwritten = self._writes.get(cell(source.register, stored), ())
            if not overwritten or (self._is_straight_line and overwritten[-1] < positions[0]):
                if source.register.file is RegFile.LITERAL and self._dialect.has_literals:
                    value = self._graph.constant(source.register.value[stored])
                else:
                    value = self._leaf(source.register, stored, finite)
                return self._graph.negate(value) if source.negate[lane] else value
        if semantic not in self._repeated:
            hint = f"{semantic.role.name.lower()}{semantic.number}"
            self._repeated[semantic] = self._new_temporary(hint)
        for position in positions:
            mask = {lane, *(self._repeats[position].mask if position in self._repeats else ())}
            self._repeats[position] = Destination(self._repeated[semantic], tuple(sorted(mask)))
        return self._leaf(self._repeated[semantic], lane, finite)

    def _with_repeats(self, redirects: bool) -> list[Instruction]:
        redirected = self._worth_redirecting() if redirects and self._is_straight_line else {}
        code = []
        for position, instruction in enumerate(self._instructions):
            if repeat := self._repeats.get(position):
                if position in redirected:
                    result = replace(repeat, mask=redirected[position].mask)
                    code.append(replace(instruction, destination=result))
                    continue
                code.append(replace(instruction, destination=repeat, span=None, sets=None))
            code.append(instruction)
        masks: dict[Register, set[int]] = {}
        for result in redirected.values():
            masks.setdefault(result.register, set()).update(result.mask)
        for output, mask in masks.items():
            assert output.semantic
            code.append(build("MOV", output, tuple(mask), Operand(self._repeated[output.semantic])))
        return code

    def _worth_redirecting(self) -> dict[int, Destination]:
        """Final writes, where an output has several: one MOV is cheaper than repeating each."""
        finals = {
            position: result
            for position in sorted(self._repeats)
            if (result := self._instructions[position].destination)
            and (semantic := result.register.semantic)
            and all(self._writes[semantic, lane][-1] == position for lane in result.mask)
        }
        writes = Counter(result.register for result in finals.values())
        return {at: result for at, result in finals.items() if writes[result.register] > 1}

    def _leaf(self, register: Register, lane: int, finite: bool) -> Node:
        leaf = self._graph.node(ops.ATTRIBUTE if finite else ops.OPAQUE, data=cell(register, lane))
        self._locations[leaf] = register, lane
        return leaf


def before_every_exit(code: Sequence[Instruction], moved: list[Instruction]) -> list[Instruction]:
    if is_straight_line(code):
        return [*code, *moved]
    exits = ControlFlowGraph(code).exits
    result: list[Instruction] = []
    for position, instruction in enumerate(code):
        result += *moved * (position in exits), instruction
    return result + moved * (len(code) in exits)


def without_unread_outputs(
    instructions: Sequence[Instruction], read: Collection[tuple[Semantic, int]], plan: Plan
) -> list[Instruction]:
    """Drops the writes that no fragment program reads, and the lanes that carriers have claimed."""
    claimed = {(Semantic(IoRole.TEXCOORD, each.interpolator), each.lane) for each in plan.carriers}
    kept = []
    for instruction in instructions:
        destination = instruction.destination
        semantic = destination.register.semantic if destination else None
        if destination and semantic and semantic.role not in _FOR_FIXED_HARDWARE:
            if semantic.role is IoRole.BACK_COLOR:
                semantic = Semantic(IoRole.COLOR, semantic.number)
            mask = tuple(lane for lane in destination.mask if (semantic, lane) not in claimed)
            if not any((semantic, lane) in read for lane in mask) and not instruction.sets:
                continue
            instruction = replace(instruction, destination=replace(destination, mask=mask))
        kept.append(instruction)
    return kept
