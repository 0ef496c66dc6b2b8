"""A text that was gathered from parts of a file, such as its string literals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from codemotion.source.text import Location, Source, Span


@dataclass(frozen=True, kw_only=True)
class MappedSource(Source):
    """Its places are reported as places in `host`."""

    host: Source = field(compare=False, repr=False)
    start: int  # in the host, which tells two equal shaders of one file apart
    # For each character and for the end. Text that the file does not hold maps to its neighbour.
    offsets: Sequence[int] = field(compare=False, repr=False)
    preamble: str = ""  # how the text starts, with what the file does not hold
    placeholders: tuple[str, ...] = ()  # for its holes, in order

    def origin(self, span: Span) -> tuple[Source, Span]:
        last = len(self.offsets) - 1
        start = self.offsets[min(span.start, last)]
        end = self.offsets[min(span.end - 1, last)] + 1 if span.end > span.start else start
        return self.host, Span(start, end)

    def locate(self, offset: int) -> Location:
        return self.host.locate(self.origin(Span(offset, offset))[1].start)

    def why_not_storable(self, text: str) -> str | None:
        if not text.startswith(self.preamble):
            return "a rewrite would change what the host puts in front"
        if self.placeholders and tuple(self.around_holes(text)[1::2]) != self.placeholders:
            return "a rewrite would copy, move or drop text that the program fills in"
        return None

    def around_holes(self, text: str) -> list[str]:
        """What follows the preamble: text and placeholders in turn."""
        text = text.removeprefix(self.preamble)
        names = sorted(self.placeholders, key=len, reverse=True)
        return re.split(f"({'|'.join(map(re.escape, names))})", text) if names else [text]
