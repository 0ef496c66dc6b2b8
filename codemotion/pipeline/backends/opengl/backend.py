"""The two OpenGL back ends. They differ only in the language that they write formulas in.

A buffer is a texture, and the scissor is the window. Each field, and each plane of a volume, takes
a draw of its own.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial, reduce
from typing import Any

import numpy as np

from codemotion.gl import Driver, DriverError
from codemotion.optimize.result import Rewrite
from codemotion.pipeline.backends.base import Backend, Buffer, CancelledError, Limits, Pixels, Views
from codemotion.pipeline.backends.expansions import expanded_pass
from codemotion.pipeline.backends.opengl import emitter
from codemotion.pipeline.backends.opengl.emitter import TapAddressing
from codemotion.pipeline.backends.opengl.graphs import GraphRunner
from codemotion.pipeline.backends.opengl.programs import (
    ArbProgram,
    GlslProgram,
    Values,
    optimized,
    parameter_values,
)
from codemotion.pipeline.backends.opengl.textures import (
    BufferTexture,
    PictureTexture,
    VolumeTexture,
    rectangle,
)
from codemotion.pipeline.filter_job import FilterJob, scaling_pass
from codemotion.pipeline.geometry import Boundary, Shape, Window, ceil_div, round_up, three_axes
from codemotion.pipeline.kernel import for_fields
from codemotion.pipeline.passes import DrawnPass, FormulaPass, GraphPass, Pass, ShaderPair
from codemotion.pipeline.reductions import SUM, Reduction, Summary
from codemotion.pipeline.tracing import propagate_nan, trace

_MAX_PROGRAMS = 64
_MAX_PREPARED = _MAX_PROGRAMS // 2  # so that no prepared draw has its program evicted
_LARGEST_TEXTURE = 1 << 30  # bytes; OpenGL has no query for it
# Two levels sum 256 pixels, and 256 16-bit integers still add up exactly in a float32.
_BLOCK, _LEVELS = 4, 2
_LLVMPIPE_BLOCK = 4  # pixels a side that it shades at once
_WHOLE_FRAME = (0.5, 0.5, 0.5, 0.5)


class _OpenGlBackend(Backend):
    syntax: emitter.ShaderSyntax
    runs_pairs = True
    least_split_saving = 8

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
            volume_side=min(side, info["GL_MAX_3D_TEXTURE_SIZE"]),
            stored_channels=(1, 2, 4, 4),
            transfer_cost=7 if self._driver.is_software else 400,
            block_side=_LLVMPIPE_BLOCK if self.target == "llvmpipe" else 1,
            # A GPU's driver may copy the gaps too, and staging lets its transfers overlap.
            views=Views.WINDOWS if self._driver.is_software else Views.NONE,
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

    def allocate(self, shape: Shape) -> BufferTexture:
        texture = (VolumeTexture if len(shape.sides) == 3 else PictureTexture)(self._context, shape)
        with texture.cleanup as undo:
            if self._context.moderngl.error != "GL_NO_ERROR":
                raise DriverError(
                    f"{self.description} has no room for {'x'.join(map(str, shape.sides))} pixels; "
                    "give a smaller memory budget"
                )
            texture.attach()
            texture.cleanup = undo.pop_all()
        return texture

    def free(self, buffer: Buffer) -> None:
        self._context.idle_framebuffer.use()
        buffer.handle.cleanup.close()

    def upload(self, pixels: Pixels, buffer: Buffer) -> None:
        buffer.handle.upload(pixels)

    def download(self, buffer: Buffer, window: Window, pixels: Pixels) -> None:
        buffer.handle.download(window, pixels)

    def run_pass(
        self,
        each: Pass,
        boundary: Boundary,
        window: Window,
        inputs: Sequence[Buffer],
        outs: Mapping[int, Buffer],
    ) -> None:
        if isinstance(each, GraphPass):
            framebuffers = inputs[0].handle.framebuffer, outs[0].handle.framebuffer
            self._defer(partial(self._graphs.run, each, outs[0].shape, *framebuffers))
            return
        inputs = list(inputs[: each.arrays])
        with self.temporaries() as owned:  # draws keep their order, so these can be reused at once
            for number, factor in each.scales if isinstance(each, ShaderPair) else ():
                owned.append(scaled := self.acquire(inputs[0].shape))
                whole = Window.whole(scaled.shape)
                self.run_pass(scaling_pass(factor), boundary, whole, [inputs[number]], {0: scaled})
                inputs[number] = scaled
            for field, out in outs.items():
                for draw in self._draws(_drawn(each, field), inputs, out, boundary, window):
                    self._defer(draw)

    def run(
        self,
        job: FilterJob,
        inputs: Sequence[Buffer],
        region: Window,
        owned: list[Buffer],
        final_buffer: Callable[[int], Buffer] | None = None,
    ) -> list[Buffer]:
        """Prepares draws in batches, since llvmpipe's threads are idle between two draws."""
        try:
            fields = super().run(job, inputs, region, owned, final_buffer)
            self._draw_prepared()
        finally:
            self._prepared.clear()
        return fields

    def _defer(self, draw: Callable[[], None]) -> None:
        self._prepared.append(draw)
        if len(self._prepared) == _MAX_PREPARED:
            self._draw_prepared()

    def _draw_prepared(self) -> None:
        for draw in self._prepared:
            if self.cancelled.is_set():
                raise CancelledError
            draw()
        self._prepared.clear()

    def fold(self, reduction: Reduction, buffer: Buffer) -> Summary:
        """Sums, minima and maxima shrink each plane on the device before the host finishes them."""
        operator, ndim = reduction.operator, len(buffer.shape.sides)
        boundary = Boundary(("constant" if operator == SUM else "nearest",) * ndim)
        with self.temporaries() as owned:
            for _ in range(_LEVELS if operator.ufunc else 0):
                planes, rows, columns = three_axes(buffer.shape.sides, 1)
                sides = planes, ceil_div(rows, _BLOCK), ceil_div(columns, _BLOCK)
                owned.append(out := self.acquire(buffer.shape._replace(sides=sides[-ndim:])))
                # The centre of pixel n must land on the centre of texel n * _BLOCK.
                x, y = _BLOCK * sides[2] / columns / 2, _BLOCK * sides[1] / rows / 2
                shift = (_BLOCK - 1) / 2
                frame = (x, y, x - shift / columns, y - shift / rows)
                each, whole = _block_reduction(operator.name), Window.whole(out.shape)
                for draw in self._draws(each, [buffer], out, boundary, whole, frame):
                    draw()
                buffer = out
            return super().fold(reduction, buffer)

    def sources(self, job: FilterJob | Reduction, channels: int) -> list[str]:
        addressing = TapAddressing.of(
            (job if isinstance(job, FilterJob) else job.transform_job).boundary
        )
        texts: list[list[str]] = []
        for each in job.passes:
            if isinstance(each, GraphPass):
                texts += ([file.text for file in own.sources] for own in each.graph.passes)
                continue
            for field in sorted(range(each.fields) - each.moves.keys()):
                result = optimized(_drawn(each, field), self.syntax, self.target, addressing)
                texts.append([result.vertex or "", result.fragment])
        return ["\n".join(dict.fromkeys(stages)) for stages in texts]

    def _draws(
        self,
        each: DrawnPass,
        inputs: Sequence[Buffer],
        out: Buffer,
        boundary: Boundary,
        window: Window,
        frame: tuple[float, ...] = _WHOLE_FRAME,
    ) -> Iterator[Callable[[], None]]:
        """One for each plane."""
        if len(inputs) > self._units:
            raise DriverError(f"{self.description} reads at most {self._units} arrays in a pass")
        is_formula, addressing = isinstance(each, FormulaPass), TapAddressing.of(boundary)
        _, height, width = three_axes(out.shape.sides, 1)
        scissor = rectangle(_aligned(window, self.limits.block_side, out.shape))
        if is_formula and 2 * max(width, height) <= self.limits.side:
            # Bins on the quad's diagonal are shaded twice. In a viewport of twice the size, one
            # triangle covers the whole target.
            width, height, (x, y, left, top) = 2 * width, 2 * height, frame
            frame = (2 * x, 2 * y, left + x, top + y)
        result = optimized(each, self.syntax, self.target, addressing)
        program, gl = self._program(each, result), self._gl
        if isinstance(each, ShaderPair):
            samplers, is_linear = each.samplers, each.linear
        else:
            samplers, is_linear = tuple(map(emitter.sampler_name, range(each.arrays))), False
        textures, target = [buffer.handle for buffer in inputs], out.handle

        def draw(plane: int, values: Values) -> None:
            target.draw_to(plane, (0, 0, width, height), scissor)
            if not is_formula:
                gl.glClear(gl.GL_COLOR_BUFFER_BIT)  # a user's shader may leave pixels unwritten
            for unit, texture in enumerate(textures):
                texture.sample_from(unit, boundary, is_linear)
            program.draw(values, samplers, len(textures))
            gl.glFlush()

        sides, (start, stop) = inputs[0].shape.sides, window.in_volume()
        for plane in range(start[0], stop[0]):
            values = parameter_values(
                each, self.syntax, self.target, addressing, sides, frame, plane
            )
            yield partial(draw, plane, values)

    def _program(self, each: DrawnPass, result: Rewrite) -> ArbProgram | GlslProgram:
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
                else ArbProgram(self._context, result, isinstance(each, FormulaPass))
            )
        self.programs.move_to_end(key)
        return self.programs[key]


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


def _drawn(each: DrawnPass, field: int) -> DrawnPass:
    if isinstance(each, ShaderPair):
        return each
    return expanded_pass(replace(each, kernel=for_fields(each.kernel, (field,))))


def _aligned(window: Window, side: int, within: Shape) -> Window:
    """Grown until its edges are multiples of `side`."""
    start = tuple(each // side * side for each in window.start)
    stop = tuple(round_up(each, side) for each in window.stop)
    return Window(start, tuple(map(min, stop, within.sides)))


@cache
def _block_reduction(reduction: str) -> FormulaPass:
    def formula(inputs: list[Any], _: list[Any]) -> Any:
        values = [inputs[0][place] for place in np.ndindex(_BLOCK, _BLOCK)]
        combine: Any = {"sum": np.add, "min": np.fmin, "max": np.fmax}[reduction]
        result = reduce(combine, values)
        return result if reduction == "sum" else propagate_nan(result, values)

    return trace(formula, 1)
