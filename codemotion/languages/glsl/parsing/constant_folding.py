"""Evaluates constant expressions, for array sizes, case labels and locations.

The interpreter does the arithmetic. Lowering could not: it leaves `int(ceil(3.0 * 1.7))` unfolded,
since a driver may round it otherwise, but an array must get some size.
"""

from collections import deque
from contextlib import suppress
from typing import NoReturn

import numpy as np

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.interpreter import NotConstantError, without_host
from codemotion.languages.glsl.interpreter.expressions import ExpressionInterpreter
from codemotion.languages.glsl.interpreter.values import Value

_LARGEST = 1024  # scalars; a larger constant is a table, on which no size depends
_NEVER_CONSTANT = ("dFd", "fwidth", "noise", "ftransform", "modf")


class ConstantFolder(ExpressionInterpreter):
    def __init__(self) -> None:
        super().__init__(without_host())
        # Each `const` with its initializer, in order. Few are ever needed, so they wait here.
        self.pending: deque[tuple[tree.Variable, tree.Expression]] = deque()
        self._known: dict[tree.Variable, Value] = {}

    def integer(self, node: tree.Expression) -> int | None:
        """None if the scalar is not constant, or is undefined, as `1 / 0` is."""
        if isinstance(node, tree.Literal):
            return int(node.value)
        with np.errstate(all="ignore"), suppress(NotConstantError):
            while self.pending:
                variable, initializer = self.pending.popleft()
                with suppress(NotConstantError):
                    self._known[variable] = self.evaluate(initializer)
            number = self.evaluate(node).item()
            return None if np.isnan(number) else int(number)
        return None

    def evaluate(self, node: tree.Expression) -> Value:
        match node:
            case tree.Name(variable) if variable in self._known:
                return self._known[variable]
            case tree.Name() | tree.Assignment() | tree.Increment() | tree.Binary(","):
                raise NotConstantError
            case tree.Builtin(name) if name.startswith(_NEVER_CONSTANT):
                raise NotConstantError
        if node.type.size > _LARGEST or isinstance(node, tree.Call):
            raise NotConstantError
        return super().evaluate(node)

    def run_body(self, function: tree.Function) -> NoReturn:
        raise NotConstantError
