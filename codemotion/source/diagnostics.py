"""Errors and warnings, as values with a place in the text."""

from dataclasses import dataclass
from typing import Literal, Self

from codemotion.source.text import Location, Source, Span

_EXCERPT_REACH = 100


@dataclass(frozen=True)
class Diagnostic:
    """A message about some text. It holds its own excerpt, so it outlives the file."""

    severity: Literal["error", "warning"]
    message: str
    location: Location
    excerpt: str

    @classmethod
    def error(cls, message: str, source: Source, span: Span) -> Self:
        return cls("error", message, source.locate(span.start), _underline(source, span))

    @classmethod
    def warning(cls, message: str, source: Source, span: Span) -> Self:
        return cls("warning", message, source.locate(span.start), _underline(source, span))

    def __str__(self) -> str:
        return f"{self.location}: {self.severity}: {printable(self.message)}\n{self.excerpt}"


class ShaderError(Exception):
    """A fault in a user's shader. `str()` gives file:line:column, the line and a caret."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic
        self.message = diagnostic.message
        self.file, self.line, self.column = diagnostic.location

    @classmethod
    def at(cls, message: str, source: Source, span: Span) -> Self:
        return cls(Diagnostic.error(message, source, span))


def printable(text: str) -> str:
    """`text` with terminal controls and undecodable bytes shown as one placeholder each."""
    return "".join(char if char.isprintable() or char == "\t" else "?" for char in text)


def _underline(source: Source, span: Span) -> str:
    source, span = source.origin(span)
    line = source.line_at(span.start)
    shown = Span(
        max(line.start, span.start - _EXCERPT_REACH), min(line.end, span.start + _EXCERPT_REACH)
    )
    # Tabs are kept so that the caret lines up whatever the terminal's tab width.
    indent = "".join(c if c == "\t" else " " for c in source.text[shown.start : span.start])
    carets = "^" * max(1, min(span.end, shown.end) - span.start)
    return f"  {printable(source[shown])}\n  {indent}{carets}"
