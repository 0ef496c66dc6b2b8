"""Regrouping in GLSL: what each rule makes of an expression, and where it must leave it alone."""

import re

import pytest

import codemotion
from tests.glsl.test_hosts import shader

UNIFORMS = "uniform float a;\nuniform float b;\nuniform mat4 M;\nuniform mat4 N;\n"


def regrouped(body, helpers="", host="retroarch", **options):
    """The new fragment shader, with `C` for each carrier."""
    main = "void main() {\n    vec4 color"
    text = shader(body).replace(main, f"{UNIFORMS}{helpers}\n{main}")
    result = codemotion.optimize(text, text, host=host, **{"target": "generic", **options})
    assert not result.warnings
    assert not result.changed or result.evidence.proved
    fragment = result.fragment.partition("defined(FRAGMENT)")[2]
    for name in set(re.findall(r"varying [\w ]+ (\w+);", fragment)) - {"uv"}:
        fragment = re.sub(rf"\b{name}\b(\.[xyzw]+)?", "C", fragment)
    return fragment


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("color = color * a * color.x / GAMMA;", "color = color * C * color.x;"),
        ("color *= color.x / (color.y * a * b);", "color *= color.x / (color.y * C);"),
        ("color *= 0.25 * color.x * a * b;", "color *= C * color.x;"),
        ("color /= InputSize.x;", "color *= C;"),
        ("color *= a - sin(color.x) + 1.0 - b;", "color *= C - sin(color.x);"),
        ("color *= sin(color.x) - a + b - uv.x;", "color *= sin(color.x) - C;"),
        ("color = (color - 0.5) * a + 0.5;", "color = color * a + C;"),
        ("color *= mix(GAMMA, b, color.x + color.y);", "color *= (color.x + color.y) * C + GAMMA;"),
        ("color *= 2.0 / mix(GAMMA, b, color.x);", "color *= 2.0 / (color.x * C + GAMMA);"),
        ("color = M * (N * color) * a;", "color = mat4(C, C, C, C) * color;"),
        ("color = color * M * N;", "color = mat4(C, C, C, C) * color;"),
        ("color = M * N * color;", "color = mat4(C, C, C, C) * color;"),
    ],
)
def test_each_rule(old, new):
    assert new in regrouped(old)


def test_a_size_cancels_only_if_it_cannot_be_zero():
    body = "color = texture2D(Texture, color.xy + uv * TextureSize / TextureSize);"
    assert "color.xy + uv)" in regrouped(body)
    assert "color.xy + uv)" not in regrouped(body, host=None)


def test_a_reciprocal_is_carried_only_if_it_is_finite():
    assert "color / a" in regrouped("color = color / a;")
    assert "color * C" in regrouped("color = color / a;", assume="finite-values")


def test_a_helper_and_a_loop_are_edited_where_they_stand():
    helper = "float f(float x) { return x * a / GAMMA; }"
    new = regrouped("for (int i = 0; i < 4; i++) color[i] = f(color[i]);", helper)
    assert "return x * C;" in new
    assert "for (" in new


def test_an_operand_that_differs_between_calls_is_kept():
    helper = "float f(float x, float k) { return x * k / GAMMA * b; }"
    assert "return x * k * C;" in regrouped("color *= f(color.x, a) + f(color.y, b);", helper)


def test_one_evaluation_may_come_to_a_literal():
    helper = "float f(float x) { return x * 2.0 * a / GAMMA; }"
    assert "return x * C;" in regrouped("color *= f(color.x) + f(0.5);", helper)


def test_what_is_kept_has_its_own_replacements():
    new = regrouped("color = texture2D(Texture, uv * a + b) * a / GAMMA;")
    assert "color = texture2D(Texture, C) * C;" in new


@pytest.mark.parametrize(
    ("old", "helpers"),
    [
        ("color *= floor(color.x / GAMMA);", ""),
        ("color *= fract(floor(uv.x * uv.y) / GAMMA);", ""),
        ("color *= fract(floor(uv.x * uv.y) * a * b + uv.x * uv.x);", ""),
        ("color *= fract(sin(uv.x * uv.y / GAMMA) * 43758.5);", ""),
        ("color = sqrt((color - 0.5) * GAMMA + 0.5);", ""),
        ("color *= sqrt((1.0 - fract(color.x)) * GAMMA + GAMMA);", ""),
        ("color *= color.x + 32768.0 - 32768.0 + a;", ""),
        ("color = color * a /* gain */ * b;", ""),
        ("color = SCALED(color) * b;", "#define SCALED(x) x * a"),
        ("color = color * next() * b;", "float n = 0.0; float next() { n += 1.0; return a; }"),
    ],
)
def test_it_stays(old, helpers):
    assert old in regrouped(old, helpers)


def test_a_swept_step_needs_the_promise():
    body = "color *= fract(uv.x * uv.y * a * b);"
    assert body not in regrouped(body)
    assert body in regrouped(body, host=None)


def test_a_later_build_may_have_a_literal_for_a_uniform():
    helpers = "#ifdef TUNED\nuniform float k;\n#else\n#define k 0.5\n#endif"
    assert "color = color * C;" in regrouped("color = color * a * k * b;", helpers, host=None)


@pytest.mark.parametrize(("precision", "regroups"), [("lowp", False), ("highp", True)])
def test_coarse_arithmetic_is_not_widened_by_a_highp_carrier(precision, regroups):
    vertex = "attribute vec4 at; varying vec2 uv; void main() { gl_Position = at; uv = at.xy; }"
    fragment = f"""varying highp vec2 uv;
uniform sampler2D image;
uniform lowp float contrast;
void main() {{
    {precision} vec4 color = texture2D(image, uv);
    gl_FragColor = (color - 0.5) * contrast + 0.5;
}}"""
    result = codemotion.optimize(vertex, fragment)
    assert (result.changed, result.warnings) == (regroups, ())


def test_a_mix_stays_if_its_first_end_could_swallow_the_second():
    assert "mix(a, b, hit)" in regrouped("float hit = step(0.5, color.a); color *= mix(a, b, hit);")


def test_the_range_that_bounds_the_first_end_of_a_mix_is_relied_on():
    text = shader("color *= mix(GAMMA, GAMMA * InputSize.x, color.x);")
    result = codemotion.optimize(text, text, host="retroarch", target="generic")
    assert "mix(" not in result.fragment
    assert "Keep GAMMA within 1 to 3." in map(str, result.todo)


@pytest.mark.parametrize(
    ("expression", "fits"),
    [
        ("color.x * InputSize.x * color.y * InputSize.y", False),
        ("color.x * InputSize.x * TextureSize.x / InputSize.y", False),
        ("color.x / InputSize.x / InputSize.y", False),
        ("(color.x - InputSize.x) * InputSize.y * GAMMA + 0.5", False),
        ("color.x * InputSize.x * color.y * GAMMA", True),
    ],
)
def test_a_new_product_must_fit_mediump_where_there_is_nothing_finer(expression, fits):
    def is_regrouped(precision):
        text = shader(f"color *= {expression};").replace("highp", precision)
        result = codemotion.optimize(text, text, host="retroarch", target="generic")
        vertex = result.vertex.partition("defined(FRAGMENT)")[0]
        moved = [line for line in vertex.partition("Computed here")[2].split(";") if "=" in line]
        sizes = max(
            (len(re.findall("size", line.partition("=")[2], re.I)) for line in moved), default=0
        )
        return sizes > 1 or (fits and bool(sizes))

    assert is_regrouped("highp")
    assert is_regrouped("mediump") == fits


def test_a_range_that_lets_a_product_fit_mediump_is_listed():
    text = shader("color *= color.x * GAMMA * color.y * InputSize.x;").replace("highp", "mediump")
    result = codemotion.optimize(
        text, text, host="retroarch", target="generic", assume="finite-values"
    )
    assert re.search(
        r"= .*(GAMMA.*InputSize|InputSize.*GAMMA)", result.vertex.partition("FRAGMENT)")[0], re.I
    )
    assert any(task.text.startswith("Keep GAMMA within") for task in result.todo)


def test_a_difference_may_be_as_large_as_its_operands():
    width, height = "(InputSize.x - TextureSize.x)", "(InputSize.y - TextureSize.y)"
    text = shader(f"color *= color.x * {width} * color.y * {height};").replace("highp", "mediump")
    result = codemotion.optimize(text, text, host="retroarch", target="generic")
    assert re.search(r"color.x \* \S+ \* color.y \* \S+;", result.fragment)


def test_the_ends_of_a_mix_name_its_range_and_stay_scalars():
    text = shader("color.rgb = mix(vec3(GAMMA), vec3(GAMMA * InputSize.x), color.rgb);")
    result = codemotion.optimize(text, text, host="retroarch", target="generic")
    assert "= color.rgb * gammaRange + GAMMA;" in result.fragment


def test_a_size_that_cancels_is_spelled_in_neither_stage():
    body = "vec2 p = uv * InputSize; color.xy = color.zw * InputSize / InputSize; "
    text = shader(body + "color.zw = p * color.x / InputSize * GAMMA;")
    result = codemotion.optimize(text, text, host="retroarch", target="generic")
    assert result.evidence.proved
    assert "color.xy = color.zw;" in result.fragment
    assert "/ InputSize" not in result.fragment
