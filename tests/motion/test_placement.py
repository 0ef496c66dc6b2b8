"""Whole programs whose best placement can be worked out on paper, or by trying them all."""

from itertools import product
from random import Random

import pytest

import codemotion
from bench.harness.contract import check_picture, was_unverified


def vertex(sets=1):
    copies = [f"MOV result.texcoord[{n}], vertex.texcoord[{n}];" for n in range(sets)]
    return "\n".join(["!!ARBvp1.0", "OPTION ARB_position_invariant;", *copies, "END"])


def filter_over(offsets, start="", centre="fragment.texcoord[0]"):
    lines = ["!!ARBfp1.0", "TEMP base, uv, texel, sum;", start]
    for number, (x, y) in enumerate(offsets):
        lines += [
            f"ADD uv, {centre}, {{{x / 64}, {y / 64}, 0, 0}};",
            "TEX texel, uv, texture[0], 2D;",
            f"MAD sum, texel, {1 / (number % 7 + 2):.4f}, {'sum' if number else 0};",
        ]
    return "\n".join([*lines, "MOV result.color, sum;", "END"])


def arithmetic_left(result, taps):
    assert not was_unverified(result)
    return result.after.instructions - 2 * taps


def most_that_fit(offsets, interpolators):
    """Tries every interpolator, and none, for every tap."""
    best = 0
    for places in product(range(interpolators + 1), repeat=len(offsets)):
        instances = [
            [o for o, at in zip(offsets, places, strict=True) if at == n]
            for n in range(interpolators)
        ]
        if all(
            len({x for x, _ in instance}) + len({y for _, y in instance}) <= 4
            for instance in instances
        ):
            best = max(best, sum(map(len, instances)))
    return best


@pytest.mark.parametrize("seed", range(20))
def test_as_many_taps_move_as_exhaustive_search_can_fit(seed):
    random = Random(seed)
    offsets = random.sample(list(product(range(1, 5), repeat=2)), 7)
    free = random.randint(1, 2)
    result = codemotion.optimize(vertex(8 - free), filter_over(offsets))
    assert arithmetic_left(result, 7) == 7 - most_that_fit(offsets, free)


def test_three_taps_of_a_row_share_one_interpolator():
    result = codemotion.optimize(vertex(7), filter_over([(1, 0), (2, 0), (3, 0)]))
    assert arithmetic_left(result, 3) == 0


def test_coordinates_are_unswizzled_while_interpolators_last():
    result = codemotion.optimize(vertex(), filter_over([(x, 0) for x in range(1, 10)]))
    assert (arithmetic_left(result, 9), result.after.swizzled_coordinates) == (0, 2)


def test_taps_that_stay_start_from_a_moved_neighbour(driver):
    start = "MAD base, fragment.texcoord[0], {2, 3}, state.fog.color;"
    offsets = [(n, n + 1) for n in range(1, 6)]
    result = codemotion.optimize(vertex(7), filter_over(offsets, start, "base"))
    assert arithmetic_left(result, 5) == 3  # two are carried, and the base is needed no more
    assert check_picture(driver, result)


def test_an_affine_part_is_split_from_a_sum(driver):
    fragment = """!!ARBfp1.0
        TEMP texel, t;
        TEX texel, fragment.texcoord[0], texture[0], 2D;
        MAD t, fragment.texcoord[0], 2, texel;
        ADD result.color, t, state.fog.color;
        END"""
    result = codemotion.optimize(vertex(), fragment)
    assert (result.after.instructions, result.gain_from_motion) == (2, 1)
    assert check_picture(driver, result)


def test_motion_stops_at_the_vertex_instruction_limit():
    padding = "ADD t, t, vertex.normal;\n" * 119
    long = vertex().replace("END", f"TEMP t; MOV t, 0;\n{padding}MOV result.color, t;\nEND")
    result = codemotion.optimize(long, filter_over([(n, 2 * n) for n in range(1, 8)]))
    assert (result.before.vertex_instructions, result.after.vertex_instructions) == (126, 128)
    assert 2 <= result.gain_from_motion <= 4


@pytest.mark.parametrize(
    ("offsets", "moved"),
    [([(x, 0) for x in range(1, 1001)], 21), (list(product(range(1, 17), repeat=2)), 28)],
    ids=["row", "square"],
)
def test_a_huge_filter_fills_every_lane(offsets, moved):
    result = codemotion.optimize(vertex(), filter_over(offsets))
    assert arithmetic_left(result, len(offsets)) == len(offsets) - moved
