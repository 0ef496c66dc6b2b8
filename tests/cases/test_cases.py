"""Inputs that are easy to get wrong.

Each folder with a `case.json` is a case. It is copied, and run through the command line. The keys:

kind            `rewrite`: optimize the folder, then link and draw both versions.
                `check`: expect the exit status `status`.
                `verify`: `old.*` and `new.*` must not be called the same.
right           What the right outcome is, in words.
args            More arguments for the command.
host_prepends   Text that the host puts before each shader.
version         The version that the host compiles as.
edit            A user's `[old, new]` replacement in the text.
uniforms        Values to draw with.
moves           Something must move.
never           A pattern that no file may hold afterwards.
never_says      Words that must not be printed.
after_optimize  For `check`: the status holds for the rewrite too.
"""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from bench.harness.canvas import open_canvas
from bench.harness.hosting import Setting
from bench.harness.rewrites import check_rewrite
from codemotion.cli import main
from tests.support import glslang
from tests.support.small_project import contents, make, optimize, run

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("*/case.json"))


def rewrite(
    request,
    args=(),
    moves=False,
    never=None,
    never_says=None,
    host_prepends="",
    version=None,
    edit=None,
    uniforms=None,
):
    before = contents("case")
    printed = optimize("case", "--in-place", "--format", "json", *args)
    after = contents("case")
    if moves:
        assert json.loads(printed.stdout)["summary"]["gain_from_motion"] > 0, printed.stderr
    if never_says:
        assert never_says not in printed.output
    if never:
        assert not any(re.search(never, text) for text in after.values()), after
    if edit:
        assert all(any(edit[0] in text for text in files.values()) for files in (before, after))
    glslang.require()
    setting = Setting(version, host_prepends, edits=(tuple(edit),) if edit else ())
    with open_canvas(request.getfixturevalue("driver")) as canvas:
        for pair in _pairs(before):
            old, new = (setting.stages(files, *pair) for files in (before, after))
            assert check_rewrite(canvas, old, new, uniforms or {}, range(4)), "too little is drawn"


def check(request, status, args=(), after_optimize=False):
    if after_optimize:
        run("check", "case", *args, status=status)
        optimize("case", "--in-place", *args)
    run("check", "case", *args, status=status)


def verify(request, args=()):
    paths = [
        str(path) for side in ("old", "new") for path in sorted(Path("case").glob(f"{side}.*"))
    ]
    command = ["verify", *paths, "--format", "json", *args]
    printed = CliRunner().invoke(main, command, catch_exceptions=False)
    # A refusal to read the files prints no JSON, and so does not pass for a doubt.
    assert json.loads(printed.stdout)["verdict"] in ("different", "inconclusive"), printed.output
    assert printed.exit_code != 0


KINDS = {"rewrite": rewrite, "check": check, "verify": verify}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_case(folder, request, tmp_path, monkeypatch):
    files = contents(folder)
    case = json.loads(files.pop("case.json"))
    monkeypatch.chdir(tmp_path)
    make({f"case/{name}": text for name, text in files.items()})
    kind, right = case.pop("kind"), case.pop("right")
    request.node.add_report_section("call", "what is right", right)
    KINDS[kind](request, **case)


def _pairs(files):
    """Each fragment shader with the one vertex shader, or else each file that holds both."""
    vertices = [name for name in files if name.endswith(".vert")]
    if vertices:
        (vertex,) = vertices
        pairs = [(vertex, name) for name in files if name.endswith(".frag")]
    else:
        pairs = [(name, name) for name, text in files.items() if "VERTEX" in text]
    assert pairs
    return pairs
