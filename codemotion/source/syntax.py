"""What every reader needs from Lark: grammars, places of nodes, and errors in the user's terms."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from math import isinf
from typing import Any, TypeAlias

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from codemotion.source.diagnostics import ShaderError
from codemotion.source.limits import MAX_NUMBER_LENGTH
from codemotion.source.text import Source, Span
from codemotion.source.wording import one_of, quoted

# A Lark tree or token. The grammar fixes which one stands where, and a type cannot say so.
Node: TypeAlias = Any
# Puts the terminals that would have been accepted into the user's words.
Describe = Callable[[set[str]], list[str]]

_ESCAPED_BYTES = range(0xDC80, 0xDD00)  # how "surrogateescape" keeps what is not UTF-8


@cache
def load_grammar(name: str, *start: str) -> Lark:
    """The LALR parser of `grammars/<name>.lark`, built on first use."""
    grammar = files("codemotion.grammars").joinpath(f"{name}.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", start=list(start), maybe_placeholders=False)


@dataclass(frozen=True, slots=True)
class Passage:
    """The part of a file that went to Lark, whose positions count from `offset`."""

    source: Source
    offset: int

    def span(self, first: Node, last: Node = None) -> Span:
        """From the first token of `first` to the last token of `last`, or of `first` itself."""
        if last is None:
            last = first
        while isinstance(first, Tree):
            first = first.children[0]
        while isinstance(last, Tree):
            last = last.children[-1]
        return Span(self.offset + first.start_pos, self.offset + last.end_pos)

    def text(self, first: Node, last: Node = None) -> str:
        return self.source[self.span(first, last)]

    def error(self, message: str, first: Node, last: Node = None) -> ShaderError:
        return ShaderError.at(message, self.source, self.span(first, last))

    def expected(self, what: str, first: Node, last: Node = None) -> ShaderError:
        return self.error(f"expected {what}, found {quoted(self.text(first, last))}", first, last)

    def integer(self, number: Token) -> int:
        self._check_length(number)
        if not number.isdigit():
            raise self.expected("a whole number", number)
        return int(number)

    def float32(self, number: Token) -> float:
        """The nearest 32-bit float. Infinity is refused: no shader text could spell it again."""
        self._check_length(number)
        value = array("f", [float(number)])[0]
        if isinf(value):
            raise self.error(f"{quoted(number)} is too large for a 32-bit float", number)
        return value

    def parse(self, parser: Lark, text: str, describe: Describe, start: str | None = None) -> Node:
        try:
            return parser.parse(text, start)
        except UnexpectedInput as error:
            raise self.syntax_error(error, describe) from None

    def syntax_error(self, error: UnexpectedInput, describe: Describe) -> ShaderError:
        span = self.span_of_fault(error)
        if span.start == span.end:
            found = "the end of the text"
        elif isinstance(error, UnexpectedToken):
            found = quoted(self.source[span])
        else:
            found = _character(self.source[span])
        accepted = error.interactive_parser.accepts()  # type: ignore[no-untyped-call]
        # A parser that has its whole input already accepts nothing at all.
        message = f"expected {one_of(describe(accepted or {'$END'}))}, found {found}"
        return ShaderError.at(message, self.source, span)

    def span_of_fault(self, error: UnexpectedInput) -> Span:
        """The unexpected token or character. If the text ran out, the end of its last token."""
        if not isinstance(error, UnexpectedToken):
            start = self.offset + (error.pos_in_stream or 0)
            return Span(start, start + 1)
        if error.token.type == "$END":
            end = self.offset + (error.token.end_pos or 0)
            return Span(end, end)
        return self.span(error.token)

    def _check_length(self, number: Token) -> None:
        if len(number) > MAX_NUMBER_LENGTH:
            message = f"this number is longer than the limit of {MAX_NUMBER_LENGTH} characters"
            raise self.error(message, number)


def _character(character: str) -> str:
    """By its code, unless it is plain to see: a no-break space looks like any other."""
    code = ord(character)
    if code in _ESCAPED_BYTES:
        return f"the byte 0x{code & 0xFF:02X}"
    if character.isascii() and character.isprintable():
        return quoted(character)
    return f"the character U+{code:04X}"
