"""GLSL pairs on the driver, one build at a time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from codemotion.languages.drawing.drawable import GL, Loaded, PairInterface, Values
from codemotion.languages.drawing.shader_objects import driver_refusal, linked_program, use
from codemotion.languages.glsl.drawing.interface import find_interface
from codemotion.languages.glsl.drawing.locations import Locations, uniform_leaves
from codemotion.languages.glsl.drawing.rounding_probes import (
    FACTORS,
    with_nan_test,
    with_rounded_lookups,
)
from codemotion.languages.glsl.interpreter.shader_interface import vectors
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.reading import read
from codemotion.languages.glsl.reading.text_for_driver import driver_text
from codemotion.languages.glsl.tree import Configuration, Storage, Unit
from codemotion.languages.glsl.types import Base, GlslType, vector
from codemotion.source import ShaderError, Source, Stage
from codemotion.verify.conditions import Lane, Parameter

_SUFFIXES = {Base.FLOAT: "f", Base.INT: "i", Base.BOOL: "i", Base.UINT: "ui"}
_ZERO = "codemotion_zero"  # a uniform that is never set
_PRECISE_DEFAULTS = "precision highp int; precision highp sampler2D; precision highp samplerCube;"


class ConfiguredShader(NamedTuple):
    """One stage in one configuration."""

    program: GlslShader
    configuration: Configuration
    unit: Unit
    text: str  # as the driver gets it

    @classmethod
    def of(cls, program: GlslShader, configuration: Configuration, unit: Unit) -> Self:
        return cls(program, configuration, unit, driver_text(program, configuration))

    def at_full_precision(self) -> "ConfiguredShader":
        if not self.configuration.es:
            return self
        version, _, body = re.sub(r"\b(?:low|medium)p\b", "highp", self.text).partition("\n")
        samplers = "" if "#extension" in body else _PRECISE_DEFAULTS  # nothing may precede one
        if (
            samplers
            and self.configuration.version == 100
            and "gl_FragCoord" in body
            and _ZERO not in body
        ):
            # It is `mediump` with no qualifier to replace, so it is added to a `highp` zero.
            samplers += f" uniform highp vec4 {_ZERO};"
            body = re.sub(r"\bgl_FragCoord\b", f"(gl_FragCoord + {_ZERO})", body)
        return self._replace(text=f"{version}\n{samplers}\n{body}")


@dataclass(frozen=True)
class GlslPair:
    """With no vertex shader, fixed function transforms the vertices."""

    vertex: ConfiguredShader | None
    fragment: ConfiguredShader
    locations: Locations

    @property
    def build(self) -> str:
        version, es, macros = self.fragment.configuration
        every = dict(self.vertex.configuration.macros if self.vertex else ()) | dict(macros)
        flags = (f" -D{name}={value}" for name, value in every.items() if value is not None)
        return f"GLSL {'ES ' * es}{version / 100:.2f}{''.join(flags)}"

    @property
    def shaders(self) -> list[ConfiguredShader]:
        return [shader for shader in (self.vertex, self.fragment) if shader]

    @cached_property
    def interface(self) -> PairInterface:
        text = "\n".join(shader.text for shader in self.shaders)
        vertex = self.vertex.unit if self.vertex else None
        return find_interface(vertex, self.fragment.unit, self.locations, text)

    @contextmanager
    def load(self, gl: GL) -> Iterator[Loaded]:
        texts = {shader.program.stage: shader.text for shader in self.shaders}
        attributes, outputs = self.locations.attributes.items(), self.locations.outputs.items()
        with linked_program(gl, texts, self._refusal, attributes, outputs) as handle:
            yield _LoadedGlslPair(gl, handle, self)

    def _refusal(self, stage: Stage | None, words: str) -> ShaderError:
        source = self.shaders[0 if stage is Stage.VERTEX else -1].program.source
        return driver_refusal(source, stage, words)

    def for_comparison(self) -> "GlslPair":
        if not self.fragment.configuration.es:
            return self
        vertex = self.vertex.at_full_precision() if self.vertex else None
        return replace(self, vertex=vertex, fragment=self.fragment.at_full_precision())

    def with_rounding(self) -> tuple["GlslPair", tuple[Parameter, ...]]:
        program, configuration, unit, _ = self.fragment
        if not (copy := with_rounded_lookups(program, unit, configuration.es)):
            return self, ()
        fragment = ConfiguredShader.of(copy, configuration, unit).at_full_precision()
        return replace(self, fragment=fragment), (Parameter(None, FACTORS),)

    def showing_defined_pixels(self) -> "GlslPair | None":
        qualifiers = (variable.qualifiers for variable in self.fragment.unit.variables)
        if not self.vertex or not any("noperspective" in each for each in qualifiers):
            return None
        vertex, fragment = with_nan_test(self.vertex.text)
        return GlslPair(
            self.vertex._replace(text=vertex), self.fragment._replace(text=fragment), self.locations
        )

    def showing(self, output: Lane) -> "GlslPair":
        assert self.vertex
        name, (version, es, _) = output.parameter.name, self.vertex.configuration
        variable, kind = next(
            (variable, dict(vectors(variable))[name])
            for variable in self.vertex.unit.variables
            if name in dict(vectors(variable))
        )
        is_modern, whole = version >= 130, variable.type
        lines = [f"#version {version}{' es' * (es and is_modern)}", "precision highp float;" * es]
        if variable.span:
            words = [*sorted(variable.qualifiers - {"out"}, key="centroid".__eq__)]
            words += "in" if is_modern else "varying", (whole.element or whole).name, variable.name
            lines.append(f"{' '.join(words)}{f'[{whole.length}]' * bool(whole.element)};")
        target = "codemotion_shown" if is_modern else "gl_FragColor"
        lane = f"[{output.lane}]" * (kind.rows > 1)
        lines += (
            f"out vec4 {target};" * is_modern,
            f"void main() {{{target} = vec4({name}{lane});}}",
        )
        program = read(Source("\n".join(lines), "<probe>"), Stage.FRAGMENT)
        probe = ConfiguredShader.of(program, *next(iter(program.units.items())))
        return replace(self, fragment=probe)


class _LoadedGlslPair:
    def __init__(self, gl: GL, handle: int, pair: GlslPair) -> None:
        self._gl, self._handle = gl, handle
        self._uniforms: list[tuple[int, GlslType, list[Parameter]]] = []
        declared = {
            variable.name: variable.type
            for shader in pair.shaders
            for variable in shader.unit.variables
            if variable.storage is Storage.UNIFORM and variable.span and not variable.block
        }
        declared[FACTORS] = vector(Base.FLOAT, 4)  # only an instrumented copy has it
        gl.glUseProgram(handle)
        for name, kind in (leaf for each in declared.items() for leaf in uniform_leaves(*each)):
            if (location := gl.glGetUniformLocation(handle, name)) < 0:
                continue
            if kind.base is Base.SAMPLER:
                gl.glUniform1i(location, pair.locations.samplers[name])
            else:
                columns = [Parameter(None, column) for column, _ in kind.vectors(name)]
                self._uniforms.append((location, kind, columns))

    def bind(self, values: Values) -> None:
        gl = self._gl
        use(gl, self._handle)
        for location, kind, columns in self._uniforms:
            if columns[0] not in values:  # declared, but never read
                continue
            if kind.is_matrix:
                numbers = np.array([values[column][: kind.rows] for column in columns])
                setter = getattr(gl, f"glUniformMatrix{kind.name.removeprefix('mat')}fv")
                setter(location, 1, False, numbers.astype(np.float32))
            else:
                given = values[columns[0]].tolist()[: kind.rows]
                lanes = given if kind.base is Base.FLOAT else map(round, given)
                getattr(gl, f"glUniform{kind.rows}{_SUFFIXES[kind.base]}")(location, *lanes)
