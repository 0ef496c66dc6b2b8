"""Other ways to compute a vector, found in its polynomials.

Each is a sum of products of simpler vectors and is equal to the original over the reals. Callers
ask only about values that reach no step. Whether a way pays is for placement to decide.

    (2*uv + texel) + k    becomes    texel + (2*uv + k),  whose second term can be carried
    (p + k)*a*b           becomes    k*(a*b) + p*(a*b),   whose parts all taps can share
"""

from collections.abc import Callable, Hashable, Iterator, Sequence

from codemotion.ir.graph import Node, Values
from codemotion.motion.algebra.polynomials import (
    Algebra,
    Monomial,
    Polynomial,
    collected,
    difference,
    varying_atom,
)

Term = tuple[Values, ...]  # one factor, or two
_MOST_TERMS = 4


def instruction_count(terms: Sequence[Sequence[object]]) -> int:
    """One multiply-add for each term, but for a first one that is not a product."""
    return len(terms) - any(len(term) == 1 for term in terms)


def factorings(
    values: Values,
    algebra: Algebra,
    register_of: Callable[[Node], Hashable],
    movable: Callable[[Node], bool],
    most: int,
) -> Iterator[tuple[Term, ...]]:
    """The ways that take at most `most` instructions.

    `register_of` tells which atoms sit in one register, and so can make one factor.
    """
    polynomials = [algebra.polynomial(value) for value in values]
    staying_atoms = {varying_atom(m) for m in polynomials[0] if not all(map(movable, m))}
    if len(staying_atoms) > min(most + 1, _MOST_TERMS):
        return
    splits: list[tuple[list[Polynomial], list[Polynomial]]] = []
    moving = [{m: c for m, c in p.items() if all(map(movable, m))} for p in polynomials]
    if moving != polynomials and any(monomial for part in moving for monomial in part):
        splits.append((moving, list(map(difference, polynomials, moving))))
    splits.append(([{} for _ in values], polynomials))
    seen = []
    for carried, staying in splits:
        varies = any(varying_atom(monomial) for part in staying for monomial in part)
        for pivot in (varying_atom, _any_atom) if varies else (_any_atom,):
            terms = factor_by(staying, pivot, register_of)
            if terms is None:
                continue
            terms += [(carried,)] * any(carried)
            is_short = 0 < instruction_count(terms) <= most and len(terms) <= _MOST_TERMS
            if is_short and terms not in seen:
                seen.append(terms)
                yield tuple(tuple(tuple(map(algebra.build, f)) for f in term) for term in terms)


def _any_atom(monomial: Monomial) -> Node | None:
    return varying_atom(monomial) or next(iter(monomial), None)


def factor_by(
    polynomials: list[Polynomial],
    pivot: Callable[[Monomial], Node | None],
    register_of: Callable[[Node], Hashable],
) -> list[tuple[list[Polynomial], ...]] | None:
    """Collects each lane's terms by their pivots, and lines the pivots up across the lanes."""
    columns: dict[Hashable, dict[int, tuple[Node, Polynomial]]] = {}
    remainders: list[Polynomial] = []
    for lane, polynomial in enumerate(polynomials):
        factors = collected(polynomial, pivot)
        remainders.append(factors.pop(None, {}))
        homes: list[Hashable] = []
        for atom, factor in factors.items():
            assert atom
            homes.append(register_of(atom))
            columns.setdefault((homes[-1], homes.count(homes[-1])), {})[lane] = atom, factor
    terms: list[tuple[list[Polynomial], ...]] = []
    for column in columns.values():
        filler = next(iter(column.values()))[0]
        if len(column) < len(polynomials) and not filler.finite:
            return None
        entries = [column.get(lane, (filler, {})) for lane in range(len(polynomials))]
        sign = next((k for k in (1.0, -1.0) if all(f == {(): k} for _, f in entries)), None)
        atoms: list[Polynomial] = [{(atom,): sign or 1.0} for atom, _ in entries]
        terms.append((atoms,) if sign else (atoms, [factor for _, factor in entries]))
    return terms + [(remainders,)] * any(remainders)
