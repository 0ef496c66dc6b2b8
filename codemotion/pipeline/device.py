"""`Device`: it checks the user's arguments, and calls a runner or Dask."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from codemotion.pipeline import dask_arrays, marks
from codemotion.pipeline.arrays import (
    Array,
    checked,
    checked_dtype,
    common_shape,
    count_axes,
)
from codemotion.pipeline.call_checks import (
    axes_for,
    checked_outputs,
    field_dtype,
    job_of,
    precision,
)
from codemotion.pipeline.chain import Filter
from codemotion.pipeline.convergence import Until, make_convergence
from codemotion.pipeline.device_arrays import DeviceArray, on_host, resident, run_resident, uploaded
from codemotion.pipeline.errors import PipelineError, whole_number
from codemotion.pipeline.filter_job import (
    check_channels,
    checked_boundary,
    checked_filter,
    make_filter_job,
)
from codemotion.pipeline.geometry import MAX_CHANNELS, ArrayLayout
from codemotion.pipeline.passes import FormulaPass
from codemotion.pipeline.reductions import Operator, make_reduction
from codemotion.pipeline.runner import Progress, Runner
from codemotion.pipeline.schedule import Schedule
from codemotion.pipeline.tiling import parse_memory

Memory = int | str | None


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
        outs = checked_outputs(out, dtype, inputs, filter.fields)
        ndim, budget = filter.ndim or count_axes(inputs[0]), parse_memory(memory)
        layout = ArrayLayout(ndim, precision(runner, [each.dtype for each in outs]))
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
            results: Sequence[Any] = run_resident(
                self._runner, runner, job, inputs, outs, convergence
            )
        elif any(map(dask_arrays.is_dask, inputs := [on_host(array) for array in inputs])):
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
        layout = ArrayLayout(axes_for(of, inputs), precision(self._runner, kinds))
        job = make_reduction(reduction, len(inputs), of, layout, repeatable, schedule)
        shape, operator = common_shape(inputs, layout), job.operator
        if of:
            check_channels(of, shape.channels)
        if isinstance(inputs[0], DeviceArray):
            summary = self._runner.reduce(job, resident(inputs, shape), budget, progress)
        elif any(map(dask_arrays.is_dask, inputs := [on_host(array) for array in inputs])):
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
        inputs, runner = [on_host(self._checked(array)) for array in arrays], self._runner_for(job)
        kinds = [] if dtype is None else [checked_dtype(dtype)]
        layout = ArrayLayout(axes_for(of or job, inputs), precision(runner, kinds))
        checked_job = job_of(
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
        kind = field_dtype(array, dtype)
        if isinstance(array, DeviceArray) and kind == array.dtype:
            return array
        return uploaded(self._runner, on_host(array), kind, precision(self._runner, [kind]))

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
        layout = ArrayLayout(axes_for(of or job, []), precision(runner, kinds))
        checked_job = job_of(
            self._runner.backend, job, arrays, 1, boundary, of, layout, repeatable, schedule
        )
        with runner.lock:
            return runner.thread.call(runner.backend.sources, checked_job, channels)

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
        marks.check_finished(array)
        return array
