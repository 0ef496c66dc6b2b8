"""GLSL on the driver: rewrites made by hand, right and wrong."""

import pytest

from bench.generators.random_glsl import random_pair
from codemotion import gl
from codemotion.gl.preview import Preview, sample_image
from codemotion.languages.glsl.reading import read
from codemotion.source import ShaderError, Source, Stage
from codemotion.verify.conditions import Conditions, Lane, Parameter, Texels
from tests.support import glslang

VERTEX = """attribute vec4 position; attribute vec2 coord; uniform mat4 transform;
varying vec2 uv; varying vec2 moved; {declarations}
void main() {{ gl_Position = transform * position; uv = coord; moved = {moved}; }}"""
FRAGMENT = """#ifdef GL_ES
precision mediump float;
#endif
varying vec2 uv; varying vec2 moved; uniform sampler2D image; {declarations}
void main() {{ gl_FragColor = {color}; }}"""


def programs(vertex, fragment):
    first = vertex and read(Source(vertex, "vertex"), Stage.VERTEX)
    return first, read(Source(fragment, "fragment"), Stage.FRAGMENT)


def pair(color, moved="coord", declarations="", version="120"):
    texts = (
        text.format(color=color, moved=moved, declarations=f"\n{declarations}\n")
        for text in (VERTEX, FRAGMENT)
    )
    return programs(*(f"#version {version}\n" * bool(version) + text for text in texts))


@pytest.mark.parametrize("version", ["110", "100"])
@pytest.mark.parametrize(
    ("formula", "verdict"),
    [("{} * 0.75 + 0.3", "same"), ("{0} * {0}", "different"), ("fract({})", "different")],
)
def test_only_affine_work_may_move(driver, version, formula, verdict):
    original = pair(f"texture2D(image, {formula.format('uv')})", version=version)
    rewritten = pair("texture2D(image, moved)", formula.format("coord"), version=version)
    assert gl.compare_builds(driver, original, rewritten).verdict == verdict


def test_a_fault_below_16_bit_rounding_shows_in_es(driver):
    original, rewritten = (pair(f"uv.xyxy * {n}", version="100") for n in ("1.0", "1.0002"))
    assert gl.compare_builds(driver, original, rewritten).verdict == "different"


@pytest.mark.parametrize(("offset", "verdict"), [("0", "same"), ("1", "different")])
def test_an_integer_of_default_precision_is_judged_in_full(driver, offset, verdict):
    count = "uniform mediump int n;"
    original = pair("uv.xyxy * float(n * 9)", declarations=count, version="100")
    rewritten = pair("moved.xyxy", f"coord * float(n * 9 + {offset})", count, version="100")
    assert gl.compare_builds(driver, original, rewritten).verdict == verdict


@pytest.mark.parametrize(
    ("declarations", "first", "second"),
    [
        ("uniform mat3x2 m;", "m[2].y", "m[1].y"),
        ("uniform float w[3];", "w[2]", "w[1]"),
        ("struct S { int n; vec2 p; }; uniform S s[2];", "s[1].p.x", "s[0].p.x"),
        ("uniform int n;", "float(n == 1)", "0.0"),
        ("uniform bool b;", "float(b)", "1.0"),
        ("uniform sampler2D other;", "texture2D(image, uv)", "texture2D(other, uv)"),
        ("", "gl_LightSource[2].diffuse", "gl_LightSource[3].diffuse"),
        ("", "gl_TextureMatrix[1][0]", "gl_TextureMatrix[2][0]"),
        ("", "gl_FrontMaterial.shininess", "0.0"),
        ("", "gl_NormalMatrix[0].y", "0.0"),
    ],
)
def test_every_kind_of_uniform_is_set(driver, declarations, first, second):
    one, other = (pair(f"vec4({each})", declarations=declarations) for each in (first, second))
    assert gl.compare_builds(driver, one, one).same
    assert gl.compare_builds(driver, one, other).verdict == "different"


def test_a_constant_holds_its_uniform(driver):
    one, other = (pair(f"uv.xyxy * {n}", declarations="uniform float k;") for n in ("k", "2.0"))
    held = Conditions(constants={Parameter(None, "k"): (2.0,)})
    assert gl.compare_builds(driver, one, other, held).same
    assert not gl.compare_builds(driver, one, other).same


def test_a_fault_in_one_build_is_found_and_named(driver):
    macro = "#if defined(GL_ES) && defined(FAST)\n#define K {}\n#else\n#define K 1.0\n#endif"
    one, other = (pair("uv.xyxy * K", "coord", macro.format(k), "") for k in ("2.0", "3.0"))
    difference = gl.compare_builds(driver, one, other)
    assert difference.verdict == "different"
    assert "GLSL ES 1.00 -DFAST=1" in difference.message


def test_a_macro_reaches_a_stage_that_only_the_rewrite_tests_it_in(driver):
    macro = "#ifdef TUNABLE\nuniform float k;\n#else\n#define k 0.5\n#endif"
    original = pair("vec4(0)")[0], pair("uv.xyxy * k", declarations=macro)[1]
    right = pair("moved.xyxy", "coord * k", macro)[0], pair("moved.xyxy")[1]
    assert gl.compare_builds(driver, original, right).same
    wrong = pair("moved.xyxy", "coord * 0.5")
    assert gl.compare_builds(driver, original, wrong).verdict == "different"


def test_a_rewrite_that_does_not_link_is_different(driver):
    original = pair("uv.xyxy * k", declarations="uniform mediump float k;", version="100")
    vertex, _ = pair("vec4(0)", "coord * k", "uniform highp float k;", version="100")
    difference = gl.compare_builds(driver, original, (vertex, original[1]))
    assert difference.verdict == "different"
    assert "does not link" in difference.message


def test_an_original_that_the_driver_refuses_is_an_error(driver):
    clash = (
        pair("vec4(0)")[0],
        programs(None, "varying vec4 uv; void main() { gl_FragColor = uv; }")[1],
    )
    with pytest.raises(ShaderError, match="does not link"):
        gl.compare_builds(driver, clash, clash)


@pytest.mark.parametrize(
    ("color", "declarations"),
    [
        ("vec4(texture2D(image, uv).x > 2.0 ? 1.0 : 0.0)", ""),
        ("texture(layers, uv.xyx)", "uniform sampler2DArray layers;"),
    ],
)
def test_what_no_scene_shows_is_inconclusive(driver, color, declarations):
    hidden = pair(color, declarations=declarations, version="130")
    assert gl.compare_builds(driver, hidden, hidden).verdict == "inconclusive"


def test_fixed_function_feeds_a_lone_fragment_shader(driver):
    one, other = (
        programs(None, f"void main() {{ gl_FragColor = gl_Color * gl_TexCoord[{n}]; }}")
        for n in (0, 1)
    )
    assert gl.compare_builds(driver, one, one).same
    assert gl.compare_builds(driver, one, other).verdict == "different"


@pytest.mark.parametrize("passed_down", [False, True])
def test_merged_taps_agree_on_texel_centres_only(driver, passed_down):
    step = "moved" if passed_down else "texel"
    taps = f"texture2D(image, uv) + texture2D(image, uv + {step})"
    merged = f"2.0 * texture2D(image, uv + 0.5 * {step})"
    one, other = (pair(each, "texel * 3.0", "uniform vec2 texel;") for each in (taps, merged))
    lanes = tuple(Lane(Parameter(None, step), n, passed_down) for n in range(2))
    assert gl.compare_builds(driver, one, other, Conditions(texels=Texels(step=lanes))).same
    assert not gl.compare_builds(driver, one, other).same


def test_a_filter_pass_fills_the_screen_with_the_image(driver):
    declarations = '#pragma parameter GAIN "Gain" 0.5 0.0 2.0 0.1\nuniform float GAIN;'
    declarations += "uniform vec2 TextureSize;"
    color = "GAIN * texture2D(image, (floor(uv * TextureSize) + 0.5) / TextureSize)"
    both = next(gl.drawables(driver, *[pair(color, declarations=declarations)] * 2))
    image = sample_image(32)
    with driver.job() as (context, cleanup):
        picture = Preview(context, cleanup, both, Conditions(), image).picture(1)
    assert picture == pytest.approx(image / 2, abs=1e-5)
    assert [each.drawn for each in gl.time_pairs(driver, both, size=16, rounds=6)] == [1, 1]


@pytest.mark.parametrize("seed", range(8))
def test_random_pairs_are_valid_and_draw(driver, seed):
    both = programs(*random_pair(seed))
    assert gl.compare_builds(driver, both, both).same
    for shader in next(gl.drawables(driver, both))[0].shaders:
        assert glslang.complaint(shader.text, shader.program.stage) is None


@pytest.mark.parametrize(("step", "verdict"), [("1024.0", "same"), ("1000.0", "different")])
@pytest.mark.parametrize("version", ["110", "100"])
def test_taps_may_round_apart(driver, step, verdict, version):
    # The original's offset is exact, so its two taps only ever move together.
    macros = "#define error 100.0\n#define at(c) texture2D(image, c)"
    original = pair("error * (at(uv + 1.0 / 1024.0) - at(uv))", "coord", macros, version)
    rewritten = pair("error * (at(moved) - at(uv))", f"coord + 1.0 / {step}", macros, version)
    assert gl.compare_builds(driver, original, rewritten).verdict == verdict


@pytest.mark.parametrize(("shift", "verdict"), [("0.0", "same"), ("0.00001", "different")])
def test_a_small_fault_shows_in_a_coordinate_near_zero(driver, shift, verdict):
    original = pair("100.0 * texture2D(image, uv * 0.01 - 0.005)")
    rewritten = pair("100.0 * texture2D(image, moved)", f"coord * 0.01 - 0.005 + {shift}")
    assert gl.compare_builds(driver, original, rewritten).verdict == verdict


def test_a_fault_in_one_pixel_outlasts_the_second_look(driver):
    spot = "vec4(uv, 0.0, 1.0) + {} * float(floor(gl_FragCoord.xy) == vec2(16.0))"
    original, rewritten = pair(spot.format("0.0")), pair(spot.format("0.001"))
    difference = gl.compare_builds(driver, original, rewritten, Conditions(tolerant_steps=True))
    assert "1 pixel differs" in difference.message


def test_lookups_at_one_place_round_alike(driver):
    taps = "texture2D(image, uv).x {} texture2D(image, moved).x"
    original, rewritten = (pair(f"vec4({taps.format(each)})") for each in (">=", ">"))
    difference = gl.compare_builds(driver, original, rewritten)
    assert int(difference.message.split(", ")[1].split()[0]) > 200


NOPERSPECTIVE = """#version 150
    in vec4 position; in vec2 coord; uniform mat4 transform; {}
    void main() {{ gl_Position = transform * position; {} = vec2(sqrt(coord.x), coord.x); }}"""


@pytest.mark.parametrize(
    ("declaration", "name", "before", "after", "verdict"),
    [
        # These two differ only for NaN, which Mesa's clipper makes in one of the scenes.
        ("noperspective {} vec2 n;", "n", "{}.y > 9.0 ? 0 : 1", "{}.y <= 9.0 ? 1 : 0", "same"),
        ("noperspective {} vec2 n;", "n", "{}.x > 9.0 ? 0 : 1", "{}.x <= 9.0 ? 1 : 0", "different"),
        ("noperspective {} vec2 n;", "n", "abs({}.y)", "{}.y", "different"),
        ("{} B {{ noperspective vec2 n; }} b;", "b.n", "abs({}.y)", "{}.y", "different"),
    ],
)
def test_only_the_clippers_nan_is_excused(driver, declaration, name, before, after, verdict):
    vertex = NOPERSPECTIVE.format(declaration.format("out"), name)
    head = f"#version 150\n{declaration.format('in')} out vec4 color;"
    original, rewritten = (
        programs(vertex, f"{head} void main() {{ color = vec4({each.format(name)}); }}")
        for each in (before, after)
    )
    assert gl.compare_builds(driver, original, rewritten, seed=2).verdict == verdict
