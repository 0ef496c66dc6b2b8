"""The harness's rule for comparing two pictures.

A pixel tells something only if the original's is finite and *steady*: it hardly moves when the
inputs change by a few dozen rounding errors. One steady pixel that is off makes the pictures
different. They are the same if none is, and a fair share of the pixels are steady and drawn.
"""

from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from bench.harness.canvas import BACKGROUND, Canvas, Shaders
from bench.harness.inputs import Inputs

TOLERANCE = 1e-3  # of the pixel's largest channel, or of 1 if that is more
_NUDGES = (4e-6, -4e-6, 3e-6, -3e-6)
_FAIR_SHARE = 0.1


class Likeness(StrEnum):
    SAME = "same"
    UNTOLD = "too little to tell"
    DIFFERENT = "different"


class Finding(NamedTuple):
    likeness: Likeness
    wrong_pixels: int = 0
    largest_error: float = 0.0


def compare(canvas: Canvas, original: Shaders, other: Shaders, inputs: Inputs) -> Finding:
    expected = canvas.draw(original, inputs)
    errors = _errors(expected, canvas.draw(other, inputs))
    telling = np.isfinite(expected).all(axis=1)
    for nudge in _NUDGES:
        # Where the pictures agree as they are, rounding needs no allowance.
        if (errors[telling] > TOLERANCE).any():
            nudged = canvas.draw(original, replace(inputs, nudge=nudge))
            telling &= _errors(expected, nudged) <= TOLERANCE / 2
    if wrong := int((errors[telling] > TOLERANCE).sum()):
        return Finding(Likeness.DIFFERENT, wrong, float(errors[telling].max()))
    drawn = telling & (expected != BACKGROUND).any(axis=1)
    return Finding(Likeness.SAME if drawn.mean() >= _FAIR_SHARE else Likeness.UNTOLD)


def _errors(expected: np.ndarray, found: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        errors = abs(found - expected).max(axis=1) / np.maximum(abs(expected).max(axis=1), 1)
    return np.where(np.isnan(errors), np.inf, errors)
