"""Gives virtual registers their names. Two share a name only if no lane is ever needed by both.

A lane is busy from its write to its last read. One that is written and never read is busy for
that instant, and one that is read and never written is busy from the start, so that it goes on
reading nothing that the program wrote. One that is needed across a branch or a conditional write
is busy throughout, and a pinned register has its name to itself.
"""

from bisect import bisect_left, insort
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto

from codemotion.languages.assembly.counting import phases
from codemotion.languages.assembly.dialect import Dialect
from codemotion.languages.assembly.flow import MERGED, Flow
from codemotion.languages.assembly.opcodes import Form
from codemotion.languages.assembly.program import File, Register
from codemotion.languages.assembly.reaching import UNWRITTEN

Interval = tuple[int, int]  # instruction n reads at time 2n and writes at 2n + 1


class Policy(Enum):
    FAITHFUL = auto()  # the author's names wherever they work, and fresh ones for the rest
    SPREAD = auto()  # the author's names unless they cost an indirection, then new ones like them
    COMPACT = auto()  # the first free name that costs no indirection


class Demand:
    """When a virtual register, or all that share a name, need each lane."""

    def __init__(self) -> None:
        self.busy: tuple[list[Interval], ...] = ([], [], [], [])
        self.alu_since: dict[int, int] = {}  # for each phase, its first use by arithmetic
        self.fetched: list[tuple[int, int]] = []  # the phase and position of each lookup into it
        self.shuns: set[int] = set()  # the demands that may not share its name, by identity
        self.members = {id(self)}

    def overlaps(self, other: "Demand") -> bool:
        if not self.members.isdisjoint(other.shuns):
            return True
        for mine, theirs in zip(self.busy, other.busy, strict=True):
            for start, end in theirs if mine else ():
                at = bisect_left(mine, (start, start))
                if (at < len(mine) and mine[at][0] <= end) or (at and mine[at - 1][1] >= start):
                    return True
        return False

    def would_open_phase(self, other: "Demand") -> bool:
        return any(self.alu_since.get(phase, at) < at for phase, at in other.fetched)

    def absorb(self, other: "Demand") -> None:
        self.members |= other.members
        for mine, theirs in zip(self.busy, other.busy, strict=True):
            for interval in theirs:
                insort(mine, interval)
        for phase, at in other.alu_since.items():
            self.alu_since[phase] = min(at, self.alu_since.get(phase, at))


def allocate(
    demands: Mapping[Register, Demand],
    declared: Sequence[str],
    fresh: Callable[[str], str],
    policy: Policy,
    limit: int,
) -> dict[Register, Register]:
    """The named register for each virtual one.

    `fresh` makes an unused name from a hint. Past `limit` names, indirections are accepted.
    """
    pinned = {register.name for register in demands if not register.number}
    declared, limit = [name for name in declared if name not in pinned], limit - len(pinned)
    order = [register for register in demands if register.number]
    if policy is Policy.FAITHFUL:
        order.sort(key=lambda register: register.number)  # the author's own come first
    known = set(declared)
    spare = iter(declared if policy is Policy.COMPACT else ())
    physical: dict[str, Demand] = {}  # the least recently given first
    namesakes: dict[str, list[str]] = {}  # the names that have been made from each hint
    names: dict[Register, Register] = {}

    def choose(hint: str, demand: Demand) -> str | None:
        if policy is not Policy.COMPACT and hint in known and hint not in physical:
            return hint if policy is Policy.FAITHFUL or len(physical) < limit else reuse(demand)
        if policy is Policy.FAITHFUL:
            return hint if hint in known and not physical[hint].overlaps(demand) else None
        for name in namesakes.get(hint, ()) if policy is Policy.SPREAD else physical:
            if not physical[name].overlaps(demand) and not physical[name].would_open_phase(demand):
                return name
        return reuse(demand) if len(physical) >= limit else None

    def reuse(demand: Demand) -> str | None:
        # The one that was given longest ago is the likeliest to belong to an earlier indirection.
        return next((name for name, held in physical.items() if not held.overlaps(demand)), None)

    for register in order:
        demand, hint = demands[register], register.name
        name = (
            choose(hint, demand)
            or next((n for n in spare if n not in physical), None)
            or fresh(hint)
        )
        if name not in physical:
            namesakes.setdefault(hint, []).append(name)
        physical[name] = physical.pop(name) if name in physical else Demand()
        physical[name].absorb(demand)
        names[register] = Register(File.TEMPORARY, name)
    return names


def demands_of(flow: Flow, dialect: Dialect) -> dict[Register, Demand]:
    """In order of first appearance."""
    demands: dict[Register, Demand] = {}
    last_read: dict[tuple[Register, int, int], int] = {}

    def demand_of(register: Register) -> Demand:
        return demands.get(register) or demands.setdefault(register, Demand())

    lasting: set[Register] = set()
    last_branch = UNWRITTEN
    for position, phase in enumerate(phases(flow.instructions)):
        instruction = flow.instructions[position]
        used = []
        for operand, writers in zip(instruction.operands, flow.writers[position], strict=True):
            if operand.register.file is File.TEMPORARY:
                used.append(demand_of(operand.register))
                for lane, writer in writers.items():
                    last_read[operand.register, lane, writer] = 2 * position
                    if writer == MERGED or writer < last_branch:
                        lasting.add(operand.register)
        if instruction.opcode.form is Form.FLOW:
            last_branch = position
        destination = instruction.destination
        if destination and destination.register.file is File.TEMPORARY:
            used.append(demand_of(destination.register))
            for lane in destination.mask:
                last_read[destination.register, lane, position] = 2 * position + 1
            if dialect.clobbers_early(instruction):
                for source in used[:-1]:
                    source.shuns.add(id(used[-1]))
                    used[-1].shuns.add(id(source))
            if instruction.opcode.is_texture:
                used[-1].fetched.append((phase, position))
        if not instruction.opcode.is_texture:
            for demand in used:
                demand.alu_since.setdefault(phase, position)
    for (register, lane, writer), end in last_read.items():
        demands[register].busy[lane].append((-1 if writer == UNWRITTEN else 2 * writer + 1, end))
    for register in lasting:
        demands[register].busy = tuple([(-1, 2 * len(flow.instructions))] for _ in range(4))
    return demands
