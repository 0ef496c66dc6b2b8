"""The text of a GLSL rewrite, in every configuration."""

import pytest

import codemotion
from codemotion.languages import read_all
from codemotion.optimize.verification import verify_pair
from codemotion.source import Source
from tests.support.glsl_pairs import VERTEX, fragment, in_version, rewritten

SHIFTED = "gl_FragColor = texture2D(image, uv + texel);"
SECTIONED = """#pragma parameter SPREAD "Spread" 1.0 0.0 2.0 0.5
#if __VERSION__ >= 130
#define COMPAT_TEXTURE texture
#else
#define COMPAT_TEXTURE texture2D
#endif
#ifdef GL_ES
#define COMPAT_PRECISION mediump
#else
#define COMPAT_PRECISION
#endif

#if defined(VERTEX)
#if __VERSION__ >= 130
#define COMPAT_VARYING out
#define COMPAT_ATTRIBUTE in
#else
#define COMPAT_VARYING varying
#define COMPAT_ATTRIBUTE attribute
#endif
COMPAT_ATTRIBUTE vec4 VertexCoord;
COMPAT_ATTRIBUTE vec4 TexCoord;
COMPAT_VARYING vec4 TEX0;
void main()
{
    gl_Position = VertexCoord;
    TEX0.xy = TexCoord.xy;
}
#elif defined(FRAGMENT)
#ifdef GL_ES
precision mediump float;
#endif
#if __VERSION__ >= 130
#define COMPAT_VARYING in
out vec4 FragColor;
#else
#define COMPAT_VARYING varying
#define FragColor gl_FragColor
#endif
uniform sampler2D Texture;
uniform COMPAT_PRECISION vec2 TextureSize;
COMPAT_VARYING vec4 TEX0;
#ifdef PARAMETER_UNIFORM
uniform COMPAT_PRECISION float SPREAD;
#else
#define SPREAD 1.5
#endif
void main()
{
    FragColor = COMPAT_TEXTURE(Texture, TEX0.xy + SPREAD / TextureSize);
}
#endif
"""


def test_the_smallest_edit(driver):
    body = "vec2 step = texel * 2.0; // two texels\n    " + SHIFTED.replace("texel", "step")
    result = rewritten(driver, VERTEX, fragment(body))
    assert result.fragment == fragment(
        "gl_FragColor = texture2D(image, tapCoord);", "varying vec2 tapCoord;\n"
    ).replace("uniform vec2 texel;\n", "")
    moved = """
    // Computed here once per vertex, instead of once per pixel.
    vec2 step2 = texel * 2.0; // two texels
    tapCoord = uv + step2;
}"""
    declared = "uv;\nvarying vec2 tapCoord;\n\nuniform vec2 texel;\n"
    assert result.vertex == VERTEX.replace("uv;\n", declared).replace("}", moved)


def test_a_loop_is_unrolled_only_for_a_gain(driver):
    loop = """gl_FragColor = vec4(0.0);
    for (int i = 0; i < 3; i++) gl_FragColor += texture2D(image, %s);"""
    assert "for (" in rewritten(driver, VERTEX, fragment(loop % "uv + texel")).fragment
    assert "for (" in rewritten(driver, VERTEX, fragment(loop % "uv * uv * float(i)")).fragment
    assert "for (" not in rewritten(driver, VERTEX, fragment(loop % "uv + float(i)")).fragment


@pytest.mark.parametrize(
    "loop",
    [
        "int i; for (i = -1; i < 2; ++i) TAP; gl_FragColor *= float(i);",
        "for (float i = -1.0; i < 1.0; i += 0.5) { float k = -i; TAP * k; }",
        "if (amount > 0.0) for (int i = 0; i < 3; i++) TAP; else gl_FragColor.x = 1.0;",
        "for (int i = 0; i < 2; i++) for (int j = i; j < 2; j++) { TAP; // inner\n }",
        "for (int i = 0; i < 3; i++) { TAP; if (gl_FragColor.x > 0.9) return; }",
    ],
)
@pytest.mark.parametrize("through_macro", [False, True])
def test_unrolled_loops_do_what_the_loop_did(driver, loop, through_macro):
    tap = "gl_FragColor += texture2D(image, uv + float(i) * texel)"
    body = "gl_FragColor = vec4(0.0);\n    " + (loop if through_macro else loop.replace("TAP", tap))
    assert rewritten(driver, VERTEX, fragment(body, f"#define TAP {tap}\n")).gain_from_motion > 0


def test_a_helper_is_copied_once_and_goes_when_nothing_calls_it(driver):
    helper = "vec4 tap(float k) { return texture2D(image, uv + k * texel); }"
    result = rewritten(driver, VERTEX, fragment("gl_FragColor = tap(1.0) * tap(2.0);", helper))
    assert "tap(tapCoordPlus1) * tap(tapCoordPlus2)" in result.fragment
    assert result.fragment.count("return") == 1


def test_an_argument_is_replaced_in_preference_to_copying_its_helper(driver):
    helper = "vec4 tap(vec2 at) { return texture2D(image, at); }"
    result = rewritten(
        driver, VERTEX, fragment("gl_FragColor = tap(uv + 1.0) * tap(uv - texel);", helper)
    )
    assert "tap(tapCoord1) * tap(tapCoord2)" in result.fragment


def test_a_macro_is_written_out_one_level_and_its_definition_stays(driver):
    macros = "#define READ texture2D\n#define TAP(k) READ(image, uv + \\\n    (k) * texel)\n"
    result = rewritten(
        driver, VERTEX, fragment("gl_FragColor = TAP(1.0) * TAP(sin(uv.x));", macros)
    )
    assert "READ(image, tapCoord) * TAP(sin(uv.x))" in result.fragment
    assert macros in result.fragment


@pytest.mark.parametrize(
    "obstacle", ["if (position.x > 0.0) return; uv *= 2.0;", "float texel = 2.0; uv *= texel;"]
)
def test_moved_code_runs_on_every_path_and_sees_the_globals(driver, obstacle):
    result = rewritten(driver, VERTEX.replace("}", f"{obstacle}\n}}"), fragment(SHIFTED))
    assert "main_0();" in result.vertex


def test_new_names_avoid_both_stages_and_their_macros(driver):
    vertex = "#define tapCoord 1\n" + VERTEX
    result = rewritten(driver, vertex, fragment("float tapCoord2;" + SHIFTED))
    assert "texture2D(image, tapCoord3)" in result.fragment


def test_a_name_that_the_vertex_shader_has_for_something_else_blocks_a_uniform():
    assert not codemotion.optimize("const float texel = 1.0;\n" + VERTEX, fragment(SHIFTED)).changed


def test_a_uniform_keeps_its_precision(driver):
    result = rewritten(
        driver,
        "#version 100\n" + VERTEX,
        "#version 100\nprecision mediump float;\n" + fragment(SHIFTED),
    )
    assert "uniform mediump vec2 texel;" in result.vertex
    assert "tapCoord = uv + texel;" in result.vertex


def test_carriers_take_the_next_locations(driver):
    def located(text):
        text = in_version(text, "330\n#extension GL_ARB_separate_shader_objects : require")
        return text.replace("out vec2 uv", "layout(location = 2) out vec2 uv").replace(
            "in vec2 uv", "layout(location = 2) in vec2 uv"
        )

    result = rewritten(driver, located(VERTEX), located(fragment(SHIFTED)))
    assert "layout(location = 3) in vec2 tapCoord;" in result.fragment


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_single_file_is_right_in_every_configuration(driver, newline):
    text = SECTIONED.replace("\n", newline)
    result = rewritten(driver, text, text)
    assert result.vertex == result.fragment
    assert result.fragment.count("COMPAT_VARYING vec2 tapCoord;") == 2
    assert "COMPAT_TEXTURE(Texture, tapCoord)" in result.fragment
    assert result.fragment.count("SPREAD / TextureSize") == 1
    assert result.fragment.count("#define SPREAD 1.5") == 1
    assert result.fragment.count("\n") == result.fragment.count(newline)


def test_a_flag_may_pass_from_one_stage_to_the_other():
    result = codemotion.optimize(SECTIONED, SECTIONED)
    assert "PARAMETER_UNIFORM" not in result.fragment.split("FRAGMENT")[1]
    assert verify_pair(result.original, result.rewritten, result.conditions).same
    wrong = result.fragment.replace("SPREAD 1.5", "SPREAD 1.25")
    stages = type(result.rewritten)(*read_all(Source(wrong)))
    assert not verify_pair(result.original, stages, result.conditions).same


def test_what_the_host_can_redefine_is_never_baked_in():
    text = fragment(SHIFTED.replace("texel", "texel * SPREAD"))
    assert "SPREAD" in codemotion.optimize(VERTEX, text, defines={"SPREAD": "2.0"}).fragment
    with_default = f"#ifndef SPREAD\n#define SPREAD 2.0\n#endif\n{text}"
    assert "texel * SPREAD" in codemotion.optimize(VERTEX, with_default).fragment


def test_a_macro_that_only_the_fragment_shader_may_get_decides_nothing_that_moves():
    text = fragment(
        SHIFTED.replace("texel", "texel * K"),
        "#ifdef WIDE\n#define K 2.0\n#else\n#define K 3.0\n#endif",
    )
    assert not codemotion.optimize(VERTEX, text).changed


def test_a_variable_that_another_configuration_reads_is_kept(driver):
    body = (
        "vec2 d = texel * 2.0;\n"
        + SHIFTED.replace("texel", "d")
        + "\n#ifdef DEBUG\ngl_FragColor.xy = fract(d);\n#endif"
    )
    assert "vec2 d = texel * 2.0;" in rewritten(driver, VERTEX, fragment(body)).fragment


def test_the_authors_unused_code_is_not_ours_to_delete(driver):
    result = rewritten(
        driver, VERTEX, fragment("float spare = amount;" + SHIFTED, "void idle() {}")
    )
    assert "float spare = amount;" in result.fragment
    assert "void idle() {}" in result.fragment


def test_a_length_that_the_host_can_change_is_never_baked_in():
    body = "float w[N]; " + SHIFTED.replace("texel", "texel * float(w.length())")
    pair = ("#version 120\n" + text for text in (VERTEX, fragment(body)))
    assert not codemotion.optimize(*pair, defines={"N": 3}).changed


@pytest.mark.parametrize(
    "branch",
    [
        "#ifdef ZOOM\nq *= ZOOM_FACTOR;\n#endif",
        "#if __VERSION__ >= 400\nq = fma(q, q, q);\n#endif",
        "#define FLIP 0\n#if FLIP\nq.y = 1.0 - q.y;\n#endif",
    ],
)
def test_what_an_unread_branch_may_assign_stays(branch):
    body = f"vec2 q = uv;\n{branch}\n" + SHIFTED.replace("uv", "q")
    result = codemotion.optimize("#version 120\n" + VERTEX, "#version 120\n" + fragment(body))
    assert (result.changed, result.warnings) == (False, ())


def test_text_that_is_commented_out_with_if_0_is_no_obstacle():
    assert codemotion.optimize(VERTEX, fragment(f"\n#if 0\nnonsense\n#endif\n{SHIFTED}")).changed


def test_a_uniform_that_only_some_configurations_have(driver):
    shifted = SHIFTED.replace("texel", "texel * shift")
    body = f"\n#ifndef PLAIN\n{shifted}\n#else\ngl_FragColor = vec4(1.0);\n#endif"
    text = fragment(body, "#ifndef PLAIN\nuniform vec2 shift;\n#endif")
    assert rewritten(driver, VERTEX, text).gain_from_motion == 1


def test_a_uniform_does_not_hide_a_function_that_the_vertex_shader_calls():
    vertex = VERTEX.replace("= position", "= position * step(0.0, position.w)")
    assert not codemotion.optimize(vertex, fragment(SHIFTED).replace("texel", "step")).changed


def test_locations_overrule_names():
    header = "#version 330\n#extension GL_ARB_separate_shader_objects : require\n"
    both = "layout(location = {0}) {2} vec2 a; layout(location = {1}) {2} vec2 b;\n"
    vertex = "in vec4 p; void main() { gl_Position = p; a = p.xy; b = p.zw; }"
    text = "out vec4 color; void main() { color = vec4(a * 2.0 + 0.1, b * b); }"
    pair = header + both.format(0, 1, "out") + vertex, header + both.format(1, 0, "in") + text
    assert not codemotion.optimize(*pair).changed


def test_a_vertex_shader_that_is_all_invariant_gets_no_carrier():
    vertex = "#version 120\n#pragma STDGL invariant(all)\n" + VERTEX
    assert not codemotion.optimize(vertex, "#version 120\n" + fragment(SHIFTED)).changed


def test_a_uniform_array_counts_whole():
    text = fragment(SHIFTED.replace("texel", "offsets[3]"), "uniform vec2 offsets[200];")
    assert not codemotion.optimize(VERTEX, text).changed


def test_a_carrier_is_as_precise_as_a_struct_member():
    body = "S s = S(uv);" + SHIFTED.replace("uv", "s.at")
    text = "#version 100\nprecision mediump float;\n" + fragment(
        body, "struct S { highp vec2 at; };"
    )
    assert "varying highp vec2 tapCoord;" in codemotion.optimize(VERTEX, text).fragment


def test_a_constant_that_sizes_an_array_stays():
    body = (
        "const float R = 2.0; vec4 a[int(R)]; a[0] = texture2D(image, uv * R); gl_FragColor = a[0];"
    )
    assert codemotion.optimize("#version 120\n" + VERTEX, "#version 120\n" + fragment(body)).changed


def test_whatever_either_stage_names_counts_against_the_limit():
    vertex = VERTEX.replace("void", "varying vec4 unread[6];\nvoid").replace(
        "uv =", "unread[5] = position; uv ="
    )
    assert codemotion.optimize(vertex, fragment(SHIFTED)).changed
    result = codemotion.optimize(vertex, fragment(SHIFTED + "gl_FragColor *= gl_FragCoord;"))
    assert (result.before.interpolators, result.changed) == (8, False)


@pytest.mark.parametrize("counter", ["float", "highp float"])
def test_an_unrolled_counter_still_lends_its_precision(counter):
    body = f"""gl_FragColor = vec4(0.0);
    for ({counter} i = 1.0; i < 4.0; i++) gl_FragColor += texture2D(image, uv + i * texel) * i;"""
    text = "#version 100\nprecision mediump float;\n" + fragment(body)
    result = codemotion.optimize("#version 100\n" + VERTEX, text)
    assert f"const {counter} i = 3.0;" in result.fragment
    assert result.evidence.proved


@pytest.mark.parametrize(("qualifier", "carried"), [("lowp", "mediump"), ("highp", "highp")])
def test_a_per_draw_carrier_is_high_only_if_an_operand_was(qualifier, carried):
    vertex = "#version 100\nattribute vec4 at; varying vec2 uv;\n"
    vertex += "void main() { gl_Position = at; uv = at.xy; }\n"
    fragment = f"""#version 100
varying highp vec2 uv;
uniform {qualifier} float gain;
uniform sampler2D image;
void main() {{ gl_FragColor = texture2D(image, uv) * sin(gain); }}
"""
    result = codemotion.optimize(vertex, fragment)
    assert result.evidence.proved
    assert f"varying {carried} float" in result.fragment


def test_the_copy_of_a_helper_keeps_the_edits_that_hold_in_every_call(driver):
    helper = """vec4 tap(vec2 at, float far) {
    return texture2D(image, at + far * texel) * (amount * amount + 1.0);
}"""
    body = "vec4 near = tap(uv, 1.0) + tap(uv, 2.0);\n    gl_FragColor = near + tap(near.xy, 3.0);"
    result = rewritten(driver, VERTEX, fragment(body, helper))
    assert result.fragment.count("vec4 tap") == 2
    assert "amount * amount" not in result.fragment
    assert result.vertex.count("amount * amount") == 1


def test_a_carrier_that_a_helper_reads_twice_is_passed_once(driver):
    helper = """vec4 tap(float far) {
    if (amount > 0.5) return sqrt(texture2D(image, uv + far * texel));
    return texture2D(image, uv + far * texel);
}"""
    result = rewritten(driver, VERTEX, fragment("gl_FragColor = tap(1.0) + tap(2.0);", helper))
    assert "vec4 tap(vec2 tapCoord)" in result.fragment
