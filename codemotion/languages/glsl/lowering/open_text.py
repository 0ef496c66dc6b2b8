"""Runs a shader without relying on any text that the host's macros can change."""

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.expressions import Selection
from codemotion.languages.glsl.lowering.statements import Executor
from codemotion.languages.glsl.lowering.trace import TooHard, Value
from codemotion.languages.glsl.tree import Expression, Variable


class OpenTextExecutor(Executor):
    def evaluate(self, expression: Expression) -> Value:
        value = super().evaluate(expression)
        if not expression.is_open:
            return value
        if isinstance(expression, tree.Call) or self._effects.writes(expression):
            raise TooHard("a macro that the host can redefine decides what it assigns or calls")
        return self.unknown(expression, len(value), [value])

    def locate(self, target: Expression) -> tuple[Variable, Selection, Value]:
        if target.is_open:
            raise TooHard("a macro that the host can redefine decides what it assigns")
        return super().locate(target)
