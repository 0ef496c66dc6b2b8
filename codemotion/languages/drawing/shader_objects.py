"""OpenGL's shader and program objects."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

from codemotion.languages.drawing.drawable import GL
from codemotion.source import ShaderError, Source, Span, Stage

# GLSL's built-in attributes, and the names that scenes give them.
ATTRIBUTES = {
    "gl_Vertex": "vertex.position",
    "gl_Normal": "vertex.normal",
    "gl_Color": "vertex.color",
    "gl_SecondaryColor": "vertex.color.secondary",
    "gl_FogCoord": "vertex.fogcoord",
    **{f"gl_MultiTexCoord{unit}": f"vertex.texcoord[{unit}]" for unit in range(8)},
}

_ERROR_LINE = re.compile(r"\b0[:(](\d+)\b")  # Mesa and AMD write 0:12, NVIDIA 0(12)
_SHADER_KINDS = {Stage.VERTEX: 0x8B31, Stage.FRAGMENT: 0x8B30}  # GL_<stage>_SHADER
ARB_TARGETS = {Stage.VERTEX: 0x8620, Stage.FRAGMENT: 0x8804}  # GL_<stage>_PROGRAM_ARB


@contextmanager
def linked_program(
    gl: GL,
    texts: Mapping[Stage, str],
    refusal: Callable[[Stage | None, str], Exception],
    attributes: Iterable[tuple[str, int]] = (),
    outputs: Iterable[tuple[str, int]] = (),
) -> Iterator[int]:
    """`refusal` gets the stage that failed, or None for linking, and the driver's first error."""
    with ExitStack() as cleanup:
        program = int(gl.glCreateProgram())
        cleanup.callback(gl.glDeleteProgram, program)
        cleanup.callback(gl.glUseProgram, 0)
        for stage, text in texts.items():
            shader = int(gl.glCreateShader(_SHADER_KINDS[stage]))
            cleanup.callback(gl.glDeleteShader, shader)
            gl.glShaderSource(shader, [text.encode()])
            gl.glCompileShader(shader)
            if not gl.glGetShaderiv(shader, gl.GL_COMPILE_STATUS):
                raise refusal(stage, _first_error(gl.glGetShaderInfoLog(shader)))
            gl.glAttachShader(program, shader)
        for name, slot in attributes:
            if slot < gl.glGetIntegerv(gl.GL_MAX_VERTEX_ATTRIBS):
                gl.glBindAttribLocation(program, slot, name)
        for name, slot in outputs:
            if slot < gl.glGetIntegerv(gl.GL_MAX_DRAW_BUFFERS):
                gl.glBindFragDataLocation(program, slot, name)
        gl.glLinkProgram(program)
        if not gl.glGetProgramiv(program, gl.GL_LINK_STATUS):
            raise refusal(None, _first_error(gl.glGetProgramInfoLog(program)))
        yield program


def driver_refusal(
    source: Source, stage: Stage | None, words: str, added_lines: int = 0
) -> ShaderError:
    """At the line that the driver names, if the host has put `added_lines` before the text."""
    if not stage:
        return ShaderError.at(f"the driver does not link this pair: {words}", source, Span(0, 0))
    line = int(found[1]) - added_lines if (found := _ERROR_LINE.search(words)) else 1
    before = source.text.split("\n")[: max(0, line - 1)]
    offset = min(len(source.text), sum(len(each) + 1 for each in before))
    message = f"the driver refuses this {stage} shader: {words}"
    return ShaderError.at(message, source, Span(offset, offset))


def use(gl: GL, program: int) -> None:
    """An ARB program that was left enabled would stand in for a missing stage."""
    for target in ARB_TARGETS.values():
        if gl.glIsEnabled(target):
            gl.glDisable(target)
    gl.glUseProgram(program)


def _first_error(log: bytes | str) -> str:
    lines = (log.decode(errors="replace") if isinstance(log, bytes) else log).splitlines()
    first = next((line for line in lines if "error" in line.lower()), " ".join(lines))
    return first.strip() or "it gives no reason"
