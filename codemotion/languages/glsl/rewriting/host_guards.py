"""Copies the `#ifdef` around a declaration, where a host's profile has settled that condition.

A parameter takes its guard and its fallback `#define` along, so the other branch goes on working.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from codemotion.languages.glsl.linking.fallbacks import fallbacks_of, is_settled
from codemotion.languages.glsl.preprocessing.if_groups import branches_around
from codemotion.languages.glsl.preprocessing.lexer import split_file
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.rewriting.ifdef_generation import Units, conditional_rows
from codemotion.languages.glsl.rewriting.line_insertion import MovedLine
from codemotion.languages.glsl.rewriting.new_variables import Row


class GuardedGroup(NamedTuple):
    directive: str  # as written
    spelling: str  # to compare
    branches: tuple[list[str], list[str]]

    @property
    def lines(self) -> list[str]:
        taken, other = self.branches
        return [self.directive, *taken, *["#else"] * bool(other), *other, "#endif"]


class GuardedLines:
    def __init__(
        self,
        fragment: GlslShader,
        vertex: GlslShader,
        commented: Callable[[Iterable[MovedLine]], list[str]],
    ) -> None:
        self._fragment, self._vertex, self._commented = fragment, vertex, commented
        self._file = split_file(fragment.source)
        self._groups: dict[str, GuardedGroup] = {}
        self._rows: dict[str, list[Row]] = {}

    @property
    def groups(self) -> list[GuardedGroup]:
        return list(self._groups.values())

    @property
    def texts(self) -> list[str]:
        return [line for group in self.groups for line in group.lines]

    def takes(self, name: str, origin: int, row: Row, units: Units) -> bool:
        """Whether the declaration is such a one. `origin` is where the fragment shader has it."""
        guard = next(reversed(branches_around(self._file, origin)), None)
        if not guard or not is_settled(guard, self._fragment) or len(row) < len(units):
            return False
        directive, source = guard.directive, self._fragment.source
        new = GuardedGroup(source[directive.span], directive.spelling, ([], []))
        taken, other = self._groups.setdefault(directive.spelling, new).branches
        rows = self._rows.setdefault(directive.spelling, [])
        rows.append(row)
        taken[:] = conditional_rows(rows, units)
        if not fallbacks_of(name, self._vertex):
            other += self._commented(
                MovedLine(source[each.span], each.span.start)
                for each in fallbacks_of(name, self._fragment)
            )
        return True
