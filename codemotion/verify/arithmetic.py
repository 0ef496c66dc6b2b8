"""The operations at which rounding matters. Interpreters leave these to the verifier.

Programs run in float32, as they do on a driver, so work that a rewrite leaves alone gives the
same bits, and so does work that a host or a constant folder repeats in float32.

How far a correct rewrite may stray is measured, not assumed: `Perturbed` runs the original several
times at once, along the run axis, with noise on every operand.

    run 0    no noise
    run 1    the tracer: interpolated inputs are NaN, so whatever depends on them is NaN
    the rest noise; NaN here says that rounding could make the value anything

A step is an operation with a jump in it, such as a comparison or floor. Noisy runs take its result
from run 0. Otherwise a rewrite that flips a comparison would pass as rounding.
"""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

NOISE = 1e-6  # relative; about sixteen times the largest error of one float32 operation
NAN = np.float32(np.nan)
CLEAN, TRACER, NOISY = slice(0, 1), slice(1, 2), slice(2, None)

_NOISY_RUNS = 4
_SHIFTS = 2048  # operands read one table of noise, each from a random place
_NEAR_POLE = 0.05


class Arithmetic:
    """Plain float32: one run, no noise."""

    def operand(self, values: Values) -> Values:
        """Call on every value that an operation reads."""
        return values

    def interpolated(self, values: Values) -> Values:
        """Marks what comes out of an interpolator."""
        return values

    def blurred(self, values: Values, radius: float) -> Values:
        """Marks a value that is known only to within `radius`."""
        return values

    def singular(self, values: Values) -> Values:
        """Call on the operand of a function with a pole or a branch point at zero."""
        return values

    def floor(self, values: Values) -> Values:
        return self.decide(np.floor(values))

    def less(self, left: Values, right: Values | float) -> Values:
        """1 or 0, and undefined if an operand is."""
        return self.decide(np.where(left >= right, 0, np.where(left < right, 1, NAN)))

    def decide(self, outcome: Values) -> Values:
        """Call on the result of any other step."""
        return outcome


class Perturbed(Arithmetic):
    def __init__(self, random: np.random.Generator, points: tuple[int, int], tolerant: bool):
        """`points` is the number of draws, and of the points in each."""
        self._random = random
        self._points = points
        self._tolerant = tolerant
        self._shifts: list[int] = []
        self._noise = np.zeros((2 + _NOISY_RUNS, 4 * prod(points) + _SHIFTS), np.float32)
        self._noise[NOISY] = 2 * random.random(self._noise[NOISY].shape, np.float32) - 1
        self._factors = 1 + self._noise * np.float32(NOISE)

    def operand(self, values: Values) -> Values:
        return values * self._take(self._factors, values)

    def interpolated(self, values: Values) -> Values:
        marked = self.operand(values)
        marked[:, TRACER] = NAN
        return marked

    def blurred(self, values: Values, radius: float) -> Values:
        return values + radius * self._take(self._noise, values)

    def singular(self, values: Values) -> Values:
        # Nothing promises the sign of a zero, and so of the infinity that comes from it.
        signs = np.copysign(np.float32(1), self._take(self._noise, values))
        values = np.where(values == 0, values * signs, values)
        clean = values[:, CLEAN]
        unstable = np.abs(values - clean) > _NEAR_POLE * np.abs(clean)
        return np.where(unstable & np.isnan(values[:, TRACER]), NAN, values)

    def decide(self, outcome: Values) -> Values:
        unknown = np.isnan(outcome)
        if self._tolerant and outcome.shape[1] > 1:
            unknown |= (outcome != outcome[:, CLEAN]) & unknown[:, TRACER]
            # The result is exact again, so a later step on it alone is not tolerated.
            unknown[:, TRACER] = unknown[:, CLEAN]
        return np.where(unknown, NAN, outcome[:, CLEAN])

    def _take(self, table: Values, like: Values) -> Values:
        if not self._shifts:
            self._shifts = self._random.integers(_SHIFTS, size=256).tolist()
        start = self._shifts.pop()
        shape = (len(like), *self._points)
        return table[:, start : start + prod(shape)].reshape(-1, *shape).swapaxes(0, 1)
