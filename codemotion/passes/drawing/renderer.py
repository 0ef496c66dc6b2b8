"""Holds a graph on the driver, and draws it frame by frame."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from codemotion.gl import Driver, DriverError
from codemotion.ir.promises import OptionError
from codemotion.languages.drawing.shader_objects import use
from codemotion.passes.drawing.conventions import Conventions, LinkedPass
from codemotion.passes.drawing.surfaces import Surface, rgba
from codemotion.passes.drawing.uniforms import SAMPLER, ActiveUniform, active_uniforms
from codemotion.passes.graph import (
    INPUT,
    Format,
    Numbers,
    PassGraph,
    RenderPass,
    Sampling,
    check_graph,
)
from codemotion.passes.retroarch.conventions import RetroArchConventions
from codemotion.passes.sizes import Extent, checked_size, picture_sizes

_WINDOW_LAYOUT = {"GL_MESA_framebuffer_flip_y", "GL_ARB_framebuffer_no_attachments"}


@dataclass
class _LoadedPass:
    described: RenderPass
    linked: LinkedPass
    uniforms: dict[str, ActiveUniform]  # all but the samplers
    units: list[tuple[Sampling, int]]  # what each texture unit reads, with its sampler object
    extents: dict[str, Extent]  # by sampler
    values: dict[str, Numbers] = field(default_factory=dict)  # that the program holds now


class Renderer:
    """Pixels are rows x columns x channels, top row first. `size` is the output's (width, height),
    and by default the input's. Close it before its driver.
    """

    def __init__(
        self, driver: Driver, graph: PassGraph, pixels: Any, size: tuple[int, int] | None = None
    ) -> None:
        check_graph(graph)
        self.graph, self._driver, self._cleanup = graph, driver, ExitStack()
        self._host = (RetroArchConventions if graph.host else Conventions)(graph)
        self.drawn_passes = self._host.passes
        self.frame = 0  # how many have been drawn
        pixels = rgba(pixels, "the input")
        source = pixels.shape[1], pixels.shape[0]
        output = source if size is None else checked_size(size)
        self.sizes = picture_sizes(self.drawn_passes, source, output)
        self._uploads = 0  # frames of history that lack the present input
        with driver.job() as (self._context, undo):
            undo.callback(self.close)
            self._gl = self._context.gl
            if not self._gl.glGenSamplers:
                raise DriverError(f"{driver.name} has no sampler objects, which a graph needs")
            # By source, the newest first.
            self._surfaces = self._allocate(is_float=pixels.dtype != np.uint8)
            if self._host.flips_result and driver.extensions >= _WINDOW_LAYOUT:
                self.surface(self.drawn_passes[-1].name).store_as_window(self._gl)
            self._passes = {each.name: self._load(each) for each in self.drawn_passes}
            self.upload(pixels)
            undo.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._driver.job() as (context, _):
            context.idle_framebuffer.use()
            self._cleanup.close()
        self._passes = {}

    @property
    def uniforms(self) -> dict[str, dict[str, Numbers]]:
        """By pass, every value that was set for the last frame."""
        return {name: dict(loaded.values) for name, loaded in self._passes.items()}

    def set_values(self, values: Mapping[str, Any]) -> None:
        """Of uniforms, from the next frame on."""
        self.graph = self.graph.with_values(values)

    def upload(self, pixels: Any) -> None:
        """The input from the next frame on. It keeps its size."""
        pixels, (width, height) = rgba(pixels, "the input"), self.sizes[INPUT]
        if pixels.shape[:2] != (height, width):
            raise OptionError(f"the input must stay {width}x{height}")
        self.upload_with(partial(Surface.write, pixels=pixels.copy()))

    def upload_with(self, fill: Callable[[Surface], None]) -> None:
        """The same, for an input that is on the driver already."""
        self._fill, self._uploads = fill, len(self._surfaces[INPUT])

    def draw(self) -> None:
        """One frame."""
        with self._drawing():
            for surfaces in self._surfaces.values():
                surfaces.rotate()
            if self._uploads:
                self._uploads -= 1
                self._fill(self.surface(INPUT))
                self._build_mipmaps(INPUT)
            for loaded in self._passes.values():
                self._set_uniforms(loaded)
                self._draw(loaded)
        self.frame += 1

    def draw_pass(self, name: str, repeats: int = 1) -> None:
        """One pass of the last frame again, to time it. It does not wait for the driver."""
        if not self.frame or name not in self._passes:
            raise OptionError(f"no pass '{name}' has been drawn")
        with self._drawing():
            self._draw(self._passes[name], repeats)

    def read(self, name: str | None = None, target: int = 0) -> NDArray[Any]:
        """The result, or any pass's, as RGBA: float32 for a float format, and otherwise uint8."""
        name = name or self.drawn_passes[-1].name
        if name not in self._passes or target not in range(len(self.surface(name).formats)):
            raise OptionError(f"the graph has no pass '{name}' with a target {target}")
        with self._drawing():
            pixels = self.surface(name).read(target)
        return pixels[::-1].copy() if self.is_flipped(name) else pixels

    def surface(self, name: str) -> Surface:
        return self._surfaces[name][0]

    def is_flipped(self, name: str) -> bool:
        """Whether the first row of its surface is the picture's bottom one."""
        return self._host.flips_result and name == self.drawn_passes[-1].name

    def restart(self) -> None:
        """Forgets the earlier frames."""
        with self._drawing():
            for name in self._surfaces.keys() - self.graph.textures.keys():
                for surface in self._surfaces[name] if len(self._surfaces[name]) > 1 else ():
                    surface.clear()
                    self._build_mipmaps(name, surface)
        self.frame, self._uploads = 0, len(self._surfaces[INPUT])

    def _allocate(self, is_float: bool) -> dict[str, deque[Surface]]:
        reads = [read for each in self.drawn_passes for read in each.samplers.values()]
        self._mipmapped = {
            (read.source, read.target)
            for read in reads
            if read.mipmaps and (self._host.builds_mipmaps or read.source in self.graph.textures)
        }
        padded, surfaces = self._host.texture_sizes(self.sizes), {}

        def add(name: str, extent: Extent, formats: tuple[Format, ...]) -> None:
            frames = 1 + max((read.frames_ago for read in reads if read.source == name), default=0)
            arguments = self._context, self._cleanup, name, extent, formats
            surfaces[name] = deque(Surface(*arguments) for _ in range(frames))

        formats = {each.name: each.format for each in self.drawn_passes}
        formats[INPUT] = (_format(is_float and not self._host.clamps_input),)
        for name in formats:
            add(name, Extent(self.sizes[name], padded[name]), formats[name])
        for name in self.graph.textures.keys() & {read.source for read in reads}:
            pixels = rgba(self.graph.textures[name], f"texture '{name}'")
            size = pixels.shape[1], pixels.shape[0]
            is_deep = pixels.dtype != np.uint8 and not self._host.clamps_input
            add(name, Extent(size, size), (_format(is_deep),))
            surfaces[name][0].write(pixels)
        for name, history in surfaces.items():
            for surface in history:
                self._build_mipmaps(name, surface)
        return surfaces

    def _load(self, each: RenderPass) -> _LoadedPass:
        gl = self._gl
        extents = {k: self.surface(v.source or INPUT).extent for k, v in each.samplers.items()}
        linked = self._host.link(self._driver, gl, self._cleanup, each, extents)
        loaded = _LoadedPass(each, linked, {}, [], extents)
        units: dict[Sampling, int] = {}
        use(gl, linked.program)
        for name, uniform in active_uniforms(gl, linked.program).items():
            if uniform.kind.name == SAMPLER:
                read = self._host.sampling(each, name, uniform)
                gl.glUniform1i(uniform.location, units.setdefault(read, len(units)))
            else:
                loaded.uniforms[name] = uniform
        loaded.units += ((read, self._sampler_object(read)) for read in units)
        self._set_uniforms(loaded)  # so that a missing value is reported before any frame
        gl.glUseProgram(0)
        return loaded

    def _sampler_object(self, read: Sampling) -> int:
        gl, name = self._gl, int(self._gl.glGenSamplers(1))
        self._cleanup.callback(gl.glDeleteSamplers, 1, [name])
        minifying = self._host.minifying_filter(read, read.source in self.graph.textures)
        settings = {"MIN_FILTER": minifying, "MAG_FILTER": minifying.split("_")[0]}
        for key, value in (settings | dict.fromkeys(("WRAP_S", "WRAP_T"), read.wrap)).items():
            constants = getattr(gl, f"GL_TEXTURE_{key}"), getattr(gl, f"GL_{value.upper()}")
            gl.glSamplerParameteri(name, *constants)
        return name

    def _set_uniforms(self, loaded: _LoadedPass) -> None:
        each = loaded.described
        frame = self.frame % (each.frame_count_mod or 2**31)
        provided = self._host.provided(each, self.sizes[each.name], loaded.extents, frame)
        given = self.graph.values_in(each)
        use(self._gl, loaded.linked.program)
        for name, uniform in loaded.uniforms.items():
            numbers = self._host.value(each, name, uniform, given, provided)
            if numbers and numbers != loaded.values.get(name):
                uniform.set(self._gl, numbers)
                loaded.values[name] = numbers

    def _draw(self, loaded: _LoadedPass, repeats: int = 1) -> None:
        gl, name = self._gl, loaded.described.name
        framebuffer = self.surface(name).framebuffer
        framebuffer.viewport = (0, 0, *self.sizes[name])
        framebuffer.use()
        for unit, (read, sampler) in enumerate(loaded.units):
            self._surfaces[read.source or INPUT][read.frames_ago].textures[read.target].use(unit)
            gl.glBindSampler(unit, sampler)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)  # a shader may leave pixels unwritten
        gl.glUseProgram(loaded.linked.program)
        gl.glEnable(gl.GL_FRAMEBUFFER_SRGB)
        loaded.linked.vertices.repeated(repeats)()
        gl.glDisable(gl.GL_FRAMEBUFFER_SRGB)
        for unit in range(len(loaded.units)):
            gl.glBindSampler(unit, 0)
        self._build_mipmaps(name)

    def _build_mipmaps(self, name: str, surface: Surface | None = None) -> None:
        for target, texture in enumerate((surface or self.surface(name)).textures):
            if (name, target) in self._mipmapped:
                texture.build_mipmaps()

    @contextmanager
    def _drawing(self) -> Iterator[None]:
        """Others may use the driver between two calls, so no state is assumed or left behind."""
        if not self._passes:
            raise DriverError("the renderer has been closed")
        gl = self._gl
        with self._driver.job():
            gl.glClearColor(0, 0, 0, 0)
            use(gl, 0)
            try:
                yield
            finally:
                gl.glUseProgram(0)
                gl.glBindVertexArray(0)
                self._context.idle_framebuffer.use()


def render(
    graph: PassGraph,
    pixels: Any,
    *,
    size: tuple[int, int] | None = None,
    frames: int = 1,
    driver: Driver | None = None,
) -> NDArray[Any] | tuple[NDArray[Any], ...]:
    """The last of so many frames of one input; a tuple if the last pass has several targets."""
    if not isinstance(frames, Integral) or frames < 1:
        raise OptionError(f"frames must be a whole number from 1 up, not {frames!r}")
    with ExitStack() as cleanup:
        opened = driver or cleanup.enter_context(Driver())
        renderer = cleanup.enter_context(Renderer(opened, graph, pixels, size))
        for _ in range(frames):
            renderer.draw()
        targets = range(len(renderer.drawn_passes[-1].format))
        results = tuple(renderer.read(target=target) for target in targets)
    return results if results[1:] else results[0]


def _format(is_float: bool) -> Format:
    return Format.FLOAT if is_float else Format.RGBA8
