"""Shows that a long run is alive: by a bar on a terminal, and elsewhere by an occasional line."""

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 10.0
_STDERR = 2


class ProgressDisplay:
    """A context for the slow part of a command. Only a run on a folder prints lines.

    They come from a thread, because one large group of pairs can take most of the run.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self._prints_lines = not sys.stderr.isatty() and any(map(os.path.isdir, paths))
        self._count = ""
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._print_lines, daemon=True)

    def __enter__(self) -> Self:
        if self._prints_lines:
            self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopped.set()
        if self._prints_lines:
            self._thread.join()

    def counting(self, items: Iterable[Item], total: int, unit: str) -> Iterator[Item]:
        """Yields the items, each of which stands for one finished unit of work."""
        if total > 1 and sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # its thread would be running when the workers are forked
            items = tqdm(items, total=total, unit=unit, leave=False, delay=0.3)
        for done, item in enumerate(items, 1):
            self._count = f"; {done} of {total} {unit}s done"
            yield item

    def _print_lines(self) -> None:
        start = time.monotonic()
        while not self._stopped.wait(_SECONDS_BETWEEN_LINES):
            seconds = time.monotonic() - start
            line = f"codemotion: still running after {seconds:.0f} s{self._count}\n"
            # Not through sys.stderr: a worker that is forked meanwhile would inherit its lock held.
            with suppress(OSError):
                os.write(_STDERR, line.encode())
