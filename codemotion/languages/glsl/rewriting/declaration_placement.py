"""Puts new global declarations where an author would: after the last of their kind.

A line may follow an old one that is compiled in just the same configurations. So a parameter joins
the `#ifdef PARAMETER_UNIFORM` that is there already. Other lines go in front of a function.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from codemotion.languages.glsl.preprocessing.if_groups import branches_around, branches_of
from codemotion.languages.glsl.preprocessing.lexer import split_file
from codemotion.languages.glsl.rewriting.host_guards import GuardedGroup
from codemotion.languages.glsl.rewriting.ifdef_generation import (
    Units,
    conditional,
    conditional_rows,
)
from codemotion.languages.glsl.rewriting.line_insertion import (
    glsl_layout,
    lines_before,
)
from codemotion.languages.glsl.rewriting.new_variables import Row
from codemotion.languages.glsl.rewriting.vertex_scope import words_in
from codemotion.languages.glsl.tree import Configuration, Storage, Unit, ordinary_span
from codemotion.source import Edit, Source, Span, Stage
from codemotion.source.text import C_COMMENT

_MACRO, _UNIFORM, _VARYING = range(3)
_HEADING = re.compile(r"^[ \t]*(?://|#[ \t]*(?:if|el|endif))", re.MULTILINE)


class DeclarationPlacer:
    def __init__(self, source: Source, units: Units, offset: int) -> None:
        """`units` compile the text at `offset`, and everything has to be declared by there."""
        self._source, self._units, self._offset = source, units, offset
        self._file = split_file(source)
        self._around = branches_around(self._file, offset)
        self._old: dict[tuple[int, Span], set[Configuration]] = defaultdict(set)
        for configuration, unit in units.items():
            for kind, span in _declarations(unit):
                if span.end < offset:
                    self._old[kind, span].add(configuration)

    def edits(
        self, rows: Iterable[Row], groups: Iterable[GuardedGroup] = (), last: Sequence[str] = ()
    ) -> list[Edit]:
        """`last` are whole lines that may depend on the rows."""
        after: dict[Span, list[str]] = defaultdict(list)
        left, in_order, structs = [], [], set[str]()
        for row in rows:
            lines = {line: self._anchor(line, row) for line in row.values()}
            structs.update(name for line in lines for name in re.findall(r"struct\s+(\w+)", line))
            if not all(structs.isdisjoint(words_in(line)) for line in lines):
                in_order.append(row)  # a struct must come before what has its type
            elif all(lines.values()):
                for line, anchor in lines.items():
                    after[anchor or Span(0, 0)].append(line)
            else:
                left.append(row)
        source, edits, own_groups = self._source, [], []
        for group in groups:
            if ends := self._ends_of(group):
                for anchor, lines_there in zip(ends, group.branches, strict=False):
                    after[anchor] += lines_there
            else:
                own_groups += group.lines
        for anchor, new in after.items():
            end = source.line_at(anchor.end).end
            next_line = end + len(source.newline_at(end))
            edits.append(
                lines_before(source, next_line, new, glsl_layout(source).indent_at(anchor.start))
            )
        plain = conditional_rows(left, self._units)
        rest = [*own_groups, *[""] * bool(own_groups and plain), *plain]
        typed = {c: [row[c] for row in in_order if c in row] for c in self._units}
        rest += conditional(typed, self._units)
        for line in last:  # a function has a blank line above it
            is_apart = rest and "}" in (
                C_COMMENT.sub("", each).rstrip()[-1:] for each in (line, rest[-1])
            )
            is_apart = is_apart or (rest and rest[-1] == "#endif" and line[:1] != "#")
            rest += ["", line] if is_apart else [line]
        if rest:
            edits.append(lines_before(source, self._offset, [*rest, ""]))
        return edits

    def _ends_of(self, new: GuardedGroup) -> list[Span]:
        """The last line of each branch, if the file has a group like this one."""
        for first in reversed(branches_of(self._file).values()):
            group, start = first.group, first.directive.span.start
            if first.directive.spelling != new.spelling or not group.end:
                continue
            kinds = [each.directive.name for each in group.branches[1:]]
            is_alike = kinds == ["else"] or not (kinds or new.branches[1])
            is_beside = start < self._offset and branches_around(self._file, start) == self._around
            if (
                is_alike
                and is_beside
                and self._means_the_same(group.end.span.end, "\n".join(new.branches[0]))
            ):
                ends = (len(self._source.text[: each.span.end].rstrip()) for each in group.branches)
                return [Span(end - 1, end) for end in ends]
        return []

    def _anchor(self, line: str, row: Row) -> Span | None:
        code = C_COMMENT.sub("", line).strip()
        kind = _MACRO if code[0] == "#" else _UNIFORM if code.startswith("uniform") else _VARYING
        wanted = {configuration for configuration, text in row.items() if text == line}
        found = (span for (k, span), have in self._old.items() if k == kind and have == wanted)
        latest_first = sorted(found, reverse=True)
        return next((span for span in latest_first if self._can_follow(span, code, wanted)), None)

    def _can_follow(self, anchor: Span, code: str, configurations: set[Configuration]) -> bool:
        source = self._source
        around = branches_around(self._file, anchor.start)
        is_conditional = len(configurations) < len(self._units)
        if around[: len(around) - is_conditional] != self._around:
            return False
        rest = source.text[anchor.end : source.line_at(anchor.end).end]
        if (rest.strip() and not glsl_layout(source).trailing_comment(anchor.end)) or (
            source.line_at(anchor.end).end >= self._offset
        ):
            return False
        if code[0] == "#":
            return self._belongs_with(code, source[anchor])
        return self._means_the_same(anchor.end, code)

    def _belongs_with(self, new: str, old: str) -> bool:
        """Not if the file's other stage has the new macro under another heading than the old."""
        parts = [part for part in _HEADING.split(self._source.text) if new in part]
        return not parts or any(old in part for part in parts)

    def _means_the_same(self, offset: int, code: str) -> bool:
        """It was spelled for the macros and the default precisions at the later place."""
        between = C_COMMENT.sub("", self._source.text[offset : self._offset])
        changed = re.findall(r"#\s*(?:define|undef)\s+(\w+)", between)
        return not re.search(r"\b(precision|include|struct)\b", between) and not any(
            word in changed for word in words_in(code)
        )


def _declarations(unit: Unit) -> Iterator[tuple[int, Span]]:
    passed = Storage.OUTPUT if unit.stage is Stage.VERTEX else Storage.INPUT
    yield from ((_MACRO, span) for span in unit.definitions.values())
    for declaration in unit.declarations:
        span = ordinary_span(declaration.place)
        for variable in (each.variable for each in declaration.declarators[:1]):
            if span and not variable.block and variable.name not in unit.open_text.names:
                if variable.storage is Storage.UNIFORM:
                    yield _UNIFORM, span
                elif variable.storage is passed:
                    yield _VARYING, span
