"""The value of a string, with the place in the host file of each of its characters.

- A *hole* is text that the program fills in as it runs, such as `${taps}` or `%d`.
- A *soft break* is a line end that the file has and the string does not, as between `"a;"` and
  `"b;"`. It is read as a newline wherever a blank would mean the same, so that the optimizer sees
  the lines that the author sees.
- A *gap* is host code between two characters of the string, such as `" + "`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from codemotion.source import Source, Span

# Decoding never gives these two, so they cannot be mistaken for an author's characters.
HOLE = "\udfff"
SOFT_BREAK = "\udffe"

_GLSL_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_ASSEMBLY_COMMENT = re.compile(r"#[^\n]*")
_ASSEMBLY_HEADER = re.compile(rf"[\s{SOFT_BREAK}]*!!(?:ARB[vf]p|[VF]P|NV[vf]p)\d")
_DIRECTIVE = r"#[^\n]*"
_SEPARATOR = re.compile(rf"[\s;,(){{}}\[\]{SOFT_BREAK}]")
_CHARACTER = re.compile(r"\r\n?|.", re.DOTALL)


@dataclass(frozen=True)
class Quoting:
    """How text is spelled at one place in a file."""

    opening: str = ""
    closing: str = ""
    escapes: tuple[tuple[str, str], ...] = ()  # replacements, made in this order
    newline: str = "\n"
    group: int = 0  # literals of two groups are never merged, as in `"a" + "b".trim()`

    def spell(self, text: str) -> str:
        for plain, escaped in self.escapes:
            text = text.replace(plain, escaped)
        return text


class Hole(NamedTuple):
    expression: Any = None  # the syntax node that fills it, if there is one
    known: Source | None = None  # what fills it, if that is a constant


class Cell(NamedTuple):
    """One character, and the part of the file that spells it."""

    char: str
    start: int
    end: int
    quoting: Quoting | None  # None outside any literal, where nothing can be inserted
    is_gap: bool = False  # it is spelled by the gap itself, as the separator of a joined array is
    hole: Hole | None = None


@dataclass(frozen=True, eq=False)
class HostText:
    host: Source
    cells: Sequence[Cell]
    has_fixed_count: bool = False  # the host counts its literals, as `glShaderSource` does

    @cached_property
    def value(self) -> str:
        """With `HOLE` for each hole, and a newline for each soft break."""
        return "".join(cell.char for cell in self.cells).replace(SOFT_BREAK, "\n")

    @cached_property
    def is_flat(self) -> bool:
        """Whether some line may run on into the next, so that a line comment would swallow it."""
        chars = {cell.char for cell in self.cells}
        return SOFT_BREAK in chars or "\n" not in chars

    @property
    def span(self) -> Span:
        return Span(self.cells[0].start, self.cells[-1].end) if self.cells else Span(0, 0)

    @property
    def holes(self) -> list[int]:
        return [at for at, cell in enumerate(self.cells) if cell.hole]

    def with_cells(self, cells: Iterable[Cell]) -> "HostText":
        return HostText(self.host, list(cells), self.has_fixed_count)

    def with_holes(self, found: Iterable[tuple[Span, Hole]]) -> "HostText":
        """Each span of the value becomes one hole. Of two that overlap, the first wins."""
        cells: list[Cell] = []
        done = 0
        for (start, end), hole in sorted(found, key=lambda each: each[0].start):
            if start >= done:
                first, last = self.cells[start], self.cells[end - 1]
                quoting = first.quoting if first.quoting == last.quoting else None
                cells += self.cells[done:start]
                cells.append(Cell(HOLE, first.start, last.end, quoting, hole=hole))
                done = end
        return self.with_cells([*cells, *self.cells[done:]])


def verbatim(host: Source, span: Span, quoting: Quoting) -> Iterator[Cell]:
    for found in _CHARACTER.finditer(host.text, *span):
        yield Cell("\n" if found[0][0] == "\r" else found[0], *found.span(), quoting)


def part_of(host: Source, span: Span) -> HostText:
    """Text that needs no quoting: a shader's own file, a section of one, or a script element."""
    quoting = Quoting(newline=host.newline_at(span.start))
    return HostText(host, list(verbatim(host, span, quoting)))


def is_assembly(value: str) -> bool:
    return bool(_ASSEMBLY_HEADER.match(value))


def comment_pattern(value: str) -> re.Pattern[str]:
    return _ASSEMBLY_COMMENT if is_assembly(value) else _GLSL_COMMENT


def without_false_breaks(cells: Sequence[Cell]) -> list[Cell]:
    """Drops the soft breaks at either end or beside a newline, and those that are no blank."""
    value = "".join(cell.char for cell in cells)
    if SOFT_BREAK not in value:
        return list(cells)
    one_line = re.compile(f"{comment_pattern(value).pattern}|{_DIRECTIVE}", re.DOTALL)
    dropped = {
        at
        for found in one_line.finditer(value)
        if not found[0].startswith("/*")
        for at in range(*found.span())
    }
    for run in re.finditer(f"{SOFT_BREAK}+", value):
        around = value[max(run.start() - 1, 0) : run.start()] + value[run.end() : run.end() + 1]
        if "\n" in around or len(around) < 2 or not _SEPARATOR.search(around):
            dropped.update(range(*run.span()))
    return [c for at, c in enumerate(cells) if c.char != SOFT_BREAK or at not in dropped]


def meaning(value: str) -> list[str]:
    """Equal for two shaders that differ only in their comments and in the size of their blanks."""
    code = comment_pattern(value).sub(" ", value)
    parts = re.split(r"^[ \t]*(#(?:\\\n|[^\n])*)", code, flags=re.MULTILINE)
    return [" ".join(part.split()) for part in parts]
