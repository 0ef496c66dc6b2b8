"""What a frame costs, with the input drawn at four times its size."""

from collections.abc import Iterable
from typing import cast

from codemotion.ir.graph import Node, walk
from codemotion.ir.pass_listing import CurvePlan, PackingPlan, TexelPlan, Texture
from codemotion.motion.texels.packing import UNPACKING
from codemotion.motion.texels.prices import PassPrices
from codemotion.passes.graph import Filtering, Format, PassGraph, Sampling
from codemotion.passes.sizes import picture_sizes
from codemotion.passes.texels.reading import PassReading

SOURCE, SCALE = (320, 240), 4


class FrameCosts:
    def __init__(self, reading: PassReading, graph: PassGraph, prices: PassPrices) -> None:
        self._reading, self._graph, self._prices = reading, graph, prices
        sizes = picture_sizes(graph.passes, SOURCE, (SOURCE[0] * SCALE, SOURCE[1] * SCALE))
        self.pixels = {name: width * height for name, (width, height) in sizes.items()}

    def frame(self) -> float:
        return sum(self.of(each.name) for each in self._graph.passes)

    def of(self, name: str) -> float:
        read = self._reading.usual(self._graph, name)
        work = self._work(read.shader.listing.live()) if read else 0
        return self.pixels[name] * (work + self._write(self._graph[name].format))

    def with_plan(self, name: str, plan: TexelPlan, stored: Format) -> float:
        """Of the pass and of the one that the plan adds."""
        lookup, remaining = self._prices.lookup * self._factor(stored), plan.remaining
        if isinstance(plan, PackingPlan):
            reading = lookup + UNPACKING * (len(plan.fields) - len(plan.reals))
        else:
            curve = cast("CurvePlan", plan)
            reading = lookup * len({each.args for each in remaining & curve.redirected})
            is_offset = not all(each.equals(0) for each in curve.offsets)
            reading += len(plan.reals) * (is_offset + curve.are_roots)
            remaining -= curve.redirected
        own = self._work(remaining) + reading + self._write(self._graph[name].format)
        added = self._work(walk(plan.channels)) + self._write([stored])
        source = cast("Sampling", plan.texture.reading).source or ""
        return self.pixels[name] * own + self.pixels[source] * added

    def of_passing_through(self, name: str) -> float:
        """Writing a pass's picture and reading it back, which fusing saves."""
        formats = self._graph[name].format
        lookup = self._prices.lookup * self._factor(formats[0])
        return self.pixels[name] * (self._write(formats) + lookup)

    def _work(self, nodes: Iterable[Node]) -> float:
        return self._prices.total(nodes, self._lookup_factor)

    def _write(self, formats: Iterable[Format]) -> float:
        return self._prices.write * self._prices.lookup * max(map(self._factor, formats))

    def _lookup_factor(self, texture: Texture) -> float:
        read = cast("Sampling", texture.reading)
        formats = {each.name: each.format for each in self._graph.passes}
        stored = formats[read.source][read.target] if read.source in formats else Format.RGBA8
        is_linear = read.filter is Filtering.LINEAR
        return max(self._factor(stored), self._prices.linear_factor if is_linear else 1)

    def _factor(self, stored: Format) -> float:
        factors = {Format.RGBA8: 1.0, Format.SRGB: self._prices.srgb_factor}
        return factors.get(stored, self._prices.float_factor)
