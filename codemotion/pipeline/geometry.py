"""Shapes and windows of arrays, and what lies beyond their edges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BOUNDARIES = ("nearest", "reflect", "wrap", "constant")


class Boundary(NamedTuple):
    """What a tap outside a buffer reads, however far outside, with scipy.ndimage's names."""

    mode: str
    value: float = 0.0  # for `constant`; it may be NaN or infinite


class Shape(NamedTuple):
    rows: int
    columns: int
    channels: int


class Window(NamedTuple):
    """A rectangle of pixels. `bottom` and `right` are one past its end."""

    top: int
    bottom: int
    left: int
    right: int

    @classmethod
    def whole(cls, shape: Sequence[int]) -> "Window":
        return cls(0, shape[0], 0, shape[1])

    @property
    def size(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def aligned(self, side: int, within: Shape) -> "Window":
        """Grown until its edges are multiples of `side`."""
        top, left = self.top // side * side, self.left // side * side
        aligned = Window(top, round_up(self.bottom, side), left, round_up(self.right, side))
        return aligned.grown(0, 0, within)

    def grown(self, rows: int, columns: int, within: Shape) -> "Window":
        return Window(
            max(self.top - rows, 0),
            min(self.bottom + rows, within.rows),
            max(self.left - columns, 0),
            min(self.right + columns, within.columns),
        )


def remap(mode: str, indices: NDArray[np.intp], length: int) -> NDArray[np.intp]:
    """The pixel that each index along an axis reads, or -1 where it reads the constant."""
    if mode == "wrap":
        return indices % length
    if mode == "reflect":
        indices = indices % (2 * length)
        return np.minimum(indices, 2 * length - 1 - indices)
    inside = indices.clip(0, length - 1)
    return inside if mode == "nearest" else np.where(inside == indices, inside, -1)


def ceil_div(length: int, divisor: int) -> int:
    return -(-length // divisor)


def round_up(length: int, multiple: int) -> int:
    return ceil_div(length, multiple) * multiple
