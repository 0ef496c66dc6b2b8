"""Runs a checked job on an open back end: whole if it fits, and otherwise in tiles."""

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
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Shape, Window
from codemotion.pipeline.halo_checks import check_halos
from codemotion.pipeline.reductions import Reduction, Summary
from codemotion.pipeline.schedule import Schedule
from codemotion.pipeline.tiling import filter_tiling, reduction_tiling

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
        job: FilterJob,
        inputs: Sequence[Array],
        out: Array | Path | None,
        dtype: np.dtype[Any],
        memory: int | None,
        progress: Progress,
    ) -> Array:
        shape = tuple(inputs[0].shape)
        copies = not all(each is None or isinstance(each, np.ndarray) for each in (*inputs, out))
        size, limits = shape_of(inputs[0]), self.backend.limits
        are_contiguous = _contiguous(inputs, out, dtype)
        tiling = filter_tiling(job, size, len(inputs), limits, memory, copies, are_contiguous)
        if tiling.count > 1:
            self.check_halos(job, size.channels)

        def fill(result: Array) -> None:
            with self.lock, _reporter(progress, tiling.count * job.steps, tiling.count) as advance:
                if tiling.count == 1:
                    streaming.run_whole(self.thread, job, inputs, result)
                    advance(job.steps)
                else:
                    streaming.TileStream(self.thread, tiling, advance).run(job, inputs, result)

        if isinstance(out, Path):
            with outputs.creating(out, shape, dtype, tiling) as created:
                fill(created)
            return outputs.open_array(out)
        if out is None:
            fill(out := np.empty(shape, dtype))
        else:
            with outputs.marked(out, tiling):
                fill(out)
        return out

    def check_halos(self, job: FilterJob, channels: int) -> None:
        with self.lock:
            self.thread.call(check_halos, self.backend, job, channels)

    def reduce(
        self, reduction: Reduction, inputs: Sequence[Array], memory: int | None, progress: Progress
    ) -> Summary:
        shape = shape_of(inputs[0])
        in_order = not reduction.operator.commutative
        tiling = reduction_tiling(shape, self.backend.limits, memory, len(inputs), in_order)
        with self.lock, _reporter(progress, tiling.count, tiling.count) as advance:
            if tiling.count > 1 and not isinstance(inputs[0], Buffer):
                return streaming.TileStream(self.thread, tiling, advance).reduce(reduction, inputs)
            pixels = [streaming.whole_pixels(array, shape) for array in inputs]
            is_on_host = not any(isinstance(each, Buffer) for each in pixels)
            if is_on_host and self.backend.summarize_is_thread_safe:
                self.thread.check_usable()
                summary = self.backend.summarize(reduction, pixels)  # two thread switches cost 10%
            else:
                summary = self.thread.call(self.backend.summarize, reduction, pixels)
            advance(tiling.count)
            return summary

    def tune(self, job: FilterJob | Reduction, inputs: Sequence[Array], again: bool) -> Schedule:
        """Measures on a corner of the array, if the whole is large."""
        rows, columns, channels = shape_of(inputs[0])
        most = min(_TUNED_FLOATS, self.backend.limits.largest_buffer // 4) // channels
        columns = min(columns, max(isqrt(most), most // rows))
        shape = Shape(min(rows, most // columns), columns, channels)
        corner = Window.whole(shape).slices
        pixels = [streaming.whole_pixels(np.asarray(array[corner]), shape) for array in inputs]
        with self.lock:
            return self.thread.call(self.backend.tune, job, pixels, again)

    def run_resident(self, job: FilterJob | None, inputs: Sequence[Array], shape: Shape) -> Buffer:
        """The job's result, or with no job the input, in a buffer that the caller must release."""
        backend = self.backend
        if not backend.limits.holds(shape):
            raise PipelineError("the array is too large to stay on the device; pass it to run")
        pixels = [streaming.whole_pixels(array, shape) for array in inputs]

        def compute() -> Buffer:
            with backend.temporaries() as owned:
                buffers = [backend.as_buffer(each, owned) for each in pixels]
                result = backend.run(job, buffers, Window.whole(shape), owned) if job else owned[0]
                owned.remove(result)
                return result

        with self.lock:
            return self.thread.call(compute)


def _contiguous(inputs: Sequence[Array], out: Array | Path | None, dtype: np.dtype[Any]) -> bool:
    """Whether the inputs and the output, even one yet to be created, are contiguous float32."""
    if out is not None and not isinstance(out, Path):
        inputs = [*inputs, out]
    elif dtype != np.float32 or (out and outputs.becomes_zarr(out)):
        return False
    return all(as_pixels(array, shape_of(inputs[0])) is not None for array in inputs)


@contextmanager
def _reporter(progress: Progress, total: int, tiles: int) -> Iterator[streaming.Advance]:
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
