"""Turns a filter and a schedule into launches: which passes are fused, and on what tiles.

A tiled run must give the bits of a whole one. So the kernel that computes a pass depends on the
array's size or on the count of steps only in OpenCL, where every kernel rounds as it is written.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codemotion.pipeline.backends.compute.capabilities import Capabilities
from codemotion.pipeline.backends.compute.emitter import Launch, make_launch
from codemotion.pipeline.backends.compute.syntax import KernelSignature, Syntax
from codemotion.pipeline.backends.compute.tile_layouts import TileLayout, strip_layout, tile_layout
from codemotion.pipeline.backends.expansions import expanded_pass
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import (
    Boundary,
    Shape,
    Sides,
    Window,
    ceil_div,
    remap,
    round_up,
    three_axes,
)
from codemotion.pipeline.kernel import Halo, Kernel, for_fields
from codemotion.pipeline.passes import FormulaPass, require_formula, signs
from codemotion.pipeline.schedule import Schedule

_UNREACHABLE = 1 << 30  # with `wrap`, kernels are told that the array's edges are this far away
_VECTORS_FOR_AN_ITEM = {True: 256, False: 4}  # without tiles, by whether a group is one item
_GROUPS_FOR_A_CORE = 32  # so that the cores finish at nearly the same time


class FusedPasses(NamedTuple):
    """What one launch does."""

    passes: tuple[FormulaPass, ...]
    steps: int
    tile: TileLayout

    @property
    def halo(self) -> Halo:
        return Halo.total(each.halo for each in self.passes).times(self.steps)

    @property
    def fields(self) -> int:
        return max(each.fields for each in self.passes)

    @property
    def moves(self) -> Mapping[int, int]:
        """A kernel that keeps the fields in local memory writes them all."""
        return {} if self.tile.fields else self.passes[0].moves

    @property
    def computed(self) -> tuple[int, ...]:
        return tuple(field for field in range(self.fields) if field not in self.moves)

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        return tuple(for_fields(each.kernel, self.computed) for each in self.passes)


class _UsualSizes(NamedTuple):
    field_rows: int
    rows: int
    line: int
    beyond: tuple[int, ...]  # what the floats after a row read, and then those before it


@dataclass(frozen=True)
class LaunchPlanner:
    syntax: Syntax
    caps: Capabilities
    schedule: Schedule  # with every knob set
    shape: Shape
    field_rows: int  # as the job's

    def launches(self, job: FilterJob, region: Window) -> Iterator[tuple[FusedPasses, Window]]:
        """Each launch, with the pixels that it must compute for `region` to be right."""
        windows = job.pass_windows(self.shape, region)
        passes = tuple(map(require_formula, job.passes))
        if not self.syntax.has_all_functions:
            passes = tuple(map(expanded_pass, passes))
        for fused in self._fuse(passes, job.steps):
            yield fused, next(islice(windows, len(fused.passes) * fused.steps - 1, None))[1]

    def launch(
        self,
        fused: FusedPasses,
        boundary: Boundary,
        window: Window,
        inputs: Sequence[Shape],
        output: Shape,
        sequence_buffers: int = 0,
    ) -> Launch:
        """With `sequence_buffers`, its kernel is one for a sequence over so many buffers."""
        # The caller's own arrays, which the last launch may write to, hold just the window.
        out = window if output.sides == window.size else Window.whole(output)
        held = tuple(three_axes(each.sides, 1)[1] for each in inputs[: fused.fields])
        sign = signs([boundary.value])
        return _cached_launch(self, fused, boundary, window, out, held, sequence_buffers, sign)

    def can_join(self, buffers: int) -> bool:
        """Whether launches over so many buffers can run as a sequence."""
        return self.caps.orders_groups and self._group == (1, 1) and buffers < self.caps.max_arrays

    def _launch(
        self,
        fused: FusedPasses,
        boundary: Boundary,
        window: Window,
        out: Window,
        held: Sides,
        sequence_buffers: int,
        _sign_of_constant: object,
    ) -> Launch:
        """The outputs hold the part `out` of the array. A plane of each field has `held` rows."""
        tile = self._strips(fused, held) or fused.tile
        halo, channels, width = fused.halo, self.shape.channels, self.syntax.width
        sides, modes = three_axes(self.shape.sides, 1), three_axes(boundary.modes, "nearest")
        whole, window, out = (self._in_floats(w) for w in (Window.whole(self.shape), window, out))
        sizes = tile.planes, tile.rows, tile.line
        if tile.template != "direct":  # tiles share an axis evenly, so that the last is no sliver
            deep, down, across = map(ceil_div, window.size, sizes)
            cores = self.caps.cores
            if tile.template == "strips":  # with few planes, the cores share each
                down = max(down, min(cores, ceil_div(_GROUPS_FOR_A_CORE * cores, deep)))
            elif deep == across == 1 and down > cores:  # a thin slab, with few tiles
                down = round_up(down, cores)
            planes, rows, line = map(ceil_div, window.size, (deep, down, across))
            sizes = planes, rows, round_up(line, width)
        counts = list(map(ceil_div, window.size, sizes))
        named = {
            "groups": math.prod(counts),
            **_named("planes rows line", whole.stop),
            **_named("tiles_down tiles_across", counts[1:]),
            **_named("tile_planes tile_rows tile_line", sizes),
            **_named("front top left back bottom right", (*window.start, *window.stop)),
            **_named("out_front out_top out_left out_rows out_line", (*out.start, *out.size[1:])),
            **_named("halo_planes halo_rows halo_line", (*halo[:2], halo.columns * channels)),
            **{f"rows{field}": rows for field, rows in enumerate(held)},
        }
        details: dict[str, Any] = {"fields": len(held)}
        if tile.local_floats:
            edges = [
                (-_UNREACHABLE, _UNREACHABLE) if mode == "wrap" else (0, side)
                for mode, side in zip(modes, whole.stop, strict=True)
            ]
            names = "first_plane last_plane first_row last_row first_float last_float"
            named |= {"steps": fused.steps, **_named(names, sum(edges, ()))}
            halos = zip(*(each.halo for each in fused.passes), strict=True)
            details |= {"tile": tile, "pass_halo": Halo(*map(max, halos))}
            details["ndim"] = len(self.shape.sides)
        tables = {
            "plane_table": _remap_table(modes[0], sides[0], 1, halo.planes + 1),
            "row_table": _remap_table(modes[1], sides[1], 1, halo.rows + 1),
        }
        if tile.template == "strips":
            constant = self.shape.dtype.type(boundary.value).tobytes()
            tables["constants"] = _constant_table(constant, whole.stop[2])
            before, after = np.split(_remap_table(modes[2], sides[2], channels, halo.columns), 2)
            beyond = (*after.tolist(), *before.tolist())
            details["usual"] = _UsualSizes(self.field_rows, whole.stop[1], whole.stop[2], beyond)
        else:
            reach = halo.columns + width
            tables["column_table"] = _remap_table(modes[2], sides[2], channels, reach)
        firsts = accumulate((len(each.values) for each in fused.passes), initial=1)
        arrays, (down, across) = max(each.arrays for each in fused.passes), self._group
        return make_launch(
            tile.template,
            self.syntax,
            KernelSignature(
                arrays,
                down * across,
                tile.local_floats,
                len(fused.computed),
                self.overwritable(fused),
                sequence_buffers=sequence_buffers,
            ),
            named,
            [boundary.value, *(value for each in fused.passes for value in each.values)],
            tables,
            across=across,
            channels=channels,
            passes=tuple(zip(fused.kernels, firsts, strict=False)),
            **details,
        )

    def overwritable(self, fused: FusedPasses) -> tuple[int, ...]:
        may_overwrite = self.syntax.may_overwrite and not fused.tile.fields
        return fused.passes[0].overwritable if may_overwrite else ()

    @property
    def _group(self) -> tuple[int, int]:
        assert self.schedule.group
        return self.schedule.group

    def _in_floats(self, window: Window) -> Window:
        return Window(*((z, y, x * self.shape.channels) for z, y, x in window.in_volume()))

    def _fuse(self, passes: tuple[FormulaPass, ...], steps: int) -> Iterator[FusedPasses]:
        chains: list[tuple[FormulaPass, ...]] = []
        for each in passes:
            if chains and self.schedule.fuse and self._tile((*chains[-1], each), 1):
                chains[-1] += (each,)
            else:
                chains.append((each,))
        # One layout serves every count of steps up to the depth, so that few kernels are compiled.
        is_one_step = len(chains) > 1 or (steps == 1 and self.syntax.rounds_as_written)
        depth = 1 if is_one_step else self.schedule.steps or 1
        while depth > 1 and not self._tile(passes, depth):
            depth -= 1 + depth // 8
        tiles = [self._tile(chain, depth) or self._block() for chain in chains]
        for done in range(0, steps, depth):
            for chain, tile in zip(chains, tiles, strict=True):
                yield FusedPasses(chain, min(depth, steps - done), tile)

    def _strips(self, fused: FusedPasses, held: Sides) -> TileLayout | None:
        """It depends on the buffers, so the first step of a run may differ from the others."""
        if not self.field_rows or fused.tile.fields or self._group != (1, 1):
            return None
        kernel = fused.passes[0].kernel
        across_planes = {tap.array for tap in kernel.taps if tap.plane}
        if any(rows != self.field_rows for n, rows in enumerate(held) if n in across_planes):
            return None
        return strip_layout(kernel, self.syntax.width, self.shape)

    def _block(self) -> TileLayout:
        down, across = self._group
        vectors = _VECTORS_FOR_AN_ITEM[down * across == 1]
        return TileLayout("direct", 1, down, across * vectors * self.syntax.width)

    def _tile(self, passes: tuple[FormulaPass, ...], steps: int) -> TileLayout | None:
        kernels = tuple(each.kernel for each in passes)
        return tile_layout(kernels, steps, self.schedule, self.caps, self.shape)


_cached_launch = lru_cache(maxsize=256)(LaunchPlanner._launch)


def _named(names: str, values: Sequence[int]) -> dict[str, int]:
    return dict(zip(names.split(), values, strict=True))


@lru_cache(maxsize=4)
def _constant_table(constant: bytes, line: int) -> NDArray[np.int32]:
    """A row of the constant starts at its middle. Bytes tell -0.0 from 0.0, as a key must."""
    return np.frombuffer(constant * 2 * line, np.int32)


@lru_cache(maxsize=32)
def _remap_table(mode: str, length: int, channels: int, halo: int) -> NDArray[np.int32]:
    """The index that each float of the halo reads: first those before the axis, then after it."""
    pixels = remap(mode, np.r_[-halo:0, length : length + halo], length)[:, None]
    floats = np.where(pixels < 0, -1, pixels * channels + np.arange(channels))
    return floats.astype(np.int32).ravel()
