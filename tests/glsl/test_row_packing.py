"""GLSL ES 1.00's packing of varyings, on cases worked out by hand."""

import pytest

from codemotion.languages.glsl.resources.row_packing import rectangles_of, rows_needed
from codemotion.languages.glsl.types import FLOAT, Base, array, matrix, vector

VEC2, VEC3, VEC4 = (vector(Base.FLOAT, rows) for rows in (2, 3, 4))


@pytest.mark.parametrize(
    ("types", "rows"),
    [
        ([], 0),
        ([VEC2] * 16, 8),
        ([VEC3] * 4, 4),
        ([VEC3, FLOAT], 1),
        ([VEC3, VEC2], 2),
        ([matrix(2, 2), FLOAT], 3),
        ([array(FLOAT, 16)], 16),
        ([array(VEC2, 3), array(VEC2, 3), VEC4], 4),
        ([matrix(3, 3), array(FLOAT, 3)], 3),
    ],
)
def test_rows(types, rows):
    assert rows_needed(block for each in types for block in rectangles_of(each)) == rows
