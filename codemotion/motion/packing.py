"""The ways to fill one interpolator, and the lanes that follow from a choice of them.

Assigning each cargo to each interpolator would give the solver a weak bound and many equal
answers. It chooses among patterns instead. A value that only one cargo has is private, so cargoes
with the same shared values and as many private ones are of one kind and interchangeable. A pattern
is a set of shared values with seats for so many cargoes of each kind. The taps of a horizontal
blur, however many, are one kind with one pattern: their common y and three seats.

The list is complete, and placement optimal, up to `_MOST_PATTERNS`; past that it is greedy.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from codemotion.motion.problem import LANES, Berth, Cargo, Option, Space

_MOST_PATTERNS = 400

Keys = frozenset[int]


class Kind(NamedTuple):
    shared: Keys
    private: int
    mode: Hashable


class Pattern(NamedTuple):
    space: Space | None  # None for an empty interpolator
    shared: Keys  # the shared values that it adds
    seats: Mapping[Kind, int]  # a kind with no private values needs one seat for all its cargoes


class Packing:
    def __init__(self, worth: Mapping[Option, float], spaces: Sequence[Space], count: int) -> None:
        """`worth` has every option with cargo, and `count` is the number of interpolators."""
        self._count = count
        self._numbers: dict[Hashable, int] = {}
        keys = {option: self._number(_cargo(option).keys) for option in worth}
        self._present = {space: self._number(space.present) for space in spaces}
        owners = Counter(k for held in [*set(keys.values()), *self._present.values()] for k in held)
        self.kinds: dict[Kind, list[Option]] = {}
        for option, held in keys.items():
            shared = frozenset(key for key in held if owners[key] > 1)
            kind = Kind(shared, len(held - shared), _cargo(option).mode)
            self.kinds.setdefault(kind, []).append(option)
        self._worth: dict[Keys, float] = {}
        self._by_shared: dict[Keys, list[Kind]] = {}
        for kind, options in self.kinds.items():
            # No more than these could ever be seated, with and without insisting on lanes.
            most, ranked = 2 * LANES * count + 1, sorted(options, key=lambda each: -worth[each])
            # Worth looks only a few operations back, so it can miss the end of a long chain.
            deepest = max(options, key=lambda each: (_cargo(each).depth, not _cargo(each).lanes))
            options[:] = dict.fromkeys([*ranked[:most], deepest])
            self._worth[kind.shared] = self._worth.get(kind.shared, 0) + worth[options[0]]
            self._by_shared.setdefault(kind.shared, []).append(kind)
        self.patterns = self._patterns(None, LANES, frozenset())
        for space in spaces:
            self.patterns += self._patterns(space, len(space.free), self._present[space])

    def _number(self, keys: Iterable[Hashable]) -> Keys:
        return frozenset(self._numbers.setdefault(key, len(self._numbers)) for key in keys)

    def _patterns(self, space: Space | None, room: int, present: Keys) -> list[Pattern]:
        if not room:
            return []
        patterns = []
        for shared in self._all_unions(room, present) or self._greedy_unions(room, present):
            kinds = [
                k for part in _subsets(shared | present) for k in self._by_shared.get(part, ())
            ]
            for mode in dict.fromkeys(kind.mode for kind in kinds):
                alike = [kind for kind in kinds if kind.mode == mode]
                riders = {kind: 1 for kind in alike if not kind.private}
                for seats in _fillings([k for k in alike if k.private], room - len(shared)):
                    aboard = {**riders, **seats}
                    if aboard and shared <= frozenset[int]().union(*(k.shared for k in aboard)):
                        patterns.append(Pattern(space, shared, aboard))
        return patterns

    def _all_unions(self, room: int, present: Keys) -> list[Keys] | None:
        unions: list[Keys] = [frozenset()]
        seen = set(unions)
        for union in unions:
            for shared in self._by_shared:
                larger = (union | shared) - present
                if len(larger) <= room and larger not in seen:
                    seen.add(larger)
                    unions.append(larger)
            if len(unions) > _MOST_PATTERNS:
                return None
        return unions

    def _greedy_unions(self, room: int, present: Keys) -> list[Keys]:
        left = dict(self._worth)
        unions: dict[Keys, None] = {frozenset(): None}

        def density(union: Keys) -> float:
            return sum(left.get(part, 0) for part in _subsets(union | present)) / len(union)

        for _ in range(2 * self._count if room == LANES else 1):
            union: Keys = frozenset()
            while grown := [
                u for s in left if len(union) < len(u := (union | s) - present) <= room
            ]:
                union = max(grown, key=density)
                unions[union] = None
            for part in _subsets(union | present):
                left.pop(part, None)
        return list(unions)

    def assign(
        self,
        loads: Sequence[tuple[Pattern, Kind | None]],
        options: Iterable[Option],
        empty: Sequence[int],
    ) -> dict[Option, Berth]:
        """Seats the chosen cargoes. A load is a pattern, and the kind that may insist on lanes."""
        kind_of = {option: kind for kind, members in self.kinds.items() for option in members}
        seats = [dict(pattern.seats) for pattern, _ in loads]
        heads = [head for _, head in loads]
        aboard: list[list[Option]] = [[] for _ in loads]
        order = {option: rank for rank, option in enumerate(options)}
        for option in sorted(order, key=lambda option: _cargo(option).lanes is None):
            kind = kind_of[option]
            if _cargo(option).lanes is None:
                at = next(at for at, free in enumerate(seats) if free.get(kind))
            else:
                at = heads.index(kind)
                heads[at] = None
            seats[at][kind] -= bool(kind.private)
            aboard[at].append(option)
        berths: dict[Option, Berth] = {}
        numbers = iter(empty)
        filled = [(load[0].space, held) for load, held in zip(loads, aboard, strict=True) if held]
        for space, held in sorted(filled, key=lambda load: order[load[1][0]]):
            number = space.number if space else next(numbers)
            berths |= dict.fromkeys(held, Berth(number, _lanes(map(_cargo, held), space)))
        return berths


def _cargo(option: Option) -> Cargo:
    assert option.cargo
    return option.cargo


def _subsets(keys: Keys) -> Iterator[Keys]:
    ordered = sorted(keys)
    return (frozenset(part) for n in range(len(keys) + 1) for part in combinations(ordered, n))


def _fillings(kinds: Sequence[Kind], room: int, first: int = 0) -> Iterator[Counter[Kind]]:
    """Every multiset of kinds that fits in `room` lanes and leaves no seat to add."""
    if not any(kind.private <= room for kind in kinds):
        yield Counter()
    for index in range(first, len(kinds)):
        if kinds[index].private <= room:
            for seats in _fillings(kinds, room - kinds[index].private, index):
                seats[kinds[index]] += 1
                yield seats


def _lanes(cargoes: Iterable[Cargo], space: Space | None) -> dict[Hashable, int]:
    lanes = dict(space.present) if space else {}
    free = list(space.free if space else range(LANES))
    for cargo in cargoes:
        for index, key in enumerate(cargo.keys):
            if key not in lanes:
                lanes[key] = cargo.lanes[index] if cargo.lanes else free[0]
                free.remove(lanes[key])
    return lanes
