"""Volumes that go through their steps in place, slab by slab."""

import os
import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from codemotion.pipeline import Device, Schedule, stencil, tiling, wavefront
from codemotion.pipeline.backends.compute import emitter, filter_launches, sequences, syntax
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


@pytest.mark.parametrize(
    "changes",
    [{"orders_groups": False}, {"cores": 1}, {"cores": 37}],
    ids=["launch by launch", "one core", "more cores than the driver runs"],
)
def test_on_other_processors(opencl, tilings, changes):
    arrays = inputs_of(coupled)
    with Device("opencl") as other:
        backend = other._runner.backend
        backend.caps = replace(backend.caps, **changes)
        tiled = other.run(coupled, *arrays, steps=30, memory=60 * PLANE)
    assert_array_equal(tiled, opencl.run(coupled, *arrays, steps=30))
    assert tilings


def test_a_core_that_leaves_a_sequence_loses_no_work(opencl, tilings, monkeypatch):
    u = noise(120, 70, 64)
    monkeypatch.setattr(syntax, "_MOST_POLLS", 0)
    emitter._emit.cache_clear()
    filter_launches._cached_launch.cache_clear()
    with Device("opencl") as other:
        tiled = other.run(diffusion, u, steps=50, memory=31 * 70 * 64 * 4)
    emitter._emit.cache_clear()
    filter_launches._cached_launch.cache_clear()
    assert_array_equal(tiled, opencl.run(diffusion, u, steps=50))
    assert tilings


@pytest.fixture
def launches(opencl, monkeypatch):
    """Counts the launches of a run, where they can be joined."""
    backend = opencl._runner.backend
    if not backend.caps.orders_groups:
        pytest.skip("this driver's atomics order nothing")
    monkeypatch.setattr(backend, "enqueue", enqueue := Mock(wraps=backend.enqueue))

    def count(*arguments, **options):
        enqueue.reset_mock()
        opencl.run(*arguments, **options)
        return enqueue.call_count

    return count


def test_the_slabs_of_a_middle_sweep_share_one_launch(launches, tilings):
    counts = {n: launches(wave, *inputs_of(wave), steps=n, memory=60 * PLANE) for n in (10, 20)}
    assert [each.depth for each in tilings] == [2, 2]
    assert counts[20] - counts[10] == 5


def test_a_costly_formula_has_shorter_sequences(launches, tilings, monkeypatch):
    def count(function):
        step = stencil(lambda u: function(u[1, 1, 1] - u[-1, -1, -1]))
        return launches(step, noise(*SHAPE), steps=30, memory=24 * PLANE)

    monkeypatch.setattr(sequences, "_MOST_WORK", 100_000)
    counts = {function: count(function) for function in (np.abs, np.tanh)}
    assert tilings[0] == tilings[1]
    assert counts[np.tanh] > counts[np.abs]


def test_a_thread_may_outlive_the_main_one(opencl):
    script = """if True:
        import threading, numpy as np
        from codemotion.pipeline import Device, filters
        def work():
            threading.main_thread().join()
            u = np.ones((90, 9, 9), np.float32)
            print(device.run(filters.jacobi(ndim=3), u, steps=40, memory=9000).shape)
        device = Device("opencl")
        threading.Thread(target=work).start()
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("(90, 9, 9)\n", "")


def test_a_constant_of_minus_zero_is_not_taken_for_zero(opencl, tilings):
    shift, u = stencil(lambda u: u[-1, 0, 0]), noise(*SHAPE)
    for cval in (0.0, -0.0):
        out = opencl.run(shift, u, steps=50, boundary="constant", cval=cval, memory=30 * PLANE)
        assert out.tobytes() == np.full_like(u, cval).tobytes()
    assert len(tilings) == 2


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


@pytest.mark.parametrize("mode", ["r+", "c"])
@pytest.mark.parametrize("is_renamed", [False, True])
def test_only_the_mapped_part_of_the_mapped_file_changes(
    opencl, tilings, tmp_path, mode, is_renamed
):
    u, name, other = noise(*SHAPE), tmp_path / "out.npy", tmp_path / "other.npy"
    ones = np.ones((3, *SHAPE), np.float32)
    np.save(name, ones)
    mapped = np.load(name, mode)
    if is_renamed:
        name.rename(other)
    np.save(name if is_renamed else other, ones)
    opencl.run(diffusion, u, steps=30, memory=24 * PLANE, out=mapped[1])
    assert tilings
    assert_array_equal(mapped, [ones[0], opencl.run(diffusion, u, steps=30), ones[0]])
    own, bystander = (other, name) if is_renamed else (name, other)
    assert_array_equal(np.load(own), ones if mode == "c" else mapped)
    assert_array_equal(np.load(bystander), ones)
