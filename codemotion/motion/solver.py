"""Solves a placement problem exactly, as an integer program.

There is a 0-or-1 variable for each option and a count for each interpolator pattern. Goals that
every solution needs, and needs in only one way, are settled first and never reach the solver:
they are most of any program.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from codemotion.motion.integer_program import IntegerProgram, SolverError
from codemotion.motion.packing import Kind, Packing, Pattern
from codemotion.motion.problem import Budget, Goal, Option, Problem, Solution


def solve(problem: Problem, budgets: Mapping[Budget, float]) -> Solution:
    """Every goal's first option must keep the text as it is, so that a solution exists."""
    goals = list(problem.goals())
    if all(len(goal.options) == 1 and not goal.options[0].cargo for goal in goals):
        return _unchanged(problem)
    try:
        return _Model(problem, goals, budgets).solve()
    except SolverError as error:
        return replace(_unchanged(problem), failure=str(error))


def _unchanged(problem: Problem) -> Solution:
    chosen = _needed(problem, {})
    return Solution(chosen, {}, sum(option.cost for option in chosen.values()), {})


def _needed(problem: Problem, decided: Mapping[Goal, Option]) -> dict[Goal, Option]:
    """The goals that the roots need, in the order of a depth-first walk."""
    chosen: dict[Goal, Option] = {}
    pending = list(reversed(problem.roots))
    while pending:
        goal = pending.pop()
        if goal not in chosen:
            chosen[goal] = decided.get(goal, goal.options[0])
            pending += reversed(chosen[goal].needs)
    return chosen


def _certain(problem: Problem) -> set[Goal]:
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
        self, problem: Problem, goals: list[Goal], budgets: Mapping[Budget, float]
    ) -> None:
        self._problem = problem
        self._is_rationed = any(budgets.values())
        self._program = program = IntegerProgram()
        self._certain = _certain(problem)
        self._count = len(problem.empty) + len(problem.spaces)
        worth = {o: goal.worth for goal in reversed(goals) for o in goal.options if o.cargo}
        self._packing = Packing(worth, problem.spaces, self._count)
        seated = {kind for pattern in self._packing.patterns for kind in pattern.seats}
        private = {o: k.private for k, os in self._packing.kinds.items() if k in seated for o in os}
        self._open = [
            goal
            for goal in goals
            if goal not in self._certain or len(goal.options) > 1 or goal.options[0].cargo
        ]
        self._taken = {
            option: program.variable(
                option.cost + problem.lane_cost * private.get(option, 0),
                most=not option.cargo or option in private,
            )
            for goal in self._open
            for option in goal.options
        }
        self._loads = [
            (pattern, program.variable(self._cost(pattern), 1 if pattern.space else self._count))
            for pattern in self._packing.patterns
        ]
        self._heads: dict[tuple[int, Kind], int] = {}
        for goal in self._open:
            self._require_needs(goal)
        self._require_seats()
        self._require_heads()
        self._require_interpolators()
        for budget, amount in budgets.items():
            uses = [(v, o.uses[budget]) for o, v in self._taken.items() if budget in o.uses]
            if budget is Budget.INTERPOLATORS:
                uses = [(count, 1) for _, count in self._loads]
            program.at_most(uses, amount)

    def _cost(self, pattern: Pattern) -> float:
        base = pattern.space.cost if pattern.space else self._problem.interpolator_cost
        return base + self._problem.lane_cost * len(pattern.shared)

    def _met(self, goal: Goal, sign: float) -> list[tuple[int, float]]:
        return [(self._taken[option], sign) for option in goal.options]

    def _require_needs(self, goal: Goal) -> None:
        if goal in self._certain:
            self._program.at_most(self._met(goal, -1), -1)
        if len(goal.options) > 1:
            self._program.at_most(self._met(goal, 1), 1)
        needers: dict[Goal, list[tuple[int, float]]] = {}
        for option in goal.options:
            for need in dict.fromkeys(option.needs):
                needers.setdefault(need, []).append((self._taken[option], 1))
        for need, terms in needers.items():
            if need not in self._certain:
                self._program.at_most(terms + self._met(need, -1))

    def _require_seats(self) -> None:
        seats: dict[Kind, list[tuple[int, float]]] = {}
        for pattern, count in self._loads:
            for kind, number in pattern.seats.items():
                seats.setdefault(kind, []).append((count, -number))
        for kind, offered in seats.items():
            wanted = [(self._taken[option], 1.0) for option in self._packing.kinds[kind]]
            for claim in [wanted] if kind.private else [[one] for one in wanted]:
                self._program.at_most(claim + offered)

    def _require_heads(self) -> None:
        """Only one cargo in each empty interpolator chooses its lanes."""
        wanted = {
            kind: [(self._taken[o], 1.0) for o in options if o.cargo and o.cargo.lanes]
            for kind, options in self._packing.kinds.items()
        }
        for pattern, count in self._loads:
            heads = []
            for kind in pattern.seats:
                if wanted[kind] and not pattern.space:
                    head = self._heads[count, kind] = self._program.variable(most=self._count)
                    wanted[kind].append((head, -1))
                    heads.append((head, 1.0))
            if heads:
                self._program.at_most([*heads, (count, -1)])
        for terms in wanted.values():
            if terms:
                self._program.at_most(terms)

    def _require_interpolators(self) -> None:
        empties: list[tuple[int, float]] = [
            (n, 1) for pattern, n in self._loads if not pattern.space
        ]
        available = len(self._problem.empty)
        for space in self._problem.spaces:
            loads: list[tuple[int, float]] = [(n, 1) for p, n in self._loads if p.space is space]
            if space.kept and space.kept not in self._certain:
                self._program.at_most(loads + self._met(space.kept, -1))
                empties += self._met(space.kept, 1)
                available += 1
            else:
                self._program.at_most(loads, 1)
        self._program.at_most(empties, available)

    def solve(self) -> Solution:
        values = self._program.minimize(self._is_rationed)
        decided = {g: o for g in self._open for o in g.options if values[self._taken[o]]}
        chosen = _needed(self._problem, decided)
        loads: list[tuple[Pattern, Kind | None]] = []
        for pattern, count in self._loads:
            heads: list[Kind | None] = []
            for kind in pattern.seats:
                if (count, kind) in self._heads:
                    heads += [kind] * values[self._heads[count, kind]]
            loads += [(pattern, head) for head in heads + [None] * (values[count] - len(heads))]
        released = [
            space.number
            for space in self._problem.spaces
            if space.kept and space.kept not in decided and space.kept not in self._certain
        ]
        carrying = sorted((o for o in chosen.values() if o.cargo), key=Option.first_use)
        berths = self._packing.assign(loads, carrying, sorted([*self._problem.empty, *released]))
        used: Counter[Budget] = Counter()
        for option in chosen.values():
            if option.uses:
                used.update(option.uses)
        used[Budget.INTERPOLATORS] = len({berth.interpolator for berth in berths.values()})
        cost = sum(option.cost for option in chosen.values())
        return Solution(chosen, berths, cost, dict(used))
