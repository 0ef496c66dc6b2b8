"""The tuning cache and the marks on incomplete arrays, as each release left them."""

import shutil

import numpy as np
import pytest

from codemotion.pipeline import Device, DriverError, PipelineError, filters, stencil
from tests.released import samples
from tests.support.driver import unavailable

pytestmark = pytest.mark.parametrize("release", samples.RELEASES)


def files_in(folder):
    return {path: (path.stat().st_ino, path.read_bytes()) for path in folder.rglob("*.json")}


def test_tuned_schedules_are_used_and_not_measured_again(release, tmp_path, monkeypatch):
    """An entry's name is a digest that includes the `repr` of internal classes."""
    pytest.importorskip("pyopencl")
    try:
        with samples.sample_device() as device:
            untuned = {n: device.source(job, **o) for n, (job, o, _) in samples.TUNINGS.items()}
    except DriverError as error:
        unavailable(str(error))
    cache = shutil.copytree(samples.folder_of(release) / "tuning", tmp_path / "cache")
    monkeypatch.setenv("CODEMOTION_CACHE", str(cache))
    stored = files_in(cache)
    with samples.sample_device() as device:
        for name, (job, options, schedule) in samples.TUNINGS.items():
            tuned = device.source(job, **options)
            assert tuned == device.source(job, schedule=schedule, **options) != untuned[name], name
            winner = device.tune(job, samples.IMAGE, schedule=schedule, **options)
            assert schedule.knobs.items() <= winner.knobs.items()
    assert files_in(cache) == stored


@pytest.mark.parametrize("name", ["whole.npy", "raw.f32", "array.zarr"])
def test_an_incomplete_array_is_refused_until_a_run_finishes_it(release, name, tmp_path):
    path = shutil.copytree(samples.folder_of(release) / "incomplete", tmp_path / "arrays") / name
    ones = np.ones(samples.SHAPE, np.float32)
    with Device("numpy") as device:
        with pytest.raises(PipelineError, match="did not finish"):
            device.run(filters.box(), samples.open_array(path))
        device.run(stencil(lambda u: u + 1), ones, out=samples.open_array(path))
        finished = np.load(path, "r") if name == "whole.npy" else samples.open_array(path)
        assert device.reduce("sum", finished) == 2 * ones.size
    assert not path.with_name(f"{name}.incomplete").exists()
