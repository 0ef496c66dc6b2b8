"""Where an array is kept, and whether two arrays are kept in one place, however they were made.

A mapping need not know the name of its file, so Linux is asked. Elsewhere only addresses are known.
"""

import mmap
import os
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from codemotion.pipeline.arrays import Array

_MAPS = Path("/proc/self/maps")


class _FileRange(NamedTuple):
    file: tuple[int, int]  # its device and its inode
    start: int
    stop: int
    origin: int  # the address that its first byte would have
    name: str  # which follows a renaming, but may be escaped or have a remark


class ArrayLocation:
    """That of an array or a path. It asks the system once, so it is not to be kept for long."""

    def __init__(self, array: Array) -> None:
        self.array = array

    @cached_property
    def mapped_file(self) -> Path | None:
        """A memmap's, by the name that it has now. None if it is known to have none."""
        if (mapping := mapping_of(self.array)) is None:
            return None
        names = [mapping.filename, *(each.name for each in self._ranges[:1])]
        name = next(filter(self._may_be_mapped_from, names), None)
        return Path(os.path.realpath(name)) if name else None

    def _may_be_mapped_from(self, name: str | Path | None) -> bool:
        if not (name and os.path.isfile(name)):
            return False
        with suppress(PermissionError), open(name, "rb") as stream:
            return not self._ranges or self.is_mapped_from(stream)
        return True

    def is_mapped_from(self, stream: BinaryIO) -> bool:
        """False if that cannot be told. `stat` may number a file otherwise than a mapping does."""
        if not (self._ranges and (status := os.fstat(stream.fileno())).st_size):
            return False
        if self._ranges[0].file == (status.st_dev, status.st_ino):
            return True
        first_byte = np.memmap(stream, mode="r", shape=1)
        return {each.file for each in _file_ranges(first_byte)} == {self._ranges[0].file}

    @cached_property
    def path(self) -> Path | None:
        if isinstance(self.array, Path):
            return self.array
        if is_zarr(self.array) and (root := _root_of(self.array.store)):
            return root / str(self.array.path)
        return self.mapped_file

    def overlaps(self, other: "ArrayLocation") -> bool:
        ours, theirs = self.array, other.array
        if ours is theirs or self._shares_memory(other):
            return True
        if mapping_of(ours) is not None and mapping_of(ours) is mapping_of(theirs):
            return False
        are_paths = isinstance(ours, Path) and isinstance(theirs, Path)
        if are_paths and os.path.realpath(ours) == os.path.realpath(theirs):
            return True
        for path, mapped in (ours, other), (theirs, self):
            if isinstance(path, Path) and mapped._ranges and mapped._may_be_mapped_from(path):
                return True
        if self.path and other.path:
            return self.path.exists() and other.path.exists() and self.path.samefile(other.path)
        if not (is_zarr(ours) and is_zarr(theirs)):
            return False
        return _contents(ours.store) is _contents(theirs.store) and ours.path == theirs.path

    def _shares_memory(self, other: "ArrayLocation") -> bool:
        if self._view is None or other._view is None:
            return False
        try:
            if np.shares_memory(self._view, other._view, max_work=10_000):  # type: ignore[arg-type]
                return True
        except np.exceptions.TooHardError:
            return True
        return any(
            a.file == b.file and a.origin != b.origin and a.start < b.stop and b.start < a.stop
            for a in self._ranges
            for b in other._ranges
        )

    @cached_property
    def _view(self) -> np.ndarray[Any, Any] | None:
        """A wrapper's slices show the memory that it wraps. Only one pixel is safe to read."""
        view = self.array
        if hasattr(view, "__getitem__") and not (isinstance(view, np.ndarray) or is_zarr(view)):
            view = view[(slice(1),) * len(view.shape)]
        return view if isinstance(view, np.ndarray) else None

    @cached_property
    def _ranges(self) -> list[_FileRange]:
        return [] if self._view is None else list(_file_ranges(self._view))


def is_zarr(array: Array) -> bool:
    return type(array).__module__.startswith("zarr.")


def mapping_of(array: Array) -> Any:
    """The memmap that the array is a view of, or None."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return array
        array = array.base
    return None


def address_range(array: np.ndarray[Any, Any]) -> tuple[int, int]:
    reaches = [(side - 1) * step for side, step in zip(array.shape, array.strides, strict=True)]
    low = array.ctypes.data + sum(each for each in reaches if each < 0)
    return low, low + sum(map(abs, reaches)) + array.itemsize


def _root_of(store: Any) -> Path | None:
    """The folder of a Zarr store, if it is on a local disk."""
    storage = import_module("zarr.storage")
    while isinstance(store, storage.WrapperStore):
        store = store._store
    if isinstance(store, storage.FsspecStore):
        is_local = getattr(getattr(store.fs, "sync_fs", store.fs), "local_file", False)
        return Path(store.path) if is_local else None
    return Path(store.root) if isinstance(store, storage.LocalStore) else None


def _contents(store: Any) -> Any:
    """A read-only view of a Zarr store in memory is another store with the same dictionary."""
    return getattr(store, "_store_dict", store)


def _file_ranges(array: np.ndarray[Any, Any]) -> Iterator[_FileRange]:
    owner = array.base if isinstance(array.base, np.ndarray) else array
    if owner.flags.owndata or not _MAPS.exists():
        return
    low, high = address_range(array)
    lines = _MAPS.read_bytes().splitlines()  # in order of address
    first, last = (bisect(lines, at, key=_first_address) for at in (low, high))
    for line in lines[max(first - 1, 0) : last]:
        addresses, _, offset, device, inode, *name = line.split(maxsplit=5)
        start, stop = (int(each, 16) for each in addresses.split(b"-"))
        if int(inode) and start < high and low < stop:
            origin = start - int(offset, 16)
            start, stop = max(start, low) - origin, min(stop, high) - origin
            file = os.makedev(*(int(each, 16) for each in device.split(b":"))), int(inode)
            yield _FileRange(file, start, stop, origin, os.fsdecode(b"".join(name)))


def _first_address(line: bytes) -> int:
    return int(line.partition(b"-")[0], 16)
