"""The one thread that talks to a back end, while the caller reads and writes tiles."""

from collections.abc import Callable
from typing import Any, TypeVar

from codemotion.gl.context_thread import ContextThread
from codemotion.pipeline.backends import open_backend
from codemotion.pipeline.errors import PipelineError

T = TypeVar("T")


class DeviceThread(ContextThread):
    error_type = PipelineError

    def __init__(self, name: str | None) -> None:
        super().__init__()
        try:
            self.backend = self.submit(open_backend, name).result()
        except BaseException:
            self._calls.put(None)  # not `close`, since Ctrl-C should not wait for the back end
            raise

    def call(self, function: Callable[..., T], *args: Any) -> T:
        self.check_usable()
        try:
            return self.submit(function, *args).result()
        except BaseException:
            self.cancel()
            raise

    def cancel(self) -> None:
        """Stops the current call at its next pass, and waits until it no longer uses its arrays."""
        self.backend.cancelled.set()
        self.submit(self.backend.cancelled.clear).result()

    def close(self) -> None:
        self.post(self.backend.close)
        super().close()
