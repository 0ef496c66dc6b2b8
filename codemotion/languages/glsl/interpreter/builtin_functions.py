"""GLSL's built-in functions, other than lookups, by the formulas of the specification."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from codemotion.languages.glsl.interpreter import operators
from codemotion.languages.glsl.interpreter.operators import any_lane, compare, divide, dot, to_bits
from codemotion.languages.glsl.interpreter.values import NAN, ZERO, Value, join, select
from codemotion.languages.glsl.types import Base, GlslType
from codemotion.verify import Arithmetic, Values

_Formula = Callable[..., Value]  # of the arithmetic and the arguments


def call(
    arithmetic: Arithmetic, name: str, types: Sequence[GlslType], values: list[Value]
) -> Value:
    if name == "mix" and types[2].base is Base.BOOL:
        return select(values[2], values[1], values[0])
    for number, kind in enumerate(types):
        if kind.base is Base.FLOAT:
            value, read = values[number], arithmetic.operand
            values[number] = tuple(map(read, value)) if kind.is_matrix else read(value)
    return FORMULAS[name.removesuffix("Fine").removesuffix("Coarse")](arithmetic, *values)


def _plain(function: Callable[..., Value]) -> _Formula:
    return lambda _, *values: function(*values)


def _singular(function: Callable[..., Value]) -> _Formula:
    return lambda arithmetic, x, *rest: function(arithmetic.singular(x), *rest)


def _step(function: Callable[..., Value]) -> _Formula:
    return lambda arithmetic, x: arithmetic.decide(function(x))


def _relation(operator: str) -> _Formula:
    return lambda arithmetic, x, y: compare(arithmetic, operator, x, y)


def _atan(arithmetic: Arithmetic, y: Values, x: Values | None = None) -> Value:
    if x is None:
        return np.arctan(y)
    # The angle jumps where y is zero and x is negative.
    return np.where((x == 0) & (y == 0), NAN, np.arctan2(arithmetic.singular(y), x))


def _smoothstep(arithmetic: Arithmetic, low: Values, high: Values, x: Values) -> Value:
    t = np.clip(divide(arithmetic, x - low, high - low), 0, 1)
    return t * t * (3 - 2 * t)


def _length(x: Values) -> Value:
    return np.sqrt(dot(x, x))


def _cross(x: Values, y: Values) -> Value:
    return x[[1, 2, 0]] * y[[2, 0, 1]] - x[[2, 0, 1]] * y[[1, 2, 0]]


def _refract(arithmetic: Arithmetic, incident: Values, normal: Values, eta: Values) -> Value:
    cosine = dot(normal, incident)
    k = 1 - eta * eta * (1 - cosine * cosine)
    bent = eta * incident - (eta * cosine + np.sqrt(arithmetic.singular(k))) * normal
    return select(arithmetic.less(k, 0), ZERO, bent)


def _transpose(columns: Value) -> Value:
    rows = range(len(columns[0]))
    return tuple(join([column[row : row + 1] for column in columns]) for row in rows)


def _cofactor(columns: Value, column: int, row: int) -> Value:
    minor = [np.delete(each, row, axis=0) for n, each in enumerate(columns) if n != column]
    return (-1) ** (column + row) * _determinant(minor)


def _determinant(columns: Value) -> Value:
    if len(columns) == 1:
        return columns[0]
    return dot(columns[0], join([_cofactor(columns, 0, row) for row in range(len(columns))]))


def _inverse(arithmetic: Arithmetic, columns: Value) -> Value:
    numbers, determinant = range(len(columns)), _determinant(columns)
    adjugate = (join([_cofactor(columns, row, n) for row in numbers]) for n in numbers)
    return tuple(divide(arithmetic, column, determinant) for column in adjugate)


def _float_bits(base: Base, arithmetic: Arithmetic, x: Values) -> Value:
    bits = operators.wrap(x.view(np.uint32).astype(np.float64), base)
    return arithmetic.decide(np.where(np.isnan(x), NAN, bits))


def _bits_float(whole: Values) -> Value:
    return np.where(np.isnan(whole), NAN, to_bits(whole).astype(np.uint32).view(np.float32))


def _pack(encode: Callable[[Values], Any], arithmetic: Arithmetic, x: Values) -> Value:
    radix = 2 ** (32 // len(x))
    fields = np.where(np.isnan(x), NAN, encode(x).astype(np.float64) % radix)
    return arithmetic.decide(dot(fields, (radix ** np.arange(len(x))).reshape(-1, 1, 1, 1)))


def _unpack(kind: type[np.generic], scale: int, _: Arithmetic, whole: Values) -> Value:
    width = np.dtype(kind).itemsize
    fields = join([to_bits(whole) >> shift for shift in range(0, 32, 8 * width)])
    numbers = fields.astype(f"u{width}").view(kind).astype(np.float32) / scale
    return np.where(np.isnan(whole), NAN, np.maximum(numbers, -1) if scale > 1 else numbers)


# Pixels have no neighbours here. Any two unrelated functions show a change in the argument.
def _across(x: Values) -> Value:
    return np.sin(x + 1) / 32


def _upward(x: Values) -> Value:
    return np.cos(1.3 * x) / 32


def _noise(lanes: int, x: Values) -> Value:
    return join([np.sin(dot(x, x) + lane) for lane in range(lanes)])


FORMULAS: dict[str, _Formula] = {
    "radians": _plain(lambda x: x * (np.pi / 180)),
    "degrees": _plain(lambda x: x * (180 / np.pi)),
    **{name: _plain(getattr(np, name)) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": _plain(getattr(np, f"arc{name}")) for name in ("sin", "cos")},
    **{f"a{name}h": _plain(getattr(np, f"arc{name}h")) for name in ("sin", "cos", "tan")},
    "atan": _atan,
    # NumPy has pow(1, NaN) = pow(NaN, 0) = 1.
    "pow": _singular(lambda x, y: np.where(np.isnan(x) | np.isnan(y), NAN, np.power(x, y))),
    "exp": _plain(np.exp),
    "exp2": _plain(np.exp2),
    "log": _singular(np.log),
    "log2": _singular(np.log2),
    "sqrt": _singular(np.sqrt),
    "inversesqrt": _singular(lambda x: 1 / np.sqrt(x)),
    "abs": _plain(np.abs),
    "sign": _step(np.sign),
    "floor": _step(np.floor),
    "ceil": _step(np.ceil),
    "trunc": _step(np.trunc),
    "round": _step(np.rint),
    "roundEven": _step(np.rint),
    "fract": lambda a, x: x - a.floor(x),
    "mod": lambda a, x, y: x - y * a.floor(divide(a, x, y)),
    "min": _plain(np.minimum),
    "max": _plain(np.maximum),
    "clamp": _plain(lambda x, low, high: np.minimum(np.maximum(x, low), high)),
    "mix": lambda a, x, y, t: x * (1 - a.operand(t)) + y * t,
    "fma": _plain(lambda x, y, z: x * y + z),
    "step": _relation("<="),
    "smoothstep": _smoothstep,
    # NaN stands for any undefined value, so whether it is a NaN is undefined too.
    "isnan": _plain(lambda x: np.where(np.isnan(x), NAN, ZERO)),
    "isinf": lambda a, x: compare(a, "==", np.abs(x), ZERO + np.inf),
    "floatBitsToInt": partial(_float_bits, Base.INT),
    "floatBitsToUint": partial(_float_bits, Base.UINT),
    "intBitsToFloat": _plain(_bits_float),
    "uintBitsToFloat": _plain(_bits_float),
    "packSnorm2x16": partial(_pack, lambda x: np.rint(np.clip(x, -1, 1) * 32767)),
    "packUnorm2x16": partial(_pack, lambda x: np.rint(np.clip(x, 0, 1) * 65535)),
    "packSnorm4x8": partial(_pack, lambda x: np.rint(np.clip(x, -1, 1) * 127)),
    "packUnorm4x8": partial(_pack, lambda x: np.rint(np.clip(x, 0, 1) * 255)),
    "packHalf2x16": partial(_pack, lambda x: x.astype(np.float16).view(np.uint16)),
    "unpackSnorm2x16": partial(_unpack, np.int16, 32767),
    "unpackUnorm2x16": partial(_unpack, np.uint16, 65535),
    "unpackSnorm4x8": partial(_unpack, np.int8, 127),
    "unpackUnorm4x8": partial(_unpack, np.uint8, 255),
    "unpackHalf2x16": partial(_unpack, np.float16, 1),
    "length": _plain(_length),
    "distance": _plain(lambda x, y: _length(x - y)),
    "dot": _plain(dot),
    "cross": _plain(_cross),
    "normalize": lambda a, x: x / a.singular(_length(x)),
    "faceforward": lambda a, n, i, reference: select(a.less(dot(reference, i), 0), n, -n),
    "reflect": _plain(lambda i, n: i - 2 * dot(n, i) * n),
    "refract": _refract,
    "matrixCompMult": _plain(lambda x, y: tuple(map(np.multiply, x, y))),
    "outerProduct": _plain(lambda column, row: tuple(column * each for each in row[:, None])),
    "transpose": _plain(_transpose),
    "determinant": _plain(_determinant),
    "inverse": _inverse,
    "lessThan": _relation("<"),
    "lessThanEqual": _relation("<="),
    "greaterThan": _relation(">"),
    "greaterThanEqual": _relation(">="),
    "equal": _relation("=="),
    "notEqual": _relation("!="),
    "any": _plain(any_lane),
    "all": _plain(lambda x: 1 - any_lane(1 - x)),
    "not": _plain(lambda x: 1 - x),
    "dFdx": _plain(_across),
    "dFdy": _plain(_upward),
    "fwidth": _plain(lambda x: np.abs(_across(x)) + np.abs(_upward(x))),
    **{f"noise{lanes}": _plain(partial(_noise, lanes)) for lanes in (1, 2, 3, 4)},
}
