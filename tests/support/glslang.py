"""Khronos's reference compiler, which is stricter than any driver."""

from bench.harness import glslang
from codemotion.languages.glsl.reading import driver_text
from codemotion.source import Stage
from tests.support.driver import unavailable


def require():
    if not glslang.PROGRAM:
        unavailable(glslang.MISSING)


def complaint(text, stage):
    """What glslangValidator has against a text from `driver_text`, or None if it accepts it."""
    require()
    return glslang.complaint(*((text, None) if stage is Stage.VERTEX else (None, text)))


def check_rewrite(result):
    """The rewrite must be accepted in every configuration in which its original is."""
    for before, after in zip(result._original, result._rewritten, strict=True):
        if before and before.text != after.text:
            # A rewritten stage may test macros that its original did not.
            for configuration in before.units | after.units:
                if words := complaint(driver_text(after, configuration), after.stage):
                    was_refused = complaint(driver_text(before, configuration), before.stage)
                    assert was_refused, f"glslang refuses the rewrite as {configuration}: {words}"
