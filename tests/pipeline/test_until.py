"""Runs that stop on a reduction."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from codemotion.pipeline import PipelineError, Until, filters, stencil
from tests.support.pipeline import noise

JACOBI = filters.jacobi()


def first_check_that_holds(device, step, arrays, every, holds, **options):
    for steps in range(every, 1000, every):
        old, new = (device.run(step, *arrays, steps=n, **options) for n in (steps - 1, steps))
        if holds(new, old):
            return steps, new
    raise AssertionError("the condition never holds")


def test_a_run_stops_at_the_first_check_that_is_met(device):
    image, options = noise(30, 41), {"boundary": "reflect"}
    steps, expected = first_check_that_holds(
        device, JACOBI, [image], 7, lambda new, old: abs(new - old).max() < 0.2, **options
    )
    assert steps > 7
    for given, memory in [(image, None), (image, 12_000), (device.upload(image), None)]:
        until = Until(below=0.2, every=7)
        found = device.run(JACOBI, given, steps=999, until=until, memory=memory, **options)
        assert_array_equal(found, expected)
        assert (until.steps, until.is_met) == (steps, True)
        assert 0.1 < until.value < 0.2


@pytest.mark.parametrize("memory", [None, 9000])
def test_a_residual_may_read_neighbours_and_further_inputs(reference, tmp_path, memory):
    step, arrays = filters.jacobi(spacing=1), (np.zeros((20, 21), np.float32), noise(20, 21))
    error = stencil(lambda u, _, f: (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u - f) ** 2)

    def holds(u, old):
        return reference.run(error, u, old, arrays[1], boundary="constant").mean() < 0.004

    steps, expected = first_check_that_holds(reference, step, arrays, 5, holds, boundary="constant")
    until, out, reports = Until("mean", of=error, below=0.004, every=5), tmp_path / "u.npy", []
    options = {"memory": memory, "out": out, "progress": lambda *report: reports.append(report)}
    reference.run(step, *arrays, steps=500, until=until, boundary="constant", **options)
    assert_array_equal(np.load(out), expected)
    assert (until.steps, reports[-1]) == (steps, (steps, 500))
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("memory", [None, 3000])
def test_several_fields_may_be_checked_at_every_step(reference, memory):
    fibonacci, ones = stencil(lambda a, b: (a + b, a)), np.ones((12, 12), np.float32)
    until = Until("min", of=stencil(lambda a, b, old_a, old_b: a + old_b), above=100, every=1)
    found = reference.run(fibonacci, ones, ones, steps=50, until=until, memory=memory)
    assert_array_equal(found, [89 * ones, 55 * ones])
    assert (until.steps, until.value) == (9, 123)


def test_a_condition_that_is_never_met_is_warned_of(reference):
    until, image = Until(below=0, every=4), noise(5, 5)
    with pytest.warns(RuntimeWarning, match="not met: its value is .* after 10 steps"):
        found = reference.run(JACOBI, image, steps=10, until=until)
    assert_array_equal(found, reference.run(JACOBI, image, steps=10))
    image[2, 2] = np.nan
    with pytest.warns(RuntimeWarning, match="is nan after 4 steps"):
        reference.run(JACOBI, image, steps=10, until=until)
    assert not until.is_met


def test_checks_leave_no_buffers_behind(reference):
    reference.run(JACOBI, noise(6, 6), steps=2)
    before = len(reference._runner.backend.buffers)
    reference.run(
        JACOBI, noise(6, 6), steps=900, until=Until(below=1e-3, every=3), boundary="constant"
    )
    assert len(reference._runner.backend.buffers) <= before + 1


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (noise(4, 4), lambda: {"until": Until(below=1)}, "give steps= too"),
        (noise(4, 4), lambda: {"until": 1e-6, "steps": 9}, "takes an Until"),
        (noise(4, 4), lambda: {"until": Until()}, "needs a bound"),
        (noise(4, 4), lambda: {"until": Until(below=2, above=1)}, "stop at once"),
        (noise(4, 4), lambda: {"until": Until("argmax", below=1)}, "gives a place"),
        (noise(4, 4), lambda: {"until": Until(below=1, every=0)}, "every must be"),
        (
            noise(4, 4),
            lambda: {"until": Until(of=stencil(lambda a, b, c: c), below=1), "steps": 9},
            "at most 2 arrays",
        ),
        (da.ones((4, 4)), lambda: {"until": Until(below=1), "steps": 9}, "lazy"),
    ],
)
def test_bad_conditions_are_refused(reference, array, options, message):
    with pytest.raises(PipelineError, match=message):
        reference.run(JACOBI, array, **options())
