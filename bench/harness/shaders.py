"""Pairs loaded on the driver, with every uniform set from `Inputs`."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from bench.harness.canvas import UNITS, Canvas
from bench.harness.hosting import Stages
from bench.harness.inputs import Inputs
from codemotion.gl import Driver, drawables
from codemotion.source import ShaderError

_LOW_PRECISION = re.compile(r"\b(?:mediump|lowp)\b")
_KINDS = re.compile(r"GL_(FLOAT|INT|UNSIGNED_INT|BOOL)(?:_VEC(\d)|_MAT(\d)(?:x(\d))?)?")
_SAMPLERS = {"1D": "1D", "2D": "2D", "3D": "3D", "CUBE": "CUBE_MAP", "2D_RECT": "RECTANGLE"}
_TYPES = [
    *(
        f"GL_{base}{vector}"
        for base in ("FLOAT", "INT", "UNSIGNED_INT", "BOOL")
        for vector in ("", "_VEC2", "_VEC3", "_VEC4")
    ),
    *(f"GL_FLOAT_MAT{c}" + f"x{r}" * (r != c) for c in "234" for r in "234"),
    *(f"GL_SAMPLER_{shape}" for shape in _SAMPLERS),
]
_BLOCK_FLOATS = 1024


class RefusedError(Exception):
    """The driver does not compile or link the pair."""


@contextmanager
def load_glsl(canvas: Canvas, stages: Stages) -> Iterator["GlslShaders"]:
    """The pair must link as it is, but is drawn in full precision, which a driver may choose."""
    with ExitStack() as cleanup:
        handle = _link(canvas.gl, stages, cleanup)
        if re.match(r"#version (100|\d+ es)", stages.fragment):
            handle = _link(canvas.gl, Stages(*map(_in_full_precision, stages)), cleanup)
        has_built_ins = not stages.vertex or bool(
            re.search(r"gl_(?!Pos)|ftransform", stages.vertex)
        )
        yield GlslShaders(canvas, handle, has_built_ins, cleanup)


@contextmanager
def load_assembly(canvas: Canvas, driver: Driver, programs: tuple) -> Iterator["AssemblyShaders"]:
    with ExitStack() as cleanup:
        try:
            (pair,) = next(drawables(driver, programs))
            loaded = cleanup.enter_context(pair.for_comparison().load(canvas.gl))
        except ShaderError as error:
            raise RefusedError(error.message) from error
        yield AssemblyShaders(canvas, loaded)


def _in_full_precision(text: str) -> str:
    # An #extension may not follow a statement, so such a shader keeps the defaults.
    defaults = " precision highp int; precision highp sampler2D; " * ("#extension" not in text)
    version, rest = _LOW_PRECISION.sub("highp", text).split("\n", 1)
    return f"{version}\n{defaults}\n{rest}"


def _link(gl, stages: Stages, cleanup: ExitStack) -> int:
    handle = gl.glCreateProgram()
    cleanup.callback(gl.glDeleteProgram, handle)
    for kind, text in zip((gl.GL_VERTEX_SHADER, gl.GL_FRAGMENT_SHADER), stages, strict=True):
        if text:
            shader = gl.glCreateShader(kind)
            cleanup.callback(gl.glDeleteShader, shader)
            gl.glShaderSource(shader, text.encode("ascii", "replace"))
            gl.glCompileShader(shader)
            if not gl.glGetShaderiv(shader, gl.GL_COMPILE_STATUS):
                raise RefusedError(gl.glGetShaderInfoLog(shader).decode(errors="replace"))
            gl.glAttachShader(handle, shader)
    gl.glLinkProgram(handle)
    if not gl.glGetProgramiv(handle, gl.GL_LINK_STATUS):
        raise RefusedError(gl.glGetProgramInfoLog(handle).decode(errors="replace"))
    return handle


class GlslShaders:
    def __init__(self, canvas: Canvas, handle: int, has_built_ins: bool, cleanup: ExitStack):
        gl = canvas.gl
        self._canvas, self._handle, self.reads_built_in_state = canvas, handle, has_built_ins
        self.attributes = {
            location: name
            for name, _ in self._active(gl.GL_ACTIVE_ATTRIBUTES, gl.glGetActiveAttrib)
            if (location := gl.glGetAttribLocation(handle, name)) >= 0
        }
        types = {int(getattr(gl, name)): name for name in _TYPES}
        self.uniforms = {
            name: (location, types[kind])
            for name, kind in self._active(gl.GL_ACTIVE_UNIFORMS, gl.glGetActiveUniform)
            if kind in types and (location := gl.glGetUniformLocation(handle, name)) >= 0
        }
        self._buffer = None
        if gl.glGetProgramiv(handle, gl.GL_ACTIVE_UNIFORM_BLOCKS):
            self._buffer = gl.glGenBuffers(1)
            cleanup.callback(gl.glDeleteBuffers, 1, [self._buffer])

    def _active(self, which: int, describe) -> Iterator[tuple[str, int]]:
        """The name and the type of each variable, or of each element of an array."""
        for index in range(self._canvas.gl.glGetProgramiv(self._handle, which)):
            name, length, kind = describe(self._handle, index)
            name = bytes(name).rstrip(b"\0").decode()
            if name.endswith("[0]"):
                yield from ((f"{name[:-3]}[{n}]", int(kind)) for n in range(length))
            else:
                yield name, int(kind)

    def bind(self, inputs: Inputs) -> None:
        gl, units = self._canvas.gl, iter(range(len(self.uniforms)))
        gl.glUseProgram(self._handle)
        for name, (location, kind) in self.uniforms.items():
            if shape := _SAMPLERS.get(kind.removeprefix("GL_SAMPLER_")):
                gl.glUniform1i(location, unit := next(units))
                self._canvas.bind_texture(unit, getattr(gl, f"GL_TEXTURE_{shape}"), name, inputs)
            else:
                self._set(name, location, kind, inputs)
        if self._buffer:  # every block starts out at binding 0
            floats = inputs.floats("block", _BLOCK_FLOATS).astype(np.float32)
            gl.glBindBufferBase(gl.GL_UNIFORM_BUFFER, 0, self._buffer)
            gl.glBufferData(gl.GL_UNIFORM_BUFFER, floats.nbytes, floats, gl.GL_STATIC_DRAW)

    def _set(self, name: str, location: int, kind: str, inputs: Inputs) -> None:
        gl = self._canvas.gl
        base, width, columns, rows = _KINDS.fullmatch(kind).groups()
        if columns:
            setter = getattr(gl, f"glUniformMatrix{columns}{f'x{rows}' if rows else ''}fv")
            setter(location, 1, False, inputs.matrix(name, int(columns), int(rows or columns)))
            return
        suffix, make = {
            "FLOAT": ("f", inputs.floats),
            "INT": ("i", inputs.integers),
            "UNSIGNED_INT": ("ui", inputs.integers),
            "BOOL": ("i", inputs.booleans),
        }[base]
        getattr(gl, f"glUniform{width or 1}{suffix}")(location, *make(name, int(width or 1)))


class AssemblyShaders:
    reads_built_in_state = True

    def __init__(self, canvas: Canvas, loaded) -> None:
        self._canvas, self._loaded = canvas, loaded
        self.attributes = {location: f"attribute{location}" for location in range(1, 16)}

    def bind(self, inputs: Inputs) -> None:
        gl = self._canvas.gl
        for unit in range(UNITS):
            for shape in _SAMPLERS.values():
                target = getattr(gl, f"GL_TEXTURE_{shape}")
                self._canvas.bind_texture(unit, target, str(unit), inputs)
        self._loaded.bind(_Registers(inputs))


class _Registers:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs

    def __getitem__(self, parameter) -> np.ndarray:
        return self._inputs.register(parameter.name, parameter.stage)
