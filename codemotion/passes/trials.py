"""Draws a whole graph and each change to it, and measures how far their pictures differ.

A proof knows nothing of rounding, nor of what a driver makes of a constant. These trials do, but
only for the pictures, sizes, frames and parameters that they try.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from codemotion.gl import Driver, DriverError
from codemotion.gl.context_thread import ContextThread
from codemotion.gl.driver import can_draw
from codemotion.ir.promises import OptionError
from codemotion.passes.drawing.renderer import Renderer
from codemotion.passes.error_growth import LEVELS
from codemotion.passes.graph import RETROARCH, PassGraph
from codemotion.source import ShaderError
from codemotion.source.pragma_parameters import PragmaParameter

MOST_ON_STEPS = 0.001  # of the pixels: those that lie on a step, and fell the other way
_WIDTH, _HEIGHT = 70, 54  # no power of two, so that a host pads it
# Copies of the picture along each side, and the scale. That is even, so that no pixel lies on the
# centre or on the edge of a texel. Shaders take over 400 rows for an interlaced picture.
_SMALL, _LARGE = (1, 4), (9, 2)
_FRAMES = 3  # so that feedback shows
_LATE_FRAME = 1001  # after any fade
_MOST_STEPS = 8  # a parameter with no more is a choice of modes, and each one is tried
_RANDOM_SETTINGS = 12
_FAULTS = (DriverError, OptionError, ShaderError)

T = TypeVar("T")


class DrawnError(NamedTuple):
    largest: float  # in levels of 255
    share: float  # of the pixels that differ visibly, in the worst trial


class _Drawing(NamedTuple):
    size: tuple[int, int] = _SMALL
    values: tuple[tuple[str, float], ...] = ()
    first_frame: int = 0


class Trials:
    """The driver is opened when it is first needed, and closed with `cleanup`.

    It has a thread of its own, so that the caller's OpenGL context stays current. On a Mac only
    the main thread may open a window.
    """

    def __init__(self, original: PassGraph, cleanup: ExitStack) -> None:
        self._original, self._cleanup = original, ExitStack()
        self._thread = cleanup.enter_context(closing(ContextThread()))
        cleanup.callback(self._call, self._cleanup.close)
        self._expected = cache(self._draw_original)
        self._renderers: dict[tuple[int, int], Renderer] = {}

    def difference(
        self, changed: PassGraph, *, is_thorough: bool, stops_at: float = np.inf
    ) -> DrawnError | None:
        """None if the original cannot be drawn here, or shows nothing.

        If it `is_thorough`, the parameters that are left and the size are varied as well. No more
        is tried once the error is over `stops_at`.
        """
        return self._call(partial(self._difference, changed, is_thorough, stops_at))

    def _call(self, function: Callable[[], T]) -> T:
        return function() if sys.platform == "darwin" else self._thread.submit(function).result()

    def _difference(
        self, changed: PassGraph, is_thorough: bool, stops_at: float
    ) -> DrawnError | None:
        trials = [_Drawing(), _Drawing(first_frame=_LATE_FRAME)]
        if is_thorough:
            trials += (_Drawing(values=tuple(each.items())) for each in _settings(changed))
            trials.append(_Drawing(_LARGE))
        found, has_contrast = DrawnError(0, 0), False
        renderers: dict[tuple[int, int], Renderer] = {}
        with ExitStack() as cleanup:
            for trial in trials:
                if (expected := self._expected(trial)) is None:
                    continue
                try:
                    errors = _errors(expected, self._draw(changed, trial, renderers, cleanup))
                except _FAULTS:
                    return DrawnError(np.inf, 1)
                own = float(errors.max()), float((errors > LEVELS).mean())
                found = DrawnError(*map(max, found, own))
                has_contrast |= bool((abs(expected - expected[:, :1, :1]) > LEVELS).any())
                if found.largest > stops_at:
                    break
        return found if has_contrast or found.largest else None

    @cached_property
    def _driver(self) -> Driver | None:
        try:
            return self._cleanup.enter_context(Driver()) if can_draw() else None
        except DriverError:
            return None

    def _draw_original(self, trial: _Drawing) -> NDArray[Any] | None:
        try:
            return self._draw(self._original, trial, self._renderers, self._cleanup)
        except _FAULTS:
            return None

    def _draw(
        self,
        graph: PassGraph,
        trial: _Drawing,
        renderers: dict[tuple[int, int], Renderer],
        cleanup: ExitStack,
    ) -> NDArray[Any]:
        if not self._driver:
            raise DriverError("there is no driver")
        if trial.size not in renderers:
            copies, scale = trial.size
            pixels = np.tile(trial_picture(has_alpha=graph.host != RETROARCH), (copies, copies, 1))
            size = _WIDTH * copies * scale, _HEIGHT * copies * scale
            renderers[trial.size] = cleanup.enter_context(
                Renderer(self._driver, graph, pixels, size)
            )
        return _levels(renderers[trial.size], trial)


def _settings(graph: PassGraph) -> Iterator[Mapping[str, float]]:
    """Each parameter alone, and then all at once."""
    choices = {name: _choices(each) for name, each in graph.parameters.items()}
    yield from ({name: value} for name, values in choices.items() for value in values)
    random = np.random.default_rng(0)
    for _ in range(_RANDOM_SETTINGS * (len(choices) > 1)):
        yield {name: float(random.choice(values)) for name, values in choices.items()}


def _choices(parameter: PragmaParameter) -> list[float]:
    """The ends of its range, and its steps or else its whole numbers if there are few."""
    low, high = parameter.low, parameter.high
    for start, step in ((low, parameter.step or np.inf), (np.ceil(low), 1)):
        if 0 < (high - low) / step <= _MOST_STEPS:
            return sorted({low, *np.arange(start, high, step).tolist(), high})
    return [low, high]


def _errors(expected: NDArray[Any], drawn: NDArray[Any]) -> NDArray[Any]:
    """For each pixel."""
    with np.errstate(invalid="ignore"):
        differences = np.where((drawn == expected) | np.isnan(expected), 0, abs(drawn - expected))
    return np.asarray(np.nan_to_num(differences, nan=np.inf).max(axis=-1))


def _levels(renderer: Renderer, trial: _Drawing) -> NDArray[Any]:
    graph = renderer.graph
    renderer.set_values(dict(trial.values))
    renderer.restart()
    renderer.frame = trial.first_frame
    for _ in range(_FRAMES if trial == _Drawing() else 1):
        renderer.draw()
    renderer.graph = graph
    targets = (renderer.read(target=n) for n in range(len(renderer.drawn_passes[-1].format)))
    levels = np.stack([each * np.float32(1 if each.dtype == np.uint8 else 255) for each in targets])
    return levels[..., :3] if graph.host == RETROARCH else levels  # a screen shows no alpha


def trial_picture(has_alpha: bool = False) -> NDArray[np.uint8]:
    """Patches of every grey, dark ones, noise, and pixel art whose neighbours are often equal."""
    random = np.random.default_rng(0)
    y, x = np.mgrid[:_HEIGHT, :_WIDTH]
    palette = random.integers(0, 256, (3, 3))
    picture = palette[np.where(y % 18 < 9, (x + y // 2) // 3, random.integers(0, 3, x.shape)) % 3]
    picture[16:48, :16] = np.arange(256).reshape(16, 16, 1).repeat(2, axis=0)
    picture[:16, :16] = random.integers(0, 24, (4, 4, 3)).repeat(4, axis=0).repeat(4, axis=1)
    picture[-12:, -24:] = random.integers(0, 256, (12, 24, 3))
    if has_alpha:  # the greys and the dark patches are premultiplied
        picture = np.dstack([picture, np.where(x < 16, picture.max(axis=-1), 255)])
    return np.asarray(picture, np.uint8)
