"""Finds the statements that one evaluation of an expression depends on: its backward slice.

The walk goes up the tree and back through each block, and leaves a helper by the call that entered
it. It ignores the conditions around the expression, which is right because a moved value does not
depend on them. The slice is only a proposal: `apply_plan.py` checks what its text computes.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from math import inf
from typing import NamedTuple

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.texture_lookups import is_lookup
from codemotion.languages.glsl.rewriting.evaluations import Evaluation, Route
from codemotion.languages.glsl.side_effects import Effects
from codemotion.languages.glsl.tree import Expression, Node, Storage, Unit, Variable, descendants
from codemotion.languages.glsl.tree_queries import ancestors, nodes_by_place, parents
from codemotion.languages.glsl.types import Base

_FRAGMENT_ONLY = ("dFd", "fwidth", "texelFetch", "textureSize", "textureQuery", "interpolateAt")
_MOST_STEPS = 64  # past that, the formula from the graph is likely to be the shorter
_MOST_UPDATES = 4  # such as `r.x = ...`. Code that reuses registers drags in other lanes' work


class NotCopyableError(Exception):
    """The author's text for this value cannot stand in the vertex shader."""


class SliceStep(NamedTuple):
    """A statement to run, or a variable to set to an expression or to a loop's count."""

    node: Node  # the statement, the expression, or the loop
    route: Route
    variable: Variable | None = None

    @property
    def order(self) -> tuple[float, ...]:
        """Sorts steps as they run: by where they end, and so the inner before the outer."""
        entries = [(_end(each.place), each.iteration) for each in self.route]
        own = [-1] if isinstance(self.node, tree.Loop) and self.variable else [self.node.span.end]
        is_global = self.variable and self.variable.storage is Storage.GLOBAL and not self.route
        return (*[-1] * bool(is_global), *(n for each in entries for n in each), *own, inf)


def _end(place: tree.Place | None) -> int:
    assert place
    return (place.expansions[0].invocation if place.expansions else place.span).end


def expression_at(evaluation: Evaluation, unit: Unit) -> Expression:
    node = nodes_by_place(unit).get(evaluation.place)
    if not isinstance(node, Expression):
        raise NotCopyableError
    return node


def is_computed(variable: Variable) -> bool:
    """Whether a slice has to give it its value. A global constant is declared instead."""
    if variable.storage is Storage.GLOBAL:
        return "const" not in variable.qualifiers
    return variable.storage in (Storage.LOCAL, Storage.PARAMETER)


def require_copyable(root: Node) -> None:
    """Raises unless the vertex stage could run it, and the functions that it calls."""
    for node in descendants(root):
        match node:
            case Expression() if node.is_open or node.type.base is Base.SAMPLER:
                raise NotCopyableError
            case tree.Builtin() if is_lookup(node) or node.name.startswith(_FRAGMENT_ONLY):
                raise NotCopyableError
            case tree.Name() if node.variable.storage is Storage.OUTPUT:
                raise NotCopyableError
            case tree.Jump() if node.keyword != "return" or not isinstance(root, tree.Function):
                raise NotCopyableError
            case tree.Call():
                require_copyable(node.function)


@lru_cache(maxsize=64)
def _effects(unit: Unit) -> Effects:
    return Effects([unit.open_text])


class Slicer:
    def __init__(self, unit: Unit, is_present: Callable[[tree.Declarator], bool]) -> None:
        """`is_present` tells the variables that the vertex shader already has, just the same."""
        self._unit, self._is_present = unit, is_present
        self._writes = _effects(unit).writes
        self._needed: set[Variable] = set()
        self._lanes: dict[Variable, set[int]] = {}  # that are read, of the needed variables
        self._steps: list[SliceStep] = []

    def steps(self, evaluation: Evaluation) -> list[SliceStep]:
        node: Node = expression_at(evaluation, self._unit)
        self._needed, self._steps, route = set(), [], evaluation.route
        if not all(each.place for each in route):
            raise NotCopyableError
        if self._writes(node):
            raise NotCopyableError
        self._read(node)
        while self._needed:
            for parent in ancestors(node, self._unit):
                route = self._before(node, parent, route)
                node = parent
            if not (isinstance(node, tree.Function) and route):
                break
            call, route = nodes_by_place(self._unit).get(route[-1].place), route[:-1]
            if not isinstance(call, tree.Call) or call.function is not node:
                raise NotCopyableError
            for parameter, argument in zip(node.parameters, call.arguments, strict=True):
                if parameter in self._needed:
                    self._set(parameter, argument, route)
            node = call
        if self._needed:
            self._statements(self._unit.declarations, ())
        updates = sum(isinstance(step.node, tree.Evaluate) for step in self._steps)
        if len(self._steps) > _MOST_STEPS or updates > _MOST_UPDATES:
            raise NotCopyableError
        return self._steps

    def _before(self, node: Node, parent: Node, route: Route) -> Route:
        """Goes through what runs in `parent` ahead of `node`. Returns the parent's route."""
        if isinstance(parent, tree.Block | tree.Declaration):
            siblings = tree.children(parent)
            self._statements(siblings[: siblings.index(node)], route)
        elif isinstance(parent, tree.Loop | tree.Switch):
            is_unrolled = bool(route) and route[-1].place == parent.place
            for variable in self._writes(parent) & self._needed:
                if not is_unrolled or route[-1].counter != variable.name:
                    raise NotCopyableError
                self._needed.remove(variable)
                self._steps.append(SliceStep(parent, route, variable))
            return route[:-1] if is_unrolled else route
        return route

    def _statements(self, statements: Iterable[Node], route: Route) -> None:
        for statement in reversed(list(statements)):
            match statement:
                case tree.Declaration(declarators):
                    self._statements(declarators, route)
                case tree.Declarator(variable, initializer):
                    if not self._needed.isdisjoint(self._writes(statement)):
                        raise NotCopyableError
                    if variable in self._needed and initializer and not self._is_present(statement):
                        self._set(variable, initializer, route)
                    self._needed.discard(variable)
                case _ if self._needed.isdisjoint(self._writes(statement)):
                    pass
                case tree.Evaluate(
                    tree.Assignment(_, tree.Swizzle(tree.Name(v), lanes), value)
                ) if not self._writes(value) and self._lanes[v].isdisjoint(lanes):
                    pass
                case tree.Evaluate(tree.Assignment("", tree.Name(variable), value)):
                    self._set(variable, value, route)
                case _:
                    self._steps.append(SliceStep(statement, route))
                    self._read(statement)

    def _set(self, variable: Variable, value: Expression, route: Route) -> None:
        if self._writes(value):
            raise NotCopyableError
        self._needed.discard(variable)
        self._steps.append(SliceStep(value, route, variable))
        self._read(value)

    def _read(self, node: Node) -> None:
        require_copyable(node)
        for variable in set(free_variables(node)) - self._needed:
            self._needed.add(variable)
            self._lanes[variable] = set()
        for name in descendants(node):
            if isinstance(name, tree.Name) and name.variable in self._needed:
                user = parents(self._unit).get(name) if name is not node else None
                lanes = user.lanes if isinstance(user, tree.Swizzle) else range(4)
                self._lanes[name.variable].update(lanes)


def free_variables(root: Node) -> Iterator[Variable]:
    """The computed variables that it names and does not declare."""
    nodes = list(descendants(root))
    own = {node.variable for node in nodes if isinstance(node, tree.Declarator)}
    named = (node.variable for node in reversed(nodes) if isinstance(node, tree.Name))
    return (each for each in named if is_computed(each) and each not in own)
