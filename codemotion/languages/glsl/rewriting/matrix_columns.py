"""Spells the columns of a carried matrix with the author's matrices, rather than cell by cell.

A column is what the author's expression makes of a unit vector. So that of `M * (N * p) * gain`
is `M * N[0] * gain`.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from codemotion.ir.graph import Values
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.regrouping_rules import Applied, Kept, Part, Slow, parts_of
from codemotion.languages.glsl.rewriting.expression_printer import (
    ATOM,
    VectorTerm,
    float_type,
    infix,
)


class MatrixColumn(NamedTuple):
    values: Values  # in the first build
    expression: Applied  # as the author wrote it
    number: int


def matrix_columns(pair: LoweredPair) -> Iterator[MatrixColumn]:
    trace = pair.builds[0].trace
    for found in (form.found for form in pair.regrouped.values()):
        is_mix = any(isinstance(e, Applied) and e.operator == "mix" for e in parts_of(found.old))
        for part in () if is_mix else parts_of(found.new):
            if isinstance(part, Slow) and part.type.is_matrix:
                cells, rows = part.values[trace], part.type.rows
                for number in range(part.type.columns):
                    yield MatrixColumn(cells[number * rows :][:rows], found.old, number)


def column_term(
    column: MatrixColumn, operand: Callable[[Slow], VectorTerm | None]
) -> VectorTerm | None:
    """None if `operand` cannot spell one of the matrices."""
    size = len(column.values)

    def of(part: Part) -> VectorTerm | None:
        if isinstance(part, Kept):
            lanes = ("1.0" if lane == column.number else "0.0" for lane in range(size))
            return VectorTerm(f"{float_type(size)}({', '.join(lanes)})", (), size)
        if isinstance(part, Slow):
            return operand(part)
        left, right = part.operands
        if part.operator in "+-":  # the slow addend is no part of the matrix
            if not isinstance(left, Slow):
                return of(left)
            return None if part.operator == "-" else of(right)
        a, b = of(left), of(right)
        if a and left.type.is_matrix and isinstance(right, Kept):
            return VectorTerm(f"{{}}[{column.number}]", [(a, ATOM)], size)
        return a and b and infix(a, part.operator, b, size)

    return of(column.expression)
