"""What one pass computes for a pixel: a value graph that is the same for every back end.

The leaves are taps (`SAMPLE`), run-time parameters (`UNIFORM`), finite literals and the number of
the channel. The graph is scalar, and applies to each channel alike. It has a result for each field:
an array that the pass replaces. Truth values are 0 and 1, and so is the condition of every
`SELECT`. Each of `OPERATIONS` means what NumPy's function does, for NaN and infinity too.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import add
from typing import Any, NamedTuple

import numpy as np

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Literal, Node, Uniform, walk
from codemotion.ir.operations import Operation
from codemotion.pipeline.errors import PipelineError

# NumPy's functions that the optimizer has no operation for.
HYPOT = Operation("hypot", np.hypot, unbounded=True, approximate=True, commutative=True)
TANH = Operation("tanh", np.tanh, approximate=True)
LOG10 = Operation("common logarithm", np.log10, unbounded=True, approximate=True)
TRUNCATED_REMAINDER = Operation("truncated remainder", np.fmod, step=True, unbounded=True)
ROUND = Operation("round", np.rint, step=True)
IS_FINITE = Operation("is finite", np.isfinite, step=True)

OPERATIONS = (
    *(ops.NEGATE, ops.ADD, ops.ROUNDING_ADD, ops.MULTIPLY, ops.RECIPROCAL),
    *(ops.ABSOLUTE, ops.MINIMUM, ops.MAXIMUM, ops.FLOOR),
    *(ops.LESS, ops.AT_LEAST, ops.EQUAL, ops.NOT, ops.AND, ops.OR, ops.SELECT),
    *(ops.ROOT, ops.EXP, ops.EXP2, ops.LOG, ops.LOG2, ops.POWER, ops.SINE, ops.COSINE),
    *(ops.ANGLE, HYPOT, TANH, LOG10, TRUNCATED_REMAINDER, ROUND, IS_FINITE),
)
MAX_TAPS = 1024  # compilers' time grows faster than the program
CHANNEL = Operation("channel")
_BY_NAME = {op.name: op for op in (*OPERATIONS, ops.CONSTANT, ops.UNIFORM, ops.SAMPLE, CHANNEL)}


class Tap(NamedTuple):
    """The data of a `SAMPLE` node: which array, and how far from the pixel."""

    array: int
    plane: int = 0
    row: int = 0
    column: int = 0
    channel: int | None = None  # None for the one that is being computed

    @property
    def offset(self) -> tuple[int, int, int]:
        return self.plane, self.row, self.column

    @property
    def strip(self) -> tuple[int, int, int]:
        """The row that it reads."""
        return self.array, self.plane, self.row

    def __repr__(self) -> str:
        plane = f", plane={self.plane}" * bool(self.plane)
        channel = f", channel={self.channel}" * (self.channel is not None)
        return f"Tap(array={self.array}{plane}, row={self.row}, column={self.column}{channel})"


class Halo(NamedTuple):
    """The distance from a pixel to the farthest neighbour that it depends on."""

    planes: int = 0
    rows: int = 0
    columns: int = 0

    @classmethod
    def total(cls, halos: Iterable["Halo"]) -> "Halo":
        """Of passes that run one after another."""
        return cls(*map(sum, zip(*halos, strict=True)))

    def times(self, count: int) -> "Halo":
        return Halo(*(reach * count for reach in self))


def tap(graph: Graph, place: Tap) -> Node:
    return graph.node(ops.SAMPLE, data=place)


def parameter(graph: Graph, number: int) -> Node:
    """Its `data.lane` is the index into a pass's values."""
    return graph.node(ops.UNIFORM, data=Uniform("parameters", number))


def read_elsewhere(
    graph: Graph, leaf: Node, offset: Sequence[int], channel: int | None
) -> Node | None:
    """What a leaf becomes when its expression is taken at another pixel or channel."""
    if leaf.op is ops.SAMPLE:
        array, *own_offset, own_channel = leaf.data
        plane, row, column = map(add, own_offset, offset)
        channel = channel if own_channel is None else own_channel
        return tap(graph, Tap(array, plane, row, column, channel))
    return graph.constant(channel) if leaf.op is CHANNEL and channel is not None else None


@dataclass(frozen=True)
class Kernel:
    """A graph written out as plain data, so that it can be hashed and pickled.

    The tuning cache names its files by a hash of the `repr`, which must therefore not change.
    """

    terms: tuple[tuple[str, tuple[int, ...], Hashable], ...]  # operation, arguments, data
    results: tuple[int, ...]  # the term of each field
    unrounded: "Kernel | None" = None  # with the literals as they were written, for float64

    @classmethod
    def of(cls, results: Sequence[Node], unrounded: "Kernel | None" = None) -> "Kernel":
        indices = {node: index for index, node in enumerate(walk(results))}
        if any(node.op is ops.OPAQUE for node in indices):
            raise PipelineError("the filter divides by zero, or a constant in it overflows")
        terms = ((n.op.name, tuple(indices[arg] for arg in n.args), _plain(n)) for n in indices)
        kernel = cls(tuple(terms), tuple(indices[node] for node in results), unrounded)
        check_taps(len(kernel.taps))
        return kernel

    def build(self, graph: Graph, replace: Callable[[Node], Node | None]) -> list[Node]:
        """Its results in `graph`. `replace` may give another node for each of its own leaves."""
        new: dict[Node, Node] = {}
        for node in self.nodes:
            args = tuple(new[arg] for arg in node.args)
            new[node] = (None if args else replace(node)) or graph.node(node.op, args, node.data)
        return [new[node] for node in self.outputs]

    def in_precision(self, dtype: np.dtype[Any]) -> "Kernel":
        return self.unrounded if dtype == np.float64 and self.unrounded else self

    def evaluate(
        self,
        sample: Callable[[Tap], Any],
        parameters: Sequence[float],
        dtype: np.dtype[Any],
        channels: int = 1,
    ) -> list[Any]:
        """The results in NumPy, with every operation rounded to `dtype`."""
        values: dict[Node, Any] = {}
        for node in self.nodes:
            if node.op is ops.SAMPLE:
                value = sample(node.data)
            elif node.op is CHANNEL:
                value = np.arange(channels)
            elif node.op.evaluate:
                value = node.op.evaluate(*(values[arg] for arg in node.args))
            else:
                value = parameters[node.data.lane] if node.op is ops.UNIFORM else node.data.value
            values[node] = np.asarray(value, dtype)
            for arg in node.args:
                if self.last_uses.get(arg) is node:
                    values.pop(arg, None)
        return [values[node] for node in self.outputs]

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """Arguments come first."""
        return tuple(dict.fromkeys(self._node_of_term))

    @cached_property
    def _node_of_term(self) -> tuple[Node, ...]:
        graph = Graph()
        nodes: list[Node] = []
        for name, args, data in self.terms:
            nodes.append(graph.node(_BY_NAME[name], tuple(nodes[n] for n in args), data))
        return tuple(nodes)

    @cached_property
    def outputs(self) -> tuple[Node, ...]:
        return tuple(self._node_of_term[index] for index in self.results)

    @cached_property
    def last_uses(self) -> dict[Node, Node]:
        """For each value but the results, the node after which its storage is free."""
        return {arg: node for node in self.nodes for arg in node.args if arg not in self.outputs}

    @cached_property
    def taps(self) -> tuple[Tap, ...]:
        return tuple(data for _, _, data in self.terms if isinstance(data, Tap))

    @cached_property
    def halo(self) -> Halo:
        """Symmetric, since a tap that the boundary reflects lands on the pixel's other side."""
        offsets = zip(*(each.offset for each in self.taps), strict=True)
        return Halo(*(max(map(abs, axis)) for axis in offsets))

    @cached_property
    def tells_channels_apart(self) -> bool:
        reads_one = any(each.channel is not None for each in self.taps)
        return reads_one or any(node.op is CHANNEL for node in self.nodes)

    @cached_property
    def overwritable(self) -> tuple[int, ...]:
        """The fields that it reads only where it writes, and that nothing needs after it."""
        needed = {tap.array for tap in self.taps if tap != Tap(tap.array)} | {*self.moves.values()}
        return tuple(field for field in range(len(self.results)) if field not in needed)

    @cached_property
    def moves(self) -> dict[int, int]:
        """The array that each of these fields becomes, unchanged. One field is always computed."""
        moves = {
            field: node.data.array
            for field, node in enumerate(self.outputs)
            if node.op is ops.SAMPLE and node.data == Tap(node.data.array)
        }
        if len(moves) == len(self.results):
            del moves[0]
        return moves

    @cached_property
    def _hash(self) -> int:
        return hash(self.terms)

    def __hash__(self) -> int:
        return self._hash  # it is looked up for every launch

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.terms, self.results, self.unrounded)

    def __repr__(self) -> str:
        return f"Kernel(terms={self.terms}{f', results={self.results}' * (len(self.results) > 1)})"


@lru_cache(maxsize=256)
def for_fields(kernel: Kernel, fields: tuple[int, ...]) -> Kernel:
    """The kernel with a result for each of these fields. Those that it lacks keep their values."""
    graph = Graph()
    results = kernel.build(graph, lambda _: None)
    return Kernel.of([results[n] if n < len(results) else tap(graph, Tap(n)) for n in fields])


def check_taps(count: int) -> None:
    if count > MAX_TAPS:
        raise PipelineError(
            f"one pass may read {MAX_TAPS} neighbours, but this one reads {count}: "
            "split it into a chain, or run a smaller one for several steps"
        )


def _plain(node: Node) -> Any:
    return Literal(node.data.value) if node.op is ops.CONSTANT else node.data
