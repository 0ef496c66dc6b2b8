"""Value numbering: gives each node the term that it is equal to.

Sums, products, quotients, logic and selection are arithmetic. Any other operation is an atom that
is named by the operation and the terms of its arguments, so nothing is assumed of it but that it
is a function. Integer operations are among those, and so never equal floating-point ones. A
fraction is a number less its floor, and a floor is a truncation where ranges rule out a sign.

The running values of loops are first all taken to be equal if they start equal. Those whose next
values then differ are told apart, and the numbering is repeated until no more are. By induction
on the iteration, what is still equal then is equal in every iteration.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from operator import attrgetter

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node
from codemotion.ir.loops import Feedback, Running, dependencies
from codemotion.ir.operations import Operation
from codemotion.ir.ranges import truncates_as_floor
from codemotion.proof.bilinear import Axes, Bilinear
from codemotion.proof.terms import MINUS, PLUS, Term, Terms

_UNBOUNDED = (-math.inf, math.inf)
_NUMBER = attrgetter("number")
_NEED_POSITIVE = (ops.LOG2, ops.POWER)
_OTHER_ROUNDING = {ops.FLOOR: ops.TRUNCATE, ops.TRUNCATE: ops.FLOOR}
_AT_WHOLE_NUMBERS = (*_OTHER_ROUNDING, ops.FRACTION)


class Numbering:
    """The original's nodes are added first, since a rewrite may define what they leave open."""

    def __init__(self, graph: Graph, feedback: Feedback, kinds: Mapping[Node, int]) -> None:
        self.terms = Terms()
        self.bilinear: Bilinear | None = None
        self._graph = graph
        self._feedback = feedback
        self._kinds = kinds
        self._of: dict[Node, Term] = {}
        self._is_rewrite = False
        self._bounds: dict[Term, tuple[float, float]] = {}
        self._unsigned: set[Term] = set()  # those whose floor is their truncation
        self._magnitudes: dict[Term, Term] = {}  # for |x|, the x
        self._zero, self._one = self.terms.constant(0.0), self.terms.constant(1.0)

    def __getitem__(self, node: Node) -> Term:
        return self._of[node]

    def add(self, roots: Iterable[Node], *, is_rewrite: bool) -> None:
        known, self._is_rewrite = self._of, is_rewrite
        for node in dependencies(roots, self._feedback, known.__contains__):
            if node not in known:
                known[node] = self._term(node, [known[arg] for arg in node.args])

    def merge_taps(self, axes: Axes, originals: Iterable[Node]) -> None:
        """From now on, a new lookup may be a blend of those among `originals`."""
        self.bilinear = Bilinear(self.terms, axes)
        for node in originals:
            if node.op is ops.SAMPLE and node.data.plain:
                self.bilinear.record(node.data, tuple(self[arg] for arg in node.args), self[node])

    def refined_kinds(self) -> dict[Node, int] | None:
        """None if the running values that were taken to be equal are."""
        steps = {
            node: (self[node], self[following])
            for node, (following,) in self._feedback.items()
            if node in self._of
        }
        numbers = {step: number for number, step in enumerate(dict.fromkeys(steps.values()))}
        if len(numbers) == len({term for term, _ in numbers}):
            return None
        return {node: numbers[step] for node, step in steps.items()}

    def _term(self, node: Node, args: list[Term]) -> Term:
        op, data = node.op, node.data
        if op is ops.CONSTANT:
            return self.terms.constant(data.value)
        if op in _AT_WHOLE_NUMBERS and truncates_as_floor(self._graph.interval(node.args[0])):
            self._unsigned.add(args[0])
        if op.evaluate:
            return self._folded(op, args) or self._computed(op, args, data if op.integer else None)
        if isinstance(data, Running):
            data = Running(data.depth, self._kinds.get(node))
        key = (op, None if op is ops.UNDEFINED else data, *args)
        if op is ops.SAMPLE and self.bilinear and data.plain and not self.terms.has_atom(key):
            return self.bilinear.blend(data, tuple(args)) or self.terms.atom(key)
        return self.terms.atom(key)

    def _folded(self, op: Operation, args: list[Term]) -> Term | None:
        """For arguments that are constants only because something cancels."""
        numbers = [arg.constant for arg in args if arg.constant is not None]
        if len(numbers) < len(args):
            return None
        result = self._graph.apply(op, *map(self._graph.constant, numbers))
        return self.terms.constant(result.data.value) if result.op is ops.CONSTANT else None

    def _computed(self, op: Operation, args: list[Term], data: Hashable = None) -> Term:
        if formula := _FORMULAS.get(op):
            return formula(self, *args)
        key = _key(op, args, data)
        if op in _OTHER_ROUNDING and args[0] in self._unsigned and not self.terms.has_atom(key):
            other = _key(_OTHER_ROUNDING[op], args)
            key = other if self.terms.has_atom(other) else key
        if self._is_rewrite and not self.terms.has_atom(key):
            if op is ops.ROUNDING_ADD:  # multiplying out can make a large literal
                return self._computed(ops.ADD, args)
            if op in _NEED_POSITIVE and args[0] in self._magnitudes:
                # The original is undefined wherever the two differ.
                signed = _key(op, [self._magnitudes[args[0]], *args[1:]])
                key = signed if self.terms.has_atom(signed) else key
        term = self.terms.atom(key)
        if op in ops.COMPARISONS:
            self._bounds[term] = (0, 1)
        return term

    def _range(self, term: Term) -> tuple[float, float]:
        if term.constant is not None:
            return term.constant, term.constant
        return self._bounds.get(term, _UNBOUNDED)

    def _extreme(self, op: Operation, a: Term, b: Term) -> Term:
        """Bounds are kept so that clamping twice is clamping once."""
        for low, high in ((a, b), (b, a)):
            if low is high or self._range(low)[1] <= self._range(high)[0]:
                return low if op is ops.MINIMUM else high
        term = self.terms.atom(_key(op, [a, b]))
        least, most = map(min if op is ops.MINIMUM else max, self._range(a), self._range(b))
        if op is ops.MAXIMUM and a.residue and a is self._negated(b):
            least, self._magnitudes[term] = max(least, 0), min(a, b, key=_NUMBER)
        self._bounds[term] = least, most
        return term

    def _negated(self, a: Term) -> Term:
        term = self.terms.sum((MINUS, (a,)))
        if a in self._bounds:
            self._bounds.setdefault(term, (-self._bounds[a][1], -self._bounds[a][0]))
        return term

    def _absolute(self, a: Term) -> Term:
        return self._extreme(ops.MAXIMUM, a, self._negated(a))

    def _saturated(self, a: Term) -> Term:
        return self._extreme(ops.MINIMUM, self._extreme(ops.MAXIMUM, a, self._zero), self._one)

    def _fraction(self, a: Term) -> Term:
        return self.terms.sum((PLUS, (a,)), (MINUS, (self._computed(ops.FLOOR, [a]),)))

    def _not(self, a: Term) -> Term:
        term = self.terms.sum((PLUS, ()), (MINUS, (a,)))
        if self._range(a) == (0, 1):
            self._bounds.setdefault(term, (0, 1))
        return term


def _key(op: Operation, args: list[Term], data: Hashable = None) -> Hashable:
    return op, data, *(sorted(args, key=_NUMBER) if op.commutative else args)


_FORMULAS: dict[Operation, Callable[..., Term]] = {
    ops.NEGATE: Numbering._negated,
    ops.ADD: lambda n, a, b: n.terms.sum((PLUS, (a,)), (PLUS, (b,))),
    ops.MULTIPLY: lambda n, a, b: n.terms.sum((PLUS, (a, b))),
    ops.DOT: lambda n, *x: n.terms.sum(*((PLUS, x[at : at + 2]) for at in range(0, len(x), 2))),
    ops.RECIPROCAL: lambda n, a: n.terms.reciprocal(a),
    ops.FRACTION: Numbering._fraction,
    ops.NOT: Numbering._not,
    ops.AND: lambda n, a, b: n.terms.sum((PLUS, (a, b))),
    ops.OR: lambda n, a, b: n.terms.sum((PLUS, (a,)), (PLUS, (b,)), (MINUS, (a, b))),
    ops.SELECT: lambda n, c, a, b: n.terms.sum((PLUS, (c, a)), (PLUS, (n._not(c), b))),
    ops.AT_LEAST: lambda n, a, b: n._not(n._computed(ops.LESS, [a, b])),
    ops.MINIMUM: lambda n, a, b: n._extreme(ops.MINIMUM, a, b),
    ops.MAXIMUM: lambda n, a, b: n._extreme(ops.MAXIMUM, a, b),
    ops.ABSOLUTE: Numbering._absolute,
    ops.SATURATE: Numbering._saturated,
    ops.INVERSE_ROOT: lambda n, a: n.terms.reciprocal(n._computed(ops.ROOT, [n._absolute(a)])),
}
