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

A launch is short, so the device gets a section of many slabs at a time. The first and last sweeps
go a slab at a time, since the system has work to do there: it makes the scratch files' pages, and
writes the outputs. Each array has a thread of its own for that.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from codemotion.pipeline.arrays import Array, pixel_view
from codemotion.pipeline.backends.base import Pixels, Roles
from codemotion.pipeline.backends.padding import with_field_rows
from codemotion.pipeline.backends.rotation import count_buffers
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Window
from codemotion.pipeline.mapped_files import SlabWriter, prefer_huge_pages, prepare_to_write
from codemotion.pipeline.passes import require_formula
from codemotion.pipeline.schedule import Schedule
from codemotion.pipeline.scratch_files import ScratchFiles
from codemotion.pipeline.streaming import TileStream
from codemotion.pipeline.threads import ThreadPerCall

_SLABS_IN_A_SECTION = 32  # progress is reported after each section


def run(
    stream: TileStream,
    job: FilterJob,
    inputs: Sequence[Array],
    outs: Sequence[Array],
    files: ScratchFiles,
) -> None:
    shape, schedule = stream.tiling.shape, Schedule(steps=1).over(job.schedule)
    job = with_field_rows(job, shape, stream.thread.backend.limits)
    job = replace(job, schedule=schedule, is_skewed=True)
    count = count_buffers(require_formula(job.passes[0]), len(inputs))
    work = [files.acquire(shape.with_rows(job.field_rows)) for _ in range(count)]
    for each in (*work, *outs):
        prefer_huge_pages(each)
    arrays = [*(pixel_view(each, shape) for each in inputs), *map(np.asarray, work)]
    roles = Roles(tuple(range(len(inputs))), range(len(inputs), len(arrays)))
    process = stream.thread.backend.process_in_place
    with ExitStack() as cleanup, ThreadPerCall() as threads:
        for number, (part, is_last) in enumerate(stream.tiling.sweeps(job)):
            new = [] if number else work
            opened = (SlabWriter(pixel_view(each, shape), threads) for each in outs if is_last)
            writers = [cleanup.enter_context(closing(each)) for each in opened]
            following = set[Roles]()
            for section in _sections(stream, part, arrays, one_by_one=bool(new or writers)):
                _for_all(threads, prepare_to_write, (each[section.new] for each in new))
                parts = [each[section.used] for each in arrays]
                after = stream.thread.call(process, part, parts, roles, section.regions)
                following.add(after)
                fields = (arrays[n][section.finished, : shape.sides[1]] for n in after.inputs)
                _for_all(threads, SlabWriter.write, writers, fields)
                stream.advance(part.steps * len(section.regions))
            (roles,) = following  # every slab has left the fields in the same arrays
    files.release(work)


class _SlabSection(NamedTuple):
    """Some slabs in a row, and the planes that concern them."""

    regions: tuple[Window, ...]  # within the used planes
    used: slice
    new: slice  # no earlier section of the sweep has written to these
    finished: slice


def _sections(
    stream: TileStream, job: FilterJob, arrays: Sequence[Pixels], one_by_one: bool
) -> Iterator[_SlabSection]:
    assert job.halo
    halo, core = job.halo[0], stream.tiling.axes[0].core
    lag, largest = job.steps * halo, stream.thread.backend.limits.largest_buffer
    most_planes = largest // max(each[0].nbytes for each in arrays)
    count = 1 if one_by_one else min((most_planes - lag - halo) // core, _SLABS_IN_A_SECTION)
    targets = (tile.target for tile in stream.tiling.tiles())
    while slabs := list(islice(targets, count)):
        first, last = slabs[0].start[0], slabs[-1].stop[0]
        used = slice(max(first - halo, 0), last + lag)
        regions = tuple(each.relative_to((used.start, 0, 0)) for each in slabs)
        yield _SlabSection(
            regions, used, slice(first and first + lag, last + lag), slice(first, last)
        )


def _for_all(threads: Executor, work: Callable[..., None], *arguments: Iterable[object]) -> None:
    list(threads.map(work, *arguments))
