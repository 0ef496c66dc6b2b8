"""Asks git which files it ignores, so that all of its rules apply and tracked files stay in."""

import os
import subprocess
from pathlib import Path

# Git sets these for a hook, and they are right only at the top of the hook's own repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
_COMMAND = ("git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


def ignored_paths(folder: Path) -> set[Path]:
    """The files and whole folders below `folder`, apart from those in a nested repository.

    Raises `OSError` if git is missing or cannot tell.
    """
    environment = {k: v for k, v in os.environ.items() if k not in _REPOSITORY_VARIABLES}
    done = subprocess.run(_COMMAND, cwd=folder, env=environment, capture_output=True, check=False)
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace").strip())
    return {folder / os.fsdecode(name) for name in done.stdout.split(b"\0") if name}
