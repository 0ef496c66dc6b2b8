"""Textures that a graph reads and draws to."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codemotion.gl import DriverError
from codemotion.gl.context import GlContext
from codemotion.ir.promises import OptionError
from codemotion.languages.drawing.drawable import GL
from codemotion.passes.graph import Format, Lookup
from codemotion.passes.sizes import Extent

_FLIP_Y_MESA = 0x8BBB
_LARGEST_TEXTURE = 1 << 30  # bytes; OpenGL has no query for it
# ModernGL's type, and OpenGL's internal format.
_STORAGE = {
    Format.RGBA8: ("f1", 0x8058),
    Format.SRGB: ("f1", 0x8C43),
    Format.HALF: ("f2", 0x881A),
    Format.FLOAT: ("f4", 0x8814),
}


class Surface:
    """A texture for each render target, and their framebuffer. They start as zeros."""

    def __init__(
        self,
        context: GlContext,
        cleanup: ExitStack,
        name: str,
        extent: Extent,
        formats: Sequence[Format],
    ) -> None:
        self.extent, self.formats, self.textures = extent, formats, []
        moderngl, (width, height) = context.moderngl, extent.texture
        if len(formats) > (most := context.gl.glGetIntegerv(context.gl.GL_MAX_DRAW_BUFFERS)):
            raise DriverError(f"'{name}' has more render targets than the driver's {most}")
        for dtype, internal in (_STORAGE[each] for each in formats):
            too_large = f"the driver has no room for the {width}x{height} texture of '{name}'"
            is_too_wide = max(width, height) > moderngl.info["GL_MAX_TEXTURE_SIZE"]
            if is_too_wide or 4 * int(dtype[1]) * width * height > _LARGEST_TEXTURE:
                raise DriverError(too_large)
            texture = moderngl.texture(extent.texture, 4, dtype=dtype, internal_format=internal)
            cleanup.callback(texture.release)
            if moderngl.error != "GL_NO_ERROR":
                raise DriverError(too_large)
            self.textures.append(texture)
        self.framebuffer = moderngl.framebuffer(self.textures)
        cleanup.callback(self.framebuffer.release)
        self.clear()

    def store_as_window(self, gl: GL) -> None:
        """Mesa rasterizes a window upside down, which rounds coordinates a little differently."""
        self.framebuffer.use()
        gl.glFramebufferParameteri(gl.GL_FRAMEBUFFER, _FLIP_Y_MESA, 1)

    def clear(self) -> None:
        self.framebuffer.clear(viewport=(0, 0, *self.extent.texture))

    def write(self, pixels: NDArray[Any]) -> None:
        """Takes what `rgba` gives."""
        if self.formats[0] is Format.FLOAT:
            pixels = pixels / np.float32(255) if pixels.dtype == np.uint8 else pixels
        elif pixels.dtype != np.uint8:
            pixels = to_bytes(pixels)
        self.textures[0].write(np.ascontiguousarray(pixels), (0, 0, *self.extent.picture))

    def read(self, target: int) -> NDArray[Any]:
        """An sRGB target gives its bytes as they are stored."""
        is_bytes = self.formats[target] in (Format.RGBA8, Format.SRGB)
        pixels = np.empty((*self.extent.picture[::-1], 4), np.uint8 if is_bytes else np.float32)
        area, dtype = (0, 0, *self.extent.picture), "f1" if is_bytes else "f4"
        self.framebuffer.read_into(pixels, area, 4, target, dtype=dtype)
        return pixels


def rgba(given: Lookup, name: str) -> NDArray[Any]:
    """Four channels of uint8 or float32. One channel is grey, and a missing alpha is 1."""
    pixels = _decoded(given) if isinstance(given, Path) else np.asarray(given)
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.size:
        raise OptionError(f"{name} must be rows x columns x 1 to 4 channels, not {pixels.shape}")
    if pixels.dtype.kind != "f" and pixels.dtype not in (np.uint8, np.uint16):
        raise OptionError(f"{name} must hold uint8, uint16 or floats, not {pixels.dtype}")
    if pixels.dtype != np.uint8:
        pixels = pixels.astype(np.float32) / np.float32(65535 if pixels.dtype.kind == "u" else 1)
    channels = pixels.shape[2]
    if channels == 4:
        return pixels
    result = np.zeros((*pixels.shape[:2], 4), pixels.dtype)
    result[..., : 3 if channels == 1 else channels] = pixels
    result[..., 3] = 255 if pixels.dtype == np.uint8 else 1
    return result


def to_bytes(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(np.rint(255 * np.nan_to_num(pixels).clip(0, 1)), np.uint8)


def _decoded(path: Path) -> NDArray[Any]:
    """As it is stored: a host applies neither its orientation nor its colour profile."""
    from PIL import Image

    try:
        with Image.open(path, formats=["PNG", "JPEG", "BMP", "TGA"]) as image:
            is_deep = image.mode.startswith("I")
            return np.asarray(image, np.uint16) if is_deep else np.asarray(image.convert("RGBA"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise OptionError(f"cannot read the texture {path}: {error}") from None
