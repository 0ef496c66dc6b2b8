"""Checks users' arrays, and converts their pixels to and from the floats that back ends hold."""

import mmap
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from codemotion.pipeline.backends.base import Pixels
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.geometry import AXES, MAX_CHANNELS, ArrayLayout, Shape, Window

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
    if not all(side > 0 for side in shape):
        raise PipelineError(f"{what} is empty or of unknown size: its shape is {shape}")
    if not any(_has_axes(shape, ndim) for ndim in (1, 2, 3)):
        raise PipelineError(
            f"{what} must have one to three axes, and may then have 1 to {MAX_CHANNELS} channels, "
            f"but its shape is {shape}"
        )
    return array


def count_axes(array: Array) -> int:
    """For work that suits any count. A shape that could be a picture's is a picture's."""
    return next(ndim for ndim in (2, 1, 3) if _has_axes(array.shape, ndim))


def common_shape(arrays: Sequence[Array], layout: ArrayLayout, fields: int = 1) -> Shape:
    """That of the first. An input with one channel serves every channel, unless it is a field."""
    first = arrays[0]
    if not _has_axes(first.shape, layout.ndim):
        axes = ", ".join(AXES[-layout.ndim :])
        raise PipelineError(
            f"the input must be ({axes}) or ({axes}, 1 to {MAX_CHANNELS} channels), not "
            f"{first.shape}; a filter for that has ndim={count_axes(first)}, or as many offsets"
        )
    shape = layout.shape_of(first)
    for number, array in enumerate(arrays[1:], 2):
        allowed = (shape, shape._replace(channels=1)) if number > fields else (shape,)
        if not _has_axes(array.shape, layout.ndim) or layout.shape_of(array) not in allowed:
            raise PipelineError(
                f"input {number} has shape {array.shape}, but the first has {first.shape}"
            )
    return shape


def _has_axes(shape: Sequence[int], ndim: int) -> bool:
    return len(shape) == ndim or (len(shape) == ndim + 1 and shape[-1] <= MAX_CHANNELS)


def result_dtype(first: Array, asked: Any) -> np.dtype[Any]:
    if asked is None:
        native: np.dtype[Any] = first.dtype.newbyteorder("=")
        return native if native in _RESULT_DTYPES else np.dtype(np.float32)
    return checked_dtype(asked)


def checked_dtype(asked: Any) -> np.dtype[Any]:
    try:
        dtype: np.dtype[Any] = np.dtype(asked)
    except TypeError:
        raise PipelineError(f"{asked!r} is not a dtype") from None
    if dtype.kind != "f" and dtype.newbyteorder("=") not in _RESULT_DTYPES:
        raise PipelineError(f"a result can be uint8, uint16 or a float, not {dtype}")
    return dtype


def as_pixels(array: Array, shape: Shape) -> Pixels | None:
    """The array itself, if a back end can use it as it is."""
    if not isinstance(array, np.ndarray) or array.dtype != shape.dtype:
        return None
    is_contiguous = array.flags.c_contiguous and array.flags.aligned
    has_all_channels = array.size == shape.pixels * shape.channels
    return (
        np.asarray(array).reshape(shape.with_channels)
        if is_contiguous and has_all_channels
        else None
    )


def gather(array: Array, window: Window, pixels: Pixels) -> Pixels:
    """Fills `pixels` from the window, which wraps around where it passes the array's edge."""
    for pieces in product(*map(_wrapped_slices, *window, array.shape)):
        source, target = zip(*pieces, strict=True)
        piece = np.asarray(array[source])
        with np.errstate(over="ignore"):
            pixels[target] = piece if piece.ndim == pixels.ndim else piece[..., None]
    return pixels


def scatter(pixels: Pixels, array: Array, window: Window) -> None:
    """Integers are rounded to the nearest and clamped, NaN to 0, in `pixels` itself."""
    if array.dtype.kind == "u":
        np.fmax(np.rint(pixels, out=pixels), 0, out=pixels)
        np.fmin(pixels, np.iinfo(array.dtype).max, out=pixels)
    with np.errstate(over="ignore"):
        array[window.slices] = pixels if len(array.shape) == pixels.ndim else pixels[..., 0]


def _wrapped_slices(start: int, stop: int, length: int) -> Iterator[tuple[slice, slice]]:
    index = start
    while index < stop:
        first = index % length
        count = min(length - first, stop - index)
        yield slice(first, first + count), slice(index - start, index - start + count)
        index += count


def pixel_view(array: Array, shape: Shape) -> Pixels:
    pixels = as_pixels(array, shape)
    assert pixels is not None, "only contiguous arrays in the precision of the work are not staged"
    return pixels


def a_float_in_each_page(pixels: Pixels) -> tuple[Pixels, Pixels]:
    runs = pixels.reshape(-1 if pixels.flags.c_contiguous else (*pixels.shape[:-2], -1))
    return runs[..., :: mmap.PAGESIZE // pixels.itemsize], runs[..., -1:]


def read_ahead(pixels: Pixels) -> None:
    """Faults in the pages of a mapped file, so that the device need not wait for them."""
    for floats in a_float_in_each_page(pixels):
        floats.copy()
