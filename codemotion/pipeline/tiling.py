"""Chooses tiles, and the depth: how many steps a sweep over all tiles computes.

A back end applies the boundary at the edges of its buffer, wherever they are. So a tile's buffer
ends either at the array's own edge, where that is right, or a halo away from the pixels that are
kept. A cut edge gives wrong pixels, and each step spreads them inwards by the filter's halo.
So a tile's halo is the filter's times the depth. With `wrap`, it comes from the array's far side.

Deeper sweeps transfer less, but compute their halos again and again (temporal blocking). The
tiling with the least estimated cost wins. A sweep's buffers have one shape, so they are reused.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from numbers import Real
from typing import NamedTuple

from codemotion.pipeline.backends.base import Limits
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Shape, Window, ceil_div
from codemotion.pipeline.kernel import Halo
from codemotion.pipeline.passes import FormulaPass

SLOTS = 2  # tiles on the host at once: one with the device, and one being written and refilled
_UNITS = {"": 1} | {
    prefix + infix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for infix, base in (("", 1000), ("i", 1024))
}
_LONGEST_ROW = 2**31 - 1  # bytes, of a view: Mesa keeps the stride in an int
# Costs are in taps.
_LAUNCH_COST = 100_000
_ROW_COST = 100  # narrow tiles read a file in short runs
_PAIR_TAPS = 9


class Tile(NamedTuple):
    source: Window  # in the array; it passes the edge only to wrap around
    target: Window  # in the array
    region: Window  # the target, in the buffer's coordinates


@dataclass(frozen=True)
class _Axis:
    length: int
    core: int
    halo: int
    wraps: bool

    @property
    def count(self) -> int:
        return ceil_div(self.length, self.core)

    @property
    def side(self) -> int:
        return self.length if self.count == 1 else self.core + 2 * self.halo

    def spans(self) -> Iterator[tuple[int, int, int]]:
        """Where each buffer starts, and the range that is kept."""
        for first in range(0, self.length, self.core):
            start = first - self.halo
            if not self.wraps or self.count == 1:
                start = min(max(start, 0), self.length - self.side)
            yield start, first, min(first + self.core, self.length)


@dataclass(frozen=True)
class Tiling:
    depth: int  # steps in a sweep; the last may have fewer
    rows: _Axis
    columns: _Axis
    channels: int
    is_staged: bool = True  # otherwise the device reads and writes the arrays themselves

    @property
    def buffer(self) -> Shape:
        return Shape(self.rows.side, self.columns.side, self.channels)

    @property
    def count(self) -> int:
        return self.rows.count * self.columns.count

    def tiles(self) -> Iterator[Tile]:
        for (y, top, bottom), (x, left, right) in product(self.rows.spans(), self.columns.spans()):
            yield Tile(
                Window(y, y + self.rows.side, x, x + self.columns.side),
                Window(top, bottom, left, right),
                Window(top - y, bottom - y, left - x, right - x),
            )


def parse_memory(memory: object) -> int | None:
    """Bytes, from a number or from a text such as `512MiB` or `2 GB`."""
    if memory is None:
        return None
    size = float(memory) if isinstance(memory, Real) else math.nan
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([kmgt]i?|)b?\s*", str(memory).lower())
    if found:
        size = float(found[1]) * _UNITS[found[2]]
    if not 0 <= size < math.inf:
        raise PipelineError(f"memory is a number of bytes or a size such as '512MiB': {memory!r}")
    return int(size)


def staging_buffers(arrays: int, limits: Limits) -> int:
    """The count in each slot. Where it can, the result overwrites an input."""
    return arrays if limits.copies_inputs else arrays + 1


def filter_tiling(
    job: FilterJob,
    shape: Shape,
    arrays: int,
    limits: Limits,
    memory: int | None,
    copies: bool = False,
    are_contiguous: bool = False,
) -> Tiling:
    """`copies` allows for a store, such as Zarr, that hands over a copy of each tile.

    If the inputs and the output `are_contiguous` float32, a device that takes views needs no
    staging, and the whole budget goes to its own buffers.
    """
    device_bytes, host_bytes = (arrays + 1) * limits.pixel_bytes(shape.channels), 4 * shape.channels
    whole = (device_bytes + (arrays + 1 + copies) * host_bytes) * shape.rows * shape.columns
    wraps, halo = job.boundary.mode == "wrap", job.halo
    is_too_wide = host_bytes * shape.columns > _LONGEST_ROW
    is_staged = wraps or is_too_wide or not (are_contiguous and limits.takes_views)
    staged_bytes = (SLOTS * staging_buffers(arrays, limits) + copies) * host_bytes
    tiled_pixel = device_bytes + staged_bytes * is_staged
    budget = limits.default_memory if memory is None else memory
    needs = [whole] if limits.holds(shape) else []
    if halo is not None:
        rows, columns = (min(2 * halo[axis] + 1, shape[axis]) for axis in (0, 1))
        if limits.holds(Shape(rows, columns, shape.channels)):
            needs.append(rows * columns * tiled_pixel)
    advice = "; a shader pair can run in tiles only if it states its halo" * (halo is None)
    if not needs:
        raise PipelineError(
            f"the device's buffers, of at most {limits.longest_side} pixels a side, hold neither "
            f"the array nor a pixel of it with its halo{advice}"
        )
    if memory is None:
        budget = max(budget, 4 * min(needs))
    elif memory < min(needs):
        raise PipelineError(
            f"a budget of {memory:,} bytes is too small: this run needs at least "
            f"{min(needs):,}, and is much faster with a few MiB or more{advice}"
        )
    if halo is None or (limits.holds(shape) and whole <= budget):
        down, across = (_Axis(length, length, 0, wraps) for length in shape[:2])
        return Tiling(job.steps, down, across, shape.channels)
    pixels = min(budget // tiled_pixel, limits.largest_buffer // limits.pixel_bytes(shape.channels))
    tilings = (
        tiling
        for depth in _depths(job.steps)
        for tiling in _tilings(shape, halo.times(depth), depth, wraps, pixels, limits)
    )
    cheapest = min(tilings, key=lambda tiling: _cost(tiling, job, arrays, limits))
    return replace(cheapest, is_staged=is_staged)


def reduction_tiling(
    shape: Shape, limits: Limits, memory: int | None, arrays: int, in_order: bool
) -> Tiling:
    """Whole rows where they fit, since nothing needs a halo. `in_order` is row-major."""
    device_bytes = (arrays + 1) * limits.pixel_bytes(shape.channels)
    pixel = device_bytes + (SLOTS * arrays + 1) * 4 * shape.channels
    budget = limits.default_memory if memory is None else memory
    pixels = min(budget // pixel, limits.largest_buffer // limits.pixel_bytes(shape.channels))
    if not pixels:
        raise PipelineError(f"a budget of {budget} bytes is too small: this needs at least {pixel}")
    columns = min(shape.columns, limits.longest_side, pixels)
    rows = min(shape.rows, limits.longest_side, pixels // columns)
    if in_order and columns < shape.columns:
        rows = 1
    axes = _Axis(shape.rows, rows, 0, False), _Axis(shape.columns, columns, 0, False)
    return Tiling(1, *axes, shape.channels)


def _geometric_range(top: int) -> Iterator[int]:
    """From 1 to `top`: every small number, and then steps of about a tenth."""
    value = 1
    while value < top:
        yield value
        value += 1 + value // 10
    yield top


def _depths(steps: int) -> list[int]:
    return sorted({ceil_div(steps, sweeps) for sweeps in _geometric_range(steps)})


def _tilings(
    shape: Shape, halo: Halo, depth: int, wraps: bool, pixels: int, limits: Limits
) -> Iterator[Tiling]:
    def fitted(side: int, length: int, halo: int) -> _Axis | None:
        side, block_side = min(side, limits.longest_side), limits.block_side
        if side >= length:
            return _Axis(length, length, halo, wraps)
        if side // block_side * block_side > 4 * halo and side > 4 * block_side:
            side -= side % block_side
        return _Axis(length, side - 2 * halo, halo, wraps) if side > 2 * halo else None

    widths = {core + 2 * halo.columns for core in _geometric_range(shape.columns)}
    for width in sorted(widths):
        columns = fitted(width, shape.columns, halo.columns)
        if columns and (rows := fitted(pixels // columns.side, shape.rows, halo.rows)):
            yield Tiling(depth, rows, columns, shape.channels)


def _cost(tiling: Tiling, job: FilterJob, arrays: int, limits: Limits) -> float:
    taps = sum(
        len(p.kernel.taps) + 1 if isinstance(p, FormulaPass) else _PAIR_TAPS for p in job.passes
    )
    # The window shrinks from the whole buffer to the core, but only a block at a time.
    computed = math.prod(
        axis.length + (axis.count - 1) * min(2 * axis.halo, axis.halo + limits.block_side - 1)
        for axis in (tiling.rows, tiling.columns)
    )
    step = computed * taps + tiling.count * _LAUNCH_COST * len(job.passes)
    transfer = tiling.rows.side * (tiling.columns.side * limits.transfer_cost + _ROW_COST)
    sweep = tiling.count * (transfer * (arrays + 1) / 2 + _LAUNCH_COST)
    return job.steps * step + ceil_div(job.steps, tiling.depth) * sweep
