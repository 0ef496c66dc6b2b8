"""Tuning and its cache, the choice of a back end, and what a missing one says."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from codemotion.pipeline import Device, PipelineError, Schedule, filters, shader_pair, stencil
from codemotion.pipeline.backends import NAMES, preferred
from codemotion.pipeline.backends.compute import tuning
from codemotion.pipeline.backends.compute.backend import _cache_key
from codemotion.pipeline.backends.compute.capabilities import Capabilities
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import ArrayLayout, Shape
from tests.support.pipeline import noise, shared_device

JACOBI = filters.jacobi()
HELD = Schedule(width=2, group=(1, 8))  # so that little is compiled


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEMOTION_CACHE", str(tmp_path))
    return tmp_path / "schedules"


@pytest.fixture
def searches(monkeypatch):
    made, search = [], tuning.search
    monkeypatch.setattr(tuning, "search", lambda *args: made.append(args) or search(*args))
    return made


def test_the_winner_is_remembered_and_used(compute, reference, cache, searches, monkeypatch):
    image = noise(20, 30)
    few = {"tile": [False, (32, 128)], "steps": [1, 3]}  # each is a kernel to compile
    monkeypatch.setattr(tuning, "filter_choices", lambda *_: few)
    with Device(compute.name) as first:
        winner = first.tune(JACOBI, image, steps=3, schedule=HELD)
        untuned = first.source("sum")
        summing = first.tune("sum", image, schedule=HELD)
        assert first.source("sum") == first.source("sum", schedule=summing) != untuned
    assert (winner.width, winner.group, summing.width) == (2, (1, 8), 2)
    assert summing.variant != "atomic"
    with Device(compute.name) as second:
        assert second.source(JACOBI) == second.source(JACOBI, schedule=winner)
        assert second.source("sum") == second.source("sum", schedule=summing)
        assert_allclose(second.run(JACOBI, image), reference.run(JACOBI, image))
        assert second.tune(JACOBI, image, steps=3, schedule=HELD) == winner
        assert len(searches) == len(list(cache.iterdir())) == 2
        second.tune(JACOBI, image, steps=3, schedule=HELD, again=True)
        second.tune(JACOBI, image[:9], steps=3, schedule=HELD)
        assert len(searches) == 4


def test_a_stale_or_damaged_entry_is_measured_again(cache, searches):
    shared_device("webgpu")
    image, held = noise(4, 4), Schedule(tile=False).over(HELD)
    with Device("webgpu") as device:
        device.tune(JACOBI, image, schedule=held)
        (path,) = cache.iterdir()
        good = json.loads(path.read_text())
        changes = [{"version": 0}, {"device": "another"}, {"schedule": []}]
        changes += [{"schedule": each} for each in ({"width": 16}, {"tile": 7}, {"knob": 1})]
        changes += [{"schedule": {}}, {"schedule": good["schedule"] | {"width": 4}}]
        faults = [b"", b"\xff{", b"[]", b"null", *(json.dumps(good | c).encode() for c in changes)]
        for fault in faults:
            path.write_bytes(fault)
            device.tune(JACOBI, image, schedule=held)
            assert json.loads(path.read_text()) == good
    assert len(searches) == 1 + len(faults)


def test_an_entry_that_a_release_stored_is_found(cache):
    """The file's name and its checksum are hashes of `repr`s, which a renaming would change."""
    stored = {
        "version": 1,
        "device": "a device",
        "trial": "(8, 8, 3), Schedule(), 1 steps",
        "schedule": {"group": [1, 8], "width": 2},
        "digest": "fb0b767547b4391b2b56a463a88b5319",
    }
    cache.mkdir()
    (cache / "527ea684cbd4e82cab4b69b44adb5987.json").write_text(json.dumps(stored))
    (formula,) = stencil(lambda u, gain=2.0: gain * u[0, 1] + 0.5).passes
    key = _cache_key(FilterJob.once((formula,), ArrayLayout()), Shape((8, 8), 3))
    found = tuning.ScheduleCache("a device", Capabilities(256, 4096, 8, 4)).read(key)
    assert found == (HELD, "(8, 8, 3), Schedule(), 1 steps")


def test_tuning_survives_a_cache_that_cannot_be_written(cache):
    shared_device("webgpu")
    cache.write_text("a file where the folder should be")
    with Device("webgpu") as device:
        device.tune("max", noise(4, 4), schedule=Schedule(variant="tree").over(HELD))
        assert "vec2<f32>" in device.source("max")[0]


def test_the_search_finds_each_knobs_best_and_skips_what_cannot_run(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(tuning.time, "perf_counter", lambda: clock[0])

    def attempt(schedule):
        if schedule.width == 16:
            raise PipelineError("too wide")
        clock[0] += 1 / schedule.width + abs(schedule.steps - 4)

    choices = {"width": [2, 8, 16], "steps": [2, 4, 10], "fuse": [True, False]}
    best = tuning.search(Schedule(width=1, steps=1, fuse=True), Schedule(), choices, attempt)
    assert best == Schedule(width=8, steps=4, fuse=True)


def test_runs_leak_no_buffers(compute):
    with Device(compute.name) as device:
        for run in range(200):
            image = np.ones((2 + run % 5, 3), np.float32)
            result = device.run(JACOBI, device.upload(image) if run % 2 else image, steps=2)
            assert device.reduce("sum", result) == image.size
        backend = device._runner.backend
        assert len(backend.buffers) <= 4
    assert not backend.buffers


@pytest.mark.parametrize(
    ("gpus", "missing", "best"),
    [
        ([], [], "opencl"),
        ([], ["opencl"], "gl"),
        (["gl", "arb"], [], "gl"),
        (["webgpu", "gl", "arb"], [], "webgpu"),
        (["opencl", "webgpu"], [], "opencl"),
        ([], NAMES[:-1], "numpy"),
    ],
)
def test_a_gpu_comes_before_software(gpus, missing, best):
    assert preferred({name: name not in gpus for name in NAMES if name not in missing}) == best


def test_the_default_device_runs_shaders_too(gl, compute):
    text = "!!ARBfp1.0\nTEMP t;\nTEX t, fragment.texcoord[0], texture[0], 2D;\n"
    double, image = shader_pair(None, f"{text}ADD result.color, t, t;\nEND\n"), noise(3, 4, 4)
    with pytest.raises(PipelineError, match="needs OpenGL"):
        compute.run(double, image)
    with Device() as device:
        assert_allclose(device.run(double, image), 2 * image)
        assert_allclose(np.asarray(device.run(double, device.upload(image))), 2 * image)


def listed(prelude="", **environment):
    script = f"import sys; {prelude}\nfrom codemotion.cli import main; main(['devices'])"
    command = [sys.executable, "-c", script]
    printed = subprocess.check_output(command, text=True, env=os.environ | environment)
    return {line[2:].split()[0]: line for line in printed.splitlines()}


def test_the_command_lists_what_it_found():
    devices, lines = [shared_device(name) for name in NAMES], listed()
    assert all(device.description in lines[device.name] for device in devices)
    assert sum(line.startswith("*") for line in lines.values()) == 1


def test_a_missing_extra_says_what_to_install():
    lines = listed("sys.modules['pyopencl'] = sys.modules['wgpu'] = None")
    assert "pip install '.[opencl]'" in lines["opencl"]
    assert "pip install '.[webgpu]'" in lines["webgpu"]


def test_a_missing_driver_says_what_to_install(tmp_path):
    if any(not shared_device(name).is_software for name in ("opencl", "webgpu")):
        pytest.skip("a GPU's driver may not be found through the loader's folder")
    lines = listed(OCL_ICD_VENDORS=str(tmp_path), VK_ICD_FILENAMES=str(tmp_path / "none.json"))
    assert "apt install pocl-opencl-icd" in lines["opencl"]
    assert "apt install mesa-vulkan-drivers" in lines["webgpu"]


def test_the_example_in_the_docs_runs(capsys):
    shared_device("opencl")
    page = (Path(__file__).parents[2] / "docs" / "pipeline.md").read_text("utf-8")
    exec("".join(part.split("```")[0] for part in page.split("```python")[1:]), names := {})
    assert "__kernel" in capsys.readouterr().out
    assert names["image"][names["brightest"]] == names["image"].max()
    assert_allclose(
        names["chance"], 1 - (1 - names["image"].astype(float) / 1e6).prod((0, 1)), 1e-4
    )
