"""The one thread that talks to a back end.

An OpenGL context belongs to a thread. Giving each device its own lets any thread use it, leaves
the caller's context alone, and frees the caller to read and write tiles meanwhile. It is a daemon
thread, not an executor's, because those have stopped before exit handlers could free anything.
"""

import os
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from threading import Thread, current_thread
from typing import Any, Generic, TypeVar

from codemotion.pipeline.backends import Backend, open_backend
from codemotion.pipeline.errors import PipelineError

Answer = TypeVar("Answer")


class Reply(Generic[Answer]):
    """To be read once. Ctrl-C can leave a `Future`'s lock held, but a queue waits atomically."""

    def __init__(self, function: Callable[..., Answer], args: tuple[Any, ...]) -> None:
        self._call = [partial(function, *args)]
        self._outcomes: SimpleQueue[tuple[Answer] | BaseException] = SimpleQueue()

    def compute(self) -> None:
        try:
            self._outcomes.put((self._call.pop()(),))  # so that the call's arrays are let go
        except BaseException as error:
            self._outcomes.put(error)

    def result(self) -> Answer:
        outcome = self._outcomes.get()
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome[0]


class DeviceThread:
    def __init__(self, name: str | None) -> None:
        self._calls: SimpleQueue[Reply[Any] | None] = SimpleQueue()
        self._process = os.getpid()
        self.is_open = True
        self._thread = Thread(target=self._serve, name="codemotion device", daemon=True)
        self._thread.start()
        try:
            self.backend: Backend = self.submit(open_backend, name).result()
        except BaseException:
            self._calls.put(None)
            raise

    def check_usable(self) -> None:
        if self._process != os.getpid():
            raise PipelineError("a device does not survive a fork: open one in each process")
        if not self.is_open:
            raise PipelineError("the device has been closed")

    def submit(self, function: Callable[..., Answer], *args: Any) -> Reply[Answer]:
        self.check_usable()
        self._calls.put(reply := Reply(function, args))
        return reply

    def call(self, function: Callable[..., Answer], *args: Any) -> Answer:
        self.check_usable()
        try:
            return self.submit(function, *args).result()
        except BaseException:
            self.abandon()
            raise

    def post(self, function: Callable[..., object], *args: Any) -> None:
        """For finalizers, which may run on any thread at any time."""
        if self.is_open and self._process == os.getpid():
            self._calls.put(Reply(function, args))

    def abandon(self) -> None:
        """Stops the work in hand at its next pass, and waits until it has let go of its arrays."""
        self.backend.cancelled.set()
        self.submit(self.backend.cancelled.clear).result()

    def close(self) -> None:
        self.post(self.backend.close)
        self.is_open = False
        self._calls.put(None)
        if self._thread is not current_thread() and self._process == os.getpid():
            self._thread.join()

    def _serve(self) -> None:
        while reply := self._calls.get():
            reply.compute()
            del reply  # or an answer that nobody reads would live on
