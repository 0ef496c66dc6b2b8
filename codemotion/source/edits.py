"""Changes to a text, each naming the characters that it replaces."""

from collections.abc import Iterable
from typing import NamedTuple

from codemotion.source.text import Span


class Edit(NamedTuple):
    span: Span
    text: str


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Edits must not overlap. Insertions at one place keep their order."""
    pieces: list[str] = []
    done = 0
    for span, replacement in sorted(edits, key=lambda edit: edit.span):
        assert span.start >= done, "edits overlap"
        pieces += text[done : span.start], replacement
        done = span.end
    return "".join(pieces) + text[done:]


def edited_offset(offset: int, edits: Iterable[Edit]) -> int:
    """Where an offset that no edit spans is afterwards. Text inserted there comes before it."""
    return offset + sum(len(new) - (end - start) for (start, end), new in edits if end <= offset)


def original_offset(offset: int, edits: Iterable[Edit]) -> int:
    """Where an offset of the edited text was before; new text maps to what it replaced."""
    growth = 0
    for span, replacement in sorted(edits, key=lambda edit: edit.span):
        if offset < span.start + growth:
            break
        if offset < span.start + growth + len(replacement):
            return span.start
        growth += len(replacement) - (span.end - span.start)
    return offset - growth
