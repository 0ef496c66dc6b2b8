"""Proves that passes give the same picture after one has been added, or two have been fused.

A lookup of an *inlined* pass is replaced with that pass's own formula at the lookup's coordinates,
and the outputs are then compared by value numbering. That is right if the lookup returns a texel
unblended, and the texel lies in the picture or the formula is zero where its own lookups are. The
proof checks the zero. That a lookup is unblended, or is of the pixel's own texel, it takes from its
caller, and drawing has to judge.

Whole numbers that are packed into a channel are a claim of the optimizer's, which is checked from
both ends: the channel must be their sum, and whatever the reader computes from it is evaluated for
every byte before it counts as one of them.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values, walk
from codemotion.ir.loops import dependencies
from codemotion.ir.pass_listing import (
    CHANNELS,
    LEVELS,
    Field,
    PassListing,
    Texture,
    at_zero,
    corner,
    levels_of,
    size,
    texture_of,
)
from codemotion.ir.whole_numbers import whole_bounds
from codemotion.proof.graph import ProofGraph
from codemotion.proof.numbering import Numbering


@dataclass(frozen=True)
class Inlined:
    texture: Texture
    listing: PassListing  # of the pass that draws it
    is_same_pixel: bool = False  # it has the reader's size, which reads only its own texel
    is_8_bit: bool = False  # its rounding is part of the picture, and not an error to measure
    # Values of the original. If there are any, it is read only in the pixel's own texel.
    fields: Mapping[Node, Field] = field(default_factory=dict)


def same_picture(
    before: PassListing,
    after: PassListing,
    inlined_before: Inlined | None = None,
    inlined_after: Inlined | None = None,
) -> bool:
    """Both must have been lowered into one graph."""
    graph = _StorageGraph()
    old = _Translation(graph, before, inlined_before)
    new = _Translation(graph, after, inlined_after, old)
    if len(old.results) != len(new.results) or not (old.is_sound and new.is_sound):
        return False
    pairs = [*zip(old.results, new.results, strict=True), *new.obligations]
    kinds: Mapping[Node, int] | None = {}
    while kinds is not None:
        numbering = Numbering(graph, {**old.feedback, **new.feedback}, kinds)
        numbering.add((first for first, _ in pairs), is_rewrite=False)
        numbering.add((second for _, second in pairs), is_rewrite=True)
        kinds = numbering.refined_kinds()
    return all(numbering[first] is numbering[second] for first, second in pairs)


class _StorageGraph(ProofGraph):
    """It also undoes what storing a value in a texture takes."""

    def _simplify(self, op: ops.Operation, args: Values) -> Node | None:
        if op is ops.MULTIPLY and args[0] is args[1] and args[0].op is ops.ROOT:
            return args[0].args[0]  # the caller has shown by its range that this is not negative
        is_whole = op is ops.TRUNCATE and args[0] in whole_bounds(walk(args))
        return args[0] if is_whole else super()._simplify(op, args)


class _Translation:
    """A listing in the proof's graph, with the inlined pass in the place of its lookups."""

    def __init__(
        self,
        graph: Graph,
        listing: PassListing,
        inlined: Inlined | None,
        original: "_Translation | None" = None,
    ) -> None:
        self.is_sound = True
        self.obligations: list[tuple[Node, Node]] = []
        self.nodes: dict[Node, Node] = {}
        self._graph, self._inlined = graph, inlined
        self.is_sound &= not (inlined and inlined.listing.feedback)
        self._texels: dict[Values, Values] = {}
        self._tables: dict[Node, tuple[Node, NDArray[np.float32]]] = {}  # with the channel's lookup
        self._packed: dict[Field, Node] = {}
        self._known = set(original.nodes.values()) if original else set()
        for node, place in inlined.fields.items() if inlined and original else ():
            if place.width:
                self._packed[place] = _copied(graph, [node], {}, _keep)[0]
        results = (*listing.results, *listing.position)
        for node in dependencies(results, listing.feedback):
            self.nodes[node] = self._translated(node)
        self.results = [self.nodes[node] for node in results]
        self.feedback = {
            self.nodes[node]: tuple(self.nodes[each] for each in following)
            for node, following in listing.feedback.items()
            if node in self.nodes
        }

    def _translated(self, node: Node) -> Node:
        (new,) = _copied(self._graph, [node], self.nodes, _keep)
        if self._inlined and texture_of(node) == self._inlined.texture:
            channel = node.data.channel
            stored: Node = self._texel(self._inlined, new.args)[channel]
            if not (packed := {f: v for f, v in self._packed.items() if f.channel == channel}):
                return stored
            levels = levels_of(channel, packed)
            self._claim(stored, packed, levels)
            self._tables[node] = node, (self._bytes(channel) / levels).astype(np.float32)
            if levels == 1:
                (new,) = packed.values()
        elif node.op.evaluate and (table := self._table(node)) and new not in self._known:
            read, values = self._tables[node] = table
            held = self._bytes(read.data.channel)
            for (channel, shift, width), value in self._packed.items():
                if channel == read.data.channel and (values == (held >> shift) % 2**width).all():
                    return value
        return new

    def _bytes(self, channel: int) -> NDArray[np.int_]:
        """All that it can hold, and perhaps more."""
        ends = (each.shift + each.width for each in self._packed if each.channel == channel)
        return np.arange(2 ** max(ends))

    def _table(self, node: Node) -> tuple[Node, NDArray[np.float32]] | None:
        """Its value for each byte, if it depends on one packed channel and on nothing else."""
        varying = [arg for arg in node.args if arg.op is not ops.CONSTANT]
        reads = {self._tables[arg][0] if arg in self._tables else None for arg in varying}
        if len(reads) != 1 or not (read := reads.pop()):
            return None
        assert node.op.evaluate
        args = (self._tables[a][1] if a in varying else np.float32(a.data.value) for a in node.args)
        with np.errstate(all="ignore"):
            return read, np.asarray(node.op.evaluate(*args), np.float32)

    def _claim(self, stored: Node, packed: Mapping[Field, Node], levels: int) -> None:
        graph, bounds = self._graph, whole_bounds(walk(packed.values()))
        masks = [(2**place.width - 1) << place.shift for place in packed]
        self.is_sound &= sum(masks) == reduce(int.__or__, masks) <= LEVELS
        for place, value in packed.items():
            low, high = bounds.get(value, (-1, 0))
            self.is_sound &= low >= 0 and high < 2**place.width
        terms = (graph.multiply(v, graph.constant(2**place.shift)) for place, v in packed.items())
        total = graph.multiply(reduce(graph.add, terms), graph.constant(1 / levels))
        self.obligations.append((total, stored))

    def _texel(self, inlined: Inlined, at: Values) -> Values:
        graph, drawn = self._graph, inlined.listing
        if at not in self._texels:
            self.is_sound &= len(drawn.outputs) == CHANNELS
            self.is_sound &= not drawn.discards
            if inlined.is_same_pixel:
                colour = _copied(graph, drawn.outputs.values(), {}, _keep)
            else:
                colour = self._texel_at(inlined, at)
            self._texels[at] = stored_in_8_bits(graph, colour) if inlined.is_8_bit else colour
        return self._texels[at]

    def _texel_at(self, inlined: Inlined, at: Values) -> Values:
        graph, texture, outputs = self._graph, inlined.texture, inlined.listing.outputs.values()
        sides = size(graph, texture.texture_size), size(graph, texture.picture_size)
        on_quad = {
            name: graph.multiply(graph.multiply(a, whole), graph.apply(ops.RECIPROCAL, part))
            for name, a, whole, part in zip(corner(graph), at, *sides, strict=True)
        }
        known = self._whole_texels(outputs, at, sides[0], on_quad)
        colour = _copied(graph, outputs, known, lambda leaf: on_quad.get(leaf, leaf))
        parts = list(walk(outputs, lambda node: node.op is ops.SAMPLE))
        # It was drawn at the texel's centre, which only its lookups cannot tell from `at`.
        self.is_sound &= all(node.op is not ops.INPUT for node in parts)
        if not inlined.fields:
            for read in (known[node] for node in parts if node.op is ops.SAMPLE):
                self.obligations += zip(at, read.args, strict=True)
            if texture.has_zeros:
                self.obligations += ((graph.constant(0), at_zero(graph, each)) for each in colour)
        return colour

    def _whole_texels(
        self, outputs: Iterable[Node], at: Values, sides: Values, on_quad: Mapping[Node, Node]
    ) -> dict[Node, Node]:
        """A pass is drawn at texel centres, so the floor of its place in texels is a half less."""
        graph, found = self._graph, {}
        for floor in (node for node in walk(outputs) if node.op is ops.FLOOR):
            parts = set(walk(_copied(graph, floor.args, {}, _keep)))
            axes = [axis for axis, each in enumerate(on_quad) if each in parts]
            if len(axes) == 1 and all(each.op is not ops.SAMPLE for each in parts):
                (place,) = _copied(graph, floor.args, {}, lambda leaf: on_quad.get(leaf, leaf))
                self.obligations.append((graph.multiply(at[axes[0]], sides[axes[0]]), place))
                found[floor] = graph.add(place, graph.constant(-0.5))
        return found


def stored_in_8_bits(graph: Graph, colour: Values) -> Values:
    def stored(value: Node) -> Node:
        levels = graph.multiply(graph.apply(ops.SATURATE, value), graph.constant(LEVELS))
        nearest = graph.apply(ops.FLOOR, graph.add(levels, graph.constant(0.5)))
        return graph.multiply(nearest, graph.constant(1 / LEVELS))

    return tuple(map(stored, colour))


def _keep(leaf: Node) -> Node:
    return leaf


def _copied(
    graph: Graph, roots: Iterable[Node], known: dict[Node, Node], leaf: Callable[[Node], Node]
) -> Values:
    """Nodes of another graph in this one. An input is its vertex value, if it has one."""
    roots = tuple(roots)
    for node in walk(roots, known.__contains__):
        if node in known:
            continue
        if node.op is ops.INPUT and node.args:
            (known[node],) = _copied(graph, node.args, known, leaf)
        elif node.op is ops.CONSTANT:
            known[node] = graph.constant(node.data.value)
        elif node.op.evaluate:
            known[node] = graph.apply(node.op, *(known[arg] for arg in node.args), fused=node.data)
        else:
            args = tuple(known[arg] for arg in node.args)
            known[node] = leaf(graph.node(node.op, args, node.data, node.type))
    return tuple(known[root] for root in roots)
