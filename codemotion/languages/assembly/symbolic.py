"""Describes an assembly program for the proof, by running it symbolically just as it was read.

Every way through the branches is followed. Where two meet, each register selects between its two
values. Calls are inlined, and every loop is a recurrence (ir/loops.py). No analysis of the
optimizer's is used: nothing is taken to be dead, and no write is taken to be the only one.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import reduce
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values
from codemotion.ir.loops import Recurrence
from codemotion.languages.assembly import ports
from codemotion.languages.assembly.branches import DEEPEST_CALL, Branches
from codemotion.languages.assembly.opcodes import XYZW, Form, X, Y, Z
from codemotion.languages.assembly.program import Fog, Instruction, Program, Role
from codemotion.languages.assembly.symbolic_registers import Registers, State
from codemotion.proof import DISCARD, CannotModelError, DeclaredInterface, SymbolicStage
from codemotion.source import Stage
from codemotion.verify import Kind

_RETURN = -1  # as the target of a jump
_MOST_REVISITS = 100_000  # steps, beyond one for each instruction
_PASSED_ON = (Role.COLOR, Role.BACK_COLOR, Role.TEXCOORD, Role.GENERIC, Role.FOG)


class _Path(NamedTuple):
    guard: Node  # 1 where it is the one taken, given that the innermost loop's iteration began
    state: State


_Exits = dict[int, _Path]  # by the position that each leads to


def symbolic_stage(program: Program, graph: Graph) -> SymbolicStage:
    registers = Registers(program, graph)
    control = _Control(program, graph, registers)
    state = control.run()
    outputs, links, fixed = {}, dict[Hashable, Node](), {DISCARD[0]}
    for port in ports.describe(program).outputs:
        if port.kind is Kind.KILL or not (register := registers.outputs.get(port.name)):
            continue
        assert register.semantic
        for lane in port.lanes:
            if value := state.get((port.name, lane)):
                outputs[port.name, lane] = links[register.semantic, lane] = value
        role = register.semantic.role
        if role not in _PASSED_ON or (role is Role.FOG and program.dialect.has_fixed_fog):
            fixed.add(port.name)
    if program.stage is Stage.FRAGMENT:
        outputs[DISCARD] = registers.held(state, DISCARD)
        if program.options.fog:
            outputs["the fog distance", X] = registers.read(state, ports.FOG_COORDINATE, X)
    return SymbolicStage(
        outputs,
        frozenset(fixed),
        control.feedback,
        _declarations(program),
        links,
        registers.varyings,
        clamps_colors=program.dialect.clamps_colors,
    )


def _declarations(program: Program) -> DeclaredInterface:
    options = (
        f"the option {name}{f' {value.name}' if isinstance(value, Fog) else ''}"
        for name, value in vars(program.options).items()
        if value
    )
    usages = program.dialect.attribute_usages()
    attributes = {f"attribute {name}": usage for name, usage in usages.items()}
    symbols = (symbol for each in program.declarations for symbol in each.symbols)
    parameters = {f"parameter {each.name}": each.initial for each in symbols if each.initial}
    return DeclaredInterface(attributes | parameters, required=frozenset(options))


class _Control:
    def __init__(self, program: Program, graph: Graph, registers: Registers) -> None:
        self.feedback: dict[Node, Values] = {}
        self._graph = graph
        self._registers = registers
        self._instructions = instructions = program.instructions
        self._end = len(instructions)
        self._branches = branches = Branches(instructions)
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
        exits = self._region(range(self._end), self._branches.entry, _Path(self._true, {}))
        if not exits:
            raise CannotModelError("it never ends")
        return reduce(self._merged, exits.values()).state

    def _region(self, inside: range, start: int, path: _Path) -> _Exits:
        """Runs until control leaves the region. Paths that are further behind go first."""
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

    def _merged(self, a: _Path, b: _Path) -> _Path:
        held, state = self._registers.held, {}
        for cell in {**a.state, **b.state}:
            values = held(a.state, cell), held(b.state, cell)
            state[cell] = self._graph.apply(ops.SELECT, a.guard, *values)
        return _Path(self._graph.add(a.guard, b.guard), state)  # at most one of the two is taken

    def _step(self, at: int, path: _Path) -> Iterable[tuple[int, _Path]]:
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

    def _split(self, path: _Path, test: Node) -> list[_Path]:
        """Where the test holds, and where it does not."""
        tests = test, self._graph.apply(ops.NOT, test)
        return [_Path(self._graph.apply(ops.AND, path.guard, t), dict(path.state)) for t in tests]

    def _branch(self, at: int, branch: Instruction, path: _Path) -> Iterator[tuple[int, _Path]]:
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

    def _counted_loop(self, at: int, path: _Path) -> Iterator[tuple[int, _Path]]:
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

        def iterate(start: _Path) -> _Exits:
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

    def _loop(self, again: int, path: _Path, iterate: Callable[[_Path], _Exits]) -> _Exits:
        """An iteration that ends at `again` is followed by another."""
        graph, held = self._graph, self._registers.held
        key, changing = self._steps_left, dict[Hashable, Node]()
        self._loops += 1
        while True:  # until every register that an iteration changes has a running value
            recurrence = Recurrence(graph, self._loops - 1, key, changing)
            state = path.state | recurrence.running
            exits = iterate(_Path(self._true, dict(state)))
            following = exits.pop(again, _Path(self._true, state)).state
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
            target: _Path(
                graph.apply(ops.AND, path.guard, recurrence.last(stop, guard))
                if len(exits) > 1
                else path.guard,
                {cell: recurrence.last(stop, value) for cell, value in state.items()},
            )
            for target, (guard, state) in exits.items()
        }
