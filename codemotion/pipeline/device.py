"""`Device` and `DeviceArray`: they check the user's arguments, and call a runner or Dask."""

import os
import warnings
import weakref
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from codemotion.pipeline import dask_arrays, outputs
from codemotion.pipeline.arrays import Array, checked, common_shape, result_dtype, scatter, shape_of
from codemotion.pipeline.backends.base import Buffer
from codemotion.pipeline.chain import Filter
from codemotion.pipeline.errors import PipelineError, whole_number
from codemotion.pipeline.filter_job import FilterJob, make_filter_job, rounding_job
from codemotion.pipeline.geometry import Window
from codemotion.pipeline.passes import FormulaPass
from codemotion.pipeline.reductions import Operator, Reduction, make_reduction
from codemotion.pipeline.runner import Progress, Runner
from codemotion.pipeline.schedule import Schedule
from codemotion.pipeline.tiling import parse_memory

Memory = int | str | None


class DeviceArray:
    """Float32 pixels that stay on a device. `np.asarray` brings them back, as `dtype`."""

    def __init__(
        self, runner: Runner, buffer: Buffer, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self.shape = shape
        self.dtype = dtype
        self._runner = runner
        self._buffer = buffer
        weakref.finalize(self, runner.thread.post, runner.backend.release, buffer)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise PipelineError("an array on a device can only be copied to the host")
        runner, window = self._runner, Window.whole(self.shape)
        pixels = np.empty(self._buffer.shape, np.float32)
        with runner.lock:
            runner.thread.call(runner.backend.download, self._buffer, window, pixels)
        result = pixels.reshape(self.shape)
        if self.dtype != np.float32:
            scatter(pixels, result := np.empty(self.shape, self.dtype), window)
        return np.asarray(result, dtype)

    def __repr__(self) -> str:
        return f"<DeviceArray {self.shape} {self.dtype} on {self._runner.backend.name}>"


class Device:
    """A back end by name, or the best one present. Any thread may use it.

    Everything on it is freed when it is closed or collected, or when the process ends.
    """

    def __init__(self, backend: str | None = None) -> None:
        self._runner = Runner(backend)
        self.name = self._runner.backend.name
        self.description = self._runner.backend.description
        self.is_software = self._runner.backend.is_software
        self._is_named = backend is not None
        self._opengl: Runner | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Device {self.name}: {self.description}>"

    def close(self) -> None:
        with self._runner.lock:
            self._runner.close()
            if self._opengl:
                self._opengl.close()

    def run(
        self,
        filter: Filter,
        /,
        *arrays: Any,
        steps: int = 1,
        boundary: str = "nearest",
        cval: float = 0.0,
        dtype: DTypeLike | None = None,
        memory: Memory = None,
        out: Any = None,
        progress: Progress = None,
        schedule: Schedule | None = None,
    ) -> Any:
        """Applies the filter `steps` times to the first array. The others do not change.

        The work is in float32, and the result has the first array's shape and, unless `dtype` or
        `out` says otherwise, its type. `out` is an array, or the path of a .npy or .zarr to create.
        What does not fit `memory` runs in tiles. `progress` is True, False, or a function of the
        work done and the total. A Dask array gives a Dask array, and a `DeviceArray` one of those.
        """
        inputs = [self._checked(array) for array in arrays]
        dtypes = [array.dtype for array in inputs]
        job = make_filter_job(filter, dtypes, steps, boundary, cval, schedule)
        if cval and boundary != "constant":
            warnings.warn(f'cval={cval} has no effect without boundary="constant"', stacklevel=2)
        runner = self._runner_for(job)
        first, shape, budget = inputs[0], common_shape(inputs), parse_memory(memory)
        kind = result_dtype(first, dtype)
        if isinstance(first, DeviceArray):
            if out is not None or memory is not None:
                raise PipelineError("a run on a DeviceArray stays there: it takes no out or memory")
            if runner is self._runner and kind != np.float16:
                buffer = runner.run_resident(job, _resident(inputs), shape)
                if kind.kind == "u":
                    unrounded = DeviceArray(runner, buffer, first.shape, kind)
                    buffer = runner.run_resident(rounding_job(kind), [unrounded._buffer], shape)
            else:
                host = [_on_host(array) for array in inputs]
                result = runner.run(job, host, None, kind, None, False)
                buffer = self._runner.run_resident(None, [result], shape)
            return DeviceArray(self._runner, buffer, first.shape, kind)
        inputs = [_on_host(array) for array in inputs]
        if any(map(dask_arrays.is_dask, inputs)):
            if out is not None:
                raise PipelineError(
                    "a run on a Dask array is lazy: save it with .to_zarr or .store"
                )
            if job.halo is not None and any(getattr(each, "npartitions", 1) > 1 for each in inputs):
                runner.check_halos(job, shape.channels)
            return dask_arrays.run_lazily(runner.backend.name, job, inputs, kind, budget)
        if isinstance(out, str | os.PathLike):
            out = Path(out)
        if out is not None:
            outputs.check_output(out, tuple(first.shape), inputs)
        if out is not None and not isinstance(out, Path):
            if dtype is not None and kind != out.dtype:
                raise PipelineError(f"dtype is {kind}, but out holds {out.dtype}")
            kind = result_dtype(first, out.dtype)
        return runner.run(job, inputs, out, kind, budget, progress)

    def reduce(
        self,
        reduction: str | Operator,
        /,
        *arrays: Any,
        of: Filter | None = None,
        per_channel: bool = False,
        repeatable: bool = True,
        memory: Memory = None,
        progress: Progress = None,
        schedule: Schedule | None = None,
    ) -> Any:
        """The "sum", "min", "max", "mean", "argmin" or "argmax", or an `associative` operator's
        result: a number, or an array with one for each channel.

        `of` is a pointwise filter of the arrays, whose result is reduced. argmin and argmax give a
        flat index into the array, or into each channel. The same call gives the same bits, unless
        `repeatable` is False.
        """
        inputs, budget = [self._checked(array) for array in arrays], parse_memory(memory)
        job = make_reduction(reduction, len(inputs), of, repeatable, schedule)
        shape, operator = common_shape(inputs), job.operator
        if isinstance(inputs[0], DeviceArray):
            summary = self._runner.reduce(job, _resident(inputs), budget, progress)
        elif any(map(dask_arrays.is_dask, inputs := [_on_host(array) for array in inputs])):
            summary = dask_arrays.reduce_blocks(self.name, job, inputs, budget)
        else:
            summary = self._runner.reduce(job, inputs, budget, progress)
        count = shape.rows * shape.columns
        if not per_channel:
            summary, count = operator.across_channels(summary), count * shape.channels
        result = summary[1].astype(np.int64) if operator.has_index else summary[0]
        if reduction == "mean":
            result = result / count
        return result if per_channel else result.item()

    def tune(
        self,
        job: Filter | str | Operator,
        /,
        *arrays: Any,
        steps: int = 1,
        boundary: str = "nearest",
        of: Filter | None = None,
        repeatable: bool = True,
        schedule: Schedule | None = None,
        again: bool = False,
    ) -> Schedule:
        """Measures schedules for a filter or a reduction, and remembers the fastest for later runs.

        Knobs that `schedule` sets are held. What was tuned before is not measured, unless `again`.
        """
        inputs = [_on_host(self._checked(array)) for array in arrays]
        checked_job = _job(job, len(inputs), steps, boundary, of, repeatable, schedule)
        common_shape(inputs)
        return self._runner_for(checked_job).tune(checked_job, inputs, again)

    def upload(self, array: Any) -> DeviceArray:
        """A copy on the device, for a series of runs and reductions with no transfers between."""
        array = self._checked(array)
        if isinstance(array, DeviceArray):
            return array
        buffer = self._runner.run_resident(None, [array], shape_of(array))
        return DeviceArray(self._runner, buffer, tuple(array.shape), result_dtype(array, None))

    def source(
        self,
        job: Filter | str | Operator,
        *,
        boundary: str = "nearest",
        channels: int = 1,
        of: Filter | None = None,
        repeatable: bool = True,
        schedule: Schedule | None = None,
    ) -> list[str]:
        """The program of each launch of a filter or a reduction, after fusion and optimization."""
        if whole_number(channels, "channels", 1) > 4:
            raise PipelineError(f"an array has 1 to 4 channels, not {channels}")
        arrays = getattr(of or job, "arrays", 1)
        checked_job = _job(job, arrays, 1, boundary, of, repeatable, schedule)
        runner = self._runner_for(checked_job)
        with runner.lock:
            return runner.thread.call(runner.backend.sources, checked_job, channels)

    def _runner_for(self, job: FilterJob | Reduction) -> Runner:
        """If the user named no back end, shader pairs fall back to OpenGL."""
        has_pairs = not all(isinstance(each, FormulaPass) for each in job.passes)
        if not has_pairs or self._is_named or self._runner.backend.runs_pairs:
            return self._runner
        with self._runner.lock:
            self._runner.thread.check_open()
            self._opengl = self._opengl or Runner("gl")
            return self._opengl

    def _checked(self, given: object) -> Array:
        self._runner.thread.check_open()
        if isinstance(given, DeviceArray) and given._runner is not self._runner:
            raise PipelineError("the array is on another device: bring it back with np.asarray")
        array = checked(given)
        outputs.check_finished(array)
        return array


def _job(
    job: Filter | str | Operator,
    arrays: int,
    steps: int,
    boundary: str,
    of: Filter | None,
    repeatable: bool,
    schedule: Schedule | None,
) -> FilterJob | Reduction:
    if isinstance(job, str | Operator):
        if (steps, boundary) != (1, "nearest"):
            raise PipelineError("steps= and boundary= belong to a filter, not to a reduction")
        return make_reduction(job, arrays, of, repeatable, schedule)
    if of is not None:
        raise PipelineError("of= belongs to a reduction: chain filters with |")
    return make_filter_job(job, [np.dtype(np.float32)] * arrays, steps, boundary, 0.0, schedule)


def _resident(inputs: list[Array]) -> list[Array]:
    """Buffers in place of the arrays that are on the device with the first's shape."""
    shape = shape_of(inputs[0])
    return [
        each._buffer
        if isinstance(each, DeviceArray) and shape_of(each) == shape
        else _on_host(each)
        for each in inputs
    ]


def _on_host(array: Array) -> Array:
    return np.asarray(array) if isinstance(array, DeviceArray) else array
