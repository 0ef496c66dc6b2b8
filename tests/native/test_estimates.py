"""The estimate of the Malis' instructions, and of what Mesa's linker does to varyings."""

from dataclasses import replace

import pytest

import codemotion
from bench.corpus.subjects import programs
from bench.native import compile_all
from codemotion.languages import language_of
from codemotion.languages.glsl.rewriting.lower_and_draft import GlslRewriter
from codemotion.optimize.recording import Recorder
from codemotion.targets import load_target
from tests.support.phone_filters import BLUR, LITERAL_BLUR, VERTEX, WAVE, fragment, taps

TINT = fragment(
    "    color.rg = vec2(color.b * (1.0 - texel.x), color.b * (1.0 - texel.y)) + color.rg;"
)


def usage(text, vertex=VERTEX, chip="mali400"):
    pair = programs(vertex, text)
    return language_of(pair.fragment).usage(*pair, load_target(chip))


def with_varyings(body, *outputs):
    """Each output is a type, a name and the vertex shader's formula."""
    declared = "".join(f"varying {type_} {name};\n" for type_, name, _ in outputs) + "void main"
    written = "".join(f"    {name} = {formula};\n" for _, name, formula in outputs) + "}"
    vertex = VERTEX.replace("void main", declared).replace("}", written)
    return fragment(body).replace("void main", declared), vertex


CASES = {
    "a lookup alone": ("", 1),
    "a lookup feeds a product and a sum": ("color = color * 0.3 + 0.1;", 1),
    "a product does not follow a sum": ("color = (color + knob) * knob;", 2),
    "one uniform an instruction": ("color = color * knob + texel.x;", 2),
    "a clamp is free": ("color = clamp(color * 1.5, 0.0, 1.0);", 1),
    "a reciprocal a lane": ("color = 1.0 / (color + knob);", 6),
    "a mix": ("color = mix(color, color.yzwx, knob);", 4),
    "a dot product": ("color *= dot(color.rgb, vec3(0.3, 0.6, 0.1));", 3),
    "like lanes are joined": ("color.x = floor(color.x); color.y = floor(color.y);", 4),
    "unlike lanes are not": ("color.x = floor(color.x); color.y = fract(color.y);", 5),
    "a vector is built by copies": ("color = texture2D(image, uv + vec2(knob, 0.0));", 4),
    "a coordinate is copied out": (
        "color = texture2D(image, (color * knob).zw) * (color * knob);",
        3,
    ),
}


@pytest.mark.parametrize(("body", "instructions"), CASES.values(), ids=CASES)
def test_the_estimate_and_the_compiler_agree(toolchain, body, instructions):
    (native,) = compile_all([(VERTEX, fragment(body))], "mali400")
    assert usage(fragment(body)).instructions == native.cost == instructions


def test_a_coordinate_that_shares_its_row_is_copied(toolchain):
    text, vertex = with_varyings("color += fade;", ("float", "fade", "position.z"))
    (native,) = compile_all([(vertex, text)], "mali400")
    assert usage(text, vertex).instructions == native.cost == 3


def test_lanes_that_the_driver_computes_together_are_not_carried_apart(toolchain):
    eager = codemotion.optimize(VERTEX, TINT, target="sgx")
    before, after = compile_all([(VERTEX, TINT), (eager.vertex, eager.fragment)], "mali400")
    assert after.cost >= before.cost
    assert eager.changed
    assert not codemotion.optimize(VERTEX, TINT, target="mali400").changed


@pytest.fixture
def rounds(monkeypatch):
    """The usage after each round, by its draft and by its text."""

    def record(self, old, rates, choice, new):
        counts.append((choice.best.draft.usage[0], new.usage[0]))
        record_round(self, old, rates, choice, new)

    counts, record_round = [], Recorder.record_round
    monkeypatch.setattr(Recorder, "record_round", record)
    return counts


@pytest.mark.parametrize("text", [BLUR, LITERAL_BLUR, WAVE])
def test_a_plan_is_counted_as_its_text_is(text, rounds):
    codemotion.optimize(VERTEX, text, target="mali400")
    assert {drafted.instructions - written.instructions for drafted, written in rounds} == {0}


def test_a_varying_that_holds_a_literal_takes_no_lane():
    pair = with_varyings("color.xy += shift;", ("vec2", "shift", "vec2(0.5, position.z)"))
    assert usage(*pair, "vc4").input_lanes == 3


@pytest.mark.parametrize(("chip", "lanes"), [("vc4", 5), ("mali-g31", 6)])
def test_equal_lanes_become_one_only_where_vectors_are_split(chip, lanes):
    outputs = [("vec2", name, f"position.xy + vec2(0.5, 0.{n})") for n, name in enumerate("ab", 1)]
    assert usage(*with_varyings("color *= vec4(a, b);", *outputs), chip).input_lanes == lanes


def test_work_that_a_literal_lane_makes_equal_is_counted_once():
    body = "color.x = floor(uv.x + shift.x) * floor(uv.x - shift.x);"
    pairs = (with_varyings(body, ("vec2", "shift", f"vec2({x}, 1.0)")) for x in ("0.0", "0.5"))
    assert [usage(*pair, "vc4").step_operations for pair in pairs] == [1, 2]


def test_the_linker_leaves_the_vector_product_of_a_multiply_add():
    pair = with_varyings("color.xy += shift * texel;", ("vec2", "shift", "position.xy"))
    assert [usage(*pair, chip).parameter_lanes for chip in ("mali400", "vc4")] == [2, 0]


def test_the_text_must_clear_the_bar_and_not_just_its_draft(monkeypatch):
    def flattering(self, plan, varyings):
        return [replace(each, lookups=0) for each in usage_under(self, plan, varyings)]

    strict = replace(load_target("vc4"), noise=0.5)
    text = fragment("    color += texture2D(image, color.xy) / (1.0 + knob * knob * knob);")
    usage_under = GlslRewriter.usage_under
    monkeypatch.setattr(GlslRewriter, "usage_under", flattering)
    assert codemotion.optimize(VERTEX, text, target="vc4").changed
    assert not codemotion.optimize(VERTEX, text, target=strict).changed


def test_merged_taps_are_counted_before_they_are_written(rounds):
    text = fragment(taps((n, f"vec2({n}.0, 0.0) * texel") for n in range(1, 5)))
    promises = ["linear-filtering", "texel-aligned"]
    result = codemotion.optimize(
        VERTEX, text, target="mali400", assume=promises, texel_size="texel"
    )
    assert result.after.lookups < result.before.lookups
    assert abs(rounds[0][0].instructions - rounds[0][1].instructions) <= 1


def test_a_negated_carrier_is_counted_as_its_text_is(rounds):
    lines = (
        f"color.{lane} = max(color.{lane}, -1.0 * sin({x})) * min(color.w, sin({x}));"
        for lane, x in zip("xyz", ("knob", "texel.x", "texel.y"), strict=True)
    )
    codemotion.optimize(VERTEX, fragment("\n".join(lines)), target="mali400")
    ((drafted, written),) = rounds
    assert drafted.instructions == written.instructions
    assert drafted.input_lanes == written.input_lanes == 5


BUNDLES = {
    "a sum follows a product": ("color = color * 0.3 + 0.1;", 6),
    "the last product is made as the colour is written": ("color = (color + knob) * knob;", 5),
    "each stage has one wide adder": ("color = floor(floor(color + knob) + texel.x);", 8),
    "a chain": ("color = (color * knob + 0.3) * color + knob;", 7),
    "work off the chain is free": ("color = (color * knob + 0.3) * color + (knob + texel.x);", 7),
    "a dependent read": ("color = texture2D(image, color.xy * knob);", 6),
}


@pytest.mark.parametrize(("body", "bundles"), BUNDLES.values(), ids=BUNDLES)
def test_the_bundles_and_the_compiler_agree(toolchain, body, bundles):
    (native,) = compile_all([(VERTEX, fragment(body))], "mali-t860")
    assert usage(fragment(body), chip="mali-t860").instructions == native.cost == bundles


@pytest.mark.parametrize(
    ("coordinate", "copied"),
    [("uv + texel", 0), ("uv + vec2(knob, 0.0)", 1), ("uv.yx", 2), ("(color.xy *= knob)", 2)],
)
def test_a_coordinate_is_copied_unless_it_is_computed_for_its_lookup(coordinate, copied):
    text = fragment(f"vec4 tap = texture2D(image, {coordinate}); color += tap;")
    assert usage(text, chip="vc4").copied_coordinates == 2 + copied  # the first lookup reads `uv`


def test_a_product_with_zero_is_free_even_if_it_may_be_infinite(toolchain):
    texts = [fragment(f"color.x *= uv.x{term};") for term in ("", " + 0.0 * (1.0 / knob)")]
    assert len({each.cost for each in compile_all([(VERTEX, t) for t in texts], "vc4")}) == 1
    assert len({load_target("vc4").cost(usage(text, chip="vc4")) for text in texts}) == 1


def test_a_plan_is_judged_by_its_text_and_not_by_its_draft():
    """The draft still counts the reciprocal of x, as the graph skips the negated carrier."""
    body = """vec2 p = min(uv * uv, 0.9), reach = 0.5 / texel, mirrored = vec2(-reach.x, reach.y);
    color = texture2D(image, p + reach) + texture2D(image, p - reach);
    color += texture2D(image, p - mirrored) + texture2D(image, p + mirrored);"""
    target = replace(load_target("vc4"), noise=0.09, least_gain=0)
    result = codemotion.optimize(VERTEX, fragment(body), target=target)
    assert (result.before.transcendentals, result.after.transcendentals) == (2, 0)
