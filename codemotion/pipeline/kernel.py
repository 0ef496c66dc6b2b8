"""What one pass computes for a pixel: a value graph that is the same for every back end.

The leaves are taps (`SAMPLE`), run-time parameters (`UNIFORM`) and finite literals. The graph is
scalar, and applies to each channel alike. Truth values are 0 and 1, and so is the condition of
every `SELECT`. Each of `OPERATIONS` means what NumPy's function does, for NaN and infinity too.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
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
_BY_NAME = {op.name: op for op in (*OPERATIONS, ops.CONSTANT, ops.UNIFORM, ops.SAMPLE)}


class Tap(NamedTuple):
    """The data of a `SAMPLE` node: which array, and how far from the pixel."""

    array: int
    row: int
    column: int


class Halo(NamedTuple):
    """The distance from a pixel to the farthest neighbour that it depends on."""

    rows: int
    columns: int

    @classmethod
    def total(cls, halos: Iterable["Halo"]) -> "Halo":
        """Of passes that run one after another."""
        return cls(*map(sum, zip(*halos, strict=True)))

    def times(self, count: int) -> "Halo":
        return Halo(self.rows * count, self.columns * count)


def tap(graph: Graph, array: int, row: int, column: int) -> Node:
    return graph.node(ops.SAMPLE, data=Tap(array, row, column))


def parameter(graph: Graph, number: int) -> Node:
    """Its `data.lane` is the index into a pass's values."""
    return graph.node(ops.UNIFORM, data=Uniform("parameters", number))


@dataclass(frozen=True)
class Kernel:
    """A graph written out as plain data, so that it can be hashed and pickled.

    The tuning cache names its files by a hash of the `repr`, which must therefore not change.
    """

    terms: tuple[tuple[str, tuple[int, ...], Hashable], ...]  # operation, arguments, data

    @classmethod
    def of(cls, result: Node) -> "Kernel":
        indices = {node: index for index, node in enumerate(walk([result]))}
        if any(node.op is ops.OPAQUE for node in indices):
            raise PipelineError("the filter divides by zero, or a constant in it overflows")
        kernel = cls(
            tuple((n.op.name, tuple(indices[arg] for arg in n.args), _plain(n)) for n in indices)
        )
        check_taps(len(kernel.taps))
        return kernel

    def build(self, graph: Graph, replace: Callable[[Any], Node | None]) -> list[Node]:
        """Its nodes in `graph`. `replace` may give another node for each tap and parameter."""
        nodes: list[Node] = []
        for name, args, data in self.terms:
            new = replace(data) if isinstance(data, Tap | Uniform) else None
            nodes.append(new or graph.node(_BY_NAME[name], tuple(nodes[n] for n in args), data))
        return nodes

    def evaluate(
        self, sample: Callable[[Tap], Any], parameters: Sequence[float], dtype: type[np.floating]
    ) -> Any:
        """The result in NumPy, with every operation rounded to `dtype`."""
        values: dict[Node, Any] = {}
        for node in self.nodes:
            if node.op is ops.SAMPLE:
                value = sample(node.data)
            elif node.op.evaluate:
                value = node.op.evaluate(*(values[arg] for arg in node.args))
            else:
                value = parameters[node.data.lane] if node.op is ops.UNIFORM else node.data.value
            values[node] = np.asarray(value, dtype)
            for arg in node.args:
                if self.last_uses[arg] is node:
                    values.pop(arg, None)
        return values[self.nodes[-1]]

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """Arguments come first, and the last is the result."""
        return tuple(self.build(Graph(), lambda _: None))

    @cached_property
    def last_uses(self) -> dict[Node, Node]:
        """For each value, the node after which its storage is free."""
        return {arg: node for node in self.nodes for arg in node.args}

    @cached_property
    def taps(self) -> tuple[Tap, ...]:
        return tuple(data for _, _, data in self.terms if isinstance(data, Tap))

    @cached_property
    def halo(self) -> Halo:
        """Symmetric, since a tap that the boundary reflects lands on the pixel's other side."""
        return Halo(
            max((abs(each.row) for each in self.taps), default=0),
            max((abs(each.column) for each in self.taps), default=0),
        )

    @cached_property
    def _hash(self) -> int:
        return hash(self.terms)

    def __hash__(self) -> int:
        return self._hash  # it is looked up for every launch

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.terms,)


def check_taps(count: int) -> None:
    if count > MAX_TAPS:
        raise PipelineError(
            f"one pass may read {MAX_TAPS} neighbours, but this one reads {count}: "
            "split it into a chain, or run a smaller one for several steps"
        )


def _plain(node: Node) -> Any:
    return Literal(node.data.value) if node.op is ops.CONSTANT else node.data
