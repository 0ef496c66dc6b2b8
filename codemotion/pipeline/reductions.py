"""Reduction operators. The device's kernels and the host's final fold use the same definition.

A state has one part, a value, or for argmin and argmax two, a value and its index. `combine` has a
kernel for each part, which merges two adjacent states, the earlier first. A `Summary` holds a state
for each channel, and its indices count pixels in row-major order.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codemotion.pipeline.chain import Filter
from codemotion.pipeline.errors import PipelineError, finite_number
from codemotion.pipeline.filter_job import FilterJob, checked_filter, make_filter_job
from codemotion.pipeline.geometry import FLOAT64, ArrayLayout, Boundary, Shape, Window
from codemotion.pipeline.kernel import Halo, Kernel
from codemotion.pipeline.passes import FormulaPass, signs
from codemotion.pipeline.schedule import AUTOMATIC, Schedule, checked_schedule
from codemotion.pipeline.tracing import trace

Summary = NDArray[np.float64]  # (parts, channels)
_SAMPLE_DOMAINS = ((0.25, 0.5, 0.875), (2.0, 3.0, 7.0), (-3.0, -0.5), (0.0, 1.0))
_ROWS_SIDE_BY_SIDE = 256
_HOST_BLOCK = 1 << 14  # pixels; temporaries stay in the cache, and out of the budget


@dataclass(frozen=True, repr=False)
class Operator:
    name: str
    combine: tuple[Kernel, ...]
    identity: tuple[float, ...]
    commutative: bool = True
    ufunc: np.ufunc | None = None  # the same in NumPy
    find_index: Callable[..., Any] | None = None  # NumPy's argmin or argmax
    _signs: tuple[float, ...] = field(default=(), init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_signs", signs(self.identity))

    def __repr__(self) -> str:
        return f"<Operator {self.name}>"

    @property
    def has_index(self) -> bool:
        return len(self.combine) == 2

    def fold(self, states: NDArray[Any]) -> Summary:
        """Merges states of shape (parts, count, channels) along `count`, in order."""
        with np.errstate(all="ignore"):
            if self.ufunc:
                return _fold_columns(self.ufunc, states[0])[None]
            states = states.astype(np.float64)
            while (count := states.shape[1]) > 1:
                pairs = [*states[:, : count - 1 : 2], *states[:, 1::2]]
                merged = np.stack([_evaluate(kernel, pairs) for kernel in self.combine])
                states = np.concatenate([merged, states[:, count - count % 2 :]], axis=1)
        return states[:, 0]

    def merge(self, summaries: Sequence[Summary]) -> Summary:
        return self.fold(np.stack(summaries, axis=1))

    def of_pixels(self, pixels: NDArray[Any]) -> Summary:
        flat, summaries = pixels.reshape(-1, pixels.shape[-1]), []
        if self.ufunc:  # it needs no large temporaries, and so no blocks
            return self.fold(flat[None])
        if not self.find_index:
            # Start from the identity as kernels do, so that back ends agree even if it is wrong.
            summaries.append(np.full((1, flat.shape[1]), self.identity[0]))
        for start in range(0, len(flat), _HOST_BLOCK):
            block = flat[start : start + _HOST_BLOCK]
            if self.find_index:
                indices = self.find_index(block, axis=0, keepdims=True)
                summaries.append(
                    np.vstack([np.take_along_axis(block, indices, 0), indices + start])
                )
            else:
                summaries.append(self.fold(block[None]))
        return self.merge(summaries)

    def with_global_index(self, summary: Summary, window: Window, shape: Shape) -> Summary:
        """The summary of a window, with its indices counted in the whole array."""
        if not self.has_index:
            return summary
        within = np.unravel_index(summary[1].astype(np.intp), window.size)
        place = tuple(index + start for index, start in zip(within, window.start, strict=True))
        return np.stack([summary[0], np.ravel_multi_index(place, shape.sides)])

    def across_channels(self, summary: Summary) -> Summary:
        """Merges the channels into one state, whose index counts floats and not pixels."""
        if self.has_index:
            channels = summary.shape[1]
            summary = np.stack([summary[0], summary[1] * channels + np.arange(channels)])
        return self.fold(summary[:, :, None])


@dataclass(frozen=True)
class Reduction:
    """A reduction as back ends see it."""

    operator: Operator
    layout: ArrayLayout
    transform: FormulaPass | None = None  # pointwise; applied before the operator
    repeatable: bool = True
    schedule: Schedule = AUTOMATIC

    @property
    def passes(self) -> tuple[FormulaPass, ...]:
        return (self.transform,) if self.transform else ()

    @property
    def transform_job(self) -> FilterJob:
        return FilterJob.once(self.passes, self.layout)


def associative(
    function: Callable[[Any, Any], Any], *, identity: float, commutative: bool = False
) -> Operator:
    """An operator for `device.reduce`, traced from a function of two values.

    Pixels are combined in row-major order unless it is `commutative`, which is faster.
    """
    if not isinstance(identity, Real) or not math.isinf(identity):
        finite_number(identity, "identity")
    try:
        kernel = trace(lambda values, _: function(*values), 2).kernel
    except TypeError as error:
        raise PipelineError(f"an operator is a function of two values: {error}") from error
    if len(kernel.results) > 1:
        raise PipelineError("an operator must return one value")
    if kernel.halo != Halo() or kernel.tells_channels_apart:
        raise PipelineError("an operator combines two values, and cannot read their neighbours")
    name = getattr(function, "__name__", "operator")
    operator = Operator(name, (kernel,), (float(identity),), bool(commutative))
    _check_laws(operator)
    return operator


def _check_laws(operator: Operator) -> None:
    """An operator that breaks these laws would give different answers on different devices.

    The operator's domain is unknown, so a law need hold on only one of several kinds of number.
    """
    unit = operator.identity[0]

    def apply(a: Any, b: Any) -> Any:
        return _evaluate(operator.combine[0], np.broadcast_arrays(a, b))

    def faults(samples: Sequence[float]) -> list[str]:
        a, b, c = np.meshgrid(samples, samples, samples)
        laws = {
            "is not associative": (apply(apply(a, b), c), apply(a, apply(b, c))),
            f"does not have the identity {unit:g}": ([apply(unit, a), apply(a, unit)], a),
            "is not commutative": (apply(a, b), apply(b, a) if operator.commutative else None),
        }
        return [k for k, (x, y) in laws.items() if y is not None and not np.allclose(x, y)]

    with np.errstate(all="ignore"):
        found = [faults(each) for each in _SAMPLE_DOMAINS]
        doubled = float(apply(unit, unit))
    if all(found):
        raise PipelineError(f"{operator.name} {found[0][0]}")
    if not np.allclose(doubled, unit):  # idle work items combine identities
        raise PipelineError(
            f"{operator.name} gives {doubled:g} for its identity {unit:g} with itself"
            + ": use a large finite identity" * math.isinf(unit)
        )


def _fold_columns(ufunc: np.ufunc, rows: NDArray[Any]) -> NDArray[np.float64]:
    """NumPy reduces a tall, narrow array slowly, so it is first reshaped to a wide one."""
    whole, channels = len(rows) - len(rows) % _ROWS_SIDE_BY_SIDE, rows.shape[1]
    if whole:
        dtype = np.float64 if ufunc is np.add else None  # only a sum rounds
        wide = ufunc.reduce(rows[:whole].reshape(-1, _ROWS_SIDE_BY_SIDE * channels), dtype=dtype)
        rows = np.concatenate([wide.reshape(-1, channels), rows[whole:]])
    return np.asarray(ufunc.reduce(rows, dtype=np.float64))


def _evaluate(kernel: Kernel, inputs: Sequence[NDArray[Any]]) -> NDArray[np.float64]:
    (result,) = kernel.evaluate(lambda tap: inputs[tap.array], (), FLOAT64)
    return np.broadcast_to(result, inputs[0].shape)


def _extreme(
    name: str, is_better: np.ufunc, identity: float, ufunc: np.ufunc, find_index: Callable[..., Any]
) -> list[Operator]:
    """As in NumPy, NaN beats every number, and the first of equals wins."""

    def value(pair: list[Any], _: list[Any]) -> Any:
        a, b = pair
        return np.where(is_better(b, a) | np.isnan(b), b, a)

    def part(number: int) -> Kernel:
        def choose(states: list[Any], _: list[Any]) -> Any:
            a, a_index, b, b_index = states
            tie = (a == b) | (np.isnan(a) & np.isnan(b))
            takes_b = np.where(tie, b_index < a_index, is_better(b, a) | np.isnan(b))
            return np.where(takes_b, states[2 + number], states[number])

        return trace(choose, 4).kernel

    return [
        Operator(name, (trace(value, 2).kernel,), (identity,), ufunc=ufunc),
        Operator(f"arg{name}", (part(0), part(1)), (identity, math.inf), find_index=find_index),
    ]


SUM = Operator("sum", (trace(lambda v, _: v[0] + v[1], 2).kernel,), (0.0,), ufunc=np.add)
OPERATORS = {
    each.name: each
    for each in (
        SUM,
        *_extreme("min", np.less, math.inf, np.minimum, np.argmin),
        *_extreme("max", np.greater, -math.inf, np.maximum, np.argmax),
    )
} | {"mean": SUM}


def checked_operator(given: object) -> Operator:
    operator = OPERATORS.get(given) if isinstance(given, str) else given
    if not isinstance(operator, Operator):
        raise PipelineError(
            f"unknown reduction {given!r}: choose from {', '.join(OPERATORS)}, "
            "or make your own with associative()"
        )
    return operator


def make_reduction(
    operator: object,
    arrays: int,
    of: Filter | None,
    layout: ArrayLayout,
    repeatable: bool = True,
    schedule: Schedule | None = None,
) -> Reduction:
    chosen, transform = checked_operator(operator), None
    if of is None and arrays != 1:
        raise PipelineError(f"a reduction takes one array, not {arrays}, unless of= combines them")
    if of is not None:
        boundary, dtypes = Boundary(("nearest",) * layout.ndim), [layout.dtype] * arrays
        job = make_filter_job(checked_filter(of, arrays), dtypes, 1, boundary, layout)
        if job.fields > 1:
            raise PipelineError(f"of= takes a formula with one result, and {of.name} has several")
        if not (transform := pointwise_pass(job)):
            raise PipelineError(
                f"of= takes a formula that reads only its own pixel: run {of.name} first, "
                "on device.upload(array) to keep the result on the device"
            )
    if layout.dtype == FLOAT64:
        chosen = replace(chosen, combine=tuple(k.in_precision(FLOAT64) for k in chosen.combine))
    return Reduction(chosen, layout, transform, bool(repeatable), checked_schedule(schedule))


def pointwise_pass(job: FilterJob) -> FormulaPass | None:
    """The job's pass, if a reduction can take it as its transform."""
    first, *others = job.passes
    return first if isinstance(first, FormulaPass) and first.halo == Halo() and not others else None
