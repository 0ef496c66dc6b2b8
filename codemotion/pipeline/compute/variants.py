"""Which variants may compute a reduction, and the launch of one.

A kernel leaves partial states, which the host folds in float64. Every variant but `atomic` groups
its operands in a way that is fixed by the schedule and the shape, and so repeats exactly.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from codemotion.pipeline.compute.emitter import emit
from codemotion.pipeline.compute.launch import Launch, packed, pieces
from codemotion.pipeline.compute.syntax import Interface, Syntax
from codemotion.pipeline.compute.traits import Traits
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.reductions import SUM, Reduction, Summary
from codemotion.pipeline.schedule import VARIANTS, Schedule
from codemotion.pipeline.work import Shape

_EXACT_TERMS = 256  # so many 16-bit integers add up exactly in a float32
_ITEM_TERMS, _THREAD_TERMS = 256, 2048  # for one item of many, and for an item on its own
_ATOMIC_SLOTS = 1024  # units; no fewer than the items of a group


def refusal(variant: str, reduction: Reduction, traits: Traits) -> str | None:
    """Why the variant cannot be used, if it cannot."""
    operator = reduction.operator
    if variant in ("subgroup", "atomic") and not operator.commutative:
        return "it does not keep the order, and the operator is not commutative"
    if variant == "subgroup" and not traits.has_subgroups:
        return "the device has no subgroup shuffles"
    if variant == "atomic" and operator.locates:
        return "a value and its place do not fit one atomic word"
    if variant == "atomic" and reduction.repeatable:  # even min, in the sign of a zero
        return "its order changes from run to run; allow that with repeatable=False"
    return None


def usable(reduction: Reduction, traits: Traits) -> list[str]:
    return [each for each in VARIANTS if not refusal(each, reduction, traits)]


def settled(reduction: Reduction, fallback: Schedule, traits: Traits) -> Schedule:
    """The user's knobs over the fallback's. Only a variant that the user named is refused."""
    asked = reduction.schedule
    if asked.variant and (reason := refusal(asked.variant, reduction, traits)):
        raise PipelineError(f"the {asked.variant} variant cannot be used: {reason}")
    schedule = asked.over(fallback)
    if schedule.variant not in usable(reduction, traits):
        schedule = Schedule(variant="tree").over(schedule)
    if schedule.variant in ("tree", "subgroup") and not asked.group and schedule.group == (1, 1):
        schedule = Schedule(group=(1, min(16, traits.largest_group))).over(schedule)
    # The lanes of a vector would each take every so many pixels.
    return schedule if reduction.operator.commutative else Schedule(width=1).over(schedule)


class Plan(NamedTuple):
    launch: Launch
    partials: tuple[int, int, int]  # parts, slots, and floats in a unit
    start: float | None  # what the kernel expects to find in them
    slots_in_block: int
    units_in_block: int

    def new_partials(self) -> NDArray[np.float32]:
        if self.start is None:
            return np.empty(self.partials, np.float32)
        return np.full(self.partials, self.start, np.float32)

    def finish(self, reduction: Reduction, states: NDArray[np.float32], channels: int) -> Summary:
        if reduction.operator.locates:
            _, slots, unit = states.shape
            first = np.arange(slots)[:, None] // self.slots_in_block * self.units_in_block
            places = (first + states[1]) * (unit // channels) + np.arange(unit) // channels
            states = np.stack([states[0], places])
        return reduction.operator.fold(states.reshape(len(states), -1, channels))


def plan(
    reduction: Reduction, syntax: Syntax, schedule: Schedule, traits: Traits, shape: Shape
) -> Plan:
    operator, before, variant = reduction.operator, reduction.before, schedule.variant
    parts, width, count = len(operator.combine), syntax.width, math.prod(shape)
    items = min(math.prod(schedule.group or ()), _ATOMIC_SLOTS)
    length = _THREAD_TERMS if items == 1 else _ITEM_TERMS
    is_shared = variant in ("tree", "subgroup")
    if is_shared:
        items = min(items, 1 << (traits.local_floats // (parts * width)).bit_length() - 1)
    if operator == SUM:
        items = min(items, _EXACT_TERMS) if is_shared else items
        length = _EXACT_TERMS // items if is_shared else _EXACT_TERMS
    phases = shape.channels // math.gcd(shape.channels, width)
    blocks = pieces(count, items * length * phases * width)
    slots = blocks if is_shared else blocks * items
    is_atomic = variant == "atomic"
    partials = parts, min(slots, _ATOMIC_SLOTS) if is_atomic else slots, phases * width
    named = {"groups": blocks * phases, "count": count, "length": length, "phases": phases}
    named["partials"] = math.prod(partials[1:])
    parameters = [*operator.identity, *(before.values if before else ())]
    interface = Interface(
        before.arrays if before else 1,
        items,
        parts * items * width * is_shared,
        subgroups=variant == "subgroup",
        atomic=is_atomic,
    )
    source = emit(
        "reduction",
        syntax,
        interface,
        tuple(named),
        len(parameters),
        variant=variant,
        combine=operator.combine,
        before=before and before.kernel,
        in_order=not operator.commutative,
    )
    launch = Launch(source, interface, packed(named, parameters))
    start = operator.identity[0] if is_atomic else None
    return Plan(launch, partials, start, 1 if is_shared else items, items * length)
