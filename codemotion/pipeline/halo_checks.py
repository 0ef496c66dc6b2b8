"""Tests a shader pair's promise of a halo before any tile relies on it.

A pair that keeps the promise gives the same pixels for an array as for a window of it, apart from
the window's halo. One that reads farther, or depends on its place or the texture's size, does not.
"""

from dataclasses import replace

import numpy as np

from codemotion.pipeline.backends.base import Backend
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import ArrayLayout, Shape, Window
from codemotion.pipeline.passes import ShaderPair

# As a share of the result's range. Bilinear weights have few bits, and depend on the size.
_TOLERANCE = {False: 1e-4, True: 2e-2}
_ADVICE = "so it cannot run in tiles or blocks with the halo that it states"


def check_halos(backend: Backend, job: FilterJob, channels: int) -> None:
    for each in job.passes:
        if isinstance(each, ShaderPair):
            if each.position_input:
                raise PipelineError(f"the shader computes with {each.position_input}, {_ADVICE}")
            if not _is_same_in_a_window(backend, each, channels):
                raise PipelineError(
                    "the shader reads beyond its halo, or depends on the pixel's place or the "
                    f"texture's size, {_ADVICE}"
                )


def _is_same_in_a_window(backend: Backend, pair: ShaderPair, channels: int) -> bool:
    assert pair.halo is not None
    halo = pair.halo[1:]
    shape = Shape((2 * halo[0] + 45, 2 * halo[1] + 53), channels)
    if not backend.limits.holds(shape):
        return True
    arrays = np.random.default_rng(0).random((pair.arrays, *shape.with_channels), np.float32)
    kept = Window((halo[0] + 13, halo[1] + 19), (halo[0] + 29, halo[1] + 39))
    window, job = (
        kept.grown(halo, shape),
        FilterJob.once((replace(pair, scales=()),), ArrayLayout()),
    )
    whole, part = np.empty((2, *kept.size, channels), np.float32)
    backend.process(job, list(arrays), kept, [whole])
    cut = [each[window.slices].copy() for each in arrays]
    backend.process(job, cut, kept.relative_to(window.start), [part])
    size = np.abs(whole[np.isfinite(whole)]).max(initial=0)
    return np.allclose(part, whole, 0, _TOLERANCE[pair.linear] * size, equal_nan=True)
