"""ARB programs on the driver."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

from codemotion.languages.arb import probes
from codemotion.languages.assembly.drawing.interface import (
    find_interface,
    parameter_of,
    registers_read,
)
from codemotion.languages.assembly.program import AssemblyProgram, RegFile
from codemotion.languages.drawing.drawable import GL, DriverError, Loaded, PairInterface, Values
from codemotion.source import ShaderError, Span, Stage
from codemotion.verify.conditions import Lane, Parameter

_TARGETS = {Stage.VERTEX: 0x8620, Stage.FRAGMENT: 0x8804}  # GL_<stage>_PROGRAM_ARB


@dataclass(frozen=True)
class ArbPair:
    """Two ARB programs. With no vertex program, fixed function transforms the vertices."""

    vertex: AssemblyProgram | None
    fragment: AssemblyProgram
    build = ""

    @cached_property
    def interface(self) -> PairInterface:
        return find_interface(self.vertex, self.fragment)

    @contextmanager
    def load(self, gl: GL) -> Iterator[Loaded]:
        with ExitStack() as cleanup:
            programs = [program for program in (self.vertex, self.fragment) if program]
            yield _LoadedArbPair(
                gl, [_LoadedArbProgram(gl, program, cleanup) for program in programs]
            )

    def for_comparison(self) -> "ArbPair":
        return self

    def with_rounding(self) -> tuple["ArbPair", tuple[Parameter, ...]]:
        fragment, factors = probes.with_rounding(self.fragment)
        return ArbPair(self.vertex, fragment), factors

    def showing_defined_pixels(self) -> "ArbPair":
        return ArbPair(self.vertex, probes.showing_finite_lookups(self.fragment))

    def showing(self, output: Lane) -> "ArbPair":
        return ArbPair(self.vertex, probes.showing(output))


class _LoadedArbProgram:
    def __init__(self, gl: GL, program: AssemblyProgram, cleanup: ExitStack) -> None:
        # The two extensions share their entry points.
        self._arb: Any = import_module("OpenGL.GL.ARB.vertex_program")
        if not self._arb.glProgramStringARB:
            raise DriverError("this driver does not run ARB programs; Mesa's llvmpipe does")
        self.target = _TARGETS[program.stage]
        self._handle = int(self._arb.glGenProgramsARB(1))
        cleanup.callback(self._arb.glDeleteProgramsARB, 1, [self._handle])
        self._compile(gl, program)
        setters = {
            RegFile.LOCAL: self._arb.glProgramLocalParameter4fARB,
            RegFile.ENVIRONMENT: self._arb.glProgramEnvParameter4fARB,
        }
        self._slots = [
            (setters[register.file], register.number, parameter_of(register, program.stage))
            for register in registers_read(program)
            if register.file in setters
        ]

    def _compile(self, gl: GL, program: AssemblyProgram) -> None:
        arb = self._arb
        text = program.text.encode("utf-8", "surrogateescape")
        arb.glBindProgramARB(self.target, self._handle)
        # PyOpenGL does not always raise for a refusal, so the driver itself is asked.
        with suppress(gl.GLError):
            arb.glProgramStringARB(self.target, arb.GL_PROGRAM_FORMAT_ASCII_ARB, len(text), text)
        gl.glGetError()
        if (position := int(gl.glGetIntegerv(arb.GL_PROGRAM_ERROR_POSITION_ARB))) >= 0:
            words = gl.glGetString(arb.GL_PROGRAM_ERROR_STRING_ARB).decode(errors="replace")
            offset = program.span.start + _error_offset(text, position, words)
            message = f"the driver refuses this {program.stage} program: {' '.join(words.split())}"
            raise ShaderError.at(message, program.source, Span(offset, offset + 1))

    def bind(self, values: Values) -> None:
        self._arb.glBindProgramARB(self.target, self._handle)
        for setter, slot, parameter in self._slots:
            setter(self.target, slot, *values[parameter].tolist())


@dataclass(frozen=True)
class _LoadedArbPair:
    gl: GL
    programs: list[_LoadedArbProgram]

    def bind(self, values: Values) -> None:
        self.gl.glUseProgram(0)
        # Mesa goes on using an old texture matrix for fixed function until a program is switched.
        self.gl.glEnable(_TARGETS[Stage.VERTEX])
        self.gl.glDisable(_TARGETS[Stage.VERTEX])
        for program in self.programs:
            self.gl.glEnable(program.target)
            program.bind(values)


def _error_offset(text: bytes, position: int, words: str) -> int:
    """In characters. Mesa's byte position drifts, but the line and column in its words do not."""
    if place := re.match(r"line (\d+), char (\d+)", words):
        lines_before = text.split(b"\n")[: int(place[1]) - 1]
        position = sum(len(line) + 1 for line in lines_before) + int(place[2]) - 1
    return len(text[: max(0, position)].decode("utf-8", "surrogateescape"))
