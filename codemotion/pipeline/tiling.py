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
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import product
from numbers import Real
from typing import NamedTuple

from codemotion.pipeline.backends.base import Limits, Views
from codemotion.pipeline.backends.padding import field_rows
from codemotion.pipeline.backends.rotation import count_buffers
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Shape, Window, ceil_div
from codemotion.pipeline.passes import FormulaPass, ShaderPair

SLOTS = 2  # tiles on the host at once: one with the device, and one being written and refilled
_UNITS = {"": 1} | {
    prefix + infix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for infix, base in (("", 1000), ("i", 1024))
}
_LONGEST_ROW = 2**31 - 1  # bytes, of a view: Mesa keeps the stride in an int
# Costs are in taps.
_LAUNCH_COST = 100_000
_SKEWED_LAUNCH_COST = 3_000_000  # all cores wait for the last, and Python takes one of them
_ROW_COST = 100  # narrow tiles read a file in short runs
_SLAB_COST = 4  # of a pixel that the device uses where it lies, in place of a transfer
_PAIR_TAPS = 9


class ArrayStorage(Enum):
    """How a run's inputs and outputs are kept."""

    CONTIGUOUS = auto()  # and in the precision of the work
    STRIDED = auto()
    COPYING = auto()  # a store, such as Zarr, hands over a copy of each tile


class Tile(NamedTuple):
    source: Window  # in the array; it passes the edge only to wrap around
    target: Window  # in the array

    @property
    def region(self) -> Window:
        """The target, in the buffer's coordinates."""
        return self.target.relative_to(self.source.start)


@dataclass(frozen=True)
class _Axis:
    length: int
    core: int
    halo: int = 0
    wraps: bool = False

    @property
    def count(self) -> int:
        return ceil_div(self.length, self.core)

    @property
    def side(self) -> int:
        return self.length if self.count == 1 else self.core + 2 * self.halo

    def spans(self) -> Iterator[tuple[int, int, int, int]]:
        """The range of each buffer, and the range that is kept."""
        for first in range(0, self.length, self.core):
            start = first - self.halo
            if not self.wraps or self.count == 1:
                start = min(max(start, 0), self.length - self.side)
            yield start, start + self.side, first, min(first + self.core, self.length)


@dataclass(frozen=True)
class Tiling:
    depth: int  # steps in a sweep; the last may have fewer
    axes: tuple[_Axis, ...]
    shape: Shape  # of the array
    is_staged: bool = True  # otherwise the device reads and writes the arrays themselves
    is_skewed: bool = False  # slabs with no halos, for `wavefront.py`

    @classmethod
    def whole(cls, shape: Shape, steps: int) -> "Tiling":
        return cls(steps, tuple(_Axis(side, side) for side in shape.sides), shape)

    @property
    def buffer(self) -> Shape:
        return self.shape._replace(sides=tuple(axis.side for axis in self.axes))

    @property
    def count(self) -> int:
        return math.prod(axis.count for axis in self.axes)

    def sweeps(self, job: FilterJob) -> Iterator[tuple[FilterJob, bool]]:
        """The part of the job for each, and whether it is the last."""
        for done in range(0, job.steps, self.depth):
            left = job.steps - done
            yield replace(job, steps=min(self.depth, left)), left <= self.depth

    def tiles(self) -> Iterator[Tile]:
        for spans in product(*(axis.spans() for axis in self.axes)):
            start, stop, first, last = zip(*spans, strict=True)
            yield Tile(Window(start, stop), Window(first, last))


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


def staging_buffers(arrays: int, fields: int, limits: Limits) -> int:
    """The count in each slot. Where they can, the results overwrite inputs."""
    return arrays if limits.copies_inputs else arrays + fields


def filter_tiling(
    job: FilterJob,
    shape: Shape,
    arrays: int,
    limits: Limits,
    memory: int | None,
    storage: ArrayStorage = ArrayStorage.STRIDED,
    spares: int = 0,
) -> Tiling:
    """A device that takes views of the arrays needs no staging, and gets the whole budget.

    `spares` are further buffers that the caller keeps on the device if the run is not tiled.
    """
    fields, halo, copies = job.fields, job.halo, storage is ArrayStorage.COPYING
    scaled = max(len(each.scales) if isinstance(each, ShaderPair) else 0 for each in job.passes)
    device_bytes = (arrays + fields + scaled) * limits.pixel_bytes(shape)
    host_bytes = (arrays + fields + copies) * shape.pixel_bytes
    whole = (device_bytes + spares * limits.pixel_bytes(shape) + host_bytes) * shape.pixels
    wraps = [mode == "wrap" for mode in job.boundary.modes]
    views = limits.views if storage is ArrayStorage.CONTIGUOUS else Views.NONE
    if memory is None and views is Views.SLABS and not spares:
        whole = 2 * fields * shape.pixel_bytes * shape.pixels  # nothing else is allocated
    padding = shape.with_rows(field_rows(job, shape, limits)).pixels - shape.pixels
    whole += 2 * fields * shape.pixel_bytes * padding
    is_too_wide = shape.pixel_bytes * shape.sides[-1] > _LONGEST_ROW
    is_staged = any(wraps) or is_too_wide or views is not Views.WINDOWS
    staged_bytes = (SLOTS * staging_buffers(arrays, fields, limits) + copies) * shape.pixel_bytes
    tiled_pixel = device_bytes + staged_bytes * is_staged
    needs = [whole] if limits.holds(shape) else []
    if halo is not None:
        sides = (min(2 * reach + 1, side) for reach, side in zip(halo, shape.sides, strict=True))
        if limits.holds(smallest := shape._replace(sides=tuple(sides))):
            needs.append(smallest.pixels * tiled_pixel)
    budget = _budget(memory, needs, limits, shape, halo is not None)
    if halo is None or (limits.holds(shape) and whole <= budget):
        return Tiling.whole(shape, job.steps)

    def candidates(
        depths: Sequence[int], pixel_bytes: int, is_staged: bool, are_slabs: bool
    ) -> Iterator[Tiling]:
        pixels = min(budget // pixel_bytes, limits.largest_buffer // limits.pixel_bytes(shape))
        for depth in depths:
            axes = zip(shape.sides, halo, wraps, strict=True)
            uncut = [_Axis(side, side, reach * depth, wrap) for side, reach, wrap in axes]
            for cut in _cuts(uncut, pixels, limits, are_slabs):
                yield Tiling(depth, cut, shape, is_staged)

    def with_halos(depths: Sequence[int]) -> Iterator[Tiling]:
        yield from candidates(depths, tiled_pixel, is_staged, False)
        if takes_slabs:
            yield from (t for t in candidates(depths, device_bytes, False, True) if t.count > 1)

    def cheapest(tilings: Iterable[Tiling]) -> Tiling:
        return min(tilings, key=lambda tiling: _cost(tiling, job, arrays, limits))

    takes_slabs = views is Views.SLABS and not wraps[0]
    skewed = list(_skewed(job, shape, arrays, limits, budget)) if takes_slabs else []
    if skewed and not any(with_halos([job.steps])):  # spares the search
        return cheapest(skewed)
    best = cheapest(with_halos(_depths(job.steps)))
    # Skewing works in scratch files, which a run of one sweep does without.
    return cheapest(skewed) if skewed and best.depth < job.steps else best


def _skewed(
    job: FilterJob, shape: Shape, arrays: int, limits: Limits, budget: int
) -> Iterator[Tiling]:
    """For a volume, whose halos would fill much of a tile. A slab and its lag fit the budget."""
    each, *others = job.passes
    if others or len(shape.sides) < 3 or not isinstance(each, FormulaPass) or not each.halo.planes:
        return
    buffers = arrays - each.fields + count_buffers(each, arrays)
    first, *rest = shape.sides
    plane = shape.with_rows(field_rows(job, shape, limits)).pixels // first * shape.pixel_bytes
    planes = min(budget // buffers, limits.largest_buffer) // plane
    for depth in _depths(job.steps):
        if (core := min(planes - (depth + 1) * each.halo.planes, first // 2)) > 0:
            axes = _Axis(first, core), *(_Axis(side, side) for side in rest)
            yield Tiling(depth, axes, shape, is_staged=False, is_skewed=True)


def reduction_tiling(
    shape: Shape, limits: Limits, memory: int | None, arrays: int, in_order: bool
) -> Tiling:
    """Whole rows and planes where they fit, since nothing needs a halo. `in_order` is row-major."""
    pixel = (arrays + 1) * limits.pixel_bytes(shape) + (SLOTS * arrays + 1) * shape.pixel_bytes
    budget = limits.default_memory if memory is None else memory
    pixels = min(budget // pixel, limits.largest_buffer // limits.pixel_bytes(shape))
    if not pixels:
        raise PipelineError(f"a budget of {budget} bytes is too small: this needs at least {pixel}")
    axes: list[_Axis] = []
    for length in reversed(shape.sides):
        side = min(length, limits.longest_side(len(shape.sides)), pixels)
        pixels = 1 if in_order and side < length else pixels // side
        axes.insert(0, _Axis(length, side))
    return Tiling(1, tuple(axes), shape)


def _budget(memory: int | None, needs: list[int], limits: Limits, shape: Shape, tiles: bool) -> int:
    """`needs` has the least bytes for each way in which the run could go."""
    advice = "; a shader pair can run in tiles only if it states its halo" * (not tiles)
    if not needs:
        raise PipelineError(
            f"the device's buffers, of at most {limits.longest_side(len(shape.sides))} pixels a "
            f"side, hold neither the array nor a pixel of it with its halo{advice}"
        )
    if memory is None:
        return max(limits.default_memory, 4 * min(needs))
    if memory < min(needs):
        raise PipelineError(
            f"a budget of {memory:,} bytes is too small: this run needs at least "
            f"{min(needs):,}, and is much faster with a few MiB or more{advice}"
        )
    return memory


def _geometric_range(top: int, parts: int = 10) -> Iterator[int]:
    """From 1 to `top`: every small number, and then steps of about one in `parts`."""
    value = 1
    while value < top:
        yield value
        value += 1 + value // parts
    yield top


def _depths(steps: int) -> list[int]:
    return sorted({ceil_div(steps, sweeps) for sweeps in _geometric_range(steps)})


def _cuts(
    uncut: list[_Axis], pixels: int, limits: Limits, are_slabs: bool
) -> Iterator[tuple[_Axis, ...]]:
    """Tries sides for all axes but the first, which gets as much as then fits."""

    def fitted(side: int, axis: _Axis) -> _Axis | None:
        side, block_side = min(side, limits.longest_side(len(uncut))), limits.block_side
        if side >= axis.length:
            return axis
        if side // block_side * block_side > 4 * axis.halo and side > 4 * block_side:
            side -= side % block_side
        core = side - 2 * axis.halo
        return _Axis(axis.length, core, axis.halo, axis.wraps) if core > 0 else None

    def choices(axis: _Axis) -> list[_Axis]:
        cores = [axis.length] if are_slabs else _geometric_range(axis.length, parts)
        found = (fitted(core + 2 * axis.halo, axis) for core in cores)
        return [each for each in dict.fromkeys(found) if each and (each is axis or not are_slabs)]

    parts = 10 if len(uncut) < 3 else 2  # a volume has two axes to try together
    for others in product(*map(choices, uncut[1:])):
        if first := fitted(pixels // math.prod(axis.side for axis in others), uncut[0]):
            yield first, *others


def _cost(tiling: Tiling, job: FilterJob, arrays: int, limits: Limits) -> float:
    taps = sum(
        len(p.kernel.taps) + 1 if isinstance(p, FormulaPass) else _PAIR_TAPS for p in job.passes
    )
    # The window shrinks from the whole buffer to the core, but only a block at a time.
    computed = math.prod(
        axis.length + (axis.count - 1) * min(2 * axis.halo, axis.halo + limits.block_side - 1)
        for axis in tiling.axes
    )
    launch = _SKEWED_LAUNCH_COST if tiling.is_skewed else _LAUNCH_COST
    step = computed * taps + tiling.count * launch * len(job.passes)
    pixels, is_slab = tiling.buffer.pixels, limits.views is Views.SLABS and not tiling.is_staged
    row_cost = _ROW_COST / tiling.axes[-1].side
    transfer = pixels * (_SLAB_COST if is_slab else limits.transfer_cost + row_cost)
    sweep = tiling.count * (transfer * (arrays + job.fields) / 2 + _LAUNCH_COST)
    return job.steps * step + ceil_div(job.steps, tiling.depth) * sweep
