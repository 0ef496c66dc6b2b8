"""Keeps a run from changing the presets that an earlier one left in its output folder.

A shader is rewritten to suit the presets of its own run, and may be wrong in any other.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from codemotion.ir.promises import OptionError
from codemotion.passes import read_preset
from codemotion.project.changes import Batch
from codemotion.project.files import identity
from codemotion.project.loading import Project
from codemotion.project.presets import is_preset, place_of
from codemotion.source import ShaderError


def refuse_changing_others(project: Project, planned: Sequence[Batch], folder: Path) -> None:
    """Raises `OptionError` if a file would change that a preset needs which is not replaced."""
    changes = (each for batch in planned for each in batch.changes)
    outputs = {folder / name.relative: each.new for each in changes for name in each.names}
    inputs = {identity(file.path) for file in project.files}
    inputs |= {identity(path) for preset in project.presets for path in preset.files}
    # Overwriting an input has an error of its own.
    changed = {identity(path) for path, data in outputs.items() if _differs(path, data)} - inputs
    if not changed:
        return
    given = [folder / place_of(each.path, project.places) for each in project.presets]
    replaced = set(_replaced(given, outputs))
    for other in sorted(filter(is_preset, folder.rglob("*"))):
        if identity(other) not in replaced:
            for path in (each for each in _files_of(other) if identity(each) in changed):
                user = "it is a preset that was not given" if path == other else f"{other} uses it"
                raise OptionError(
                    f"{os.path.normpath(path)} would change, but {user}; optimize both presets "
                    f"in one run, choose another output folder, or delete {other}"
                )


def _differs(path: Path, data: bytes) -> bool:
    try:
        return path.is_file() and (path.stat().st_size != len(data) or path.read_bytes() != data)
    except OSError:  # writing it will say why
        return False


def _replaced(given: Iterable[Path], outputs: Iterable[Path]) -> Iterator[object]:
    """The given presets, with those that they referred to and that are rewritten or were theirs."""
    written = set(map(identity, outputs))
    for preset in given:
        yield identity(preset)
        private = re.compile(rf".*-for-{re.escape(preset.stem)}(-\d+)?")
        for path in _files_of(preset):
            if identity(path) in written or private.fullmatch(path.stem):
                yield identity(path)


def _files_of(preset: Path) -> list[Path]:
    """None if it is absent or broken already."""
    with suppress(OSError, ShaderError):
        return read_preset(preset).files if preset.is_file() else []
    return []
