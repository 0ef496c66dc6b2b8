"""Float render targets, and drawing a scene into them."""

from contextlib import ExitStack

import numpy as np

from codemotion.gl import fixed_function
from codemotion.gl.context import GlContext
from codemotion.gl.scene import DrawCall
from codemotion.gl.vertex_arrays import VertexArrays
from codemotion.languages.drawing.drawable import DriverError, Loaded
from codemotion.verify.arithmetic import Mask
from codemotion.verify.conditions import Array

BACKGROUND = -12345.0  # in every colour lane that nothing drew; depth is 1 there


class Canvas:
    """The bound framebuffer, until `cleanup` closes."""

    def __init__(
        self,
        context: GlContext,
        cleanup: ExitStack,
        size: int | tuple[int, int],
        *,
        targets: int,
        depth: bool,
    ) -> None:
        moderngl, gl = context.moderngl, context.gl
        largest = moderngl.info["GL_MAX_RENDERBUFFER_SIZE"]
        size = (size, size) if isinstance(size, int) else size
        if not 1 <= min(size) <= max(size) <= largest:
            raise DriverError(f"this driver's render targets have 1 to {largest} pixels a side")
        self._gl, self._size, self._targets, self._depth = gl, size, targets, depth
        colors = [moderngl.texture(size, 4, dtype="f4") for _ in range(targets)]
        depths = [moderngl.depth_renderbuffer(size)] if depth else []
        for attachment in colors + depths:
            cleanup.callback(attachment.release)
        self._framebuffer = moderngl.framebuffer(colors, *depths)
        cleanup.callback(self._framebuffer.release)
        cleanup.callback(context.idle_framebuffer.use)
        self.use()

    def use(self) -> None:
        gl = self._gl
        self._framebuffer.use()
        (gl.glEnable if self._depth else gl.glDisable)(gl.GL_DEPTH_TEST)
        gl.glDepthFunc(gl.GL_ALWAYS)

    def prepare(self, pair: Loaded, scene: DrawCall) -> None:
        """Everything that a draw needs but its vertices."""
        gl, shading = self._gl, scene.shading
        fixed_function.upload(gl, scene.state)
        gl.glClampColor(gl.GL_CLAMP_VERTEX_COLOR, shading.clamped)
        gl.glShadeModel(gl.GL_FLAT if shading.flat else gl.GL_SMOOTH)
        (gl.glEnable if shading.two_sided else gl.glDisable)(gl.GL_VERTEX_PROGRAM_TWO_SIDE)
        pair.bind(scene.parameters)

    def draw(self, pair: Loaded, scene: DrawCall) -> Array:
        """Rows from the bottom, columns, then four lanes for each target and one for depth."""
        self._framebuffer.use()
        self.prepare(pair, scene)
        self._framebuffer.clear(*[BACKGROUND] * 4, depth=1.0)
        with ExitStack() as cleanup:
            VertexArrays(self._gl, cleanup, scene.attributes, scene.primitive).draw()
        planes = [
            self._framebuffer.read(components=4, attachment=target, dtype="f4")
            for target in range(self._targets)
        ]
        planes.append(self._framebuffer.read(components=1, attachment=-1, dtype="f4"))
        lanes = [np.frombuffer(p, np.float32).reshape(*self._size[::-1], -1) for p in planes]
        with np.errstate(invalid="ignore"):  # widening a signalling NaN
            return np.concatenate(lanes, axis=-1).astype(np.float64)


def drawn_pixels(picture: Array) -> Mask:
    return np.asarray((picture[..., :-1] != BACKGROUND).any(axis=-1) | (picture[..., -1] != 1))
