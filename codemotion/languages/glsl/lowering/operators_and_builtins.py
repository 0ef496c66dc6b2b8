"""What GLSL's operators and built-in functions compute, as nodes, and roughly what they cost."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import chain
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values
from codemotion.languages.glsl.types import FLOAT, Base, GlslType

DIVISION = "/"  # marks a product with a reciprocal that was written as a quotient
UNSIGNED = "uint"  # marks a comparison of unsigned integers
_MOST_SHARED_ARGUMENTS = 16
_EXACT_INTEGERS = 2**24  # what a float32 node can stand for


class Formula(NamedTuple):
    values: Values
    instructions: int = 1


# The functions that are one operation. The transcendental ones take an instruction for each lane.
FUNCTIONS = {
    "abs": ops.ABSOLUTE,
    "acos": ops.ARCCOSINE,
    "asin": ops.ARCSINE,
    "atan": ops.ARCTANGENT,
    "cos": ops.COSINE,
    "exp": ops.EXP,
    "exp2": ops.EXP2,
    "floor": ops.FLOOR,
    "fract": ops.FRACTION,
    "inversesqrt": ops.INVERSE_ROOT,
    "log": ops.LOG,
    "log2": ops.LOG2,
    "max": ops.MAXIMUM,
    "min": ops.MINIMUM,
    "pow": ops.POWER,
    "sin": ops.SINE,
    "sqrt": ops.ROOT,
    "tan": ops.TANGENT,
}
_COMPARISONS = {
    "lessThan": "<",
    "lessThanEqual": "<=",
    "greaterThan": ">",
    "greaterThanEqual": ">=",
    "equal": "==",
    "notEqual": "!=",
}
_INTEGER_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "/": lambda a, b: a // b,
    "%": lambda a, b: a % b,
    "&": lambda a, b: a & b,
    "|": lambda a, b: a | b,
    "^": lambda a, b: a ^ b,
    "<<": lambda a, b: a << min(b, 32),
    ">>": lambda a, b: a >> b,
}


class Formulas:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._zero, self._one = graph.constant(0), graph.constant(1)

    def opaque(self, name: object, arguments: Sequence[Values], size: int) -> Values:
        args = tuple(node for argument in arguments for node in argument)
        if size > 1 and len(args) > _MOST_SHARED_ARGUMENTS:  # or a long array takes square time
            args = (self._graph.node(ops.OPAQUE, args, name),)
        return tuple(self._graph.node(ops.OPAQUE, args, (name, lane)) for lane in range(size))

    def literal(self, value: float, type_: GlslType) -> Node:
        is_too_large = type_.base is not Base.FLOAT and abs(value) > _EXACT_INTEGERS
        if is_too_large or not abs(value) < 2.0**127:
            return self.opaque(value, (), 1)[0]
        return self._graph.constant(value)

    def convert(self, node: Node, source: Base, target: Base) -> Node:
        if target is Base.BOOL and source is not Base.BOOL:
            return self.compare("!=", node, self._zero, source)
        if source is target or source is Base.BOOL or target is Base.FLOAT:
            return node
        is_small = node.op is ops.CONSTANT and 0 <= node.data.value <= _EXACT_INTEGERS
        if is_small or (source, target) == (Base.FLOAT, Base.INT):
            return self._graph.apply(ops.TRUNCATE, node)
        return self.opaque((source, target), [(node,)], 1)[0]

    def compare(self, operator: str, a: Node, b: Node, base: Base = Base.FLOAT) -> Node:
        if operator in ("!=", "^^"):
            return self._graph.apply(ops.NOT, self.compare("==", a, b, base))
        op = ops.EQUAL if operator == "==" else ops.LESS if operator in "<>" else ops.AT_LEAST
        op = ops.FOR_INTEGERS[op] if base in (Base.INT, Base.UINT) else op
        args = (b, a) if operator in (">", "<=") else (a, b)
        return self._graph.apply(op, *args, fused=UNSIGNED if base is Base.UINT else None)

    def binary(
        self, operator: str, a: Values, b: Values, types: tuple[GlslType, GlslType, GlslType]
    ) -> Formula:
        """`types` are those of the two operands and of the result."""
        left, right, result = types
        graph = self._graph
        if operator in ("==", "!="):
            lanes = [self.compare("==", *lane) for lane in zip(a, b, _bases(left), strict=True)]
            same = reduce(partial(graph.apply, ops.AND), lanes)
            return Formula((same if operator == "==" else graph.apply(ops.NOT, same),))
        if operator in ("&&", "||"):
            return Formula((graph.apply(ops.AND if operator == "&&" else ops.OR, a[0], b[0]),))
        if result.base is Base.BOOL:
            return Formula((self.compare(operator, a[0], b[0], left.base),))
        if operator == "*" and (left.is_matrix or right.is_matrix) and min(len(a), len(b)) > 1:
            return self._matrix_product(a, b, left, right)
        if result.base is not Base.FLOAT:
            return Formula(_per_lane(partial(self._integer, operator, base=result.base), a, b))
        reciprocals = len({y for y in b if y.op is not ops.CONSTANT}) if operator == "/" else 0
        only_inverts = reciprocals and all(x is self._one for x in a)
        values = _per_lane(partial(self._arithmetic, operator), a, b)
        return Formula(values, reciprocals + result.columns * (not only_inverts))

    def _arithmetic(self, operator: str, a: Node, b: Node) -> Node:
        graph = self._graph
        if operator in "+-":
            return graph.add(a, b if operator == "+" else graph.negate(b))
        if operator == "*":
            return graph.multiply(a, b)
        return graph.apply(ops.MULTIPLY, a, self._reciprocal(b), fused=DIVISION)

    def _reciprocal(self, value: Node) -> Node:
        if value.is_exact_constant and abs(math.frexp(value.data.value)[0]) == 0.5:
            return self.literal(1 / value.data.value, FLOAT)  # dividing by a power of two is exact
        return self._graph.apply(ops.RECIPROCAL, value)

    def _integer(self, operator: str, a: Node, b: Node, base: Base) -> Node:
        """Signed sums and products are modelled, and literals are folded while they stay small."""
        if operator in "+-*":
            apply = self._graph.apply
            op = ops.INTEGER_MULTIPLY if operator == "*" else ops.INTEGER_ADD
            result = apply(op, a, apply(ops.INTEGER_NEGATE, b) if operator == "-" else b)
            if result.op is ops.CONSTANT:
                is_modelled = abs(result.data.value) < _EXACT_INTEGERS
                is_modelled &= base is Base.INT or result.data.value >= 0
            else:
                is_modelled = base is Base.INT
            if is_modelled:
                return result
        elif a.is_exact_constant and b.is_exact_constant and b.data.value > 0:
            x, y = int(a.data.value), int(b.data.value)
            # GLSL does not say which way a negative quotient is rounded.
            is_defined = x >= 0 or (operator == "/" and x % y == 0)
            if is_defined and (number := _INTEGER_OPERATORS[operator](x, y)) <= _EXACT_INTEGERS:
                return self._graph.constant(number)
        return self.opaque((operator, base), [(a, b)], 1)[0]

    def _matrix_product(self, a: Values, b: Values, left: GlslType, right: GlslType) -> Formula:
        graph = self._graph
        columns = _columns(b, right.rows)
        if not left.is_matrix:
            return Formula(tuple(self._dot(a, column) for column in columns), len(columns))
        rows = list(zip(*_columns(a, left.rows), strict=True))
        values = (reduce(graph.add, map(graph.multiply, r, c)) for c in columns for r in rows)
        return Formula(tuple(values), left.columns * len(columns))

    def _dot(self, a: Values, b: Values) -> Node:
        if len(a) == 1:
            return self._graph.multiply(a[0], b[0])
        return self._graph.apply(ops.DOT, *chain.from_iterable(zip(a, b, strict=True)))

    def builtin(
        self, name: str, args: Sequence[Values], types: Sequence[GlslType]
    ) -> Formula | None:
        """None for a function that is not modelled. `types` are the arguments'."""
        graph, base = self._graph, types[0].base if types else Base.VOID
        if name == "sign" and base is Base.INT:
            return Formula(tuple(map(self._integer_sign, args[0])), 2)
        if name in FUNCTIONS:
            op = ops.ANGLE if name == "atan" and args[1:] else FUNCTIONS[name]
            values = _per_lane(partial(graph.apply, op), *args)
            return Formula(values, len(values) if op.approximate else int(op is not ops.ABSOLUTE))
        if name in _COMPARISONS:
            return Formula(_per_lane(partial(self.compare, _COMPARISONS[name], base=base), *args))
        if name in ("any", "all"):
            op = ops.AND if name == "all" else ops.OR
            return Formula((reduce(partial(graph.apply, op), args[0]),))
        if name == "transpose":
            rows = zip(*_columns(args[0], types[0].rows), strict=True)
            return Formula(tuple(chain.from_iterable(rows)))
        if name == "mix" and types[2].base is Base.BOOL:
            return Formula(_per_lane(partial(graph.apply, ops.SELECT), *reversed(args)))
        if name in _LANEWISE:
            formula, count = _LANEWISE[name]
            return Formula(_per_lane(partial(formula, self), *args), count)
        return self._geometric(name, *args)

    def _geometric(self, name: str, a: Values = (), b: Values = (), *_: Values) -> Formula | None:
        graph = self._graph
        match name:
            case "dot":
                return Formula((self._dot(a, b),))
            case "length":
                return Formula((graph.apply(ops.ROOT, self._dot(a, a)),), 3)
            case "distance":
                offset = _per_lane(partial(self._arithmetic, "-"), a, b)
                return Formula((graph.apply(ops.ROOT, self._dot(offset, offset)),), 4)
            case "normalize":
                scale = graph.apply(ops.INVERSE_ROOT, self._dot(a, a))
                return Formula(tuple(graph.multiply(node, scale) for node in a), 3)
            case "cross":
                turns = ((1, 2), (2, 0), (0, 1))
                products = (
                    (graph.multiply(a[i], b[j]), graph.multiply(a[j], b[i])) for i, j in turns
                )
                return Formula(tuple(self._arithmetic("-", *pair) for pair in products), 2)
            case "reflect":
                scale = graph.multiply(self._dot(b, a), graph.constant(-2))
                values = _per_lane(lambda i, n: graph.add(i, graph.multiply(scale, n)), a, b)
                return Formula(values, 3)
        return None

    def _clamp(self, x: Node, low: Node, high: Node) -> Node:
        return self._graph.apply(ops.MINIMUM, self._graph.apply(ops.MAXIMUM, x, low), high)

    def _mix(self, a: Node, b: Node, share: Node) -> Node:
        graph, rest = self._graph, self._arithmetic("-", self._one, share)
        return graph.add(graph.multiply(a, rest), graph.multiply(b, share), fused="mix")

    def _mod(self, x: Node, y: Node) -> Node:
        whole = self._graph.apply(ops.FLOOR, self._arithmetic("/", x, y))
        return self._arithmetic("-", x, self._graph.multiply(y, whole))

    def _ceil(self, x: Node) -> Node:
        return self._graph.negate(self._graph.apply(ops.FLOOR, self._graph.negate(x)))

    def _sign(self, x: Node) -> Node:
        return self._arithmetic("-", *(self.compare(operator, x, self._zero) for operator in "><"))

    def _integer_sign(self, x: Node) -> Node:
        above, below = (self.compare(operator, x, self._zero, Base.INT) for operator in "><")
        return self._integer("-", above, below, Base.INT)

    def _smoothstep(self, low: Node, high: Node, x: Node) -> Node:
        graph, width = self._graph, self._arithmetic("-", high, low)
        t = graph.apply(ops.SATURATE, self._arithmetic("/", self._arithmetic("-", x, low), width))
        slope = graph.add(graph.multiply(t, graph.constant(-2)), graph.constant(3))
        return graph.multiply(graph.multiply(t, t), slope)

    def _scaled(self, x: Node, factor: float) -> Node:
        return self._graph.multiply(x, self._graph.constant(factor, derivation="pi"))


_LANEWISE: dict[str, tuple[Callable[..., Node], int]] = {
    "ceil": (Formulas._ceil, 2),
    "clamp": (Formulas._clamp, 2),
    "degrees": (lambda self, x: self._scaled(x, 180 / math.pi), 1),
    "matrixCompMult": (lambda self, a, b: self._arithmetic("*", a, b), 2),
    "mix": (Formulas._mix, 2),
    "mod": (Formulas._mod, 4),
    "not": (lambda self, x: self._graph.apply(ops.NOT, x), 1),
    "radians": (lambda self, x: self._scaled(x, math.pi / 180), 1),
    "sign": (Formulas._sign, 2),
    "smoothstep": (Formulas._smoothstep, 5),
    "trunc": (lambda self, x: self._graph.apply(ops.TRUNCATE, x), 1),
    "step": (lambda self, edge, x: self.compare(">=", x, edge), 1),
}


def _bases(type_: GlslType) -> list[Base]:
    """The base type of each scalar in it."""
    return [part.base for _, part in type_.vectors("") for _ in range(part.size)]


def _per_lane(formula: Callable[..., Node], *args: Values) -> Values:
    """A scalar argument serves every lane."""
    size = max(map(len, args))
    return tuple(map(formula, *(arg * size if len(arg) == 1 else arg for arg in args)))


def _columns(values: Values, rows: int) -> list[Values]:
    return [values[start : start + rows] for start in range(0, len(values), rows)]
