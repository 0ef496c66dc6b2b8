"""Words that tell the taps of one filter apart by where they lie.

    uv - step, uv + step                      minus, plus
    uv - step, uv + 3.0 * step                minus1, plus3
    uv - 1.4 * step, uv + 3.2 * step          minus near, plus far
    uv + vec2(dx, -dy), uv + vec2(0.0, dy)    plus x minus y, plus y

Three or more distances that are not whole numbers of steps are numbered from the centre outwards.
"""

from collections.abc import Sequence

from codemotion.ir.graph import Node, Values
from codemotion.motion.algebra.polynomials import Algebra, ratio, scaled, sorted_terms, varying_atom
from codemotion.motion.algebra.tap_families import varying_key

_MOST_STEPS = 64
_DIGITS = 4  # two distances that agree in so many decimals of the shortest are the same


def tap_places(taps: Sequence[Values], algebra: Algebra) -> list[str]:
    """Empty unless they lie on one line, or are neighbours of one point."""
    if len({varying_key(each, algebra) for each in taps}) > 1:
        return []
    lanes = [_steps(lane, algebra) for lane in zip(*taps, strict=True)]
    if not all(lanes):
        return []
    moving = {_relative(lane): lane for lane in lanes if any(lane)}
    if len(moving) == 1:
        return _along_a_line(*moving.values())
    if len(lanes) != 2 or any(abs(each) not in (0, 1) for lane in moving for each in lane):
        return []
    return [
        " ".join(f"{_sign(step)} {axis}" for step, axis in zip(place, "xy", strict=True) if step)
        for place in zip(*lanes, strict=True)
    ]


def _steps(values: Sequence[Node], algebra: Algebra) -> list[float]:
    """Each offset as a literal multiple of one uniform value. Empty if there is no such value."""
    polynomials = map(algebra.polynomial, values)
    offsets = [{m: c for m, c in each.items() if not varying_atom(m)} for each in polynomials]
    first = next(filter(None, offsets), {})
    unit = first and scaled(first, 1 / sorted_terms(first)[0][1])
    found = [multiple for each in offsets if (multiple := ratio(each, unit)) is not None]
    return found if len(found) == len(offsets) else []


def _relative(steps: Sequence[float]) -> tuple[float, ...]:
    shortest = min(abs(each) for each in steps if each)
    return tuple(round(each / shortest, _DIGITS) for each in steps)


def _along_a_line(steps: Sequence[float]) -> list[str]:
    relative = _relative(steps)
    distances = sorted({abs(each) for each in relative if each})
    if len(distances) == 1:
        marks = [""] * len(steps)
    elif all(each.is_integer() and abs(each) <= _MOST_STEPS for each in steps):
        marks = [f"{abs(each):.0f}" for each in steps]
    else:
        ranks = (" near", " far") if len(distances) == 2 else range(1, len(distances) + 1)
        by_distance = dict(zip(distances, map(str, ranks), strict=True))
        marks = [by_distance.get(abs(each), "") for each in relative]
    return [_sign(s) + mark if s else "center" for s, mark in zip(steps, marks, strict=True)]


def _sign(step: float) -> str:
    return "plus" if step > 0 else "minus"
