"""What a host decides about a pass: how it is compiled, and what its shaders are given."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from codemotion.gl import Driver, drawables
from codemotion.gl.fixed_function import reset_matrices
from codemotion.gl.vertex_arrays import VertexArrays
from codemotion.ir.promises import OptionError
from codemotion.languages.drawing.drawable import GL
from codemotion.languages.drawing.screen_quad import Role
from codemotion.passes.drawing.uniforms import SAMPLER, ActiveUniform
from codemotion.passes.graph import Numbers, PassGraph, RenderPass, Sampling
from codemotion.passes.macros import refuse_stopped
from codemotion.passes.programs import programs_of
from codemotion.passes.sizes import Extent, Size

_BUILT_IN_MATRIX = re.compile(r"\b(?:gl_\w+Matrix|ftransform)")


class LinkedPass(NamedTuple):
    program: int
    vertices: VertexArrays


class Conventions:
    """Those for a graph of the user's own. Nothing is guessed: what has no value is an error."""

    flips_result = False  # the last pass draws the top row last, as on a screen
    builds_mipmaps = True  # of the input and of render targets
    clamps_input = False  # to 8 bits

    def __init__(self, graph: PassGraph) -> None:
        self.passes = graph.passes

    def texture_sizes(self, pictures: Mapping[str, Size]) -> Mapping[str, Size]:
        return pictures

    def link(
        self,
        driver: Driver,
        gl: GL,
        cleanup: ExitStack,
        each: RenderPass,
        extents: Mapping[str, Extent],
    ) -> LinkedPass:
        """`extents` has that of what each of the pass's samplers reads."""
        refuse_stopped(each)
        programs = programs_of(each)
        if any(_BUILT_IN_MATRIX.search(text or "") for text in programs.texts):
            reset_matrices(gl)  # an earlier comparison on this driver may have set them
        (pair,) = next(drawables(driver, programs))
        interface = pair.interface
        written = 1 + max((target for target, _ in interface.targets), default=0)
        if written != len(each.format):
            raise OptionError(
                f"pass '{each.name}' needs one format for each render target that it writes, "
                f"which is {written}: give format={['rgba8'] * written}"
            )
        cleanup.enter_context(pair.for_comparison().load(gl)).bind({})
        quad, names = interface.quad, interface.attribute_names
        roles = {names[name]: role for name, role in quad.roles.items() if name in names}
        roles = {"vertex.position": Role.POSITION, **roles}
        values = {name: quad.values(role) for name, role in roles.items()}
        vertices = VertexArrays(gl, cleanup, values, quad.primitive)
        return LinkedPass(int(gl.glGetIntegerv(gl.GL_CURRENT_PROGRAM)), vertices)

    def sampling(self, each: RenderPass, name: str, uniform: ActiveUniform) -> Sampling:
        if name not in each.samplers or uniform.length > 1:
            raise OptionError(
                f"sampler '{name}' of pass '{each.name}' has no source: give it one in samplers="
                if uniform.length == 1
                else f"pass '{each.name}' has an array of samplers, '{name}': declare each alone"
            )
        return each.samplers[name]

    def minifying_filter(self, read: Sampling, is_lookup: bool) -> str:
        """The end of OpenGL's name for it."""
        kind = "LINEAR" if read.filter == "linear" else "NEAREST"
        return f"{kind}_MIPMAP_{kind}" if read.mipmaps else kind

    def provided(
        self, each: RenderPass, size: Size, extents: Mapping[str, Extent], frame: int
    ) -> dict[str, Numbers]:
        """The uniforms that the host itself sets."""
        values = {"OutputSize": _with_reciprocals(size), "FrameCount": (frame,)}
        for sampler, (picture, texture) in extents.items():
            values[f"{sampler}Size"] = _with_reciprocals(texture)
            if sampler.endswith("Texture"):
                values[f"{sampler.removesuffix('Texture')}InputSize"] = _with_reciprocals(picture)
        return values

    def value(
        self,
        each: RenderPass,
        name: str,
        uniform: ActiveUniform,
        given: Mapping[str, Numbers],
        provided: Mapping[str, Numbers],
    ) -> Numbers | None:
        """None leaves it as the shader initializes it."""
        where, count = f"uniform '{name}' of pass '{each.name}'", uniform.numbers
        assert uniform.kind.name != SAMPLER
        if not uniform.kind.name:
            raise OptionError(f"{where} must be a number, a vector, a matrix or a sampler2D")
        numbers = given.get(name) or provided.get(name, ())[:count]
        if len(numbers) == count:
            return numbers
        if numbers:
            raise OptionError(f"{where} takes {count} numbers, not {len(numbers)}")
        initialized = rf"\buniform\b[^;]*\b{re.escape(name)}\b[^;,=]*="
        if any(re.search(initialized, source.text) for source in each.sources):
            return None
        if uniform.kind.name == "mat4":
            return tuple(np.eye(4).ravel().tolist()) * uniform.length
        raise OptionError(f"{where} has no value: give it one")


def _with_reciprocals(size: Size) -> Numbers:
    return (*size, 1 / size[0], 1 / size[1])
