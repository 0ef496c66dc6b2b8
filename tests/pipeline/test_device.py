import gc
import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_allclose, assert_array_equal

from codemotion.pipeline import Device, DeviceArray, PipelineError, filters, stencil
from codemotion.pipeline.backends.opengl import programs
from tests.support.pipeline import noise, shared_device

JACOBI = filters.jacobi()
SCALE = stencil(lambda u, gain=1.0, bias=0.0: gain * u + bias)


@pytest.mark.parametrize("formula", [lambda u: u & 4, lambda u: u | u[0, 1], lambda u: ~u])
def test_bit_operators_warn_unless_they_act_on_truth_values(formula):
    with pytest.warns(RuntimeWarning, match="not on the bits"):
        stencil(formula)


@pytest.mark.filterwarnings("error")
def test_bit_operators_combine_comparisons_quietly(reference):
    band = stencil(lambda u: ~(u < 1) & (u < 3) | np.logical_not(u))
    assert_array_equal(reference.run(band, np.float32([[0, 0.5, 2, 4]])), [[1, 0, 1, 0]])


def test_any_strides_give_the_same_result(device):
    image = noise(12, 14, 4)
    image.flags.writeable = False
    unaligned = np.frombuffer(b" " + image.tobytes(), np.float32, offset=1).reshape(image.shape)
    views = [image, image[::-1, ::-2], image.transpose(1, 0, 2), image[..., 2], image[..., ::-1]]
    views += [np.asfortranarray(image), np.broadcast_to(image[:1], image.shape), unaligned]
    for view in [*views, image.astype(">f4")]:
        expected = device.run(JACOBI, np.array(view, np.float32, order="C"))
        assert_array_equal(device.run(JACOBI, view), expected, strict=True)
    out = np.zeros((12, 28, 4), np.float32)
    device.run(JACOBI, image, out=out[::-1, ::2])
    assert_array_equal(out[::-1, ::2], device.run(JACOBI, image))
    assert not out[:, 1::2].any()


def test_integers_keep_their_scale_and_are_rounded_and_clamped(device):
    values = np.array([[0, 2, 3, 5, 7, 255]])
    result = device.run(SCALE(gain=1.5, bias=-2), values.astype(np.uint8))
    assert_array_equal(result, np.array([[0, 1, 2, 6, 8, 255]], np.uint8), strict=True)
    result = device.run(SCALE(gain=300), values.astype(np.uint16))
    assert_array_equal(result, np.array([[0, 600, 900, 1500, 2100, 65535]], np.uint16), strict=True)
    assert_array_equal(device.run(SCALE(gain=-1), values.astype(np.uint8), dtype="f4"), -values)
    assert device.run(SCALE, [[np.nan, np.inf, -np.inf]], dtype="u1").tolist() == [[0, 255, 0]]


@pytest.mark.parametrize(
    ("given", "result"), [("f2", "f2"), ("f8", "f4"), ("i2", "f4"), ("?", "f4")]
)
def test_result_types(reference, given, result):
    found = reference.run(SCALE(gain=-2.5), np.ones((2, 2), given))
    assert_array_equal(found, np.full((2, 2), -2.5, result), strict=True)


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ([np.zeros((0, 3))], {}, "empty"),
        ([np.zeros((3, 3, 0))], {}, "empty"),
        ([np.zeros(3)], {}, r"must be \(rows, columns\)"),
        ([np.zeros((3, 8, 8))], {}, "1 to 4 channels"),
        ([np.zeros((2, 2), complex)], {}, "real numbers"),
        (["photo.png"], {}, "real numbers"),
        ([[[1, 2], [3]]], {}, "not an array"),
        ([np.ma.zeros((2, 2))], {}, "masked"),
        ([], {}, "takes 1 array, not 0"),
        ([noise(2, 2)], {"steps": 0}, "steps must be"),
        ([noise(2, 2)], {"boundary": "periodic"}, "unknown boundary"),
        ([noise(2, 2)], {"cval": "1"}, "cval must be"),
        ([noise(2, 2)], {"memory": "lots"}, "such as '512MiB'"),
        ([noise(2, 2)], {"dtype": "i4"}, "uint8, uint16 or a float"),
        ([noise(2, 2)], {"out": noise(2, 3)}, r"of shape \(2, 2\)"),
        ([noise(2, 2)], {"out": np.broadcast_to(0.0, (2, 2))}, "read-only"),
    ],
)
def test_bad_runs_are_refused(reference, arrays, options, message):
    with pytest.raises(PipelineError, match=message):
        reference.run(JACOBI, *arrays, **options)


@pytest.mark.parametrize("strides", [(0, 4), (16, 0), (4, 4), (12, 8), (16, 2)])
def test_an_out_whose_elements_overlap_is_refused(reference, strides):
    out = as_strided(np.zeros(64, "f4"), (3, 4), strides)
    with pytest.raises(PipelineError, match="elements of out share their storage"):
        reference.run(JACOBI, noise(3, 4), out=out)


@pytest.mark.parametrize("strides", [(4, 12), (32, 8), (8, 12)])
def test_an_out_whose_rows_only_interleave_is_filled(reference, strides):
    out, image = as_strided(np.zeros(64, "f4"), (3, 4), strides), noise(3, 4)
    reference.run(JACOBI, image, out=out)
    assert_array_equal(out, reference.run(JACOBI, image))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: stencil(lambda u: max(u, 0)), "cannot branch"),
        (lambda: stencil(lambda u: math.sqrt(u)), "use np.sqrt"),
        (lambda: stencil(lambda u: np.sinh(u)), "cannot use np.sinh"),
        (lambda: stencil(lambda u: np.round(u, 1, out=u)), "cannot use np.round"),
        (lambda: stencil(lambda u: np.stack([u], -1, dtype="f4")), "cannot use np.stack"),
        (lambda: stencil(lambda u: u[0.5, 0]), "fixed whole numbers"),
        (lambda: stencil(lambda u: u / 0), "divides by zero"),
        (lambda: stencil(lambda u: u + math.inf), "finite"),
        (lambda: stencil(lambda u: None), "return one value"),
        (lambda: SCALE(gian=2), "no parameter 'gian'; it has bias, gain"),
        (lambda: SCALE(gain=math.nan), "finite"),
        (lambda: filters.gaussian(-1), "negative"),
        (lambda: filters.gaussian(1e30), "one pass may read 1024"),
        (lambda: filters.median(10), "may cover 81"),
        (lambda: filters.box((1, 2, 3), ndim=2), "one each for rows and columns"),
        (lambda: filters.convolve([1, 2, 1], ndim=2), "with 2 axes"),
        (lambda: filters.sobel(2), "axis"),
        (lambda: Device("vulkan"), "unknown back end"),
    ],
)
def test_bad_filters_are_refused(make, message):
    with pytest.raises(PipelineError, match=message):
        make()


def test_a_parameter_with_no_default_must_be_given(reference):
    with pytest.raises(PipelineError, match="call it with rate="):
        reference.run(stencil(lambda u, *, rate: u * rate), noise(2, 2))


def test_the_halo_follows_from_the_offsets_and_survives_pickling():
    chain = stencil(lambda u, f: u[-2, 0] + f[1, 3]) | filters.gaussian(2)
    assert (chain.halo, chain.arrays) == ((10, 11), 2)
    assert pickle.loads(pickle.dumps(chain)) == chain


@pytest.mark.parametrize(("boundary", "passes"), [("nearest", 1), ("constant", 2)])
def test_pointwise_steps_fuse_without_changing_the_result(reference, boundary, passes):
    parts = [SCALE(gain=2, bias=1), JACOBI, SCALE(gain=3), stencil(lambda u: u * u)]
    chain = parts[0] | parts[1] | parts[2] | parts[3]
    assert len(reference.source(chain, boundary=boundary)) == passes
    expected = image = noise(5, 6)
    for part in parts:
        expected = reference.run(part, expected, boundary=boundary)
    assert_array_equal(reference.run(chain, image, boundary=boundary), expected)


@pytest.mark.parametrize("name", ["gl", "arb"])
def test_new_values_and_sizes_need_no_new_program(name, monkeypatch):
    device = shared_device(name)
    step = stencil(lambda u, gain=1.0: u[0, 1] * (gain * gain + 1))
    device.run(step, noise(3, 3))
    compiled = set(device._runner.backend.programs)
    monkeypatch.setattr(programs, "optimize", None)
    for size in (2, 5):
        image = noise(size, size)
        result = device.run(step(gain=size), image, boundary="wrap")
        assert_allclose(result, np.roll(image, -1, 1) * (size * size + 1), rtol=1e-6)
    assert set(device._runner.backend.programs) == compiled


def test_arrays_can_stay_on_the_device(device, monkeypatch):
    image, source = noise(9, 5), noise(9, 5, seed=1)
    step = filters.jacobi(spacing=2)
    first, resident_source = device.upload(image), device.upload(source)
    with monkeypatch.context() as patch:
        for transfer in ("upload", "download"):
            patch.setattr(device._runner.backend, transfer, None)
        last = device.run(step, device.run(step, first, resident_source), resident_source, steps=3)
    assert isinstance(last, DeviceArray)
    assert_array_equal(np.asarray(last), device.run(step, image, source, steps=4))
    assert_array_equal(np.asarray(first), image)
    assert device.reduce("max", first) == image.max()


@pytest.mark.parametrize("dtype", ["u1", "u2", "f2"])
def test_a_result_on_the_device_holds_what_its_type_can(device, dtype):
    image = np.random.default_rng(0).integers(0, 256, (9, 11)).astype(dtype)
    step = stencil(lambda u: (u - u[0, 1]) * 300.5 + np.where(u == 7, np.log(-u), 0))
    resident, expected = device.run(step, device.upload(image)), device.run(step, image)
    assert_array_equal(np.asarray(resident), expected, strict=True)
    for name in ("min", "max", "sum"):
        assert_array_equal(device.reduce(name, resident), device.reduce(name, expected))
    assert_array_equal(np.asarray(device.run(JACOBI, resident)), device.run(JACOBI, expected))


def test_a_constant_that_no_boundary_reads_is_warned_of(reference):
    with pytest.warns(UserWarning, match="cval=5 has no effect"):
        reference.run(JACOBI, noise(2, 2), cval=5)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_closing_a_device_frees_its_context():
    shared_device("gl")
    script = """
import numpy as np
from codemotion.pipeline import Device, filters
for _ in range(12):
    with Device("gl") as device:
        device.run(filters.jacobi(), np.ones((9, 9), np.float32))
    print(open("/proc/self/status").read().split("RssAnon:")[1].split()[0])
"""
    kibibytes = list(map(int, subprocess.check_output([sys.executable, "-c", script]).split()))
    assert np.median(np.diff(kibibytes)) < 1024


def test_threads_can_run_and_reduce_at_once(device):
    def total(gain):
        return device.reduce("sum", device.run(SCALE(gain=gain), np.ones((gain, 3), np.float32)))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(1, 30))) == [3 * n * n for n in range(1, 30)]


def test_a_cached_pass_keeps_the_sign_of_a_zero(device):
    divided, ones = stencil(lambda u, by=1.0: u / by), np.ones((2, 2), np.float32)
    for zero, expected in ((0.0, np.inf), (-0.0, -np.inf)):
        assert_array_equal(device.run(divided(by=zero), ones), expected)
        assert device.reduce("max", ones, of=divided(by=zero)) == expected
        outside = device.run(stencil(lambda u: 1 / u[0, 2]), ones, boundary="constant", cval=zero)
        assert_array_equal(outside, expected)


def test_threads_can_share_a_device(device):
    def scaled(gain):
        return device.run(SCALE(gain=gain), np.ones((gain, 3), np.float32))

    with ThreadPoolExecutor(4) as pool:
        assert [each.sum() for each in pool.map(scaled, range(1, 30))] == [
            3 * n * n for n in range(1, 30)
        ]


@pytest.mark.parametrize("name", ["gl", "arb"])
def test_a_thousand_runs_leak_nothing(name):
    with Device(name) as device:
        thread, gl = device._runner.thread, device._runner.backend._gl

        def objects():
            """As the driver counts them. Mesa hands out names in order, so a leak would be here."""
            kinds = (gl.glIsTexture, gl.glIsFramebuffer, gl.glIsProgram, gl.glIsBuffer, gl.glIsList)
            return [sum(map(bool, map(exists, range(1, 4000)))) for exists in kinds]

        counts = []
        for runs in (10, 1000):
            for run in range(runs):
                image = np.ones((2 + run % 5, 3), np.float32)
                device.run(JACOBI, device.upload(image) if run % 2 else image, steps=2)
            counts.append(thread.call(objects))
        assert counts[0] == counts[1]
        assert counts[0][0] == len(thread.backend.buffers) <= 3
    assert not thread.backend.buffers
    assert not thread.backend.programs
    with pytest.raises(PipelineError, match="closed"):
        device.run(JACOBI, image)


def test_a_forgotten_device_is_freed():
    device = Device("numpy")
    device.run(JACOBI, noise(3, 3))
    thread = device._runner.thread
    del device
    gc.collect()
    assert not thread.backend.buffers


def test_the_default_needs_no_opengl():
    script = """
import sys
sys.modules["moderngl"] = sys.modules["pyopencl"] = sys.modules["wgpu"] = None
from codemotion.pipeline import Device, DriverError
print(Device().name)
try:
    Device("gl")
except DriverError as error:
    print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.startswith("numpy\n")
    assert "[gl]" in printed
