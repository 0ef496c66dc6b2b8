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

from codemotion.languages.assembly.allocation import Demand, Policy, allocate, demands_of
from codemotion.languages.assembly.counting import count
from codemotion.languages.assembly.flow import Flow
from codemotion.languages.assembly.program import (
    File,
    Instruction,
    Program,
    Register,
    Symbol,
    registers_in,
)
from codemotion.languages.assembly.revision import Revision
from codemotion.languages.assembly.scheduling import in_batches
from codemotion.languages.assembly.shadows import with_possible_shadows
from codemotion.languages.assembly.virtual import with_registers
from codemotion.source import Stage
from codemotion.targets import Target

_ARRANGED = ("temporaries", "indirections", "vertex_temporaries")
_DECLARED = ("temporaries", "parameters", "attributes", "local_slots")
_BATCH_SIZES_TRIED = 4


class Fitter:
    def __init__(self, program: Program, target: Target, named: Collection[Register]) -> None:
        """The declarations of `named` stay, since the user's options may go by them."""
        self._named = named
        self._program = program
        self._dialect = program.dialect
        self._target = target
        self._symbols = [s for declaration in program.declarations for s in declaration.symbols]
        self._names = {
            symbol.registers[0]: symbol.name
            for symbol in reversed(self._symbols)
            if not (symbol.alias_of or symbol.is_array)
        }
        own = [s.registers[0] for s in self._symbols if not s.alias_of]
        own += registers_in(program.instructions) if program.dialect.temporary_prefix else ()
        self._temporaries = list(
            dict.fromkeys(r.name for r in own if r.file is File.TEMPORARY and not r.half)
        )
        self._used_before = self._used(program.instructions)
        self.original = self._revision(Flow(with_possible_shadows(program)), self._symbols)
        self._limits = program.dialect.within_own_limits(target.limits)
        resource = "temporaries" if program.stage is Stage.FRAGMENT else "vertex_temporaries"
        reserved = program.options.fog is not None
        self._most_temporaries = self._limits.get(resource, sys.maxsize) - reserved
        if target.rules.never_add_indirections and program.stage is Stage.FRAGMENT:
            now = self.original.counts.resources["indirections"]
            self._limits["indirections"] = min(now, self._limits.get("indirections", now))

    def fit(self, flow: Flow) -> Revision:
        best: tuple[tuple[float, float], Revision] | None = None
        for revision in self._attempts(flow):
            fault = self._fault(revision.counts.resources)
            if best is None or fault < best[0]:
                best = fault, revision
            if not any(fault):
                break
        assert best
        named = list(map(self._with_authors_names, best[1].instructions))
        return replace(best[1], instructions=named)

    def _attempts(self, flow: Flow) -> Iterator[Revision]:
        demands = demands_of(flow, self._dialect)
        for policy in Policy:
            yield self._allocated(flow, demands, policy)
        lookups = sum(each.opcode.is_texture for each in flow.instructions) * flow.is_plain
        limit = self._limits.get("temporaries", len(flow.instructions))
        size = max(1, min(lookups, limit - 1))  # one is left for whatever collects the results
        for _ in range(_BATCH_SIZES_TRIED if lookups > 1 else 0):
            batched = Flow(in_batches(flow, size))
            demands = demands_of(batched, self._dialect)
            yield self._allocated(batched, demands, Policy.SPREAD)
            yield (compact := self._allocated(batched, demands, Policy.COMPACT))
            over = compact.counts.resources["temporaries"] - limit
            if over <= 0 or size == 1:
                break
            size = max(size - over, size // 2)

    def _fault(self, resources: Mapping[str, int]) -> tuple[float, float]:
        """How far past what the original used as well as the limit, then past the limit alone."""
        before, worse, excess = self.original.counts.resources, 0.0, 0.0
        for name in _ARRANGED:
            if name in resources and (limit := self._limits.get(name)) is not None:
                worse += max(0, resources[name] - max(limit, before[name]))
                excess += max(0, resources[name] - limit) / max(limit, 1)
        return worse, excess

    def _allocated(
        self, flow: Flow, demands: Mapping[Register, Demand], policy: Policy
    ) -> Revision:
        limit, dialect = self._most_temporaries, self._dialect
        names = allocate(demands, self._temporaries, self._name_maker(), policy, limit)

        def named(register: Register) -> Register:
            return names.get(register, register) if register.file is File.TEMPORARY else register

        instructions = flow.instructions
        if names:
            instructions = [with_registers(each, named) for each in instructions]
        if dialect.temporary_prefix:
            instructions = self._numbered(instructions)
        flow = flow.renamed(instructions)
        if dialect.keeps_declarations:
            return self._revision(flow, self._symbols)
        used = self._used(instructions)
        # What the author declared and never used is not ours to remove, unless it costs the fit.
        idle = {
            s.name
            for s in self._symbols
            if s.name not in self._used_before or s.registers[0] in self._named
        }
        revision = self._revision(flow, self._with_aliased(used | idle))
        resources = revision.counts.resources
        if idle and any(
            amount > self._limits.get(name, amount)
            for name, amount in resources.items()
            if name.removeprefix("vertex_") in _DECLARED
        ):
            return self._revision(flow, self._with_aliased(used))
        return revision

    def _numbered(self, instructions: Sequence[Instruction]) -> Sequence[Instruction]:
        """Turns the names that were made up into the lowest numbers that are free."""
        used = dict.fromkeys(r for r in registers_in(instructions) if r.file is File.TEMPORARY)
        prefix, own = self._dialect.temporary_prefix, set(registers_in(self._program.instructions))
        candidates = (Register(File.TEMPORARY, f"{prefix}{number}") for number in numbers())
        free = (register for register in candidates if register not in used)
        names = {register: next(free) for register in used if register not in own}
        if not names:
            return instructions
        return [with_registers(each, lambda r: names.get(r, r)) for each in instructions]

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

    def _revision(self, flow: Flow, symbols: Sequence[Symbol]) -> Revision:
        counts = count(self._program, symbols, flow, self._target.rules)
        return Revision(self._program, flow.instructions, symbols, counts)

    def _used(self, instructions: Sequence[Instruction]) -> set[str]:
        """The symbols that they mention, or will once they have the author's names."""
        names = {s.name for s in self._symbols if s.registers[0].file is File.ADDRESS}
        for instruction in instructions:
            for part in (*instruction.operands, instruction.destination):
                if part is None:
                    continue
                if part.symbol:
                    names.add(part.symbol)
                elif part.register.file is File.TEMPORARY:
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
        taken.update(self._dialect.reserved_words())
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
