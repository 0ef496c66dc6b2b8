"""Draws a whole graph and a rewrite of it, and measures how far their pictures differ."""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codemotion.gl import Driver, DriverError
from codemotion.ir.promises import OptionError
from codemotion.passes.drawing.renderer import Renderer
from codemotion.passes.graph import RETROARCH, PassGraph
from codemotion.source import ShaderError

_WIDTH, _HEIGHT = 70, 54  # no power of two, so that a host pads it
_SCALE = 4  # even, so that no pixel lies on the centre or on the edge of a texel
_FRAMES = 3  # so that feedback shows
_FAULTS = (DriverError, OptionError, ShaderError)


class GraphComparison:
    """The driver is opened when it is first needed, and closed with `cleanup`."""

    def __init__(self, original: PassGraph, cleanup: ExitStack) -> None:
        self._original, self._cleanup = original, cleanup

    def error(self, rewritten: PassGraph, sweeps: bool) -> float | None:
        """The largest difference, in levels of 255. None if the original cannot be drawn here.

        If it `sweeps`, each parameter is also set to each end of its range.
        """
        settings: list[dict[str, float]] = [{}, *(_range_ends(self._original) if sweeps else ())]
        if not self._expected:
            return None
        try:
            with self._renderer(rewritten) as renderer:
                return max(_difference(self._expected, renderer, each) for each in settings)
        except _FAULTS:
            return np.inf

    @cached_property
    def _driver(self) -> Driver:
        return self._cleanup.enter_context(Driver())

    @cached_property
    def _expected(self) -> Renderer | None:
        try:
            return self._cleanup.enter_context(self._renderer(self._original))
        except _FAULTS:
            return None

    def _renderer(self, graph: PassGraph) -> Renderer:
        return Renderer(self._driver, graph, trial_picture(), (_WIDTH * _SCALE, _HEIGHT * _SCALE))


def _range_ends(graph: PassGraph) -> list[dict[str, float]]:
    ends = ({each.name: end} for each in graph.parameters.values() for end in (each.low, each.high))
    return list(ends)


def _difference(first: Renderer, second: Renderer, values: Mapping[str, float]) -> float:
    expected, drawn = (_levels(each, values) for each in (first, second))
    with np.errstate(invalid="ignore"):
        differences = np.where((drawn == expected) | np.isnan(expected), 0, abs(drawn - expected))
    return float(np.nan_to_num(differences, nan=np.inf).max())


def _levels(renderer: Renderer, values: Mapping[str, float]) -> NDArray[Any]:
    graph = renderer.graph
    renderer.set_values(values)
    renderer.restart()
    for _ in range(1 if values else _FRAMES):
        renderer.draw()
    renderer.graph = graph
    targets = (renderer.read(target=n) for n in range(len(renderer.drawn_passes[-1].format)))
    levels = np.stack([each * (1.0 if each.dtype == np.uint8 else 255.0) for each in targets])
    return levels[..., :3] if graph.host == RETROARCH else levels  # a screen shows no alpha


def trial_picture() -> NDArray[np.uint8]:
    """Patches of every grey, dark ones, noise, and pixel art whose neighbours are often equal."""
    random = np.random.default_rng(0)
    y, x = np.mgrid[:_HEIGHT, :_WIDTH]
    palette = random.integers(0, 256, (3, 3))
    picture = palette[np.where(y % 18 < 9, (x + y // 2) // 3, random.integers(0, 3, x.shape)) % 3]
    picture[16:48, :16] = np.arange(256).reshape(16, 16, 1).repeat(2, axis=0)
    picture[:16, :16] = random.integers(0, 24, (4, 4, 3)).repeat(4, axis=0).repeat(4, axis=1)
    picture[-12:, -24:] = random.integers(0, 256, (12, 24, 3))
    return np.asarray(picture, np.uint8)
