"""Cheaper forms of `floor`, `fract` and `mod`, for a chip that has no instruction for them.

VideoCore IV converts to an integer and back, and then corrects a negative number, which doubles
the cost. Its compiler knows no ranges, and does not see that a `floor` and a `fract` share that.

    floor(x)     float(int(x))        if x is from 0 to 2^15
    fract(x)     x - float(int(x))    the same
    fract(x)     x - floor(x)         if that floor is computed anyway
    mod(x, y)    y * fract(x / y)

The first three keep every bit, but interpolation could round a zero to a negative number. The last
keeps every bit if y is a power of two. Otherwise it rounds as coarsely as x does, which
`motion/legality/rates.py` allows only where an interpolator has rounded x already.
"""

import math
from collections.abc import Container, Sequence
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values, walk
from codemotion.ir.ranges import truncates_as_floor
from codemotion.languages.glsl.lowering.regrouping_rules import Applied, Part

TRUNCATION = "int"  # the operator of `float(int(x))`
CALLED = frozenset({"floor", "fract", *(f"{i}vec{n}" for i in ("", "i") for n in (2, 3, 4))})
_OWN_RANGE = (ops.SAMPLE, ops.ABSOLUTE, ops.FRACTION, ops.SATURATE)  # whatever their arguments'


class FloorCall(NamedTuple):
    text: Applied
    arguments: Sequence[Values]  # the lanes of each, in all evaluations
    results: Values
    may_repeat: bool  # its arguments call nothing, so they read well twice


class Reduction(NamedTuple):
    text: Applied
    changed: Values = ()  # those that it may round otherwise


def reduced_form(call: FloorCall, graph: Graph, computed: Container[Node]) -> Reduction | None:
    """`computed` has the values of the shader's expressions."""
    type_, name, (x, *rest) = call.text.type, call.text.operator, call.text.operands
    lanes = call.arguments[0]

    def applied(operator: str, *operands: Part) -> Applied:
        return Applied(type_, operator, operands)

    if all(each.op is ops.CONSTANT for each in call.results):
        return None
    if name == "mod" and call.may_repeat:
        product = applied("*", *rest, applied("fract", applied("/", x, *rest)))
        is_exact = all(map(_is_power_of_two, call.arguments[1]))
        return Reduction(product, () if is_exact else call.results)
    if not (name == "floor" or (name == "fract" and call.may_repeat)):
        return None
    if all(truncates_as_floor(graph.interval(each)) for each in lanes):
        graph.rely_on_ranges(lanes)
        whole = applied(TRUNCATION, x)
        changed = tuple(filter(_is_interpolated, lanes))
        return Reduction(whole if name == "floor" else applied("-", x, whole), changed)
    if name == "fract" and all(graph.apply(ops.FLOOR, each) in computed for each in lanes):
        return Reduction(applied("-", x, applied("floor", x)))
    return None


def _is_power_of_two(value: Node) -> bool:
    return value.is_exact_constant and math.frexp(value.data.value)[0] == 0.5


def _is_interpolated(value: Node) -> bool:
    parts = walk([value], lambda each: each.op in _OWN_RANGE)
    return any(each.op is ops.INPUT and not each.uniform for each in parts)
