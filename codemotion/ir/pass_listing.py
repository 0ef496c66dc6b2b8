"""One pass of a graph as values that mean the same in every pass, and plans to split it.

A sampler is known by what it reads and a size by whose it is, never by a shader's name for them.
Every lookup that has no mipmap level to choose is a plain one at normalized coordinates.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Input, LookupInfo, Node, Uniform, Values, walk
from codemotion.ir.loops import Feedback, dependencies
from codemotion.ir.ranges import Interval

CHANNELS = 4
CHANNEL_BITS = 8  # of whole numbers, which even medium precision then holds exactly
LEVELS = 2**CHANNEL_BITS - 1
_SIDES = Interval(1, 2**14)

# A value of the original as a function of `neighbour`s, or None if it is not one.
FunctionOf = Callable[[Node], Node | None]


class Texture(NamedTuple):
    """What a sampler without mipmaps reads."""

    reading: Hashable  # the picture, with its filter and wrap mode
    picture_size: str  # names, for `size`
    texture_size: str
    is_nearest: bool
    has_zeros: bool  # around the picture, as a border or as padding


class PassInputs(Protocol):
    """What the host gives a pass. None means that nothing is known."""

    graph: Graph

    def uniform(self, name: str, type_name: str) -> Values | None: ...

    def attribute(self, name: str) -> Values | None: ...

    def fixed_position(self) -> Values | None:
        """What fixed function makes of the vertex's position."""

    def reading(self, sampler: str) -> Hashable: ...

    def texture(self, sampler: str) -> Texture | None: ...


class Bypass(NamedTuple):
    """An expression that could give way to an operand of its own that holds plain lookups."""

    lanes: Sequence[tuple[Node, Node]]  # its value and the operand's, in every evaluation
    calls: frozenset[Hashable]  # the places in the text that make those lookups


@dataclass(frozen=True, eq=False)
class PassListing:
    outputs: Mapping[tuple[str, int], Node]  # by variable and lane
    discards: Values
    position: Values  # of the vertices
    feedback: Feedback
    samplers: frozenset[str]  # that the text reads
    calls: Mapping[Hashable, frozenset[Node]]  # the lookups that each place in the text makes
    expressions: Mapping[Hashable, Values]  # those that have one value and can be replaced
    bypasses: Mapping[Hashable, Bypass]

    @property
    def results(self) -> Values:
        return (*self.outputs.values(), *self.discards)

    def live(self) -> list[Node]:
        return dependencies(self.results, self.feedback)


class Field(NamedTuple):
    """Where a stored value lies. With no width it is a real number, and has the whole channel."""

    channel: int
    shift: int = 0
    width: int = 0


def levels_of(channel: int, fields: Iterable[Field]) -> int:
    """The whole number that 1.0 stands for. A lone bit is stored as it is: 0 and 1 are exact."""
    return 1 if [each.width for each in fields if each.channel == channel] == [1] else LEVELS


@dataclass(frozen=True, eq=False, kw_only=True)
class TexelPlan:
    """A pass to add at the size of `texture`. Its values are functions of `neighbour`s."""

    texture: Texture
    channels: Values
    function_of: FunctionOf
    reals: Values  # the values of the original that are stored as real numbers
    remaining: frozenset[Node]  # what the original pass still computes, with the lookups it keeps


@dataclass(frozen=True, eq=False, kw_only=True)
class CurvePlan(TexelPlan):
    """Some lookups read the new pass instead, and what was applied to them is taken out."""

    bypasses: Sequence[Hashable]
    calls: frozenset[Hashable]
    redirected: frozenset[Node]  # the lookups that those calls make
    offsets: Values  # by channel: what a zero texel gives, which is stored less and added back
    are_roots: bool = False  # the channels hold square roots, and each lookup is squared


@dataclass(frozen=True, eq=False, kw_only=True)
class PackingPlan(TexelPlan):
    """One more lookup, in the pixel's own texel, gives values of its whole neighbourhood."""

    coordinates: Values
    fields: Mapping[Node, Field]
    expressions: Sequence[Hashable]


def size(graph: Graph, name: str) -> Values:
    label = f"size of {name}"
    graph.ranges = {**graph.ranges, label: _SIDES}  # so that zero texels are no offset at all
    return tuple(graph.node(ops.UNIFORM, data=Uniform(label, lane)) for lane in (0, 1))


def is_size(node: Node) -> bool:
    return node.op is ops.UNIFORM and node.data.name.startswith("size of ")


def corner(graph: Graph) -> Values:
    """Where a vertex is on the quad, from 0 to 1."""
    return tuple(graph.node(ops.ATTRIBUTE, data=Input("on the quad", n)) for n in (0, 1))


def lookup(graph: Graph, texture: Texture, at: Values) -> Values:
    channels = (LookupInfo(texture, n, 2, plain=True, normalized=True) for n in range(CHANNELS))
    return tuple(graph.node(ops.SAMPLE, at, each) for each in channels)


def neighbour(graph: Graph, texture: Texture, offset: Sequence[int]) -> Values:
    """The texel so many columns and rows from the one that a new pass is drawing."""
    return lookup(graph, texture, tuple(map(graph.constant, offset)))


def texture_of(node: Node) -> Texture | None:
    is_plain = node.op is ops.SAMPLE and isinstance(node.data.sampler, Texture)
    return node.data.sampler if is_plain else None


def at_zero(graph: Graph, value: Node) -> Node:
    """A function of texels, where all of them are zero.

    Where a power of zero is not zero, GLSL leaves it undefined, so it may as well be.
    """
    zero, new = graph.constant(0), dict[Node, Node]()
    for node in walk([value], lambda each: each.op is ops.SAMPLE):
        if node.op is ops.SAMPLE or not node.op.evaluate:
            new[node] = zero if node.op is ops.SAMPLE else node
            continue
        args = [new[arg] for arg in node.args]
        vanishes = node.op in (ops.POWER, ops.ROOT) and args[0] is zero
        if node.op.linearity is ops.Linearity.PRODUCTS:
            vanishes = all(zero in args[at : at + 2] for at in range(0, len(args), 2))
            vanishes &= all(each.op is not ops.OPAQUE for each in walk(args))  # such as log(0)
        result = zero if vanishes else graph.apply(node.op, *args, fused=node.data)
        new[node] = graph.constant(result.data.value) if result.op is ops.CONSTANT else result
    return new[value]
