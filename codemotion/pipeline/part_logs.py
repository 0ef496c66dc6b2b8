"""The text of NAME.incomplete, which says which parts of a mapped file are unfinished.

After its note and its version it is only appended to: `begun` or `finished`, and a part's start,
stop and size in bytes. Version 1 had the note alone.
"""

import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

NOTE = "A codemotion run has started writing this array, and has not finished.\n"
_HEADING = f"{NOTE}version 2\n"
_ENTRY = re.compile(r"(begun|finished) (\d+) (\d+) (\d+)\n")
_LOCK_ATTEMPTS, _SECONDS_BETWEEN = 1000, 0.001


class Part(NamedTuple):
    start: int
    stop: int
    size: int  # a strided view has fewer bytes than it spans


class PartLog:
    def __init__(self, path: Path) -> None:
        self._path, self._text, self.exists, self.is_ours = path, "", path.is_file(), False
        if self.exists:
            with path.open(errors="replace") as stream:
                self._text = stream.readline(len(NOTE))
                self.is_ours = NOTE.startswith(self._text)
                self._text += stream.read() if self.is_ours else ""

    @property
    def has_parts(self) -> bool:
        return self._text.startswith(_HEADING) and bool(_ENTRY.search(self._text))

    def is_unfinished(self, part: Part) -> bool:
        """Whether it spans a byte that an unfinished part spans."""
        left: dict[Part, list[tuple[int, int]]] = {}  # the ranges that are still to be written
        for event, *numbers in _ENTRY.findall(self._text):
            logged = Part(*map(int, numbers))
            if event == "begun":
                left[logged] = [(logged.start, logged.stop)]
                continue
            left.pop(logged, None)
            if logged.size >= logged.stop - logged.start:
                left = {each: list(_without(ranges, logged)) for each, ranges in left.items()}
        ranges = (each for own in left.values() for each in own)
        return any(start < part.stop and part.start < stop for start, stop in ranges)

    def append(self, event: str, parts: Iterable[Part]) -> None:
        text = _HEADING[len(self._text) :]  # it may have been cut off
        text += "".join(f"{event} {start} {stop} {size}\n" for start, stop, size in parts)
        with self._path.open("a") as stream:
            stream.write(text)
        self._text += text

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)


@contextmanager
def locked_log(path: Path) -> Iterator[PartLog]:
    """The lock is on the folder, since the log comes and goes. Not every system has such locks."""
    with ExitStack() as cleanup:
        if sys.platform != "win32":
            with suppress(OSError):
                folder = os.open(path.parent, os.O_RDONLY)
                cleanup.callback(os.close, folder)
                _lock(folder, cleanup)
        yield PartLog(path)


def _lock(descriptor: int, cleanup: ExitStack) -> None:
    """Gives up in the end, since the user's own script may hold the folder's lock."""
    import fcntl  # Windows has none

    for _ in range(_LOCK_ATTEMPTS):
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            cleanup.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a fork may share it
            return
        time.sleep(_SECONDS_BETWEEN)


def _without(ranges: Iterable[tuple[int, int]], part: Part) -> Iterator[tuple[int, int]]:
    for start, stop in ranges:
        ends = (start, min(stop, part.start)), (max(start, part.stop), stop)
        yield from ((first, last) for first, last in ends if first < last)
