"""Carries out a plan. While the device works on one tile, the caller's thread writes out the one
before it and reads the one after. Where the device uses the arrays themselves, the caller's thread
has the system bring in the next tile's pages instead."""

import math
import mmap
import tempfile
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from codemotion.pipeline.arrays import Array, as_pixels, gather, scatter, shape_of
from codemotion.pipeline.backends.base import Buffer, Pixels
from codemotion.pipeline.device_thread import DeviceThread, Reply
from codemotion.pipeline.outputs import reserve
from codemotion.pipeline.reductions import Reduction, Summary
from codemotion.pipeline.tiling import SLOTS, Plan, Tile, staging_buffers
from codemotion.pipeline.work import Shape, Window, Work

Advance = Callable[[int], object]  # told of each number of steps that a tile has finished


def whole_pixels(array: Array, shape: Shape) -> Pixels | Buffer:
    if isinstance(array, Buffer):
        return array
    pixels = as_pixels(array, shape)
    if pixels is None:
        pixels = gather(array, Window.whole(shape), np.empty(shape, np.float32))
    return pixels


def run_whole(thread: DeviceThread, work: Work, inputs: Sequence[Array], out: Array) -> None:
    shape = shape_of(out)
    direct, window = as_pixels(out, shape), Window.whole(shape)
    result = np.empty(shape, np.float32) if direct is None else direct
    thread.call(
        thread.backend.process, work, [whole_pixels(a, shape) for a in inputs], window, result
    )
    if direct is None:
        scatter(result, out, window)


def run_tiled(
    thread: DeviceThread,
    work: Work,
    plan: Plan,
    inputs: Sequence[Array],
    out: Array,
    scratch_folder: Path | None,
    advance: Advance,
) -> None:
    """Between sweeps the state is float32, as on the device, in files that have no name."""
    sweeps = -(-work.steps // plan.depth)
    sweep: Callable[..., None] = _sweep_directly
    if plan.is_staged:
        count = staging_buffers(len(inputs), thread.backend.limits)
        sweep = partial(_sweep_staged, [_staging(plan, count) for _ in range(SLOTS)])
    with ExitStack() as files:
        scratch = [
            _scratch(shape_of(out), scratch_folder, files) for _ in range(min(sweeps - 1, 2))
        ]
        state, *others = inputs
        for number in range(sweeps):
            steps = min(plan.depth, work.steps - number * plan.depth)
            target = out if number == sweeps - 1 else scratch[number % 2]
            sweep(thread, replace(work, steps=steps), plan, [state, *others], target, advance)
            state = target


def reduce_tiled(
    thread: DeviceThread,
    reduction: Reduction,
    plan: Plan,
    inputs: Sequence[Array],
    advance: Advance,
) -> Summary:
    totals: list[Summary] = []
    operator, slots = reduction.operator, [_staging(plan, len(inputs)) for _ in range(SLOTS)]

    def start(tile: Tile, slot: int) -> Reply[Any]:
        tiles = [
            gather(array, tile.target, _view(staging, tile.target, plan.channels))
            for array, staging in zip(inputs, slots[slot], strict=True)
        ]
        return thread.submit(thread.backend.summarize, reduction, tiles)

    def finish(tile: Tile, _slot: int, summary: Summary) -> None:
        placed = operator.placed(summary, tile.target, plan.columns.length)
        totals[:] = [operator.merge([*totals, placed])]
        advance(1)

    _overlap(thread, plan, start, finish)
    return totals[0]


def _sweep_directly(
    thread: DeviceThread,
    work: Work,
    plan: Plan,
    inputs: Sequence[Array],
    out: Array,
    advance: Advance,
) -> None:
    *sources, target = map(_own_pixels, (*inputs, out))
    page = max(1, mmap.PAGESIZE // (4 * plan.channels))  # in pixels

    def start(tile: Tile, _slot: int) -> Reply[Any]:
        tiles, result = [each[tile.source.slices] for each in sources], target[tile.target.slices]
        for columns in (slice(None, None, page), -1):  # a pixel in each page
            for each in tiles:
                each[:, columns].copy()
            result[:, columns] = np.nan
        return thread.submit(thread.backend.process, work, tiles, tile.keep, result)

    _overlap(thread, plan, start, lambda *_: advance(work.steps))


def _sweep_staged(
    slots: list[list[Pixels]],
    thread: DeviceThread,
    work: Work,
    plan: Plan,
    inputs: Sequence[Array],
    out: Array,
    advance: Advance,
) -> None:
    def result(tile: Tile, slot: int) -> Pixels:
        return _view(slots[slot][-1], tile.keep, plan.channels)

    def start(tile: Tile, slot: int) -> Reply[Any]:
        tiles = [gather(a, tile.source, into) for a, into in zip(inputs, slots[slot], strict=False)]
        return thread.submit(thread.backend.process, work, tiles, tile.keep, result(tile, slot))

    def finish(tile: Tile, slot: int, _: None) -> None:
        scatter(result(tile, slot), out, tile.target)
        advance(work.steps)

    _overlap(thread, plan, start, finish)


def _overlap(
    thread: DeviceThread,
    plan: Plan,
    start: Callable[[Tile, int], Reply[Any]],
    finish: Callable[[Tile, int, Any], object],
) -> None:
    """Starts and finishes each tile in order, with a slot that no other tile has in between."""
    pending: deque[tuple[Tile, int, Reply[Any]]] = deque()

    def finish_oldest() -> None:
        tile, slot, reply = pending.popleft()
        finish(tile, slot, reply.result())

    try:
        for number, tile in enumerate(plan.tiles()):
            if len(pending) == SLOTS:
                finish_oldest()
            pending.append((tile, number % SLOTS, start(tile, number % SLOTS)))
        while pending:
            finish_oldest()
    except BaseException:
        thread.abandon()
        raise


def _own_pixels(array: Array) -> Pixels:
    pixels = as_pixels(array, shape_of(array))
    assert pixels is not None, "a plan without staging is for plain arrays"
    return pixels


def _staging(plan: Plan, count: int) -> list[Pixels]:
    return [np.empty(plan.buffer, np.float32) for _ in range(count)]


def _view(staging: Pixels, window: Window, channels: int) -> Pixels:
    """Contiguous pixels of the window's size, in the memory of a larger buffer."""
    shape = (*window.size, channels)
    return staging.reshape(-1)[: math.prod(shape)].reshape(shape)


def _scratch(shape: Shape, folder: Path | None, files: ExitStack) -> Array:
    file = files.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
    reserve(file.fileno(), 4 * math.prod(shape))
    return np.memmap(file, np.float32, "r+", shape=shape)
