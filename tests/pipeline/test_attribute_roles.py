"""A pair covers the target however it names its attributes, or if it has none."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from codemotion import gl as driving
from codemotion.gl.preview import Preview
from codemotion.languages import read_all
from codemotion.pipeline import PipelineError, filters, shader_pair
from codemotion.source import Source, Stage
from codemotion.source.pragma_parameters import pragma_parameters
from codemotion.verify import Conditions
from tests.support.pipeline import noise

COPY = "#version 330\nuniform sampler2D t; in vec2 uv; in vec4 tint; out vec4 o;\n"
COPY += "void main() { o = tint * texture(t, uv); }"
FROM_UV = "gl_Position = vec4(uv * 2. - 1., 0, 1);"


def vertex(declarations, body):
    main = f"void main() {{ tint = vec4(1); {body} }}"
    return f"#version 330\nout vec2 uv; out vec4 tint;\n{declarations}\n{main}"


def from_table(*corners):
    table = f"const vec2 at[] = vec2[]({', '.join(f'vec2{each}' for each in corners)});"
    return vertex(table, f"uv = at[gl_VertexID]; {FROM_UV}")


COVERING = {
    **{
        name: vertex(
            f"in vec2 {name};", f"gl_Position = vec4({name}, 0, 1); uv = {name} * .5 + .5;"
        )
        for name in ("position", "aVertexPosition", "VertexCoord", "uv_in")
    },
    "stated locations": vertex(
        "layout(location = 0) in vec2 a_st; layout(location = 1) in vec2 aPos;",
        "gl_Position = vec4(aPos, 0, 1); uv = a_st;",
    ),
    "misleading names": vertex(
        "in vec2 position; in vec2 texcoord; in vec4 vertex;",
        "gl_Position = vec4(texcoord, 0, 1); uv = position; tint = vertex;",
    ),
    "libretro": vertex(
        "in vec4 VertexCoord, COLOR, TexCoord; uniform mat4 MVPMatrix;",
        "gl_Position = MVPMatrix * VertexCoord; uv = TexCoord.xy; tint = COLOR;",
    ),
    "offset and scale": vertex(
        "in vec2 shift; in float size; in vec3 at; in vec2 st;",
        "gl_Position = vec4(at.xy * size + shift, 0, 1); uv = st;",
    ),
    "triangle": vertex("", f"uv = vec2((gl_VertexID << 1) & 2, gl_VertexID & 2); {FROM_UV}"),
    "strip": vertex("", f"uv = vec2(gl_VertexID & 1, gl_VertexID >> 1); {FROM_UV}"),
    "fan": from_table((0, 0), (1, 0), (1, 1), (0, 1)),
    "six vertices": from_table((0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)),
}


@pytest.mark.parametrize("name", COVERING)
def test_a_copy_is_exact_whatever_was_drawn_before(gl, name):
    image = noise(16, 24, 4) + 1
    gl.run(filters.box(), image)
    assert_array_equal(gl.run(shader_pair(COVERING[name], COPY), image), image)


@pytest.mark.parametrize("name", COVERING)
def test_previews_and_comparisons_use_the_same_roles(driver, name):
    texts = {Stage.VERTEX: COVERING[name], Stage.FRAGMENT: COPY}
    pair = tuple(read_all(Source(text, "a"), None, stage)[0] for stage, text in texts.items())
    built = next(driving.drawables(driver, pair, pair))
    image = noise(16, 16, 4)
    with driver.job() as (context, cleanup):
        preview = Preview(context, cleanup, built, Conditions(), image)
        assert_allclose(preview.picture(1), image, atol=1e-5)
    assert driving.compare(driver, *built).verdict is not driving.Verdict.DIFFERENT


def test_coordinates_need_no_lookup():
    gradient = "#version 330\nin vec2 uv; out vec4 o; void main() { o = vec4(uv.x > uv.y); }"
    roles = driving.screen_quad(COVERING["libretro"], gradient).roles
    assert roles == {"VertexCoord": "position", "COLOR": "one", "TexCoord": "coordinates"}


def test_the_user_can_say_otherwise(gl):
    text = vertex("in vec2 a, b;", "gl_Position = vec4(a, 0, 1); uv = b * .5 + .5;")
    image = noise(8, 8, 4)
    assert not np.array_equal(gl.run(shader_pair(text, COPY), image), image)
    assert_array_equal(gl.run(shader_pair(text, COPY, attributes={"b": "position"}), image), image)
    with pytest.raises(PipelineError, match="no attribute 'c'; it reads a, b"):
        shader_pair(text, COPY, attributes={"c": "one"})
    with pytest.raises(PipelineError, match="unknown role 'normal'"):
        shader_pair(text, COPY, attributes={"b": "normal"})


def test_pragma_defaults_apply_unless_a_value_is_given(gl):
    text = COPY.replace("\n", '\n#pragma parameter GAIN "Gain" 0.5 0 4\nuniform float GAIN;', 1)
    text, image = text.replace("tint *", "GAIN *"), noise(8, 8, 4)
    assert_array_equal(gl.run(shader_pair(COVERING["strip"], text), image), image / 2)
    doubled = shader_pair(COVERING["strip"], text, parameters={"GAIN": 2})
    assert_array_equal(gl.run(doubled, image), image * 2)


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ('#pragma parameter A "a b" 1 -.5 2e1 0.25\r', [(1, -0.5, 20, 0.25, True)]),
        ('#pragma parameter A "a" 1.0 0.0 2.0 // no step', [(1, 0, 2, None, True)]),
        ('#pragma parameter A "a" 1.0f 0.0f 2.0f', [(1, 0, 2, None, False)]),
        ('  #pragma parameter A "a" 1 0 2', [(1, 0, 2, None, False)]),
        (f'#pragma parameter A "{"é" * 32}" 1 0 2', [(1, 0, 2, None, False)]),
        ('#pragma parameter A "a" 100 20', []),
        ('#pragma parameter A "a" 1 0 1e99', []),
        ('// #pragma parameter A "a" 1 0 2', []),
    ],
)
def test_pragma_lines(line, found):
    assert [each[2:] for each in pragma_parameters(f"\n{line}\n")] == found
