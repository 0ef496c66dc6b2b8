"""Runs statements symbolically.

Both arms of a branch are run, and each variable then selects between its two values by the
condition; a `return` or `break` likewise joins the others at its destination. Calls are inlined.
A loop is unrolled while its condition is a constant. Otherwise whatever it assigns becomes unknown,
and one pass over its body stands for every iteration.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Values
from codemotion.ir.operations import Operation
from codemotion.ir.sites import WorkKind
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.effects import FRAGMENT_FATE, is_written_back
from codemotion.languages.glsl.lowering.expressions import Evaluator, State
from codemotion.languages.glsl.lowering.trace import Frame, Reading, Run, Scalar, Trace, Value
from codemotion.languages.glsl.tree import Expression, Storage, Unit, Variable
from codemotion.source import Span
from codemotion.source.limits import MAX_TRACED_VALUES, MAX_UNROLLED_ITERATIONS


class _Path(NamedTuple):
    guard: Scalar  # true where it is the one taken, given that the function was entered
    state: State


@dataclass
class _Exits:
    """The paths that are waiting at the end of a function, a loop or an iteration."""

    returns: list[_Path] = field(default_factory=list)
    breaks: list[_Path] = field(default_factory=list)
    continues: list[_Path] = field(default_factory=list)

    def count(self) -> int:
        return len(self.returns) + len(self.breaks) + len(self.continues)


class Executor(Evaluator):
    """Runs exactly the text of one configuration."""

    def __init__(self, graph: Graph, initial: Callable[[Variable], Values]) -> None:
        """`initial` gives the value of a variable that the shader has not assigned."""
        super().__init__(graph, initial)
        self.is_reachable = True
        self._guard = self._true = Scalar(graph.constant(1))
        self._callers: list[Scalar] = []  # the guards under which the running calls were made
        self._exits = _Exits()
        self._function: tree.Function | None = None

    def run(self, unit: Unit) -> Trace:
        for declaration in unit.declarations:
            self.execute(declaration)
        self.invoke(unit.main)
        if self.is_reachable:
            outputs = (each for each in unit.variables if each.storage is Storage.OUTPUT)
            self.trace.outputs = {each: self.state[each] for each in outputs if each in self.state}
        return self.trace

    def execute(self, statement: tree.Statement | None) -> Value:
        match statement if self.is_reachable else None:
            case tree.Declaration(declarators):
                for each in declarators:
                    if each.initializer and each.variable.storage is not Storage.UNIFORM:
                        self.state[each.variable] = self.copy(each.initializer)
                    else:
                        self.state.pop(each.variable, None)
            case tree.Evaluate(expression) if expression:
                self.evaluate(expression)
            case tree.Block(statements):
                for inner in statements:
                    self.execute(inner)
            case tree.If(condition, then, otherwise):
                self.choose(condition, lambda: self.execute(then), lambda: self.execute(otherwise))
            case tree.Loop() as loop:
                self._loop(loop)
            case tree.Switch() as switch:
                self._switch(switch)
            case tree.Jump() as jump:
                self._jump(jump)
        return ()

    def _jump(self, jump: tree.Jump) -> None:
        if jump.value:
            self.state[self._function] = self.copy(jump.value)
        if jump.keyword == "discard":
            self.trace.must_run(jump.span, WorkKind.KILL, [(*self._callers, self._guard)], 1)
        elif self.is_reachable:
            exits = self._exits
            waiting = {"return": exits.returns, "break": exits.breaks, "continue": exits.continues}
            waiting[jump.keyword].append(_Path(self._guard, dict(self.state)))
        self.is_reachable = False

    def _logic(self, span: Span, op: Operation, *args: Scalar) -> Scalar:
        node = self._graph.apply(op, *(arg.node for arg in args))
        return self.trace.compute(span, [node], [Reading(None, (), args)], 0)[0]

    def choose(
        self, condition: Expression, if_true: Callable[[], Value], if_false: Callable[[], Value]
    ) -> Value:
        (test,), span = self.evaluate(condition), condition.span
        if test.node.is_exact_constant or not self.is_reachable:
            return if_false() if test.node.equals(0) else if_true()
        guard, state, exits, ends = self._guard, self.state, self._exits.count(), []
        for arm, taken in ((if_true, test), (if_false, self._logic(span, ops.NOT, test))):
            self.state, self.is_reachable = dict(state), True
            self._guard = self._logic(span, ops.AND, guard, taken)
            self.state[condition] = result = arm()
            if self.is_reachable:
                ends.append(_Path(self._guard, self.state))
        self._join(span, ends, selector=test)
        if self._exits.count() == exits:
            self._guard = guard
        return self.state.pop(condition, result)

    def _join(self, span: Span, paths: Sequence[_Path], selector: Scalar | None = None) -> None:
        self.is_reachable = bool(paths)
        if paths:
            self._guard, self.state = paths[-1]
        for guard, state in reversed(paths[:-1]):
            self.spent += len(state)
            for key in {**state, **self.state}:
                if state.get(key) != self.state.get(key):
                    self.state[key] = self._selected(span, selector or guard, key, state)
            self._guard = self._logic(span, ops.OR, guard, self._guard)

    def _selected(self, span: Span, test: Scalar, key: object, other: State) -> Value:
        """The value in `other` if the test holds, and the present one if not."""
        if isinstance(key, Variable):
            unassigned = tuple(map(Scalar, self._initial(key)))
        else:
            unassigned = other.get(key) or self.state[key]
        a, b = other.get(key, unassigned), self.state.get(key, unassigned)
        differing = [at for at in range(len(a)) if a[at] != b[at]]
        nodes = (
            self._graph.apply(ops.SELECT, test.node, a[at].node, b[at].node) for at in differing
        )
        sources = [(test,), *(tuple(value[at] for at in differing) for value in (a, b))]
        chosen = self.trace.compute(span, nodes, [Reading(None, (), each) for each in sources])
        merged = dict(enumerate(b)) | dict(zip(differing, chosen, strict=True))
        return tuple(merged.values())

    def call(self, call: tree.Call) -> Value:
        function, passed, results = call.function, {}, []
        for parameter, argument in zip(function.parameters, call.arguments, strict=True):
            if not is_written_back(parameter):
                passed[parameter] = self.copy(argument)
                continue
            results.append((parameter, argument, place := self.locate(argument)))
            if "inout" in parameter.qualifiers:
                passed[parameter] = self.fetch(argument, place)
        self.state.update(passed.items())
        outer = self.frames
        self.trace.runs.append(Run(call, outer))
        self.frames = (*outer, Frame(self.trace.runs[-1]))
        returned = self.invoke(function)
        self.frames = outer
        for parameter, argument, place in results:
            self.store(argument, place, self.load(parameter))
        for parameter in function.parameters:
            self.state.pop(parameter, None)
        return returned

    def invoke(self, function: tree.Function) -> Value:
        outer, known = (self._guard, self._exits, self._function), set(self.state)
        self._callers.append(self._guard)
        self._guard, self._exits, self._function = self._true, _Exits(), function
        self.execute(function.body)
        self._join(function.span, [*self._exits.returns, *self._here()])
        self._guard, self._exits, self._function = outer
        self._callers.pop()
        for key in self.state.keys() - known:
            if isinstance(key, Variable) and key.storage is Storage.LOCAL:
                del self.state[key]
        garbage = (Scalar(self._graph.node(ops.UNDEFINED)),) * function.returns.size
        return self.state.pop(function, garbage)

    def _here(self) -> list[_Path]:
        return [_Path(self._guard, self.state)] if self.is_reachable else []

    def _loop(self, loop: tree.Loop) -> None:
        self.execute(loop.start)
        if not self.is_reachable:
            return
        outer, frames, guard, state = self._exits, self.frames, self._guard, dict(self.state)
        returns = len(outer.returns)
        self.trace.runs.append(run := Run(loop, frames))
        mark, self._exits = self.trace.mark(), _Exits(outer.returns)
        if self._unroll(loop, run):
            self._join(loop.span, [*self._exits.breaks, *self._here()])
        else:
            self.trace.roll_back(mark)
            del outer.returns[returns:]
            self.frames, self._guard, self.state, self.is_reachable = frames, guard, state, True
            self._exits = _Exits(outer.returns)
            self._in_ignorance(loop, [lambda: self._any_iteration(loop)])
        self._exits, self.frames = outer, frames
        if len(outer.returns) == returns:
            self._guard = guard

    def _unroll(self, loop: tree.Loop, run: Run) -> bool:
        counters = self._effects.writes(loop.step) if loop.step else frozenset()
        counter, counts = next(iter(counters)) if len(counters) == 1 else None, []
        for iteration in range(MAX_UNROLLED_ITERATIONS + 1):
            if self.spent > MAX_TRACED_VALUES // 2:
                break
            counts.append([scalar.node for scalar in self.load(counter)] if counter else [])
            if self.is_reachable and loop.condition and (iteration or loop.tests_first):
                test = self.evaluate(loop.condition)[0].node
                if not test.is_exact_constant:
                    break
                if test.equals(0):
                    if all(len(count) == 1 and count[0].is_exact_constant for count in counts):
                        run.counter, run.counts = counter, [count[0].data.value for count in counts]
                    return True
            if not self.is_reachable:
                return True
            self.frames = (*run.frames, Frame(run, iteration))
            self._iterate(loop)
        return False

    def _iterate(self, loop: tree.Loop) -> None:
        self.execute(loop.body)
        self._join(loop.span, [*self._exits.continues, *self._here()])
        self._exits.continues.clear()
        if self.is_reachable and loop.step:
            self.evaluate(loop.step)

    def _any_iteration(self, loop: tree.Loop) -> None:
        for is_first in (True, False):
            if self.is_reachable and loop.condition and is_first == loop.tests_first:
                self.trace.must_run(
                    loop.span, WorkKind.ARITHMETIC, [self.evaluate(loop.condition)], 0
                )
            if is_first:
                self._iterate(loop)

    def _switch(self, switch: tree.Switch) -> None:
        selector, outer = self.evaluate(switch.selector), self._exits
        self._exits = _Exits(outer.returns, continues=outer.continues)
        cases = {s.label: at for at, s in enumerate(switch.statements) if isinstance(s, tree.Case)}

        def runner(start: int, end: int | None) -> Callable[[], object]:
            return lambda: [self.execute(each) for each in switch.statements[start:end]]

        if selector[0].node.is_exact_constant:
            chosen = cases.get(int(selector[0].node.data.value), cases.get(None))
            runner(len(switch.statements) if chosen is None else chosen, None)()
            self._join(switch.span, [*self._exits.breaks, *self._here()])
        else:
            self.trace.must_run(switch.span, WorkKind.ARITHMETIC, [selector], 1)
            starts = sorted(cases.values())
            self._in_ignorance(switch, list(map(runner, starts, [*starts[1:], None])))
        self._exits = outer

    def _in_ignorance(self, whole: tree.Statement, parts: Sequence[Callable[[], object]]) -> None:
        """Runs each part once, not knowing how often or in what order they really run.

        What the statement assigns is unknown before each part and after all. Every value that it
        takes may reach a step in a later iteration, so its bits are kept.
        """
        assigned = sorted(
            self._effects.writes(whole) - {FRAGMENT_FATE}, key=lambda v: (v.name, v.span or ())
        )
        guard, entry = self._guard, self.state

        def keep(state: State) -> None:
            values = [state[variable] for variable in assigned if variable in state]
            self.trace.must_run(whole.span, WorkKind.ARITHMETIC, values, 0)

        def forget() -> None:
            self.state, self.is_reachable = dict(entry), True
            self.state.update((v, self.unknown(whole, v.type.size, [])) for v in assigned)
            self._guard = self._logic(whole.span, ops.AND, guard, self.unknown(whole, 1, [])[0])

        keep(entry)
        for part in parts:
            forget()
            part()
            for path in (*self._here(), *self._exits.breaks):
                keep(path.state)
                self.trace.must_run(whole.span, WorkKind.ARITHMETIC, [(path.guard,)], 0)
            self._exits.breaks.clear()
        forget()
