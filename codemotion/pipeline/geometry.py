"""Shapes and windows of arrays with one to three axes, and what lies beyond their edges.

The axes are the planes, the rows and the columns, or the last one or two of those. Channels are not
an axis. A pixel is one place on the axes, in a volume too.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

BOUNDARIES = ("nearest", "reflect", "mirror", "wrap", "constant")
AXES = ("planes", "rows", "columns")
MAX_CHANNELS = 4
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)

Sides = tuple[int, ...]  # a number for each axis
T = TypeVar("T")


class Boundary(NamedTuple):
    """What a tap outside a buffer reads, however far outside, with scipy.ndimage's names."""

    modes: tuple[str, ...]  # for each axis
    value: float = 0.0  # for `constant`; it may be NaN or infinite


class Shape(NamedTuple):
    """Of pixels as a back end holds them."""

    sides: Sides
    channels: int
    dtype: np.dtype[Any] = FLOAT32

    @classmethod
    def of(cls, pixels: NDArray[Any]) -> "Shape":
        return cls(pixels.shape[:-1], pixels.shape[-1], pixels.dtype)

    @property
    def with_channels(self) -> tuple[int, ...]:
        return *self.sides, self.channels

    @property
    def pixels(self) -> int:
        return math.prod(self.sides)

    @property
    def pixel_bytes(self) -> int:
        return self.channels * self.dtype.itemsize

    def with_rows(self, rows: int) -> "Shape":
        """Of a volume. 0 leaves any shape as it is."""
        return self._replace(sides=(self.sides[0], rows, self.sides[2])) if rows else self

    def empty(self) -> NDArray[Any]:
        return np.empty(self.with_channels, self.dtype)


class ArrayLayout(NamedTuple):
    """How a job sees its arrays: how many of their dimensions are axes, and its precision."""

    ndim: int = 2
    dtype: np.dtype[Any] = FLOAT32

    def shape_of(self, array: Any) -> Shape:
        return Shape(tuple(array.shape[: self.ndim]), (*array.shape, 1)[self.ndim], self.dtype)


class Window(NamedTuple):
    """A box of pixels. `stop` is one past its end."""

    start: Sides
    stop: Sides

    @classmethod
    def whole(cls, shape: Shape) -> "Window":
        return cls((0,) * len(shape.sides), shape.sides)

    @property
    def size(self) -> Sides:
        return tuple(stop - start for start, stop in zip(*self, strict=True))

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(map(slice, *self))

    def relative_to(self, origin: Sides) -> "Window":
        return Window(*(tuple(a - b for a, b in zip(each, origin, strict=True)) for each in self))

    def grown(self, halo: Sides, within: Shape) -> "Window":
        axes = list(zip(*self, halo, within.sides, strict=True))
        return Window(
            tuple(max(start - reach, 0) for start, _, reach, _ in axes),
            tuple(min(stop + reach, side) for _, stop, reach, side in axes),
        )

    def in_volume(self) -> "Window":
        return Window(three_axes(self.start, 0), three_axes(self.stop, 1))


def three_axes(values: Sequence[T], missing: T) -> tuple[T, T, T]:
    """A line is one row, and a picture one plane."""
    planes, rows, columns = (missing, missing, missing, *values)[-3:]
    return planes, rows, columns


def remap(mode: str, indices: NDArray[np.intp], length: int) -> NDArray[np.intp]:
    """The pixel that each index along an axis reads, or -1 where it reads the constant."""
    if mode == "wrap":
        return indices % length
    if mode == "reflect":
        indices = indices % (2 * length)
        return np.minimum(indices, 2 * length - 1 - indices)
    if mode == "mirror":
        indices = indices % max(2 * length - 2, 1)
        return np.minimum(indices, 2 * length - 2 - indices)
    inside = indices.clip(0, length - 1)
    return inside if mode == "nearest" else np.where(inside == indices, inside, -1)


def ceil_div(length: int, divisor: int) -> int:
    return -(-length // divisor)


def round_up(length: int, multiple: int) -> int:
    return ceil_div(length, multiple) * multiple
