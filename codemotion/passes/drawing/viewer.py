"""Shows a graph and its rewrite side by side, live, with keys that change their parameters."""

import statistics
import time
from collections import deque
from collections.abc import Sequence
from itertools import count
from typing import Any

from codemotion.gl import Driver
from codemotion.gl.timing import host_clock
from codemotion.gl.viewer import REMEMBERED_FRAMES, FrameTimes, ViewerWindow
from codemotion.passes.drawing.renderer import Renderer
from codemotion.passes.graph import PassGraph
from codemotion.passes.sizes import Size
from codemotion.source.diagnostics import printable

_STEPS_IN_A_RANGE = 10  # as in RetroArch, for a parameter that states no step


class ParameterMenu:
    """One of a graph's parameters is selected at a time."""

    def __init__(self, graph: PassGraph) -> None:
        self._parameters, self._selected = list(graph.parameters.values()), 0
        given = graph.values_in(graph.passes[-1])
        self._first = {each.name: given[each.name][0] for each in self._parameters}
        self.changed: dict[str, float] = {}

    @property
    def values(self) -> dict[str, float]:
        return self._first | self.changed

    def press(self, key: str) -> None:
        if not self._parameters:
            return
        name, _, _, low, high, step, _ = self._parameters[self._selected]
        if key in ("up", "down"):
            self._selected = (self._selected + (1 if key == "down" else -1)) % len(self._first)
        elif key in ("left", "right"):
            step = step or (high - low) / _STEPS_IN_A_RANGE
            moved = self.values[name] + (step if key == "right" else -step)
            self.changed[name] = round(min(max(moved, low), high), 9)
        if key == "backspace" or self.changed.get(name) == self._first[name]:
            self.changed.pop(name, None)

    def lines(self) -> list[str]:
        if not self._parameters:
            return []
        name, label, _, low, high, *_ = self._parameters[self._selected]
        return [
            printable(f"{name} = {self.values[name]:g}    {label.strip()} ({low:g} to {high:g})"),
            f"{self._selected + 1} of {len(self._first)}.    Up, Down: choose.    "
            "Left, Right: change.    Backspace: reset.",
        ]


def show(
    driver: Driver,
    graphs: Sequence[PassGraph],
    pixels: Any,
    size: Size,
    menu: ParameterMenu,
    *,
    title: str,
    frames: int | None = None,
) -> FrameTimes:
    """Draws until the window closes, or for `frames` frames. The driver must be a "glfw" one."""
    with driver.job() as (context, cleanup):
        sides = [cleanup.enter_context(Renderer(driver, each, pixels, size)) for each in graphs]
        window = ViewerWindow(context, cleanup, size, title, len(menu.lines()), menu.press)
        clock = host_clock(context.gl, time.perf_counter)
        samples: deque[list[float]] = deque(maxlen=REMEMBERED_FRAMES)
        for side in sides:  # the first draw compiles
            clock(side.draw)
            side.restart()
        applied = menu.values
        for frame in count(1):
            if menu.values != applied:
                applied = menu.values
                for side in sides:
                    side.set_values(applied)
            context.gl.glFinish()
            taken = {side: clock(sides[side].draw) for side in ((0, 1), (1, 0))[frame % 2]}
            samples.append([taken[0], taken[1]])
            times = FrameTimes(*map(statistics.median, zip(*samples, strict=True)))
            results = [side.surface(side.drawn_passes[-1].name).framebuffer for side in sides]
            window.present(results, times, menu.lines())
            if frame == frames or window.is_closing():
                break
        return times
