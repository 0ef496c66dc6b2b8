"""Holds the fields of a run that is out of core, between its sweeps."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from codemotion.pipeline.arrays import Array
from codemotion.pipeline.geometry import Shape
from codemotion.pipeline.outputs import folder_of, reserve


class ScratchFiles:
    """Unnamed temporary files, with pixels as the device holds them."""

    def __init__(self, beside: Array, shape: Shape) -> None:
        self._beside, self._shape = beside, shape
        self._files = ExitStack()
        self._in_use: list[Array] = []
        self._free: list[Array] = []

    def acquire(self, padded: Shape | None = None) -> Array:
        shape = padded or self._shape
        fitting = [n for n, each in enumerate(self._free) if each.shape == shape.with_channels]
        self._in_use.append(self._free.pop(fitting[-1]) if fitting else self._create(shape))
        return self._in_use[-1]

    def release(self, fields: Sequence[Array]) -> None:
        """Arrays that are not its own are left alone."""
        released = set(map(id, fields))
        self._free += (each for each in self._in_use if id(each) in released)
        self._in_use = [each for each in self._in_use if id(each) not in released]

    def close(self) -> None:
        """Unmaps them too, so that the system frees their pages while it writes the outputs."""
        self._in_use, self._free = [], []
        self._files.close()

    def _create(self, shape: Shape) -> Array:
        folder = folder_of(self._beside)
        file = self._files.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
        reserve(file.fileno(), shape.pixels * shape.pixel_bytes)
        return np.memmap(file, shape.dtype, "r+", shape=shape.with_channels)
