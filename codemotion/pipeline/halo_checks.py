"""Tests a shader pair's promise of a halo before any tile relies on it.

A pair that keeps the promise gives the same pixels for an array as for a window of it, apart from
the window's halo. One that reads farther, or depends on its place or the texture's size, does not.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from codemotion.pipeline.backends.base import Backend
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import ArrayLayout, Boundary, Shape, Sides, Window
from codemotion.pipeline.passes import ShaderPair

# As a share of the result's range. Bilinear weights have few bits, and depend on the size.
_TOLERANCE = {False: 1e-4, True: 2e-2}
_ADVICE = "so it cannot run in tiles or blocks with the halo that it states"


def check_halos(backend: Backend, job: FilterJob, channels: int) -> None:
    for each in job.passes:
        if isinstance(each, ShaderPair):
            if each.position_input:
                raise PipelineError(f"the shader computes with {each.position_input}, {_ADVICE}")
            assert each.halo is not None
            trials = _trials(halo := each.halo[1:], job.boundary, channels)
            if not all(_is_same_in_a_window(backend, each, halo, *trial) for trial in trials):
                raise PipelineError(
                    "the shader reads beyond its halo, or depends on the pixel's place or the "
                    f"texture's size, {_ADVICE}"
                )


def _trials(halo: Sides, boundary: Boundary, channels: int) -> Iterator[tuple[Shape, Window]]:
    """Arrays, each with the pixels to compare: a middle, and then both ends of each axis.

    A border that is a share of the size, as in `uv.y > 0.98`, shows only at the end of a long axis.
    An axis that wraps has no ends, and a shader may rightly wrap its own lookups there.
    """
    rows, columns = halo
    middle = Window((rows + 13, columns + 19), (rows + 29, columns + 39))
    yield Shape((2 * rows + 45, 2 * columns + 53), channels), middle
    strips = (2 * rows + 256, 16), (16, 2 * columns + 256)
    for sides, mode in zip(strips, boundary.modes, strict=True):
        if mode != "wrap":
            yield Shape(sides, channels), Window((0, 0), (16, 16))
            yield Shape(sides, channels), Window((sides[0] - 16, sides[1] - 16), sides)


def _is_same_in_a_window(
    backend: Backend, pair: ShaderPair, halo: Sides, shape: Shape, kept: Window
) -> bool:
    if not backend.limits.holds(shape):
        return True
    arrays = np.random.default_rng(0).random((pair.arrays, *shape.with_channels), np.float32)
    window = kept.grown(halo, shape)
    job = FilterJob.once((replace(pair, scales=()),), ArrayLayout())
    whole, part = np.empty((2, *kept.size, shape.channels), np.float32)
    backend.process(job, list(arrays), kept, [whole])
    cut = [each[window.slices].copy() for each in arrays]
    backend.process(job, cut, kept.relative_to(window.start), [part])
    size = np.abs(whole[np.isfinite(whole)]).max(initial=0)
    return np.allclose(part, whole, 0, _TOLERANCE[pair.linear] * size, equal_nan=True)
