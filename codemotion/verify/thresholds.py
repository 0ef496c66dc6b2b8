"""The numbers that a program compares its inputs with, which random values would never hit.

A language describes each side of a comparison as terms: `2 * mode + 1` is one, and so is the
literal 25. Solving one side for the other gives a threshold, here `mode` at 12. Terms are guesses
that ignore control flow. A bad one wastes a draw, and cannot change what a draw shows.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import product
from math import inf, isfinite
from typing import NamedTuple

from codemotion.verify.conditions import Parameter

_MOST_TERMS = 8  # for one value


class VaryingSource(Enum):
    """Inputs that change within a draw. All of one kind share their thresholds."""

    ATTRIBUTE = auto()  # also whatever is interpolated, since that is usually a copy of one
    TEXEL = auto()
    WINDOW = auto()


Input = Parameter | VaryingSource


class LinearTerm(NamedTuple):
    """`scale` times one lane of an input, plus `offset`. A constant has no input."""

    input: Input | None
    lane: int = 0
    scale: float = 1
    offset: float = 0
    inverted: bool = False  # the reciprocal of the lane takes its place


Terms = Sequence[LinearTerm]  # what one number may be


class Threshold(NamedTuple):
    input: Input
    lane: int
    value: float
    side: int  # where the comparison holds: -1 below the value, 0 at it, 1 above it


def constant(number: float) -> Terms:
    return [LinearTerm(None, offset=number)]


def either(choices: Iterable[Terms]) -> Terms:
    return list(dict.fromkeys(term for terms in choices for term in terms))[:_MOST_TERMS]


def combine(operator: str, left: Terms, right: Terms) -> Terms:
    """The result of `+`, `-`, `*` or `/`, where it is still a term."""
    if operator == "-":
        return combine("+", left, combine("*", right, constant(-1)))
    if operator == "/":
        inverses = [constant(1 / each.offset) for each in right if not each.input and each.offset]
        inverses += (
            [each._replace(scale=1 / each.scale, inverted=not each.inverted)]
            for each in right
            if each.input and each.scale and not each.offset
        )
        return combine("*", left, either(inverses))
    return either(
        [term._replace(offset=term.offset + number)]
        if operator == "+"
        else [term._replace(scale=term.scale * number, offset=term.offset * number)]
        for term, number, _ in _with_constants(left, right)
    )


def solve(left: Terms, right: Terms, side: int = 0) -> Iterator[Threshold]:
    """`side` is the sign of `left - right` for which the comparison holds."""
    for term, number, order in _with_constants(left, right):
        if not (term.input and term.scale):
            continue
        value, way = (number - term.offset) / term.scale, side * order * (term.scale > 0 or -1)
        if term.inverted:
            value, way = 1 / value if value else inf, -way
        if isfinite(value):
            yield Threshold(term.input, term.lane, value, way)


def beyond_chance(thresholds: Iterable[Threshold]) -> Iterator[Threshold]:
    """For a clamp, only thresholds outside -1..1 matter: random values cross the others."""
    return (each for each in thresholds if abs(each.value) > 1)


def rarest_first(programs: Iterable[Iterable[Threshold]]) -> list[Threshold]:
    """A comparison that only one of two pairs makes is the likeliest to tell them apart."""
    counts = Counter(threshold for each in programs for threshold in each)
    return sorted(counts, key=lambda threshold: (counts[threshold], abs(threshold.side)))


def _with_constants(left: Terms, right: Terms) -> Iterator[tuple[LinearTerm, float, int]]:
    """Each term with each constant of the other side, and 1 if the term is on the left, or -1."""
    for first, second in product(left, right):
        if not second.input:
            yield first, second.offset, 1
        elif not first.input:
            yield second, first.offset, -1
