"""`codemotion bench` on the user's own inputs. No test depends on how long anything takes."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from codemotion.passes import read_preset, time_graphs
from tests.support.presets import COPY, DIVIDED, ON_CENTRES, blur, preset, run, shader, write

# It draws only where the texture is red, and only with these values, so `drawn` shows the inputs.
PICKY = """#version 330
uniform sampler2D image, other; uniform vec2 limits; uniform mat2 turn; in vec2 uv; out vec4 color;
void main() {
    if (texture(image, uv).r < 0.5 || limits != vec2(7, 8) || turn[1].x != 3.0) discard;
    color = texture(other, uv);
}
"""


@pytest.fixture(autouse=True)
def _files(driver, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keys = ON_CENTRES + "GAIN = 1.5\n"
    write({"picky.frag": PICKY, "blur.glsl": blur(), "copy.glsl": COPY, "divided.glsl": DIVIDED})
    write(
        {"a.glslp": preset("blur.glsl", "divided.glsl", keys=keys), "b.glslp": preset("copy.glsl")}
    )
    pixels = np.zeros((8, 40, 3), np.uint8)
    pixels[:, :10, 0] = 255
    Image.fromarray(pixels).save("quarter.png")


def bench(arguments):
    outcome = run(f"bench {arguments} --rounds 6 --format json")
    assert outcome.exit_code == 0, outcome.stderr
    return json.loads(outcome.stdout)


def test_the_users_inputs_are_used_and_reported():
    given = "picky.frag --size 80x24 --texture image=quarter.png --set turn=1,2,3,4"
    report = bench(f"{given} --set limits=7,8")
    assert (report["size"], report["width"], report["height"]) == (None, 80, 24)
    (pair,) = report["pairs"]
    assert (pair["verdict"], pair["original"]["drawn"]) == ("unchanged", 0.25)
    assert pair["original"]["seconds"] > 0
    assert pair["time"] is pair["picture"] is None  # as in the released format
    inputs = pair["inputs"]["before"]
    assert inputs["values"] == {"limits": [7, 8], "turn": [1, 2, 3, 4]}
    textures = {
        name: (t["contents"], t["size"], t["format"]) for name, t in inputs["textures"].items()
    }
    assert textures == {
        "image": ("quarter.png", [40, 8], "rgba8"),
        "other": ("noise", [40, 8], "float"),
    }
    assert bench(given)["pairs"][0]["original"]["drawn"] == 0
    assert "limits     7, 8\n" in run(f"bench {given} --set limits=7,8 --rounds 6").stdout
    assert "takes 2 numbers, not 3" in run(f"bench {given} --set limits=1,2,3").stderr


def test_set_does_not_change_the_rewrite():
    plain, changed = (
        bench(f"divided.glsl --host retroarch --size 16 {more}")["pairs"][0]
        for more in ("", "--set GAIN=2")
    )
    assert plain["instructions"] == changed["instructions"]
    assert [each["inputs"]["after"]["values"]["GAIN"] for each in (plain, changed)] == [[1], [2]]
    assert "declared constant" in run("bench divided.glsl --const GAIN=1 --set GAIN=2").stderr


def test_a_role_can_be_stated():
    (timed,) = bench("copy.glsl --alone --size 16 --attribute VertexCoord=coordinates")["runs"]
    (subject,) = timed["subjects"]
    assert (subject["drawn"], timed["verdict"], subject["ratio"]) == (0.25, None, None)


def test_a_preset_is_timed_pass_by_pass_beside_its_rewrite():
    report = bench("a.glslp --size 96x54 --texture quarter.png")
    (timed,) = report["runs"]
    assert (report["pairs"], timed["picture"]["verdict"]) == ([], "same")
    for subject in timed["subjects"]:
        first, second = subject["passes"]
        assert (first["inputs"]["size"], second["inputs"]["size"]) == ([40, 8], [96, 54])
        assert first["inputs"]["textures"]["Texture"]["contents"] == "quarter.png"
        assert second["inputs"]["values"]["GAIN"] == [1.5]
        assert subject["seconds"] > max(first["seconds_interval"][0], second["seconds_interval"][0])
    assert [subject["passes"][0]["ratio"] is None for subject in timed["subjects"]] == [True, False]
    (timed,) = bench("b.glslp --input-size 10x8")["runs"]
    assert timed["verdict"] == "unchanged"
    assert timed["subjects"][0]["passes"][0]["inputs"]["size"] == [40, 32]


@pytest.mark.parametrize("baseline", ["b.glslp", "copy.glsl"])
def test_anything_is_timed_against_anything(baseline):
    (timed,) = bench(f"a.glslp --against {baseline} --size 32 --input-size 8 --set GAIN=2")["runs"]
    first, second = timed["subjects"]
    assert (first["name"], second["name"], first["drawn"]) == (baseline, "a.glslp", 1)
    assert second["interval"][0] <= second["ratio"] <= second["interval"][1]
    assert second["passes"][1]["inputs"]["values"]["GAIN"] == [2]


def test_a_chain_is_its_files_in_order():
    text = "uniform sampler2D t; uniform float k; varying vec2 uv;\n"
    Path("a.frag").write_text(
        text + "void main() { gl_FragColor = k * texture2D(t, uv * 0.5 + 0.1); }"
    )
    (timed,) = bench("--chain a.frag a.frag --size 24x16 --set k=2")["runs"]
    passes = timed["subjects"][-1]["passes"]
    assert [each["inputs"]["textures"]["t"]["contents"] for each in passes] == [
        "the test picture",
        "pass0",
    ]
    assert "input with no name" in run("bench --chain a.frag --texture t=quarter.png").stderr
    outcome = run("bench --chain a.frag")
    assert (outcome.stdout, "has no value" in outcome.stderr) == ("", True)


def test_a_chain_of_retroarchs_shaders_is_drawn_as_a_preset():
    Path("c.glsl").write_text(shader("texture2D(OrigTexture, uv + 1.0 / TextureSize)"))
    (timed,) = bench("--chain c.glsl c.glsl --size 24x16 --input-size 12x8")["runs"]
    inputs = timed["subjects"][-1]["passes"][1]["inputs"]
    assert (inputs["shader"], inputs["values"]["TextureSize"]) == ("c.glsl", [256, 256])
    assert inputs["textures"]["OrigTexture"]["contents"] == "the test picture"


def test_a_baked_parameter_cannot_be_set():
    assert "--keep-parameter GAIN" in run("bench a.glslp --bake-parameters --set GAIN=2").stderr


def test_the_library_times_graphs(driver):
    graphs = [read_preset(name).graph for name in ("a.glslp", "b.glslp")]
    first, second = time_graphs(graphs, np.zeros((8, 8), np.uint8), rounds=6, driver=driver)
    assert (first.ratio, list(first.passes), list(second.passes)) == (
        1,
        ["pass0", "pass1"],
        ["pass0"],
    )


def test_assembly_takes_values_and_textures_by_their_slots():
    text = (
        "!!ARBfp1.0 TEMP t; TEX t, fragment.texcoord, texture[1], 2D; SUB t, t.x, program.env[2];"
    )
    Path("a.fp").write_text(f"{text} KIL t.x; MOV result.color, t; END")
    for level, drawn in ((0.01, 0.25), (2, 0)):
        given = f"--size 40x8 --texture texture[1]=quarter.png --set program.env[2]={level}"
        (subject,) = bench(f"a.fp --alone {given}")["runs"][0]["subjects"]
        assert subject["drawn"] == drawn
        assert subject["inputs"]["values"]["program.env[2]"] == [pytest.approx(level)] * 4
