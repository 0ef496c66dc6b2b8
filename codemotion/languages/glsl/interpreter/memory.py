"""The variables of one run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from codemotion.languages.glsl.interpreter import values
from codemotion.languages.glsl.interpreter.execution_masks import Mask
from codemotion.languages.glsl.interpreter.operators import wrap
from codemotion.languages.glsl.interpreter.values import Step, Value
from codemotion.languages.glsl.tree import Storage, Variable
from codemotion.languages.glsl.types import Base, GlslType
from codemotion.verify import Invocation, Parameter, Values


class Reference(NamedTuple):
    """What an assignment writes to, with its indices evaluated."""

    variable: Variable
    steps: tuple[Step, ...] = ()


class Memory:
    """GLSL has no recursion, so a variable has one value at a time."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._values: dict[Variable, Value] = {}
        self._scopes: dict[Variable, Mask] = {}  # the pixels that ran its declaration
        self.textures: list[str] = []  # a sampler's value is its place here

    def declare(self, variable: Variable, value: Value | None, mask: Mask) -> None:
        self._values[variable] = self.unwritten(variable.type) if value is None else value
        self._scopes[variable] = mask

    def unwritten(self, kind: GlslType) -> Value:
        return values.filled(kind, self._invocation.unwritten)

    def read(self, variable: Variable) -> Value:
        if variable not in self._values:
            self._values[variable] = self._initial(variable)
        return self._values[variable]

    def load(self, reference: Reference) -> Value:
        value = self.read(reference.variable)
        for step in reference.steps:
            value = values.extract(value, step)
        return value

    def store(self, reference: Reference, value: Value, mask: Mask) -> None:
        variable = reference.variable
        old = self.read(variable)
        new = _replaced(old, reference.steps, value)
        # No other pixel can see the variable. This keeps a loop's counter a single number.
        is_whole = self._scopes.get(variable) is mask
        self._values[variable] = new if is_whole else mask.write(new, old)

    def _initial(self, variable: Variable) -> Value:
        # An `inout` output starts as the framebuffer's colour, which the host gives too.
        is_fetched = variable.storage is Storage.OUTPUT and "inout" in variable.qualifiers
        if variable.storage not in (Storage.UNIFORM, Storage.INPUT) and not is_fetched:
            return self.unwritten(variable.type)
        parts = variable.type.vectors(variable.name)
        return values.assemble(variable.type, (self._given(variable, *part) for part in parts))

    def _given(self, variable: Variable, name: str, kind: GlslType) -> Values:
        if variable.storage is Storage.INPUT:
            return _typed(self._invocation.inputs[name], kind)
        if kind.base is Base.SAMPLER:
            self.textures.append(name)
            return values.constant(len(self.textures) - 1, Base.SAMPLER)
        return _typed(self._invocation.parameter(Parameter(None, name)), kind)


def _typed(given: Values, kind: GlslType) -> Values:
    given = given[: kind.rows].astype(values.storage(kind.base), copy=False)
    if kind.base is Base.FLOAT:
        return given
    exact = given[:, :1]  # only floats take noise
    if kind.base is Base.BOOL:
        return np.abs(np.sign(exact))
    return wrap(np.floor(exact), kind.base)


def _replaced(whole: Value, steps: Sequence[Step], part: Value) -> Value:
    if not steps:
        return part
    if len(steps) > 1:
        part = _replaced(values.extract(whole, steps[0]), steps[1:], part)
    return values.replace(whole, steps[0], part)
