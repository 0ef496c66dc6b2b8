"""What makes motion to an earlier pass wrong. Each case moves, or stays, for a stated reason.

The product's own drawing is switched off here, so that it cannot hide a fault of the analysis.
"""

import pytest

from codemotion.languages.glsl.passes import new_pass
from codemotion.passes.trials import Trials
from tests.support.presets import COPY, preset, run, write
from tests.support.texel_passes import CENTRE, NEAREST, Outcome, curved, scaler, shader

GAMMA = '#pragma parameter GAMMA "Gamma" 2.2 1.0 3.0 0.1'
WITH_GAMMA = "uniform sampler2D Texture; uniform float GAMMA;"
SECOND = "filter_linear0 = false\nfilter_linear1 = false\n"
SHIFT = shader("gl_FragColor = texture2D(Texture, uv + texel).gbra;")


@pytest.fixture(autouse=True)
def _without_drawing(monkeypatch):
    monkeypatch.setattr(Trials, "difference", lambda *_, **__: None)


def moved(driver, *shaders, passes=None, **options):
    outcome = Outcome(*shaders, **options)
    assert outcome.changes
    assert len(outcome.texts) == (passes or len(shaders) + 1)
    assert outcome.error(driver) <= 1
    return outcome


@pytest.mark.parametrize("keys", ["filter_linear0 = true\n", ""], ids=["linear", "unstated"])
@pytest.mark.parametrize("make", [curved, scaler])
def test_a_filter_that_may_blend_keeps_the_work_unless_lookups_are_on_centres(driver, make, keys):
    assert not Outcome(make(), keys=keys).changes
    assert not Outcome(make(at=CENTRE.replace("0.5", "0.25")), keys=keys).changes
    moved(driver, make(at=CENTRE), keys=keys)


def test_a_promise_settles_an_unstated_filter_but_not_a_linear_one(driver):
    moved(driver, curved(), keys="", assume="nearest-filtering")
    assert not Outcome(curved(), keys="filter_linear0 = true\n", assume="nearest-filtering").changes


def test_a_pass_of_its_textures_size_reads_centres_unless_its_quad_is_moved(driver):
    keys = "filter_linear0 = true\nscale_type0 = source\nscale0 = 1.0\n"
    moved(driver, curved(), keys=keys)
    shifted = curved().replace("* VertexCoord;", "* VertexCoord + vec4(0.003, 0.0, 0.0, 0.0);")
    assert not Outcome(shifted, keys=keys).changes
    assert not Outcome(curved(), keys=keys.replace("1.0", "1.5")).changes


@pytest.mark.parametrize("wrap", ["clamp_to_border", "clamp_to_edge", "repeat", "mirrored_repeat"])
def test_the_border_and_the_padding_still_give_the_function_of_zero(driver, wrap):
    lifted = curved("pow(0.5 * c + 0.4, vec3(2.2))")
    outcome = moved(driver, lifted, keys=f"{NEAREST}wrap_mode0 = {wrap}\n")
    assert "pow" not in outcome.texts[1]


def test_the_function_of_zero_follows_its_parameter(driver):
    lifted = curved("pow(0.5 * c + 0.4, vec3(GAMMA))", head=GAMMA, declarations=WITH_GAMMA)
    assert moved(driver, lifted).error(driver, GAMMA=1.3) <= 1


def test_a_function_that_is_infinite_at_zero_stays():
    assert not Outcome(curved("-0.2 * log(c) * pow(c, vec3(0.1))")).changes


@pytest.mark.parametrize(
    "at", ["(uv + 0.5 * texel)", "(uv * 1.01)", "(uv + 0.1 * uv * uv)", "(uv + 3.0 * texel)"]
)
def test_a_neighbourhood_whose_centre_may_leave_the_picture_is_not_stored(at):
    assert "texelBits" not in Outcome(scaler(at=at)).texts[-1]


@pytest.mark.parametrize(
    ("at", "is_stored"),
    [
        ("(uv * 1.0001)", True),
        ("(uv + 0.01 * texel)", True),
        ("(uv * 1.0001 + 0.01 * texel)", False),
    ],
)
def test_a_stretch_and_a_shift_share_one_margin(at, is_stored):
    assert ("texelBits" in Outcome(scaler(at=at)).texts[-1]) == is_stored


def test_an_added_pass_reads_exact_centres_under_a_linear_filter(driver):
    outcome = moved(driver, scaler(at=CENTRE), keys="filter_linear0 = true\n")
    assert outcome.texts[0].count("floor(centre * TextureSize)") > 1
    assert "Texture, centre" not in outcome.texts[0]


@pytest.mark.parametrize("wrong", [("centre * T", "centre * 1.01 * T"), (".5", ".25")])
def test_the_proof_refuses_an_added_pass_that_snaps_elsewhere(monkeypatch, wrong):
    right = new_pass._snapped
    monkeypatch.setattr(new_pass, "_snapped", lambda x, y: right(x, y).replace(*wrong))
    assert not Outcome(curved(at=CENTRE), keys="filter_linear0 = true\n").changes


def test_a_varying_that_is_not_affine_has_no_fixed_offset_from_another():
    text = scaler().replace("varying vec2 uv;", "varying vec2 uv, bent;")
    text = text.replace("uv = TexCoord.xy;", "uv = TexCoord.xy; bent = uv * uv;")
    assert "texelBits" not in Outcome(text.replace("Texture, uv", "Texture, bent / uv")).texts[-1]


def test_a_texture_with_mipmaps_stays():
    assert not Outcome(curved(), keys=f"{NEAREST}mipmap_input0 = true\n").changes


def test_an_srgb_texture_is_decoded_once_and_never_appended_to(driver):
    outcome = moved(driver, SHIFT, curved(), keys=f"{SECOND}srgb_framebuffer0 = true\n")
    assert outcome.formats[:2] == ["srgb", "float"]


def test_work_goes_to_the_end_of_the_pass_that_makes_the_texture(driver):
    dim = shader("gl_FragColor = texture2D(Texture, uv + texel) * 1.3 - 0.012;")
    outcome = moved(driver, dim, curved("pow(c, vec3(0.4))"), keys=SECOND, passes=2)
    assert ["pow" in text for text in outcome.texts] == [True, False]
    assert outcome.formats[0] == "float"
    assert "#ifdef GL_ES\n#error" in outcome.texts[0]


def test_sizes_keep_their_meaning(driver):
    by_size = curved("pow(c, vec3(TextureSize.x / InputSize.x / 6.0))")
    keys = f"{SECOND}scale_type0 = source\nscale_x0 = 2.0\nscale_y0 = 1.0\nalias0 = Kept\n"
    assert "InputSize" in moved(driver, SHIFT, by_size, keys=keys).texts[1]


def test_a_function_of_the_outputs_size_stays():
    assert not Outcome(curved("pow(c, vec3(OutputSize.x / 50.0))")).changes


def test_a_function_of_another_textures_size_stays():
    other = curved("pow(c, vec3(InputSize.x / 20.0))", sampler="OrigTexture")
    assert not Outcome(SHIFT, other, keys=f"{SECOND}scale_type0 = source\nscale0 = 2.0\n").changes


@pytest.mark.parametrize(
    ("stem", "now"),
    [("Pass1", "Pass2"), ("Pass2", "Pass3"), ("PassPrev2", "PassPrev2"), ("PassPrev3", "PassPrev4")]
    + [(same, same) for same in ("Orig", "First", "Prev")],
)
def test_names_that_count_passes_follow_them(driver, stem, now):
    body = f"""gl_FragColor = 0.5 * texture2D(Texture, uv) + 0.5 * texture2D({stem}Texture,
        uv * TextureSize / InputSize * {stem}InputSize / {stem}TextureSize);"""
    names = f"""uniform sampler2D Texture, {stem}Texture;
        uniform vec2 {stem}InputSize, {stem}TextureSize;"""
    keys = f"{SECOND}alias0 = First\nscale_type0 = source\nscale0 = 4.0\n"
    outcome = moved(driver, curved(), SHIFT, shader(body, declarations=names), keys=keys)
    assert f"{now}InputSize / {now}TextureSize" in outcome.texts[3]


def test_a_pass_between_the_texture_and_its_reader_goes_on_reading_the_texture(driver):
    own_name = SHIFT.replace("sampler2D Texture", "sampler2D decal").replace("(Texture", "(decal")
    both = "uniform sampler2D OrigTexture, Texture;"
    reader = curved(
        sampler="OrigTexture", declarations=both, then="sum += texture2D(Texture, uv).r;"
    )
    assert "decal" not in moved(driver, own_name, reader, keys=SECOND).texts[1]


def test_a_name_that_is_pasted_together_cannot_follow():
    head = "#define FROM(n) Pass ## n ## Texture"
    names = "uniform sampler2D Texture, Pass1Texture;"
    last = shader("gl_FragColor = texture2D(FROM(1), uv);", head, declarations=names)
    assert not Outcome(curved(), COPY, last, keys=f"{SECOND}scale_type0 = viewport\n").changes


def test_one_texture_never_gets_two_names_since_retroarch_sets_only_one():
    both = "uniform sampler2D Texture, OrigTexture;"
    text = scaler(declarations=both, result="mix(E, texture2D(OrigTexture, uv.yx).rgb, blend)")
    for each in Outcome(text).texts:
        assert each.count("OrigTexture") < 2 or each.count("PassPrev2Texture") < 2


def test_feedback_follows_its_pass_and_is_not_moved_itself(driver):
    names = "uniform sampler2D Texture, FeedbackTexture;"
    trail = curved(declarations=names, then="sum += 0.3 * texture2D(FeedbackTexture, uv).rgb;")
    keys = f"{SECOND}feedback_pass = 0\nscale_type0 = source\nscale0 = 3.0\n"
    outcome = moved(driver, trail, COPY, keys=keys)
    assert outcome.graph.passes[1].samplers["FeedbackTexture"].source == "pass1"
    for earlier in ("FeedbackTexture", "PrevTexture"):
        assert not Outcome(curved(sampler=earlier), COPY, keys=keys).changes


def test_the_frame_count_is_the_same_in_the_new_pass(driver):
    names = "uniform sampler2D Texture; uniform int FrameCount;"
    flicker = curved("pow(c, vec3(1.5 + float(FrameCount)))", declarations=names)
    outcome = moved(driver, flicker, keys=f"{NEAREST}frame_count_mod0 = 2\n")
    assert "FrameCount" in outcome.texts[0]


def test_a_lookup_that_needs_the_raw_texel_goes_on_reading_it(driver):
    outcome = moved(driver, curved(then="sum += 0.3 * texture2D(Texture, uv).rgb;"))
    assert "texture2D(PassPrev2Texture, uv)" in outcome.texts[1]


def test_a_lookup_that_is_needed_both_raw_and_curved_stays():
    assert not Outcome(curved("mix(c, pow(c, vec3(2.2)), uv.x * 9.0)")).changes


def test_a_value_that_is_compared_later_is_stored_exactly_or_not_at_all(driver):
    compared = "if (sum.r > 0.3) sum = sum.bgr;"
    assert moved(driver, curved(then=compared)).formats[0] == "float"
    assert not Outcome(curved("pow(0.5 * c + 0.4, vec3(2.2))", then=compared)).changes


def test_truth_values_and_small_integers_come_back_exactly_from_8_bits(driver):
    outcome = moved(driver, scaler(), target="gles2")
    assert outcome.formats[0] == "rgba8"
    assert outcome.error(driver) == 0
    assert "alike" not in outcome.texts[1]
    assert "#error" not in outcome.texts[0]


def test_without_floats_or_a_driver_nothing_is_rounded():
    assert not Outcome(curved(), target="gles2").changes


def test_a_pass_that_is_right_only_on_the_desktop_does_not_load_elsewhere(driver):
    assert "#ifdef GL_ES\n#error" in moved(driver, curved()).texts[0]
    other = scaler().replace("< 0.1;", "< LIMIT;")
    other = f"#ifdef GL_ES\n#define LIMIT 0.2\n#else\n#define LIMIT 0.1\n#endif\n{other}"
    assert "#ifdef GL_ES\n#error" in moved(driver, other).texts[0]
    assert not Outcome(other, target="gles2").changes


BLACK = '#pragma parameter GAMMA "Black level" 0.0 0.0 0.15 0.01'


@pytest.mark.parametrize("curve", ["pow(c - GAMMA, vec3(2.4))", "sin(sqrt(c - GAMMA))"])
def test_a_function_that_a_parameter_leaves_undefined_at_zero_stays(curve):
    outcome = Outcome(curved(curve, head=BLACK, declarations=WITH_GAMMA))
    assert not any("-GAMMA" in text for text in outcome.texts)


def test_a_size_that_retroarch_left_unset_does_not_come_to_mean_the_new_pass(driver):
    declared = "uniform sampler2D Texture; uniform vec2 PassPrev1InputSize;"
    moved(driver, curved(declarations=declared))
    then = "sum *= PassPrev1InputSize.y > 0.0 ? 0.5 : 1.0;"
    assert Outcome(curved(declarations=declared, then=then)).error(driver) <= 1


def guarded(macro):
    power = f"#ifdef {macro}\n#define POWER GAMMA\n#else\n#define POWER 2.2\n#endif"
    return curved("pow(c, vec3(POWER))", head=f"{GAMMA}\n{power}", declarations=WITH_GAMMA)


@pytest.mark.parametrize("alias", ["BASE", "OTHER"])
def test_the_macro_of_an_alias_is_defined_as_in_retroarch(driver, alias):
    outcome = moved(driver, SHIFT, guarded("BASE_ALIAS"), keys=f"{SECOND}alias0 = {alias}\n")
    assert ("float GAMMA;" in outcome.texts[0] + outcome.texts[1]) == (alias == "BASE")
    assert outcome.error(driver, GAMMA=1.3) <= 1


@pytest.mark.parametrize(
    ("macro", "given"),
    [("FANCY", ["FANCY"]), ("GL_ARB_gpu_shader5", []), ("_HAS_FRAMETIME_UNIFORMS", [])],
)
def test_a_pass_that_depends_on_the_hosts_or_the_drivers_macro_stays(macro, given):
    outcome = Outcome(guarded(macro), macros=given)
    assert not outcome.changes
    assert outcome.refusals == [f"left pass0 as one pass: the host or the driver decides {macro}"]
    assert Outcome(guarded("UNSET"), macros=given).changes


def test_the_command_passes_its_macros_on():
    write({"p.glslp": preset("a.glsl", keys=NEAREST), "a.glsl": guarded("FANCY")})
    result = run("optimize p.glslp --add-passes -D FANCY -o out")
    assert "the host or the driver decides FANCY" in result.stderr


@pytest.mark.parametrize("head", ["", "\ufeff", "// Licence\n#version 120 /* the\noldest */\n"])
def test_a_changed_shader_says_that_its_macros_are_fixed(driver, head):
    reader = moved(driver, head + curved()).texts[1]
    assert reader.removeprefix(head).startswith("// codemotion has moved work")


@pytest.mark.parametrize(
    "test", ["defined(GL_ES) && !defined(GL_FRAGMENT_PRECISION_HIGH)", "__VERSION__ >= 330"]
)
def test_a_pass_is_not_fused_if_another_dialect_would_lose_its_branch(test):
    def second(condition):
        branch = f"\n#if {condition}\ngl_FragColor.r *= 0.5;\n#endif"
        return shader(f"gl_FragColor = 1.0 - texture2D(Texture, uv);{branch}")

    keys = f"{SECOND}scale_type0 = source\nscale_type1 = source\n"
    assert Outcome(SHIFT, second("0"), keys=keys).changes
    assert not Outcome(SHIFT, second(test), keys=keys).changes
