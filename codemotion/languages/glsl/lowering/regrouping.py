"""Finds where `regrouping_rules.py` and `floor_rules.py` apply, in every build at once.

The edit is made where the expression stands. So it must have one shape wherever it is evaluated,
and an operand counts as slow only if it has one value each time.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from codemotion.ir import operations as ops
from codemotion.ir.graph import CARRIER_MODES, Graph, Node, Values, walk
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering import floor_rules
from codemotion.languages.glsl.lowering.floor_rules import FloorCall, FloorRules
from codemotion.languages.glsl.lowering.regrouping_ranges import RegroupingRanges
from codemotion.languages.glsl.lowering.regrouping_rules import (
    RULES,
    Applied,
    Kept,
    Part,
    Route,
    Rule,
    Slow,
    SlowArithmetic,
    parts_of,
    slow_in,
)
from codemotion.languages.glsl.lowering.trace import Computation, Trace
from codemotion.languages.glsl.side_effects import Effects
from codemotion.languages.glsl.tree import Place
from codemotion.languages.glsl.tree_queries import outermost_span
from codemotion.languages.glsl.types import Base
from codemotion.source import Source

_DEEPEST = 24  # operations within one another that a rule looks through
_NOT_JUST_CODE = re.compile(r"/[/*]|[#\\]")
_SHORT_TEXT = re.compile(r"[^\r\n?]{1,40}")


@dataclass(frozen=True, eq=False)
class RuleMatch:
    """One rule's result at one place."""

    keeps_signs: bool
    old: Applied
    new: Applied
    changed: Values  # what each operation of the old form computes, in any evaluation
    is_assignment: bool  # as in `p /= size`
    place: Place


class Regrouper:
    def __init__(
        self,
        traces: Sequence[Trace],
        graph: Graph,
        source: Source,
        effects: Effects,
        is_editable: Callable[[Place], bool],
        ranges: RegroupingRanges,
    ) -> None:
        self._ranges, self._graph, self._first_trace = ranges, graph, traces[0]
        self._source, self._effects = source, effects
        self._affine: dict[Node, bool] = {}
        self._at: dict[Place, dict[Trace, list[Computation]]] = defaultdict(dict)
        for trace in traces:
            for each in trace.computations:
                if each.written and (place := each.written.place) and not place.expansions:
                    self._at[place].setdefault(trace, []).append(each)
        self._operation_at = cache(self._operation)
        self._slow_at = cache(self._slow)
        self.found: dict[Place, list[RuleMatch]] = defaultdict(list)
        absorbed: set[tuple[Rule, Place]] = set()
        for place in sorted(self._at, key=lambda place: place.span.start - place.span.end):
            arithmetic = SlowArithmetic(graph, tuple(self._at[place]))
            rules = [each for each in RULES.values() if (each, place) not in absorbed]
            for rule in rules if traces[0] in self._at[place] else ():
                for found in self._regrouped(place, rule, arithmetic):
                    if is_editable(place) and not _NOT_JUST_CODE.search(source[place.span]):
                        self.found[place].append(found)
                        # The longest sum or product is enough. A shorter line may be the better.
                        inner = () if rule.keeps_one else self._places_in(place, found.old)
                        absorbed.update((rule, each) for each in inner)

    def floors(self, is_editable: Callable[[Place], bool]) -> dict[Place, list[RuleMatch]]:
        """Where the rules of `floor_rules.py` apply."""
        found, first = {}, self._first_trace
        rules = FloorRules(self._graph, {v for each in first.computations for v in each.values})
        for place in (each for each, traces in self._at.items() if first in traces):
            call = self._call_at(place)
            if call and is_editable(place) and (new := rules.reduced(call)):
                self._graph.rely_on_ranges(new.bounded)
                found[place] = [RuleMatch(True, call.text, new.text, new.changed, False, place)]
        return found

    def _call_at(self, place: Place) -> FloorCall | None:
        operation, written = self._operation_at(place), self._first(place).written
        if not (written and operation and operation[0] in floor_rules.RULES):
            return None
        name, operands = operation
        parts = tuple(
            self._kept(each, each.place, (at,))
            for at, each in enumerate(operands)
            if each.place and not each.place.expansions
        )
        if len(parts) < len(operands) or _NOT_JUST_CODE.search(self._source[place.span]):
            return None
        evaluations = [each for own in self._at[place].values() for each in own]
        values = [
            tuple(node for each in evaluations for node in each.readings[at].nodes)
            for at in range(len(operands))
        ]
        results = tuple(dict.fromkeys(value for each in evaluations for value in each.values))
        may_repeat = _SHORT_TEXT.fullmatch(self._source[parts[-1].span]) is not None and not any(
            isinstance(each, tree.Builtin | tree.Call) for each in tree.descendants(operands[-1])
        )
        return FloorCall(Applied(written.type, name, parts), values, results, may_repeat)

    def _regrouped(
        self, place: Place, rule: Rule, arithmetic: SlowArithmetic
    ) -> Iterator[RuleMatch]:
        written, seen = self._first(place).written, set()
        is_assignment = isinstance(written, tree.Assignment)
        for takes_affine in (False, True):
            old = self._applied(place, (), rule, takes_affine)
            if not old or not rule.condition(old):
                continue
            routes = tuple(each.route for each in parts_of(old) if isinstance(each, Kept))
            if routes in seen or (is_assignment and (rule.keeps_one or routes != ((0,),))):
                continue
            seen.add(routes)
            new = rule.rewrite(old, arithmetic)
            if isinstance(new, Applied) and new.type == old.type and self._ranges.allow(old, new):
                changed = (
                    value
                    for inner in self._places_in(place, old)
                    for computations in self._at[inner].values()
                    for each in computations
                    for value in each.values
                )
                if not all(each.is_literal for each in slow_in(new)):
                    values = tuple(dict.fromkeys(changed))
                    yield RuleMatch(rule.keeps_signs, old, new, values, is_assignment, place)

    def _first(self, place: Place) -> Computation:
        return next(iter(self._at[place].values()))[0]

    def _places_in(self, place: Place, whole: Applied) -> Iterator[Place]:
        for part in parts_of(whole):
            if isinstance(part, Applied):
                inner = computation_at(self._first(place), part.route).written
                assert inner
                assert inner.place
                yield inner.place

    def _operation(self, place: Place) -> tuple[str, Sequence[tree.Expression]] | None:
        """None unless it is the same plain arithmetic in every evaluation."""
        shapes = set()
        for each in (c for computations in self._at.get(place, {}).values() for c in computations):
            assert each.written
            operator, operands = _taken_apart(each.written)
            if any(value.op.step for value in each.values) and operator in "+-":
                return None  # adding a huge literal is a way to round
            if each.written.is_open or any(o.is_open or self._effects.writes(o) for o in operands):
                return None
            sources = (reading.source is not None for reading in each.readings)
            shapes.add((operator, *((o.type, o.place) for o in operands), *sources))
        # An operator that a macro supplies stays in that macro.
        if len(shapes) != 1 or not _is_spelled_at(place, operator, operands, self._source):
            return None
        is_float = all(each.type.base is Base.FLOAT for each in operands)
        return (operator, operands) if is_float else None

    def _applied(self, place: Place, route: Route, rule: Rule, affine: bool) -> Applied | None:
        """The expression, if the rule looks through it and it has both kinds of operand."""
        operation = self._operation_at(place)
        if not operation or operation[0] not in rule.operators or len(route) > _DEEPEST:
            return None
        (operator, operands), first = operation, self._first(place)
        assert first.written
        slow = [self._slow_at(place, at, affine) for at in range(len(operands))]
        if isinstance(first.written, tree.Assignment):
            slow[0] = None
        fast = [at for at, each in enumerate(slow) if not each]
        is_line = len(fast) == 1 and (operator, fast) != ("/", [1])
        if not fast or (rule.keeps_one and not is_line):
            return None
        parts: list[Part] = []
        for at, (operand, value) in enumerate(zip(operands, slow, strict=True)):
            type_, inner = operand.type, operand.place
            is_square = type_.columns == type_.rows == first.written.type.size and operator == "*"
            if type_.is_matrix and not (value and rule.takes_matrices and is_square):
                return None
            if value:
                parts.append(value)
            elif inner and not inner.expansions and inner.span != place.span:
                nested = first.readings[at].source and self._applied(
                    inner, (*route, at), rule, affine
                )
                parts.append(nested or self._kept(operand, inner, (*route, at)))
            else:
                return None
        whole = Applied(first.written.type, operator, tuple(parts), route)
        traces = self._at[place].keys()
        found = slow_in(whole)
        return whole if found and all(each.values.keys() == traces for each in found) else None

    def _kept(self, operand: tree.Expression, place: Place, route: Route) -> Kept:
        is_loose = isinstance(operand, tree.Binary | tree.Conditional | tree.Assignment)
        is_loose &= not is_parenthesized(self._source[place.span])
        operator = operand.operator if isinstance(operand, tree.Binary) else "?"
        name = operand.variable.name if isinstance(operand, tree.Name) else ""
        return Kept(operand.type, route, place.span, operator if is_loose else "", name)

    def _slow(self, place: Place, at: int, takes_affine: bool) -> Slow | None:
        values = {}
        for trace, computations in self._at[place].items():
            values[trace], *others = {each.readings[at].nodes for each in computations}
            if others or not all(
                value.uniform or (takes_affine and self._is_affine(value))
                for value in values[trace]
            ):
                return None
        written = self._first(place).written
        assert written
        operand = _taken_apart(written)[1][at]
        return Slow(operand.type, values, operand.place)

    def _is_affine(self, value: Node) -> bool:
        """Only a guess at what is worth offering. Legality decides what may be carried."""
        known = self._affine

        def is_end(node: Node) -> bool:
            return node in known or node.uniform or node.op.linearity is ops.Linearity.NEVER

        for node in walk([value], is_end):
            if node in known:
                continue
            if is_end(node):
                is_input = node.op is ops.INPUT and node.data.interpolation in CARRIER_MODES
                known[node] = node.uniform or is_input
            else:
                is_square = node.op is ops.MULTIPLY and not any(a.uniform for a in node.args)
                known[node] = not is_square and all(known[arg] for arg in node.args)
        return known[value]


def computation_at(whole: Computation, route: Route) -> Computation:
    for at in route:
        source = whole.readings[at].source
        assert source
        whole = source
    return whole


def is_parenthesized(text: str) -> bool:
    depth = 0
    for character in text[:-1]:
        depth += (character == "(") - (character == ")")
        if not depth:
            return False
    return text.startswith("(")


def _is_spelled_at(
    place: Place, operator: str, operands: Sequence[tree.Expression], source: Source
) -> bool:
    """Whether the text is just the operands and the operator, and not a macro that makes them."""
    rest, done = "", place.span.start
    for operand in operands:
        start, end = outermost_span(operand.place) if operand.place else operand.span
        if start < done:
            return False
        rest, done = rest + source.text[done:start], end
    rest += source.text[done : place.span.end]
    return re.sub(r"[\s(),=]", "", rest) == operator


def _taken_apart(expression: tree.Expression) -> tuple[str, Sequence[tree.Expression]]:
    match expression:
        case tree.Binary(operator, left, right) | tree.Assignment(operator, left, right):
            return operator, (left, right)
    assert isinstance(expression, tree.Builtin)
    return expression.name, expression.arguments
