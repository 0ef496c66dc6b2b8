"""Lays a tile out in local memory, for the passes and steps that share a launch.

Local memory holds planes of one size. In a volume, the first holds the boundary's constant.
Then come the rings of the inputs that never change, and then those of the fields before each pass.
Where no pass reads another plane, a ring is one plane, and passes take two sets of them in turn.
"""

from functools import lru_cache
from typing import NamedTuple

from codemotion.pipeline.backends.compute.capabilities import Capabilities
from codemotion.pipeline.geometry import Shape, ceil_div, round_up
from codemotion.pipeline.kernel import MAX_TAPS, Halo, Kernel
from codemotion.pipeline.schedule import Schedule
from codemotion.pipeline.splitting import function_cost

# Area with the halo over area without. Beyond this, a tile or a further pass in it is slower.
_MAX_OVERLAP, _MAX_OVERLAP_IN_VOLUMES = 4.0, 1.5
_LEAST_PLANES, _PLANES_FOR_HALO = 64, 16
_LINE_STEP, _FEWEST_ROWS = 64, 8
_ROWS_JOINED_IN_A_LINE = 8
_MOST_TAPS_IN_STRIPS = 64  # the kernel has its formula up to eight times
_MOST_EXPONENTIALS_IN_STRIPS = 1  # with more they are no faster, and can be slow to compile
_LONGEST_STRIP = 8192  # floats
_FLOATS_IN_STRIPS = 1 << 16  # of a plane; so much of each that is read stays in the last cache


class TileLayout(NamedTuple):
    template: str
    planes: int
    rows: int
    line: int  # floats
    local_floats: int = 0  # 0 if the kernel reads the arrays directly
    margin: int = 0  # floats of halo on each side, in whole vectors
    pitch: int = 0
    area: int = 0  # of a plane
    fields: tuple[int, ...] = ()  # the arrays in local memory that passes replace
    constants: tuple[int, ...] = ()  # and those that they do not
    constant_slots: int = 1
    constants_at: int = 0
    fields_at: int = 0


def strip_layout(kernel: Kernel, width: int, shape: Shape) -> TileLayout | None:
    """For one pass through a volume on a processor, where copying to local memory is a loss."""
    line, reach = shape.sides[-1] * shape.channels, kernel.halo.columns * shape.channels
    is_simple = len(kernel.taps) <= _MOST_TAPS_IN_STRIPS and not kernel.tells_channels_apart
    is_simple &= function_cost(kernel.nodes) <= _MOST_EXPONENTIALS_IN_STRIPS
    if is_simple and max(reach, 2) <= width and 2 * width <= line <= _LONGEST_STRIP:
        return TileLayout("strips", 1, ceil_div(_FLOATS_IN_STRIPS, line), line)
    return None


@lru_cache(maxsize=256)
def tile_layout(
    kernels: tuple[Kernel, ...], steps: int, schedule: Schedule, caps: Capabilities, shape: Shape
) -> TileLayout | None:
    """The schedule's tile, halved until it fits. None if it then is mostly halo."""
    taps = [tap for kernel in kernels for tap in kernel.taps]
    if not schedule.tile or len(taps) > MAX_TAPS or any(k.tells_channels_apart for k in kernels):
        return None
    assert schedule.width
    assert schedule.group
    width, passes = schedule.width, len(kernels) * steps
    halo = Halo.total(each.halo for each in kernels).times(steps)
    fields = tuple(range(max(len(each.results) for each in kernels) * (passes > 1)))
    constants = tuple(sorted({tap.array for tap in taps if any(tap.offset)} - set(fields)))
    constant_slots = halo.planes + max(each.halo.planes for each in kernels) + 1
    constants_start = int(bool(halo.planes))
    fields_start = constants_start + len(constants) * constant_slots
    slots = fields_start + len(fields) * (2 * halo.planes + passes if halo.planes else 2)
    halo_line = halo.columns * shape.channels
    margin = round_up(halo_line, width)
    (rows, line), (down, across) = schedule.tile, schedule.group
    if len(shape.sides) == 1:
        rows, line = 1, line * min(rows, _ROWS_JOINED_IN_A_LINE)
    # A processor reads whole rows of a volume much faster than parts, so rows give way first.
    keeps_line = len(shape.sides) == 3 and caps.native_width > 1
    if keeps_line:
        line = min(line, round_up(shape.sides[-1] * shape.channels, _LINE_STEP))
    most_overlap = _MAX_OVERLAP_IN_VOLUMES if halo.planes and passes > 1 else _MAX_OVERLAP
    while True:
        line = round_up(line, width)
        # An odd count of vectors keeps a column's rows out of one cache set or memory bank.
        pitch = ((line + 2 * margin) // width | 1) * width
        height = rows + 2 * halo.rows
        if height * (line + 2 * halo_line) > most_overlap * rows * line:
            return None
        # The first and the last vector of a row may reach past its margin.
        area = height * pitch + 2 * width
        per_loop = ceil_div(height, down) * (ceil_div(pitch, across) + 2 * width)
        planes = max(_LEAST_PLANES, _PLANES_FOR_HALO * halo.planes)
        planes = min(planes, caps.max_iterations // (2 * (passes + 1) * per_loop) - 2 * halo.planes)
        floats = slots * area + 2 * width
        if floats <= caps.local_floats(shape) and planes > 0:
            # WGSL has the size in its text, so few sizes mean few compilations.
            size = min(1 << (floats - 1).bit_length(), caps.local_floats(shape))
            starts = (area * each for each in (constants_start, fields_start))
            return TileLayout(
                "tiled",
                planes,
                rows,
                line,
                size,
                margin,
                pitch,
                area,
                fields,
                constants,
                constant_slots,
                *starts,
            )
        if keeps_line and rows > max(_FEWEST_ROWS, 4 * halo.rows):
            rows = max(rows * 3 // 4, _FEWEST_ROWS, 4 * halo.rows)
        elif line > width and (rows == 1 or halo_line * rows <= halo.rows * line):
            line //= 2
        elif rows > 1:
            rows //= 2
        else:
            return None
