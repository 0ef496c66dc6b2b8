"""Runs a Python function on symbolic values, and records its operations as a graph."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Literal, Node, walk
from codemotion.ir.operations import Operation
from codemotion.pipeline import kernel as kernels
from codemotion.pipeline.errors import PipelineError, finite_number, whole_number
from codemotion.pipeline.geometry import three_axes
from codemotion.pipeline.kernel import CHANNEL, Kernel, Tap, parameter, read_elsewhere, tap
from codemotion.pipeline.passes import FormulaPass

_BOOLEAN_OPS = (ops.LESS, ops.AT_LEAST, ops.EQUAL, ops.NOT, ops.AND, ops.OR, kernels.IS_FINITE)
_LARGEST_MULTIPLIED_POWER = 64
_FARTHEST_TAP = 1 << 16  # a float32 coordinate still tells texels apart there
_NOT_BITS = (
    "in a filter, &, | and ~ act on truth values and not on the bits of integers; "
    "for a mask, write `mask != 0`, and for a bit, `np.floor(u / 4) % 2`"
)


class Recording(Graph):
    """Keeps a formula as it was written, since `Graph` would round its literals to float32."""

    def __init__(self) -> None:
        super().__init__()
        self.ndim: int | None = None  # known once a neighbour has been indexed
        self.channels: int | None = None  # known once results for each have been stacked

    def constant(self, value: float, derivation: Hashable = None) -> Node:
        return self.node(ops.CONSTANT, (), Literal(float(value)))

    def apply(self, op: Operation, *args: Node, fused: Hashable = None) -> Node:
        return self.node(op, args)

    def kernel(self, results: Sequence[Node]) -> Kernel:
        graph = Graph()
        new: dict[Node, Node] = {}
        for node in walk(results):
            if node.args:
                new[node] = graph.apply(node.op, *(new[arg] for arg in node.args))
            elif node.op is ops.CONSTANT:
                new[node] = graph.constant(node.data.value)
            else:
                new[node] = graph.node(node.op, (), node.data)
        return Kernel.of([new[node] for node in results], Kernel.of(results))


class Value(NDArrayOperatorsMixin):
    """One channel of one pixel. Python's operators and NumPy's functions build on it.

    `u[rows, columns]` is the value at a neighbour, and `u[..., 1]` that in the second channel.
    """

    __iter__ = None  # iterating by index would never end

    def __init__(self, graph: Recording, node: Node) -> None:
        self.graph = graph
        self.node = node

    def lift(self, other: object) -> "Value":
        if isinstance(other, Value):
            if other.graph is not self.graph:
                raise PipelineError("a value was kept from the tracing of another filter")
            return other
        if isinstance(other, np.ndarray) and other.ndim == 0:
            other = other[()]
        return Value(self.graph, self.graph.constant(finite_number(other, "a filter's constant")))

    def apply(self, op: Operation, *others: "Value") -> "Value":
        return Value(self.graph, self.graph.apply(op, self.node, *(each.node for each in others)))

    def __getitem__(self, index: Any) -> "Value":
        offset: tuple[Any, ...] = index if isinstance(index, tuple) else (index,)
        graph, channel = self.graph, None
        if len(offset) == 2 and index[0] is Ellipsis:
            offset, channel = (), whole_number(index[1], "a channel", 0)
        elif not 1 <= len(offset) <= 3 or not all(isinstance(each, Integral) for each in offset):
            raise PipelineError(
                "index a neighbour with one to three fixed whole numbers, as in u[-1, 0], "
                "and a channel as in u[..., 2]"
            )
        elif graph.ndim not in (None, len(offset)):
            raise PipelineError(f"index every neighbour with {graph.ndim} offsets, not {index}")
        else:
            graph.ndim = len(offset)
        shift = three_axes([int(each) for each in offset], 0)
        (node,) = graph.substitute([self.node], lambda n: read_elsewhere(graph, n, shift, channel))
        taps = (each.data for each in walk([node]) if each.op is ops.SAMPLE)
        if any(abs(distance) > _FARTHEST_TAP for each in taps for distance in each.offset):
            raise PipelineError(f"a neighbour may be {_FARTHEST_TAP} pixels away, not {index}")
        return Value(graph, node)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> "Value":
        # `a += b` asks for the result in `a`, and then rebinds the name to what is returned.
        if not all(isinstance(each, Value) for each in options.pop("out", ())):
            method = "out"
        if method != "__call__" or options or ufunc not in _FUNCTIONS:
            _refuse(ufunc)
        return _FUNCTIONS[ufunc](*map(self.lift, args))

    def __array_function__(self, function: Any, _types: Any, args: Any, options: Any) -> "Value":
        if function in (np.round, np.around) and len(args) < 3 and options.keys() <= {"decimals"}:
            return self.__round__(*args[1:], **options)
        if function is np.stack and len(args) < 3 and options.keys() <= {"axis"}:
            return self._stack(*args, **options)
        if function not in _FUNCTIONS or options or len(args) != 3:
            _refuse(function)
        return _FUNCTIONS[function](*map(self.lift, args))

    def _stack(self, arrays: Sequence[object], axis: int = 0) -> "Value":
        """One value for each channel."""
        if axis != -1:
            raise PipelineError("a filter can stack values only as channels, with axis=-1")
        if self.graph.channels not in (None, len(arrays)):
            raise PipelineError(f"stack {self.graph.channels} channels each time in one filter")
        self.graph.channels = len(arrays)
        *others, result = map(self.lift, arrays)
        for number, value in enumerate(others):
            result = _where(Value(self.graph, self.graph.node(CHANNEL)) == number, value, result)
        return result

    def __round__(self, decimals: int = 0) -> "Value":
        if not isinstance(decimals, Integral) or abs(decimals) > 38:
            raise PipelineError(f"round to a fixed number of decimals up to 38, not {decimals!r}")
        scale = 10.0 ** abs(int(decimals))  # a negative power of ten would not be exact
        rounded: Value = (
            (self / scale).apply(kernels.ROUND) * scale
            if decimals < 0
            else (self * scale).apply(kernels.ROUND) / scale
        )
        return rounded

    def __bool__(self) -> NoReturn:
        raise PipelineError(
            "a filter cannot branch on a pixel or a parameter: use np.where, np.minimum, "
            "np.maximum, & and | in place of if, min, max, and, or"
        )

    def __float__(self) -> NoReturn:
        raise PipelineError("a filter's values are not Python numbers: use np.sqrt, not math.sqrt")


def trace(
    function: Callable[[list[Any], list[Any]], Any], arrays: int, values: Sequence[float] = ()
) -> FormulaPass:
    """`function` takes the list of inputs and the list of parameters, which have these values."""
    graph = Recording()
    inputs = [Value(graph, tap(graph, Tap(number))) for number in range(arrays)]
    returned = function(inputs, [Value(graph, parameter(graph, n)) for n in range(len(values))])
    results = returned if isinstance(returned, tuple | list) and returned else [returned]
    for each in results:
        if not isinstance(each, Value | Real):
            raise PipelineError(
                f"a filter must return one value or a tuple of them, not {type(each).__name__}"
            )
    if len(results) > arrays:
        raise PipelineError(
            f"a filter that returns {len(results)} values must take as many arrays, not {arrays}"
        )
    kernel = graph.kernel([inputs[0].lift(each).node for each in results])
    return FormulaPass(kernel, arrays, tuple(values), ndim=graph.ndim, channels=graph.channels)


def propagate_nan(result: Value, values: Sequence[Value]) -> Value:
    """`result`, or NaN if any of `values` is. Drivers' own min and max drop a NaN."""
    size = reduce(np.add, map(abs, values))  # absolute values, since inf - inf would be NaN
    return _where(size == size, result, size)


def _refuse(function: Any) -> NoReturn:
    known = ", ".join(sorted(each.__name__ for each in _FUNCTIONS))
    raise PipelineError(
        f"a filter cannot use np.{function.__name__} like this; it may call these, "
        f"with single values as plain arguments: {known}"
    )


def _direct(op: Operation) -> Callable[..., Value]:
    return lambda first, *others: first.apply(op, *others)


def _boolean(value: Value) -> Value:
    return (
        value
        if value.node.op in _BOOLEAN_OPS
        else value.apply(ops.EQUAL, value.lift(0)).apply(ops.NOT)
    )


def _logical(op: Operation) -> Callable[..., Value]:
    return lambda *values: _direct(op)(*map(_boolean, values))


def _bitwise(op: Operation) -> Callable[..., Value]:
    """The types of the arrays are not known yet, and for boolean ones the result is NumPy's."""

    def apply(*values: Value) -> Value:
        if not all(_is_truth(each.node) for each in values):
            warnings.warn(_NOT_BITS, RuntimeWarning, stacklevel=4)
        return _logical(op)(*values)

    return apply


def _is_truth(node: Node) -> bool:
    return node.op in _BOOLEAN_OPS or (node.op is ops.CONSTANT and node.data.value in (0, 1))


def _where(condition: Value, yes: Value, no: Value) -> Value:
    return _boolean(condition).apply(ops.SELECT, yes, no)


def _equal(a: Value, b: Value) -> Value:
    """A truth value that is compared with 0 or 1 stays a test, so that a choice can keep NaN."""
    for test, other in (a, b), (b, a):
        if test.node.op in _BOOLEAN_OPS and other.node.op is ops.CONSTANT and _is_truth(other.node):
            return test if other.node.data.value else test.apply(ops.NOT)
    return a.apply(ops.EQUAL, b)


def _power(base: Value, exponent: Value) -> Value:
    """Small whole powers are products, which are faster and round less than a driver's pow."""
    power = exponent.node.data.value if exponent.node.is_exact_constant else np.nan
    if power == 0.5:
        return base.apply(ops.ROOT)
    if not power.is_integer() or abs(power) > _LARGEST_MULTIPLIED_POWER:
        return base.apply(ops.POWER, exponent)
    product = reduce(_direct(ops.MULTIPLY), [base] * int(abs(power)), base.lift(1))
    return product.apply(ops.RECIPROCAL) if power < 0 else product


def _remainder(a: Value, b: Value) -> Value:
    """With the sign of `b`."""
    rest = a.apply(kernels.TRUNCATED_REMAINDER, b)
    return _where((rest < 0) & (b > 0) | (rest > 0) & (b < 0), rest + b, rest)


_FUNCTIONS: dict[Any, Callable[..., Value]] = {
    np.positive: lambda a: a,
    np.negative: _direct(ops.NEGATE),
    np.add: _direct(ops.ADD),
    np.subtract: lambda a, b: a + -b,
    np.multiply: _direct(ops.MULTIPLY),
    np.divide: lambda a, b: a * b.apply(ops.RECIPROCAL),
    np.power: _power,
    np.square: lambda a: a * a,
    np.absolute: _direct(ops.ABSOLUTE),
    np.floor: _direct(ops.FLOOR),
    np.ceil: lambda a: -np.floor(-a),
    np.rint: _direct(kernels.ROUND),
    np.sign: lambda a: _where(a > 0, a.lift(1), _where(a < 0, a.lift(-1), a)),
    np.fmod: _direct(kernels.TRUNCATED_REMAINDER),
    np.remainder: _remainder,
    np.fmin: _direct(ops.MINIMUM),
    np.fmax: _direct(ops.MAXIMUM),
    np.minimum: lambda a, b: propagate_nan(np.fmin(a, b), (a, b)),
    np.maximum: lambda a, b: propagate_nan(np.fmax(a, b), (a, b)),
    np.clip: lambda a, low, high: propagate_nan(np.fmin(np.fmax(a, low), high), (a, low, high)),
    np.where: _where,
    np.less: _direct(ops.LESS),
    np.greater: lambda a, b: b.apply(ops.LESS, a),
    np.greater_equal: _direct(ops.AT_LEAST),
    np.less_equal: lambda a, b: b.apply(ops.AT_LEAST, a),
    np.equal: _equal,
    np.not_equal: lambda a, b: ~(a == b),
    np.isnan: lambda a: a != a,
    np.isfinite: _direct(kernels.IS_FINITE),
    np.isinf: lambda a: ~np.isfinite(a) & (a == a),
    np.logical_and: _logical(ops.AND),
    np.logical_or: _logical(ops.OR),
    np.logical_not: _logical(ops.NOT),
    np.bitwise_and: _bitwise(ops.AND),
    np.bitwise_or: _bitwise(ops.OR),
    np.invert: _bitwise(ops.NOT),
    np.sqrt: _direct(ops.ROOT),
    np.hypot: _direct(kernels.HYPOT),
    np.exp: _direct(ops.EXP),
    np.exp2: _direct(ops.EXP2),
    np.log: _direct(ops.LOG),
    np.log2: _direct(ops.LOG2),
    np.log10: _direct(kernels.LOG10),
    np.tanh: _direct(kernels.TANH),
    np.arctan2: _direct(ops.ANGLE),
    np.sin: _direct(ops.SINE),
    np.cos: _direct(ops.COSINE),
}
