"""Moved code is never less precise than it was in GLSL ES."""

import pytest

import codemotion
from tests.support.glsl_pairs import VERTEX, in_version

COPIED = "= 1.0 / highpSize;"


def moved(declared, body, default="mediump", version="100"):
    text = f"{declared}\nuniform sampler2D image;\nvoid main()\n{{\n    {body}\n}}\n"
    if version == "100":
        pair = f"#version 100\n{VERTEX}", f"#version 100\nprecision {default} float;\n{text}"
    else:
        pair = in_version(VERTEX, version), in_version(text, version).replace("highp", default, 1)
    result = codemotion.optimize(*pair)
    assert not result.warnings
    assert result.evidence.proved
    return result


@pytest.mark.parametrize("dividend", ["gl_FragCoord.xy", "vec2(textureSize(image, 0))"])
def test_what_is_built_in_may_be_highp_with_no_word_for_it(dividend):
    body = f"gl_FragColor = texture2D(image, {dividend} / size);"
    result = moved("uniform vec2 size;", body, version="300 es")
    assert COPIED in result.vertex
    assert "in highp vec2 invSize;" in result.fragment


@pytest.mark.parametrize(
    ("declared", "size", "copy"),
    [
        ("struct S { mediump vec2 size; };\nuniform S s;", "s.size", "highpSSize"),
        ("struct S { lowp vec2 size; };\nuniform S s[2];", "s[1].size", "highpS1Size"),
        ("uniform mediump vec2 sizes[2];", "sizes[1]", "highpSizes1"),
    ],
)
def test_a_coarse_part_of_a_uniform_is_copied(declared, size, copy):
    body = f"gl_FragColor = texture2D(image, uv * uv / {size});"
    vertex = moved(f"{declared}\nvarying vec2 uv;", body, "highp").vertex
    assert f"{copy} = {size};" in vertex
    assert f"= 1.0 / {copy};" in vertex


def test_a_precise_member_is_not():
    declared = "struct S { vec2 size; lowp float other; };\nuniform S s;\nvarying vec2 uv;"
    body = "gl_FragColor = texture2D(image, uv * uv / s.size);"
    assert "= 1.0 / s.size;" in moved(declared, body, "highp").vertex


@pytest.mark.parametrize(
    ("precise", "is_copied"),
    [("cell / size", True), ("cell * (1.0 / copy)", True), ("cell * (1.0 * texel)", False)],
)
def test_the_authors_coarse_reciprocal_does_not_serve_for_a_precise_one(precise, is_copied):
    body = f"""vec2 texel = 1.0 / size;
    highp vec2 cell = uv * uv, copy = size;
    vec4 centre = texture2D(image, {precise});
    gl_FragColor = centre * texture2D(image, uv + texel * centre.a);"""
    vertex = moved("uniform vec2 size;\nvarying highp vec2 uv;", body).vertex
    assert ("1.0 / size;" not in vertex) is is_copied
    assert "1.0 / " in vertex


@pytest.mark.parametrize(
    ("declared", "coarse", "precise"),
    [
        ("", "sin(k)", "sin(h)"),
        ("float inverse() { return 1.0 / k; }", "inverse()", "uv.x * uv.y / k"),
        ("lowp float pulse(highp float s) { return sin(s); }", "pulse(h)", "sin(h)"),
        ("highp float pulse(mediump float s) { return sin(s); }", "pulse(h)", "sin(h)"),
        ("const mediump float A = 1.7;", "sin(k * A)", "sin(h * A)"),
        ("uniform float w[2]; const int I = 1;", "1.0 / w[I]", "uv.x * uv.y / w[I]"),
    ],
)
def test_nor_does_any_other_coarse_text(declared, coarse, precise):
    body = f"""highp float h = k;
    float shade = {coarse};
    vec4 centre = texture2D(image, vec2(uv.x * uv.x, {precise}));
    gl_FragColor = centre * texture2D(image, vec2(shade, centre.a));"""
    vertex = moved(f"uniform float k;\nvarying highp vec2 uv;\n{declared}", body).vertex
    assert f"= {coarse};" not in vertex


@pytest.mark.parametrize(
    ("factor", "is_gathered"),
    [
        ("/ max(knee, 0.0001)", False),
        ("* pow(max(knee, 0.01), -2.0)", False),
        ("/ max(knee, 0.5)", True),
    ],
)
def test_a_factor_must_fit_a_half_float_at_the_least_divisor(factor, is_gathered):
    body = f"gl_FragColor = texture2D(image, uv) {factor} * gain;"
    result = moved("uniform float knee, gain;\nvarying vec2 uv;", body)
    assert ("gain" in result.vertex) is is_gathered


def test_no_carrier_is_left_unwritten_for_a_host_that_puts_a_desktop_version_in_front():
    fragment = """precision mediump float;
uniform sampler2D image;
struct Blur { vec2 step; int radius; };
uniform Blur blur;
varying vec2 uv;
void main() { gl_FragColor = texture2D(image, uv + blur.step); }
"""
    assert not codemotion.optimize(VERTEX, fragment).changed
    assert codemotion.optimize(*(f"#version 100\n{each}" for each in (VERTEX, fragment))).changed
