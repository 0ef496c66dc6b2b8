"""A function of each tap gets a pass of its own, and the numbers stay those of NumPy."""

import numpy as np
import pytest

from codemotion.pipeline import stencil
from codemotion.pipeline.splitting import split

IMAGE = np.random.default_rng(0).uniform(0.1, 1, (9, 11)).astype(np.float32)
AROUND = [(-1, 0), (1, 0), (0, -1), (0, 1), (1, 1)]


@stencil
def curved(u, gain=0.5):
    return sum(np.tanh(gain * u[at]) * (n + 1) for n, at in enumerate(AROUND)) / 9


def shifted(image, at, boundary):
    options = (
        {"mode": "constant", "constant_values": 2} if boundary == "constant" else {"mode": "wrap"}
    )
    return np.pad(image, 1, **options)[1 + at[0] :, 1 + at[1] :][: len(image), : image.shape[1]]


@pytest.mark.parametrize("boundary", ["wrap", "constant"])
def test_the_result_is_that_of_one_pass(device, boundary):
    expected = IMAGE
    for _ in range(2):
        taps = (shifted(expected, at, boundary) for at in AROUND)
        expected = sum(np.tanh(0.7 * each) * (n + 1) for n, each in enumerate(taps)) / 9
    cval = 2 * (boundary == "constant")
    result = device.run(curved(gain=0.7), IMAGE, boundary=boundary, cval=cval, steps=2)
    np.testing.assert_allclose(result, expected, rtol=1e-4)


def test_opengl_on_a_processor_draws_two_passes_only_where_that_pays(gl):
    cheap = stencil(lambda u: np.exp(u[-1, 0]) + np.exp(u[1, 0]))
    assert len(gl.source(cheap)) == 1
    assert len(gl.source(curved)) == (2 if "llvmpipe" in repr(gl) or "softpipe" in repr(gl) else 1)


@pytest.mark.parametrize(
    ("formula", "passes"),
    [
        (lambda u: np.exp(u[-1, 0]) + np.exp(u[1, 0]), 2),
        (lambda u: np.exp(u[-1, 0]) + np.exp(u[1, 0]) + u, 1),
        (lambda u: np.exp(u[-1, 0]) + np.exp(2 * u[1, 0]), 1),
        (lambda u: np.exp(u[-1, 0] + u[1, 0]), 1),
        (lambda u, f: np.exp(f[-1, 0]) + np.exp(f[1, 0]) + u, 1),
    ],
    ids=["one function", "the field itself", "two functions", "of two taps", "of a fixed array"],
)
def test_what_can_be_split(formula, passes):
    assert len(split(stencil(formula).passes, 1)) == passes


def test_one_of_two_fields_is_split_and_the_other_kept(reference):
    both = stencil(lambda u, v: (np.exp(v[0, 1]) - np.exp(v[0, -1]) + u, u * 0.5))
    assert len(split(both.passes, 1)) == 2
    first, second = reference.run(both, IMAGE, IMAGE / 2, boundary="wrap")
    sides = [np.exp(np.roll(IMAGE / 2, n, axis=1)) for n in (-1, 1)]
    np.testing.assert_allclose(first, sides[0] - sides[1] + IMAGE, atol=1e-6)
    np.testing.assert_array_equal(second, IMAGE * 0.5)
