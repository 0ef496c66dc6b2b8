"""Worker processes, one for each core."""

import os
import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from concurrent.futures import Future


class WorkerError(Exception):
    """Stands for an exception that could not be sent back. The message is that one's `repr`."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def process_pool(workers: int) -> Iterator[Callable[..., "Future[Any]"]]:
    """Gives a function that submits a call, like `Executor.submit`."""
    from concurrent.futures import ProcessPoolExecutor

    # Ctrl-C reaches the workers too. They just die: only this process has anything to undo.
    pool = ProcessPoolExecutor(
        workers, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_DFL)
    )
    try:
        yield lambda *call: pool.submit(_call, *call)
    finally:
        pool.shutdown(cancel_futures=True)


def _call(function: Callable[..., object], *arguments: object) -> object:
    """An exception that cannot be unpickled would break the pool, and so end every other call."""
    try:
        return function(*arguments)
    except Exception as caught:
        error = caught
    # Once Dask has loaded `tblib`, the exceptions that led to this one are pickled with it.
    error.__cause__ = error.__context__ = None
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        error = WorkerError(repr(error))
    raise error
