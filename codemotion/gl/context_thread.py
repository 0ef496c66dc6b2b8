"""A thread that makes every call on one OpenGL context.

A context belongs to a thread. Giving it one of its own lets any thread use it, leaves the caller's
context current, and frees the caller to work meanwhile. It is a daemon thread, not an executor's,
because those stop before the exit handlers that free the context.
"""

import os
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from threading import Thread, current_thread
from typing import Any, Generic, TypeVar

from codemotion.languages.drawing.drawable import DriverError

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


class ContextThread:
    error_type: type[Exception] = DriverError  # raised if it is used when it cannot be

    def __init__(self) -> None:
        self._calls: SimpleQueue[PendingCall[Any] | None] = SimpleQueue()
        self._process = os.getpid()
        self.is_open = True
        self._thread = Thread(target=self._serve, name="codemotion device", daemon=True)
        self._thread.start()

    def check_usable(self) -> None:
        if self._process != os.getpid():
            raise self.error_type("a device does not survive a fork: open one in each process")
        self.check_open()

    def check_open(self) -> None:
        if not self.is_open:
            raise self.error_type("the device has been closed")

    def submit(self, function: Callable[..., T], *args: Any) -> PendingCall[T]:
        self.check_usable()
        self._calls.put(call := PendingCall(function, args))
        return call

    def post(self, function: Callable[..., object], *args: Any) -> None:
        """For finalizers, which may run on any thread at any time."""
        if self.is_open and self._process == os.getpid():
            self._calls.put(PendingCall(function, args))

    def close(self) -> None:
        self.is_open = False
        self._calls.put(None)
        if self._thread is not current_thread() and self._process == os.getpid():
            self._thread.join()

    def _serve(self) -> None:
        while call := self._calls.get():
            call.compute()
            del call  # otherwise an unread result stays in memory until the next call
