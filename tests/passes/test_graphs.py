"""Graphs of the user's own, against NumPy."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from codemotion import OptionError, ShaderError
from codemotion.gl.fixed_function import upload
from codemotion.passes import (
    PassGraph,
    Renderer,
    RenderPass,
    Sampling,
    Scale,
    optimize_graph,
    read_preset,
    render,
)
from codemotion.pipeline import PipelineError, filters, graph_filter, shader_pair
from tests.support.pipeline import shared_device
from tests.support.retroarch_shaders import GAIN
from tests.support.small_project import make

ROOT = Path(__file__).parents[2]
PIXELS = np.random.default_rng(1).random((8, 12, 4), np.float32)


def fragment(color, declarations=""):
    head = "uniform sampler2D a, b; uniform vec2 aSize; varying vec2 uv;"
    return f"{head} {declarations}\nvoid main() {{ gl_FragColor = {color}; }}"


def step(color="texture2D(a, uv)", declarations="", **options):
    return RenderPass(fragment(color, declarations), **{"format": "float", **options})


def close(got, expected, tolerance=1e-5):
    np.testing.assert_allclose(got, expected, atol=tolerance, rtol=0)


def test_a_pass_reads_a_smaller_one_the_input_and_a_lookup_texture(driver):
    samplers = {"a": Sampling("small", filter="nearest"), "b": "input", "c": "table"}
    color = "texture2D(a, uv) + texture2D(b, uv) * texture2D(c, uv)"
    passes = [step(name="small", size=0.5), step("vec4(9.0)")]
    passes.append(step(color, "uniform sampler2D c;", samplers=samplers))
    graph = PassGraph(passes, textures={"table": np.full((1, 1, 4), 2.0)})
    small = PIXELS.reshape(4, 2, 6, 2, 4).mean((1, 3))
    close(render(graph, PIXELS, driver=driver), small.repeat(2, 0).repeat(2, 1) + 2 * PIXELS)


def test_size_rules(driver):
    sizes = [0.5, 3, (5, Scale(2, "input")), Scale(0.1, "output"), Scale(1, "pass1"), 1e-9, None]
    with Renderer(driver, PassGraph(step(size=each) for each in sizes), PIXELS, (250, 30)) as drawn:
        found = [drawn.sizes[each.name] for each in drawn.drawn_passes]
    assert found == [(6, 4), (18, 12), (5, 16), (25, 3), (18, 12), (1, 1), (250, 30)]


@pytest.mark.parametrize(
    ("kind", "kept"),
    [
        ("rgba8", [0, 1, 0, 1]),
        ("srgb", [0.0012, 1, 0, 1]),
        ("half", [0.0012, 2048, -1, 1]),
        ("float", [0.0012, 2048.5, -1, 1]),
    ],
)
def test_a_format_keeps_what_it_can(driver, kind, kept):
    graph = PassGraph([step("vec4(0.0012, 2048.5, -1.0, 1.0)", format=kind), step()])
    close(render(graph, PIXELS, driver=driver)[0, 0], kept, 1e-4)


@pytest.mark.parametrize(
    ("wrap", "mode"),
    [
        ("clamp_to_border", "constant"),
        ("clamp_to_edge", "edge"),
        ("repeat", "wrap"),
        ("mirrored_repeat", "symmetric"),
    ],
)
def test_two_samplers_read_one_texture_each_in_its_own_way(driver, wrap, mode):
    color = "texture2D(a, uv + 3.0 / aSize) - texture2D(b, uv + 3.25 / aSize)"
    samplers = {"a": Sampling(wrap=wrap), "b": Sampling(filter="nearest", wrap="repeat")}
    padded = np.pad(PIXELS, [(0, 3), (0, 3), (0, 0)], mode)[3:, 3:]
    result = render(PassGraph([step(color, samplers=samplers)]), PIXELS, driver=driver)
    close(result, padded - np.roll(PIXELS, (-3, -3), (0, 1)))


def test_mipmaps_average_a_pass(driver):
    mean = step(size=(1, 1), samplers={"a": Sampling(mipmaps=True)})
    result = render(PassGraph([step(), mean]), PIXELS[:, :8], driver=driver)
    close(result[0, 0], PIXELS[:, :8].mean((0, 1)))


def test_earlier_frames_and_a_pass_s_own_last_output(driver):
    samplers = {"a": Sampling("input", frames_ago=2), "b": Sampling("sum", frames_ago=1)}
    color = "texture2D(a, uv) + texture2D(b, uv) + 100.0 * float(FrameCount)"
    graph = PassGraph([step(color, "uniform int FrameCount;", name="sum", samplers=samplers)])
    with Renderer(driver, graph, PIXELS) as renderer:
        for _ in range(2):
            seen = []
            for value in (1, 2, 4, 8):
                renderer.upload(np.full_like(PIXELS, value))
                renderer.draw()
                renderer.draw_pass("sum")  # it must change nothing
                seen.append(round(float(renderer.read()[3, 3, 0])))
            assert seen == [0, 100, 301, 603]
            renderer.restart()


@pytest.mark.parametrize(
    "text",
    [
        "void main() { gl_FragData[0] = vec4(0.2); gl_FragData[1] = vec4(-3.0); }",
        "#version 330\nlayout(location = 1) out vec4 b; layout(location = 0) out vec4 a;\n"
        "void main() { a = vec4(0.2); b = vec4(-3.0); }",
    ],
)
def test_every_render_target_is_kept(driver, text):
    both = RenderPass(text, format=["rgba8", "float"])
    first, second = render(PassGraph([both]), PIXELS, driver=driver)
    assert (set(first.flat), set(second.flat)) == ({51}, {-3})
    graph = PassGraph([both, step(samplers={"a": Sampling(target=1)})])
    close(render(graph, PIXELS, driver=driver), -3)
    with pytest.raises(OptionError, match="one format for each render target"):
        render(PassGraph([RenderPass(text)]), PIXELS, driver=driver)
    with pytest.warns(UserWarning, match="only the first render target"):
        shader_pair(None, text)


@pytest.mark.parametrize(
    "text",
    [
        fragment("texture2D(a, uv)"),
        "uniform sampler2D s;\nvoid main() { gl_FragColor = gl_Color * "
        "texture2D(s, gl_TexCoord[0].st); }",
        "#version 300 es\nprecision mediump float; uniform sampler2D s; in vec2 p; in vec4 tint;\n"
        "out vec4 color; void main() { color = tint * texture(s, p); }",
    ],
)
def test_a_lone_fragment_shader_gets_a_vertex_shader(driver, text):
    with driver.job() as (context, _):  # as a comparison leaves it
        upload(context.gl, {f"state.matrix.texture[0].row[{n}]": np.ones(4) for n in range(4)})
    close(render(PassGraph([RenderPass(text, format="float")]), PIXELS, driver=driver), PIXELS)
    pair = shader_pair(None, text)
    close(shared_device("gl").run(pair, *[PIXELS] * pair.arrays), PIXELS)


def test_a_uniform_comes_from_the_graph_the_pass_or_the_shader(driver):
    declarations = (
        '\n#pragma parameter p "P" 1 0 9\nuniform float p, q, r; uniform float s = 4.0;'
        "uniform ivec2 t[2]; uniform mat2 m;"
    )
    uniforms = {"q": 2, "r": 0, "t": [0, 0, 0, 7], "m": [[0, 5], [0, 0]]}
    each = step("vec4(p, q, r, s + float(t[1].y) * m[0][1])", declarations, uniforms=uniforms)
    each = replace(each, fragment=f"#version 120\n{each.fragment.text}")
    graph = PassGraph([each]).with_values({"r": 3})
    close(render(graph, PIXELS, driver=driver)[0, 0], [1, 2, 3, 39])


@pytest.mark.parametrize(
    ("passes", "message"),
    [
        (list, "at least one RenderPass"),
        (lambda: [step(name="input")], "'input' is taken"),
        (lambda: [step(samplers={"a": "inptu"})], "choose input"),
        (lambda: [step(samplers={"aa": "input"})], "no uniform 'aa'"),
        (lambda: [step(samplers={"a": "pass0"})], "give frames_ago=1"),
        (lambda: [step(samplers={"a": Sampling(target=1)})], "no target 1"),
        (lambda: [step(samplers={"a": Sampling(wrap="edge")})], "unknown wrap mode"),
        (lambda: [step(size=Scale(1, "pass0"))], "takes its size from"),
        (lambda: [step(size=(0.5, 0.5))], "two whole numbers"),
        (lambda: [step(size=0)], "above 0"),
        (lambda: [step(format="double")], "unknown format"),
        (lambda: [step("texture2D(a, uv) + texture2D(b, uv)")], "has no source"),
        (lambda: [step("k", "uniform vec4 k;")], "'k' of pass 'pass0' has no value"),
        (lambda: [step("k", "uniform vec4 k;", uniforms={"k": 1})], "takes 4 numbers"),
        (lambda: [step("nothing", name="glow")], "<glow>:2:30"),
        (lambda: [RenderPass("!!ARBfp1.0\nMOV result.color, 1;\nEND")], "must be GLSL"),
        (lambda: [RenderPass("shaders/blur.frag")], "for a file, give Path"),
    ],
)
def test_a_fault_is_named(driver, passes, message):
    with pytest.raises((OptionError, ShaderError), match=message):
        render(PassGraph(passes()), PIXELS, driver=driver)


@pytest.mark.parametrize("call", [optimize_graph, lambda given: render(given, PIXELS)])
def test_a_list_of_passes_is_no_graph(driver, call):
    with pytest.raises(OptionError, match="expected a PassGraph"):
        call([step()])


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_as_a_filter_it_draws_the_same_and_starts_afresh(driver, channels):
    samplers = {"a": "pass0", "b": Sampling("pass1", frames_ago=1)}
    adding = step("texture2D(a, uv).abgr + texture2D(b, uv)", samplers=samplers)
    graph, device = PassGraph([step(size=0.5), adding]), shared_device("gl")
    pixels = np.ascontiguousarray(PIXELS[..., :channels])
    before, after = filters.box(3), filters.gaussian(1.0)
    expected = render(graph, device.run(before, pixels), frames=2, driver=driver)
    expected = device.run(after, np.ascontiguousarray(expected[..., :channels]))
    for _ in range(2):
        close(device.run(before | graph_filter(graph, frames=2) | after, pixels), expected)


def test_a_preset_as_a_filter_is_upright_and_keeps_the_type():
    make({"gain.glsl": GAIN, "a.glslp": "shaders = 1\nshader0 = gain.glsl\nGAIN = 2\n"})
    pixels, device = (PIXELS[..., :3] * 127).astype(np.uint8), shared_device("gl")
    assert (device.run(graph_filter(read_preset("a.glslp").graph), pixels) == 2 * pixels).all()
    with pytest.raises(PipelineError, match="the last pass is 6x4"):
        device.run(graph_filter(PassGraph([step(size=0.5)])), pixels)


def test_the_bloom_example_glows_and_is_optimized(driver):
    text = (ROOT / "examples/bloom.py").read_text()
    assert len(text.splitlines()) < 30
    assert text in (ROOT / "docs/presets.md").read_text()
    bloom = runpy.run_path(str(ROOT / "examples/bloom.py"))["bloom"]
    pixels = np.zeros((48, 64, 3), np.uint8)
    pixels[20:28, 20:28], pixels[20:28, 50:58] = 255, 150
    result = optimize_graph(bloom)
    assert [name for name, each in result.results.items() if each.moves] == ["across", "down"]
    before, after = (render(each, pixels, driver=driver) for each in (bloom, result.graph))
    close(after.astype(int), before, 1)
    assert min(after[24, 17, 0], after[17, 24, 0]) > 20
    assert (after[:, 40:, :3] == pixels[:, 40:]).all()  # that square is below the threshold
