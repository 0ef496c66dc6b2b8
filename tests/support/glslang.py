"""Khronos's reference compiler, which is stricter than any driver."""

from bench.harness import glslang
from codemotion.source import Stage
from tests.support.driver import unavailable


def require():
    if not glslang.PROGRAM:
        unavailable(glslang.MISSING)


def complaint(text, stage):
    """What glslangValidator has against a text from `driver_text`, or None if it accepts it."""
    require()
    return glslang.complaint(*((text, None) if stage is Stage.VERTEX else (None, text)))
