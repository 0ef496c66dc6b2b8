"""Khronos's reference compiler and linker, which are stricter than any driver."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.harness.hosting import Stages

PROGRAM = shutil.which("glslangValidator")
MISSING = "glslangValidator is not installed; Debian has it in glslang-tools"


def complaint(vertex: str | None, fragment: str | None) -> str | None:
    """What glslang has against compiling and linking the given stages, if anything."""
    refused, words = _run("-l", vertex, fragment)
    return words.strip() if refused else None


def preprocessed(stages: Stages) -> Stages:
    """With macros expanded by glslang, unless it refuses a stage."""
    vertex_refused, vertex = _run("-E", stages.vertex, None) if stages.vertex else (False, None)
    fragment_refused, fragment = _run("-E", None, stages.fragment)
    return stages if vertex_refused or fragment_refused else Stages(vertex, fragment)


def new_complaint(original: Stages, rewrite: Stages) -> str | None:
    """A complaint about the rewrite, linked or else stage by stage, where the original has none."""
    if not (words := complaint(*rewrite)):
        return None
    if not complaint(*original):
        return words
    for old, new in (
        ((original.vertex, None), (rewrite.vertex, None)),
        ((None, original.fragment), (None, rewrite.fragment)),
    ):
        if any(old) and old != new and (words := complaint(*new)) and not complaint(*old):
            return words
    return None


def _run(option: str, vertex: str | None, fragment: str | None) -> tuple[bool, str]:
    if not PROGRAM:
        raise FileNotFoundError(MISSING)
    texts = {name: text for name, text in (("a.vert", vertex), ("a.frag", fragment)) if text}
    with TemporaryDirectory() as folder:
        for name, text in texts.items():
            Path(folder, name).write_bytes(text.encode(errors="surrogateescape"))
        command = [PROGRAM, option, *texts]
        run = subprocess.run(command, cwd=folder, capture_output=True, timeout=60, check=False)
    return run.returncode != 0, (run.stdout + run.stderr).decode(errors="replace")
