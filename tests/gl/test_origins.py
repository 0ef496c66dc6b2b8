"""The values that scenes give to the inputs that place vertices and lookups."""

import pytest

from bench.corpus.subjects import programs
from codemotion import gl
from codemotion.gl.scene import screen_scene
from codemotion.verify.conditions import Conditions

SHOW_UV = "!!ARBfp1.0 MOV result.color, fragment.texcoord; END"
IDENTITY = [[float(row == column) for column in range(4)] for row in range(4)]
SAMPLE = """varying vec2 uv; uniform sampler2D image; {}
void main() {{ {} gl_FragColor = texture2D(image, {}); }}"""
PLACE = """attribute vec2 coord; attribute vec4 position; uniform mat4 transform; varying vec2 uv;
void main() {{ gl_Position = transform * position; uv = coord; {} }}"""
# Compilers differ on this, so a stage that has it gets no value graph.
UNMODELLED = "float n = uv.x; n += n++;"


def by_rows(value, first):
    return "".join(f"DP4 t.{'xyzw'[n]}, {value}, c[{first + n}];" for n in range(4))


def by_columns(value, first):
    sums = (f"MAD t, {value}.{'xyzw'[n]}, c[{first + n}], t;" for n in range(1, 4))
    return f"MUL t, {value}.x, c[{first}]; {''.join(sums)}"


def vertex_program(body, options=""):
    return f"""!!ARBvp1.0 {options} PARAM c[8] = {{program.local[0..7]}}; TEMP t, u;
    {body} MOV result.position, t; MOV result.texcoord, vertex.texcoord; END"""


def drawable(driver, vertex, fragment):
    return next(gl.drawables(driver, programs(vertex, fragment)))[0]


def parameters(pair):
    scene = screen_scene([pair.interface], Conditions(), 0, pixels=(8, 8), texels=(64, 16))
    return {name.name: value.tolist() for name, value in scene.parameters.items()}


def coverage(driver, pair):
    return gl.time_pairs(driver, [pair], size=8, rounds=6)[0].drawn


@pytest.mark.parametrize("first", [by_rows, by_columns])
@pytest.mark.parametrize("second", [by_rows, by_columns])
def test_matrices_are_identities_however_they_are_applied(driver, first, second):
    body = f"{first('vertex.position', 0)} MOV u, t; {second('u', 4)}"
    found = parameters(drawable(driver, vertex_program(body), SHOW_UV))
    assert [found[f"program.local[{n}]"] for n in range(8)] == IDENTITY * 2


def test_a_matrix_is_an_identity_when_w_is_a_literal(driver):
    body = f"MOV u, vertex.position; MOV u.w, 1; {by_rows('u', 0)}"
    assert coverage(driver, drawable(driver, vertex_program(body), SHOW_UV)) == 1


def test_a_scale_of_a_repeated_coordinate_is_no_matrix(driver):
    fragment = """!!ARBfp1.0 TEMP t; MUL t, fragment.texcoord.xyxy, program.local[0];
    TEX result.color, t.zwzw, texture, 2D; END"""
    assert parameters(drawable(driver, None, fragment))["program.local[0]"][2:] == [1, 1]


def test_assembly_whose_flow_cannot_be_followed_is_still_drawn(driver):
    body = f"ADDRESS a; ARL a, c[4]; PUSHA a; POPA a; {by_rows('vertex.position', 0)}"
    pair = drawable(driver, vertex_program(body, "OPTION NV_vertex_program3;"), SHOW_UV)
    assert coverage(driver, pair) == 1


def test_an_offset_is_one_texel_through_a_varying_and_a_call(driver):
    helper = "uniform vec2 scale; vec2 scaled(vec2 at) { return at * scale; }"
    vertex = "uniform vec2 size;" + PLACE.format("uv += 1.0 / size;")
    found = parameters(drawable(driver, vertex, SAMPLE.format(helper, "", "scaled(uv)")))
    assert (found["size"][:2], found["scale"][:2]) == ([64, 16], [1, 1])


def test_a_fetch_is_a_lookup(driver):
    fragment = """#version 130
    in vec2 uv; uniform sampler2D image; uniform vec2 scale;
    void main() { gl_FragColor = texelFetch(image, ivec2(uv * scale), 0); }"""
    pair = drawable(driver, "#version 130\n" + PLACE.format(""), fragment)
    assert parameters(pair)["scale"][:2] == [1, 1]


@pytest.mark.parametrize(("in_vertex", "in_fragment"), [(UNMODELLED, ""), ("", UNMODELLED)])
def test_glsl_with_no_graph_is_still_drawn_and_judged(driver, in_vertex, in_fragment):
    original, shifted = (
        (PLACE.format(in_vertex), SAMPLE.format("", in_fragment, at)) for at in ("uv", "uv + 0.01")
    )
    pair = drawable(driver, *original)
    assert {each.origin.source for each in pair.interface.coordinates} == {"vertex.attrib[1]"}
    assert coverage(driver, pair) == 1
    assert gl.compare_builds(driver, programs(*original), programs(*original)).same
    assert gl.compare_builds(driver, programs(*original), programs(*shifted)).verdict == "different"


def test_only_what_bounds_a_loop_is_kept_positive(driver):
    vertex = "uniform float stride; varying float by;" + PLACE.format("by = stride;")
    loop = (
        "vec2 at = uv; for (float x = 0.0; x < end; x += by) { if (at.x > edge) break; at += x; }"
    )
    fragment = SAMPLE.format("uniform float end, edge; varying float by;", loop, "at")
    ranges = drawable(driver, vertex, fragment).interface.ranges
    assert {name.name for name, each in ranges.items() if each.low > 0} == {"end", "stride"}


@pytest.mark.parametrize(
    ("target", "lanes"),
    [
        ("gl_FragColor.wy", {(0, 1), (0, 3)}),
        ("gl_FragColor.wzy.yz", {(0, 2), (0, 1)}),
        ("gl_FragData[1].xz", {(1, 0), (1, 2)}),
    ],
)
def test_the_lanes_that_are_judged_come_from_the_text(driver, target, lanes):
    fragment = f"varying vec2 uv; void main() {{ {UNMODELLED} {target} = uv; }}"
    assert drawable(driver, PLACE.format(""), fragment).interface.targets == lanes


def test_a_texture_whose_size_is_passed_down_is_no_parameter(driver):
    vertex = "#version 130\nuniform sampler2D image;" + PLACE.format("uv /= textureSize(image, 0);")
    pair = drawable(driver, vertex, "#version 130\n" + SAMPLE.format("", "", "uv"))
    assert {origin.source for origin in pair.interface.passed_down["uv", 0]} == {"vertex.attrib[1]"}
