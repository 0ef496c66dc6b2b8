"""Finds pairs of terms that several sums have in the same ratio, so as to add them only once.

The two halves of a Sobel filter share their corners:

    gx = (ne - sw) + (se - nw) + 2*(e - w)
    gy = (ne - sw) - (se - nw) + 2*(n - s)

This only reassociates sums with literal weights. Pairs are chosen greedily, commonest first.
"""

from collections.abc import Callable, Hashable, Sequence
from itertools import combinations

from codemotion.ir.graph import Node, Values
from codemotion.motion.algebra.factoring import Term, instruction_count
from codemotion.motion.algebra.polynomials import Algebra, added, scaled, sorted_terms

_TermPair = tuple[Values, Values, float]


def factor_shared_pairs(
    sums: Sequence[Values], algebra: Algebra, register_of: Callable[[Node], Hashable]
) -> dict[Values, list[tuple[Term, ...]]]:
    """For each sum that shares a pair, the way to write it."""
    forms = {
        each: form for each in sums if len(form := _linear_form(each, algebra, register_of)) > 2
    }
    users: dict[_TermPair, list[Values]] = {}
    for each, form in forms.items():
        for a, b in combinations(form, 2):
            users.setdefault((a, b, form[b] / form[a]), []).append(each)
    changed = {}
    for (a, b, _), sharers in sorted(users.items(), key=lambda entry: -len(entry[1])):
        sharers = [each for each in sharers if a in forms[each] and b in forms[each]]
        if len(sharers) > 1:
            pair = _positive_first([forms[each] for each in sharers], a, b)
            for each in sharers:
                changed[each] = _with_pair(forms[each], *pair, algebra)
    for form in changed.values():
        # Terms of one size take as many instructions either way, but one multiplication fewer.
        for a, b in combinations(list(form), 2):
            if a in form and b in form and 1 != abs(form[a]) == abs(form[b]):
                _with_pair(form, *_positive_first([form], a, b), algebra)
    ways = {
        each: tuple(_term(*term, algebra) for term in form.items())
        for each, form in changed.items()
    }
    return {each: [terms] for each, terms in ways.items() if instruction_count(terms)}


def _positive_first(
    forms: Sequence[dict[Values, float]], a: Values, b: Values
) -> tuple[Values, Values]:
    """The pair takes the weight of its first term, so this order needs the fewest negations."""
    negated_a, negated_b = (sum(form[term] < 0 for form in forms) for term in (a, b))
    return (b, a) if negated_b < negated_a else (a, b)


def _with_pair(
    form: dict[Values, float], a: Values, b: Values, algebra: Algebra
) -> dict[Values, float]:
    """Replaces two terms of a form by their sum."""
    ratio = form.pop(b) / form[a]
    lanes = zip(map(algebra.polynomial, a), map(algebra.polynomial, b), strict=True)
    form[tuple(algebra.build(added(x, scaled(y, ratio))) for x, y in lanes)] = form.pop(a)
    return form


def _linear_form(
    values: Values, algebra: Algebra, register_of: Callable[[Node], Hashable]
) -> dict[Values, float]:
    """The weight of each vector in a sum that treats all lanes alike. Empty for any other."""
    lanes = [sorted_terms(algebra.polynomial(value)) for value in values]
    if len(set(map(len, lanes))) != 1 or any(len(m) != 1 for lane in lanes for m, _ in lane):
        return {}
    form = {}
    for terms in zip(*lanes, strict=True):
        if len({(register_of(monomial[0]), weight) for monomial, weight in terms}) != 1:
            return {}
        form[tuple(monomial[0] for monomial, _ in terms)] = terms[0][1]
    return form


def _term(vector: Values, weight: float, algebra: Algebra) -> Term:
    if abs(weight) == 1:
        return (vector if weight > 0 else tuple(map(algebra.graph.negate, vector)),)
    return vector, (algebra.graph.constant(weight),) * len(vector)
