"""What a back end provides. Tiling, Dask and the conversion of arrays all stay above this.

A back end sees only float32 buffers that fit its limits, and by default is called only from the
thread that opened it. It must give the same bits for the same neighbours wherever a pixel lies in
whatever size of buffer: that is what makes a tiled result equal to the whole.

The abstract methods are enough. A back end that can do several passes in one launch overrides
`run`, and one that can work in the caller's memory overrides `process`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codemotion.pipeline.passes import Pass
from codemotion.pipeline.reductions import Reduction, Summary
from codemotion.pipeline.schedule import AUTOMATIC, Schedule
from codemotion.pipeline.work import Boundary, Shape, Window, Work

Pixels = NDArray[np.float32]  # (rows, columns, channels), aligned and, but for views, C-contiguous
# How partial results combine. Each passes a NaN on.
REDUCTIONS: dict[str, Any] = {"sum": np.add, "min": np.minimum, "max": np.maximum}


@dataclass(frozen=True)
class Limits:
    longest_side: int  # pixels
    largest_buffer: int  # bytes
    stored_channels: tuple[int, ...] = (1, 2, 3, 4)  # for arrays of one to four
    default_memory: int = 2 << 30  # the budget of a run that names none
    transfer_cost: float = 8.0  # of a pixel's way in and out, in taps
    grain: int = 1  # it works fastest in whole squares of this side
    copies_inputs: bool = True  # `process` has read them all before it writes its result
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
    # Whether `summarize` of the host's pixels may run on any thread, in the midst of other calls.
    summarizes_anywhere = False

    def __init__(self) -> None:
        self.cancelled = Event()  # set from another thread
        self.buffers: set[Buffer] = set()  # all that exist
        self._spare: list[Buffer] = []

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
    def run_pass(
        self, each: Pass, inputs: Sequence[Buffer], out: Buffer, boundary: Boundary, window: Window
    ) -> None:
        """Computes at least the window. The buffers have one shape, and `out` is no input."""

    @abstractmethod
    def reduce(self, reduction: str, buffer: Buffer) -> NDArray[np.float64]:
        """One of `REDUCTIONS` for each channel, repeatably. Sums of 16-bit integers are exact."""

    @abstractmethod
    def source(self, each: Pass) -> str:
        """The program that runs the pass."""

    def close(self) -> None:
        while self.buffers:
            self.free(self.buffers.pop())
        self._spare.clear()

    def take(self, shape: Shape) -> Buffer:
        """A spare buffer. If none fits, all are freed first, so the spares never raise the peak."""
        for buffer in self._spare:
            if buffer.shape == shape:
                self._spare.remove(buffer)
                return buffer
        self.free_spares()
        buffer = Buffer(shape, self.allocate(shape))
        self.buffers.add(buffer)
        return buffer

    def give_back(self, buffer: Buffer) -> None:
        self._spare.append(buffer)

    def free_spares(self) -> None:
        while self._spare:
            buffer = self._spare.pop()
            self.buffers.remove(buffer)
            self.free(buffer)

    @contextmanager
    def borrowing(self) -> Iterator[list[Buffer]]:
        """A list whose buffers are given back at the end, whatever happens."""
        held: list[Buffer] = []
        try:
            yield held
        finally:
            self._spare += held

    def place(self, pixels: Pixels | Buffer, held: list[Buffer]) -> Buffer:
        """A buffer with these pixels. A new one joins `held`."""
        if isinstance(pixels, Buffer):
            return pixels
        held.append(self.take(Shape(*pixels.shape)))
        self.upload(pixels, held[-1])
        return held[-1]

    def run(self, work: Work, inputs: Sequence[Buffer], keep: Window, held: list[Buffer]) -> Buffer:
        """The buffer, one of `held`, whose window `keep` has the result of every step.

        The first input is overwritten only if it is one of `held`. The budget allows for one
        buffer besides the inputs.
        """
        current, *others = inputs
        spare = None
        for each, window in work.launches(current.shape, keep):
            if self.cancelled.is_set():
                raise CancelledError
            if spare is None:
                held.append(spare := self.take(current.shape))
            self.run_pass(each, [current, *others][: each.arrays], spare, work.boundary, window)
            current, spare = spare, current if current in held else None
        return current

    def process(
        self, work: Work, inputs: Sequence[Pixels | Buffer], keep: Window, out: Pixels
    ) -> None:
        """From the host to the host. `out` is the size of `keep`, and nothing else is written.

        If the limits say `copies_inputs`, `out` may lie in the memory of an input.
        """
        with self.borrowing() as held:
            buffers = [self.place(each, held) for each in inputs]
            self.download(self.run(work, buffers, keep, held), keep, out)

    def summarize(self, reduction: Reduction, inputs: Sequence[Pixels | Buffer]) -> Summary:
        """The filter runs as a pass, and the host folds what `reduce` does not know."""
        operator = reduction.operator
        with self.borrowing() as held:
            buffer, *others = (self.place(each, held) for each in inputs)
            whole = Window.whole(buffer.shape)
            if reduction.before:
                work = Work((reduction.before,), 1, Boundary("nearest"))
                buffer = self.run(work, [buffer, *others], whole, held)
            if operator.ufunc:
                return self.reduce(operator.name, buffer)[None]
            self.download(buffer, whole, pixels := np.empty(buffer.shape, np.float32))
        return operator.of_pixels(pixels)

    def sources(self, job: Work | Reduction, channels: int) -> list[str]:
        """The program of each launch in one step."""
        passes = job.passes if isinstance(job, Work) else filter(None, [job.before])
        return [self.source(each) for each in passes]

    def tune(
        self, job: Work | Reduction, inputs: Sequence[Pixels | Buffer], again: bool
    ) -> Schedule:
        """The fastest schedule, on a back end that has knobs."""
        return AUTOMATIC


def reduce_on_host(reduction: str, pixels: NDArray[Any]) -> NDArray[np.float64]:
    """For each channel, which is the last axis."""
    combine = REDUCTIONS[reduction].reduce
    with np.errstate(invalid="ignore"):
        channels = (pixels[..., channel] for channel in range(pixels.shape[-1]))
        return np.array([combine(each, axis=None, dtype=np.float64) for each in channels])
