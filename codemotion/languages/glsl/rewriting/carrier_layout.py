"""Turns a plan's interpolator lanes into varyings, one for each vector that is read.

Placement packs unrelated values into one row. The linker does that again, so the text need not:
only reads that share a lane share a varying, and a literal stays in the fragment shader. If there
is room, two vectors that only overlap get a varying each, with a name and a formula of its own.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Interpolation, Node, Values
from codemotion.ir.plan import Carried, Plan, parts
from codemotion.ir.sites import Site, Use
from codemotion.languages.glsl.rewriting.earlier_carriers import EarlierCarrier

_Lane = tuple[int, int]  # an interpolator, and a lane of it


@dataclass(eq=False)
class NewVarying:
    values: Values
    interpolation: Interpolation
    location: int | None
    readers: list[Site] = field(default_factory=list)
    equal_sites: list[Site] = field(default_factory=list)  # the readers that it replaces whole
    as_written: Values = ()  # the values as the readers have them, if each lane is read outright
    name: str = ""  # given only if the plan is spelled
    is_written: bool = False  # for another partner, and so it has its name already

    @property
    def size(self) -> int:
        return len(self.values)


class VaryingLane(NamedTuple):
    varying: NewVarying
    lane: int


class _Read(NamedTuple):
    site: Site
    lanes: tuple[_Lane, ...]
    is_whole: bool  # nothing else replaces the site


class CarrierLayout:
    def __init__(
        self,
        plan: Plan,
        locations: range | None,
        earlier: Mapping[int, EarlierCarrier],
        shares_lanes: bool = True,
    ) -> None:
        """With `locations` the linker packs nothing, so each interpolator stays one varying."""
        self._values = {
            (c.interpolator, c.lane): v for c in plan.carriers for v in c.values.values()
        }
        self._places: dict[_Lane, VaryingLane] = {}
        self.varyings: list[NewVarying] = []
        modes = {carrier.interpolator: carrier.interpolation for carrier in plan.carriers}
        reads = [
            _Read(site, _lanes(part), part is whole and site.use is not Use.GATHERED)
            for site, whole in plan.replacements.items()
            for part in parts(whole)
            if isinstance(part, Carried)
        ]
        reads.sort(key=lambda read: read.site.position)
        self._apart = (
            {} if shares_lanes else _apart(r for r in reads if r.lanes[0][0] not in earlier)
        )
        for old, new in self._apart.items():
            self._values |= {copy: self._values[lane] for lane, copy in zip(old, new, strict=True)}
            modes[new[0][0]] = modes[old[0][0]]
        reads = [r._replace(lanes=self._apart.get(r.lanes, r.lanes)) for r in reads]
        # A coordinate is carried so that the lookup reads it directly, literals and all.
        kept = {lane for read in reads if read.site.use is Use.COORDINATE for lane in read.lanes}
        kept |= {lane for lane, value in self._values.items() if value.op is not ops.CONSTANT}
        for number in sorted({number for number, _ in self._values} & earlier.keys()):
            name, values, mode = earlier[number]
            lanes = tuple((number, lane) for lane in range(len(values)))
            self._add(NewVarying(values, mode, None, name=name, is_written=True), lanes, reads)
        kept -= self._places.keys()
        wanted = [[lane for lane in read.lanes if lane in kept] for read in reads]
        together = self._reciprocals(wanted, modes) if locations is None else _rows(kept)
        groups = list(_merged([*wanted, *together]))
        repeats = self._repeats(groups, modes, reads) if locations is None else {}
        reads = [
            r._replace(lanes=tuple(repeats.get(lane, lane) for lane in r.lanes)) for r in reads
        ]
        for members in (each for each in groups if repeats.keys().isdisjoint(each)):
            lanes = _ordered(members, [r for r in reads if not members.keys().isdisjoint(r.lanes)])
            values = tuple(self._values[lane] for lane in lanes)
            location = None if locations is None else locations.start + len(self.varyings)
            self._add(NewVarying(values, modes[lanes[0][0]], location), lanes, reads)
        self._places |= {lane: self._places[first] for lane, first in repeats.items()}

    def _repeats(
        self,
        groups: Sequence[Collection[_Lane]],
        modes: Mapping[int, Interpolation],
        reads: Sequence[_Read],
    ) -> dict[_Lane, _Lane]:
        """For the lanes of a group whose values another group has too, the lanes of that one."""
        direct = {lane for read in reads if read.site.use is Use.COORDINATE for lane in read.lanes}
        kept: list[dict[object, _Lane]] = []
        repeats: dict[_Lane, _Lane] = {}
        for group in sorted(groups, key=len, reverse=True):
            own: dict[object, _Lane] = {
                (self._values[lane], modes[lane[0]]): lane for lane in group
            }
            other = next((each for each in kept if own.keys() <= each.keys()), None)
            if other and len(own) == len(group) and direct.isdisjoint(group):
                repeats |= {lane: other[key] for key, lane in own.items()}
            else:
                kept.append(own)
        return repeats

    def _add(self, varying: NewVarying, lanes: tuple[_Lane, ...], reads: Sequence[_Read]) -> None:
        varying.readers += (read.site for read in reads if not {*lanes}.isdisjoint(read.lanes))
        varying.equal_sites += (
            read.site for read in reads if read.is_whole and read.lanes == lanes
        )
        read_as = {
            lane: value
            for read in reversed(reads)
            if read.is_whole
            for lane, value in zip(read.lanes, read.site.values, strict=True)
        }
        varying.as_written = (
            tuple(read_as[lane] for lane in lanes) if read_as.keys() >= {*lanes} else ()
        )
        self.varyings.append(varying)
        self._places |= {lane: VaryingLane(varying, at) for at, lane in enumerate(lanes)}

    def sources(self, carried: Carried) -> list[VaryingLane | Node]:
        """Where each lane is read from: a varying, or else a literal."""
        lanes = self._apart.get(_lanes(carried), _lanes(carried))
        return [self._places.get(lane) or self._values[lane] for lane in lanes]

    @property
    def has_overlaps(self) -> bool:
        """Whether some varying is there for several vectors, and is none of them."""
        return any(
            all(len(set(site.values)) < each.size for site in each.readers)
            and any(len(site.values) > 1 for site in each.readers)
            for each in self.varyings
        )

    def _reciprocals(
        self, wanted: Sequence[list[_Lane]], modes: dict[int, Interpolation]
    ) -> Iterable[list[_Lane]]:
        """`1.0 / size.x` and `1.0 / size.y` are one vector to a reader, though read apart."""
        in_vectors = {lane for lanes in wanted if len(set(lanes)) > 1 for lane in lanes}
        found: dict[object, dict[int, _Lane]] = defaultdict(dict)
        for lane in sorted({lane for lanes in wanted for lane in lanes} - in_vectors):
            value = self._values[lane]
            if value.op is ops.RECIPROCAL and (leaf := value.args[0]).op is ops.UNIFORM:
                found[leaf.data.name, modes[lane[0]]][leaf.data.lane] = lane
        return ([lanes[at] for at in sorted(lanes)] for lanes in found.values())


def _lanes(carried: Carried) -> tuple[_Lane, ...]:
    return tuple((carried.interpolator, lane) for lane in carried.lanes)


def _apart(reads: Iterable[_Read]) -> dict[tuple[_Lane, ...], tuple[_Lane, ...]]:
    """New lanes, under a negative number, for each vector that is not part of a longer one."""
    wholes: list[set[_Lane]] = []
    found = {}
    for lanes in sorted((read.lanes for read in reads), key=lambda each: -len({*each})):
        if not any(each >= {*lanes} for each in wholes):
            wholes.append({*lanes})
        number = next(at for at, each in enumerate(wholes) if each >= {*lanes})
        found[lanes] = tuple((-1 - number, lane) for _, lane in lanes)
    return found


def _rows(lanes: Iterable[_Lane]) -> Iterable[list[_Lane]]:
    rows = defaultdict(list)
    for lane in sorted(lanes):
        rows[lane[0]].append(lane)
    return rows.values()


def _merged(groups: Iterable[list[_Lane]]) -> Iterator[dict[_Lane, None]]:
    """Those that overlap become one, in the place of the first and in the order of the last."""
    merged: list[dict[_Lane, None]] = []
    for group in filter(None, groups):
        met = [each for each in merged if not each.keys().isdisjoint(group)]
        union = dict.fromkeys([*group, *(lane for each in met for lane in each)])
        merged.insert(merged.index(met[0]) if met else len(merged), union)
        merged = [each for each in merged if not any(each is old for old in met)]
    return iter(merged)


def _ordered(members: dict[_Lane, None], reads: Sequence[_Read]) -> tuple[_Lane, ...]:
    """As they are read, unless that would swizzle a coordinate that placement left unswizzled."""
    is_one_row = len({number for number, _ in members}) == 1
    if is_one_row and any(r.site.use is Use.COORDINATE and {*r.lanes} != {*members} for r in reads):
        return tuple(sorted(members))
    whole = (read.lanes for read in reads if sorted(read.lanes) == sorted(members))
    return next(whole, tuple(members))
