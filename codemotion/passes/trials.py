"""Draws two whole graphs in a list of trials, and says whether their pictures agree.

A proof knows nothing of rounding, nor of what a driver makes of a constant. Drawing does, but only
for what `trial_lists.py` tries.
"""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from codemotion.gl import Driver, DriverError
from codemotion.gl.context_thread import ContextThread
from codemotion.gl.driver import can_draw
from codemotion.ir.promises import OptionError
from codemotion.passes.drawing.renderer import Renderer
from codemotion.passes.drawing.surfaces import to_bytes
from codemotion.passes.error_growth import LEVELS
from codemotion.passes.graph import RETROARCH, Filtering, PassGraph, RenderPass
from codemotion.passes.trial_lists import Trial, trials_of_change, trials_of_pair
from codemotion.source import ShaderError
from codemotion.verify import Verdict

MOST_ON_STEPS = 0.001  # of the pixels: those that lie on a step, and fell the other way
_FAULTS = (DriverError, OptionError, ShaderError)

T = TypeVar("T")
_Frame = NDArray[np.float32]  # targets x rows x columns x channels, in levels of 255
_Drawer = Callable[[Trial], list[_Frame]]


class PixelTolerance(NamedTuple):
    """Pictures differ if more than this share of a frame's pixels are over so many levels apart."""

    levels: float
    share: float


_UNSEEN = PixelTolerance(LEVELS, MOST_ON_STEPS)


@dataclass(frozen=True)
class PictureComparison:
    verdict: Verdict
    message: str
    levels: float = np.inf  # the largest error
    share: float = 1  # of the pixels that are too far apart, in the frame that differs
    pictures: tuple[NDArray[np.uint8], ...] = field(default=(), repr=False)  # of that frame

    @property
    def largest_error(self) -> float:
        """From 0 to 1."""
        return min(self.levels / 255, 1)


def compare_pictures(driver: Driver, first: PassGraph, second: PassGraph) -> PictureComparison:
    """For any two graphs. It raises an error if either cannot be drawn."""
    with ExitStack() as cleanup:
        old, new = (_drawer(driver, each, cleanup) for each in (first, second))
        return _compare(list(trials_of_pair(first, second)), old, new, _UNSEEN)


class Trials:
    """Compares each change to a graph with the original, which is drawn only once.

    The driver is opened when it is first needed, and closed with `cleanup`. It has a thread of its
    own, except on a Mac, where only the main thread may open a window.
    """

    def __init__(self, original: PassGraph, cleanup: ExitStack) -> None:
        self._original, self._cleanup = original, ExitStack()
        self._thread = cleanup.enter_context(closing(ContextThread()))
        cleanup.callback(self._call, self._cleanup.close)

    def difference(
        self,
        changed: PassGraph,
        *,
        is_thorough: bool,
        tolerance: PixelTolerance = _UNSEEN,
        against: PassGraph | None = None,
    ) -> PictureComparison | None:
        """None if the original cannot be drawn here, or shows nothing. `against` replaces it."""
        trials = list(trials_of_change(changed, is_thorough))
        found = self._call(partial(self._difference, changed, trials, tolerance, against))
        return found if found and found.verdict is not Verdict.INCONCLUSIVE else None

    def _call(self, function: Callable[[], T]) -> T:
        return function() if sys.platform == "darwin" else self._thread.submit(function).result()

    def _difference(
        self,
        changed: PassGraph,
        trials: Sequence[Trial],
        tolerance: PixelTolerance,
        against: PassGraph | None,
    ) -> PictureComparison | None:
        if not self._driver:
            return None
        with ExitStack() as cleanup:
            drawn = _drawer(self._driver, changed, cleanup)
            expected = _drawer(self._driver, against, cleanup) if against else self._expected
            try:
                return _compare(trials, expected, drawn, tolerance)
            except _FAULTS as error:
                why = error.message if isinstance(error, ShaderError) else error
                return PictureComparison(Verdict.DIFFERENT, f"it cannot be drawn: {why}")

    @cached_property
    def _driver(self) -> Driver | None:
        try:
            return self._cleanup.enter_context(Driver()) if can_draw() else None
        except DriverError:
            return None

    @cached_property
    def _expected(self) -> _Drawer:
        """It gives no frames for a trial in which the original cannot be drawn."""
        assert self._driver
        draw = _drawer(self._driver, self._original, self._cleanup)

        def frames(trial: Trial) -> list[_Frame]:
            try:
                return draw(trial)
            except _FAULTS:
                return []

        return cache(frames)


def _compare(
    trials: Sequence[Trial], old: _Drawer, new: _Drawer, tolerance: PixelTolerance
) -> PictureComparison:
    """It stops at the first frame that differs."""
    largest, on_steps, has_contrast = 0.0, 0, False
    for trial in trials:
        if not (expected := old(trial)):
            continue
        for number, before, after in zip(trial.frames, expected, new(trial), strict=True):
            if before.shape != after.shape:
                return PictureComparison(Verdict.DIFFERENT, f"the sizes differ with {trial}")
            errors = _errors(before, after)
            largest, beyond = max(largest, float(errors.max())), errors > tolerance.levels
            if (share := float(beyond.mean())) > tolerance.share:
                message = (
                    f"{100 * share:.3g}% of the pixels differ by over {tolerance.levels:.3g} of 255"
                    f" levels, and at most by {errors.max():.3g}, in frame {number + 1} of {trial}"
                )
                pictures = tuple(to_bytes(each[0, ..., :3] / 255) for each in (before, after))
                return PictureComparison(Verdict.DIFFERENT, message, largest, share, pictures)
            on_steps += int(beyond.sum())
            has_contrast |= bool((abs(before - before[:, :1, :1]) > LEVELS).any())
    if not has_contrast:
        return PictureComparison(Verdict.INCONCLUSIVE, "both draw a flat colour", largest, 0)
    within = min(largest, tolerance.levels)
    message = f"the pictures agree within {within:.3g} of 255 levels in {len(trials)} trials"
    message += f", but for {on_steps} scattered pixels" * bool(on_steps)
    return PictureComparison(Verdict.SAME, message, largest, 0)


def _errors(expected: _Frame, drawn: _Frame) -> _Frame:
    """For each pixel. Where NaN is expected, what a screen shows as black will do as well."""
    with np.errstate(invalid="ignore"):
        differences = np.where(drawn == expected, 0, abs(drawn - expected))
    differences = np.where(np.isnan(expected), np.fmax(drawn, 0), differences)
    return np.asarray(np.nan_to_num(differences, nan=np.inf).max(axis=-1))


def _drawer(driver: Driver, graph: PassGraph, cleanup: ExitStack) -> _Drawer:
    """Trials that differ only in their values and frames share a renderer."""

    @cache
    def loaded(trial: Trial) -> tuple[Renderer, NDArray[np.uint8]]:
        passes = tuple(map(_smoothed, graph.passes))
        own = replace(graph, passes=passes) if trial.is_smooth else graph
        pixels = trial.picture(trial.source)
        return cleanup.enter_context(Renderer(driver, own, pixels, trial.size)), pixels

    def draw(trial: Trial) -> list[_Frame]:
        renderer, pixels = loaded(trial._replace(values=(), frames=range(1)))
        renderer.graph = graph.with_values(dict(trial.values))
        renderer.restart()
        frames = []
        for number in trial.frames:
            renderer.frame = number
            renderer.upload(np.roll(pixels, trial.speed * number, axis=1))
            renderer.draw()
            frames.append(_levels(renderer))
        return frames

    return draw


def _levels(renderer: Renderer) -> _Frame:
    targets = (renderer.read(target=n) for n in range(len(renderer.drawn_passes[-1].format)))
    levels = np.stack([each * np.float32(1 if each.dtype == np.uint8 else 255) for each in targets])
    return levels[..., :3] if renderer.graph.host == RETROARCH else levels  # a screen has no alpha


def _smoothed(each: RenderPass) -> RenderPass:
    samplers = {
        name: replace(read, filter=Filtering.LINEAR) if read.filter is Filtering.UNSTATED else read
        for name, read in each.samplers.items()
    }
    return replace(each, samplers=samplers)
