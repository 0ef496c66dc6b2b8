"""Interval arithmetic, to show that a reciprocal, root, logarithm or power is finite.

Each interval holds every value that its operation can give for arguments within theirs. An infinite
end only means that nothing is known: parameters, and their sums and products, count as finite.

    1 / size      is finite for a size from 1 to 4096
    1 / (1 + k*k) is finite for any k

A sum of unlike signs is widened by what half floats could lose, so that `1 - x` for an x of up to
0.9999 is not trusted to stay above 0. It knowingly misses what only cancelling would show.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.operations import Operation

_ROUNDING = 2.0**-9  # relative; a few roundings of a half float
_LARGEST = 2.0**14  # that medium precision must hold


class Interval(NamedTuple):
    low: float
    high: float

    @property
    def nearest_zero(self) -> float:
        """The least magnitude."""
        return max(self.low, -self.high, 0)


ANY = Interval(-math.inf, math.inf)
_UNIT = Interval(0, 1)
_LARGEST_INTEGER = 2**15 - 1  # of a medium precision


def is_finite_for(op: Operation, args: Sequence[Interval]) -> bool:
    """Whether an operation that can give infinity or NaN cannot, for these arguments."""
    first = args[0]
    if op is ops.RECIPROCAL:
        return first.nearest_zero >= 1 / _LARGEST
    if op in (ops.INVERSE_ROOT, ops.LOG, ops.LOG2):
        return first.low >= 1 / _LARGEST
    if op is ops.ROOT:
        return first.low >= 0
    if op is ops.POWER and first.low < 1 / _LARGEST:
        return False
    return op in (ops.EXP, ops.EXP2, ops.POWER) and result_of(op, args).high <= _LARGEST


def truncates_as_floor(value: Interval) -> bool:
    """Whether a conversion to an integer rounds every such number down, and can hold it."""
    return value.low >= 0 and value.high * (1 + _ROUNDING) <= _LARGEST_INTEGER


def result_of(op: Operation, args: Sequence[Interval], is_square: bool = False) -> Interval:
    """For a finite result. `is_square` says that a product multiplies each factor by itself."""
    if op.linearity is ops.Linearity.PRODUCTS:
        factors = map(_magnitude, args) if is_square else iter(args)
        return reduce(_sum, (_product(a, b) for a, b in zip(factors, factors, strict=True)))
    return _RULES[op](*args) if op in _RULES else ANY


def _hull(*numbers: float) -> Interval:
    return Interval(min(numbers), max(numbers))


def _sum(a: Interval, b: Interval) -> Interval:
    def slack(x: float, y: float) -> float:
        return _ROUNDING * max(abs(x), abs(y)) if min(x, y) < 0 < max(x, y) else 0

    return Interval(a.low + b.low - slack(a.low, b.low), a.high + b.high + slack(a.high, b.high))


def _product(a: Interval, b: Interval) -> Interval:
    return _hull(*(x * y if x and y else 0 for x in a for y in b))


def _magnitude(a: Interval) -> Interval:
    return Interval(a.nearest_zero, max(map(abs, a)))


def _floor(a: Interval) -> Interval:
    """Rounding may take an end across a whole number, but not across zero."""
    low, high = a.low - _ROUNDING * abs(a.low), a.high + _ROUNDING * abs(a.high)
    return Interval(low - 1 if low < 0 else low // 1, high) if a.low > -math.inf else ANY


def _exponential(a: Interval, base: float) -> Interval:
    """Far out, it gives up what it knows so as not to overflow."""
    return Interval(base ** min(a.low, 100), base**a.high if a.high < 100 else math.inf)


def _monotonic(function: Callable[[float], float]) -> Callable[[Interval], Interval]:
    """For a function of positive numbers."""
    return lambda a: _hull(*map(function, a)) if a.low > 0 else ANY


def _power(base: Interval, exponent: Interval) -> Interval:
    return _exponential(_product(_monotonic(math.log2)(base), exponent), 2)


_RULES: dict[Operation, Callable[..., Interval]] = {
    ops.ADD: _sum,
    ops.NEGATE: lambda a: Interval(-a.high, -a.low),
    ops.ABSOLUTE: _magnitude,
    ops.FLOOR: _floor,
    ops.TRUNCATE: lambda a: _floor(a) if truncates_as_floor(a) else ANY,
    ops.MINIMUM: lambda a, b: Interval(*map(min, a, b)),
    ops.MAXIMUM: lambda a, b: Interval(*map(max, a, b)),
    ops.SELECT: lambda _, a, b: _hull(*a, *b),
    ops.VARIANT: lambda *each: _hull(*(end for a in each for end in a)),
    ops.RECIPROCAL: lambda a: _hull(1 / a.low, 1 / a.high) if a.nearest_zero else ANY,
    ops.ROOT: lambda a: Interval(*(math.sqrt(max(end, 0)) for end in a)),
    ops.INVERSE_ROOT: _monotonic(lambda x: x**-0.5),
    ops.LOG: _monotonic(math.log),
    ops.LOG2: _monotonic(math.log2),
    ops.EXP: lambda a: _exponential(a, math.e),
    ops.EXP2: lambda a: _exponential(a, 2),
    ops.POWER: _power,
    **dict.fromkeys((ops.SINE, ops.COSINE), lambda _: Interval(-1.01, 1.01)),  # with their error
    **dict.fromkeys((ops.SATURATE, ops.FRACTION, ops.LESS, ops.AT_LEAST), lambda *_: _UNIT),
}
