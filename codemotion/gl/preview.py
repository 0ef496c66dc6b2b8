"""An image through two pairs, as a picture for a person to judge.

The host's parameters are unknown, so they are made up: those of a full-screen filter pass, with
other offsets and scales if that draws nothing to look at. Both pairs always get the same ones.
"""

from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codemotion.gl.canvas import Canvas
from codemotion.gl.context import GlContext
from codemotion.gl.scene import DrawCall, screen_scene
from codemotion.gl.texel_sizes import TexelSizes
from codemotion.gl.textures import BoundTextures
from codemotion.gl.vertex_arrays import VertexArrays
from codemotion.languages.drawing.drawable import Drawable, PairInterface
from codemotion.verify.conditions import Conditions, Parameter, Texels

Picture = NDArray[np.float32]  # rows from the top, columns, RGBA

_SHUFFLES, _MOST_SCALES = 2, 4
_ENOUGH_CONTRAST = 0.05  # the standard deviation of a channel
_OFFSET_MULTIPLES = (-2, -1, 1, 2)  # whole texels, so that lookups stay on texel centres


def sample_image(size: int = 256) -> Picture:
    """Edges at every angle, fine lines and ramps: what shows a shifted or missing tap."""
    y, x = (np.mgrid[:size, :size] + 0.5) / size
    rgb = np.stack([0.15 + 0.5 * x, 0.3 + 0.25 * x, 0.65 - 0.3 * x], axis=-1)
    bars = np.array([[1, 1, 1], [1, 1, 0], [0, 1, 1], [0, 1, 0], [1, 0, 1], [1, 0, 0], [0, 0, 1]])
    rgb[y < 0.16] = 0.1 + 0.8 * bars[(x * len(bars)).astype(int)][y < 0.16]
    radius, angle = np.hypot(x - 0.36, y - 0.49), np.arctan2(y - 0.49, x - 0.36)
    spokes = np.sin(12 * angle) > 0
    rgb[radius < 0.28] = np.where(spokes, 0.95, 0.05)[radius < 0.28, None]
    rgb[np.hypot(x - 0.82, y - 0.34) < 0.11] = 1, 0.55, 0.1
    squares = (abs(x - 0.8125) < 0.125) & (abs(y - 0.625) < 0.125)
    rgb[squares] = ((np.floor(16 * x) + np.floor(16 * y)) % 2)[squares, None]
    rgb[y > 0.82] = (np.sin(np.pi * size * x**3 / 6) > 0)[y > 0.82, None]
    rgb[y > 0.92] = x[y > 0.92, None]
    return np.dstack([rgb, np.ones_like(x)]).astype(np.float32)


class Preview:
    """Holds both pairs, and a float framebuffer for each, until `cleanup` closes.

    Every 2D and rectangle texture is the image. If the conditions state a texture size, the image
    is cut or padded to it, so that there is still a texel to a pixel.
    """

    def __init__(
        self,
        context: GlContext,
        cleanup: ExitStack,
        pairs: Sequence[Drawable],
        conditions: Conditions,
        image: Picture,
    ) -> None:
        gl = context.gl
        interfaces = [pair.interface for pair in pairs]
        texels = conditions.texels or Texels()
        texture_size = texels.texture_size or (image.shape[1], image.shape[0])
        self.size = min(image.shape[1], texture_size[0]), min(image.shape[0], texture_size[1])
        self._loaded = [cleanup.enter_context(pair.load(gl)) for pair in pairs]
        textures = BoundTextures(context, cleanup, interfaces, texture_size)
        textures.load_image(_resized(image[::-1], *texture_size))
        self._canvas = Canvas(context, cleanup, 1, targets=1, depth=True)
        texel_sizes = TexelSizes(gl, cleanup, self._canvas, pairs[0], conditions)
        plain = screen_scene(interfaces, conditions, 0, pixels=self.size, texels=texture_size)
        guesses = _variations(plain, interfaces[0], conditions.constants)
        scenes = [texel_sizes.fit(scene, texture_size) for scene in guesses]
        self.framebuffers = [self._framebuffer(context, cleanup) for _ in pairs]
        cleanup.callback(context.idle_framebuffer.use)
        # The scenes differ only in their parameters.
        self.quad = VertexArrays(gl, cleanup, plain.attributes, plain.primitive)
        chosen = self._choose(scenes)
        self._scenes = [chosen, chosen.with_uploads(conditions)]

    def prepare(self, side: int) -> None:
        """Makes the original (0) or the rewrite (1) the one that draws, on a cleared target."""
        self.framebuffers[side].use()
        self.framebuffers[side].clear()
        self._canvas.prepare(self._loaded[side], self._scenes[side])

    def picture(self, side: int) -> Picture:
        self.prepare(side)
        self.quad.draw()
        data = self.framebuffers[side].read(components=4, dtype="f4")
        return np.frombuffer(data, np.float32).reshape(*self.size[::-1], 4)[::-1]

    def _framebuffer(self, context: GlContext, cleanup: ExitStack) -> Any:
        colors = context.moderngl.renderbuffer(self.size, 4, dtype="f4")
        cleanup.callback(colors.release)
        framebuffer = context.moderngl.framebuffer([colors])
        cleanup.callback(framebuffer.release)
        return framebuffer

    def _choose(self, scenes: list[DrawCall]) -> DrawCall:
        """The first in which the original draws something to look at, or else the nearest to it."""
        contrasts = []
        for scene in scenes:
            self._scenes = [scene]
            colors = np.clip(np.nan_to_num(self.picture(0)[..., :3]), 0, 1)
            contrasts.append(colors.std(axis=(0, 1)).max())
            if contrasts[-1] > _ENOUGH_CONTRAST:
                break
        return scenes[int(np.argmax(contrasts))]


def _resized(image: Picture, width: int, height: int) -> Picture:
    """Cut, or padded with copies of its edge."""
    rows = image[:height, :width]
    padding = (0, height - rows.shape[0]), (0, width - rows.shape[1]), (0, 0)
    return np.pad(rows, padding, mode="edge")


def _variations(
    scene: DrawCall, interface: PairInterface, fixed: Container[Parameter]
) -> Iterator[DrawCall]:
    """The scene sets every offset of a lookup to one texel. These are other guesses."""
    yield scene
    placing: dict[Parameter, set[int]] = {}
    for origin, *_ in sorted(interface.coordinates, key=repr):
        if isinstance(origin.source, Parameter) and origin.identity is None:
            placing.setdefault(origin.source, set()).add(origin.lane)
    masks = {
        parameter: np.isin(range(4), list(lanes))
        for parameter, lanes in placing.items()
        if parameter in scene.parameters and parameter not in fixed
    }
    values, generator = scene.parameters, np.random.default_rng(0)
    # An edge detector whose taps all have the same offset draws black.
    for _ in range(_SHUFFLES if masks else 0):
        yield scene.with_parameters(
            {
                name: values[name] * np.where(mask, generator.choice(_OFFSET_MULTIPLES, 4), 1)
                for name, mask in masks.items()
            }
        )
    # A coordinate that is scaled by a texel twice never leaves the image's corner.
    for name, mask in list(masks.items())[:_MOST_SCALES]:
        yield scene.with_parameters({name: np.where(mask, 1, values[name])})
