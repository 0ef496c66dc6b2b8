"""Runs a checked job on an open back end: whole if it fits, and otherwise in tiles."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from codemotion.pipeline import outputs, streaming, wavefront
from codemotion.pipeline.arrays import Array, as_pixels
from codemotion.pipeline.backends.base import Buffer
from codemotion.pipeline.backends.padding import with_field_rows
from codemotion.pipeline.convergence import Convergence
from codemotion.pipeline.device_thread import DeviceThread
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.filter_job import FilterJob, copying_job
from codemotion.pipeline.geometry import Shape, Window
from codemotion.pipeline.halo_checks import check_halos
from codemotion.pipeline.reductions import Reduction, Summary
from codemotion.pipeline.schedule import Schedule
from codemotion.pipeline.scratch_files import ScratchFiles
from codemotion.pipeline.tiling import ArrayStorage, Tiling, filter_tiling, reduction_tiling

Progress = bool | Callable[[int, int], object] | None
_TUNED_BYTES = 1 << 26


class Output(NamedTuple):
    """Where one field goes."""

    place: Array | Path | None  # None for a new array in memory
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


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
        outs: Sequence[Output],
        memory: int | None = None,
        progress: Progress = False,
        convergence: Convergence | None = None,
    ) -> list[Array]:
        tiling = self._tiling(job, inputs, outs, memory, spares=job.fields * bool(convergence))
        if tiling.count > 1:
            self.check_halos(job, tiling.buffer.channels)
        total = job.steps * (1 if convergence else tiling.count)
        with ExitStack() as marks:
            results = [_opened(out, tiling, marks) for out in outs]
            with (
                self.lock,
                closing(ScratchFiles(results[0], tiling.shape)) as files,
                closing(_ResidentStates(self)) as resident,
                _reporter(progress, total, tiling.count) as advance,
            ):
                if not convergence:
                    self._compute(tiling, job, inputs, results, files, advance)
                elif tiling.count > 1:
                    states = _StatesInFiles(self, files, memory)
                    fields = convergence.run(job, inputs, states, advance)
                    for field, result in zip(fields, results, strict=True):
                        self.fill(copying_job(job.layout), [field], [result], memory, files)
                else:
                    fields = convergence.run(job, resident.hold(inputs, job), resident, advance)
                    for field, result in zip(fields, results, strict=True):
                        self.download(field, result)
        return [
            outputs.open_array(out.place) if isinstance(out.place, Path) else result
            for out, result in zip(outs, results, strict=True)
        ]

    def fill(
        self,
        job: FilterJob,
        inputs: Sequence[Array],
        arrays: Sequence[Array],
        memory: int | None,
        files: ScratchFiles,
    ) -> None:
        """As `run`, for a part of one: it marks nothing, and reports no progress."""
        outs = [Output(each, each.shape, each.dtype) for each in arrays]
        tiling = self._tiling(job, inputs, outs, memory)
        self._compute(tiling, job, inputs, arrays, files, lambda _: None)

    def check_halos(self, job: FilterJob, channels: int) -> None:
        with self.lock:
            self.thread.call(check_halos, self.backend, job, channels)

    def reduce(
        self, reduction: Reduction, inputs: Sequence[Array], memory: int | None, progress: Progress
    ) -> Summary:
        shape = streaming.shape_of(inputs[0], reduction.layout)
        in_order = not reduction.operator.commutative
        tiling = reduction_tiling(shape, self.backend.limits, memory, len(inputs), in_order)
        with self.lock, _reporter(progress, tiling.count, tiling.count) as advance:
            if tiling.count > 1 and not isinstance(inputs[0], Buffer):
                return streaming.TileStream(self.thread, tiling, advance).reduce(reduction, inputs)
            pixels = [streaming.whole_pixels(array, shape) for array in inputs]
            is_on_host = not any(isinstance(each, Buffer) for each in pixels)
            if is_on_host and self.backend.may_summarize_on_any_thread(reduction):
                self.thread.check_usable()
                summary = self.backend.summarize(reduction, pixels)  # two thread switches cost 10%
            else:
                summary = self.thread.call(self.backend.summarize, reduction, pixels)
            advance(tiling.count)
            return summary

    def tune(self, job: FilterJob | Reduction, inputs: Sequence[Array], again: bool) -> Schedule:
        """Measures on a corner of the array, if the whole is large."""
        whole = job.layout.shape_of(inputs[0])
        most = min(_TUNED_BYTES, self.backend.limits.largest_buffer) // whole.pixel_bytes
        sides = list(whole.sides)
        # Short axes stay whole, and the others share what is left.
        for done, axis in enumerate(np.argsort(sides, kind="stable")):
            sides[axis] = min(sides[axis], int(most ** (1 / (len(sides) - done)) + 1e-6))
            most //= sides[axis]
        shape = whole._replace(sides=tuple(sides))
        corner = Window.whole(shape).slices
        pixels = [streaming.whole_pixels(np.asarray(array[corner]), shape) for array in inputs]
        if isinstance(job, FilterJob):
            job = with_field_rows(job, shape, self.backend.limits)
        with self.lock:
            return self.thread.call(self.backend.tune, job, pixels, again)

    def upload(self, array: Array, shape: Shape) -> Buffer:
        """A buffer that the caller must release."""
        if not self.backend.limits.holds(shape):
            raise PipelineError("the array is too large to stay on the device; pass it to run")
        pixels = streaming.whole_pixels(array, shape)
        with self.lock:
            return self.thread.call(self.backend.as_buffer, pixels, [])

    def download(self, buffer: Buffer, array: Array) -> None:
        whole = Window.whole(buffer.shape)
        with self.lock, streaming.results_for([array], buffer.shape) as (pixels,):
            self.thread.call(self.backend.download, buffer, whole, pixels)

    def run_resident(
        self, job: FilterJob, inputs: Sequence[Array], convergence: Convergence | None = None
    ) -> list[Buffer]:
        """The fields, in buffers that the caller must release."""
        with self.lock, closing(_ResidentStates(self)) as states:
            buffers = states.hold(inputs, job)
            if convergence:
                fields = convergence.run(job, buffers, states, lambda _: None)
            else:
                fields = states.advance(job, buffers)
            states.owned -= set(fields)
            return fields

    def _compute(
        self,
        tiling: Tiling,
        job: FilterJob,
        inputs: Sequence[Array],
        outs: Sequence[Array],
        files: ScratchFiles,
        advance: streaming.Advance,
    ) -> None:
        stream, shape = streaming.TileStream(self.thread, tiling, advance), tiling.shape
        if tiling.is_skewed:
            wavefront.run(stream, job, inputs, outs, files)
        elif tiling.count > 1 or tiling.depth < job.steps:
            stream.run(job, inputs, outs, files)
        else:
            job = with_field_rows(job, shape, self.backend.limits)
            pixels = [streaming.whole_pixels(array, shape) for array in inputs]
            with streaming.results_for(outs, shape) as results:
                self.thread.call(self.backend.process, job, pixels, Window.whole(shape), results)
            advance(job.steps)

    def _tiling(
        self,
        job: FilterJob,
        inputs: Sequence[Array],
        outs: Sequence[Output],
        memory: int | None,
        spares: int = 0,
    ) -> Tiling:
        shape = job.layout.shape_of(inputs[0])
        places = [*inputs, *(out.place for out in outs if out.place is not None)]
        is_contiguous = all(as_pixels(each, shape) is not None for each in inputs) and all(
            _is_contiguous(out, shape) for out in outs
        )
        if is_contiguous:
            storage = ArrayStorage.CONTIGUOUS
        else:
            are_numpy = all(isinstance(each, np.ndarray) for each in places)
            storage = ArrayStorage.STRIDED if are_numpy else ArrayStorage.COPYING
        return filter_tiling(job, shape, len(inputs), self.backend.limits, memory, storage, spares)


class _ResidentStates:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.owned: set[Buffer] = set()

    def hold(self, inputs: Sequence[Array], job: FilterJob) -> list[Buffer]:
        shape, held = streaming.shape_of(inputs[0], job.layout), []
        for each in inputs:
            if not isinstance(each, Buffer):
                self.owned.add(each := self._runner.upload(each, shape))
            held.append(each)
        return held

    def advance(self, job: FilterJob, inputs: Sequence[Buffer]) -> list[Buffer]:
        fields = self._runner.thread.call(self._runner.backend.run_to_new_buffers, job, inputs)
        self.owned.update(fields)
        return fields

    def summarize(self, reduction: Reduction, inputs: Sequence[Buffer]) -> Summary:
        return self._runner.thread.call(self._runner.backend.summarize, reduction, inputs)

    def release(self, fields: Sequence[Buffer]) -> None:
        for each in self.owned.intersection(fields):
            self.owned.remove(each)
            self._runner.thread.post(self._runner.backend.release, each)

    def close(self) -> None:
        self.release(list(self.owned))


class _StatesInFiles:
    def __init__(self, runner: Runner, files: ScratchFiles, memory: int | None) -> None:
        self._runner, self._files, self._memory = runner, files, memory
        self.release = files.release

    def advance(self, job: FilterJob, inputs: Sequence[Array]) -> list[Array]:
        fields = [self._files.acquire() for _ in range(job.fields)]
        self._runner.fill(job, inputs, fields, self._memory, self._files)
        return fields

    def summarize(self, reduction: Reduction, inputs: Sequence[Array]) -> Summary:
        return self._runner.reduce(reduction, inputs, self._memory, False)


def _is_contiguous(out: Output, shape: Shape) -> bool:
    """Whether a back end can write to it directly, even if it is yet to be created."""
    if out.place is not None and not isinstance(out.place, Path):
        return as_pixels(out.place, shape) is not None
    return out.dtype == shape.dtype and not (out.place and outputs.becomes_zarr(out.place))


def _opened(out: Output, tiling: Tiling, marks: ExitStack) -> Array:
    """The array to write, which looks incomplete until `marks` closes with no error."""
    if out.place is None:
        return np.empty(out.shape, out.dtype)
    if isinstance(out.place, Path):
        return marks.enter_context(outputs.creating(out.place, out.shape, out.dtype, tiling))
    marks.enter_context(outputs.marked(out.place, tiling))
    return out.place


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
