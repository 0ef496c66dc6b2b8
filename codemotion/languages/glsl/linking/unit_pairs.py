"""The units that a host could link, and which of them a target would."""

from collections.abc import Mapping
from typing import NamedTuple

from codemotion.languages.glsl.program import Build, GlslShader
from codemotion.languages.glsl.reading import builds
from codemotion.languages.glsl.tree import SWITCH, Configuration, Unit
from codemotion.targets import Target

Macros = Mapping[str, str | None]


class UnitPair(NamedTuple):
    configuration: Configuration  # with the macros that either stage tests
    vertex: Unit | None
    fragment: Unit | None


def unit_pairs(vertex: GlslShader | None, fragment: GlslShader | None) -> list[UnitPair]:
    """With the open macros at their usual values. The most general comes first."""
    return [_unit_pair(vertex, fragment, build, {}) for build in _builds(vertex, fragment)]


def unit_pairs_under(
    macros: Macros, vertex: GlslShader | None, fragment: GlslShader | None, target: Target
) -> list[UnitPair]:
    """The most general of each version on the target, if it compiles with these macros."""
    every = _builds(vertex, fragment)
    chosen = [each for each in every if compiles_on(each.fragment, target)] or every
    general = {each.fragment[:2]: each for each in reversed(chosen)}.values()
    found = (_unit_pair(vertex, fragment, build, macros) for build in general)
    return [p for p in found if (p.vertex or not vertex) and (p.fragment or not fragment)]


def other_branches(program: GlslShader) -> dict[Configuration, Unit]:
    """Its alternatives, except those that only try another value for a number in the code.

    No limit holds for every length that a host might give an array.
    """
    numbers = program.reader.macro_table.in_code
    usual = {macro for configuration in program.units for macro in configuration.macros}
    return {
        configuration: unit
        for configuration, unit in program.reader.alternatives.items()
        if not any(
            key.removeprefix(SWITCH) in numbers and value not in (None, "1")
            for key, value in set(configuration.macros) - usual
        )
    }


def compiles_on(configuration: Configuration, target: Target) -> bool:
    is_older = configuration.es and configuration.version <= target.es_version
    return is_older or not target.es_version


def on_target(some: list[UnitPair], target: Target) -> list[UnitPair]:
    """All of them, if the target compiles none."""
    return [each for each in some if compiles_on(each.configuration, target)] or some


def _builds(vertex: GlslShader | None, fragment: GlslShader | None) -> list[Build]:
    if fragment:
        return builds(vertex, fragment)
    return [Build(each, each) for each in vertex.units] if vertex else []


def _unit_pair(
    vertex: GlslShader | None, fragment: GlslShader | None, build: Build, macros: Macros
) -> UnitPair:
    ours, theirs = build.vertex or build.fragment, build.fragment
    return UnitPair(
        theirs.with_macros([*ours.macros, *macros.items()]),
        vertex.unit_in(ours.with_macros(macros.items())) if vertex else None,
        fragment.unit_in(theirs.with_macros(macros.items())) if fragment else None,
    )
