"""Narrow number formats, and packing them into 32 bits, for the interpreter alone."""

from collections.abc import Callable
from functools import partial

import numpy as np

from codemotion.languages.assembly.program import NumberFormat
from codemotion.verify import Arithmetic, Values

_STEP = 2.0**-10  # of a half's significand, and of a fixed-point number
_SMALLEST_HALF = 2.0**-24


def narrowed(values: Values, precision: NumberFormat, arithmetic: Arithmetic) -> Values:
    """A change in the last bit of the input can flip the rounding, so one step is allowed."""
    if precision is NumberFormat.HALF:
        halves = values.astype(np.float16).astype(np.float32)
        spread = arithmetic.blurred(np.ones_like(halves), _STEP)
        return np.where(halves == 0, halves, arithmetic.blurred(halves * spread, _SMALLEST_HALF))
    if precision is NumberFormat.FIXED:
        return arithmetic.blurred(np.clip(np.rint(values / _STEP) * _STEP, -2, 2 - _STEP), _STEP)
    return values


def _joined(fields: Values, width: int, defined: Values) -> Values:
    shifts = (width * np.arange(len(fields), dtype=np.uint32)).reshape(-1, 1, 1, 1)
    word = np.bitwise_or.reduce(fields.astype(np.uint32) << shifts, axis=0, keepdims=True)
    return np.where(np.isnan(defined).any(axis=0), np.float32(np.nan), word.view(np.float32))


def _fields(word: Values, width: int) -> Values:
    shifts = (width * (np.arange(4, dtype=np.uint32) % (32 // width))).reshape(-1, 1, 1, 1)
    fields: Values = (word.astype(np.float32).view(np.uint32) >> shifts) & (2**width - 1)
    return fields


def _pack_halves(arithmetic: Arithmetic, a: Values) -> Values:
    a = arithmetic.decide(a[:2])
    return _joined(a.astype(np.float16).view(np.uint16), 16, a)


def _unpack_halves(arithmetic: Arithmetic, a: Values) -> Values:
    a = arithmetic.decide(a)
    halves = _fields(a, 16).astype(np.uint16).view(np.float16)
    return np.where(np.isnan(a), a, halves.astype(np.float32))


def _pack(width: int, scale: int, bias: int, arithmetic: Arithmetic, a: Values) -> Values:
    a = arithmetic.decide(a[: 32 // width])
    return _joined(np.clip(np.floor(a * scale + bias + 0.5), 0, 2**width - 1), width, a)


def _unpack(width: int, scale: int, bias: int, arithmetic: Arithmetic, a: Values) -> Values:
    a = arithmetic.decide(a)
    return np.where(np.isnan(a), a, (_fields(a, width).astype(np.float32) - bias) / scale)


_FORMATS = {"2US": (16, 65535, 0), "4B": (8, 127, 128), "4UB": (8, 255, 0)}
PACKING: dict[str, Callable[..., Values]] = {
    "PK2H": _pack_halves,
    "UP2H": _unpack_halves,
    **{f"PK{name}": partial(_pack, *format_) for name, format_ in _FORMATS.items()},
    **{f"UP{name}": partial(_unpack, *format_) for name, format_ in _FORMATS.items()},
}
