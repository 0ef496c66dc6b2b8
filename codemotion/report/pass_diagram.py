"""A graph of passes laid out for a page: a row for each picture, and a curve for each reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from codemotion.gl import Timing
from codemotion.optimize.result import Rewrite
from codemotion.passes import PassGraph, RenderPass, Sampling
from codemotion.passes.graph import INPUT
from codemotion.passes.sizes import Size

ROW_HEIGHT, WIDTH = 40, 110  # pixels
_NODE_X = WIDTH - 12


class DiagramRow(NamedTuple):
    name: str
    file: str = ""
    picture: str = ""  # its size and format
    reads: str = ""
    result: Rewrite | None = None
    seconds: tuple[float, ...] = ()  # before and after, if a driver timed it
    cost: tuple[float, ...] = ()  # before and after: seconds, or else instructions in all pixels


class Curve(NamedTuple):
    path: str  # in SVG's notation
    is_delayed: bool  # it reads an earlier frame


@dataclass(frozen=True)
class Diagram:
    rows: Sequence[DiagramRow]
    curves: Sequence[Curve]
    node_x: int = _NODE_X
    width: int = WIDTH
    row_height: int = ROW_HEIGHT

    @property
    def dearest(self) -> float:
        return max((cost for row in self.rows for cost in row.cost), default=0) or 1


def diagram(
    graph: PassGraph,
    sizes: Mapping[str, Size],
    results: Mapping[str, Rewrite],
    timings: Sequence[Timing],
) -> Diagram:
    """`results` is by a shader's file. `timings` runs from the original to the rewrite."""
    rows = [DiagramRow(INPUT, picture="{}x{}".format(*sizes[INPUT]))]
    for each in graph.passes:
        sources = {read.source or INPUT for read in each.samplers.values()}
        for name in sorted(graph.textures.keys() & sources - {row.name for row in rows}):
            rows.append(
                DiagramRow(name, getattr(graph.textures[name], "name", ""), "lookup texture")
            )
        rows.append(_row(each, sizes[each.name], results.get(each.fragment.name), timings))
    places = {row.name: number for number, row in enumerate(rows)}
    curves = (
        _curve(places[read.source or INPUT], places[each.name], bool(read.frames_ago))
        for each in graph.passes
        for read in each.samplers.values()
    )
    return Diagram(rows, list(dict.fromkeys(curves)))


def _row(
    each: RenderPass, size: Size, result: Rewrite | None, timings: Sequence[Timing]
) -> DiagramRow:
    # A pass that the original lacks has only one time.
    found = [timing.passes[each.name].seconds for timing in timings if each.name in timing.passes]
    seconds = (*found[:1], *found[-1:])
    counts = (result.before, result.after) if result and not result.skipped else ()
    cost = seconds or tuple(usage.instructions * size[0] * size[1] for usage in counts)
    picture = f"{size[0]}x{size[1]} {', '.join(each.format)}"
    reads = ", ".join(dict.fromkeys(map(_reading, each.samplers.values())))
    return DiagramRow(
        each.name, Path(each.fragment.name).name, picture, reads, result, seconds, cost
    )


def _reading(read: Sampling) -> str:
    words = [f"{read.frames_ago} back"] * bool(read.frames_ago)
    words += [read.filter] * (read.filter != "unstated")
    return f"{read.source} ({', '.join(words)})" if words else str(read.source)


def _curve(source: int, reader: int, is_delayed: bool) -> Curve:
    """Neighbours are joined straight. The further apart two rows are, the wider their curve."""
    start, end = ((row + 0.5) * ROW_HEIGHT for row in (source, reader))
    x = _NODE_X
    if reader == source + 1 and not is_delayed:
        return Curve(f"M{x} {start + 6:g}V{end - 7:g}", is_delayed)
    bulge = x - min(24 + 14 * abs(reader - source), WIDTH + 10)
    loop = 16 * (reader == source)
    return Curve(
        f"M{x - 5} {start:g}C{bulge} {start + loop:g} {bulge} {end - loop:g} {x - 7} {end:g}",
        is_delayed,
    )
