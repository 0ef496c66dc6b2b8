"""Finds the sums whose sign decides between a number and NaN.

A power, logarithm or root of a negative number is undefined. So where a difference that may be
exactly zero feeds one, a last-bit change is a step: `pow(a - b, 0.45)` goes from black to NaN.
Products cannot change sign by rounding, and neither can sums of terms that are never negative.
Texels count as never negative: were they, the original would be undefined there already.
"""

from collections.abc import Iterable

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, walk

_NEED_POSITIVE = (ops.POWER, ops.LOG2, ops.LOG, ops.ROOT)
_NEED_UNIT_RANGE = (ops.ARCSINE, ops.ARCCOSINE)
_NEVER_NEGATIVE = (ops.SAMPLE, ops.ABSOLUTE, ops.SATURATE, ops.FRACTION, ops.LESS, ops.AT_LEAST)
_POSITIVE_CURVES = (ops.EXP2, ops.EXP, ops.POWER, ops.ROOT, ops.INVERSE_ROOT)
_KEEP_SIGNS = (ops.ADD, ops.MULTIPLY, ops.DOT, ops.MINIMUM, ops.RECIPROCAL, ops.SELECT)


def on_domain_edges(nodes: Iterable[Node]) -> set[Node]:
    """The values whose bits matter for this reason. `nodes` come arguments first."""
    safe: set[Node] = set()
    bases, fragile = [], []
    for node in nodes:
        if _is_never_negative(node, safe):
            safe.add(node)
        if node.op in _NEED_POSITIVE:
            bases.append(node.args[0])
        elif node.op in _NEED_UNIT_RANGE and node.args[0].op not in (ops.MINIMUM, ops.SATURATE):
            fragile.append(node.args[0])
    signed = (node for node in walk(bases, safe.__contains__) if node not in safe)
    fragile += (node for node in signed if node.op in (ops.ADD, ops.DOT, ops.MERGED))
    # Where a texel is looked up does not make it equal to something else.
    return {n for n in walk(fragile, lambda n: n.op is ops.SAMPLE) if n.op is not ops.SAMPLE}


def _is_never_negative(node: Node, safe: set[Node]) -> bool:
    if node.op is ops.CONSTANT:
        return bool(node.data.value >= 0)
    if node.op is ops.MAXIMUM:
        return not safe.isdisjoint(node.args)
    if node.op in (ops.MULTIPLY, ops.DOT) and node.args[::2] == node.args[1::2]:
        return True
    if node.op in _KEEP_SIGNS:
        return safe.issuperset(node.args)
    return node.op in _NEVER_NEGATIVE or node.op in _POSITIVE_CURVES
