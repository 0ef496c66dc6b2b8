"""NV and Direct3D 9 pairs on the driver, through their translation to GLSL."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from codemotion.languages.assembly.drawing.interface import find_interface, registers_written
from codemotion.languages.assembly.drawing.to_glsl import (
    FACTORS,
    Translation,
    TranslationMode,
    translate,
)
from codemotion.languages.assembly.opcodes import OPCODES
from codemotion.languages.assembly.program import (
    AssemblyProgram,
    Destination,
    Instruction,
    IoRole,
    Operand,
    ProgramOptions,
    RegFile,
    Register,
    Semantic,
)
from codemotion.languages.drawing.drawable import GL, Loaded, PairInterface, Values
from codemotion.languages.drawing.shader_objects import attach, link, new_program, use
from codemotion.source import ShaderError, Stage
from codemotion.verify.conditions import Lane, Parameter


@dataclass(frozen=True)
class TranslatedPair:
    """Two assembly programs. With no vertex program, fixed function transforms the vertices."""

    vertex: AssemblyProgram | None
    fragment: AssemblyProgram
    mode: TranslationMode = TranslationMode()  # noqa: RUF009 (it is frozen)
    build = ""

    @cached_property
    def interface(self) -> PairInterface:
        found = find_interface(self.vertex, self.fragment)
        factors = FACTORS if self.mode.with_factors else ()
        return replace(found, parameters=found.parameters.union(factors))

    @cached_property
    def shaders(self) -> list[Translation]:
        fragment = translate(self.fragment, self.mode)
        if not self.vertex:
            return [fragment]
        return [
            translate(self.vertex, TranslationMode(self.mode.faithful), fragment.varyings),
            fragment,
        ]

    @contextmanager
    def load(self, gl: GL) -> Iterator[Loaded]:
        with ExitStack() as cleanup:
            handle = new_program(gl, cleanup)
            for program, text, *_ in self.shaders:
                if words := attach(gl, handle, program.stage, text, cleanup):
                    raise _refusal(program, words)
            if words := link(gl, handle):
                raise _refusal(self.fragment, words)
            yield _LoadedTranslation(gl, handle, self)

    def for_comparison(self) -> "TranslatedPair":
        return replace(self, mode=replace(self.mode, faithful=True))

    def with_rounding(self) -> tuple["TranslatedPair", tuple[Parameter, ...]]:
        return replace(self, mode=replace(self.mode, with_factors=True)), FACTORS

    def showing_defined_pixels(self) -> "TranslatedPair":
        return replace(self, mode=replace(self.mode, shows_finite_lookups=True))

    def showing(self, output: Lane) -> "TranslatedPair":
        written = registers_written(self.vertex) if self.vertex else ()
        semantic = next((r.semantic for r in written if r.name == output.parameter.name), None)
        shown = Register(RegFile.INPUT, "shown", semantic=semantic or Semantic(IoRole.GENERIC))
        color = Register(RegFile.OUTPUT, "color", semantic=Semantic(IoRole.RENDER_TARGET))
        copy = Instruction(
            OPCODES["MOV"], Destination(color), (Operand(shown, (output.lane,) * 4),)
        )
        probe = replace(self.fragment, instructions=(copy,), options=ProgramOptions())
        return replace(self, fragment=probe)


def _refusal(program: AssemblyProgram, words: str) -> ShaderError:
    message = f"the driver refuses our translation of this {program.stage} program to GLSL: {words}"
    return ShaderError.at(message, program.source, program.span)


class _LoadedTranslation:
    def __init__(self, gl: GL, handle: int, pair: TranslatedPair) -> None:
        self._gl, self._handle = gl, handle
        self._clamps_colors = all(
            shader.program.dialect.clamps_colors
            for shader in pair.shaders
            if shader.program.stage is Stage.VERTEX
        )
        self._tables = [
            (location, shader.entries)
            for shader in pair.shaders
            if (location := gl.glGetUniformLocation(handle, shader.table)) >= 0
        ]
        use(gl, handle)
        for shader in pair.shaders:
            for sampler, name in shader.samplers.items():
                gl.glUniform1i(gl.glGetUniformLocation(handle, name), sampler.unit)

    def bind(self, values: Values) -> None:
        gl = self._gl
        use(gl, self._handle)
        if not self._clamps_colors:
            gl.glClampColor(gl.GL_CLAMP_VERTEX_COLOR, False)
        for location, entries in self._tables:
            rows = [values[each] if isinstance(each, Parameter) else each for each in entries]
            gl.glUniform4fv(location, len(rows), np.array(rows, np.float32))
