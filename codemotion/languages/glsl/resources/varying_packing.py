"""The row of four in which Mesa's linker puts each lane that the fragment shader reads.

It orders varyings by size, drops the lanes that are not read, and closes the gaps. Per-draw values
come last. A vector can thus straddle two rows, and a coordinate can share its row with others.
"""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple, Protocol

from codemotion.ir import operations as ops
from codemotion.ir import plan as plans
from codemotion.ir.graph import Node, Values, unvaried
from codemotion.ir.sites import Site
from codemotion.languages.glsl.resources.linker_motion import LinkerMotion
from codemotion.languages.glsl.tree import Unit
from codemotion.languages.glsl.tree_queries import io_vectors

_SIZES_IN_ORDER = (4, 2, 1, 3)


class AddedVarying(Protocol):
    @property
    def values(self) -> Values: ...

    @property
    def readers(self) -> Collection[Site]: ...


class Varyings(NamedTuple):
    fragment: Unit  # which declares the author's
    new: Sequence[AddedVarying] = ()


class LanePosition(NamedTuple):
    """Before packing. These sort as the linker sorts lanes."""

    is_uniform: bool
    size_rank: int
    varying: int
    lane: int


class VaryingPacking:
    def __init__(
        self, sites: Iterable[Site], plan: plans.Plan, linked: LinkerMotion, varyings: Varyings
    ) -> None:
        """`sites` are all that the plan leaves."""
        self._sizes = {name: each.type.size for name, each in io_vectors(varyings.fragment).items()}
        self._new = varyings.new
        self._numbers = {name: number for number, name in enumerate(self._sizes)}
        self._linked = linked
        self._carried = {(c.interpolator, c.lane): c.values.values() for c in plan.carriers}
        # The lane that a value is, or is computed from.
        self._sources: dict[Node, LanePosition] = {}
        read: dict[Hashable, LanePosition | None] = {}
        for site in sites:
            whole = plan.replacements.get(site)
            for value in () if whole else site.uncopied:
                value = linked.equals.get(unvaried(value), unvaried(value))
                if value in linked.live and value in linked.inputs:
                    read[value] = self._place_of(value)
            for part in plans.parts(whole) if whole else ():
                if isinstance(part, plans.Carried):
                    places = self.places(site, part)
                    for value, place in zip(map(unvaried, site.values), places, strict=False):
                        if place:
                            self._sources.setdefault(value, place)
                        if value in linked.live or value.is_leaf or part is not whole:
                            read[place] = place
        placed = sorted(((at, key) for key, at in read.items() if at), key=lambda each: each[0])
        self.rows = {key: number // 4 for number, (_, key) in enumerate(placed)}

    def places(self, site: Site, carried: plans.Carried) -> list[LanePosition | None]:
        """None for a literal that stays in the fragment shader."""
        own = [
            (n, each) for n, each in enumerate(self._new, len(self._sizes)) if site in each.readers
        ]
        found = (
            (
                _place(value, len(each.values), number, each.values.index(value))
                for value in self._carried.get((carried.interpolator, lane), ())
                for number, each in own
                if value in each.values
            )
            for lane in carried.lanes
        )
        return [next(each, None) for each in found]

    def _place_of(self, value: Node) -> LanePosition | None:
        """What the linker has moved takes the lane of an operand. Built-in inputs have none."""
        pending, seen = [value], set()
        while pending:
            if (node := pending.pop()) in self._sources:
                return self._sources[node]._replace(is_uniform=value.uniform)
            if node.op is ops.INPUT and node.data.name in self._sizes:
                name = node.data.name
                return _place(value, self._sizes[name], self._numbers[name], node.data.lane)
            if not node.is_leaf and node not in seen:
                seen.add(node)
                pending += node.args
        return None


def _place(value: Node, size: int, varying: int, lane: int) -> LanePosition:
    return LanePosition(value.uniform, _SIZES_IN_ORDER.index(size), varying, lane)
