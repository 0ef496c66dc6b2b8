"""The instruction counts that the documentation claims."""

import re

import pytest

import codemotion
from bench import gallery
from bench.corpus.real_assembly import real_pairs
from bench.native import compile_all
from codemotion.native import UnavailableError
from tests.support.driver import unavailable


@pytest.mark.parametrize(("name", "taps"), [("gaussian7", 7), ("gaussian19", 19), ("disc", 12)])
def test_a_lookup_and_a_sum_are_all_that_is_left_of_a_tap(name, taps):
    result = gallery.optimized(name)
    assert (result.after.lookups, result.after.instructions) == (taps, 2 * taps)
    assert gallery.coordinate_arithmetic(result.fragment) == 0


@pytest.mark.parametrize(
    ("name", "count"), [("gaussian7", 6), ("dilation", 9), ("rotation", 8), ("saxpy", 0)]
)
def test_coordinate_arithmetic_is_counted(name, count):
    assert gallery.coordinate_arithmetic(gallery.texts(name)[1]) == count


@pytest.mark.parametrize("name", ["advection", "bicubic", "bitonic_sort", "life", "saxpy", "sobel"])
def test_nothing_moves_without_a_promise(name):
    result = gallery.optimized(name)
    assert not result.moves
    assert result.gain_from_motion == 0


@pytest.mark.parametrize("name", ["dilation", "life", "rotation", "sharpen", "sobel"])
def test_promises_free_the_coordinates(name):
    assert gallery.coordinate_arithmetic(gallery.optimized(name, promised=True).fragment) == 0


@pytest.mark.parametrize(
    ("name", "lookups"),
    [("gaussian9", 5), ("gaussian15", 8), ("box", 4), ("downsample", 4), ("reduction", 1)],
)
def test_taps_merge(name, lookups):
    assert gallery.optimized(name, promised=True).after.lookups == lookups


def test_the_r300_compiler_agrees():
    pairs = []
    for name in ("gaussian7", "gaussian25"):
        result = gallery.optimized(name, "r300")
        pairs += [gallery.texts(name), (result.vertex, result.fragment)]
    try:
        small, small_after, large, large_after = compile_all(pairs, "r300")
    except UnavailableError as error:
        unavailable(str(error))
    assert 0 < small_after.cost <= 0.56 * small.cost
    assert large.refused
    assert (large_after.refused, large_after.fragment["lookups"]) == ("", 25)


@pytest.mark.parametrize("chip", ["r300", "r500"])
def test_no_drop_in_is_dearer_on_a_radeon(chip):
    results = {name: gallery.optimized(name, chip) for name in ("rotation", "fft", "wave")}
    for name, result in results.items():
        try:
            old, new = compile_all([gallery.texts(name), (result.vertex, result.fragment)], chip)
        except UnavailableError as error:
            unavailable(str(error))
        assert 0 < new.cost <= old.cost, name


def test_the_superbibles_filters_keep_no_coordinate_arithmetic():
    filters = gallery.superbible_filters(real_pairs())
    assert len(filters) == 7
    for pair in filters:
        result = codemotion.optimize(pair.vertex, pair.fragment, assume=gallery.MIRRORING)
        assert gallery.coordinate_arithmetic(pair.fragment) >= 8
        assert gallery.coordinate_arithmetic(result.fragment) == 0, pair.name


def test_shared_differences_are_taken_the_way_round_that_needs_no_more_negation():
    fragment = gallery.optimized("sobel", promised=True).fragment
    operands = re.findall(r"^(?:ADD|MAD) .*", fragment, re.MULTILINE)
    assert "".join(operands).count("-") == 5  # four differences of taps, and one of those
