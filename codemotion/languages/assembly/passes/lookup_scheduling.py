"""Reorders a fragment program so that its lookups come in batches, one indirection each.

Every instruction still follows those whose results it reads, and those that read or write a lane
that it overwrites, so all values stay bit for bit. Each batch is preceded by just the arithmetic
that it needs and followed by all that consumes it, which keeps few temporaries alive.
"""

from collections.abc import Iterable
from functools import lru_cache
from heapq import heappop, heappush

from codemotion.languages.assembly.analysis.liveness import DataFlow
from codemotion.languages.assembly.analysis.reaching_definitions import Cell, cell
from codemotion.languages.assembly.program import Instruction


def in_batches(flow: DataFlow, size: int) -> list[Instruction]:
    instructions = flow.instructions
    before = _predecessors(flow)
    after: list[list[int]] = [[] for _ in instructions]
    for position, predecessors in enumerate(before):
        for predecessor in predecessors:
            after[predecessor].append(position)
    waiting = [len(predecessors) for predecessors in before]
    ready_lookups: list[int] = []
    order: dict[int, None] = {}

    def release(positions: Iterable[int]) -> list[int]:
        """Queues the lookups that become ready, and returns the arithmetic that does."""
        arithmetic, pending = [], list(positions)
        while pending:
            position = pending.pop()
            if instructions[position].opcode.is_texture:
                heappush(ready_lookups, position)
            else:
                arithmetic.append(position)
                pending += unblocked(position)
        return arithmetic

    def unblocked(position: int) -> list[int]:
        for successor in after[position]:
            waiting[successor] -= 1
        return [successor for successor in after[position] if not waiting[successor]]

    def emit(positions: Iterable[int]) -> None:
        needed, pending = set(), list(positions)
        while pending:
            position = pending.pop()
            if position not in order and position not in needed:
                needed.add(position)
                pending += before[position]
        order.update(dict.fromkeys(sorted(needed)))

    release(position for position, count in enumerate(waiting[:]) if not count)
    while ready_lookups:
        batch = [heappop(ready_lookups)]
        is_free = not order and not before[batch[0]]  # the first indirection takes no arithmetic
        while ready_lookups and len(batch) < size and not (is_free and before[ready_lookups[0]]):
            batch.append(heappop(ready_lookups))
        emit(predecessor for position in batch for predecessor in before[position])
        emit(batch)
        emit(release([successor for position in batch for successor in unblocked(position)]))
    emit(range(len(instructions)))
    return [instructions[position] for position in order]


@lru_cache(maxsize=1)  # one program is tried with several sizes of batch
def _predecessors(flow: DataFlow) -> list[set[int]]:
    uses: dict[Cell, list[int]] = {}  # the last write to each lane, and the reads since
    before = []
    for position, instruction in enumerate(flow.instructions):
        earlier: set[int] = set()
        for operand, writers in zip(instruction.operands, flow.writers[position], strict=True):
            earlier.update(writer for writer in writers.values() if writer >= 0)
            for lane in writers:
                uses.setdefault(cell(operand.register, lane), []).append(position)
        if destination := instruction.destination:
            for lane in destination.mask:
                earlier.update(uses.get(cell(destination.register, lane), ()))
                uses[cell(destination.register, lane)] = [position]
        before.append(earlier - {position})
    return before
