"""Classes of equal values: rational functions of atoms, about which nothing is known.

Each atom gets a random element of a large prime field, and each term is evaluated there. Every
float is a fraction, and so has an exact place in the field. Terms that are equal as functions get
the same residue. Two of degree d that are not do so with a chance of about d in 2**130.

A rewrite that multiplies literals out has to round the products. So once `tolerates_rounding` is
set, a term also joins the class of one whose coefficients differ from its own by no more than
that. A second evaluation, in complex numbers, finds the candidates. Expanding the difference
decides, so a small term cannot hide beside a large one.
"""

import cmath
import math
import random
from bisect import bisect
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from heapq import heappop, heappush
from typing import NamedTuple

from codemotion.source.numbers import LARGEST_FLOAT, to_float32

LITERAL_ERROR = 2.0**-21  # relative: eight roundings to float32

_PRIME = 2**130 - 5
# In monomials. Only a few long expansions may be in vain, which keeps the time linear.
_SHORT_EXPANSION, _LONG_EXPANSION = 64, 4000
_VAIN_EXPANSIONS = 50
_NEIGHBOURS = 24  # on each side, among which candidates are looked for
_CANDIDATES = 3
_MARGIN = 4  # times a term's own error, which has to cover a candidate's too
_TAME = 1e60


class Coefficient(NamedTuple):
    value: float
    error: float = 0.0

    @property
    def is_negligible(self) -> bool:
        return abs(self.value) <= self.error

    def times(self, other: "Coefficient") -> "Coefficient":
        error = abs(self.value) * other.error + abs(other.value) * self.error
        return Coefficient(self.value * other.value, error)


PLUS, MINUS = Coefficient(1.0), Coefficient(-1.0)
Product = tuple[Coefficient, tuple["Term", ...]]
Polynomial = dict[tuple["Term", ...], Coefficient]


@dataclass(eq=False, slots=True)
class Term:
    number: int  # greater than those in its definition
    residue: int
    estimate: complex
    error: float = 0.0  # how far rounded literals can move the estimate
    definition: Sequence[Product] = ()  # a sum; empty for an atom
    constant: float | None = None


class Terms:
    def __init__(self) -> None:
        self.tolerates_rounding = False
        self._random = random.Random(0)
        self._count = 0
        self._vain_expansions = 0
        self._by_residue: dict[int, Term] = {}
        self._atoms: dict[Hashable, Term] = {}
        self._unsorted: list[Term] = []
        self._sorted: list[Term] = []  # by the real part of the estimate

    def has_atom(self, key: Hashable) -> bool:
        return key in self._atoms

    def atom(self, key: Hashable) -> Term:
        if key not in self._atoms:
            self._atoms[key] = self._class_of(self._random.randrange(_PRIME), self._anywhere())
        return self._atoms[key]

    def constant(self, value: float) -> Term:
        error = abs(value) * LITERAL_ERROR
        definition = [(Coefficient(value, error), ())]
        return self._class_of(_residue(value), value, error, definition, value)

    def reciprocal(self, term: Term) -> Term:
        if not (term.residue and term.estimate):
            return self.atom(("reciprocal", term))
        return self._class_of(pow(term.residue, -1, _PRIME), 1 / term.estimate)

    def sum(self, *products: Product) -> Term:
        residue, estimate, error = 0, 0j, 0.0
        for (weight, slack), factors in products:
            exact = int(weight) if weight in (1, -1) else _residue(weight)
            rough: complex = weight
            for factor in factors:
                exact = exact * factor.residue % _PRIME
                slack = slack * abs(factor.estimate) + abs(rough) * factor.error
                rough *= factor.estimate
            residue, estimate, error = residue + exact, estimate + rough, error + slack
        return self._class_of(residue % _PRIME, estimate, error, products)

    def _anywhere(self) -> complex:
        return cmath.rect(self._random.uniform(0.8, 1.25), self._random.uniform(0, math.tau))

    def _class_of(
        self,
        residue: int,
        estimate: complex,
        error: float = 0.0,
        definition: Sequence[Product] = (),
        constant: float | None = None,
    ) -> Term:
        if residue in self._by_residue:
            return self._by_residue[residue]
        if not abs(estimate) + error < _TAME:
            estimate, error = self._anywhere(), 0.0
        self._count += 1
        term = Term(self._count, residue, estimate, error, definition, constant)
        similar = self._similar(term) if self.tolerates_rounding and definition else None
        if similar is None:
            self._unsorted.append(term)
        self._by_residue[residue] = similar or term
        return similar or term

    def _similar(self, term: Term) -> Term | None:
        reach = _MARGIN * (term.error + LITERAL_ERROR * abs(term.estimate))
        if term.constant is None and abs(term.estimate.imag) <= reach:
            polynomial = self._constant_part([(PLUS, (term,))])
            if polynomial is not None:
                value = polynomial[()].value if polynomial else 0.0
                if abs(value) <= LARGEST_FLOAT and _residue(to_float32(value)) == term.residue:
                    term.constant = value
                elif abs(value) <= LARGEST_FLOAT:
                    return self.constant(to_float32(value))
        for other in self._near(term.estimate, reach):
            if self._constant_part([(PLUS, (term,)), (MINUS, (other,))]) == {}:
                return other
        return None

    def _constant_part(self, products: Sequence[Product]) -> Polynomial | None:
        """None unless that is shown to be all of the sum."""
        polynomial = expanded(products, _SHORT_EXPANSION)
        if polynomial is None and self._vain_expansions < _VAIN_EXPANSIONS:
            polynomial = expanded(products)
            self._vain_expansions += polynomial is None or not polynomial.keys() <= {()}
        return polynomial if polynomial is not None and polynomial.keys() <= {()} else None

    def _near(self, estimate: complex, reach: float) -> list[Term]:
        terms = self._sorted
        for term in self._unsorted:
            terms.insert(bisect(terms, _position(term), key=_position), term)
        self._unsorted.clear()
        middle = bisect(terms, estimate.real, key=_position)
        around = terms[max(middle - _NEIGHBOURS, 0) : middle + _NEIGHBOURS]
        near = [term for term in around if abs(term.estimate - estimate) <= reach]
        return sorted(near, key=lambda term: abs(term.estimate - estimate))[:_CANDIDATES]


def expanded(products: Sequence[Product], budget: int = _LONG_EXPANSION) -> Polynomial | None:
    """A sum as a polynomial in atoms, less what is only rounding. None if that takes too long.

    The latest term is written out first, so what the products share cancels before its turn.
    """
    by_latest: dict[int, Polynomial] = {}
    turns: list[int] = []

    def add(coefficient: Coefficient, factors: Sequence[Term]) -> None:
        for factor in factors:
            if factor.constant is not None:
                coefficient = coefficient.times(Coefficient(factor.constant, factor.error))
        monomial = tuple(sorted((f for f in factors if f.constant is None), key=_latest_first))
        latest = monomial[0].number if monomial and monomial[0].definition else 0
        if latest not in by_latest:
            by_latest[latest] = {}
            heappush(turns, -latest)
        value, error = by_latest[latest].get(monomial, (0.0, 0.0))
        total = Coefficient(value + coefficient.value, error + coefficient.error)
        by_latest[latest][monomial] = total

    for product in products:
        add(*product)
    while turns and turns[0]:
        for (term, *others), coefficient in by_latest.pop(-heappop(turns)).items():
            if not coefficient.is_negligible:
                budget -= len(term.definition) * (1 + len(others))
                if budget < 0:
                    return None
                for weight, factors in term.definition:
                    add(coefficient.times(weight), (*factors, *others))
    return {m: c for m, c in by_latest.get(0, {}).items() if not c.is_negligible}


def _latest_first(term: Term) -> tuple[bool, int]:
    return not term.definition, -term.number


def _position(term: Term) -> float:
    return term.estimate.real


@lru_cache(maxsize=4096)
def _residue(value: float) -> int:
    numerator, denominator = value.as_integer_ratio()
    return numerator * pow(denominator, -1, _PRIME) % _PRIME
