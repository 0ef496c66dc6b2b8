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
    if not PROGRAM:
        raise FileNotFoundError(MISSING)
    texts = {name: text for name, text in (("a.vert", vertex), ("a.frag", fragment)) if text}
    with TemporaryDirectory() as folder:
        for name, text in texts.items():
            Path(folder, name).write_bytes(text.encode(errors="surrogateescape"))
        command = [PROGRAM, "-l", *texts]
        run = subprocess.run(command, cwd=folder, capture_output=True, timeout=60, check=False)
    return (run.stdout + run.stderr).decode(errors="replace").strip() if run.returncode else None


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
