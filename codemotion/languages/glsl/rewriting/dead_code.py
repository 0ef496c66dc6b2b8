"""Deletes the statements, variables and functions that a rewrite has left without a use.

A statement is needed if it can end the function or assign something that is needed, and then so is
everything that it names. It is deleted only if no configuration of either stage needs it. What
cannot be deleted cleanly, what inactive text names and what the author had left unused count as
needed, so nothing that remains names something that is gone.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import groupby

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.rewriting.line_insertion import glsl_layout
from codemotion.languages.glsl.side_effects import Effects, is_written_back
from codemotion.languages.glsl.tree import Node, Storage, Unit, Variable, descendants, ordinary_span
from codemotion.languages.glsl.tree_queries import is_alike_in
from codemotion.languages.glsl.types import Base
from codemotion.source import Edit, Source, Span

_INTERFACE = (Storage.UNIFORM, Storage.INPUT, Storage.OUTPUT)


def unused_texts(source: Source, units: Sequence[Unit]) -> set[str]:
    dead = _Liveness(source, units, ()).all_dead()
    return {source[ordinary_span(node.place) or node.span] for node in dead}


def dead_code_edits(source: Source, units: Sequence[Unit], unused: Collection[str]) -> list[Edit]:
    """`unused` is what `unused_texts` said of the original."""
    liveness = _Liveness(source, units, unused)
    return _deletions(source, liveness.outermost_dead(), liveness.is_live)


def delete_declarators(
    source: Source, found: Sequence[tuple[tree.Declaration, tree.Declarator]]
) -> list[Edit]:
    """A declaration that loses all of its declarators is deleted too."""
    dead = {declarator.span for _, declarator in found}
    return _deletions(source, (each for each, _ in found), lambda node: node.span not in dead)


def _deletions(
    source: Source, nodes: Iterable[Node], is_live: Callable[[Node], bool]
) -> list[Edit]:
    layout = glsl_layout(source)
    for span, node in {span: node for node in nodes if (span := ordinary_span(node.place))}.items():
        if isinstance(node, tree.Declaration) and any(map(is_live, node.declarators)):
            for run in _runs_of_dead(node.declarators, is_live):
                layout.replace(run, "")
        else:
            layout.delete(span)
    return layout.edits()


def _runs_of_dead(
    declarators: Sequence[tree.Declarator], is_live: Callable[[Node], bool]
) -> Iterator[Span]:
    """With their commas: of `float a, b, c;` that is `, b` for b, and `a, ` for a."""
    spans = [ordinary_span(each.place) or each.span for each in declarators]
    for stays, run in groupby(range(len(spans)), lambda n: is_live(declarators[n])):
        if not stays:
            first, *_, last = [*run] * 2
            if first:
                yield Span(spans[first - 1].end, spans[last].end)
            else:
                yield Span(spans[0].start, spans[last + 1].start)


class _Liveness:
    def __init__(self, source: Source, units: Sequence[Unit], unused: Collection[str]) -> None:
        self._source = source
        self._unused = unused
        self._bracketed = set(re.findall(r"\w+", " ".join(re.findall(r"\[[^][]*", source.text))))
        self._units = units
        self._effects = Effects(unit.open_text for unit in units)
        self._mentioned = {word for unit in units for word in unit.open_text.words}
        self._roots: list[Node] = [n for u in units for n in (*u.declarations, *u.functions)]
        self._needed: set[Variable | tree.Function] = {unit.main for unit in units}
        self._live: set[object] = set()  # spans, so that all configurations agree
        self._marked: set[Node] = set()
        while True:
            size = len(self._needed) + len(self._marked)
            for root in reversed(self._roots):
                self._visit(root)
            if size == len(self._needed) + len(self._marked):
                break

    def is_live(self, node: Node) -> bool:
        return (ordinary_span(node.place) or node) in self._live

    def outermost_dead(self) -> Iterator[Node]:
        """A declaration is among them if any of its declarators is dead."""
        pending = list(self._roots)
        while pending:
            node = pending.pop()
            parts = _deletable_parts(node)
            if not self.is_live(node) or (
                isinstance(node, tree.Declaration) and not all(map(self.is_live, parts))
            ):
                yield node
            elif not isinstance(node, tree.Declaration):
                pending += (*parts, *_fixed_statements(node))

    def all_dead(self) -> Iterator[Node]:
        kinds = tree.Statement | tree.Declarator | tree.Function
        nodes = (node for outer in self.outermost_dead() for node in descendants(outer))
        return (node for node in nodes if isinstance(node, kinds) and not self.is_live(node))

    def _visit(self, node: Node, must_stay: bool = False) -> None:
        if not (must_stay or self.is_live(node) or self._is_required(node)):
            return
        parts, fixed = _deletable_parts(node), _fixed_statements(node)
        if node not in self._marked:
            self._marked.add(node)
            self._live.add(ordinary_span(node.place) or node)
            own = [child for child in tree.children(node) if isinstance(child, tree.Expression)]
            self._needed.update(_named(own))
            if isinstance(node, tree.Declarator):
                self._needed.add(node.variable)
            if isinstance(node, tree.Function):
                self._needed.update(each for each in node.parameters if is_written_back(each))
        for part in reversed(parts):
            self._visit(part)
        for statement in fixed:
            self._visit(statement, must_stay=True)
            if isinstance(statement, tree.Declaration):
                for declarator in statement.declarators:
                    self._visit(declarator, must_stay=True)

    def _is_required(self, node: Node) -> bool:
        span = ordinary_span(node.place)
        if span is None or "#" in self._source[span] or self._source[span] in self._unused:
            return True
        if not is_alike_in(tree.Place(span), self._units):
            return True
        if isinstance(node, tree.Function):
            return node in self._needed or node.has_prototype or node.name in self._mentioned
        if self._effects.inactive_in(node) or any(map(self._is_needed, self._effects.writes(node))):
            return True
        match node:
            case tree.Declarator(variable):
                return self._is_needed(variable)
            case tree.Declaration(declarators):
                return node.defines_type or not declarators or any(map(self._is_kept, declarators))
            case tree.Jump() | tree.Case():
                return True
            case tree.Evaluate():
                return False
        inner = [n for n in descendants(node) if isinstance(n, tree.Statement) and n is not node]
        # A break or a continue matters only to a loop that stays.
        idle = ("break", "continue") if isinstance(node, tree.Loop) else ()
        return any(
            n.keyword not in idle if isinstance(n, tree.Jump) else self.is_live(n) for n in inner
        )

    def _is_kept(self, declarator: tree.Declarator) -> bool:
        return self.is_live(declarator) or self._is_required(declarator)

    def _is_needed(self, variable: Variable) -> bool:
        # The tree does not show where a constant gives an array its size, or a case its label.
        is_size = "const" in variable.qualifiers and (
            variable.type.base is not Base.FLOAT or variable.name in self._bracketed
        )
        is_named = variable in self._needed or variable.name in self._mentioned
        return is_named or variable.storage in _INTERFACE or is_size


def _deletable_parts(node: Node) -> Sequence[Node]:
    match node:
        case tree.Block(statements):
            return statements
        case tree.Declaration(declarators):
            return declarators
    return ()


def _fixed_statements(node: Node) -> list[tree.Statement]:
    """The child statements that syntax requires, such as the body of an `if`."""
    if isinstance(node, tree.Block):
        return []
    return [child for child in tree.children(node) if isinstance(child, tree.Statement)]


def _named(expressions: Iterable[tree.Expression]) -> Iterator[Variable | tree.Function]:
    for expression in expressions:
        for node in descendants(expression):
            if isinstance(node, tree.Name):
                yield node.variable
            elif isinstance(node, tree.Call):
                yield node.function
