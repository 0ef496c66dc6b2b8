"""A schedule changes how a filter runs, and never what it gives."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from codemotion.pipeline import PipelineError, Schedule, filters, stencil
from codemotion.pipeline.geometry import BOUNDARIES
from tests.support.pipeline import noise, shared_device

JACOBI = filters.jacobi()
CHAIN = stencil(lambda u, f: 0.6 * u[-2, 1] + 0.3 * u[0, 3] + 0.1 * f[1, 0]) | JACOBI
LAYOUTS = {
    "direct": Schedule(tile=False, width=1, group=(4, 8)),
    "direct vectors": Schedule(tile=False, width=4, group=(1, 1)),
    "tiles for a group": Schedule(tile=(16, 64), width=1, group=(2, 8), steps=2),
    "tiles of vectors": Schedule(tile=(13, 70), width=4, group=(1, 1), steps=3),
    "unfused tiles": Schedule(tile=(5, 30), width=2, group=(1, 1), fuse=False),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_matches_the_reference(compute, reference, layout):
    schedule = LAYOUTS[layout]
    for shape in [(1, 1, 3), (2, 3, 3), (40, 1, 3), (35, 67, 3)]:
        arrays = noise(*shape), noise(*shape, seed=1)
        for boundary in BOUNDARIES:
            options = {"steps": 5, "boundary": boundary, "cval": 2}
            result = compute.run(CHAIN, *arrays, schedule=schedule, **options)
            assert_allclose(result, reference.run(CHAIN, *arrays, **options), atol=1e-6)
            if compute.name == "opencl":  # WGSL leaves fused multiply-adds to the driver
                assert_array_equal(result, compute.run(CHAIN, *arrays, **options))
    options = {"steps": 2, "boundary": "wrap", "schedule": schedule}
    tiled = compute.run(CHAIN, *arrays, memory=150_000, **options)
    assert_array_equal(tiled, compute.run(CHAIN, *arrays, **options))


def test_random_sizes_and_depths_change_no_bit():
    device, random = shared_device("opencl"), np.random.default_rng(0)
    layouts = [(1, Schedule(tile=(21, 67), steps=5)), (3, Schedule(tile=(37, 190), steps=2))]
    for channels, schedule in layouts * 30:
        shape = (*random.integers(1, 90, 2), channels)
        arrays = noise(*shape), noise(*shape, seed=1)
        options = {"steps": random.integers(2, 9), "boundary": random.choice(BOUNDARIES), "cval": 1}
        expected = device.run(CHAIN, *arrays, schedule=LAYOUTS["direct"], **options)
        assert_array_equal(device.run(CHAIN, *arrays, schedule=schedule, **options), expected)


def test_passes_and_steps_share_launches(compute, monkeypatch):
    backend, launches = compute._runner.backend, []
    enqueue = backend.enqueue
    monkeypatch.setattr(backend, "enqueue", lambda *args: launches.append(enqueue(*args)))
    for layout, count in [("direct", 10), ("unfused tiles", 10), ("tiles for a group", 3)]:
        launches.clear()
        compute.run(CHAIN, noise(9, 9), noise(9, 9), steps=5, schedule=LAYOUTS[layout])
        assert len(launches) == count


def test_sizes_boundaries_and_values_need_no_new_program(compute):
    step = stencil(lambda u, gain=1.0: u[0, 1] * gain)
    programs = compute._runner.backend._program
    for steps in (1, 2):
        compute.run(step, noise(3, 3), steps=steps)
    compiled = programs.cache_info().misses
    for n, boundary in enumerate(BOUNDARIES, 1):
        compute.run(step(gain=n), noise(70, 9 * n), steps=n, boundary=boundary)
    assert programs.cache_info().misses == compiled


def test_more_groups_than_one_side_of_a_dispatch(compute):
    image = noise(70_001, 1)
    result = compute.run(CHAIN, image, image, schedule=LAYOUTS["direct vectors"])
    assert_allclose(result, shared_device("numpy").run(CHAIN, image, image), atol=1e-6)


def test_a_processor_works_in_the_callers_memory(monkeypatch):
    device, image = shared_device("opencl"), noise(512, 512)
    if not device.is_software:
        pytest.skip("the OpenCL device is a GPU")
    out, expected = np.empty_like(image), device.run(JACOBI, image, steps=3)
    device.reduce("sum", image)
    for method in ("allocate", "acquire", "upload", "download"):
        monkeypatch.setattr(device._runner.backend, method, None)
    tracemalloc.start()
    try:
        device.run(JACOBI, image, steps=3, out=out)
        assert device.reduce("sum", out) == pytest.approx(expected.sum(dtype=float), abs=1e-3)
        assert tracemalloc.get_traced_memory()[1] < image.nbytes / 4
    finally:
        tracemalloc.stop()
    assert_array_equal(out, expected)


def test_the_source_shows_the_knobs(compute):
    (fused,) = compute.source(CHAIN, schedule=LAYOUTS["tiles for a group"])
    assert {"opencl": "group_size(16, 1, 1)", "webgpu": "group_size(16)"}[compute.name] in fused
    assert "arrier(" in fused
    first, _ = compute.source(CHAIN, schedule=LAYOUTS["direct vectors"])
    assert {"opencl": "float4 Vector", "webgpu": "Vector = vec4<f32>"}[compute.name] in first
    assert "scratch[" not in first
    (reduction,) = compute.source("sum", of=stencil(lambda u: np.sin(u)))
    assert "sin(" in reduction


@pytest.mark.parametrize(
    "knobs",
    [{"group": 64}, {"group": (3, 8)}, {"tile": (0, 8)}, {"width": 3}, {"steps": 0}, {"fuse": "x"}],
)
def test_bad_knobs_are_refused(knobs):
    with pytest.raises(PipelineError, match=next(iter(knobs))):
        Schedule(**knobs)


def test_knobs_beyond_the_device_are_refused():
    device = shared_device("webgpu")
    for knobs, message in [({"group": (512, 512)}, "a group on"), ({"width": 8}, "holds 4 floats")]:
        with pytest.raises(PipelineError, match=message):
            device.run(JACOBI, noise(2, 2), schedule=Schedule(**knobs))
