"""Liveness and def-use chains, lane by lane."""

from collections.abc import Container, Mapping, Sequence
from copy import copy
from functools import cache

from codemotion.languages.assembly.analysis.reaching_definitions import (
    INITIAL,
    UNWRITTEN,
    WRITABLE,
    Cell,
    Writers,
    cell,
    reaching_definitions,
)
from codemotion.languages.assembly.control_flow import is_straight_line
from codemotion.languages.assembly.opcodes import XYZW, Form, Lanes, Opcode
from codemotion.languages.assembly.program import (
    SCALAR_OUTPUTS,
    ZERO,
    Instruction,
    Operand,
    RegFile,
    Register,
    Sampler,
)

MERGED = -2  # in place of a writer: there are several, or the one comes later in the text


def lanes_used_outside(output: Register) -> Lanes:
    assert output.semantic
    return SCALAR_OUTPUTS.get(output.semantic.role, XYZW)


def stored_lanes(operand: Operand, lanes: Lanes) -> list[int]:
    """The register's lanes behind these lanes of the operand."""
    return [operand.swizzle[lane] for lane in lanes if operand.swizzle[lane] < ZERO]


@cache
def _reads(opcode: Opcode, sampler: Sampler | None, results: Lanes) -> tuple[Lanes, ...]:
    shape = Instruction(opcode, None, (), sampler=sampler)
    return tuple(shape.lanes_read(operand, results) for operand in range(shape.opcode.arity))


class DataFlow:
    """Every list has one entry for each instruction."""

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        count = len(instructions)
        self.instructions = instructions
        self.live: list[Lanes] = [()] * count  # result lanes that are used
        self.reads: list[tuple[Lanes, ...]] = [()] * count  # operand lanes that those need
        # For each operand that is a temporary, the instruction that wrote each lane that it needs.
        self.writers: list[list[dict[int, int]]] = [[] for _ in instructions]
        self.readers: list[list[int]] = [[] for _ in instructions]
        self.is_straight_line = is_straight_line(instructions)
        # Only for code that is not straight-line, with one more entry for the program's end.
        self.reaching: Sequence[Mapping[Cell, Writers]] = ()
        if self.is_straight_line:
            self._trace_backwards()
        else:
            self._trace_paths()

    def renamed(self, instructions: Sequence[Instruction]) -> "DataFlow":
        """The data flow of the same instructions after register allocation."""
        if instructions is self.instructions:
            return self
        if not self.is_straight_line:
            return DataFlow(instructions)  # `reaching` is keyed by register name
        flow = copy(self)
        flow.instructions = instructions
        return flow

    def _trace_backwards(self) -> None:
        instructions = self.instructions
        wanted: dict[Cell, list[tuple[int, dict[int, int]]]] = {}
        overwritten: set[Cell] = set()
        for index in reversed(range(len(instructions))):
            instruction = instructions[index]
            if destination := instruction.destination:
                register, live = destination.register, []
                for lane in destination.mask:
                    place = (register.name, register.number, lane)
                    if register.file is RegFile.OUTPUT:
                        if place not in overwritten and lane in lanes_used_outside(register):
                            live.append(lane)
                        overwritten.add(place)
                    elif uses := wanted.pop(place, None):
                        live.append(lane)
                        for reader, writers in uses:
                            writers[lane] = index
                            self.readers[index].append(reader)
                self.live[index] = tuple(live)
            reads = _reads(instruction.opcode, instruction.sampler, self.live[index])
            self.reads[index] = reads
            for operand, lanes in zip(instruction.operands, reads, strict=True):
                writers = {}
                self.writers[index].append(writers)
                if operand.register.file is RegFile.TEMPORARY:
                    for lane in stored_lanes(operand, lanes):
                        if lane not in writers:
                            writers[lane] = UNWRITTEN
                            place = cell(operand.register, lane)
                            wanted.setdefault(place, []).append((index, writers))
                elif operand.relative and lanes:
                    address = cell(operand.relative.address, operand.relative.lane)
                    wanted.setdefault(address, []).append((index, {}))

    def _trace_paths(self) -> None:
        instructions = self.instructions
        self.reaching = reaching_definitions(instructions)
        pending = set(range(len(instructions)))

        def use(reader: int, register: Register, lane: int) -> int:
            writers = self.reaching[reader].get(cell(register, lane), INITIAL)
            for writer in writers - INITIAL:
                if lane not in self.live[writer]:
                    self.live[writer] = tuple(sorted((*self.live[writer], lane)))
                    pending.add(writer)
            first = min(writers)
            return first if len(writers) == 1 and first < reader else MERGED

        for register in {each.destination.register for each in instructions if each.destination}:
            if register.semantic or register.file is RegFile.ARRAY:
                for lane in lanes_used_outside(register) if register.semantic else XYZW:
                    use(len(instructions), register, lane)
        while pending:
            index = pending.pop()
            instruction, live = instructions[index], self.live[index]
            self.reads[index] = _reads(instruction.opcode, instruction.sampler, live)
            self.writers[index] = []
            for operand, lanes in zip(instruction.operands, self.reads[index], strict=True):
                stored = stored_lanes(operand, lanes) if operand.register.file in WRITABLE else []
                self.writers[index].append({n: use(index, operand.register, n) for n in stored})
                if operand.relative and lanes:
                    use(index, operand.relative.address, operand.relative.lane)
            if condition := instruction.condition:
                for lane in XYZW if self._is_effect(index) else live:
                    use(index, condition.register, condition.swizzle[lane])
            if live and instruction.destination and (relative := instruction.destination.relative):
                use(index, relative.address, relative.lane)

    def _is_effect(self, index: int) -> bool:
        return self.instructions[index].opcode.form in (Form.KILL, Form.FLOW)

    def is_needed(self, index: int) -> bool:
        return bool(self.live[index]) or self._is_effect(index)

    def needed(self) -> list[Instruction]:
        return [each for index, each in enumerate(self.instructions) if self.is_needed(index)]

    def input_lanes(self) -> dict[Register, set[int]]:
        """The lanes of each input that the program really uses."""
        return self.used_lanes((RegFile.INPUT,))

    def used_lanes(self, files: Container[RegFile]) -> dict[Register, set[int]]:
        used: dict[Register, set[int]] = {}
        for instruction, reads in zip(self.instructions, self.reads, strict=True):
            for operand, lanes in zip(instruction.operands, reads, strict=True):
                first, *others = operand.register.elements or (operand.register,)
                if first.file in files and (stored := stored_lanes(operand, lanes)):
                    for register in (first, *others):
                        used.setdefault(register, set()).update(stored)
        return used
