"""The goals of reading an input and of carrying a vector, which all programs of a group share."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, Values, walk
from codemotion.ir.sites import Interpolator
from codemotion.motion.placement import prices as preferences
from codemotion.motion.placement.plan_builder import VectorToCarry, WrittenLanes
from codemotion.motion.placement.prices import Prices
from codemotion.motion.placement.problem import (
    LANES,
    Budget,
    Goal,
    LaneRequest,
    Option,
    PlacementProblem,
    UsedInterpolator,
)

_MOST_COUNTED = 256


class InterpolatorGoals:
    def __init__(
        self,
        interpolators: Sequence[Interpolator],
        prices: Prices,
        written: Sequence[WrittenLanes] = (),
        linker_merges_lanes: bool = False,
    ) -> None:
        self._written, self._linker_merges_lanes = written, linker_merges_lanes
        self._interpolators = interpolators
        self._prices = prices
        self.releasable = {each.number for each in interpolators if each.releasable}
        self.has_room = bool(written) or any(
            len(each.taken) < LANES or each.releasable for each in interpolators
        )
        self._kept = {number: Goal([Option(0)]) for number in sorted(self.releasable)}
        self._inputs: dict[Hashable, Goal] = {}
        self._carrying: dict[Hashable, Goal] = {}

    def reading(self, program: int, leaves: Values) -> tuple[Goal, ...]:
        """What it takes for a program to go on reading these of its inputs and parameters."""
        goals = list(self.loading(program, tuple(v for v in leaves if v.op is ops.UNIFORM)))
        for leaf in leaves:
            if leaf.op is ops.INPUT:
                if self._prices.lane:
                    goals.append(self._lane(program, leaf))
                if self._prices.input:
                    goals.append(self._input((program, leaf.data.name), self._prices.input))
                if leaf.data.interpolator in self._kept:
                    goals.append(self._kept[leaf.data.interpolator])
        return tuple(goals)

    def loading(self, program: int, values: Values) -> tuple[Goal, ...]:
        """What it takes for a fragment program to have these values in run-time parameters."""
        price = self._prices.parameter_lane
        return tuple(self._input((program, value), price) for value in values if price)

    def _lane(self, program: int, value: Hashable) -> Goal:
        return self._input(("lane", program, value), self._prices.lane)

    def _input(self, key: Hashable, cost: float) -> Goal:
        if key not in self._inputs:
            self._inputs[key] = Goal([Option(cost)])
        return self._inputs[key]

    def carrying(self, vector: VectorToCarry, saving: float) -> Goal:
        """The goal of having the vector in any lanes of one interpolator."""
        name = (frozenset(vector.keys), vector.interpolation)
        if name not in self._carrying:
            self._carrying[name] = self._requesting(vector, None, _vertex_work(vector.values))
        self._carrying[name].saving += saving
        return self._carrying[name]

    def carrying_in_lanes(self, vector: VectorToCarry, lanes: tuple[int, ...], alone: bool) -> Goal:
        """As `carrying`, but with each value in a given lane."""
        anywhere, name = self.carrying(vector, 0), (vector.keys, vector.interpolation, lanes)
        if name not in self._carrying:
            self._carrying[name] = self._requesting(vector, lanes, anywhere.options[0].uses, alone)
            anywhere.options.append(Option(0, (self._carrying[name],)))
        self._carrying[name].saving = anywhere.saving
        return self._carrying[name]

    def _requesting(
        self,
        vector: VectorToCarry,
        lanes: tuple[int, ...] | None,
        uses: Mapping[Budget, float],
        alone: bool = False,
    ) -> Goal:
        keys, number = tuple(dict.fromkeys(vector.keys)), len(self._carrying)
        request = LaneRequest(keys, lanes, number, vector.interpolation, vector.depth, alone)
        paid = zip(vector.keys, vector.values, strict=True) if self._linker_merges_lanes else ()
        needs = tuple(self._lane(vector.program, k) for k, v in paid if v.op is not ops.CONSTANT)
        return Goal([Option(0, needs, uses=uses, request=request), *self._sharing(vector, lanes)])

    def _sharing(self, vector: VectorToCarry, lanes: tuple[int, ...] | None) -> Iterator[Option]:
        for each in self._written:
            stored = tuple(each.lanes.get(key) for key in vector.keys)
            is_there = None not in stored and lanes in (None, stored)
            if is_there and each.interpolation is vector.interpolation:
                needs = [self._input((each.number, lane), self._prices.lane) for lane in {*stored}]
                needs.append(self._input(each.number, self._prices.input))
                yield Option(0, tuple(needs), _constantly(each))

    def problem(self, roots: Sequence[Goal]) -> PlacementProblem:
        prices = self._prices
        in_use = []
        for each in self._interpolators:
            if each.taken:
                present: dict[Hashable, int] = {v: lane for lane, v in each.taken.items() if v}
                free = tuple(lane for lane in range(LANES) if lane not in each.taken)
                # Never cheaper than an empty interpolator, since those are to be filled first.
                cost = prices.interpolator + prices.lane * len(present)
                cost += preferences.SHARED_INTERPOLATOR
                in_use.append(
                    UsedInterpolator(each.number, free, present, cost, self._kept.get(each.number))
                )
        return PlacementProblem(
            tuple(roots),
            tuple(each.number for each in self._interpolators if not each.taken),
            tuple(in_use),
            prices.interpolator + preferences.NEW_INTERPOLATOR,
            0.0 if self._linker_merges_lanes else prices.lane,
        )


def _constantly(written: WrittenLanes) -> Callable[[object], WrittenLanes]:
    return lambda _: written


def _vertex_work(values: Values) -> dict[Budget, float]:
    """Roughly the vertex instructions that the values take, if nothing is shared."""
    counted = 0

    def is_enough(node: Node) -> bool:
        nonlocal counted
        counted += not node.is_leaf
        return counted > _MOST_COUNTED

    walk(values, is_enough)
    return {Budget.VERTEX_WORK: 1 + counted / len(values)}
