"""What may move although it reaches a step, and what may not."""

from dataclasses import replace

import pytest

import codemotion
from codemotion.optimize.options import make_options
from codemotion.optimize.steps import optimize_pairs
from tests.glsl.test_hosts import CURVE, optimized, shader

TAP = "texture2D(Texture, uv + InputSize * 0.001)"
COMPARED = f"if ({TAP}.g > color.g) color = color.bgra;"


def given(text, host=None, **facts):
    options = make_options(host=host)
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
