"""Tells the system how a mapped file is about to be written.

All of the advice is optional. A system that lacks it, or refuses it, is only slower.
"""

import ctypes
import mmap
import os
import sys
from concurrent.futures import Executor, Future
from contextlib import suppress
from pathlib import Path

from codemotion.pipeline.arrays import Array
from codemotion.pipeline.locations import ArrayLocation, mapping_of

_HUGE_PAGE = 2 << 20  # bytes
_MADV_POPULATE_WRITE = 23  # since Linux 5.14; `mmap` has no name for it


def prefer_huge_pages(array: Array) -> None:
    """For a mapped file that is written in order. On Linux it then takes far fewer faults."""
    if (mapping := mapping_of(array)) is not None and hasattr(mmap, "MADV_HUGEPAGE"):
        with suppress(OSError):
            mapping.base.madvise(mmap.MADV_HUGEPAGE)


def prepare_to_write(part: Array) -> None:
    """Has Linux make a contiguous part of a mapped file writable at once, and not page by page."""
    if sys.platform == "linux" and part.size and mapping_of(part) is not None:
        skipped = part.ctypes.data % mmap.PAGESIZE
        start, size = part.ctypes.data - skipped, part.nbytes + skipped
        # The method of `mmap` would keep Python's other threads waiting.
        madvise = ctypes.CDLL(None).madvise
        madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), _MADV_POPULATE_WRITE)


class SlabWriter:
    """Fills a contiguous array from its start. Its file, if any, goes to the disk meanwhile."""

    def __init__(self, out: Array, threads: Executor) -> None:
        self._rest, self._file, self._threads = out, ArrayLocation(out).mapped_file, threads
        self._syncing: Future[None] | None = None

    def write(self, planes: Array) -> None:
        part, self._rest = self._rest[: len(planes)], self._rest[len(planes) :]
        prepare_to_write(part)
        part[...] = planes
        if self._file and hasattr(os, "posix_fadvise"):
            _start_writing(self._file, part)
            if not self._syncing or self._syncing.done():
                self._syncing = self._threads.submit(_sync, self._file)


def _start_writing(file: Path, part: Array) -> None:
    """A huge page that the part only begins is left for the next part, which changes it."""
    mapping = mapping_of(part)
    start = mapping.offset + part.ctypes.data - mapping.ctypes.data
    start, stop = (at - at % _HUGE_PAGE for at in (start, start + part.nbytes))
    if start < stop:
        with suppress(OSError), file.open("rb", buffering=0) as stream:
            os.posix_fadvise(stream.fileno(), start, stop - start, os.POSIX_FADV_DONTNEED)


def _sync(file: Path) -> None:
    """Empties the disk's own cache too. The last flush of the mapping reports any error."""
    with suppress(OSError), file.open("rb", buffering=0) as stream:
        os.fdatasync(stream.fileno())
