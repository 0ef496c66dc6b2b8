"""Evaluates expressions, left to right, with side effects only where the mask allows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.interpreter import builtin_functions, operators, values
from codemotion.languages.glsl.interpreter.execution_masks import EVERYWHERE, NOWHERE
from codemotion.languages.glsl.interpreter.memory import Memory, Reference
from codemotion.languages.glsl.interpreter.texture_lookups import SamplerValue
from codemotion.languages.glsl.interpreter.values import ONE, ZERO, Step, Value
from codemotion.languages.glsl.types import Base
from codemotion.verify import Invocation, Parameter, Values


class ExpressionInterpreter(ABC):
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._arithmetic = invocation.arithmetic
        self.memory = Memory(invocation)
        self.mask = EVERYWHERE

    @abstractmethod
    def run_body(self, function: tree.Function) -> Value:
        """What it returns, once its parameters are set."""

    def evaluate(self, node: tree.Expression) -> Value:
        return _RULES[type(node)](self, node)

    def _literal(self, node: tree.Literal) -> Value:
        return _literal(node.value, node.type.base)

    def _name(self, node: tree.Name) -> Value:
        return self.memory.read(node.variable)

    def _part(self, node: tree.Access) -> Value:
        return values.extract(self.evaluate(node.operand), self._step(node))

    def _step(self, node: tree.Access) -> Step:
        if isinstance(node, tree.Index):
            index: Values = self.evaluate(node.index)
            return index
        return node.lanes if isinstance(node, tree.Swizzle) else node.number

    def _reference(self, node: tree.Expression) -> Reference:
        if isinstance(node, tree.Name):
            return Reference(node.variable)
        assert isinstance(node, tree.Access)
        variable, steps = self._reference(node.operand)
        return Reference(variable, (*steps, self._step(node)))

    def _unary(self, node: tree.Unary) -> Value:
        return operators.unary(node.operator, node.type.base, self.evaluate(node.operand))

    def _binary(self, node: tree.Binary) -> Value:
        # A long sum nests to the left more deeply than Python recurses.
        chain = [node]
        while isinstance(left := chain[-1].left, tree.Binary):
            chain.append(left)
        value = self.evaluate(left)
        for link in reversed(chain):
            if link.operator == "&&":
                value = values.select(value, self._only(value, link.right, ZERO), ZERO)
            elif link.operator == "||":
                value = values.select(value, ONE, self._only(1 - value, link.right, ONE))
            elif link.operator == ",":
                value = self.evaluate(link.right)
            else:
                right, base = self.evaluate(link.right), link.type.base
                value = operators.binary(self._arithmetic, link.operator, base, value, right)
        return value

    def _only(self, condition: Values, node: tree.Expression, otherwise: Value = None) -> Value:
        """Evaluates where the condition holds. If that is nowhere, gives `otherwise`."""
        entry = self.mask
        self.mask = entry.where(condition)
        value = otherwise if self.mask is NOWHERE else self.evaluate(node)
        self.mask = entry
        return value

    def _conditional(self, node: tree.Conditional) -> Value:
        condition = self.evaluate(node.condition)
        if_true = self._only(condition, node.if_true)
        if_false = self._only(1 - condition, node.if_false)
        if if_true is None or if_false is None:
            return if_false if if_true is None else if_true
        return values.select(condition, if_true, if_false)

    def _assignment(self, node: tree.Assignment) -> Value:
        target = self._reference(node.target)
        value = self.evaluate(node.value)
        if node.operator:
            old, base = self.memory.load(target), node.target.type.base
            value = operators.binary(self._arithmetic, node.operator, base, old, value)
        self.memory.store(target, value, self.mask)
        return value

    def _increment(self, node: tree.Increment) -> Value:
        target, base = self._reference(node.target), node.type.base
        old = self.memory.load(target)
        new = operators.binary(self._arithmetic, "+", base, old, values.constant(node.amount, base))
        self.memory.store(target, new, self.mask)
        return new if node.is_prefix else old

    def _construct(self, node: tree.Construct) -> Value:
        types = [argument.type for argument in node.arguments]
        arguments = [self.evaluate(argument) for argument in node.arguments]
        return operators.construct(self._arithmetic, node.type, types, arguments)

    def _builtin(self, node: tree.Builtin) -> Value:
        if node.name == "ftransform":
            names = (f"gl_ModelViewProjectionMatrix[{column}]" for column in range(4))
            matrix = tuple(self._invocation.parameter(Parameter(None, name)) for name in names)
            position = self._invocation.inputs["gl_Vertex"]
            return operators.binary(self._arithmetic, "*", Base.FLOAT, matrix, position)
        if node.name == "modf":
            value = self._arithmetic.operand(self.evaluate(node.arguments[0]))
            whole = self._arithmetic.decide(np.trunc(value))
            self.memory.store(self._reference(node.arguments[1]), whole, self.mask)
            return value - whole
        types = [argument.type for argument in node.arguments]
        arguments = [self.evaluate(argument) for argument in node.arguments]
        if types[0].base is Base.SAMPLER:
            return self._lookup(node, arguments[0], arguments[1:])
        return builtin_functions.call(self._arithmetic, node.name, types, arguments)

    def _lookup(self, node: tree.Builtin, sampler: Values, rest: list[Values]) -> Value:
        def read(number: float) -> Values:
            texture, kind = self.memory.textures[int(number)], node.arguments[0].type
            return SamplerValue(self._invocation, texture, kind).look_up(node.name, node.type, rest)

        if sampler.size == 1 and sampler.item() >= 0:
            return read(sampler.item())
        found = values.filled(node.type, values.UNDEFINED)
        for number in np.unique(sampler[sampler >= 0]):
            found = np.where(sampler == number, read(number), found)
        return found

    def _call(self, node: tree.Call) -> Value:
        parameters = node.function.parameters
        given, results = [], []
        for parameter, argument in zip(parameters, node.arguments, strict=True):
            if parameter.qualifiers.isdisjoint(("out", "inout")):
                given.append(self.evaluate(argument))
                continue
            target = self._reference(argument)
            results.append((parameter, target, argument.type))
            given.append(self.memory.load(target) if "inout" in parameter.qualifiers else None)
        for parameter, value in zip(parameters, given, strict=True):
            self.memory.declare(parameter, value, self.mask)
        returned = self.run_body(node.function)
        for parameter, target, kind in results:
            value = self.memory.read(parameter)
            if kind != parameter.type:
                value = operators.construct(self._arithmetic, kind, [parameter.type], [value])
            self.memory.store(target, value, self.mask)
        return returned


@lru_cache(maxsize=4096)
def _literal(number: float, base: Base) -> Values:
    value = values.constant(number, base)
    return operators.wrap(value, Base.INT) if base is Base.INT else value


_RULES: dict[type, Callable[[ExpressionInterpreter, Any], Value]] = {
    tree.Literal: ExpressionInterpreter._literal,
    tree.Name: ExpressionInterpreter._name,
    tree.Swizzle: ExpressionInterpreter._part,
    tree.Member: ExpressionInterpreter._part,
    tree.Index: ExpressionInterpreter._part,
    tree.Unary: ExpressionInterpreter._unary,
    tree.Binary: ExpressionInterpreter._binary,
    tree.Conditional: ExpressionInterpreter._conditional,
    tree.Assignment: ExpressionInterpreter._assignment,
    tree.Increment: ExpressionInterpreter._increment,
    tree.Construct: ExpressionInterpreter._construct,
    tree.Builtin: ExpressionInterpreter._builtin,
    tree.Call: ExpressionInterpreter._call,
}
