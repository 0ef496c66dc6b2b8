"""Solves a placement problem exactly, as an integer program.

There is a 0-or-1 variable for each option and a count for each interpolator pattern. Goals that
every solution needs, and needs in only one way, are settled first and never reach the solver:
they are most of any program.
"""

from collections import Counter
from collections.abc import Mapping

from codemotion.motion.placement.highs_model import IntegerProgram, SolverError, Terms
from codemotion.motion.placement.lane_packing import LanePacking, PackingPattern, RequestKind
from codemotion.motion.placement.problem import Budget, Goal, Option, PlacementProblem, Solution


def solve(problem: PlacementProblem, budgets: Mapping[Budget, float]) -> Solution:
    """Every goal's first option must keep the text as it is, so that a solution exists."""
    goals = list(problem.goals())
    failure = ""
    if any(len(goal.options) != 1 or goal.options[0].request for goal in goals):
        try:
            return _Model(problem, goals, budgets).solve()
        except SolverError as error:
            failure = str(error)
    return Solution(_needed(problem, {}), {}, {}, failure)


def _needed(problem: PlacementProblem, decided: Mapping[Goal, Option]) -> dict[Goal, Option]:
    """The goals that the roots need, in the order of a depth-first walk."""
    chosen: dict[Goal, Option] = {}
    pending = list(reversed(problem.roots))
    while pending:
        goal = pending.pop()
        if goal not in chosen:
            chosen[goal] = decided.get(goal, goal.options[0])
            pending += reversed(chosen[goal].needs)
    return chosen


def _certain(problem: PlacementProblem) -> set[Goal]:
    certain = set(problem.roots)
    pending = list(certain)
    while pending:
        first, *others = pending.pop().options
        for need in first.needs:
            if need not in certain and (not others or all(need in o.needs for o in others)):
                certain.add(need)
                pending.append(need)
    return certain


class _Model:
    def __init__(
        self, problem: PlacementProblem, goals: list[Goal], budgets: Mapping[Budget, float]
    ) -> None:
        self._problem = problem
        self._has_budgets = any(budgets.values())
        self._program = program = IntegerProgram()
        self._certain = _certain(problem)
        self._count = len(problem.empty) + len(problem.in_use)
        saving = {o: goal.saving for goal in reversed(goals) for o in goal.options if o.request}
        self._packing = LanePacking(saving, problem.in_use, self._count)
        packable = {kind for pattern in self._packing.patterns for kind in pattern.slots}
        private = {
            o: k.private for k, os in self._packing.kinds.items() if k in packable for o in os
        }
        self._open = [
            goal
            for goal in goals
            if goal not in self._certain or len(goal.options) > 1 or goal.options[0].request
        ]
        self._taken = {
            option: program.variable(
                option.cost + problem.lane_cost * private.get(option, 0),
                most=not option.request or option in private,
            )
            for goal in self._open
            for option in goal.options
        }
        self._pattern_counts = [
            (pattern, program.variable(self._cost(pattern), 1 if pattern.existing else self._count))
            for pattern in self._packing.patterns
        ]
        self._pinned: dict[tuple[int, RequestKind], int] = {}
        for goal in self._open:
            self._require_needs(goal)
        self._require_slots()
        self._require_one_pin()
        self._require_interpolators()
        for budget, amount in budgets.items():
            uses = [(v, o.uses[budget]) for o, v in self._taken.items() if budget in o.uses]
            if budget is Budget.INTERPOLATORS:
                uses = [(count, 1) for _, count in self._pattern_counts]
            elif budget is Budget.CARRIERS:
                uses = [(self._taken[o], lanes) for o, lanes in private.items() if o in self._taken]
                uses += [(count, len(pattern.shared)) for pattern, count in self._pattern_counts]
            program.at_most(uses, amount)

    def _cost(self, pattern: PackingPattern) -> float:
        base = pattern.existing.cost if pattern.existing else self._problem.interpolator_cost
        return base + self._problem.lane_cost * len(pattern.shared)

    def _met(self, goal: Goal, sign: float) -> Terms:
        return [(self._taken[option], sign) for option in goal.options]

    def _require_needs(self, goal: Goal) -> None:
        if goal in self._certain:
            self._program.at_most(self._met(goal, -1), -1)
        if len(goal.options) > 1:
            self._program.at_most(self._met(goal, 1), 1)
        needers: dict[Goal, Terms] = {}
        for option in goal.options:
            for need in dict.fromkeys(option.needs):
                needers.setdefault(need, []).append((self._taken[option], 1))
        for need, terms in needers.items():
            if need not in self._certain:
                self._program.at_most(terms + self._met(need, -1))

    def _require_slots(self) -> None:
        slots: dict[RequestKind, Terms] = {}
        for pattern, count in self._pattern_counts:
            for kind, number in pattern.slots.items():
                slots.setdefault(kind, []).append((count, -number))
        for kind, offered in slots.items():
            wanted = [(self._taken[option], 1.0) for option in self._packing.kinds[kind]]
            for claim in [wanted] if kind.private else [[one] for one in wanted]:
                self._program.at_most(claim + offered)

    def _require_one_pin(self) -> None:
        """Only one request in each empty interpolator may be pinned to fixed lanes."""
        wanted = {
            kind: [(self._taken[o], 1.0) for o in options if o.request and o.request.lanes]
            for kind, options in self._packing.kinds.items()
        }
        for pattern, count in self._pattern_counts:
            pinned = []
            for kind in pattern.slots:
                if wanted[kind] and not pattern.existing:
                    pin = self._pinned[count, kind] = self._program.variable(most=self._count)
                    wanted[kind].append((pin, -1))
                    pinned.append((pin, 1.0))
            if pinned:
                self._program.at_most([*pinned, (count, -1)])
        for terms in wanted.values():
            if terms:
                self._program.at_most(terms)

    def _require_interpolators(self) -> None:
        empties: Terms = [(n, 1) for pattern, n in self._pattern_counts if not pattern.existing]
        available = len(self._problem.empty)
        for existing in self._problem.in_use:
            instances: Terms = [(n, 1) for p, n in self._pattern_counts if p.existing is existing]
            if existing.kept and existing.kept not in self._certain:
                self._program.at_most(instances + self._met(existing.kept, -1))
                empties += self._met(existing.kept, 1)
                available += 1
            else:
                self._program.at_most(instances, 1)
        self._program.at_most(empties, available)

    def solve(self) -> Solution:
        values = self._program.minimize(self._has_budgets)
        decided = {g: o for g in self._open for o in g.options if values[self._taken[o]]}
        chosen = _needed(self._problem, decided)
        instances: list[tuple[PackingPattern, RequestKind | None]] = []
        for pattern, count in self._pattern_counts:
            pinned: list[RequestKind | None] = []
            for kind in pattern.slots:
                if (count, kind) in self._pinned:
                    pinned += [kind] * values[self._pinned[count, kind]]
            instances += [(pattern, pin) for pin in pinned + [None] * (values[count] - len(pinned))]
        released = [
            existing.number
            for existing in self._problem.in_use
            if existing.kept and existing.kept not in decided and existing.kept not in self._certain
        ]
        carrying = [option for option in chosen.values() if option.request]
        empty = sorted([*self._problem.empty, *released])
        assignments = self._packing.assign(instances, carrying, empty)
        used: Counter[Budget] = Counter()
        for option in chosen.values():
            if option.uses:
                used.update(option.uses)
        used[Budget.INTERPOLATORS] = len({each.interpolator for each in assignments.values()})
        return Solution(chosen, assignments, dict(used))
