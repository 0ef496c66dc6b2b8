"""Filters with one and three axes, and a boundary for each axis."""

from functools import partial

import dask.array as da
import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from codemotion.pipeline import PipelineError, Schedule, filters, stencil
from codemotion.pipeline.geometry import BOUNDARIES
from tests.support.pipeline import LAST_NONZERO, noise, padded_tap, shared_device

TAPS = {(-2, 0, 1): 0.5, (1, -1, 0): 0.3, (0, 2, -3): -0.2, (0, 0, 0): 0.25}
LOPSIDED = stencil(lambda u, f, g: sum(w * u[at] for at, w in TAPS.items()) + f[1, 0, -1] * g)
MIXED = [("wrap", "constant", "mirror"), ("constant", "wrap", "reflect")]
WEIGHTS = noise(2, 3, 4)
CASES = {
    "gaussian": (partial(filters.gaussian, 0.7), partial(ndimage.gaussian_filter, sigma=0.7)),
    "derivative": (
        partial(filters.gaussian, 0.9, 2),
        partial(ndimage.gaussian_filter, sigma=0.9, order=2),
    ),
    "box": (partial(filters.box, 4), partial(ndimage.uniform_filter, size=4)),
    "sobel": (partial(filters.sobel, 0), partial(ndimage.sobel, axis=0)),
    "laplace": (filters.laplace, ndimage.laplace),
    "median": (filters.median, partial(ndimage.median_filter, size=3)),
    "erode": (partial(filters.erode, 2), partial(ndimage.grey_erosion, size=2)),
    "dilate": (partial(filters.dilate, 2), partial(ndimage.grey_dilation, size=2)),
    "jacobi": (filters.jacobi, lambda u, **edge: u + ndimage.laplace(u, **edge) / (2 * u.ndim)),
}


def lopsided_in_numpy(u, f, g, steps, boundary):
    for _ in range(steps):
        tap = partial(padded_tap, boundary=boundary, cval=0.5)
        u = sum(w * tap(u, at) for at, w in TAPS.items()) + tap(f, (1, 0, -1)) * g
    return u


def inputs(*shape):
    return [noise(*shape, seed=seed) for seed in range(3)]


@pytest.mark.parametrize("shape", [(23,), (7, 6), (5, 6, 4)])
@pytest.mark.parametrize("case", CASES)
def test_built_in_filters_match_scipy(reference, case, shape):
    ours, theirs = CASES[case]
    for boundary in BOUNDARIES:
        found = reference.run(ours(ndim=len(shape)), noise(*shape), boundary=boundary, cval=2)
        assert_allclose(found, theirs(noise(*shape), mode=boundary, cval=2), atol=2e-5)


def test_tables_and_sequences_show_the_count_of_axes(reference):
    volume, modes = noise(6, 7, 8), ["mirror", "wrap", "reflect"]
    for name in ("convolve", "correlate"):
        found = reference.run(getattr(filters, name)(WEIGHTS), volume)
        assert_allclose(found, getattr(ndimage, name)(volume, WEIGHTS, mode="nearest"), atol=1e-5)
    found = reference.run(filters.gaussian((1, 0.1, 2), order=(1, 2, 3)), volume, boundary=modes)
    expected = ndimage.gaussian_filter(volume, (1, 0.1, 2), (1, 2, 3), mode=modes)
    assert_allclose(found, expected, atol=1e-5)
    assert (LOPSIDED.ndim, LOPSIDED.halo, filters.box(5, ndim=1).halo) == (3, (2, 2, 3), (2,))
    assert filters.box((3, 5)).halo.columns == 2
    assert filters.box((3, 5)).halo.times(3) == (3, 6)


@pytest.mark.parametrize("boundary", [*BOUNDARIES, *MIXED])
def test_a_volume_matches_numpy_whole_and_in_tiles(device, boundary):
    options = {"steps": 3, "boundary": boundary, "cval": 0.5}
    for shape in [(1, 1, 1), (2, 1, 3), (17, 14, 37)]:
        whole = device.run(LOPSIDED, *inputs(*shape), **options)
        assert_allclose(whole, lopsided_in_numpy(*inputs(*shape), 3, boundary), atol=1e-5)
    for memory in (70_000, 110_000):
        assert_array_equal(device.run(LOPSIDED, *inputs(*shape), memory=memory, **options), whole)


def test_a_volume_may_have_channels(gl, reference):
    u, f, g = noise(5, 6, 7, 3), noise(5, 6, 7), noise(5, 6, 7, 1)
    expected = [lopsided_in_numpy(u[..., n], f, g[..., 0], 1, "nearest") for n in range(3)]
    for device in (gl, reference):
        assert_allclose(device.run(LOPSIDED, u, f, g), np.stack(expected, -1), atol=1e-5)


@pytest.mark.parametrize(("name", "group"), [("opencl", (1, 1)), ("webgpu", (2, 4))])
def test_rings_of_planes_hold_what_passes_and_steps_need(reference, name, group):
    compute = shared_device(name)
    chain = filters.jacobi(spacing=1, ndim=3) | stencil(lambda u, f: u[0, 1, 0] - f[-1, 0, 1] / 4)
    schedule = Schedule(tile=(24, 40), width=4, group=group, steps=2)
    assert "scratch[" in "".join(compute.source(chain, schedule=schedule))
    for shape in [(2, 3, 2), (70, 29, 45)]:
        for boundary in [*BOUNDARIES, *MIXED]:
            options, arrays = {"steps": 3, "boundary": boundary, "cval": 2}, inputs(*shape)[:2]
            found = compute.run(chain, *arrays, schedule=schedule, **options)
            assert_allclose(found, reference.run(chain, *arrays, **options), atol=1e-5)


def test_a_line_matches_numpy_whole_and_in_tiles(device):
    step, line = stencil(lambda u: u[-3] - u[1] / 2), noise(20_011)
    for boundary in ("mirror", "wrap", "constant"):
        whole = device.run(step, line, boundary=boundary)
        tap = partial(padded_tap, line, boundary=boundary)
        assert_allclose(whole, tap((-3,)) - tap((1,)) / 2, atol=1e-6)
        assert_array_equal(device.run(step, line, boundary=boundary, memory=50_000), whole)


def test_stores_and_blocks_equal_the_whole(reference, tmp_path):
    arrays, options = inputs(15, 14, 16), {"steps": 3, "boundary": MIXED[0]}
    whole = reference.run(LOPSIDED, *arrays, **options)
    stored = zarr.create_array({}, data=arrays[0], chunks=(8, 8, 8))
    out = tmp_path / "out.zarr"
    assert_array_equal(
        reference.run(LOPSIDED, stored, *arrays[1:], memory=70_000, out=out, **options)[:], whole
    )
    lazy = reference.run(LOPSIDED, da.from_array(arrays[0], 8), *arrays[1:], **options)
    assert_array_equal(lazy.compute(), whole, strict=True)


@pytest.mark.parametrize("shape", [(701,), (9, 11, 13), (5, 6, 7, 2)])
def test_reductions_match_numpy(device, shape):
    array = (noise(*shape) * 100).round()
    ways = [
        (array, None),
        (array, 3000),
        (device.upload(array), None),
        (da.from_array(array, 400 if len(shape) == 1 else 6), None),
    ]
    for given, memory in ways:
        for name in ("sum", "max", "argmin"):
            assert device.reduce(name, given, memory=memory) == getattr(np, name)(array)
        assert device.reduce(LAST_NONZERO, given, memory=memory) == array.flat[-1]


def test_an_uploaded_array_may_be_a_thin_volume(gl):
    volume, step = noise(6, 5, 4), filters.jacobi(ndim=3)
    resident = gl.run(step, gl.upload(volume))
    assert_array_equal(np.asarray(gl.run(step, resident)), gl.run(step, volume, steps=2))
    assert gl.reduce("max", resident, per_channel=True).shape == (4,)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda d: d.run(filters.box(), noise(6, 6, 6)), "has ndim=3"),
        (lambda d: d.run(filters.box(ndim=3), noise(6, 6)), r"must be \(planes, rows, columns\)"),
        (lambda d: d.run(filters.box(), noise(6, 6), boundary=["wrap"] * 3), "one for each axis"),
        (lambda d: d.reduce("sum", noise(2, 2, 2, 5)), "one to three axes"),
        (lambda d: filters.box() | filters.box(ndim=3), "has 2 axes, but box has 3"),
        (lambda d: stencil(lambda u: u[1] + u[0, 1]), "with 1 offsets"),
        (lambda d: stencil(lambda u: u[0, 0, 0, 1]), "one to three fixed"),
        (lambda d: filters.laplace(ndim=4), "one to three axes"),
        (lambda d: filters.gaussian(1, order=-1), "order must be"),
    ],
)
def test_mismatched_axes_are_refused(reference, make, message):
    with pytest.raises(PipelineError, match=message):
        make(reference)
