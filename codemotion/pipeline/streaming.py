"""Runs a filter or a reduction tile by tile, with double buffering.

While the device works on one tile, the caller's thread writes out the previous one and reads the
next. If the device uses the arrays directly, that thread faults in the next tile's pages instead.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from codemotion.gl.context_thread import PendingCall
from codemotion.pipeline.arrays import (
    Array,
    a_float_in_each_page,
    as_pixels,
    gather,
    pixel_view,
    read_ahead,
    scatter,
)
from codemotion.pipeline.backends.base import Buffer, Pixels
from codemotion.pipeline.device_thread import DeviceThread
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import ArrayLayout, Shape, Window
from codemotion.pipeline.reductions import Reduction, Summary
from codemotion.pipeline.scratch_files import ScratchFiles
from codemotion.pipeline.tiling import SLOTS, Tile, Tiling, staging_buffers

Advance = Callable[[int], object]  # called with the number of steps that a tile has finished


def shape_of(array: Array, layout: ArrayLayout) -> Shape:
    return array.shape if isinstance(array, Buffer) else layout.shape_of(array)


def whole_pixels(array: Array, shape: Shape) -> Pixels | Buffer:
    if isinstance(array, Buffer):
        return array
    pixels = as_pixels(array, shape)
    return gather(array, Window.whole(shape), shape.empty()) if pixels is None else pixels


@contextmanager
def results_for(outs: Sequence[Array], shape: Shape) -> Iterator[list[Pixels]]:
    """Pixels to fill, which are in the arrays by the end of the block."""
    direct = [as_pixels(out, shape) for out in outs]
    results = [shape.empty() if each is None else each for each in direct]
    yield results
    for out, result, own in zip(outs, results, direct, strict=True):
        if own is None:
            scatter(result, out, Window.whole(shape))


@dataclass(frozen=True)
class TileStream:
    thread: DeviceThread
    tiling: Tiling
    advance: Advance

    def run(
        self, job: FilterJob, inputs: Sequence[Array], outs: Sequence[Array], files: ScratchFiles
    ) -> None:
        sweep: Callable[..., None] = self._sweep_directly
        if self.tiling.is_staged:
            count = staging_buffers(len(inputs), job.fields, self.thread.backend.limits)
            sweep = partial(self._sweep_staged, self._staging(count))
        fields, others = inputs[: job.fields], inputs[job.fields :]
        for whole, is_last in self.tiling.sweeps(job):
            arrays, may_move = [*fields, *others], not is_last and not self.tiling.is_staged
            part, moves = whole.without_moves() if may_move else (whole, {})
            targets = outs if is_last else [files.acquire() for _ in range(part.fields)]
            sweep(part, arrays, targets)
            computed, earlier = iter(targets), fields
            fields = [arrays[moves[n]] if n in moves else next(computed) for n in range(job.fields)]
            kept = set(map(id, [*fields, *inputs]))
            files.release([each for each in earlier if id(each) not in kept])

    def reduce(self, reduction: Reduction, inputs: Sequence[Array]) -> Summary:
        totals: list[Summary] = []
        operator, slots, thread = reduction.operator, self._staging(len(inputs)), self.thread

        def start(tile: Tile, slot: int) -> PendingCall[Any]:
            views = (_view(each, tile.target) for each in slots[slot])
            tiles = [gather(a, tile.target, into) for a, into in zip(inputs, views, strict=True)]
            return thread.submit(thread.backend.summarize, reduction, tiles)

        def finish(tile: Tile, _slot: int, summary: Summary) -> None:
            summary = operator.with_global_index(summary, tile.target, self.tiling.shape)
            totals[:] = [operator.merge([*totals, summary])]
            self.advance(1)

        self._double_buffer(start, finish)
        return totals[0]

    def _sweep_directly(
        self, job: FilterJob, inputs: Sequence[Array], outs: Sequence[Array]
    ) -> None:
        sources, targets = ([pixel_view(a, self.tiling.shape) for a in g] for g in (inputs, outs))

        def start(tile: Tile, _slot: int) -> PendingCall[Any]:
            tiles = [each[tile.source.slices] for each in sources]
            results = [each[tile.target.slices] for each in targets]
            for each in tiles:
                read_ahead(each)
            for floats in chain(*map(a_float_in_each_page, results)):
                floats[...] = np.nan
            return self.thread.submit(self.thread.backend.process, job, tiles, tile.region, results)

        self._double_buffer(start, lambda *_: self.advance(job.steps))

    def _sweep_staged(
        self,
        slots: list[list[Pixels]],
        job: FilterJob,
        inputs: Sequence[Array],
        outs: Sequence[Array],
    ) -> None:
        def results(tile: Tile, slot: int) -> list[Pixels]:
            return [_view(each, tile.region) for each in slots[slot][-len(outs) :]]

        def start(tile: Tile, slot: int) -> PendingCall[Any]:
            tiles = [gather(a, tile.source, b) for a, b in zip(inputs, slots[slot], strict=False)]
            process = self.thread.backend.process
            return self.thread.submit(process, job, tiles, tile.region, results(tile, slot))

        def finish(tile: Tile, slot: int, _: None) -> None:
            for result, out in zip(results(tile, slot), outs, strict=True):
                scatter(result, out, tile.target)
            self.advance(job.steps)

        self._double_buffer(start, finish)

    def _double_buffer(
        self, start: Callable[[Tile, int], PendingCall[Any]], finish: Callable[..., object]
    ) -> None:
        """Starts and finishes each tile in order, and gives it a slot of its own meanwhile."""
        pending: deque[tuple[Tile, int, PendingCall[Any]]] = deque()

        def finish_oldest() -> None:
            tile, slot, call = pending.popleft()
            finish(tile, slot, call.result())

        try:
            for number, tile in enumerate(self.tiling.tiles()):
                if len(pending) == SLOTS:
                    finish_oldest()
                pending.append((tile, number % SLOTS, start(tile, number % SLOTS)))
            while pending:
                finish_oldest()
        except BaseException:
            self.thread.cancel()
            raise

    def _staging(self, count: int) -> list[list[Pixels]]:
        """`count` host buffers for each slot."""
        return [[self.tiling.buffer.empty() for _ in range(count)] for _ in range(SLOTS)]


def _view(staging: Pixels, window: Window) -> Pixels:
    """Contiguous pixels of the window's size, in the memory of a larger buffer."""
    shape = (*window.size, staging.shape[-1])
    return staging.reshape(-1)[: math.prod(shape)].reshape(shape)
