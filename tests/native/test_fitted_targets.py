"""The chips' targets, without `--native`, judged by the compilers."""

import json
from dataclasses import replace

import pytest

import codemotion
from bench.native import PHONES, compile_all
from codemotion.targets import Rules, load_target
from tests.support.phone_filters import BLUR, LITERAL_BLUR, VERTEX, WAVE, fragment
from tests.support.small_project import make, run


def costs(text, target, chip):
    result = codemotion.optimize(VERTEX, text, target=target)
    pairs = [(VERTEX, text), (result.vertex, result.fragment)]
    return [counts.cost for counts in compile_all(pairs, chip)]


@pytest.mark.parametrize("chip", PHONES)
def test_nothing_gets_dearer_and_something_cheaper(toolchain, chip):
    for target in (chip, "gles2"):
        ratios = [b / a for a, b in (costs(t, target, chip) for t in (BLUR, LITERAL_BLUR, WAVE))]
        assert max(ratios) <= 1
        assert min(ratios) < 0.9


def test_an_addition_moves_on_a_vector_unit_and_stays_on_a_scalar_one():
    assert codemotion.optimize(VERTEX, LITERAL_BLUR, target="mali400").after.dependent_reads == 0
    assert not codemotion.optimize(VERTEX, LITERAL_BLUR, target="v3d").changed


@pytest.mark.parametrize(
    ("body", "lanes", "transcendentals", "sines"),
    [
        ("color.x *= (uv * texel + 0.5).x;", 2, 0, 0),
        ("color.xy = pow(color.xy, texel);", 2, 4, 0),
        ("color.x = sin(color.x) + sin(color.x) / knob;", 3, 2, 1),
        ("color.x = dot(color.xyz, -abs(color.yzw));", 3, 0, 0),
    ],
)
def test_scalar_counts(body, lanes, transcendentals, sines):
    usage = codemotion.optimize(None, fragment(body)).before
    assert (usage.scalar_operations, usage.transcendentals, usage.sines) == (
        lanes,
        transcendentals,
        sines,
    )


def test_work_on_uniforms_is_not_per_pixel():
    usage = codemotion.optimize(None, fragment("color.xy *= texel * knob + 1.0;")).before
    assert (usage.scalar_operations, usage.per_pixel_operations) == (4, 2)


@pytest.mark.parametrize(("lanes", "more_stalls"), [("x", 3), ("xy", 2), ("xyzw", 0)])
def test_adreno_waits_three_slots_that_other_lanes_can_fill(toolchain, lanes, more_stalls):
    texts = [fragment(f"color.{lanes} *= color.{lanes};" * n) for n in (3, 4)]
    short, long = (codemotion.optimize(VERTEX, t, target="adreno320").before for t in texts)
    assert long.stalls - short.stalls == more_stalls
    short, long = compile_all([(VERTEX, text) for text in texts], "adreno320")
    assert long.cost - short.cost == more_stalls + len(lanes)


@pytest.mark.parametrize(("upper", "more_stalls"), [("1.0", 0), ("2.0", 6)])
def test_adreno_does_not_wait_for_a_clamp_to_the_unit_range(upper, more_stalls):
    clamped = left_by_linker(f"color.x = clamp(color.x * color.x, 0.0, {upper});", "adreno320")
    plain = left_by_linker("color.x = color.x * color.x;", "adreno320")
    assert clamped.stalls - plain.stalls == more_stalls


def test_only_adreno_counts_stalls():
    assert left_by_linker("color.x *= color.x;", "vc4").stalls == 0


def test_uniform_work_stays_where_the_driver_hoists_it():
    target = load_target("adreno320")
    assert codemotion.optimize(VERTEX, WAVE, target=target).after.sines == 0
    hoisting = replace(target, rules=Rules(hoists_uniform_work=True))
    result = codemotion.optimize(VERTEX, WAVE, target=hoisting)
    assert (result.changed, result.before.sines, result.before.alu) == (False, 0, 1)


def test_the_summary_gives_a_phones_estimated_cost():
    make({"a.vert": VERTEX, "a.frag": WAVE})
    result = codemotion.optimize(VERTEX, WAVE, target="adreno320")
    old, new = (result.target.cost(each) for each in (result.before, result.after))
    printed = run("optimize", ".", "--target", "adreno320", "-o", "../phone").stdout
    assert f"; estimated cost on adreno320 {old:.1f} -> {new:.1f} (-" in " ".join(printed.split())
    assert "estimated cost" not in run("optimize", ".", "-o", "../plain").stdout


def warned_lines(text, size, target="mali400"):
    make({"a.vert": VERTEX, "a.frag": text})
    printed = run("check", ".", "--target", target, "--texture-size", size, "--format", "json")
    return [each["line"] for each in json.loads(printed.stdout)["problems"]]


def test_check_warns_of_each_coordinate_in_half_floats_past_1024_texels():
    assert warned_lines(BLUR, "1920x1080") == [9, 10, 11, 12, 13, 14]
    assert warned_lines(BLUR, "1024x1024") == warned_lines(BLUR, "4096x4096", "vc4") == []


@pytest.mark.parametrize(
    ("coordinate", "is_coarse"),
    [("uv", False), ("uv.yx", True), ("gl_FragCoord.xy", True), ("color.xy * 0.5", False)],
)
def test_only_a_varying_as_it_is_keeps_its_bits(coordinate, is_coarse):
    text = fragment(f"color *= texture2D(image, {coordinate});")
    assert warned_lines(text, "16x2048") == [9] * is_coarse


def test_explain_says_whether_a_move_cures_it():
    def explained(text):
        make({"a.vert": VERTEX, "a.frag": text})
        return " ".join(run("explain", ".", "--target", "mali400", "--brief").stdout.split())

    assert "The move cures 6 of them" in explained(BLUR)
    assert "No move was made" in explained(fragment("color *= texture2D(image, uv * uv);"))
    assert "half floats" not in explained(WAVE)


def left_by_linker(body, target):
    return codemotion.optimize(VERTEX, fragment(body), target=target).before


@pytest.mark.parametrize(
    ("chip", "is_moved"), [("vc4", True), ("mali400", False), ("mali-g31", False)]
)
def test_the_estimate_knows_what_the_linker_moves(toolchain, chip, is_moved):
    plain = fragment("")
    scaled = plain.replace("(image, uv)", "(image, (uv * texel + knob) * knob)")
    native = [counts.cost for counts in compile_all([(VERTEX, plain), (VERTEX, scaled)], chip)]
    estimate = codemotion.optimize(VERTEX, scaled, target=chip).before
    assert (native[0] == native[1], estimate.scalar_operations == 0) == (is_moved, is_moved)


def test_the_linker_moves_nothing_from_a_varying_that_has_another_use():
    assert left_by_linker("color.xy *= uv * texel;", "vc4").scalar_operations == 4


def test_a_carrier_frees_the_reciprocal_that_we_could_not_carry(toolchain):
    text = fragment("color.x *= 1.0 / (knob + texel.x) + 1.0 / (knob - texel.y);")
    result = codemotion.optimize(VERTEX, text, target="vc4")
    assert (result.before.transcendentals, result.after.transcendentals) == (2, 0)
    assert result.fragment.count("1.0 /") == 2
    before, after = costs(text, "vc4", "vc4")
    assert after < 0.9 * before


@pytest.mark.parametrize(
    "body",
    [
        "vec2 at = uv / texel; color *= texture2D(image, (floor(at) + fract(at) * knob) * texel);",
        "color.rgb = floor(clamp(color.rgb, 0.0, 1.0) * 15.0) / 15.0;",
    ],
)
def test_videocore_gains_by_cheaper_floors(toolchain, body):
    before, after = costs(fragment(body), "vc4", "vc4")
    assert after <= before - 4
