"""Runs a parsed assembly program on arrays, for the verifier.

It works on the instructions as they were read and shares nothing with the optimizer's value graph,
so a fault there cannot approve itself.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from codemotion.languages.assembly import ports
from codemotion.languages.assembly.branches import is_plain
from codemotion.languages.assembly.machine import RegisterMachine
from codemotion.languages.assembly.program import (
    File,
    Program,
)
from codemotion.languages.assembly.threads import Threads
from codemotion.languages.assembly.thresholds import find_thresholds
from codemotion.verify import Invocation, Kind, Values
from codemotion.verify.arithmetic import NAN


class Interpreter:
    """A program as the verifier's `Executable`."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.interface = replace(ports.describe(program), thresholds=find_thresholds(program))
        self._last_uses = _last_uses(program)

    def run(self, invocation: Invocation) -> Mapping[str, Values]:
        machine = RegisterMachine(self.program, invocation)
        lost = None
        with np.errstate(all="ignore"):
            if is_plain(self.program.instructions):
                for index, instruction in enumerate(self.program.instructions):
                    machine.execute(instruction)
                    for name in self._last_uses.get(index, ()):
                        machine.registers.pop(name, None)
            else:
                lost = Threads(self.program.instructions, machine).run()
            if self.program.options.position_invariant:
                machine.transform_position()
            for port in self.interface.outputs:
                if self.program.options.fog and port.kind is Kind.TARGET:
                    machine.apply_fog(port.name, self.program.options.fog)
        outputs = {
            port.name: machine.killed if port is ports.KILLED else machine.output(port.name)
            for port in self.interface.outputs
        }
        if lost is not None and lost.any():
            return {name: np.where(lost, NAN, each) for name, each in outputs.items()}
        return outputs


def _last_uses(program: Program) -> Mapping[int, list[str]]:
    """The temporaries to free after each instruction; a long program may have thousands."""
    last = {
        use.register.name: index
        for index, instruction in enumerate(program.instructions)
        for use in (*instruction.operands, instruction.destination)
        if use and use.register.file is File.TEMPORARY
    }
    freed = defaultdict(list)
    for name, index in last.items():
        freed[index].append(name)
    return freed
