"""Optimizes the shaders of a pass, and loads them into the driver.

The library is the host, so it can keep the promises itself: it never shares a vertex program, and
it does every upload on the result's to-do list. It does not promise linear filtering. Merged taps
would round differently from one tile to the next, and carry a NaN to pixels that never read it.
"""

import math
import re
from collections.abc import Mapping
from contextlib import ExitStack
from functools import lru_cache
from typing import Any, cast

import numpy as np

from codemotion.gl import Driver, DriverError, Pair, drawables
from codemotion.gl.context import GlContext
from codemotion.gl.vertex_arrays import VertexArrays
from codemotion.ir.promises import Promise
from codemotion.languages.drawing.screen_quad import Role, ScreenQuad
from codemotion.languages.drawing.shader_objects import ATTRIBUTES
from codemotion.optimize.api import optimize
from codemotion.optimize.result import Rewrite
from codemotion.pipeline.backends.opengl.emitter import ShaderSyntax, TapAddressing
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.geometry import Sides, three_axes
from codemotion.pipeline.passes import DrawnPass, ShaderPair
from codemotion.source import Stage

Values = Mapping[str, tuple[float, ...]]  # a vertex program's parameters are named `vertex:...`

_PROMISES = (Promise.EXCLUSIVE_PAIR, Promise.MIRRORED_PARAMETERS, Promise.HOST_PRECOMPUTES)
_ARB_STAGES = (0x8620, 0x8804)
_MAT4 = 0x8B5C


def optimized(
    each: DrawnPass, syntax: ShaderSyntax, target: str, addressing: TapAddressing
) -> Rewrite:
    """A user's pair may read GL state and defaults that the library could not precompute from."""
    if _has_negative_zero(each):
        target = "generic"  # for llvmpipe a bare parameter may be interpolated, which makes it +0
    if isinstance(each, ShaderPair):
        return _optimize(each.vertex, each.fragment, target=target, assume=_PROMISES[:2])
    return _optimize(*syntax.write(each.kernel, addressing), target=target, assume=_PROMISES)


def _has_negative_zero(each: DrawnPass) -> bool:
    vectors = dict(each.parameters).values() if isinstance(each, ShaderPair) else [each.values]
    return any(lane == 0 and math.copysign(1, lane) < 0 for lanes in vectors for lane in lanes)


@lru_cache(maxsize=256)
def _optimize(vertex: str, fragment: str, target: str, assume: tuple[Promise, ...]) -> Rewrite:
    return cast(Rewrite, optimize(vertex, fragment, target=target, assume=assume))


@lru_cache(maxsize=4096)  # the planes of a volume, step after step
def parameter_values(
    each: DrawnPass,
    syntax: ShaderSyntax,
    target: str,
    addressing: TapAddressing,
    sides: Sides,
    frame: tuple[float, ...],
    plane: int,
) -> Values:
    """The pass's parameters, and those that the rewrite asks the host to add."""
    planes, rows, columns = three_axes(sides, 1)
    texel: tuple[float, ...] = (1 / columns, 1 / rows, columns, rows)
    if isinstance(each, ShaderPair):
        given = dict(each.parameters) | ({each.texel_size: texel} if each.texel_size else {})
    else:
        padded = (*each.values, 0.0, 0.0, 0.0)
        given = {syntax.vector(n): padded[4 * n : 4 * n + 4] for n in range(len(padded) // 4)}
        texel = (*texel[:2], 1 / planes, (plane + 0.5) / planes)
        given |= {syntax.frame: frame, syntax.texel: texel}
    values = dict(given)
    for task in optimized(each, syntax, target, addressing).todo:
        if task.compute:
            vectors = {name: _vector(_given(given, name)) for name in task.inputs}
            values[_name(task.stage, task.parameter)] = task.compute(vectors)
    return values


class ArbProgram:
    def __init__(self, context: GlContext, result: Rewrite, is_generated: bool) -> None:
        self._gl = context.gl
        self.cleanup = ExitStack()
        pair = Pair(*result.rewritten)  # type: ignore[arg-type]
        self._parameters = [p for p in pair.interface.parameters if p.name.startswith("program.")]
        samplers = () if is_generated else pair.interface.samplers
        self._units = [(sampler.unit, sampler.target) for sampler in samplers]
        self._loaded = self.cleanup.enter_context(pair.load(context.gl))
        self._quad = _vertex_arrays(context.gl, self.cleanup, ScreenQuad(), {})

    def draw(self, values: Values, samplers: tuple[str, ...], arrays: int) -> None:
        gl = self._gl
        for unit, target in self._units:
            if target.spelling != "2D" or unit >= arrays:
                raise PipelineError(
                    f"the shader reads texture[{unit}] as {target.spelling}, "
                    f"but its inputs are {arrays} 2D textures"
                )
        vectors = {p: np.array(_vector(_given(values, _name(*p)))) for p in self._parameters}
        gl.glUseProgram(0)
        self._loaded.bind(vectors)
        self._quad.draw()
        for stage in _ARB_STAGES:
            gl.glDisable(stage)


class GlslProgram:
    def __init__(
        self, context: GlContext, driver: Driver, result: Rewrite, quad: ScreenQuad | None
    ) -> None:
        """A pair that the library generated has no `quad`, and no choice of version or macros."""
        self._gl = context.gl
        vertex, fragment = result.vertex, result.fragment
        if quad:
            built: Any = next(drawables(driver, result.original, result.rewritten))[1]
            vertex, fragment = (shader.text for shader in built.for_comparison().shaders)
        try:
            program = context.moderngl.program(vertex_shader=vertex, fragment_shader=fragment)
        except Exception as error:  # ModernGL's own class, which this module does not import
            raise DriverError(f"{driver.name} refuses the filter: {error}") from None
        self.cleanup = ExitStack()
        self.cleanup.callback(program.release)
        self._name = program.glo
        members = [program[name] for name in program if not name.startswith("gl_")]
        self._uniforms = [each for each in members if type(each).__name__ == "Uniform"]
        attributes = [each for each in members if type(each).__name__ == "Attribute"]
        names = ATTRIBUTES | {each.name: f"vertex.attrib[{each.location}]" for each in attributes}
        quad = quad or ScreenQuad({each.name: Role.POSITION for each in attributes})
        roles = {names[name]: role for name, role in quad.roles.items() if name in names}
        self._quad = _vertex_arrays(context.gl, self.cleanup, quad, roles)
        self._initialized = set(re.findall(r"\buniform\b[^;=]*?(\w+)\s*=", f"{vertex}{fragment}"))
        self._values: Values | None = None
        self._samplers: tuple[str, ...] = ()

    def draw(self, values: Values, samplers: tuple[str, ...], arrays: int) -> None:
        # Equal passes get the same cached mapping, so comparing by identity is enough.
        if values is not self._values or samplers != self._samplers:
            self._values = None
            given = {**values, **{name: (unit,) for unit, name in enumerate(samplers)}}
            for uniform in self._uniforms:
                self._set(uniform, given)
            self._values, self._samplers = values, samplers
        self._gl.glUseProgram(self._name)
        self._quad.draw()

    def _set(self, uniform: Any, values: Values) -> None:
        if uniform.name not in values and uniform.name in self._initialized:
            return
        if uniform.name not in values and uniform.gl_type == _MAT4:
            uniform.write(np.tile(np.eye(4, dtype=np.float32), (uniform.array_length, 1)).tobytes())
            return
        needed, numbers = uniform.dimension * uniform.array_length, _given(values, uniform.name)
        if len(numbers) < needed:
            raise PipelineError(f"'{uniform.name}' needs {needed} numbers, not {len(numbers)}")
        kind = {"f": np.float32, "d": np.float64, "I": np.uint32}.get(uniform.fmt[-1], np.int32)
        uniform.write(np.array(numbers[:needed]).astype(kind).tobytes())


def _name(stage: Stage | None, name: str) -> str:
    return f"vertex:{name}" if stage is Stage.VERTEX else name


def _given(values: Values, name: str) -> tuple[float, ...]:
    if name not in values:
        raise PipelineError(f"the shader reads the parameter '{name}': give it a value")
    return values[name]


def _vector(lanes: tuple[float, ...]) -> tuple[float, ...]:
    """As in assembly: one number fills all four lanes, and a short vector ends in 0 and 1."""
    return lanes * 4 if len(lanes) == 1 else (*lanes, *(0, 0, 0, 1)[len(lanes) :])


def _vertex_arrays(
    gl: Any, cleanup: ExitStack, quad: ScreenQuad, roles: Mapping[str, Role]
) -> VertexArrays:
    """`roles` is by the attributes' names in a scene."""
    usual = {"vertex.texcoord[0]": Role.COORDINATES}
    if "vertex.attrib[0]" not in roles:
        usual["vertex.position"] = Role.POSITION
    values = {name: quad.values(role) for name, role in {**usual, **roles}.items()}
    return VertexArrays(gl, cleanup, values, quad.primitive)
