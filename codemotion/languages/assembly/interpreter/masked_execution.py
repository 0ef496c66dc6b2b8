"""Runs a program's branches and loops for many points at once, for the interpreter alone.

Points that are at the same instruction with the same call stack run together, under a mask. The
group at the earliest position runs first, so groups that diverged reconverge.
"""

from collections.abc import Sequence

import numpy as np

from codemotion.languages.assembly.control_flow import DEEPEST_CALL, ControlFlowGraph
from codemotion.languages.assembly.interpreter.machine import RegisterMachine
from codemotion.languages.assembly.opcodes import Form
from codemotion.languages.assembly.program import Instruction
from codemotion.verify import Values
from codemotion.verify.arithmetic import CLEAN, Mask

MOST_STEPS = 4096  # beyond one for each instruction; what still runs then has undefined results
_MOST_ITERATIONS = 255
_ZERO = np.zeros((1, 1, 1, 1), np.float32)

ProgramCounter = tuple[int, ...]  # the calls and pushes on the stack, then the next instruction


class MaskedExecutor:
    def __init__(self, instructions: Sequence[Instruction], machine: RegisterMachine) -> None:
        self._instructions = instructions
        self._machine = machine
        self._branches = ControlFlowGraph(instructions)
        self._waiting: dict[ProgramCounter, Mask] = {
            (self._branches.entry,): np.ones((1,) * 4, bool)
        }
        self._saved: dict[tuple[str, int, int], Values] = {}  # by use, position and stack depth
        self._undefined: Mask = np.zeros((1,) * 4, bool)

    def run(self) -> Mask:
        """Returns the points whose path through the program is undefined."""
        for _ in range(len(self._instructions) + MOST_STEPS):
            if not self._waiting:
                break
            pc = min(self._waiting)
            active = self._waiting.pop(pc)
            self._machine.active = None if active.all() else active
            if pc[-1] < len(self._instructions):
                self._step(pc[:-1], pc[-1], active)
        for active in self._waiting.values():
            self._mark_undefined(active)
        self._machine.active = None
        return self._undefined

    def _mark_undefined(self, points: Mask) -> None:
        self._undefined = self._undefined | points

    def _enqueue(self, pc: ProgramCounter, points: Mask) -> None:
        if points.any():
            self._waiting[pc] = points | self._waiting.get(pc, False)

    def _step(self, stack: ProgramCounter, at: int, active: Mask) -> None:
        instruction = self._instructions[at]
        name, following = instruction.opcode.name, (*stack, at + 1)
        if instruction.opcode.form is not Form.FLOW:
            self._machine.execute(instruction)
            self._enqueue(following, active)
        elif name in ("LOOP", "REP"):
            self._enter_loop(stack, at, active)
        elif name in ("ENDLOOP", "ENDREP"):
            self._repeat(stack, at, active)
        elif name in ("PUSHA", "POPA"):
            self._move_address(stack, at, active)
        elif name in ("ENDIF", "LABEL", "NOP"):
            self._enqueue(following, active)
        else:
            outcome = self._machine.is_taken(instruction)
            self._mark_undefined(active & np.isnan(outcome))
            holds = outcome[:, CLEAN] == 1
            jumps = ~holds if name.startswith("IF") else holds
            self._enqueue(following, active & ~jumps)
            self._jump(stack, at, active & jumps)

    def _jump(self, stack: ProgramCounter, at: int, points: Mask) -> None:
        instruction, partner = self._instructions[at], self._branches.partner
        name = instruction.opcode.name
        if name == "BRA":
            self._enqueue((*stack, self._branches.labels[instruction.label]), points)
        elif name == "CAL":
            if len(stack) < DEEPEST_CALL:
                self._enqueue((*stack, at, self._branches.labels[instruction.label]), points)
        elif name == "RET":
            if stack and self._instructions[stack[-1]].opcode.name == "CAL":
                self._enqueue((*stack[:-1], stack[-1] + 1), points)
            elif stack:
                self._mark_undefined(points)
        elif name.startswith("BRK"):
            self._save(("left", partner[at], len(stack)), _ZERO, points)
            self._enqueue((*stack, partner[partner[at]]), points)
        else:
            self._enqueue((*stack, partner[at] + 1), points)

    def _save(self, key: tuple[str, int, int], values: Values, points: Mask) -> None:
        self._saved[key] = np.where(points, values, self._saved.get(key, _ZERO))

    def _enter_loop(self, stack: ProgramCounter, at: int, active: Mask) -> None:
        instruction, depth = self._instructions[at], len(stack)
        control = self._machine.whole_numbers(instruction.operands[0])
        self._mark_undefined(active & np.isnan(control[:1]))
        count = np.minimum(control[:1, CLEAN], _MOST_ITERATIONS)
        self._save(("left", at, depth), count, active)
        if counter := instruction.destination:
            self._save(("outer", at, depth), self._machine.fetch(counter.register), active)
            self._save(("step", at, depth), control[2:3], active)
            self._machine.store(counter, control[1:2], None)
        self._enqueue((*stack, at + 1), active & (count > 0))
        self._enqueue((*stack, self._branches.partner[at]), active & ~(count > 0))

    def _repeat(self, stack: ProgramCounter, at: int, active: Mask) -> None:
        start, depth = self._branches.partner[at], len(stack)
        left = self._saved["left", start, depth] - 1
        self._save(("left", start, depth), left, active)
        if counter := self._instructions[start].destination:
            stepped = self._machine.fetch(counter.register) + self._saved["step", start, depth]
            outer = self._saved["outer", start, depth]
            self._machine.store(counter, np.where(left > 0, stepped, outer), None)
        self._enqueue((*stack, start + 1), active & (left > 0))
        self._enqueue((*stack, at + 1), active & ~(left > 0))

    def _move_address(self, stack: ProgramCounter, at: int, active: Mask) -> None:
        instruction, machine = self._instructions[at], self._machine
        if instruction.destination is None and len(stack) < DEEPEST_CALL:
            address = machine.fetch(instruction.operands[0].register)
            self._save(("pushed", at, len(stack)), address, active)
            self._enqueue((*stack, at, at + 1), active)
        elif instruction.destination and stack and not self._instructions[stack[-1]].label:
            address = self._saved["pushed", stack[-1], len(stack) - 1]
            machine.store(instruction.destination, address, machine.enabled(instruction))
            self._enqueue((*stack[:-1], at + 1), active)
        else:
            self._mark_undefined(active)
