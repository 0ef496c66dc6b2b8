"""Matches each way of compiling a pair with the same way of compiling its rewrite."""

from collections.abc import Iterator
from typing import NamedTuple

from codemotion.languages.glsl.preprocessing.commented_switches import commented_switches
from codemotion.languages.glsl.program import Build, GlslShader
from codemotion.languages.glsl.reading import builds
from codemotion.languages.glsl.reading.language_detection import declared_version
from codemotion.languages.glsl.tree import COMMON_FLAGS, SWITCH, UNCOMMENTED, Configuration, Unit
from codemotion.source import Stage


class MatchedBuild(NamedTuple):
    label: str  # empty if there is only one way
    build: Build
    original: tuple[Unit, Unit]
    rewritten: tuple[Unit, Unit] | None  # None if it does not compile that way


def matched_builds(
    original: tuple[GlslShader, GlslShader], rewritten: tuple[GlslShader, GlslShader]
) -> Iterator[MatchedBuild]:
    before, after = builds(*original), builds(*rewritten)
    is_one_file = original[0].source == original[1].source
    seen: set[tuple[tuple[Unit, Unit], tuple[Unit, Unit] | None]] = set()
    for old in before:
        # A rewrite may test a macro that the original did not, and so split a build in two.
        matches = [new for new in after if _is_same_host(old, new, is_one_file)]
        label = f"as {old.describe()}" * (len(before) > 1)
        units = _units_in(original, old)
        assert units
        if not matches:
            # A rewrite may no longer need 1.20, and so be read as 1.10.
            is_unstated = not any(declared_version(each.source) for each in rewritten)
            again = _units_in(rewritten, old) if is_unstated else None
            yield MatchedBuild(label or "as the original does", old, units, again)
        for new in matches:
            old_units = _units_in(original, _with_flags_of(new, old))
            new_units = _units_in(rewritten, _with_flags_of(old, new))
            if old_units and (old_units, new_units) not in seen:
                seen.add((old_units, new_units))
                yield MatchedBuild(label, old, old_units, new_units)
    for build in alternative_builds(original, rewritten, uncomments=True):
        old_units, new_units = _units_in(original, build), _units_in(rewritten, build)
        if old_units and (old_units, new_units) not in seen:
            seen.add((old_units, new_units))
            yield MatchedBuild(f"as {build.describe()}", build, old_units, new_units)


def alternative_builds(
    original: tuple[GlslShader | None, GlslShader],
    rewritten: tuple[GlslShader | None, GlslShader],
    uncomments: bool = False,
) -> list[Build]:
    """Builds beyond the usual ones, each with another value for one open macro of either pair.

    With `uncomments`, there is also one for each of the original's commented-out switches.
    """
    usual = builds(*original)
    found: dict[Build, None] = {}
    is_one_file = original[0] is not None and original[0].source == original[1].source
    files = (f for each in original if each for f in each.reader.macro_table.includes.files)
    spellings = {each.directive.spelling for file in files for each in commented_switches(file)}
    for program in filter(None, dict.fromkeys((*original, *rewritten))):
        own = int(program.stage is Stage.FRAGMENT)
        reader = program.reader
        turned_on = reader.uncommented if uncomments else []
        turned_on = [each for each in turned_on if dict(each.macros)[UNCOMMENTED] in spellings]
        for changed in (*reader.alternatives, *turned_on):
            like = [b for b in usual if (each := b[own]) and each.agrees_with(changed)]
            like = like or [build for build in usual if build.fragment.es == changed.es]
            if not like:
                continue
            # The host gives both stages its macros, but a switch belongs to its file.
            shared = [m for m in changed.macros if is_one_file or not m[0].startswith(SWITCH)]
            macros = [changed.macros if stage == own else shared for stage in (0, 1)]
            vertex, fragment = like[0]
            vertex = vertex and vertex.with_macros(macros[0])
            found[Build(vertex, fragment.with_macros(macros[1]))] = None
    return list(found)


def _units_in(pair: tuple[GlslShader, GlslShader], build: Build) -> tuple[Unit, Unit] | None:
    assert build.vertex
    vertex, fragment = pair[0].unit_in(build.vertex), pair[1].unit_in(build.fragment)
    return (vertex, fragment) if vertex and fragment else None


def _with_flags_of(other: Build, build: Build) -> Build:
    """A flag of one text may be an open macro of the other, whose builds then do not list it."""

    def extended(own: Configuration, theirs: Configuration) -> Configuration:
        return own.with_macros(m for m in theirs.macros if m[1] and m[0] not in COMMON_FLAGS)

    assert build.vertex
    assert other.vertex
    return Build(extended(build.vertex, other.vertex), extended(build.fragment, other.fragment))


def _is_same_host(old: Build, new: Build, is_one_file: bool) -> bool:
    """A macro that both stages get may be tested by one of them before, and by the other after."""
    assert old.vertex
    assert new.vertex
    given = dict((*old.vertex.macros, *old.fragment.macros))
    shared = (
        m for m in (*new.vertex.macros, *new.fragment.macros) if is_one_file or m[0] in COMMON_FLAGS
    )
    return (
        old.vertex.agrees_with(new.vertex)
        and old.fragment.agrees_with(new.fragment)
        and all((given.get(name, value) is None) == (value is None) for name, value in shared)
    )
