"""Formulas with several results, and those that read expressions and other channels."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from codemotion.pipeline import PipelineError, Schedule, filters, stencil, tiling
from tests.support.pipeline import noise, padded_tap, shared_device


@stencil
def wave(u, before, speed):
    return 2 * u - before + speed * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u), u


def wave_in_numpy(u, before, speed, steps, boundary):
    for _ in range(steps):
        around = sum(padded_tap(u, at, boundary) for at in [(-1, 0), (1, 0), (0, -1), (0, 1)])
        u, before = 2 * u - before + speed * (around - 4 * u), u
    return u, before


def inputs(*shape):
    return noise(*shape), noise(*shape, seed=1), abs(noise(*shape, seed=2)) / 4


@pytest.mark.parametrize("boundary", ["wrap", ("constant", "mirror")])
def test_a_wave_is_the_same_every_way(device, boundary):
    arrays, options = inputs(41, 53), {"steps": 5, "boundary": boundary}
    whole = device.run(wave, *arrays, **options)
    assert isinstance(whole, tuple)
    assert_allclose(whole, wave_in_numpy(*arrays, 5, boundary), atol=1e-5)
    assert_array_equal(device.run(wave, *arrays, memory=30_000, **options), whole)
    assert_array_equal(device.run(wave, *map(device.upload, arrays), **options), whole)
    lazy = device.run(wave, da.from_array(arrays[0], 27), *arrays[1:], **options)
    assert_array_equal(da.compute(*lazy), whole)
    assert_array_equal(arrays, inputs(41, 53))


def test_a_field_that_only_moves_is_not_computed(compute):
    direct, arrays = Schedule(tile=False), inputs(9, 40)
    assert "out1" not in compute.source(wave, schedule=direct)[0]
    for steps in (1, 2, 4):
        found = compute.run(wave, *arrays, steps=steps, schedule=direct)
        assert_allclose(found, wave_in_numpy(*arrays, steps, "nearest"), atol=1e-5)


def test_slabs_pass_a_moved_field_from_sweep_to_sweep(monkeypatch):
    device, arrays = shared_device("opencl"), inputs(40, 3000)
    whole = device.run(wave, *arrays, steps=4)
    monkeypatch.setattr(tiling, "_depths", lambda steps: [1])
    assert_array_equal(device.run(wave, *arrays, steps=4, memory="1MB"), whole)
    assert_array_equal(arrays, inputs(40, 3000))


def test_moved_fields_get_buffers_of_their_own(reference):
    a, b, c = inputs(3, 4)
    step = stencil(lambda u, v, w, x, fixed: (v, u, u, fixed))
    resident = list(map(reference.upload, (a, b, b, b, c)))
    results = reference.run(step, *resident)
    del resident
    reference.run(step, c, c, c, c, a)
    assert_array_equal(results, [b, a, a, c])
    assert len({each._buffer for each in results}) == 4


@pytest.mark.parametrize("name", ["numpy", "opencl"])
def test_a_chain_leaves_the_fields_that_a_pass_does_not_return(name):
    device, (u, before, speed) = shared_device(name), inputs(20, 31)
    damp = stencil(lambda u, before: (u / 2, before * u))
    found = device.run(wave | damp | filters.jacobi(), u, before, speed, steps=2)
    for _ in range(2):
        u, before = wave_in_numpy(u, before, speed, 1, "nearest")
        u, before = shared_device("numpy").run(filters.jacobi(), u / 2), before * u
    assert_allclose(found, (u, before), atol=1e-5)


def test_fields_keep_their_types_and_go_to_their_outs(reference, tmp_path):
    step = stencil(lambda u, count: (u + count, count + 100))
    u, count = noise(30, 30), np.ones((30, 30), np.uint8)
    outs = (tmp_path / "u.npy", np.empty_like(count))
    found = reference.run(step, u, count, steps=3, memory=9000, out=outs)
    assert_allclose(np.load(outs[0]), u + 303, rtol=1e-6)
    assert found[1] is outs[1]
    assert_array_equal(found[1], count * 255, strict=True)
    for out, message in [(u, "a tuple of 2"), ((outs[0],) * 2, "share"), ((None, count), "input")]:
        with pytest.raises(PipelineError, match=message):
            reference.run(step, u, count, out=out)


def test_an_expression_has_neighbours(reference):
    u = noise(5, 6)
    found = reference.run(stencil(lambda u: (u * u + 1)[0, 1]), u, boundary="constant", cval=3)
    assert_allclose(found, padded_tap(u, (0, 1), "constant", 3) ** 2 + 1)
    flux = stencil(lambda u: (u[0, 1] - u)[1, -1])
    assert flux.halo == (1, 1)
    expected = padded_tap(u, (1, 0), "wrap") - padded_tap(u, (1, -1), "wrap")
    assert_array_equal(reference.run(flux, u, boundary="wrap"), expected)


def test_a_formula_reads_and_writes_channels(device):
    image = noise(7, 23, 3)
    step = stencil(lambda u: np.stack([u[..., 2][0, 1], u[..., 0] + u[1, 0], 5], axis=-1))
    right, below = (padded_tap(image, at, "constant", 2) for at in [(0, 1), (1, 0)])
    expected = np.dstack([right[..., 2], image[..., 0] + below[..., 1], np.full((7, 23), 5)])
    assert_allclose(device.run(step, image, boundary="constant", cval=2), expected, atol=1e-6)
    product = stencil(lambda u: u[..., 0] * u)
    found = device.reduce("max", image, of=product, per_channel=True)
    assert_array_equal(found, (image[..., :1] * image).max(axis=(0, 1)))


def test_fusion_takes_the_first_formula_in_the_channel_that_the_second_reads(reference):
    first = stencil(lambda u: np.stack([u[0, 1], u + u[..., 0]], axis=-1))
    second, image = stencil(lambda u: u[..., 1] - u), noise(4, 5, 2)
    assert len(reference.source(first | second, channels=2)) == 1
    expected = reference.run(second, reference.run(first, image))
    assert_array_equal(reference.run(first | second, image), expected)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda d: stencil(lambda u: (u, u)), "must take as many arrays"),
        (lambda d: d.run(wave, noise(3, 3, 2), noise(3, 3), noise(3, 3)), "input 2 has shape"),
        (lambda d: d.run(stencil(lambda u: u[..., 2]), noise(3, 3, 2)), "has 2 channels"),
        (lambda d: d.run(stencil(lambda u: np.stack([u, 1], -1)), noise(3, 3)), "stacks 2"),
        (lambda d: stencil(lambda u: np.stack([u, u])), "axis=-1"),
        (lambda d: d.reduce("sum", *inputs(3, 3), of=wave), "one result"),
    ],
)
def test_bad_fields_and_channels_are_refused(reference, make, message):
    with pytest.raises(PipelineError, match=message):
        make(reference)
