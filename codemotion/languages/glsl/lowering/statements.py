"""Runs statements symbolically.

Both arms of a branch are run, and each variable then selects between its two values by the
condition; a `return` or `break` likewise joins the others at its destination. Calls are inlined.
A loop is unrolled while its condition is a constant. Any other becomes a recurrence (ir/loops.py),
in which one pass over the body stands for every iteration.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values
from codemotion.ir.loops import Recurrence, dependencies
from codemotion.ir.operations import Operation
from codemotion.ir.sites import WorkKind
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.expressions import ExpressionTracer, State
from codemotion.languages.glsl.lowering.trace import (
    Activation,
    Frame,
    OperandRead,
    Scalar,
    Trace,
    Value,
    nodes_of,
)
from codemotion.languages.glsl.side_effects import DISCARD_FLAG, is_written_back
from codemotion.languages.glsl.tree import Expression, Storage, Unit, Variable
from codemotion.source import Span
from codemotion.source.limits import MAX_TRACED_VALUES, MAX_UNROLLED_ITERATIONS

_UNROLLING_BUDGET = MAX_TRACED_VALUES // 2
_ESTIMATE_COST_AFTER = 2000  # values computed in one loop


class _Edge(NamedTuple):
    """A control-flow edge that is waiting to be joined with others."""

    guard: Scalar  # true where it is the one taken, given that the function was entered
    state: State


@dataclass
class _Exits:
    """The paths that are waiting at the end of a function, a loop or an iteration."""

    returns: list[_Edge] = field(default_factory=list)
    breaks: list[_Edge] = field(default_factory=list)
    continues: list[_Edge] = field(default_factory=list)

    def count(self) -> int:
        return len(self.returns) + len(self.breaks) + len(self.continues)


class StatementTracer(ExpressionTracer):
    """Runs exactly the text of one configuration."""

    def __init__(self, graph: Graph, initial: Callable[[Variable], Values]) -> None:
        """`initial` gives the value of a variable that the shader has not assigned."""
        super().__init__(graph, initial)
        self.is_reachable = True
        self.oversized_loops = 0  # those that stayed loops only because of what they would cost
        self._guard = self._true = Scalar(graph.constant(1))
        self._callers: list[Scalar] = []  # the guards under which the running calls were made
        self._exits = _Exits()
        self._function: tree.Function | None = None
        self._depth = 0  # of loops that are not unrolled

    def run(self, unit: Unit) -> Trace:
        for declaration in unit.declarations:
            self.execute(declaration)
        self.invoke(unit.main)
        if self.is_reachable:
            outputs = (each for each in unit.variables if each.storage is Storage.OUTPUT)
            self.trace.outputs = {each: self.state[each] for each in outputs if each in self.state}
        if feedback := self.trace.feedback:
            results = (node for value in self.trace.outputs.values() for node in nodes_of(value))
            live = dependencies([*results, *self.trace.discards, *self.trace.exact], feedback)
            self.trace.feedback = {node: feedback[node] for node in live if node in feedback}
        return self.trace

    def execute(self, statement: tree.Statement | None) -> Value:
        match statement if self.is_reachable else None:
            case tree.Evaluate() as evaluation:
                if evaluation.expression:
                    self.evaluate(evaluation.expression)
            case tree.Declaration() as declaration:
                for each in declaration.declarators:
                    if each.initializer and each.variable.storage is not Storage.UNIFORM:
                        self.state[each.variable] = self.copy(each.initializer)
                    else:
                        self.state.pop(each.variable, None)
            case tree.Block() as block:
                for inner in block.statements:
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
            guards = (*self._callers, self._guard)
            self.trace.must_run(jump.span, WorkKind.KILL, guards, 1)
            self.trace.exact += (tests := nodes_of(guards))
            self.trace.discards.append(reduce(partial(self._graph.apply, ops.AND), tests))
        elif self.is_reachable:
            exits = self._exits
            waiting = {"return": exits.returns, "break": exits.breaks, "continue": exits.continues}
            waiting[jump.keyword].append(_Edge(self._guard, dict(self.state)))
        self.is_reachable = False

    def _logic(self, span: Span, op: Operation, *args: Scalar) -> Scalar:
        node = self._graph.apply(op, *(arg.node for arg in args))
        return self.trace.compute(span, [node], [OperandRead(args)], 0)[0]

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
                ends.append(_Edge(self._guard, self.state))
        self._join(span, ends, selector=test)
        if self._exits.count() == exits:
            self._guard = guard
        return self.state.pop(condition, result)

    def _join(self, span: Span, paths: Sequence[_Edge], selector: Scalar | None = None) -> None:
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
        chosen = self.trace.compute(span, nodes, [OperandRead(each) for each in sources])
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
        self.trace.runs.append(Activation(call, outer))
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
        self._join(function.span, [*self._exits.returns, *self._current_path()])
        self._guard, self._exits, self._function = outer
        self._callers.pop()
        for key in self.state.keys() - known:
            if isinstance(key, Variable) and key.storage is Storage.LOCAL:
                del self.state[key]
        undefined = (Scalar(self._graph.node(ops.UNDEFINED)),) * function.returns.size
        return self.state.pop(function, undefined)

    def _current_path(self) -> list[_Edge]:
        return [_Edge(self._guard, self.state)] if self.is_reachable else []

    def _loop(self, loop: tree.Loop) -> None:
        self.execute(loop.start)
        if not self.is_reachable:
            return
        outer, frames, guard, state = self._exits, self.frames, self._guard, dict(self.state)
        returns = len(outer.returns)
        self.trace.runs.append(run := Activation(loop, frames))
        mark, self._exits = self.trace.mark(), _Exits(outer.returns)
        if self._unroll(loop, run):
            self._join(loop.span, [*self._exits.breaks, *self._current_path()])
        else:
            self.trace.roll_back(mark)
            del outer.returns[returns:]
            self.frames, self._guard, self.state, self.is_reachable = frames, guard, state, True
            outer.returns += self._run_as_recurrence(loop)
        self._exits, self.frames = outer, frames
        if len(outer.returns) == returns:
            self._guard = guard

    def _unroll(self, loop: tree.Loop, run: Activation) -> bool:
        counters = self._effects.writes(loop.step) if loop.step else frozenset()
        counter, counts = next(iter(counters)) if len(counters) == 1 else None, []
        start: int | None = self.spent
        for iteration in range(MAX_UNROLLED_ITERATIONS + 1):
            if start is not None and self.spent - start > _ESTIMATE_COST_AFTER:
                if self._is_too_long_to_unroll(loop, iteration, (self.spent - start) // iteration):
                    break
                start = None
            if self.spent > _UNROLLING_BUDGET:
                self.oversized_loops += 1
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

    def _is_too_long_to_unroll(self, loop: tree.Loop, done: int, cost: int) -> bool:
        """Whether the rest of the iterations, at `cost` each, would be too many or too costly.

        The condition and the step are run without the body, if that cannot affect them.
        """
        header = [part for part in (loop.condition, loop.step) if part]
        nodes = [node for part in header for node in tree.descendants(part)]
        written = self._effects.writes(loop.body)
        if not self.is_reachable or any(
            isinstance(node, tree.Call)
            or (isinstance(node, tree.Name) and node.variable in written)
            for node in nodes
        ):
            return False
        state, mark, spent, left = self.state, self.trace.mark(), self.spent, 0
        self.state = dict(state)
        while done + left <= MAX_UNROLLED_ITERATIONS:
            if loop.condition and not self.evaluate(loop.condition)[0].node.equals(1):
                break
            if loop.step:
                self.evaluate(loop.step)
            left += 1
        self.state, self.spent = state, spent
        self.trace.roll_back(mark)
        is_endless = done + left > MAX_UNROLLED_ITERATIONS
        jumps = (node for node in tree.descendants(loop.body) if isinstance(node, tree.Jump))
        if any(jump.keyword in ("break", "return") for jump in jumps):
            # A jump may still end it, but that is unlikely once a break has depended on data.
            is_oversized = is_endless and bool(self._exits.breaks)
        elif is_endless:
            return True
        else:
            is_oversized = spent + left * cost > _UNROLLING_BUDGET
        self.oversized_loops += is_oversized
        return is_oversized

    def _iterate(self, loop: tree.Loop) -> None:
        self.execute(loop.body)
        self._join(loop.span, [*self._exits.continues, *self._current_path()])
        self._exits.continues.clear()
        if self.is_reachable and loop.step:
            self.evaluate(loop.step)

    def _run_as_recurrence(self, loop: tree.Loop) -> list[_Edge]:
        """Runs a loop as a recurrence. Returns the paths that leave the function from within it."""
        guard, entry, mark = self._guard, self.state, self.trace.mark()
        inner = (n.variable for n in tree.descendants(loop.body) if isinstance(n, tree.Declarator))
        assigned = sorted(
            self._effects.writes(loop) - {DISCARD_FLAG, *inner},
            key=lambda variable: (variable.name, variable.span or ()),
        )
        before = {variable: self.load(variable) for variable in assigned}
        changing = {(v, at): s.node for v, value in before.items() for at, s in enumerate(value)}
        discards, key = len(self.trace.discards), (loop.span, len(self.trace.computations))
        self._callers.append(guard)
        self._depth += 1
        while True:  # again, if some lanes turn out never to change
            recurrence = Recurrence(self._graph, self._depth - 1, key, changing)
            running = recurrence.running
            self.state = entry | {v: self._running(loop, v, before[v], running) for v in assigned}
            self._guard, self._exits, self.is_reachable = self._true, _Exits(), True
            self._any_iteration(loop)
            following = {(v, at): self.load(v)[at] for v, at in running if self.is_reachable}
            changed = [place for place, s in following.items() if s.node is not running[place]]
            if len(changed) == len(changing):
                break
            changing = {place: changing[place] for place in changed}
            self.trace.roll_back(mark)
        self._depth -= 1
        self._callers.pop()
        self.trace.must_run(loop.span, WorkKind.ARITHMETIC, tuple(following.values()), 0)
        ends = [self._joined(loop.span, each) for each in (self._exits.returns, self._exits.breaks)]
        returns, breaks = self._loop_exits(loop, recurrence, ends, _Edge(guard, entry), discards)
        self.trace.feedback.update((running[place], (s.node,)) for place, s in following.items())
        self._join(loop.span, breaks)
        return returns

    def _running(
        self, loop: tree.Loop, variable: Variable, before: Value, running: Mapping[object, Node]
    ) -> Value:
        lanes = {
            at: running[variable, at] for at in range(len(before)) if (variable, at) in running
        }
        made = self.trace.compute(loop.span, lanes.values(), [OperandRead(before)], 0)
        return tuple((dict(enumerate(before)) | dict(zip(lanes, made, strict=True))).values())

    def _any_iteration(self, loop: tree.Loop) -> None:
        for is_first in (True, False):
            if self.is_reachable and loop.condition and is_first == loop.tests_first:
                (holds,), span = self.evaluate(loop.condition), loop.condition.span
                fails = self._logic(span, ops.AND, self._guard, self._logic(span, ops.NOT, holds))
                self._exits.breaks.append(_Edge(fails, dict(self.state)))
                self._guard = self._logic(span, ops.AND, self._guard, holds)
            if is_first:
                self._iterate(loop)

    def _joined(self, span: Span, paths: Sequence[_Edge]) -> list[_Edge]:
        self._join(span, paths)
        return self._current_path()

    def _loop_exits(
        self,
        loop: tree.Loop,
        recurrence: Recurrence,
        ends: Sequence[list[_Edge]],
        entry: _Edge,
        discards: int,
    ) -> list[list[_Edge]]:
        """Turns the exits and the discards of one iteration into those of the whole loop."""
        span, trace, paths = loop.span, self.trace, [path for end in ends for path in end]
        stop = Scalar(self._graph.constant(0))
        for path in paths:
            stop = self._logic(span, ops.OR, stop, path.guard)
        trace.must_run(span, WorkKind.ARITHMETIC, (stop,), 0)
        values = (value for path in paths for value in ((path.guard,), *path.state.values()))
        results = (node for value in values for node in nodes_of(value))
        earlier = (node for value in entry.state.values() for node in nodes_of(value))
        recurrence.close([*results, *trace.discards[discards:]], trace.feedback, earlier)
        trace.discards[discards:] = [
            recurrence.ever(stop.node, test) for test in trace.discards[discards:]
        ]

        def last(value: Value) -> Value:
            nodes = tuple(recurrence.last(stop.node, node) for node in nodes_of(value))
            if nodes == nodes_of(value):
                return value
            return trace.compute(span, nodes, [OperandRead(value)], 0)

        def left(path: _Edge) -> _Edge:
            taken = last((path.guard,))[0] if all(ends) else self._true
            state = {key: last(value) for key, value in path.state.items()}
            return _Edge(self._logic(span, ops.AND, entry.guard, taken), state)

        return [list(map(left, end)) for end in ends]

    def _switch(self, switch: tree.Switch) -> None:
        """Each label is reached from the selector, or by falling through from the one before."""
        (selector,), span = self.evaluate(switch.selector), switch.span
        if not self.is_reachable:
            return
        guard, entry, outer, exits = self._guard, self.state, self._exits, self._exits.count()
        self._exits = _Exits(outer.returns, continues=outer.continues)
        type_, tests = switch.selector.type, {}
        unmatched = self._true
        for case in switch.statements:
            if isinstance(case, tree.Case) and case.label is not None:
                number = self._formulas.literal(case.label, type_)
                equal = self._formulas.compare("==", selector.node, number, type_.base)
                (test,) = self.trace.compute(span, [equal], [OperandRead((selector,))], 0)
                unmatched = self._logic(span, ops.AND, unmatched, self._logic(span, ops.NOT, test))
                tests[case.label] = test

        def entering(test: Scalar) -> list[_Edge]:
            taken = self._logic(span, ops.AND, guard, test)
            return [] if test.node.equals(0) else [_Edge(taken, dict(entry))]

        self.is_reachable, skipping = False, entering(unmatched)
        for statement in switch.statements:
            if isinstance(statement, tree.Case):
                label = statement.label
                jumping = skipping if label is None else entering(tests[label])
                skipping = [] if label is None else skipping
                self._join(span, [*jumping, *self._current_path()])
            else:
                self.execute(statement)
        self._join(span, [*skipping, *self._exits.breaks, *self._current_path()])
        self._exits = outer
        if outer.count() == exits:
            self._guard = guard
