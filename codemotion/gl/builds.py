"""From programs in any language to what the driver draws, in every build that they have."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from codemotion.gl.comparison import Difference, compare
from codemotion.gl.driver import Driver
from codemotion.languages import language_of, read_all
from codemotion.languages.drawing.drawable import Drawable, PairInterface
from codemotion.languages.drawing.screen_quad import ScreenQuad
from codemotion.languages.language import Stages
from codemotion.source import ShaderError, Source, Span, Stage
from codemotion.verify.conditions import Conditions
from codemotion.verify.verdict import Verdict

TRANSLATED = "through codemotion's translation to GLSL"  # what every output says of such a pair


def is_translated(*pairs: Stages) -> bool:
    """If one program needs it, all are translated, so that they are compared like with like."""
    return any(language_of(each).is_translated(each) for pair in pairs for each in pair if each)


def drawables(driver: Driver, *pairs: Stages) -> Iterator[Sequence[Drawable]]:
    """The pairs in each distinct build in which the driver takes the first, most general first.

    Raises `ShaderError` if there is no such build.
    """
    language = language_of(pairs[0][1])
    for program in (each for pair in pairs for each in pair if each):
        if language_of(program).name != language.name:
            message = "the driver compares shaders of one language only"
            raise ShaderError.at(message, program.source, Span(0, 0))
    yield from language.drawables(pairs, driver.check)


def screen_quad(vertex: str, fragment: str, roles: Mapping[str, str] | None = None) -> ScreenQuad:
    """How to cover a target with this GLSL pair. `roles` overrules what their use suggests."""
    texts = {Stage.VERTEX: vertex, Stage.FRAGMENT: fragment}
    first, second = (
        program
        for stage, text in texts.items()
        for program in read_all(Source(text, f"<{stage}>"), None, stage)
        if program.stage is stage
    )
    return interface_of((first, second)).quad.with_roles(roles or {})


def interface_of(pair: Stages) -> PairInterface:
    """In its most general build. No driver is asked."""
    return next(iter(language_of(pair[1]).drawables([pair], check=lambda _: None)))[0].interface


def compare_builds(
    driver: Driver,
    original: Stages,
    rewritten: Stages,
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
        # An unusual macro may make both pictures blank, so only a difference counts here.
        language = language_of(original[1])
        for before, after in language.unusual_drawables(original, rewritten, driver.check):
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
