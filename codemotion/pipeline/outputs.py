"""Creates and checks outputs. None may overlap an input, or look complete while it is not.

A path is written under another name and renamed at the end. An array that the caller has opened is
marked, and if it holds floats and is written in tiles, it is filled with NaN first, unless it is a
whole .npy.
"""

import errno
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from codemotion.pipeline import marks
from codemotion.pipeline.arrays import Array
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.locations import ArrayLocation, mapping_of
from codemotion.pipeline.overwriting import check_replaceable
from codemotion.pipeline.tiling import Tiling

_CHUNK_SIDES = {1: 1 << 20, 2: 1024, 3: 128}  # by the count of axes


def check_output(
    location: ArrayLocation, shape: tuple[int, ...], inputs: Sequence[ArrayLocation]
) -> None:
    out = location.array
    if not isinstance(out, Path):
        if not hasattr(out, "__setitem__") or getattr(out, "shape", None) != shape:
            found = getattr(out, "shape", type(out).__name__)
            raise PipelineError(f"out must be a path or an array of shape {shape}, not {found}")
        is_numpy = isinstance(out, np.ndarray)
        if not out.flags.writeable if is_numpy else getattr(out, "read_only", False):
            raise PipelineError("out is read-only")
        if is_numpy and _overlaps_itself(np.asarray(out)):
            raise PipelineError("some elements of out share their storage")
    elif out.suffix not in (".npy", ".zarr"):
        raise PipelineError(f"a path for out must end in .npy or .zarr: {out}")
    else:
        check_replaceable(Path(os.path.realpath(out)))
    if any(map(location.overlaps, inputs)):
        raise PipelineError("out shares its storage with an input, which a run never overwrites")
    file = Path(os.path.realpath(out)) if isinstance(out, Path) else location.mapped_file
    if file:
        marks.check_markable(file)


def _overlaps_itself(view: Array) -> bool:
    """Strides are the same everywhere, so on each axis only the first slice needs comparing."""
    while view.ndim and view.size:
        if np.shares_memory(view[:1], view[1:]):
            return True
        view = view[0, ...]
    return False


def check_distinct(outs: Sequence[ArrayLocation]) -> None:
    if any(ours.overlaps(theirs) for ours, theirs in combinations(outs, 2)):
        raise PipelineError("two of the outputs share their storage")


def folder_of(out: Array) -> Path | None:
    """A place on the same disk, which is likelier to have room than the temporary folder."""
    path = ArrayLocation(out).path
    if not path:
        return None
    folder = path if path.is_dir() else path.parent
    return folder if os.access(folder, os.W_OK) else None


def reserve(descriptor: int, size: int) -> None:
    """Makes a full disk an error now, and not a signal when a mapped page is written."""
    os.ftruncate(descriptor, size)
    if hasattr(os, "posix_fallocate"):
        try:
            os.posix_fallocate(descriptor, 0, size)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
                raise


def becomes_zarr(path: Path) -> bool:
    return Path(os.path.realpath(path)).suffix == ".zarr"


@contextmanager
def creating(
    path: Path, shape: tuple[int, ...], dtype: np.dtype[Any], tiling: Tiling
) -> Iterator[Array]:
    """A new array, which takes the name only if the block finishes."""
    path = Path(os.path.realpath(path))
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "there is no such folder", str(path.parent))
    partial = path.with_name(f"{path.name}.{os.urandom(4).hex()}.partial")
    old = partial.with_suffix(".old")
    try:
        if becomes_zarr(path):
            sides = [min(axis.core, _CHUNK_SIDES[len(tiling.axes)]) for axis in tiling.axes]
            chunks = (*sides, *shape[len(sides) :])
            out = _zarr().create_array(partial, shape=shape, dtype=dtype, chunks=chunks)
        else:
            out = np.lib.format.open_memmap(partial, "w+", dtype, shape)
            with partial.open("r+b") as file:
                reserve(file.fileno(), out.offset + out.nbytes)
        with marked(out, None):
            yield out
        check_replaceable(path)  # again, since a run may take hours
        if path.exists() and partial.is_dir():
            path.rename(old)
        try:
            partial.replace(path)
        except BaseException:
            if old.exists() and not path.exists():
                old.rename(path)
            raise
        marks.marker_of(path).unlink(missing_ok=True)
        _remove(old)
    finally:
        _remove(partial)
        _remove(marks.marker_of(partial))


def open_array(path: Path) -> Array:
    return _zarr().open_array(path, mode="r+") if becomes_zarr(path) else np.load(path, "r+")


@contextmanager
def marked(out: Array, tiling: Tiling | None) -> Iterator[None]:
    """The marks are removed only if the block finishes. `tiling` has the tiles to fill with NaN."""
    with marks.marked(out) as is_refused:
        if tiling and tiling.count > 1 and out.dtype.kind == "f" and not is_refused:
            for tile in tiling.tiles():
                out[tile.target.slices] = np.nan
        yield
        if (mapping := mapping_of(out)) is not None:
            mapping.flush()


def _zarr() -> Any:
    try:
        return import_module("zarr")
    except ImportError:
        raise PipelineError("cannot import zarr; in a clone, run: pip install '.[zarr]'") from None


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
