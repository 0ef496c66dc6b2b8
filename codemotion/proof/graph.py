"""The value graph as the proof builds it, in which a number is the same however it came about."""

from collections.abc import Hashable

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values
from codemotion.ir.operations import Operation

COMPARISONS = frozenset(
    op for each in (ops.LESS, ops.AT_LEAST, ops.EQUAL) for op in (each, ops.FOR_INTEGERS[each])
)
_LOGIC = (ops.NOT, ops.AND, ops.OR)


class ProofGraph(Graph):
    """It also undoes the conversions that passing a truth or a whole number as a float takes."""

    def constant(self, value: float, derivation: Hashable = None) -> Node:
        """A rewrite spells a folded number as a literal, which has no derivation."""
        return super().constant(value)

    def _simplify(self, op: Operation, args: Values) -> Node | None:
        if op is ops.TRUNCATE and _is_whole(args[0]):
            return args[0]
        if op is ops.EQUAL:
            for value, other in (args, args[::-1]):
                if other.equals(0) and _is_truth(value):
                    return self.apply(ops.NOT, value)
        return super()._simplify(op, args)


def _is_truth(value: Node) -> bool:
    return value.op in COMPARISONS or value.op in _LOGIC


def _is_whole(value: Node) -> bool:
    """An integer of the host's is not: on its way through a float it may lose digits."""
    pending, seen = [value], {value}
    while pending:
        node = pending.pop()
        if node.op.selects:
            choices = set(node.args[node.op is ops.SELECT :]) - seen
            seen |= choices
            pending += choices
        elif node.op is ops.CONSTANT:
            if not node.data.value.is_integer():
                return False
        elif not (_is_truth(node) or node.op in (ops.TRUNCATE, ops.FLOOR)):
            return False
    return True
