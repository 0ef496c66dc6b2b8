"""Counts the rows that variables take, by the packing algorithm of GLSL ES 1.00, appendix A.7.

A row has four columns. Vectors are never split, and an array or a matrix takes the same columns
of consecutive rows.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from codemotion.languages.glsl.types import Base, Type


class Block(NamedTuple):
    columns: int
    rows: int


SCALAR = Block(1, 1)


def blocks_of(type_: Type, repeats: int = 1, *, square: bool = False) -> Iterator[Block]:
    """Samplers take none. With `square`, a matrix is as large as the square one that holds it."""
    if type_.element:
        yield from blocks_of(type_.element, repeats * type_.length, square=square)
    elif type_.base is Base.STRUCT:
        for _, member in type_.fields:
            yield from blocks_of(member, repeats, square=square)
    elif type_.base is not Base.SAMPLER:
        width, height = type_.rows, type_.columns
        if square and type_.is_matrix:
            width = height = max(width, height)
        takes_whole_rows = type_.is_matrix and width == 2
        yield Block(4 if takes_whole_rows else width, height * repeats)


def rows_by_area(blocks: Iterable[Block]) -> int:
    """The rows that they would take with no gap between them."""
    return -(-sum(block.columns * block.rows for block in blocks) // 4)


def rows_needed(blocks: Iterable[Block]) -> int:
    ordered = sorted(blocks, reverse=True)
    least = max([rows_by_area(ordered), *(block.rows for block in ordered)])
    # Scalars come last and fill any gap, so it is enough that they are in the area.
    larger = [block for block in ordered if block != SCALAR]
    return next(rows for rows in count(least) if _fits(larger, rows))


def _fits(blocks: Sequence[Block], rows: int) -> bool:
    """What is free in a column is always one stretch, so its length is all there is to know."""
    free = [rows] * 4
    for columns, length in blocks:
        if columns == 1:
            places = [range(n, n + 1) for n in sorted(range(4), key=free.__getitem__)]
        else:
            places = [range(columns), range(2, 4)] if columns == 2 else [range(columns)]
        place = next((each for each in places if free[each.start] >= length), None)
        if place is None:
            return False
        for column in place:
            free[column] -= length
    return True
