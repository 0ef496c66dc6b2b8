"""Matches each way of compiling a pair with the same way of compiling its rewrite."""

from collections.abc import Iterator
from typing import NamedTuple

from codemotion.languages.glsl.program import Build, Program
from codemotion.languages.glsl.reading import builds
from codemotion.languages.glsl.tree import Configuration, Unit


class Counterparts(NamedTuple):
    label: str  # empty if there is only one way
    original: tuple[Unit, Unit]
    rewritten: tuple[Unit, Unit] | None  # None if it does not compile that way


def counterparts(
    original: tuple[Program, Program], rewritten: tuple[Program, Program]
) -> Iterator[Counterparts]:
    before, after, seen = builds(*original), builds(*rewritten), set()
    for old in before:
        # A rewrite may test a macro that the original did not, and so split a build in two.
        matches = [new for new in after if all(map(_covers, old, new))]
        label = f"as {_describe(old.fragment)}" * (len(before) > 1)
        units = _units(original, old)
        if not matches:
            yield Counterparts(label or "as the original does", units, None)
        for new_units in (_units(rewritten, new) for new in matches):
            if (units, new_units) not in seen:
                seen.add((units, new_units))
                yield Counterparts(label, units, new_units)


def _covers(old: Configuration | None, new: Configuration | None) -> bool:
    return old is not None and new is not None and old.agrees_with(new)


def _units(pair: tuple[Program, Program], build: Build) -> tuple[Unit, Unit]:
    assert build.vertex
    return pair[0].units[build.vertex], pair[1].units[build.fragment]


def _describe(configuration: Configuration) -> str:
    defined = [
        name if value == "1" else f"{name}={value}"
        for name, value in configuration.macros
        if value is not None
    ]
    version = f"GLSL {'ES ' * configuration.es}{configuration.version / 100:.2f}"
    return f"{version} with {', '.join(defined)}" if defined else version
