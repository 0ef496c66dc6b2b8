"""The two OpenGL back ends. They differ only in the language that they write formulas in.

A buffer is a float32 texture with a framebuffer. The sampler's wrap mode is the boundary, and
the scissor is the window.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import c_void_p
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import Any

import numpy as np

from codemotion.gl import Driver, DriverError
from codemotion.pipeline.backends.base import Backend, Buffer, CancelledError, Limits, Pixels
from codemotion.pipeline.backends.expansions import expanded_pass
from codemotion.pipeline.backends.opengl import emitter
from codemotion.pipeline.backends.opengl.graphs import GraphRunner
from codemotion.pipeline.backends.opengl.programs import (
    ArbProgram,
    GlslProgram,
    optimized,
    parameter_values,
)
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Boundary, Shape, Window, ceil_div
from codemotion.pipeline.passes import DrawnPass, FormulaPass, GraphPass, Pass, ShaderPair, signs
from codemotion.pipeline.reductions import SUM, Operator, Reduction, Summary
from codemotion.pipeline.tracing import propagate_nan, trace

_MAX_PROGRAMS = 64
_MAX_PREPARED = _MAX_PROGRAMS // 2  # so that no prepared draw has its program evicted
_LARGEST_TEXTURE = 1 << 30  # bytes; OpenGL has no query for it
_WRAPS = {"nearest": 0x812F, "reflect": 0x8370, "wrap": 0x2901, "constant": 0x812D}
_FORMATS = {1: 0x1903, 2: 0x8227, 3: 0x1907, 4: 0x1908}  # RED, RG, RGB, RGBA
_STORAGE = {1: 0x822E, 2: 0x8230, 3: 0x8814, 4: 0x8814}  # drivers need not draw to RGB32F
_SWIZZLES = {1: "RRR1", 2: "RG01", 3: "RGB1", 4: "RGBA"}
# Two levels sum 256 pixels, and 256 16-bit integers still add up exactly in a float32.
_BLOCK, _LEVELS = 4, 2
_LLVMPIPE_BLOCK = 4  # pixels a side that it shades at once
_WHOLE_FRAME = (0.5, 0.5, 0.5, 0.5)


@dataclass
class _Surface:
    texture: Any
    framebuffer: Any
    sampling: object = None  # what its sampler was last set for


class _OpenGlBackend(Backend):
    syntax: emitter.ShaderSyntax
    runs_pairs = True

    def __init__(self) -> None:
        super().__init__()
        self._driver = Driver()
        with self._driver.job() as (context, _):
            self._context, self._gl = context, context.gl
        self.description = self._driver.name
        self.is_software = self._driver.is_software
        software = (name for name in ("llvmpipe", "softpipe") if name in self._driver.name)
        self.target = next(software, "generic")
        info = context.moderngl.info
        side = min(info["GL_MAX_TEXTURE_SIZE"], *info["GL_MAX_VIEWPORT_DIMS"])
        self.limits = Limits(
            side,
            _LARGEST_TEXTURE,
            stored_channels=(1, 2, 4, 4),
            transfer_cost=7 if self._driver.is_software else 400,
            block_side=_LLVMPIPE_BLOCK if self.target == "llvmpipe" else 1,
            # A GPU's driver may copy the gaps too, and staging lets its transfers overlap.
            takes_views=self._driver.is_software,
        )
        self._units = info["GL_MAX_TEXTURE_IMAGE_UNITS"]
        self.programs: OrderedDict[object, ArbProgram | GlslProgram] = OrderedDict()
        self._prepared: list[Callable[[], None]] = []
        self._graphs = GraphRunner(self._driver, self._gl)

    def close(self) -> None:
        super().close()
        self._graphs.close()
        while self.programs:
            self.programs.popitem()[1].cleanup.close()
        self._driver.close()

    def allocate(self, shape: Shape) -> _Surface:
        moderngl, size = self._context.moderngl, (shape.columns, shape.rows)
        with ExitStack() as undo:
            storage = _STORAGE[shape.channels]
            texture = moderngl.texture(size, shape.channels, dtype="f4", internal_format=storage)
            undo.callback(texture.release)
            if moderngl.error != "GL_NO_ERROR":
                raise DriverError(
                    f"{self.description} has no room for {shape.rows}x{shape.columns} pixels; "
                    "give a smaller memory budget"
                )
            texture.swizzle = _SWIZZLES[shape.channels]
            surface = _Surface(texture, moderngl.framebuffer([texture]))
            undo.pop_all()
        return surface

    def free(self, buffer: Buffer) -> None:
        self._context.idle_framebuffer.use()
        buffer.handle.framebuffer.release()
        buffer.handle.texture.release()

    def upload(self, pixels: Pixels, buffer: Buffer) -> None:
        gl, (rows, columns, channels) = self._gl, buffer.shape
        buffer.handle.texture.use(0)
        gl.glActiveTexture(gl.GL_TEXTURE0)
        with self._rows_of(pixels, gl.GL_UNPACK_ROW_LENGTH) as address:
            form = _FORMATS[channels], gl.GL_FLOAT
            gl.glTexSubImage2D(gl.GL_TEXTURE_2D, 0, 0, 0, columns, rows, *form, address)

    def download(self, buffer: Buffer, window: Window, pixels: Pixels) -> None:
        gl = self._gl
        buffer.handle.framebuffer.use()
        form = _FORMATS[buffer.shape.channels]
        with self._rows_of(pixels, gl.GL_PACK_ROW_LENGTH) as address:
            gl.glReadPixels(*_rectangle(window), form, gl.GL_FLOAT, address)

    @contextmanager
    def _rows_of(self, pixels: Pixels, row_length: int) -> Iterator[c_void_p]:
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

    def run_pass(
        self, each: Pass, inputs: Sequence[Buffer], out: Buffer, boundary: Boundary, window: Window
    ) -> None:
        if isinstance(each, GraphPass):
            framebuffers = inputs[0].handle.framebuffer, out.handle.framebuffer
            self._prepared.append(partial(self._graphs.run, each, out.shape, *framebuffers))
        else:
            self._prepared.append(self._prepare(each, inputs, out, boundary, window, _WHOLE_FRAME))
        if len(self._prepared) == _MAX_PREPARED:
            self._draw_prepared()

    def run(
        self, job: FilterJob, inputs: Sequence[Buffer], region: Window, owned: list[Buffer]
    ) -> Buffer:
        """Prepares draws in batches, since llvmpipe's threads are idle between two draws."""
        try:
            result = super().run(job, inputs, region, owned)
            self._draw_prepared()
        finally:
            self._prepared.clear()
        return result

    def _draw_prepared(self) -> None:
        for draw in self._prepared:
            if self.cancelled.is_set():
                raise CancelledError
            draw()
        self._prepared.clear()

    def fold(self, operator: Operator, buffer: Buffer) -> Summary:
        """Sums, minima and maxima shrink on the device before the host finishes them."""
        boundary = Boundary("constant" if operator == SUM else "nearest")
        with self.temporaries() as owned:
            for _ in range(_LEVELS if operator.ufunc else 0):
                rows, columns, channels = buffer.shape
                shape = Shape(ceil_div(rows, _BLOCK), ceil_div(columns, _BLOCK), channels)
                owned.append(out := self.acquire(shape))
                # The centre of pixel n must land on the centre of texel n * _BLOCK.
                x, y = _BLOCK * shape.columns / columns / 2, _BLOCK * shape.rows / rows / 2
                shift = (_BLOCK - 1) / 2
                frame = (x, y, x - shift / columns, y - shift / rows)
                each = _block_reduction(operator.name)
                self._prepare(each, [buffer], out, boundary, Window.whole(shape), frame)()
                buffer = out
            return super().fold(operator, buffer)

    def sources(self, job: FilterJob | Reduction, channels: int) -> list[str]:
        texts: list[list[str]] = []
        for each in job.passes:
            if isinstance(each, GraphPass):
                texts += ([file.text for file in own.sources] for own in each.graph.passes)
            else:
                result = optimized(_expanded(each), self.syntax, self.target)
                texts.append([result.vertex or "", result.fragment])
        return ["\n".join(dict.fromkeys(stages)) for stages in texts]

    def _prepare(
        self,
        each: DrawnPass,
        inputs: Sequence[Buffer],
        out: Buffer,
        boundary: Boundary,
        window: Window,
        frame: tuple[float, ...],
    ) -> Callable[[], None]:
        if len(inputs) > self._units:
            raise DriverError(f"{self.description} reads at most {self._units} arrays in a pass")
        each, is_formula = _expanded(each), isinstance(each, FormulaPass)
        width, height = out.shape.columns, out.shape.rows
        if is_formula and 2 * max(width, height) <= self.limits.longest_side:
            # Bins on the quad's diagonal are shaded twice. In a viewport of twice the size, one
            # triangle covers the whole target.
            width, height, (x, y, left, top) = 2 * width, 2 * height, frame
            frame = (2 * x, 2 * y, left + x, top + y)
        values = parameter_values(each, self.syntax, self.target, inputs[0].shape, frame)
        program = self._program(each)
        framebuffer, viewport = out.handle.framebuffer, (0, 0, width, height)
        scissor = _rectangle(window.aligned(self.limits.block_side, out.shape))
        if isinstance(each, ShaderPair):
            samplers, is_linear = each.samplers, each.linear
        else:
            samplers, is_linear = tuple(map(emitter.sampler_name, range(each.arrays))), False
        sampling = boundary, is_linear, signs([boundary.value])
        surfaces, gl = [buffer.handle for buffer in inputs], self._gl

        def draw() -> None:
            framebuffer.viewport, framebuffer.scissor = viewport, scissor
            framebuffer.use()
            if not is_formula:
                gl.glClear(gl.GL_COLOR_BUFFER_BIT)  # a user's shader may leave pixels unwritten
            for unit, surface in enumerate(surfaces):
                surface.texture.use(unit)
                if surface.sampling != sampling:
                    self._set_sampler(boundary, is_linear)
                    surface.sampling = sampling
            program.draw(values, samplers, len(surfaces))
            gl.glFlush()

        return draw

    def _program(self, each: DrawnPass) -> ArbProgram | GlslProgram:
        result = optimized(each, self.syntax, self.target)
        # A parameter that a pass leaves out must keep its default, not another pass's value.
        names = isinstance(each, ShaderPair) and tuple(name for name, _ in each.parameters)
        quad = each.quad if isinstance(each, ShaderPair) else None
        key = result.vertex, result.fragment, names, quad and tuple(quad.roles.items())
        if key not in self.programs:
            if len(self.programs) == _MAX_PROGRAMS:
                self.programs.popitem(last=False)[1].cleanup.close()
            self.programs[key] = (
                GlslProgram(self._context, self._driver, result, quad)
                if result.original.fragment.language == "glsl"
                else ArbProgram(self._context, result)
            )
        self.programs.move_to_end(key)
        return self.programs[key]

    def _set_sampler(self, boundary: Boundary, is_linear: bool) -> None:
        """Sets how the bound texture is read."""
        gl, texture = self._gl, self._gl.GL_TEXTURE_2D
        for name in (gl.GL_TEXTURE_WRAP_S, gl.GL_TEXTURE_WRAP_T):
            gl.glTexParameteri(texture, name, _WRAPS[boundary.mode])
        for name in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
            gl.glTexParameteri(texture, name, gl.GL_LINEAR if is_linear else gl.GL_NEAREST)
        gl.glTexParameterfv(texture, gl.GL_TEXTURE_BORDER_COLOR, [boundary.value] * 4)


class GlslBackend(_OpenGlBackend):
    name = "gl"
    syntax = emitter.GLSL


class ArbBackend(_OpenGlBackend):
    name = "arb"
    syntax = emitter.ARB

    def __init__(self) -> None:
        super().__init__()
        if "GL_ARB_fragment_program" not in self._driver.extensions:
            self.close()
            raise DriverError(f"{self.description} does not run ARB programs; use the gl back end")


def _expanded(each: DrawnPass) -> DrawnPass:
    return expanded_pass(each) if isinstance(each, FormulaPass) else each


def _rectangle(window: Window) -> tuple[int, int, int, int]:
    return window.left, window.top, window.right - window.left, window.bottom - window.top


@cache
def _block_reduction(reduction: str) -> FormulaPass:
    def formula(inputs: list[Any], _: list[Any]) -> Any:
        values = [inputs[0][place] for place in np.ndindex(_BLOCK, _BLOCK)]
        combine: Any = {"sum": np.add, "min": np.fmin, "max": np.fmax}[reduction]
        result = reduce(combine, values)
        return result if reduction == "sum" else propagate_nan(result, values)

    return FormulaPass(trace(formula, 1, 0))
