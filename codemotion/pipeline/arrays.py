"""Checks users' arrays, and converts their pixels to and from float32."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from codemotion.pipeline.backends.base import Pixels
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.geometry import Shape, Window

Array = Any  # has a shape and a NumPy dtype, and takes slices: ndarray, memmap, Zarr and the like
_RESULT_DTYPES = tuple(map(np.dtype, (np.uint8, np.uint16, np.float16, np.float32)))


def checked(given: object, what: str = "the input") -> Array:
    if isinstance(given, np.ma.MaskedArray):
        raise PipelineError(f"{what} is a masked array: fill it first, with NaN for instance")
    array: Array = given
    if not isinstance(getattr(array, "dtype", None), np.dtype) or isinstance(array, np.matrix):
        try:
            array = np.asarray(given)
        except (TypeError, ValueError) as error:
            raise PipelineError(f"{what} is not an array: {error}") from None
    if array.dtype.kind not in "buif":
        raise PipelineError(f"{what} must hold real numbers, not {array.dtype}")
    shape = tuple(array.shape)
    if len(shape) not in (2, 3) or max(shape[2:], default=1) > 4:
        raise PipelineError(
            f"{what} must be (rows, columns) or (rows, columns, 1 to 4 channels), not {shape}"
        )
    if not all(side > 0 for side in shape):
        raise PipelineError(f"{what} is empty or of unknown size: its shape is {shape}")
    return array


def shape_of(array: Array) -> Shape:
    return Shape(*(*array.shape, 1)[:3])


def common_shape(arrays: Sequence[Array]) -> Shape:
    """That of the first. A further input with one channel serves every channel."""
    shape = shape_of(arrays[0])
    for number, array in enumerate(arrays[1:], 2):
        if shape_of(array) not in (shape, shape._replace(channels=1)):
            raise PipelineError(
                f"input {number} has shape {array.shape}, but the first has {arrays[0].shape}"
            )
    return shape


def result_dtype(first: Array, asked: Any) -> np.dtype[Any]:
    if asked is None:
        native: np.dtype[Any] = first.dtype.newbyteorder("=")
        return native if native in _RESULT_DTYPES else np.dtype(np.float32)
    try:
        dtype: np.dtype[Any] = np.dtype(asked)
    except TypeError:
        raise PipelineError(f"{asked!r} is not a dtype") from None
    if dtype.kind != "f" and dtype.newbyteorder("=") not in _RESULT_DTYPES:
        raise PipelineError(f"a result can be uint8, uint16 or a float, not {dtype}")
    return dtype


def as_pixels(array: Array, shape: Shape) -> Pixels | None:
    """The array itself, if a back end can use it as it is."""
    if not isinstance(array, np.ndarray) or array.dtype != np.float32 or shape_of(array) != shape:
        return None
    is_contiguous = array.flags.c_contiguous and array.flags.aligned
    return np.asarray(array).reshape(shape) if is_contiguous else None


def gather(array: Array, window: Window, pixels: Pixels) -> Pixels:
    """Fills `pixels` from the window, which wraps around where it passes the array's edge."""
    rows = _wrapped_slices(window.top, window.bottom, array.shape[0])
    columns = _wrapped_slices(window.left, window.right, array.shape[1])
    for (from_rows, to_rows), (from_columns, to_columns) in product(rows, columns):
        piece = np.asarray(array[from_rows, from_columns])
        with np.errstate(over="ignore"):
            pixels[to_rows, to_columns] = piece.reshape(*piece.shape[:2], -1)
    return pixels


def scatter(pixels: Pixels, array: Array, window: Window) -> None:
    """Integers are rounded to the nearest and clamped, NaN to 0, in `pixels` itself."""
    if array.dtype.kind == "u":
        np.fmax(np.rint(pixels, out=pixels), 0, out=pixels)
        np.fmin(pixels, np.iinfo(array.dtype).max, out=pixels)
    with np.errstate(over="ignore"):
        array[window.slices] = pixels if len(array.shape) == 3 else pixels[..., 0]


def _wrapped_slices(start: int, stop: int, length: int) -> Iterator[tuple[slice, slice]]:
    index = start
    while index < stop:
        first = index % length
        count = min(length - first, stop - index)
        yield slice(first, first + count), slice(index - start, index - start + count)
        index += count
