"""The record of one symbolic run: what was computed, from what, and by which text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, Values
from codemotion.ir.sites import WorkKind
from codemotion.languages.glsl import tree
from codemotion.source import Source, Span

_START = Span(0, 0)
_NODE = attrgetter("node")


class UnsupportedError(Exception):
    """The shader cannot be analysed, or a rewrite of it cannot be spelled. It stays as it is."""

    def __init__(self, why: str, span: Span = _START, source: Source | None = None) -> None:
        """`span` is the text at fault, in the fragment shader unless `source` is given."""
        super().__init__(why)
        self.span = span
        self.source = source


class Scalar(NamedTuple):
    node: Node
    producer: "Computation | None" = None  # None for a literal, an input or a uniform


Value = tuple[Scalar, ...]


@dataclass(eq=False)
class Activation:
    """One execution of a call or of a loop."""

    node: tree.Call | tree.Loop
    frames: tuple["Frame", ...]  # those around it
    # For a loop that was unrolled: its counter's value in each iteration, and then after the last.
    counts: list[float] | None = None
    counter: tree.Variable | None = None


class Frame(NamedTuple):
    run: Activation
    iteration: int = 0


class OperandRead:
    """One evaluation of an operand."""

    __slots__ = ("expression", "frames", "is_coordinate", "nodes", "place", "source", "value")

    def __init__(
        self,
        value: Value,
        expression: tree.Expression | None = None,
        frames: tuple[Frame, ...] = (),
    ) -> None:
        self.expression = expression  # None if other text could not take its place
        self.frames = frames
        self.value = value
        self.nodes = nodes_of(value)
        self.is_coordinate = False
        self.source: Computation | None = None  # set if the operand is itself an operation
        self.place = expression.place if expression else None  # outlives `expression`


@dataclass(eq=False, slots=True)
class Computation:
    span: Span
    kind: WorkKind
    values: Values
    readings: Sequence[OperandRead]
    count: int  # of instructions, on a machine with four lanes and a multiply-add
    product_of: tree.Expression | None = None  # set if a sum could absorb it
    written: tree.Expression | None = None  # set if it is an operation that rules look for


@dataclass(eq=False)
class Trace:
    computations: list[Computation] = field(default_factory=list)
    readings: list[OperandRead] = field(default_factory=list)
    runs: list[Activation] = field(default_factory=list)
    effects: list[Computation] = field(default_factory=list)
    exact: list[Node] = field(default_factory=list)
    differentiated: list[Node] = field(default_factory=list)  # too many is safe: no rolling back
    discards: list[Node] = field(default_factory=list)  # the fragment is lost if any is true
    outputs: dict[tree.Variable, Value] = field(default_factory=dict)
    feedback: dict[Node, Values] = field(default_factory=dict)  # see ir/loops.py

    def mark(self) -> list[int]:
        return [len(each) for each in self._lists()]

    def roll_back(self, mark: Sequence[int]) -> None:
        for each, length in zip(self._lists(), mark, strict=True):
            del each[length:]

    def _lists(self) -> Sequence[list]:  # type: ignore[type-arg]
        return self.computations, self.readings, self.runs, self.effects, self.exact, self.discards

    def compute(
        self,
        span: Span,
        values: Iterable[Node],
        readings: Sequence[OperandRead],
        count: int = 1,
        kind: WorkKind = WorkKind.ARITHMETIC,
    ) -> Value:
        """Results that are literals, inputs or uniforms are free: any compiler sees that."""
        nodes = tuple(values)
        computation = Computation(span, kind, nodes, readings, 0)
        self.computations.append(computation)
        is_copy = not count or nodes in [reading.nodes for reading in readings]
        scalars = []
        for node in nodes:
            is_free = node.is_leaf or node.op is ops.UNDEFINED
            scalars.append(Scalar(node, None if is_free else computation))
            if not (is_free or is_copy):
                computation.count = count
        return tuple(scalars)

    def must_run(self, span: Span, kind: WorkKind, value: Value, count: int) -> None:
        """Records a side effect, which keeps `value` live although nothing reads its result."""
        self.computations.append(Computation(span, kind, (), [OperandRead(value)], count))
        self.effects.append(self.computations[-1])


def nodes_of(value: Value) -> Values:
    return tuple(map(_NODE, value))
