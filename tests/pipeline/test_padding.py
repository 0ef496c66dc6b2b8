"""Long runs through large planes: padded buffers, and the kernel that reads them directly."""

import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from codemotion.pipeline import Schedule, filters, stencil
from codemotion.pipeline.backends.base import Limits, Views
from codemotion.pipeline.backends.compute import filter_launches
from codemotion.pipeline.backends.padding import field_rows
from codemotion.pipeline.filter_job import make_filter_job
from codemotion.pipeline.geometry import BOUNDARIES, ArrayLayout, Boundary, Shape
from examples.acoustic_wave import wave
from tests.support.pipeline import noise, shared_device

PROCESSOR = Limits(1 << 20, 1 << 30, views=Views.SLABS)


@stencil
def lopsided(u, before, speed):
    across = u[-4, 0, 3] + u[3, -2, -4] + u[0, 4, 1] + u[-2, 0, 0] + u[1, 0, 0] + u[2, 0, 0]
    return 0.1 * (across + u[-1, 0, 0] + u) - 0.2 * before + 0.1 * speed[1, -1, 2], u


@stencil
def coupled(u, v):
    along = sum(u[n, 0, 0] for n in range(-3, 4))
    return 0.1 * along + 0.2 * v[-1, 1, 2], 0.5 * (v - u[0, -2, 0])


def rows_for(step, sides, steps=10, limits=PROCESSOR):
    job = make_filter_job(step, [], steps, Boundary(("nearest",) * 3), ArrayLayout(3))
    return field_rows(job, Shape(sides, 1), limits)


def test_only_planes_that_compete_for_the_cache_are_padded():
    assert rows_for(wave, (20, 256, 256)) == 257
    assert rows_for(wave, (20, 250, 250)) == 250
    assert rows_for(filters.jacobi(ndim=3), (20, 256, 256)) == 256


def test_a_run_that_cannot_gain_keeps_the_usual_kernel():
    assert not rows_for(wave, (20, 256, 1024))  # every row is a whole number of pages
    assert not rows_for(wave, (20, 64, 64))
    assert not rows_for(wave, (20, 256, 256), steps=2)
    assert not rows_for(wave, (20, 256, 256), limits=replace(PROCESSOR, views=Views.NONE))
    assert not rows_for(wave, (20, 256, 256), limits=replace(PROCESSOR, largest_buffer=20 << 18))


@pytest.fixture
def templates(monkeypatch):
    found, make_launch = set(), filter_launches.make_launch

    def recorded(template, *rest, **details):
        found.add(template)
        return make_launch(template, *rest, **details)

    forget_launches()
    monkeypatch.setattr(filter_launches, "make_launch", recorded)
    return found


def forget_launches():
    filter_launches._cached_launch.cache_clear()
    processor()._runner.backend._section_plan.cache_clear()


def processor():
    device = shared_device("opencl")
    if not device._runner.backend.shares_memory:
        pytest.skip("this OpenCL device has memory of its own")
    return device


def check(step, shape, dtype="float32", steps=5, memory=None, schedule=None, **options):
    device, options["dtype"] = processor(), dtype
    state = [noise(*shape, seed=seed).astype(dtype) for seed in range(step.arrays)]
    found = device.run(step, *state, steps=steps, memory=memory, schedule=schedule, **options)
    for _ in range(steps):  # a single step is never padded
        state[: step.fields] = device.run(step, *state, **options)
    assert_array_equal(found, state[: step.fields])


@pytest.mark.parametrize("boundary", [*BOUNDARIES, ("constant", "mirror", "wrap")])
@pytest.mark.parametrize("shape", [(11, 128, 128), (3, 130, 131)])
def test_it_gives_the_bits_of_single_steps(templates, shape, boundary):
    check(lopsided, shape, boundary=boundary, **{"cval": 0.7} if "constant" in boundary else {})
    assert "strips" in templates


@pytest.mark.parametrize(
    ("step", "shape", "dtype"),
    [
        (lopsided, (10, 128, 64), "float64"),
        (lopsided, (10, 80, 77, 3), "float32"),
        (coupled, (10, 128, 128), "float32"),
        (coupled, (10, 450, 41), "float64"),
    ],
)
def test_with_channels_and_in_float64(templates, step, shape, dtype):
    check(step, shape, dtype, boundary="constant", cval=-0.3, schedule=Schedule(width=16, steps=1))
    assert "strips" in templates


@pytest.mark.parametrize("step", [lopsided, coupled])
def test_out_of_core_too(templates, step):
    check(step, (50, 128, 128), steps=23, memory=100 << 16, boundary="reflect")
    assert "strips" in templates


@pytest.mark.parametrize(
    "schedule", [Schedule(group=(2, 4), tile=False), Schedule(group=(2, 4)), Schedule(width=2)]
)
def test_the_other_kernels_read_padded_buffers(templates, schedule):
    check(lopsided, (10, 128, 128), schedule=schedule, boundary="constant", cval=np.pi)
    assert "strips" not in templates


@pytest.mark.parametrize(("function", "is_costly"), [(np.sqrt, False), (np.sin, True)])
def test_costly_functions_keep_the_tiles(templates, function, is_costly):
    step = stencil(lambda u, v: (function(u[1, 0, 0]) + function(u[0, -1, 1] + v), u))
    options = {"steps": 3, "schedule": Schedule(steps=1)}
    arrays = [noise(3, 130, 131, seed=seed) for seed in range(2)]
    found = processor().run(step, *arrays, **options)
    assert_allclose(found, shared_device("numpy").run(step, *arrays, **options), atol=1e-5)
    assert ("strips" in templates) != is_costly


@pytest.mark.parametrize("boundary", ["nearest", "constant"])
def test_the_launches_of_long_rows_stay_within_the_budget(templates, boundary):
    u, budget = noise(300, 3, 8000).astype("float64"), 4 << 20
    options = {"out": np.empty_like(u), "memory": budget, "boundary": boundary}
    run = partial(processor().run, filters.jacobi(ndim=3), u, **options)
    run(steps=41)  # compiles
    forget_launches()
    tracemalloc.start()
    try:
        run(steps=41)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert "strips" in templates
    assert peak < budget / 2  # the planes in use need the rest
