"""A run of a filter as back ends see it: checked and fused, and without its arrays."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from codemotion.passes import PassGraph
from codemotion.pipeline.chain import Filter, stencil
from codemotion.pipeline.errors import PipelineError, finite_number, whole_number
from codemotion.pipeline.fusion import fused
from codemotion.pipeline.geometry import BOUNDARIES, Boundary, Shape, Window
from codemotion.pipeline.kernel import Halo
from codemotion.pipeline.passes import FormulaPass, Pass, halo_of
from codemotion.pipeline.schedule import AUTOMATIC, Schedule, checked_schedule

_SCALE = stencil(lambda u, factor=1.0: u * factor)
_ROUNDED = stencil(lambda u, largest=1.0: np.where(u > 0, np.fmin(np.rint(u), largest), 0))


@dataclass(frozen=True)
class FilterJob:
    passes: tuple[Pass, ...]  # of one step
    steps: int
    boundary: Boundary
    schedule: Schedule = AUTOMATIC

    @property
    def halo(self) -> Halo | None:
        """Of one step."""
        return halo_of(self.passes)

    def pass_windows(self, shape: Shape, region: Window) -> Iterator[tuple[Pass, Window]]:
        """Each pass of each step, with the pixels that it must compute for `region` to be right."""
        halo = self.halo
        rows, columns = (halo or Halo(0, 0)).times(self.steps)
        for _ in range(self.steps):
            for each in self.passes:
                if halo is not None and each.halo is not None:
                    rows, columns = rows - each.halo.rows, columns - each.halo.columns
                yield each, region.grown(rows, columns, shape)


def make_filter_job(
    filter_: Filter,
    dtypes: Sequence[np.dtype[Any]],
    steps: int,
    boundary: str,
    cval: float,
    schedule: Schedule | None = None,
) -> FilterJob:
    if not isinstance(filter_, Filter):
        raise PipelineError(
            f"expected a Filter, not {type(filter_).__name__}: "
            "call one of codemotion.pipeline.filters, or decorate your function with @stencil"
            + ", or wrap the graph in graph_filter"
            * isinstance(filter_, PassGraph)
        )
    if len(dtypes) != filter_.arrays:
        wanted = f"{filter_.arrays} array{'s' * (filter_.arrays > 1)}"
        raise PipelineError(f"{filter_.name} takes {wanted}, not {len(dtypes)}")
    if boundary not in BOUNDARIES:
        raise PipelineError(f"unknown boundary {boundary!r}: choose from {', '.join(BOUNDARIES)}")
    if not isinstance(cval, Real) or math.isfinite(cval):
        finite_number(cval, "cval")
    for each in filter_.passes:
        if isinstance(each, FormulaPass):
            for name, value in zip(each.names, each.values, strict=False):
                if math.isnan(value):
                    raise PipelineError(f"{filter_.name} needs a value: call it with {name}=...")
    is_constant = boundary == "constant"
    passes = [new for each in filter_.passes for new in _normalized(each, dtypes, cval)]
    return FilterJob(
        fused(tuple(passes), is_constant),
        whole_number(steps, "steps", 1),
        Boundary(boundary, float(cval) if is_constant else 0.0),
        checked_schedule(schedule),
    )


def rounding_job(dtype: np.dtype[Any]) -> FilterJob:
    """Leaves the values that storing them as unsigned integers would."""
    return FilterJob(_ROUNDED(largest=np.iinfo(dtype).max).passes, 1, Boundary("nearest"))


def _normalized(each: Pass, dtypes: Sequence[np.dtype[Any]], cval: float) -> tuple[Pass, ...]:
    """Scales integers to 0..1 before a shader pair and back after it, as a texture would."""
    if isinstance(each, FormulaPass):
        return (each,)
    if any(dtype.kind == "u" for dtype in dtypes[1 : each.arrays]):
        raise PipelineError("a shader pair's further inputs must be floats: scale them to 0..1")
    if dtypes[0].kind != "u" or dtypes[0].itemsize > 2:
        return (each,)
    if cval:
        raise PipelineError("a shader pair on integers needs cval=0: scale the array to 0..1")
    full = np.iinfo(dtypes[0]).max
    return (*_SCALE(factor=1 / full).passes, each, *_SCALE(factor=full).passes)
