"""Do two pairs draw the same picture on the driver?"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from codemotion.gl.canvas import drawn_pixels
from codemotion.gl.driver import Driver
from codemotion.gl.judge import Draw, Judge
from codemotion.gl.scene import ORDINARY_TURNS, DrawCall, RandomDraws
from codemotion.languages.drawing.drawable import Drawable, PairInterface
from codemotion.source import ShaderError
from codemotion.verify.comparison import Comparison
from codemotion.verify.conditions import Array, Conditions, Parameter
from codemotion.verify.verdict import Tally, Verdict

_SMALL, _LARGE = 32, 256  # pixels a side
_FEWEST_DRAWS, _FEWEST_WITH_BRANCHES, _FEWEST_WITH_EXCUSES = 4, 12, 16
_ENOUGH_PIXELS = 512


@dataclass(frozen=True, eq=False)
class Difference:
    """The outcome of `compare`. The pictures and the inputs are those of the worst draw.

    A picture's axes are rows from the bottom, columns, then four lanes a target and one for depth.
    """

    verdict: Verdict
    message: str
    largest_error: float  # absolute, over the pixels that were judged
    drawn: float  # the share of pixels that the original drew, over all draws
    before: Array = field(repr=False)
    after: Array = field(repr=False)
    inputs: DrawCall = field(repr=False)
    lacks_only_proof: bool = False  # enough pixels agree, but a fault could hide in the excused

    @property
    def same(self) -> bool:
        return self.verdict is Verdict.SAME

    def as_comparison(self) -> Comparison:
        """Without the pictures, in the form that the interpreter's judge gives."""
        sentence = f"{self.message[:1].upper()}{self.message[1:]}."
        return Comparison(
            self.verdict, sentence, self.largest_error, lacks_only_proof=self.lacks_only_proof
        )


def compare(
    driver: Driver,
    original: Drawable,
    rewritten: Drawable,
    conditions: Conditions = Conditions(),  # noqa: B008 (it is frozen)
    seed: int = 0,
) -> Difference:
    """Draws both pairs until they differ, or enough pixels have agreed.

    GLSL ES must link as it is, but is drawn with every precision raised to `highp`: a driver's
    16-bit arithmetic rounds a thousand times coarser, and allowing for that would hide faults.
    """
    if original.build:
        driver.check(original)
        try:
            driver.check(rewritten)
        except ShaderError as error:
            return _undrawn(
                Verdict.DIFFERENT, f"only the original builds; {error.message}", original
            )
    original, rewritten = original.for_comparison(), rewritten.for_comparison()
    if missing := original.interface.unsupported or rewritten.interface.unsupported:
        return _undrawn(Verdict.INCONCLUSIVE, f"no scene provides {missing}", original)
    was, now = ({target for target, _ in each.interface.targets} for each in (original, rewritten))
    if was - now and now - was:
        # An unwritten target is undefined, and a driver may fill it with the other's colour.
        message = f"the rewrite writes colour {min(now - was)}, and not colour {min(was - now)}"
        return _undrawn(Verdict.DIFFERENT, message, original)
    difference = _compare(driver, original, rewritten, conditions, seed, _SMALL)
    if difference.verdict is Verdict.INCONCLUSIVE and original.interface.reads_window_position:
        # A shader that reads the window position may discard all of a small window.
        return _compare(driver, original, rewritten, conditions, seed, _LARGE)
    if difference.verdict is Verdict.INCONCLUSIVE and difference.drawn > 0:
        # Few of its pixels may have a value to compare, and a larger picture has more.
        return _compare(driver, original, rewritten, conditions, seed, 2 * _SMALL)
    return difference


def _undrawn(verdict: Verdict, message: str, pair: Drawable) -> Difference:
    blank = np.zeros((0, 0, 5))
    scene = RandomDraws([pair.interface], Conditions(), 0).call(0)
    return Difference(verdict, message, 0, 0, blank, blank, scene)


def _compare(
    driver: Driver,
    original: Drawable,
    rewritten: Drawable,
    conditions: Conditions,
    seed: int,
    size: int,
) -> Difference:
    with driver.job() as (context, cleanup), np.errstate(all="ignore"):
        judge = Judge(context, cleanup, original, rewritten, conditions, seed, size)
        tally, worst, shares, count, is_plain = _draw_until_decided(judge, original.interface)
    verdict = tally.verdict(_ENOUGH_PIXELS)
    largest, drawn = float(worst.error.max()), float(np.mean(shares))
    lacks_only_proof = False
    if unmet := _unmet_constant(worst.scene, conditions):
        verdict = Verdict.INCONCLUSIVE
        message = f"{unmet.name} is derived from other state, and cannot be held constant"
    elif verdict is Verdict.DIFFERENT:
        message = _describe(worst)
    elif verdict is Verdict.INCONCLUSIVE:
        where = " with lookups on texel centres" * bool(conditions.texels)
        message = f"too little to tell: in {count} draws{where}, {tally.shortfall}"
        lacks_only_proof = tally.lacks_only_proof(_ENOUGH_PIXELS) and not is_plain
    elif is_plain:
        verdict = Verdict.INCONCLUSIVE
        message = f"too little to tell: each of {len(shares)} draws gave one plain colour"
    else:
        message = f"{tally.agreeing} pixels agree, with a largest error of {largest:.2g}"
        message += f", and rounding excuses {tally.excused} more" * bool(tally.excused)
    return Difference(
        verdict, message, largest, drawn, worst.before, worst.after, worst.scene, lacks_only_proof
    )


class _Draws(NamedTuple):
    tally: Tally
    worst: Draw
    shares: list[float]  # of the pixels that the original drew, in each ordinary draw
    made: int
    is_plain: bool  # each draw gave one colour, so a branch may be hiding all the work


def _draw_until_decided(judge: Judge, interface: PairInterface) -> _Draws:
    """Makes the fewest ordinary draws, then the steered ones, then more while too little agrees."""
    tally, shares, worst = Tally(), [], None
    fewest = _FEWEST_WITH_BRANCHES if interface.has_branches else _FEWEST_DRAWS
    is_plain = interface.has_branches and bool(interface.samplers)
    first_turns = [*range(fewest), *judge.steered_turns]
    needed, is_enough = len(first_turns), False
    for count, turn in enumerate([*first_turns, *range(fewest, ORDINARY_TURNS)], 1):
        draw = judge.draw(turn, is_extra=is_enough)
        tally += draw.tally
        if not worst or draw.tally.differing or draw.error.max() > worst.error.max():
            worst = draw
        if turn < ORDINARY_TURNS:
            shares.append(drawn_pixels(draw.before).mean())
            if draw.tally.excused:  # a fault that rounding hides here may show in another draw
                needed = len(first_turns) + _FEWEST_WITH_EXCUSES - fewest
            if is_plain:
                colors = np.nan_to_num(draw.before[draw.agreeing][:, :-1])
                is_plain = bool((colors == colors[:1]).all())
        verdict = tally.verdict(_ENOUGH_PIXELS)
        is_enough = verdict is Verdict.SAME and count >= len(first_turns) and not is_plain
        if verdict is Verdict.DIFFERENT or (is_enough and count >= needed):
            break
    assert worst
    return _Draws(tally, worst, shares, count, is_plain)


def _unmet_constant(scene: DrawCall, conditions: Conditions) -> Parameter | None:
    for parameter, value in conditions.constants.items():
        held = scene.parameters.get(parameter)
        if held is None and parameter.name.startswith("gl_"):
            return parameter
        if held is not None and not np.allclose(held[: len(value)], value):
            return parameter
    return None


def _describe(draw: Draw) -> str:
    place = np.unravel_index(np.where(draw.wrong, draw.error, -1).argmax(), draw.error.shape)
    row, column, lane = map(int, place)
    was, now = (bool(drawn_pixels(picture)[row, column]) for picture in (draw.before, draw.after))
    if was != now:
        change = f"only the {'original' if was else 'rewritten'} pair draws"
    else:
        is_depth = lane == draw.error.shape[-1] - 1
        name = "depth" if is_depth else f"colour {lane // 4}, lane {'xyzw'[lane % 4]},"
        change = f"{name} was {draw.before[place]:.7g} and is now {draw.after[place]:.7g}"
    count = draw.wrong.any(axis=-1).sum()
    amount = "1 pixel differs" if count == 1 else f"{count} pixels differ"
    return f"{amount}; at ({column}, {row}) {change}"
