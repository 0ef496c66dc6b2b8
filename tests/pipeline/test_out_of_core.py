import signal
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
import zarr
from numpy.lib.format import open_memmap
from numpy.testing import assert_array_equal

from codemotion.pipeline import Device, PipelineError, filters, stencil
from codemotion.pipeline.backends.base import Limits, Views
from codemotion.pipeline.filter_job import make_filter_job
from codemotion.pipeline.geometry import BOUNDARIES, ArrayLayout, Boundary, Shape
from codemotion.pipeline.tiling import ArrayStorage, filter_tiling, parse_memory
from tests.support.pipeline import noise

JACOBI = filters.jacobi()
LOPSIDED = stencil(lambda u, f: 0.6 * u[-2, 1] + 0.3 * u[0, 3] + 0.1 * f[1, 0])


def two_taps(a, b):
    return stencil(lambda u: 0.7 * u[a] - 0.2 * u[b])


def jacobi_job(steps, boundary="nearest"):
    return make_filter_job(
        JACOBI, [np.dtype("f4")], steps, Boundary((boundary,) * 2), ArrayLayout()
    )


def interrupt(done, total):
    if done > total / 3:
        raise KeyboardInterrupt


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_tiles_equal_the_whole(device, boundary):
    for shape, memory in [((61, 83), 40_000), ((2, 900), 9000), ((700, 1), 3000)]:
        arrays, reports = (noise(*shape), noise(*shape, seed=1)), []
        options = {"steps": 7, "boundary": boundary, "cval": 2}
        tiled = device.run(
            LOPSIDED | JACOBI,
            *arrays,
            memory=memory,
            progress=lambda *report, reports=reports: reports.append(report),
            **options,
        )
        assert_array_equal(tiled, device.run(LOPSIDED | JACOBI, *arrays, **options))
        assert len(reports) > 2
        assert reports == sorted(reports)
        assert reports[-1][0] == reports[-1][1]


def test_random_tilings_equal_the_whole(reference):
    random = np.random.default_rng(0)
    for _ in range(60):
        step = two_taps(*map(tuple, random.integers(-4, 5, (2, 2))))
        image = noise(*random.integers(1, 45, 2))
        options = {"steps": random.integers(1, 6), "boundary": random.choice(BOUNDARIES), "cval": 1}
        tiled = reference.run(step, image, memory=int(random.integers(5000, 20000)), **options)
        assert_array_equal(tiled, reference.run(step, image, **options), err_msg=str(options))


def test_integers_are_rounded_once_however_many_sweeps(device):
    image = np.random.default_rng(0).integers(0, 256, (40, 50, 3), dtype=np.uint8)
    tiled = device.run(JACOBI, image, steps=20, memory=60_000)
    assert_array_equal(tiled, device.run(JACOBI, image, steps=20), strict=True)


@pytest.mark.parametrize("shape", [(2, 40_001), (40_001, 2)])
def test_an_array_longer_than_any_texture_needs_no_option(gl, reference, shape):
    image = noise(*shape).round()
    options = {"steps": 2, "boundary": "wrap"}
    assert_array_equal(gl.run(JACOBI, image, **options), reference.run(JACOBI, image, **options))
    assert gl.reduce("sum", image) == image.sum()


def test_the_longest_texture_has_every_texel_addressed(gl):
    image = noise(1, 16_383)
    assert_array_equal(
        gl.run(stencil(lambda u: u[0, 1]), image, boundary="wrap"), np.roll(image, -1)
    )


def test_the_budget_that_is_asked_for_is_enough(reference):
    image = noise(6, 7)
    with pytest.raises(PipelineError, match="100 bytes is too small: this run needs at least 144"):
        reference.run(JACOBI, image, memory=100)
    with pytest.raises(PipelineError, match="too small"):
        reference.run(JACOBI, image, memory=143)
    assert_array_equal(reference.run(JACOBI, image, memory=144), reference.run(JACOBI, image))


def test_many_steps_share_a_transfer():
    job = jacobi_job(50)
    tiling = filter_tiling(job, Shape((4096, 4096), 1), 1, Limits(16384, 1 << 30), 8 << 20)
    assert tiling.depth >= 8
    assert 4 * 4 * tiling.buffer.pixels <= 8 << 20


def test_allocations_stay_within_the_budget(reference, tmp_path):
    source = open_memmap(tmp_path / "in.npy", "w+", np.uint8, (2000, 2000))
    tracemalloc.start()
    try:
        reference.run(JACOBI, source, steps=2, memory="2MiB", out=tmp_path / "out.npy")
        reference.reduce("sum", source, memory="2MiB")
        assert tracemalloc.get_traced_memory()[1] < (2 + 1) << 20
    finally:
        tracemalloc.stop()


def test_the_next_tile_is_read_while_the_device_works(monkeypatch):
    image, reads, second_read = noise(40, 40), [], threading.Event()

    class Store:
        shape, dtype = image.shape, image.dtype

        def __getitem__(self, key):
            reads.append(key)
            if len(reads) == 2:
                second_read.set()
            return image[key]

    with Device("numpy") as device:
        process = device._runner.backend.process

        def waiting(*args):
            assert second_read.wait(20)
            process(*args)

        monkeypatch.setattr(device._runner.backend, "process", waiting)
        assert_array_equal(device.run(JACOBI, Store(), memory=9000), device.run(JACOBI, image))


@pytest.mark.parametrize(
    ("text", "size"), [("512MiB", 1 << 29), ("2 GB", 2e9), ("1.5k", 1500), (4096, 4096), (1e6, 1e6)]
)
def test_sizes(text, size):
    assert parse_memory(text) == size


@pytest.mark.parametrize("name", ["out.npy", "out.zarr"])
def test_a_path_appears_only_when_finished(reference, tmp_path, name):
    image, path = noise(40, 50), tmp_path / name
    source = zarr.create_array({}, data=image, chunks=(25, 30))
    with pytest.raises(KeyboardInterrupt):
        reference.run(JACOBI, source, steps=9, memory=30_000, out=path, progress=interrupt)
    assert list(tmp_path.iterdir()) == []
    for steps in (1, 9):
        result = reference.run(JACOBI, source, steps=steps, memory=30_000, out=str(path))
        assert_array_equal(result[:], reference.run(JACOBI, image, steps=steps))
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(PipelineError, match="shares its storage"):
        reference.run(JACOBI, result, out=path)
    assert_array_equal(source[:], image)


@pytest.mark.parametrize("kind", ["npy", "raw", "zarr"])
def test_an_interrupted_output_is_marked_until_a_run_finishes(reference, tmp_path, kind):
    image, path = noise(40, 50), tmp_path / "out"
    make = {"npy": open_memmap, "raw": np.memmap, "zarr": zarr.open_array}[kind]
    out = make(path, mode="w" if kind == "zarr" else "w+", dtype="f4", shape=image.shape)
    with pytest.raises(KeyboardInterrupt):
        reference.run(JACOBI, image, memory=20_000, out=out, progress=interrupt)
    with pytest.raises(PipelineError, match="did not finish"):
        reference.reduce("sum", out)
    if kind == "npy":
        with pytest.raises(ValueError, match="pickle"):
            np.load(path)
    else:
        assert np.isnan(out[-1, -1])
    assert reference.run(JACOBI, image, memory=20_000, out=out) is out
    assert_array_equal(np.load(path) if kind == "npy" else out[:], reference.run(JACOBI, image))
    assert reference.reduce("max", out) == out[:].max()
    assert list(tmp_path.iterdir()) == [path]


def test_the_mark_outlives_a_killed_process(tmp_path):
    script = """
import os, numpy as np
from codemotion.pipeline import Device, filters
out = np.lib.format.open_memmap("out.npy", "w+", np.uint8, (50, 50))
die = lambda *_: os.kill(os.getpid(), 9)
Device("numpy").run(filters.box(), np.ones((50, 50)), memory=9000, out=out, progress=die)
"""
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    )
    assert (tmp_path / "out.npy.incomplete").exists()
    with pytest.raises(ValueError, match="pickle"):
        np.load(tmp_path / "out.npy")


def test_an_output_that_is_the_input_is_refused(reference, tmp_path):
    image = noise(8, 8)
    np.save(tmp_path / "a.npy", image)
    (tmp_path / "link.npy").symlink_to("a.npy")
    mapped, again = (np.load(tmp_path / name, "r+") for name in ("a.npy", "link.npy"))
    stored = zarr.create_array(tmp_path / "z", data=image)
    for source, out in [
        (image, image),
        (image[:4], image[::-1][2:6]),
        (mapped, again),
        (np.asarray(mapped), tmp_path / "link.npy"),
        (stored, zarr.open_array(tmp_path / "z")),
    ]:
        with pytest.raises(PipelineError, match="shares its storage"):
            reference.run(JACOBI, source, out=out)
    assert_array_equal(mapped, noise(8, 8))
    reference.run(JACOBI, mapped[:4], out=mapped[4:])
    assert_array_equal(mapped[4:], reference.run(JACOBI, image[:4]))


def test_a_zarr_group_is_never_replaced(reference, tmp_path):
    zarr.open_group(tmp_path / "data.zarr").create_array("kept", data=noise(2, 2))
    with pytest.raises(PipelineError, match="not a Zarr array"):
        reference.run(JACOBI, noise(2, 2), out=tmp_path / "data.zarr")


@pytest.mark.parametrize("boundary", ["reflect", "wrap"])
def test_tiles_of_many_rasterizer_bins_equal_the_whole(gl, boundary):
    image, options = noise(700, 901), {"steps": 9, "boundary": boundary}
    tiled = gl.run(JACOBI, image, memory="2MiB", **options)
    assert_array_equal(tiled, gl.run(JACOBI, image, **options))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("order", ["C", "F"])
def test_tiles_with_and_without_staging_equal_the_whole(gl, tmp_path, channels, order):
    image = np.asarray(noise(45, 67, channels), order=order)
    image.flags.writeable = False
    around = open_memmap(tmp_path / "out.npy", "w+", np.float32, (47, 67, channels))
    for steps in (1, 30):
        gl.run(JACOBI, image, steps=steps, memory=6000 * channels, out=around[1:-1])
        assert_array_equal(around[1:-1], gl.run(JACOBI, image, steps=steps))
    assert not around[[0, -1]].any()


@pytest.mark.parametrize(
    ("boundary", "storage", "buffers"),
    [
        ("nearest", ArrayStorage.CONTIGUOUS, 2),
        ("nearest", ArrayStorage.STRIDED, 4),
        ("wrap", ArrayStorage.CONTIGUOUS, 4),
    ],
)
def test_tiles_fill_the_budget_with_or_without_staging(boundary, storage, buffers):
    job = jacobi_job(50, boundary)
    limits = Limits(16384, 1 << 30, views=Views.WINDOWS)
    tiling = filter_tiling(job, Shape((4096, 4096), 1), 1, limits, 8 << 20, storage)
    assert 6 << 20 < buffers * 4 * tiling.buffer.pixels <= 8 << 20


def test_plain_arrays_are_not_copied_on_the_host(gl):
    if not gl.is_software:
        pytest.skip("a GPU's tiles are staged")
    image, out = noise(1000, 1000), np.empty((1000, 1000), np.float32)
    gl.run(JACOBI, image[:9])
    tracemalloc.start()
    try:
        gl.run(JACOBI, image, memory="4MiB", out=out, progress=False)
        assert tracemalloc.get_traced_memory()[1] < 1 << 19
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("columns", "is_staged"), [(2**27 - 1, False), (2**27, True)])
def test_rows_too_long_for_a_drivers_stride_are_staged(columns, is_staged):
    job = jacobi_job(1)
    limits = Limits(16384, 1 << 30, views=Views.WINDOWS)
    tiling = filter_tiling(job, Shape((3, columns), 4), 1, limits, 8 << 20, ArrayStorage.CONTIGUOUS)
    assert tiling.is_staged == is_staged


def test_a_link_is_written_in_the_format_of_what_it_points_to(gl, tmp_path):
    image = noise(40, 50)
    (tmp_path / "link.npy").symlink_to("real.zarr")
    result = gl.run(JACOBI, image, memory=9000, out=tmp_path / "link.npy")
    assert_array_equal(result[:], gl.run(JACOBI, image))
