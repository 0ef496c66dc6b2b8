"""Turns a filter and a schedule into launches: which passes are fused, and on what tiles.

Which kernel computes a pass never depends on the array's size or on the count of steps, so a tiled
run gives the same bits as a whole one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from codemotion.pipeline.backends.compute.capabilities import Capabilities
from codemotion.pipeline.backends.compute.emitter import Launch, make_launch
from codemotion.pipeline.backends.compute.syntax import KernelSignature, Syntax
from codemotion.pipeline.backends.expansions import expanded_pass
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Boundary, Shape, Window, ceil_div, remap, round_up
from codemotion.pipeline.kernel import MAX_TAPS, Halo
from codemotion.pipeline.passes import FormulaPass, require_formula
from codemotion.pipeline.schedule import Schedule

_MAX_OVERLAP = 4  # area with the halo over area without; beyond this, fusion is slower
_UNREACHABLE = 1 << 30  # with `wrap`, kernels are told that the array's edges are this far away
_VECTORS_FOR_AN_ITEM = {True: 256, False: 4}  # without tiles, by whether a group is one item


class TileLayout(NamedTuple):
    rows: int
    line: int  # floats
    margin: int = 0  # floats of halo on each side, in whole vectors
    pitch: int = 0
    plane: int = 0
    local_floats: int = 0  # 0 if the kernel reads the arrays directly


class FusedPasses(NamedTuple):
    """What one launch does."""

    passes: tuple[FormulaPass, ...]
    steps: int
    tile: TileLayout

    @property
    def halo(self) -> Halo:
        return Halo.total(each.halo for each in self.passes).times(self.steps)


@dataclass(frozen=True)
class LaunchPlanner:
    syntax: Syntax
    caps: Capabilities
    schedule: Schedule  # with every knob set
    shape: Shape

    def launches(self, job: FilterJob, region: Window) -> Iterator[tuple[FusedPasses, Window]]:
        """Each launch, with the pixels that it must compute for `region` to be right."""
        windows = job.pass_windows(self.shape, region)
        passes = tuple(map(require_formula, job.passes))
        if not self.syntax.has_all_functions:
            passes = tuple(map(expanded_pass, passes))
        for fused in self._fuse(passes, job.steps):
            yield fused, next(islice(windows, len(fused.passes) * fused.steps - 1, None))[1]

    def launch(self, fused: FusedPasses, boundary: Boundary, window: Window, out: Window) -> Launch:
        """`out` is the part of the array that the output buffer holds."""
        (rows, columns, channels), tile, halo = self.shape, fused.tile, fused.halo
        line, wraps = columns * channels, boundary.mode == "wrap"
        across = ceil_div(window.size[1] * channels, tile.line)
        row_table = _remap_table(boundary.mode, rows, 1, halo.rows)
        column_table = _remap_table(
            boundary.mode, columns, channels, halo.columns + self.syntax.width
        )
        named = {
            "groups": ceil_div(window.size[0], tile.rows) * across,
            "rows": rows,
            "line": line,
            "channels": channels,
            "tiles_across": across,
            "top": window.top,
            "bottom": window.bottom,
            "left": window.left * channels,
            "right": window.right * channels,
            "out_top": out.top,
            "out_left": out.left * channels,
            "out_line": out.size[1] * channels,
            "tile_rows": tile.rows,
            "tile_line": tile.line,
            "halo_line": halo.columns * channels,
        }
        if tile.local_floats:
            named |= {
                "steps": fused.steps,
                "halo_rows": halo.rows,
                "margin": tile.margin,
                "pitch": tile.pitch,
                "plane": tile.plane,
                "first_row": -_UNREACHABLE * wraps,
                "last_row": _UNREACHABLE if wraps else rows,
                "first_float": -_UNREACHABLE * wraps,
                "last_float": _UNREACHABLE if wraps else line,
                "pass_halo_rows": max(each.halo.rows for each in fused.passes),
                "pass_halo_line": max(each.halo.columns for each in fused.passes) * channels,
            }
        parameters = [boundary.value, *(value for each in fused.passes for value in each.values)]
        tables = len(named) + 2 + len(parameters)
        named["row_table"] = tables + len(row_table) // 2
        named["column_table"] = tables + len(row_table) + len(column_table) // 2
        firsts = accumulate((len(each.values) for each in fused.passes), initial=1)
        arrays, (down, items_across) = max(each.arrays for each in fused.passes), self._group
        signature = KernelSignature(arrays, down * items_across, tile.local_floats)
        return make_launch(
            "tiled" if tile.local_floats else "direct",
            self.syntax,
            signature,
            named,
            parameters,
            row_table,
            column_table,
            across=items_across,
            passes=tuple(zip((each.kernel for each in fused.passes), firsts, strict=False)),
        )

    @property
    def _group(self) -> tuple[int, int]:
        assert self.schedule.group
        return self.schedule.group

    def _fuse(self, passes: tuple[FormulaPass, ...], steps: int) -> Iterator[FusedPasses]:
        chains: list[tuple[FormulaPass, ...]] = []
        for each in passes:
            if chains and self.schedule.fuse and self._tile((*chains[-1], each), 1):
                chains[-1] += (each,)
            else:
                chains.append((each,))
        depth = min(self.schedule.steps or 1, steps) if len(chains) == 1 else 1
        while depth > 1 and not self._tile(passes, depth):
            depth -= 1 + depth // 8
        for done in range(0, steps, depth):
            count = min(depth, steps - done)
            for chain in chains:
                yield FusedPasses(chain, count, self._tile(chain, count) or self._block())

    def _block(self) -> TileLayout:
        down, across = self._group
        vectors = _VECTORS_FOR_AN_ITEM[down * across == 1]
        return TileLayout(down, across * vectors * self.syntax.width)

    def _tile(self, passes: tuple[FormulaPass, ...], steps: int) -> TileLayout | None:
        """The schedule's tile, halved until it fits. None if it then is mostly halo."""
        if not self.schedule.tile or sum(len(each.kernel.taps) for each in passes) > MAX_TAPS:
            return None
        width, pass_count = self.syntax.width, len(passes) * steps
        halo = Halo.total(each.halo for each in passes).times(steps)
        planes = max(each.arrays for each in passes) + (pass_count > 1)
        halo_line = halo.columns * self.shape.channels
        margin = round_up(halo_line, width)
        (rows, line), (down, across) = self.schedule.tile, self._group
        while True:
            line = round_up(line, width)
            # An odd count of vectors keeps a column's rows out of one cache set or memory bank.
            pitch = ((line + 2 * margin) // width | 1) * width
            height = rows + 2 * halo.rows
            if height * (line + 2 * halo_line) > _MAX_OVERLAP * rows * line:
                return None
            floats = planes * height * pitch + 2 * width
            per_loop = ceil_div(height, down) * (ceil_div(pitch, across) + 2 * width)
            iterations = 2 * (pass_count + 1) * per_loop
            if floats <= self.caps.local_floats and iterations <= self.caps.max_iterations:
                # WGSL has the size in its text, so few sizes mean few compilations.
                size = min(1 << (floats - 1).bit_length(), self.caps.local_floats)
                return TileLayout(rows, line, margin, pitch, height * pitch, size)
            if line > width and (rows == 1 or halo_line * rows <= halo.rows * line):
                line //= 2
            elif rows > 1:
                rows //= 2
            else:
                return None


@lru_cache(maxsize=32)
def _remap_table(mode: str, length: int, channels: int, halo: int) -> NDArray[np.int32]:
    """The index that each float of the halo reads: first those before the axis, then after it."""
    pixels = remap(mode, np.r_[-halo:0, length : length + halo], length)[:, None]
    floats = np.where(pixels < 0, -1, pixels * channels + np.arange(channels))
    return floats.astype(np.int32).ravel()
