"""The units that a host could link, and which of them a target would."""

from collections.abc import Sequence
from typing import NamedTuple

from codemotion.languages.glsl.program import Program
from codemotion.languages.glsl.reading import builds
from codemotion.languages.glsl.tree import Configuration, Unit
from codemotion.targets import Target


class Pairing(NamedTuple):
    configuration: Configuration  # with the macros that either stage tests
    vertex: Unit | None
    fragment: Unit | None


def pairings(vertex: Program | None, fragment: Program | None) -> list[Pairing]:
    """The most general comes first."""
    if fragment is None:
        return [Pairing(c, unit, None) for c, unit in vertex.units.items()] if vertex else []
    found = []
    for ours, theirs in builds(vertex, fragment):
        macros = tuple(sorted(dict([*(ours.macros if ours else ()), *theirs.macros]).items()))
        unit = vertex.units[ours] if vertex and ours else None
        found.append(Pairing(theirs._replace(macros=macros), unit, fragment.units[theirs]))
    return found


def compiles_on(configuration: Configuration, target: Target) -> bool:
    return not target.es_version or (
        configuration.es and configuration.version <= target.es_version
    )


def on_target(some: Sequence[Pairing], target: Target) -> list[Pairing]:
    return [each for each in some if compiles_on(each.configuration, target)]
