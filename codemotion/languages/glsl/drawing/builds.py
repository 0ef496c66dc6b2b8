"""The builds in which GLSL pairs are drawn: one for each version and choice of the host's macros.

A rewrite is always built as its original is, since the host does not know of the change.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from codemotion.languages.drawing.drawable import Check
from codemotion.languages.glsl.drawing.drawable import ConfiguredShader, GlslPair
from codemotion.languages.glsl.drawing.locations import Locations
from codemotion.languages.glsl.linking.before_and_after import alternative_builds
from codemotion.languages.glsl.linking.unit_pairs import compiles_on
from codemotion.languages.glsl.program import Build, GlslShader
from codemotion.languages.glsl.reading import builds
from codemotion.languages.glsl.reading.language_detection import declared_version
from codemotion.languages.glsl.tree import HIGH_PRECISION, SWITCH, Configuration
from codemotion.languages.language import Stages
from codemotion.source import ShaderError, Span
from codemotion.targets import Target


def usual_builds(pairs: Sequence[Stages], check: Check) -> Iterator[list[GlslPair]]:
    """Builds that give the same code are yielded once."""
    refusals, seen = [], set()
    for build in builds(*pairs[0]):
        built = _in_build(pairs, build)
        units = tuple(shader.unit for pair in built for shader in pair.shaders)
        if units in seen:
            continue
        try:
            check(built[0])
        except ShaderError as error:
            refusals.append(error)
        else:
            seen.add(units)
            yield built
    if not seen:
        message = "the two stages have no version of GLSL in common"
        raise refusals[0] if refusals else ShaderError.at(message, pairs[0][1].source, Span(0, 0))


def unusual_builds(original: Stages, rewritten: Stages, check: Check) -> Iterator[list[GlslPair]]:
    """Those with one switch flipped or one host macro changed, where the original compiles."""
    for build in alternative_builds(original, rewritten):
        stages = zip(original, build, strict=True)
        if all(program.unit_in(each) for program, each in stages if program):
            built = _in_build((original, rewritten), build, is_usual=False)
            with suppress(ShaderError):
                check(built[0])
                yield built


def builds_for_mesa(pairs: Sequence[Stages], target: Target) -> Iterator[list[GlslPair]]:
    """The most general build of each version: the target's own, if any. Mesa always has `highp`."""
    general: dict[object, Build] = {}
    for build in builds(*pairs[0]):
        if not (build.fragment.es and (HIGH_PRECISION, None) in build.fragment.macros):
            general.setdefault((build.fragment.version, build.fragment.es), build)
    own = [build for build in general.values() if compiles_on(build.fragment, target)]
    for build in own or general.values():
        yield _in_build(pairs, build)


def _in_build(pairs: Sequence[Stages], build: Build, is_usual: bool = True) -> list[GlslPair]:
    first_vertex, first_fragment = pairs[0]
    is_one_file = not first_vertex or first_vertex.source == first_fragment.source
    for_vertex = _with_macros(build.vertex or build.fragment, build.fragment, is_one_file)
    for_fragment = _with_macros(build.fragment, for_vertex, is_one_file)
    stages = [
        (
            vertex and _shader(vertex, first_vertex, for_vertex, is_usual),
            _shader(fragment, first_fragment, for_fragment, is_usual),
        )
        for vertex, fragment in pairs
    ]
    locations = Locations.for_units(shader.unit for pair in stages for shader in pair if shader)
    return [GlslPair(vertex, fragment, locations) for vertex, fragment in stages]


def _with_macros(own: Configuration, other: Configuration, is_one_file: bool) -> Configuration:
    """A host defines a macro for both stages, even if only one of the originals tests it."""
    shared = {n: value for n, value in other.macros if is_one_file or not n.startswith(SWITCH)}
    return own._replace(macros=tuple(sorted((shared | dict(own.macros)).items())))


def _shader(
    program: GlslShader, original: GlslShader | None, wanted: Configuration, is_usual: bool
) -> ConfiguredShader:
    """A rewrite may test other macros than its original, or state another version."""
    macros = dict(wanted.macros)

    def distance(own: Configuration) -> tuple[bool, bool, int]:
        mismatches = sum(macros.get(name) != value for name, value in own.macros)
        return own.es != wanted.es, own.version != wanted.version, mismatches

    nearest = min(program.units, key=distance)
    if not original or declared_version(program.source) != declared_version(original.source):
        wanted = wanted._replace(version=nearest.version, es=nearest.es)
    unit = None if is_usual else program.unit_in(wanted)
    return ConfiguredShader.of(program, wanted, unit or program.units[nearest])
