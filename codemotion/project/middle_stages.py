"""Finds a geometry or tessellation shader that the host may link between the two stages of a pair.

It would not pass a new varying on, so no work may move. Such shaders are not parsed: their inputs
and outputs are taken from the text. Only the pair's own folders are searched, but on disk, since
a hook is given just the files that changed.
"""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from codemotion.languages import is_middle_stage, passed_names
from codemotion.project import file_names
from codemotion.project.files import contents
from codemotion.project.pairing import FileProgram
from codemotion.source import Source


class _MiddleStage(NamedTuple):
    path: Path
    inputs: frozenset[str]
    outputs: frozenset[str]


class MiddleStages:
    def __init__(self) -> None:
        self._in_folder = cache(lambda folder: list(_stages_in(folder)))

    def between(self, vertex: FileProgram, fragment: FileProgram) -> Path | None:
        """One that is named like the fragment shader, or whose varyings fit both."""
        if not (vertex.program and fragment.program and fragment.program.language == "glsl"):
            return None
        folders = dict.fromkeys(each.file.path.parent for each in (fragment, vertex))
        stages = [stage for folder in folders for stage in self._in_folder(folder)]
        name = file_names.name_without_any_stage(fragment.file.path)
        for stage in stages:
            if file_names.name_without_any_stage(stage.path) == name:
                return stage.path
        if not stages:
            return None
        written = passed_names(vertex.program.source)[1]
        read = passed_names(fragment.program.source)[0]
        is_fed = any(each.inputs and each.inputs <= written for each in stages)
        feeding = (each.path for each in stages if read and read <= each.outputs)
        return next(feeding, None) if is_fed or not read <= written else None


def _stages_in(folder: Path) -> Iterator[_MiddleStage]:
    for name in sorted(next(os.walk(folder), ("", [], []))[2]):
        path = folder / name
        if file_names.may_be_middle_stage(path):
            source = Source.from_bytes(contents(path) or b"", str(path))
            if is_middle_stage(source):
                yield _MiddleStage(path, *passed_names(source))
