"""Marks an array while a run writes it, so that it never looks complete while it is not.

An array is marked before its first pixel changes and unmarked after its last, so the mark outlives
even a killed process:

    any memmap       a file beside it, NAME.incomplete
    a whole .npy     its first byte is changed too, so that np.load refuses it
    Zarr             the attribute `codemotion_incomplete`

Several runs may write parts of one file, even at once. So after its note and its version,
NAME.incomplete is only appended to: `begun` or `finished`, and a part's start, stop and size in
bytes. It is removed when no part is left unfinished. One with no version marks the whole file.
"""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from codemotion.pipeline.arrays import Array
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.locations import ArrayLocation, address_range, is_zarr, mapping_of

_ATTRIBUTE = "codemotion_incomplete"
_NOTE = "A codemotion run has started writing this array, and has not finished.\n"
_HEADING = f"{_NOTE}version 2\n"
_ENTRY = re.compile(r"^(begun|finished) (\d+) (\d+) (\d+)\n", re.MULTILINE)
_NPY, _INVALID_NPY = b"\x93NUMPY", b"?NUMPY"


class _Part(NamedTuple):
    start: int
    stop: int
    size: int  # a strided view has fewer bytes than it spans

    def without(self, other: "_Part") -> list["_Part"]:
        if self == other:
            return []
        if not self.meets(other) or other.size < other.stop - other.start:
            return [self]
        ends = (self.start, other.start), (other.stop, self.stop)
        return [_Part(start, stop, stop - start) for start, stop in ends if start < stop]

    def meets(self, other: "_Part") -> bool:
        return self.start < other.stop and other.start < self.stop


def check_finished(array: Array) -> None:
    if is_zarr(array) and _ATTRIBUTE in array.attrs:
        raise PipelineError(f"the input is from a run that did not finish: it has '{_ATTRIBUTE}'")
    file = ArrayLocation(array).mapped_file
    if not (file and (log := _log(file)) is not None):
        return
    parts = _unfinished(log) if log.startswith(_HEADING) else []
    if not parts or any(map(_part_of(array).meets, parts)):
        raise PipelineError(f"{file} is from a run that did not finish, as {marker_of(file)} says")


def check_markable(file: Path) -> None:
    """Accepts a truncated note, since the process may have been killed while writing it."""
    marker = marker_of(file)
    if marker.is_file():
        with marker.open(errors="replace") as stream:
            if _NOTE.startswith(stream.readline(len(_NOTE))):
                return
    if os.path.lexists(marker):
        raise PipelineError(f"{marker} is in the way: a run marks its output with that name")


def marker_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.incomplete")


def marked(out: Array) -> AbstractContextManager[bool]:
    """Gives whether np.load now refuses it. The marks are removed only if the block finishes."""
    if is_zarr(out):
        return _marked_zarr(out)
    file = ArrayLocation(out).mapped_file
    return _marked_file(out, file) if file and mapping_of(out).mode != "c" else nullcontext(False)


@contextmanager
def _marked_zarr(out: Array) -> Iterator[bool]:
    out.attrs[_ATTRIBUTE] = _NOTE
    yield False
    out.attrs.pop(_ATTRIBUTE)


@contextmanager
def _marked_file(out: Array, file: Path) -> Iterator[bool]:
    # The file stays open, since by the end its name may belong to another.
    with file.open("r+b", buffering=0) as stream:
        magic, size = stream.read(len(_NPY)), os.fstat(stream.fileno()).st_size
        is_npy = magic in (_NPY, _INVALID_NPY) and mapping_of(out).offset > 0
        is_whole = is_npy and mapping_of(out).offset + out.nbytes == size
        _append(file, "begun", _part_of(out))
        if is_whole:
            stream.seek(0)
            stream.write(_INVALID_NPY)
        yield is_whole
        _append(file, "finished", _part_of(out))
        log = _log(file) or ""
        if not is_whole and any(each.start < size for each in _unfinished(log)):
            return
        # A mark with no version does not say how much of a refused .npy is still to be written.
        if is_whole or (is_npy and magic == _INVALID_NPY and log.startswith(_HEADING)):
            stream.seek(0)
            stream.write(_NPY)
        marker_of(file).unlink(missing_ok=True)


def _part_of(array: Array) -> _Part:
    mapping = mapping_of(array)
    start, stop = (at - mapping.ctypes.data + mapping.offset for at in address_range(array))
    return _Part(start, stop, array.nbytes)


def _append(file: Path, event: str, part: _Part) -> None:
    with marker_of(file).open("a") as stream:
        heading = _NOTE[stream.tell() :] if stream.tell() else _HEADING  # it may have been cut off
        stream.write(f"{heading}{event} {part.start} {part.stop} {part.size}\n")


def _log(file: Path) -> str | None:
    with suppress(FileNotFoundError):
        return marker_of(file).read_text(errors="replace")
    return None


def _unfinished(log: str) -> list[_Part]:
    parts: list[_Part] = []
    for event, *numbers in _ENTRY.findall(log):
        part = _Part(*map(int, numbers))
        if event == "begun":
            parts.append(part)
        else:
            parts = [rest for each in parts for rest in each.without(part)]
    return parts
