"""Keeps the rows that a pass reads at once from competing for a processor's first cache.

Addresses that differ by a multiple of 4 KiB share one set of that cache, which holds about eight
lines. In a volume of 256 by 256 floats, that is so for a pixel and all its neighbours in other
planes. One unused row after each plane spreads them over the sets.
"""

from collections import defaultdict
from dataclasses import replace

from codemotion.pipeline.backends.base import Limits, Views
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Shape
from codemotion.pipeline.kernel import Kernel
from codemotion.pipeline.passes import FormulaPass

_PERIOD, _NEAR = 4096, 256  # bytes; rows that are nearer than this compete too, by prefetching
_MOST_IN_A_SET = 4  # of one array; the others and the output need room too
_LEAST_PLANE = 1 << 16  # bytes; smaller ones are not worth a kernel of its own
_FEWEST_STEPS = 3  # the first reads the caller's arrays, which are not padded
_ROWS_FOR_A_SPARE = 32


def with_field_rows(job: FilterJob, shape: Shape, limits: Limits) -> FilterJob:
    """For a run that takes whole planes of an array of this shape."""
    return replace(job, field_rows=field_rows(job, shape, limits))


def field_rows(job: FilterJob, shape: Shape, limits: Limits) -> int:
    """The rows of a plane in the buffers between steps, or 0 if the run cannot gain by that."""
    each, *others = job.passes
    if limits.views is not Views.SLABS or len(shape.sides) < 3:
        return 0
    if job.steps < _FEWEST_STEPS or others or not isinstance(each, FormulaPass):
        return 0
    rows, row_bytes = shape.sides[1], shape.sides[2] * shape.pixel_bytes
    if rows * row_bytes < _LEAST_PLANE:
        return 0
    for padded in range(rows, rows + rows // _ROWS_FOR_A_SPARE + 1):
        if limits.holds(shape) and not limits.holds(shape.with_rows(padded)):
            break
        if not _is_crowded(each.kernel, row_bytes, (padded,) * job.fields + (rows,) * each.arrays):
            return padded
    return 0


def _is_crowded(kernel: Kernel, row_bytes: int, rows: tuple[int, ...]) -> bool:
    """`rows` has those of a plane, for each array."""
    sets: defaultdict[tuple[int, int], float] = defaultdict(float)
    for array, plane, row in {tap.strip for tap in kernel.taps}:
        offset = (plane * rows[array] + row) * row_bytes
        # Another row of the same plane was read a moment ago, and is not being prefetched.
        sets[array, (offset + _NEAR // 2) % _PERIOD // _NEAR] += 0.5 if row else 1
    return max(sets.values(), default=0) > _MOST_IN_A_SET
