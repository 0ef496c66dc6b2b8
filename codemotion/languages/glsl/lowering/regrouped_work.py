"""Describes each regrouped form of an expression as work that placement can price."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Values
from codemotion.ir.sites import Regrouping, Site, Use, Work
from codemotion.languages.glsl.lowering.floor_rules import NEW_CALLS
from codemotion.languages.glsl.lowering.operators_and_builtins import Formula
from codemotion.languages.glsl.lowering.regrouping import RuleMatch, computation_at
from codemotion.languages.glsl.lowering.regrouping_rules import (
    Applied,
    Kept,
    Part,
    Slow,
    SlowArithmetic,
    parts_of,
    slow_in,
)
from codemotion.languages.glsl.lowering.scalar_operations import ScalarOperations
from codemotion.languages.glsl.lowering.trace import Computation, Trace
from codemotion.languages.glsl.tree import Place


class RegroupedForm(NamedTuple):
    found: RuleMatch
    sites: Mapping[Slow, Sequence[Site]]  # a matrix has one for each column


class RegroupedWork:
    def __init__(
        self,
        found: Mapping[Place, Sequence[RuleMatch]],
        trace: Trace,
        graph: Graph,
        new_site: Callable[[Mapping[Trace, Values], Place], Site | None],
    ) -> None:
        """`trace` is the one whose work is listed."""
        self.forms: dict[Regrouping, RegroupedForm] = {}
        self._found, self._trace, self._new_site = found, trace, new_site
        self._graph = graph
        self._arithmetic = SlowArithmetic(graph, (trace,))
        self._known: dict[RuleMatch, RegroupedForm | None] = {}
        self._works: dict[Computation, Work] = {}

    def choice(self, made: Computation, work: Work, counted: ScalarOperations) -> Site | None:
        """A site that reads the work's result, if there are other ways to that.

        Call it for every computation in turn.
        """
        self._works[made] = work
        place = made.written and made.written.place
        forms = filter(None, map(self._form, self._found.get(place, ()) if place else ()))
        if not (ways := tuple(self._regrouping(form, made, counted) for form in forms)):
            return None
        lanes = tuple(range(len(made.values)))
        return Site(
            work.position, Use.OPERAND, made.values, lanes, (work,), fixed=True, regroupings=ways
        )

    def _form(self, found: RuleMatch) -> RegroupedForm | None:
        """None if the vertex shader could not tell the builds apart."""
        if found not in self._known:
            sites = {}
            for slow in slow_in(found.new):
                rows, near = slow.type.rows, slow.place or found.place
                columns = (
                    {trace: values[at : at + rows] for trace, values in slow.values.items()}
                    for at in range(0, slow.type.size, rows)
                )
                sites[slow] = [site for each in columns if (site := self._new_site(each, near))]
            is_whole = all(len(each) == slow.type.columns for slow, each in sites.items())
            self._known[found] = RegroupedForm(found, sites) if is_whole else None
        return self._known[found]

    def _regrouping(
        self, form: RegroupedForm, made: Computation, counted: ScalarOperations
    ) -> Regrouping:
        found, old = form.found, self._works[made]
        kept = {
            part: self._works[computation_at(made, part.route[:-1])].operands[part.route[-1]]
            for part in parts_of(found.new)
            if isinstance(part, Kept)
        }
        given = {value for site in kept.values() for value in site.values}
        given.update(value for slow in form.sites for value in slow.values[self._trace])
        values, count = self._formula(found.new, kept)
        lanes = [(a, b) for a, b in zip(made.values, values, strict=True) if a in counted.needed]
        scalars = ScalarOperations((new for _, new in lanes), given).between(values, given)
        # What a sum further on took in as a multiply-add, it still does.
        scalars -= {new for was, new in lanes if not counted.is_charged(was)}
        scalars -= {each for each in scalars if each.op is ops.FLOOR and counted.is_charged(each)}
        count = max(count - (not made.count), 0)
        gathered = tuple(site for sites in form.sites.values() for site in sites)
        operands = (*kept.values(), *gathered)
        work = Work(old.position, old.span, old.kind, values, operands, count, scalars)
        way = Regrouping(work, gathered, found.changed, found.keeps_signs)
        self.forms[way] = form
        return way

    def _formula(self, part: Part, kept: Mapping[Kept, Site]) -> Formula:
        if isinstance(part, Kept):
            return Formula(kept[part].values, 0)
        if isinstance(part, Slow):
            return Formula(part.values[self._trace], 0)
        if part.operator in NEW_CALLS:
            op, instructions = NEW_CALLS[part.operator]
            values, count = self._formula(part.operands[0], kept)
            return Formula(tuple(self._graph.apply(op, v) for v in values), count + instructions)
        left, right = part.operands
        a, b = self._formula(left, kept), self._formula(right, kept)
        values, count = self._arithmetic.formula(
            a.values, part.operator, b.values, left.type, right.type
        )
        is_fused = part.operator in "+-" and isinstance(left, Applied) and left.operator == "*"
        return Formula(values, a.instructions + b.instructions + count - is_fused)
