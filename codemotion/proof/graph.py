"""The value graph as the proof builds it, in which a number is the same however it came about."""

from collections.abc import Hashable, Iterator

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Type, Values
from codemotion.ir.operations import Operation
from codemotion.ir.ranges import Interval

_LOGIC = (ops.NOT, ops.AND, ops.OR)


class ProofGraph(Graph):
    """It also undoes the conversions that passing a truth or a whole number as a float takes."""

    def constant(self, value: float, derivation: Hashable = None) -> Node:
        """A rewrite spells a folded number as a literal, which has no derivation."""
        return super().constant(value)

    def bound(self, node: Node, interval: Interval) -> None:
        """States what arithmetic on intervals cannot show. Call it before the node has users."""
        self._intervals[node] = interval

    def _simplify(self, op: Operation, args: Values) -> Node | None:
        if op in (ops.TRUNCATE, ops.FLOOR) and _is_whole(args[0]):
            return args[0]
        if op is ops.FRACTION and _is_whole(args[0]):
            return self.constant(0)
        if op is ops.EQUAL:
            for value, other in (args, args[::-1]):
                if other.equals(0) and _is_truth(value):
                    return self.apply(ops.NOT, value)
        return super()._simplify(op, args)


def _is_truth(value: Node) -> bool:
    return all(
        node.op in ops.COMPARISONS
        or node.op in _LOGIC
        or node.type is Type.BOOLEAN
        or node.equals(0)
        or node.equals(1)
        for node in _choices(value)
    )


def _is_whole(value: Node) -> bool:
    """An integer of the host's is not: on its way through a float it may lose digits."""
    return all(
        node.op in (ops.TRUNCATE, ops.FLOOR)
        or (node.op is ops.CONSTANT and node.data.value.is_integer())
        or _is_truth(node)
        for node in _choices(value)
    )


def _choices(value: Node) -> Iterator[Node]:
    """The values among which it selects, or else itself."""
    pending, seen = [value], {value}
    while pending:
        node = pending.pop()
        if node.op.selects:
            new = set(node.args[1:] if node.op is ops.SELECT else node.args) - seen
            seen |= new
            pending += new
        else:
            yield node
