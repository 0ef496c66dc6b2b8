"""Draws a graph of passes from one buffer to another, with no trip through the host's memory."""

from typing import Any

import numpy as np

from codemotion.gl import Driver
from codemotion.languages.drawing.drawable import GL
from codemotion.passes import Renderer
from codemotion.passes.drawing.surfaces import Surface
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.geometry import Shape
from codemotion.pipeline.passes import GraphPass

_MAX_RENDERERS = 4  # each holds textures that the memory budget does not count


class GraphRunner:
    def __init__(self, driver: Driver, gl: GL) -> None:
        self._driver, self._gl = driver, gl
        self._renderers: dict[tuple[GraphPass, Shape], Renderer] = {}  # the last one used is last

    def run(self, each: GraphPass, shape: Shape, source: Any, out: Any) -> None:
        """`source` and `out` are framebuffers."""
        size, renderer = (shape.sides[1], shape.sides[0]), self._renderer(each, shape)
        last = renderer.drawn_passes[-1].name
        if renderer.sizes[last] != size:
            raise PipelineError(
                "a filter keeps the array's size, but the last pass is {}x{}: give that pass no "
                "size, or use codemotion.passes.render".format(*renderer.sizes[last])
            )

        def fill(surface: Surface) -> None:
            self._copy(source, surface.framebuffer, size, False)
            surface.textures[0].swizzle = "RRRA" if shape.channels == 1 else "RGBA"
            if shape.channels == 3:  # its buffer has a fourth channel, which holds anything
                surface.framebuffer.color_mask = (False, False, False, True)
                surface.framebuffer.clear(alpha=1, viewport=(0, 0, *size))
                surface.framebuffer.color_mask = (True, True, True, True)

        renderer.restart()
        renderer.upload_with(fill)
        for _ in range(each.frames):
            renderer.draw()
        self._copy(renderer.surface(last).framebuffer, out, size, renderer.is_flipped(last))

    def close(self) -> None:
        while self._renderers:
            self._renderers.popitem()[1].close()

    def _renderer(self, each: GraphPass, shape: Shape) -> Renderer:
        renderer = self._renderers.pop((each, shape), None)
        if len(self._renderers) == _MAX_RENDERERS:
            self._renderers.pop(next(iter(self._renderers))).close()
        renderer = renderer or Renderer(self._driver, each.graph, np.zeros(shape.sides, np.float32))
        self._renderers[each, shape] = renderer
        return renderer

    def _copy(self, source: Any, out: Any, size: tuple[int, int], is_flipped: bool) -> None:
        gl, (width, height) = self._gl, size
        out.use()
        gl.glDisable(gl.GL_SCISSOR_TEST)
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, source.glo)
        read = (0, height, width, 0) if is_flipped else (0, 0, width, height)
        gl.glBlitFramebuffer(*read, 0, 0, width, height, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST)
