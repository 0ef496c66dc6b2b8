"""A file that is edited in passes, with the way back from each offset to the original's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from codemotion.source import Edit, Source, Span, apply_edits, edited_offset, original_offset
from codemotion.source.removal import Comments


@dataclass(frozen=True)
class EditedFile:
    original: Source
    passes: tuple[tuple[Sequence[Edit], Source], ...] = ()  # each with its result
    # Those that were taken out, by where their code started in the original.
    comments: Mapping[int, Comments] = field(default_factory=dict)

    @property
    def source(self) -> Source:
        return self.passes[-1][1] if self.passes else self.original

    def edited(self, edits: Sequence[Edit], taken: Mapping[int, Comments] = {}) -> "EditedFile":
        source = Source(apply_edits(self.source.text, edits), self.original.name)
        comments = {self.original_offset(at): each for at, each in taken.items() if any(each)}
        passes = (*self.passes, (edits, source))
        return replace(self, passes=passes, comments={**self.comments, **comments})

    def edited_as_it_was(self, edits: Sequence[Edit]) -> "EditedFile":
        """With edits to the original, at places that no pass has changed."""
        return self.edited([Edit(self.present_span(span), text) for span, text in edits])

    def present_span(self, span: Span) -> Span:
        start, end = span
        for edits, _ in self.passes:
            start, end = edited_offset(start, edits), edited_offset(end, edits)
        return Span(start, end)

    def original_offset(self, offset: int) -> int:
        for edits, _ in reversed(self.passes):
            offset = original_offset(offset, edits)
        return offset
