"""Raises Python's recursion limit and garbage-collection threshold while a pass runs."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from codemotion.source.limits import MAX_CHAIN_LENGTH

_FRAMES = 40 * MAX_CHAIN_LENGTH
_ALLOCATIONS = 200_000
_lock = Lock()
_saved: list[tuple[int, tuple[int, ...]]] = []  # one entry for each caller that is inside


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Allows recursion as deep as the stated limits need, and makes garbage collection rare.

    Nearly all that the passes allocate stays alive, so frequent collections find nothing, and
    their cost grows faster than the shader. The settings are put back when the last caller leaves.
    """
    with _lock:
        _saved.append(_saved[0] if _saved else (sys.getrecursionlimit(), gc.get_threshold()))
        limit, (young, *older) = _saved[0]
        sys.setrecursionlimit(max(limit, _FRAMES))
        gc.set_threshold(young and max(young, _ALLOCATIONS), *older)
    try:
        yield
    finally:
        with _lock:
            limit, thresholds = _saved.pop()
            if not _saved:
                sys.setrecursionlimit(limit)
                gc.set_threshold(*thresholds)
