"""Turns the solver's choices into a `Plan`."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from codemotion.ir.graph import Interpolation, Node, Values, walk
from codemotion.ir.plan import Carried, Carrier, Fetch, Hosted, Plan, Regrouped, parts
from codemotion.ir.promises import TAP_MERGING, Promise
from codemotion.ir.sites import Regrouping, Site
from codemotion.motion.legality.rates import Rates
from codemotion.motion.placement.problem import Goal, PlacementProblem, Solution


class VectorToCarry(NamedTuple):
    """Values that one fragment program wants carried. Equal keys may share a lane."""

    program: int
    values: Values
    keys: tuple[Hashable, ...]
    interpolation: Interpolation
    promises: frozenset[Promise]
    depth: int  # of the longest chain of operations behind them


class WrittenLanes(NamedTuple):
    """A carrier that is there already."""

    number: int
    lanes: Mapping[Hashable, int]  # by key
    interpolation: Interpolation


class PlanBuilder:
    def __init__(self, problem: PlacementProblem, solution: Solution) -> None:
        self._solution = solution
        self._present = {existing.number: existing.present for existing in problem.in_use}
        self._results: dict[Goal, Any] = {}
        self._carriers: dict[tuple[int, int], dict[int, Node]] = {}
        self._modes: dict[int, Interpolation] = {}
        self._promises: set[Promise] = set()
        self._vectors: dict[Values, None] = {}

    def result(self, goal: Goal) -> Any:
        """What the goal's chosen option makes, once for all that need it."""
        if goal not in self._results:
            how = self._solution.chosen[goal].how
            assert how
            self._results[goal] = how(self)
        return self._results[goal]

    def carried(self, goal: Goal, vector: VectorToCarry) -> Carried:
        option = self._solution.chosen[goal]
        if not (option.request or option.how):
            return self.carried(option.needs[0], vector)
        number, lanes, *_ = option.how(self) if option.how else self._solution.assignments[option]
        present = self._present.get(number, {})
        for key, value in zip(vector.keys, vector.values, strict=True):
            if present.get(key) != lanes[key]:
                self._carriers.setdefault((number, lanes[key]), {}).setdefault(
                    vector.program, value
                )
        self._modes[number] = vector.interpolation
        self._vectors[vector.values] = None
        self._promises |= vector.promises
        return Carried(number, tuple(lanes[key] for key in vector.keys))

    def regrouped(self, way: Regrouping, promises: frozenset[Promise]) -> Regrouped:
        self._promises |= promises
        return Regrouped(way)

    def plan(self, sites: Mapping[Site, Goal], hosting: Mapping[int, Rates]) -> Plan:
        """`hosting` has the programs whose uniform work the host may take over."""
        chosen = self._solution.chosen
        replacements = {
            site: self.result(goal)
            for site, goal in sites.items()
            if goal in chosen and chosen[goal].how
        }
        carriers = tuple(
            Carrier(number, lane, values, self._modes[number])
            for (number, lane), values in sorted(self._carriers.items())
        )
        hosted = frozenset(
            node
            for program, rates in hosting.items()
            for node in _hostable_parts(
                [c.values[program] for c in carriers if program in c.values], rates
            )
        )
        kinds = {type(part) for whole in replacements.values() for part in parts(whole)}
        if hosted or Hosted in kinds:
            self._promises.add(Promise.HOST_PRECOMPUTES)
        if Fetch in kinds:
            self._promises |= TAP_MERGING
        return Plan(replacements, carriers, hosted, frozenset(self._promises), tuple(self._vectors))


def _hostable_parts(values: list[Node], rates: Rates) -> list[Node]:
    parts = walk(values, lambda node: rates[node].hostable)
    return [node for node in parts if rates[node].hostable and not node.is_leaf]
