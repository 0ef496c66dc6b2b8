"""Writes NumPy's functions in the operations that GLSL, WGSL and ARB assembly have.

Those languages lack some functions, and leave others undefined for NaN, infinity, zero or a
negative argument. Each expansion gives NumPy's result there by selecting it, so it does not matter
what the driver computes on the side that is not selected. NaN and infinity have no literals, so
they come from two further parameters. Infinity is 1 over a parameter of 0, since the optimizer
takes parameters to be finite, and may pass one through an interpolator.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node
from codemotion.ir.operations import Operation
from codemotion.pipeline import kernel as kernels
from codemotion.pipeline.kernel import Kernel, parameter
from codemotion.pipeline.passes import FormulaPass
from codemotion.pipeline.tracing import Recording, Value
from codemotion.source.numbers import LARGEST_FLOAT

SPECIAL_VALUES = (math.nan, 0.0)  # they follow a kernel's own parameters
_TANH_SERIES = (1, -1 / 3, 2 / 15, -17 / 315, 62 / 2835)
_ARCTAN_SERIES = tuple((-1) ** n / (2 * n + 1) for n in range(8))


def expanded_pass(each: FormulaPass) -> FormulaPass:
    kernel = expanded(each.kernel, len(each.values))
    if kernel is each.kernel:
        return each
    return replace(each, kernel=kernel, values=(*each.values, *SPECIAL_VALUES))


def expanded(kernel: Kernel, special_values: int) -> Kernel:
    """`special_values` is the number of the parameter at which `SPECIAL_VALUES` start."""
    return _expanded(kernel, special_values) or kernel


@lru_cache(maxsize=256)
def _expanded(kernel: Kernel, special_values: int) -> Kernel | None:
    if not any(map(_needs_expanding, kernel.nodes)):
        return None
    graph = Recording()
    functions = _Functions(*(Value(graph, parameter(graph, special_values + n)) for n in (0, 1)))
    new: dict[Node, Node] = {}
    for node in kernel.nodes:
        args = tuple(new[arg] for arg in node.args)
        if _needs_expanding(node):
            new[node] = _EXPANSIONS[node.op](functions, *(Value(graph, arg) for arg in args)).node
        else:
            new[node] = graph.node(node.op, args, node.data)
    return graph.kernel([new[node] for node in kernel.outputs])


def _needs_expanding(node: Node) -> bool:
    """A choice whose default is a constant gives that for NaN, as a minimum or a maximum does."""
    if node.op is not ops.SELECT:
        return node.op in _EXPANSIONS
    test, otherwise = _test_and_default(*node.args)
    return test.op in (ops.LESS, ops.AT_LEAST) and otherwise.op is not ops.CONSTANT


def _test_and_default(condition: Node, yes: Node, no: Node) -> tuple[Node, Node]:
    """The default is chosen where the test is false, as a comparison with NaN is."""
    if condition.op is ops.NOT:
        return _test_and_default(condition.args[0], no, yes)
    return condition, no


def _select(*cases: Any) -> Any:
    """Of conditions and values in turn, and then a default: the first value that applies."""
    return np.where(cases[0], cases[1], _select(*cases[2:])) if cases[1:] else cases[0]


def _is_finite(x: Any) -> Any:
    return abs(x) <= LARGEST_FLOAT


def _is_infinite(x: Any) -> Any:
    return abs(x) > LARGEST_FLOAT


def _is_odd(x: Any) -> Any:
    return x - 2 * np.floor(0.5 * x) == 1


def _has_sign(x: Any) -> Any:
    """True of -0 too. A constant is judged here, since its reciprocal may have no literal."""
    if x.node.op is ops.CONSTANT:
        return x.lift(math.copysign(1, x.node.data.value) < 0)
    return (x < 0) | (1 / x < 0)


def _odd_series(coefficients: tuple[float, ...], x: Any) -> Any:
    return x * reduce(lambda total, each: total * (x * x) + each, reversed(coefficients))


class _Functions:
    def __init__(self, nan: Value, zero: Value) -> None:
        self.nan: Any = nan
        self.infinity: Any = 1 / zero

    def choice(self, condition: Any, yes: Any, no: Any) -> Any:
        """Compilers may turn it into a minimum or a maximum, which drops a NaN."""
        test, otherwise = _test_and_default(condition.node, yes.node, no.node)
        sides = [Value(no.graph, each) for each in test.args if each.op is not ops.CONSTANT]
        is_unordered = reduce(np.logical_or, map(np.isnan, sides), no.lift(0))
        return _select(is_unordered, Value(no.graph, otherwise), condition, yes, no)

    def root(self, x: Any) -> Any:
        return _select(x >= 0, x.apply(ops.ROOT), self.nan)

    def logarithm(self, x: Any, op: Operation) -> Any:
        inside = _select(x > LARGEST_FLOAT, x, x.apply(op))
        return _select(x > 0, inside, x == 0, -self.infinity, self.nan)

    def exponential(self, x: Any, op: Operation) -> Any:
        return _select(np.isnan(x), x, x.apply(op))

    def periodic(self, x: Any, op: Operation) -> Any:
        return _select(_is_finite(x), x.apply(op), self.nan)

    def power(self, x: Any, y: Any) -> Any:
        size = abs(x)
        at_an_end = (size == 0) | _is_infinite(x) | _is_infinite(y)
        limit = np.where((size > 1) == (y > 0), self.infinity, 0)
        result = _select(size == 1, 1, at_an_end, limit, size.apply(ops.POWER, y))
        is_undefined = np.isnan(x) | np.isnan(y) | (x < 0) & _is_finite(x) & (np.floor(y) != y)
        signed = _select(_has_sign(x) & _is_odd(y), -result, result)
        return _select((y == 0) | (x == 1), 1, is_undefined, self.nan, signed)

    def hypot(self, x: Any, y: Any) -> Any:
        """Scaling by a power of two is exact, and keeps the squares in range."""
        size = np.fmax(abs(x), abs(y))
        down, up = (_select(size > 2.0**50, n, size < 2.0**-50, 1 / n, 1) for n in (2**-80, 2**80))
        length = (np.square(x * down) + np.square(y * down)).apply(ops.ROOT) * up
        is_nan = np.isnan(x) | np.isnan(y)
        return _select(_is_infinite(x) | _is_infinite(y), self.infinity, is_nan, self.nan, length)

    def tanh(self, x: Any) -> Any:
        """The series keeps the digits that the difference would lose near 0."""
        size = 1 - 2 / ((2 * np.fmin(abs(x), 20)).apply(ops.EXP) + 1)
        return _select(x > 0.3, size, x < -0.3, -size, _odd_series(_TANH_SERIES, x))

    def angle(self, y: Any, x: Any) -> Any:
        """Symmetries bring the tangent below tan(pi / 8), where its series converges quickly."""
        low, high = np.fmin(abs(x), abs(y)), np.fmax(abs(x), abs(y))
        tangent = _select(low == 0, 0, low == high, 1, low / high)
        is_far = tangent > math.tan(math.pi / 8)
        angle = _odd_series(_ARCTAN_SERIES, _select(is_far, (tangent - 1) / (tangent + 1), tangent))
        angle = _select(is_far, math.pi / 4 + angle, angle)
        angle = _select(abs(y) > abs(x), math.pi / 2 - angle, angle)
        angle = _select(_has_sign(x), math.pi - angle, angle)
        return _select(np.isnan(x) | np.isnan(y), self.nan, _has_sign(y), -angle, angle)

    def truncated_remainder(self, x: Any, y: Any) -> Any:
        """The quotient may be one out, since it is a product with a reciprocal."""
        size, step = abs(x), abs(y)
        rest = size - np.floor(size / step) * step
        rest = _select(rest < 0, rest + step, rest >= step, rest - step, rest)
        rest = _select(size < step, size, (rest < 0) | (rest >= step), 0, rest)
        return _select(_is_finite(x) & (step > 0), _select(x < 0, -rest, rest), self.nan)

    def nearest_whole(self, x: Any) -> Any:
        below = np.floor(x)
        return below + ((x - below > 0.5) | (x - below == 0.5) & _is_odd(below))


_EXPANSIONS: dict[Operation, Callable[..., Any]] = {
    ops.SELECT: _Functions.choice,
    ops.ROOT: _Functions.root,
    ops.EXP: lambda f, x: f.exponential(x, ops.EXP),
    ops.EXP2: lambda f, x: f.exponential(x, ops.EXP2),
    ops.LOG: lambda f, x: f.logarithm(x, ops.LOG),
    ops.LOG2: lambda f, x: f.logarithm(x, ops.LOG2),
    kernels.LOG10: lambda f, x: f.logarithm(x, ops.LOG2) * math.log10(2),
    ops.SINE: lambda f, x: f.periodic(x, ops.SINE),
    ops.COSINE: lambda f, x: f.periodic(x, ops.COSINE),
    ops.POWER: _Functions.power,
    ops.ANGLE: _Functions.angle,
    kernels.HYPOT: _Functions.hypot,
    kernels.TANH: _Functions.tanh,
    kernels.TRUNCATED_REMAINDER: _Functions.truncated_remainder,
    kernels.ROUND: _Functions.nearest_whole,
    kernels.IS_FINITE: lambda _, x: _is_finite(x),
}
