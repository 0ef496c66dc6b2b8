"""Finds a geometry or tessellation shader that the host may link between the two stages of a pair.

It would not pass a new varying on, so no work may move. Such shaders are not parsed: their inputs
and outputs are taken from the text. Only the pair's own folders are searched, but on disk, since
a hook is given just the files that changed.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from codemotion.languages import Program, is_middle_stage, language_of, passed_names
from codemotion.project import file_names, sniffing
from codemotion.project.files import unless_binary
from codemotion.project.pairing import FileProgram
from codemotion.source import ShaderError, Source, Stage
from codemotion.verify import Kind

_INTERPOLATED = frozenset(Kind) - {Kind.POSITION, Kind.FACING}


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
        try:
            written, read = _passed(vertex.program), _passed(fragment.program)
        except ShaderError:  # a file that is read lazily; its job reports the fault
            return None
        is_fed = any(each.inputs & written for each in stages)
        feeding = (each.path for each in stages if read and read <= each.outputs)
        return next(feeding, None) if is_fed or not read <= written else None


def _passed(program: Program) -> set[str]:
    """The variables and blocks that a vertex shader writes, or that a fragment shader uses."""
    interface = language_of(program).executable(program).interface
    ports = interface.outputs if program.stage is Stage.VERTEX else interface.inputs
    return {re.split(r"[.\[]", str(port.link))[0] for port in ports if port.kind in _INTERPOLATED}


def _stages_in(folder: Path) -> Iterator[_MiddleStage]:
    for path in (folder / name for name in sorted(next(os.walk(folder), ("", [], []))[2])):
        with suppress(OSError):  # the walk reports those that it was given
            data = unless_binary(path) if path.is_file() else None
            source = sniffing.decoded(Source.from_bytes(data or b"", str(path)))
            if is_middle_stage(source):
                yield _MiddleStage(path, *passed_names(source))
