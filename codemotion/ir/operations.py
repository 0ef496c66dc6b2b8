"""The one table of scalar operations. Analyses ask about these traits, never about names."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import numpy as np


class Linearity(Enum):
    """When an operation commutes with interpolation."""

    NEVER = auto()
    SUM = auto()  # always
    PRODUCTS = auto()  # when one of each pair of arguments is uniform
    CHOICE = auto()  # when the first argument is uniform


@dataclass(frozen=True, eq=False)
class Operation:
    name: str
    evaluate: Callable[..., Any] | None = None  # on NumPy numbers or arrays; leaves have none
    c: str = ""  # the same in C, with {0}, {1} for the arguments
    linearity: Linearity = Linearity.NEVER
    step: bool = False  # the result jumps, so a last-bit change in an argument can show
    unbounded: bool = False  # finite arguments can give infinity or NaN
    approximate: bool = False  # drivers need not agree on the last bits
    trigonometric: bool = False  # many chips need a polynomial for it
    commutative: bool = False
    selects: bool = False  # the result is one of the arguments, but for its sign
    integer: bool = False  # the arguments are integers, of which a float holds only the small ones

    def __repr__(self) -> str:
        return self.name


def _dot(*factors: Any) -> Any:
    return sum(a * b for a, b in zip(factors[::2], factors[1::2], strict=True))


def _curve(name: str, evaluate: Callable[..., Any], c: str) -> Operation:
    return Operation(name, evaluate, c, unbounded=True, approximate=True)


def _angular(name: str, evaluate: Callable[..., Any], c: str, **traits: Any) -> Operation:
    return Operation(name, evaluate, c, approximate=True, trigonometric=True, **traits)


CONSTANT = Operation("constant")
UNIFORM = Operation("uniform")
ATTRIBUTE = Operation("attribute")
INPUT = Operation("input")  # arguments: the value behind it in each vertex partner
UNDEFINED = Operation("undefined")
SAMPLE = Operation("sample")  # arguments: the coordinates, then any bias, divisor or reference
OPAQUE = Operation("opaque")  # not modelled; arguments: whatever it depends on
# Computed or stored in fewer than 32 bits. Arguments: the exact result, and its operands.
NARROWED = Operation("narrowed", unbounded=True)
MERGED = Operation("merged", unbounded=True)  # whichever of its arguments the branches have chosen

# One text may be compiled in several ways. The arguments are the value in each of them.
VARIANT = Operation("variant", lambda first, *_: first, "", Linearity.SUM)

NEGATE = Operation("negate", np.negative, "(-{0})", Linearity.SUM)
ADD = Operation("add", np.add, "({0} + {1})", Linearity.SUM, commutative=True)
MULTIPLY = Operation("multiply", np.multiply, "({0} * {1})", Linearity.PRODUCTS, commutative=True)
DOT = Operation("dot", _dot, "", Linearity.PRODUCTS)  # a0 * b0 + a1 * b1 + ...
# It chooses by 0 or 1.
SELECT = Operation("select", np.where, "({0} != 0.0f ? {1} : {2})", Linearity.CHOICE, selects=True)
ABSOLUTE = Operation("absolute", np.abs, "fabsf({0})", selects=True)
MINIMUM = Operation("minimum", np.fmin, "fminf({0}, {1})", commutative=True, selects=True)
MAXIMUM = Operation("maximum", np.fmax, "fmaxf({0}, {1})", commutative=True, selects=True)
SATURATE = Operation(
    "saturate", lambda x: np.fmin(np.fmax(x, 0), 1), "fminf(fmaxf({0}, 0.0f), 1.0f)"
)
FLOOR = Operation("floor", np.floor, "floorf({0})", step=True)
FRACTION = Operation("fraction", lambda x: x - np.floor(x), "({0} - floorf({0}))", step=True)
TRUNCATE = Operation("truncate", np.trunc, "truncf({0})", step=True)
LESS = Operation("less", np.less, "({0} < {1} ? 1.0f : 0.0f)", step=True)
AT_LEAST = Operation("at least", np.greater_equal, "({0} >= {1} ? 1.0f : 0.0f)", step=True)
EQUAL = Operation("equal", np.equal, "({0} == {1} ? 1.0f : 0.0f)", step=True, commutative=True)
# Truth values are the numbers 0 and 1.
NOT = Operation("not", np.logical_not, "(1.0f - {0})")
AND = Operation("and", np.logical_and, "({0} * {1})", commutative=True)
OR = Operation("or", np.logical_or, "fmaxf({0}, {1})", commutative=True)
# Adding a huge literal rounds to a coarse grid, which programs use in place of a floor.
ROUNDING_ADD = Operation("rounding add", np.add, "({0} + {1})", step=True, commutative=True)
RECIPROCAL = _curve("reciprocal", np.reciprocal, "(1.0f / {0})")
INVERSE_ROOT = _curve(
    "inverse root", lambda x: 1 / np.sqrt(np.abs(x)), "(1.0f / sqrtf(fabsf({0})))"
)
EXP2 = _curve("exponential", np.exp2, "exp2f({0})")
LOG2 = _curve("logarithm", np.log2, "log2f({0})")
POWER = _curve("power", np.power, "powf({0}, {1})")  # undefined unless the base is positive
SINE = _angular("sine", np.sin, "sinf({0})")
COSINE = _angular("cosine", np.cos, "cosf({0})")
ROOT = _curve("root", np.sqrt, "sqrtf({0})")
EXP = _curve("natural exponential", np.exp, "expf({0})")
LOG = _curve("natural logarithm", np.log, "logf({0})")
TANGENT = _angular("tangent", np.tan, "tanf({0})", unbounded=True)
ARCSINE = _angular("arcsine", np.arcsin, "asinf({0})", unbounded=True)
ARCCOSINE = _angular("arccosine", np.arccos, "acosf({0})", unbounded=True)
ARCTANGENT = _angular("arctangent", np.arctan, "atanf({0})")
# It jumps by a whole turn across the negative x axis.
ANGLE = _angular("angle", np.arctan2, "atan2f({0}, {1})", step=True)

# An integer is the same node as its conversion to a float. What reads it decides which it is.
# Integers are never interpolated, so whatever commutes for floats does for them.
FOR_INTEGERS = {
    op: replace(op, name=f"integer {op}", c="", integer=True)
    for op in (NEGATE, ADD, MULTIPLY, LESS, AT_LEAST, EQUAL)
}
INTEGER_NEGATE, INTEGER_ADD, INTEGER_MULTIPLY = (FOR_INTEGERS[op] for op in (NEGATE, ADD, MULTIPLY))
COMPARISONS = frozenset(op for each in (LESS, AT_LEAST, EQUAL) for op in (each, FOR_INTEGERS[each]))
