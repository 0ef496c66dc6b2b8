"""What a lookup between texel centres returns, given the promises that merged taps rest on.

The original's lookups fall on texel centres, and filtering is bilinear. So if two or four of them
are neighbours, a lookup between them is their weighted sum, by the definition of that filter.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from itertools import product

from codemotion.ir.graph import LookupInfo
from codemotion.proof.terms import MINUS, PLUS, Coefficient, Term, Terms, expanded

Coordinate = tuple[Term, ...]
Axes = Callable[[LookupInfo], Sequence[Coordinate]]  # the steps from a texel to its neighbours
Offset = tuple[Coefficient, ...]  # in texels, along each axis

_OFF_CENTRE = 5e-4  # of a texel: how far a printed literal may put a lookup from a centre
_WEIGHT_ERROR = 1e-5  # printed weights make a square of taps separable only this closely
_ROUGHLY = 0.05  # of a texel, for a first look at the estimates


class Bilinear:
    def __init__(self, terms: Terms, axes: Axes) -> None:
        self._terms = terms
        self._axes = axes
        self._texels: dict[LookupInfo, dict[Coordinate, Term]] = defaultdict(dict)
        self._offset = cache(_offset)

    def record(self, lookup: LookupInfo, coordinate: Coordinate, texel: Term) -> None:
        self._texels[lookup][coordinate] = texel

    def blend(self, lookup: LookupInfo, coordinate: Coordinate) -> Term | None:
        axes = tuple(axis[: len(coordinate)] for axis in self._axes(lookup))
        axes = tuple(axis for axis in axes if any(step.residue for step in axis))
        near = [
            (offset, texel)
            for centre, texel in self._texels[lookup].items()
            if (offset := self._offset(coordinate, centre, axes))
        ]
        for anchor, _ in near:
            for corners in _shapes(anchor):
                texels = [_at(near, corner) for corner in corners]
                if found := [texel for texel in texels if texel] * all(texels):
                    return self._weighted(found)
        return None

    def _weighted(self, corners: list[tuple[Offset, Term]]) -> Term:
        """The first corner and the last are opposite."""
        first, last = corners[0][0], corners[-1][0]
        products = []
        for offset, texel in corners:
            shares = []
            for here, start, end in zip(offset, first, last, strict=True):
                if abs(width := end.value - start.value) > 0.5:
                    far = end.value if abs(here.value - start.value) < 0.5 else start.value
                    error = start.error + end.error + _WEIGHT_ERROR
                    shares.append(Coefficient(abs(far / width), error))
            products.append((reduce(Coefficient.times, shares), (texel,)))
        return self._terms.sum(*products)


def _shapes(anchor: Offset) -> Iterator[list[tuple[float, ...]]]:
    """The sets of two or four centres that could surround a lookup, given one of them."""
    choices = [
        [(value, value - 1 if value > 0 else value + 1), *[(value,)] * (abs(value) <= _OFF_CENTRE)]
        for value, _ in anchor
    ]
    shapes = (list(product(*sides)) for sides in product(*choices))
    return iter(sorted((shape for shape in shapes if len(shape) > 1), key=len))


def _at(near: list[tuple[Offset, Term]], place: tuple[float, ...]) -> tuple[Offset, Term] | None:
    for offset, texel in near:
        if all(abs(a.value - b) <= _OFF_CENTRE for a, b in zip(offset, place, strict=True)):
            return offset, texel
    return None


def _offset(at: Coordinate, centre: Coordinate, axes: tuple[Coordinate, ...]) -> Offset | None:
    """None unless `at` is a constant distance from `centre`, of under a texel along each axis."""
    lanes = [next(n for n, step in enumerate(axis) if step.residue) for axis in axes]
    for axis, lane in zip(axes, lanes, strict=True):
        distance = abs(at[lane].estimate - centre[lane].estimate)
        if distance > (1 + _ROUGHLY) * abs(axis[lane].estimate):
            return None
    offset = []
    for axis, lane in zip(axes, lanes, strict=True):
        gap = expanded([(PLUS, (at[lane],)), (MINUS, (centre[lane],))])
        step = expanded([(PLUS, (axis[lane],))])
        if gap is None or not step:
            return None
        monomial, unit = next(iter(step.items()))
        inverse = Coefficient(1 / unit.value, unit.error / unit.value**2)
        offset.append(gap.get(monomial, Coefficient(0.0)).times(inverse))
    for lane, (here, there) in enumerate(zip(at, centre, strict=True)):
        steps = ((MINUS.times(n), (axis[lane],)) for n, axis in zip(offset, axes, strict=True))
        if expanded([(PLUS, (here,)), (MINUS, (there,)), *steps]) != {}:
            return None
    return tuple(offset) if all(abs(value) < 1 for value, _ in offset) else None
