"""Turns a reduction and a schedule into a launch, in one of the variants that can compute it.

A kernel leaves partial states, which the host folds in float64. Every variant but `atomic` groups
its operands in a way that is fixed by the schedule and the shape, and so repeats exactly.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codemotion.pipeline.backends.compute.capabilities import Capabilities
from codemotion.pipeline.backends.compute.emitter import Launch, make_launch
from codemotion.pipeline.backends.compute.syntax import KernelSignature, Syntax
from codemotion.pipeline.backends.expansions import SPECIAL_VALUES, expanded
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.geometry import Shape, ceil_div
from codemotion.pipeline.reductions import SUM, Reduction, Summary
from codemotion.pipeline.schedule import VARIANTS, Schedule

_EXACT_TERMS = 256  # so many 16-bit integers add up exactly in a float32
_ITEM_TERMS, _THREAD_TERMS = 256, 2048  # for each item of a group, and for a group of one
_ATOMIC_SLOTS = 1024  # units; no fewer than the items of a group


def _why_unusable(variant: str, reduction: Reduction, caps: Capabilities) -> str | None:
    operator = reduction.operator
    if variant in ("subgroup", "atomic") and not operator.commutative:
        return "it does not keep the order, and the operator is not commutative"
    if variant == "subgroup" and not caps.has_subgroups:
        return "the device has no subgroup shuffles"
    if variant == "atomic" and operator.has_index:
        return "a value and its place do not fit one atomic word"
    if variant == "atomic" and reduction.layout.dtype.itemsize > 4:
        return "a float64 does not fit one atomic word"
    if variant == "atomic" and reduction.repeatable:  # even min can vary, in the sign of a zero
        return "its order changes from run to run; allow that with repeatable=False"
    return None


def usable_variants(reduction: Reduction, caps: Capabilities) -> list[str]:
    return [each for each in VARIANTS if not _why_unusable(each, reduction, caps)]


def resolve_schedule(reduction: Reduction, fallback: Schedule, caps: Capabilities) -> Schedule:
    """Fills unset knobs from `fallback`. An unusable variant is an error only if it was named."""
    asked = reduction.schedule
    if asked.variant and (reason := _why_unusable(asked.variant, reduction, caps)):
        raise PipelineError(f"the {asked.variant} variant cannot be used: {reason}")
    schedule = asked.over(fallback)
    if schedule.variant not in usable_variants(reduction, caps):
        schedule = Schedule(variant="tree").over(schedule)
    if schedule.variant in ("tree", "subgroup") and not asked.group and schedule.group == (1, 1):
        schedule = Schedule(group=(1, min(16, caps.max_group_size))).over(schedule)
    # Vector lanes take interleaved pixels, which reorders the operands.
    return schedule if reduction.operator.commutative else Schedule(width=1).over(schedule)


class ReductionLaunch(NamedTuple):
    launch: Launch
    partials: tuple[int, int, int]  # parts, slots, and floats in a unit
    slots_in_block: int
    units_in_block: int

    def finish(self, reduction: Reduction, states: NDArray[Any], channels: int) -> Summary:
        if reduction.operator.has_index:
            _, slots, unit = states.shape
            first = np.arange(slots)[:, None] // self.slots_in_block * self.units_in_block
            indices = (first + states[1]) * (unit // channels) + np.arange(unit) // channels
            states = np.stack([states[0], indices])
        return reduction.operator.fold(states.reshape(len(states), -1, channels))


def plan_launch(
    reduction: Reduction,
    syntax: Syntax,
    schedule: Schedule,
    caps: Capabilities,
    shape: Shape,
) -> ReductionLaunch:
    operator, transform, variant = reduction.operator, reduction.transform, schedule.variant
    parts, width, count = len(operator.combine), syntax.width, shape.pixels * shape.channels
    items = min(math.prod(schedule.group or ()), _ATOMIC_SLOTS)
    length = _THREAD_TERMS if items == 1 else _ITEM_TERMS
    is_shared = variant in ("tree", "subgroup")
    if is_shared:
        items = min(items, 1 << (caps.local_floats(shape) // (parts * width)).bit_length() - 1)
    if operator == SUM:
        items = min(items, _EXACT_TERMS) if is_shared else items
        length = _EXACT_TERMS // items if is_shared else _EXACT_TERMS
    phases = shape.channels // math.gcd(shape.channels, width)
    blocks = ceil_div(count, items * length * phases * width)
    slots = blocks if is_shared else blocks * items
    is_atomic = variant == "atomic"
    partials = parts, min(slots, _ATOMIC_SLOTS) if is_atomic else slots, phases * width
    named = {"groups": blocks * phases, "count": count, "length": length, "phases": phases}
    named["partials"] = math.prod(partials[1:])
    parameters = [*operator.identity, *(transform.values if transform else ())]
    combine, formula = operator.combine, transform and transform.kernel
    if not syntax.has_all_functions:
        combine = tuple(expanded(each, len(parameters)) for each in combine)
        formula = formula and expanded(formula, len(parameters) - parts)
        parameters += SPECIAL_VALUES
    signature = KernelSignature(
        transform.arrays if transform else 1,
        items,
        parts * items * width * is_shared,
        subgroups=variant == "subgroup",
        atomic=is_atomic,
    )
    launch = make_launch(
        "reduction",
        syntax,
        signature,
        named,
        parameters,
        {},
        variant=variant,
        combine=combine,
        transform=formula,
        in_order=not operator.commutative,
    )
    return ReductionLaunch(launch, partials, 1 if is_shared else items, items * length)
