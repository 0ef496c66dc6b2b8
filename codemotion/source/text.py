"""A file's text, and places in it."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self

C_COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)
LINE_END = re.compile(r"\r\n?|\n")


class Stage(StrEnum):
    VERTEX = "vertex"
    FRAGMENT = "fragment"


class Span(NamedTuple):
    """The characters `text[start:end]`."""

    start: int
    end: int


class Location(NamedTuple):
    """A place as an editor shows it; lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Source:
    """The whole text of a file, which may hold several programs."""

    text: str
    name: str = "<shader>"

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> Self:
        return cls(data.decode("utf-8", "surrogateescape"), name)

    def to_bytes(self) -> bytes:
        return self.encode(self.text)

    def encode(self, text: str) -> bytes:
        """An edited text, as the file would hold it. Bytecode's text is its listing."""
        return text.encode("utf-8", "surrogateescape")

    def __getitem__(self, span: Span) -> str:
        return self.text[span.start : span.end]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.text))]

    def locate(self, offset: int) -> Location:
        line = bisect_right(self._line_starts, offset)
        return Location(self.name, line, offset - self._line_starts[line - 1] + 1)

    def origin(self, span: Span) -> tuple["Source", Span]:
        """The file that a user would open to see the span, and the span there."""
        return self, span

    def why_not_storable(self, text: str) -> str | None:
        """Why an edited text could not take the place of this one."""
        return None

    def line_at(self, offset: int) -> Span:
        """The line that holds `offset`, without its line end."""
        start = self._line_starts[bisect_right(self._line_starts, offset) - 1]
        ending = LINE_END.search(self.text, start)
        return Span(start, ending.start() if ending else len(self.text))

    def newline_at(self, offset: int) -> str:
        """The line end in use near `offset`, for new lines to match."""
        ending = LINE_END.search(self.text, offset) or LINE_END.search(self.text)
        return ending.group() if ending else "\n"
