"""What a back end provides. Tiling, Dask and the conversion of arrays are done by its callers.

A back end sees only buffers of floats that fit its limits, and by default is called only from the
thread that opened it. It must give the same bits for the same neighbours wherever a pixel lies in
whatever size of buffer: that is what makes a tiled result equal to the whole.

The abstract methods and `run_pass` are enough. A back end that can do several passes in one launch
overrides `updates` instead, and one that can work in the caller's memory overrides `process`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from threading import Event
from typing import Any, NamedTuple

from numpy.typing import NDArray

from codemotion.pipeline.backends.rotation import rotate
from codemotion.pipeline.filter_job import FilterJob, copying_job
from codemotion.pipeline.geometry import Boundary, Shape, Window
from codemotion.pipeline.passes import Pass
from codemotion.pipeline.reductions import Reduction, Summary
from codemotion.pipeline.schedule import AUTOMATIC, Schedule

Pixels = NDArray[Any]  # the axes and then the channels; aligned and, but for views, C-contiguous


class Views(Enum):
    """The parts of a larger array that a back end can read and write as its pixels."""

    NONE = auto()
    SLABS = auto()  # those with no gaps
    WINDOWS = auto()


@dataclass(frozen=True)
class Limits:
    side: int  # the most pixels along an axis
    largest_buffer: int  # bytes
    volume_side: int | None = None  # if it is less
    stored_channels: tuple[int, ...] = (1, 2, 3, 4)  # for arrays of one to four channels
    default_memory: int = 2 << 30  # bytes, for a run with no `memory`
    transfer_cost: float = 8.0  # of uploading and downloading a pixel, in taps
    block_side: int = 1  # pixels are computed in squares of this side
    copies_inputs: bool = True  # `process` has read every input before it writes a result
    views: Views = Views.NONE

    def longest_side(self, ndim: int) -> int:
        return self.volume_side if ndim == 3 and self.volume_side else self.side

    def pixel_bytes(self, shape: Shape) -> int:
        return shape.dtype.itemsize * self.stored_channels[shape.channels - 1]

    def holds(self, shape: Shape) -> bool:
        is_small = shape.pixels * self.pixel_bytes(shape) <= self.largest_buffer
        return is_small and max(shape.sides) <= self.longest_side(len(shape.sides))


@dataclass(eq=False)
class Buffer:
    shape: Shape
    handle: Any  # the back end's own


class FieldUpdate(NamedTuple):
    """Work that replaces the first `fields` arrays."""

    fields: int
    moves: Mapping[int, int]  # fields that just take over another array's buffer
    compute: Callable[[Sequence[Buffer], Mapping[int, Buffer]], None]  # the others, from the arrays
    overwritable: tuple[int, ...] = ()  # fields whose buffers may take a result, to save traffic


class Roles(NamedTuple):
    """What some arrays hold, by their numbers."""

    inputs: tuple[int, ...]  # of the job: its fields as they stand, and then the others
    writable: range


class CancelledError(Exception):
    """The caller has stopped waiting."""


class Backend(ABC):
    name: str
    description: str  # the hardware or driver, for people
    limits: Limits
    is_software = True  # it runs on the processor
    runs_pairs = False
    has_float64 = False
    # The exponentials that a pixel must be spared, on a processor, for a further pass to pay.
    # 0 if `python -m bench.split_formulas` has not measured it, and then nothing is split.
    least_split_saving = 0

    def __init__(self) -> None:
        self.cancelled = Event()  # set from another thread
        self.buffers: set[Buffer] = set()  # all that exist
        self._pool: list[Buffer] = []

    def prepared(self, job: FilterJob) -> FilterJob:
        """No GPU has been measured, and there a pass costs more and a function less."""
        is_measured = self.is_software and self.least_split_saving
        return job.split(self.least_split_saving) if is_measured else job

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
        self,
        each: Pass,
        boundary: Boundary,
        window: Window,
        inputs: Sequence[Buffer],
        outs: Mapping[int, Buffer],
    ) -> None:
        """Computes at least the window of these fields. All buffers have one shape."""
        raise NotImplementedError("a back end overrides either `run_pass` or `updates`")

    def updates(self, job: FilterJob, shape: Shape, region: Window) -> Iterator[FieldUpdate]:
        for each, window in job.pass_windows(shape, region):
            yield FieldUpdate(
                each.fields, each.moves, partial(self.run_pass, each, job.boundary, window)
            )

    def may_summarize_on_any_thread(self, reduction: Reduction) -> bool:
        """For pixels on the host, and even during another call."""
        return False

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
        owned.append(self.acquire(Shape.of(pixels)))
        self.upload(pixels, owned[-1])
        return owned[-1]

    def run(
        self,
        job: FilterJob,
        inputs: Sequence[Buffer],
        region: Window,
        owned: list[Buffer],
        final_buffer: Callable[[int], Buffer] | None = None,
    ) -> list[Buffer]:
        """For each field, a buffer whose window `region` has the result of every step.

        A field that only moved may be in an input's buffer. The budget allows for one more buffer
        for each field. The last two arguments are those of `rotate`.
        """
        state, shape = list(inputs), inputs[0].shape
        if job.field_rows:  # the first input may be padded
            shape = shape.with_rows(region.size[1])

        def new_buffer() -> Buffer:
            return self.acquire(shape.with_rows(job.field_rows))

        updates = self.updates(job, shape, region)
        for update, outs in rotate(updates, state, owned, new_buffer, final_buffer):
            if self.cancelled.is_set():
                raise CancelledError
            update.compute(state, outs)
        return state[: job.fields]

    def run_to_new_buffers(self, job: FilterJob, inputs: Sequence[Buffer]) -> list[Buffer]:
        """The fields, each in a buffer of its own that the caller must release."""
        whole = Window.whole(inputs[0].shape)
        with self.temporaries() as owned:
            fields = self.run(job, inputs, whole, owned)
            self._pool += (each for each in owned if each not in fields)
            owned[:] = (each for each in owned if each in fields)
            for number, field in enumerate(fields):
                if field not in owned or field in fields[:number]:
                    (fields[number],) = self.run(copying_job(job.layout), [field], whole, owned)
            owned.clear()
            return fields

    def process(
        self,
        job: FilterJob,
        inputs: Sequence[Pixels | Buffer],
        region: Window,
        outs: Sequence[Pixels],
    ) -> None:
        """Uploads, runs and downloads. `outs` are the size of `region`; nothing else is written.

        If the limits say `copies_inputs`, they may lie in the memory of the inputs.
        """
        with self.temporaries() as owned:
            buffers = [self.as_buffer(each, owned) for each in inputs]
            for field, out in zip(self.run(job, buffers, region, owned), outs, strict=True):
                self.download(field, region, out)

    def process_in_place(
        self, job: FilterJob, arrays: Sequence[Pixels], roles: Roles, regions: tuple[Window, ...]
    ) -> Roles:
        """Takes each region through the job, with no other buffers, and gives the new roles."""
        raise NotImplementedError("only a back end that takes `Views.SLABS` is asked for this")

    def summarize(self, reduction: Reduction, inputs: Sequence[Pixels | Buffer]) -> Summary:
        """The filter runs as a pass, before `fold`."""
        with self.temporaries() as owned:
            buffers = [self.as_buffer(each, owned) for each in inputs]
            if reduction.transform:
                whole = Window.whole(buffers[0].shape)
                buffers = self.run(reduction.transform_job, buffers, whole, owned)
            return self.fold(reduction, buffers[0])

    def fold(self, reduction: Reduction, buffer: Buffer) -> Summary:
        """Reduces each channel as it is, repeatably. Sums of 16-bit integers are exact."""
        self.download(buffer, Window.whole(buffer.shape), pixels := buffer.shape.empty())
        return reduction.operator.of_pixels(pixels)

    def tune(
        self, job: FilterJob | Reduction, inputs: Sequence[Pixels | Buffer], again: bool
    ) -> Schedule:
        """The fastest schedule, on a back end that has a choice."""
        return AUTOMATIC
