"""Sampling alone, by the interpreter and by the driver, on faults that need a rare input."""

import pytest

from codemotion import gl, verify
from codemotion.languages import read_all
from codemotion.languages.assembly.interpreter import Interpreter
from codemotion.languages.glsl import running
from codemotion.languages.glsl.reading import read
from codemotion.source import Source, Stage
from codemotion.verify.verdict import Tally

SEEDS = (0, 1, 2)
EXCLUSIVE = verify.Conditions(exclusive_pair=True)
VERTEX = """#version 330
{} out vec2 uv; out vec2 moved; uniform vec2 d; uniform int now, start;
void main() {{ gl_Position = position; uv = coord + 0.0 * other; moved = {}; }}"""
ATTRIBUTES = "in vec4 position; in vec2 coord; in vec2 other;"
FRAGMENT = """#version 330
uniform sampler2D image; uniform float k; uniform vec2 d, TextureSize, InputSize;
uniform int mode, now, start; uniform uint flags; uniform ivec2 cell; uniform bool on;
struct Light {{ int kind; }}; uniform Light lights[2];
const int LAST = 40; bool is(int a, int b) {{ return a == b; }}
in vec2 uv; in vec2 moved; {}
void main() {{ vec4 t = texture(image, uv); color = t; {} }}"""


def glsl(body, moved="coord", outputs="out vec4 color;", attributes=ATTRIBUTES):
    return (
        read(Source(VERTEX.format(attributes, moved)), Stage.VERTEX),
        read(Source(FRAGMENT.format(outputs, body)), Stage.FRAGMENT),
    )


def assembly(body, header="!!ARBfp1.0 TEMP t, a, b;", sampler="texture[0]"):
    arb = "ARB" in header
    vertex = "!!ARBvp1.0 MOV result.position, vertex.position;"
    vertex += "MOV result.texcoord[0], vertex.texcoord[0]; END"
    uv, color = ("fragment.texcoord[0]", "result.color") if arb else ("f[TEX0]", "o[COLR]")
    t = "t" if arb else "R0"
    fragment = f"{header} TEX {t}, {uv}, {sampler}, 2D; {body} MOV {color}, {t}; END"
    return tuple(read_all(Source(text))[0] for text in (vertex, fragment))


def _executable(program):
    if program.language != "glsl":
        return Interpreter(program)
    return running.Interpreter(next(iter(program.units.values())))


@pytest.fixture(params=["interpreter", "driver"])
def verdicts(request):
    def interpreted(original, rewritten):
        pairs = [verify.Pair(*map(_executable, each)) for each in (original, rewritten)]
        return {str(verify.compare(*pairs, EXCLUSIVE, seed=seed).verdict) for seed in SEEDS}

    def drawn(original, rewritten):
        driver = request.getfixturevalue("driver")
        return {str(gl.compare_builds(driver, original, rewritten).verdict)}

    return interpreted if request.param == "interpreter" else drawn


RARE = [
    "mode == 10",
    "mode == -37",
    "2 * mode + 1 == 25",
    "mode == LAST - 1",
    "is(mode, 77)",
    "mode == 10 && now == 21",
    "mode == 10 && k > 50.0 && on",
    "now > 100000",
    "now > 20000000 && start > 20000000",
    "(flags & 4096u) != 0u",
    "now % 100 == 59",
    "cell == ivec2(17, 300)",
    "lights[1].kind == 12",
    "k == 0.37",
    "abs(k - 12.5) < 0.001",
    "int(k) == 700",
    "k > 1e5",
    "TextureSize.x == 256.0",
    "TextureSize == vec2(256.0, 224.0)",
    "1.0 / TextureSize.x == 1.0 / 2048.0",
    "TextureSize.x * InputSize.y > 1000.0",
    "textureSize(image, 0).x == 320",
    "t.a == 0.0",
    "t == vec4(0.0)",
    "t.rgb == vec3(1.0, 0.0, 1.0)",
    "t.g == 0.25",
    "distance(t.rgb, vec3(0.2, 0.9, 0.4)) < 0.001",
    "t == texture(image, uv + 0.03) && t != texture(image, uv + 0.3)",
    "abs(uv.x - 7.5) < 0.0001",
    "uv.y > 500.0",
]


@pytest.mark.parametrize("condition", RARE)
def test_a_new_rare_branch_is_found(verdicts, condition):
    assert verdicts(glsl(""), glsl(f"if ({condition}) color.r += 0.5;")) == {"different"}


@pytest.mark.parametrize("condition", ["mode == 10", "k == 0.37", "now == 5000", "t.g == 0.25"])
def test_a_fault_inside_a_rare_branch_is_found(verdicts, condition):
    right, wrong = (glsl(f"if ({condition}) color.r += {n};") for n in (0.5, 0.51))
    assert verdicts(right, right) == {"same"}
    assert verdicts(right, wrong) == {"different"}


@pytest.mark.parametrize(
    ("before", "after"),
    [("k > 0.37", "k >= 0.37"), ("k > 0.37", "k > 0.3701"), ("mode > 40", "mode > 41")],
)
def test_a_moved_threshold_is_found(verdicts, before, after):
    pairs = (glsl(f"if ({each}) color.r += 0.5;") for each in (before, after))
    assert verdicts(*pairs) == {"different"}


@pytest.mark.parametrize("verdicts", ["interpreter"], indirect=True)
@pytest.mark.parametrize("condition", ["int(gl_FragCoord.x) == 1000", "gl_FragCoord.y > 2000.0"])
def test_the_interpreter_tries_far_pixels(verdicts, condition):
    assert verdicts(glsl(""), glsl(f"if ({condition}) color.r += 0.5;")) == {"different"}


@pytest.mark.parametrize("verdicts", ["interpreter"], indirect=True)
def test_an_inout_output_starts_with_a_colour(verdicts):
    head = "#version 300 es\n#extension GL_EXT_shader_framebuffer_fetch : require\n"
    vertex = read(Source(head + "void main() { gl_Position = vec4(0); }"), Stage.VERTEX)
    text = head + "inout highp vec4 color; void main() {{ color *= {}; }}"
    one, other = ((vertex, read(Source(text.format(n)), Stage.FRAGMENT)) for n in (0.5, 0.6))
    assert verdicts(one, one) == {"same"}
    assert verdicts(one, other) == {"different"}


def test_every_case_of_a_switch_is_tried(verdicts):
    cases = "".join(f"case {n}: color.r = {n}.0; break;" for n in range(100, 116))
    pairs = (glsl(f"switch (mode) {{ {c} }}") for c in (cases, cases.replace("113.0", "0.0")))
    assert verdicts(*pairs) == {"different"}


def test_large_integers_stay_exact(verdicts):
    original = glsl("color = texture(image, uv + d * float(now - start));")
    right, wrong = (
        glsl("color = texture(image, moved);", f"coord + d * {elapsed}")
        for elapsed in ("float(now - start)", "(float(now) - float(start))")
    )
    assert verdicts(original, right) == {"same"}
    assert verdicts(original, wrong) == {"different"}


def test_a_large_integer_may_round_a_sum(verdicts):
    original = glsl("color.r = sin(uv.x + float(now));")
    assert verdicts(original, glsl("color.r = sin(moved.x);", "coord + float(now)")) == {"same"}


@pytest.mark.parametrize(
    "loop",
    [
        "for (int i = 0; i < now; i++) color.r += 0.1;",
        "int n = now + 1; for (int i = 0; i < n; i++) for (int j = -n; j < 0; j++) color.r += 0.1;",
        "int i = 0; while (true) { if (i++ >= now) break; color.r += 0.1; }",
    ],
)
def test_large_values_do_not_keep_a_loop_going(verdicts, loop):
    pair = glsl(f"{loop} if (now > 1000000000) color.g = 0.0;")
    assert verdicts(pair, pair) == {"same"}


def located(first, second, name="glow"):
    outputs = f"layout(location={first}) out vec4 color; layout(location={second}) out vec4 {name};"
    return glsl(f"{name} = vec4(k);", outputs=outputs)


def test_outputs_are_compared_by_location(verdicts):
    assert verdicts(located(0, 1), located(1, 0)) == {"different"}
    assert verdicts(located(0, 1), located(0, 2)) == {"different"}
    assert verdicts(located(0, 1), located(0, 1, "bloom")) == {"same"}
    assert verdicts(glsl(""), glsl("", outputs="layout(location=1) out vec4 color;")) == {
        "different"
    }


def test_attributes_are_fed_by_location(verdicts):
    text = "layout(location=0) in vec4 position;"
    text += "layout(location={}) in vec2 coord; layout(location={}) in vec2 other;"
    pairs = (glsl("", attributes=text.format(*order)) for order in ((1, 2), (2, 1)))
    assert verdicts(*pairs) == {"different"}


@pytest.mark.parametrize(
    "test",
    [
        "SUB a, program.local[0].x, 10; ABS a, a; SLT a, a, 0.001;",
        "SGE a, program.env[3].y, 256; SLT b, program.env[3].y, 256.5; MUL a, a, b;",
        "MAD a, program.local[0].x, 2, -75; MUL a, a, a; CMP a, -a, 0, 1;",
        "SUB a, t.w, 0.25; ABS a, a; CMP a, -a, 0, 1;",
        "DP4 a, t, t; CMP a, -a, 0, 1;",
        "SGE a, fragment.texcoord[0].x, 700;",
    ],
)
def test_rare_inputs_are_found_in_assembly(verdicts, test):
    right, wrong = (assembly(f"{test} MAD t.x, a, {n}, t;") for n in (0.5, 0.6))
    assert verdicts(right, right) == {"same"}
    assert verdicts(right, wrong) == {"different"}


def test_condition_codes_give_thresholds(verdicts):
    bodies = ("", "MOV R1, 42; SUBC R1, p[0].x, R1; ADD R0.x (EQ.x), R0, 1;")
    assert verdicts(*(assembly(body, "!!FP1.0", "TEX0") for body in bodies)) == {"different"}


HASH = "fract(sin(dot(uv, vec2(12.9898, 78.233))) * 43758.5453)"


@pytest.mark.parametrize("noise", [HASH, f"0.05 * {HASH}", f"{HASH} / 255.0", f"k * {HASH}"])
def test_noise_does_not_hide_a_moved_tap(verdicts, noise):
    original = glsl(f"color = texture(image, uv + d) + {noise};")
    right, wrong = (
        glsl(f"color = texture(image, moved) + {noise};", f"coord + d + {n}") for n in (0.0, 0.001)
    )
    assert verdicts(original, right) == {"same"}
    assert "same" not in verdicts(original, wrong)


@pytest.mark.parametrize("lanes", ["rgba", "rgb"])
def test_pictures_of_nan_are_inconclusive(verdicts, lanes):
    pair = glsl(f"color.a = 1.0; color.{lanes} = sqrt(-1.0 - abs(t.{lanes}));")
    assert verdicts(pair, pair) == {"inconclusive"}


@pytest.mark.parametrize(
    ("tally", "verdict"),
    [
        (Tally(agreeing=16), "same"),
        (Tally(agreeing=15), "inconclusive"),
        (Tally(agreeing=200, excused=100), "same"),
        (Tally(agreeing=200, excused=101), "inconclusive"),
        (Tally(agreeing=9999, differing=1), "different"),
    ],
)
def test_the_rule_of_evidence(tally, verdict):
    assert tally.verdict(enough=16) == verdict
    assert gl.Verdict is verify.Verdict


def test_a_judge_says_when_only_the_excused_pixels_are_in_doubt(driver):
    original = glsl("color = texture(image, uv * 0.7 + 9000.0);")
    rewritten = glsl("color = texture(image, moved);", "coord * 0.7 + 9000.0")
    nan = glsl("color = sqrt(-1.0 - abs(t));")
    for pairs, expected in (((original, rewritten), True), ((nan, nan), False)):
        executables = (verify.Pair(*map(_executable, each)) for each in pairs)
        for outcome in (verify.compare(*executables, EXCLUSIVE), gl.compare_builds(driver, *pairs)):
            assert (outcome.verdict, outcome.lacks_only_proof) == ("inconclusive", expected)
