"""Links pairs under Mesa's drm-shim, and passes on what the driver says of them.

The toolchain's own Python runs this file, so it imports only the standard library. Each line of
input is a JSON list of a vertex text or null, a fragment text, and whether they are for OpenGL ES.
Each line of output is a JSON object: first the renderer, then one report for each pair.
"""

import ctypes
import json
import os
import sys
import tempfile
from ctypes import POINTER, c_char_p, c_int, c_uint, c_void_p
from functools import cache
from typing import Any

_EGL_NONE, _EGL_CLIENT_VERSION, _EGL_SURFACELESS = 0x3038, 0x3098, 0x31DD
_EGL_OPENGL_ES, _EGL_OPENGL = 0x30A0, 0x30A2
_RENDERER, _DONT_CARE, _LINK_STATUS, _SEPARABLE = 0x1F01, 0x1100, 0x8B82, 0x8258
_DEBUG_OUTPUT, _DEBUG_OUTPUT_SYNCHRONOUS = 0x92E0, 0x8242
_GLSL_STAGES, _ARB_STAGES = (0x8B31, 0x8B30), (0x8620, 0x8804)  # vertex, fragment
_ARB_ASCII, _ARB_ERROR_STRING = 0x8875, 0x8874
_LONGEST_LOG = 4096
_STDERR = 2

_Listener = ctypes.CFUNCTYPE(None, c_uint, c_uint, c_uint, c_uint, c_int, c_char_p, c_void_p)


class Mesa:
    def __init__(self) -> None:
        self._find = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
        self._find.restype = c_void_p
        self._display = c_void_p(
            self._call("eglGetPlatformDisplayEXT", _EGL_SURFACELESS, None, None, result=c_void_p)
        )
        if not self._call("eglInitialize", self._display, None, None):
            sys.exit("EGL does not start")
        self._messages: list[str] = []
        self._listener = _Listener(lambda *args: self._messages.append(args[5].decode("latin-1")))
        self._context = cache(self._new_context)

    def renderer(self) -> str:
        self._make_current(self._context(True))
        return self._string(_RENDERER)

    def report(self, vertex: str | None, fragment: str, is_es: bool) -> dict[str, Any]:
        """Some drivers say only on standard error that a program does not fit."""
        self._make_current(self._context(is_es))
        self._messages.clear()
        load = self._load_arb if fragment.startswith("!!") else self._link_glsl
        with tempfile.TemporaryFile("w+", errors="replace") as printed:
            os.dup2(printed.fileno(), _STDERR)
            error = load([text and text.encode("utf-8", "replace") for text in (vertex, fragment)])
            printed.seek(0)
            return {"messages": self._messages, "error": error, "printed": printed.read()}

    def _call(self, name: str, *arguments: Any, result: Any = c_int) -> Any:
        return ctypes.CFUNCTYPE(result)(self._find(name.encode()))(*arguments)

    def _string(self, name: int) -> str:
        return str(self._call("glGetString", name, result=c_char_p).decode(errors="replace"))

    def _make_current(self, context: c_void_p) -> None:
        self._call("eglMakeCurrent", self._display, None, None, context)

    def _new_context(self, is_es: bool) -> c_void_p:
        self._call("eglBindAPI", _EGL_OPENGL_ES if is_es else _EGL_OPENGL)
        wanted = (c_int * 3)(*[_EGL_CLIENT_VERSION, 2] * is_es, _EGL_NONE)
        context = self._call("eglCreateContext", self._display, None, None, wanted, result=c_void_p)
        self._make_current(c_void_p(context))
        self._call("glEnable", _DEBUG_OUTPUT)
        self._call("glEnable", _DEBUG_OUTPUT_SYNCHRONOUS)
        self._call("glDebugMessageCallback", self._listener, None)
        self._call("glDebugMessageControl", _DONT_CARE, _DONT_CARE, _DONT_CARE, 0, None, True)
        return c_void_p(context)

    def _load_arb(self, texts: list[Any]) -> str:
        for stage, text in zip(_ARB_STAGES, texts, strict=True):
            if text:
                name = c_uint()
                self._call("glGenProgramsARB", 1, ctypes.byref(name))
                self._call("glBindProgramARB", stage, name)
                self._call("glProgramStringARB", stage, _ARB_ASCII, len(text), text)
                is_refused = self._call("glGetError")
                # A driver makes no report of a program that is equal to one it still has.
                self._call("glDeleteProgramsARB", 1, ctypes.byref(name))
                if is_refused:
                    return self._string(_ARB_ERROR_STRING) or "the program was refused"
        return ""

    def _link_glsl(self, texts: list[Any]) -> str:
        program, logs = self._call("glCreateProgram"), []
        for stage, text in zip(_GLSL_STAGES, texts, strict=True):
            if text:
                shader = self._call("glCreateShader", stage)
                self._call("glShaderSource", shader, 1, POINTER(c_char_p)(c_char_p(text)), None)
                self._call("glCompileShader", shader)
                logs.append(self._log("glGetShaderInfoLog", shader))
                self._call("glAttachShader", program, shader)
                self._call("glDeleteShader", shader)
        if not texts[0]:  # or OpenGL ES would insist on a vertex shader
            self._call("glProgramParameteri", program, _SEPARABLE, True)
        is_linked = c_int()
        self._call("glLinkProgram", program)
        self._call("glGetProgramiv", program, _LINK_STATUS, ctypes.byref(is_linked))
        logs.append(self._log("glGetProgramInfoLog", program))
        self._call("glDeleteProgram", program)
        return "" if is_linked else "\n".join(logs).strip() or "the pair does not link"

    def _log(self, function: str, name: int) -> str:
        text = ctypes.create_string_buffer(_LONGEST_LOG)
        self._call(function, name, _LONGEST_LOG, None, text)
        return text.value.decode(errors="replace")


def main() -> None:
    with os.fdopen(os.dup(1), "w", buffering=1) as answers:
        os.dup2(_STDERR, 1)  # whatever a driver prints must not be taken for an answer
        mesa = Mesa()
        answers.write(json.dumps({"renderer": mesa.renderer()}) + "\n")
        for line in sys.stdin:
            answers.write(json.dumps(mesa.report(*json.loads(line))) + "\n")


if __name__ == "__main__":
    main()
