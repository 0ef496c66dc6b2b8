"""Changes that only drawing shows to be wrong, and only away from the first picture."""

from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

from codemotion.passes import PassGraph, RenderPass, Sampling, optimize_graph, read_preset, render
from codemotion.passes.trial_lists import trials_of_change
from codemotion.passes.trials import Trials, compare_pictures
from tests.support.presets import COPY, preset, run, write
from tests.support.texel_passes import NEAREST, Outcome, curved, shader

PARAMETERS = "uniform sampler2D Texture; uniform float A, B; uniform int FrameCount;"
PRAGMAS = '#pragma parameter A "A" 0 0 2 0.01\n#pragma parameter B "B" 0 0 1 0.05'


@pytest.mark.parametrize(
    ("condition", "is_plain"),
    [
        ("A > 5.0", True),
        ("A == 1.0", False),
        ("A * B > 1.5", False),
        ("InputSize.y > 400.0", False),
        ("FrameCount > 90", False),
    ],
)
def test_eight_bits_must_hold_on_paths_that_the_defaults_do_not_take(driver, condition, is_plain):
    then = f"if (!({condition})) sum *= sum;"
    outcome = Outcome(curved(then=then, head=PRAGMAS, declarations=PARAMETERS))
    (change,) = outcome.changes
    plain = change.description.endswith("rgba8") and "sqrt" not in outcome.texts[0]
    assert plain == is_plain


def test_nothing_is_rounded_on_the_evidence_of_a_black_picture(driver):
    then = "sum *= clamp(float(FrameCount) - 5000.0, 0.0, 1.0);"
    outcome = Outcome(curved(then=then, declarations=PARAMETERS))
    assert outcome.formats[0] == "float"


def test_adding_the_function_of_zero_back_must_not_cancel_small_values(driver):
    head = '#pragma parameter A "A" 4 1 30 0.1'
    options = {"then": "sum = -log(sum) / A;", "head": head, "declarations": PARAMETERS}
    assert Outcome(curved("exp(-A * c)", **options)).error(driver, A=30) <= 1


@pytest.mark.parametrize(("function", "is_fused"), [("step(0.4, c)", False), ("1.0 - c", True)])
def test_a_pass_that_compares_is_not_fused_across_eight_bits(driver, function, is_fused):
    taps = "texture2D(Texture, uv) + texture2D(Texture, uv + texel)"
    first = shader(f"gl_FragColor = ({taps}) * 0.5;")
    second = shader(f"vec4 c = texture2D(Texture, uv); gl_FragColor = {function};")
    keys = f"{NEAREST}filter_linear1 = false\nscale_type0 = source\nscale0 = 4\n"
    outcome = Outcome(first, second, keys=f"{keys}scale_type1 = source\n")
    assert bool(outcome.changes) == is_fused


def test_a_graph_of_ones_own_is_tried_with_alpha(driver):
    text = """uniform sampler2D image; uniform vec2 imageSize; varying vec2 uv;
vec4 weighted(vec4 c) {
    c = clamp(c, 0.0, 1.0);
    return vec4(pow(pow(c.rgb, vec3(1.2)), vec3(0.9)) * c.a, c.a);
}
void main() {
    vec4 sum = vec4(0.0);
    for (float n = -4.0; n < 4.0; n += 1.0) {
        vec4 light = weighted(texture2D(image, uv + vec2(n, 0.0) / imageSize));
        sum += light * fract(uv.x * imageSize.x + n * 0.3);
    }
    gl_FragColor = vec4(sum.rgb / max(sum.a, 0.001), 1.0);
}"""
    graph = PassGraph([RenderPass(text, samplers={"image": Sampling(filter="nearest")})])
    result = optimize_graph(graph, add_passes=True)
    picture = np.random.default_rng(0).integers(0, (256, 256, 256, 16), (9, 9, 4)).astype(np.uint8)
    old, new = (
        render(each, picture, size=(36, 36), driver=driver) for each in (graph, result.graph)
    )
    assert result.pass_changes
    assert abs(old.astype(int) - new).max() <= 1


def test_presets_are_restructured_after_this_process_has_drawn(driver):
    write({"a.glslp": preset("s.glsl", keys=NEAREST), "b.glslp": preset("s.glsl", keys=NEAREST)})
    write({"s.glsl": curved()})
    run("optimize a.glslp b.glslp --add-passes -j2 -o out")
    assert "texels" in Path("out/b.glslp").read_text()


def baked_text():
    text = "uniform float gain; varying vec2 uv;\nvoid main() { gl_FragColor = uv.xyxy * gain; }"
    graph = PassGraph([RenderPass(text)], values={"gain": 0.5})
    return optimize_graph(graph, bake_parameters=True).graph.passes[0].fragment.text


def test_the_callers_context_stays_current(driver):
    with driver.job() as (context, _):
        baked_text()
        assert context.gl.glGetString(context.gl.GL_VERSION)


def test_a_process_that_is_forked_after_drawing_still_bakes(driver):
    expected = baked_text()
    with get_context("fork").Pool(1) as pool:
        assert pool.apply_async(baked_text).get(60) == expected


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("c", "c + 0.001", "same"),
        ("c", "vec4(c.rgb, 0.5)", "different"),
        ("c", "uv.x < 0.5 ? c : vec4(zero / zero)", "different"),
        ("uv.x < 0.5 ? c : vec4(zero / zero)", "c", "different"),
        ("uv.x < 0.5 ? c : vec4(zero / zero)", "uv.x < 0.5 ? c : vec4(zero / zero)", "same"),
    ],
)
def test_both_lists_of_trials_judge_floats_alike(driver, old, new, verdict):
    def graph(colour):
        text = f"""uniform sampler2D image; uniform float zero; varying vec2 uv;
void main() {{ vec4 c = texture2D(image, uv); gl_FragColor = {colour}; }}"""
        return PassGraph([RenderPass(text, format="float")], values={"zero": 0})

    assert compare_pictures(driver, graph(old), graph(new)).verdict == verdict
    with ExitStack() as cleanup:
        found = Trials(graph(old), cleanup).difference(graph(new), is_thorough=False)
    assert found.verdict == verdict


def test_a_long_list_of_modes_and_a_large_scale_are_tried(tmp_path):
    lines = '#pragma parameter MODE "Mode" 0 0 10 1\n#pragma parameter GAIN "Gain" 1 0 10 0.1\n'
    (tmp_path / "a.glsl").write_text(lines + COPY)
    (tmp_path / "a.glslp").write_text(preset("a.glsl"))
    trials = list(trials_of_change(read_preset(tmp_path / "a.glslp").graph, is_thorough=True))
    alone = [each.values[0] for each in trials if len(each.values) == 1]
    assert alone == [*(("MODE", n) for n in range(11)), ("GAIN", 0), ("GAIN", 10)]
    assert {each.size[0] / each.source[0] for each in trials} == {2, 4, 8}
