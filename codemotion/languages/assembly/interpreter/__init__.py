"""Runs a parsed assembly program on arrays, for the verifier.

It works on the instructions as they were read and shares nothing with the optimizer's value graph,
so a fault there cannot approve itself.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from codemotion.languages.assembly.control_flow import is_straight_line
from codemotion.languages.assembly.inputs_outputs import KILLED, interface_of
from codemotion.languages.assembly.interpreter.machine import RegisterMachine
from codemotion.languages.assembly.interpreter.masked_execution import MaskedExecutor
from codemotion.languages.assembly.interpreter.thresholds import find_thresholds
from codemotion.languages.assembly.program import AssemblyProgram, RegFile
from codemotion.verify import Invocation, Kind, Values
from codemotion.verify.arithmetic import NAN


class Interpreter:
    """A program as the verifier's `Executable`."""

    def __init__(self, program: AssemblyProgram) -> None:
        self.program = program
        self.interface = replace(interface_of(program), thresholds=find_thresholds(program))
        self._last_uses = _last_uses(program)

    def run(self, invocation: Invocation) -> Mapping[str, Values]:
        machine = RegisterMachine(self.program, invocation)
        undefined = None
        with np.errstate(all="ignore"):
            if is_straight_line(self.program.instructions):
                for index, instruction in enumerate(self.program.instructions):
                    machine.execute(instruction)
                    for name in self._last_uses.get(index, ()):
                        machine.registers.pop(name, None)
            else:
                undefined = MaskedExecutor(self.program.instructions, machine).run()
            if self.program.options.position_invariant:
                machine.transform_position()
            for port in self.interface.outputs:
                if self.program.options.fog and port.kind is Kind.TARGET:
                    machine.apply_fog(port.name, self.program.options.fog)
        outputs = {
            port.name: machine.killed if port is KILLED else machine.output(port.name)
            for port in self.interface.outputs
        }
        if undefined is not None and undefined.any():
            return {name: np.where(undefined, NAN, each) for name, each in outputs.items()}
        return outputs


def _last_uses(program: AssemblyProgram) -> Mapping[int, list[str]]:
    """The temporaries to free after each instruction; a long program may have thousands."""
    last = {
        use.register.name: index
        for index, instruction in enumerate(program.instructions)
        for use in (*instruction.operands, instruction.destination)
        if use and use.register.file is RegFile.TEMPORARY
    }
    freed = defaultdict(list)
    for name, index in last.items():
        freed[index].append(name)
    return freed
