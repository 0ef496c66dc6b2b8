"""Common filters, with scipy.ndimage's meaning, applied to each channel.

A size, a sigma or an order is one number, or one for each axis. `ndim` is the count of axes: 2,
unless it is given or such a sequence or a table shows it.
Separable filters take SciPy's passes in SciPy's order, which matters at a constant boundary.
"""

import math
from collections.abc import Callable, Iterator, Sequence, Sized
from dataclasses import replace
from functools import lru_cache, partial, reduce
from operator import add
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import HermiteE
from numpy.typing import ArrayLike, NDArray

from codemotion.pipeline.chain import Filter, stencil
from codemotion.pipeline.errors import PipelineError, finite_number, whole_number
from codemotion.pipeline.geometry import AXES
from codemotion.pipeline.kernel import check_taps
from codemotion.pipeline.passes import FormulaPass
from codemotion.pipeline.tracing import propagate_nan, trace
from codemotion.source.numbers import LARGEST_FLOAT

__all__ = [
    "box",
    "convolve",
    "correlate",
    "dilate",
    "erode",
    "gaussian",
    "jacobi",
    "laplace",
    "median",
    "sobel",
]

Offsets = tuple[tuple[int, ...], ...]
Size = int | Sequence[int]

_TRUNCATE = 4.0
_HIGHEST_ORDER = 32
_LARGEST_MEDIAN = 81  # its network grows as n log² n
_LEAST, _GREATEST = partial(reduce, np.fmin), partial(reduce, np.fmax)


def gaussian(sigma: float | Sequence[float], order: Size = 0, *, ndim: int | None = None) -> Filter:
    """`gaussian_filter`, cut at 4 sigma. An `order` above 0 gives that derivative."""
    passes, ndim = [], _count_axes(ndim, sigma, order)
    orders = [whole_number(each, "order", 0) for each in _for_each_axis(order, "order", ndim)]
    if max(orders) > _HIGHEST_ORDER:
        raise PipelineError(f"order may be at most {_HIGHEST_ORDER}, not {max(orders)}")
    for axis, given in enumerate(_for_each_axis(sigma, "sigma", ndim)):
        deviation = finite_number(given, "sigma")
        if deviation < 0:
            raise PipelineError(f"sigma cannot be negative, but it is {given}")
        if (radius := int(_TRUNCATE * deviation + 0.5)) or (deviation and orders[axis]):
            offsets = _line(2 * radius + 1, axis, ndim)
            distances = np.arange(-radius, radius + 1) / deviation
            weights = np.exp(-0.5 * distances**2)
            slopes = HermiteE.basis(orders[axis])(distances) / deviation ** orders[axis]
            passes.append(_literal_weights(offsets, tuple(slopes * weights / weights.sum())))
    return _chain("gaussian", passes, ndim)


def box(size: Size = 3, *, ndim: int | None = None) -> Filter:
    """`uniform_filter`: the mean of a rectangle."""
    lines = _lines(size, ndim := _count_axes(ndim, size))
    passes = [_literal_weights(line, (1 / len(line),) * len(line)) for line in lines]
    return _chain("box", passes, ndim)


def convolve(weights: ArrayLike, *, ndim: int | None = None) -> Filter:
    """`convolve`: the weights are flipped, and zeros among them read nothing.

    Weights with their zeros in the same places share one compiled program.
    """
    return _weighted("convolve", _table(weights, "weights", ndim), _flipped)


def correlate(weights: ArrayLike, *, ndim: int | None = None) -> Filter:
    """`correlate`: as `convolve`, but the weights are not flipped."""
    return _weighted("correlate", _table(weights, "weights", ndim), tuple)


def sobel(axis: int = -1, *, ndim: int = 2) -> Filter:
    """`sobel`: the derivative along one axis, smoothed along the others, and unscaled."""
    ndim = _count_axes(ndim)
    if whole_number(axis, "axis", -ndim) >= ndim:
        choices = " or ".join(f"{n} for {name}" for n, name in enumerate(AXES[-ndim:]))
        raise PipelineError(f"axis must be {choices}, not {axis}")
    derivative = _parameter_weights(_line(3, axis % ndim, ndim), [-1, 0, 1])
    others = (_line(3, other, ndim) for other in range(ndim) if other != axis % ndim)
    return Filter("sobel", (derivative, *(_parameter_weights(line, [1, 2, 1]) for line in others)))


def laplace(*, ndim: int = 2) -> Filter:
    """`laplace`: the sum of the second differences along each axis."""
    distances = abs(np.indices((3,) * _count_axes(ndim)) - 1).sum(axis=0)
    return _weighted("laplace", np.where(distances, distances == 1, -2.0 * ndim), _flipped)


def median(
    size: Size = 3, *, footprint: ArrayLike | None = None, ndim: int | None = None
) -> Filter:
    """`median_filter`: of an even count, the upper of the middle two. NaN spreads."""
    if footprint is None:
        sizes = _sizes(size, _count_axes(ndim, size))
        check_taps(math.prod(sizes))
        footprint = np.ones(sizes)
    offsets = _footprint(footprint, ndim)
    if len(offsets) > _LARGEST_MEDIAN:
        raise PipelineError(f"a median may cover {_LARGEST_MEDIAN} pixels, not {len(offsets)}")
    return Filter("median", (_rank_pass(_median, offsets),))


def erode(size: Size = 3, *, footprint: ArrayLike | None = None, ndim: int | None = None) -> Filter:
    """`grey_erosion` with a flat structure. NaN spreads."""
    shapes, ndim = _structure(size, footprint, ndim)
    return _chain("erode", [_rank_pass(_LEAST, offsets) for offsets in shapes], ndim)


def dilate(
    size: Size = 3, *, footprint: ArrayLike | None = None, ndim: int | None = None
) -> Filter:
    """`grey_dilation` with a flat structure, which is flipped. NaN spreads."""
    shapes, ndim = _structure(size, footprint, ndim)
    return _chain("dilate", [_rank_pass(_GREATEST, _flipped(each)) for each in shapes], ndim)


def jacobi(*, spacing: float | None = None, ndim: int = 2) -> Filter:
    """One step towards ∇²u = 0. Given the grid's spacing, towards ∇²u = f, a second input."""
    step = _jacobi(_count_axes(ndim), spacing is not None)
    return step if spacing is None else step(spacing=spacing)


@lru_cache
def _jacobi(ndim: int, has_source: bool) -> Filter:
    def neighbours(u: Any) -> Any:
        return reduce(add, (u[at] for axis in range(ndim) for at in _line(3, axis, ndim)[::2]))

    def poisson(u: Any, f: Any, *, spacing: Any) -> Any:
        return 0.5 / ndim * (neighbours(u) - spacing**2 * f)

    step = stencil(poisson if has_source else lambda u: 0.5 / ndim * neighbours(u))
    return Filter("jacobi", step.passes)


def _is_sequence(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str)


def _count_axes(ndim: int | None, *arguments: Any) -> int:
    if ndim is None:
        lengths = (
            len(each) for each in arguments if isinstance(each, Sized) and _is_sequence(each)
        )
        return next((length for length in lengths if 1 <= length <= len(AXES)), 2)
    if whole_number(ndim, "ndim", 1) > len(AXES):
        raise PipelineError(f"a filter has one to three axes, not {ndim}")
    return int(ndim)


def _for_each_axis(value: Any, what: str, ndim: int) -> tuple[Any, ...]:
    values = tuple(value) if _is_sequence(value) else (value,) * ndim
    if len(values) != ndim:
        axes = " and ".join(AXES[-ndim:])
        raise PipelineError(f"{what} is one number, or one each for {axes}: {value!r}")
    return values


def _chain(name: str, passes: Sequence[FormulaPass], ndim: int) -> Filter:
    return Filter(name, tuple(passes) or (_literal_weights(((0,) * ndim,), (1.0,)),))


def _sizes(size: Size, ndim: int) -> list[int]:
    return [whole_number(each, "size", 1) for each in _for_each_axis(size, "size", ndim)]


def _line(length: int, axis: int, ndim: int) -> Offsets:
    check_taps(length)
    offsets = range(-(length // 2), length - length // 2)
    return tuple(tuple(offset * (each == axis) for each in range(ndim)) for offset in offsets)


def _lines(size: Size, ndim: int) -> list[Offsets]:
    return [_line(side, axis, ndim) for axis, side in enumerate(_sizes(size, ndim)) if side > 1]


def _structure(
    size: Size, footprint: ArrayLike | None, ndim: int | None
) -> tuple[list[Offsets], int]:
    """The offsets of each pass, and the count of axes."""
    if footprint is None:
        return _lines(size, ndim := _count_axes(ndim, size)), ndim
    offsets = _footprint(footprint, ndim)
    return [offsets], len(offsets[0])


def _table(given: ArrayLike, what: str, ndim: int | None) -> NDArray[np.float64]:
    try:
        table = np.asarray(given).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        table = np.empty(0)
    allowed = (1, 2, 3) if ndim is None else (_count_axes(ndim),)
    if table.ndim not in allowed or not table.size or not (abs(table) <= LARGEST_FLOAT).all():
        axes = ndim or "one to three"
        raise PipelineError(f"{what} must be a table of finite numbers, with {axes} axes")
    return table


def _offsets(table: NDArray[np.float64]) -> Offsets:
    check_taps(int(np.count_nonzero(table)))
    return tuple(map(tuple, (np.argwhere(table) - np.array(table.shape) // 2).tolist()))


def _footprint(given: ArrayLike, ndim: int | None) -> Offsets:
    if offsets := _offsets(_table(given, "a footprint", ndim)):
        return offsets
    raise PipelineError("a footprint must cover at least one pixel")


def _flipped(offsets: Offsets) -> Offsets:
    return tuple(tuple(-distance for distance in offset) for offset in offsets)


def _weighted(name: str, table: NDArray[np.float64], turn: Callable[[Offsets], Offsets]) -> Filter:
    if not table.any():
        return Filter(name, (replace(trace(lambda *_: 0, 1), ndim=table.ndim),))
    return Filter(name, (_parameter_weights(turn(_offsets(table)), table[table != 0]),))


@lru_cache(maxsize=256)
def _literal_weights(offsets: Offsets, weights: tuple[float, ...]) -> FormulaPass:
    """Weights as literals, which llvmpipe need not load again after each lookup."""
    return trace(lambda inputs, _: _dot(inputs[0], offsets, weights), 1)


def _dot(u: Any, offsets: Offsets, weights: Sequence[Any]) -> Any:
    return reduce(add, (u[at] * weight for at, weight in zip(offsets, weights, strict=True)))


def _parameter_weights(offsets: Offsets, weights: Any) -> FormulaPass:
    """Weights as parameters, so that no compiler drops a product with 0 that should give NaN."""
    return replace(_weighted_sum(offsets), values=tuple(map(float, weights)))


@lru_cache(maxsize=256)
def _weighted_sum(offsets: Offsets) -> FormulaPass:
    return trace(lambda inputs, weights: _dot(inputs[0], offsets, weights), 1, [0] * len(offsets))


@lru_cache(maxsize=256)
def _rank_pass(choose: Callable[[list[Any]], Any], offsets: Offsets) -> FormulaPass:
    def formula(inputs: list[Any], _: list[Any]) -> Any:
        values = [inputs[0][at] for at in offsets]
        return propagate_nan(choose(values), values)

    return trace(formula, 1)


def _median(values: list[Any]) -> Any:
    """A full sorting network. Exchanges that the median does not need are dead code."""
    ranked = list(values)
    for i, j in _merge_exchanges(len(ranked)):
        ranked[i], ranked[j] = np.fmin(ranked[i], ranked[j]), np.fmax(ranked[i], ranked[j])
    return ranked[len(ranked) // 2]


def _merge_exchanges(count: int) -> Iterator[tuple[int, int]]:
    """Batcher's odd-even merge sort, less the exchanges that reach past `count`."""
    for level in range((count - 1).bit_length()):
        run = 1 << level
        for gap in (run >> shift for shift in range(level + 1)):
            for start in range(gap % run, count - gap, 2 * gap):
                for low in range(start, min(start + gap, count - gap)):
                    if low // (2 * run) == (low + gap) // (2 * run):
                        yield low, low + gap
