"""Dask arrays, through `map_overlap`. Each worker process opens one device, and keeps it.

A block gets no padding at the array's own edge, so the back end applies the boundary there at every
pass, as it does for a tile. Only `wrap` needs Dask to bring pixels from the far side.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import accumulate, pairwise, product
from threading import Lock
from typing import Any

import numpy as np

from codemotion.pipeline.arrays import Array, scatter
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import ArrayLayout, Shape, Window
from codemotion.pipeline.reductions import Reduction, Summary
from codemotion.pipeline.runner import Output, Runner

_HALOS_IN_A_CHUNK = 8  # deeper sweeps would spend more than half their work on halos
_runners: dict[tuple[int, str], Runner] = {}
_opening = Lock()


def is_dask(array: Array) -> bool:
    return hasattr(array, "__dask_graph__") and hasattr(array, "map_overlap")


def run_lazily(
    backend: str,
    job: FilterJob,
    inputs: list[Array],
    dtypes: Sequence[np.dtype[Any]],
    memory: int | None,
) -> list[Array]:
    """The fields travel as one array, side by side in its channels."""
    if (reach := job.halo) is None:
        raise PipelineError("a shader pair can run on a Dask array only if it states its halo")
    da = import_module("dask.array")
    shape, axes = job.layout.shape_of(inputs[0]), range(job.layout.ndim)
    chunks = next(filter(is_dask, inputs)).chunks
    # An axis that is too short to cut stays whole, and then needs no halo.
    cut = [len(chunks[axis]) > 1 and 2 * reach[axis] < shape.sides[axis] for axis in axes]
    sizes = (*(chunks[axis] if cut[axis] else -1 for axis in axes), -1)
    arrays = [_with_channels(array, job.layout).rechunk(sizes) for array in inputs]
    state = da.concatenate([each.astype(shape.dtype) for each in arrays[: job.fields]], axis=-1)
    state = state.rechunk(sizes)
    halos = {axis: reach[axis] for axis in axes if cut[axis] and reach[axis]}
    fits = (max(chunks[axis]) // (_HALOS_IN_A_CHUNK * halo) for axis, halo in halos.items())
    depth = max(1, min(fits, default=job.steps))
    wrapped = {axis for axis in halos if job.boundary.modes[axis] == "wrap"}
    for done in range(0, job.steps, depth):
        steps = min(depth, job.steps - done)
        state = da.map_overlap(
            partial(_run_block, backend, replace(job, steps=steps), memory),
            state,
            *(each.rechunk((*state.chunks[:-1], -1)) for each in arrays[job.fields :]),
            depth={axis: halos.get(axis, 0) * steps for axis in range(state.ndim)},
            boundary={n: "periodic" if n in wrapped else "none" for n in range(state.ndim)},
            align_arrays=False,
            dtype=shape.dtype,
            meta=np.empty((0,) * state.ndim, shape.dtype),
        )
    fields = []
    for number, (given, dtype) in enumerate(zip(inputs, dtypes, strict=False)):
        field = state[..., number * shape.channels : (number + 1) * shape.channels]
        meta = np.empty((0,) * state.ndim, dtype)
        field = field.map_blocks(partial(_converted, dtype), dtype=dtype, meta=meta)
        fields.append(field if len(given.shape) == state.ndim else field[..., 0])
    return fields


def reduce_blocks(
    backend: str, reduction: Reduction, inputs: list[Array], memory: int | None
) -> Summary:
    dask, operator, layout = import_module("dask"), reduction.operator, reduction.layout
    sizes = next(filter(is_dask, inputs)).chunks[: layout.ndim]
    if not operator.commutative:  # only whole rows or planes come in row-major order
        sizes = ("auto", *[-1] * (layout.ndim - 1))
    arrays = [_with_channels(array, layout) for array in inputs]
    chunks = arrays[0].rechunk((*sizes, -1)).chunks[:-1]
    blocks = zip(*(a.rechunk((*chunks, -1)).to_delayed().ravel() for a in arrays), strict=True)
    task = dask.delayed(partial(_reduce_block, backend, reduction, memory))
    summaries = dask.compute(*(task(*each) for each in blocks))
    spans = product(*(pairwise(accumulate(sizes, initial=0)) for sizes in chunks))
    windows, shape = (
        (Window(*zip(*each, strict=True)) for each in spans),
        layout.shape_of(inputs[0]),
    )
    return operator.merge(
        [
            operator.with_global_index(summary, window, shape)
            for summary, window in zip(summaries, windows, strict=True)
            if summary is not None
        ]
    )


def _with_channels(array: Array, layout: ArrayLayout) -> Array:
    lazy = import_module("dask.array").asarray(array)
    return lazy[..., None] if lazy.ndim == layout.ndim else lazy


def _runner(backend: str) -> Runner:
    key = os.getpid(), backend
    with _opening:
        if key not in _runners:
            _runners[key] = Runner(backend)
        return _runners[key]


def _run_block(
    backend: str, job: FilterJob, memory: int | None, state: Array, *others: Array
) -> Array:
    result = np.empty_like(state, order="C")
    if state.size:
        fields, places = (np.split(each, job.fields, axis=-1) for each in (state, result))
        outs = [Output(each, each.shape, each.dtype) for each in places]
        _runner(backend).run(job, [*fields, *others], outs, memory)
    return result


def _converted(dtype: np.dtype[Any], block: Array) -> Array:
    if block.dtype == dtype:
        return block
    scatter(block.copy(), result := np.empty(block.shape, dtype), Window.whole(Shape.of(block)))
    return result


def _reduce_block(backend: str, reduction: Reduction, memory: int | None, *blocks: Array) -> Array:
    return _runner(backend).reduce(reduction, blocks, memory, False) if blocks[0].size else None
