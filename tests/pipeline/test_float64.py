"""Work in float64 where a back end has it, and a warning where it has not."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from codemotion.pipeline import Schedule, filters, stencil
from tests.support.pipeline import shared_device

OFFSET = 1e9 + np.random.default_rng(0).random((30, 41))


@pytest.fixture(params=["opencl", "numpy"])
def precise(request):
    return shared_device(request.param)


def test_a_float64_result_is_computed_in_float64(precise):
    blur, options = filters.gaussian(0.8), {"steps": 2, "boundary": "constant", "cval": 1e9 + 0.1}
    expected = OFFSET
    for _ in range(2):
        expected = ndimage.gaussian_filter(expected, 0.8, mode="constant", cval=options["cval"])
    whole = precise.run(blur, OFFSET, dtype="float64", **options)
    assert_allclose(whole, expected, rtol=1e-14, strict=True)
    out = np.empty_like(OFFSET)
    assert_array_equal(precise.run(blur, OFFSET, out=out, memory=30_000, **options), whole)
    lazy = precise.run(blur, da.from_array(OFFSET, 20), dtype="float64", **options)
    assert_array_equal(lazy.compute(), whole)
    resident = precise.run(blur, precise.upload(OFFSET, dtype="float64"), **options)
    assert_array_equal(np.asarray(resident), whole, strict=True)


def test_constants_parameters_and_functions_keep_their_digits(precise):
    def formula(u, rate=0.1):
        return np.sin(u) / 3 + (u - 1e9) * (1 + 1e-10) ** 2 * rate + np.isfinite(u * 1e30 * 1e30)

    options = {"dtype": "float64", "schedule": Schedule(tile=False)}
    assert_allclose(precise.run(stencil(formula), OFFSET, **options), formula(OFFSET), rtol=1e-14)


def test_reductions_keep_what_float32_would_lose(precise):
    assert precise.reduce("argmax", OFFSET) == OFFSET.argmax()
    assert precise.reduce("sum", OFFSET, memory=9000) == pytest.approx(OFFSET.sum(), rel=1e-14)
    assert precise.reduce("sum", np.full((3, 3), 2**24 + 1, np.int32)) == 9 * (2**24 + 1)
    assert precise.reduce("max", OFFSET, dtype="float32") == 1e9


def test_a_narrower_result_on_the_device_is_rounded(reference):
    resident = reference.upload(OFFSET, dtype="float64")
    narrowed = reference.run(stencil(lambda u: u), resident, dtype="float32")
    assert reference.reduce("max", narrowed) == reference.reduce("max", reference.upload(OFFSET))
    assert reference.reduce("max", reference.upload([[-3, 2.5]], dtype="u1")) == 2


@pytest.mark.parametrize("name", ["gl", "arb", "webgpu"])
def test_other_back_ends_warn(name):
    device = shared_device(name)
    with pytest.warns(UserWarning, match=f"{name} computes in float32"):
        assert device.run(filters.jacobi(), OFFSET, dtype="float64").dtype == np.float64
    with pytest.warns(UserWarning, match="24 bits of float64"):
        device.reduce("max", OFFSET)


@pytest.mark.skipif(np.can_cast(np.longdouble, np.float64), reason="no wider float here")
def test_a_wider_result_than_float64_is_warned_of(reference):
    with pytest.warns(UserWarning, match="computes in float64"):
        reference.run(filters.jacobi(), OFFSET, dtype=np.longdouble)
