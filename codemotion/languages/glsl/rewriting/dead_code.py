"""Deletes the statements, variables and functions that a rewrite has left without a use.

A statement is needed if it can end the function or assign something that is needed, and then so is
everything that it names. It is deleted only if no configuration of either stage needs it. What
cannot be deleted cleanly, what inactive text names and what the author had left unused count as
needed, so nothing that remains names something that is gone.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.rewriting.dead_parameters import (
    RemovableParameters,
    overwritten_parameters,
    runs_with_commas,
)
from codemotion.languages.glsl.rewriting.line_insertion import glsl_layout
from codemotion.languages.glsl.rewriting.local_stores import local_stores
from codemotion.languages.glsl.side_effects import Effects, is_written_back
from codemotion.languages.glsl.tree import Node, Storage, Unit, Variable, descendants, ordinary_span
from codemotion.languages.glsl.tree_queries import is_alike_in, nodes_of_functions
from codemotion.languages.glsl.types import Base
from codemotion.source import Edit, Source, Span

_PARAMETER = "parameter "  # among the unused texts, what the name of one starts with
_INTERFACE = (Storage.UNIFORM, Storage.INPUT, Storage.OUTPUT)


class DeadCode(NamedTuple):
    statements: list[Span]  # and functions, which go whole
    edits: list[Edit]  # that take out declarators, parameters and arguments


def unused_texts(source: Source, units: Sequence[Unit]) -> set[str]:
    liveness = _Liveness(source, units)
    dead = {source[ordinary_span(node.place) or node.span] for node in liveness.all_dead()}
    unread = (*liveness.unread_parameters(), *overwritten_parameters(source, units))
    return dead | {_PARAMETER + each.name for each in unread}


def dead_code(
    source: Source,
    units: Sequence[Unit],
    unused: Collection[str],
    promoted: Collection[str],
    mentioned: Collection[str],
) -> DeadCode:
    """`unused` is what `unused_texts` said of the original.

    A local that is set to the varying of its own `promoted` name goes, which uncovers that varying.
    `mentioned` are the names that new text elsewhere will use.
    """
    removable = RemovableParameters(source, units, lambda name: _PARAMETER + name in unused)
    overwritten = removable.spans & {each.span for each in removable.overwritten}
    liveness = _Liveness(
        source,
        units,
        unused=unused,
        promoted=promoted,
        mentioned=mentioned,
        removable=removable.spans,
        overwritten=overwritten,
    )
    nodes = {span: n for n in liveness.outermost_dead() if (span := ordinary_span(n.place))}
    partly = {
        span: node
        for span, node in nodes.items()
        if isinstance(node, tree.Declaration) and any(map(liveness.is_live, node.declarators))
    }
    edits = _deletions(source, partly.values(), liveness.is_live)
    dead = (removable.spans - liveness.read_parameters()) | overwritten
    edits += removable.as_locals(overwritten & liveness.read_parameters())
    edits += removable.edits(dead, filter(liveness.is_live, removable.functions), liveness.calls)
    return DeadCode(sorted(nodes.keys() - partly.keys()), edits)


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
            spans = [ordinary_span(each.place) or each.span for each in node.declarators]
            for run in runs_with_commas(spans, list(map(is_live, node.declarators))):
                layout.replace(run, "")
        else:
            layout.delete(span)
    return layout.edits()


class _Liveness:
    def __init__(
        self,
        source: Source,
        units: Sequence[Unit],
        *,
        unused: Collection[str] = (),
        promoted: Collection[str] = (),
        mentioned: Collection[str] = (),
        removable: Collection[Span | None] = (),
        overwritten: Collection[Span | None] = (),
    ) -> None:
        """An argument for a `removable` parameter is needed only if that parameter is.

        One for an `overwritten` parameter never is.
        """
        self.calls: list[tree.Call] = []  # the live ones
        self._removable = removable
        self._arguments: list[tuple[Variable, tree.Expression]] = []
        self._uncovering = {v for u in units for v in _self_copies(u, promoted)} if promoted else ()
        self._source = source
        self._unused = unused
        self._bracketed = set(re.findall(r"\w+", " ".join(re.findall(r"\[[^][]*", source.text))))
        self._units = units
        self._effects = Effects(unit.open_text for unit in units)
        self._mentioned = {word for unit in units for word in unit.open_text.words}
        self._in_open_text = set(self._mentioned)
        self._mentioned.update(mentioned)
        self._roots: list[Node] = [n for u in units for n in (*u.declarations, *u.functions)]
        self._needed: set[Variable | tree.Function] = {unit.main for unit in units}
        self._readers = {
            store: readers
            for unit in units
            for store, variable, readers in local_stores(unit, self._effects)
            if variable.name not in self._in_open_text
        }
        self._live: set[object] = set()  # spans, so that all configurations agree
        self._marked: set[Node] = set()
        while True:
            size = len(self._needed) + len(self._marked)
            for root in reversed(self._roots):
                self._visit(root)
            read = self.read_parameters().difference(overwritten)
            waiting, self._arguments = self._arguments, []
            self._arguments += (each for each in waiting if each[0].span not in read)
            self._need([argument for parameter, argument in waiting if parameter.span in read])
            if len(waiting) == len(self._arguments) and size == len(self._needed) + len(
                self._marked
            ):
                break

    def is_live(self, node: Node) -> bool:
        return (ordinary_span(node.place) or node) in self._live

    def read_parameters(self) -> set[Span | None]:
        """By span, so that all configurations agree."""
        return {each.span for each in self._parameters() if self._is_needed(each)}

    def unread_parameters(self) -> Iterator[Variable]:
        return (each for each in self._parameters() if not self._is_needed(each))

    def _parameters(self) -> Iterator[Variable]:
        return (p for unit in self._units for each in unit.functions for p in each.parameters)

    def _need(self, pending: list[tree.Node]) -> None:
        while pending:
            node = pending.pop()
            if isinstance(node, tree.Name):
                self._needed.add(node.variable)
            elif isinstance(node, tree.Call):
                self._needed.add(node.function)
                self.calls.append(node)
                for parameter, argument in zip(
                    node.function.parameters, node.arguments, strict=True
                ):
                    if parameter.span in self._removable:
                        self._arguments.append((parameter, argument))
                    else:
                        pending.append(argument)
            else:
                pending += tree.children(node)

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
            self._need([each for each in tree.children(node) if isinstance(each, tree.Expression)])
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
        if self._effects.inactive_in(node):
            return True
        if any(map(self._is_needed, self._effects.writes(node))):
            return node not in self._readers or any(map(self.is_live, self._readers[node]))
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
        if variable in self._uncovering:
            return False
        # The tree does not show where a constant gives an array its size, or a case its label.
        is_size = "const" in variable.qualifiers and (
            variable.type.base is not Base.FLOAT or variable.name in self._bracketed
        )
        # New text elsewhere cannot mean a parameter, whatever its name.
        words = self._in_open_text if variable.storage is Storage.PARAMETER else self._mentioned
        is_named = variable in self._needed or variable.name in words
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


def _self_copies(unit: Unit, names: Collection[str]) -> Iterator[Variable]:
    for node in nodes_of_functions(unit):
        match node:
            case tree.Declarator(local, tree.Name(read)) | tree.Assignment(
                "", tree.Name(local), tree.Name(read)
            ):
                if local.name == read.name and local.name in names:
                    yield local
