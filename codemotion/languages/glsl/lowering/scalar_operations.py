"""Counts work as a compiler that splits vectors sees it: by the lanes that the picture needs.

In `(uv * size).x + 0.5` that is one multiply-add, of one lane of `uv` and one of `size`.
"""

from collections import Counter
from collections.abc import Collection, Iterable

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, Values, walk

# What a unit does to its operands for free, and what it does not compute at all.
_FREE = (ops.NEGATE, ops.INTEGER_NEGATE, ops.ABSOLUTE, ops.VARIANT, ops.SAMPLE, ops.UNDEFINED)


class ScalarOperations:
    def __init__(self, results: Iterable[Node], given: Collection[Node] = ()) -> None:
        """`given` has values that are computed elsewhere."""
        self.needed = set(walk(results, given.__contains__))
        computed = [node for node in self.needed if not (node.is_leaf or node in given)]
        readers = Counter(arg for node in computed for arg in node.args)
        products = (
            next((term for term in map(_unsigned, node.args) if _can_fuse(term, readers)), None)
            for node in computed
            if node.op is ops.ADD
        )
        self._charged = {node for node in computed if node.op not in _FREE} - set(products)

    def is_charged(self, node: Node) -> bool:
        return node in self._charged

    def between(self, values: Values, operands: Collection[Node]) -> frozenset[Node]:
        """Those that make the values from the operands."""
        # The graph stores `-x * 0.25` as `x * -0.25`, which does not compute x again.
        pending, seen, operands = list(values), set(), {*operands, *map(_unsigned, operands)}
        while pending:
            node = pending.pop()
            if not (node.is_leaf or node in operands or node in seen):
                seen.add(node)
                pending += node.args
        return frozenset(seen & self._charged)


def _unsigned(node: Node) -> Node:
    return node.args[0] if node.op is ops.NEGATE else node


def _can_fuse(term: Node, readers: Counter[Node]) -> bool:
    return term.op is ops.MULTIPLY and readers[term] == 1
