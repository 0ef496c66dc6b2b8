"""The solver against a search that tries every option and every interpolator for every request."""

import math
from itertools import product
from random import Random

import pytest

from codemotion.motion.placement.ilp_formulation import solve
from codemotion.motion.placement.problem import (
    Budget,
    Goal,
    LaneRequest,
    Option,
    PlacementProblem,
    UsedInterpolator,
)


def random_problem(seed):
    random = Random(seed)
    goals, kept = [], Goal([Option(0)])
    existing = UsedInterpolator(
        7, (2, 3), {"a": 0, "b": 1}, random.choice([0.3, 0.6]), random.choice([None, kept])
    )
    drawn = (sorted(random.sample("abcdefghi", random.randint(1, 3))) for _ in range(6))
    for keys in dict.fromkeys(map(tuple, drawn)):
        needs = tuple(random.sample([kept, *goals], random.randint(0, min(2, len(goals) + 1))))
        options = [Option(random.randint(1, 4), needs)]
        uses = {Budget.VERTEX_WORK: random.randint(1, 3)}
        options.append(Option(random.choice([0, 0.5]), uses=uses, request=LaneRequest(keys)))
        if random.random() < 0.5:
            options.append(Option(0, uses=uses, request=LaneRequest(keys, tuple(range(len(keys))))))
        goals.append(Goal(options, saving=1))
    problem = PlacementProblem(
        tuple(random.sample(goals, random.randint(2, len(goals)))),
        tuple(range(random.randint(0, 2))),
        random.choice([(), (existing,)]),
        random.choice([0, 0.25]),
        random.choice([0, 0.125]),
    )
    return problem, goals, random.choice([{}, {Budget.VERTEX_WORK: random.randint(1, 6)}])


def packing_cost(problem, chosen, assignments):
    """Infinite if the requests do not fit where `assignments` puts them."""
    cost = 0
    for number in set(assignments.values()):
        requests = [option.request for option, at in assignments.items() if at == number]
        keys = {key for request in requests for key in request.keys}
        insisting = sum(request.lanes is not None for request in requests)
        existing = next((each for each in problem.in_use if each.number == number), None)
        ways = [math.inf]
        is_empty = not existing or (existing.kept and existing.kept not in chosen)
        if is_empty and len(keys) <= 4 and insisting <= 1:
            ways.append(problem.interpolator_cost + problem.lane_cost * len(keys))
        if existing and not insisting and len(keys - existing.present.keys()) <= len(existing.free):
            ways.append(existing.cost + problem.lane_cost * len(keys - existing.present.keys()))
        cost += min(ways)
    return cost


def needed(problem, decided):
    chosen, pending = {}, list(problem.roots)
    while pending:
        goal = pending.pop()
        chosen[goal] = decided.get(goal, goal.options[0])
        pending += chosen[goal].needs
    return chosen


def exhaustive(problem, goals, budgets):
    numbers = [*problem.empty, *(existing.number for existing in problem.in_use)]
    best = math.inf
    for options in product(*(goal.options for goal in goals)):
        chosen = needed(problem, dict(zip(goals, options, strict=True)))
        base = sum(option.cost for option in chosen.values())
        if base >= best or any(
            sum(option.uses.get(budget, 0) for option in chosen.values()) > amount
            for budget, amount in budgets.items()
        ):
            continue
        carrying = [option for option in chosen.values() if option.request]
        for places in product(numbers, repeat=len(carrying)):
            assignments = dict(zip(carrying, places, strict=True))
            best = min(best, base + packing_cost(problem, chosen, assignments))
    return best


@pytest.mark.parametrize("seed", range(150))
def test_the_solver_equals_exhaustive_search(seed):
    problem, goals, budgets = random_problem(seed)
    solution = solve(problem, budgets)
    places = {option: berth.interpolator for option, berth in solution.assignments.items()}
    cost = sum(option.cost for option in solution.chosen.values())
    cost += packing_cost(problem, solution.chosen, places)
    assert cost == pytest.approx(exhaustive(problem, goals, budgets))
    for option, (_, lanes) in solution.assignments.items():
        assert len(set(lanes.values())) == len(lanes) <= 4
        assert option.request.lanes in (None, tuple(lanes[key] for key in option.request.keys))
