"""Marks an array while a run writes it, so that it never looks complete while it is not.

An array is marked before its first pixel changes and unmarked after its last, so the mark outlives
even a killed process:

    any memmap       a file beside it, NAME.incomplete
    a whole .npy     its first byte is changed too, so that np.load refuses it
    Zarr             the attribute `codemotion_incomplete`

Several runs may write parts of one file, even at once. So NAME.incomplete has a log of parts, and
is removed when none is left unfinished. A mark that names no part stands for the whole mapping.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from codemotion.pipeline.arrays import Array
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.locations import ArrayLocation, address_range, is_zarr, mapping_of
from codemotion.pipeline.part_logs import NOTE, Part, locked_log

_ATTRIBUTE = "codemotion_incomplete"
_NPY, _INVALID_NPY = b"\x93NUMPY", b"?NUMPY"


def check_finished(array: Array) -> None:
    if is_zarr(array) and _ATTRIBUTE in array.attrs:
        raise PipelineError(f"the input is from a run that did not finish: it has '{_ATTRIBUTE}'")
    if not (file := ArrayLocation(array).mapped_file):
        return
    unfinished = f"{file} is from a run that did not finish"
    with locked_log(marker_of(file)) as log:
        if log.exists and (not log.has_parts or log.is_unfinished(_part_of(array))):
            raise PipelineError(f"{unfinished}, as {marker_of(file)} says")
        with suppress(PermissionError), file.open("rb") as stream:
            if not log.exists and _magic(array, stream) == _INVALID_NPY:
                raise PipelineError(f"{unfinished}, as its first byte says")


def check_markable(file: Path) -> None:
    """Accepts a truncated note, since the process may have been killed while writing it."""
    marker = marker_of(file)
    with locked_log(marker) as log:
        if os.path.lexists(marker) and not log.is_ours:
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
    out.attrs[_ATTRIBUTE] = NOTE
    yield False
    out.attrs.pop(_ATTRIBUTE)


@contextmanager
def _marked_file(out: Array, file: Path) -> Iterator[bool]:
    part = _part_of(out)
    # The file stays open, since by the end its name may belong to another.
    with file.open("r+b", buffering=0) as stream:
        size = os.fstat(stream.fileno()).st_size
        with locked_log(marker_of(file)) as log:
            magic = _magic(out, stream)
            is_whole = bool(magic) and mapping_of(out).offset + out.nbytes == size
            is_unexplained = not log.has_parts and (log.exists or magic == _INVALID_NPY)
            log.append("begun", [*[_part_of(mapping_of(out))] * is_unexplained, part])
            if is_whole:
                _write_magic(stream, _INVALID_NPY)
        yield is_whole
        renamed = marker_of(ArrayLocation(out).mapped_file or file)
        with locked_log(renamed if renamed.exists() else marker_of(file)) as log:
            if log.has_parts:
                log.append("finished", [part])
            if is_whole or (log.has_parts and not log.is_unfinished(Part(0, size, size))):
                if _magic(out, stream) == _INVALID_NPY:
                    _write_magic(stream, _NPY)
                log.remove()


def _magic(array: Array, stream: BinaryIO) -> bytes | None:
    """None unless the array is mapped from a .npy."""
    stream.seek(0)
    found = stream.read(len(_NPY))
    return found if found in (_NPY, _INVALID_NPY) and mapping_of(array).offset else None


def _write_magic(stream: BinaryIO, magic: bytes) -> None:
    stream.seek(0)
    stream.write(magic)


def _part_of(array: Array) -> Part:
    mapping = mapping_of(array)
    start, stop = (at - mapping.ctypes.data + mapping.offset for at in address_range(array))
    return Part(start, stop, array.nbytes)
