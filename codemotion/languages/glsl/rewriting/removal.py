"""Deletes whole statements and definitions, with the comments that were about them.

A comment at the end of a line is about that line. One above a paragraph is about the paragraph, and
goes only if all of it does. The comments are handed back, to be put where the code went.
"""

import re
from collections.abc import Container, Iterable
from typing import NamedTuple

from codemotion.languages.glsl.rewriting.line_insertion import (
    COMMENT,
    above_heading,
    glsl_layout,
    indent_at,
    trailing_comment,
)
from codemotion.source import Edit, Source, Span

_NEWLINE = r"(?:\r\n?|\n)"
_NEXT_IN_PARAGRAPH = re.compile(rf"[ \t]*{_NEWLINE}?[ \t]*")
_PARAGRAPH_END = re.compile(r"[\r\n}]|//|/\*|#\s*(else|elif|endif)|\Z")
_BLANK_LINES = re.compile(rf"(?:[ \t]*{_NEWLINE})+")
_OPENING = re.compile(r"(\{|\A|(?:\n|\r(?!\n))[ \t]*)[ \t]*(?:\r\n?|\n)\Z")


class Comments(NamedTuple):
    above: tuple[str, ...] = ()
    trailing: str = ""  # with the blanks in front of it


def remove(
    source: Source, spans: Iterable[Span], keeping: Container[int] = ()
) -> tuple[list[Edit], dict[int, Comments]]:
    """The edits, and the comments by where their code started. Those at `keeping` stay."""
    text, layout, taken = source.text, glsl_layout(source), {}
    ends = {span.start: span.end + len(trailing_comment(source, span.end)) for span in spans}
    for span in spans:
        line = source.line_at(span.start).start
        if span.start in keeping or text[line : span.start].strip():
            layout.delete(span)
            continue
        following = span.start
        while following in ends:
            gap = _NEXT_IN_PARAGRAPH.match(text, ends[following])
            assert gap
            following = gap.end()
        start = above_heading(source, span.start) if _PARAGRAPH_END.match(text, following) else line
        above = COMMENT.findall(text, min(start, line), span.end)
        taken[span.start] = Comments(tuple(above), trailing_comment(source, span.end))
        first = min(start, line) + len(indent_at(source, start))
        layout.delete(Span(first, ends[span.start]), with_comments=True)
    return _without_gaps(source, layout.edits()), taken


def _without_gaps(source: Source, edits: list[Edit]) -> list[Edit]:
    """A paragraph that goes takes one of the blank lines around it along."""
    text, merged = source.text, list[Edit]()
    for (start, end), new in sorted(edits):
        if merged and not new and not merged[-1].text and merged[-1].span.end == start:
            start = merged.pop().span.start
        blank = _BLANK_LINES.match(text, end)
        is_whole_lines = not new and source.line_at(end).start == end
        if is_whole_lines and blank and _OPENING.search(text, max(0, start - 200), start):
            end = blank.end()
        merged.append(Edit(Span(start, end), new))
    return merged
