"""Runs one unit on arrays of vertices or pixels, as the verifier's `Executable`.

It shares nothing with the lowering or the value graph, so a fault there cannot approve itself.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import NoReturn
from weakref import WeakKeyDictionary

import numpy as np

from codemotion.languages.glsl.interpreter import shader_interface
from codemotion.languages.glsl.interpreter.statements import StatementInterpreter, TooLongError
from codemotion.languages.glsl.interpreter.values import UNDEFINED, filled, join, vectors_of
from codemotion.languages.glsl.tree import Storage, Unit, Variable
from codemotion.source import Stage
from codemotion.verify import Arithmetic, Interface, Invocation, Values

_NOTHING = UNDEFINED.repeat(4, axis=0)
_INTERFACES: WeakKeyDictionary[Unit, Interface] = WeakKeyDictionary()


def interface_of(unit: Unit) -> Interface:
    """Found once, since many builds, the verifier and the driver share a unit."""
    if unit not in _INTERFACES:
        _INTERFACES[unit] = shader_interface.describe(unit, _defaults(unit))
    return _INTERFACES[unit]


class Interpreter:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.interface = interface_of(unit)

    def run(self, invocation: Invocation) -> Mapping[str, Values]:
        try:
            with np.errstate(all="ignore"):
                return self._run(StatementInterpreter(invocation))
        except (TooLongError, RecursionError):
            return {port.name: _NOTHING for port in self.interface.outputs}

    def _run(self, machine: StatementInterpreter) -> dict[str, Values]:
        is_fragment = self.unit.stage is Stage.FRAGMENT
        variables = shader_interface.outputs_of(self.unit)
        for variable in variables if is_fragment else ():
            # Agreement on a target that nothing wrote must not count as evidence.
            if "inout" not in variable.qualifiers:
                machine.memory.declare(variable, filled(variable.type, UNDEFINED), machine.mask)
        for declaration in self.unit.declarations:
            machine.execute(declaration)
        machine.run_body(self.unit.main)

        outputs = {}
        for variable in variables:
            found = vectors_of(machine.memory.read(variable))
            for (name, _), vector in zip(variable.type.vectors(variable.name), found, strict=True):
                outputs[name] = vector if len(vector) == 4 else join([vector, _NOTHING])[:4]
        if shader_interface.DISCARDED in self.interface.outputs:
            outputs[shader_interface.DISCARDED.name] = machine.discarded.as_numbers()
        if is_fragment and machine.abandoned.possibly.any():
            # An abandoned pixel is wholly undefined, or a constant alpha would count as evidence.
            return {name: machine.abandoned.write(_NOTHING, outputs[name]) for name in outputs}
        return outputs


class NotConstantError(Exception):
    pass


class _NoHost(dict[str, Values]):
    """Constant expressions read no input, no parameter and no texture."""

    def __missing__(self, name: str) -> NoReturn:
        raise NotConstantError

    def sample(self, *_: object) -> NoReturn:
        raise NotConstantError


def without_host() -> Invocation:
    host = _NoHost()
    return Invocation(host, host.sample, host, Arithmetic(), 0)


def _defaults(unit: Unit) -> dict[Variable, str]:
    declarators = [each for declaration in unit.declarations for each in declaration.declarators]
    if not any(d.initializer and d.variable.storage is Storage.UNIFORM for d in declarators):
        return {}
    machine = StatementInterpreter(without_host())
    defaults = {}
    with np.errstate(all="ignore"):
        for each in declarators:
            variable, is_uniform = each.variable, each.variable.storage is Storage.UNIFORM
            if not each.initializer or not (is_uniform or "const" in variable.qualifiers):
                continue
            with suppress(NotConstantError):  # `check` reports it
                value = machine.evaluate(each.initializer)
                machine.memory.declare(variable, value, machine.mask)
                if is_uniform:
                    defaults[variable] = str([part.ravel().tolist() for part in vectors_of(value)])
    return defaults
