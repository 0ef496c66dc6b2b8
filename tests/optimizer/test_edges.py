"""Places where a rewrite that is right over the reals could still show."""

import pytest

import codemotion
from bench.harness.contract import check_picture, check_text, was_unverified

VERTEX = """!!ARBvp1.0
OPTION ARB_position_invariant;
MOV result.texcoord[0], vertex.texcoord[0];
END"""
MERGING = ["linear-filtering", "texel-aligned"]


def fragment(body):
    return f"!!ARBfp1.0\nTEMP a, t, sum;\n{body}\nEND"


def row_of(weights, step, target="2D"):
    taps = (
        f"MAD t, {step}, {{{n}, 0, 0, 0}}, fragment.texcoord[0]; TEX a, t, texture[0], {target};"
        f" MAD sum, a, {weight}, {'sum' if n else 0};"
        for n, weight in enumerate(weights)
    )
    return fragment("\n".join(taps) + "\nMOV result.color, sum;")


@pytest.mark.parametrize(
    ("ending", "moves"),
    [
        ("POW result.color, a.x, {0.45}.x;", False),
        ("LG2 result.color, a.x;", False),
        ("MAX a, a, 0; POW result.color, a.x, {0.45}.x;", True),
    ],
)
def test_a_difference_that_feeds_a_power_keeps_its_bits(ending, moves):
    text = fragment(f"""MUL t, state.fog.color, 0.75;
        TEX a, fragment.texcoord[0], texture[0], 2D;
        MIN a, a, state.fog.color;
        MAD a, a, -0.75, t;
        {ending}""")
    assert bool(codemotion.optimize(VERTEX, text).moves) is moves


def test_gamma_after_a_blur_does_not_hold_its_taps_back():
    text = row_of([0.2, 0.5, 0.3], 0.01).replace(
        "MOV result.color, sum", "POW result.color, sum.x, {0.45}.x"
    )
    assert codemotion.optimize(VERTEX, text).gain_from_motion == 2


def test_adding_a_huge_literal_is_a_step():
    text = fragment(
        "ADD t, fragment.texcoord[0], 12582912; SUB t, t, 12582912;"
        " TEX result.color, t, texture[0], 2D;"
    )
    assert not codemotion.optimize(VERTEX, text).changed


@pytest.mark.parametrize("weights", [[0.25, 0.5, 0.25], [1, 1, 1], [1, 6, 15, 20, 15, 6, 1]])
def test_merged_taps_are_never_merged_again(driver, weights):
    text, options = row_of(weights, 1 / 64), {"assume": MERGING, "texture_size": (64, 64)}
    result = codemotion.optimize(None, text, **options)
    assert result.after.lookups == len(weights) // 2 + 1
    check_text(None, text, result, **options)
    assert check_picture(driver, result)


def test_rectangle_taps_merge_by_a_named_texel():
    text = row_of([1, 2], "program.local[0]", "RECT")
    result = codemotion.optimize(None, text, assume=MERGING, texel_size="program.local[0]")
    assert (result.after.lookups, was_unverified(result)) == (1, False)


def test_a_constants_declared_name_still_works_on_the_second_run():
    text = fragment(
        "PARAM off = program.local[0]; ADD t, fragment.texcoord[0], off;"
        " TEX result.color, t, texture[0], 2D;"
    )
    result = codemotion.optimize(VERTEX, text, constants={"off": (0.1, 0.2)})
    assert result.gain_from_motion == 1
    check_text(VERTEX, text, result, constants={"off": (0.1, 0.2)})


def test_the_two_halves_of_a_sobel_filter_share_their_corners(driver):
    taps = "".join(
        f"TEMP {n}; TEX {n}, fragment.texcoord[0], texture[{u}], 2D;\n"
        for u, n in enumerate("pqrs")
    )
    text = fragment(f"""{taps}ADD a, p, q; SUB a, a, r; SUB a, a, s;
        SUB t, p, q; SUB t, t, r; ADD t, t, s; MUL result.color, a, t;""")
    result = codemotion.optimize(VERTEX, text)
    assert (result.before.alu, result.after.alu) == (7, 5)
    assert check_picture(driver, result)
