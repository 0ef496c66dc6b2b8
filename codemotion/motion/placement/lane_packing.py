"""The ways to fill one interpolator, and the lanes that follow from a choice of them.

Assigning each request to each interpolator would give the solver a weak bound and many equal
answers. It chooses among patterns instead. A value that only one request has is private, so
requests with the same shared values and as many private ones are of one kind and interchangeable.
A pattern is a set of shared values with slots for so many requests of each kind. The taps of a
horizontal blur, however many, are one kind with one pattern: their common y and three slots.

The list is complete, and placement optimal, up to `_MOST_PATTERNS`; past that it is greedy.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from codemotion.motion.placement.problem import (
    LANES,
    LaneAssignment,
    LaneRequest,
    Option,
    UsedInterpolator,
)

_MOST_PATTERNS = 400

Keys = frozenset[int]


class RequestKind(NamedTuple):
    shared: Keys
    private: int
    mode: Hashable


class PackingPattern(NamedTuple):
    existing: UsedInterpolator | None  # None for an empty interpolator
    shared: Keys  # the shared values that it adds
    slots: Mapping[RequestKind, int]  # a kind with no private values needs only one slot


class LanePacking:
    def __init__(
        self, saving: Mapping[Option, float], in_use: Sequence[UsedInterpolator], count: int
    ) -> None:
        """`saving` has every option with a request, and `count` is the number of interpolators."""
        self._count = count
        self._numbers: dict[Hashable, int] = {}
        keys = {option: self._number(_claimed(_request(option))) for option in saving}
        self._present = {existing: self._number(existing.present) for existing in in_use}
        owners = Counter(
            k for group in [*set(keys.values()), *self._present.values()] for k in group
        )
        self.kinds: dict[RequestKind, list[Option]] = {}
        for option, group in keys.items():
            shared = frozenset(key for key in group if owners[key] > 1)
            kind = RequestKind(shared, len(group - shared), _request(option).mode)
            self.kinds.setdefault(kind, []).append(option)
        self._saving: dict[Keys, float] = {}
        self._by_shared: dict[Keys, list[RequestKind]] = {}
        for kind, options in self.kinds.items():
            # No more than these could ever be carried, with fixed lanes and without.
            most, ranked = 2 * LANES * count + 1, sorted(options, key=lambda each: -saving[each])
            # The estimate looks only a few operations back, so it can miss the end of a long chain.
            deepest = max(
                options, key=lambda each: (_request(each).depth, not _request(each).lanes)
            )
            options[:] = dict.fromkeys([*ranked[:most], deepest])
            self._saving[kind.shared] = self._saving.get(kind.shared, 0) + saving[options[0]]
            self._by_shared.setdefault(kind.shared, []).append(kind)
        self.patterns = self._patterns(None, LANES, frozenset())
        for existing in in_use:
            self.patterns += self._patterns(existing, len(existing.free), self._present[existing])

    def _number(self, keys: Iterable[Hashable]) -> Keys:
        return frozenset(self._numbers.setdefault(key, len(self._numbers)) for key in keys)

    def _patterns(
        self, existing: UsedInterpolator | None, room: int, present: Keys
    ) -> list[PackingPattern]:
        if not room:
            return []
        patterns = []
        for shared in self._all_unions(room, present) or self._greedy_unions(room, present):
            kinds = [
                k for part in _subsets(shared | present) for k in self._by_shared.get(part, ())
            ]
            for mode in dict.fromkeys(kind.mode for kind in kinds):
                alike = [kind for kind in kinds if kind.mode == mode]
                wholly_shared = {kind: 1 for kind in alike if not kind.private}
                for slots in _fillings([k for k in alike if k.private], room - len(shared)):
                    members = {**wholly_shared, **slots}
                    if members and shared <= frozenset[int]().union(*(k.shared for k in members)):
                        patterns.append(PackingPattern(existing, shared, members))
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
        left = dict(self._saving)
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
        instances: Sequence[tuple[PackingPattern, RequestKind | None]],
        options: Iterable[Option],
        empty: Sequence[int],
    ) -> dict[Option, LaneAssignment]:
        """Gives lanes to the chosen requests. An instance is a pattern, and its pinned kind."""
        kind_of = {option: kind for kind, alike in self.kinds.items() for option in alike}
        slots = [dict(pattern.slots) for pattern, _ in instances]
        pinned = [pin for _, pin in instances]
        members: list[list[Option]] = [[] for _ in instances]
        order = sorted(options, key=lambda option: _request(option).number)
        for option in sorted(order, key=lambda option: _request(option).lanes is None):
            kind = kind_of[option]
            if _request(option).lanes is None:
                with_room = (at for at, free in enumerate(slots) if free.get(kind))
                at = min(with_room, key=lambda at: _distance(option, members[at]))
            else:
                at = pinned.index(kind)
                pinned[at] = None
            slots[at][kind] -= bool(kind.private)
            members[at].append(option)
        assignments: dict[Option, LaneAssignment] = {}
        numbers = iter(empty)
        filled = [
            (instance[0].existing, group)
            for instance, group in zip(instances, members, strict=True)
            if group
        ]
        for existing, group in sorted(filled, key=lambda instance: order.index(instance[1][0])):
            number = existing.number if existing else next(numbers)
            assignments |= dict.fromkeys(
                group, LaneAssignment(number, _lanes(map(_request, group), existing))
            )
        return assignments


def _request(option: Option) -> LaneRequest:
    assert option.request
    return option.request


def _claimed(request: LaneRequest) -> Iterable[Hashable]:
    return ((request.number, lane) for lane in range(LANES)) if request.alone else request.keys


def _distance(option: Option, others: Sequence[Option]) -> float:
    """Vectors that are read one after the other share an interpolator, as an author would do."""
    numbers = (_request(each).number for each in others)
    return min((abs(number - _request(option).number) for number in numbers), default=math.inf)


def _subsets(keys: Keys) -> Iterator[Keys]:
    ordered = sorted(keys)
    return (frozenset(part) for n in range(len(keys) + 1) for part in combinations(ordered, n))


def _fillings(
    kinds: Sequence[RequestKind], room: int, first: int = 0
) -> Iterator[Counter[RequestKind]]:
    """Every multiset of kinds that fits in `room` lanes and leaves no slot to add."""
    if not any(kind.private <= room for kind in kinds):
        yield Counter()
    for index in range(first, len(kinds)):
        if kinds[index].private <= room:
            for slots in _fillings(kinds, room - kinds[index].private, index):
                slots[kinds[index]] += 1
                yield slots


def _lanes(
    requests: Iterable[LaneRequest], existing: UsedInterpolator | None
) -> dict[Hashable, int]:
    lanes = dict(existing.present) if existing else {}
    free = list(existing.free if existing else range(LANES))
    for request in requests:
        for index, key in enumerate(request.keys):
            if key not in lanes:
                lanes[key] = request.lanes[index] if request.lanes else free[0]
                free.remove(lanes[key])
    return lanes
