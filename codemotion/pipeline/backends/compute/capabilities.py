"""What a compute device can do, and the schedules that suit it before any tuning."""

import math
import sys
from dataclasses import dataclass

from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Shape
from codemotion.pipeline.passes import require_formula
from codemotion.pipeline.schedule import WIDTHS, Schedule

_TALL_HALOS = range(
    4, 13
)  # so many rows of a narrow tile fit the first cache, but not of a wide one


@dataclass(frozen=True)
class Capabilities:
    max_group_size: int  # work items
    local_bytes: int
    max_arrays: int  # that a kernel reads and writes
    max_width: int  # floats in the language's longest vector
    # Above 1 on a CPU, where a work item is a thread and runs fastest as a loop over vectors.
    native_width: int = 1
    cores: int = 1  # of a CPU
    prefers_tiles: bool = True
    has_fma: bool = False
    has_subgroups: bool = False
    orders_groups: bool = False  # its atomics release and acquire across the device
    max_iterations: int = sys.maxsize  # of all of a work item's loops together

    @property
    def widths(self) -> list[int]:
        return [width for width in WIDTHS if width <= self.max_width]

    def local_floats(self, shape: Shape) -> int:
        return self.local_bytes // shape.dtype.itemsize

    def filter_schedule(self, job: FilterJob) -> Schedule:
        if self.native_width > 1:
            usual = Schedule(
                group=(1, 1), width=self.native_width, tile=(64, 1024), fuse=True, steps=10
            )
            # Where many rows compete for the first cache, a vector should take a whole line of it.
            wide = min(2 * self.native_width, self.max_width)
            if job.layout.ndim == 3:
                return Schedule(width=wide, tile=(32, 1024), steps=2).over(usual)
            if max(require_formula(each).halo.rows for each in job.passes) in _TALL_HALOS:
                return Schedule(width=wide, tile=(128, 256)).over(usual)
            return usual
        group = (4, 64) if self.max_group_size >= 256 else (1, self._group_up_to(64))
        tile = self.prefers_tiles and (24, 64)
        return Schedule(group=group, width=1, tile=tile, fuse=True, steps=4)

    @property
    def reduction_schedule(self) -> Schedule:
        if self.native_width > 1:
            return Schedule(group=(1, 1), width=self.native_width, variant="serial")
        together = "subgroup" if self.has_subgroups else "tree"
        variant = together if self.prefers_tiles else "serial"
        return Schedule(group=(1, self._group_up_to(64)), width=4, variant=variant)

    def check(self, schedule: Schedule) -> None:
        if schedule.group and math.prod(schedule.group) > self.max_group_size:
            raise PipelineError(
                f"a group on this device holds {self.max_group_size} items, not {schedule.group}"
            )
        if schedule.width and schedule.width > self.max_width:
            raise PipelineError(
                f"a vector on this back end holds {self.max_width} floats, not {schedule.width}"
            )

    def _group_up_to(self, items: int) -> int:
        return min(items, 1 << self.max_group_size.bit_length() - 1)
