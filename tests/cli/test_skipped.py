"""Every view says what was skipped and where, and on what evidence the rest was rewritten."""

import json
from pathlib import Path

import pytest

from tests.support.small_project import BOTH, FRAGMENT, make, optimize, run

VERTEX = "attribute vec4 p; varying vec2 uv;\nvoid main() { gl_Position = p; uv = p.xy; }\n"
INVARIANT = "#version 120\n#pragma STDGL invariant(all)\n" + VERTEX
PLAIN = (
    "#version 120\nvarying vec2 uv;\nvoid main() { gl_FragColor = vec4(uv * 2.0 + 1.0, 0, 1); }\n"
)
WHY = "the vertex shader asks for every output to be invariant"
SKIPPED = {"a.vert": INVARIANT, "a.frag": PLAIN}


def test_a_skipped_pair_is_not_called_unchanged():
    make(SKIPPED | {"b.vfp": BOTH})
    summary = optimize(".", "--report", "report.html").stdout
    assert f"skipped:   a.vert + a.frag: a.vert:2:1: {WHY}\n" in summary
    assert "helped: 1   hurt: 0   unchanged: 0   skipped: 1\n" in summary
    page = Path("report.html").read_text()
    assert f"Skipped at a.vert:2:1: {WHY}." in page
    assert "<dt>Unchanged</dt><dd>0</dd>" in page
    assert "0 \u2192 0" not in page
    explained = run("explain", "a.vert", "a.frag").stdout
    assert explained == f"a.vert + a.frag: skipped\n  a.vert:2:1: {WHY}\n"


@pytest.mark.parametrize(
    ("command", "key", "status"),
    [("optimize", "pairs", 0), ("explain", "pairs", 0), ("check", "shaders", 1)],
)
def test_json_has_the_line_at_fault(command, key, status):
    make(SKIPPED)
    (pair,) = json.loads(run(command, ".", "--format", "json", status=status).stdout)[key]
    assert pair["skipped"] == {"reason": WHY, "file": "a.vert", "line": 2, "column": 1}


@pytest.mark.parametrize("files", [SKIPPED, {"a.psh": "ps_1_1\nmov r0, v0\n"}])
def test_check_does_not_pass_what_it_did_not_analyse(files):
    make(files)
    result = run("check", ".", status=1)
    assert "checked: 1 shader skipped." in result.stdout
    assert ": error: skipped: " in result.stderr


def test_a_frozen_assembly_program_is_skipped():
    make({"a.psh": "ps_1_1\nmov r0, v0\n"})
    assert "skipped:   a.psh: a.psh:1:1: ps_1_1 computes in fixed point" in optimize(".").stdout


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text", [FRAGMENT, PLAIN, "// \u753b\u50cf\n" + PLAIN], ids=["arb", "glsl", "kanji"]
)
def test_utf_16_in_a_walk_is_skipped_with_a_warning(text, encoding):
    make(
        {"a.txt": text.encode(encoding), "notes.txt": "Some notes.".encode(encoding), "b.vfp": BOTH}
    )
    warning = "a.txt:1:1: warning: skipped: the file is UTF-16"
    said = optimize(".").stderr
    assert warning in said
    assert "notes.txt" not in said
    assert warning in run("check", ".", status=1).stderr
    assert "UTF-16" in optimize("a.txt", status=2).stderr
