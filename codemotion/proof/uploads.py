"""What the host has promised to upload, as values of the graph."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from codemotion.ir import operations as ops
from codemotion.ir.formulas import evaluate
from codemotion.ir.graph import Graph, Node, walk
from codemotion.proof.stages import CannotModelError
from codemotion.verify.conditions import Array, Formula, Parameter

Reader = Callable[[Parameter, int], Node]  # gives a lane of one of the original's parameters


@dataclass(frozen=True, eq=False)
class HostFormula:
    """A `Formula` that also says what it computes."""

    lanes: Mapping[int, Node]  # in any graph

    def __call__(self, read: Callable[[Parameter], Array]) -> Array:
        lanes = evaluate(self.lanes, lambda u: read(Parameter(u.stage, u.name))[..., u.lane])
        return np.asarray(lanes, np.float64)


def uploaded(formula: Formula, lane: int, graph: Graph, read: Reader) -> Node:
    if not isinstance(formula, HostFormula):
        return _copied(formula, lane, graph, read)
    if lane not in formula.lanes:
        return graph.constant(0)
    new: dict[Node, Node] = {}
    for node in walk([formula.lanes[lane]]):
        args = tuple(new[arg] for arg in node.args)
        if node.op is ops.CONSTANT:
            new[node] = graph.constant(node.data.value)
        elif node.op is ops.UNIFORM:
            new[node] = read(Parameter(node.data.stage, node.data.name), node.data.lane)
        elif node.op.integer:
            new[node] = graph.node(ops.OPAQUE, args, ("in the host's floats", node.op))
        else:
            new[node] = graph.apply(node.op, *args)
    return new[formula.lanes[lane]]


def _copied(formula: Formula, lane: int, graph: Graph, read: Reader) -> Node:
    """Any other formula is run on nodes. They allow no arithmetic, so only copying succeeds."""

    def lanes(parameter: Parameter) -> Array:
        return np.array([read(parameter, each) for each in range(4)], object)

    try:
        value = np.broadcast_to(formula(lanes), 4)[lane]
    except (TypeError, ValueError, IndexError):
        raise CannotModelError("the host computes a parameter in a way that is not given") from None
    return value if isinstance(value, Node) else graph.constant(float(value))
