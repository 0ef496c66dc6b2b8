"""Finds the sums whose sign decides between a number and NaN.

A power, logarithm or root of a negative number is undefined. So where a difference that may be
exactly zero feeds one, a last-bit change is a step: `pow(a - b, 0.45)` goes from black to NaN.
Products cannot change sign by rounding, and neither can sums of terms that are never negative.
Texels count as never negative: were they, the original would be undefined there already.

Nor can `1 - x` be negative where x is a fraction or has just been clamped, however the way to x was
rounded; or where x is a parameter that the host keeps at or below 1.
"""

from collections.abc import Iterable

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, walk

_NEED_POSITIVE = (ops.POWER, ops.LOG2, ops.LOG, ops.ROOT)
_NEED_UNIT_RANGE = (ops.ARCSINE, ops.ARCCOSINE)
_AT_MOST_ONE = (ops.SATURATE, ops.FRACTION, ops.LESS, ops.AT_LEAST)
_NEVER_NEGATIVE = (ops.SAMPLE, ops.ABSOLUTE, *_AT_MOST_ONE)
_POSITIVE_CURVES = (ops.EXP2, ops.EXP, ops.POWER, ops.ROOT, ops.INVERSE_ROOT)
_KEEP_SIGNS = (ops.ADD, ops.MULTIPLY, ops.DOT, ops.MINIMUM, ops.RECIPROCAL, ops.VARIANT)


def fragile_values(nodes: Iterable[Node], graph: Graph | None = None) -> list[Node]:
    """`nodes` come arguments first. Only with their graph are ranges and differences looked into.

    A difference found safe that way stays so when it is carried, but not when it is multiplied out.
    """
    safe: set[Node] = set()
    bases, fragile, by_range = [], [], set()
    for node in nodes:
        if _is_never_negative(node, safe):
            safe.add(node)
        elif graph and _is_in_positive_range(node, graph):
            safe.add(node)
            by_range.add(node)
        if node.op in _NEED_POSITIVE:
            bases.append(node.args[0])
        elif node.op in _NEED_UNIT_RANGE and node.args[0].op not in (ops.MINIMUM, ops.SATURATE):
            fragile.append(node.args[0])
    if graph and by_range:
        graph.rely_on_ranges(by_range.intersection(walk(bases, lambda n: n.op in _NEVER_NEGATIVE)))
    signed = (node for node in walk(bases, safe.__contains__) if node not in safe)
    return fragile + [node for node in signed if node.op in (ops.ADD, ops.DOT, ops.MERGED)]


def _is_never_negative(node: Node, safe: set[Node]) -> bool:
    if node.op is ops.CONSTANT:
        return bool(node.data.value >= 0)
    if node.op is ops.MAXIMUM:
        return not safe.isdisjoint(node.args)
    if node.op in (ops.MULTIPLY, ops.DOT) and node.args[::2] == node.args[1::2]:
        return True
    if node.op in _KEEP_SIGNS or node.op is ops.SELECT:
        return safe.issuperset(node.args[node.op is ops.SELECT :])
    return node.op in _NEVER_NEGATIVE or node.op in _POSITIVE_CURVES


def _is_in_positive_range(node: Node, graph: Graph) -> bool:
    """Or zero."""
    if node.uniform and node.finite and graph.interval(node).low >= 0:
        return True
    if node.op is not ops.ADD or node.args[0].op is not ops.NEGATE:
        return False
    (taken,), limit = node.args[0].args, node.args[1]
    return limit.is_exact_constant and _ceiling(taken, graph) <= limit.data.value


def _ceiling(node: Node, graph: Graph) -> float:
    """A per-draw value that is computed has none, since its carrier may arrive a little larger."""
    if node.op is ops.UNIFORM or (not node.uniform and node.op in _AT_MOST_ONE):
        return graph.interval(node).high
    if not node.uniform and node.op is ops.MINIMUM and node.args[1].is_exact_constant:
        return float(node.args[1].data.value)
    return float("inf")
