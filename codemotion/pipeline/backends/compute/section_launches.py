"""Plans the launches that take some slabs of a wavefront through a sweep, in place."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, NoReturn

from codemotion.pipeline.backends.base import Roles
from codemotion.pipeline.backends.compute.filter_launches import FusedPasses, LaunchPlanner
from codemotion.pipeline.backends.compute.sequences import BoundLaunch, joined
from codemotion.pipeline.backends.rotation import rotate
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Shape, Window
from codemotion.pipeline.splitting import function_cost

_TAPS_IN_AN_EXPONENTIAL = 100


class SectionPlan(NamedTuple):
    launches: tuple[BoundLaunch, ...]
    roles: Roles  # afterwards


class _Step(NamedTuple):
    fields: int
    moves: Mapping[int, int]
    overwritable: tuple[int, ...]
    fused: FusedPasses
    window: Window


def plan_section(
    planner: LaunchPlanner,
    job: FilterJob,
    shapes: Sequence[Shape],
    roles: Roles,
    regions: Sequence[Window],
) -> SectionPlan:
    """Every slab starts with the same roles, and so leaves the fields in the same arrays."""
    buffers = len(shapes) if planner.can_join(len(shapes)) else 0
    owned = list(roles.writable)
    unused = [number for number in owned if number not in roles.inputs]
    launches, state = [], list(roles.inputs)
    for region in regions:
        state = list(roles.inputs)
        steps = _steps(planner, job, region)
        for step, outs in rotate(steps, state, owned, _no_new_buffer, None, unused):
            if pixels := math.prod(step.window.size):  # an early step may have passed the end
                written = tuple(outs.values())
                held, out = [shapes[n] for n in state], shapes[written[0]]
                launch = planner.launch(step.fused, job.boundary, step.window, held, out, buffers)
                arguments = *state[: launch.signature.arrays], *written
                launches.append(BoundLaunch(launch, arguments, pixels * _taps(step.fused)))
    queued = joined(launches, planner.caps.cores) if buffers else launches
    return SectionPlan(tuple(queued), roles._replace(inputs=tuple(state)))


def _steps(planner: LaunchPlanner, job: FilterJob, region: Window) -> Iterator[_Step]:
    for fused, window in planner.launches(job, region):
        yield _Step(fused.fields, fused.moves, planner.overwritable(fused), fused, window)


def _taps(fused: FusedPasses) -> float:
    """What a pixel costs."""
    return fused.steps * sum(
        len(each.taps) + _TAPS_IN_AN_EXPONENTIAL * function_cost(each.nodes)
        for each in (formula.kernel for formula in fused.passes)
    )


def _no_new_buffer() -> NoReturn:
    raise AssertionError("the wavefront gives as many writable arrays as its steps need")
