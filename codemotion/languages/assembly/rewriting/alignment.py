"""Keeps the author's columns straight when operands change their width.

    TEX left,   left, texture[0], 2D;          TEX left,   fragment.texcoord[1], texture[0], 2D;
    TEX centre, uv,   texture[0], 2D;          TEX centre, uv,                   texture[0], 2D;

A column is an operand or a comment that starts at one place in all of a run of lines, where the
author padded at least one of them to get it there.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from codemotion.languages.assembly.program import Instruction
from codemotion.source import Edit, Span
from codemotion.source.layout import Layout

_COMMENT = -1  # in place of an operand's number
_TAB = 4


class _AlignedLine(NamedTuple):
    start: int  # of the line
    gaps: dict[int, Span]  # the blanks in front of each operand, and of the comment
    edits: list[Edit]


def realigned(
    layout: Layout, instructions: Sequence[Instruction], edits: Mapping[Span, list[Edit]]
) -> Iterator[Edit]:
    """`edits` are those within each instruction that stays in its place."""
    source, last_line = layout.source, 0
    runs: list[list[_AlignedLine]] = []
    for each in instructions:
        if not each.span or not (line := source.line_at(each.span.start)).end >= each.span.end:
            continue
        if source.text[line.start : each.span.start].strip():
            continue
        number = source.locate(line.start).line
        runs += [[]] * (not runs or number != last_line + 1)
        last_line = number
        if each.span in edits:
            runs[-1].append(
                _AlignedLine(line.start, _gaps(layout, each.span), list(edits[each.span]))
            )
    for rows in (run for run in runs if any(row.edits for row in run)):
        yield from _straightened(source.text, rows)


def _gaps(layout: Layout, span: Span) -> dict[int, Span]:
    text = layout.source[span]
    outside_braces = re.finditer(r"\{[^}]*\}|,([ \t]+)", text)
    found = [match.span(1) for match in outside_braces if match[1]]
    gaps = {n: Span(span.start + a, span.start + b) for n, (a, b) in enumerate(found)}
    if comment := layout.trailing_comment(span.end):
        gaps[_COMMENT] = Span(span.end, span.end + len(comment) - len(comment.lstrip()))
    return gaps


def _width(text: str, row: _AlignedLine, end: int, edits: Sequence[Edit] = ()) -> int:
    spelled, done = "", row.start
    for span, new in sorted(edit for edit in edits if edit.span.end <= end):
        spelled, done = spelled + text[done : span.start] + new, span.end
    return len((spelled + text[done:end]).expandtabs(_TAB))


def _columns(
    text: str, rows: Sequence[_AlignedLine]
) -> Iterator[tuple[int, list[tuple[_AlignedLine, Span]]]]:
    """From left to right, each with where it was and with the gap in front of it in each row."""
    for key in [*sorted({key for row in rows for key in row.gaps} - {_COMMENT}), _COMMENT]:
        every = ((row, row.gaps[key]) for row in rows if key in row.gaps)
        for column, run in groupby(every, lambda cell: _width(text, cell[0], cell[1].end)):
            cells = list(run)
            if len(cells) > 1 and any(text[gap.start : gap.end] != " " for _, gap in cells):
                yield column, cells


def _straightened(text: str, rows: Sequence[_AlignedLine]) -> Iterator[Edit]:
    for column, cells in _columns(text, rows):
        is_touched = any(
            span.start < gap.end and gap.start < span.end
            for row, gap in cells
            for span, _ in row.edits
        )
        if is_touched or len({_width(text, row, gap.end, row.edits) for row, gap in cells}) == 1:
            continue
        changed = [(row, gap) for row, gap in cells if row.edits]
        # If most lines are untouched, the others come as near to their column as they can.
        if 2 * len(changed) > len(cells):
            changed = cells
            column = 1 + max(_width(text, row, gap.start, row.edits) for row, gap in cells)
        for row, gap in changed:
            edit = Edit(gap, " " * max(1, column - _width(text, row, gap.start, row.edits)))
            row.edits.append(edit)
            yield edit
