"""GLSL values at many pixels at once. None is ever changed in place, so they may be shared.

A scalar or a vector is one of the verifier's arrays, with NaN for undefined. Floats and booleans
are float32. Integers are float64, which holds all of them, and so is a sampler, which is a number.
A matrix, an array or a struct is a tuple of its columns, elements or members.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from codemotion.languages.glsl.types import Base, GlslType
from codemotion.verify import Values

Value = Any  # `Values` or a tuple of `Value`; the tree's types say which
# Into a value: a member's number, a swizzle's lanes, or an index.
Step = int | tuple[int, ...] | Values

NAN = np.float32(np.nan)


def storage(base: Base) -> type[np.floating[Any]]:
    return np.float32 if base in (Base.FLOAT, Base.BOOL) else np.float64


def constant(number: float, base: Base = Base.FLOAT) -> Values:
    return np.array(number, storage(base)).reshape(1, 1, 1, 1)


ZERO, ONE, UNDEFINED = constant(0), constant(1), constant(np.nan)


def assemble(kind: GlslType, vectors: Iterator[Values]) -> Value:
    """From vectors in the order of `Type.vectors`."""
    if kind.element:
        return tuple(assemble(kind.element, vectors) for _ in range(kind.length))
    if kind.base is Base.STRUCT:
        return tuple(assemble(member, vectors) for _, member in kind.fields)
    if kind.is_matrix:
        return tuple(next(vectors) for _ in range(kind.columns))
    return next(vectors)


def vectors_of(value: Value) -> list[Values]:
    if type(value) is tuple:
        return [vector for part in value for vector in vectors_of(part)]
    return [value]


def filled(kind: GlslType, scalar: Values) -> Value:
    if kind.element:
        return (filled(kind.element, scalar),) * kind.length
    if kind.base is Base.STRUCT:
        return tuple(filled(member, scalar) for _, member in kind.fields)
    if kind.base is Base.SAMPLER:  # any number would name a texture, which only a uniform can
        scalar = UNDEFINED
    column = scalar.astype(storage(kind.base)).repeat(kind.rows, axis=0)
    return (column,) * kind.columns if kind.is_matrix else column


def join(parts: Sequence[Values]) -> Values:
    """One vector with the lanes of all."""
    if len(parts) == 1:
        return parts[0]
    lanes, runs, draws, points = zip(*(part.shape for part in parts), strict=True)
    joined = np.empty((sum(lanes), max(runs), max(draws), max(points)), parts[0].dtype)
    start = 0
    for part in parts:
        joined[start : start + len(part)] = part
        start += len(part)
    return joined


def merge(take: Any, keep: Any, new: Value, old: Value) -> Value:
    """`new` where `take` is true, `old` where `keep` is, and undefined elsewhere.

    A `keep` of None means everywhere else.
    """
    if new is old:
        return old
    if type(new) is tuple:
        return tuple(merge(take, keep, *pair) for pair in zip(new, old, strict=True))
    return np.where(take, new, old if keep is None else np.where(keep, old, NAN))


def select(condition: Values, if_true: Value, if_false: Value) -> Value:
    keep = condition == 0 if np.isnan(condition).any() else None
    return merge(condition == 1, keep, if_true, if_false)


def extract(value: Value, step: Step) -> Value:
    """An index that is out of range gives an undefined value."""
    if isinstance(step, int):
        return value[step] if type(value) is tuple else value[step : step + 1]
    if isinstance(step, tuple):
        return value.take(step, axis=0)
    if step.size == 1 and 0 <= step.item() < len(value):
        return extract(value, int(step.item()))
    found = _undefined_like(extract(value, 0))
    for number in _in_range(step, len(value)):
        found = merge(step == number, None, extract(value, number), found)
    return found


def replace(value: Value, step: Step, part: Value) -> Value:
    """An index that is out of range changes nothing; an undefined one makes all undefined."""
    is_vector = type(value) is not tuple
    parts = list(value[:, None] if is_vector else value)
    if isinstance(step, int):
        parts[step] = part
    elif isinstance(step, tuple):
        for lane, scalar in zip(step, part[:, None], strict=True):
            parts[lane] = scalar
    elif step.size == 1 and 0 <= step.item() < len(value):
        parts[int(step.item())] = part
    else:
        known = ~np.isnan(step) if np.isnan(step).any() else None
        for number in _in_range(step, len(value)) if known is None else range(len(value)):
            parts[number] = merge(step == number, known, part, parts[number])
    return join(parts) if is_vector else tuple(parts)


def _in_range(index: Values, length: int) -> list[int]:
    return [int(number) for number in np.unique(index[(index >= 0) & (index < length)])]


def _undefined_like(value: Value) -> Value:
    if type(value) is tuple:
        return tuple(map(_undefined_like, value))
    return np.full((len(value), 1, 1, 1), np.nan, value.dtype)
