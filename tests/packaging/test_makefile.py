"""What each target of the Makefile would install."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def commands(tmp_path):
    """Gives the commands that a target would run in a fresh clone, once `stamps` exist."""
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy2(ROOT / name, tmp_path)
    (tmp_path / ".venv/bin").mkdir(parents=True)

    def dry_run(target, *stamps):
        for stamp in stamps:
            (tmp_path / ".venv" / stamp).touch()
        environment = {"PATH": os.environ["PATH"]}  # without the flags of an outer make
        command = ["make", "--dry-run", target]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    return dry_run


def test_the_demo_installs_no_extra_and_no_driver(commands):
    demo = commands("demo")
    assert "--editable .\n" in demo
    assert [word for word in ("[dev]", "chromium", "pocl", "libegl1") if word in demo] == []


@pytest.mark.parametrize("stamps", [(), ("bin/pip", ".installed-core")], ids=["bare", "after demo"])
def test_the_tests_install_everything(commands, stamps):
    test = commands("test", *stamps)
    assert [word for word in ("[dev]", "chromium", "pocl", "libegl1") if word not in test] == []
