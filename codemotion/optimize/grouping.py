"""Sorts pairs into the groups that must be optimized together, because they share programs."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from codemotion.ir.promises import Assumptions, Promise
from codemotion.languages import Group, Language, Link, Program, language_of
from codemotion.optimize.native_counts import mesa_loads
from codemotion.optimize.options import Options
from codemotion.optimize.result import Programs
from codemotion.source import Diagnostic, ShaderError, Span
from codemotion.targets import Target

_EDIT_PRICE = 0.01

Item = TypeVar("Item")


@dataclass(frozen=True)
class Task:
    """One connected group, with all that stays the same while it is optimized."""

    pairs: Sequence[Programs]
    links: Sequence[Link]  # one for each pair
    group: Group
    language: Language
    target: Target
    assumptions: Assumptions
    is_native: bool  # the chip's compiler chooses among plans
    lanes: int | None = None  # the most that one plan may carry, where partners compete for them
    carries_affine_operands: bool = True  # or else only per-draw values, and whole coordinates

    @property
    def host_precomputes(self) -> bool:
        return Promise.HOST_PRECOMPUTES in self.assumptions

    @classmethod
    def of(cls, pairs: Sequence[Programs], options: Options) -> "Task":
        language = _common_language(pairs)
        target = target_for((program for pair in pairs for program in pair), options)
        assumptions = language.resolve(pairs, options.assumptions)
        index: dict[Program, int] = {}
        links = []
        for vertex, fragment in pairs:
            if vertex is None and Promise.NEW_VERTEX_PROGRAM in assumptions:
                stand_in = language.stand_in(fragment)
                vertex = stand_in.program if stand_in.is_usable else None
            first = None if vertex is None else index.setdefault(vertex, len(index))
            links.append(Link(first, index.setdefault(fragment, len(index))))
        group = Group(tuple(index), tuple(dict.fromkeys(links)))
        is_native = options.native and all(map(mesa_loads, pairs))
        return cls(pairs, links, group, language, target, assumptions, is_native)


def connected(pairs: Sequence[Programs], options: Options) -> list[list[int]]:
    """The indices of the pairs, in the sets that must be optimized together."""
    through_vertices = Promise.NEW_VERTEX_PROGRAM not in options.assumptions

    def shared(index: int) -> list[Hashable]:
        vertex, fragment = pairs[index]
        return [fragment, vertex] if vertex and through_vertices else [fragment]

    return connected_components(range(len(pairs)), shared)


def connected_components(
    items: Sequence[Item], keys: Callable[[Item], Iterable[Hashable]]
) -> list[list[Item]]:
    """The items in sets that are connected through shared keys, in their first order."""
    parent = list(range(len(items)))

    def find(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    first: dict[Hashable, int] = {}
    for index, item in enumerate(items):
        for key in keys(item):
            parent[find(index)] = find(first.setdefault(key, index))
    found = defaultdict(list)
    for index, item in enumerate(items):
        found[find(index)].append(item)
    return list(found.values())


def target_for(programs: Iterable[Program | None], options: Options) -> Target:
    present = [program for program in programs if program]
    if options.target:
        return options.target
    default = language_of(present[0]).default_target(present)
    return replace(default, edit_price=_EDIT_PRICE) if options.assumptions.prices_edits else default


def linked(programs: Sequence[Program], link: Link) -> Programs:
    return Programs(None if link.vertex is None else programs[link.vertex], programs[link.fragment])


def error_on(program: Program, message: str) -> ShaderError:
    return ShaderError.at(message, program.source, Span(program.span.start, program.span.start))


def warning_on(program: Program, message: str) -> Diagnostic:
    return Diagnostic.warning(message, program.source, Span(program.span.start, program.span.start))


def _common_language(pairs: Sequence[Programs]) -> Language:
    first = pairs[0].fragment
    for program in (program for pair in pairs for program in pair if program):
        if language_of(program).name != language_of(first).name:
            ours, theirs = program.language.upper(), first.language.upper()
            message = f"this is {ours}, but its partner {first.source.name} is {theirs}"
            raise error_on(program, message)
    return language_of(first)
