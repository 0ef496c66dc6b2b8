"""Finds the parameters whose values depend on the version of RetroArch.

RetroArch 1.14 ignores a preset's value for a parameter that is stated twice, and later versions
apply it. So no constant draws the same in both, and neither does a preset that states it only once.
"""

from collections import defaultdict

from codemotion.passes.graph import RETROARCH, PassGraph
from codemotion.source import Source
from codemotion.source.numbers import to_float32
from codemotion.source.pragma_parameters import pragma_parameters


def disputed_values(graph: PassGraph) -> dict[str, Source]:
    """By name, each with the last shader that states it."""
    stated: dict[str, list[tuple[float, Source]]] = defaultdict(list)
    for each in graph.passes if graph.host == RETROARCH else ():
        for parameter in (p for p in pragma_parameters(each.fragment.text) if p.is_read):
            stated[parameter.name].append((parameter.default, each.fragment))
    return {
        name: stated[name][-1][1]
        for name, (value, *_) in graph.values.items()
        if len(stated[name]) > 1 and to_float32(value) != to_float32(stated[name][-1][0])
    }


def has_same_parameters(old: PassGraph, new: PassGraph) -> bool:
    """In every version."""
    is_alike = disputed_values(old).keys() == disputed_values(new).keys()
    return is_alike and old.parameters == new.parameters
