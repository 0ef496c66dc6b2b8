"""What a back end provides. Tiling, Dask and the conversion of arrays are done by its callers.

A back end sees only float32 buffers that fit its limits, and by default is called only from the
thread that opened it. It must give the same bits for the same neighbours wherever a pixel lies in
whatever size of buffer: that is what makes a tiled result equal to the whole.

The abstract methods and `run_pass` are enough. A back end that can do several passes in one launch
overrides `run` instead, and one that can work in the caller's memory overrides `process`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Boundary, Shape, Window
from codemotion.pipeline.passes import Pass
from codemotion.pipeline.reductions import Operator, Reduction, Summary
from codemotion.pipeline.schedule import AUTOMATIC, Schedule

Pixels = NDArray[np.float32]  # (rows, columns, channels), aligned and, but for views, C-contiguous


@dataclass(frozen=True)
class Limits:
    longest_side: int  # pixels
    largest_buffer: int  # bytes
    stored_channels: tuple[int, ...] = (1, 2, 3, 4)  # for arrays of one to four channels
    default_memory: int = 2 << 30  # bytes, for a run with no `memory`
    transfer_cost: float = 8.0  # of uploading and downloading a pixel, in taps
    block_side: int = 1  # pixels are computed in squares of this side
    copies_inputs: bool = True  # `process` has read every input before it writes its result
    takes_views: bool = False  # pixels may be a window of a larger array, with gaps between rows

    def pixel_bytes(self, channels: int) -> int:
        return 4 * self.stored_channels[channels - 1]

    def holds(self, shape: Shape) -> bool:
        size = shape.rows * shape.columns * self.pixel_bytes(shape.channels)
        return max(shape.rows, shape.columns) <= self.longest_side and size <= self.largest_buffer


@dataclass(eq=False)
class Buffer:
    shape: Shape
    handle: Any  # the back end's own


class CancelledError(Exception):
    """The caller has stopped waiting."""


class Backend(ABC):
    name: str
    description: str  # the hardware or driver, for people
    limits: Limits
    is_software = True  # it runs on the processor
    runs_pairs = False
    # Whether `summarize` of host pixels may be called on any thread, even during another call.
    summarize_is_thread_safe = False

    def __init__(self) -> None:
        self.cancelled = Event()  # set from another thread
        self.buffers: set[Buffer] = set()  # all that exist
        self._pool: list[Buffer] = []

    @abstractmethod
    def allocate(self, shape: Shape) -> Any:
        """The handle of a new buffer, whose contents do not matter."""

    @abstractmethod
    def free(self, buffer: Buffer) -> None: ...

    @abstractmethod
    def upload(self, pixels: Pixels, buffer: Buffer) -> None:
        """Fills the buffer. `pixels` may be read-only, and may change once this returns."""

    @abstractmethod
    def download(self, buffer: Buffer, window: Window, pixels: Pixels) -> None:
        """Fills `pixels`, which is the size of the window."""

    @abstractmethod
    def sources(self, job: FilterJob | Reduction, channels: int) -> list[str]:
        """The program of each launch in one step."""

    def run_pass(
        self, each: Pass, inputs: Sequence[Buffer], out: Buffer, boundary: Boundary, window: Window
    ) -> None:
        """Computes at least the window. The buffers have one shape, and `out` is no input."""
        raise NotImplementedError("a back end overrides either `run_pass` or `run`")

    def close(self) -> None:
        while self.buffers:
            self.free(self.buffers.pop())
        self._pool.clear()

    def acquire(self, shape: Shape) -> Buffer:
        """A pooled buffer, or else a new one. The pool is emptied first, to keep the peak low."""
        for buffer in self._pool:
            if buffer.shape == shape:
                self._pool.remove(buffer)
                return buffer
        while self._pool:
            self.buffers.remove(unused := self._pool.pop())
            self.free(unused)
        buffer = Buffer(shape, self.allocate(shape))
        self.buffers.add(buffer)
        return buffer

    def release(self, buffer: Buffer) -> None:
        self._pool.append(buffer)

    @contextmanager
    def temporaries(self) -> Iterator[list[Buffer]]:
        """A list whose buffers return to the pool when the block ends."""
        owned: list[Buffer] = []
        try:
            yield owned
        finally:
            self._pool += owned

    def as_buffer(self, pixels: Pixels | Buffer, owned: list[Buffer]) -> Buffer:
        """A buffer with these pixels. A new one is added to `owned`."""
        if isinstance(pixels, Buffer):
            return pixels
        owned.append(self.acquire(Shape(*pixels.shape)))
        self.upload(pixels, owned[-1])
        return owned[-1]

    def run(
        self, job: FilterJob, inputs: Sequence[Buffer], region: Window, owned: list[Buffer]
    ) -> Buffer:
        """The buffer, one of `owned`, whose window `region` has the result of every step.

        The first input is overwritten only if it is one of `owned`. The budget allows for one
        buffer besides the inputs.
        """
        current, *others = inputs
        spare = None
        for each, window in job.pass_windows(current.shape, region):
            if self.cancelled.is_set():
                raise CancelledError
            if spare is None:
                owned.append(spare := self.acquire(current.shape))
            self.run_pass(each, [current, *others][: each.arrays], spare, job.boundary, window)
            current, spare = spare, current if current in owned else None
        return current

    def process(
        self, job: FilterJob, inputs: Sequence[Pixels | Buffer], region: Window, out: Pixels
    ) -> None:
        """Uploads, runs and downloads. `out` is the size of `region`, and nothing else is written.

        If the limits say `copies_inputs`, `out` may lie in the memory of an input.
        """
        with self.temporaries() as owned:
            buffers = [self.as_buffer(each, owned) for each in inputs]
            self.download(self.run(job, buffers, region, owned), region, out)

    def summarize(self, reduction: Reduction, inputs: Sequence[Pixels | Buffer]) -> Summary:
        """The filter runs as a pass, before `fold`."""
        with self.temporaries() as owned:
            buffer, *others = (self.as_buffer(each, owned) for each in inputs)
            if reduction.transform:
                job = FilterJob(reduction.passes, 1, Boundary("nearest"))
                buffer = self.run(job, [buffer, *others], Window.whole(buffer.shape), owned)
            return self.fold(reduction.operator, buffer)

    def fold(self, operator: Operator, buffer: Buffer) -> Summary:
        """Reduces each channel, repeatably. Sums of 16-bit integers are exact."""
        pixels = np.empty(buffer.shape, np.float32)
        self.download(buffer, Window.whole(buffer.shape), pixels)
        return operator.of_pixels(pixels)

    def tune(
        self, job: FilterJob | Reduction, inputs: Sequence[Pixels | Buffer], again: bool
    ) -> Schedule:
        """The fastest schedule, on a back end that has a choice."""
        return AUTOMATIC
