"""What a plan asks of the format in which its pass is stored.

Whole numbers come back exactly from any format but sRGB, and real ones only from floats. Anything
that rounds a real number is out of the question if it reaches a step, where the last bit can turn a
whole pixel. Elsewhere 8 bits may do, if the number lies from 0 to 1: drawing measures the error.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, walk
from codemotion.ir.loops import dependencies
from codemotion.ir.pass_listing import CurvePlan, PackingPlan, PassListing, TexelPlan
from codemotion.ir.ranges import ANY, Interval, result_of

_SLACK = 2.0**-7  # that interval arithmetic adds to a sum of unlike signs
_LARGEST_OFFSET = 16  # taking a larger one off, and adding it back, would lose the darkest values


class Needs(NamedTuple):
    has_reals: bool
    has_bits: bool
    is_rounded: bool  # even in floats
    may_round: bool
    fits_unit: bool


def needs_of(
    plan: TexelPlan, listing: PassListing, ranges: Mapping[str, Interval], texels: Interval
) -> Needs | None:
    """`ranges` are the uniforms' and `texels` is the texture's. None if no format will do."""
    offsets = plan.offsets if isinstance(plan, CurvePlan) else ()
    fields = plan.fields.values() if isinstance(plan, PackingPlan) else ()
    packed = {field.channel for field in fields if field.width}
    reals = [each for n, each in enumerate(plan.channels) if n not in packed]
    known: dict[Node, Interval] = {}
    for node in walk([*reals, *offsets]):
        known[node] = texels if node.op is ops.SAMPLE else _interval(node, known, ranges)
    if any(node.op is ops.OPAQUE for node in known):  # a function that zero makes infinite
        return None
    if any(max(map(abs, known[each])) > _LARGEST_OFFSET for each in offsets):
        return None
    if any(n.op in (ops.POWER, ops.ROOT) and known[n.args[0]].low < 0 for n in walk(offsets)):
        return None  # it would be added to every texel, though the original may never meet a zero
    is_rounded = not all(each.equals(0) for each in offsets)
    may_round = stepped_values(listing).isdisjoint(plan.reals)
    if is_rounded and not may_round:
        return None
    fits = all(known[each].low >= -_SLACK and known[each].high <= 1 + _SLACK for each in reals)
    return Needs(bool(plan.reals), bool(packed), is_rounded, may_round, fits)


def stepped_values(listing: PassListing) -> set[Node]:
    """Those that reach a step. A lookup is one for its coordinates, and anything unknown may be."""
    steps = (n for n in listing.live() if n.op.step or n.op in (ops.SAMPLE, ops.OPAQUE))
    return set(dependencies((arg for node in steps for arg in node.args), listing.feedback))


def _interval(
    node: Node, known: Mapping[Node, Interval], ranges: Mapping[str, Interval]
) -> Interval:
    if node.op is ops.CONSTANT:
        return Interval(node.data.value, node.data.value)
    if node.op is ops.UNIFORM:
        return ranges.get(node.data.name, ANY)
    if not node.op.evaluate:
        return ANY
    args = [known[arg] for arg in node.args]
    if node.op is ops.POWER and args[1].low > 0 and args[0].high < math.inf:
        top = max(args[0].high, 0)  # below zero, a power is undefined
        return Interval(0, max(top ** min(end, 32) for end in args[1])) if top < 256 else ANY
    return result_of(node.op, args, node.args[::2] == node.args[1::2])
