"""Says which edit reaches one evaluation of an expression, in every build at once.

An expression in a loop, a helper or a macro is evaluated many times. If it has one value each
time, it is edited where it stands. Otherwise the loop must be unrolled, the helper copied or the
macro written out, and a path lists those steps from the outside in. A step is allowed only if
it means the same in every build that has it.
"""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.trace import Activation, Frame, Trace
from codemotion.languages.glsl.lowering.unrolled_indices import has_index_out_of_range
from codemotion.languages.glsl.preprocessing.if_groups import CONDITIONALS, branches_of
from codemotion.languages.glsl.preprocessing.lexer import SWITCH_LINE, LexedFile
from codemotion.languages.glsl.side_effects import Effects
from codemotion.languages.glsl.tree import Expansion, Place, Unit, descendants, ordinary_span
from codemotion.languages.glsl.tree_queries import is_alike_in, outermost_span
from codemotion.languages.glsl.types import Base
from codemotion.source import Span
from codemotion.source.limits import MAX_WRITTEN_ITERATIONS


class Unrolling(NamedTuple):
    loop: Span
    body: Span
    counter: str
    type: str
    counts: tuple[float, ...]  # in each iteration, and then after the last
    is_own_counter: bool  # declared by the loop
    mentions: tuple[Span, ...] | None  # of the counter in the body, if literals can replace them
    has_scope: bool  # the body declares something
    # The counter's type as written, if it has a precision, which a literal would lack.
    precise_type: str | None


class Iteration(NamedTuple):
    unrolling: Unrolling
    number: int


class Specialization(NamedTuple):
    name: Span  # in the call
    function: Span
    function_name: Span
    body_start: int
    caller_start: int | None  # set if the caller comes first, so that the copy needs a prototype


Step = Iteration | Specialization | Expansion
EditPath = tuple[Step, ...]


def added_texts(path: EditPath) -> Iterator[tuple[Hashable, int]]:
    """For each step, what is written out and roughly how many characters that adds.

    Calls share a function's copy. Macros within macros end up on one line, so they count more.
    """
    macros: list[Span] = []
    for step in path:
        if isinstance(step, Iteration):
            loop = step.unrolling
            yield loop.loop, (loop.body.end - loop.body.start) * (len(loop.counts) - 2)
        elif isinstance(step, Specialization):
            yield step.function, step.function.end - step.function.start
        else:
            macros.append(step.invocation)
            yield tuple(macros), (step.body.end - step.body.start) * len(macros)


class EditPaths:
    def __init__(
        self,
        traces: Sequence[Trace],
        file: LexedFile,
        units: Collection[Unit],
        uneditable: Collection[Span],
    ) -> None:
        """`uneditable` has the functions that the vertex stage compiles too."""
        self._file, self._units = file, units
        self._has_precisions = any(v.precision for unit in units for v in unit.variables)
        self._uneditable = {*uneditable, *(f.span for u in units for f in u.open_text.functions)}
        self._effects = Effects(unit.open_text for unit in units)
        self._inactive_callees = {
            f.span for unit in units for f in unit.functions if f.name in unit.open_text.words
        }
        self._shared = set(self._inactive_callees)  # the functions that may run more than once
        for trace in traces:
            calls = Counter(
                r.node.function.span for r in trace.runs if isinstance(r.node, tree.Call)
            )
            self._shared.update(span for span, count in calls.items() if count > 1)
        self.is_editable = cache(self._is_editable)
        self._path_into = cache(self._into)
        self._steps = {run: self._describe(run) for trace in traces for run in trace.runs}
        self._steps_at: dict[tuple[object, ...], set[object]] = {}
        for run, step in self._steps.items():
            self._steps_at.setdefault(self._address(run), set()).add(step)

    def _is_editable(self, place: Place) -> bool:
        return not _is_within(place, self._uneditable) and is_alike_in(place, self._units)

    def has_inactive_callers(self, place: Place) -> bool:
        """Such a function may get arguments that no trace shows, so only a copy is edited."""
        return _is_within(place, self._inactive_callees)

    def to(self, frames: tuple[Frame, ...], place: Place) -> EditPath | None:
        path = self._path_into(frames)
        return None if path is None else path + place.expansions

    def _into(self, frames: Sequence[Frame]) -> EditPath | None:
        path: EditPath | None = ()
        for run, iteration in frames:
            step = self._steps[run]
            if isinstance(run.node, tree.Call) and run.node.function.span not in self._shared:
                path = ()
            elif path is None or step is None or len(self._steps_at[self._address(run)]) > 1:
                path = None
            elif isinstance(step, Unrolling):
                path = (*path, Iteration(step, iteration))
            else:
                assert run.node.place
                path = (*path, *run.node.place.expansions, step)
        return path

    def _address(self, run: Activation) -> tuple[object, ...]:
        return (*((frame.run.node.place, frame.iteration) for frame in run.frames), run.node.place)

    def _describe(self, run: Activation) -> Unrolling | Specialization | None:
        node = run.node
        if not node.place or not self.is_editable(node.place):
            return None
        copied = node if isinstance(node, tree.Loop) else node.function
        if not self._can_be_copied(copied):
            return None
        if isinstance(node, tree.Loop):
            return self._unrolling(node, run)
        function = node.function
        places = (function.place, function.name_place, function.body.place)
        whole, name, body = map(ordinary_span, places)
        if not (whole and name and body and node.name_place):
            return None
        is_together = node.name_place.expansions == node.place.expansions
        if not is_together or not self.is_editable(Place(whole)):
            return None
        caller = self._caller_before(node, whole)
        return Specialization(node.name_place.span, whole, name, body.start, caller)

    def _can_be_copied(self, node: tree.Loop | tree.Function) -> bool:
        """A copy of `#define`, even one that is uncommented later, would change the text after it.

        A header is not copied whole.
        """
        if SWITCH_LINE.search(self._file.source[node.span]):
            return False
        header = Span(node.span.start, node.body.span.start)
        return not self._file.directives_in(header) and all(
            each.name in (*CONDITIONALS, "else", "endif", "pragma")
            for each in self._file.directives_in(node.span)
        )

    def _caller_before(self, call: tree.Call, callee: Span) -> int | None:
        spans = (function.span for unit in self._units for function in unit.functions)
        starts = (s.start for s in spans if s.start <= call.span.start < s.end <= callee.start)
        return min(starts, default=None)

    def _unrolling(self, loop: tree.Loop, run: Activation) -> Unrolling | None:
        whole, body = ordinary_span(loop.place), ordinary_span(loop.body.place)
        counter = run.counter
        if not (whole and body and counter and run.counts and loop.start and loop.condition):
            return None
        inside = list(descendants(loop.body))
        inactive = self._effects.inactive_in(loop.body)
        header = filter(None, (loop.start, loop.condition, loop.step))
        in_header = (node for part in header for node in descendants(part))
        declared = [d.variable for d in descendants(loop.start) if isinstance(d, tree.Declarator)]
        if (
            len(run.counts) > MAX_WRITTEN_ITERATIONS + 1
            or counter.type.base not in (Base.INT, Base.FLOAT)
            or counter.storage is not tree.Storage.LOCAL
            or {*declared, *self._effects.writes(loop.start)} != {counter}
            or self._effects.writes(loop.condition)
            or counter in self._effects.writes(loop.body)
            or any(isinstance(n, tree.Jump) and n.keyword in ("break", "continue") for n in inside)
            or any(each.keywords & {"break", "continue"} for each in inactive)
            or any(isinstance(n, tree.Expression) and n.is_open for n in in_header)
            or has_index_out_of_range(loop.body, counter, run.counts[:-1], self._units)
            or any(counter in each.reads and self._may_index(each, body) for each in inactive)
        ):
            return None
        names = [n for n in inside if isinstance(n, tree.Name) and n.variable is counter]
        spans = {ordinary_span(name.place) for name in names}
        is_hidden = None in spans or any(counter in each.reads for each in inactive)
        mentions = None if is_hidden else tuple(sorted(filter(None, spans)))
        statements = loop.body.statements if isinstance(loop.body, tree.Block) else [loop.body]
        return Unrolling(
            whole,
            body,
            counter.name,
            counter.type.name,
            tuple(run.counts),
            bool(declared),
            mentions,
            bool(inactive) or any(isinstance(each, tree.Declaration) for each in statements),
            self._written_type(loop, counter) if self._has_precisions else None,
        )

    def _may_index(self, inactive: tree.InactiveEffects, body: Span) -> bool:
        """Text that was not parsed could have an index that unrolling puts out of range."""
        spans = (each.span for each in branches_of(self._file).values())
        texts = (self._file.source[span] for span in spans if span.start in range(*body))
        has_arrays = any(each.type.element or each.type.is_matrix for each in inactive.reads)
        return has_arrays or any("[" in text for text in texts)

    def _written_type(self, loop: tree.Loop, counter: tree.Variable) -> str:
        whole = isinstance(loop.start, tree.Declaration) and ordinary_span(loop.start.place)
        if not (whole and counter.span):
            return counter.type.name
        words = self._file.source.text[whole.start : counter.span.start]
        return words.strip() if re.fullmatch(r"[\w \t]+", words) else counter.type.name


def _is_within(place: Place, spans: Collection[Span]) -> bool:
    at = outermost_span(place).start
    return any(start <= at < end for start, end in spans)
