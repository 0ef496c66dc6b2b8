"""Whether the rounding of merged taps stays too small to see, from a pass to the last picture.

A merged lookup is off by up to a level of 255, and later arithmetic can make any error of that: a
threshold turns it into 255. Suppose that no pass on the way changes its result by more than the
largest change in what it looks up, as in a blur, a copy or a mask. Rounding to a target keeps such
a bound, so each pass that merges adds at most one level, and the last picture has at most their
number. Whatever cannot be bounded, such as a gamma curve or a loop, counts as unbounded.
"""

import math
from collections.abc import Hashable, Mapping, Set
from functools import lru_cache
from typing import NamedTuple

from codemotion import languages
from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Input, Node, Values, walk
from codemotion.ir.pass_listing import PassListing
from codemotion.languages import Preprocessing
from codemotion.passes.graph import Format, PassGraph, RenderPass
from codemotion.passes.macros import preprocessing_of, unknown_macros
from codemotion.source import ShaderError, Source

LEVELS = 2  # of 255: how far the picture of a rewritten graph may be from the original's
_LARGEST_GAIN = 1.001  # weights that are meant to sum to 1 are printed with few digits
_LONGEST = 2**15  # characters; a longer shader takes seconds to read, before any job can start
_UNMODELLED = (ops.OPAQUE, ops.MERGED)
_CHOICES = (ops.MINIMUM, ops.MAXIMUM, ops.ABSOLUTE, ops.SATURATE, ops.VARIANT)


class _Response(NamedTuple):
    gain: float  # the result's largest change, over the largest change of a lookup
    has_several_taps: bool


_UNBOUNDED = _Response(math.inf, True)


class _UnknownInputs:
    """With nothing known, a response holds in every graph."""

    def __init__(self) -> None:
        self.graph = Graph()

    def reading(self, sampler: str) -> Hashable:
        return sampler

    def uniform(self, name: str, type_name: str) -> None: ...

    def attribute(self, name: str) -> Values:
        return tuple(self.graph.node(ops.ATTRIBUTE, data=Input(name, lane)) for lane in range(4))

    def fixed_position(self) -> None: ...

    def texture(self, sampler: str) -> None: ...


def tolerates_merging(graph: PassGraph, first: RenderPass, open_macros: Set[str]) -> bool:
    reached, merging, macros = {first.name}, 0, preprocessing_of(graph)
    for each in graph.passes:
        if each is first or any(read.source in reached for read in each.samplers.values()):
            reached.add(each.name)
            if unknown_macros(each, open_macros):
                return False
            gain, has_several_taps = _response(each.vertex, each.fragment, macros)
            merging += has_several_taps
            # Near white, one step of an sRGB target is over two levels.
            if gain > _LARGEST_GAIN or merging > LEVELS or Format.SRGB in each.format:
                return False
    reads = (read for each in graph.passes for read in each.samplers.values())
    return not any(read.frames_ago and read.source in reached for read in reads)


@lru_cache(maxsize=1024)
def _response(vertex: Source | None, fragment: Source, macros: Preprocessing) -> _Response:
    """The worst over the versions in which it can be read."""
    if len(fragment.text) > _LONGEST:
        return _UNBOUNDED
    reader = languages.pass_reader()
    try:
        dialects = reader.dialects(fragment, macros)
    except ShaderError:
        dialects = []
    found = []
    for dialect in dialects:
        inputs = _UnknownInputs()
        if shader := reader.read(vertex or fragment, fragment, macros, dialect, inputs):
            found.append(_response_of(shader.listing, inputs.graph))
            if found[-1].gain > _LARGEST_GAIN:
                return _UNBOUNDED
    if not found:
        return _UNBOUNDED
    return _Response(max(gain for gain, _ in found), any(several for _, several in found))


def _response_of(listing: PassListing, graph: Graph) -> _Response:
    gains: dict[Node, float] = {}
    for node in walk((*listing.results, *listing.position)):
        gains[node] = _gain(node, gains, graph)
    jumps = any(gains[each] for each in (*listing.discards, *listing.position))
    gain = max((gains[each] for each in listing.outputs.values()), default=0)
    taps = {node.args for node in gains if node.op is ops.SAMPLE}
    return _Response(math.inf if jumps else gain, len(taps) > 1)


def _gain(node: Node, gains: Mapping[Node, float], graph: Graph) -> float:
    own = [] if node.is_leaf else [gains[arg] for arg in node.args]
    if node.op is ops.SAMPLE:
        return math.inf if any(own) else 1
    if node.op in _UNMODELLED:  # it may hide a lookup
        return math.inf
    if not any(own):
        return 0
    if node.op in _CHOICES or (node.op is ops.SELECT and not own[0]):
        return max(own)
    if node.op.linearity is ops.Linearity.SUM:
        return sum(own)
    if node.op.linearity is ops.Linearity.PRODUCTS:  # the other of its pair scales each argument
        factors = (graph.interval(node.args[n ^ 1]) for n in range(len(own)))
        pairs = zip(own, factors, strict=True)
        return sum(gain * max(-low, high) for gain, (low, high) in pairs if gain and (low or high))
    return math.inf
