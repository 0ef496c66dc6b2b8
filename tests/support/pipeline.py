"""Devices and arrays for the pipeline's tests."""

from functools import cache

import numpy as np

from codemotion.pipeline import Device, DriverError, associative
from tests.support.driver import unavailable

LAST_NONZERO = associative(lambda a, b: np.where(b != 0, b, a), identity=0)  # not commutative


@cache
def shared_device(name):
    """One for the whole run, so that each program is compiled once."""
    try:
        return Device(name)
    except DriverError as error:
        return unavailable(str(error))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def for_each_channel(function, array):
    if array.ndim == 2:
        return function(array)
    return np.stack([function(array[..., n]) for n in range(array.shape[2])], axis=-1)


def padded_tap(array, offset, boundary, cval=0):
    """Each pixel's neighbour, by NumPy's own padding."""
    names = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect"}
    modes = [boundary] * len(offset) if isinstance(boundary, str) else boundary
    for axis, (distance, mode) in enumerate(zip(offset, modes, strict=True)):
        widths = [(abs(distance),) * 2 if n == axis else (0, 0) for n in range(array.ndim)]
        options = {"constant_values": cval} if mode == "constant" else {}
        padded = np.pad(array, widths, names.get(mode, mode), **options)
        array = padded.take(np.arange(array.shape[axis]) + abs(distance) + distance, axis)
    return array
