"""Estimates the work that Mesa's linker moves to the vertex shader by itself.

Its `nir_opt_varyings` never adds a varying. It replaces one by the furthest value through which all
of its uses pass, if the vertex shader could compute that. So a lone `uv * size` is free already,
and carrying `a + b` frees all of `1.0 / (a + b)`. A varying that holds a literal becomes that
literal, and equal ones become one, unless vectors stay whole and so hide that lanes are equal.

This only prices a rewrite. Nothing relies on it for being right.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir import plan as plans
from codemotion.ir.graph import CARRIER_MODES, Node, Type, Values, unvaried
from codemotion.ir.sites import Listing, Work, WorkKind

# The linker passes through these, but does not end on one: a varying holds floats.
_NOT_FLOATS = (ops.LESS, ops.AT_LEAST, ops.EQUAL, ops.NOT, ops.AND, ops.OR, ops.TRUNCATE)


class LinkerMotion(NamedTuple):
    hoisted: frozenset[Node]  # what the fragment shader then no longer computes
    input_lanes: int  # that it then reads
    parameter_lanes: int
    live: frozenset[Node]  # all that it then reads or computes
    inputs: frozenset[Node]  # the values that arrive in varyings
    equals: Mapping[Node, Node]  # for a value that turns out to equal another, that one
    operands: Mapping[Node, Values]  # of each value that it then reads or computes


def linker_motion(
    listing: Listing, plan: plans.Plan, works: Sequence[Work], splits_vectors: bool
) -> LinkerMotion:
    """`works` are those that the plan leaves. A linker moves no operation on a whole vector."""
    results = [value for site in listing.outputs if site.lanes for value in site.values]
    results += (v for work in listing.effects for site in work.operands for v in site.values)
    graph = _PlannedGraph(plan, works, splits_vectors)
    before = live = graph.needed_by(results)
    if graph.equals or any(node.equals(0) for node in live):
        graph.merge_consequences(live)
        live = graph.needed_by(results)
    while found := graph.movable_post_dominators(live, results):
        graph.inputs |= found
        live = graph.needed_by(results)
    hoisted = {*before} - {*live} | graph.inputs
    return LinkerMotion(
        frozenset(hoisted.union(map(graph.formula, hoisted))),
        len(graph.inputs.intersection(live)),
        sum(node.op is ops.UNIFORM and node.type is not Type.SAMPLER for node in live),
        frozenset((*live, *map(graph.formula, live), *graph.equals)),
        frozenset(graph.inputs),
        graph.equals,
        {node: tuple(graph.operands(node)) for node in live},
    )


class _PlannedGraph:
    """The value graph as it would be after the plan."""

    def __init__(self, plan: plans.Plan, works: Sequence[Work], splits_vectors: bool) -> None:
        arithmetic = [work for work in works if work.kind is WorkKind.ARITHMETIC]
        computed = {value for work in arithmetic for value in work.values}
        self.inputs: set[Node] = set()
        self._regrouped: dict[Node, Node] = {}
        self._unmodelled: set[Node] = set()  # made by new arithmetic, or left to the host
        self._first_inputs: dict[Values, Node] = {}
        self._splits_vectors = splits_vectors
        self.equals: dict[Node, Node] = {}
        for site, way in plan.replacements.items():
            values = list(map(unvaried, site.values))
            if isinstance(way, plans.Regrouped):
                self._regrouped.update(zip(values, way.way.work.values, strict=True))
            else:
                if isinstance(way, plans.Negated):
                    values = [v.args[0] if v.op is ops.NEGATE else v for v in values]
                is_carried = isinstance(way, plans.Carried | plans.Negated)
                known = self.inputs if is_carried else self._unmodelled
                known.update(v for v in values if not (v.is_leaf or v in computed))
        self._in_vectors = {
            node
            for work in arithmetic
            if not splits_vectors and _is_on_vectors(work)
            for node in (*work.values, *(work.scalars or ()))
        }

    def formula(self, node: Node) -> Node:
        return self._regrouped.get(node, node)

    def operands(self, node: Node) -> Iterable[Node]:
        if node.is_leaf or node in self.inputs or node in self._unmodelled:
            return ()
        return map(self._merged, self.formula(node).args)

    def _merged(self, node: Node) -> Node:
        if node.op is not ops.INPUT:
            return self.equals.get(node, node)
        equal = node
        if len(node.args) == 1 and node.args[0].op is ops.CONSTANT:
            equal = node.args[0]
        elif node.args and self._splits_vectors:
            equal = self._first_inputs.setdefault(node.args, node)
        if equal is node:
            self.inputs.add(node)
        else:
            self.equals[node] = equal
        return equal

    def merge_consequences(self, live: Iterable[Node]) -> None:
        """With an `offset.x` of 0, `uv + offset` and `uv - offset` share x, and all work on it."""
        known: dict[Hashable, Node] = {}
        for node in live:
            if not (operands := tuple(self.operands(node))):
                continue
            formula, nonzero = self.formula(node), [each for each in operands if not each.equals(0)]
            if formula.op in (ops.ADD, ops.NEGATE) and len(nonzero) < len(operands):
                equal = (nonzero or operands)[0]
            elif formula.op is ops.MULTIPLY and len(nonzero) < len(operands):
                # Mesa takes it for 0, even if the other factor may be infinite.
                equal = next(each for each in operands if each.equals(0))
            else:
                key = frozenset(operands) if formula.op.commutative else operands
                equal = known.setdefault((formula.op, formula.data, key), node)
            if equal is not node:
                self.equals[node] = equal

    def needed_by(self, results: Iterable[Node]) -> list[Node]:
        """Operands come first. A regrouped formula is newer than its users, so ids cannot tell."""
        ordered: dict[Node, None] = {}
        entered, pending = set(), list(map(self._merged, results))
        while pending:
            if (node := pending[-1]) in entered:
                ordered[pending.pop()] = None
            else:
                entered.add(node)
                pending += (each for each in self.operands(node) if each not in entered)
        return list(ordered)

    def _is_movable(self, node: Node, movable: set[Node]) -> bool:
        if node.op is ops.INPUT:
            is_varying = node.data.interpolation in CARRIER_MODES and bool(node.args)
            return is_varying and not node.data.name.startswith("gl_")
        if node.is_leaf or node in self.inputs:
            return True
        formula = self.formula(node)
        if node in self._unmodelled or formula in self._in_vectors or not formula.op.evaluate:
            return False
        factors = zip(formula.args[::2], formula.args[1::2], strict=False)
        is_affine = formula.op.linearity is ops.Linearity.SUM or (
            formula.op.linearity is ops.Linearity.PRODUCTS
            and all(a.uniform or b.uniform for a, b in factors)
        )
        return (node.uniform or is_affine) and movable.issuperset(self.operands(node))

    def movable_post_dominators(self, live: Sequence[Node], results: Iterable[Node]) -> set[Node]:
        """The furthest of each input that has one."""
        movable: set[Node] = set()
        for node in live:
            movable.update([node] * self._is_movable(node, movable))
        # Nodes go by their place in `live`. Past its end stands all that cannot move.
        place, end = {node: at for at, node in enumerate(live)}, len(live)
        following = {place[self._merged(node)]: end for node in results}
        for user in reversed(live):
            for operand in movable.intersection(self.operands(user)):
                new = place[user] if user in movable else end
                old = following.get(place[operand], new)
                while old != new:
                    old, new = following[min(old, new)], max(old, new)
                following[place[operand]] = new
        found = set()
        for node in self.inputs & movable:
            chain, at = [], following[place[node]]
            while at != end:
                chain += [live[at]] * (live[at].op not in _NOT_FLOATS)
                at = following[at]
            found.update(chain[-1:])
        return found


def _is_on_vectors(work: Work) -> bool:
    """The product in a multiply-add has a count of 0, but is an operation to the linker."""
    computes = bool(work.count) or any(value.op is ops.MULTIPLY for value in work.values)
    return computes and any(each[1:] for each in (work.values, *(s.values for s in work.operands)))
