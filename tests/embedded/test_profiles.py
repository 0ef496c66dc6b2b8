"""The host profiles. Those for the web are judged by their own libraries, in a browser."""

import base64
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import browser, npm
from tests.support.host_code import FLAT_FRAGMENT, VERTEX, assert_same_picture, partners, report
from tests.support.small_project import contents, make, optimize

PAGES = Path(__file__).parent / "pages"


def drawn(html):
    document, _ = browser.load(html, Path.cwd(), webgl=True)
    (body,) = document.all("body")
    assert "data-error" not in body, body["data-error"]
    data = base64.b64decode(body["data-picture"].partition(",")[2])
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB")).astype(int)


def quarters(picture):
    return [quarter for half in np.split(picture, 2) for quarter in np.split(half, 2, axis=1)]


@pytest.mark.parametrize(
    ("host", "package", "old", "new"),
    [
        ("pixi", "pixi.js", "vertex: defaultFilterVert", "vertex: `@`"),
        (
            "three",
            "three",
            "uniforms,\n      fragmentShader",
            "uniforms, vertexShader: `@`, fragmentShader",
        ),
    ],
    ids=["pixi", "three"],
)
def test_a_page_draws_the_same(host, package, old, new):
    """Three of its four shaders gain as they are. The last needs the private vertex shader."""
    Path("node_modules").symlink_to(npm.package(package).parent)
    original = (PAGES / f"{host}.html").read_text()
    make({"index.html": original})
    shown = optimize("index.html", "--host", host, "--in-place").stdout
    assert "helped: 3 " in shown
    assert "change index.html:" in shown.partition("private vertex shader")[2]

    found = report("index.html", "--host", host, "--in-place", "--assume=new-vertex-program")
    (private,) = (each["path"] for each in found["files"] if each["new"])
    page = Path("index.html").read_text()
    assert page.count(old) == 1
    page = page.replace(old, new.replace("@", Path(private).read_text()))

    before, after = drawn(original), drawn(page)
    assert all(quarter.std() > 10 for quarter in quarters(before))
    assert np.abs(before - after).max() <= 1


def test_pixi_leaves_a_program_with_its_own_precision_alone():
    fragment = FLAT_FRAGMENT.replace("precision highp float;", "")
    code = f"GlProgram.from({{vertex: `{VERTEX}`, fragment: `{fragment}`, @}});"
    make(
        {
            "a.js": code.replace("@", "name: 'a'"),
            "b.js": code.replace("@", "preferredFragmentPrecision"),
        }
    )
    found = report(".", "--host=pixi")
    assert [each["path"] for each in found["files"] if each["changed"]] == ["a.js"]
    assert "does not cover 'preferredFragmentPrecision'" in found["problems"][0]["message"]


def gpuimage_shader(*varyings):
    declared = "".join(f"varying highp vec2 {name};\n" for name in varyings)
    taps = " + ".join(f"texture2D(picture, {name} * 0.5 + 0.25)" for name in varyings)
    return f"uniform sampler2D picture;\n{declared}void main() {{ gl_FragColor = {taps}; }}\n"


ONE, TWO = ["textureCoordinate"], ["textureCoordinate", "textureCoordinate2"]


def test_gpuimage_binds_as_its_initializers_do():
    def vertex(names):
        written = "".join(f"{name} = position.xy; " for name in names)
        declared = "".join(f"varying vec2 {name};\n" for name in names)
        declared += "attribute vec4 position;\n"
        return f"{declared}void main() {{ {written}gl_Position = position; }}"

    make({"OneInput.vsh": vertex(ONE), "TwoInput.vsh": vertex(TWO)})
    make({"NearbyTexelSampling.vsh": vertex(ONE), "Unbound.fsh": gpuimage_shader(*TWO)})
    make(dict.fromkeys(["A_GLES.fsh", "B.fsh", "C.fsh"], gpuimage_shader(*ONE)))
    code = """
        class A: BasicOperation { init() { super.init(fragmentShader:AFragmentShader) } }
        class B: TextureSamplingOperation { init() { super.init(fragmentShader:BFragmentShader) } }
        let c = BasicOperation(fragmentShader:CFragmentShader, numberOfInputs:2)"""
    make({"Operations.swift": code})
    assert partners(".", "--host=gpuimage") == {
        "A_GLES.fsh": ["OneInput.vsh"],
        "B.fsh": ["NearbyTexelSampling.vsh"],
        "C.fsh": ["TwoInput.vsh"],
        "Unbound.fsh": ["TwoInput.vsh"],
    }


def test_a_gpuimage_application_is_offered_a_private_vertex_shader():
    files = {
        "App.swift": f"let f = BasicOperation(fragmentShader: {json.dumps(gpuimage_shader(*ONE))})"
    }
    make(files)
    assert "App.swift:1: change App.swift:1:40" in optimize(".", "--host=gpuimage", "-i").stdout
    assert contents() == files
    shown = optimize(".", "--host=gpuimage", "-i", "--assume=new-vertex-program").stdout
    assert "give App.codemotion.vert as the vertex shader in place of the default one" in shown
    assert "* 0.5" in contents()["App.codemotion.vert"]


ENGINE = """version = 1
embedded = true

[[preamble]]
stage = "vertex"
text = "#version 100\\nattribute vec2 corner;"

[[preamble]]
stage = "fragment"
text = "#version 100\\nprecision highp float;\\nuniform vec2 texel;"

[[call]]
name = "Effect"
vertex = 0
default-vertex = "QUAD"
"""


@pytest.mark.usefixtures("driver")
def test_an_engine_needs_only_a_profile():
    heads = (
        "#version 100\nattribute vec2 corner;",
        "#version 100\nprecision highp float;\nuniform vec2 texel;",
    )
    vertex = VERTEX.replace("attribute vec2 corner;", "")
    fragment = re.sub("precision.*|uniform vec2 texel;", "", FLAT_FRAGMENT)
    make(
        {
            "engine.toml": ENGINE,
            "core.py": f'QUAD = """{vertex}"""',
            "blur.py": f'Effect(None, """{fragment}""")',
        }
    )
    optimize(".", "--host=engine.toml", "--in-place")
    new = [contents()[name].split('"""')[1] for name in ("core.py", "blur.py")]
    assert "- texel" in new[0]
    assert_same_picture(*(map(str.__add__, heads, each) for each in ((vertex, fragment), new)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[preamble]]\ntext = ''", "needs stage"),
        ("[[call]]\nname = 'a'\ndefault = 'b'", "unknown key 'default'"),
        ("call = 1", "headed [[call]]"),
        ("macro-names = '('", "regular expression"),
        ("[vertex-shaders]\na = 1", "'a' must be a string"),
    ],
)
def test_a_bad_profile_is_refused(text, message):
    make({"engine.toml": f"version = 1\n{text}"})
    assert message in optimize(".", "--host=engine.toml", status=2).stderr
