"""The NumPy back end: evaluates the graph with the operation table. It needs no driver."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from codemotion.pipeline.backends.base import Backend, Buffer, Limits, Pixels
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Boundary, Shape, Window, remap
from codemotion.pipeline.kernel import Tap
from codemotion.pipeline.passes import FormulaPass, Pass, require_formula
from codemotion.pipeline.reductions import Operator, Reduction, Summary

_BLOCK_ROWS, _BLOCK_COLUMNS = 64, 512  # temporaries stay in the cache, and out of the budget


class NumpyBackend(Backend):
    name = "numpy"
    description = f"NumPy {np.__version__}"
    limits = Limits(longest_side=1 << 31, largest_buffer=1 << 48)

    def allocate(self, shape: Shape) -> Pixels:
        return np.empty(shape, np.float32)

    def free(self, buffer: Buffer) -> None:
        buffer.handle = None

    def upload(self, pixels: Pixels, buffer: Buffer) -> None:
        buffer.handle[...] = pixels

    def download(self, buffer: Buffer, window: Window, pixels: Pixels) -> None:
        pixels[...] = buffer.handle[window.slices]

    def run_pass(
        self, each: Pass, inputs: Sequence[Buffer], out: Buffer, boundary: Boundary, window: Window
    ) -> None:
        formula, arrays = require_formula(each), [buffer.handle for buffer in inputs]
        for top in range(window.top, window.bottom, _BLOCK_ROWS):
            bottom = min(top + _BLOCK_ROWS, window.bottom)
            for left in range(window.left, window.right, _BLOCK_COLUMNS):
                block = Window(top, bottom, left, min(left + _BLOCK_COLUMNS, window.right))
                out.handle[block.slices] = _evaluate(formula, arrays, boundary, block)

    def fold(self, operator: Operator, buffer: Buffer) -> Summary:
        return operator.of_pixels(buffer.handle)

    def sources(self, job: FilterJob | Reduction, channels: int) -> list[str]:
        kernels = (require_formula(each).kernel for each in job.passes)
        return ["".join(f"{node}\n" for node in kernel.nodes) for kernel in kernels]


def _evaluate(formula: FormulaPass, arrays: list[Pixels], boundary: Boundary, block: Window) -> Any:
    def sample(tap: Tap) -> Pixels:
        array = arrays[tap.array]
        rows = _index(block.top + tap.row, block.size[0], array.shape[0], boundary.mode)
        columns = _index(block.left + tap.column, block.size[1], array.shape[1], boundary.mode)
        if isinstance(columns, slice):
            pixels: Pixels = array[rows, columns]
        else:
            first = columns[columns >= 0].min(initial=array.shape[1] - 1)
            last = columns.max(initial=first)
            pixels = array[rows, first : last + 1].take(columns - first, axis=1, mode="clip")
            pixels[:, columns < 0] = boundary.value
        if not isinstance(rows, slice):
            pixels[rows < 0] = boundary.value
        return pixels

    with np.errstate(all="ignore"):
        return formula.kernel.evaluate(sample, formula.values, np.float32)


def _index(start: int, count: int, length: int, mode: str) -> Any:
    """A slice where the range lies inside the axis, since that makes no copy."""
    if start >= 0 and start + count <= length:
        return slice(start, start + count)
    return remap(mode, np.arange(start, start + count), length)
