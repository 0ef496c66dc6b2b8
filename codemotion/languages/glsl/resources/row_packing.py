"""Counts the rows that variables take, by the packing algorithm of GLSL ES 1.00, appendix A.7.

A row has four columns. Vectors are never split, and an array or a matrix takes the same columns
of consecutive rows.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from codemotion.languages.glsl.types import Base, GlslType


class Rectangle(NamedTuple):
    columns: int
    rows: int


SCALAR = Rectangle(1, 1)


def rectangles_of(
    type_: GlslType, repeats: int = 1, *, square: bool = False
) -> Iterator[Rectangle]:
    """Samplers take none. With `square`, a matrix is as large as the square one that holds it."""
    if type_.element:
        yield from rectangles_of(type_.element, repeats * type_.length, square=square)
    elif type_.base is Base.STRUCT:
        for _, member in type_.fields:
            yield from rectangles_of(member, repeats, square=square)
    elif type_.base is not Base.SAMPLER:
        width, height = type_.rows, type_.columns
        if square and type_.is_matrix:
            width = height = max(width, height)
        takes_whole_rows = type_.is_matrix and width == 2
        yield Rectangle(4 if takes_whole_rows else width, height * repeats)


def rows_by_area(rectangles: Iterable[Rectangle]) -> int:
    """The rows that they would take with no gap between them."""
    return -(-sum(rectangle.columns * rectangle.rows for rectangle in rectangles) // 4)


def rows_needed(rectangles: Iterable[Rectangle]) -> int:
    ordered = sorted(rectangles, reverse=True)
    least = max([rows_by_area(ordered), *(rectangle.rows for rectangle in ordered)])
    # Scalars come last and fill any gap, so it is enough that they are in the area.
    larger = [rectangle for rectangle in ordered if rectangle != SCALAR]
    return next(rows for rows in count(least) if _fits(larger, rows))


def _fits(rectangles: Sequence[Rectangle], rows: int) -> bool:
    """The free rows of a column are always contiguous, so only their number is kept."""
    free = [rows] * 4
    for columns, length in rectangles:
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
