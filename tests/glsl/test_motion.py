"""What moves out of a GLSL fragment shader, and what stays."""

import pytest

import codemotion
from bench.harness.contract import check_picture
from tests.support.glsl_pairs import VERTEX, fragment, in_version, reasons, rewritten

MERGING = ["linear-filtering", "texel-aligned"]


def lookup(at):
    return f"gl_FragColor = texture2D(image, {at});"


def blur(taps, row="0.0"):
    return f"""vec4 sum = vec4(0.0);
    for (int i = 1; i <= {taps}; i++)
        sum += texture2D(image, uv + vec2(float(i), {row}) * texel) / float(i + 2);
    gl_FragColor = sum;"""


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("", lookup("uv + texel")),
        ("", lookup("(uv - 0.5) / texel")),
        ("", lookup("mat2(cos(amount), sin(amount), -sin(amount), cos(amount)) * uv")),
        ("", lookup("mix(uv, texel, amount)")),
        ("", lookup("vec2(dot(uv, texel), uv.x)")),
        ("", lookup("amount > 0.5 ? uv : 1.0 - uv")),
        ("uniform bool flip;", "vec2 p = uv; if (flip) p.y = 1.0 - p.y;" + lookup("p")),
        ("", lookup("uv + float(int(amount)) * texel")),
        ("", lookup("uv * atan(amount) + atan(texel.y, texel.x)")),
        ("uniform vec2 offsets[3];", lookup("uv + offsets[2]")),
        ("uniform mat3 turn;", lookup("(turn * vec3(uv, 1.0)).xy")),
        ("struct P { vec2 at; };", "P p = P(uv * 2.0); p.at += texel;" + lookup("p.at")),
        ("void shift(inout vec2 p) { p += texel; }", "vec2 p = uv; shift(p);" + lookup("p")),
        ("vec2 f() { if (amount < 0.0) return uv; return uv * 2.0; }", lookup("f()")),
        ("", "vec2 texel = texel * 2.0;" + lookup("uv + texel")),
        ("#define AT(k) uv + k\n", lookup("AT(texel) * 2.0")),
    ],
)
def test_the_whole_coordinate_moves(driver, before, body):
    assert rewritten(driver, VERTEX, fragment(body, before)).after.instructions == 1


@pytest.mark.parametrize(
    ("version", "position", "moves"),
    [
        ("#version 110\n", "gl_Position = position;", True),
        ("", "gl_Position = gl_Vertex;", True),
        ("", "gl_Position = position;", False),
        ("", "gl_Position =\n#ifndef MOBILE\ngl_Vertex;\n#else\nposition;\n#endif", False),
    ],
)
def test_an_integer_uniform_moves_only_if_the_pair_cannot_be_es(driver, version, position, moves):
    vertex = version + VERTEX.replace("gl_Position = position;", position)
    text = version + fragment(lookup("uv + float(steps + 1) * texel"), "uniform int steps;")
    assert ("steps" in rewritten(driver, vertex, text).vertex) == moves


@pytest.mark.parametrize(
    ("body", "text", "reason"),
    [
        (lookup("uv * uv"), "uv * uv", "nonlinear"),
        (lookup("fract(uv * 3.0)"), "uv * 3.0", "reaches-step"),
        ("if (uv.x * amount > 0.5) discard;" + lookup("uv"), "uv.x * amount", "reaches-step"),
        ("gl_FragDepth = uv.x * amount;" + lookup("uv"), "uv.x * amount", "reaches-step"),
        (lookup("gl_FragCoord.xy * texel"), "gl_FragCoord.xy * texel", "window-position"),
        (lookup("uv") + "gl_FragColor *= 1.0 / amount;", "1.0 / amount", "may-be-infinite"),
        (lookup("texture2D(image, uv).xy * 2.0"), "texture2D(image, uv).xy * 2.0", "texture-data"),
        ("gl_FragColor = vec4(pow(1.0 - uv.x, 2.2));", "1.0 - uv.x", "reaches-step"),
        ("vec2 p = uv; gl_FragColor = vec4(p += texel, 0, 1);", "p += texel", "not-editable"),
    ],
)
def test_it_stays(body, text, reason):
    result = codemotion.optimize(VERTEX, fragment(body))
    assert (result.changed, reasons(result)[text]) == (False, reason)


def test_a_branch_on_a_varying_keeps_its_choice_but_not_its_arms(driver):
    body = "vec2 p = uv; if (uv.x > 0.5) p = uv * 2.0 + texel;" + lookup("p")
    result = rewritten(driver, VERTEX, fragment(body))
    assert "if (uv.x > 0.5) p = baseP;" in result.fragment


def test_what_does_not_change_in_a_loop_of_unknown_length_can_move(driver):
    body = """gl_FragColor = vec4(0.0);
    vec4 first = texture2D(image, uv + texel);
    for (int i = 0; i < taps; i++) gl_FragColor += texture2D(image, uv + float(i) * texel);
    gl_FragColor += first;"""
    result = rewritten(driver, VERTEX, fragment(body, "uniform int taps;"))
    assert "first = texture2D(image, firstCoord)" in result.fragment
    assert "for (int i = 0; i < taps; i++)" in result.fragment


@pytest.mark.parametrize("version", ["130", "330", "300 es"])
def test_a_flat_carrier_takes_what_may_be_infinite_or_reach_a_step(driver, version):
    body = lookup("uv") + "gl_FragColor *= exp(-1.0 / (amount * amount)) + floor(amount * 3.0);"
    result = rewritten(
        driver,
        in_version(VERTEX, version),
        in_version(fragment(body), version),
        assume=["cheap-flat"],
    )
    assert "flat in float amountScale;" in result.fragment
    assert result.after.instructions == 2


@pytest.mark.parametrize("qualifier", ["centroid", "noperspective", "flat"])
def test_a_carrier_is_interpolated_as_its_source_is(driver, qualifier):
    pair = [in_version(text, "330") for text in (VERTEX, fragment(lookup("uv + texel")))]
    vertex = pair[0].replace("out vec2 uv", f"{qualifier} out vec2 uv")
    result = rewritten(driver, vertex, pair[1].replace("in vec2 uv", f"{qualifier} in vec2 uv"))
    assert f"{qualifier} in vec2 tapCoord;" in result.fragment


def test_inputs_that_are_interpolated_differently_do_not_mix():
    vertex = in_version(VERTEX, "330").replace("void", "noperspective out vec2 st;\nvoid")
    text = in_version(fragment(lookup("uv + st"), "noperspective in vec2 st;"), "330")
    result = codemotion.optimize(vertex.replace("uv =", "st = uv ="), text)
    assert reasons(result)["uv + st"] == "interpolation"


@pytest.mark.parametrize(
    ("written", "at"),
    [
        ("vec2(0.5, 0.25)", "st * texel + amount"),
        ("uv", "(amount > 0.5 ? st : texel) * amount + texel"),
    ],
    ids=["uniform", "not always chosen"],
)
def test_no_noperspective_carrier_holds_what_the_original_could_draw_without_one(written, at):
    vertex = in_version(VERTEX, "330").replace("void", "noperspective out vec2 st;\nvoid")
    head, _, tail = vertex.rpartition("}")
    text = in_version(fragment(lookup(at), "noperspective in vec2 st;"), "330")
    result = codemotion.optimize(f"{head}st = {written};\n}}{tail}", text)
    assert result.fragment.count("noperspective") == 1
    assert reasons(result)[at] == "interpolation"


@pytest.mark.parametrize(("version", "rows"), [(None, 8), ("330", 15), ("130", 16)])
def test_the_versions_own_limit_holds_and_the_excess_stays(version, rows):
    pair = VERTEX, fragment(blur(40, row="float(i * i)"))
    result = codemotion.optimize(*(in_version(text, version) if version else text for text in pair))
    assert result.after.interpolators == rows
    assert 0 < result.after.dependent_reads < 40


def test_sgx_undoes_the_authors_packing(driver):
    vertex = VERTEX.replace("void", "varying vec4 both;\nvoid").replace(
        "uv =", "both = position; uv ="
    )
    body = "gl_FragColor = texture2D(image, both.xy) + texture2D(image, both.zw);"
    text = "precision mediump float;\n" + fragment(body, "varying vec4 both;")
    assert not codemotion.optimize(vertex, text).changed
    result = rewritten(driver, vertex, text, target="sgx")
    assert (result.before.dependent_reads, result.after.dependent_reads) == (1, 0)


@pytest.mark.parametrize(
    "scale",
    [{"texel_size": "texel"}, {"constants": {"texel": (1 / 64, 1 / 64)}, "texture_size": (64, 64)}],
)
def test_taps_merge(driver, scale):
    result = rewritten(driver, VERTEX, fragment(blur(5)), assume=MERGING, **scale)
    assert (result.before.lookups, result.after.lookups) == (5, 3)
    assert "for (" not in result.fragment


def test_the_host_can_precompute(driver):
    body = lookup("uv") + "gl_FragColor *= exp(-1.0 / (amount * amount));"
    result = rewritten(driver, VERTEX, fragment(body), assume="host-precomputes")
    (task,) = result.todo
    assert (task.parameter, task.inputs) == ("precomputed0", ("amount",))
    assert task.compute({"amount": [2, 0, 0, 0]})[0] == pytest.approx(0.7788008)


def test_a_shader_for_fixed_function_vertices_gets_a_vertex_shader(driver):
    text = fragment(lookup("gl_TexCoord[1].st + texel")).replace("varying vec2 uv;\n", "")
    assert (
        reasons(codemotion.optimize(None, text))["gl_TexCoord[1].st + texel"] == "no-vertex-program"
    )
    result = rewritten(driver, None, text, assume="new-vertex-program")
    assert "gl_TextureMatrix[1] * gl_MultiTexCoord1" in result.vertex
    assert result.after.instructions == 1


def test_a_group_keeps_every_link(driver):
    texts = {
        "shared": VERTEX,
        "float": fragment(lookup("uv + radius * texel"), "uniform float radius;"),
        "int": fragment(lookup("uv * float(radius)"), "uniform int radius;"),
        "other": fragment(lookup("uv * amount")),
    }
    results = codemotion.optimize_group(texts, [("shared", name) for name in list(texts)[1:]])
    assert len({result.vertex for result in results}) == 1
    assert "radius" not in results[0].vertex
    assert "uniform-clash" in reasons(results[1]).values()
    assert results[2].after.instructions == 1
    assert all(check_picture(driver, result) for result in results)


def test_a_shader_past_the_limits_stays_and_says_why():
    doubling = "".join(f"vec2 f{n + 1}(vec2 p) {{ return f{n}(f{n}(p)); }}\n" for n in range(30))
    text = fragment(lookup("f30(uv)"), "vec2 f0(vec2 p) { return p * p; }\n" + doubling)
    result = codemotion.optimize(VERTEX, text)
    assert not result.changed
    assert "400,000 values" in result.warnings[0].message


def test_the_longest_chain_that_is_read_is_optimized():
    text = fragment(
        lookup("uv + texel") + "gl_FragColor = gl_FragColor" + " * gl_FragColor" * 990 + ";"
    )
    assert codemotion.optimize(VERTEX, text).gain_from_motion == 1


def test_the_host_can_precompute_for_the_vertex_stage(driver):
    text = fragment(lookup("uv * cos(amount)"))
    result = rewritten(driver, VERTEX, text, assume="host-precomputes")
    assert "uv * precomputed0.x" in result.vertex
    assert [task.parameter for task in result.todo] == ["precomputed0"]


def test_no_vertex_shader_is_invented_for_the_authors_own_varyings():
    result = codemotion.optimize(None, fragment(lookup("uv + texel")), assume="new-vertex-program")
    assert (result.vertex, result.changed) == (None, False)
    assert "no vertex program was made" in result.warnings[0].message


@pytest.mark.parametrize("version", ["330", "300 es"])
def test_a_lone_shaders_rewrite_is_verified(version):
    text = in_version(fragment(blur(4)), version)
    result = codemotion.optimize(None, text, assume=MERGING, texel_size="texel")
    assert (result.after.lookups, result.warnings) == (2, ())


def test_tidying_is_left_to_the_compiler():
    body = "gl_FragColor = vec4(texel.x * 2.0 * 3.0 + texel.x) * texture2D(image, uv);"
    assert not codemotion.optimize(None, fragment(body)).changed


@pytest.mark.parametrize(
    ("before", "body", "sampler"),
    [
        ("sampler2D unset;", "", "unset"),
        ("sampler2D unset[2];", "", "unset[1]"),
        ("", "sampler2D unset;", "unset"),
        ("struct S { sampler2D unset; };", "S s;", "s.unset"),
        ("sampler2D unset() {}", "", "unset()"),
        ("void f(out sampler2D s) {}", "sampler2D unset; f(unset);", "unset"),
    ],
)
def test_a_sampler_that_no_uniform_gives_has_no_picture_to_keep(before, body, sampler):
    text = fragment(f"{body} gl_FragColor = texture2D({sampler}, uv + texel);", before)
    result = codemotion.optimize(VERTEX, text)
    assert result.fragment == text
    assert "only 0 pixels" in result.warnings[0].message


def test_a_negation_does_not_hide_that_an_infinity_shows():
    body = "gl_FragColor = vec4(min(-(uv.x / amount + texel.x) * 0.25, 1.0));"
    result = codemotion.optimize(VERTEX, fragment(body))
    assert not result.changed
    assert not result.warnings
