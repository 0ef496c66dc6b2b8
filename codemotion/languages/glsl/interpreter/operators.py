"""GLSL's operators and constructors, on values that have been evaluated."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from codemotion.languages.glsl.interpreter.values import (
    NAN,
    ONE,
    ZERO,
    Value,
    join,
    storage,
    vectors_of,
)
from codemotion.languages.glsl.types import Base, GlslType
from codemotion.verify import Arithmetic, Values

_RELATIONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "^^": np.not_equal,
}
_SUMS_AND_PRODUCTS = {"+": np.add, "-": np.subtract, "*": np.multiply}
_ON_BITS = {
    "*": np.multiply,
    "&": np.bitwise_and,
    "|": np.bitwise_or,
    "^": np.bitwise_xor,
    "<<": np.left_shift,
    ">>": np.right_shift,
}
_LOWEST = {Base.INT: -(2**31), Base.UINT: 0}
_RANGE = 2**32


def unary(operator: str, base: Base, value: Value) -> Value:
    if operator == "+":
        return value
    if operator == "!":
        return 1 - value
    if base is Base.FLOAT:
        return tuple(-column for column in value) if type(value) is tuple else -value
    return wrap(-value - (operator == "~"), base)


def binary(arithmetic: Arithmetic, operator: str, base: Base, left: Value, right: Value) -> Value:
    """`base` is that of the result."""
    if operator in _RELATIONS:
        return _compare_whole(arithmetic, operator, left, right)
    if base is not Base.FLOAT:
        return _on_integers(operator, base, left, right)
    if type(left) is tuple or type(right) is tuple:
        return _on_matrices(arithmetic, operator, left, right)
    left, right = arithmetic.operand(left), arithmetic.operand(right)
    if operator == "/":
        return divide(arithmetic, left, right)
    return _SUMS_AND_PRODUCTS[operator](left, right)


def divide(arithmetic: Arithmetic, left: Values, right: Values) -> Values:
    # GLSL promises no infinities, so a second division does not bring a number back from one.
    return left / arithmetic.singular(np.where(np.isinf(right), NAN, right))


def compare(arithmetic: Arithmetic, operator: str, left: Values, right: Values) -> Values:
    """Lane by lane."""
    outcome = _RELATIONS[operator](left, right).astype(np.float32)
    return arithmetic.decide(np.where(np.isnan(left) | np.isnan(right), NAN, outcome))


def any_lane(booleans: Values) -> Values:
    """One true lane settles it, even if the others are undefined."""
    settled = (booleans == 1).any(axis=0, keepdims=True)
    return np.where(settled, 1, booleans.sum(axis=0, keepdims=True))


def dot(left: Values, right: Values) -> Values:
    total: Values = reduce(np.add, (left * right)[:, None])
    return total


def transform(columns: Sequence[Values], vector: Values) -> Values:
    total: Values = reduce(np.add, map(np.multiply, columns, vector[:, None]))
    return total


def wrap(whole: Any, base: Base) -> Values:
    wrapped: Values = (whole - _LOWEST[base]) % _RANGE + _LOWEST[base]
    return wrapped


def to_bits(whole: Values) -> Any:
    """Undefined lanes become zero."""
    return np.where(np.isnan(whole), 0, whole).astype(np.int64)


def convert(arithmetic: Arithmetic, value: Values, source: Base, target: Base) -> Values:
    if source is target:
        return value
    if target is Base.BOOL:
        return compare(arithmetic, "!=", value, ZERO)
    value = value.astype(storage(target))
    if target is Base.FLOAT:
        return value
    if source is not Base.FLOAT:
        return wrap(value, target)
    whole = arithmetic.decide(np.trunc(value)) + 0  # an integer has no negative zero
    return np.where(wrap(whole, target) == whole, whole, NAN)


def construct(
    arithmetic: Arithmetic, kind: GlslType, types: Sequence[GlslType], arguments: Sequence[Value]
) -> Value:
    if kind.base in (Base.STRUCT, Base.ARRAY):
        return tuple(arguments)
    parts = [
        convert(arithmetic, vector, given.base, kind.base)
        for given, argument in zip(types, arguments, strict=True)
        for vector in vectors_of(argument)
    ]
    from_scalar = len(types) == 1 and types[0].size == 1
    if not kind.is_matrix:
        return parts[0].repeat(kind.rows, axis=0) if from_scalar else join(parts)[: kind.rows]
    if len(types) > 1 or not (from_scalar or types[0].is_matrix):
        scalars = join(parts)
        return tuple(scalars[n * kind.rows : (n + 1) * kind.rows] for n in range(kind.columns))

    def entry(column: int, row: int) -> Values:
        if not from_scalar and column < len(parts) and row < len(parts[0]):
            return parts[column][row : row + 1]
        return ZERO if column != row else parts[0] if from_scalar else ONE

    return tuple(join([entry(n, row) for row in range(kind.rows)]) for n in range(kind.columns))


def _compare_whole(arithmetic: Arithmetic, operator: str, left: Value, right: Value) -> Values:
    if type(left) is not tuple and len(left) == 1:
        return compare(arithmetic, operator, left, right)
    pairs = zip(vectors_of(left), vectors_of(right), strict=True)
    differs = any_lane(join([compare(arithmetic, "!=", *pair) for pair in pairs]))
    return differs if operator == "!=" else 1 - differs


def _on_integers(operator: str, base: Base, left: Values, right: Values) -> Values:
    if operator in ("+", "-"):
        return wrap(_SUMS_AND_PRODUCTS[operator](left, right), base)
    if operator in ("/", "%"):
        quotient = np.trunc(left / np.where(right == 0, NAN, right))
        return wrap(quotient if operator == "/" else left - quotient * right, base)
    if operator in ("<<", ">>"):
        right = np.where((right >= 0) & (right < 32), right, NAN)
    bits = _ON_BITS[operator](to_bits(left), to_bits(right))
    return np.where(np.isnan(left + right), np.nan, wrap(bits, base))


def _on_matrices(arithmetic: Arithmetic, operator: str, left: Value, right: Value) -> Value:
    if operator == "*" and len(left) > 1 and len(right) > 1:
        if type(left) is not tuple:
            row = arithmetic.operand(left)
            return join([dot(row, arithmetic.operand(column)) for column in right])
        columns = [arithmetic.operand(column) for column in left]
        products = [transform(columns, arithmetic.operand(each)) for each in vectors_of(right)]
        return tuple(products) if type(right) is tuple else products[0]
    count = max(len(left), len(right))
    sides = (side if type(side) is tuple else (side,) * count for side in (left, right))
    return tuple(
        binary(arithmetic, operator, Base.FLOAT, a, b) for a, b in zip(*sides, strict=True)
    )
