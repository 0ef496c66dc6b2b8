"""Each function gives NumPy's result on every back end, for special and extreme values too."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from codemotion.pipeline import associative, stencil

SPECIAL = [
    np.nan,
    np.inf,
    -np.inf,
    0.0,
    -0.0,
    1,
    -1,
    2,
    -2,
    3,
    -3,
    0.5,
    -0.5,
    2.5,
    1e-3,
    0.29,
    -7.3,
]
EXTREME = [1e20, -1e20, 1e-20]
UNARY = [np.sqrt, np.exp, np.exp2, np.log, np.log2, np.log10, np.tanh, np.sign, np.round]
UNARY += [np.floor, np.ceil, np.isfinite, np.isinf, np.isnan, lambda u: u**2.2, lambda u: u**-3]
BINARY = [np.power, np.hypot, np.arctan2]


def chooser(functions):
    """One program for them all, since compiling takes most of the time."""

    def formula(a, b, *, chosen):
        result = a
        for number, function in enumerate(functions):
            result = np.where(chosen == number, function(a, b), result)
        return result

    return stencil(formula)


def check(device, functions, values, **tolerances):
    a, b = np.meshgrid(*[np.array(values, np.float32)] * 2)
    step = chooser(functions)
    for number, function in enumerate(functions):
        with np.errstate(all="ignore"):
            expected = function(a, b).astype(np.float32)
        found = device.run(step(chosen=number), a, b)
        assert_allclose(found, expected, err_msg=f"function {number}", **tolerances)


def test_functions_of_one_value(device):
    functions = [lambda a, _, each=each: each(a) for each in UNARY]
    check(device, functions, SPECIAL + EXTREME, rtol=2e-5, atol=1e-37)


def test_functions_of_two_values(device):
    check(device, BINARY, SPECIAL + EXTREME, rtol=3e-5, atol=1e-37)


def test_a_constant_argument_may_be_zero(device):
    functions = [lambda a, _: 0.0**a, lambda a, _: np.arctan2(a, 0), lambda a, _: np.arctan2(0, a)]
    check(device, functions, SPECIAL, rtol=3e-5)


def test_remainders_of_whole_numbers_are_exact(device):
    values = [*SPECIAL[:-3], *range(-82, 1000, 41), 7, 255, 65535]
    check(device, [np.remainder, np.fmod], values, rtol=0)


def test_rounding_goes_to_the_even_neighbour(device):
    values = np.array([[0.49999997, 0.5, 1.5, 2.5, -0.5, -1.5, -0.49999997, 8388609, 1.25]], "f4")
    assert_array_equal(device.run(stencil(lambda u: round(u)), values), values.round())
    assert_allclose(device.run(stencil(lambda u: np.round(u, 1)), values), values.round(1), 1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rounding_to_tens_gives_whole_numbers(reference, dtype):
    values = np.array([123456.0, -876543.0, 1260000.0])
    for decimals in range(-6, 0):
        rounding = stencil(lambda u: np.round(u, decimals))  # noqa: B023
        assert_array_equal(reference.run(rounding, values, dtype=dtype), values.round(decimals))


@pytest.mark.parametrize("function", [np.sin, np.cos])
def test_a_huge_angle_leaves_its_neighbours_alone(device, function):
    angles = np.full((5, 32), 1e-3, np.float32)
    angles[:, 5] = 1e7, 1e20, np.inf, -np.inf, np.nan
    step = stencil(lambda u: function(u))
    found = device.run(step, angles)
    assert_array_equal(np.delete(found, 5, 1), device.run(step, angles[:1, :1])[0, 0])
    assert np.isnan(found[2:, 5]).all()
    if device.name in ("opencl", "numpy"):
        assert_allclose(found[:2, 5], function(angles[:2, 5]), atol=1e-6)


def test_a_parameter_may_be_a_whole_exponent(device):
    values = np.array([[np.nan, -2, 3]], np.float32)
    raised = stencil(lambda u, *, power=3: u**power)
    assert_allclose(device.run(raised, values), values**3, rtol=1e-5)
    assert device.reduce("sum", values[:, 1:], of=raised) == pytest.approx(19, rel=1e-5)


def test_an_operator_may_be_a_function(device):
    length = associative(np.hypot, identity=0, commutative=True)
    assert device.reduce(length, np.full((3, 3), 1e25, "f4")) == pytest.approx(3e25, rel=1e-5)


@pytest.mark.parametrize(
    "choice",
    [
        lambda a, _: np.where(a < 0, 0, a),
        lambda a, _: np.where(a < 0, 0, np.where(a > 1, 1, a)),
        lambda a, b: np.where(a <= b, a, b),
        lambda a, b: np.where(~(a < b), a, b),
        lambda a, b: np.where(a - b < 0, b, a),
        lambda a, _: np.where(2 * a < 1, 1, 2 * a),
        lambda a, _: np.where(2 * a > 1, 1, a + a),
        lambda a, b: np.where(a < b, -b, -a),
        lambda a, b: np.where(-a < -b, b, a),
        lambda a, _: np.where(a < 0, 0, a / 1),
        lambda a, _: np.where((a < 0) == 0, a, 0),
        lambda a, b: np.where(a < 0, b, a + b),
    ],
)
def test_a_choice_between_the_compared_values_keeps_nan(device, choice):
    a, b = np.meshgrid(*[np.array([np.nan, -1, 0.25, 2], np.float32)] * 2)
    assert_array_equal(device.run(stencil(choice), a, b), choice(a, b))
