"""The texel rate, which lies between a draw's and a pixel's.

A value has it if it depends only on uniforms that a new pass could be given too, and on lookups of
one family (see `coordinates`). All pixels whose lookups return the same texels then get the same
value, so a pass of the texture's size can compute it for them. A blend of texels has the pixel
rate: a function of a blend is not the blend of the function.
"""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node
from codemotion.ir.operations import Operation
from codemotion.ir.pass_listing import FunctionOf, PassListing, Texture, neighbour, texture_of
from codemotion.motion.texels.coordinates import Coordinates


class TexelRate(NamedTuple):
    family: Hashable = None  # None for a value that is the same in every texel
    offset: tuple[int, ...] | None = None  # set if it depends on one texel alone


_EVERYWHERE = TexelRate()


class TexelRates:
    """Of the values of one pass, for one texture. A value that is not `in` it has neither rate."""

    def __init__(
        self,
        graph: Graph,
        listing: PassListing,
        texture: Texture,
        coordinates: Coordinates,
        operations: Collection[Operation],
        is_given: Callable[[Node], bool],
    ) -> None:
        """`operations` are those that a new pass may use, and `is_given` says which uniforms."""
        self.graph, self.listing, self.texture = graph, listing, texture
        self.coordinates, self.live = coordinates, listing.live()
        self._operations, self._is_given = operations, is_given
        self._rates: dict[Node, TexelRate | None] = {}
        self._functions: dict[tuple[Node, tuple[int, ...]], Node] = {}
        for node in self.live:
            self._rate(node)

    def __contains__(self, node: Node) -> bool:
        return self._rates.get(node) is not None

    def __getitem__(self, node: Node) -> TexelRate:
        rate = self._rates[node]
        assert rate
        return rate

    def own_texels(self) -> list[Node]:
        """For each family that has one, a lookup of the texel under the pixel."""
        found: dict[Hashable, Node] = {}
        for node in (each for each in self.live if each.op is ops.SAMPLE and each in self):
            family = self[node].family
            if family not in found and self.coordinates.is_own_texel(self.texture, node.args):
                found[family] = node
        return list(found.values())

    def function(self, value: Node, origin: Sequence[int]) -> Node:
        """The value in terms of neighbours of the texel at `origin`.

        One function of texels at different offsets is thereby one node.
        """
        key = value, tuple(origin)
        if key not in self._functions:
            if value.op is ops.SAMPLE:
                offset = [a - b for a, b in zip(self[value].offset or (), origin, strict=True)]
                found = neighbour(self.graph, self.texture, offset)[value.data.channel]
            elif value.op is ops.INPUT:
                found = self.function(value.args[0], origin)
            elif value.args:
                args = (self.function(arg, origin) for arg in value.args)
                found = self.graph.apply(value.op, *args, fused=value.data)
            else:
                found = value
            self._functions[key] = found
        return self._functions[key]

    def functions(self, origin_of: Callable[[TexelRate], Sequence[int] | None]) -> FunctionOf:
        """For the values whose rates `origin_of` gives an origin."""

        def function_of(value: Node) -> Node | None:
            rate = self._rate(value)
            origin = (0, 0) if rate == _EVERYWHERE else rate and origin_of(rate)
            return self.function(value, origin) if origin else None

        return function_of

    def _rate(self, node: Node) -> TexelRate | None:
        if node not in self._rates:
            self._rates[node] = self._classified(node)
        return self._rates[node]

    def _classified(self, node: Node) -> TexelRate | None:
        if node.op is ops.SAMPLE:
            is_ours = texture_of(node) == self.texture
            address = self.coordinates.address(self.texture, node.args) if is_ours else None
            return address and TexelRate(*address)
        if node.op is ops.INPUT:
            return self._rate(node.args[0]) if node.args else None
        if node.op is ops.UNDEFINED:  # it stays so, and a driver makes of it what it did
            return _EVERYWHERE
        if node.is_leaf:
            is_given = node.op is ops.CONSTANT or (node.op is ops.UNIFORM and self._is_given(node))
            return _EVERYWHERE if is_given else None
        if node.op not in self._operations:
            return None
        rates = set(map(self._rate, node.args)) - {_EVERYWHERE}
        families = {rate.family for rate in rates if rate}
        if None in rates or len(families) > 1:
            return None
        return TexelRate(families.pop()) if len(rates) > 1 else next(iter(rates), _EVERYWHERE)
