"""Decides whether a result may overwrite what is at a path.

It may replace one file, or the folder of one Zarr array. Anything else could hold data that the
caller did not name: a group, an archive, or an array's folder with other files in it. Nor may it
take a name inside a Zarr group, whose format and consolidated metadata it would not match.
"""

import json
import re
from pathlib import Path
from typing import Any

from codemotion.pipeline.errors import PipelineError

_ZIP = b"PK\x03\x04"


def check_replaceable(path: Path) -> None:
    if group := next(filter(_is_group, path.parents), None) if path.suffix == ".zarr" else None:
        raise PipelineError(
            f"{path} is inside the Zarr group {group}; open the array there and pass that as out"
        )
    if path.is_dir():
        _check_one_array(path)
    elif path.is_file():
        with path.open("rb") as stream:
            if stream.read(len(_ZIP)) == _ZIP:
                raise PipelineError(f"{path} is a ZIP archive, which may hold other arrays")
    elif path.exists():
        raise PipelineError(f"{path} is not a regular file that could be replaced")


def _is_group(folder: Path) -> bool:
    try:
        metadata = _read(folder / "zarr.json")
        return (folder / ".zgroup").is_file() or metadata["node_type"] == "group"
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _check_one_array(folder: Path) -> None:
    own = _own_names(folder) if folder.suffix == ".zarr" else []
    if not own:
        raise PipelineError(f"{folder} is a folder, and not a Zarr array that could be replaced")
    is_own = re.compile("|".join(own)).fullmatch
    for entry in folder.rglob("*"):
        name = entry.relative_to(folder).as_posix()
        if (entry.is_symlink() or not entry.is_dir()) and not is_own(name):
            raise PipelineError(f"{folder} is not replaced: {name} in it is no part of the array")


def _own_names(folder: Path) -> list[str]:
    """Patterns for the metadata and chunks of the array in the folder, in Zarr format 2 or 3."""
    names = []
    try:
        if metadata := _read(folder / ".zarray"):
            separator = metadata.get("dimension_separator") or "."
            names += [r"\.zarray", r"\.zattrs", _chunk_key([], metadata["shape"], separator)]
        if metadata := _read(folder / "zarr.json"):
            if metadata["node_type"] != "array":
                return []
            encoding = metadata["chunk_key_encoding"]
            encoding = {"name": encoding} if isinstance(encoding, str) else encoding
            prefix, separator = ([], ".") if encoding["name"] == "v2" else (["c"], "/")
            separator = encoding.get("configuration", {}).get("separator", separator)
            names += [r"zarr\.json", _chunk_key(prefix, metadata["shape"], separator)]
    except (ValueError, LookupError, TypeError, AttributeError):
        return []  # metadata that Zarr did not write
    return names


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else None


def _chunk_key(prefix: list[str], shape: list[int], separator: str) -> str:
    return re.escape(separator).join(prefix + ["[0-9]+"] * len(shape)) or "0"
