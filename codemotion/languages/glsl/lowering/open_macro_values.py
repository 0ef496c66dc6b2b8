"""Traces a shader without relying on any text that open macros could change.

An open expression gets an unknown value, and so does every variable that inactive text could
assign. The unknown depends on everything that the text reads, so if it reaches a step, none of
those values may be rounded differently. Whatever is still known holds under all values of the open
macros.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.statements import StatementTracer
from codemotion.languages.glsl.lowering.trace import OperandRead, Scalar, Value, nodes_of
from codemotion.languages.glsl.side_effects import Effects
from codemotion.languages.glsl.tree import InactiveEffects, OpenStatements, OpenText, Variable
from codemotion.languages.glsl.types import BOOL
from codemotion.source import Span


class OpenTextTracer(StatementTracer):
    def __init__(self, graph: Graph, initial: Callable[[Variable], Values], text: OpenText) -> None:
        super().__init__(graph, initial)
        self._text = text
        self._effects = Effects([text])
        self._numbers = count()
        self._is_stepped = False  # within the arguments of something that may compare them

    def evaluate(self, expression: tree.Expression) -> Value:
        if not expression.is_open:
            value = super().evaluate(expression)
            if self._is_stepped:
                self.trace.exact += nodes_of(value)
            return value
        inactive = self._text.expressions.get(expression, InactiveEffects())
        before = self._read(inactive)
        self._invalidate(expression.span, inactive.writes, before)
        was_stepped = self._is_stepped
        self._is_stepped |= inactive.steps_arguments
        value = super().evaluate(expression)
        self._is_stepped = was_stepped
        sources = self._merge([before, *nodes_of(value)])
        self._invalidate(expression.span, inactive.writes, sources)
        return self._unknown_like(expression.span, value, sources)

    def execute(self, statement: tree.Statement | None) -> Value:
        if statement is None or not self.is_reachable:
            return ()
        if statement in self._text.jumps:
            self._run_conditionally(
                statement.span, lambda: StatementTracer.execute(self, statement)
            )
        elif isinstance(statement, tree.Block) and statement in self._text.statement_ranges:
            self._run_block(statement, self._text.statement_ranges[statement])
        else:
            super().execute(statement)
        return ()

    def _run_block(self, block: tree.Block, statement_ranges: Sequence[OpenStatements]) -> None:
        entered: dict[OpenStatements, Node] = {}
        # At one point, what ends there comes first. Empty ranges keep the order of the text.
        ordered = sorted(statement_ranges, key=lambda each: each.end)
        for at, statement in enumerate((*block.statements, None)):
            for each in ordered:
                if self.is_reachable and each.start == at:
                    entered[each] = self._read(each.inactive)
                if self.is_reachable and each.end == at:
                    self._end_open_statements(block.span, each.inactive, entered[each])
            self.execute(statement)

    def _read(self, inactive: InactiveEffects) -> Node:
        """A value that depends on all that the inactive text could read."""
        self.trace.exact += (s.node for each in inactive.stepped for s in self.load(each))
        return self._merge(s.node for each in inactive.reads for s in self.load(each))

    def _end_open_statements(self, span: Span, inactive: InactiveEffects, before: Node) -> None:
        sources = self._merge([before, self._read(inactive)])
        self._invalidate(span, inactive.writes, sources)

        def jump(keyword: str) -> Value:
            if keyword == "return" and self._function and self._function.returns.size:
                lanes = (Scalar(sources),) * self._function.returns.size
                self.state[self._function] = self._unknown_like(span, lanes, sources)
            return StatementTracer.execute(self, tree.Jump(keyword, span=span))

        for keyword in sorted(inactive.keywords - {"discard"}):
            self._run_conditionally(span, partial(jump, keyword))

    def _run_conditionally(self, span: Span, action: Callable[[], Value]) -> None:
        self.choose(tree.Literal(True, type=BOOL, span=span, is_open=True), action, lambda: ())

    def _invalidate(self, span: Span, variables: Iterable[Variable], sources: Node) -> None:
        for variable in variables:
            self.spent += variable.type.size
            self.state[variable] = self._unknown_like(span, self.load(variable), sources)

    def _unknown_like(self, span: Span, value: Value, sources: Node) -> Value:
        """An unknown of the same size. It costs nothing, and keeps the work of `value` live."""
        lanes = [self._merge([sources, scalar.node]) for scalar in value]
        return self.trace.compute(span, lanes, [OperandRead(value)], 0)

    def _merge(self, nodes: Iterable[Node]) -> Node:
        written = dict.fromkeys(node for node in nodes if node.op is not ops.UNDEFINED)
        return self._graph.node(ops.MERGED, tuple(written), next(self._numbers))
