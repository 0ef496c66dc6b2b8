"""Vertices in a buffer object. Unlike in immediate mode, `gl_VertexID` then starts at 0."""

import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from ctypes import c_void_p
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from codemotion.languages.drawing.drawable import GL
from codemotion.languages.drawing.screen_quad import Primitive
from codemotion.verify.conditions import Array

_STRIDE = 16  # bytes: four lanes of four


class VertexArrays:
    """Holds attributes, by their names in a scene, until `cleanup` closes."""

    def __init__(
        self, gl: GL, cleanup: ExitStack, attributes: Mapping[str, Array], primitive: Primitive
    ) -> None:
        self._gl, self._primitive = gl, int(primitive)
        self._count = len(next(iter(attributes.values())))
        self._name, buffer = int(gl.glGenVertexArrays(1)), int(gl.glGenBuffers(1))
        cleanup.callback(gl.glDeleteBuffers, 1, [buffer])
        cleanup.callback(gl.glDeleteVertexArrays, 1, [self._name])
        is_aliased = "vertex.position" in attributes  # it is another name for attribute 0
        names = [name for name in attributes if not (is_aliased and name == "vertex.attrib[0]")]
        data = b"".join(_packed(name, attributes[name]) for name in names)
        gl.glBindVertexArray(self._name)
        gl.glBindBuffer(gl.GL_ARRAY_BUFFER, buffer)
        gl.glBufferData(gl.GL_ARRAY_BUFFER, len(data), data, gl.GL_STATIC_DRAW)
        for number, name in enumerate(names):
            _point_at(gl, name, c_void_p(number * self._count * _STRIDE))
        gl.glBindBuffer(gl.GL_ARRAY_BUFFER, 0)
        gl.glBindVertexArray(0)

    def draw(self) -> None:
        self._gl.glBindVertexArray(self._name)
        self._gl.glDrawArrays(self._primitive, 0, self._count)

    def repeated(self, repeats: int) -> Callable[[], None]:
        """What draws them so many times in one call, to keep Python's time out of a GPU's."""
        firsts, counts = np.zeros(repeats, np.int32), np.full(repeats, self._count, np.int32)

        def draw() -> None:
            self._gl.glBindVertexArray(self._name)
            self._gl.glMultiDrawArrays(self._primitive, firsts, counts, repeats)

        return draw


def _packed(attribute: str, rows: Array) -> bytes:
    if attribute.startswith("vertex.integer"):
        return (np.abs(4 * rows) % 4).astype(np.int32).tobytes()
    return rows.astype(np.float32).tobytes()


def _point_at(gl: GL, attribute: str, offset: c_void_p) -> None:
    """Vertex blending's attributes have no array, and keep their default in every draw."""
    index = int(found[0]) if (found := re.search(r"\d+", attribute)) else 0
    floats = gl.GL_FLOAT, _STRIDE, offset
    match re.findall("[a-z]+", attribute)[1:]:
        case ["position"]:
            _raw("1_1").glVertexPointer(4, *floats)
            gl.glEnableClientState(gl.GL_VERTEX_ARRAY)
        case ["normal"]:
            _raw("1_1").glNormalPointer(*floats)
            gl.glEnableClientState(gl.GL_NORMAL_ARRAY)
        case ["color", "secondary"]:
            _raw("1_4").glSecondaryColorPointer(3, *floats)
            gl.glEnableClientState(gl.GL_SECONDARY_COLOR_ARRAY)
        case ["color", *_]:
            _raw("1_1").glColorPointer(4, *floats)
            gl.glEnableClientState(gl.GL_COLOR_ARRAY)
        case ["fogcoord"]:
            _raw("1_4").glFogCoordPointer(*floats)
            gl.glEnableClientState(gl.GL_FOG_COORD_ARRAY)
        case ["texcoord"]:
            gl.glClientActiveTexture(gl.GL_TEXTURE0 + index)
            _raw("1_1").glTexCoordPointer(4, *floats)
            gl.glEnableClientState(gl.GL_TEXTURE_COORD_ARRAY)
        case ["attrib"]:
            _raw("2_0").glVertexAttribPointer(index, 4, gl.GL_FLOAT, False, _STRIDE, offset)
            gl.glEnableVertexAttribArray(index)
        case ["integer"]:
            _raw("3_0").glVertexAttribIPointer(index, 4, gl.GL_INT, _STRIDE, offset)
            gl.glEnableVertexAttribArray(index)


@cache
def _raw(version: str) -> Any:
    """PyOpenGL's wrappers file each pointer under the current context, which they find only if
    it is of the kind, EGL or GLX, that the process chose first."""
    return import_module(f"OpenGL.raw.GL.VERSION.GL_{version}")
