"""`codemotion run` draws what the real RetroArch draws."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bench.retroarch_host import FRAMES, matching_share, screenshot, source_picture
from tests.support.display import virtual_display
from tests.support.driver import unavailable
from tests.support.retroarch_shaders import COPY, GAIN, shader
from tests.support.small_project import contents, make, run

SIZE = (450, 330)
SHADERS = {
    "copy.glsl": COPY,
    "gain.glsl": GAIN,
    "place.glsl": shader(
        "vec4(fract(gl_FragCoord.xy / 64.0), texture2D(Texture, 1.2 * uv - 0.05).g, 1.0)"
    ),
    "sizes.glsl": shader(
        "vec4(fract(uv * (TextureSize + InputSize) / 7.0), fract(uv.x * OutputSize.y), 1.0)"
        " * 0.5 + texture2D(Texture, uv) * 0.5"
    ),
    "bright.glsl": shader("4.0 * texture2D(Texture, uv) - 1.0"),
    "trail.glsl": shader(
        "0.2 * texture2D(Texture, uv) + 0.7 * texture2D(FeedbackTexture, uv + 0.02)"
        " + 0.05 * float(FrameCount)",
        "uniform sampler2D FeedbackTexture;",
    ),
    "history.glsl": shader(
        "vec4(texture2D(Texture, uv).r, texture2D(Prev3Texture, uv).g,"
        " texture2D(Prev4Texture, uv).b, 1.0)",
        "uniform sampler2D Prev3Texture, Prev4Texture;",
    ),
    # PassPrev2 and First are one pass, so RetroArch binds only the former.
    "names.glsl": shader(
        "vec4(texture2D(OrigTexture, other).r, texture2D(FirstTexture, uv).g * 0.3,"
        " texture2D(PassPrev2Texture, uv).b * 0.2 + texture2D(Unknown, uv).r * 0.5, 1.0)",
        "#ifdef First_ALIAS\nuniform sampler2D OrigTexture, FirstTexture;\n#endif\n"
        "uniform sampler2D PassPrev2Texture, Unknown;",
        "attribute vec2 OrigTexCoord;|other = OrigTexCoord;",
    ),
    "masks.glsl": shader(
        "0.5 * (texture2D(A, other * 3.0) + texture2D(B, other * 90.0))"
        " * textureLod(Texture, uv, 3.0)",
        "uniform sampler2D A, B;",
        "attribute vec2 LUTTexCoord;|other = LUTTexCoord;",
        head="// What stands before the version is dropped.\n#version 130",
    ),
}
PRESETS = {
    "one pass": "shaders = 1\nshader0 = place.glsl\nfilter_linear0 = true\n",
    "scales": "shaders = 3\nshader0 = sizes.glsl\nscale_type_x0 = absolute\nscale_x0 = 333\n"
    "scale_y0 = 1.5\nshader1 = sizes.glsl\nscale_type1 = viewport\nscale1 = 0.7\n"
    "shader2 = place.glsl\nwrap_mode2 = mirrored_repeat\nscale_type2 = source\nscale2 = 0.6\n",
    "formats and names": "shaders = 3\nshader0 = bright.glsl\nfloat_framebuffer0 = true\n"
    "alias0 = First\nshader1 = gain.glsl\nfilter_linear1 = true\nsrgb_framebuffer1 = true\n"
    "scale_type1 = source\nscale1 = 2\nshader2 = names.glsl\nGAIN = 0.1\nGAIN = 0.9\n",
    "frames": "shaders = 2\nfeedback_pass = 0\nshader0 = trail.glsl\nframe_count_mod0 = 3\n"
    "shader1 = history.glsl\n",
    "textures": "shaders = 2\nshader0 = copy.glsl\nshader1 = masks.glsl\nmipmap_input1 = true\n"
    'textures = "A;B"\nA = lut.png\nA_linear = false\nA_wrap_mode = repeat\n'
    "B = lut.png\nB_mipmap = true\nB_wrap_mode = mirrored_repeat\n",
    "references": "#reference sub\\mid.glslp\r\nGAIN=0.1\r\n",
}


@pytest.fixture(scope="module")
def display():
    if not shutil.which("retroarch"):
        unavailable("retroarch is not on PATH")
    with virtual_display() as name:
        yield name


@pytest.fixture(autouse=True)
def _files(_in_an_empty_folder):
    make(SHADERS | {"base.glslp": "shaders = 1\nshader0 = gain.glsl\nGAIN = 0.3\n"})
    make({"sub/mid.glslp": '#reference "../base.glslp"\nGAIN = "0.8"\n'})
    source_picture().save("in.png")
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (12, 20, 3), np.uint8)).save(
        "lut.png"
    )


def drawn(preset, *options):
    run("run", preset, "in.png", "-o", "out.png", *options)
    return np.asarray(Image.open("out.png"))


@pytest.mark.parametrize("name", PRESETS)
def test_it_matches_the_screenshot(name, display, driver, monkeypatch):
    make({"a.glslp": PRESETS[name]})
    ours = drawn("a.glslp", "--size", "{}x{}".format(*SIZE), "--frames", str(FRAMES))
    monkeypatch.setenv("DISPLAY", display)
    theirs = screenshot(Path("a.glslp"), SIZE)
    assert theirs.std() > 20
    assert matching_share(ours, theirs) >= 0.99


def test_set_gives_a_parameter_any_value(driver):
    picture = np.asarray(source_picture(), int)
    assert (drawn("base.glslp", "--set", "GAIN=2") == np.minimum(2 * picture, 255)).all()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("base.glslp in.png -o out.png --set GAN=1", "no parameter 'GAN'; did you mean 'GAIN'?"),
        ("base.glslp in.png -o out.png --set GAIN=1,2", "takes one number"),
        ("base.glslp in.png -o out.png --set GAIN=nan", "must be finite"),
        ("base.glslp in.png -o out.png --size 0x10", "a width and a height"),
        ("base.glslp in.png -o out.png --size 900000x900000", "no room"),
        ("base.glslp in.png -o out.png --steps 2", "takes only --size"),
        ("base.glslp in.png -o out.gif", "must end in"),
        ("box in.png -o out.png --frames 2", "are for presets"),
        ("gone.glslp in.png -o out.png", "gone.glslp: error: No such file"),
        ("textures.glslp in.png -o lut.png", "a file of the preset"),
        ("no-picture.glslp in.png -o out.png", "cannot read the texture copy.glsl"),
        ("broken.glslp in.png -o out.png", "broken.glsl:14:1: error: the driver refuses"),
    ],
)
def test_a_fault_gets_a_message_and_writes_nothing(line, message, driver):
    make({"textures.glslp": PRESETS["textures"]})
    make({"no-picture.glslp": PRESETS["textures"].replace("lut.png", "copy.glsl")})
    make({"broken.glsl": shader("nothing", head="// A title\n#version 120")})
    make({"broken.glslp": "shaders = 1\nshader0 = broken.glsl\nalias0 = A\n"})
    before = contents()
    assert message in run("run", *line.split(), status=2).output
    assert contents() == before
