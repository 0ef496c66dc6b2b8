"""The NumPy back end: evaluates the graph with the operation table. It needs no driver."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from operator import add

import numpy as np

from codemotion.pipeline.backends.base import Backend, Buffer, Limits, Pixels
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Boundary, Shape, Window, remap
from codemotion.pipeline.kernel import Tap
from codemotion.pipeline.passes import Pass, require_formula
from codemotion.pipeline.reductions import Reduction, Summary

# By the count of axes. Temporaries stay in the cache, and out of the budget.
_BLOCKS = {1: (1 << 15,), 2: (64, 512), 3: (4, 32, 256)}


class NumpyBackend(Backend):
    name = "numpy"
    description = f"NumPy {np.__version__}"
    limits = Limits(side=1 << 40, largest_buffer=1 << 48)
    has_float64 = True
    least_split_saving = 1

    def allocate(self, shape: Shape) -> Pixels:
        return shape.empty()

    def free(self, buffer: Buffer) -> None:
        buffer.handle = None

    def upload(self, pixels: Pixels, buffer: Buffer) -> None:
        buffer.handle[...] = pixels

    def download(self, buffer: Buffer, window: Window, pixels: Pixels) -> None:
        pixels[...] = buffer.handle[window.slices]

    def run_pass(
        self,
        each: Pass,
        boundary: Boundary,
        window: Window,
        inputs: Sequence[Buffer],
        outs: Mapping[int, Buffer],
    ) -> None:
        formula, arrays = require_formula(each), [buffer.handle for buffer in inputs]
        shape, sides = inputs[0].shape, _BLOCKS[len(window.start)]
        for start in product(*map(range, *window, sides)):
            block = Window(start, tuple(map(min, map(add, start, sides), window.stop)))
            sample = partial(_sample, arrays, boundary, block)
            with np.errstate(all="ignore"):
                results = formula.kernel.evaluate(
                    sample, formula.values, shape.dtype, shape.channels
                )
            for field, out in outs.items():
                out.handle[block.slices] = results[field]

    def fold(self, reduction: Reduction, buffer: Buffer) -> Summary:
        return reduction.operator.of_pixels(buffer.handle)

    def sources(self, job: FilterJob | Reduction, channels: int) -> list[str]:
        kernels = (require_formula(each).kernel for each in job.passes)
        return ["".join(f"{node}\n" for node in kernel.nodes) for kernel in kernels]


def _sample(arrays: list[Pixels], boundary: Boundary, block: Window, tap: Tap) -> Pixels:
    """A view where the tap stays inside the array. Other axes are gathered from the least range."""
    array, slices, gathered = arrays[tap.array], [], {}
    for axis, (start, stop) in enumerate(zip(*block, strict=True)):
        offset, length = tap.offset[axis - len(block.start)], array.shape[axis]
        start, stop = start + offset, stop + offset
        if start < 0 or stop > length:
            indices = remap(boundary.modes[axis], np.arange(start, stop), length)
            start = indices[indices >= 0].min(initial=length - 1)
            stop, gathered[axis] = indices.max(initial=start) + 1, indices - start
        slices.append(slice(start, stop))
    channels = slice(None) if tap.channel is None else slice(tap.channel, tap.channel + 1)
    pixels = array[(*slices, channels)]
    for axis, indices in gathered.items():
        pixels = pixels.take(indices, axis, mode="clip")
        if boundary.modes[axis] == "constant":
            pixels[(*[slice(None)] * axis, indices < 0)] = boundary.value
    return pixels
