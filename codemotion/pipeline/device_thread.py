"""The one thread that talks to a back end.

An OpenGL context belongs to a thread. Giving each device its own lets any thread use it, leaves
the caller's context alone, and frees the caller to read and write tiles meanwhile. It is a daemon
thread, not an executor's, because those have stopped before exit handlers could free anything.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from threading import Lock, Thread, current_thread
from typing import Any, TypeVar

from codemotion.pipeline.backends import Backend, open_backend
from codemotion.pipeline.errors import PipelineError

Answer = TypeVar("Answer")


class DeviceThread:
    def __init__(self, name: str | None) -> None:
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._process = os.getpid()
        self._busy = Lock()  # held by whichever thread is in the back end
        self.is_open = True
        self._thread = Thread(target=self._serve, name="codemotion device", daemon=True)
        self._thread.start()
        try:
            self.backend: Backend = self.submit(open_backend, name).result()
        except BaseException:
            self._calls.put(None)
            raise

    def submit(self, function: Callable[..., Answer], *args: Any) -> Future[Answer]:
        self._check_usable()
        future: Future[Answer] = Future()
        self._calls.put((future, lambda: function(*args)))
        return future

    def call(self, function: Callable[..., Answer], *args: Any) -> Answer:
        future = self.submit(function, *args)
        try:
            return future.result()
        except BaseException:
            self.abandon()
            raise

    def call_briefly(self, function: Callable[..., Answer], *args: Any) -> Answer:
        """For one launch, which nothing could cut short, and to which two thread switches add a
        tenth. It stays on the caller's thread if the back end allows."""
        if self.backend.needs_one_thread:
            return self.call(function, *args)
        self._check_usable()
        with self._busy:
            return function(*args)

    def post(self, function: Callable[..., object], *args: Any) -> None:
        """For finalizers, which may run on any thread at any time."""
        if self.is_open and self._process == os.getpid():
            self._calls.put((Future(), lambda: function(*args)))

    def abandon(self) -> None:
        """Stops the work in hand at its next pass, and waits until it has let go of its arrays."""
        self.backend.cancelled.set()
        wait([self.submit(self.backend.cancelled.clear)])

    def close(self) -> None:
        self.post(self.backend.close)
        self.is_open = False
        self._calls.put(None)
        if self._thread is not current_thread() and self._process == os.getpid():
            self._thread.join()

    def _check_usable(self) -> None:
        if self._process != os.getpid():
            raise PipelineError("a device does not survive a fork: open one in each process")
        if not self.is_open:
            raise PipelineError("the device has been closed")

    def _serve(self) -> None:
        while call := self._calls.get():
            future, function = call
            try:
                with self._busy:
                    future.set_result(function())
            except BaseException as error:
                future.set_exception(error)
            del call, future, function  # or the last call's arrays would live on
