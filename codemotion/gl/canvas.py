"""Float render targets, and drawing a scene into them."""

import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cache, partial

import numpy as np

from codemotion.gl import fixed_function
from codemotion.gl.context import GlContext
from codemotion.gl.scene import DrawCall
from codemotion.languages.drawing.drawable import GL, DriverError, Loaded
from codemotion.verify.arithmetic import Mask
from codemotion.verify.conditions import Array

BACKGROUND = -12345.0  # in every colour lane that nothing drew; depth is 1 there


class Canvas:
    """The bound framebuffer, until `cleanup` closes."""

    def __init__(
        self, context: GlContext, cleanup: ExitStack, size: int, *, targets: int, depth: bool
    ) -> None:
        moderngl, gl = context.moderngl, context.gl
        largest = moderngl.info["GL_MAX_RENDERBUFFER_SIZE"]
        if not 1 <= size <= largest:
            raise DriverError(f"this driver's render targets have 1 to {largest} pixels a side")
        self._gl, self._size, self._targets = gl, size, targets
        colors = [moderngl.texture((size, size), 4, dtype="f4") for _ in range(targets)]
        depths = [moderngl.depth_renderbuffer((size, size))] if depth else []
        for attachment in colors + depths:
            cleanup.callback(attachment.release)
        self._framebuffer = moderngl.framebuffer(colors, *depths)
        cleanup.callback(self._framebuffer.release)
        cleanup.callback(context.idle_framebuffer.use)
        self._framebuffer.use()
        (gl.glEnable if depth else gl.glDisable)(gl.GL_DEPTH_TEST)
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
        _send_vertices(self._gl, scene.attributes)
        planes = [
            self._framebuffer.read(components=4, attachment=target, dtype="f4")
            for target in range(self._targets)
        ]
        planes.append(self._framebuffer.read(components=1, attachment=-1, dtype="f4"))
        lanes = [np.frombuffer(p, np.float32).reshape(self._size, self._size, -1) for p in planes]
        with np.errstate(invalid="ignore"):  # widening a signalling NaN
            return np.concatenate(lanes, axis=-1).astype(np.float64)


class DisplayList:
    """Recorded vertices. Drawing from it keeps Python's own time out of a fast GPU's."""

    def __init__(self, gl: GL, cleanup: ExitStack, attributes: Mapping[str, Array]) -> None:
        self._gl, self._name = gl, gl.glGenLists(1)
        cleanup.callback(gl.glDeleteLists, self._name, 1)
        gl.glNewList(self._name, gl.GL_COMPILE)
        _send_vertices(gl, attributes)
        gl.glEndList()

    def repeated(self, repeats: int) -> Callable[[], None]:
        """What draws it so many times."""
        names = (self._gl.GLuint * repeats)(*[self._name] * repeats)
        return partial(self._gl.glCallLists, repeats, self._gl.GL_UNSIGNED_INT, names)


def drawn_pixels(picture: Array) -> Mask:
    return np.asarray((picture[..., :-1] != BACKGROUND).any(axis=-1) | (picture[..., -1] != 1))


def _send_vertices(gl: GL, attributes: Mapping[str, Array]) -> None:
    """Immediate mode reaches every attribute, and leaves no buffer or array state behind."""
    provoking = [name for name in ("vertex.position", "vertex.attrib[0]") if name in attributes]
    names = [*(name for name in attributes if name not in provoking), provoking[0]]
    columns = [(_sender(gl, name), attributes[name].tolist()) for name in names]
    gl.glBegin(gl.GL_TRIANGLES)
    for vertex in range(len(attributes[names[0]])):
        for send, rows in columns:
            send(*rows[vertex])
    gl.glEnd()


@cache
def _sender(gl: GL, attribute: str) -> Callable[..., None]:
    index = re.search(r"\d+", attribute)
    match re.findall("[a-z]+", attribute)[1:]:
        case ["position"]:
            return partial(gl.glVertex4f)
        case ["normal"]:
            return lambda x, y, z, w: gl.glNormal3f(x, y, z)
        case ["color", "secondary"]:
            return lambda x, y, z, w: gl.glSecondaryColor3f(x, y, z)
        case ["color", *_]:
            return partial(gl.glColor4f)
        case ["fogcoord"]:
            return lambda x, y, z, w: gl.glFogCoordf(x)
        case ["texcoord"] if index:
            return partial(gl.glMultiTexCoord4f, gl.GL_TEXTURE0 + int(index[0]))
        case ["attrib"] if index:
            return partial(gl.glVertexAttrib4f, int(index[0]))
        case ["integer"] if index:
            slot = int(index[0])
            return lambda *lanes: gl.glVertexAttribI4i(slot, *(int(abs(4 * n)) % 4 for n in lanes))
    return lambda x, y, z, w: None  # vertex blending's attributes keep their default in every draw
