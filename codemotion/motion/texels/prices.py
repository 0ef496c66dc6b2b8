"""What one pixel of a pass costs, in scalar operations."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Self

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node
from codemotion.ir.pass_listing import Texture, texture_of
from codemotion.targets import Target

_FREE = (ops.NEGATE, ops.INTEGER_NEGATE, ops.SAMPLE, ops.UNDEFINED, ops.MERGED)
_LANES_AN_INSTRUCTION = 3  # colours


@dataclass(frozen=True)
class PassPrices:
    """The defaults are llvmpipe's, from `python -m bench.pass_prices`."""

    lookup: float = 26.0  # nearest, of 8 bits a channel
    transcendental: float = 15.0  # a power is two
    sine: float = 15.0  # on top of that
    # Of a lookup, or of writing a pixel, over the plain price.
    float_factor: float = 1.5
    srgb_factor: float = 2.5
    linear_factor: float = 4.3
    write: float = 4.6  # rasterizing and storing a pixel, in lookups

    @classmethod
    def of(cls, target: Target | None) -> Self:
        """A chip filters and decodes sRGB at full speed, but floats are four times the bytes."""
        costs = target.costs if target else {}
        curve = costs.get("transcendentals", 0) + costs.get("curves", 0)  # `exp` counts as both
        if not (curve and target and target.es_version):
            return cls()
        lane = costs.get("scalar_operations", 0) + costs.get("per_pixel_operations", 0)
        unit = lane + costs.get("alu", 0) / _LANES_AN_INSTRUCTION
        prices = (each / unit for each in (costs.get("lookups", 0), curve, costs.get("sines", 0)))
        return replace(cls(*prices), float_factor=4, srgb_factor=1, linear_factor=1)

    def operation(self, node: Node) -> float:
        """What is the same for a whole draw is free: it can move to the vertex shader."""
        op = node.op
        if node.is_leaf or node.uniform or op in _FREE:
            return 0.0
        if op.approximate:
            is_quick = op in (ops.RECIPROCAL, ops.ROOT, ops.INVERSE_ROOT)
            curves = len(node.args) / (3 if is_quick else 1)
            return self.transcendental * curves + self.sine * op.trigonometric
        return len(node.args) / 2 if op is ops.DOT else 1.0

    def total(self, nodes: Iterable[Node], factor: Callable[[Texture], float]) -> float:
        """`factor` is that of a lookup in each texture."""
        lookups: dict[Hashable, float] = {}
        arithmetic = 0.0
        for node in nodes:
            arithmetic += self.operation(node)
            if node.op is ops.SAMPLE:
                texture = texture_of(node)
                lookups[node.data.sampler, node.args] = factor(texture) if texture else 1.0
        return arithmetic + self.lookup * sum(lookups.values())
