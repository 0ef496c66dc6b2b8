"""Writes mapped files in order, and tells the system of that beforehand.

All of the advice is optional. A system that lacks it, or refuses it, is only slower.
"""

import ctypes
import mmap
import os
import sys
from concurrent.futures import Executor, Future
from contextlib import suppress
from io import BufferedRandom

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
    """Fills a contiguous array from its start. Its file, if any, goes to the disk meanwhile.

    On Linux a mapping shows what is written to its file. That way is ten times as quick as through
    the mapping, where each page must be made writable, and then protected again to be saved.
    """

    def __init__(self, out: Array, threads: Executor) -> None:
        self._rest, self._stream, self._threads = out, _open_file_of(out), threads
        self._syncing: Future[None] | None = None

    def write(self, planes: Array) -> None:
        """Each plane is contiguous, and has the array's type."""
        part, self._rest = self._rest[: len(planes)], self._rest[len(planes) :]
        if not self._stream:
            prepare_to_write(part)
            part[...] = planes
            return
        start = self._stream.tell()
        self._stream.writelines(planes)
        self._stream.flush()
        _start_saving(self._stream.fileno(), start, self._stream.tell())
        if not self._syncing or self._syncing.done():
            self._syncing = self._threads.submit(_sync, self._stream.name)

    def close(self) -> None:
        if self._stream:
            self._stream.close()


def _open_file_of(out: Array) -> BufferedRandom | None:
    """At the array's first byte, if the array is sure to show what is written there."""
    location, mapping = ArrayLocation(out), mapping_of(out)
    if not location.mapped_file or mapping.mode == "c":
        return None
    try:
        stream = location.mapped_file.open("r+b")
    except OSError:
        return None
    if not location.is_mapped_from(stream):
        stream.close()
        return None
    stream.seek(mapping.offset + out.ctypes.data - mapping.ctypes.data)
    return stream


def _start_saving(descriptor: int, start: int, stop: int) -> None:
    """A huge page that the range only begins is left for the next range, which changes it."""
    start, stop = (at - at % _HUGE_PAGE for at in (start, stop))
    if start < stop:
        with suppress(OSError):
            os.posix_fadvise(descriptor, start, stop - start, os.POSIX_FADV_DONTNEED)


def _sync(file: str) -> None:
    """Empties the disk's own cache too. The last flush of the mapping reports any error."""
    with suppress(OSError), open(file, "rb", buffering=0) as stream:
        os.fdatasync(stream.fileno())
