"""Every variant that the device has, at sizes that fill no vector, group or block."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from codemotion.pipeline import Device, PipelineError, Schedule, associative, filters, stencil
from codemotion.pipeline.schedule import VARIANTS
from tests.support.pipeline import LAST_NONZERO, noise, shared_device

SHAPES = [(1, 1, 1), (1, 17, 2), (3, 5, 3), (64, 64, 4), (257, 255, 1), (331, 401, 3)]


@pytest.fixture(params=VARIANTS)
def options(request, compute):
    if request.param == "subgroup" and not compute._runner.backend.caps.has_subgroups:
        pytest.skip(f"{compute.description} has no subgroup shuffles")
    schedule, repeatable = Schedule(variant=request.param), request.param != "atomic"
    return {"schedule": schedule, "repeatable": repeatable, "per_channel": True}


@pytest.mark.parametrize("name", ["sum", "min", "argmax"])
def test_variants_match_numpy(compute, options, name):
    if name == "argmax" and not options["repeatable"]:
        with pytest.raises(PipelineError, match="one atomic word"):
            compute.reduce(name, noise(2, 2), **options)
        return
    for shape in SHAPES:
        plain = noise(*shape) + (-2 if name == "argmax" else 2)  # padding with 0 would show
        images = [plain, plain.round()]
        for special, place in [(np.nan, 0), (np.nan, -1), (np.inf, plain.size // 2), (-np.inf, -1)]:
            images.append(plain.copy())
            images[-1].flat[place] = special
        for image in images:
            expected = getattr(np, name)(image.reshape(-1, shape[2]).astype(float), axis=0)
            found = compute.reduce(name, image, **options)
            assert_allclose(found, expected, rtol=1e-6 * (name == "sum"), err_msg=shape)
        if options["repeatable"]:
            assert len({compute.reduce(name, plain, **options).tobytes() for _ in range(3)}) == 1


def test_repeatable_sums_of_integers_are_exact(compute, options):
    image = np.random.default_rng(0).integers(60000, 65536, (331, 401), dtype=np.uint16)
    if options["repeatable"]:
        assert compute.reduce("sum", image, **options) == image.sum(dtype=np.int64)
    else:
        with pytest.raises(PipelineError, match="repeatable=False"):
            compute.reduce("sum", image, schedule=options["schedule"])


def test_variants_keep_the_order_or_are_refused(compute, options):
    if options["schedule"].variant in ("subgroup", "atomic"):
        with pytest.raises(PipelineError, match="not commutative"):
            compute.reduce(LAST_NONZERO, noise(2, 2), **options)
        return
    for shape in SHAPES:
        image = noise(*shape)
        image[shape[0] // 2 + 1 :] = 0
        assert_array_equal(compute.reduce(LAST_NONZERO, image, **options), image[shape[0] // 2, -1])


def test_a_fused_filter_never_sees_the_padding(compute, options):
    image, shifted = noise(3, 5, 3), stencil(lambda u: u + 10)
    found = compute.reduce("sum", image, of=shifted, **options)
    assert_allclose(found, (image + 10).sum(axis=(0, 1)), rtol=1e-6)


def log_sum_exp(a, b):
    return np.maximum(a, b) + np.log(1 + np.exp(-abs(a - b)))


def test_idle_items_leave_a_log_sum_alone(compute):
    operator = associative(log_sum_exp, identity=-1e30, commutative=True)
    found = compute.reduce(operator, np.zeros((3, 3), np.float32))
    assert found == pytest.approx(np.log(9), rel=1e-5)


def test_back_ends_agree_where_the_identity_does_not_suit_the_data(compute, reference):
    operator, image = associative(np.maximum, identity=0, commutative=True), noise(8, 8) - 3
    assert compute.reduce(operator, image) == reference.reduce(operator, image) == 0


def test_options_that_mean_nothing_are_refused(reference):
    with pytest.raises(PipelineError, match="belong to a filter"):
        reference.tune("sum", noise(2, 2), steps=3)
    with pytest.raises(PipelineError, match="fuse cannot be"):
        Schedule(fuse=np.array([1, 2]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: associative(lambda a, b: a - b, identity=0), "not associative"),
        (lambda: associative(lambda a, b: a * b, identity=0), "the identity 0"),
        (lambda: associative(lambda a, b: a + b, identity=np.nan), "identity must be"),
        (lambda: associative(lambda a: a, identity=0), "function of two values"),
        (lambda: associative(lambda a, b: a + b[0, 1], identity=0), "neighbours"),
        (
            lambda: associative(lambda a, b: a, identity=0),
            "the identity 0",
        ),
        (lambda: associative(log_sum_exp, identity=-np.inf), "gives nan .* large finite identity"),
    ],
)
def test_bad_operators_are_refused(make, message):
    with pytest.raises(PipelineError, match=message):
        make()


@pytest.mark.parametrize(
    ("arguments", "of", "message"),
    [
        (("median", noise(2, 2)), None, "unknown reduction"),
        (("sum", noise(2, 2), noise(2, 2)), None, "one array, not 2"),
        (("sum", noise(2, 2)), filters.jacobi(), "only its own pixel"),
    ],
)
def test_bad_reductions_are_refused(reference, arguments, of, message):
    with pytest.raises(PipelineError, match=message):
        reference.reduce(*arguments, of=of)


def test_a_cached_plan_keeps_the_sign_of_its_identity(compute):
    operators = [associative(lambda a, b: a + b, identity=zero) for zero in (0.0, -0.0)]
    zeros = np.full((3, 3), -0.0, np.float32)
    assert [np.signbit(compute.reduce(each, zeros)) for each in operators] == [False, True]


@pytest.mark.parametrize("use", ["close", "reduce"])
def test_a_signal_handler_can_use_the_device_in_the_midst_of_a_launch(monkeypatch, use):
    shared_device("opencl")
    ones, nested = np.ones((9, 9), np.float32), []
    with Device("opencl") as device:
        cl = device._runner.backend._cl
        enqueue = cl.enqueue_nd_range_kernel
        if not device._runner.backend.shares_memory:
            pytest.skip("a GPU's reductions do not run on the caller's thread")

        def interrupted(*args):
            monkeypatch.undo()
            nested.append(device.close() if use == "close" else device.reduce("sum", 2 * ones))
            enqueue(*args)

        monkeypatch.setattr(cl, "enqueue_nd_range_kernel", interrupted)
        assert device.reduce("sum", ones) == 81
    assert nested == [None if use == "close" else 162]


def test_a_reduction_of_more_arrays_than_a_kernel_takes_is_refused():
    with Device("opencl") as device:
        backend = device._runner.backend
        backend.caps = replace(backend.caps, max_arrays=2)
        ones = np.ones((4, 4), np.float32)
        with pytest.raises(PipelineError, match="may read 1 arrays on this device, not 2"):
            device.reduce("sum", ones, ones, of=stencil(lambda a, b: a * b))
