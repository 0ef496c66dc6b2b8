"""Getting a compatibility-profile context: from EGL, or else from a hidden window."""

import os
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from typing import Any, Literal, NamedTuple

from codemotion.languages.drawing.drawable import GL, DriverError

Backend = Literal["egl", "glfw"]

_VERSION = 210
_TOO_OLD = (
    "this driver is older than OpenGL 3.0, which drawing needs for its float render targets.\n"
    "With Mesa, set LIBGL_ALWAYS_SOFTWARE=1 to draw on the processor instead."
)
_INSTALL_DRIVER = (
    "Install an OpenGL driver. Mesa's needs no GPU; on Debian or Ubuntu:\n"
    "  sudo apt-get install libegl1 libegl-mesa0 libgl1 libopengl0 libgl1-mesa-dri"
)


class GlContext(NamedTuple):
    moderngl: Any
    gl: GL
    make_current: Callable[[], object]
    idle_framebuffer: Any  # bound between jobs, or ModernGL would rebind a deleted one
    cleanup: ExitStack


def open_context(backend: Backend | None) -> GlContext:
    """The first context that can be had, or one of the named kind."""
    moderngl = _package("moderngl")
    failures = []
    for name, opener in (("egl", _open_egl), ("glfw", _open_window)):
        if backend in (None, name):
            with ExitStack() as cleanup:
                try:
                    context, make_current = opener(moderngl, cleanup)
                except Exception as error:  # glcontext raises nothing more specific
                    if str(error).endswith("got version 0"):  # ModernGL asks as OpenGL 3.0 does
                        raise DriverError(_TOO_OLD) from None
                    failures.append(f"  {name}: {error}\n")
                else:
                    gl, idle = _package("OpenGL.GL"), context.simple_framebuffer((1, 1))
                    return GlContext(context, gl, make_current, idle, cleanup.pop_all())
    raise DriverError(f"cannot open an OpenGL context\n{''.join(failures)}{_INSTALL_DRIVER}")


def _package(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise DriverError(
            f"cannot import {name} ({error}); in a clone, run: pip install '.[gl]'"
        ) from error


def _open_egl(moderngl: Any, cleanup: ExitStack) -> tuple[Any, Callable[[], object]]:
    context = moderngl.create_context(standalone=True, backend="egl", require=_VERSION)
    cleanup.callback(context.release)
    os.environ.setdefault("PYOPENGL_PLATFORM", "egl")  # read when PyOpenGL is first imported
    # EGL does not free a context that is still current, even when its thread ends.
    cleanup.callback(_package("OpenGL.EGL").eglReleaseThread)
    return context, context.__enter__


def _open_window(moderngl: Any, cleanup: ExitStack) -> tuple[Any, Callable[[], object]]:
    glfw = _package("glfw")
    with warnings.catch_warnings():
        warnings.simplefilter("error", glfw.GLFWError)  # its way to say why a call failed
        glfw.init()
        glfw.window_hint(glfw.VISIBLE, glfw.FALSE)
        window = glfw.create_window(16, 16, "codemotion", None, None)
    cleanup.callback(glfw.destroy_window, window)
    glfw.make_context_current(window)
    context = moderngl.create_context(require=_VERSION)
    return context, lambda: glfw.make_context_current(window)
