"""Arrays that stay on a device from one call to the next."""

import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from codemotion.pipeline.arrays import (
    Array,
    count_axes,
    gather,
    scatter,
)
from codemotion.pipeline.backends.base import Buffer
from codemotion.pipeline.convergence import Convergence
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.filter_job import (
    FilterJob,
    copying_job,
)
from codemotion.pipeline.geometry import ArrayLayout, Shape, Window
from codemotion.pipeline.runner import Output, Runner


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


def uploaded(
    runner: Runner, array: Array, dtype: np.dtype[Any], work: np.dtype[Any]
) -> DeviceArray:
    """With only values that `dtype` can hold, in floats of the type `work`."""
    shape = ArrayLayout(count_axes(array), work).shape_of(array)
    if dtype not in (array.dtype, work) and runner.backend.limits.holds(shape):
        pixels = gather(array, Window.whole(shape), shape.empty())
        scatter(pixels, array := np.empty(array.shape, dtype), Window.whole(shape))
    return DeviceArray(runner, runner.upload(array, shape), tuple(array.shape), dtype)


def run_resident(
    home: Runner,
    runner: Runner,
    job: FilterJob,
    inputs: list[Array],
    outs: list[Output],
    convergence: Convergence | None,
) -> list[DeviceArray]:
    """Results go through the host if they must change device, or be rounded to narrower floats."""
    work = job.layout.dtype
    is_narrowed = any(out.dtype.kind == "f" and out.dtype.itemsize < work.itemsize for out in outs)
    if runner is not home or is_narrowed:
        results = runner.run(job, list(map(on_host, inputs)), outs, convergence=convergence)
        return [uploaded(home, each, each.dtype, work) for each in results]
    buffers = runner.run_resident(
        job, resident(inputs, job.layout.shape_of(inputs[0])), convergence
    )
    fields = [DeviceArray(runner, b, *out[1:]) for b, out in zip(buffers, outs, strict=True)]
    for number, field in enumerate(fields):
        if field.dtype.kind == "u":
            (rounded,) = runner.run_resident(copying_job(job.layout, field.dtype), [field._buffer])
            fields[number] = DeviceArray(runner, rounded, field.shape, field.dtype)
    return fields


def resident(inputs: list[Array], shape: Shape) -> list[Array]:
    """Buffers in place of the arrays that are on the device in the shape that the job needs."""
    return [
        each._buffer
        if isinstance(each, DeviceArray) and each._buffer.shape == shape
        else on_host(each)
        for each in inputs
    ]


def on_host(array: Array) -> Array:
    return np.asarray(array) if isinstance(array, DeviceArray) else array
