"""A folder run that is not on a terminal shows signs of life."""

import json
import os
import re
import threading
from pathlib import Path
from queue import Queue
from types import SimpleNamespace

import pytest

from codemotion.cli import common, progress
from tests.support.small_project import BOTH, make, run


@pytest.fixture
def lines(monkeypatch):
    """What is written to standard error's descriptor, with next to no pause between lines."""
    written = Queue()

    def write(descriptor, data):
        written.put((descriptor, data.decode()))

    monkeypatch.setattr(progress, "os", SimpleNamespace(path=os.path, write=write))
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0.01)
    return written


@pytest.mark.parametrize("command", [["optimize"], ["check"], ["explain", "--brief"]])
def test_a_slow_run_prints_lines_and_leaves_the_json_whole(command, lines, monkeypatch):
    load_project, seen = common.load_project, []

    def load_slowly(*arguments, **options):
        seen.append(lines.get(timeout=60))
        return load_project(*arguments, **options)

    monkeypatch.setattr(common, "load_project", load_slowly)
    make({"a.vfp": BOTH})
    before = set(threading.enumerate())
    assert json.loads(run(*command, ".", "--format", "json").stdout)["version"] == 1
    ((descriptor, line),) = seen
    assert descriptor == 2
    assert re.fullmatch(r"codemotion: still running after \d+ s\n", line)
    assert set(threading.enumerate()) <= before


def test_a_line_counts_the_finished_jobs(lines):
    with progress.ProgressDisplay([Path()]) as shown:
        next(shown.counting("abc", 3, "job"))
        while "done" not in (line := lines.get(timeout=60)[1]):
            pass
    assert line.endswith(" s; 1 of 3 jobs done\n")


def test_a_run_on_files_or_a_short_run_is_quiet(lines, monkeypatch):
    make({"a.vfp": BOTH})
    run("optimize", "a.vfp")
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 3600)
    run("optimize", ".")
    assert lines.empty()
