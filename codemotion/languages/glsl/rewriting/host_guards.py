"""Copies the `#ifdef` around a declaration, where a host's profile has settled that condition.

RetroArch always defines PARAMETER_UNIFORM, so its `#else` is not analysed. Authors keep that branch
working all the same, so a parameter takes its guard and its fallback `#define` along.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from codemotion.languages.glsl.preprocessing.if_groups import Branch, branches_around
from codemotion.languages.glsl.preprocessing.lexer import Directive, split_file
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
        if not guard or not self._is_settled(guard) or len(row) < len(units):
            return False
        directive, source = guard.directive, self._fragment.source
        new = GuardedGroup(source[directive.span], directive.spelling, ([], []))
        taken, other = self._groups.setdefault(directive.spelling, new).branches
        rows = self._rows.setdefault(directive.spelling, [])
        rows.append(row)
        taken[:] = conditional_rows(rows, units)
        if not self._has_fallback(name, units):
            other += self._commented(
                MovedLine(source[each.span], each.span.start)
                for branch in guard.group.branches[1:]
                for each in self._file.directives_in(branch.span)
                if _defines(each, name)
            )
        return True

    def _is_settled(self, branch: Branch) -> bool:
        first, *others = branch.group.branches
        names = {each.text for each in first.directive.arguments if each.kind == "name"}
        settled = self._fragment.reader.macro_table.fixed_by_host.keys()
        is_plain = branch is first and all(each.directive.name == "else" for each in others)
        return is_plain and bool(names := names - {"defined"}) and names <= settled

    def _has_fallback(self, name: str, units: Units) -> bool:
        file, main = split_file(self._vertex.source), next(iter(units.values())).main
        around = branches_around(file, main.span.start)
        return any(
            _defines(each, name) and branches_around(file, each.span.start)[:-1] == around
            for each in file.directives
        )


def _defines(directive: Directive, name: str) -> bool:
    return directive.name == "define" and [w.text for w in directive.arguments[:1]] == [name]
