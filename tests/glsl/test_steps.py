"""What may move although it reaches a step, and what may not."""

import re
from dataclasses import replace

import pytest

import codemotion
from codemotion.optimize.options import make_options
from codemotion.optimize.steps import optimize_pairs
from tests.glsl.test_hosts import CURVE, optimized, shader

TAP = "texture2D(Texture, uv + InputSize * 0.001)"
COMPARED = f"if ({TAP}.g > color.g) color = color.bgra;"


def given(text, host=None, **facts):
    options = make_options(host=host, target="generic")
    options = replace(options, assumptions=replace(options.assumptions, **facts))
    return optimize_pairs([optimized(text).original], options)[0]


def test_a_tap_whose_colour_is_compared_moves_if_it_is_nearest():
    assert not optimized(shader(COMPARED)).changed
    result = optimized(shader(COMPARED), assume="nearest-filtering")
    assert (result.promises, result.evidence.proved) == (("nearest-filtering",), True)


def test_the_promise_is_not_listed_if_it_was_not_needed():
    result = optimized(shader(f"color += {TAP};"), assume="nearest-filtering")
    assert (result.changed, result.promises) == (True, ())


def test_a_coordinate_that_reaches_a_step_itself_stays():
    body = "vec2 at = uv + InputSize * 0.001; color = texture2D(Texture, at) * fract(at.x + at.y);"
    assert not optimized(shader(body), assume="nearest-filtering").changed


@pytest.mark.parametrize(("sampler", "moves"), [("Texture", True), ("Other", False)])
def test_the_promise_for_one_sampler(sampler, moves):
    assert given(shader(COMPARED), nearest_samplers=frozenset({sampler})).changed == moves


def test_a_texture_has_one_filter():
    with pytest.raises(codemotion.OptionError, match="only one of nearest-filtering and linear"):
        optimized(shader(COMPARED), assume=["nearest-filtering", "linear-filtering"])


def test_a_presets_value_widens_a_range():
    wider = given(shader(CURVE), "retroarch", parameter_values={"GAMMA": (5.0,)})
    assert [task.text for task in wider.todo] == ["Keep GAMMA within 1 to 5."]
    assert not given(shader(CURVE), "retroarch", parameter_values={"GAMMA": (0.0,)}).changed
    assert not given(shader(CURVE, ""), "retroarch", parameter_values={"GAMMA": (2.0,)}).changed


def is_left(word, body, **options):
    result = optimized(shader(body), **options)
    assert not result.warnings
    return word in result.fragment.rpartition("void main")[2]


WHOLE = "floor(TextureSize.y / InputSize.y + 0.01)"
CURVED = "exp2(GAMMA)"


def test_a_per_draw_step_moves_only_if_steps_are_tolerated():
    assert is_left("floor", f"color *= {WHOLE};", assume="finite-values")
    assert not is_left("floor", f"color *= {WHOLE};", host="retroarch")
    assert optimized(shader(f"color *= {WHOLE};"), host="retroarch").promises == ("tolerant-steps",)


@pytest.mark.parametrize(
    ("use", "stays"),
    [
        ("fract(uv.x * uv.y * K)", False),
        ("step(K, fract(uv.x * uv.y))", False),
        ("step(K, color.x)", True),
        ("fract(floor(uv.x * uv.y) * K)", True),
        ("fract((uv.x - fract(uv.x)) * K)", True),
        ("fract(max(uv.x, 0.5) * K)", True),
        ("fract(gl_FragCoord.x * K)", True),
        ("fract(color.x * uv.x + K)", True),
        ("fract((color.x + (GAMMA - 2.0) * uv.x) * K)", True),
        ("fract((color.x + (GAMMA - 2.0) * uv.x * uv.y) * K)", True),
        ("fract((color.x + uv.x * 2.0) * K)", False),
        ("fract(uv.x * uv.y * K) + step(K, color.x)", True),
        ("fract(sin(uv.x * uv.y * K) * 43758.5)", True),
        ("sqrt(1.0 - K * sin(uv.x * uv.y))", True),
        ("sqrt(0.5 - 0.5 * sin(uv.x * uv.y * K))", False),
    ],
)
def test_an_approximate_per_draw_value_may_meet_only_swept_steps(use, stays):
    body = f"color *= {use.replace('K', CURVED)};"
    assert is_left("exp2", body, host="retroarch") == stays
    assert is_left("exp2", body, assume="finite-values")


@pytest.mark.parametrize(
    ("value", "word"),
    [(WHOLE, "floor"), ("(GAMMA * InputSize.x + InputSize.y)", "GAMMA *")],
)
def test_an_exact_value_stays_exact_ahead_of_a_step(value, word):
    assert is_left(word, f"color *= step({value}, fract(uv.x * uv.y));", host="retroarch")


@pytest.mark.parametrize(
    ("base", "stays"),
    [
        (f"color.x + GAMMA * {CURVED}", False),
        (f"color.x + (3.0 - GAMMA) * {CURVED}", False),
        (f"color.x + (2.9 - GAMMA) * {CURVED}", True),
        (f"1.0 - clamp(color.x * {CURVED}, 0.0, 1.0)", False),
        (f"0.9 - clamp(color.x * {CURVED}, 0.0, 1.0)", True),
    ],
)
def test_ranges_show_that_the_base_of_a_power_keeps_its_sign(base, stays):
    assert is_left("exp2", f"color *= pow({base}, 0.45);", host="retroarch") == stays


def test_a_varying_that_is_the_same_at_every_vertex_has_its_range():
    text = shader("color *= 1.0 / (uv.x * uv.y + 1.0);")
    for written, moves in (("TextureSize", True), ("TextureSize - 2.0", False)):
        changed = text.replace("uv = TexCoord.xy", f"uv = {written}").replace(
            "uniform mat4", "uniform highp vec2 TextureSize;\nuniform mat4"
        )
        result = optimized(changed.replace("highp vec2", "vec2"), host="retroarch")
        assert ("/" not in result.fragment.rpartition("void main")[2]) == moves


@pytest.mark.parametrize(
    ("position", "stays"),
    [
        ("uv.y * InputSize.y + 0.5 + float(FrameCount)", True),
        ("(uv.y * InputSize.y - float(FrameCount + 1) * GAMMA) * 0.5", True),
        ("uv.y * InputSize.y + 0.5 + floor(float(FrameCount) / 2.0)", True),
        ("uv.y * InputSize.y + 0.5 + abs(float(FrameCount))", True),
        ("uv.y * InputSize.y + 0.5 + timer", True),
        ("uv.y * InputSize.y * float(FrameCount) + 0.5", False),
        ("uv.y * InputSize.y + GAMMA * GAMMA", False),
    ],
)
def test_a_frame_counter_is_not_interpolated_ahead_of_a_step(position, stays):
    text = shader(f"color *= fract({position});")
    text = text.replace("uniform float GAMMA;", "uniform float GAMMA; uniform int FrameCount;")
    if "timer" in position:
        text = text.replace("varying vec2 uv;", "varying vec2 uv; varying float timer;")
        text = text.replace("uniform mat4", "uniform int FrameCount; uniform mat4")
        text = text.replace("uv = TexCoord.xy;", "uv = TexCoord.xy; timer = float(FrameCount);")
    result = optimized(text, host="retroarch")
    body = result.fragment.rpartition("void main")[2]
    assert result.changed
    assert "InputSize" not in body
    assert bool(re.search(r"fract\(\w+\)", body)) != stays


@pytest.mark.parametrize(
    ("use", "stays"),
    [
        ("vec2 f = fract(P); f += dot(f, f.yx + 33.33); color *= fract((f.x + f.y) * f.x);", True),
        ("float x = P.x * uv.y; color *= mod(mod(x, 13.0) * mod(x, 123.0), 0.01) * 99.0;", True),
        ("color *= fract(fract(P.x) * 5000.0);", True),
        ("color *= fract(tan(P.x) * uv.y);", True),
        ("float f = fract(P.x); f *= f + 33.33; f *= f + f; color *= fract(f);", True),
        ("color *= fract(fract(P.x) * 50.0);", False),
        ("float f = fract(P.x); color *= fract(uv.y + f * f * (3.0 - 2.0 * f));", False),
        ("color *= fract(P.x + uv.y * tan(GAMMA));", False),
        ("vec2 f = fract(P); color *= f.x * f.y;", False),
    ],
)
def test_the_seed_of_a_hash_with_no_sine_stays(use, stays):
    body = use.replace("P", "(uv * InputSize * 0.1031 + 4.0)")
    assert is_left("0.1031", body, host="retroarch") == stays
