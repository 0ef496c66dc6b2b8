"""Finds values that earlier work has already computed, so that they can be reused."""

from collections.abc import Hashable, Sequence

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, Values
from codemotion.ir.plan import Reused
from codemotion.ir.sites import AvailableExpression
from codemotion.motion.algebra.polynomials import Algebra


class AvailableExpressions:
    def __init__(self, available: Sequence[AvailableExpression], algebra: Algebra) -> None:
        self._algebra = algebra
        # Under each node, and under its polynomial too: the expressions that have it, and where.
        self._index: dict[Hashable, dict[AvailableExpression, int]] = {}
        for each in sorted(available, key=lambda each: each.position):
            for component, value in enumerate(each.values):
                for key in (value, algebra.key(value)):
                    self._index.setdefault(key, {}).setdefault(each, component)

    def earliest(self, values: Values, exact: bool) -> Reused | None:
        """With `exact`, the values found have the same bits, not just the same polynomials."""
        entries = [self._index.get(v if exact else self._algebra.key(v), {}) for v in values]
        for each in min(entries, key=len):
            if all(each in entry for entry in entries):
                return Reused(each, tuple(entry[each] for entry in entries))
        return None

    def register_of(self, value: Node) -> Hashable:
        """Equal for values that can be read as one operand."""
        if value.op is ops.INPUT or value.op is ops.UNIFORM:
            return (value.op, value.data.name)
        return next(iter(self._index.get(value, ())), value)
