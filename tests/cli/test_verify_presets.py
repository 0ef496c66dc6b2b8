"""`verify` on whole presets, and their page in the report."""

import json
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.browser import Document
from tests.support.presets import COPY, DIVIDED, ON_CENTRES, blur, preset, run, shader, write

ORIGINAL = preset("blur.glsl", "divided.glsl", keys=ON_CENTRES)


@pytest.fixture(autouse=True)
def _files(driver, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"a.glslp": ORIGINAL, "blur.glsl": blur(), "divided.glsl": DIVIDED, "copy.glsl": COPY})


def verify(first, second):
    outcome = run(f"verify {first} {second} --format json")
    return outcome.exit_code, json.loads(outcome.stdout)


def test_a_rewrite_is_proved_and_drawn():
    write({"divided.glsl": shader("texture2D(Texture, uv) * 0.9 * sin(3.0 * uv.x + 6.0 * uv.y)")})
    assert run("optimize a.glslp -o out -j1 --target generic").exit_code == 0
    status, report = verify("a.glslp", "out/a.glslp")
    assert (status, report["proof"]["kind"], len(report["passes"])) == (0, "proved", 2)
    assert "pass0 blur.glsl: proved" in run("verify a.glslp out/a.glslp").stdout
    # The merged taps are wrong for a preset that does not filter them.
    for name in ("a.glslp", "out/a.glslp"):
        Path(name).write_text(ORIGINAL.replace("true", "false"))
    assert verify("a.glslp", "out/a.glslp")[0] == 1


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (ORIGINAL + "GAIN = 1.2\n", 1),
        (ORIGINAL + "wrap_mode0 = repeat\n", 1),
        (ORIGINAL + "filter_linear1 = false\n", 1),
        (ORIGINAL.replace("1.0", "2.0"), 1),
        (preset("blur.glsl", keys=ON_CENTRES), 1),
        (preset("blur.glsl", "copy.glsl", "divided.glsl", keys=ON_CENTRES), 0),
    ],
    ids=["value", "wrap", "filter", "scale", "missing pass", "harmless pass"],
)
def test_any_two_presets_are_drawn(text, status):
    write({"b.glslp": text})
    found, report = verify("a.glslp", "b.glslp")
    assert (found, bool(report["image"])) == (status, bool(status))
    assert status or report["proof"]["kind"] == "sampled"


def test_a_difference_too_small_to_draw_is_found_in_its_pass():
    write(
        {
            "b.glslp": ORIGINAL.replace("divided", "near"),
            "near.glsl": DIVIDED.replace("0.1 +", "0.102 +"),
        }
    )
    status, report = verify("a.glslp", "b.glslp")
    assert (status, report["message"][:9]) == (1, "in pass1:")


@pytest.mark.parametrize(("coordinate", "status"), [("TexCoord.xy", 0), ("TexCoord.xy * 1.001", 1)])
def test_only_the_varyings_that_a_pass_reads_must_stay(coordinate, status):
    spare = COPY.replace("vec2 uv;", "vec2 uv, spare;", 1).replace("uv =", "spare = uv =")
    write({"spare.glsl": spare, "b.glslp": preset("spare.glsl"), "c.glslp": preset("c.glsl")})
    write({"c.glsl": shader("texture2D(Texture, uv)", coordinate=coordinate)})
    assert verify("b.glslp", "c.glslp")[0] == status


def test_flat_pictures_are_no_evidence():
    write({"flat.glsl": shader("vec4(0.5)"), "b.glslp": preset("flat.glsl")})
    write({"c.glslp": preset("copy.glsl", "flat.glsl")})
    assert verify("b.glslp", "c.glslp")[1]["verdict"] == "inconclusive"


def pictures(page):
    images = {each["alt"]: each["src"].partition(",")[2] for each in reversed(page.all("img"))}
    return {alt: np.asarray(Image.open(BytesIO(b64decode(data)))) for alt, data in images.items()}


@pytest.mark.parametrize(("path", "scale"), [("<b>.glslp", 3), ("lcd.glsl", 4)])
def test_the_report_shows_a_grid_at_the_presets_own_scale(path, scale):
    grid = "texture2D(Texture, uv + texel * 0.1) * step(0.3, fract(uv.x * TextureSize.x))"
    keys = "scale_type0 = source\nscale0 = 3\n"
    write({"lcd.glsl": shader(grid), "<b>.glslp": preset("lcd.glsl", "copy.glsl", keys=keys)})
    assert run(f"optimize {path} --host retroarch --report page.html").exit_code == 0
    page = Document(Path("page.html").read_text())
    shown = pictures(page)
    whole, detail = shown["The rewrite's picture"], shown["The same detail of the rewrite's"]
    assert (whole.shape, detail.shape) == ((120 * scale, 160 * scale, 3), (60, 80, 3))
    assert not whole[:, ::scale].any()
    assert np.array_equal(whole[1::scale, 1::scale], shown["A test image"])
    assert not shown["Their difference"].any()
    assert path in page.text
    assert len([each for each in page.all("path") if "class" in each]) == (3 if scale == 3 else 0)
