"""The one thread that talks to a back end.

An OpenGL context belongs to a thread. Giving each device its own lets any thread use it, leaves
the caller's context alone, and frees the caller to read and write tiles meanwhile. It is a daemon
thread, not an executor's, because those stop before the exit handlers that free the device.
"""

import os
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from threading import Thread, current_thread
from typing import Any, Generic, TypeVar

from codemotion.pipeline.backends import open_backend
from codemotion.pipeline.errors import PipelineError

T = TypeVar("T")


class PendingCall(Generic[T]):
    """A future that is read once. It uses a queue, as Ctrl-C can leave a `Future` locked."""

    def __init__(self, function: Callable[..., T], args: tuple[Any, ...]) -> None:
        self._call = [partial(function, *args)]
        self._results: SimpleQueue[tuple[T] | BaseException] = SimpleQueue()

    def compute(self) -> None:
        try:
            self._results.put((self._call.pop()(),))  # popped, to release the arguments
        except BaseException as error:
            self._results.put(error)

    def result(self) -> T:
        outcome = self._results.get()
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome[0]


class DeviceThread:
    def __init__(self, name: str | None) -> None:
        self._calls: SimpleQueue[PendingCall[Any] | None] = SimpleQueue()
        self._process = os.getpid()
        self.is_open = True
        self._thread = Thread(target=self._serve, name="codemotion device", daemon=True)
        self._thread.start()
        try:
            self.backend = self.submit(open_backend, name).result()
        except BaseException:
            self._calls.put(None)
            raise

    def check_usable(self) -> None:
        if self._process != os.getpid():
            raise PipelineError("a device does not survive a fork: open one in each process")
        self.check_open()

    def check_open(self) -> None:
        if not self.is_open:
            raise PipelineError("the device has been closed")

    def submit(self, function: Callable[..., T], *args: Any) -> PendingCall[T]:
        self.check_usable()
        self._calls.put(call := PendingCall(function, args))
        return call

    def call(self, function: Callable[..., T], *args: Any) -> T:
        self.check_usable()
        try:
            return self.submit(function, *args).result()
        except BaseException:
            self.cancel()
            raise

    def post(self, function: Callable[..., object], *args: Any) -> None:
        """For finalizers, which may run on any thread at any time."""
        if self.is_open and self._process == os.getpid():
            self._calls.put(PendingCall(function, args))

    def cancel(self) -> None:
        """Stops the current call at its next pass, and waits until it no longer uses its arrays."""
        self.backend.cancelled.set()
        self.submit(self.backend.cancelled.clear).result()

    def close(self) -> None:
        self.post(self.backend.close)
        self.is_open = False
        self._calls.put(None)
        if self._thread is not current_thread() and self._process == os.getpid():
            self._thread.join()

    def _serve(self) -> None:
        while call := self._calls.get():
            call.compute()
            del call  # otherwise an unread result stays in memory until the next call
