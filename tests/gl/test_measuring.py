"""How plans are made and chosen. The clock's readings are given, so no test depends on timing."""

from dataclasses import replace

import pytest

from bench import gallery
from codemotion.gl import Timing, compare, drawables
from codemotion.optimize import fastest, timing
from codemotion.optimize.options import make_options
from codemotion.optimize.result import Programs
from codemotion.project.outcomes import PairOutcome


def pair(name):
    return Programs(*gallery.programs(*gallery.texts(name)))


@pytest.fixture
def clock(driver, monkeypatch):
    """Still draws on the driver, but reports the ratio that a function of the result gives."""
    real = timing.time_results

    def install(ratio_of, spread=0.01):
        def time_results(driver, results):
            first, *timings = real(driver, results, size=8, rounds=6)
            ratios = zip(timings, map(ratio_of, results), strict=True)
            return [
                first,
                *(replace(t, ratio=r, low=r - spread, high=r + spread) for t, r in ratios),
            ]

        monkeypatch.setattr(fastest, "time_results", time_results)

    return install


def test_candidates_are_distinct_and_draw_the_same_picture(driver):
    options = make_options(target="softpipe", **gallery.promises("gaussian15"))
    results = [result for (result,) in fastest.candidates([pair("gaussian15")], options)]
    assert len({result.fragment for result in results}) == len(results)
    assert {result.after.lookups for result in results} == {8, 15}
    assert all(result.target == options.target for result in results)
    unmerged = [result for result in results if result.after.lookups == 15]
    assert any(r.moves and not r.after.swizzled_coordinates for r in unmerged)
    assert any(not r.gain_from_motion for r in unmerged)
    for result in results:
        pairs = next(drawables(driver, result.original, result.rewritten))
        assert compare(driver, *pairs, result.conditions).same


@pytest.mark.parametrize(("sign", "instructions"), [(1, 14), (-1, 20)])
def test_the_fastest_plan_wins(clock, sign, instructions):
    clock(lambda result: 0.5 + sign * result.after.instructions / 100)
    (result,) = fastest.fastest([pair("gaussian7")], make_options())
    assert result.after.instructions == instructions


@pytest.mark.parametrize("ratio", [0.995, 1.2])
def test_the_original_stays_unless_it_is_clearly_beaten(clock, ratio):
    clock(lambda result: ratio)
    (result,) = fastest.fastest([pair("sobel")], make_options(assume=gallery.MIRRORING))
    assert (result.vertex, result.fragment) == gallery.texts("sobel")
    assert result.after == result.before
    assert (result.changed, result.moves, result.promises, result.todo) == (False, (), (), ())


@pytest.mark.parametrize(("ratio", "verdict"), [(0.9, "helped"), (1.1, "unchanged")])
def test_the_clock_overrules_the_costs_in_the_summary(clock, ratio, verdict):
    clock(lambda result: ratio if result.moves else 2)
    (result,) = fastest.fastest([pair("gaussian7")], make_options(target="llvmpipe"))
    assert result.target.cost(result.after) >= result.target.cost(result.before)
    assert PairOutcome.of(result).verdict == verdict


def test_a_fit_is_never_given_up_for_speed(clock):
    clock(lambda result: 2 - result.after.instructions / 100)
    (result,) = fastest.fastest([pair("gaussian25")], make_options(target="r300"))
    assert result.target.exceeded(result.before)
    assert not result.target.exceeded(result.after)


def test_pairs_that_share_a_vertex_program_get_one_plan(clock):
    clock(lambda result: result.after.instructions / 100)
    vertex, fragment = pair("gaussian7")
    pairs = [Programs(vertex, fragment), pair("saxpy"), Programs(vertex, pair("box").fragment)]
    blur, saxpy, box = fastest.fastest(pairs, make_options())
    assert blur.rewritten.vertex.text == box.rewritten.vertex.text != vertex.text
    assert not saxpy.changed


def test_a_pair_that_draws_nothing_keeps_the_targets_plan(clock):
    clock(lambda result: 2)
    vertex, text = gallery.texts("gaussian7")
    killing = gallery.programs(vertex, text.replace("# Weigh them.", "KIL -centre;"))
    (result,) = fastest.fastest([Programs(*killing)], make_options())
    assert result.moves
    assert "not measured" in result.warnings[-1].message


def test_a_measurement_holds_both_times_and_the_error(driver):
    measured = timing.measure(driver, "blur", gallery.optimized("gaussian7"), size=8, rounds=6)
    assert isinstance(measured.timing, Timing)
    assert measured.original.seconds > 0
    assert measured.difference.same
    assert measured.difference.largest_error < 1e-4
