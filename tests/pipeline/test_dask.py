import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

from codemotion.pipeline import filters
from codemotion.pipeline.geometry import BOUNDARIES
from tests.support.pipeline import noise


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_blocks_on_threads_equal_the_whole(device, boundary):
    image, source = noise(41, 37, 3), noise(41, 37, seed=1)
    step, options = filters.jacobi(spacing=0.5), {"steps": 3, "boundary": boundary, "cval": 2}
    lazy = device.run(step, da.from_array(image, (20, 19, 2)), source, **options)
    assert isinstance(lazy, da.Array)
    result = lazy.compute(scheduler="threads", num_workers=4)
    assert_array_equal(result, device.run(step, image, source, **options), strict=True)


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_chunks_may_be_smaller_than_the_halo(reference, boundary):
    image = np.random.default_rng(0).integers(0, 256, (23, 5), dtype=np.uint8)
    options = {"steps": 2, "boundary": boundary}
    lazy = reference.run(filters.gaussian(1.5), da.from_array(image, 2), **options)
    expected = reference.run(filters.gaussian(1.5), image, **options)
    assert_array_equal(lazy.compute(), expected, strict=True)


def test_each_worker_process_opens_one_device(gl):
    def open_devices():
        from codemotion.pipeline import dask_arrays

        return list(dask_arrays._runners)

    image, options = noise(64, 64), {"steps": 3, "boundary": "wrap"}
    settings = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2}
    with LocalCluster(threads_per_worker=2, **settings) as cluster, Client(cluster) as client:
        lazy = gl.run(filters.jacobi(), da.from_array(image, 32), **options)
        expected = gl.run(filters.jacobi(), image, **options)
        for worker in client.nthreads():
            assert_array_equal(client.compute(lazy, workers=[worker]).result(), expected)
            lazy = gl.run(filters.jacobi(), da.from_array(image, 16), **options)
        assert gl.reduce("max", lazy) == expected.max()
        first, second = client.run(open_devices).values()
    assert [name for _, name in first + second] == ["gl", "gl"]
    assert first != second
