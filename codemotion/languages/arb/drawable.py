"""ARB programs on the driver."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

from codemotion.languages.arb import probes
from codemotion.languages.assembly.drawing.interface import find_interface, registers_read
from codemotion.languages.assembly.inputs_outputs import parameter_of
from codemotion.languages.assembly.program import AssemblyProgram, RegFile
from codemotion.languages.drawing.drawable import GL, DriverError, Loaded, PairInterface, Values
from codemotion.languages.drawing.shader_objects import ARB_TARGETS
from codemotion.source import ShaderError, Span, Stage
from codemotion.verify.conditions import Lane, Parameter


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
            yield _LoadedArbPair(gl, [p for p in (self.vertex, self.fragment) if p], cleanup)

    def for_comparison(self) -> "ArbPair":
        return self

    def with_rounding(self) -> tuple["ArbPair", tuple[Parameter, ...]]:
        fragment, factors = probes.with_rounding(self.fragment)
        return ArbPair(self.vertex, fragment), factors

    def showing_defined_pixels(self) -> "ArbPair":
        return ArbPair(self.vertex, probes.showing_finite_lookups(self.fragment))

    def showing(self, output: Lane) -> "ArbPair":
        return ArbPair(self.vertex, probes.showing(output))


class _LoadedArbPair:
    def __init__(self, gl: GL, programs: list[AssemblyProgram], cleanup: ExitStack) -> None:
        # The two extensions share their entry points.
        arb: Any = import_module("OpenGL.GL.ARB.vertex_program")
        if not arb.glProgramStringARB:
            raise DriverError("this driver does not run ARB programs; Mesa's llvmpipe does")
        self._gl, self._arb = gl, arb
        self._handles = {ARB_TARGETS[p.stage]: self._compile(p, cleanup) for p in programs}
        setters = {
            RegFile.LOCAL: arb.glProgramLocalParameter4fARB,
            RegFile.ENVIRONMENT: arb.glProgramEnvParameter4fARB,
        }
        self._slots = [
            (setters[each.file], ARB_TARGETS[p.stage], each.number, parameter_of(each, p.stage))
            for p in programs
            for each in registers_read(p)
            if each.file in setters
        ]

    def _compile(self, program: AssemblyProgram, cleanup: ExitStack) -> int:
        gl, arb, target = self._gl, self._arb, ARB_TARGETS[program.stage]
        handle = int(arb.glGenProgramsARB(1))
        cleanup.callback(arb.glDeleteProgramsARB, 1, [handle])
        text = program.text.encode("utf-8", "surrogateescape")
        arb.glBindProgramARB(target, handle)
        # PyOpenGL does not always raise for a refusal, so the driver itself is asked.
        with suppress(gl.GLError):
            arb.glProgramStringARB(target, arb.GL_PROGRAM_FORMAT_ASCII_ARB, len(text), text)
        gl.glGetError()
        if (position := int(gl.glGetIntegerv(arb.GL_PROGRAM_ERROR_POSITION_ARB))) >= 0:
            words = gl.glGetString(arb.GL_PROGRAM_ERROR_STRING_ARB).decode(errors="replace")
            offset = program.span.start + _error_offset(text, position, words)
            message = f"the driver refuses this {program.stage} program: {' '.join(words.split())}"
            raise ShaderError.at(message, program.source, Span(offset, offset + 1))
        return handle

    def bind(self, values: Values) -> None:
        gl = self._gl
        gl.glUseProgram(0)
        # Mesa goes on using an old texture matrix for fixed function until a program is switched.
        gl.glEnable(ARB_TARGETS[Stage.VERTEX])
        gl.glDisable(ARB_TARGETS[Stage.VERTEX])
        for target, handle in self._handles.items():
            gl.glEnable(target)
            self._arb.glBindProgramARB(target, handle)
        for setter, target, slot, parameter in self._slots:
            setter(target, slot, *values[parameter].tolist())


def _error_offset(text: bytes, position: int, words: str) -> int:
    """In characters. Mesa's byte position drifts, but the line and column in its words do not."""
    if place := re.match(r"line (\d+), char (\d+)", words):
        lines_before = text.split(b"\n")[: int(place[1]) - 1]
        position = sum(len(line) + 1 for line in lines_before) + int(place[2]) - 1
    return len(text[: max(0, position)].decode("utf-8", "surrogateescape"))
