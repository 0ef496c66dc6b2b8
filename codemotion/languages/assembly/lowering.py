"""Runs a program symbolically, which yields its values and the sites that read them.

Only lanes that are used are evaluated, so a lane that is computed and ignored constrains nothing.

With branches or conditions, a read that one write alone can reach has that write's value.
Any other read gives a merged value, which nothing can replace. No value is offered for reuse
there, since being earlier in the text no longer means having been computed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Input, Interpolation, Node, Uniform, Values
from codemotion.ir.promises import Assumptions, Promise, Viewport
from codemotion.ir.sites import AvailableExpression, Listing, Site, Use, Work, WorkKind
from codemotion.languages.assembly.analysis.liveness import (
    MERGED,
    DataFlow,
    lanes_used_outside,
    stored_lanes,
)
from codemotion.languages.assembly.analysis.reaching_definitions import (
    INITIAL,
    UNWRITTEN,
    WRITABLE,
    Cell,
    cell,
)
from codemotion.languages.assembly.analysis.shadow_lookups import with_possible_shadows
from codemotion.languages.assembly.named_registers import constants_for
from codemotion.languages.assembly.opcodes import Form, W, X, Y
from codemotion.languages.assembly.passes.dead_code import remove_dead_code
from codemotion.languages.assembly.passes.virtual_registers import virtualize
from codemotion.languages.assembly.program import (
    ZERO,
    AssemblyProgram,
    Instruction,
    IoRole,
    Operand,
    RegFile,
    Register,
    Semantic,
)
from codemotion.languages.assembly.semantics import is_plain_lookup, result_of, transformed_position
from codemotion.languages.assembly.window_position import WindowPosition
from codemotion.source import Diagnostic, Stage

_EXACT_OUTPUTS = (IoRole.DEPTH, IoRole.POSITION, IoRole.POINT_SIZE, IoRole.CLIP_DISTANCE)
_VALUE_FILES = (RegFile.TEMPORARY, RegFile.OUTPUT)
_POSITION = Semantic(IoRole.POSITION)
_FOG_SCALE = ("state.fog.params", W)  # 1 / (end - start)
_INTERPOLATION = {
    IoRole.POSITION: Interpolation.WINDOW,
    IoRole.FACING: Interpolation.WINDOW,
    IoRole.COLOR: Interpolation.COLOR,
}


class LoweredProgram:
    """A program with virtual registers, with its sites and its available expressions."""

    def __init__(
        self,
        program: AssemblyProgram,
        index: int,
        graph: Graph,
        given: Assumptions,
        partners: Sequence["LoweredProgram"] = (),
    ) -> None:
        self.program = program
        self.index = index
        self._graph = graph
        self._constants = constants_for(program, given.constants)
        self._partners = partners
        # In the file that takes uploads, such as program.local, each program has its own values.
        self._own_file = next(program.dialect.spare_parameters()).file
        # Whether moved code can clamp a colour as the hardware does between the stages.
        self.can_clamp_colors = program.dialect.clamps_colors and program.dialect.has_literals
        editable = (each.program for each in partners if Promise.EXCLUSIVE_PAIR in given)
        self.instructions = with_possible_shadows(program, editable)
        virtual = virtualize(self.instructions)
        is_fragment = program.stage is Stage.FRAGMENT
        self.flow = remove_dead_code(virtual, program.dialect) if is_fragment else DataFlow(virtual)
        self.outputs: dict[tuple[Semantic, int], Node] = {}
        self.registers: dict[Node, Register] = {}  # where each input and parameter is read from
        self.operand_of: dict[Site, int] = {}  # absent for a site that is an output
        self.register_of: dict[AvailableExpression, Register] = {}
        self.warnings: list[Diagnostic] = []
        self._cells: dict[Cell, Node] = {}
        self._works: dict[int, Work] = {}
        self._results: list[Site] = []
        self._exact: list[Node] = []
        self._written: dict[tuple[int, int], Node] = {}  # by position and lane
        self._merges: dict[Node, list[tuple[int, int]]] = {}  # the writes behind each
        # Coordinates that are replaced in projective form, with the values that they have now.
        self.projective: dict[Site, Values] = {}
        self._window: WindowPosition | None = None
        if given.viewport and partners:
            self._window = self._window_position(given, given.viewport)
        for position, instruction in enumerate(self.flow.instructions):
            if self.flow.is_needed(position):
                self._lower(position, instruction)
        merged = {position for writes in self._merges.values() for position, _ in writes}
        if not self.flow.is_straight_line:
            self._merge_outputs()
        spans = {work.span for work in self._works.values()}
        self.listing = Listing(
            index,
            program.stage,
            tuple(self._works.values()),
            tuple(self._results),
            tuple(
                work
                for work in self._works.values()
                if work.position in merged or not self._is_pure(work)
            ),
            tuple(self.register_of),
            tuple(self._exact),
            tuple(i.span for i in program.instructions if i.span and i.span not in spans),
            zero_absorbs=program.dialect.zero_absorbs or program.dialect.zero_may_absorb,
            unreadable=frozenset(self._window.leaves.values() if self._window else ()),
            feedback={
                node: tuple(self._written[write] for write in writes)
                for node, writes in self._merges.items()
            },
            has_homogeneous_dot=program.language == "arb",
            restated={site.values: values for site, values in self.projective.items()},
        )

    def _window_position(self, given: Assumptions, viewport: Viewport) -> WindowPosition:
        register = self.program.dialect.parameter(viewport.name, Stage.FRAGMENT)
        assert register
        size = tuple(self.value_of(register, lane) for lane in viewport.lanes)
        clips = [each.clip_position for each in self._partners]
        return WindowPosition(self._graph, given, size, clips)

    def clip_position(self, lane: int) -> Node:
        if self.program.options.position_invariant:
            return transformed_position(self._graph, lane, self.value_of)
        return self.output(_POSITION, lane)

    def _is_pure(self, work: Work) -> bool:
        instruction = self.flow.instructions[work.position]
        result = instruction.destination
        return bool(result and result.register.file in _VALUE_FILES and not instruction.sets)

    def _merge_outputs(self) -> None:
        end, self.outputs = len(self.flow.instructions), {}
        for instruction in self.flow.instructions:
            if (result := instruction.destination) and (semantic := result.register.semantic):
                for lane in set(result.mask) & set(lanes_used_outside(result.register)):
                    self.outputs[semantic, lane] = self._merged(end, result.register, lane)

    def _merged(self, position: int, register: Register, lane: int) -> Node:
        writers = self.flow.reaching[position].get(cell(register, lane), INITIAL)
        writes = [(writer, lane) for writer in sorted(writers - INITIAL)]
        known: Values = tuple(self._written[write] for write in writes if write[0] < position)
        if len(known) == len(writers) == 1:
            return known[0]
        if UNWRITTEN in writers:
            known += (self._initial(register, lane),)
        node = self._graph.node(ops.MERGED, known, (self.index, position, cell(register, lane)))
        self._merges[node] = writes
        return node

    def _initial(self, register: Register, lane: int) -> Node:
        if self.program.dialect.starts_at_zero and register.file is not RegFile.OUTPUT:
            return self._graph.constant(0)
        return self._graph.node(ops.UNDEFINED, data=(self.index, cell(register, lane)))

    def _lower(self, position: int, instruction: Instruction) -> None:
        live, destination = self.flow.live[position], instruction.destination
        operands = [
            {lane: self._operand_lane(position, number, lane) for lane in lanes}
            for number, lanes in enumerate(self.flow.reads[position])
        ]
        sites = [self._site(position, number, vector) for number, vector in enumerate(operands)]
        results = {lane: result_of(self._graph, instruction, operands, lane) for lane in live}
        values = tuple(results.values())
        self._written.update(((position, lane), value) for lane, value in results.items())
        assert instruction.span
        work = Work(
            position,
            instruction.span,
            _kind(instruction),
            values,
            tuple(filter(None, sites)),
            self.program.dialect.slots(instruction),
        )
        self._works[position] = work
        if destination is None or work.kind is WorkKind.BRANCH:
            self._exact += (value for operand in operands for value in operand.values())
            return
        register = destination.register
        if not (self.flow.is_straight_line or self._is_pure(work)):
            self._exact += values  # they are compared with zero, or pick an element
        if register.semantic:
            self.outputs.update(((register.semantic, n), value) for n, value in results.items())
            is_fixed = bool(instruction.condition or instruction.sets)
            self._results.append(Site(position, Use.OUTPUT, values, live, (work,), fixed=is_fixed))
            if register.semantic.role in _EXACT_OUTPUTS:
                self._exact += values
            return
        self._cells.update((cell(register, n), value) for n, value in results.items())
        if register.file is RegFile.TEMPORARY and self.flow.is_straight_line:
            self.register_of[AvailableExpression(position, values, live, (work,))] = register

    def _site(self, position: int, number: int, vector: Mapping[int, Node]) -> Site | None:
        if not vector:
            return None
        instruction = self.flow.instructions[position]
        operand, lanes = instruction.operands[number], tuple(vector)
        writers = self.flow.writers[position][number]
        producers = tuple(
            self._works[at] for at in sorted(set(writers.values()) - {UNWRITTEN, MERGED})
        )
        stored = tuple(dict.fromkeys(stored_lanes(operand, lanes)))
        held = tuple(self._stored(position, number, lane) for lane in stored)
        if len(producers) > 1 and self.flow.is_straight_line:
            self.register_of[
                AvailableExpression(producers[-1].position, held, stored, producers)
            ] = operand.register
        is_input = operand.register.file is RegFile.INPUT and self.program.stage is Stage.FRAGMENT
        is_uninitialized = UNWRITTEN in writers.values() and not self.program.dialect.starts_at_zero
        if is_uninitialized or (is_input and any(map(_was_not_written, held))):
            self._warn_of_uninitialized(operand)
        is_coordinate = instruction.opcode.form is Form.LOOKUP and number == 0
        site = Site(
            position,
            Use.COORDINATE if is_coordinate else Use.OPERAND,
            tuple(vector.values()),
            lanes,
            producers,
            tuple(leaf for leaf in held if is_input and leaf.op is ops.INPUT),
            is_coordinate and operand.is_swizzled(lanes),
            fixed=MERGED in writers.values() or _is_fixed_operand(instruction, number),
        )
        if is_coordinate and (values := self._projective_form(instruction, site.values)):
            given, site = site.values, replace(site, values=values, lanes=(*lanes, W))
            self.projective[site] = given
        self.operand_of[site] = number
        return site

    def _projective_form(self, lookup: Instruction, coordinate: Values) -> Values | None:
        assert lookup.sampler
        if not (self._window and is_plain_lookup(lookup.sampler, lookup.opcode)):
            return None
        register = next((r for r in self.registers.values() if r.semantic == _POSITION), None)
        axes = [self.value_of(register, lane) for lane in (X, Y)] if register else []
        return self._window.projective(coordinate, axes)

    def _warn_of_uninitialized(self, operand: Operand) -> None:
        if operand.span is None:
            return
        writer = "the vertex program" if operand.register.file is RegFile.INPUT else "the program"
        message = (
            f"'{operand.spelling}' is read in a component that {writer} has not written; "
            "what depends on it is left as it is"
        )
        self.warnings.append(Diagnostic.warning(message, self.program.source, operand.span))

    def _operand_lane(self, position: int, number: int, lane: int) -> Node:
        operand = self.flow.instructions[position].operands[number]
        selector = operand.swizzle[lane]
        if selector >= ZERO:
            value = self._graph.constant(selector - ZERO)
        else:
            value = self._stored(position, number, selector)
        if operand.absolute:
            value = self._graph.apply(ops.ABSOLUTE, value)
        return self._graph.negate(value) if operand.negate[lane] else value

    def _stored(self, position: int, number: int, lane: int) -> Node:
        operand = self.flow.instructions[position].operands[number]
        register, graph = operand.register, self._graph
        if relative := operand.relative:
            address = self._cell(position, relative.address, relative.lane)
            element = (self.index, register.name, relative.offset, lane)
            return graph.node(ops.OPAQUE, (address,), element)
        if register.file in WRITABLE:
            return self._cell(position, register, lane)
        return self.value_of(register, lane)

    def _cell(self, position: int, register: Register, lane: int) -> Node:
        if self.flow.is_straight_line:
            return self._cells.get(cell(register, lane)) or self._initial(register, lane)
        if cell(register, lane) not in self.flow.reaching[position]:
            return self._initial(register, lane)
        return self._merged(position, register, lane)

    def value_of(self, register: Register, lane: int) -> Node:
        """A lane of a literal, a parameter or an input."""
        if known := register.value or self._constants.get(register):
            return self._graph.constant(known[lane])
        place = cell(register, lane)
        if place not in self._cells:
            make = self._input if register.file is RegFile.INPUT else self._uniform
            leaf = self._cells[place] = make(register, lane)
            self.registers[leaf] = register
            if register.semantic == _POSITION and self._window:
                self._cells[place] = self._window.affine(lane) or leaf
        return self._cells[place]

    def _uniform(self, register: Register, lane: int) -> Node:
        uniform = Uniform(
            register.name,
            lane,
            stage=None if register.file is RegFile.SHARED_STATE else self.program.stage,
            program=self.index if register.file is self._own_file else None,
            host_set=register.file in (RegFile.LOCAL, RegFile.ENVIRONMENT),
            bounded=(register.name, lane) != _FOG_SCALE,
            declarable=register.file is not RegFile.SHARED_STATE
            or all(each.program.dialect.reads_state for each in self._partners),
        )
        return self._graph.node(ops.UNIFORM, data=uniform)

    def _input(self, register: Register, lane: int) -> Node:
        graph, semantic = self._graph, register.semantic
        if self.program.stage is Stage.VERTEX or semantic is None:
            return graph.node(ops.ATTRIBUTE, data=Input(register.name, lane))
        if semantic.role is IoRole.FOG and lane != X:
            return graph.constant((lane == W) * self.program.dialect.fog_w)
        mode = _INTERPOLATION.get(semantic.role, Interpolation.PERSPECTIVE)
        partners = () if mode is Interpolation.WINDOW else self._partners
        back = (Semantic(IoRole.BACK_COLOR, semantic.number), lane)
        if mode is Interpolation.COLOR and (
            (semantic.number, lane) == (1, W)
            or any(back in each.outputs or not each.can_clamp_colors for each in partners)
        ):
            mode = Interpolation.HOST_DEPENDENT
        if (register.half or register.centroid) and mode is not Interpolation.WINDOW:
            mode = Interpolation.UNMATCHED
        vertex_values = tuple(each.output(semantic, lane) for each in partners)
        interpolator = semantic.number if semantic.role is IoRole.TEXCOORD else None
        return graph.node(ops.INPUT, vertex_values, Input(register.name, lane, mode, interpolator))

    def output(self, semantic: Semantic, lane: int) -> Node:
        """Undefined if it is never written. There is no warning if the dialect initializes it."""
        why = "initial" if self.program.dialect.starts_at_zero else None
        return self.outputs.get((semantic, lane)) or self._graph.node(ops.UNDEFINED, data=why)


def _is_fixed_operand(instruction: Instruction, number: int) -> bool:
    """Whether the operand has to name just this register."""
    operands = instruction.operands
    return (
        instruction.opcode.form is Form.FLOW
        or operands[number].register.file is RegFile.ADDRESS
        or any(operand.implied for operand in operands[number : number + 2])
    )


def _was_not_written(leaf: Node) -> bool:
    return any(arg.op is ops.UNDEFINED and arg.data is None for arg in leaf.args)


def _kind(instruction: Instruction) -> WorkKind:
    if instruction.opcode.form is Form.FLOW:
        return WorkKind.BRANCH
    if instruction.opcode.is_texture:
        return WorkKind.LOOKUP if instruction.destination else WorkKind.KILL
    return WorkKind.COPY if instruction.is_copy else WorkKind.ARITHMETIC
