"""Which writes each read may see, in a program with branches or conditional writes.

A conditional write hides no earlier one. So where just one write reaches a read, it runs on every
path that leads there and nothing overwrites it, and the read has that write's value whichever way
the branches go.
"""

from collections.abc import Iterator, Mapping, Sequence
from heapq import heappop, heappush

from codemotion.languages.assembly.control_flow import ControlFlowGraph
from codemotion.languages.assembly.opcodes import XYZW, Form
from codemotion.languages.assembly.program import Instruction, RegFile, Register

UNWRITTEN = -1
Cell = tuple[str, int, int]  # one lane of one register
Writers = frozenset[int]

INITIAL: Writers = frozenset({UNWRITTEN})
WRITABLE = (RegFile.TEMPORARY, RegFile.ADDRESS, RegFile.CONDITION)


def cell(register: Register, lane: int) -> Cell:
    return register.name, register.number, lane


def reaching_definitions(instructions: Sequence[Instruction]) -> list[Mapping[Cell, Writers]]:
    """For each instruction, the writers of what it reads; last, those of everything at the end."""
    branches, end = ControlFlowGraph(instructions), len(instructions)
    seen: list[Mapping[Cell, Writers]] = [{} for _ in range(end + 1)]
    starts = {branches.entry, end}
    for at, instruction in enumerate(instructions):
        if instruction.opcode.form is Form.FLOW:
            starts.update(branches.successors[at])
    entering: dict[int, dict[Cell, Writers]] = {branches.entry: {}}
    pending = [branches.entry]
    while pending:
        at = heappop(pending)
        if at == end:
            continue
        state = dict(entering[at])
        while True:
            instruction = instructions[at]
            seen[at] = {place: state[place] for place in _read(instruction) if place in state}
            for place in _written(instruction):
                kept = state.get(place, INITIAL) if instruction.condition else frozenset()
                state[place] = kept | {at}
            if instruction.opcode.form is Form.FLOW or at + 1 in starts:
                break
            at += 1
        for successor in branches.successors[at]:
            known = entering.get(successor)
            joined = state if known is None else _joined(known, state)
            if joined != known:
                entering[successor] = joined
                if successor not in pending:
                    heappush(pending, successor)
    seen[end] = entering.get(end, {})
    return seen


def _joined(a: Mapping[Cell, Writers], b: Mapping[Cell, Writers]) -> dict[Cell, Writers]:
    return {place: a.get(place, INITIAL) | b.get(place, INITIAL) for place in {**a, **b}}


def _read(instruction: Instruction) -> Iterator[Cell]:
    registers = [o.relative.address if o.relative else o.register for o in instruction.operands]
    if instruction.condition:
        registers.append(instruction.condition.register)
    if (result := instruction.destination) and result.relative:
        registers.append(result.relative.address)
    return (cell(r, lane) for r in registers if r.file in WRITABLE for lane in XYZW)


def _written(instruction: Instruction) -> Iterator[Cell]:
    if result := instruction.destination:
        for register in filter(None, (result.register, instruction.sets)):
            yield from (cell(register, lane) for lane in result.mask)
