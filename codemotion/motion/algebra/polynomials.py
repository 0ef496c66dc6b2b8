"""Values as polynomials, so that equal values are recognized in any spelling.

A polynomial maps monomials to literal coefficients. A monomial is a product of atoms, which are
nodes that are not expanded further, and at most one of them varies over a draw. Going from a node
to its polynomial and back is exact over the reals and so changes only rounding. Infinity is
respected: nothing that may be infinite cancels, or is multiplied into a sum.
So `uv * size / size` is `uv` only if ranges show that the size is not zero.

Expansion stops at a small size, which keeps the cost of each node constant.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import reduce

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, walk
from codemotion.source.numbers import to_float32

Monomial = tuple[Node, ...]
Polynomial = dict[Monomial, float]

_MOST_TERMS = 8
_HIGHEST_DEGREE = 5
_SMALLEST, _LARGEST = 1e-20, 1e20  # coefficients that float32 holds with room to multiply
_EXPANDED = (ops.ADD, ops.NEGATE, ops.MULTIPLY, ops.DOT)


class Algebra:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._polynomials: dict[Node, Polynomial] = {}
        self._keys: dict[Node, Hashable] = {}
        self._built: dict[Hashable, Node] = {}

    def polynomial(self, node: Node) -> Polynomial:
        known = self._polynomials
        if node not in known:
            for part in walk([node], lambda part: part in known or part.op not in _EXPANDED):
                if part not in known:
                    expanded = self._expand(part)
                    known[part] = expanded if _is_small(expanded) else {(part,): 1.0}
        return known[node]

    def key(self, node: Node) -> Hashable:
        """Equal for values that differ only in rounding."""
        if node not in self._keys:
            self._keys[node] = key_of(self.polynomial(node))
        return self._keys[node]

    def simplest(self, node: Node) -> Node:
        """The constant or the single atom that the value comes to, or else the node itself."""
        polynomial = self.polynomial(node)
        is_atom = all(len(monomial) == 1 and abs(c) == 1 for monomial, c in polynomial.items())
        trivial = len(polynomial) <= 1 and (is_atom or () in polynomial)
        return self.build(polynomial) if trivial and not node.is_leaf else node

    def shortest(self, node: Node) -> Node:
        """The node, or its polynomial built afresh if that is a single multiply-add."""
        polynomial = self.polynomial(node)
        multiplications = sum(len(m) - (abs(c) == 1) for m, c in polynomial.items() if m)
        return self.build(polynomial) if len(polynomial) <= 2 and multiplications <= 1 else node

    def build(self, polynomial: Polynomial) -> Node:
        """A node for the polynomial, with each varying atom multiplied only once."""
        key = frozenset(polynomial.items())
        if key not in self._built:
            terms = []
            for atom, factor in collected(polynomial, varying_atom).items():
                total = self._sum([self._product(*term) for term in sorted_terms(factor)])
                terms.append(self.graph.multiply(atom, total) if atom else total)
            self._built[key] = self._sum(terms)
            self._polynomials.setdefault(self._built[key], polynomial)
        return self._built[key]

    def _sum(self, nodes: list[Node]) -> Node:
        return reduce(self.graph.add, nodes) if nodes else self.graph.constant(0)

    def _product(self, monomial: Monomial, coefficient: float) -> Node:
        return reduce(self.graph.multiply, (*monomial, self.graph.constant(coefficient)))

    def _expand(self, node: Node) -> Polynomial:
        atom: Polynomial = {(node,): 1.0}
        if node.op is ops.CONSTANT:
            return {(): node.data.value} if node.data.value else {}
        if node.op not in _EXPANDED:
            return atom
        args = [self._polynomials[arg] for arg in node.args]
        if node.op is ops.NEGATE:
            return scaled(args[0], -1)
        if node.op is not ops.ADD:
            products = [_multiplied(a, b) for a, b in zip(args[::2], args[1::2], strict=True)]
            if None in products:
                return atom
            args = [product for product in products if product is not None]
        total = reduce(added, args)
        lost = (monomial for arg in args for monomial in arg if monomial not in total)
        return total if all(_is_finite([monomial]) for monomial in lost) else atom


def added(a: Polynomial, b: Polynomial) -> Polynomial:
    total = dict(a)
    for monomial, coefficient in b.items():
        total[monomial] = total.get(monomial, 0.0) + coefficient
        if not total[monomial]:
            del total[monomial]
    return total


def scaled(polynomial: Polynomial, factor: float) -> Polynomial:
    return {monomial: c * factor for monomial, c in polynomial.items()} if factor else {}


def difference(a: Polynomial, b: Polynomial) -> Polynomial:
    return added(a, scaled(b, -1))


def ratio(a: Polynomial, b: Polynomial, tolerance: float = 1e-6) -> float | None:
    """The literal k for which `a = k * b`, if there is one."""
    if not a:
        return 0.0
    if a.keys() != b.keys():
        return None
    first, *others = (a[monomial] / b[monomial] for monomial in a)
    return first if all(abs(k - first) <= tolerance * abs(first) for k in others) else None


def key_of(polynomial: Polynomial) -> Hashable:
    return frozenset((monomial, to_float32(c)) for monomial, c in polynomial.items())


def sorted_terms(polynomial: Polynomial) -> list[tuple[Monomial, float]]:
    return sorted(polynomial.items(), key=lambda term: [atom.id for atom in term[0]])


def varying_atom(monomial: Monomial) -> Node | None:
    for atom in monomial:
        if not atom.uniform:
            return atom
    return None


def collected(
    polynomial: Polynomial, pivot: Callable[[Monomial], Node | None]
) -> dict[Node | None, Polynomial]:
    """The factor of each atom that `pivot` picks, and under None the remainder."""
    factors: dict[Node | None, Polynomial] = {}
    for monomial, coefficient in sorted_terms(polynomial):
        atom, rest = pivot(monomial), list(monomial)
        if atom:
            rest.remove(atom)
        factors.setdefault(atom, {})[tuple(rest)] = coefficient
    return factors


def _multiplied(a: Polynomial, b: Polynomial) -> Polynomial | None:
    if any(map(varying_atom, a)) and any(map(varying_atom, b)):
        return None
    for one, other in ((a, b), (b, a)):
        # (x + y) * inf and x * inf + y * inf differ; so do 0 * inf and 0. A literal factor
        # cannot be zero by surprise, and a varying atom is factored out again when it is built.
        if not _is_finite(one) and (not other or (len(other) > 1 and not _is_lone_varying(one))):
            return None
    product: Polynomial = {}
    for left, c in a.items():
        product = added(product, {_cancelled(left + right): c * d for right, d in b.items()})
    return product


def _cancelled(atoms: Monomial) -> Monomial:
    """In order, and without any `x * (1 / x)` whose quotient is known to be finite."""
    left = sorted(atoms, key=hash)
    for atom in atoms:
        if atom.op is ops.RECIPROCAL and atom.finite and {atom, *atom.args} <= {*left}:
            left.remove(atom)
            left.remove(atom.args[0])
    return tuple(left)


def _is_lone_varying(polynomial: Polynomial) -> bool:
    """Whether all that may be infinite in it is varying."""
    return all(atom.finite or not atom.uniform for monomial in polynomial for atom in monomial)


def _is_finite(monomials: Iterable[Monomial]) -> bool:
    return all(atom.finite for monomial in monomials for atom in monomial)


def _is_small(polynomial: Polynomial) -> bool:
    return len(polynomial) <= _MOST_TERMS and all(
        len(monomial) <= _HIGHEST_DEGREE and _SMALLEST < abs(coefficient) < _LARGEST
        for monomial, coefficient in polynomial.items()
    )
