"""One file for both stages, cut at markers or compiled twice with a macro."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.host_code import FLAT_FRAGMENT, FRAGMENT, VERTEX, assert_same_picture
from tests.support.presets import DIVIDED
from tests.support.small_project import contents, make, optimize, run

VERSION = "#version 120\n"
MARKER = re.compile(r"^#(?:shader|type|pragma stage).*\n", re.MULTILINE)


def cut(text):
    shared, *stages = MARKER.split(text)
    return tuple(shared + each for each in stages)


def defining(*names):
    def stage(text, name):
        command = ["gcc", "-E", "-P", f"-D{name}", "-"]
        return subprocess.run(
            command, input=text, text=True, capture_output=True, check=True
        ).stdout

    return lambda text: tuple(stage(text, name) for name in names)


FILES = {
    "shader": (f"#shader vertex\n{VERSION}{VERTEX}\n#shader fragment\n{VERSION}{FRAGMENT}\n", cut),
    "type": (f"// Taps\n#type vertex\n{VERTEX}\n\n#type pixel\n{FRAGMENT}\n", cut),
    "pragma": (
        f"{VERSION}uniform vec2 texel;\n#pragma stage vertex\n{VERTEX}\n#pragma stage fragment\n"
        + FRAGMENT.replace("uniform vec2 texel;\n", ""),
        cut,
    ),
    "own versions": (
        f"{VERSION}#pragma stage : vert\n{VERTEX}\n{VERSION}#pragma stage : frag\n{FRAGMENT}\n",
        lambda text: tuple(VERSION + each for each in MARKER.sub("", text).split(VERSION)[1:]),
    ),
    "two macros": (
        f"#ifdef VERTEX_SHADER\n{VERTEX}\n#endif\n#ifdef FRAGMENT_SHADER\n{FRAGMENT}\n#endif\n",
        defining("VERTEX_SHADER", "FRAGMENT_SHADER"),
    ),
    "one macro": (
        f"#if defined(COMPILING_VS)\n{VERTEX}\n#else\n{FRAGMENT}\n#endif\n",
        defining("COMPILING_VS", "COMPILING_FS"),
    ),
}


@pytest.mark.usefixtures("driver")
@pytest.mark.parametrize("kind", FILES)
def test_the_stages_that_the_host_gets_draw_the_same(kind):
    text, stages_of = FILES[kind]
    make({"old/a.glsl": text})
    found = json.loads(optimize("old", "-o", "new", "--format=json").stdout)
    assert found["problems"] == []
    assert found["summary"]["gain_from_motion"] > 0
    assert_same_picture(stages_of(text), stages_of(Path("new/a.glsl").read_text()))
    run("verify", "old/a.glsl", "new/a.glsl")
    optimize("new", "--check")


def test_a_geometry_stage_is_refused_where_it_stands():
    text = FILES["type"][0].replace("#type pixel", "#type geometry\nvoid main() {}\n#type pixel")
    make({"a.glsl": text})
    assert (
        "a.glsl:11:1: error: only a file with one vertex"
        in optimize("a.glsl", "-i", status=2).stderr
    )
    assert contents() == {"a.glsl": text}


def test_a_lone_shader_that_tests_a_stage_macro_is_still_one_stage():
    make({"a.vert": VERTEX, "a.frag": f"#ifdef VERTEX_SHADER\n#define UP 1\n#endif\n{FRAGMENT}"})
    assert json.loads(optimize(".", "--format=json").stdout)["pairs"][0]["vertex"] == "a.vert"


def test_markers_within_retroarchs_sections_are_left_over():
    text = DIVIDED.replace("#if defined", "#pragma stage vertex\n#if defined")
    make({"a.glsl": text.replace("#elif", "#pragma stage fragment\n#elif")})
    assert "helped: 1" in run("optimize", "a.glsl", "--host=retroarch", "--target=generic").output


def test_a_run_on_plain_files_loads_none_of_the_machinery():
    make({"a.vert": VERTEX, "a.frag": FLAT_FRAGMENT})
    command = [sys.executable, "-Ximporttime", "-m", "codemotion", "optimize", ".", "--in-place"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert contents()["a.vert"] != VERTEX
    assert re.findall(r"codemotion\.embedded\.(\w+)", done.stderr) == ["grammars"]
