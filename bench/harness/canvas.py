"""Draws one quad into a small float picture."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol

import numpy as np

from bench.harness.inputs import Inputs
from codemotion.gl import Driver

SIZE = 24
BACKGROUND = -0.8125
UNITS = 8
_TEXELS = 8
_VARIANTS = 16


class Shaders(Protocol):
    attributes: Mapping[int, str]  # generic ones, by location
    reads_built_in_state: bool

    def bind(self, inputs: Inputs) -> None: ...


@contextmanager
def open_canvas(driver: Driver) -> Iterator["Canvas"]:
    with driver.job() as (context, cleanup):
        yield Canvas(context.gl, cleanup)


class Canvas:
    """`cleanup` deletes its objects, and restores the state that other draws take for granted."""

    def __init__(self, gl: Any, cleanup: ExitStack) -> None:
        self.gl, self.cleanup = gl, cleanup
        self._textures: dict[tuple[int, int, bool], int] = {}
        gl.glPushAttrib(
            gl.GL_CURRENT_BIT | gl.GL_ENABLE_BIT | gl.GL_TEXTURE_BIT | gl.GL_LIGHTING_BIT
        )
        cleanup.callback(gl.glPopAttrib)
        cleanup.callback(self._load_matrices, lambda _: np.eye(4))
        cleanup.callback(gl.glUseProgram, 0)
        framebuffer, colors = gl.glGenFramebuffers(1), gl.glGenRenderbuffers(1)
        cleanup.callback(gl.glDeleteFramebuffers, 1, [framebuffer])
        cleanup.callback(gl.glDeleteRenderbuffers, 1, [colors])
        gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, colors)
        gl.glRenderbufferStorage(gl.GL_RENDERBUFFER, gl.GL_RGBA32F, SIZE, SIZE)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)
        gl.glFramebufferRenderbuffer(
            gl.GL_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, gl.GL_RENDERBUFFER, colors
        )
        gl.glViewport(0, 0, SIZE, SIZE)
        for test in (gl.GL_BLEND, gl.GL_DEPTH_TEST, gl.GL_SCISSOR_TEST, gl.GL_CULL_FACE):
            gl.glDisable(test)

    def draw(self, shaders: Shaders, inputs: Inputs) -> np.ndarray:
        """A row of four numbers for each pixel."""
        gl = self.gl
        shaders.bind(inputs)
        calls = [
            (gl.glVertexAttrib4f, [location], name)
            for location, name in sorted(shaders.attributes.items(), reverse=True)
        ]
        if shaders.reads_built_in_state:
            self._load_matrices(lambda name: inputs.matrix(name, 4, 4))
            sets = [(gl.glMultiTexCoord4f, [gl.GL_TEXTURE0 + n], f"set{n}") for n in range(UNITS)]
            normal = (lambda x, y, z, _: gl.glNormal3f(x, y, z)), [], "normal"
            calls = [*sets, normal, (gl.glColor4f, [], "color"), *calls]
        if 0 not in shaders.attributes:  # either this or attribute 0 ends a vertex
            calls.append((gl.glVertex4f, [], "position"))
        corners = [inputs.attribute(name).tolist() for _, _, name in calls]
        gl.glClearBufferfv(gl.GL_COLOR, 0, [BACKGROUND] * 4)
        gl.glBegin(gl.GL_TRIANGLE_STRIP)
        for corner in zip(*corners, strict=True):
            for (call, slot, _), value in zip(calls, corner, strict=True):
                call(*slot, *value)
        gl.glEnd()
        pixels = gl.glReadPixels(0, 0, SIZE, SIZE, gl.GL_RGBA, gl.GL_FLOAT)
        return np.array(pixels, np.float64).reshape(-1, 4)

    def bind_texture(self, unit: int, target: int, name: str, inputs: Inputs) -> None:
        gl = self.gl
        key = target, (sum(name.encode()) + inputs.seed) % _VARIANTS, inputs.flat_textures
        gl.glActiveTexture(gl.GL_TEXTURE0 + unit)
        gl.glBindSampler(unit, 0)
        if key not in self._textures:
            self._textures[key] = self._new_texture(*key)
        gl.glBindTexture(target, self._textures[key])

    def _new_texture(self, target: int, variant: int, is_flat: bool) -> int:
        gl, random = self.gl, np.random.default_rng(variant)
        handle = int(gl.glGenTextures(1))
        self.cleanup.callback(gl.glDeleteTextures, [handle])
        gl.glBindTexture(target, handle)
        rank = {gl.GL_TEXTURE_1D: 1, gl.GL_TEXTURE_3D: 3}.get(target, 2)
        shape, upload = [_TEXELS] * rank, getattr(gl, f"glTexImage{rank}D")
        faces = [gl.GL_TEXTURE_CUBE_MAP_POSITIVE_X + n for n in range(6)]
        for face in faces if target == gl.GL_TEXTURE_CUBE_MAP else [target]:
            texels = random.random((*shape, 4), np.float32)
            if is_flat:
                palette = np.float32([(0, 0, 0, 0), (1, 1, 1, 1), random.random(4)])
                texels = palette[random.integers(3, size=shape)]
            upload(face, 0, gl.GL_RGBA32F, *shape, 0, gl.GL_RGBA, gl.GL_FLOAT, texels)
        for which in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
            gl.glTexParameteri(target, which, gl.GL_NEAREST if is_flat else gl.GL_LINEAR)
        return handle

    def _load_matrices(self, matrix: Any) -> None:
        gl = self.gl
        for name, mode in (("projection", gl.GL_PROJECTION), ("modelview", gl.GL_MODELVIEW)):
            gl.glMatrixMode(mode)
            gl.glLoadMatrixd(matrix(name))
