"""Joins the short launches of a wavefront into one, in which a processor's cores keep in step.

A launch over a thin slab takes half a millisecond. Queued by itself, it costs the host a tenth of
that, and its groups go to whichever threads wake first, away from the caches that hold their rows.
In a sequence, a core starts every launch with the same share of the groups, and then helps with
the others' shares.

The order of the launches is kept. A core takes no group of one until it has acquired the full
count of the finished groups of the one before. That wait ends however few cores the driver really
runs, since every group has been taken by then. A core that waits for long leaves the sequence, so
as not to hold up a busy machine. The one that finishes a launch does not wait, and so goes on.

A sequence's `numbers` are a table, the numbers of each launch, and counters:

    cores, launches, where the counters start
    for each launch: where its numbers start, and which buffer each of its arguments is
    counters, for each launch: its finished groups, and then those taken from each core's share
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from codemotion.pipeline.backends.compute.emitter import Launch
from codemotion.pipeline.backends.compute.syntax import COUNTER_STRIDE

_MOST_WORK = 1 << 31  # taps in a sequence, so that Ctrl-C takes effect soon
_MOST_WORDS = 1 << 16  # of its numbers, which are copied for the driver


class BoundLaunch(NamedTuple):
    launch: Launch
    buffers: tuple[int, ...]  # the numbers of its inputs, and then those of its outputs
    work: float  # in taps


def joined(launches: Iterable[BoundLaunch], cores: int) -> Iterator[BoundLaunch]:
    """`launches` have kernels that were written for sequences."""
    part: list[BoundLaunch] = []
    work, words = 0.0, 0
    for each in launches:
        is_full = work + each.work > _MOST_WORK or words > _MOST_WORDS
        if part and (is_full or each.launch.source != part[0].launch.source):
            yield _sequence(part, cores)
            part, work, words = [], 0, 0
        part.append(each)
        work += each.work
        words += each.launch.words + (1 + cores) * COUNTER_STRIDE
    if part:
        yield _sequence(part, cores)


def _sequence(part: Sequence[BoundLaunch], cores: int) -> BoundLaunch:
    first = part[0].launch
    # Each launch's numbers start where a float64 could.
    table = np.zeros((3 + len(part) * (1 + len(part[0].buffers)) + 1) // 2 * 2, np.int32)
    blocks = [(*each.launch.parts, np.zeros(each.launch.words % 2, np.int32)) for each in part]
    *starts, end = accumulate((sum(map(len, block)) for block in blocks), initial=len(table))
    rows = [n for each, start in zip(part, starts, strict=True) for n in (start, *each.buffers)]
    table[: 3 + len(rows)] = cores, len(part), end, *rows
    counters = np.broadcast_to(np.int32(0), len(part) * (1 + cores) * COUNTER_STRIDE)
    scratch = max(each.launch.signature.local_floats for each in part)
    launch = first._replace(
        signature=first.signature._replace(local_floats=scratch),
        parts=(table, *(each for block in blocks for each in block), counters),
    )
    buffers = tuple(range(first.signature.sequence_buffers))
    return BoundLaunch(launch, buffers, sum(each.work for each in part))
