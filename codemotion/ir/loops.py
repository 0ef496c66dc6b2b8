"""Loops that are not unrolled, as recurrences in the value graph.

What a loop changes has a *running value*: its initial value in the first iteration, and in each
later one what the iteration before left. The graph has no cycles, so that second half is kept
beside it, as *feedback*. One symbolic pass over the body then describes every iteration exactly.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values, walk

Feedback = Mapping[Node, Values]


class Running(NamedTuple):
    """The data of a running value. Its argument is the initial value."""

    depth: int  # how many loops that are not unrolled lie around this one
    key: Hashable  # tells it from the others, and means nothing else


class Recurrence:
    """One loop. `stop` is the truth value that ends it, in terms of the running values."""

    def __init__(
        self, graph: Graph, depth: int, key: Hashable, initial: Mapping[Any, Node]
    ) -> None:
        self._graph = graph
        self._depth = depth
        self.running = {
            place: graph.node(ops.MERGED, (value,), Running(depth, (key, number)))
            for number, (place, value) in enumerate(initial.items())
        }
        self._varying: set[Node] = set()

    def close(self, results: Iterable[Node], feedback: Feedback, earlier: Iterable[Node]) -> None:
        """Finds which results change between iterations.

        `feedback` is that of inner loops, and `earlier` has values from before this one.
        """
        own = set(self.running.values())
        nodes = dependencies(results, feedback, own.union(earlier).__contains__)
        varying, count = self._varying, -1
        varying |= own
        while count < (count := len(varying)):
            for node in nodes:
                if not varying.isdisjoint((*node.args, *feedback.get(node, ()))):
                    varying.add(node)

    def last(self, stop: Node, value: Node) -> Node:
        """A result in the first iteration in which `stop` holds."""
        return self._over_iterations("last", stop, value)

    def ever(self, stop: Node, test: Node) -> Node:
        """Whether a result holds in any iteration up to and including that one."""
        return self._over_iterations("ever", stop, test)

    def _over_iterations(self, how: str, stop: Node, value: Node) -> Node:
        if value not in self._varying:
            return value
        return self._graph.node(ops.MERGED, (stop, value), (how, self._depth))


def dependencies(
    roots: Iterable[Node], feedback: Feedback, stop: Callable[[Node], bool] | None = None
) -> list[Node]:
    """As `walk`, but through earlier iterations too."""
    if not feedback:
        return list(walk(roots, stop))
    found: set[Node] = set()
    pending = set(roots)

    def is_end(node: Node) -> bool:
        return node in found or bool(stop and stop(node))

    while pending:
        new = set(walk(pending, is_end)) - found
        found |= new
        pending = {value for node in new & feedback.keys() for value in feedback[node]} - found
    return sorted(found, key=hash)
