"""The rules that regroup one expression of the text, so that its slow operands meet.

An operand is *slow* if the vertex shader might compute it. Any other is *kept*: its text stays,
whatever it holds. Each rule is an identity of rational functions in the kept operands, so it is
right for every evaluation of the expression, and the proof covers it. Rounding does change, and
`motion/legality/rates.py` says where that is allowed.

    product   p * a * q / b              p * (a / b) * q
    sum       s * p + 1.0 - s            s * p + (1.0 - s)
    line      (p - 0.5) * a + 0.5        p * a + (0.5 - 0.5 * a)
              mix(a, b, p)               p * (b - a) + a
    terms     p + a * (4.0 * p - q)      (1.0 + a * 4.0) * p - a * q
    matrix    M * (N * p) * gain         (M * N * gain) * p

In GLSL ES an operation is as precise as its most precise operand. So each operation that had a slow
operand beneath it still has one, and that is never a mere literal.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Values
from codemotion.languages.glsl.lowering.operators_and_builtins import Formula, Formulas
from codemotion.languages.glsl.lowering.trace import Trace
from codemotion.languages.glsl.tree import Place
from codemotion.languages.glsl.types import FLOAT, GlslType
from codemotion.source import Span

Route = tuple[int, ...]  # from the whole expression to a part, by the number of each operand


@dataclass(frozen=True, eq=False)
class Kept:
    type: GlslType
    route: Route
    span: Span
    operator: str  # its outermost, unless that is in parentheses
    name: str = ""  # if it is just a variable


@dataclass(frozen=True, eq=False)
class Slow:
    type: GlslType
    values: Mapping[Trace, Values]
    place: Place | None = None  # of an operand that went into it

    @property
    def is_literal(self) -> bool:
        return all(v.op is ops.CONSTANT for values in self.values.values() for v in values)

    def equals(self, number: float) -> bool:
        return all(v.equals(number) for values in self.values.values() for v in values)


@dataclass(frozen=True, eq=False)
class Applied:
    type: GlslType
    operator: str  # + - * /, or a function's name
    operands: tuple["Part", ...]
    route: Route = ()


Part = Kept | Slow | Applied


def parts_of(part: Part) -> Iterator[Part]:
    yield part
    for operand in part.operands if isinstance(part, Applied) else ():
        yield from parts_of(operand)


def slow_in(part: Part) -> list[Slow]:
    return [each for each in parts_of(part) if isinstance(each, Slow)]


class SlowArithmetic:
    """On parts. That on slow ones is done at once, in each trace."""

    def __init__(self, graph: Graph, traces: tuple[Trace, ...]) -> None:
        self._graph, self._traces, self._formulas = graph, traces, Formulas(graph)

    def literal(self, *numbers: float, type_: GlslType = FLOAT) -> Slow:
        return Slow(type_, dict.fromkeys(self._traces, tuple(map(self._graph.constant, numbers))))

    def apply(self, a: Part, operator: str, b: Part) -> Applied:
        return Applied(_result_type(a.type, b.type), operator, (a, b))

    def fold(self, a: Slow, operator: str, b: Slow) -> Slow:
        values = {
            t: self.formula(a.values[t], operator, b.values[t], a.type, b.type).values
            for t in a.values
        }
        return Slow(_result_type(a.type, b.type), values, a.place or b.place)

    def formula(
        self, a: Values, operator: str, b: Values, left: GlslType, right: GlslType
    ) -> Formula:
        if right.is_matrix and len(a) > 1:  # sums of products shed their zeros, and dots do not
            rows = (b[row :: right.rows] for row in range(right.rows))
            a, b, left, right = sum(rows, ()), a, right, left
        types = left, right, _result_type(left, right)
        return self._formulas.binary(operator, a, b, types)


def _result_type(a: GlslType, b: GlslType) -> GlslType:
    """Of two operands, of which at most one is a matrix, and then a square one times a vector."""
    return b if a.is_matrix or (b.size > a.size and not b.is_matrix) else a


def _gather(whole: Applied, arithmetic: SlowArithmetic) -> Part | None:
    """Deletes each slow operand of a sum or a product but the first, which takes them all in."""
    join, invert = "+-" if whole.operator in "+-" else "*/"
    signed = list(_signed(whole, False, invert))
    (first, is_inverted), total = signed[0], signed[0][0]
    for slow, its_inverted in signed[1:]:
        total = arithmetic.fold(total, join if its_inverted == is_inverted else invert, slow)

    def without_slow(part: Part) -> Part | None:
        if not isinstance(part, Applied):
            return total if part is first else part
        left, right = part.operands
        if part.operator == "/" and right is first:
            inverse = arithmetic.literal(1)
            for slow, its_inverted in signed:
                inverse = arithmetic.fold(
                    inverse, "/" if its_inverted == is_inverted else "*", slow
                )
            return arithmetic.apply(left, "*", inverse)
        if first not in slow_in(part) and not any(isinstance(o, Slow) for o in part.operands):
            return None  # the operation would lose its precise operand
        if isinstance(right, Slow) and right is not first:
            return without_slow(left)
        if isinstance(left, Slow) and left is not first:
            return without_slow(right) if part.operator == join else None
        a, b = without_slow(left), without_slow(right)
        return a and b and arithmetic.apply(a, part.operator, b)

    return without_slow(whole)


def _signed(part: Part, is_inverted: bool, invert: str) -> Iterator[tuple[Slow, bool]]:
    """Each slow operand from left to right, and whether it is subtracted or divided by."""
    if isinstance(part, Slow):
        yield part, is_inverted
    elif isinstance(part, Applied):
        yield from _signed(part.operands[0], is_inverted, invert)
        yield from _signed(part.operands[1], is_inverted != (part.operator == invert), invert)


def _as_line(whole: Applied, arithmetic: SlowArithmetic) -> Part | None:
    kept = next(each for each in parts_of(whole) if isinstance(each, Kept))
    (scale,), offset = _coefficients(
        whole, [arithmetic.literal(1)], arithmetic.literal(0), arithmetic
    )
    if scale.is_literal:
        return None
    return _plus(arithmetic.apply(kept, "*", scale), offset, arithmetic)


def _as_matrix(whole: Applied, arithmetic: SlowArithmetic) -> Part | None:
    kept = next(each for each in parts_of(whole) if isinstance(each, Kept))
    lanes = range(kept.type.size)
    if any(each.type != kept.type for each in parts_of(whole) if isinstance(each, Applied)):
        return None
    units = [arithmetic.literal(*(at == lane for at in lanes), type_=kept.type) for lane in lanes]
    zero = arithmetic.literal(*(0 for _ in lanes), type_=kept.type)
    columns, offset = _coefficients(whole, units, zero, arithmetic)
    first = next(each for each in slow_in(whole) if each.type.is_matrix)
    values = {trace: sum((each.values[trace] for each in columns), ()) for trace in first.values}
    matrix = Slow(first.type, values, first.place)
    return (
        None
        if matrix.is_literal
        else _plus(arithmetic.apply(matrix, "*", kept), offset, arithmetic)
    )


def _plus(product: Applied, offset: Slow, arithmetic: SlowArithmetic) -> Applied:
    return product if offset.equals(0) else arithmetic.apply(product, "+", offset)


def _coefficients(
    part: Part, scales: list[Slow], offset: Slow, arithmetic: SlowArithmetic
) -> tuple[list[Slow], Slow]:
    """What the part makes of the scales and the offset that its one kept operand starts with."""
    if not isinstance(part, Applied):
        return scales, offset
    fold, one = arithmetic.fold, arithmetic.literal(1)
    at = next(at for at, each in enumerate(part.operands) if not isinstance(each, Slow))
    scales, offset = _coefficients(part.operands[at], scales, offset, arithmetic)
    other, *more = (each for each in part.operands if isinstance(each, Slow))
    if part.operator == "mix" and at == 2:
        factor, addend = fold(more[0], "-", other), other
    elif part.operator == "mix":
        shares = fold(one, "-", more[0]), more[0]
        factor, addend = shares[at], fold(other, "*", shares[1 - at])
    elif part.operator in "+-":
        is_negated = part.operator == "-" and at == 1
        factor = arithmetic.literal(-1 if is_negated else 1)
        addend = fold(arithmetic.literal(0), "+" if is_negated else part.operator, other)
    else:
        operator = part.operator
        scaled = [
            fold(other, "*", s) if at else fold(s, operator, other) for s in (*scales, offset)
        ]
        return scaled[:-1], offset if offset.equals(0) and not other.type.is_matrix else scaled[-1]
    offset = (
        addend
        if offset.equals(0) and offset.type == FLOAT
        else fold(fold(offset, "*", factor), "+", addend)
    )
    return [fold(scale, "*", factor) for scale in scales], offset


def _collect_terms(whole: Applied, arithmetic: SlowArithmetic) -> Part | None:
    """One product for each kept operand, where a variable that appears twice is one operand."""
    found: dict[object, tuple[Kept, Slow]] = {}
    for kept, weight in _weighted(whole, arithmetic.literal(1), arithmetic):
        first, earlier = found.get(kept.name, (kept, None))
        summed = arithmetic.fold(earlier, "+", weight) if earlier else weight
        found[kept.name or kept] = first, summed
    if any(weight.is_literal for _, weight in found.values()):
        return None
    total: Part | None = None
    for kept, weight in found.values():
        is_negated = total is not None and all(
            value.op is ops.NEGATE for values in weight.values.values() for value in values
        )
        factor = arithmetic.fold(weight, "*", arithmetic.literal(-1)) if is_negated else weight
        product = arithmetic.apply(factor, "*", kept)
        total = arithmetic.apply(total, "-" if is_negated else "+", product) if total else product
    return total


def _weighted(part: Part, weight: Slow, arithmetic: SlowArithmetic) -> Iterator[tuple[Kept, Slow]]:
    if isinstance(part, Kept):
        yield part, weight
        return
    assert isinstance(part, Applied)
    left, right = part.operands
    if part.operator == "*":
        factor, rest = (left, right) if isinstance(left, Slow) else (right, left)
        assert isinstance(factor, Slow)
        yield from _weighted(rest, arithmetic.fold(weight, "*", factor), arithmetic)
    else:
        sign = arithmetic.literal(-1 if part.operator == "-" else 1)
        yield from _weighted(left, weight, arithmetic)
        yield from _weighted(right, arithmetic.fold(weight, "*", sign), arithmetic)


def _is_weighted_sum_with_repeat(whole: Applied) -> bool:
    parts = list(parts_of(whole))
    names = [each.name for each in parts if isinstance(each, Kept) and each.name]
    return len(set(names)) < len(names) and all(
        sum(isinstance(operand, Slow) for operand in each.operands) == (each.operator == "*")
        for each in parts
        if isinstance(each, Applied)
    )


def _operators(whole: Applied) -> list[str]:
    return [each.operator for each in parts_of(whole) if isinstance(each, Applied)]


def _has_matrix(whole: Applied) -> bool:
    matrices = [each for each in slow_in(whole) if each.type.is_matrix]
    cells = (cell for each in matrices for values in each.values.values() for cell in values)
    return bool(matrices) and (len(_operators(whole)) > 1 or not all(c.is_leaf for c in cells))


def _has_slow_divisor(whole: Applied) -> bool:
    quotients = (e for e in parts_of(whole) if isinstance(e, Applied) and e.operator == "/")
    return any(isinstance(each.operands[1], Slow) for each in quotients)


def _mixes_sums_and_products(whole: Applied) -> bool:
    found = _operators(whole)
    kinds = {operator in "+-" for operator in found}
    return "mix" in found or (len(kinds) > 1 and len(found) > 2)


class Rule(NamedTuple):
    operators: tuple[str, ...]  # that it looks through
    condition: Callable[[Applied], bool]  # under which it could save work
    rewrite: Callable[[Applied, SlowArithmetic], Part | None]
    keeps_one: bool = False  # each operation has just one operand that is not slow, and no divisor
    takes_matrices: bool = False
    keeps_signs: bool = False  # it cannot turn a zero into a small negative number


_ALL = ("+", "-", "*", "/", "mix")
RULES = {
    "product": Rule(
        ("*", "/"), lambda e: len(slow_in(e)) > 1 or _has_slow_divisor(e), _gather, keeps_signs=True
    ),
    "sum": Rule(("+", "-"), lambda e: len(slow_in(e)) > 1, _gather),
    "line": Rule(_ALL, _mixes_sums_and_products, _as_line, keeps_one=True),
    "terms": Rule(("+", "-", "*"), _is_weighted_sum_with_repeat, _collect_terms),
    "matrix": Rule(_ALL, _has_matrix, _as_matrix, keeps_one=True, takes_matrices=True),
}


def values_of(parts: list[Slow]) -> Values:
    return tuple(value for each in parts for values in each.values.values() for value in values)
