import re
from base64 import b64decode
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from codemotion import gl, optimize, optimize_group
from codemotion.gl.preview import sample_image
from codemotion.report.html import page
from codemotion.report.lanes import lane_map, lanes_named
from codemotion.report.listing import lines_of, side_by_side
from codemotion.report.renders import render_all
from tests.support.browser import Document, load
from tests.support.small_project import BOTH, FRAGMENT, VERTEX, vertex

SHADERS = Path(__file__).parents[2] / "shaders"
HOSTILE = "</td></style></title><script>alert(1)</script><img src=x onerror=alert(1)>\"'&lt;{{7*7}}"
ORANGE = (255, 140, 26)  # the disc in the test image


def gallery(name, **options):
    text = (SHADERS / name).read_text()
    return optimize(text if name.endswith(".vfp") else None, text, **options)


def decoded(uri):
    return np.asarray(Image.open(BytesIO(b64decode(uri.partition(",")[2]))).convert("RGB"), int)


def uses(result):
    return {row.output: " ".join(lane.use for lane in row.lanes) for row in lane_map(result)}


@pytest.fixture
def no_driver(monkeypatch):
    def refuse():
        raise gl.DriverError("cannot open an OpenGL context")

    monkeypatch.setattr(gl, "Driver", refuse)


def test_the_lane_map_tells_old_lanes_from_carriers():
    result = optimize(VERTEX, FRAGMENT)
    assert uses(result) == {
        "result.texcoord[0]": "kept kept kept kept",
        "result.texcoord[1]": "carrier carrier free free",
    }
    assert [step.location.line for step in lane_map(result)[1].lanes[0].steps] == [3]


def test_the_lane_map_shows_outputs_that_were_dropped():
    result = optimize(vertex(0, 5), FRAGMENT, assume="exclusive-pair")
    assert uses(result)["result.texcoord[5]"] == "freed freed freed freed"


@pytest.mark.parametrize(
    ("text", "lanes"),
    [("a = tap1.zw;", {2, 3}), ("tap1", {0, 1, 2, 3}), ("tap10.x", set()), ("my_tap1.x", set())],
)
def test_a_mention_is_a_whole_name(text, lanes):
    assert lanes_named("tap1", text) == lanes


def test_an_edited_line_faces_its_new_form_and_a_moved_one_nothing():
    result = optimize(VERTEX, FRAGMENT)
    old, new = lines_of(result.original.fragment, result.steps), result.rewritten.fragment
    rows = list(side_by_side(old, lines_of(new)))
    facing = [(row.old.number, row.new and row.new.number) for row in rows]
    assert facing == [(1, 1), (2, 2), (3, None), (4, 3), (5, 4), (6, 5), (7, 6)]


@pytest.mark.usefixtures("no_driver")
def test_rewritten_lines_are_numbered_as_in_the_rewritten_file():
    result = optimize(BOTH, BOTH)
    numbered = set(re.findall(r">(\d+)<td[^>]*>([^<]*)", page([result])))
    lines = result.fragment.splitlines()
    assert {(str(number), text) for number, text in enumerate(lines, 1)} <= numbered


@pytest.mark.usefixtures("no_driver")
def test_a_moved_line_links_to_the_vertex_line_that_computes_it():
    html = page([gallery("gaussian7.vfp")])
    links = re.findall(r'href="#(p1-vertex-\d+)">fragment(\.texcoord\[\d\])', html)
    assert len(links) == 6
    for anchor, carrier in links:
        assert f"result{carrier}" in re.search(f'id="{anchor}">.*', html)[0]
    document = Document(html)
    ids = [attributes["id"] for _, attributes in document.elements if "id" in attributes]
    assert all(ids.count(link["href"][1:]) == 1 for link in document.all("a"))
    assert "7 stayed: it depends on a texture lookup" in document.text


@pytest.mark.usefixtures("no_driver")
def test_without_a_driver_a_note_takes_the_place_of_the_pictures():
    document = Document(page([optimize(BOTH, BOTH)]))
    assert "There are no pictures: cannot open an OpenGL context" in document.text
    assert not document.all("img")


def test_no_results_still_make_a_page():
    assert "No fragment program was found" in page([])


@pytest.mark.usefixtures("driver")
def test_the_pictures_are_the_test_image_through_the_filter():
    scipy = pytest.importorskip("scipy.ndimage")
    (render,) = render_all([gallery("gaussian7.vfp")]).by_result
    blurred = scipy.gaussian_filter1d(sample_image(), 1.5, axis=1, radius=3, mode="nearest")
    for picture in (render.before, render.after):
        assert np.abs(decoded(picture) - 255 * blurred[..., :3]).max() < 1
    assert not decoded(render.difference).any()


@pytest.mark.usefixtures("driver")
def test_a_wrong_rewrite_shows_in_the_difference():
    other = BOTH.replace("0.125", "0.13")
    wrong = replace(optimize(BOTH, BOTH), rewritten=optimize(other, other).rewritten)
    (render,) = render_all([wrong]).by_result
    assert render.largest_error > 0.1
    assert decoded(render.difference).max() == 255


@pytest.mark.usefixtures("driver")
def test_made_up_parameters_give_something_to_look_at():
    scaled_twice = (
        "!!ARBfp1.0\nTEMP a, b;\nMOV b, fragment.position;\nMUL a, b, program.env[0];\n"
        "MUL a, a, program.env[1];\nTEX result.color, a, texture[0], 2D;\nEND"
    )
    results = [
        gallery("sobel.fp", assume=["new-vertex-program", "mirrored-parameters"]),
        optimize(VERTEX, scaled_twice),
        gallery(
            "gaussian7.vfp", assume=["linear-filtering", "texel-aligned"], texture_size=(256, 64)
        ),
    ]
    for render in render_all(results).by_result:
        assert decoded(render.before).std(axis=(0, 1)).max() > 30
        assert render.largest_error < 0.01


@pytest.mark.usefixtures("driver")
@pytest.mark.parametrize("dark", [False, True])
def test_chromium_draws_the_page_with_its_pictures(tmp_path, dark):
    document, shot = load(page([gallery("gaussian7.vfp")]), tmp_path, dark=dark)
    assert "21 → 14" in document.text
    assert np.median(shot) < 50 if dark else np.median(shot) > 200
    assert (np.abs(shot.astype(int) - ORANGE).max(axis=-1) < 4).sum() > 2 * 1500
    addresses = [
        v for _, each in document.elements for k, v in each.items() if k in ("src", "href")
    ]
    assert all(address.startswith(("data:", "#")) for address in addresses)
    assert not re.search(r"url\(|@import", document.text)


@pytest.mark.usefixtures("no_driver")
def test_shader_text_and_file_names_stay_text(tmp_path):
    comment = b"# " + HOSTILE.encode() + b" caf\xe9 \x1b[2J \xe2\x80\xae\nTEMP a"
    name = f"{HOSTILE}\udcff.vfp"
    # The unwritten temporary brings a warning, which quotes its line.
    text = BOTH.replace("a, b;\nEND", f"a, c; # {HOSTILE}\nEND").replace("TEMP a,", "TEMP a, c,")
    results = optimize_group({name: text.encode().replace(b"TEMP a", comment)}, [(name, name)])
    result = replace(results[0], vertex=None, fragment="")
    assert result.warnings
    document, _ = load(page([result]), tmp_path)
    assert f"{HOSTILE}?.vfp" in document.text
    assert f"# {HOSTILE} caf? ?[2J ?" in document.text
    assert not document.all("script") + document.all("img")
    assert not [key for _, each in document.elements for key in each if key.startswith("on")]


@pytest.mark.usefixtures("no_driver")
def test_a_long_list_starts_folded_with_the_largest_gain_first():
    results = [gallery("saxpy.fp")] * 30 + [optimize(BOTH, BOTH)] * 29 + [gallery("gaussian7.vfp")]
    html = page(results)
    assert Document(html).all("details") == [{"class": "pair"}] * 60
    assert re.findall(r'class="body" id="(\w+)"', html)[:2] == ["p60", "p31"]
    assert len(html) < 500_000
