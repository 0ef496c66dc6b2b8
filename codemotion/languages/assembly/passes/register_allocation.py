"""Gives virtual registers their names. Two share one only if no lane is live in both at once.

A lane is live from its write to its last read. One that is written and never read is live for
that instant. One that is read and never written is live from the start, so that the read stays
uninitialized. A register that is needed across a branch or a conditional write
is live throughout, and a pinned register has its name to itself.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto

from codemotion.languages.assembly.analysis.liveness import MERGED, DataFlow
from codemotion.languages.assembly.analysis.reaching_definitions import UNWRITTEN
from codemotion.languages.assembly.analysis.resource_usage import indirection_numbers
from codemotion.languages.assembly.dialect import AssemblyDialect
from codemotion.languages.assembly.opcodes import Form
from codemotion.languages.assembly.program import RegFile, Register

# Instruction n reads at time 2n and writes at 2n + 1. Each lane has a stretch of time to itself, so
# that one sorted list holds the intervals of all four.
Interval = tuple[int, int]


class NamePolicy(Enum):
    KEEP = auto()  # the author's names wherever they work, and fresh ones for the rest
    SPREAD = auto()  # the author's names unless they cost an indirection, then new ones like them
    COMPACT = auto()  # the first free name that costs no indirection


class LiveRanges:
    """The live intervals of each lane of a virtual register, or of all that share a name."""

    def __init__(self) -> None:
        self.intervals: list[Interval] = []
        self.alu_since: dict[int, int] = {}  # for each indirection, its first use by arithmetic
        self.lookups: list[tuple[int, int]] = []  # those into it, by indirection and position
        self.conflicts: set[int] = set()  # the ids of the ranges that may not share its name
        self.members = {id(self)}

    def overlaps(self, other: "LiveRanges") -> bool:
        if not self.members.isdisjoint(other.conflicts):
            return True
        mine = self.intervals
        for start, end in other.intervals:
            at = bisect_left(mine, (start, start))
            if (at < len(mine) and mine[at][0] <= end) or (at and mine[at - 1][1] >= start):
                return True
        return False

    def adds_indirection(self, other: "LiveRanges") -> bool:
        return any(self.alu_since.get(phase, at) < at for phase, at in other.lookups)

    def merge(self, other: "LiveRanges") -> None:
        self.members |= other.members
        for interval in other.intervals:
            insort(self.intervals, interval)
        for phase, at in other.alu_since.items():
            self.alu_since[phase] = min(at, self.alu_since.get(phase, at))


def allocate(
    ranges: Mapping[Register, LiveRanges],
    declared: Sequence[str],
    fresh: Callable[[str], str],
    policy: NamePolicy,
    limit: int,
) -> dict[Register, Register]:
    """The named register for each virtual one.

    `fresh` makes an unused name from a hint. Past `limit` names, indirections are accepted.
    """
    pinned = {register.name for register in ranges if not register.number}
    declared, limit = [name for name in declared if name not in pinned], limit - len(pinned)
    order = [register for register in ranges if register.number]
    if policy is NamePolicy.KEEP:
        order.sort(key=lambda register: register.number)  # the author's own come first
    known = set(declared)
    spare = iter(declared if policy is NamePolicy.COMPACT else ())
    physical: dict[str, LiveRanges] = {}  # the least recently given first
    by_hint: dict[str, list[str]] = {}  # the names that have been made from each hint
    names: dict[Register, Register] = {}

    def choose(hint: str, needed: LiveRanges) -> str | None:
        if policy is not NamePolicy.COMPACT and hint in known and hint not in physical:
            return hint if policy is NamePolicy.KEEP or len(physical) < limit else reuse(needed)
        if policy is NamePolicy.KEEP:
            return hint if hint in known and not physical[hint].overlaps(needed) else None
        for name in by_hint.get(hint, ()) if policy is NamePolicy.SPREAD else physical:
            if not physical[name].overlaps(needed) and not physical[name].adds_indirection(needed):
                return name
        return reuse(needed) if len(physical) >= limit else None

    def reuse(needed: LiveRanges) -> str | None:
        # The one that was given longest ago is the likeliest to belong to an earlier indirection.
        return next((name for name, held in physical.items() if not held.overlaps(needed)), None)

    for register in order:
        needed, hint = ranges[register], register.name
        name = (
            choose(hint, needed)
            or next((n for n in spare if n not in physical), None)
            or fresh(hint)
        )
        if name not in physical:
            by_hint.setdefault(hint, []).append(name)
        physical[name] = physical.pop(name) if name in physical else LiveRanges()
        physical[name].merge(needed)
        names[register] = Register(RegFile.TEMPORARY, name)
    return names


def live_ranges(flow: DataFlow, dialect: AssemblyDialect) -> dict[Register, LiveRanges]:
    """In order of first appearance."""
    ranges: dict[Register, LiveRanges] = defaultdict(LiveRanges)
    last_read: dict[tuple[Register, int, int], int] = {}
    always_live: set[Register] = set()
    last_branch = UNWRITTEN
    for position, phase in enumerate(indirection_numbers(flow.instructions)):
        instruction = flow.instructions[position]
        used = []
        for operand, writers in zip(instruction.operands, flow.writers[position], strict=True):
            if operand.register.file is RegFile.TEMPORARY:
                used.append(ranges[operand.register])
                for lane, writer in writers.items():
                    last_read[operand.register, lane, writer] = 2 * position
                    if writer == MERGED or writer < last_branch:
                        always_live.add(operand.register)
        if instruction.opcode.form is Form.FLOW:
            last_branch = position
        destination = instruction.destination
        if destination and destination.register.file is RegFile.TEMPORARY:
            used.append(ranges[destination.register])
            for lane in destination.mask:
                last_read[destination.register, lane, position] = 2 * position + 1
            if dialect.clobbers_early(instruction):
                for source in used[:-1]:
                    source.conflicts.add(id(used[-1]))
                    used[-1].conflicts.add(id(source))
            if instruction.opcode.is_texture:
                used[-1].lookups.append((phase, position))
        if not instruction.opcode.is_texture:
            for needed in used:
                needed.alu_since.setdefault(phase, position)
    stretch = 2 * len(flow.instructions) + 2
    for (register, lane, writer), end in last_read.items():
        start = -1 if writer == UNWRITTEN else 2 * writer + 1
        ranges[register].intervals.append((lane * stretch + start, lane * stretch + end))
    for register in always_live:
        ranges[register].intervals = [(-1, 4 * stretch)]
    return ranges
