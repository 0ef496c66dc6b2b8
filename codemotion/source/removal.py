"""Deletes whole statements, with the comments that were about them.

A comment at the end of a line is about that line. One above a paragraph is about the paragraph, and
goes only if all of it does, or if it is plainly about the part that does. The comments are handed
back, to be put where the code went, and so is a copy of a heading that is about both parts.
One that holds a switch stays, since it acts where it stands.
"""

import re
from collections.abc import Callable, Collection, Container
from enum import Enum, auto
from typing import NamedTuple

from codemotion.source.layout import Layout
from codemotion.source.text import LINE_END, Span

_TO_NEXT_LINE = re.compile(r"[ \t]*(?:\r\n?|\n)?[ \t]*")
_BLOCK_ABOVE = re.compile(r"(?<=[\r\n])[ \t]*(/\*(?:(?!\*/).)*\*/)[ \t]*(?:\r\n?|\n)\Z", re.DOTALL)
_LONGEST_BLOCK = 240
_PARAGRAPH_END = re.compile(r"[\r\n}]|#\s*(else|elif|endif)\b|END\b|\Z")


class Comments(NamedTuple):
    above: tuple[str, ...] = ()
    trailing: str = ""  # with the blanks in front of it
    shared: tuple[str, ...] = ()  # a heading that also stays, so that this copy may be dropped


class Topic(Enum):
    """What a heading is about, when the first statements of its paragraph go."""

    FIRST = auto()
    REST = auto()
    BOTH = auto()


def remove(
    layout: Layout,
    spans: Collection[Span],
    keeping: Container[int] = (),
    topic_of: Callable[[str, Span], Topic] = lambda *_: Topic.REST,
) -> dict[int, Comments]:
    """Returns the comments by where their code started. Those of code at `keeping` stay.

    `topic_of` takes a heading, and the first statements of its paragraph.
    """
    source, taken = layout.source, {}
    ends = {span.start: span.end + len(layout.trailing_comment(span.end)) for span in spans}
    for span in spans:
        line = source.line_at(span.start).start
        commented = layout.with_trailing_comment(span)
        has_open_comment = commented.end > ends[span.start]  # one that does not end the line
        shares_line = source.text[line : span.start].strip()
        if span.start in keeping or shares_line or has_open_comment or layout.has_switch(commented):
            layout.delete(span)
            continue
        following = span.start
        while following in ends:
            gap = _TO_NEXT_LINE.match(source.text, ends[following])
            assert gap
            following = gap.end()
        is_last = _PARAGRAPH_END.match(source.text, following) or layout.is_comment_at(following)
        is_last = is_last or source[span].endswith("}")  # a function or a block is a paragraph
        start = min(_heading_start(layout, span), line)
        shared: tuple[str, ...] = ()
        if start < line and not is_last:
            topic = topic_of(source.text[start:line], Span(span.start, following))
            shared = _dedented(layout, Span(start, line)) if topic is Topic.BOTH else ()
            start = start if topic is Topic.FIRST else line
        above = _dedented(layout, Span(start, span.end))
        taken[span.start] = Comments(above, layout.trailing_comment(span.end), shared)
        start += len(layout.indent_at(start))
        layout.delete(Span(start, ends[span.start]), with_comments=True)
    return taken


def _dedented(layout: Layout, span: Span) -> tuple[str, ...]:
    """The comments there."""
    indent = layout.indent_at(span.start)
    return tuple(
        "\n".join(part.removeprefix(indent) for part in LINE_END.split(each))
        for each in layout.comments_in(span)
    )


def _heading_start(layout: Layout, code: Span) -> int:
    """A block comment heads a statement or a function. Above anything else it may be a licence."""
    text, line = layout.source.text, layout.source.line_at(code.start).start
    is_headed = line < code.start or layout.source[code].endswith("}")
    block = _BLOCK_ABOVE.search(text, max(0, line - _LONGEST_BLOCK), line)
    if is_headed and block and layout.comments_in(Span(0, line))[-1:] == [block[1]]:
        return line if layout.has_switch(Span(*block.span())) else block.start()
    return layout.above_heading(code.start)
