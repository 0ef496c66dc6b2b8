"""From programs in any language to what the driver draws.

An assembly pair has one build. A GLSL pair has one for each version and each choice of the host's
macros. A rewrite is always built as its original is, since the host does not know of the change.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from codemotion.gl.arb import Pair
from codemotion.gl.comparison import Difference, compare
from codemotion.gl.drawable import Drawable
from codemotion.gl.driver import Driver
from codemotion.gl.glsl import GlslPair, Shader
from codemotion.gl.glsl_interface import Slots
from codemotion.gl.translated import TranslatedPair
from codemotion.languages.glsl.counterparts import alternative_builds
from codemotion.languages.glsl.program import Build, Program
from codemotion.languages.glsl.reading import builds
from codemotion.languages.glsl.reading.recognition import declared_version
from codemotion.languages.glsl.tree import SWITCH, Configuration
from codemotion.source import ShaderError, Span
from codemotion.verify.conditions import Conditions
from codemotion.verify.verdict import Verdict

Programs = tuple[Any, Any]  # a vertex program or None, and a fragment program of its language

TRANSLATED = "through codemotion's translation to GLSL"  # what every output says of such a pair
_TRANSLATED_LANGUAGES = ("nv", "d3d9")
_FAMILIES = {"nv": "arb"}  # OpenGL lets these be mixed


def is_translated(*pairs: Programs) -> bool:
    """If one program needs it, all are translated, so that they are compared like with like."""
    return any(each.language in _TRANSLATED_LANGUAGES for pair in pairs for each in pair if each)


def drawables(driver: Driver, *pairs: Programs) -> Iterator[Sequence[Drawable]]:
    """The pairs in each distinct build in which the driver takes the first, most general first.

    Raises `ShaderError` if there is no such build.
    """
    fragment = pairs[0][1]
    for program in (each for pair in pairs for each in pair if each):
        if _family(program) != _family(fragment):
            message = "the driver compares shaders of one language only"
            raise ShaderError.at(message, program.source, Span(0, 0))
    if not isinstance(fragment, Program):
        kind = TranslatedPair if is_translated(*pairs) else Pair
        yield [kind(*pair) for pair in pairs]
        return
    refusals, seen = [], set()
    for build in builds(*pairs[0]):
        built = _in_build(pairs, build)
        units = tuple(shader.unit for pair in built for shader in pair.shaders)
        if units in seen:
            continue
        try:
            driver.check(built[0])
        except ShaderError as error:
            refusals.append(error)
        else:
            seen.add(units)
            yield built
    if not seen:
        message = "the two stages have no version of GLSL in common"
        raise refusals[0] if refusals else ShaderError.at(message, fragment.source, Span(0, 0))


def compare_builds(
    driver: Driver,
    original: Programs,
    rewritten: Programs,
    conditions: Conditions = Conditions(),  # noqa: B008 (it is frozen)
    seed: int = 0,
) -> Difference:
    """The worst outcome of `compare` in any build."""
    outcomes = []
    for before, after in drawables(driver, original, rewritten):
        outcomes.append((compare(driver, before, after, conditions, seed), before.build))
        if outcomes[-1][0].verdict is Verdict.DIFFERENT:
            break
    else:
        # An odd value may well spoil both pictures, so these builds count only if they differ.
        for before, after in _alternatives(driver, original, rewritten):
            difference = compare(driver, before, after, conditions, seed)
            if difference.verdict is Verdict.DIFFERENT:
                outcomes.append((difference, before.build))
                break
    worst, build = max(
        outcomes,
        key=lambda o: (
            o[0].verdict is Verdict.DIFFERENT,
            not o[0].same,
            not o[0].lacks_only_proof,
            o[0].largest_error,
        ),
    )
    if is_translated(original, rewritten):
        return replace(worst, message=f"{TRANSLATED}, {worst.message}")
    if worst.same and outcomes[1:]:
        return replace(worst, message=f"in the worst of {len(outcomes)} builds, {worst.message}")
    return replace(worst, message=f"as {build}, {worst.message}") if build else worst


def _alternatives(
    driver: Driver, original: Programs, rewritten: Programs
) -> Iterator[Sequence[Drawable]]:
    """The pairs with one switch flipped or one host macro changed, wherever the first compiles."""
    if isinstance(original[1], Program):
        for build in alternative_builds(original, rewritten):
            stages = zip(original, build, strict=True)
            if all(program.unit_in(each) for program, each in stages if program):
                built = _in_build((original, rewritten), build, is_usual=False)
                with suppress(ShaderError):
                    driver.check(built[0])
                    yield built


def _family(program: Any) -> str:
    return _FAMILIES.get(program.language) or str(program.language)


def _in_build(pairs: Sequence[Programs], build: Build, is_usual: bool = True) -> list[GlslPair]:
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
    slots = Slots.for_units(shader.unit for pair in stages for shader in pair if shader)
    return [GlslPair(vertex, fragment, slots) for vertex, fragment in stages]


def _with_macros(own: Configuration, other: Configuration, is_one_file: bool) -> Configuration:
    """A host defines a macro for both stages, even if only one of the originals tests it."""
    shared = {n: value for n, value in other.macros if is_one_file or not n.startswith(SWITCH)}
    return own._replace(macros=tuple(sorted((shared | dict(own.macros)).items())))


def _shader(
    program: Program, original: Program | None, wanted: Configuration, is_usual: bool
) -> Shader:
    """A rewrite may test other macros than its original, or state another version."""

    macros = dict(wanted.macros)

    def distance(own: Configuration) -> tuple[bool, bool, int]:
        mismatches = sum(macros.get(name) != value for name, value in own.macros)
        return own.es != wanted.es, own.version != wanted.version, mismatches

    nearest = min(program.units, key=distance)
    if not original or declared_version(program.source) != declared_version(original.source):
        wanted = wanted._replace(version=nearest.version, es=nearest.es)
    unit = None if is_usual else program.unit_in(wanted)
    return Shader.of(program, wanted, unit or program.units[nearest])
