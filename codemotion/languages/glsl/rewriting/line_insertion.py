"""GLSL's comments, and the placing of new lines among them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from codemotion.languages.glsl.types import Base
from codemotion.source import Edit, Source, Span
from codemotion.source.layout import Layout

COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)
CONTINUATION = re.compile(r"[ \t]*\\(?:\r\n?|\n)[ \t]*")
_HEADING = re.compile(r"(?:^[ \t]*//[^\r\n]*(?:\r\n?|\n))*\Z", re.MULTILINE)
_LONGEST_HEADING = 2000


class MovedLine(NamedTuple):
    """A statement or a definition for the vertex shader. It may span several lines."""

    text: str
    origin: int = -1  # where the fragment shader's text starts that it is a copy of
    declares: Base | None = None  # the kind of its new variable, which may need `highp` in front


def glsl_layout(source: Source) -> Layout:
    return Layout(source, "//", COMMENT)


def lines_before(source: Source, offset: int, lines: Sequence[str], indent: str = "") -> Edit:
    """Whole lines, so that they may be directives, in front of what starts at `offset`."""
    newline, start = source.newline_at(offset), source.line_at(offset).start
    text = "".join(line + newline for line in indented(lines, indent))
    if source.text[start:offset].strip():
        return Edit(Span(offset, offset), newline + text)
    return Edit(Span(start, start), text)


def indented(lines: Sequence[str], indent: str) -> list[str]:
    """An item may hold several lines. Directives and blank lines are not indented."""
    single = (line for each in lines for line in each.split("\n"))
    return [indent * (line[:1] not in "#") + line for line in single]


def indent_at(source: Source, offset: int) -> str:
    line = source[source.line_at(offset)]
    return line[: len(line) - len(line.lstrip())]


def trailing_comment(source: Source, offset: int) -> str:
    """The comment that ends the line from `offset` on, with the blanks in front of it."""
    rest = source.text[offset : source.line_at(offset).end].rstrip()
    found = COMMENT.match(rest.lstrip())
    return rest if found and found[0] == rest.lstrip() and not rest.endswith("\\") else ""


def above_heading(source: Source, offset: int) -> int:
    """Where the line comments start that stand right above the line at `offset`."""
    start = source.line_at(offset).start
    if source.text[start:offset].strip():
        return offset
    heading = _HEADING.search(source.text, max(0, start - _LONGEST_HEADING), start)
    return heading.start() if heading and "*/" not in heading.group() else offset
