"""Runs a filter or a reduction tile by tile, with double buffering.

While the device works on one tile, the caller's thread writes out the previous one and reads the
next. If the device uses the arrays directly, that thread faults in the next tile's pages instead.
"""

import math
import mmap
import tempfile
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from codemotion.pipeline.arrays import Array, as_pixels, gather, scatter, shape_of
from codemotion.pipeline.backends.base import Buffer, Pixels
from codemotion.pipeline.device_thread import DeviceThread, PendingCall
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Shape, Window, ceil_div
from codemotion.pipeline.outputs import folder_of, reserve
from codemotion.pipeline.reductions import Reduction, Summary
from codemotion.pipeline.tiling import SLOTS, Tile, Tiling, staging_buffers

Advance = Callable[[int], object]  # called with the number of steps that a tile has finished


def whole_pixels(array: Array, shape: Shape) -> Pixels | Buffer:
    if isinstance(array, Buffer):
        return array
    pixels = as_pixels(array, shape)
    if pixels is None:
        pixels = gather(array, Window.whole(shape), np.empty(shape, np.float32))
    return pixels


def run_whole(thread: DeviceThread, job: FilterJob, inputs: Sequence[Array], out: Array) -> None:
    shape = shape_of(out)
    direct, window = as_pixels(out, shape), Window.whole(shape)
    result = np.empty(shape, np.float32) if direct is None else direct
    thread.call(
        thread.backend.process, job, [whole_pixels(a, shape) for a in inputs], window, result
    )
    if direct is None:
        scatter(result, out, window)


@dataclass(frozen=True)
class TileStream:
    thread: DeviceThread
    tiling: Tiling
    advance: Advance

    def run(self, job: FilterJob, inputs: Sequence[Array], out: Array) -> None:
        """Between sweeps the state is float32, as on the device, in unnamed temporary files."""
        depth, sweeps = self.tiling.depth, ceil_div(job.steps, self.tiling.depth)
        sweep: Callable[..., None] = self._sweep_directly
        if self.tiling.is_staged:
            count = staging_buffers(len(inputs), self.thread.backend.limits)
            sweep = partial(self._sweep_staged, self._staging(count))
        with ExitStack() as files:
            scratch = [_scratch(out, files) for _ in range(min(sweeps - 1, 2))]
            state, *others = inputs
            for number in range(sweeps):
                steps = min(depth, job.steps - number * depth)
                target = out if number == sweeps - 1 else scratch[number % 2]
                sweep(replace(job, steps=steps), [state, *others], target)
                state = target

    def reduce(self, reduction: Reduction, inputs: Sequence[Array]) -> Summary:
        totals: list[Summary] = []
        operator, slots, thread = reduction.operator, self._staging(len(inputs)), self.thread

        def start(tile: Tile, slot: int) -> PendingCall[Any]:
            views = (_view(each, tile.target) for each in slots[slot])
            tiles = [gather(a, tile.target, into) for a, into in zip(inputs, views, strict=True)]
            return thread.submit(thread.backend.summarize, reduction, tiles)

        def finish(tile: Tile, _slot: int, summary: Summary) -> None:
            summary = operator.with_global_index(summary, tile.target, self.tiling.columns.length)
            totals[:] = [operator.merge([*totals, summary])]
            self.advance(1)

        self._double_buffer(start, finish)
        return totals[0]

    def _sweep_directly(self, job: FilterJob, inputs: Sequence[Array], out: Array) -> None:
        *sources, target = map(_pixel_view, (*inputs, out))
        page = max(1, mmap.PAGESIZE // (4 * self.tiling.channels))  # in pixels

        def start(tile: Tile, _slot: int) -> PendingCall[Any]:
            tiles = [each[tile.source.slices] for each in sources]
            result = target[tile.target.slices]
            for columns in (slice(None, None, page), -1):  # touches a pixel in each page
                for each in tiles:
                    each[:, columns].copy()
                result[:, columns] = np.nan
            return self.thread.submit(self.thread.backend.process, job, tiles, tile.region, result)

        self._double_buffer(start, lambda *_: self.advance(job.steps))

    def _sweep_staged(
        self, slots: list[list[Pixels]], job: FilterJob, inputs: Sequence[Array], out: Array
    ) -> None:
        def start(tile: Tile, slot: int) -> PendingCall[Any]:
            tiles = [gather(a, tile.source, b) for a, b in zip(inputs, slots[slot], strict=False)]
            result = _view(slots[slot][-1], tile.region)
            return self.thread.submit(self.thread.backend.process, job, tiles, tile.region, result)

        def finish(tile: Tile, slot: int, _: None) -> None:
            scatter(_view(slots[slot][-1], tile.region), out, tile.target)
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
        shape = self.tiling.buffer
        return [[np.empty(shape, np.float32) for _ in range(count)] for _ in range(SLOTS)]


def _pixel_view(array: Array) -> Pixels:
    pixels = as_pixels(array, shape_of(array))
    assert pixels is not None, "only contiguous float32 arrays are not staged"
    return pixels


def _view(staging: Pixels, window: Window) -> Pixels:
    """Contiguous pixels of the window's size, in the memory of a larger buffer."""
    shape = (*window.size, staging.shape[2])
    return staging.reshape(-1)[: math.prod(shape)].reshape(shape)


def _scratch(out: Array, files: ExitStack) -> Array:
    shape = shape_of(out)
    file = files.enter_context(tempfile.TemporaryFile(dir=folder_of(out)))  # noqa: SIM115
    reserve(file.fileno(), 4 * math.prod(shape))
    return np.memmap(file, np.float32, "r+", shape=shape)
