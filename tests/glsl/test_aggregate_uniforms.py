"""Work on the members of uniform structs and blocks, which the vertex shader must declare alike."""

import pytest

import codemotion
from codemotion import gl

STRUCT = "struct Lens { vec2 shift; float zoom; int mode; };"
BLOCK = "layout(std140) uniform Lens {\n    vec2 shift; // in texels\n    float zoom;\n}"
HEADERS = {"desktop": "#version 330", "es": "#version 300 es"}


def optimized(declared, member, in_vertex="", version="desktop"):
    vertex = f"""{HEADERS[version]}
{in_vertex}
in vec4 position;
out vec2 uv;
void main() {{
    gl_Position = position;
    uv = position.xy;
}}
"""
    fragment = f"""{HEADERS[version]}
precision mediump float;
{declared}
uniform sampler2D image;
in vec2 uv;
out vec4 color;
void main() {{
    color = texture(image, uv * {member}zoom + {member}shift);
}}
"""
    result = codemotion.optimize(vertex, fragment)
    assert not result.warnings
    return result


@pytest.mark.parametrize("version", HEADERS)
@pytest.mark.parametrize(
    ("declared", "member", "in_vertex"),
    [
        (f"{STRUCT}\nuniform Lens lens;", "lens.", ""),
        (f"{STRUCT}\nuniform Lens lenses[2];", "lenses[1].", ""),
        (f"{STRUCT}\nstruct Eye {{ Lens lens; }};\nuniform Eye eye;", "eye.lens.", ""),
        ("uniform struct Lens { highp vec2 shift; float zoom; } lens;", "lens.", ""),
        (f"{BLOCK};", "", ""),
        (f"{BLOCK} lens;", "lens.", ""),
        (
            "struct Lens { highp vec2 shift; highp float zoom; };\nuniform Lens lens;",
            "lens.",
            "struct Lens { highp vec2 shift; highp float zoom; };",
        ),
    ],
)
def test_it_moves(declared, member, in_vertex, version, driver):
    result = optimized(declared, member, in_vertex, version)
    assert result.evidence.proved
    assert "zoom +" not in result.fragment
    drawn = gl.compare_builds(driver, result.original, result.rewritten, result.conditions)
    # The driver has linked the pair, but no scene fills a block.
    assert drawn.verdict == "same" or "no scene provides the uniform block" in drawn.message


@pytest.mark.parametrize(
    ("declared", "member", "in_vertex"),
    [
        (f"{STRUCT}\nuniform Lens lens;", "lens.", "struct Lens { float zoom; };"),
        (f"{STRUCT}\nuniform Lens lens;", "lens.", "#define mode 1"),
        (f"{BLOCK};", "", "uniform float shift;"),
        (f"{BLOCK} lens;", "lens.", "uniform Lens { float other; };"),
        (f"{BLOCK.replace('std140', 'packed')};", "", ""),
        ("layout(std140) uniform;\nuniform Lens { vec2 shift; float zoom; };", "", ""),
        ("const int N = 2;\nuniform Lens { vec2 shift; float zoom; vec4 more[N]; };", "", ""),
        ("uniform struct Lens { vec2 shift; float zoom; sampler2D map; } lens;", "lens.", ""),
    ],
)
def test_it_stays(declared, member, in_vertex):
    assert "uv *" in optimized(declared, member, in_vertex).fragment


def test_a_struct_that_is_spelled_two_ways_comes_before_its_uniform():
    vertex = "attribute vec4 at;\nvarying vec2 uv;\nvoid main() { gl_Position = at; uv = at.xy; }"
    fragment = """#ifdef GL_ES
precision highp float;
#endif
struct Lens { vec2 shift; float zoom; };
uniform Lens lens;
uniform sampler2D image;
varying vec2 uv;
void main() { gl_FragColor = texture2D(image, uv * lens.zoom + lens.shift); }"""
    result = codemotion.optimize(vertex, fragment)
    assert (result.changed, result.warnings) == (True, ())
