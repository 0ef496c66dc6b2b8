"""Draws and times results on the local driver."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from codemotion import gl
from codemotion.gl.timing import time_versions
from codemotion.gl.workloads import GivenInputs
from codemotion.languages import language_of
from codemotion.optimize.result import Programs, Rewrite

SIZE, ROUNDS = 256, 20
ENOUGH_DRAWN = 0.5  # of the pixels; with fewer, the time is not that of the fragment program


@dataclass(frozen=True)
class Measurement:
    """A rewritten pair beside its original. One that did not change is timed once, for both."""

    name: str
    result: Rewrite
    timing: gl.Timing
    original: gl.Timing
    difference: gl.Difference | None

    @property
    def is_translated(self) -> bool:
        return gl.is_translated(self.result.original)


def measure(
    driver: gl.Driver,
    name: str,
    result: Rewrite,
    *,
    size: int = SIZE,
    rounds: int = ROUNDS,
    given: GivenInputs | None = None,
) -> Measurement:
    pairs, conditions = (result.original, result.rewritten), result.conditions
    difference = gl.compare_builds(driver, *pairs, conditions) if result.changed else None
    timings = time_results(driver, [result], size=size, rounds=rounds, given=given)
    return Measurement(name, result, timings[-1], timings[0], difference)


def time_results(
    driver: gl.Driver,
    results: Sequence[Rewrite],
    *,
    size: int = SIZE,
    rounds: int = ROUNDS,
    given: GivenInputs | None = None,
) -> list[gl.Timing]:
    """The original's timing, then that of each of these rewrites. A lone unchanged one has none."""
    first = results[0]
    rewrites = results if first.changed or results[1:] else []
    original = with_default_vertex(first.original)
    pairs = [
        original,
        *(
            (new.vertex or original.vertex, new.fragment)
            for new in (each.rewritten for each in rewrites)
        ),
    ]
    conditions = [replace(first.conditions, uploads={}), *(each.conditions for each in rewrites)]
    given = given or GivenInputs()
    given = replace(given, size=given.size or (size, size))
    return time_versions(driver, next(gl.drawables(driver, *pairs)), conditions, given, rounds)


def with_default_vertex(pair: Programs) -> Programs:
    """Fixed function cannot feed a GLSL shader's own varyings."""
    if pair.vertex or pair.fragment.language != "glsl":
        return pair
    stand_in = language_of(pair.fragment).stand_in(pair.fragment)
    return pair if stand_in.is_usable else pair._replace(vertex=stand_in.program)
