"""An executor that still works once the main thread has ended, as the standard pool does not."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")


class ThreadPerCall(Executor):
    def __init__(self) -> None:
        self._threads: list[Thread] = []

    def submit(self, function: Callable[..., T], /, *args: Any, **named: Any) -> Future[T]:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def call() -> None:
            try:
                future.set_result(function(*args, **named))
            except BaseException as error:
                future.set_exception(error)

        thread = Thread(target=call)
        thread.start()
        self._threads = [*filter(Thread.is_alive, self._threads), thread]
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for thread in self._threads if wait else ():
            thread.join()
