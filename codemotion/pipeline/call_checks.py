"""Works out a call's job, axes, precision and outputs from the arguments of `Device`'s methods."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from codemotion.pipeline import outputs
from codemotion.pipeline.arrays import (
    Array,
    count_axes,
    result_dtype,
)
from codemotion.pipeline.backends.base import Backend
from codemotion.pipeline.chain import Filter
from codemotion.pipeline.device_arrays import DeviceArray
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.filter_job import (
    FilterJob,
    checked_boundary,
    checked_filter,
    make_filter_job,
)
from codemotion.pipeline.geometry import FLOAT32, FLOAT64, ArrayLayout
from codemotion.pipeline.locations import ArrayLocation
from codemotion.pipeline.reductions import Operator, Reduction, make_reduction
from codemotion.pipeline.runner import Output, Runner
from codemotion.pipeline.schedule import Schedule


def job_of(
    backend: Backend,
    job: Filter | str | Operator,
    arrays: int,
    steps: int,
    boundary: str | Sequence[str],
    of: Filter | None,
    layout: ArrayLayout,
    repeatable: bool,
    schedule: Schedule | None,
) -> FilterJob | Reduction:
    if isinstance(job, str | Operator):
        if (steps, boundary) != (1, "nearest"):
            raise PipelineError("steps= and boundary= belong to a filter, not to a reduction")
        return make_reduction(job, arrays, of, layout, repeatable, schedule)
    if of is not None:
        raise PipelineError("of= belongs to a reduction: chain filters with |")
    edges, dtypes = checked_boundary(boundary, 0.0, layout.ndim), [layout.dtype] * arrays
    filter_ = checked_filter(job, arrays)
    return backend.prepared(make_filter_job(filter_, dtypes, steps, edges, layout, schedule))


def axes_for(formula: object, inputs: Sequence[Array]) -> int:
    stated = formula.ndim if isinstance(formula, Filter) else None
    return stated or (count_axes(inputs[0]) if inputs else 2)


def precision(runner: Runner, dtypes: Sequence[np.dtype[Any]]) -> np.dtype[Any]:
    """The type in which to compute, for values of these types."""
    wide = [each for each in dtypes if not np.can_cast(each, FLOAT32)]
    if wide and not runner.backend.has_float64:
        warnings.warn(
            f"{runner.backend.name} computes in float32, which keeps only 24 bits of {wide[0]} "
            'values: use the opencl or the numpy back end, or give dtype="float32"',
            stacklevel=3,
        )
    elif widest := [each for each in wide if not np.can_cast(each, FLOAT64)]:
        warnings.warn(
            f"{runner.backend.name} computes in float64, which keeps only 53 bits of {widest[0]} "
            "values",
            stacklevel=3,
        )
    return FLOAT64 if wide and runner.backend.has_float64 else FLOAT32


def field_dtype(field: Array, asked: DTypeLike | None) -> np.dtype[Any]:
    keeps_type = isinstance(field, DeviceArray) and asked is None
    return result_dtype(field, field.dtype if keeps_type else asked)


def checked_outputs(
    out: Any, dtype: DTypeLike | None, inputs: list[Array], fields: int
) -> list[Output]:
    places = [out] * fields if out is None or fields == 1 else out
    if not isinstance(places, tuple | list) or len(places) != fields:
        raise PipelineError(f"the filter has {fields} fields, so out must be a tuple of {fields}")
    outs, read, written = [], list(map(ArrayLocation, inputs)), []
    for field, given in zip(inputs, places, strict=False):
        place = Path(given) if isinstance(given, str | os.PathLike) else given
        shape, kind = tuple(field.shape), field_dtype(field, dtype)
        if place is not None:
            written.append(ArrayLocation(place))
            outputs.check_output(written[-1], shape, read)
        if place is not None and not isinstance(place, Path):
            if dtype is not None and kind != place.dtype:
                raise PipelineError(f"dtype is {kind}, but out holds {place.dtype}")
            kind = result_dtype(field, place.dtype)
        outs.append(Output(place, shape, kind))
    outputs.check_distinct(written)
    return outs
