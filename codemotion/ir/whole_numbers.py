"""Finds the values that can only be small whole numbers, truth values among them."""

from collections.abc import Iterable, Sequence

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node
from codemotion.ir.operations import Operation

_TESTS = (ops.LESS, ops.AT_LEAST, ops.EQUAL)
TRUTHS = frozenset({*_TESTS, *(ops.FOR_INTEGERS[op] for op in _TESTS), ops.NOT, ops.AND, ops.OR})
_LARGEST = 2**10  # that medium precision holds exactly

Bounds = tuple[int, int]


def whole_bounds(nodes: Iterable[Node]) -> dict[Node, Bounds]:
    """The least and greatest value of each that is one. Arguments must come first."""
    known: dict[Node, Bounds] = {}
    for node in nodes:
        args = node.args[1:] if node.op is ops.SELECT else node.args
        ends: Sequence[int] = ()
        if node.op in TRUTHS:
            ends = (0, 1)
        elif node.op is ops.CONSTANT and node.is_exact_constant and node.data.value.is_integer():
            ends = (int(node.data.value),)
        elif args and all(arg in known for arg in args):
            ends = _ends(node.op, [known[arg] for arg in args])
        if ends and max(map(abs, ends)) <= _LARGEST:
            known[node] = min(ends), max(ends)
    return known


def _ends(op: Operation, args: Sequence[Bounds]) -> Sequence[int]:
    if op in (ops.NEGATE, ops.INTEGER_NEGATE):
        return [-end for end in args[0]]
    if op in (ops.ADD, ops.INTEGER_ADD):
        return [a + b for a, b in zip(*args, strict=True)]
    if op in (ops.MULTIPLY, ops.INTEGER_MULTIPLY):
        return [a * b for a in args[0] for b in args[1]]
    if op is ops.ABSOLUTE:
        return [0, *map(abs, args[0])]
    if op is ops.SATURATE:
        return [0, 1]
    if op.selects or op in (ops.FLOOR, ops.TRUNCATE):
        return [end for arg in args for end in arg]
    return ()
