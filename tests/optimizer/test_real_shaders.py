"""Real applications' programs: each is read, and each rewrite draws the same picture."""

import pytest

import codemotion
from bench.corpus.real_assembly import real_pairs
from bench.harness.contract import check_picture, check_text

HOST_HELPS = ["new-vertex-program", "mirrored-parameters", "host-precomputes"]


def named(suffix):
    return next(pair for pair in real_pairs() if pair.name.endswith(suffix))


@pytest.mark.parametrize("assume", [[], HOST_HELPS], ids=["drop-in", "with promises"])
def test_every_rewrite_draws_the_same_picture(driver, assume):
    for pair in real_pairs():
        result = codemotion.optimize(pair.vertex, pair.fragment, assume=assume)
        check_text(pair.vertex, pair.fragment, result, assume=assume)
        assert not result.changed or check_picture(driver, result), pair.name


def test_a_step_passed_down_lets_every_tap_move():
    _, vertex, fragment = named("/blurx.vfp")
    result = codemotion.optimize(vertex, fragment)
    assert (result.before.instructions, result.after.instructions) == (53, 34)
    assert result.gain_from_motion == 17


def test_regrouping_reaches_the_rewrite_by_hand():
    _, vertex, fragment = named("/blur.vfp")
    result = codemotion.optimize(vertex, fragment)
    assert (result.before.instructions, result.after.instructions) == (30, 16)


def test_the_host_can_take_a_third_of_a_long_filter():
    fragment = named("/blur15_frag_arb_gpu.fp").fragment
    result = codemotion.optimize(None, fragment, assume=["host-precomputes"])
    assert result.after.instructions <= result.before.instructions * 2 / 3
