"""A run of a filter as back ends see it: checked and fused, and without its arrays."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from operator import sub
from typing import Any, cast

import numpy as np

from codemotion.passes import PassGraph
from codemotion.pipeline.chain import Filter, stencil
from codemotion.pipeline.errors import PipelineError, finite_number, whole_number
from codemotion.pipeline.fusion import fused
from codemotion.pipeline.geometry import (
    AXES,
    BOUNDARIES,
    ArrayLayout,
    Boundary,
    Shape,
    Sides,
    Window,
)
from codemotion.pipeline.kernel import Halo, for_fields
from codemotion.pipeline.passes import FormulaPass, Pass, ShaderPair, halo_of, require_formula
from codemotion.pipeline.schedule import AUTOMATIC, Schedule, checked_schedule
from codemotion.pipeline.splitting import split

_IDENTITY = stencil(lambda u: u)
_SCALE = stencil(lambda u, factor=1.0: u * factor)
_ROUNDED = stencil(lambda u, largest=1.0: np.where(u > 0, np.fmin(np.rint(u), largest), 0))


@dataclass(frozen=True)
class FilterJob:
    passes: tuple[Pass, ...]  # of one step
    steps: int
    boundary: Boundary
    layout: ArrayLayout
    schedule: Schedule = AUTOMATIC
    is_skewed: bool = False  # the slabs before this one have been done, as `wavefront.py` says
    field_rows: int = 0  # from `padding.py`; if it is not 0, every region has whole planes

    @classmethod
    def once(cls, passes: tuple[Pass, ...], layout: ArrayLayout) -> "FilterJob":
        """For passes to which the boundary does not matter."""
        return cls(passes, 1, Boundary(("nearest",) * layout.ndim), layout)

    @property
    def fields(self) -> int:
        return max(each.fields for each in self.passes)

    @property
    def halo(self) -> Sides | None:
        """Of one step."""
        halo = halo_of(self.passes)
        return None if halo is None else halo[-self.layout.ndim :]

    def without_moves(self) -> tuple["FilterJob", Mapping[int, int]]:
        """A job with only the fields that need computing, and the arrays that the others become."""
        each, *others = self.passes
        if others or self.steps > 1 or not isinstance(each, FormulaPass) or not each.moves:
            return self, {}
        computed = tuple(field for field in range(each.fields) if field not in each.moves)
        formula = replace(each, kernel=for_fields(each.kernel, computed))
        return replace(self, passes=(formula,)), each.moves

    def split(self, least_saved: int) -> "FilterJob":
        """With functions of taps in passes of their own, where they save so much."""
        if "constant" in self.boundary.modes:  # a tap outside must see the function of `cval`
            return self
        return replace(self, passes=split(self.passes, least_saved))

    def pass_windows(self, shape: Shape, region: Window) -> Iterator[tuple[Pass, Window]]:
        """Each pass of each step, with the pixels that it must compute for `region` to be right."""
        halo = halo_of(self.passes)
        to_come = (halo or Halo()).times(self.steps)
        for _ in range(self.steps):
            for each in self.passes:
                if halo is not None and each.halo is not None:
                    to_come = Halo(*map(sub, to_come, each.halo))
                reach = to_come[-self.layout.ndim :]
                start, stop = region.grown(reach, shape)
                if self.is_skewed and region.start[0]:
                    start = (min(region.start[0] + reach[0], stop[0]), *start[1:])
                yield each, Window(start, stop)


def checked_filter(given: object, arrays: int) -> Filter:
    if not isinstance(given, Filter):
        raise PipelineError(
            f"expected a Filter, not {type(given).__name__}: "
            "call one of codemotion.pipeline.filters, or decorate your function with @stencil"
            + ", or wrap the graph in graph_filter"
            * isinstance(given, PassGraph)
        )
    if arrays != given.arrays:
        wanted = f"{given.arrays} array{'s' * (given.arrays > 1)}"
        raise PipelineError(f"{given.name} takes {wanted}, not {arrays}")
    for each in given.passes:
        if isinstance(each, FormulaPass):
            for name, value in zip(each.names, each.values, strict=False):
                if math.isnan(value):
                    raise PipelineError(f"{given.name} needs a value: call it with {name}=...")
    return given


def check_channels(filter_: Filter, channels: int) -> None:
    for each in filter_.passes:
        if isinstance(each, FormulaPass):
            has = f"but the array has {channels} channel{'s' * (channels > 1)}"
            if each.channels not in (None, channels):
                raise PipelineError(f"{filter_.name} stacks {each.channels} channels, {has}")
            if (last := max((tap.channel or 0 for tap in each.kernel.taps), default=0)) >= channels:
                raise PipelineError(f"{filter_.name} reads [..., {last}], {has}")


def checked_boundary(given: object, cval: object, ndim: int) -> Boundary:
    modes: tuple[Any, ...] = tuple(given) if isinstance(given, tuple | list) else (given,) * ndim
    if len(modes) != ndim:
        axes = ", ".join(AXES[-ndim:])
        raise PipelineError(f"boundary is one name, or one for each axis ({axes}): {given!r}")
    for mode in modes:
        if not isinstance(mode, str) or mode not in BOUNDARIES:
            raise PipelineError(f"unknown boundary {mode!r}: choose from {', '.join(BOUNDARIES)}")
    is_special = isinstance(cval, Real) and not math.isfinite(cval)
    value = float(cast(Real, cval)) if is_special else finite_number(cval, "cval")
    return Boundary(modes, value if "constant" in modes else 0.0)


def make_filter_job(
    filter_: Filter,
    dtypes: Sequence[np.dtype[Any]],
    steps: int,
    boundary: Boundary,
    layout: ArrayLayout,
    schedule: Schedule | None = None,
) -> FilterJob:
    passes = [
        new.in_precision(layout.dtype) if isinstance(new, FormulaPass) else new
        for each in filter_.passes
        for new in _normalized(each, dtypes, boundary)
    ]
    return FilterJob(
        fused(tuple(passes), "constant" in boundary.modes),
        whole_number(steps, "steps", 1),
        boundary,
        layout,
        checked_schedule(schedule),
    )


def copying_job(layout: ArrayLayout, dtype: np.dtype[Any] | None = None) -> FilterJob:
    """For an unsigned `dtype`, the copy has the values that storing them in it would leave."""
    is_rounded = dtype is not None and dtype.kind == "u"
    copy = _ROUNDED(largest=np.iinfo(dtype).max) if is_rounded and dtype else _IDENTITY
    return FilterJob.once(copy.passes, layout)


def scaling_pass(factor: float) -> FormulaPass:
    return require_formula(_SCALE(factor=factor).passes[0])


def _normalized(each: Pass, dtypes: Sequence[np.dtype[Any]], boundary: Boundary) -> list[Pass]:
    """Users' shaders see integers as a texture would give them: from 0 to 1."""
    if isinstance(each, FormulaPass):
        return [each]
    if isinstance(each, ShaderPair) and "mirror" in boundary.modes:
        raise PipelineError("a shader pair cannot take the mirror boundary, which OpenGL lacks")
    full = {
        number: np.iinfo(dtype).max
        for number, dtype in enumerate(dtypes[: each.arrays])
        if dtype.kind == "u" and dtype.itemsize <= 2
    }
    if full and boundary.value:
        raise PipelineError("a shader pair on integers needs cval=0: scale the array to 0..1")
    if isinstance(each, ShaderPair):
        each = replace(each, scales=tuple((n, 1 / most) for n, most in full.items() if n))
    return [scaling_pass(1 / full[0]), each, scaling_pass(full[0])] if 0 in full else [each]
