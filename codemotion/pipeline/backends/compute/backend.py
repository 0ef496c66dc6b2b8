"""The part of the compute back ends that is the same for OpenCL and WebGPU."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from importlib import import_module
from itertools import count
from typing import Any

import numpy as np

from codemotion.gl import DriverError
from codemotion.pipeline.backends.base import (
    Backend,
    Buffer,
    CancelledError,
    FieldUpdate,
    Pixels,
    Roles,
)
from codemotion.pipeline.backends.compute import tuning
from codemotion.pipeline.backends.compute.capabilities import Capabilities
from codemotion.pipeline.backends.compute.emitter import Launch
from codemotion.pipeline.backends.compute.filter_launches import FusedPasses, LaunchPlanner
from codemotion.pipeline.backends.compute.reduction_launches import (
    ReductionLaunch,
    plan_launch,
    resolve_schedule,
    usable_variants,
)
from codemotion.pipeline.backends.compute.section_launches import SectionPlan, plan_section
from codemotion.pipeline.backends.compute.syntax import KernelSignature, Syntax
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.filter_job import FilterJob, copying_job
from codemotion.pipeline.geometry import ArrayLayout, Boundary, Shape, Window
from codemotion.pipeline.passes import require_formula, signs
from codemotion.pipeline.reductions import Reduction, Summary
from codemotion.pipeline.schedule import Schedule

LONGEST_SIDE, LARGEST_BUFFER = 1 << 27, 1 << 31  # kernels count floats in 32 bits
_CACHED_PROGRAMS = 128
_CACHED_SECTIONS = 16
_QUEUED_LAUNCHES = 8  # between waits for the queue, so that Ctrl-C takes effect soon

Inputs = Sequence[Pixels | Buffer]


class ComputeBackend(Backend):
    syntax: type[Syntax]
    shares_memory = False  # whether `host_buffer` costs no copy

    def __init__(self, caps: Capabilities, driver: str) -> None:
        super().__init__()
        self.caps = caps
        self._launches = count(1)
        self._cache = tuning.ScheduleCache(f"{self.name}: {self.description}; {driver}", caps)
        self._program = lru_cache(_CACHED_PROGRAMS)(self.compile)
        self._reduction_launch = lru_cache(_CACHED_PROGRAMS)(self._plan_reduction)
        self._planner = lru_cache(_CACHED_PROGRAMS)(self._make_planner)  # every tile asks
        self._section_plan = lru_cache(_CACHED_SECTIONS)(self._plan_section)  # and every sweep

    @abstractmethod
    def compile(self, source: str, signature: KernelSignature) -> Any: ...

    @abstractmethod
    def enqueue(self, program: Any, launch: Launch, handles: Sequence[Any]) -> None:
        """`handles` are the inputs and then the outputs."""

    @abstractmethod
    def finish(self) -> None:
        """Waits for all that is queued."""

    def shorten_queue(self) -> None:
        """Waits at least for what was queued before the last call."""
        self.finish()

    @contextmanager
    def host_buffer(self, pixels: Pixels, is_output: bool) -> Iterator[Buffer]:
        """A buffer that holds `pixels`. If it `is_output`, they are updated when the block ends."""
        shape = Shape.of(pixels)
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

    def updates(self, job: FilterJob, shape: Shape, region: Window) -> Iterator[FieldUpdate]:
        planner = self._planner(job, shape)
        for fused, window in planner.launches(job, region):
            compute = partial(self._run_fused, planner, fused, job.boundary, window)
            yield FieldUpdate(fused.fields, fused.moves, compute, planner.overwritable(fused))
            if next(self._launches) % _QUEUED_LAUNCHES == 0:
                self.shorten_queue()

    def process(
        self, job: FilterJob, inputs: Inputs, region: Window, outs: Sequence[Pixels]
    ) -> None:
        if not self.shares_memory:
            super().process(job, inputs, region, outs)
            return
        with self._inputs(inputs) as (buffers, owned):
            self._run_into(job, buffers, region, owned, outs)

    def process_in_place(
        self, job: FilterJob, arrays: Sequence[Pixels], roles: Roles, regions: tuple[Window, ...]
    ) -> Roles:
        shapes, sign = tuple(map(Shape.of, arrays)), signs([job.boundary.value])
        plan = self._section_plan(job, shapes, roles, regions, sign)
        with ExitStack() as mappings:
            buffers = [
                mappings.enter_context(self.host_buffer(each, number in roles.writable))
                for number, each in enumerate(arrays)
            ]
            for launch, numbers, _ in plan.launches:
                if self.cancelled.is_set():
                    raise CancelledError
                self._launch(launch, [buffers[number] for number in numbers])
                self.shorten_queue()
        return plan.roles

    def _run_into(
        self,
        job: FilterJob,
        buffers: Sequence[Buffer],
        region: Window,
        owned: list[Buffer],
        outs: Sequence[Pixels],
    ) -> None:
        written: set[int] = set()

        def final_buffer(first: int, field: int) -> Buffer:
            written.add(first + field)
            return mappings.enter_context(self.host_buffer(outs[first + field], True))

        with ExitStack() as mappings:
            fields = self.run(job, buffers, region, owned, partial(final_buffer, 0))
            for n, buffer in enumerate(fields):
                if n not in written and job.field_rows:  # a kernel copies on all cores
                    copy = copying_job(job.layout)
                    self.run(copy, [buffer], region, [], partial(final_buffer, n))
                elif n not in written:
                    self.download(buffer, region, outs[n])

    def may_summarize_on_any_thread(self, reduction: Reduction) -> bool:
        return self.shares_memory and _is_one_launch(reduction)  # host buffers share no state

    def summarize(self, reduction: Reduction, inputs: Inputs) -> Summary:
        if not _is_one_launch(reduction):
            return super().summarize(reduction, inputs)
        shape = _shape_of(inputs[0])
        planned = self._reduction_launch(reduction, shape)
        # The atomic variant merges into the partials, and the others overwrite them.
        partials = np.full(planned.partials, reduction.operator.identity[0], shape.dtype)
        column = partials.reshape(-1, 1)
        with self._inputs(inputs) as (buffers, _), self.host_buffer(column, True) as out:
            self._launch(planned.launch, [*buffers[: planned.launch.signature.arrays], out])
        return planned.finish(reduction, partials, shape.channels)

    def fold(self, reduction: Reduction, buffer: Buffer) -> Summary:
        return self.summarize(replace(reduction, transform=None), [buffer])

    def sources(self, job: FilterJob | Reduction, channels: int) -> list[str]:
        shape = Shape((1,) * job.layout.ndim, channels, job.layout.dtype)
        if isinstance(job, Reduction) and _is_one_launch(job):
            return [self._reduction_launch(job, shape).launch.source]
        if isinstance(job, Reduction):
            parts = job.transform_job, replace(job, transform=None)
            return [text for each in parts for text in self.sources(each, channels)]
        planner, whole = self._planner(job, shape), Window.whole(shape)
        launches = planner.launches(replace(job, steps=1), whole)
        shapes = [shape] * job.fields
        return [planner.launch(f, job.boundary, whole, shapes, shape).source for f, _ in launches]

    def tune(self, job: FilterJob | Reduction, inputs: Inputs, again: bool) -> Schedule:
        shape, ndim = _shape_of(inputs[0]), job.layout.ndim
        key, trial = _cache_key(job, shape), f"{shape.with_channels}, {job.schedule}"
        attempt: Callable[[Schedule], object]
        if isinstance(job, FilterJob):
            trial, start = f"{trial}, {job.steps} steps", self.caps.filter_schedule(job)
            choices = tuning.filter_choices(self.caps, ndim, len(job.passes), job.steps)
            outs, whole = [shape.empty() for _ in range(job.fields)], Window.whole(shape)

            def attempt(schedule: Schedule) -> None:
                self.process(replace(job, schedule=schedule), inputs, whole, outs)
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
        self._planner.cache_clear()
        self._section_plan.cache_clear()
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

    def _syntax(self, schedule: Schedule, shape: Shape) -> Syntax:
        return self.syntax(schedule.width or 1, self.caps.has_fma, shape.dtype == np.float64)

    def _make_planner(self, job: FilterJob, shape: Shape) -> LaunchPlanner:
        default = self.caps.filter_schedule(job)
        schedule = job.schedule.over(self._fallback(job, shape, default))
        syntax = self._syntax(schedule, shape)
        return LaunchPlanner(syntax, self.caps, schedule, shape, job.field_rows)

    def _plan_reduction(self, reduction: Reduction, shape: Shape) -> ReductionLaunch:
        fallback = self._fallback(reduction, shape, self.caps.reduction_schedule)
        schedule = resolve_schedule(reduction, fallback, self.caps)
        return plan_launch(reduction, self._syntax(schedule, shape), schedule, self.caps, shape)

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

    def _plan_section(
        self,
        job: FilterJob,
        shapes: tuple[Shape, ...],
        roles: Roles,
        regions: tuple[Window, ...],
        _sign_of_constant: object,
    ) -> SectionPlan:
        return plan_section(self._planner(job, shapes[0]), job, shapes, roles, regions)

    def _run_fused(
        self,
        planner: LaunchPlanner,
        fused: FusedPasses,
        boundary: Boundary,
        window: Window,
        inputs: Sequence[Buffer],
        outs: Mapping[int, Buffer],
    ) -> None:
        written, shapes = list(outs.values()), [each.shape for each in inputs]
        launch = planner.launch(fused, boundary, window, shapes, written[0].shape)
        self._launch(launch, [*inputs[: launch.signature.arrays], *written])

    def _launch(self, launch: Launch, buffers: Sequence[Buffer]) -> None:
        arrays, most = launch.signature.arrays, self.caps.max_arrays - launch.signature.outputs
        if arrays > most:
            raise PipelineError(f"this filter may read {most} arrays on this device, not {arrays}")
        # The size of local memory is either in the text or an argument of the launch.
        program = self._program(launch.source, launch.signature._replace(local_floats=0))
        self.enqueue(program, launch, [each.handle for each in buffers])


def _shape_of(pixels: Pixels | Buffer) -> Shape:
    return pixels.shape if isinstance(pixels, Buffer) else Shape.of(pixels)


def _is_one_launch(reduction: Reduction) -> bool:
    """A reduction's kernel sees floats, and not the pixels that they belong to."""
    return not (reduction.transform and reduction.transform.kernel.tells_channels_apart)


def _cache_key(job: FilterJob | Reduction, shape: Shape) -> object:
    """The key of a tuned schedule. The size is left out, so that all tiles run alike."""
    key: tuple[object, ...]
    if isinstance(job, FilterJob):
        key, ndim = (tuple(require_formula(each).kernel for each in job.passes),), job.layout.ndim
    else:
        operator, transform = job.operator, job.transform and job.transform.kernel
        key, ndim = (operator.combine, operator.commutative, transform, job.repeatable), 2
    # Stored keys for float32 pictures have no layout.
    is_plain = ArrayLayout(ndim, shape.dtype) == ArrayLayout()
    return *key, shape.channels, *(() if is_plain else (ndim, shape.dtype.name))
