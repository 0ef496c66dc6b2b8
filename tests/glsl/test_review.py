"""What a reviewer reads: the author's names, expressions and comments, and nothing left over."""

import re

import pytest

import codemotion
from codemotion.optimize import rounds
from codemotion.optimize.plan_choice import choose_plan
from tests.glsl.test_edits import SECTIONED
from tests.support.glsl_pairs import VERTEX, fragment, rewritten

LOOKUP = "gl_FragColor = texture2D(image, %s);"
SCALED = "gl_FragColor = base * reach.x * reach.y;"


def moved(driver, body, before="", **options):
    result = rewritten(driver, VERTEX, fragment(body, before), **options)
    assert result.evidence.proved
    return result


@pytest.mark.parametrize(
    ("body", "name", "statement"),
    [
        ("vec2 omega = uv * 3.0; gl_FragColor.xy = sin(omega);", "omega", "omega = uv * 3.0;"),
        ("vec2 at; at = uv * 3.0; gl_FragColor.xy = sin(at);", "at", "at = uv * 3.0;"),
        ("vec2 at = uv * 3.0; at += texel; gl_FragColor.xy = sin(at);", "at", "at += texel;"),
        ("vec2 pos = uv * 3.0; pos *= pos; gl_FragColor.xy = pos;", "vPos", "vPos = uv * 3.0;"),
        ("vec2 mask = sin(uv*3.0); gl_FragColor.xy = mask;", "maskPhase", "maskPhase = uv*3.0;"),
        (
            "vec4 top_left = texture2D(image, uv - texel); gl_FragColor = top_left;",
            "top_left_coord",
            "top_left_coord = uv - texel;",
        ),
    ],
)
def test_a_carrier_has_the_authors_name_or_one_from_its_use(driver, body, name, statement):
    result = moved(driver, f"gl_FragColor = vec4(1.0); {body}")
    assert f"varying vec2 uv;\nvarying vec2 {name};\n" in result.fragment
    assert result.fragment.count(f"vec2 {name}") == 1
    assert statement in result.vertex


def test_a_name_that_would_be_hidden_or_hide_a_function_is_not_taken(driver):
    helper = "vec2 far(vec2 at) { return at * at * sin(uv * 3.0); }"
    body = "vec2 at = uv * 3.0; vec2 step = uv + texel; " + LOOKUP % "far(uv) * sin(at) * sin(step)"
    result = moved(driver, body, helper)
    assert "varying vec2 at;" not in result.fragment
    assert "varying vec2 step;" not in result.fragment


def test_macros_constants_and_functions_follow_the_code_that_uses_them(driver):
    definitions = [
        "#define REACH 2.5 // texels",
        "const float GAIN = 1.5;",
        "// Away from the centre.\nvec2 spread(vec2 d) { return d * GAIN * REACH; }",
    ]
    result = moved(driver, LOOKUP % "uv + spread(texel)", "\n".join(definitions))
    assert "tapCoord = uv + spread(texel);" in result.vertex
    assert all(each in result.vertex and each not in result.fragment for each in definitions)


def test_a_heading_moves_only_with_its_whole_paragraph(driver):
    lines = ["// The step.", "vec2 d = texel * 2.0;", "", "// The tap.", "vec2 e = d * amount;"]
    result = moved(driver, "\n    ".join([*lines, LOOKUP % "uv + e"]).replace("    \n", "\n"))
    assert "    // The step.\n    vec2 d = texel * 2.0;\n" in result.vertex
    assert "{\n    // The tap.\n    gl_FragColor" in result.fragment


def test_a_literal_lane_stays_in_the_fragment_shader(driver):
    body = "vec2 d = vec2(texel.x * amount + 1.0, 0.0); " + LOOKUP % "uv * uv + d"
    assert "varying float" in moved(driver, body).fragment


@pytest.mark.parametrize(
    "step", ["vec2(1.0, 0.0) / texel", "vec2(amount / texel.x, 0.0 * (amount / texel.y))"]
)
def test_a_lane_that_is_a_product_with_zero_is_not_carried(driver, step):
    result = moved(driver, f"vec2 d = {step}; " + LOOKUP % "uv * uv + d")
    assert "varying float" in result.fragment
    assert "0.0" not in result.vertex.partition("Computed here")[2]


@pytest.mark.parametrize("use", ["min(1.0 / d, 2.0)", "pow(d, vec2(2.2))"])
def test_a_product_with_zero_stays_where_a_literal_would_have_no_spelling(use):
    declaration = "vec2 d = vec2(1.0, 0.0) / texel;"
    result = codemotion.optimize(VERTEX, fragment(declaration + LOOKUP % f"uv * uv + {use}"))
    assert not result.warnings
    assert result.evidence.proved
    assert all(each in result.vertex and each not in result.fragment for each in (declaration, use))


def test_a_parameter_that_is_no_longer_read_goes(driver):
    helper = (
        "vec4 tap(float k, float unused, vec2 at) { return texture2D(image, at * at + sin(k)); }"
    )
    result = moved(driver, "gl_FragColor = tap(amount, 1.0, uv);", helper)
    assert "vec4 tap(float unused, vec2 at)" in result.fragment
    assert "tap(1.0, uv);" in result.fragment


def test_the_centre_tap_needs_no_carrier_though_its_step_may_be_infinite(driver):
    tap = "gl_FragColor += texture2D(image, uv + vec2(i / texel.x, 0.0));"
    body = f"gl_FragColor = vec4(0.0); for (float i = -1.0; i <= 1.0; i++) {{ {tap} }}"
    result = moved(driver, body)
    assert "texture2D(image, uv);" in result.fragment
    assert result.fragment.count("varying vec2 tapCoord") == 2


def test_a_macro_is_edited_where_it_is_defined_if_all_uses_agree(driver):
    macro = "#define TAP(p) texture2D(image, p * p + sin(texel * amount))"
    result = moved(driver, "gl_FragColor = TAP(uv) * TAP(uv.yx);", macro)
    assert "TAP(uv) * TAP(uv.yx)" in result.fragment
    assert "sin(" not in result.fragment


def test_a_slice_that_goes_wrong_is_printed_from_the_graph(driver):
    arms = (f"{{ p *= {k}; {LOOKUP % 'p + texel'} }}" for k in (2.0, 3.0))
    result = moved(driver, "vec2 p = uv; if (uv.x > 0.5) {} else {}".format(*arms))
    assert result.fragment.count("texture2D(image, tapCoord") == 2


def test_a_macro_that_compilers_read_differently_is_not_copied():
    text = fragment(LOOKUP % "BACK(-(uv + texel))", "#define BACK(p) (0.5 * -p)")
    result = codemotion.optimize(VERTEX, text)
    assert result.changed
    assert "BACK" not in result.vertex


def test_a_helpers_parameter_still_lends_its_precision():
    helper = "vec4 tap(float k) { return texture2D(image, uv + k * size); }"
    text = "#version 100\nprecision highp float;\nuniform mediump vec2 size;\n"
    text += fragment("gl_FragColor = tap(1.5) * tap(2.5);", helper)
    vertex = codemotion.optimize("#version 100\n" + VERTEX, text).vertex
    assert "vec2 highpSize = size;" in vertex
    assert "= uv + 2.5 * highpSize;" in vertex


def test_a_parameter_keeps_its_guard_and_its_fallback_under_a_profile():
    result = codemotion.optimize(SECTIONED, SECTIONED, host="retroarch")
    block = SECTIONED[SECTIONED.index("#ifdef PARAMETER_UNIFORM") : SECTIONED.rindex("void main")]
    vertex, rest = result.fragment.split("FRAGMENT")
    assert block in vertex
    assert "SPREAD" not in rest


GUARDED = "#ifdef PARAMETER_UNIFORM\nuniform COMPAT_PRECISION float SPREAD;\n#else\n%s\n#endif"
USUAL = GUARDED % "#define SPREAD 1.5"


@pytest.mark.parametrize(("value", "moves"), [("1.5", True), ("1.50", True), ("15.", False)])
def test_a_parameter_stays_if_the_vertex_section_falls_back_on_another_value(value, moves):
    text = SECTIONED.replace("void main", USUAL.replace("1.5", value) + "\nvoid main", 1)
    assert codemotion.optimize(text, text, host="retroarch").changed == moves


@pytest.mark.parametrize(
    ("in_vertex", "in_fragment"),
    [
        ("", GUARDED % "const float SPREAD = 1.5;"),
        ("", GUARDED % "#define BASE 0.5\n#define SPREAD (BASE * 3.0)"),
        ("", GUARDED % "#ifdef FAR\n#define SPREAD 2.5\n#else\n#define SPREAD 1.5\n#endif"),
        ("", "uniform float SPREAD;\n#ifndef PARAMETER_UNIFORM\n#define SPREAD 1.5\n#endif"),
        ("", "#ifndef PARAMETER_UNIFORM\n#define SPREAD 1.5\n#else\nuniform float SPREAD;\n#endif"),
        (GUARDED % "", USUAL),
        ("uniform COMPAT_PRECISION float SPREAD;", USUAL),
        (USUAL, "uniform COMPAT_PRECISION float SPREAD;"),
    ],
)
def test_a_parameter_stays_if_its_fallback_could_not_go_along(in_vertex, in_fragment):
    text = SECTIONED.replace(USUAL, in_fragment).replace("void main", f"{in_vertex}\nvoid main", 1)
    assert not codemotion.optimize(text, text, host="retroarch").changed
    assert codemotion.optimize(text, text, host="retroarch", target="generic").changed


MAIN = SECTIONED[SECTIONED.rindex("void main") : SECTIONED.rindex("#endif")]
UNLESS_UNIFORM = "#ifndef PARAMETER_UNIFORM\n#define SPREAD 1.5\n#endif\n"


@pytest.mark.parametrize(
    "text",
    [
        SECTIONED.replace(MAIN, f"#ifdef DIM\n{MAIN}#else\n{MAIN}#endif\n"),
        f"#ifdef FRAGMENT\n{UNLESS_UNIFORM}#endif\n"
        + SECTIONED.replace("#else\n#define SPREAD 1.5\n", ""),
    ],
    ids=["two mains", "a fallback above both sections"],
)
def test_an_edit_for_review_is_also_judged_without_the_hosts_macros(text):
    result = codemotion.optimize(text, text, host="retroarch")
    assert not result.changed
    assert "without the host's macros" in result.warnings[0].message
    assert codemotion.optimize(text, text, host="retroarch", target="generic").changed


def test_a_fallback_moves_from_a_second_fragment_section(driver):
    text = SECTIONED.replace(USUAL, f"{USUAL}\n#endif\n#ifdef FRAGMENT")
    assert USUAL in rewritten(driver, text, text, host="retroarch").fragment.split("FRAGMENT")[0]


@pytest.mark.parametrize("before", ["#if defined(VERTEX)", "uniform sampler2D"])
def test_a_fallback_in_a_block_of_its_own_still_serves_a_moved_parameter(driver, before):
    block = "#ifndef PARAMETER_UNIFORM\n#define SPREAD 1.5\n#endif\n"
    text = SECTIONED.replace("#else\n#define SPREAD 1.5\n", "").replace(before, block + before)
    result = rewritten(driver, text, text, host="retroarch")
    vertex, rest = result.fragment.split("FRAGMENT")
    assert vertex.count("#define SPREAD 1.5") == 1
    assert "SPREAD" not in rest


@pytest.mark.parametrize(
    ("listed", "left"),
    [
        ("SPREAD, GAIN", "GAIN"),
        ("GAIN, SPREAD", "GAIN"),
        ("A,\n  SPREAD,\n  GAIN", "A,\n  GAIN"),
        ("GAIN, /* in texels */ SPREAD", "GAIN, /* in texels */ SPREAD"),
    ],
)
def test_a_moved_parameter_leaves_a_declaration_of_several(driver, listed, left):
    text = SECTIONED.replace("float SPREAD;", f"float {listed};")
    result = rewritten(driver, text, text, host="retroarch")
    vertex, rest = result.fragment.split("FRAGMENT")
    assert "float SPREAD;" in vertex
    assert f"float {left};" in rest
    assert ("#define SPREAD" in rest) == ("SPREAD" in left)


def test_a_macro_with_a_value_in_each_branch_takes_both_along(driver):
    text = SECTIONED.replace("uniform COMPAT_PRECISION float SPREAD;", "#define SPREAD 0.5")
    vertex = rewritten(driver, text, text, host="retroarch").fragment.split("FRAGMENT")[0]
    assert "#define SPREAD 0.5\n#else\n#define SPREAD 1.5\n#endif" in vertex


def test_a_declaration_goes_whole_if_all_its_parameters_move(driver):
    text = SECTIONED.replace("float SPREAD;", "float SPREAD, GAIN; // in texels")
    text = text.replace("SPREAD /", "GAIN * SPREAD /")
    vertex, rest = rewritten(driver, text, text, host="retroarch").fragment.split("FRAGMENT")
    assert "PARAMETER_UNIFORM" not in rest
    assert "// in texels" in vertex


def test_a_later_round_leaves_no_carrier_unread(monkeypatch):
    def timid(task, current, rates):
        """The first round may only carry what is the same for a whole draw."""
        if not rounds_done:
            rounds_done.append(True)
            sites = (site for work in current.lowered.listings[0].works for site in work.operands)
            for site in sites:
                if not all(value.uniform for value in site.values):
                    object.__setattr__(site, "fixed", True)
        return choose_plan(task, current, rates)

    rounds_done = []
    monkeypatch.setattr(rounds, "choose_plan", timid)
    result = codemotion.optimize(VERTEX, fragment("vec2 d = texel * amount; " + LOOKUP % "uv + d"))
    assert result.evidence.proved
    assert "    vec2 d = texel * amount;\n    tapCoord = uv + d;" in result.vertex
    assert result.vertex.count("varying") == result.fragment.count("varying") == 2


def test_a_statement_on_other_lanes_stays_behind(driver):
    body = "vec2 p = uv; p.x += sin(p.y * p.y); " + LOOKUP % "vec2(p.x, sin(p.y * amount + 1.0))"
    assert "sin" not in moved(driver, body).vertex


def test_a_macro_that_new_declarations_use_is_kept():
    result = codemotion.optimize(SECTIONED, SECTIONED, host="retroarch")
    assert result.changed
    assert result.fragment.count("#define COMPAT_PRECISION") == 2


@pytest.mark.parametrize(("member", "moves"), [("", True), ("int kind;", False)])
def test_a_dialect_that_needs_the_hosts_precision_gets_the_moved_code_too(member, moves):
    declared = f"struct Light {{ vec2 place; {member} }};\nuniform Light light;"
    result = codemotion.optimize(VERTEX, fragment(LOOKUP % "uv + light.place", declared))
    assert result.changed == moves
    assert "#if" not in result.vertex


def test_an_assignment_within_an_initializer_is_not_passed_over(driver):
    body = "vec2 d = texel * 2.0; vec2 e = (d = sin(texel), d + uv); " + LOOKUP % "uv + d + e * e"
    assert "texel * 2.0" not in moved(driver, body).vertex


def test_taps_with_a_lane_in_common_get_a_varying_each_while_there_is_room(driver):
    taps = [f"vec2({x}.0, {y}.0)" for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]
    lookups = (f"texture2D(image, uv + texel * {tap})" for tap in taps)
    result = moved(driver, f"gl_FragColor = ({' + '.join(lookups)}) / 8.0;")
    assert all(f" = uv + texel * {tap};" in result.vertex for tap in taps)


@pytest.mark.parametrize(("steps", "moves"), [(2, True), (200, False)])
def test_a_gain_must_be_in_proportion_where_the_host_prices_edits(steps, moves):
    body = "vec4 c = texture2D(image, uv) * sin(sin(sin(sin(sin(sin(sin(amount))))))); "
    body += "c = sin(c); " * steps
    text = fragment(body + "gl_FragColor = c;")
    assert codemotion.optimize(VERTEX, text, host="retroarch").changed == moves
    assert codemotion.optimize(VERTEX, text, host="retroarch", target="generic").changed
    assert codemotion.optimize(VERTEX, text).changed


@pytest.mark.parametrize(("steps", "moves"), [(5, True), (100, False)])
def test_ending_dependent_reads_does_not_excuse_a_tiny_gain(steps, moves):
    taps = " + ".join(f"texture2D(image, uv + texel * {n}.0)" for n in (1, 2, 3))
    text = fragment(f"vec4 c = {taps}; {'c = sin(c); ' * steps}gl_FragColor = c;")
    assert codemotion.optimize(VERTEX, text, host="retroarch").changed == moves
    assert codemotion.optimize(VERTEX, text).changed


def test_the_comment_of_a_macro_that_is_written_out_stays_with_its_lookups(driver):
    macro = "// Reads a neighbour.\n#define TAP(k) texture2D(image, uv + texel * k)\n"
    body = "vec4 a = TAP(1.0);\n    vec4 b = TAP(2.0);\n    gl_FragColor = a + b;"
    result = moved(driver, body, macro)
    assert "    // Reads a neighbour.\n    vec4 a = texture2D(" in result.fragment
    assert (result.vertex + result.fragment).count("neighbour") == 1


@pytest.mark.parametrize(
    "form",
    ["// Near.\n{} {}\n", "/* Near. */\n{} {}\n", "{} {} // Near.\n", "// Near.\n{} \\\n  {}\n"],
)
def test_a_macro_with_a_comment_stays_for_its_centre_tap(driver, form):
    macro = form.format("#define TAP(k)", "texture2D(image, uv + texel * k)")
    result = moved(driver, "gl_FragColor = TAP(-1.0) + TAP(0.0) + TAP(2.0);", macro)
    assert macro in result.fragment
    assert result.fragment.count("TAP(") == 2
    assert result.after.dependent_reads == 0


@pytest.mark.parametrize("comment", ["/* in\n texels */", "/* far */ // in texels", "/* far */ ;"])
def test_a_comment_that_does_not_end_a_moved_line_is_not_lost(driver, comment):
    result = moved(driver, f"float k = amount * 2.0; {comment}\n" + LOOKUP % "uv + texel * k")
    assert comment in result.fragment


def test_one_tap_is_not_moved_to_save_one_instruction():
    text = fragment(LOOKUP % "uv + texel")
    assert not codemotion.optimize(VERTEX, text, host="retroarch").changed
    assert codemotion.optimize(VERTEX, text, host="retroarch", target="generic").changed


@pytest.mark.parametrize(("declared", "moves"), [("", False), ("float ", True)])
def test_a_temporary_that_both_arms_set_is_not_moved_for_a_small_gain(declared, moves):
    arm = (
        "{{ {0}t = (uv.{1} * amount + texel.{1}) * texel.{1} + amount; line = fract(t * amount); }}"
    )
    arms = (arm.format(declared, axis) for axis in "xy")
    body = "float t, line; if (amount > 0.5) {} else {} gl_FragColor = vec4(line);".format(*arms)
    assert codemotion.optimize(VERTEX, fragment(body), host="retroarch").changed == moves
    assert codemotion.optimize(VERTEX, fragment(body), host="retroarch", target="generic").changed


def test_the_comments_of_nested_macros_go_above_a_comment_that_runs_into_their_use(driver):
    macros = "// One.\n#define TAP(k) texture2D(image, uv + texel * k)\n"
    macros += "// Two.\n#define PAIR(k) (TAP(k) + TAP(-k))\n"
    result = moved(driver, "/* both\n    sides */ gl_FragColor = PAIR(1.0) + PAIR(2.0);", macros)
    assert "    // Two.\n    // One.\n    /* both\n" in result.fragment


def test_a_short_shader_is_not_edited_to_save_one_instruction():
    text = fragment("gl_FragColor = texture2D(image, uv) * (1.0 - amount);")
    assert not codemotion.optimize(VERTEX, text, host="retroarch").changed


def test_a_cheap_per_draw_value_gets_no_varying_beside_the_taps():
    taps = " + ".join(f"texture2D(image, uv + texel * {n}.0)" for n in (1, 2, 3))
    text = fragment(f"float gain = 1.0 - amount * amount * 0.5; gl_FragColor = ({taps}) * gain;")
    result = codemotion.optimize(VERTEX, text, host="retroarch")
    assert "texel * 3.0" in result.vertex
    assert "gain" not in result.vertex
    assert "gain" in codemotion.optimize(VERTEX, text, host="retroarch", target="generic").vertex


@pytest.mark.parametrize(("count", "moves"), [(7, True), (8, False)])
def test_taps_that_a_linker_must_pack_need_the_larger_gain(count, moves):
    taps = " + ".join(f"texture2D(image, uv + texel * {n + 1}.0)" for n in range(count))
    text = fragment(f"vec4 c = {taps}; {'c = sin(c); ' * 10}gl_FragColor = c;")
    assert codemotion.optimize(VERTEX, text, host="retroarch").changed == moves
    assert codemotion.optimize(VERTEX, text, host="retroarch", target="generic").changed


@pytest.mark.parametrize(("offset", "moves"), [("k", False), ("sin(k * amount) * cos(k)", True)])
def test_a_macro_is_written_out_only_for_a_large_gain(offset, moves):
    macro = f"#define TAP(k) texture2D(image, uv + texel * {offset})"
    text = fragment("gl_FragColor = TAP(1.0) + TAP(2.0) + TAP(3.0) + TAP(4.0);", macro)
    assert codemotion.optimize(VERTEX, text, host="retroarch").changed == moves
    assert codemotion.optimize(VERTEX, text, host="retroarch", target="generic").changed


def test_macros_within_macros_are_not_written_out_for_a_small_gain(driver):
    macros = [
        "#define EDGE(x, b) (3.14159 * b * min(abs(x) + 0.5, 1.0 / b) + sin(x) * cos(x) * x)",
        "#define BAND(x, b) (EDGE(x, b) + sin(EDGE(x, b)) - cos(EDGE(x.wzyx, b)) * sin(x.yzwx))",
        f"#define BOTH(x) (BAND(x, {'cos(' * 40}amount{')' * 40}) * BAND(x.yxwz, texel.s))",
    ]
    body = "vec4 c = texture2D(image, uv); gl_FragColor = BOTH(c);"
    result = moved(driver, body, "\n".join(macros), host="retroarch")
    assert "gl_FragColor = BOTH(c);" in result.fragment
    assert "cos(amount)" not in result.fragment


@pytest.mark.parametrize(("target", "head"), [(None, "float k, vec2 at"), ("generic", "vec2 at")])
def test_a_helper_keeps_its_parameters_unless_the_gain_is_large(target, head):
    helper = "vec4 tap(float k, vec2 at) { return texture2D(image, at * at + %s); }"
    text = fragment("gl_FragColor = tap(2.0, uv);", helper % f"{'sin(' * 6}k * amount{')' * 6}")
    result = codemotion.optimize(VERTEX, text, host="retroarch", target=target)
    assert f"vec4 tap({head})" in result.fragment


def test_a_position_in_texels_is_named_so(driver):
    body = "vec2 pos = fract(uv * TextureSize); " + LOOKUP % "pos"
    result = moved(driver, body, "uniform vec2 TextureSize;", assume=["tolerant-steps"])
    assert "vec2 pos = fract(texelPos);" in result.fragment


def test_a_parameter_goes_though_the_moved_code_reads_a_global_of_its_name(driver):
    helper = "vec4 tap(vec2 texel) { return texture2D(image, uv + texel); }"
    assert "vec4 tap()" in moved(driver, "gl_FragColor = tap(texel);", helper).fragment


def test_a_helper_does_not_overwrite_its_argument_with_a_carrier(driver):
    helper = "vec2 warp(vec2 pos) { pos = pos * 2.0 - 1.0; return pos * pos.yx; }"
    result = moved(
        driver,
        LOOKUP % "warp(uv * amount / texel.x / texel.y - sin(amount))",
        helper,
        host="retroarch",
    )
    assert result.fragment.count("pos = ") == result.fragment.count("pos = pos * 2.0 - 1.0;")


def with_own_varying(statement="reach = 0.5 * VertexCoord.zw;", declared="vec2 reach"):
    text = SECTIONED.replace("TEX0;\n", f"TEX0;\nCOMPAT_VARYING {declared};\n")
    text = text.replace("TexCoord.xy;", f"TexCoord.xy;\n    {statement}")
    return text.replace("SPREAD / TextureSize", "reach")


@pytest.mark.parametrize(
    ("statement", "declaration"),
    [
        ("reach = 0.5 * VertexCoord.zw;", "    vec2 reach = 0.5"),
        ("reach.x = 0.5; reach.y = 0.25;", "\n    vec2 reach;\n    reach.x = 0.5;"),
        ("// Far.\n    reach.xy = VertexCoord.zw;", "\n    vec2 reach;\n    // Far.\n    reach.xy"),
        (
            "\n#ifndef PARAMETER_UNIFORM\nif (TexCoord.z > 0.0)\n#endif\nreach = VertexCoord.zw;",
            "\nvec2 reach;",
        ),
        ("if (TexCoord.z > 0.0) reach = vec2(0.5); else reach = vec2(0.25);", "\nvec2 reach;"),
    ],
)
def test_a_varying_that_is_left_unread_stays_in_the_vertex_section(driver, statement, declaration):
    text = with_own_varying(statement)
    result = rewritten(driver, text, text, host="retroarch", target="generic")
    vertex, rest = result.fragment.split("FRAGMENT")
    assert result.evidence.proved
    assert declaration in vertex
    assert "reach" not in rest
    assert [task.from_profile for task in result.todo if task.promise == "exclusive-pair"] == [True]


def test_the_comments_of_an_unread_varying_stay_with_it_or_leave_with_it(driver):
    old, heading = "COMPAT_VARYING vec2 reach;\n", "// How far a tap lies.\n"
    text = with_own_varying().replace(old, f"{heading}{old[:-1]} // in texels\n\n")
    result = rewritten(driver, text, text, host="retroarch", target="generic")
    vertex, rest = result.fragment.split("FRAGMENT")
    assert f"{heading}vec2 reach; // in texels\n" in vertex
    assert heading not in rest


def test_a_trailing_comment_goes_along_with_an_unread_varying(driver):
    old = "COMPAT_VARYING vec2 reach;"
    text = with_own_varying().replace(old, f"{old} // in texels")
    result = rewritten(driver, text, text, host="retroarch", target="generic")
    assert re.search(r"  vec2 reach = .*; // in texels\n", result.fragment)
    assert re.search(r"  // in texels\n +\w+ = .*reach", result.fragment)


def test_with_no_host_every_varying_of_the_authors_stays(driver):
    text = with_own_varying()
    result = rewritten(driver, text, text)
    assert result.changed
    assert result.fragment.count("COMPAT_VARYING vec2 reach;") == 2


def test_a_varying_stays_if_a_branch_that_the_host_skips_reads_it():
    text = with_own_varying().replace("#define SPREAD 1.5", "#define SPREAD reach.x")
    result = codemotion.optimize(text, text, host="retroarch", target="generic")
    assert result.changed
    assert result.fragment.count("COMPAT_VARYING vec2 reach;") == 2


HIGH = "#version 100\nprecision highp float;\n"
COLOUR = "vec3 c = texture2D(image, uv).rgb; "


def in_es(driver, body, before):
    result = rewritten(driver, "#version 100\n" + VERTEX, HIGH + fragment(body, before))
    assert result.evidence.proved
    return result


def test_a_copy_for_precision_says_so_and_stands_above_its_use(driver):
    result = in_es(driver, LOOKUP % "uv * uv / size", "uniform mediump vec2 size;")
    copy, use = result.vertex.splitlines()[-3:-1]
    assert "vec2 highpSize = size; // a highp copy, so that GLES" in copy
    assert use.strip() == "invSize = 1.0 / highpSize;"


@pytest.mark.parametrize(("precision", "stays"), [("highp", True), ("mediump", False)])
def test_a_uniform_beside_a_precise_operand_needs_no_varying(driver, precision, stays):
    body = f"{precision} {COLOUR} c = (c - amount) * gain + amount; gl_FragColor = vec4(c, 1.0);"
    result = in_es(driver, body, "uniform mediump float gain;")
    assert ("c * gain + " in result.fragment) == stays


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (LOOKUP % "max(uv * uv, texel * 0.5)", "halfTexel"),
        (LOOKUP % "max(uv * uv, 1.0 + amount)", "onePlusAmount"),
        ("vec2 p = uv * 3.0; p *= p; gl_FragColor = p.xyxy;", "baseP"),
        ("vec2 d = vec2(0.0, sin(amount)); " + LOOKUP % "uv * uv + d", "stepY"),
    ],
)
def test_a_value_with_no_telling_name_is_named_for_what_it_is(driver, body, name):
    assert f" {name};" in moved(driver, body).fragment


@pytest.mark.parametrize(
    ("product", "column"),
    [
        ("tint * (fade * c)", "tint * fade[1]"),
        ("both * c", "both[1]"),
        ("turn * (fade * c)", "turn * fade[1]"),
    ],
)
def test_a_matrix_is_computed_from_the_authors_matrices(driver, product, column):
    body = """mat3 tint = mat3(amount, 0.1, texel.x, 0.2, texel.y, 0.1, amount, 0.3, sin(amount));
    mat3 fade = mat3(1.0 - amount, texel, texel.yx, cos(amount), 0.7, amount, texel.x);
    mat3 both = tint * fade;"""
    body += f"{COLOUR} gl_FragColor = vec4({product}, 1.0);"
    assert f"Column1 = {column};" in moved(driver, body, "uniform mat3 turn;").vertex


def test_a_helper_is_replaced_and_not_copied_though_one_tap_is_at_the_centre(driver):
    helper = "vec4 tap(float x, float y) { return texture2D(image, uv + vec2(x, y) * size); }"
    body = "gl_FragColor = tap(0.0, 0.0) + tap(-1.0, 0.0) + tap(0.0, 1.0);"
    result = in_es(driver, body, "uniform mediump vec2 size;\n" + helper)
    assert "= tap(uv) + tap(tapCoordMinusX) + tap(tapCoordPlusY);" in result.fragment
    assert " tapCoord) { return texture2D(image, tapCoord); }" in result.fragment
    assert "tapCoordMinusX = uv + vec2(-1.0, 0.0) * highpSize;" in result.vertex


def test_a_tap_in_a_helper_is_named_after_its_call_and_loses_its_alignment(driver):
    helper = "vec4 tap(float x, float y) { return texture2D(image, uv + vec2(x, y) * texel); }"
    body = "vec4 west = tap(-1.0, 0.0); vec4 east = tap( 1.0, 0.0); gl_FragColor = west * east;"
    result = moved(driver, body, helper)
    assert "tap(westCoord); vec4 east = tap(eastCoord);" in result.fragment
    assert "vec4 tap(vec2 coord) {" in result.fragment


@pytest.mark.parametrize(
    ("old", "new"), [("(image, %s   )", "(image, %s)"), ("( image, %s )",) * 2]
)
def test_blanks_that_aligned_a_replaced_argument_go(driver, old, new):
    result = moved(driver, f"gl_FragColor = texture2D{old % 'uv + texel'};")
    assert f"texture2D{new % 'tapCoord'};" in result.fragment


def test_a_macro_does_not_stay_for_its_centre_tap_alone(driver):
    macro = "#define TAP(x) texture2D(image, uv + vec2(x, 0.0) * texel)"
    result = moved(driver, "gl_FragColor = TAP(0.0) + TAP(-1.0) + TAP(1.0);", macro)
    assert "= texture2D(image, uv) + " in result.fragment
    assert "TAP" not in result.fragment


@pytest.mark.parametrize(
    "places",
    [
        {"Plus": "+ texel * 2.0", "Minus": "- texel * 2.0"},
        {"Minus1": "- texel", "Plus3": "+ texel * 3.0"},
        {"Plus2": "+ vec2(0.0, 2.0) * texel", "Plus4": "+ vec2(0.0, 4.0) * texel"},
        {"PlusNear": "+ texel * 1.5", "MinusNear": "- texel * 1.5", "PlusFar": "+ texel * 3.5"},
        {"Plus3": "+ texel * 5.5", "Minus1": "- texel * 1.5", "Plus2": "+ texel * 3.5"},
        {"PlusXMinusY": "+ vec2(1.0, -1.0) * texel", "PlusY": "+ vec2(0.0, 1.0) * texel"},
        {"1": "+ vec2(1.0, 2.0) * texel", "2": "+ vec2(-2.0, 1.0) * texel"},
        {"1": "+ texel", "2": "+ texel * amount"},
        {"1": "+ texel", "2": "* 2.0 - texel"},
    ],
)
def test_taps_are_named_by_their_places(driver, places):
    body = " * ".join(f"texture2D(image, uv {offset})" for offset in places.values())
    vertex = moved(driver, f"gl_FragColor = {body};").vertex
    for place, offset in places.items():
        assert f"tapCoord{place} = uv {offset};" in vertex


def test_opposite_taps_share_a_stem_though_they_feed_different_variables(driver):
    body = """vec4 near = texture2D(image, uv + texel) * texture2D(image, uv - texel * 2.0);
    gl_FragColor = near * texture2D(image, uv - texel) * texture2D(image, uv + texel * 2.0);"""
    names = re.findall(r"(\w+) = uv", moved(driver, body).vertex)
    assert names == ["tapCoordPlus1", "tapCoordMinus2", "tapCoordMinus1", "tapCoordPlus2"]


def test_a_difference_does_not_take_the_name_of_its_operand(driver):
    result = moved(driver, LOOKUP % "normalize(eyePos - uv)", "uniform vec2 eyePos;")
    assert "eyePosOffset = eyePos - uv;" in result.vertex


def test_every_moved_uniform_leaves_a_line_of_several(driver):
    before = "uniform vec2 shift; uniform float zoom; uniform float gain;"
    result = moved(driver, LOOKUP % "uv * zoom + shift" + " gl_FragColor *= gain;", before)
    assert "\nuniform float gain;\n" in result.fragment


def test_no_number_is_added_to_a_place(driver):
    body = "gl_FragColor = texture2D(image, uv + texel) * texture2D(image, uv - texel);"
    assert "tapCoord1 = uv + texel;" in moved(driver, f"float tapCoordPlus;{body}").vertex


@pytest.mark.parametrize(("factor", "is_in_texels"), [("1.0001", True), ("0.5", False)])
def test_a_position_is_named_for_a_unit_only_if_it_is_in_that_unit(driver, factor, is_in_texels):
    body = f"gl_FragColor = vec4(sqrt(uv * TextureSize * {factor}), 0.0, 1.0);"
    assert ("texelPos" in moved(driver, body, "uniform vec2 TextureSize;").vertex) == is_in_texels


def test_a_comment_goes_with_the_statement_that_has_its_short_word(driver):
    body = "// tex in other units\nvec2 texCN = uv * 3.0;\ngl_FragColor.xy = sin(texCN * texel);"
    assert "// tex in other units" in moved(driver, f"gl_FragColor = vec4(1.0);\n{body}").vertex


def test_one_versions_branch_is_not_edited_for_a_small_gain():
    old, new = LOOKUP % "(uv * amount + texel) * texel + 0.5 * amount", LOOKUP % "uv * uv"
    assert codemotion.optimize(VERTEX, fragment(old), host="retroarch").changed
    text = fragment(f"\n#if __VERSION__ < 130\n{old}\n#else\n{new}\n#endif\n")
    assert not codemotion.optimize(VERTEX, text, host="retroarch").changed
    assert codemotion.optimize(VERTEX, text, host="retroarch", target="generic").changed


@pytest.mark.parametrize(("between", "joins"), [("", True), ("// The blur\n", False)])
def test_a_macro_joins_only_those_that_it_stood_with(between, joins):
    shared, own = "#define SIZE (texel * 0.5)\n", "#define FAR (SIZE * 3.0)\n"
    vertex = VERTEX.replace("void main", f"{shared}\nvoid main")
    rest = fragment(LOOKUP % "uv + FAR", shared + between + own)
    text = f"#if defined(VERTEX)\n{vertex}\n#elif defined(FRAGMENT)\n{rest}\n#endif\n"
    section = codemotion.optimize(text, text).vertex.split("FRAGMENT")[0]
    assert own in section
    assert (shared + between + own in section) == joins


def test_a_macro_is_edited_where_it_is_defined_though_one_use_gains_nothing(driver):
    macro = "#define TAP(k) texture2D(image, uv * uv + sin(texel) * k)"
    body = "float k = uv.x * uv.y; gl_FragColor = TAP(0.0) + TAP(k) + TAP(k * k);"
    assert body in moved(driver, body, macro).fragment


@pytest.mark.parametrize(
    ("heading", "rest", "stages"),
    [
        ("// The reach.", LOOKUP % "uv + reach", "vertex"),
        ("/*\n     * The reach.\n     */", LOOKUP % "uv + reach", "vertex"),
        ("// The image, two texels on.", LOOKUP % "uv + reach", "vertex fragment"),
        ("// The base.", "vec4 base = texture2D(image, uv);\n\n    " + SCALED, "fragment"),
        ("// How far.", "vec4 base = texture2D(image, uv);\n\n    " + SCALED, "vertex"),
    ],
)
def test_a_heading_follows_the_statement_that_it_is_about(driver, heading, rest, stages):
    result = moved(driver, f"{heading}\n    vec2 reach = sin(texel) * 2.0;\n    {rest}")
    assert (f"    {heading}\n    vec2 reach = " in result.vertex) == ("vertex" in stages)
    assert (heading in result.fragment) == ("fragment" in stages)


def test_a_heading_about_both_parts_of_a_paragraph_stands_in_both_stages(driver):
    body = "// Vignette\n    vec2 v = uv * texel - 0.5;\n    gl_FragColor = vec4(dot(v, v));"
    result = moved(driver, body)
    assert "    // Vignette\n    v = uv * texel - 0.5;" in result.vertex
    assert "    // Vignette\n    gl_FragColor" in result.fragment


def test_a_helper_that_its_copy_replaces_leaves_no_comment_twice(driver):
    helper = """// A tap.
vec4 tap(float x)
{
    vec4 c = texture2D(image, uv + x * texel);
    return c * c; // near enough
}"""
    result = moved(driver, "gl_FragColor = tap(-1.0) + tap(1.0);", helper)
    assert "// A tap.\nvec4 tap(vec2 tapCoord)\n" in result.fragment
    assert (result.vertex + result.fragment).count("near enough") == 1


def test_a_copied_branch_sets_only_what_the_varyings_need(driver):
    body = """float gain, reach;
    if (amount < 0.0) { gain = 0.5; reach = 2.0; } else { gain = 0.7; reach = 3.0; }
    vec4 c = texture2D(image, uv + texel * reach);
    gl_FragColor = step(gain, c.a) * texture2D(image, uv);"""
    result = moved(driver, body, assume="nearest-filtering")
    assert "{ reach = 2.0; } else { reach = 3.0; }" in result.vertex
    assert "gain" not in result.vertex


@pytest.mark.parametrize("after", ["", "p = uv * uv; gl_FragColor += texture2D(image, p);"])
def test_an_update_goes_if_nothing_reads_it_any_more(driver, after):
    body = f"""vec2 p = uv;
    gl_FragColor = texture2D(image, p);
    p.x -= texel.x;
    gl_FragColor += texture2D(image, p);
    p.x += texel.x * 3.0;
    gl_FragColor += texture2D(image, p);
    {after}"""
    result = moved(driver, body)
    assert "p.x" not in result.fragment
    assert "p.x -=" in result.vertex


@pytest.mark.parametrize("leaving", ["break", "continue"])
def test_a_store_that_a_jump_takes_out_of_its_block_stays(driver, leaving):
    body = f"""float k = 0.0;
    for (int i = 0; i < 3; i++) {{
        k = texture2D(image, uv * uv).r;
        if (uv.x > 0.3) {leaving};
        k = 0.25;
    }}
    gl_FragColor = texture2D(image, uv + texel) * k;"""
    assert "k = texture2D" in moved(driver, body).fragment


def test_a_value_over_several_lines_keeps_its_alignment(driver):
    body = """vec2 q = vec2(sin(amount) * texel.x,
                  cos(amount) * texel.y);
    gl_FragColor = texture2D(image, uv * uv + q);"""
    assert "    q = vec2(sin(amount) * texel.x,\n             cos(" in moved(driver, body).vertex


def test_an_argument_that_is_written_in_gets_no_needless_parentheses(driver):
    helper = "vec4 tap(vec2 d) { return texture2D(image, uv + d); }"
    result = moved(driver, "gl_FragColor = tap(texel * 2.0) + tap(texel - amount);", helper)
    assert "= uv + texel * 2.0;" in result.vertex
    assert "= uv + (texel - amount);" in result.vertex


def test_a_name_that_only_looks_like_a_lookups_is_kept(driver):
    body = "vec2 shadowOffset = texel * amount; " + LOOKUP % "uv - shadowOffset"
    assert "uv - shadowOffset;" in moved(driver, body).vertex


@pytest.mark.parametrize(("weight", "moves"), [("0.2", True), ("(0.5 / float(RADIUS))", False)])
def test_a_loop_is_not_unrolled_for_review_if_its_bound_has_other_uses(weight, moves):
    body = f"""gl_FragColor = vec4(0.0);
    for (int i = -RADIUS; i <= RADIUS; i++)
        gl_FragColor += texture2D(image, (uv + float(i) * texel) * amount + texel) * {weight};"""
    result = codemotion.optimize(VERTEX, fragment(body, "#define RADIUS 2"), host="retroarch")
    assert ("unrolled" in result.fragment) is moves


@pytest.mark.parametrize(("comment", "moves"), [("", True), ("// x: in texels\n", False)])
def test_a_helper_keeps_the_parameters_that_its_comment_describes(comment, moves):
    helper = (
        comment + "vec4 tap(float x) { return texture2D(image, uv + x * amount * texel + 0.1); }"
    )
    body = f"gl_FragColor = {' * '.join(f'tap({n}.0)' for n in range(-4, 5) if n)};"
    result = codemotion.optimize(VERTEX, fragment(body, helper), host="retroarch")
    assert ("float x" not in result.fragment) is moves


def test_a_short_loop_is_unrolled_to_a_line_a_tap(driver):
    loop = """gl_FragColor = vec4(0.0);
    for (int i = 0; i < 3; i++) {
        vec4 tap = texture2D(image, uv + float(i) * texel);
        gl_FragColor += tap * tap;
    }"""
    result = moved(driver, loop)
    line = "{ vec4 tap = texture2D(image, tapCoordPlus1); gl_FragColor += tap * tap; }"
    assert f"\n    {line}\n" in result.fragment


def test_a_plain_read_uses_the_authors_macro_for_it(driver):
    text = SECTIONED.replace("uniform sampler2D", "#define vTexCoord TEX0.xy\nuniform sampler2D")
    text = text.replace("TEX0.xy + SPREAD / TextureSize", "vTexCoord * TextureSize / TextureSize")
    assert "(Texture, vTexCoord);" in rewritten(driver, text, text, host="retroarch").fragment


def test_a_parameter_that_a_carrier_overwrites_becomes_a_local(driver):
    helper = "vec2 warp(in vec2 pos) { pos = pos * 2.0 - 1.0; pos *= pos.yx; return pos; }"
    result = moved(driver, LOOKUP % "warp(uv * amount)", helper)
    assert "vec2 warp() { vec2 pos = vPos; pos *= pos.yx;" in result.fragment
    assert "texture2D(image, warp());" in result.fragment


def test_a_parameter_that_the_author_overwrote_stays(driver):
    helper = "vec2 warp(vec2 pos) { pos = uv * uv; return pos + sin(texel); }"
    assert "warp(uv)" in moved(driver, LOOKUP % "warp(uv)", helper).fragment


@pytest.mark.parametrize(
    ("statement", "declared"),
    [
        ("(reach = 0.5 * VertexCoord.zw);", "COMPAT_VARYING"),
        ("SET(reach, 0.5 * VertexCoord.zw);", "COMPAT_VARYING"),
        ("reach = 0.5 * VertexCoord.zw;", "LAYOUT COMPAT_VARYING"),
    ],
)
def test_an_unread_varying_is_not_declared_inside_other_text(driver, statement, declared):
    text = with_own_varying(statement).replace(
        "COMPAT_VARYING vec2 reach", f"{declared} vec2 reach"
    )
    text = f"#define SET(a, b) a = b\n#define LAYOUT\n{text}"
    result = rewritten(driver, text, text, host="retroarch", target="generic")
    assert result.changed
    assert statement in result.fragment


@pytest.mark.parametrize(("qualifier", "first"), [("IN", ""), ("", "precision lowp float;")])
def test_a_parameter_stays_one_if_a_local_could_not_be_declared_alike(qualifier, first):
    vertex = "attribute vec4 at; varying vec2 uv; void main() { gl_Position = at; uv = at.xy; }"
    text = f"""precision mediump float;
uniform sampler2D image;
varying vec2 uv;
#define IN in
vec4 tap({qualifier} vec2 p) {{
    {first}
    p = p * 2.0 + 0.25;
    p += texture2D(image, p).xy;
    return texture2D(image, p);
}}
void main() {{ gl_FragColor = tap(uv); }}
"""
    result = codemotion.optimize(vertex, text)
    assert (result.changed, result.warnings) == (True, ())


def test_a_gathered_difference_that_is_added_is_named_as_an_offset(driver):
    body = """vec2 dx = vec2(texel.x, amount), dy = vec2(amount, texel.y) * 3.0, at = uv * uv;
    vec4 corner = texture2D(image, at + dx - dy); gl_FragColor = corner;"""
    assert "at + cornerOffset" in moved(driver, body).fragment


@pytest.mark.parametrize("rare", ["amount == 12.0", "mode == 12", "mode > 11 && mode < 13"])
def test_a_slice_that_goes_wrong_only_in_a_rare_branch_is_printed_from_the_graph(driver, rare):
    body = f"""vec2 p = uv.yx * amount + texel;
    vec4 early = (uv.yyyy + p.xxxy * 0.5) * sin(amount);
    if ({rare}) {{ p -= p * 0.5 + texel; }}
    vec2 q = p;
    gl_FragColor = early + texture2D(image, q - texel) + texture2D(image, q);"""
    pair = (f"#version 110\n{each}" for each in (VERTEX, fragment(body, "uniform int mode;")))
    result = rewritten(driver, *pair)
    assert result.evidence.proved
    assert rare not in result.fragment
