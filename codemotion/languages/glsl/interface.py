"""What a shader exchanges with the host and with the other stage."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.formulas import FUNCTIONS
from codemotion.languages.glsl.program import Program
from codemotion.languages.glsl.tree import Configuration, Storage, Unit, Variable
from codemotion.languages.glsl.types import Base, Type

_NOT_VARYINGS = ("gl_FragCoord", "gl_FrontFacing", "gl_PointCoord", "gl_PrimitiveID")
CALLED_BY_MOVED_CODE = frozenset({*FUNCTIONS, "clamp", "dot"})
ROUTINE_MACROS = ("PARAMETER_UNIFORM", "GL_FRAGMENT_PRECISION_HIGH")


class Member(NamedTuple):
    """One scalar, vector or matrix column of a variable."""

    name: str
    type: Type
    variable: Variable


def members(unit: Unit) -> dict[str, Member]:
    return {
        name: Member(name, type_, variable)
        for variable in unit.variables
        if variable.storage in (Storage.UNIFORM, Storage.INPUT, Storage.OUTPUT)
        for name, type_ in variable.type.vectors(variable.name)
    }


@lru_cache(maxsize=64)
def all_nodes(unit: Unit) -> Sequence[tree.Node]:
    return [n for root in (*unit.declarations, *unit.functions) for n in tree.descendants(root)]


def private_variables(unit: Unit) -> Iterator[Variable]:
    """Locals and parameters."""
    for function in unit.functions:
        yield from function.parameters
    for node in all_nodes(unit):
        if isinstance(node, tree.Declarator) and node.variable.storage is Storage.LOCAL:
            yield node.variable


def named_variables(unit: Unit, storage: Storage) -> list[Variable]:
    named = dict.fromkeys(n.variable for n in all_nodes(unit) if isinstance(n, tree.Name))
    return [variable for variable in named if variable.storage is storage]


def used_varyings(fragment: Unit) -> list[Variable]:
    return [v for v in named_variables(fragment, Storage.INPUT) if v.name not in _NOT_VARYINGS]


def can_share(
    uniform: Variable,
    setting: Configuration,
    vertex: Unit,
    fragment: Program,
    others: Iterable[Program],
) -> bool:
    """Whether the vertex shader can read a fragment uniform, and still link with `others`."""
    if uniform.span is None:
        return True  # built in
    own = next((each for each in vertex.variables if each.name == uniform.name), None)
    if own:
        is_in_scope = own.span is None or own.span.start < vertex.main.span.start
        return is_in_scope and _is_alike(own, uniform)
    element = uniform.type.element or uniform.type
    if element.base in (Base.STRUCT, Base.ARRAY) or uniform.block or uniform.location is not None:
        return False
    if uniform.type.element and has_open_macros(fragment):
        return False  # its length may be the host's to choose
    if uniform.name in _other_names(vertex):
        return False
    return all(
        _is_alike(variable, uniform)
        for other in others
        for configuration, unit in other.units.items()
        if configuration.es == setting.es
        for variable in unit.variables
        if variable.name == uniform.name
    )


def _other_names(vertex: Unit) -> set[str]:
    """The macros, functions and types that a new global would hide, or clash with."""
    nodes = all_nodes(vertex)
    called = (n.name for n in nodes if isinstance(n, tree.Builtin | tree.Function))
    types = (n.variable.type.name for n in nodes if isinstance(n, tree.Declarator))
    return {*vertex.macros, *called, *types, *CALLED_BY_MOVED_CODE}


def _is_alike(a: Variable, b: Variable) -> bool:
    return (a.storage, a.type, a.precision, a.block) == (b.storage, b.type, b.precision, b.block)


def has_open_macros(program: Program) -> bool:
    names = (name for configuration in program.units for name, _ in configuration.macros)
    return bool(program.preprocessing.defines) or any(name not in ROUTINE_MACROS for name in names)
