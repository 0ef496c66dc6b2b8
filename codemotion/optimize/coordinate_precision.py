"""Finds the lookups that lose texels on a chip whose fragment arithmetic has only half floats.

From 0.5 to 1, half floats lie 1/2048 apart. A varying is rounded to that as it is loaded, and again
by each operation, so past 1,024 texels two roundings can reach a neighbour. A varying that goes
to the lookup untouched keeps 24 bits, from lanes xy or zw.
"""

from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Interpolation, Node, Values, walk
from codemotion.ir.promises import Assumptions
from codemotion.ir.sites import WorkKind
from codemotion.languages import Group, Link, language_of
from codemotion.optimize.result import Programs, Rewrite
from codemotion.source import Diagnostic, Span, Stage
from codemotion.source.recursion import deep_recursion
from codemotion.targets import Target

LARGEST_SAFE_SIZE = 1024
_STEPS_IN_UPPER_HALF = 2048


class HalfFloatLookups(NamedTuple):
    before: int
    after: int


def count_half_float_lookups(result: Rewrite) -> HalfFloatLookups:
    before = len(_half_float_lookups(result.original, result.target))
    after = len(_half_float_lookups(result.rewritten, result.target)) if result.changed else before
    return HalfFloatLookups(before, after)


def lost_texel_warnings(
    pair: Programs, target: Target, size: tuple[int, int] | None
) -> list[Diagnostic]:
    if not size or max(size) <= LARGEST_SAFE_SIZE:
        return []
    message = (
        f"on {target.name} this coordinate passes through half floats, which lie up to "
        f"{max(size) / _STEPS_IN_UPPER_HALF:.1f} texels apart in a texture of {size[0]}x{size[1]}, "
        "so it can miss its texel; `explain` says whether a move cures it"
    )
    spans = dict.fromkeys(_half_float_lookups(pair, target))
    return [Diagnostic.warning(message, pair.fragment.source, span) for span in spans]


@deep_recursion()
def _half_float_lookups(pair: Programs, target: Target) -> list[Span]:
    """A lookup in a loop is there once for each of its coordinates."""
    if not target.rules.half_float_fragments:
        return []
    programs = tuple(program for program in reversed(pair) if program)
    group = Group(programs, (Link(1 if pair.vertex else None, 0),))
    lowered = language_of(pair.fragment).lower(group, Graph(), Assumptions(), target).lowered
    lookups = {
        (work.span, texel.args[: texel.data.dimensions]): None
        for listing in lowered.listings
        for work in (listing.works if listing.stage is Stage.FRAGMENT else ())
        for texel in work.values[:1]
        if work.kind is WorkKind.LOOKUP and texel.op is ops.SAMPLE
    }
    return [span for span, at in lookups if _follows_the_pixel(at) and not _is_untouched(at)]


def _follows_the_pixel(coordinate: Values) -> bool:
    """One that comes only from a colour indexes a table, which is not of the picture's size."""
    nodes = walk(coordinate, stop=lambda node: node.op is ops.SAMPLE)
    return any(node.op is ops.INPUT for node in nodes)


def _is_untouched(coordinate: Values) -> bool:
    def place(node: Node) -> tuple[str, int] | None:
        is_varying = node.op is ops.INPUT and node.data.interpolation is not Interpolation.WINDOW
        return (node.data.name, node.data.lane) if is_varying else None

    places = list(map(place, coordinate))
    name = places[0][0] if places[0] else ""
    return any(places == [(name, first + n) for n in range(len(places))] for first in (0, 2))
