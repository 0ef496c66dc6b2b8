"""Runs the tutorial's commands in one shell, and holds them to the output that it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
# A command, its further lines, and its output.
STEP = re.compile(r"^\$ (.*\n(?:>.*\n)*)((?:(?!\$ ).*\n)*)", re.MULTILINE)
SEPARATOR = "<<next step>>"


def steps():
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    return [(re.sub(r"\n> ?", "\n", c), shown) for c, shown in STEP.findall("".join(blocks))]


def environment(folder):
    """`codemotion` is this tree's, and git knows nothing of the user's settings."""
    program = folder / "codemotion"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m codemotion "$@"\n')
    program.chmod(0o755)
    (folder / "gitconfig").write_text("[user]\nname = Reader\nemail = reader@example.org\n")
    return {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | {
        "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "GIT_CONFIG_GLOBAL": str(folder / "gitconfig"),
        "GIT_CONFIG_NOSYSTEM": "1",
    }


def test_the_tutorial_shows_what_happens(tmp_path, tmp_path_factory):
    (tmp_path / "shaders").symlink_to(ROOT / "shaders")
    commands, shown = zip(*steps(), strict=True)
    # The subshell keeps the status for a following `echo $?`.
    script = "".join(f'{c}s=$?; echo "{SEPARATOR}$s"; (exit $s)\n' for c in commands)
    printed = subprocess.run(
        ["sh", "-c", f"exec 2>&1\n{script}"],
        cwd=tmp_path,
        env=environment(tmp_path_factory.mktemp("bin")),
        stdout=subprocess.PIPE,
        text=True,
    ).stdout
    results = re.findall(rf"(.*?){SEPARATOR}(\d+)\n", printed, re.DOTALL)
    assert len(results) == len(commands) > 10
    for command, expected, (output, status), following in zip(
        commands, shown, results, [*commands[1:], ""], strict=True
    ):
        pattern = r"(?:.*\n)*".join(map(re.escape, expected.split("...\n")))
        assert re.fullmatch(pattern, output), f"{command}{output}"
        assert status == "0" or following == "echo $?\n", command
