"""Runs a shader without relying on any text that open macros could change.

An open expression has a value that is unknown, and so has every variable that unread text could
assign. Such a value is a merge of all that the text mentions, so that if it goes on to a step,
they all keep their bits. What is known at any point is then known under every value of the open
macros, because the only difference that they can make has been forgotten where it arises.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.side_effects import OpenEffects
from codemotion.languages.glsl.lowering.statements import Executor
from codemotion.languages.glsl.lowering.trace import Reading, Scalar, Value, nodes_of
from codemotion.languages.glsl.tree import Expression, OpenText, Stretch, Unread, Variable
from codemotion.languages.glsl.types import BOOL
from codemotion.source import Span


class OpenTextExecutor(Executor):
    def __init__(self, graph: Graph, initial: Callable[[Variable], Values], text: OpenText) -> None:
        super().__init__(graph, initial)
        self._text = text
        self._effects = OpenEffects([text])
        self._numbers = count()
        self._is_stepped = False  # within the arguments of something that may compare them

    def evaluate(self, expression: Expression) -> Value:
        if not expression.is_open:
            value = super().evaluate(expression)
            if self._is_stepped:
                self.trace.exact += nodes_of(value)
            return value
        unread = self._text.expressions.get(expression, Unread())
        before = self._read(unread)
        self._forget(expression.span, unread.writes, before)
        was_stepped = self._is_stepped
        self._is_stepped |= unread.steps_arguments
        value = super().evaluate(expression)
        self._is_stepped = was_stepped
        sources = self._merge([before, *nodes_of(value)])
        self._forget(expression.span, unread.writes, sources)
        return self._unknown_like(expression.span, value, sources)

    def execute(self, statement: tree.Statement | None) -> Value:
        if statement is None or not self.is_reachable:
            return ()
        if statement in self._text.jumps:
            self._perhaps(statement.span, lambda: Executor.execute(self, statement))
        elif isinstance(statement, tree.Block) and statement in self._text.stretches:
            self._run_block(statement, self._text.stretches[statement])
        else:
            super().execute(statement)
        return ()

    def _run_block(self, block: tree.Block, stretches: Sequence[Stretch]) -> None:
        entered: dict[Stretch, Node] = {}
        # At one point, what ends there comes first. Empty stretches keep the order of the text.
        ordered = sorted(stretches, key=lambda stretch: stretch.end)
        for at, statement in enumerate((*block.statements, None)):
            for stretch in ordered:
                if self.is_reachable and stretch.start == at:
                    entered[stretch] = self._read(stretch.unread)
                if self.is_reachable and stretch.end == at:
                    self._end_stretch(block.span, stretch.unread, entered[stretch])
            self.execute(statement)

    def _read(self, unread: Unread) -> Node:
        """A value that depends on all that the unread text could read."""
        self.trace.exact += (s.node for each in unread.stepped for s in self.load(each))
        return self._merge(s.node for each in unread.reads for s in self.load(each))

    def _end_stretch(self, span: Span, unread: Unread, before: Node) -> None:
        sources = self._merge([before, self._read(unread)])
        self._forget(span, unread.writes, sources)

        def jump(keyword: str) -> Value:
            if keyword == "return" and self._function and self._function.returns.size:
                lanes = (Scalar(sources),) * self._function.returns.size
                self.state[self._function] = self._unknown_like(span, lanes, sources)
            return Executor.execute(self, tree.Jump(keyword, span=span))

        for keyword in sorted(unread.keywords - {"discard"}):
            self._perhaps(span, partial(jump, keyword))

    def _perhaps(self, span: Span, action: Callable[[], Value]) -> None:
        self.choose(tree.Literal(True, type=BOOL, span=span, is_open=True), action, lambda: ())

    def _forget(self, span: Span, variables: Iterable[Variable], sources: Node) -> None:
        for variable in variables:
            self.spent += variable.type.size
            self.state[variable] = self._unknown_like(span, self.load(variable), sources)

    def _unknown_like(self, span: Span, value: Value, sources: Node) -> Value:
        """It costs nothing, and keeps alive only the work that this configuration does."""
        lanes = [self._merge([sources, scalar.node]) for scalar in value]
        return self.trace.compute(span, lanes, [Reading(value)], 0)

    def _merge(self, nodes: Iterable[Node]) -> Node:
        written = dict.fromkeys(node for node in nodes if node.op is not ops.UNDEFINED)
        return self._graph.node(ops.MERGED, tuple(written), next(self._numbers))
