"""OpenGL's shader and program objects. A step that can fail returns the driver's first error."""

from contextlib import ExitStack

from codemotion.languages.drawing.drawable import GL
from codemotion.source import Stage

# GLSL's built-in attributes, and the names that scenes give them.
ATTRIBUTES = {
    "gl_Vertex": "vertex.position",
    "gl_Normal": "vertex.normal",
    "gl_Color": "vertex.color",
    "gl_SecondaryColor": "vertex.color.secondary",
    "gl_FogCoord": "vertex.fogcoord",
    **{f"gl_MultiTexCoord{unit}": f"vertex.texcoord[{unit}]" for unit in range(8)},
}

_SHADER_KINDS = {Stage.VERTEX: 0x8B31, Stage.FRAGMENT: 0x8B30}  # GL_<stage>_SHADER
_ARB_PROGRAMS = (0x8620, 0x8804)


def new_program(gl: GL, cleanup: ExitStack) -> int:
    handle = int(gl.glCreateProgram())
    cleanup.callback(gl.glDeleteProgram, handle)
    cleanup.callback(gl.glUseProgram, 0)
    return handle


def attach(gl: GL, program: int, stage: Stage, text: str, cleanup: ExitStack) -> str | None:
    handle = int(gl.glCreateShader(_SHADER_KINDS[stage]))
    cleanup.callback(gl.glDeleteShader, handle)
    gl.glShaderSource(handle, [text.encode()])
    gl.glCompileShader(handle)
    if not gl.glGetShaderiv(handle, gl.GL_COMPILE_STATUS):
        return _first_error(gl.glGetShaderInfoLog(handle))
    gl.glAttachShader(program, handle)
    return None


def link(gl: GL, program: int) -> str | None:
    gl.glLinkProgram(program)
    is_linked = gl.glGetProgramiv(program, gl.GL_LINK_STATUS)
    return None if is_linked else _first_error(gl.glGetProgramInfoLog(program))


def use(gl: GL, program: int) -> None:
    """An ARB program that was left enabled would stand in for a missing stage."""
    for target in _ARB_PROGRAMS:
        if gl.glIsEnabled(target):
            gl.glDisable(target)
    gl.glUseProgram(program)


def _first_error(log: bytes | str) -> str:
    lines = (log.decode(errors="replace") if isinstance(log, bytes) else log).splitlines()
    first = next((line for line in lines if "error" in line.lower()), " ".join(lines))
    return first.strip() or "it gives no reason"
