"""Adding and fusing passes: formats, prices, the proof, the drawing, and the ways to ask for it."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from codemotion import OptionError
from codemotion.languages.glsl.passes.pass_shader import GlslPass
from codemotion.passes import PassGraph, RenderPass, Sampling, optimize_graph, read_preset, render
from codemotion.passes.texels import adding
from codemotion.passes.trials import Trials
from tests.support.presets import COPY, preset, run, write
from tests.support.texel_passes import CENTRE, NEAREST, PICTURE, Outcome, curved, scaler, shader

BLUR = shader("gl_FragColor = 0.61 * (texture2D(Texture, uv) + texture2D(Texture, uv + texel));")
TINT = shader(
    """vec4 c = texture2D(Texture, uv);
    vec3 tinted = sqrt(c.gbr) * TINT;
    gl_FragColor = vec4(tinted, 1.0);""",
    head='#pragma parameter TINT "Tint" 0.8 0.0 1.0 0.1',
    declarations="uniform sampler2D Texture; uniform float TINT;",
)
TWO = f"{NEAREST}scale_type0 = viewport\nfilter_linear1 = false\nscale_type1 = source\n"
CORNERS_ALONE = scaler(result="mix(E, B, float(cut) * f.x)")


def test_without_floats_8_bits_hold_a_square_root_and_the_error_is_reported(driver):
    outcome = Outcome(curved(), target="gles2")
    assert outcome.formats[0] == "rgba8"
    assert "sqrt(light)" in outcome.texts[0]
    assert outcome.changes[0].error == 1
    assert outcome.error(driver) <= 1


def test_a_folded_literal_keeps_its_last_bit_in_the_new_pass(driver):
    outcome = Outcome(curved("pow(c, vec3(2.2)) + sin(c) * (0.1 * 0.1)"))
    assert "0.010000001" in outcome.texts[0]


def test_the_largest_error_decides_what_8_bits_may_hold(driver):
    assert not Outcome(curved(), target="gles2", max_error=0).changes
    rough = Outcome(curved(), target="gles2", max_error=20)
    assert "sqrt" not in rough.texts[0]
    assert 1 < rough.error(driver) <= 20
    assert 1 < rough.changes[0].error <= 20


def test_8_bits_must_hold_over_the_range_of_each_parameter():
    def boosted(most):
        head = f'#pragma parameter BOOST "Boost" 1.0 0.5 {most} 0.5'
        names = "uniform sampler2D Texture; uniform float BOOST;"
        return Outcome(curved(head=head, declarations=names, then="sum *= BOOST;"))

    assert [boosted(most).formats[0] for most in (1.0, 50.0)] == ["rgba8", "float"]


def test_a_value_past_1_or_one_that_is_compared_is_never_rounded():
    loose = {"target": "gles2", "max_error": 255}
    assert not Outcome(curved("pow(3.0 * c, vec3(2.2))"), **loose).changes
    assert not Outcome(curved(then="sum = floor(sum * 4.0) / 4.0;"), **loose).changes
    threshold = shader("gl_FragColor = step(0.5, texture2D(Texture, uv));")
    keys = f"{NEAREST}scale_type0 = viewport\n"
    assert not Outcome(curved(), threshold, keys=keys, **loose).changes
    assert Outcome(curved(), COPY, keys=keys, **loose).changes


def test_a_new_pass_has_the_authors_names():
    new, old = Outcome(scaler()).texts
    assert "vec4 B = texture2D(Texture, centre + vec2(0.0, -1.0) / TextureSize);" in new
    assert re.search(r"\bcorners = ", new)
    assert re.search(r"\brun = ", new)
    assert "bool alike(vec3 a, vec3 b)" in new
    assert "alike(B.xyz, D.xyz)" in new
    assert "bvec4 corners = bvec4(" in old
    assert "vec3 L" not in old


def test_a_truth_value_with_a_channel_to_itself_is_not_unpacked(driver):
    outcome = Outcome(CORNERS_ALONE)
    assert outcome.formats[0] == "rgba8"
    assert not any("255" in each for each in outcome.texts)
    assert outcome.error(driver) == 0


def test_a_function_that_has_moved_takes_its_comment_along():
    text = scaler().replace("\nbool alike", "\n// Near in colour.\nbool alike")
    assert "Near in colour" not in Outcome(text).texts[1]


def test_real_numbers_of_a_neighbourhood_take_a_channel_each(driver):
    glow = "pow(A + C + G + I + L + R + U + V, vec3(0.8)) * 0.05 * f.y"
    outcome = Outcome(scaler(result=f"mix(E, B, blend) * 0.7 + {glow}"))
    assert "texelValues" in outcome.texts[1]
    assert outcome.error(driver) <= 1


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (curved("c * 0.9"), NEAREST),
        (curved(), f"{NEAREST}scale_type0 = source\nscale0 = 0.25\n"),
        (scaler(), f"{NEAREST}scale_type0 = source\nscale0 = 0.4\n"),
    ],
    ids=["a cheap function", "a curve in a smaller pass", "a scaler in a smaller pass"],
)
def test_a_pass_that_does_not_pay_is_not_added(text, keys):
    assert not Outcome(text, keys=keys).changes


def test_a_pass_of_each_pixel_is_appended_to_the_one_before_with_its_parameters(driver):
    outcome = Outcome(BLUR, TINT, keys=TWO)
    (text,) = outcome.texts
    assert "vec3 tinted" in text
    assert list(outcome.graph.parameters) == ["TINT"]
    assert outcome.error(driver, TINT=0.5) <= 1


@pytest.mark.parametrize(
    ("first", "second", "keys"),
    [
        (BLUR, TINT.replace("Texture, uv)", "Texture, uv + texel)"), TWO),
        (BLUR, TINT.replace("* TINT;", "* uv.x;"), TWO),
        (BLUR, TINT, f"{TWO}scale1 = 0.5\n"),
        (BLUR, TINT, f"{TWO}srgb_framebuffer0 = true\n"),
        (BLUR, TINT, f"{TWO}alias0 = Blurred\n"),
        (BLUR.replace("gl_FragColor", "if (uv.x < 0.01) discard; gl_FragColor"), TINT, TWO),
        (BLUR, TINT, f"{NEAREST}scale_type0 = viewport\nfilter_linear1 = false\n"),
    ],
    ids=[
        "a neighbour",
        "the position",
        "another size",
        "sRGB",
        "an alias",
        "discard",
        "the screen",
    ],
)
def test_what_keeps_two_passes_apart(monkeypatch, first, second, keys):
    monkeypatch.setattr(Trials, "difference", lambda *_, **__: None)
    assert not any(
        "appended" in each.description for each in Outcome(first, second, keys=keys).changes
    )


@pytest.mark.parametrize(
    ("text", "method", "old", "new"),
    [
        (curved(), "new_pass", "2.2", "2.2001"),
        (curved(), "new_pass", "centre)", "centre + 1.0 / vec2(256.0))"),
        (curved("pow(0.5 * c + 0.4, vec3(2.2))"), "new_pass", "0.1332", "0.1333"),
        (curved(), "reading_new_pass", "light = c", "light = c.gbr"),
        (scaler(), "new_pass", "vec2(2.0, 0.0)", "vec2(3.0, 0.0)"),
        (scaler(), "new_pass", "255.0", "256.0"),
        (scaler(), "reading_new_pass", "* 255.0 + 0.5", "* 255.0 + 1.5"),
        (scaler(), "reading_new_pass", "texelBits.x", "texelBits.y"),
        (CORNERS_ALONE, "new_pass", ";\n}\n\n#endif", " * 0.001;\n}\n\n#endif"),
        (CORNERS_ALONE, "reading_new_pass", "(texelValues)", "(1.0 - texelValues)"),
    ],
)
def test_the_proof_alone_refuses_a_wrong_rewrite(monkeypatch, text, method, old, new):
    monkeypatch.setattr(Trials, "difference", lambda *_, **__: None)
    right, spoiled = getattr(GlslPass, method), []

    def wrong(*arguments):
        made = right(*arguments)
        spoiled.append(old in made)
        return made.replace(old, new) if old in made else ""

    assert Outcome(text).changes
    monkeypatch.setattr(GlslPass, method, wrong)
    assert not Outcome(text).changes
    assert any(spoiled)


def test_the_proof_refuses_a_function_that_is_not_zero_on_the_border(monkeypatch):
    monkeypatch.setattr(Trials, "difference", lambda *_, **__: None)
    monkeypatch.setattr(
        "codemotion.motion.texels.curves.at_zero", lambda graph, _: graph.constant(0)
    )
    outcome = Outcome(curved("pow(0.5 * c + 0.4, vec3(2.2))"))
    assert not outcome.changes
    assert outcome.refusals[0].endswith(": it was not proved to draw the same")


def test_drawing_alone_refuses_a_wrong_rewrite(monkeypatch):
    monkeypatch.setattr(adding, "same_picture", lambda *_: True)
    right = GlslPass.new_pass
    monkeypatch.setattr(GlslPass, "new_pass", lambda *each: right(*each).replace("2.2", "2.0"))
    assert not Outcome(curved()).changes
    output = run("optimize p.glslp --add-passes -j1 -o other").output
    assert re.search(r"note: refused a pass for pass0, .* as float: \S+% of the pixels", output)


def test_only_a_pass_that_gets_no_split_has_refusals(monkeypatch):
    monkeypatch.setattr(Trials, "difference", lambda *_, **__: None)
    assert not Outcome(curved()).refusals  # floats are taken instead of 8 bits
    graph = read_preset("p.glslp").graph
    refusals = optimize_graph(graph, add_passes=True, target="gles2").pass_refusals
    assert "its rounding cannot be measured" in refusals[0]


OWN = """#version 330
uniform sampler2D image;
uniform vec2 imageSize;
uniform float gamma;
in vec2 uv;
out vec4 colour;
void main() {
    colour = vec4(0.0);
    for (int i = -2; i <= 2; i++)
        colour += exp(gamma * textureOffset(image, uv + vec2(i, 0) / imageSize, ivec2(0, 1)))
            * (0.02 + 0.01 * sin(uv.x * float(i)));
}
"""


@pytest.mark.parametrize("wrap", ["clamp_to_edge", "clamp_to_border"])
def test_a_graph_of_ones_own_gets_a_pass_with_its_uniforms(driver, wrap):
    read = Sampling(filter="nearest", wrap=wrap)
    text = OWN.replace("gamma *", "gamma * 0.0 + 1.5 *") if wrap == "clamp_to_border" else OWN
    graph = PassGraph([RenderPass(text, samplers={"image": read}, uniforms={"gamma": 1.5})])
    result = optimize_graph(graph, add_passes=True)
    assert result.changed
    assert [each.name for each in result.graph.passes] == ["pass0-texels", "pass0"]
    assert result.pass_changes[0].error <= 1
    first, second = (
        render(g, PICTURE, size=(126, 78), driver=driver) for g in (graph, result.graph)
    )
    assert abs(first.astype(int) - second).max() <= 1
    blending = replace(graph.passes[0], samplers={"image": Sampling()})
    assert not optimize_graph(PassGraph([blending]), add_passes=True).pass_changes


def test_lone_fragment_shaders_of_one_size_are_fused(driver):
    head = "uniform sampler2D image; varying vec2 uv; void main() { gl_FragColor = "
    colours = ["1.4 - 0.7 * texture2D(image, uv)", "0.8 * texture2D(image, uv).gbra"]
    graph = PassGraph([RenderPass(f"{head}{each}; }}") for each in (*colours, colours[0])])
    fused = optimize_graph(graph, add_passes=True).graph
    assert [each.name for each in fused.passes] == ["pass1", "pass2"]
    first, second = (render(g, PICTURE, size=(126, 78), driver=driver) for g in (graph, fused))
    assert abs(first.astype(int) - second).max() <= 1


@pytest.mark.parametrize("error", [-1, 256, float("nan"), "1"])
def test_a_largest_error_that_makes_no_sense_is_refused(error):
    with pytest.raises(OptionError, match="from 0 to 255 levels"):
        optimize_graph(PassGraph([RenderPass(OWN)]), add_passes=True, max_error=error)


def test_the_command_writes_new_shaders_and_a_second_run_adds_nothing(driver):
    Path(".git").mkdir()
    write({"p.glslp": preset("crt.glsl", keys=NEAREST), "crt.glsl": curved()})
    before = read_preset("p.glslp").graph
    done = run("optimize p.glslp --add-passes --in-place")
    assert done.exit_code == 0
    assert "added a pass for pass0, which holds what was applied to 6 lookups" in done.stderr
    assert Path("crt.glsl").read_text() == curved()
    after = read_preset("p.glslp").graph
    assert len(after.passes) == 2
    first, second = (render(g, PICTURE, size=(126, 78), driver=driver) for g in (before, after))
    assert np.abs(first.astype(int) - second).max() <= 1
    assert run("optimize p.glslp --add-passes --check").exit_code == 0
    assert "ask for those too" in run("optimize p.glslp --max-error 3").stderr


def test_a_preset_that_gets_no_pass_does_not_take_in_that_of_its_base(driver):
    Path(".git").mkdir()
    head = '#pragma parameter BOOST "Boost" 1.0 0.5 1.0 0.5'
    names = "uniform sampler2D Texture; uniform float BOOST;"
    write({"crt.glsl": curved(head=head, declarations=names, then="sum *= BOOST;")})
    write(
        {
            "p.glslp": preset("crt.glsl", keys=NEAREST),
            "q.glslp": '#reference "p.glslp"\nBOOST = 900\n',
        }
    )
    done = run("optimize . --add-passes --target gles2 --in-place -j 1")
    assert done.exit_code == 0, done.output
    base, other = (read_preset(name).graph for name in ("p.glslp", "q.glslp"))
    assert (len(base.passes), len(other.passes), other.values["BOOST"]) == (2, 1, (900,))


def test_explain_says_what_a_pass_would_save_a_lone_shader():
    write({"blur.frag": OWN, "copy.glsl": COPY, "centred.glsl": curved(at=CENTRE)})
    saved = r"would save\n  about [1-9]\d% at 4x, with a pass over {} that .* to {}\n"
    said = run("explain blur.frag").stdout
    assert re.search(saved.format("image", "5 lookups, if its filter is nearest"), said)
    assert re.search(saved.format("Texture", "6 lookups"), run("explain centred.glsl").stdout)
    assert "earlier pass" not in run("explain copy.glsl").stdout


WITH_A_MATRIX = """uniform sampler2D image; uniform vec2 imageSize; uniform mat4 colour;
uniform float gain; varying vec2 uv;
vec3 fetch(vec2 at) { return pow((%s texture2D(image, at)).rgb, vec3(2.2)); }
void main() {
    vec3 sum = vec3(0.0);
    for (float i = -4.0; i < 4.0; i++) sum += fetch(uv + i / imageSize) * fract(uv.x * i);
    gl_FragColor = vec4(%s sum / 8.0, 1.0);
}"""


def own_graph(matrix="", gain=""):
    uniforms, samplers = {"gain": 1} if gain else {}, {"image": Sampling(filter="nearest")}
    text = WITH_A_MATRIX % (matrix, gain)
    return PassGraph([RenderPass(text, samplers=samplers, uniforms=uniforms)])


def test_a_matrix_with_no_value_can_still_be_given_one(driver):
    graph = own_graph(matrix="colour *")
    first, second = (
        render(each.with_values({"colour": np.eye(4) / 2}), PICTURE, size=(126, 78), driver=driver)
        for each in (graph, optimize_graph(graph, add_passes=True).graph)
    )
    assert abs(first.astype(int) - second).max() <= 1


def test_a_graph_of_ones_own_is_rounded_only_where_the_trials_cover_it():
    def formats(graph, **options):
        result = optimize_graph(graph, add_passes=True, max_error=20, **options)
        return [each.format[0] for each in result.graph.passes[:-1]]

    assert formats(own_graph(), target="vc4") == ["rgba8"]
    assert formats(own_graph(gain="gain *"), target="vc4") == []
    assert formats(own_graph(gain="gain *"), target="vc4", bake_parameters=True) == ["rgba8"]


def test_a_branch_for_chips_with_no_highp_is_proved_too():
    def outcome(macro):
        test = f"#if defined(GL_ES) && !defined({macro})"
        power = f"{test}\n#define POWER 2.4\n#else\n#define POWER 2.2\n#endif"
        return Outcome(curved("pow(c, vec3(POWER))", head=power), target="vc4", max_error=20)

    assert outcome("GL_ES").changes
    refused = outcome("GL_FRAGMENT_PRECISION_HIGH")
    assert not refused.changes
    assert "not proved to draw the same on OpenGL ES" in refused.refusals[0]
