"""GLSL's comments, and the placing of new lines among them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from codemotion.languages.glsl.preprocessing.lexer import SWITCH_LINE, Directive, split_file
from codemotion.languages.glsl.tree import Expansion
from codemotion.languages.glsl.types import Base
from codemotion.source import Edit, Source, Span
from codemotion.source.layout import Layout
from codemotion.source.text import C_COMMENT

CONTINUATION = re.compile(r"[ \t]*\\(?:\r\n?|\n)[ \t]*")


class MovedLine(NamedTuple):
    """A statement or a definition for the vertex shader. It may span several lines."""

    text: str
    origin: int = -1  # where the fragment shader's text starts that it is a copy of
    declares: Base | None = None  # the kind of its new variable, which may need `highp` in front


def glsl_layout(source: Source) -> Layout:
    return Layout(source, ("//",), C_COMMENT, SWITCH_LINE)


def definition_of(use: Expansion, source: Source) -> Directive:
    return next(each for each in split_file(source).directives if each.span.end >= use.body.end)


def has_comment(definition: Directive) -> bool:
    """At the end of its line, or ending the line above."""
    source, (start, end) = definition.source, definition.span
    layout, line = glsl_layout(source), source.line_at(start).start
    above = source[source.line_at(line - 1)].rstrip() if line else ""
    return bool(
        layout.trailing_comment(end) or layout.above_heading(start) < line or above.endswith("*/")
    )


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
