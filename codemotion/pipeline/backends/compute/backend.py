"""The part of the compute back ends that is the same for OpenCL and WebGPU."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from itertools import chain, pairwise
from typing import Any

import numpy as np

from codemotion.gl import DriverError
from codemotion.pipeline.backends.base import Backend, Buffer, CancelledError, Pixels
from codemotion.pipeline.backends.compute import tuning
from codemotion.pipeline.backends.compute.capabilities import Capabilities
from codemotion.pipeline.backends.compute.emitter import Launch
from codemotion.pipeline.backends.compute.filter_launches import LaunchPlanner
from codemotion.pipeline.backends.compute.reduction_launches import (
    ReductionLaunch,
    plan_launch,
    resolve_schedule,
    usable_variants,
)
from codemotion.pipeline.backends.compute.syntax import KernelSignature, Syntax
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.filter_job import FilterJob
from codemotion.pipeline.geometry import Shape, Window
from codemotion.pipeline.passes import require_formula
from codemotion.pipeline.reductions import Reduction, Summary
from codemotion.pipeline.schedule import Schedule

LONGEST_SIDE, LARGEST_BUFFER = 1 << 27, 1 << 31  # kernels count floats in 32 bits
_CACHED_PROGRAMS = 128
_QUEUED_LAUNCHES = 8  # the most in the queue at once, so that Ctrl-C takes effect soon

Inputs = Sequence[Pixels | Buffer]


class ComputeBackend(Backend):
    syntax: type[Syntax]
    shares_memory = False  # whether `host_buffer` costs no copy

    def __init__(self, caps: Capabilities, driver: str) -> None:
        super().__init__()
        self.caps = caps
        self._cache = tuning.ScheduleCache(f"{self.name}: {self.description}; {driver}", caps)
        self._program = lru_cache(_CACHED_PROGRAMS)(self.compile)
        self._reduction_launch = lru_cache(_CACHED_PROGRAMS)(self._plan_reduction)

    @abstractmethod
    def compile(self, source: str, signature: KernelSignature) -> Any: ...

    @abstractmethod
    def enqueue(self, program: Any, launch: Launch, handles: Sequence[Any]) -> None:
        """`handles` are the inputs and then the output."""

    @abstractmethod
    def finish(self) -> None:
        """Waits for all that is queued."""

    @contextmanager
    def host_buffer(self, pixels: Pixels, is_output: bool) -> Iterator[Buffer]:
        """A buffer that holds `pixels`. If it `is_output`, they are updated when the block ends."""
        shape = Shape(*pixels.shape)
        buffer = Buffer(shape, self.allocate(shape))
        try:
            self.upload(pixels, buffer)
            yield buffer
            if is_output:
                self.download(buffer, Window.whole(shape), pixels)
        finally:
            self.free(buffer)

    def close(self) -> None:
        self.finish()
        self._program.cache_clear()
        super().close()

    def run(
        self,
        job: FilterJob,
        inputs: Sequence[Buffer],
        region: Window,
        owned: list[Buffer],
        result: tuple[Buffer, Window] | None = None,
    ) -> Buffer:
        """If there is a `result`, the last launch writes to it. It holds just its window."""
        current, *others = inputs
        planner, spare = self._planner(job, current.shape), None
        launches = pairwise(chain(planner.launches(job, region), [None]))
        for number, (planned, following) in enumerate(launches, 1):
            if self.cancelled.is_set():
                raise CancelledError
            if result and not following:
                out, extent = result
            else:
                if spare is None:
                    owned.append(spare := self.acquire(current.shape))
                out, extent = spare, Window.whole(spare.shape)
            assert planned
            fused, window = planned
            launch = planner.launch(fused, job.boundary, window, extent)
            self._launch(launch, [current, *others], out)
            current, spare = out, current if current in owned else None
            if number % _QUEUED_LAUNCHES == 0:
                self.finish()
        return current

    def process(self, job: FilterJob, inputs: Inputs, region: Window, out: Pixels) -> None:
        if not self.shares_memory:
            super().process(job, inputs, region, out)
            return
        with self._inputs(inputs) as (buffers, owned), self.host_buffer(out, True) as result:
            self.run(job, buffers, region, owned, (result, region))

    def summarize(self, reduction: Reduction, inputs: Inputs) -> Summary:
        shape = Shape(*inputs[0].shape)
        planned = self._reduction_launch(reduction, shape)
        # The atomic variant merges into the partials, and the others overwrite them.
        partials = np.full(planned.partials, reduction.operator.identity[0], np.float32)
        column = partials.reshape(-1, 1, 1)
        with self._inputs(inputs) as (buffers, _), self.host_buffer(column, True) as out:
            self._launch(planned.launch, buffers, out)
        return planned.finish(reduction, partials, shape.channels)

    def sources(self, job: FilterJob | Reduction, channels: int) -> list[str]:
        shape = Shape(1, 1, channels)
        if isinstance(job, Reduction):
            return [self._reduction_launch(job, shape).launch.source]
        planner, whole = self._planner(job, shape), Window.whole(shape)
        launches = planner.launches(replace(job, steps=1), whole)
        return [planner.launch(each, job.boundary, whole, whole).source for each, _ in launches]

    def tune(self, job: FilterJob | Reduction, inputs: Inputs, again: bool) -> Schedule:
        shape = Shape(*inputs[0].shape)
        key, trial = _cache_key(job, shape), f"{tuple(shape)}, {job.schedule}"
        attempt: Callable[[Schedule], object]
        if isinstance(job, FilterJob):
            trial, start = f"{trial}, {job.steps} steps", self.caps.filter_schedule
            choices = tuning.filter_choices(self.caps, len(job.passes), job.steps)
            out, whole = np.empty(shape, np.float32), Window.whole(shape)

            def attempt(schedule: Schedule) -> None:
                self.process(replace(job, schedule=schedule), inputs, whole, out)
        else:
            start = resolve_schedule(job, self.caps.reduction_schedule, self.caps)
            choices = tuning.reduction_choices(self.caps, usable_variants(job, self.caps))

            def attempt(schedule: Schedule) -> None:
                self.summarize(replace(job, schedule=schedule), inputs)

        entry = self._cache.read(key)
        if again or entry is None or entry.trial != trial:
            fastest = tuning.search(start, job.schedule, choices, attempt)
            entry = tuning.TunedSchedule(fastest, trial)
            self._cache.write(key, entry)
        self._reduction_launch.cache_clear()  # cached launches use the old schedule
        return entry.schedule

    def _import_api(self, module: str, package: str) -> Any:
        try:
            return import_module(module)
        except ImportError as error:
            raise DriverError(
                f"the {self.name} back end needs {package}: run pip install '.[{self.name}]' "
                f"in a clone of codemotion ({error})"
            ) from None

    def _fallback(self, job: FilterJob | Reduction, shape: Shape, default: Schedule) -> Schedule:
        self.caps.check(job.schedule)
        entry = self._cache.read_once(_cache_key(job, shape))
        return entry.schedule.over(default) if entry else default

    def _syntax(self, schedule: Schedule) -> Syntax:
        return self.syntax(schedule.width or 1, self.caps.has_fma)

    def _planner(self, job: FilterJob, shape: Shape) -> LaunchPlanner:
        schedule = job.schedule.over(self._fallback(job, shape, self.caps.filter_schedule))
        return LaunchPlanner(self._syntax(schedule), self.caps, schedule, shape)

    def _plan_reduction(self, reduction: Reduction, shape: Shape) -> ReductionLaunch:
        fallback = self._fallback(reduction, shape, self.caps.reduction_schedule)
        schedule = resolve_schedule(reduction, fallback, self.caps)
        return plan_launch(reduction, self._syntax(schedule), schedule, self.caps, shape)

    @contextmanager
    def _inputs(self, inputs: Inputs) -> Iterator[tuple[list[Buffer], list[Buffer]]]:
        """The inputs' buffers, and the list of temporaries."""
        with self.temporaries() as owned, ExitStack() as mappings:
            buffers = [
                mappings.enter_context(self.host_buffer(each, False))
                if self.shares_memory and not isinstance(each, Buffer)
                else self.as_buffer(each, owned)
                for each in inputs
            ]
            yield buffers, owned

    def _launch(self, launch: Launch, inputs: Sequence[Buffer], out: Buffer) -> None:
        arrays, most = launch.signature.arrays, self.caps.max_arrays
        if arrays > most:
            raise PipelineError(f"a filter on this device may read {most} arrays, not {arrays}")
        handles = [each.handle for each in (*inputs[:arrays], out)]
        # The size of local memory is either in the text or an argument of the launch.
        program = self._program(launch.source, launch.signature._replace(local_floats=0))
        self.enqueue(program, launch, handles)


def _cache_key(job: FilterJob | Reduction, shape: Shape) -> object:
    """The key of a tuned schedule. The size is left out, so that all tiles run alike."""
    if isinstance(job, FilterJob):
        return tuple(require_formula(each).kernel for each in job.passes), shape.channels
    operator, transform = job.operator, job.transform and job.transform.kernel
    return operator.combine, operator.commutative, transform, job.repeatable, shape.channels
