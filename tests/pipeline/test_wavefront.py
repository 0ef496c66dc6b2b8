"""Volumes that go through their steps in place, slab by slab."""

import os
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from codemotion.pipeline import Schedule, stencil, tiling, wavefront
from tests.support.pipeline import noise, shared_device

SHAPE = (41, 7, 19)
PLANE = 4 * 7 * 19  # bytes


@stencil
def diffusion(u):
    return 0.5 * u + 0.3 * u[-1, 0, 1] + 0.2 * u[1, 1, 0]


@stencil
def wave(u, before, speed):
    return u - 0.5 * before + speed[1, 0, 0] * (u[-2, 0, 0] - u[2, -1, 0]) / 4, u


@stencil
def coupled(u, v):
    return 0.5 * (u[1, 0, 0] + v[-1, 0, 0]), 0.5 * (v[0, 0, 1] - u[-1, 0, 0])


@stencil
def three_levels(u, before, earlier):
    return 0.4 * (u[1, 0, 0] + before[-1, 0, 0]) + 0.2 * earlier, u, before


@pytest.fixture
def tilings(monkeypatch):
    found, run = [], wavefront.run

    def recorded(stream, *rest):
        found.append(stream.tiling)
        run(stream, *rest)

    monkeypatch.setattr(wavefront, "run", recorded)
    return found


@pytest.fixture
def opencl():
    device = shared_device("opencl")
    if not device._runner.backend.shares_memory:
        pytest.skip("this OpenCL device has memory of its own")
    return device


def inputs_of(step):
    return [noise(*SHAPE, seed=seed) for seed in range(step.arrays)]


@pytest.mark.parametrize("boundary", ["constant", "mirror", ("nearest", "wrap", "reflect")])
@pytest.mark.parametrize("step", [diffusion, wave, coupled, three_levels])
def test_it_gives_the_bits_of_the_whole(opencl, tilings, step, boundary):
    arrays = inputs_of(step)
    for steps, planes in [(6, 9), (7, 13), (16, 22), (43, 39)]:
        whole = opencl.run(step, *arrays, steps=steps, boundary=boundary)
        memory = planes * PLANE * (step.arrays + step.fields)
        tiled = opencl.run(step, *arrays, steps=steps, boundary=boundary, memory=memory)
        assert_array_equal(tiled, whole)
    assert len(tilings) == 4
    assert_array_equal(arrays, inputs_of(step))


def test_without_local_memory_too(opencl, tilings):
    arrays, options = inputs_of(wave), {"steps": 9, "schedule": Schedule(tile=False)}
    tiled = opencl.run(wave, *arrays, memory=60 * PLANE, **options)
    assert_array_equal(tiled, opencl.run(wave, *arrays, **options))
    assert tilings


def test_a_sweep_takes_several_steps_and_its_planes_fit_the_budget(opencl, tilings, tmp_path):
    reports, outs = [], [tmp_path / "u.npy", tmp_path / "before.npy"]
    options = {"steps": 10, "memory": 3 * 20 * PLANE, "out": outs}
    opencl.run(wave, *inputs_of(wave), progress=lambda *each: reports.append(each), **options)
    (chosen,) = tilings
    assert (chosen.depth, chosen.axes[0].core) == (2, 14)  # and a lag of 3 halos, of 2 planes
    assert reports[-1] == (30, 30)
    assert_array_equal(list(map(np.load, outs)), opencl.run(wave, *inputs_of(wave), steps=10))
    assert sorted(tmp_path.iterdir()) == sorted(outs)


@pytest.mark.parametrize("largest_planes", [1000, 17])
def test_sections_join_up_and_fit_a_buffer(opencl, tilings, monkeypatch, largest_planes):
    backend, sizes = opencl._runner.backend, []
    arrays = [noise(500, *SHAPE[1:], seed=seed) for seed in range(3)]
    whole, process = opencl.run(wave, *arrays, steps=7), backend.process_in_place

    def recorded(job, parts, *rest):
        sizes.append(len(parts[0]))
        return process(job, parts, *rest)

    limits = replace(backend.limits, largest_buffer=largest_planes * PLANE)
    monkeypatch.setattr(backend, "limits", limits)
    monkeypatch.setattr(backend, "process_in_place", recorded)
    monkeypatch.setattr(tiling, "_SKEWED_LAUNCH_COST", 0)  # deep sweeps, of thin slabs
    assert_array_equal(opencl.run(wave, *arrays, steps=7, memory=54 * PLANE), whole)
    assert tilings[0].depth > 1
    assert max(sizes) <= min(largest_planes, 499)


@pytest.mark.skipif(not hasattr(os, "posix_fadvise"), reason="this system takes no such advice")
def test_finished_slabs_start_to_be_written_once_each(opencl, tilings, monkeypatch, tmp_path):
    ranges, u = [], noise(100, 128, 128)
    monkeypatch.setattr(
        os, "posix_fadvise", lambda _, start, size, __: ranges.append((start, size))
    )
    out = opencl.run(diffusion, u, steps=40, memory="2MiB", out=tmp_path / "u.npy")
    assert tilings
    assert ranges == [(n << 21, 1 << 21) for n in range(3)]
    assert_array_equal(out, opencl.run(diffusion, u, steps=40))


def test_a_run_of_one_sweep_needs_no_scratch_files(opencl, tilings):
    (u,) = inputs_of(diffusion)
    tiled = opencl.run(diffusion, u, steps=2, memory=60 * PLANE)
    assert_array_equal(tiled, opencl.run(diffusion, u, steps=2))
    assert not tilings


def test_a_first_axis_that_wraps_is_not_skewed(opencl, tilings):
    (u,) = inputs_of(diffusion)
    tiled = opencl.run(diffusion, u, steps=25, boundary="wrap", memory=60 * PLANE)
    assert_array_equal(tiled, opencl.run(diffusion, u, steps=25, boundary="wrap"))
    assert not tilings
