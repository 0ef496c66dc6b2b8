"""Buffers as float32 textures that can be drawn to: a picture whole, and a volume by planes.

A line is a picture of one row. The sampler's wrap modes are the boundary, but for `mirror`, which
OpenGL lacks and shaders therefore compute.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import c_void_p
from typing import Any

import numpy as np

from codemotion.gl.context import GlContext
from codemotion.pipeline.backends.base import Pixels
from codemotion.pipeline.geometry import Boundary, Shape, Window, three_axes
from codemotion.pipeline.passes import signs

Rectangle = tuple[int, int, int, int]  # left, top, width and height

_CLAMP = 0x812F
_WRAPS = {
    "nearest": _CLAMP,
    "mirror": _CLAMP,
    "reflect": 0x8370,
    "wrap": 0x2901,
    "constant": 0x812D,
}
_FORMATS = {1: 0x1903, 2: 0x8227, 3: 0x1907, 4: 0x1908}  # RED, RG, RGB, RGBA
_STORAGE = {1: 0x822E, 2: 0x8230, 3: 0x8814, 4: 0x8814}  # drivers need not draw to RGB32F
_SWIZZLES = {1: "RRR1", 2: "RG01", 3: "RGB1", 4: "RGBA"}


class BufferTexture(ABC):
    """It leaves an error in the context if there is no room for it."""

    target: int
    texture: Any

    def __init__(self, context: GlContext, shape: Shape) -> None:
        self._context, self._gl = context, context.gl
        self._format = _FORMATS[shape.channels], self._gl.GL_FLOAT
        self._size = three_axes(shape.sides, 1)[::-1]
        self._sampling: object = None  # what its sampler was last set for
        self.cleanup = ExitStack()

    @abstractmethod
    def attach(self) -> None:
        """Makes its framebuffer."""

    @abstractmethod
    def draw_to(self, plane: int, viewport: Rectangle, scissor: Rectangle) -> None: ...

    @abstractmethod
    def _read_from(self, plane: int) -> None: ...

    @abstractmethod
    def _write(self, plane: int, address: c_void_p) -> None: ...

    def upload(self, pixels: Pixels) -> None:
        self.texture.use(0)
        self._gl.glActiveTexture(self._gl.GL_TEXTURE0)
        for plane, rows in enumerate(_planes(pixels)):
            with self._address_of(rows, self._gl.GL_UNPACK_ROW_LENGTH) as address:
                self._write(plane, address)

    def download(self, window: Window, pixels: Pixels) -> None:
        for plane, rows in enumerate(_planes(pixels), window.in_volume().start[0]):
            self._read_from(plane)
            with self._address_of(rows, self._gl.GL_PACK_ROW_LENGTH) as address:
                self._gl.glReadPixels(*rectangle(window), *self._format, address)

    def sample_from(self, unit: int, boundary: Boundary, is_linear: bool) -> None:
        self.texture.use(unit)
        if self._sampling == (sampling := (boundary, is_linear, signs([boundary.value]))):
            return
        gl, self._sampling = self._gl, sampling
        axes = gl.GL_TEXTURE_WRAP_R, gl.GL_TEXTURE_WRAP_T, gl.GL_TEXTURE_WRAP_S
        for name, mode in zip(axes, three_axes(boundary.modes, boundary.modes[0]), strict=True):
            gl.glTexParameteri(self.target, name, _WRAPS[mode])
        for name in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
            gl.glTexParameteri(self.target, name, gl.GL_LINEAR if is_linear else gl.GL_NEAREST)
        gl.glTexParameterfv(self.target, gl.GL_TEXTURE_BORDER_COLOR, [boundary.value] * 4)

    @contextmanager
    def _address_of(self, pixels: Pixels, row_length: int) -> Iterator[c_void_p]:
        """Tells the driver how far apart the rows lie, and gives the address of the first."""
        rows, _, channels = pixels.shape
        assert pixels.dtype == np.float32
        assert pixels[0].flags.c_contiguous
        # NumPy gives an axis of length 1 an arbitrary stride.
        self._gl.glPixelStorei(row_length, pixels.strides[0] // (4 * channels) if rows > 1 else 0)
        try:
            yield c_void_p(pixels.ctypes.data)
        finally:
            self._gl.glPixelStorei(row_length, 0)


class PictureTexture(BufferTexture):
    def __init__(self, context: GlContext, shape: Shape) -> None:
        super().__init__(context, shape)
        self.target = self._gl.GL_TEXTURE_2D
        self.texture = context.moderngl.texture(
            self._size[:2], shape.channels, dtype="f4", internal_format=_STORAGE[shape.channels]
        )
        self.texture.swizzle = _SWIZZLES[shape.channels]
        self.cleanup.callback(self.texture.release)

    def attach(self) -> None:
        self.framebuffer = self._context.moderngl.framebuffer([self.texture])
        self.cleanup.callback(self.framebuffer.release)

    def draw_to(self, plane: int, viewport: Rectangle, scissor: Rectangle) -> None:
        self.framebuffer.viewport, self.framebuffer.scissor = viewport, scissor
        self.framebuffer.use()

    def _read_from(self, plane: int) -> None:
        self.framebuffer.use()

    def _write(self, plane: int, address: c_void_p) -> None:
        self._gl.glTexSubImage2D(self.target, 0, 0, 0, *self._size[:2], *self._format, address)


class VolumeTexture(BufferTexture):
    """ModernGL cannot draw to a plane of a volume, so the framebuffer is OpenGL's own."""

    def __init__(self, context: GlContext, shape: Shape) -> None:
        super().__init__(context, shape)
        self.target = self._gl.GL_TEXTURE_3D
        channels = 4 if shape.channels == 3 else shape.channels
        self.texture = context.moderngl.texture3d(self._size, channels, dtype="f4")
        self.cleanup.callback(self.texture.release)

    def attach(self) -> None:
        self._framebuffer = self._gl.glGenFramebuffers(1)
        self.cleanup.callback(self._gl.glDeleteFramebuffers, 1, [self._framebuffer])

    def draw_to(self, plane: int, viewport: Rectangle, scissor: Rectangle) -> None:
        self._read_from(plane)
        self._gl.glViewport(*viewport)
        self._gl.glEnable(self._gl.GL_SCISSOR_TEST)
        self._gl.glScissor(*scissor)

    def _read_from(self, plane: int) -> None:
        gl, name = self._gl, self.texture.glo
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._framebuffer)
        gl.glFramebufferTextureLayer(gl.GL_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, name, 0, plane)

    def _write(self, plane: int, address: c_void_p) -> None:
        box = 0, 0, plane, *self._size[:2], 1
        self._gl.glTexSubImage3D(self.target, 0, *box, *self._format, address)


def rectangle(window: Window) -> Rectangle:
    (_, top, left), (_, bottom, right) = window.in_volume()
    return left, top, right - left, bottom - top


def _planes(pixels: Pixels) -> Pixels:
    return pixels[(None,) * (4 - pixels.ndim)]
