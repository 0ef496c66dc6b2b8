"""At an odd scale whole rows of pixels lie on a step, and a host's usual frame finds them."""

import numpy as np
import pytest

import codemotion
from codemotion.passes import optimize_graph, read_preset, render
from tests.support.presets import preset, shader

TAP = "texture2D(Texture, uv + texel)"
ROWS = f"{TAP} * mod(floor(uv.y * TextureSize.y / InputSize.y * OutputSize.y * 2.0), 4.0) / 4.0"
HALVES = f"{TAP} * step(%s, fract((uv * TextureSize / InputSize).y * InputSize.y))"
BY_A_POWER_OF_TWO = f"{TAP} * step(0.5, fract(uv.y * TextureSize.y))"


def optimized(color, **options):
    text = shader(color)
    return codemotion.optimize(text, text, **{"target": "sgx", "host": "retroarch", **options})


def share_changed_on_the_driver(driver, folder, texts):
    picture = np.random.default_rng(0).integers(256, size=(150, 200, 4), dtype=np.uint8)
    (folder / "a.glslp").write_text(preset("a.glsl", keys="filter_linear0 = false\n"))
    drawn = []
    for text in texts:
        (folder / "a.glsl").write_text(text)
        graph = read_preset(folder / "a.glslp").graph
        drawn.append(render(graph, picture, size=(600, 450), driver=driver).astype(int))
    return (abs(drawn[0] - drawn[1]) > 2).any(axis=-1).mean()


NEAREST = "texture2D(Texture, (floor(uv * TextureSize - 0.5) + 0.5) / TextureSize)"


@pytest.mark.parametrize("color", [ROWS, HALVES % 0.5, f"{TAP} * {NEAREST}"])
def test_work_stays_if_moving_it_would_turn_rows(driver, tmp_path, color):
    result = optimized(color)
    (warning,) = result.warnings
    assert "some work stays" in warning.message
    assert "uv + texel" not in result.fragment.rpartition("void main")[2]
    assert share_changed_on_the_driver(driver, tmp_path, [shader(color), result.fragment]) == 0


def test_the_warning_points_at_the_work_that_stays():
    place = optimized(ROWS).warnings[0].location
    line = shader(ROWS).splitlines()[place.line - 1]
    assert line[place.column - 1 :].startswith("uv.y * TextureSize.y")


def test_the_promise_alone_does_turn_them(driver, tmp_path):
    result = optimized(ROWS, host=None, assume=["tolerant-steps", "finite-values"])
    assert share_changed_on_the_driver(driver, tmp_path, [shader(ROWS), result.fragment]) > 0.001


@pytest.mark.parametrize("color", [HALVES % 0.4, BY_A_POWER_OF_TWO])
def test_work_moves_if_no_pixel_crosses_its_step(driver, tmp_path, color):
    result = optimized(color)
    assert not result.warnings
    assert "fract(uv" not in result.fragment.replace("((", "(")
    assert share_changed_on_the_driver(driver, tmp_path, [shader(color), result.fragment]) == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("uv = TexCoord.xy", "uv = (gl_Position.xy * 0.5 + 0.5) * vec2(0.78125, 0.5859375)"),
        ("gl_FragColor = ", "if (FrameDirection == 1) gl_FragColor = "),
        ("gl_FragColor = ", "gl_FragDepth = 0.25 * length("),
    ],
)
def test_the_frame_has_the_hosts_other_values_and_compares_depth(old, new):
    text = shader(ROWS + ")" * new.endswith("(")).replace(old, new)
    text = text.replace("uniform sampler2D", "uniform int FrameDirection;\nuniform sampler2D")
    (warning,) = codemotion.optimize(text, text, target="sgx", host="retroarch").warnings
    assert "some work stays" in warning.message


def test_a_texture_of_unknown_size_raises_no_alarm():
    text = shader(f"{TAP} * texture2D(Mask, uv * TextureSize / InputSize * OutputSize / 2.0)")
    text = text.replace("OrigTexture", "Mask")
    result = codemotion.optimize(text, text, target="sgx", host="retroarch")
    assert (result.warnings, result.after.dependent_reads) == ((), 0)


def test_a_second_run_changes_nothing():
    once = optimized(ROWS).fragment
    assert not codemotion.optimize(once, once, target="sgx", host="retroarch").changed


def in_a_preset(folder, color, is_linear):
    (folder / "a.glslp").write_text(preset("a.glsl", keys=f"filter_linear0 = {is_linear}\n"))
    (folder / "a.glsl").write_text(shader(color))
    (result,) = optimize_graph(read_preset(folder / "a.glslp").graph, target="sgx").results.values()
    return result


def test_a_texture_that_the_preset_blends_has_no_edges_between_texels(tmp_path):
    crop = "((uv * TextureSize / InputSize - 0.5) / 0.95 + 0.5) * InputSize / TextureSize"
    color = f"texture2D(Texture, {crop})"
    assert not in_a_preset(tmp_path, color, "false").changed
    blended = in_a_preset(tmp_path, color, "true")
    assert blended.changed
    assert not blended.warnings


@pytest.mark.parametrize(("value", "is_warned"), [(0.4, False), (0.5, True)])
def test_a_presets_values_are_tried_too(tmp_path, value, is_warned):
    (tmp_path / "a.glslp").write_text(
        preset("a.glsl", keys=f'parameters = "GAIN"\nGAIN = {value}\n')
    )
    pragma = '#pragma parameter GAIN "Gain" 0.4 0.1 0.9 0.1'
    (tmp_path / "a.glsl").write_text(shader(HALVES % "GAIN", pragma))
    graph = read_preset(tmp_path / "a.glslp").graph
    (result,) = optimize_graph(graph, target="sgx").results.values()
    assert bool(result.warnings) is is_warned


def test_a_step_is_still_found_in_a_blended_texture(tmp_path):
    (warning,) = in_a_preset(tmp_path, ROWS, "true").warnings
    assert "some work stays" in warning.message
