"""Dask arrays, through `map_overlap`. Each worker process opens one device, and keeps it.

A block gets no padding at the array's own edge, so the back end applies the boundary there at every
pass, as it does for a tile. Only `wrap` needs Dask to bring pixels from the far side.
"""

import os
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import accumulate, pairwise, product
from threading import Lock
from typing import Any

import numpy as np

from codemotion.pipeline.arrays import Array, shape_of
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Window
from codemotion.pipeline.reductions import Reduction, Summary
from codemotion.pipeline.runner import Runner

_HALOS_IN_A_CHUNK = 8  # deeper sweeps would spend more than half their work on halos
_runners: dict[tuple[int, str], Runner] = {}
_opening = Lock()


def is_dask(array: Array) -> bool:
    return hasattr(array, "__dask_graph__") and hasattr(array, "map_overlap")


def run_lazily(
    backend: str, job: FilterJob, inputs: list[Array], dtype: np.dtype[Any], memory: int | None
) -> Array:
    if job.halo is None:
        raise PipelineError("a shader pair can run on a Dask array only if it states its halo")
    da = import_module("dask.array")
    shape, is_flat = shape_of(inputs[0]), inputs[0].ndim == 2
    arrays = [da.asarray(array) for array in inputs]
    arrays = [array[:, :, None] if array.ndim == 2 else array for array in arrays]
    chunks = next(
        array for array, given in zip(arrays, inputs, strict=True) if is_dask(given)
    ).chunks
    # An axis that is too short to cut stays whole, and then needs no halo.
    cut = [len(chunks[axis]) > 1 and 2 * job.halo[axis] < shape[axis] for axis in (0, 1)]
    layout = (*(chunks[axis] if cut[axis] else -1 for axis in (0, 1)), -1)
    state, *others = (da.broadcast_to(array.rechunk(layout), shape) for array in arrays)
    halos = {axis: job.halo[axis] for axis in (0, 1) if cut[axis] and job.halo[axis]}
    fits = (max(chunks[axis]) // (_HALOS_IN_A_CHUNK * halo) for axis, halo in halos.items())
    depth = max(1, min(fits, default=job.steps))
    edge = "periodic" if job.boundary.mode == "wrap" else "none"
    for done in range(0, job.steps, depth):
        steps = min(depth, job.steps - done)
        kind = dtype if done + steps == job.steps else np.dtype(np.float32)
        state = da.map_overlap(
            partial(_run_block, backend, replace(job, steps=steps), kind, memory),
            state,
            *others,
            depth={axis: halos.get(axis, 0) * steps for axis in range(3)},
            boundary={axis: edge if axis in halos else "none" for axis in range(3)},
            dtype=kind,
            meta=np.empty((0, 0, 0), kind),
        )
    return state[:, :, 0] if is_flat else state


def reduce_blocks(
    backend: str, reduction: Reduction, inputs: list[Array], memory: int | None
) -> Summary:
    dask, da = import_module("dask"), import_module("dask.array")
    operator, shape = reduction.operator, shape_of(inputs[0])
    rows, columns = next(filter(is_dask, inputs)).chunks[:2]
    # Only whole rows come in row-major order.
    layout = {0: rows, 1: columns, 2: -1} if operator.commutative else {0: "auto", 1: -1, 2: -1}
    arrays = [da.atleast_3d(da.asarray(array)) for array in inputs]
    arrays[0] = arrays[0].rechunk(layout)
    chunks = arrays[0].chunks[:2]
    blocks = zip(*(a.rechunk((*chunks, -1)).to_delayed().ravel() for a in arrays), strict=True)
    task = dask.delayed(partial(_reduce_block, backend, reduction, memory))
    summaries = dask.compute(*(task(*each) for each in blocks))
    spans = product(*(pairwise(accumulate(sizes, initial=0)) for sizes in chunks))
    return operator.merge(
        [
            operator.with_global_index(summary, Window(*down, *across), shape.columns)
            for summary, (down, across) in zip(summaries, spans, strict=True)
            if summary is not None
        ]
    )


def _runner(backend: str) -> Runner:
    key = os.getpid(), backend
    with _opening:
        if key not in _runners:
            _runners[key] = Runner(backend)
        return _runners[key]


def _run_block(
    backend: str, job: FilterJob, dtype: np.dtype[Any], memory: int | None, *blocks: Array
) -> Array:
    if not blocks[0].size:
        return np.empty(blocks[0].shape, dtype)
    return _runner(backend).run(job, blocks, None, dtype, memory, False)


def _reduce_block(backend: str, reduction: Reduction, memory: int | None, *blocks: Array) -> Array:
    return _runner(backend).reduce(reduction, blocks, memory, False) if blocks[0].size else None
