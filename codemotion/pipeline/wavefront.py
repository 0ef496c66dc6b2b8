"""Takes a volume through several steps in each sweep, in place, and computes nothing twice.

It needs a device that works in the arrays' own memory. A sweep goes slab by slab along the first
axis. Within a slab each step lags the one before by the halo, so its taps are ready (time skewing):

    planes     0 . . . . . . . . . . . . . . . .
    step 1     a a a a a a b b b b c c c c d d d
    step 2     a a a a a b b b b c c c c d d d d
    step 3     a a a a b b b b c c c c d d d d d

A step may overwrite the state that an earlier step read, since it also stops a halo short of where
that step goes on. This holds only if every step has the same halo, so the job has one pass.
Each slab gives the same arrays the same roles, and so finds what the slab before it left there.

A launch is short, so the host must keep out of its way. The device wraps the arrays once for a
section of many slabs, and works through its queue while the next slab's pages are faulted in.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from codemotion.pipeline.arrays import Array, pixel_view
from codemotion.pipeline.backends.base import Pixels, Roles, Slab
from codemotion.pipeline.backends.padding import field_rows
from codemotion.pipeline.backends.rotation import count_buffers
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Window
from codemotion.pipeline.outputs import prefer_huge_pages, start_flush
from codemotion.pipeline.passes import require_formula
from codemotion.pipeline.schedule import Schedule
from codemotion.pipeline.scratch_files import ScratchFiles
from codemotion.pipeline.streaming import TileStream

_SLABS_IN_A_SECTION = 32  # progress is reported after each section
_FAULTED_BYTES = 1 << 16  # Linux maps so much of a file for one fault


def run(
    stream: TileStream,
    job: FilterJob,
    inputs: Sequence[Array],
    outs: Sequence[Array],
    files: ScratchFiles,
) -> None:
    shape, schedule = stream.tiling.shape, Schedule(steps=1).over(job.schedule)
    rows = field_rows(job, shape, stream.thread.backend.limits)
    job = replace(job, schedule=schedule, is_skewed=True, field_rows=rows)
    count = count_buffers(require_formula(job.passes[0]), len(inputs))
    work = [files.acquire(shape.with_rows(rows)) for _ in range(count)]
    for each in (*work, *outs):
        prefer_huge_pages(each)
    arrays = [*(pixel_view(each, shape) for each in inputs), *map(np.asarray, work)]
    roles = Roles(tuple(range(len(inputs))), range(len(inputs), len(arrays)))
    for part, is_last in stream.tiling.sweeps(job):
        targets = [pixel_view(each, shape) for each in outs if is_last]
        roles = _sweep(stream, part, arrays, roles, targets)
    files.release(work)


def _sweep(
    stream: TileStream,
    job: FilterJob,
    arrays: Sequence[Pixels],
    roles: Roles,
    outs: Sequence[Pixels],
) -> Roles:
    assert job.halo
    backend, halo, following = stream.thread.backend, job.halo[0], set[Roles]()
    lag, core = job.steps * halo, stream.tiling.axes[0].core
    most_planes = backend.limits.largest_buffer // max(each[0].nbytes for each in arrays)
    count = min((most_planes - lag - halo) // core, _SLABS_IN_A_SECTION)
    used = [arrays[n] for n in {*roles.inputs, *roles.writable}]
    targets = (tile.target for tile in stream.tiling.tiles())
    while section := list(islice(targets, count)):
        planes = slice(max(section[0].start[0] - halo, 0), section[-1].stop[0] + lag)
        slabs = _slabs(section, planes.start, lag, used, outs)
        parts = [each[planes] for each in arrays]
        following.add(stream.thread.call(backend.process_in_place, job, parts, roles, slabs))
        stream.advance(job.steps * len(section))
    (after,) = following  # every slab has left the fields in the same arrays
    return after


def _slabs(
    targets: Sequence[Window],
    origin: int,
    lag: int,
    used: Sequence[Pixels],
    outs: Sequence[Pixels],
) -> Iterator[Slab]:
    """Faults in each slab's new planes first. Its `outs` are done when the next is asked for."""
    samples = [a.reshape(len(a), -1)[:, :: _FAULTED_BYTES // a.itemsize] for a in used]
    for target in targets:
        first, last = target.start[0], target.stop[0]
        for each in samples:
            each[first + lag if first else 0 : last + lag].copy()
        yield Slab(target.relative_to((origin, 0, 0)), [each[first:last] for each in outs])
        for each in outs:
            start_flush(each[first:last])
