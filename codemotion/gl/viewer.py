"""A window with the original and the rewrite side by side, and the time that each takes."""

import statistics
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib import import_module
from itertools import count
from typing import Any, NamedTuple

from PIL import Image, ImageDraw, ImageFont

from codemotion.gl.context import GlContext
from codemotion.gl.driver import Driver
from codemotion.gl.preview import Picture, Preview
from codemotion.gl.timing import host_clock, repeated_in_full
from codemotion.languages.drawing.drawable import Drawable
from codemotion.verify.conditions import Conditions

_NAMES = ("original", "optimized")
_KEYS = ("up", "down", "left", "right", "backspace")
_GAP, _CAPTION_HEIGHT = 8, 32  # pixels
_SMALLEST_PANE, _LARGEST_PANE = 512, 900  # of the longer side, when the window opens
_BACKGROUND = (32, 34, 38)
REMEMBERED_FRAMES = 60
_SHORTEST_SAMPLE = 0.002  # seconds; a GPU draws several times a frame to fill it
_MOST_REPEATS = 1024


class FrameTimes(NamedTuple):
    """Medians over the last frames. Times are seconds on the wall clock for one draw."""

    original: float
    optimized: float

    @property
    def ratio(self) -> float:
        return self.optimized / self.original


def show(
    driver: Driver,
    pairs: Sequence[Drawable],
    conditions: Conditions,
    image: Picture,
    *,
    title: str,
    frames: int | None = None,
) -> FrameTimes:
    """Draws until the window closes, or for `frames` frames. The driver must be a "glfw" one."""
    with driver.job() as (context, cleanup):
        preview = Preview(context, cleanup, pairs, conditions, image)
        window = ViewerWindow(context, cleanup, preview.size, title)
        clock = host_clock(context.gl, time.perf_counter)
        samples: deque[list[float]] = deque(maxlen=REMEMBERED_FRAMES)

        def seconds(side: int, repeats: int) -> float:
            preview.prepare(side)
            context.gl.glFinish()
            return clock(repeated_in_full(driver, context.gl, preview.quad, repeats)) / repeats

        seconds(1, 1)  # the first draw compiles; the preview has drawn the original already
        repeats = 1
        while repeats < _MOST_REPEATS and seconds(0, repeats) * repeats < _SHORTEST_SAMPLE:
            repeats *= 2
        for frame in count(1):
            taken = {side: seconds(side, repeats) for side in ((0, 1), (1, 0))[frame % 2]}
            samples.append([taken[0], taken[1]])
            times = FrameTimes(*map(statistics.median, zip(*samples, strict=True)))
            window.present(preview.framebuffers, times)
            if frame == frames or window.is_closing():
                break
        return times


class ViewerWindow:
    """The driver's own window, made visible. Below the panes is room for some lines of text."""

    def __init__(
        self,
        context: GlContext,
        cleanup: ExitStack,
        size: tuple[int, int],
        title: str,
        lines: int = 0,
        on_key: Callable[[str], None] = lambda name: None,
    ) -> None:
        glfw = self._glfw = import_module("glfw")
        self._gl, self._size, self._tell_key = context.gl, size, on_key
        self._handle = glfw.get_current_context()
        self._font = ImageFont.load_default(16)
        self._caption = context.moderngl.texture((2 * _SMALLEST_PANE, _CAPTION_HEIGHT), 3)
        cleanup.callback(self._caption.release)
        self._caption_framebuffer = context.moderngl.framebuffer([self._caption])
        cleanup.callback(self._caption_framebuffer.release)
        longer = max(size)
        zoom = min(max(1, _SMALLEST_PANE // longer), _LARGEST_PANE / longer)
        width, height = (round(zoom * side) for side in size)
        width = max(width, _SMALLEST_PANE)
        glfw.set_window_size(self._handle, 2 * width + _GAP, height + (1 + lines) * _CAPTION_HEIGHT)
        glfw.set_window_title(self._handle, title)
        glfw.set_key_callback(self._handle, self._on_key)
        glfw.swap_interval(1)
        glfw.show_window(self._handle)

    def is_closing(self) -> bool:
        self._glfw.poll_events()
        return bool(self._glfw.window_should_close(self._handle))

    def present(
        self, framebuffers: Sequence[Any], times: FrameTimes, lines: Sequence[str] = ()
    ) -> None:
        gl, bottom = self._gl, len(lines) * _CAPTION_HEIGHT
        width, height = self._glfw.get_framebuffer_size(self._handle)
        pane, top = max(1, (width - _GAP) // 2), max(bottom + 1, height - _CAPTION_HEIGHT)
        zoom = min(pane / self._size[0], (top - bottom) / self._size[1])
        wide, high = (round(zoom * side) for side in self._size)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, 0)
        gl.glDisable(gl.GL_SCISSOR_TEST)
        gl.glClearColor(*(channel / 255 for channel in _BACKGROUND), 1)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)
        for side, name in enumerate(_NAMES):
            left = side * (pane + _GAP)
            corner = left + (pane - wide) // 2, (top + bottom - high) // 2
            self._copy(framebuffers[side], corner, (wide, high), smooth=zoom < 1)
            ratio = f"    {times.ratio:.2f} of the original's time" * side
            self._write(f"{name}    {1000 * times[side]:.3f} ms{ratio}")
            self._copy(self._caption_framebuffer, (left, top), self._caption.size)
        for row, line in enumerate(reversed(lines)):
            self._write(line)
            self._copy(self._caption_framebuffer, (0, row * _CAPTION_HEIGHT), self._caption.size)
        self._glfw.swap_buffers(self._handle)

    def _write(self, text: str) -> None:
        strip = Image.new("RGB", self._caption.size, _BACKGROUND)
        ImageDraw.Draw(strip).text((_GAP, _CAPTION_HEIGHT / 2), text, font=self._font, anchor="lm")
        self._caption.write(strip.transpose(Image.Transpose.FLIP_TOP_BOTTOM).tobytes())

    def _copy(
        self, source: Any, corner: tuple[int, int], size: tuple[int, int], smooth: bool = False
    ) -> None:
        gl, (x, y) = self._gl, corner
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, source.glo)
        gl.glBlitFramebuffer(
            *(0, 0, *source.size),
            *(x, y, x + size[0], y + size[1]),
            gl.GL_COLOR_BUFFER_BIT,
            gl.GL_LINEAR if smooth else gl.GL_NEAREST,
        )

    def _on_key(self, window: Any, key: int, scancode: int, action: int, modifiers: int) -> None:
        if key in (self._glfw.KEY_ESCAPE, self._glfw.KEY_Q):
            self._glfw.set_window_should_close(window, True)
        for name in _KEYS if action != self._glfw.RELEASE else ():
            if key == getattr(self._glfw, f"KEY_{name.upper()}"):
                self._tell_key(name)
