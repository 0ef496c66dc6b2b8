"""What each arithmetic opcode computes, for the interpreter alone.

A formula takes the `Arithmetic` and the operands, and gives four lanes, or one that stands for all
four. Scalar operands have one lane. An undefined operand must give an undefined result.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from codemotion.languages.assembly.interpreter.number_formats import PACKING
from codemotion.languages.assembly.program import Test
from codemotion.verify import Arithmetic, Values

_UNDEFINED = np.float32(np.nan)
_BELOW_ONE = np.nextafter(np.float32(1), np.float32(0))
_LIT_EXPONENT = 128 - 1 / 256


def vector(*lanes: Values | float) -> Values:
    """Joins one-lane values and numbers."""
    shape = np.broadcast_shapes((1, 1, 1, 1), *(np.shape(lane) for lane in lanes))
    joined = np.empty((len(lanes), *shape[1:]), np.float32)
    for index, lane in enumerate(lanes):
        joined[index : index + 1] = lane
    return joined


def saturate(values: Values) -> Values:
    clamped: Values = np.minimum(np.maximum(values, 0), 1)
    return clamped


def dot(left: Values, right: Values) -> Values:
    products = left * right
    total = products[:1]
    for lane in range(1, len(products)):
        total = total + products[lane : lane + 1]
    return total


def _rounded(function: Callable[..., Values], *operands: Values) -> Values:
    """NumPy's float32 routines differ in the last bit from one processor to another."""
    return function(*(operand.astype(np.float64) for operand in operands)).astype(np.float32)


def _select(condition: Values, chosen: Values, otherwise: Values) -> Values:
    return np.where(condition == 1, chosen, np.where(condition == 0, otherwise, _UNDEFINED))


def _fraction(arithmetic: Arithmetic, a: Values) -> Values:
    fraction: Values = np.minimum(a - arithmetic.floor(a), _BELOW_ONE)
    return fraction


def _power(arithmetic: Arithmetic, base: Values, exponent: Values) -> Values:
    base = arithmetic.singular(base)
    return np.where(base >= 0, _rounded(np.power, np.abs(base), exponent), _UNDEFINED)


def _light(arithmetic: Arithmetic, a: Values) -> Values:
    diffuse, exponent = np.maximum(a[:1], 0), np.clip(a[3:], -_LIT_EXPONENT, _LIT_EXPONENT)
    specular = _power(arithmetic, np.maximum(a[1:2], 0), exponent)
    lit = arithmetic.less(-a[:1], 0)
    return vector(1, diffuse, _select(lit, specular, np.zeros_like(specular)), 1)


def _exponential(arithmetic: Arithmetic, a: Values) -> Values:
    whole = _rounded(np.exp2, arithmetic.floor(a))
    return vector(whole, _fraction(arithmetic, a), _rounded(np.exp2, a), 1)


def _logarithm(arithmetic: Arithmetic, a: Values) -> Values:
    logarithm = np.log2(np.abs(a).astype(np.float64))
    exponent = arithmetic.floor(logarithm)
    return vector(exponent, np.abs(a) / np.exp2(exponent), logarithm, 1)


def _cross(_: Arithmetic, a: Values, b: Values) -> Values:
    product = a[[1, 2, 0]] * b[[2, 0, 1]] - a[[2, 0, 1]] * b[[1, 2, 0]]
    return vector(product[:1], product[1:2], product[2:], np.nan)


def _sine_cosine(_: Arithmetic, a: Values, *constants: Values) -> Values:
    # The specification leaves angles beyond pi undefined. Drivers compute them, and real programs
    # rely on that, so a rewrite has to keep those results too.
    return vector(_rounded(np.cos, a), _rounded(np.sin, a), np.nan, np.nan)


def compare(test: Test, arithmetic: Arithmetic, a: Values, b: Values) -> Values:
    """1, 0 or undefined."""
    if test in (Test.TR, Test.FL):
        return np.full(np.broadcast_shapes(a.shape, b.shape), test is Test.TR, np.float32)
    below, above = arithmetic.less(a, b), arithmetic.less(b, a)
    if test in (Test.LT, Test.GE):
        return below if test is Test.LT else 1 - below
    if test in (Test.GT, Test.LE):
        return above if test is Test.GT else 1 - above
    return below + above if test is Test.NE else 1 - below - above


def _inverse_root(arithmetic: Arithmetic, a: Values) -> Values:
    return _rounded(lambda x: 1 / np.sqrt(x), arithmetic.singular(a))


def _clamped_reciprocal(arithmetic: Arithmetic, a: Values) -> Values:
    reciprocal = 1 / arithmetic.singular(a)
    clamped: Values = np.copysign(np.clip(np.abs(reciprocal), 2.0**-64, 2.0**64), reciprocal)
    return clamped


def _reflect(arithmetic: Arithmetic, axis: Values, direction: Values) -> Values:
    axis, direction = axis[:3], direction[:3]
    scale = 2 * dot(axis, direction) / arithmetic.singular(dot(axis, axis))
    return vector(*(scale * axis - direction)[:, None], np.nan)


def _normalize(arithmetic: Arithmetic, a: Values) -> Values:
    return a * _inverse_root(arithmetic, dot(a[:3], a[:3]))


def _transform(columns: int, product: Callable[..., Values], a: Values, *rows: Values) -> Values:
    lanes = [product(a[:columns], row[:columns]) for row in rows]
    return vector(*lanes, *[np.nan] * (4 - len(rows)))


def _transform_2d(_: Arithmetic, a: Values, b: Values, c: Values) -> Values:
    x, y = a[:1] + dot(b[:2], c[:2]), a[1:2] + dot(b[:2], c[2:])
    return vector(x, y, x, y)


def _products(times: Callable[[Values, Values], Values]) -> dict[str, Callable[..., Values]]:
    """The rows that depend on what a product with zero is."""

    def inner(a: Values, b: Values) -> Values:
        return dot(times(a, b), np.ones((1, 1, 1, 1), np.float32))

    return {
        "DP2": lambda _, a, b: inner(a[:2], b[:2]),
        "DP2A": lambda _, a, b, c: inner(a[:2], b[:2]) + c[:1],
        "DP3": lambda _, a, b: inner(a[:3], b[:3]),
        "DP4": lambda _, a, b: inner(a, b),
        "DPH": lambda _, a, b: inner(a[:3], b[:3]) + b[3:],
        "DST": lambda _, a, b: vector(1, times(a[1:2], b[1:2]), a[2:3], b[3:]),
        "LRP": lambda _, a, b, c: times(a, b) + times(1 - a, c),
        **dict.fromkeys(("M3X2", "M3X3", "M3X4"), lambda _, *rest: _transform(3, inner, *rest)),
        **dict.fromkeys(("M4X3", "M4X4"), lambda _, *rest: _transform(4, inner, *rest)),
        "MAD": lambda _, a, b, c: times(a, b) + c,
        "MUL": lambda _, a, b: times(a, b),
    }


FORMULAS: dict[str, Callable[..., Values]] = {
    "ABS": lambda _, a: np.abs(a),
    "ADD": lambda _, a, b: a + b,
    "ARL": lambda arithmetic, a: arithmetic.floor(a),
    "CMP": lambda arithmetic, a, b, c: _select(arithmetic.less(a, 0), b, c),
    "COS": lambda _, a: _rounded(np.cos, a),
    "EX2": lambda _, a: _rounded(np.exp2, a),
    "EXP": _exponential,
    "FLR": lambda arithmetic, a: arithmetic.floor(a),
    "FRC": _fraction,
    "LG2": lambda arithmetic, a: _rounded(np.log2, arithmetic.singular(a)),
    "LIT": _light,
    "LOG": _logarithm,
    "MAX": lambda _, a, b: np.maximum(a, b),
    "MIN": lambda _, a, b: np.minimum(a, b),
    "MOV": lambda _, a: a,
    "POW": _power,
    "RCP": lambda arithmetic, a: 1 / arithmetic.singular(a),
    "RSQ": lambda arithmetic, a: _rounded(lambda x: x**-0.5, np.abs(arithmetic.singular(a))),
    "SCS": _sine_cosine,
    "SGE": lambda arithmetic, a, b: 1 - arithmetic.less(a, b),
    "SIN": lambda _, a: _rounded(np.sin, a),
    "SLT": lambda arithmetic, a, b: arithmetic.less(a, b),
    "SUB": lambda _, a, b: a - b,
    "SWZ": lambda _, a: a,
    "XPD": _cross,
    **_products(np.multiply),
    **PACKING,
    "ARA": lambda _, a: (a[:2] + a[2:])[[0, 1, 0, 1]],
    "ARL_VECTOR": lambda arithmetic, a: arithmetic.floor(a),
    "ARR": lambda arithmetic, a: arithmetic.decide(np.rint(a)),
    "CMP_AT_LEAST": lambda arithmetic, a, b, c: _select(arithmetic.less(a, 0), c, b),
    # The verifier's pixels have no neighbours. Any small function that tells values apart will do.
    "DDX": lambda _, a: np.sin(a + 1) / 32,
    "DDY": lambda _, a: np.cos(1.3 * a) / 32,
    "DIV": lambda arithmetic, a, b: a / arithmetic.singular(b[:1]),
    "LG2_ABS": lambda arithmetic, a: _rounded(np.log2, np.abs(arithmetic.singular(a))),
    "NRM": lambda arithmetic, a: vector(*_normalize(arithmetic, a)[:3, None], np.nan),
    "NRM_XYZW": _normalize,
    "POW_ABS": lambda arithmetic, a, b: _rounded(np.power, np.abs(arithmetic.singular(a)), b),
    "RCC": _clamped_reciprocal,
    "RFL": _reflect,
    "RSQ_SIGNED": _inverse_root,
    **{f"S{name}": partial(compare, Test[name]) for name in ("EQ", "FL", "GT", "LE", "NE", "TR")},
    "SINCOS": _sine_cosine,
    "SSG": lambda arithmetic, a, *scratch: arithmetic.less(-a, 0) - arithmetic.less(a, 0),
    "X2D": _transform_2d,
}
FORMULAS |= {"EXPP": FORMULAS["EX2"], "LOGP": FORMULAS["LG2_ABS"], "SGN": FORMULAS["SSG"]}
ABSORBING_FORMULAS = _products(lambda a, b: np.where((a == 0) | (b == 0), np.float32(0), a * b))

# A vertex program's LIT need only be good to about eleven bits, so it must not stand in for a
# fragment program's. This one is wrong in the twelfth.
_ROUGH_SPECULAR = vector(1, 1, 1 - 2**-12, 1)
VERTEX_FORMULAS = FORMULAS | {"LIT": lambda arithmetic, a: _light(arithmetic, a) * _ROUGH_SPECULAR}
