"""Deletes whole statements, with the comments that were about them.

A comment at the end of a line is about that line. One above a paragraph is about the paragraph, and
goes only if all of it does. The comments are handed back, to be put where the code went.
"""

import re
from collections.abc import Collection, Container
from typing import NamedTuple

from codemotion.source.layout import Layout
from codemotion.source.text import Span

_TO_NEXT_LINE = re.compile(r"[ \t]*(?:\r\n?|\n)?[ \t]*")
_PARAGRAPH_END = re.compile(r"[\r\n}]|#\s*(else|elif|endif)\b|END\b|\Z")


class Comments(NamedTuple):
    above: tuple[str, ...] = ()
    trailing: str = ""  # with the blanks in front of it


def remove(
    layout: Layout, spans: Collection[Span], keeping: Container[int] = ()
) -> dict[int, Comments]:
    """Returns the comments by where their code started. Those of code at `keeping` stay."""
    source, taken = layout.source, {}
    ends = {span.start: span.end + len(layout.trailing_comment(span.end)) for span in spans}
    for span in spans:
        line = source.line_at(span.start).start
        if span.start in keeping or source.text[line : span.start].strip():
            layout.delete(span)
            continue
        following = span.start
        while following in ends:
            gap = _TO_NEXT_LINE.match(source.text, ends[following])
            assert gap
            following = gap.end()
        is_last = _PARAGRAPH_END.match(source.text, following) or layout.is_comment_at(following)
        is_last = is_last or source[span].endswith("}")  # a function or a block is a paragraph
        start = min(layout.above_heading(span.start), line) if is_last else line
        above = layout.comments_in(Span(start, span.end))
        taken[span.start] = Comments(tuple(above), layout.trailing_comment(span.end))
        start += len(layout.indent_at(start))
        layout.delete(Span(start, ends[span.start]), with_comments=True)
    return taken
