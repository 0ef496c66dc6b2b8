"""A key that is equal for units that lower alike, so that they can share one trace.

The versions of a libretro file differ in their precisions, their keywords and the names of their
lookups and their output. Lowering sees none of that, and would run each to the same result.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import fields
from functools import cache, lru_cache
from operator import attrgetter

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.tree import Node, Storage, Unit, Variable
from codemotion.languages.glsl.tree_queries import nodes_of_functions
from codemotion.languages.glsl.types import GlslType
from codemotion.source import Stage

_AS_THEY_ARE = frozenset({tree.Place, GlslType, bool, str, float, type(None)})
_NEWER_NAMES = {"texture2D": "texture"}
_SPELLING = frozenset({"in", "out"})  # of a varying, which older versions call `varying`


@lru_cache(maxsize=64)
def trace_key(unit: Unit) -> Hashable:
    """Every field of every node that runs, with variables and functions by number."""
    numbers: dict[object, int] = {}
    text = unit.open_text
    has_open_text = bool(text.expressions or text.statement_ranges or text.jumps)

    def plain(value: object) -> Hashable:
        if type(value) in _AS_THEY_ARE:
            return value
        if isinstance(value, tree.Function):
            return unit.functions.index(value) if value in unit.functions else None
        if isinstance(value, Node):
            return of_node(value)
        if isinstance(value, Variable):
            is_new = value not in numbers
            return numbers.setdefault(value, len(numbers)), is_new and _signature(value, unit)
        if type(value) in (tuple, tree.InactiveEffects, tree.OpenStatements):
            assert isinstance(value, tuple)
            return tuple(map(plain, value))
        return value

    def of_node(node: Node) -> Hashable:
        kind: type = type(node)
        own = [kind, *map(plain, _fields_of(kind)(node))]
        if isinstance(node, tree.Builtin):
            own.append(_NEWER_NAMES.get(node.name, node.name))
        if has_open_text:
            inactive = text.expressions.get(node), tuple(text.statement_ranges.get(node, ()))
            own += plain(inactive), node in text.jumps
        return tuple(own)

    # A frozenset remembers its hash, and a tuple would go through the whole tree at each lookup.
    return frozenset({(unit.stage, *map(of_node, (*_initialized(unit), *unit.functions)))})


def nodes_that_run(unit: Unit) -> Sequence[Node]:
    """In the same order for all units with one key."""
    declared = [node for each in _initialized(unit) for node in tree.descendants(each)]
    return [*declared, *nodes_of_functions(unit)]


def _initialized(unit: Unit) -> list[Node]:
    declarators = (each for declaration in unit.declarations for each in declaration.declarators)
    return [each for each in declarators if each.initializer]


@cache
def _fields_of(kind: type) -> Callable[[Node], tuple[object, ...]]:
    """Every node has a place and at least one more, so the result is a tuple."""
    ignored = {"span", "precision", "default_precision", *["name"] * (kind is tree.Builtin)}
    return attrgetter(*(each.name for each in fields(kind) if each.name not in ignored))


def _signature(variable: Variable, unit: Unit) -> Hashable:
    is_output = variable.storage is Storage.OUTPUT and unit.stage is Stage.FRAGMENT
    is_color = is_output and "Depth" not in variable.name and "inout" not in variable.qualifiers
    name = "" if is_color else variable.name
    words = variable.qualifiers
    words -= _SPELLING if variable.storage is not Storage.PARAMETER else frozenset()
    return name, variable.type, variable.storage, words, variable.location, variable.block
