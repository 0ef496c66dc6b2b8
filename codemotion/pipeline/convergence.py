"""`Until`: the condition on which a run stops before its last step."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol

import numpy as np

from codemotion.pipeline.chain import Filter
from codemotion.pipeline.errors import PipelineError, finite_number, whole_number
from codemotion.pipeline.filter_job import (
    FilterJob,
    check_channels,
    checked_filter,
    make_filter_job,
)
from codemotion.pipeline.geometry import Shape
from codemotion.pipeline.passes import require_formula
from codemotion.pipeline.reductions import (
    Operator,
    Reduction,
    Summary,
    checked_operator,
    make_reduction,
    pointwise_pass,
)
from codemotion.pipeline.tracing import trace


class Until:
    """Stops a run once a reduction, taken `every` so many steps, is `below` or `above` a bound.

    `of` is a formula of the fields, then the fields one step earlier, then the further inputs, or
    of the first few of those. By default it is the largest change of a field in that step.
    A run leaves the `steps` that it took here, with the last `value` and whether it `is_met`.
    """

    def __init__(
        self,
        reduction: str | Operator = "max",
        /,
        *,
        of: Filter | None = None,
        below: float | None = None,
        above: float | None = None,
        every: int = 50,
    ) -> None:
        if checked_operator(reduction).has_index:
            raise PipelineError(f"a run stops on a value, and {reduction} gives a place")
        if below is None and above is None:
            raise PipelineError("Until needs a bound: give below= or above=")
        self._reduction = reduction
        self._of = None if of is None else checked_filter(of, getattr(of, "arrays", 1))
        self._below = -math.inf if below is None else finite_number(below, "below")
        self._above = math.inf if above is None else finite_number(above, "above")
        if self._below > self._above:
            raise PipelineError(
                f"every value is below {below} or above {above}, so the run would stop at once"
            )
        self._every = whole_number(every, "every", 1)
        self.steps, self.value, self.is_met = 0, math.nan, False

    def __repr__(self) -> str:
        return f"<Until {'met' if self.is_met else 'not met'}: {self.value:g} at step {self.steps}>"


class States(Protocol):
    """Where the fields are kept from one check to the next: on the device, or in files."""

    def advance(self, job: FilterJob, inputs: Sequence[Any]) -> list[Any]:
        """The job's fields, in new storage."""

    def summarize(self, reduction: Reduction, inputs: Sequence[Any]) -> Summary: ...

    def release(self, fields: Sequence[Any]) -> None:
        """Frees those that came from `advance`."""


@dataclass(frozen=True)
class Convergence:
    """An `Until`, checked against a job."""

    until: Until
    reduction: Reduction
    prelude: FilterJob | None  # the formula, if it reads neighbours and so needs a pass of its own
    arrays: int  # that the formula takes
    reads_earlier_fields: bool
    count: int  # of the numbers that are reduced

    def run(
        self,
        job: FilterJob,
        inputs: Sequence[Any],
        states: States,
        advance: Callable[[int], object],
    ) -> list[Any]:
        """The fields at the first check that is met or gives NaN, or else after the last step."""
        until, fields, others = self.until, list(inputs[: job.fields]), inputs[job.fields :]
        until.steps, until.value, until.is_met = 0, math.nan, False
        while until.steps < job.steps and not until.is_met:
            count, earlier = min(until._every, job.steps - until.steps), fields
            for steps in filter(None, (count - 1, 1) if self.reads_earlier_fields else (count,)):
                if earlier is not fields:
                    states.release(earlier)
                earlier = fields
                fields = states.advance(replace(job, steps=steps), [*fields, *others])
            until.value = self._measure([*fields, *earlier, *others][: self.arrays], states)
            states.release(earlier)
            until.steps += count
            until.is_met = until.value < until._below or until.value > until._above
            advance(count)
            if math.isnan(until.value):
                break
        return fields

    def warn_unless_met(self) -> None:
        until = self.until
        if not until.is_met:
            message = f"until= was not met: its value is {until.value:g} after {until.steps} steps"
            warnings.warn(message, RuntimeWarning, stacklevel=3)

    def _measure(self, arrays: list[Any], states: States) -> float:
        computed = states.advance(self.prelude, arrays) if self.prelude else []
        summary = states.summarize(self.reduction, computed or arrays)
        states.release(computed)
        total = float(self.reduction.operator.across_channels(summary).item())
        return total / self.count if self.until._reduction == "mean" else total


def make_convergence(until: object, job: FilterJob, shape: Shape, arrays: int) -> Convergence:
    if not isinstance(until, Until):
        raise PipelineError(f"until= takes an Until, not {type(until).__name__}")
    if job.steps == 1:
        raise PipelineError("with until=, give steps= too: the most that the run may take")
    fields, layout = job.fields, job.layout
    of = until._of or _largest_change(fields)
    if of.arrays > fields + arrays or of.fields > 1 or of.ndim not in (None, layout.ndim):
        raise PipelineError(
            f"of= must give one value from at most {fields + arrays} arrays with {layout.ndim} "
            "axes: the fields, the fields one step earlier, and the further inputs"
        )
    check_channels(of, shape.channels)
    formula = make_filter_job(of, [layout.dtype] * of.arrays, 1, job.boundary, layout)
    read = {tap.array for each in formula.passes for tap in require_formula(each).kernel.taps}
    transform = pointwise_pass(formula)
    return Convergence(
        until,
        replace(make_reduction(until._reduction, 1, None, layout), transform=transform),
        None if transform else formula,
        of.arrays,
        not read.isdisjoint(range(fields, 2 * fields)),
        shape.pixels * shape.channels,
    )


def _largest_change(fields: int) -> Filter:
    def formula(arrays: list[Any], _: list[Any]) -> Any:
        return reduce(np.maximum, (abs(arrays[n] - arrays[fields + n]) for n in range(fields)))

    return Filter("change", (trace(formula, 2 * fields),))
