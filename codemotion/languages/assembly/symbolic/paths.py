"""Follows every path through a program's branches, calls and loops.

Where two paths meet, each register selects between its two values. Calls are inlined, and every
loop is a recurrence (ir/loops.py).
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import reduce
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values
from codemotion.ir.loops import Recurrence
from codemotion.languages.assembly.control_flow import DEEPEST_CALL, ControlFlowGraph
from codemotion.languages.assembly.opcodes import XYZW, Form, X, Y, Z
from codemotion.languages.assembly.program import AssemblyProgram, Instruction
from codemotion.languages.assembly.symbolic.registers import State, SymbolicRegisters
from codemotion.proof import CannotModelError

_RETURN = -1  # as the target of a jump
_MOST_REVISITS = 100_000  # steps, beyond one for each instruction


class _GuardedPath(NamedTuple):
    guard: Node  # 1 where this path is taken, in the current iteration of the innermost loop
    state: State


_Exits = dict[int, _GuardedPath]  # by the position that each leads to


class PathExplorer:
    def __init__(
        self, program: AssemblyProgram, graph: Graph, registers: SymbolicRegisters
    ) -> None:
        self.feedback: dict[Node, Values] = {}
        self._graph = graph
        self._registers = registers
        self._instructions = instructions = program.instructions
        self._end = len(instructions)
        self._branches = branches = ControlFlowGraph(instructions)
        # For each label that begins a loop, the last branch back to it.
        self._latches = {
            branches.labels[each.label]: at
            for at, each in enumerate(instructions)
            if each.opcode.name == "BRA" and branches.labels[each.label] < at
        }
        self._steps_left = self._end + _MOST_REVISITS
        self._calls = self._loops = 0
        self._true = graph.constant(1)

    def run(self) -> State:
        exits = self._region(range(self._end), self._branches.entry, _GuardedPath(self._true, {}))
        if not exits:
            raise CannotModelError("it never ends")
        return reduce(self._merged, exits.values()).state

    def _region(self, inside: range, start: int, path: _GuardedPath) -> _Exits:
        """Runs until control leaves the region. The path at the earliest position runs first."""
        waiting: _Exits = {}
        exits: _Exits = {}
        (waiting if start in inside else exits)[start] = path
        while waiting:
            at = min(waiting)
            for target, arrival in self._step(at, waiting.pop(at)):
                if not arrival.guard.equals(0):
                    paths = waiting if target in inside else exits
                    paths[target] = (
                        self._merged(paths[target], arrival) if target in paths else arrival
                    )
        return exits

    def _merged(self, a: _GuardedPath, b: _GuardedPath) -> _GuardedPath:
        """At most one of the two is taken, so their guards add."""
        held, state = self._registers.held, {}
        for cell in {**a.state, **b.state}:
            values = held(a.state, cell), held(b.state, cell)
            state[cell] = self._graph.apply(ops.SELECT, a.guard, *values)
        return _GuardedPath(self._graph.add(a.guard, b.guard), state)

    def _step(self, at: int, path: _GuardedPath) -> Iterable[tuple[int, _GuardedPath]]:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise CannotModelError("its branches and calls are too tangled to follow")
        instruction = self._instructions[at]
        name = instruction.opcode.name
        if instruction.opcode.form is not Form.FLOW:
            self._registers.execute(instruction, path.state)
        elif name in ("PUSHA", "POPA"):
            raise CannotModelError("it keeps addresses on the call stack")
        elif name in ("LOOP", "REP"):
            return self._counted_loop(at, path)
        elif at in self._latches:
            body = range(at + 1, self._latches[at] + 1)
            return self._loop(at, path, lambda each: self._region(body, at + 1, each)).items()
        elif name not in ("ENDIF", "LABEL", "NOP"):
            return self._branch(at, instruction, path)
        return [(at + 1, path)]

    def _split(self, path: _GuardedPath, test: Node) -> list[_GuardedPath]:
        """Where the test holds, and where it does not."""
        tests = test, self._graph.apply(ops.NOT, test)
        return [
            _GuardedPath(self._graph.apply(ops.AND, path.guard, t), dict(path.state)) for t in tests
        ]

    def _branch(
        self, at: int, branch: Instruction, path: _GuardedPath
    ) -> Iterator[tuple[int, _GuardedPath]]:
        name, partner, labels = branch.opcode.name, self._branches.partner, self._branches.labels
        holds, fails = self._split(path, self._registers.is_taken(branch, path.state))
        taken, passed = (fails, holds) if name.startswith("IF") else (holds, fails)
        yield at + 1, passed
        if name == "BRA":
            yield labels[branch.label], taken
        elif name == "RET":
            yield _RETURN, taken
        elif name != "CAL":
            yield partner[partner[at] if name.startswith("BRK") else at] + 1, taken
        elif self._calls == DEEPEST_CALL:
            yield self._end, taken
        elif not taken.guard.equals(0):
            self._calls += 1
            exits = self._region(range(self._end), labels[branch.label], taken)
            self._calls -= 1
            yield from ((at + 1 if to == _RETURN else to, each) for to, each in exits.items())

    def _counted_loop(self, at: int, path: _GuardedPath) -> Iterator[tuple[int, _GuardedPath]]:
        graph, registers, end = self._graph, self._registers, self._branches.partner[at]
        instruction = self._instructions[at]
        control = registers.operand(instruction, 0, path.state, XYZW)
        left = ("iterations left", self._loops)
        counter = instruction.destination and (instruction.destination.register.name, X)
        strides, outer = {left: graph.constant(-1)}, {}
        path.state[left] = graph.apply(ops.FLOOR, control[X])
        if counter:
            outer[counter] = registers.held(path.state, counter)
            path.state[counter], strides[counter] = control[Y], control[Z]

        def iterate(start: _GuardedPath) -> _Exits:
            goes_on = graph.apply(ops.LESS, graph.constant(0), start.state[left])
            entering, done = self._split(start, goes_on)
            exits = self._region(range(at + 1, end), at + 1, entering)
            exits[end + 1] = self._merged(done, exits[end + 1]) if end + 1 in exits else done
            if again := exits.get(end):
                again.state.update({c: graph.add(again.state[c], n) for c, n in strides.items()})
            return exits

        for target, leaving in self._loop(end, path, iterate).items():
            del leaving.state[left]
            leaving.state.update(outer)
            yield target, leaving

    def _loop(
        self, again: int, path: _GuardedPath, iterate: Callable[[_GuardedPath], _Exits]
    ) -> _Exits:
        """An iteration that ends at `again` is followed by another."""
        graph, held = self._graph, self._registers.held
        key, changing = self._steps_left, dict[Hashable, Node]()
        self._loops += 1
        while True:  # until every register that an iteration changes has a running value
            recurrence = Recurrence(graph, self._loops - 1, key, changing)
            state = path.state | recurrence.running
            exits = iterate(_GuardedPath(self._true, dict(state)))
            following = exits.pop(again, _GuardedPath(self._true, state)).state
            changed = [
                c for c in following if c not in changing and following[c] is not held(state, c)
            ]
            if not changed:
                break
            changing |= {cell: held(path.state, cell) for cell in changed}
        self._loops -= 1
        stop = reduce(graph.add, (each.guard for each in exits.values()), graph.constant(0))
        results = (value for each in exits.values() for value in (each.guard, *each.state.values()))
        recurrence.close(results, self.feedback, path.state.values())
        self.feedback.update((value, (following[c],)) for c, value in recurrence.running.items())
        return {
            target: _GuardedPath(
                graph.apply(ops.AND, path.guard, recurrence.last(stop, guard))
                if len(exits) > 1
                else path.guard,
                {cell: recurrence.last(stop, value) for cell, value in state.items()},
            )
            for target, (guard, state) in exits.items()
        }
