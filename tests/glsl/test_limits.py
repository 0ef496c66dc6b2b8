"""A rewrite stays within the limits, and deep or long shaders meet stated ones."""

import re

import pytest

import codemotion

VERTEX = """#version 100
attribute vec4 p; varying vec2 uv; {}
void main() {{ gl_Position = p; uv = p.xy; {} }}
"""
FRAGMENT = """#version 100
precision highp float; varying vec2 uv; uniform sampler2D t; {}
void main() {{ gl_FragColor = {}; }}
"""


def taps(count, lookup="texture2D"):
    return " + ".join(f"{lookup}(t, uv + vec2({n}.5, 0.{n}1))" for n in range(count))


@pytest.mark.parametrize(("rows", "moved"), [(120, range(12, 13)), (125, range(2, 7)), (128, [0])])
def test_moved_literals_fit_beside_the_vertex_uniforms(rows, moved):
    vertex = VERTEX.format(f"uniform vec4 k[{rows}];", "gl_Position = k[int(p.x)];")
    result = codemotion.optimize(vertex, FRAGMENT.format("", taps(12)))
    assert result.gain_from_motion in moved
    assert 4 * rows + len(re.findall(r"\d\.\d", result.vertex)) <= 4 * 128


def test_small_moved_uniforms_share_rows():
    names = [f"d{n}" for n in range(4)]
    vertex = VERTEX.format("uniform vec4 k[125];", "gl_Position = k[int(p.x)];")
    lookups = " + ".join(f"texture2D(t, uv + {name})" for name in names)
    result = codemotion.optimize(
        vertex, FRAGMENT.format(f"uniform float {', '.join(names)};", lookups)
    )
    assert (result.gain_from_motion, result.after.vertex_parameters) == (4, 126)


@pytest.mark.parametrize("location", [0, 7, 14])
def test_new_varyings_take_the_free_locations_below_the_limit(location):
    head = "#version 330\n#extension GL_ARB_separate_shader_objects : enable\n"
    head += f"layout(location = {location}) "
    result = codemotion.optimize(
        head + "out vec2 uv; in vec4 p;\nvoid main() { gl_Position = p; uv = p.xy; }\n",
        head
        + "in vec2 uv; uniform sampler2D t; out vec4 o;\n"
        + f"void main() {{ o = {taps(30, 'texture')}; }}\n",
    )
    for text in (result.vertex, result.fragment):
        assert sorted(map(int, re.findall(r"location = (\d+)", text))) == list(range(15))
    assert result.gain_from_motion == 28


@pytest.mark.parametrize("order", [1, -1])
def test_a_partner_keeps_a_row_for_its_window_position(order):
    files = {
        "v": VERTEX.format("", ""),
        "blur": FRAGMENT.format("", taps(16)),
        "dither": FRAGMENT.format("", "texture2D(t, uv) + fract(gl_FragCoord)"),
    }
    results = codemotion.optimize_group(files, [("v", "blur"), ("v", "dither")][::order])
    blur, dither = results[::order]
    assert blur.gain_from_motion >= 12
    assert codemotion.optimize(dither.vertex, dither.fragment).before.interpolators == 8


@pytest.mark.parametrize("is_declared_inside", [False, True])
def test_room_is_left_for_every_switch_at_once(is_declared_inside):
    def optional(text, is_inside=True):
        form = "\n#ifdef WITH_{n}\n" + text + "\n#endif\n" if is_inside else text
        return "".join(form.format(n=n) for n in range(4))

    declared = optional("varying vec4 v{n};", is_declared_inside)
    result = codemotion.optimize(
        VERTEX.format(declared, optional("v{n} = p;")),
        FRAGMENT.format(declared, taps(16) + ";" + optional("gl_FragColor *= v{n};")),
    )
    assert result.gain_from_motion >= 6
    defines = {f"WITH_{n}": True for n in range(4)}
    assert (
        codemotion.optimize(result.vertex, result.fragment, defines=defines).before.interpolators
        == 8
    )


def test_a_long_chain_moves_into_one_varying():
    fragment = FRAGMENT.format("uniform vec2 k, d;", "texture2D(t, q)")
    fragment = fragment.replace("{ gl_", "{ vec2 q = uv;\n" + "q = q * k + d;\n" * 150 + "gl_")
    result = codemotion.optimize(VERTEX.format("", ""), fragment)
    assert result.after.instructions == 1
    assert result.vertex.count("varying") == VERTEX.count("varying") + 1


def call_chain(length, around="{}"):
    functions = "".join(
        f"float f{n + 1}(float x) {{ return {around.format(f'f{n}(x)')}; }}\n"
        for n in range(length)
    )
    return FRAGMENT.format(
        f"\nfloat f0(float x) {{ return x; }}\n{functions}", f"vec4(f{length}(uv.x))"
    )


@pytest.mark.parametrize(
    ("length", "around", "line"), [(5000, "{}", 1336), (60, "- " * 100 + "{}", 42)]
)
def test_calls_nest_only_to_a_stated_limit(length, around, line):
    with pytest.raises(codemotion.ShaderError, match="deeper than the limit of 4,000") as caught:
        codemotion.optimize(VERTEX.format("", ""), call_chain(length, around))
    assert caught.value.line == line


def test_calls_that_nest_almost_to_the_limit_are_followed():
    fragment = call_chain(1300).replace("(uv.x))", "(gl_FragCoord.x), uv * 2.0 + 1.0, 0)")
    assert codemotion.optimize(VERTEX.format("", ""), fragment).gain_from_motion == 1


def unreached(text):
    """No change of one macro takes this branch."""
    return f"\n#if A > 1 && B > 1\n{text}\n#endif\n"


@pytest.mark.parametrize(
    ("declared", "rows"),
    [
        (unreached("varying vec4 w;"), 1),
        (unreached("varying mediump vec4 w[2], x;"), 3),
        ("\n#define N 2\n#define V varying\n#define T vec4" + unreached("V T w[N];"), 2),
        (unreached("varying mat4 w;\n#else\nvarying float w;"), 4),
        (unreached("#define N 3\n#else\n#define N 1") + "varying vec4 w[N];", 3),
        ("\n#ifndef N\n#define N 1\n#endif\nvarying vec4 w[N];", 7),
        ("\n#ifndef T\n#define T float\n#endif\nvarying T w;", 7),
        ("\n#define DECLARE(name) varying vec4 name;" + unreached("DECLARE(w)"), 7),
        (unreached("uniform vec4 w;"), 0),
    ],
)
def test_room_is_left_for_varyings_that_no_configuration_shows(declared, rows):
    result = codemotion.optimize(VERTEX.format(declared, ""), FRAGMENT.format(declared, taps(20)))
    assert result.after.interpolators == 8 - rows
    assert result.changed == (rows < 7)


def test_a_partner_keeps_a_row_for_a_window_position_that_no_configuration_shows():
    files = {
        "v": VERTEX.format("", ""),
        "blur": FRAGMENT.format("", taps(20)),
        "dither": FRAGMENT.format("", "uv.xyxy" + unreached("+ gl_FragCoord")),
    }
    blur, _ = codemotion.optimize_group(files, [("v", "blur"), ("v", "dither")])
    assert blur.after.interpolators == 7


def test_a_location_that_no_configuration_shows_stays_free():
    head = "#version 330\n#extension GL_ARB_separate_shader_objects : enable"
    head += unreached("layout(location = 1) {0} mat2 w;") + "layout(location = 0) {0} vec2 uv;\n"
    result = codemotion.optimize(
        head.format("out") + "in vec4 p; void main() { gl_Position = p; uv = p.xy; }\n",
        head.format("in")
        + f"uniform sampler2D t; out vec4 o; void main() {{ o = {taps(2, 'texture')}; }}\n",
    )
    assert sorted(re.findall(r"location = (\d+)", result.vertex)) == ["0", "1", "3", "4"]
