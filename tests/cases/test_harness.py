"""The harness that judges the cases does catch wrong rewrites."""

import pytest

from bench.harness.canvas import open_canvas
from bench.harness.hosting import Setting
from bench.harness.rewrites import WrongRewriteError, check_rewrite
from tests.support import glslang
from tests.support.glsl_pairs import VERTEX, fragment

TAP = "gl_FragColor = texture2D(image, uv{});"
ES = Setting("100", fragment_prepends="precision mediump float;\n")


def check(driver, old, new, setting=Setting(), new_vertex=VERTEX):  # noqa: B008 (it is frozen)
    glslang.require()
    original = setting.stages({"v": VERTEX, "f": fragment(old)}, "v", "f")
    rewrite = setting.stages({"v": new_vertex, "f": fragment(new)}, "v", "f")
    with open_canvas(driver) as canvas:
        return check_rewrite(canvas, original, rewrite, setting.uniforms, range(2))


@pytest.mark.parametrize("setting", [Setting(), ES], ids=["desktop", "es"])
def test_a_tap_may_be_regrouped_but_not_moved(driver, setting):
    assert check(
        driver, TAP.format(" + texel * 3.0"), TAP.format(" + texel + 2.0 * texel"), setting
    )
    with pytest.raises(WrongRewriteError, match="pixels are off"):
        check(driver, TAP.format(""), TAP.format(" + 0.001"), setting)


@pytest.mark.parametrize(
    ("term", "setting"),
    [
        (" + float(amount == 12.0) * 0.3", Setting(uniforms={"amount": 12})),
        ("\n#ifdef WIDE\n + 0.3\n#endif\n", Setting(prepends="#define WIDE\n")),
        (" + 0.00", Setting(edits=(("0.00", "0.30"),))),
    ],
    ids=["uniform", "macro", "edit"],
)
def test_a_setting_shows_what_the_default_hides(driver, term, setting):
    assert check(driver, TAP.format(term), TAP.format(""))
    with pytest.raises(WrongRewriteError, match="pixels are off"):
        check(driver, TAP.format(term), TAP.format(""), setting)


def test_a_rewrite_must_link(driver):
    body, vertex = TAP.format(" + texel"), f"uniform highp vec2 texel;\n{VERTEX}"
    with pytest.raises(WrongRewriteError, match="glslang refuses"):
        check(driver, body, body, ES, vertex)


@pytest.mark.parametrize("body", ["discard;", "gl_FragColor = vec4(1.0 / (amount - texel.x));"])
def test_a_picture_without_numbers_tells_nothing(driver, body):
    assert not check(driver, body, body, Setting(uniforms={"amount": 1, "texel": 1}))
