"""Queries on a unit's tree: its nodes, its variables, and its inputs and outputs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.side_effects import root_of, targets_of
from codemotion.languages.glsl.tree import Place, Storage, Unit, Variable
from codemotion.languages.glsl.types import GlslType, Precision
from codemotion.source import Span

RASTERIZER_INPUTS = ("gl_FragCoord", "gl_FrontFacing", "gl_PointCoord", "gl_PrimitiveID")
_HIGH_RESULTS = (
    "textureSize",
    "floatBitsTo",
    "intBitsTo",
    "uintBitsTo",
    "pack",
    "unpackSnorm",
    "unpackUnorm",
)


class IoVector(NamedTuple):
    """One scalar, vector or matrix column of a variable."""

    name: str
    type: GlslType
    variable: Variable

    @property
    def precision(self) -> Precision:
        return self.variable.precision_of(self.name)


def io_vectors(*units: Unit) -> dict[str, IoVector]:
    return {
        name: IoVector(name, type_, variable)
        for unit in units
        for variable in unit.variables
        if variable.storage in (Storage.UNIFORM, Storage.INPUT, Storage.OUTPUT)
        for name, type_ in variable.type.vectors(variable.name)
    }


@lru_cache(maxsize=64)
def all_nodes(unit: Unit) -> Sequence[tree.Node]:
    declared = [node for each in unit.declarations for node in tree.descendants(each)]
    return [*declared, *nodes_of_functions(unit)]


@lru_cache(maxsize=64)
def nodes_of_functions(unit: Unit) -> Sequence[tree.Node]:
    return [node for function in unit.functions for node in tree.descendants(function)]


@lru_cache(maxsize=64)
def private_variables(unit: Unit) -> Sequence[Variable]:
    """Locals and parameters."""
    declared = [node.variable for node in all_nodes(unit) if isinstance(node, tree.Declarator)]
    parameters = [each for function in unit.functions for each in function.parameters]
    return parameters + [each for each in declared if each.storage is Storage.LOCAL]


@lru_cache(maxsize=256)
def named_variables(unit: Unit, storage: Storage) -> list[Variable]:
    named = dict.fromkeys(n.variable for n in all_nodes(unit) if isinstance(n, tree.Name))
    return [variable for variable in named if variable.storage is storage]


@lru_cache(maxsize=64)
def parents(unit: Unit) -> dict[tree.Node, tree.Node]:
    return {child: node for node in all_nodes(unit) for child in tree.children(node)}


def ancestors(node: tree.Node, unit: Unit) -> Iterator[tree.Node]:
    """From its parent to its function, or to its global declaration."""
    known = parents(unit)
    while node in known:
        yield (node := known[node])


@lru_cache(maxsize=64)
def nodes_by_place(unit: Unit) -> dict[Place | None, tree.Node]:
    """A macro may repeat its argument. One of the copies then stands for all."""
    return {node.place: node for node in all_nodes(unit) if node.place}


@lru_cache(maxsize=64)
def assignment_counts(unit: Unit) -> Counter[Variable | None]:
    """How many places assign each variable, besides its declaration."""
    return Counter(root_of(target) for node in all_nodes(unit) for target in targets_of(node))


def used_varyings(fragment: Unit) -> list[Variable]:
    return [v for v in named_variables(fragment, Storage.INPUT) if v.name not in RASTERIZER_INPUTS]


def outermost_span(place: Place) -> Span:
    """The ordinary text that an edit at the place replaces."""
    return place.expansions[0].invocation if place.expansions else place.span


def is_alike_in(place: Place, units: Iterable[Unit]) -> bool:
    """Whether the text is one whole node of one type, in every unit that compiles any of it.

    `a + b` is no node where a branch goes on with `* c`, nor where a macro is defined otherwise.
    """
    start, end = outermost_span(place)
    kinds = set()
    for unit in units:
        node = nodes_by_place(unit).get(place)
        kind = node and (node.type if isinstance(node, tree.Expression) else type(node))
        if kind not in kinds and any(first < end and start < last for first, last in unit.compiled):
            kinds.add(kind)
    return len(kinds) == 1 and None not in kinds


@lru_cache(maxsize=64)
def _nodes_by_span(unit: Unit) -> dict[Span | None, list[tree.Node]]:
    found = defaultdict(list)
    for node in nodes_of_functions(unit):
        found[tree.ordinary_span(node.place)].append(node)
    return found


def nodes_at(span: Span, unit: Unit) -> list[tree.Node]:
    """More than one, if a macro repeats its argument."""
    return _nodes_by_span(unit).get(span, [])


def has_high_result(node: tree.Node) -> bool:
    """Whether it calls a built-in function that is `highp` whatever its arguments are."""
    return isinstance(node, tree.Builtin) and node.name.startswith(_HIGH_RESULTS)


def has_no_high_operand(expression: tree.Node) -> bool:
    """Whether it is known to be computed in `lowp` or `mediump`."""
    parts = list(tree.descendants(expression))
    named = {each.variable.precision for each in parts if isinstance(each, tree.Name)}
    is_plain = not any(isinstance(n, tree.Call | tree.Member) or has_high_result(n) for n in parts)
    return is_plain and bool(named) and named <= {Precision.LOW, Precision.MEDIUM}


def lends_precision(mention: Span, unit: Unit) -> bool:
    """Whether an operation on a variable might be less precise with a literal in its place."""
    for name in nodes_at(mention, unit):
        assert isinstance(name, tree.Name)
        for parent in ancestors(name, unit):
            if not isinstance(parent, tree.Expression) or isinstance(parent, tree.Call):
                break
            others = [n for n in tree.descendants(parent) if isinstance(n, tree.Name | tree.Call)]
            others = [n for n in others if getattr(n, "variable", None) is not name.variable]
            if isinstance(parent, tree.Assignment) and not parent.operator:
                break
            precisions = (n.variable if isinstance(n, tree.Name) else n.function for n in others)
            if any(each.precision < name.variable.precision for each in precisions):
                return True
            if others:
                break
    return unit.open_text.has_precision
