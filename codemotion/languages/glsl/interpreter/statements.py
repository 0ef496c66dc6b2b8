"""Runs statements for all pixels at once. A jump takes its pixels out of the mask for a while."""

from collections.abc import Callable
from functools import reduce
from itertools import count
from typing import Any

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.interpreter import operators, values
from codemotion.languages.glsl.interpreter.execution_masks import NOWHERE, Mask
from codemotion.languages.glsl.interpreter.expressions import ExpressionInterpreter
from codemotion.languages.glsl.interpreter.values import Value
from codemotion.languages.glsl.types import Base
from codemotion.verify import Invocation

_MOST_STATEMENTS = 100_000
# Random uniforms make some loops endless. A loop is given up after so many iterations if no more
# than this share of the pixels that entered it remain.
_ITERATION_LIMITS = ((20, 0.125), (64, 0.6), (1024, 0.99), (4096, 1.0))
# With only uncertain pixels left, this many iterations make what the loop writes undefined.
_UNCERTAIN_ITERATIONS = 2


class TooLongError(Exception):
    """The run has executed more statements than is worth waiting for."""


class StatementInterpreter(ExpressionInterpreter):
    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        self.discarded = NOWHERE
        self.abandoned = NOWHERE  # in a loop that was given up
        self._returned = NOWHERE  # from the current function
        self._continued = NOWHERE  # in the current iteration of the current loop
        self._result: Value = None
        self._executed = 0

    def execute(self, node: tree.Statement | None) -> None:
        if node is None or self.mask is NOWHERE:
            return
        self._executed += 1
        if self._executed > _MOST_STATEMENTS:
            raise TooLongError
        _RULES[type(node)](self, node)

    def run_body(self, function: tree.Function) -> Value:
        outer = self.mask, self._returned, self._result
        self._returned, self._result = NOWHERE, None
        self.execute(function.body)
        result = self._result
        if function.returns.base is not Base.VOID and self.mask is not NOWHERE:
            missing = self.memory.unwritten(function.returns)
            result = missing if result is None else self.mask.write(missing, result)
        elif result is None:
            result = values.filled(function.returns, values.UNDEFINED)
        self.mask, self._returned, self._result = outer
        return result

    def _declaration(self, node: tree.Declaration) -> None:
        for each in node.declarators:
            if each.variable.storage in (tree.Storage.LOCAL, tree.Storage.GLOBAL):
                value = self.evaluate(each.initializer) if each.initializer else None
                self.memory.declare(each.variable, value, self.mask)

    def _expression(self, node: tree.Evaluate) -> None:
        if node.expression:
            self.evaluate(node.expression)

    def _block(self, node: tree.Block) -> None:
        for statement in node.statements:
            self.execute(statement)

    def _if(self, node: tree.If) -> None:
        entry, ends, jumped = self.mask, [], False
        rest: tree.Statement | None = node
        while isinstance(rest, tree.If) and self.mask is not NOWHERE:  # `else if` without recursion
            condition = self.evaluate(rest.condition)
            taken, skipped = self.mask.where(condition), self.mask.where(1 - condition)
            self.mask = taken
            self.execute(rest.then)
            ends.append(self.mask)
            jumped |= self.mask is not taken
            self.mask, rest = skipped, rest.otherwise
        skipped = self.mask
        self.execute(rest)
        jumped |= self.mask is not skipped
        self.mask = reduce(Mask.union, ends, self.mask) if jumped else entry

    def _loop(self, node: tree.Loop) -> None:
        self.execute(node.start)
        entry, returned, continued = self.mask, self._returned, self._continued
        self._returned, uncertain = NOWHERE, 0
        for iterations in count():
            if node.condition and (iterations or node.tests_first):
                self.mask = self.mask.where(self.evaluate(node.condition))
            if self._is_endless(iterations, entry):
                self.abandoned = self.abandoned.union(Mask(self.mask.surely, self.mask.surely))
                self.mask = self.mask.as_uncertain()
            uncertain += self.mask is not entry and not self.mask.surely.any()
            if self.mask is NOWHERE or uncertain > _UNCERTAIN_ITERATIONS:
                break
            self._continued = NOWHERE
            self.execute(node.body)
            self.mask = self.mask.union(self._continued)
            if self.mask is NOWHERE:
                break
            if node.step:
                self.evaluate(node.step)
        self.mask = entry.without(self._returned)
        self._returned, self._continued = returned.union(self._returned), continued

    def _is_endless(self, iterations: int, entry: Mask) -> bool:
        shares = [share for limit, share in _ITERATION_LIMITS if iterations > limit]
        if not shares or self.mask is NOWHERE or (self.mask is entry and shares[-1] < 1):
            return False
        return self.mask.share() <= shares[-1] * entry.share()

    def _switch(self, node: tree.Switch) -> None:
        selector, base = self.evaluate(node.selector), node.selector.type.base
        entry, returned, continued = self.mask, self._returned, self._continued
        matches: dict[int | None, Mask] = {}
        unmatched = entry
        for case in node.statements:
            if isinstance(case, tree.Case) and case.label is not None:
                label = operators.wrap(values.constant(case.label, base), base)
                equal = operators.compare(self._arithmetic, "==", selector, label)
                matches[case.label], unmatched = entry.where(equal), unmatched.where(1 - equal)
        matches[None] = unmatched
        self.mask = self._returned = self._continued = NOWHERE
        for statement in node.statements:
            if isinstance(statement, tree.Case):
                self.mask = self.mask.union(matches[statement.label])
            else:
                self.execute(statement)
        self.mask = entry.without(self._returned).without(self._continued)
        self._returned = returned.union(self._returned)
        self._continued = continued.union(self._continued)

    def _jump(self, node: tree.Jump) -> None:
        if node.keyword == "discard":
            # What a discarded pixel goes on to compute is not looked at.
            self.discarded = self.discarded.union(self.mask)
            return
        if node.keyword == "continue":
            self._continued = self._continued.union(self.mask)
        elif node.keyword == "return":
            if node.value:
                value, so_far = self.evaluate(node.value), self._result
                self._result = value if so_far is None else self.mask.write(value, so_far)
            self._returned = self._returned.union(self.mask)
        self.mask = NOWHERE


_RULES: dict[type, Callable[[StatementInterpreter, Any], None]] = {
    tree.Declaration: StatementInterpreter._declaration,
    tree.Evaluate: StatementInterpreter._expression,
    tree.Block: StatementInterpreter._block,
    tree.If: StatementInterpreter._if,
    tree.Loop: StatementInterpreter._loop,
    tree.Switch: StatementInterpreter._switch,
    tree.Jump: StatementInterpreter._jump,
}
