"""`--hook`. `tests/packaging/test_pre_commit.py` runs it under pre-commit."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.small_project import BOTH, make, optimize, run


@pytest.fixture(autouse=True)
def _in_a_repository(_in_an_empty_folder, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    git("init")


def git(*arguments):
    subprocess.run(["git", *arguments], check=True, capture_output=True)


def checked(*arguments):
    output = json.loads(run("check", "--format", "json", *arguments).stdout)
    return sorted(each["name"] for each in output["shaders"])


def test_only_a_hook_passes_over_what_git_ignores():
    kept = ["a.vfp", "build/tracked.vfp", "nested/a.vfp", "new/a.vfp", "new/keep.gen"]
    ignored = ["build/b.vfp", "nested/own.vfp", "new/é b.gen", "new/deep/c.gen"]
    rules = {".gitignore": "build/\n*.gen\n!keep.gen\n", "nested/.gitignore": "own.vfp\n"}
    make(dict.fromkeys(kept + ignored, BOTH) | rules)
    git("add", "--force", "build/tracked.vfp")
    git("init", "nested")
    assert checked("--hook") == kept
    assert checked("--hook", "new") == ["new/a.vfp", "new/keep.gen"]
    assert checked("--hook", "build/b.vfp") == ["build/b.vfp"]
    assert checked(".") == sorted(kept + ignored)


@pytest.mark.parametrize("command", ["optimize", "check"])
def test_only_a_hook_needs_no_path_and_no_shader(command):
    assert run(command, "--hook").stderr == ""
    assert "Missing argument 'PATH...'" in run(command, status=2).stderr
    assert "no shader programs found" in run(command, ".", status=2).stderr
    assert "No such file" in run(command, "--hook", "misspelt", status=2).stderr


def test_a_hook_checks_unless_it_is_told_to_write():
    make({"a.vfp": BOTH})
    optimize("--hook", status=1)
    optimize("--diff", "--hook", status=1)
    assert Path("a.vfp").read_text() == BOTH
    optimize("--hook", "--in-place")
    optimize("--hook")


def test_without_git_every_file_is_read(monkeypatch):
    make({"a.vfp": BOTH, ".gitignore": "a.vfp"})
    monkeypatch.setenv("PATH", "")
    assert "warning: git could not say what it ignores" in optimize("--hook", status=1).stderr
