"""An open OpenGL driver."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from codemotion.gl.context import Backend, GlContext, open_context
from codemotion.languages.drawing.drawable import Drawable, DriverError

_SOFTWARE = ("llvmpipe", "softpipe", "swrast", "swiftshader", "software", "basic render")


# A process that is forked after a driver was opened lacks its threads, and hangs if it draws.
_processes_that_opened: set[int] = set()


def forks_can_draw() -> bool:
    return not _processes_that_opened


def can_draw() -> bool:
    return _processes_that_opened <= {os.getpid()}


class Driver:
    """A context with no visible window. With Mesa, `GALLIUM_DRIVER` picks the renderer."""

    def __init__(self, backend: Backend | None = None) -> None:
        context = open_context(backend)
        _processes_that_opened.add(os.getpid())
        self._context: GlContext | None = context
        self._accepted: Drawable | None = None  # the last pair that `check` passed
        info = context.moderngl.info
        self.name: str = f"{info['GL_RENDERER']}, OpenGL {info['GL_VERSION']}"
        self.is_software = any(word in self.name.lower() for word in _SOFTWARE)
        self.extensions: frozenset[str] = frozenset(context.moderngl.extensions)
        if "GL_ARB_seamless_cube_map" in self.extensions:
            context.gl.glEnable(context.gl.GL_TEXTURE_CUBE_MAP_SEAMLESS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._context:
            self._context.make_current()
            self._context.cleanup.close()
            self._context = None

    def check(self, pair: Drawable) -> None:
        """Raises a `ShaderError` in the driver's words unless it loads the pair."""
        with self.job() as (context, cleanup):
            if pair is not self._accepted:
                cleanup.enter_context(pair.load(context.gl))
        self._accepted = pair

    @contextmanager
    def job(self) -> Iterator[tuple[GlContext, ExitStack]]:
        """The context, made current, and a stack that deletes the job's objects when it ends."""
        context = self._context
        if not context:
            raise DriverError("the driver has been closed")
        context.make_current()
        try:
            with ExitStack() as cleanup:
                yield context, cleanup
        except context.gl.GLError as error:
            call = getattr(error.baseOperation, "__name__", "a call")
            raise DriverError(f"{self.name} failed in {call}: GL error {error.err:#x}") from error
