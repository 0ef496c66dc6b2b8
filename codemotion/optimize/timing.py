"""Draws and times results on the local driver."""

from collections.abc import Sequence
from dataclasses import dataclass

from codemotion import gl
from codemotion.optimize.result import Rewrite
from codemotion.verify import Conditions

SIZE, ROUNDS = 256, 20
ENOUGH_DRAWN = 0.5  # of the pixels; with fewer, the time is not that of the fragment program


@dataclass(frozen=True)
class Measurement:
    """A rewritten pair beside its original. One that did not change is neither drawn nor timed."""

    name: str
    result: Rewrite
    timing: gl.Timing | None = None
    original_seconds: float | None = None
    difference: gl.Difference | None = None

    @property
    def is_translated(self) -> bool:
        return bool(self.timing) and gl.is_translated(self.result.original)


def measure(
    driver: gl.Driver, name: str, result: Rewrite, *, size: int = SIZE, rounds: int = ROUNDS
) -> Measurement:
    if not result.changed:
        return Measurement(name, result)
    difference = gl.compare_builds(driver, result.original, result.rewritten, result.conditions)
    original, rewritten = time_results(driver, [result], size=size, rounds=rounds)
    return Measurement(name, result, rewritten, original.seconds, difference)


def time_results(
    driver: gl.Driver, results: Sequence[Rewrite], *, size: int = SIZE, rounds: int = ROUNDS
) -> list[gl.Timing]:
    """The original's timing, then that of each of these rewrites of it."""
    pairs = [results[0].original, *(result.rewritten for result in results)]
    conditions = [Conditions(), *(result.conditions for result in results)]
    most_general = next(gl.drawables(driver, *pairs))
    return gl.time_pairs(driver, most_general, conditions, size=size, rounds=rounds)
