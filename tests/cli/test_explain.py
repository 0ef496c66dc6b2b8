import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from codemotion import optimize
from codemotion.motion.legality.reasons import Reason
from codemotion.motion.placement.work_outcomes import Action
from tests.support.small_project import BOTH, BROKEN, FRAGMENT, VERTEX, contents, make, run

ROOT = Path(__file__).parents[2]
FROM_PARAMETER = FRAGMENT.replace("{0.25, 0.125}", "program.local[0]")


def offers(*arguments):
    (pair,) = json.loads(run("explain", "--format", "json", *arguments).stdout)["pairs"]
    return {" ".join(each["promises"]): each["instructions_saved"] for each in pair["offers"]}


def test_each_line_says_where_it_went_or_why_it_stayed():
    make({"a.vfp": BOTH})
    output = run("explain", "a.vfp").stdout
    assert output.startswith("a.vfp: 4 -> 3 instructions on generic\n")
    assert re.search(r" 7  ADD b.*; +moved to fragment\.texcoord\[1\]\.xy\n", output)
    assert re.search(r"10  MUL .*; +stayed: texture-data\n", output)
    assert re.search(r"interpolators +1 +2 +8\n", output)
    assert contents() == {"a.vfp": BOTH}


def test_steps_that_share_a_line_are_all_noted():
    make({"a.vfp": BOTH.replace("};\n", "}; ")})
    assert "].xy; stayed: lookup\n" in run("explain", "--brief", "a.vfp").stdout


def test_a_promise_is_offered_with_its_gain():
    make({"a.vp": VERTEX, "a.fp": FROM_PARAMETER})
    output = run("explain", "a.vp", "a.fp").stdout
    assert "stayed: fragment-parameter" in output
    assert "with mirrored-parameters: 1 fewer instruction\n" in output
    assert offers(".") == {"mirrored-parameters": 1}
    assert offers(".", "--assume", "mirrored-parameters") == {}


def test_promises_that_work_only_together_are_offered_together():
    sobel = str(ROOT / "shaders/sobel.fp")
    assert offers(sobel) == {"mirrored-parameters new-vertex-program": 8}
    assert offers(sobel, "--assume", "new-vertex-program") == {"mirrored-parameters": 8}


def test_tap_merging_is_offered_with_the_texture_size_that_it_needs():
    path = ROOT / "shaders/gaussian7.vfp"
    text, promises = path.read_text(), ["linear-filtering", "texel-aligned"]
    merged = optimize(text, text, assume=promises, texture_size=(256, 256))
    saved = optimize(text, text).after.instructions - merged.after.instructions
    output = run("explain", str(path)).stdout
    assert f"linear-filtering, texel-aligned and --texture-size 256x256: {saved} fewer" in output
    assert offers(str(path), "--texture-size", "256x256")[" ".join(promises)] == saved
    assert " ".join(promises) not in offers(str(path), "--texture-size", "100x100")
    given = run("explain", str(path), "--assume", ",".join(promises)).stdout
    assert f"with --texture-size 256x256: {saved} fewer" in given


def test_limits_that_are_exceeded_or_now_met_are_marked():
    output = run("explain", "--brief", str(ROOT / "shaders/gaussian25.vfp")).stdout
    assert re.search(r"lookups +25 +25 +24  over by 1\n", output)
    assert re.search(r"instructions +75 +\d+ +72  now fits\n", output)
    assert "What promises would add" not in output


def test_a_bad_file_is_an_error_and_the_rest_is_explained():
    make({"a.vfp": BOTH, "b.vfp": VERTEX + BROKEN})
    result = run("explain", "--brief", ".", status=2)
    assert "a.vfp: 4 -> 3" in result.stdout
    assert "b.vfp:6:" in result.stderr


def test_control_characters_and_undecodable_bytes_do_not_reach_the_terminal():
    make({"a.vfp": BOTH.replace("\n", "\r\n").encode().replace(b"b;", b"b; # \x1b]0;x\x07 \xe9")})
    assert "TEMP a, b; # ?]0;x? ?\n" in run("explain", "--brief", "a.vfp").stdout


@pytest.mark.parametrize(("variable", "is_colored"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(monkeypatch, variable, is_colored):
    make({"a.vfp": BOTH})
    monkeypatch.setenv("NO_COLOR", variable)
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: True, raising=False)
    assert ("\x1b[" in run("explain", "--brief", "a.vfp").stdout) is is_colored


@pytest.mark.parametrize("arguments", [["explain", "a.vfp"], ["verify", "a.vfp", "a.vfp"]])
def test_opengl_and_pillow_are_not_loaded(arguments):
    make({"a.vfp": BOTH})
    script = (
        "import sys; from codemotion.cli import main; main(standalone_mode=False); "
        "print({'codemotion.gl', 'moderngl', 'OpenGL', 'PIL', 'jinja2'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    assert output.endswith("\nset()\n")


def test_the_manual_lists_every_reason_and_action_and_no_other():
    manual = (ROOT / "docs/cli.md").read_text()
    for heading, codes in (("Reasons", Reason), ("Actions", Action)):
        section = manual.split(f"### {heading}\n")[1].split("\n#")[0]
        assert sorted(re.findall(r"^\| `([a-z-]+)` \|", section, re.MULTILINE)) == sorted(codes)
