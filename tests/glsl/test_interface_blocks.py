"""Work on the members of an `in` block, which the vertex shader may know by another name."""

import pytest

import codemotion
from bench.harness.canvas import open_canvas
from bench.harness.hosting import Setting
from bench.harness.rewrites import check_rewrite
from tests.support.glsl_pairs import reasons, rewritten

MEMBERS = "{ vec2 uv; vec4 tint; }"
TAPS = "texture(image, {0}uv + texel) + texture(image, {0}uv - texel) * ({0}tint * 2.0 + 0.5)"


def vertex(instance, members=MEMBERS, before="", more=""):
    prefix = f"{instance}." * bool(instance)
    return f"""#version 330
in vec4 position;
in vec2 coordinate;
out Data {members} {instance};
{before}
void main()
{{
    gl_Position = position;
    {prefix}uv = coordinate;
    {prefix}tint = position.yxyx;
    {more}
}}
"""


def fragment(instance, members=MEMBERS, before="", value=TAPS):
    return f"""#version 330
uniform sampler2D image;
uniform vec2 texel;
in Data {members} {instance};
{before}
out vec4 color;
void main()
{{
    color = {value.format(f"{instance}." * bool(instance))};
}}
"""


def drawn_alike(driver, *pair):
    result = rewritten(driver, *pair)
    stages = (
        Setting().stages({"v": v, "f": f}, "v", "f")
        for v, f in (pair, (result.vertex, result.fragment))
    )
    with open_canvas(driver) as canvas:
        assert check_rewrite(canvas, *stages, {}, range(3))
    return result


@pytest.mark.parametrize(("ours", "theirs"), [("data", "data"), ("vs_out", "fs_in"), ("", "")])
def test_it_moves_under_the_vertex_shaders_name(driver, ours, theirs):
    result = drawn_alike(driver, vertex(ours), fragment(theirs))
    assert result.evidence.proved
    assert f"= {ours}{'.' * bool(ours)}uv + texel;" in result.vertex
    assert "texel)" not in result.fragment


def test_a_printed_formula_has_that_name_too(driver):
    value = "texture(image, vec3(texture(image, {0}uv).r, {0}uv * 3.0 + texel).yz)"
    result = drawn_alike(driver, vertex("vs_out"), fragment("fs_in", value=value))
    assert "vs_out.uv * 3.0 + texel" in result.vertex


def test_a_local_of_main_does_not_hide_the_instance(driver):
    result = drawn_alike(driver, vertex("vs_out", more="float vs_out = 1.0;"), fragment("fs_in"))
    assert "main_" in result.vertex


def test_two_blocks_whose_instances_have_swapped_names_are_not_confused(driver):
    other = vertex("a", before="out Other { vec2 uv; } b;", more="b.uv = coordinate * 0.5;")
    value = TAPS + " + texture(image, a.uv + texel)"
    result = drawn_alike(
        driver, other, fragment("b", before="in Other { vec2 uv; } a;", value=value)
    )
    assert "b.uv + texel" in result.fragment


def test_an_instance_with_a_flat_member_stays(driver):
    members = "{ vec2 uv; flat vec4 tint; }"
    result = rewritten(driver, vertex("data", members), fragment("data", members))
    assert reasons(result)["data.uv + texel"] == "interpolation"


def test_without_an_instance_only_the_flat_member_stays(driver):
    members = "{ vec2 uv; flat vec4 tint; }"
    result = drawn_alike(driver, vertex("", members), fragment("", members))
    assert "uv + texel" in result.vertex
    assert "tint * 2.0" in result.fragment


def test_partners_may_each_have_a_name_of_their_own():
    files = {"a.vert": vertex("first"), "b.vert": vertex("second"), "c.frag": fragment("data")}
    results = codemotion.optimize_group(files, [("a.vert", "c.frag"), ("b.vert", "c.frag")])
    assert all(result.evidence.proved for result in results)
    assert "first.uv + texel" in results[0].vertex
    assert "second.uv + texel" in results[1].vertex
