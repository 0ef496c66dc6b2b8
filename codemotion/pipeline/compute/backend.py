"""All of a compute back end but its API's calls."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codemotion.pipeline.backends.base import Backend, Buffer, CancelledError, Pixels
from codemotion.pipeline.compute import tuning, variants
from codemotion.pipeline.compute.launch import Launch
from codemotion.pipeline.compute.stencils import Planner, formulas
from codemotion.pipeline.compute.syntax import Interface, Syntax
from codemotion.pipeline.compute.traits import Traits
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.passes import Pass
from codemotion.pipeline.reductions import OPERATORS, Reduction, Summary
from codemotion.pipeline.schedule import Schedule
from codemotion.pipeline.work import Boundary, Shape, Window, Work

LONGEST_SIDE, LARGEST_BUFFER = 1 << 27, 1 << 31  # kernels count floats in 32 bits
_KEPT_PROGRAMS = 128
_QUEUED_LAUNCHES = 8  # so that an interrupt is not left waiting for thousands

Inputs = Sequence[Pixels | Buffer]


class ComputeBackend(Backend):
    syntax: type[Syntax]
    shares_memory = False  # whether `lent` costs no copy

    def __init__(self, traits: Traits, driver: str) -> None:
        super().__init__()
        self.traits = traits
        self._cache = tuning.Cache(f"{self.name}: {self.description}; {driver}", traits)
        self._program = lru_cache(_KEPT_PROGRAMS)(self.compile)
        self._plan = lru_cache(_KEPT_PROGRAMS)(self._new_plan)

    @abstractmethod
    def compile(self, source: str, interface: Interface) -> Any: ...

    @abstractmethod
    def enqueue(self, program: Any, launch: Launch, handles: Sequence[Any]) -> None:
        """`handles` are the inputs and then the output."""

    @abstractmethod
    def finish(self) -> None:
        """Waits for all that is queued."""

    @contextmanager
    def lent(self, pixels: Pixels, is_output: bool) -> Iterator[Buffer]:
        """A buffer that stands for `pixels`, which have any changes by the end."""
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

    def run_pass(
        self, each: Pass, inputs: Sequence[Buffer], out: Buffer, boundary: Boundary, window: Window
    ) -> None:
        self._run(Work((each,), 1, boundary), inputs, window, [], (out, Window.whole(out.shape)))

    def run(self, work: Work, inputs: Sequence[Buffer], keep: Window, held: list[Buffer]) -> Buffer:
        return self._run(work, inputs, keep, held, None)

    def process(self, work: Work, inputs: Inputs, keep: Window, out: Pixels) -> None:
        if not self.shares_memory:
            super().process(work, inputs, keep, out)
            return
        with self._placed(inputs) as (buffers, held), self.lent(out, True) as result:
            self._run(work, buffers, keep, held, (result, keep))

    def reduce(self, reduction: str, buffer: Buffer) -> NDArray[np.float64]:
        return np.asarray(self.summarize(Reduction(OPERATORS[reduction]), [buffer])[0])

    def summarize(self, reduction: Reduction, inputs: Inputs) -> Summary:
        shape = Shape(*inputs[0].shape)
        plan = self._plan(reduction, shape)
        partials = plan.new_partials()
        with self._placed(inputs) as (buffers, _), self.lent(_column(partials), True) as out:
            self._launch(plan.launch, buffers, out)
        return plan.finish(reduction, partials, shape.channels)

    def source(self, each: Pass) -> str:
        return self.sources(Work((each,), 1, Boundary("nearest")), 1)[0]

    def sources(self, job: Work | Reduction, channels: int) -> list[str]:
        shape = Shape(1, 1, channels)
        if isinstance(job, Reduction):
            return [self._plan(job, shape).launch.source]
        planner, whole = self._planner(job, shape), Window.whole(shape)
        stages = planner.stages(replace(job, steps=1), whole)
        return [planner.launch(each, job.boundary, whole, whole).source for each, _ in stages]

    def tune(self, job: Work | Reduction, inputs: Inputs, again: bool) -> Schedule:
        shape = Shape(*inputs[0].shape)
        subject, trial = _subject(job, shape), f"{tuple(shape)}, {job.schedule}"
        attempt: Callable[[Schedule], object]
        if isinstance(job, Work):
            trial, start = f"{trial}, {job.steps} steps", self.traits.for_filters
            choices = tuning.filter_choices(self.traits, len(job.passes), job.steps)
            out, whole = np.empty(shape, np.float32), Window.whole(shape)

            def attempt(schedule: Schedule) -> None:
                self.process(replace(job, schedule=schedule), inputs, whole, out)
        else:
            start = variants.settled(job, self.traits.for_reductions, self.traits)
            choices = tuning.reduction_choices(self.traits, variants.usable(job, self.traits))

            def attempt(schedule: Schedule) -> None:
                self.summarize(replace(job, schedule=schedule), inputs)

        entry = self._cache.read(subject)
        if again or entry is None or entry.trial != trial:
            entry = tuning.Entry(tuning.search(start, job.schedule, choices, attempt), trial)
            self._cache.write(subject, entry)
        self._plan.cache_clear()  # they were made under the schedules known then
        return entry.schedule

    def _fallback(self, job: Work | Reduction, shape: Shape, default: Schedule) -> Schedule:
        self.traits.check(job.schedule)
        entry = self._cache.recall(_subject(job, shape))
        return entry.schedule.over(default) if entry else default

    def _syntax(self, schedule: Schedule) -> Syntax:
        return self.syntax(schedule.width or 1, self.traits.has_fma)

    def _planner(self, work: Work, shape: Shape) -> Planner:
        schedule = work.schedule.over(self._fallback(work, shape, self.traits.for_filters))
        return Planner(self._syntax(schedule), self.traits, schedule, shape)

    def _new_plan(self, reduction: Reduction, shape: Shape) -> variants.Plan:
        fallback = self._fallback(reduction, shape, self.traits.for_reductions)
        schedule = variants.settled(reduction, fallback, self.traits)
        return variants.plan(reduction, self._syntax(schedule), schedule, self.traits, shape)

    @contextmanager
    def _placed(self, inputs: Inputs) -> Iterator[tuple[list[Buffer], list[Buffer]]]:
        """The inputs' buffers, and the list of those that are borrowed."""
        with self.borrowing() as held, ExitStack() as loans:
            buffers = [
                loans.enter_context(self.lent(each, False))
                if self.shares_memory and not isinstance(each, Buffer)
                else self.place(each, held)
                for each in inputs
            ]
            yield buffers, held

    def _run(
        self,
        work: Work,
        inputs: Sequence[Buffer],
        keep: Window,
        held: list[Buffer],
        result: tuple[Buffer, Window] | None,
    ) -> Buffer:
        """As `run`, but the last launch writes to `result`, which holds just its window."""
        current, *others = inputs
        planner, spare = self._planner(work, current.shape), None
        stages = pairwise(chain(planner.stages(work, keep), [None]))
        for number, (planned, following) in enumerate(stages, 1):
            if self.cancelled.is_set():
                raise CancelledError
            if result and not following:
                out, extent = result
            else:
                if spare is None:
                    held.append(spare := self.take(current.shape))
                out, extent = spare, Window.whole(spare.shape)
            assert planned
            stage, window = planned
            launch = planner.launch(stage, work.boundary, window, extent)
            self._launch(launch, [current, *others], out)
            current, spare = out, current if current in held else None
            if number % _QUEUED_LAUNCHES == 0:
                self.finish()
        return current

    def _launch(self, launch: Launch, inputs: Sequence[Buffer], out: Buffer) -> None:
        arrays, most = launch.interface.arrays, self.traits.most_arrays
        if arrays > most:
            raise PipelineError(f"a filter on this device may read {most} arrays, not {arrays}")
        handles = [each.handle for each in (*inputs[:arrays], out)]
        # The size of local memory is either in the text or an argument of the launch.
        program = self._program(launch.source, launch.interface._replace(local_floats=0))
        self.enqueue(program, launch, handles)


def _column(floats: NDArray[np.float32]) -> Pixels:
    return floats.reshape(-1, 1, 1)


def _subject(job: Work | Reduction, shape: Shape) -> object:
    """What a schedule is remembered for. The size is left out, so that all tiles run alike."""
    if isinstance(job, Work):
        return tuple(each.kernel for each in formulas(job.passes)), shape.channels
    operator, before = job.operator, job.before and job.before.kernel
    return operator.combine, operator.commutative, before, job.repeatable, shape.channels
