"""Tells which units lower alike, so that one trace can stand for all of them.

The versions of a libretro file differ in their precisions, their keywords and the names of their
lookups and their output. Lowering sees none of that, and would run each to the same result.
"""

from collections.abc import Hashable
from dataclasses import fields
from functools import cache, lru_cache

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.tree import Node, Storage, Unit, Variable
from codemotion.source import Stage

_NEWER_NAMES = {"texture2D": "texture"}
_SPELLING = frozenset({"in", "out"})  # of a varying, which older versions call `varying`


@lru_cache(maxsize=64)
def shape_of(unit: Unit) -> Hashable:
    """Every field of every node that runs, with variables and functions by number."""
    numbers: dict[object, int] = {}
    text = unit.open_text

    def plain(value: object) -> Hashable:
        if isinstance(value, Variable):
            is_new = value not in numbers
            return numbers.setdefault(value, len(numbers)), is_new and _signature(value, unit)
        if isinstance(value, tree.Function):
            return unit.functions.index(value) if value in unit.functions else None
        if isinstance(value, Node):
            return of_node(value)
        if type(value) in (tuple, tree.Unread, tree.Stretch):
            assert isinstance(value, tuple)
            return tuple(map(plain, value))
        return value

    def of_node(node: Node) -> Hashable:
        kind: type = type(node)
        own = [plain(getattr(node, name)) for name in _field_names(kind)]
        if isinstance(node, tree.Builtin):
            own.append(_NEWER_NAMES.get(node.name, node.name))
        unread = text.expressions.get(node), tuple(text.stretches.get(node, ()))
        return kind, *own, plain(unread), node in text.jumps

    return unit.stage, *map(of_node, _roots(unit))


def nodes_that_run(unit: Unit) -> list[Node]:
    """In the same order for all units of one shape."""
    return [node for root in _roots(unit) for node in tree.descendants(root)]


def _roots(unit: Unit) -> list[Node]:
    declarators = (each for declaration in unit.declarations for each in declaration.declarators)
    return [*(each for each in declarators if each.initializer), *unit.functions]


@cache
def _field_names(kind: type) -> list[str]:
    ignored = {"span", "precision", "default_precision", *["name"] * (kind is tree.Builtin)}
    return [each.name for each in fields(kind) if each.name not in ignored]


def _signature(variable: Variable, unit: Unit) -> Hashable:
    is_output = variable.storage is Storage.OUTPUT and unit.stage is Stage.FRAGMENT
    is_color = is_output and "Depth" not in variable.name and "inout" not in variable.qualifiers
    name = "" if is_color else variable.name
    words = variable.qualifiers
    words -= _SPELLING if variable.storage is not Storage.PARAMETER else frozenset()
    return name, variable.type, variable.storage, words, variable.location, variable.block
