"""Cheaper forms of `floor`, `fract` and `mod`, for a chip that has no instruction for them.

VideoCore IV converts to an integer and back, and then corrects a negative number, which doubles
the cost. Its compiler knows no ranges, and does not see that a `floor` and a `fract` share that.

    floor(x)     float(int(x))        if x is from 0 to 2^15
    fract(x)     x - float(int(x))    the same
    fract(x)     x - floor(x)         if that floor is computed anyway
    mod(x, y)    y * fract(x / y)

The first three keep every bit, unless interpolation rounds a zero to a negative number. The last
does if y is a power of two. Otherwise `mod(4.0, 3.0)` comes out just under 1, so x has to follow an
attribute whatever the uniforms are, and only lines of pixels then have a whole x. Where bits can
change, `motion/legality/rates.py` decides whether they may.
"""

import math
from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Interpolation, Node, Values
from codemotion.ir.ranges import truncates_as_floor
from codemotion.languages.glsl.lowering.regrouping_rules import Applied, Part

TRUNCATION = "int"  # the operator of `float(int(x))`
# The calls that the new forms have, and their instructions. A `floor` is always a shared one.
NEW_CALLS = {"floor": (ops.FLOOR, 0), "fract": (ops.FRACTION, 1), TRUNCATION: (ops.TRUNCATE, 2)}


class FloorCall(NamedTuple):
    text: Applied
    arguments: Sequence[Values]  # the lanes of each, in all evaluations
    results: Values
    may_repeat: bool  # its last argument is short and calls nothing, so it reads well twice

    def applied(self, operator: str, *operands: Part) -> Applied:
        return Applied(self.text.type, operator, operands)


class CheaperForm(NamedTuple):
    text: Applied
    changed: Values = ()  # the values whose last bits it may treat otherwise
    bounded: Values = ()  # those whose ranges it relies on


class FloorRules:
    def __init__(self, graph: Graph, computed: Container[Node]) -> None:
        """`computed` has the values of the shader's expressions."""
        self._graph, self._computed = graph, computed

    def reduced(self, call: FloorCall) -> CheaperForm | None:
        is_folded = all(each.op is ops.CONSTANT for each in call.results)
        return None if is_folded else RULES[call.text.operator](self, call)

    def _floor(self, call: FloorCall) -> CheaperForm | None:
        lanes, whole = call.arguments[0], call.applied(TRUNCATION, *call.text.operands)
        if self._truncate_as_floor(of_any_input := self._graph.substitute(lanes, self._unbounded)):
            return CheaperForm(whole, (), of_any_input)
        return CheaperForm(whole, lanes, lanes) if self._truncate_as_floor(lanes) else None

    def _fract(self, call: FloorCall) -> CheaperForm | None:
        (x,), lanes = call.text.operands, call.arguments[0]
        if not call.may_repeat:
            return None
        if whole := self._floor(call):
            return whole._replace(text=call.applied("-", x, whole.text))
        is_shared = all(self._graph.apply(ops.FLOOR, each) in self._computed for each in lanes)
        return CheaperForm(call.applied("-", x, call.applied("floor", x))) if is_shared else None

    def _mod(self, call: FloorCall) -> CheaperForm | None:
        (x, y), (lanes, divisors) = call.text.operands, call.arguments
        if not call.may_repeat or all(each.equals(1) for each in divisors):
            return None
        product = call.applied("*", y, call.applied("fract", call.applied("/", x, y)))
        if all(map(_is_power_of_two, divisors)):
            return CheaperForm(product)
        factors = self._slope_factors(lanes)
        if factors is None or not all(self._graph.interval(each).nearest_zero for each in factors):
            return None
        return CheaperForm(product, (*lanes, *call.results), factors)

    def _truncate_as_floor(self, lanes: Values) -> bool:
        return all(truncates_as_floor(self._graph.interval(each)) for each in lanes)

    def _unbounded(self, node: Node) -> Node | None:
        is_interpolated = node.op is ops.INPUT and not node.uniform
        return self._graph.node(ops.OPAQUE, data=node) if is_interpolated else None

    def _slope_factors(self, lanes: Values) -> Values | None:
        """For values that are each one attribute, scaled and shifted for the draw: the scales."""
        pending, factors = list(lanes), list[Node]()
        while pending:
            node = pending.pop()
            varying = [arg for arg in node.args if not arg.uniform]
            is_smooth = (
                node.op is ops.INPUT and node.data.interpolation is Interpolation.PERSPECTIVE
            )
            if len(varying) == 1 and (is_smooth or node.op in (ops.NEGATE, ops.ADD, ops.MULTIPLY)):
                pending += varying
                factors += (arg for arg in node.args if arg.uniform and node.op is ops.MULTIPLY)
            elif node.op is not ops.ATTRIBUTE:
                return None
        return tuple(factors)


RULES: Mapping[str, Callable[[FloorRules, FloorCall], CheaperForm | None]] = {
    "floor": FloorRules._floor,
    "fract": FloorRules._fract,
    "mod": FloorRules._mod,
}
# A shader that gives one of these names a meaning of its own keeps all its calls.
BUILT_IN_NAMES = frozenset({*RULES, *(f"{i}vec{n}" for i in ("", "i") for n in (2, 3, 4))})


def _is_power_of_two(value: Node) -> bool:
    return value.is_exact_constant and math.frexp(value.data.value)[0] == 0.5
