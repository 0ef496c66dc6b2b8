"""Decodes one string literal. tree-sitter finds it and its interpolations; this reads escapes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from codemotion.embedded.grammars import Node
from codemotion.embedded.text import HOLE, SOFT_BREAK, Cell, Hole, Quoting, verbatim
from codemotion.source import Source, Span

_OPENING = re.compile(r'''[A-Za-z@8]*R"[^(\s]*\(|[A-Za-z@8]*#*(?:"""|\'\'\'|["'`])''')
_INTERPOLATIONS = frozenset(
    {"template_substitution", "interpolation", "interpolated_expression", "raw_str_interpolation"}
)
_LINE_END = r"\r\n?|\n"
_CODE = r"u\{[0-9a-fA-F]{1,5}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[0-7]{1,3}"
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "v": "\v", "b": "\b"}
_KOTLIN_NAME = r"\$[A-Za-z_]\w*"  # the grammar misses these in a string of one line


class Spelling(NamedTuple):
    quoting: Quoting
    special: str  # matches what does not stand for itself
    lead: str = ""  # what starts an escape


class DecodedLiteral(NamedTuple):
    quoting: Quoting | None
    span: Span  # inside the quotes
    cells: list[Cell]


def read_literal(node: Node, host: Source, family: str) -> DecodedLiteral:
    found = _OPENING.match(host.text, node.start_byte, node.end_byte)
    if not found:
        span = Span(node.start_byte, node.end_byte)
        return DecodedLiteral(None, span, [Cell(HOLE, *span, None, hole=Hole())])
    opening = found[0]
    if family != "c" and opening.endswith("("):  # Python's R"..." is no raw string of C++
        opening = opening[: opening.index('"') + 1]
    is_tagged_raw = host.text.endswith("String.raw", 0, node.start_byte)
    spelling = _spelling(opening, family, is_tagged_raw, host.newline_at(node.start_byte))
    quoting = spelling.quoting
    done, end = node.start_byte + len(opening), node.end_byte - len(quoting.closing)
    span = Span(done, end)
    cells: list[Cell] = []
    for child in node.named_children:
        if child.type in _INTERPOLATIONS:
            start, stop = _with_delimiters(child, host, spelling.lead)
            inner = child.named_children[-1:] if child.named_child_count == 1 else [None]
            cells += decoded(host, Span(done, start), spelling)
            cells.append(Cell(HOLE, start, stop, quoting, hole=Hole(*inner)))
            done = stop
    return DecodedLiteral(quoting, span, [*cells, *decoded(host, Span(done, end), spelling)])


def _with_delimiters(node: Node, host: Source, lead: str) -> Span:
    """Swift's grammar leaves the brackets out of an interpolation, and Kotlin's the dollar."""
    start, end = node.start_byte, node.end_byte
    if node.type in ("interpolated_expression", "raw_str_interpolation"):
        start = host.text.rindex(lead + "(", 0, start + len(lead) + 1)
        end = host.text.index(")", node.named_children[-1].end_byte) + 1
    return Span(start - host.text.startswith("$", start - 1, start), end)


def _spelling(opening: str, family: str, is_tagged_raw: bool, newline: str) -> Spelling:
    if opening.endswith("("):
        closing = ")" + opening[opening.index('"') + 1 : -1] + '"'
        return Spelling(Quoting(opening, closing, (), newline), "")
    quote = opening.lstrip("@8#" + "".join(filter(str.isalpha, opening)))
    prefix = opening.removesuffix(quote).lower()
    hashes = "#" * prefix.count("#")
    is_raw = is_tagged_raw or (family, quote) == ("kotlin", '"""')
    is_raw |= family == "python" and "r" in prefix
    lead = "" if is_raw else "\\" + hashes
    escapes = [("\\", "\\\\"), (quote[0], "\\" + quote[0])] if lead == "\\" else []
    escapes = escapes[: 1 + (len(quote) == 1)]
    special = [rf"{re.escape(lead)}(?:{_CODE}|{_LINE_END}|.)"] if lead else []
    if quote == "`" and lead:
        escapes.append(("${", "\\${"))
    elif family == "kotlin":
        escapes.append(("$", "\\$" if lead else "${'$'}"))
        special.append(_KOTLIN_NAME)
    elif family == "python" and "f" in prefix:
        escapes += ("{", "{{"), ("}", "}}")
        special.append(r"\{\{|\}\}")
    is_multiline = quote == "`" or len(quote) == 3
    newline = lead + "n" if lead and not is_multiline else newline
    return Spelling(
        Quoting(opening, quote + hashes, tuple(escapes), newline), "|".join(special), lead
    )


def decoded(host: Source, span: Span, spelling: Spelling) -> Iterator[Cell]:
    quoting, special, lead = spelling
    done = span.start
    # A carriage return and a line feed are one line end, whether they are escaped or not.
    pattern = re.compile(rf"\\r\\n|{special}" if lead == "\\" else special, re.DOTALL)
    for found in pattern.finditer(host.text, *span) if special else ():
        yield from verbatim(host, Span(done, found.start()), quoting)
        char = _character(found[0], lead)
        yield Cell(char, *found.span(), quoting, hole=Hole() if char == HOLE else None)
        done = found.end()
    yield from verbatim(host, Span(done, span.end), quoting)


def _character(spelled: str, lead: str) -> str:
    if not (lead and spelled.startswith(lead)):
        return HOLE if spelled[0] == "$" else spelled[0]
    code = spelled.removeprefix(lead)
    if code[0] in "\r\n":
        return SOFT_BREAK
    if code[0].isdigit() and code[0] < "8":
        char = chr(int(code, 8))
    elif code[0] in "ux" and code[1:]:
        char = chr(int(code[1:].strip("{}"), 16))
    else:
        char = " " if code == "s" else _LETTERS.get(code[0], code[0])
    return "\n" if char == "\r" else "?" if char in (HOLE, SOFT_BREAK) else char
