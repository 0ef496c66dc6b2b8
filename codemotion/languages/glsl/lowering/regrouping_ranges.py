"""Refuses a regrouping whose new values are too large for the precision that would hold them.

`d * size.x * size.y` fits `mediump` for a small d, and `size.x * size.y` does not. Intervals alone
would refuse every quotient of two sizes. So each uniform is given the magnitude of a large
picture's side, unless its range is smaller, and the new values are worked out. They are worked out
again with each divisor at the small end of its range, as in `gain / max(knee, 0.0001)`.
"""

import math
from collections.abc import Collection

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, walk
from codemotion.languages.glsl.lowering.regrouping_rules import (
    Applied,
    Slow,
    parts_of,
    slow_in,
    values_of,
)
from codemotion.languages.glsl.types import Precision

_SIDE = 2048
_SMALLEST, _LARGEST = 2.0**-20, 65504  # of half floats, with a few digits left
_LARGEST_END = 16  # of a mix; `t * (b - a) + a` gives b only to the last bit of a


class RegroupingRanges:
    def __init__(self, graph: Graph, finest: Collection[Precision]) -> None:
        """`finest` has the precision of the carriers in each build."""
        self._graph = graph
        self._has_medium_carriers = Precision.MEDIUM in finest
        self._has_medium_formulas = Precision.HIGH not in finest  # or an operand is widened

    def allow(self, old: Applied, new: Applied) -> bool:
        mixes = (e for e in parts_of(old) if isinstance(e, Applied) and e.operator == "mix")
        ends = [e.operands[0] for e in mixes if not isinstance(e.operands[2], Slow)]
        bounded = values_of([end for end in ends if isinstance(end, Slow)])
        if any(self._bound(each) > _LARGEST_END for each in bounded):
            return False
        self._graph.rely_on_ranges(bounded)
        if not self._has_medium_carriers:
            return True
        made = values_of(slow_in(new))
        known = set(walk(values_of(slow_in(old))))
        made = tuple(walk(made)) if self._has_medium_formulas else made
        fresh = [each for each in made if each not in known]
        large, steep = (self._graph.substitute(fresh, each) for each in (self._large, self._steep))
        return all(map(_fits, (*large, *steep)))

    def _steep(self, node: Node) -> Node | None:
        """As `_large`, but with each reciprocal, power or the like at its known bound past 1."""
        if node.op.unbounded and 1 < (bound := self._bound(node)) < math.inf:
            return self._graph.constant(bound)
        if node.op is ops.NEGATE or (node.op is ops.INPUT and node.uniform):
            return self._graph.substitute(node.args[:1], self._steep)[0]
        return self._large(node)

    def _bound(self, value: Node) -> float:
        return max(map(abs, self._graph.interval(value)))

    def _large(self, node: Node) -> Node | None:
        if node.op is ops.INPUT and not node.uniform:
            return self._graph.constant(1)  # most often a coordinate
        if node.op is ops.INPUT or node.op is ops.NEGATE:  # a difference may be as large as a sum
            return self._graph.substitute(node.args[:1], self._large)[0]
        if node.op is not ops.UNIFORM:
            return None
        if (bound := self._bound(node)) < _SIDE:
            self._graph.rely_on_ranges([node])
        return self._graph.constant(min(bound, _SIDE))


def _fits(value: Node) -> bool:
    """What does not come to a number, such as a step, is no product of large ones."""
    magnitude = abs(value.data.value) if value.op is ops.CONSTANT else 0
    return not magnitude or _SMALLEST <= magnitude <= _LARGEST
