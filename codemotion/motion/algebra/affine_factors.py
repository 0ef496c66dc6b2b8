"""Multiplies out the product of a per-fragment value and an interpolated one.

A texel is often decoded and then scaled by an input. The decoding can go to the input's side, which
stays affine and so can be carried:

    (2*n - 1) * a          becomes    n * (2*a) - a
    dot(2*n - 1, light)    becomes    dot(n, 2*light) - (light.x + light.y + light.z)

Polynomials stop at such a product, since they have one varying atom in a term. Here a term may have
one that stays and one that moves. That changes only rounding: an input is never infinite, since
infinity arrives as NaN, and a uniform factor that may be infinite is left alone.
"""

from collections.abc import Callable
from functools import reduce

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node
from codemotion.motion.algebra.polynomials import Algebra, Monomial, Polynomial, added

_MOST_TERMS = 12


class AffineFactors:
    def __init__(self, algebra: Algebra, is_movable: Callable[[Node], bool]) -> None:
        self._algebra = algebra
        self._is_movable = is_movable

    def staying_atom(self, monomial: Monomial) -> Node | None:
        return next((a for a in monomial if not (a.uniform or self._is_movable(a))), None)

    def multiplied_out(self, node: Node) -> Polynomial | None:
        """None unless that moves a coefficient or a term away from a per-fragment value."""
        total: Polynomial = {}
        has_changed = False
        for monomial, coefficient in self._algebra.polynomial(node).items():
            term: Polynomial = {(): coefficient}
            for atom in monomial:
                expanded = self._product(atom)
                has_changed |= expanded is not None
                term = _times(term, expanded or {(atom,): 1.0})
            total = added(total, term)
        is_finite = all(atom.finite or not atom.uniform for term in total for atom in term)
        return total if has_changed and is_finite and len(total) <= _MOST_TERMS else None

    def _product(self, atom: Node) -> Polynomial | None:
        if atom.op not in (ops.MULTIPLY, ops.DOT) or atom.uniform:
            return None
        products, is_decoded = [], False
        for pair in zip(atom.args[::2], atom.args[1::2], strict=True):
            staying, moving = sorted(pair, key=self._is_movable)
            if self._is_movable(staying) or not self._is_movable(moving):
                return None
            decoded, factor = map(self._algebra.polynomial, (staying, moving))
            varying = [a for term in factor for a in term if not a.uniform]
            if not all(a.op is ops.INPUT for a in varying) or not all(
                self.staying_atom(term) or all(a.uniform for a in term) for term in decoded
            ):
                return None
            is_decoded |= decoded != {(staying,): 1.0}
            products.append(_times(decoded, factor))
        return reduce(added, products) if is_decoded else None


def _times(a: Polynomial, b: Polynomial) -> Polynomial:
    rows = (
        {tuple(sorted(left + right, key=hash)): c * d for right, d in b.items()}
        for left, c in a.items()
    )
    return reduce(added, rows, {})
