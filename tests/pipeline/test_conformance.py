"""Holds every filter, boundary and back end to SciPy."""

from functools import partial

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from codemotion.pipeline import associative, filters, stencil
from codemotion.pipeline.geometry import BOUNDARIES
from tests.support.pipeline import LAST_NONZERO, for_each_channel, noise

LOPSIDED = np.array([[1, 0, -2, 0.5], [3, 0.25, 0, -1], [0, 2, 1, 4]])
CORNER = np.array([[1, 1, 0], [1, 0, 0]])
CROSS = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]]) / 4
CASES = {
    "gaussian": (filters.gaussian((1.2, 0.3)), partial(ndimage.gaussian_filter, sigma=(1.2, 0.3))),
    "box": (filters.box((3, 2)), partial(ndimage.uniform_filter, size=(3, 2))),
    "convolve": (filters.convolve(LOPSIDED), partial(ndimage.convolve, weights=LOPSIDED)),
    "sobel rows": (filters.sobel(0), partial(ndimage.sobel, axis=0)),
    "sobel columns": (filters.sobel(), ndimage.sobel),
    "laplace": (filters.laplace(), ndimage.laplace),
    "median": (filters.median(), partial(ndimage.median_filter, size=3)),
    "even median": (filters.median(2), partial(ndimage.median_filter, size=2)),
    "erode": (filters.erode((2, 3)), partial(ndimage.grey_erosion, size=(2, 3))),
    "dilate": (filters.dilate((2, 3)), partial(ndimage.grey_dilation, size=(2, 3))),
    "dilate a shape": (
        filters.dilate(footprint=CORNER),
        partial(ndimage.grey_dilation, footprint=CORNER),
    ),
    "jacobi": (filters.jacobi(), partial(ndimage.convolve, weights=CROSS)),
}
SHAPES = [(1, 1), (1, 7), (6, 1), (2, 3), (37, 70)]


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("case", CASES)
def test_filter_matches_scipy(device, case, boundary):
    ours, theirs = CASES[case]
    for shape in SHAPES:
        image = noise(*shape)
        result = device.run(ours, image, boundary=boundary, cval=-2.5)
        assert result.dtype == np.float32
        assert_allclose(result, theirs(image, mode=boundary, cval=-2.5), atol=1e-5, err_msg=shape)


@pytest.mark.parametrize("boundary", ["reflect", "constant"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_channels_are_filtered_apart(device, channels, boundary):
    image = noise(9, 5, channels)
    theirs = partial(ndimage.convolve, weights=CROSS, mode=boundary, cval=3)
    result = device.run(filters.jacobi(), image, boundary=boundary, cval=3)
    assert_allclose(result, for_each_channel(theirs, image), atol=1e-6, strict=True)


@pytest.mark.parametrize(("boundary", "padding"), [("reflect", "symmetric"), ("wrap", "wrap")])
def test_a_tap_many_arrays_away_lands_on_its_pixel(device, boundary, padding):
    image = noise(3, 5)
    result = device.run(stencil(lambda u: u[-100, 37]), image, boundary=boundary)
    assert_array_equal(result, np.pad(image, 100, padding)[:3, 137:142])


@pytest.mark.parametrize("size", [(1, 1), (1, 6), (5, 5), (4, 7), (9, 9)])
def test_median_networks_select_the_middle(reference, size):
    image = noise(20, 21)
    expected = ndimage.median_filter(image, size, mode="nearest")
    assert_array_equal(reference.run(filters.median(size), image), expected)


@pytest.mark.parametrize("case", ["gaussian", "convolve", "sobel rows", "jacobi"])
def test_nan_and_infinity_pass_through_sums_as_in_scipy(device, case):
    image = noise(37, 70)
    image[3, 3], image[20, 20], image[20, 22], image[36, 50] = np.nan, np.inf, -np.inf, np.inf
    ours, theirs = CASES[case]
    assert_allclose(device.run(ours, image), theirs(image, mode="nearest"), atol=1e-5)


@pytest.mark.parametrize("case", ["median", "erode", "dilate"])
def test_ranks_keep_infinity_and_spread_nan(device, case):
    image = noise(37, 70)
    image[20:23, 20:23], image[20:23, 23:26] = np.inf, -np.inf
    ours, theirs = CASES[case]
    expected = theirs(image, mode="nearest")
    image[3, 3] = np.nan
    touched = {"median": np.s_[2:5, 2:5], "erode": np.s_[3:5, 2:5], "dilate": np.s_[2:4, 2:5]}
    expected[touched[case]] = np.nan
    assert_array_equal(device.run(ours, image), expected)


def test_the_constant_may_be_nan(device):
    result = device.run(filters.jacobi(), np.ones((3, 3)), boundary="constant", cval=np.nan)
    assert_array_equal(result, np.pad([[1.0]], 1, constant_values=np.nan))


def test_steps_repeat_a_chain_and_keep_further_inputs(device):
    state, source = noise(9, 5, 3), noise(9, 5, seed=1)
    expected = state
    for _ in range(3):
        mean = for_each_channel(partial(ndimage.convolve, weights=CROSS, mode="reflect"), expected)
        expected = np.abs(mean - 0.25 * 0.5**2 * source[..., None])
    chain = filters.jacobi(spacing=0.5) | stencil(lambda u: abs(u))
    result = device.run(chain, state, source, steps=3, boundary="reflect")
    assert_allclose(result, expected, atol=1e-6)


FORMULAS = {
    "arithmetic": lambda a, b: (a - b) / (2 + b * b) + a**3 - (2 + a) ** -2 + (a + 65536) / 65536,
    "rounding": lambda a, b: np.floor(4 * a) - 3 * np.ceil(4 * b) + np.clip(a, -0.5, b + 1),
    "logic": lambda a, b: np.where((a < b) & ~(a >= 0.5) | (a == b) | np.isnan(b), a != b, b),
    "curves": lambda a, b: np.hypot(a, b) + np.exp(a) * np.log(2 + b) + np.sin(a) * np.cos(3 * b),
    "powers": lambda a, b: np.exp2(a) + np.log2(2 + b) + (2 + a) ** b + (1 + a) ** 0.5,
    "extremes": lambda a, b: np.minimum(a, b) + 2 * np.maximum(a, 0) + np.where(b, 0, 1 / b),
    "nan is dropped": lambda a, b: np.fmin(a, b) + 2 * np.fmax(b, a) + np.where(b > 0, b, 1),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_means_what_it_does_in_numpy(device, name):
    a, b = noise(9, 5, 4), noise(9, 5, 4, seed=1)
    b[0], b[1] = a[0], np.nan if name in ("logic", "extremes", "nan is dropped") else 0
    with np.errstate(all="ignore"):
        expected = FORMULAS[name](a, b)
    assert_allclose(device.run(stencil(FORMULAS[name]), a, b), expected, atol=2e-5)


@pytest.mark.parametrize("reduction", ["sum", "min", "max", "mean"])
def test_reductions_match_numpy(device, reduction):
    for shape in [(1, 1), (1, 19), (5, 1), (16, 16), (67, 259), (19, 35, 3)]:
        image = noise(*shape) + (-2 if reduction == "max" else 2)  # padding with 0 would show
        expected = getattr(np, reduction)(np.atleast_3d(image).astype(float), axis=(0, 1))
        assert_allclose(device.reduce(reduction, image, per_channel=True), expected, rtol=1e-6)
        total = device.reduce(reduction, image)
        assert total == pytest.approx(getattr(np, reduction)(expected), rel=1e-6)
        assert total == device.reduce(reduction, image)
        assert device.reduce(reduction, image, memory=20_000) == pytest.approx(total, rel=1e-6)


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_reductions_pass_nan_and_infinity_on(device, special):
    for place in [(0, 0), (30, 101), (66, 258)]:
        image = np.ones((67, 259), np.float32)
        image[place] = special
        for name in ("sum", "min", "max"):
            assert_array_equal(device.reduce(name, image), getattr(np, name)(image))


def test_integer_sums_are_exact(device):
    image = np.random.default_rng(0).integers(60000, 65536, (67, 259), dtype=np.uint16)
    assert device.reduce("sum", image) == image.sum(dtype=np.int64)


def every_way(device, image):
    """In core, in tiles of whole rows and of parts of rows, on the device, and in Dask's blocks."""
    yield image, {}
    yield image, {"memory": 40_000}
    yield image, {"memory": 3000}
    yield device.upload(image), {}
    yield da.from_array(image, (8, 40, 2)), {}


@pytest.mark.parametrize("name", ["argmin", "argmax"])
def test_places_are_numpys_with_ties_infinity_and_nan(device, name):
    ties = (noise(11, 71, 3) * 40).round()
    with_nan = ties.copy()
    with_nan[9, 3, 1] = with_nan[8, 66, 1] = with_nan[10, 70, 2] = np.nan
    for image in (
        ties,
        with_nan,
        np.full((2, 3, 3), np.inf, "f4"),
        np.full((1, 1, 3), -np.inf, "f4"),
    ):
        expected = getattr(np, name)(image.reshape(-1, 3), axis=0)
        for array, options in every_way(device, image):
            found = device.reduce(name, array, per_channel=True, **options)
            assert_array_equal(found, expected, strict=True)
        assert device.reduce(name, image) == getattr(np, name)(image)
    large = noise(200, 201, 3)
    large[190, 7, 1], large[191, 8, 2] = -2, 2
    assert device.reduce(name, large) == getattr(np, name)(large)


def test_an_operator_sees_pixels_in_order(device):
    image = noise(11, 71, 3)
    image[(image < 0.7) | (np.arange(71) > 45)[:, None] & (np.arange(11) > 8)[:, None, None]] = 0
    expected = [each[each != 0][-1] for each in image.reshape(-1, 3).T]
    for array, options in every_way(device, image):
        assert_array_equal(
            device.reduce(LAST_NONZERO, array, per_channel=True, **options), expected
        )


def test_an_operator_may_be_commutative(device):
    image = noise(23, 19, 2) / 50 + 1
    product = associative(lambda a, b: a * b, identity=1, commutative=True)
    assert device.reduce(product, image) == pytest.approx(image.prod(dtype=float), rel=1e-4)


def test_a_pointwise_filter_feeds_a_reduction(device):
    image, mean = noise(11, 71, 3), noise(11, 71, seed=1)
    error = stencil(lambda a, b: a - b) | stencil(lambda u, bias=1.0: u * u + bias)(bias=3)
    expected = ((image - mean[..., None]).astype(float) ** 2 + 3).mean()
    for array, options in every_way(device, image):
        assert device.reduce("mean", array, mean, of=error, **options) == pytest.approx(expected)
