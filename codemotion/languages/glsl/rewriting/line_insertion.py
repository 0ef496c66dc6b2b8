"""GLSL's comments, and the placing of new lines among them."""

import re
from collections.abc import Sequence

from codemotion.source import Edit, Source, Span
from codemotion.source.layout import Layout

COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_HEADING = re.compile(r"(?:^[ \t]*//[^\r\n]*(?:\r\n?|\n))*\Z", re.MULTILINE)
_LONGEST_HEADING = 2000


def glsl_layout(source: Source) -> Layout:
    return Layout(source, "//", COMMENT)


def lines_before(source: Source, offset: int, lines: Sequence[str], indent: str = "") -> Edit:
    """Whole lines, so that they may be directives, in front of what starts at `offset`."""
    newline, start = source.newline_at(offset), source.line_at(offset).start
    text = "".join((indent * (line[:1] not in "#") + line) + newline for line in lines)
    if source.text[start:offset].strip():
        return Edit(Span(offset, offset), newline + text)
    return Edit(Span(start, start), text)


def above_heading(source: Source, offset: int) -> int:
    """Where the line comments start that stand right above the line at `offset`."""
    start = source.line_at(offset).start
    if source.text[start:offset].strip():
        return offset
    heading = _HEADING.search(source.text, max(0, start - _LONGEST_HEADING), start)
    return heading.start() if heading and "*/" not in heading.group() else offset
