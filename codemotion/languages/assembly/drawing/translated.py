"""NV and Direct3D 9 pairs on the driver, through their translation to GLSL."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from codemotion.languages.assembly.drawing.interface import find_interface
from codemotion.languages.assembly.drawing.to_glsl.instructions import FACTORS, TranslationMode
from codemotion.languages.assembly.drawing.to_glsl.shader import Translation, translate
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
    written_outputs,
)
from codemotion.languages.drawing.drawable import GL, Loaded, PairInterface, Values
from codemotion.languages.drawing.shader_objects import linked_program, use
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
        vertex = translate(self.vertex, TranslationMode(self.mode.faithful), fragment.varyings)
        return [vertex, fragment]

    @contextmanager
    def load(self, gl: GL) -> Iterator[Loaded]:
        texts = {shader.program.stage: shader.text for shader in self.shaders}
        with linked_program(gl, texts, self._refusal) as handle:
            yield _LoadedTranslation(gl, handle, self)

    def _refusal(self, stage: Stage | None, words: str) -> ShaderError:
        program = self.shaders[0 if stage is Stage.VERTEX else -1].program
        what = f"our translation of this {program.stage} program to GLSL"
        return ShaderError.at(f"the driver refuses {what}: {words}", program.source, program.span)

    def for_comparison(self) -> "TranslatedPair":
        return replace(self, mode=replace(self.mode, faithful=True))

    def with_rounding(self) -> tuple["TranslatedPair", tuple[Parameter, ...]]:
        return replace(self, mode=replace(self.mode, with_factors=True)), FACTORS

    def showing_defined_pixels(self) -> "TranslatedPair":
        return replace(self, mode=replace(self.mode, shows_finite_lookups=True))

    def showing(self, output: Lane) -> "TranslatedPair":
        written = written_outputs(self.vertex.instructions if self.vertex else ())
        semantic = next((r.semantic for r in written if r.name == output.parameter.name), None)
        shown = Register(RegFile.INPUT, "shown", semantic=semantic or Semantic(IoRole.GENERIC))
        color = Register(RegFile.OUTPUT, "color", semantic=Semantic(IoRole.RENDER_TARGET))
        copy = Instruction(
            OPCODES["MOV"], Destination(color), (Operand(shown, (output.lane,) * 4),)
        )
        probe = replace(self.fragment, instructions=(copy,), options=ProgramOptions())
        return replace(self, fragment=probe)


class _LoadedTranslation:
    def __init__(self, gl: GL, handle: int, pair: TranslatedPair) -> None:
        self._gl, self._handle = gl, handle
        self._clamps_colors = not pair.vertex or pair.vertex.dialect.clamps_colors
        self._tables = []
        use(gl, handle)
        for table in (shader.table for shader in pair.shaders):
            if (location := gl.glGetUniformLocation(handle, table.uniform_array)) >= 0:
                self._tables.append((location, table.entries))
            for sampler, name in table.samplers.items():
                gl.glUniform1i(gl.glGetUniformLocation(handle, name), sampler.unit)

    def bind(self, values: Values) -> None:
        gl = self._gl
        use(gl, self._handle)
        if not self._clamps_colors:
            gl.glClampColor(gl.GL_CLAMP_VERTEX_COLOR, False)
        for location, entries in self._tables:
            rows = [values[each] if isinstance(each, Parameter) else each for each in entries]
            gl.glUniform4fv(location, len(rows), np.array(rows, np.float32))
