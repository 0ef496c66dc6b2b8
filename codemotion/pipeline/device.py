"""`Device` and `DeviceArray`: they check the user's arguments, and call a runner or Dask."""

import os
import warnings
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from codemotion.pipeline import dask_arrays, outputs
from codemotion.pipeline.arrays import (
    Array,
    checked,
    checked_dtype,
    common_shape,
    count_axes,
    gather,
    result_dtype,
    scatter,
)
from codemotion.pipeline.backends.base import Backend, Buffer
from codemotion.pipeline.chain import Filter
from codemotion.pipeline.convergence import Convergence, Until, make_convergence
from codemotion.pipeline.errors import PipelineError, whole_number
from codemotion.pipeline.filter_job import (
    FilterJob,
    check_channels,
    checked_boundary,
    checked_filter,
    copying_job,
    make_filter_job,
)
from codemotion.pipeline.geometry import FLOAT32, FLOAT64, MAX_CHANNELS, Layout, Shape, Window
from codemotion.pipeline.passes import FormulaPass
from codemotion.pipeline.reductions import Operator, Reduction, make_reduction
from codemotion.pipeline.runner import Output, Progress, Runner
from codemotion.pipeline.schedule import Schedule
from codemotion.pipeline.tiling import parse_memory

Memory = int | str | None


class DeviceArray:
    """Pixels that stay on a device. `np.asarray` brings them back, as `dtype`."""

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
        self._runner.download(self._buffer, result := np.empty(self.shape, self.dtype))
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
        until: Until | None = None,
        boundary: str | Sequence[str] = "nearest",
        cval: float = 0.0,
        dtype: DTypeLike | None = None,
        memory: Memory = None,
        out: Any = None,
        progress: Progress = None,
        schedule: Schedule | None = None,
    ) -> Any:
        """Applies the filter `steps` times, or `until` a condition holds, to its fields: the first
        array, or the first n if it returns n values. The result is then a tuple, and so is `out`.

        A result has its field's shape and, unless `dtype` or `out` says otherwise, its type. The
        work is in float32 unless a result is float64. `out` is an array, or the path of a .npy or
        .zarr to create. What does not fit `memory` runs in tiles. `progress` is True, False, or a
        function of the work done and the total. A Dask array gives a Dask array, and a
        `DeviceArray` one of those.
        """
        inputs = [self._checked(array) for array in arrays]
        runner = self._runner_for(checked_filter(filter, len(inputs)))
        outs = _outputs(out, dtype, inputs, filter.fields)
        ndim, budget = filter.ndim or count_axes(inputs[0]), parse_memory(memory)
        layout = Layout(ndim, _precision(runner, [each.dtype for each in outs]))
        shape = common_shape(inputs, layout, filter.fields)
        check_channels(filter, shape.channels)
        edges = checked_boundary(boundary, cval, ndim)
        if cval and "constant" not in edges.modes:
            warnings.warn(f'cval={cval} has no effect without boundary="constant"', stacklevel=2)
        job = make_filter_job(filter, [a.dtype for a in inputs], steps, edges, layout, schedule)
        job = runner.backend.prepared(job)
        convergence = None if until is None else make_convergence(until, job, shape, len(inputs))
        if isinstance(inputs[0], DeviceArray):
            if out is not None or memory is not None:
                raise PipelineError("a run on a DeviceArray stays there: it takes no out or memory")
            results: Sequence[Any] = self._run_resident(runner, job, inputs, outs, convergence)
        elif any(map(dask_arrays.is_dask, inputs := [_on_host(array) for array in inputs])):
            if out is not None:
                raise PipelineError(
                    "a run on a Dask array is lazy: save it with .to_zarr or .store"
                )
            if convergence:
                raise PipelineError("a run on a Dask array is lazy: for until=, store it in Zarr")
            if job.halo is not None and any(getattr(a, "npartitions", 1) > 1 for a in inputs):
                runner.check_halos(job, shape.channels)
            kinds = [each.dtype for each in outs]
            results = dask_arrays.run_lazily(runner.backend.name, job, inputs, kinds, budget)
        else:
            results = runner.run(job, inputs, outs, budget, progress, convergence)
        if convergence:
            convergence.warn_unless_met()
        return tuple(results) if filter.fields > 1 else results[0]

    def reduce(
        self,
        reduction: str | Operator,
        /,
        *arrays: Any,
        of: Filter | None = None,
        per_channel: bool = False,
        repeatable: bool = True,
        dtype: DTypeLike | None = None,
        memory: Memory = None,
        progress: Progress = None,
        schedule: Schedule | None = None,
    ) -> Any:
        """The "sum", "min", "max", "mean", "argmin" or "argmax", or an `associative` operator's
        result: a number, or an array with one for each channel.

        `of` is a pointwise filter of the arrays, whose result is reduced. argmin and argmax give a
        flat index into the array, or into each channel. The same call gives the same bits, unless
        `repeatable` is False. `dtype` is that of the work: by default float32, unless that cannot
        hold an array's values.
        """
        inputs, budget = [self._checked(array) for array in arrays], parse_memory(memory)
        kinds = [each.dtype for each in inputs] if dtype is None else [checked_dtype(dtype)]
        layout = Layout(_count_axes(of, inputs), _precision(self._runner, kinds))
        job = make_reduction(reduction, len(inputs), of, layout, repeatable, schedule)
        shape, operator = common_shape(inputs, layout), job.operator
        if of:
            check_channels(of, shape.channels)
        if isinstance(inputs[0], DeviceArray):
            summary = self._runner.reduce(job, _resident(inputs, shape), budget, progress)
        elif any(map(dask_arrays.is_dask, inputs := [_on_host(array) for array in inputs])):
            summary = dask_arrays.reduce_blocks(self.name, job, inputs, budget)
        else:
            summary = self._runner.reduce(job, inputs, budget, progress)
        count = shape.pixels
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
        boundary: str | Sequence[str] = "nearest",
        of: Filter | None = None,
        repeatable: bool = True,
        dtype: DTypeLike | None = None,
        schedule: Schedule | None = None,
        again: bool = False,
    ) -> Schedule:
        """Measures schedules for a filter or a reduction, and remembers the fastest for later runs.

        Knobs that `schedule` sets are held. What was tuned before is not measured, unless `again`.
        """
        inputs, runner = [_on_host(self._checked(array)) for array in arrays], self._runner_for(job)
        kinds = [] if dtype is None else [checked_dtype(dtype)]
        layout = Layout(_count_axes(of or job, inputs), _precision(runner, kinds))
        checked_job = _job(
            self._runner.backend,
            job,
            len(inputs),
            steps,
            boundary,
            of,
            layout,
            repeatable,
            schedule,
        )
        shape = common_shape(inputs, layout)
        if isinstance(formula := of or job, Filter):
            check_channels(formula, shape.channels)
        return runner.tune(checked_job, inputs, again)

    def upload(self, array: Any, *, dtype: DTypeLike | None = None) -> DeviceArray:
        """A copy on the device, for a series of runs and reductions with no transfers between.

        It has the type that a run's result would have.
        """
        array = self._checked(array)
        kind = _result_dtype(array, dtype)
        if isinstance(array, DeviceArray) and kind == array.dtype:
            return array
        layout = Layout(count_axes(array), _precision(self._runner, [kind]))
        shape = layout.shape_of(array := _on_host(array))
        if kind not in (array.dtype, layout.dtype) and self._runner.backend.limits.holds(shape):
            pixels = gather(array, Window.whole(shape), shape.empty())
            scatter(pixels, array := np.empty(array.shape, kind), Window.whole(shape))
        return DeviceArray(
            self._runner, self._runner.upload(array, shape), tuple(array.shape), kind
        )

    def source(
        self,
        job: Filter | str | Operator,
        *,
        boundary: str | Sequence[str] = "nearest",
        channels: int = 1,
        of: Filter | None = None,
        repeatable: bool = True,
        dtype: DTypeLike | None = None,
        schedule: Schedule | None = None,
    ) -> list[str]:
        """The program of each launch of a filter or a reduction, after fusion and optimization."""
        if whole_number(channels, "channels", 1) > MAX_CHANNELS:
            raise PipelineError(f"an array has 1 to {MAX_CHANNELS} channels, not {channels}")
        arrays, runner = getattr(of or job, "arrays", 1), self._runner_for(job)
        kinds = [] if dtype is None else [checked_dtype(dtype)]
        layout = Layout(_count_axes(of or job, []), _precision(runner, kinds))
        checked_job = _job(
            self._runner.backend, job, arrays, 1, boundary, of, layout, repeatable, schedule
        )
        with runner.lock:
            return runner.thread.call(runner.backend.sources, checked_job, channels)

    def _run_resident(
        self,
        runner: Runner,
        job: FilterJob,
        inputs: list[Array],
        outs: list[Output],
        convergence: Convergence | None,
    ) -> list[DeviceArray]:
        """Results go through the host if they must change device, or be rounded to float16."""
        if runner is not self._runner or any(out.dtype == np.float16 for out in outs):
            results = runner.run(job, list(map(_on_host, inputs)), outs, convergence=convergence)
            return [self.upload(each, dtype=each.dtype) for each in results]
        resident = _resident(inputs, job.layout.shape_of(inputs[0]))
        buffers = runner.run_resident(job, resident, convergence)
        fields = [DeviceArray(runner, b, *out[1:]) for b, out in zip(buffers, outs, strict=True)]
        for number, field in enumerate(fields):
            if field.dtype.itemsize < job.layout.dtype.itemsize:
                fields[number] = self._rounded(field, job.layout)
        return fields

    def _rounded(self, field: DeviceArray, layout: Layout) -> DeviceArray:
        """With only values that its type can hold."""
        if field.dtype.kind != "u":
            return self.upload(np.asarray(field))
        (buffer,) = self._runner.run_resident(copying_job(layout, field.dtype), [field._buffer])
        return DeviceArray(self._runner, buffer, field.shape, field.dtype)

    def _runner_for(self, job: object) -> Runner:
        """If the user named no back end, shader pairs fall back to OpenGL."""
        passes = job.passes if isinstance(job, Filter) else ()
        has_pairs = not all(isinstance(each, FormulaPass) for each in passes)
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
    backend: Backend,
    job: Filter | str | Operator,
    arrays: int,
    steps: int,
    boundary: str | Sequence[str],
    of: Filter | None,
    layout: Layout,
    repeatable: bool,
    schedule: Schedule | None,
) -> FilterJob | Reduction:
    if isinstance(job, str | Operator):
        if (steps, boundary) != (1, "nearest"):
            raise PipelineError("steps= and boundary= belong to a filter, not to a reduction")
        return make_reduction(job, arrays, of, layout, repeatable, schedule)
    if of is not None:
        raise PipelineError("of= belongs to a reduction: chain filters with |")
    edges, dtypes = checked_boundary(boundary, 0.0, layout.ndim), [layout.dtype] * arrays
    filter_ = checked_filter(job, arrays)
    return backend.prepared(make_filter_job(filter_, dtypes, steps, edges, layout, schedule))


def _count_axes(formula: object, inputs: Sequence[Array]) -> int:
    stated = formula.ndim if isinstance(formula, Filter) else None
    return stated or (count_axes(inputs[0]) if inputs else 2)


def _precision(runner: Runner, dtypes: Sequence[np.dtype[Any]]) -> np.dtype[Any]:
    """The type in which to compute, for values of these types."""
    wide = [each for each in dtypes if not np.can_cast(each, FLOAT32)]
    if wide and not runner.backend.has_float64:
        warnings.warn(
            f"{runner.backend.name} computes in float32, which keeps only 24 bits of {wide[0]} "
            'values: use the opencl or the numpy back end, or give dtype="float32"',
            stacklevel=3,
        )
    return FLOAT64 if wide and runner.backend.has_float64 else FLOAT32


def _result_dtype(field: Array, asked: DTypeLike | None) -> np.dtype[Any]:
    keeps_type = isinstance(field, DeviceArray) and asked is None
    return result_dtype(field, field.dtype if keeps_type else asked)


def _outputs(out: Any, dtype: DTypeLike | None, inputs: list[Array], fields: int) -> list[Output]:
    places = [out] * fields if out is None or fields == 1 else out
    if not isinstance(places, tuple | list) or len(places) != fields:
        raise PipelineError(f"the filter has {fields} fields, so out must be a tuple of {fields}")
    outs = []
    for field, given in zip(inputs, places, strict=False):
        place = Path(given) if isinstance(given, str | os.PathLike) else given
        shape, kind = tuple(field.shape), _result_dtype(field, dtype)
        if place is not None:
            outputs.check_output(place, shape, inputs)
        if place is not None and not isinstance(place, Path):
            if dtype is not None and kind != place.dtype:
                raise PipelineError(f"dtype is {kind}, but out holds {place.dtype}")
            kind = result_dtype(field, place.dtype)
        outs.append(Output(place, shape, kind))
    outputs.check_distinct([each.place for each in outs if each.place is not None])
    return outs


def _resident(inputs: list[Array], shape: Shape) -> list[Array]:
    """Buffers in place of the arrays that are on the device in the shape that the job needs."""
    return [
        each._buffer
        if isinstance(each, DeviceArray) and each._buffer.shape == shape
        else _on_host(each)
        for each in inputs
    ]


def _on_host(array: Array) -> Array:
    return np.asarray(array) if isinstance(array, DeviceArray) else array
