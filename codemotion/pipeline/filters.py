"""Common filters, with scipy.ndimage's meaning, applied to each channel.

Axis 0 is the rows and axis 1 the columns. A size or a sigma is one number, or one for each axis.
Separable filters take SciPy's passes in SciPy's order, which matters at a constant boundary.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial, reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from codemotion.pipeline.chain import Filter, stencil
from codemotion.pipeline.errors import PipelineError, finite_number, whole_number
from codemotion.pipeline.kernel import Kernel, check_taps
from codemotion.pipeline.passes import FormulaPass
from codemotion.pipeline.tracing import propagate_nan, trace

__all__ = ["box", "convolve", "dilate", "erode", "gaussian", "jacobi", "laplace", "median", "sobel"]

Offsets = tuple[tuple[int, int], ...]
Size = int | Sequence[int]

_TRUNCATE = 4.0
_LARGEST_MEDIAN = 81  # its network grows as n log² n
_LEAST, _GREATEST = partial(reduce, np.fmin), partial(reduce, np.fmax)
_IDENTITY = stencil(lambda u: u).passes


def gaussian(sigma: float | Sequence[float]) -> Filter:
    """`gaussian_filter`, cut at 4 sigma."""
    passes = []
    for axis, given in enumerate(_for_each_axis(sigma, "sigma")):
        deviation = finite_number(given, "sigma")
        if deviation < 0:
            raise PipelineError(f"sigma cannot be negative, but it is {given}")
        if radius := int(_TRUNCATE * deviation + 0.5):
            offsets = _line(2 * radius + 1, axis)
            weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / deviation) ** 2)
            passes.append(_literal_weights(offsets, tuple(weights / weights.sum())))
    return Filter("gaussian", tuple(passes) or _IDENTITY)


def box(size: Size = 3) -> Filter:
    """`uniform_filter`: the mean of a rectangle."""
    passes = (_literal_weights(line, (1 / len(line),) * len(line)) for line in _lines(size))
    return Filter("box", tuple(passes) or _IDENTITY)


def convolve(weights: ArrayLike) -> Filter:
    """`convolve`: the weights are flipped, and zeros among them read nothing.

    Weights with their zeros in the same places share one compiled program.
    """
    table = _table(weights, "weights")
    if not table.any():
        return Filter("convolve", stencil(lambda u: 0).passes)
    return Filter("convolve", (_parameter_weights(_flipped(_offsets(table)), table[table != 0]),))


def sobel(axis: int = -1) -> Filter:
    """`sobel`: the derivative down the rows (0) or along the columns (1 or -1), unscaled."""
    if whole_number(axis, "axis", -2) > 1:
        raise PipelineError(f"axis must be 0 for rows or 1 for columns, not {axis}")
    derivative = _parameter_weights(_line(3, axis % 2), [-1, 0, 1])
    return Filter("sobel", (derivative, _parameter_weights(_line(3, 1 - axis % 2), [1, 2, 1])))


def laplace() -> Filter:
    """`laplace`: the five-point stencil."""
    return Filter("laplace", convolve([[0, 1, 0], [1, -4, 1], [0, 1, 0]]).passes)


def median(size: Size = 3, *, footprint: ArrayLike | None = None) -> Filter:
    """`median_filter`: of an even count, the upper of the middle two. NaN spreads."""
    if footprint is None:
        rows, columns = _sizes(size)
        check_taps(rows * columns)
        footprint = np.ones((rows, columns))
    offsets = _footprint(footprint)
    if len(offsets) > _LARGEST_MEDIAN:
        raise PipelineError(f"a median may cover {_LARGEST_MEDIAN} pixels, not {len(offsets)}")
    return Filter("median", (FormulaPass(_rank_kernel(_median, offsets)),))


def erode(size: Size = 3, *, footprint: ArrayLike | None = None) -> Filter:
    """`grey_erosion` with a flat structure. NaN spreads."""
    shapes = _lines(size) if footprint is None else [_footprint(footprint)]
    return Filter("erode", tuple(FormulaPass(_rank_kernel(_LEAST, s)) for s in shapes) or _IDENTITY)


def dilate(size: Size = 3, *, footprint: ArrayLike | None = None) -> Filter:
    """`grey_dilation` with a flat structure, which is flipped. NaN spreads."""
    shapes = map(_flipped, _lines(size) if footprint is None else [_footprint(footprint)])
    passes = tuple(FormulaPass(_rank_kernel(_GREATEST, offsets)) for offsets in shapes)
    return Filter("dilate", passes or _IDENTITY)


def jacobi(*, spacing: float | None = None) -> Filter:
    """One step towards ∇²u = 0. Given the grid's spacing, towards ∇²u = f, a second input."""
    step = _jacobi if spacing is None else _poisson(spacing=spacing)
    return Filter("jacobi", step.passes)


@stencil
def _jacobi(u: Any) -> Any:
    return 0.25 * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1])


@stencil
def _poisson(u: Any, f: Any, *, spacing: Any) -> Any:
    return 0.25 * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - spacing**2 * f)


def _for_each_axis(value: Any, what: str) -> tuple[Any, ...]:
    values = tuple(value) if np.iterable(value) and not isinstance(value, str) else (value, value)
    if len(values) != 2:
        raise PipelineError(f"{what} is one number, or one each for rows and columns: {value!r}")
    return values


def _sizes(size: Size) -> list[int]:
    return [whole_number(each, "size", 1) for each in _for_each_axis(size, "size")]


def _line(length: int, axis: int) -> Offsets:
    check_taps(length)
    offsets = range(-(length // 2), length - length // 2)
    return tuple((0, offset) if axis else (offset, 0) for offset in offsets)


def _lines(size: Size) -> list[Offsets]:
    return [_line(length, axis) for axis, length in enumerate(_sizes(size)) if length > 1]


def _table(given: ArrayLike, what: str) -> NDArray[np.float32]:
    try:
        with np.errstate(over="ignore"):
            table = np.asarray(given).astype(np.float32, casting="same_kind")
    except (TypeError, ValueError):
        table = np.empty(0, np.float32)
    if table.ndim != 2 or not table.size or not np.isfinite(table).all():
        raise PipelineError(f"{what} must be a two-dimensional table of finite numbers")
    return table


def _offsets(table: NDArray[np.float32]) -> Offsets:
    check_taps(int(np.count_nonzero(table)))
    offsets = np.argwhere(table) - np.array(table.shape) // 2
    return tuple((row, column) for row, column in offsets.tolist())


def _footprint(given: ArrayLike) -> Offsets:
    if offsets := _offsets(_table(given, "a footprint")):
        return offsets
    raise PipelineError("a footprint must cover at least one pixel")


def _flipped(offsets: Offsets) -> Offsets:
    return tuple((-row, -column) for row, column in offsets)


@lru_cache(maxsize=256)
def _literal_weights(offsets: Offsets, weights: tuple[float, ...]) -> FormulaPass:
    """Weights as literals, which llvmpipe need not load again after each lookup."""
    return FormulaPass(trace(lambda inputs, _: _dot(inputs[0], offsets, weights), 1, 0))


def _dot(u: Any, offsets: Offsets, weights: Sequence[Any]) -> Any:
    return reduce(add, (u[at] * weight for at, weight in zip(offsets, weights, strict=True)))


def _parameter_weights(offsets: Offsets, weights: Any) -> FormulaPass:
    """Weights as parameters, so that no compiler drops a product with 0 that should give NaN."""
    return FormulaPass(_weighted_sum(offsets), values=tuple(map(float, weights)))


@lru_cache(maxsize=256)
def _weighted_sum(offsets: Offsets) -> Kernel:
    return trace(lambda inputs, weights: _dot(inputs[0], offsets, weights), 1, len(offsets))


@lru_cache(maxsize=256)
def _rank_kernel(choose: Callable[[list[Any]], Any], offsets: Offsets) -> Kernel:
    def formula(inputs: list[Any], _: list[Any]) -> Any:
        values = [inputs[0][at] for at in offsets]
        return propagate_nan(choose(values), values)

    return trace(formula, 1, 0)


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
