"""Whether two arrays lie in the same memory or the same mapped file, however they were made.

A mapping need not know the name of its file, so Linux is asked. Elsewhere only addresses are known.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from codemotion.pipeline.arrays import Array

_MAPS = Path("/proc/self/maps")


class _FileRange(NamedTuple):
    file: tuple[bytes, bytes]  # its device and its inode
    start: int
    stop: int
    origin: int  # the address that its first byte would have
    is_deleted: bool


def share_memory(first: Array, second: Array) -> bool:
    if not (isinstance(first, np.ndarray) and isinstance(second, np.ndarray)):
        return False
    try:
        if np.shares_memory(first, second, max_work=10_000):  # type: ignore[arg-type]
            return True
    except np.exceptions.TooHardError:
        return True
    theirs = list(_file_ranges(second))
    return bool(theirs) and any(
        a.file == b.file and a.origin != b.origin and a.start < b.stop and b.start < a.stop
        for a in _file_ranges(first)
        for b in theirs
    )


def maps_deleted_file(array: np.ndarray[Any, Any]) -> bool:
    """If so, any file that now has the name is another one."""
    return any(each.is_deleted for each in _file_ranges(array))


def _file_ranges(array: np.ndarray[Any, Any]) -> Iterator[_FileRange]:
    owner = array.base if isinstance(array.base, np.ndarray) else array
    if owner.flags.owndata or not _MAPS.exists():
        return
    reaches = [(side - 1) * step for side, step in zip(array.shape, array.strides, strict=True)]
    low = array.ctypes.data + sum(each for each in reaches if each < 0)
    high = low + sum(map(abs, reaches)) + array.itemsize
    for line in _MAPS.read_bytes().splitlines():
        addresses, _, offset, device, inode, *_ = line.split()
        start, stop = (int(each, 16) for each in addresses.split(b"-"))
        if int(inode) and start < high and low < stop:
            origin = start - int(offset, 16)
            start, stop = max(start, low) - origin, min(stop, high) - origin
            yield _FileRange((device, inode), start, stop, origin, line.endswith(b" (deleted)"))
