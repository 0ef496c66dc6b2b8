"""Runs checked work on an open back end: whole if it fits, and otherwise in tiles."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import isqrt
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np

from codemotion.pipeline import outputs, streaming
from codemotion.pipeline.arrays import Array, as_pixels, shape_of
from codemotion.pipeline.backends.base import Buffer
from codemotion.pipeline.device_thread import DeviceThread
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.reductions import Reduction, Summary
from codemotion.pipeline.schedule import Schedule
from codemotion.pipeline.tiling import plan_reduction, plan_run
from codemotion.pipeline.work import Shape, Window, Work

Progress = bool | Callable[[int, int], object] | None
_TUNED_FLOATS = 1 << 24


class Runner:
    """Inputs are arrays, or buffers that are on the device already. One call runs at a time."""

    def __init__(self, name: str | None) -> None:
        self.thread = DeviceThread(name)
        self.backend = self.thread.backend
        self.lock = RLock()
        self.close = weakref.finalize(self, self.thread.close)

    def run(
        self,
        work: Work,
        inputs: Sequence[Array],
        out: Array | Path | None,
        dtype: np.dtype[Any],
        memory: int | None,
        progress: Progress,
    ) -> Array:
        shape = tuple(inputs[0].shape)
        copies = not all(each is None or isinstance(each, np.ndarray) for each in (*inputs, out))
        size, limits = shape_of(inputs[0]), self.backend.limits
        are_plain = _are_plain(inputs, out, dtype)
        plan = plan_run(work, size, len(inputs), limits, memory, copies, are_plain)

        def fill(result: Array) -> None:
            with self.lock, _reporting(progress, plan.count * work.steps, plan.count) as advance:
                if plan.count == 1:
                    streaming.run_whole(self.thread, work, inputs, result)
                    advance(work.steps)
                else:
                    folder = outputs.folder_of(result)
                    streaming.run_tiled(self.thread, work, plan, inputs, result, folder, advance)

        if isinstance(out, Path):
            with outputs.creating(out, shape, dtype, plan) as created:
                fill(created)
            return outputs.open_array(out)
        if out is None:
            fill(out := np.empty(shape, dtype))
        else:
            with outputs.marked(out, plan):
                fill(out)
        return out

    def reduce(
        self, reduction: Reduction, inputs: Sequence[Array], memory: int | None, progress: Progress
    ) -> Summary:
        shape = shape_of(inputs[0])
        in_order = not reduction.operator.commutative
        plan = plan_reduction(shape, self.backend.limits, memory, len(inputs), in_order)
        with self.lock, _reporting(progress, plan.count, plan.count) as advance:
            if plan.count > 1 and not isinstance(inputs[0], Buffer):
                return streaming.reduce_tiled(self.thread, reduction, plan, inputs, advance)
            pixels = [streaming.whole_pixels(array, shape) for array in inputs]
            if self.backend.summarizes_anywhere and not any(isinstance(p, Buffer) for p in pixels):
                self.thread.check_usable()
                summary = self.backend.summarize(reduction, pixels)  # two thread switches cost 10%
            else:
                summary = self.thread.call(self.backend.summarize, reduction, pixels)
            advance(plan.count)
            return summary

    def tune(self, job: Work | Reduction, inputs: Sequence[Array], again: bool) -> Schedule:
        """On a corner of an array that is large."""
        rows, columns, channels = shape_of(inputs[0])
        most = min(_TUNED_FLOATS, self.backend.limits.largest_buffer // 4) // channels
        columns = min(columns, max(isqrt(most), most // rows))
        shape = Shape(min(rows, most // columns), columns, channels)
        corner = Window.whole(shape).slices
        pixels = [streaming.whole_pixels(np.asarray(array[corner]), shape) for array in inputs]
        with self.lock:
            return self.thread.call(self.backend.tune, job, pixels, again)

    def keep(self, work: Work | None, inputs: Sequence[Array], shape: Shape) -> Buffer:
        """A buffer that is the caller's to give back: the work's result, or else the input."""
        backend = self.backend
        if not backend.limits.holds(shape):
            raise PipelineError("the array is too large to stay on the device; pass it to run")
        pixels = [streaming.whole_pixels(array, shape) for array in inputs]

        def compute() -> Buffer:
            with backend.borrowing() as held:
                buffers = [backend.place(each, held) for each in pixels]
                result = backend.run(work, buffers, Window.whole(shape), held) if work else held[0]
                held.remove(result)
                return result

        with self.lock:
            return self.thread.call(compute)


def _are_plain(inputs: Sequence[Array], out: Array | Path | None, dtype: np.dtype[Any]) -> bool:
    """Whether a back end could use them all as they are, counting an output yet to be made."""
    if out is not None and not isinstance(out, Path):
        inputs = [*inputs, out]
    elif dtype != np.float32 or (out and outputs.becomes_zarr(out)):
        return False
    return all(as_pixels(array, shape_of(inputs[0])) is not None for array in inputs)


@contextmanager
def _reporting(progress: Progress, total: int, tiles: int) -> Iterator[streaming.Advance]:
    """None asks for a bar if there are tiles, the run is slow and standard error is a terminal."""
    if callable(progress):
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            progress(done, total)

        yield advance
    elif progress or (progress is None and tiles > 1):
        from tqdm import tqdm

        form = "{l_bar}{bar}| {elapsed}<{remaining}"
        disable, delay = (False, 0) if progress else (None, 1)
        with tqdm(total=total, bar_format=form, leave=False, disable=disable, delay=delay) as bar:
            yield bar.update
    else:
        yield lambda count: None
