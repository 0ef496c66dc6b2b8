"""The value of an expression that builds a string: literals that are adjacent, added or joined."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from codemotion.embedded import syntax
from codemotion.embedded.c_macros import Stringized
from codemotion.embedded.grammars import Node
from codemotion.embedded.literals import read_literal
from codemotion.embedded.text import (
    HOLE,
    SOFT_BREAK,
    Cell,
    Hole,
    HostText,
    without_false_breaks,
)
from codemotion.source import Source
from codemotion.source.text import LINE_END

# These change only blanks, or the fields of a format, which are holes anyway.
_SAME_TEXT = frozenset(
    {"trim", "trimIndent", "trimMargin", "stripIndent", "strip", "lstrip", "format", "formatted"}
)
_JOINS = frozenset({"join", "joined", "joinToString"})
_ARRAY_MAKERS = frozenset({"listOf", "arrayOf", "asList", "of"})
_MARGIN = re.compile(r"(?<=\n)[ \t]*\|")
_MAIN = re.compile(rb"void\s+main\s*\(")


class _Piece(NamedTuple):
    """One literal, or one operand that is not."""

    cells: list[Cell]
    start: Cell  # empty cells at its two ends, inside the quotes
    end: Cell


@dataclass(frozen=True)
class StringReader:
    host: Source
    family: str
    stringized: Mapping[int, Stringized] = field(default_factory=dict)

    def is_string(self, node: Node) -> bool:
        """Whether it builds a string of which the file holds at least a part."""
        if node.type in syntax.LITERALS:
            return bool(node.is_named)
        if node.type == "concatenated_string" or syntax.operator_of(node) == "+":
            return any(map(self.is_string, syntax.summands(node)))
        if inner := self._same_text(node):
            return self.is_string(inner)
        return self._joined(node) is not None

    def text_of(self, node: Node) -> HostText:
        cells = self._piece(node).cells
        if node.start_byte not in self.stringized:
            cells = without_false_breaks(cells)
        return HostText(self.host, cells, has_fixed_count=node.type in syntax.ARRAYS)

    def _piece(self, node: Node) -> _Piece:
        node = syntax.unwrapped(node)
        if node.type in syntax.LITERALS:
            return self._literal(node)
        if joined := self._joined(node):
            return self._concatenated(*joined)
        if (inner := self._same_text(node)) and self.is_string(inner):
            return self._regrouped(self._piece(inner), node)
        if (parts := syntax.summands(node))[1:] and self.is_string(node):
            return self._concatenated(parts, "")
        start, end = (Cell("", at, at, None) for at in (node.start_byte, node.end_byte))
        return _Piece([Cell(HOLE, start.start, end.end, None, hole=Hole(node))], start, end)

    def _literal(self, node: Node) -> _Piece:
        if macro := self.stringized.get(node.start_byte):
            cells = macro.cells(self.host)
            return _Piece(cells, cells[0]._replace(char=""), cells[-1]._replace(char=""))
        quoting, span, cells = read_literal(node, self.host, self.family)
        return _Piece(cells, *(Cell("", at, at, quoting) for at in span))

    def _concatenated(self, parts: Sequence[Node], separator: str) -> _Piece:
        pieces = list(map(self._piece, parts))
        cells = list(pieces[0].cells)
        for left, right in pairwise(pieces):
            gap = left.end._replace(start=left.end.end, end=right.start.start, is_gap=True)
            if separator == "\n":
                cells.append(gap._replace(char="\n"))
            else:
                cells += [gap._replace(char=" ", end=gap.start, is_gap=False)] if separator else []
                if LINE_END.search(self.host.text, gap.start, gap.end):
                    cells.append(gap._replace(char=SOFT_BREAK))
            cells += right.cells
        return _Piece(cells, pieces[0].start, pieces[-1].end)

    def _regrouped(self, piece: _Piece, node: Node) -> _Piece:
        def regrouped(cell: Cell) -> Cell:
            return cell._replace(quoting=cell.quoting and groups[cell.quoting])

        cells = piece.cells
        quotings = {cell.quoting for cell in (*cells, piece.start, piece.end)}
        groups = {each: replace(each, group=node.end_byte) for each in quotings if each}
        if (call := syntax.call_of(node)) and call.method == "trimMargin":
            margins = _MARGIN.finditer("".join(cell.char for cell in cells))
            dropped = {at for margin in margins for at in range(*margin.span())}
            cells = [cell for at, cell in enumerate(cells) if at not in dropped]
        return _Piece(list(map(regrouped, cells)), regrouped(piece.start), regrouped(piece.end))

    def _same_text(self, node: Node) -> Node | None:
        """The operand of an operation that leaves a shader as it is."""
        if self.family == "python" and syntax.operator_of(node) == "%":
            return syntax.unwrapped(syntax.parts_of(node)[0])
        if not (call := syntax.call_of(node)):
            return None
        if call.method in _SAME_TEXT and call.receiver:
            return syntax.unwrapped(call.receiver)
        if call.name in ("std.string", "textwrap.dedent") and len(call.items) == 1:
            return syntax.unwrapped(call.items[0].value)
        return None

    def _joined(self, node: Node) -> tuple[list[Node], str] | None:
        """The elements of an array that is joined, and the separator."""
        if node.type == "initializer_list":
            return (parts, "") if self._is_one_source(parts := syntax.parts_of(node)) else None
        call = syntax.call_of(node)
        if not (call and call.method in _JOINS and call.receiver and call.items):
            return None
        operands = [syntax.unwrapped(call.receiver), *(item.value for item in call.items)]
        if call.name == "String.join":
            separator, *parts = operands[1:]
        else:
            separator, *parts = operands[:2] if self.family == "python" else operands[1::-1]
        maker = syntax.call_of(parts[0]) if len(parts) == 1 else None
        if maker and maker.method in _ARRAY_MAKERS:
            parts = [item.value for item in maker.items]
        elif len(parts) == 1:
            parts = syntax.parts_of(parts[0]) if parts[0].type in syntax.ARRAYS else []
        if separator.type not in syntax.LITERALS or not any(map(self.is_string, parts)):
            return None
        value = "".join(cell.char for cell in self._literal(separator).cells)
        return (parts, value) if value in ("", " ", "\n") else None

    def _is_one_source(self, parts: Sequence[Node]) -> bool:
        """Whether an array in C holds the lines of one shader, as `glShaderSource` takes them."""
        if len(parts) < 2 or not all(map(self.is_string, parts)):
            return False
        has_one_main = sum(bool(_MAIN.search(part.text)) for part in parts) == 1
        return has_one_main and all(part.text.endswith((b'\\n"', b'""')) for part in parts[:-1])
