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
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from codemotion.gl.context_thread import PendingCall
from codemotion.pipeline.arrays import Array, pixel_view, read_ahead
from codemotion.pipeline.backends.base import Pixels, Roles
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Window
from codemotion.pipeline.schedule import Schedule
from codemotion.pipeline.scratch_files import ScratchFiles
from codemotion.pipeline.streaming import TileStream
from codemotion.pipeline.tiling import Tile


def run(
    stream: TileStream,
    job: FilterJob,
    inputs: Sequence[Array],
    outs: Sequence[Array],
    files: ScratchFiles,
) -> None:
    shape, depth = stream.tiling.shape, stream.tiling.depth
    work = [files.acquire() for _ in range(2 * job.fields)]
    arrays = [pixel_view(each, shape) for each in (*inputs, *work)]
    roles = Roles(tuple(range(len(inputs))), range(len(inputs), len(arrays)))
    job = replace(job, schedule=Schedule(steps=1).over(job.schedule), is_skewed=True)
    for done in range(0, job.steps, depth):
        part = replace(job, steps=min(depth, job.steps - done))
        targets = [pixel_view(each, shape) for each in outs if done + part.steps == job.steps]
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
    shape, halo, following = stream.tiling.shape, job.halo[0], set[Roles]()

    def start(tile: Tile, _slot: int) -> PendingCall[Any]:
        (first, *_), (last, *_) = tile.target
        planes = slice(max(first - halo, 0), last + job.steps * halo)
        slabs = [each[planes] for each in arrays]
        for number in set(roles.inputs):
            read_ahead(slabs[number][first - last :])
        region: Window = tile.target.relative_to((planes.start, *(0 for _ in shape.sides[1:])))
        results = [each[first:last] for each in outs]
        process = stream.thread.backend.process_in_place
        return stream.thread.submit(process, job, slabs, roles, region, results)

    def finish(_tile: Tile, _slot: int, after: Roles) -> None:
        following.add(after)
        stream.advance(job.steps)

    stream.double_buffer(start, finish)
    (after,) = following  # every slab has left the fields in the same arrays
    return after
