"""Finishes a revised program in the least intrusive way that meets the target's limits.

The author's order and names are tried first. Only if temporaries or indirections are then over
their limits are registers renamed, and after that are instructions reordered.
"""

import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from itertools import count as numbers

from codemotion.languages.assembly.analysis.liveness import DataFlow
from codemotion.languages.assembly.analysis.resource_usage import count
from codemotion.languages.assembly.passes.lookup_scheduling import in_batches
from codemotion.languages.assembly.passes.register_allocation import (
    LiveRanges,
    NamePolicy,
    allocate,
    live_ranges,
)
from codemotion.languages.assembly.passes.virtual_registers import renamed
from codemotion.languages.assembly.program import (
    AssemblyProgram,
    Instruction,
    RegFile,
    Register,
    Symbol,
    registers_in,
)
from codemotion.languages.assembly.revision import Revision
from codemotion.source import Stage
from codemotion.targets import Target

_SET_BY_ALLOCATION = ("temporaries", "indirections", "vertex_temporaries")
_DECLARED = ("temporaries", "parameters", "attributes", "local_slots")
_BATCH_SIZES_TRIED = 4


class LimitFitter:
    def __init__(
        self,
        program: AssemblyProgram,
        instructions: Sequence[Instruction],
        target: Target,
        named: Collection[Register],
    ) -> None:
        """The declarations of `named` stay, since the user's options may go by them."""
        self._named = named
        self._program = program
        self._dialect = program.dialect
        self._target = target
        self._symbols = program.symbols
        self._names = {
            symbol.registers[0]: symbol.name
            for symbol in reversed(self._symbols)
            if not (symbol.alias_of or symbol.is_array)
        }
        own = [s.registers[0] for s in self._symbols if not s.alias_of]
        own += registers_in(program.instructions) if program.dialect.temporary_prefix else ()
        self._temporaries = list(
            dict.fromkeys(r.name for r in own if r.file is RegFile.TEMPORARY and not r.half)
        )
        self._used_before = self._used(program.instructions)
        self.original = self._revision(DataFlow(instructions), self._symbols)
        self._limits = program.dialect.within_own_limits(target.limits)
        resource = "temporaries" if program.stage is Stage.FRAGMENT else "vertex_temporaries"
        reserved = program.options.fog is not None
        self._most_temporaries = self._limits.get(resource, sys.maxsize) - reserved
        if target.rules.never_add_indirections and program.stage is Stage.FRAGMENT:
            now = self.original.counts.resources["indirections"]
            self._limits["indirections"] = min(now, self._limits.get("indirections", now))

    @property
    def original_fits(self) -> bool:
        """Whether `fit` would leave the original's names, order and declarations as they are."""
        resources = self.original.counts.resources
        may_undeclare = self._symbols and self._declares_too_much(resources)
        return not (may_undeclare or any(self._excess(resources)))

    def fit(self, flow: DataFlow) -> Revision:
        best: tuple[tuple[float, float], Revision] | None = None

        def may_win(temporaries: int) -> bool:
            return best is None or self._excess({"temporaries": temporaries}) < best[0]

        for revision in self._attempts(flow, may_win):
            excess = self._excess(revision.counts.resources)
            if best is None or excess < best[0]:
                best = excess, revision
            if not any(excess):
                break
        assert best
        named = list(map(self._with_authors_names, best[1].instructions))
        return replace(best[1], instructions=named)

    def _attempts(self, flow: DataFlow, may_win: Callable[[int], bool]) -> Iterator[Revision]:
        ranges = live_ranges(flow, self._dialect)
        for policy in NamePolicy:
            yield self._allocated(flow, self._names_for(ranges, policy))
        lookups = sum(each.opcode.is_texture for each in flow.instructions) * flow.is_straight_line
        limit = self._limits.get("temporaries", len(flow.instructions))
        size = max(1, min(lookups, limit - 1))  # one is left for whatever collects the results
        for _ in range(_BATCH_SIZES_TRIED if lookups > 1 else 0):
            batched = DataFlow(in_batches(flow, size))
            ranges = live_ranges(batched, self._dialect)
            for policy in (NamePolicy.SPREAD, NamePolicy.COMPACT):
                names = self._names_for(ranges, policy)
                # Renaming and counting take long, and the number of names often settles it.
                if may_win(temporaries := len(set(names.values()))):
                    yield (revision := self._allocated(batched, names))
                    temporaries = revision.counts.resources["temporaries"]
            over = temporaries - limit
            if over <= 0 or size == 1:
                break
            size = max(size - over, size // 2)

    def _excess(self, resources: Mapping[str, int]) -> tuple[float, float]:
        """The excess over both the limits and the original's use; then over the limits alone."""
        before, worse, excess = self.original.counts.resources, 0.0, 0.0
        for name in _SET_BY_ALLOCATION:
            if name in resources and (limit := self._limits.get(name)) is not None:
                worse += max(0, resources[name] - max(limit, before[name]))
                excess += max(0, resources[name] - limit) / max(limit, 1)
        return worse, excess

    def _names_for(
        self, ranges: Mapping[Register, LiveRanges], policy: NamePolicy
    ) -> Mapping[Register, Register]:
        fresh = self._name_maker()
        return allocate(ranges, self._temporaries, fresh, policy, self._most_temporaries)

    def _allocated(self, flow: DataFlow, names: Mapping[Register, Register]) -> Revision:
        dialect = self._dialect
        instructions = renamed(flow.instructions, names)
        if dialect.temporary_prefix:
            instructions = self._numbered(instructions)
        flow = flow.renamed(instructions)
        if dialect.keeps_declarations:
            return self._revision(flow, self._symbols)
        used = self._used(instructions)
        # Declarations that the author never used stay, unless they put the program over a limit.
        unused = {
            s.name
            for s in self._symbols
            if s.name not in self._used_before or s.registers[0] in self._named
        }
        revision = self._revision(flow, self._with_aliased(used | unused))
        if unused and self._declares_too_much(revision.counts.resources):
            return self._revision(flow, self._with_aliased(used))
        return revision

    def _declares_too_much(self, resources: Mapping[str, int]) -> bool:
        return any(
            amount > self._limits.get(name, amount)
            for name, amount in resources.items()
            if name.removeprefix("vertex_") in _DECLARED
        )

    def _numbered(self, instructions: Sequence[Instruction]) -> Sequence[Instruction]:
        """Turns the names that were made up into the lowest numbers that are free."""
        used = dict.fromkeys(r for r in registers_in(instructions) if r.file is RegFile.TEMPORARY)
        prefix, own = self._dialect.temporary_prefix, set(registers_in(self._program.instructions))
        candidates = (Register(RegFile.TEMPORARY, f"{prefix}{number}") for number in numbers())
        free = (register for register in candidates if register not in used)
        return renamed(instructions, {each: next(free) for each in used if each not in own})

    def _with_authors_names(self, instruction: Instruction) -> Instruction:
        if all(operand.spelling for operand in instruction.operands):
            return instruction
        operands = (
            replace(o, spelling=name, symbol=name)
            if not o.spelling and (name := self._names.get(o.register))
            else o
            for o in instruction.operands
        )
        return replace(instruction, operands=tuple(operands))

    def _revision(self, flow: DataFlow, symbols: Sequence[Symbol]) -> Revision:
        counts = count(self._program, symbols, flow, self._target.rules)
        return Revision(self._program, flow.instructions, symbols, counts)

    def _used(self, instructions: Sequence[Instruction]) -> set[str]:
        """The symbols that they mention, or will once they have the author's names."""
        names = {s.name for s in self._symbols if s.registers[0].file is RegFile.ADDRESS}
        for instruction in instructions:
            for part in (*instruction.operands, instruction.destination):
                if part is None:
                    continue
                if part.symbol:
                    names.add(part.symbol)
                elif part.register.file is RegFile.TEMPORARY:
                    names.add(part.register.name)
                elif not part.spelling and part is not instruction.destination:
                    names.add(self._names.get(part.register, ""))
        return {symbol.name for symbol in self._with_aliased(names)}

    def _with_aliased(self, names: set[str]) -> list[Symbol]:
        names = set(names)
        for symbol in reversed(self._symbols):
            if symbol.name in names:
                names.add(symbol.alias_of)
        return [symbol for symbol in self._symbols if symbol.name in names]

    def _name_maker(self) -> Callable[[str], str]:
        taken = {*self._temporaries, *(symbol.name for symbol in self._symbols)}
        taken.update(self._dialect.reserved_words)
        counters: dict[str, Iterator[int]] = {}

        def fresh(hint: str) -> str:
            if self._dialect.temporary_prefix:
                hint = "new"
            # Hosts cut a program at the first END, and look for the text of a header.
            stem = re.sub(r"_?\d+$", "", hint.replace("END", "end")) or "temp"
            names = (f"{stem}{number}" for number in counters.setdefault(stem, numbers()))
            as_given = [hint] if hint[-1].isdigit() and "END" not in hint else []
            name = next(name for name in chain(as_given, names) if name not in taken)
            taken.add(name)
            return name

        return fresh
