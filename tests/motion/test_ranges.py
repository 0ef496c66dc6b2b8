"""Interval arithmetic, judged by evaluating the same formulas in float32."""

from random import Random

import numpy as np
import pytest

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Uniform, walk
from codemotion.ir.ranges import Interval

UNARY = (ops.NEGATE, ops.ABSOLUTE, ops.SATURATE, ops.SINE, ops.FRACTION)
CURVES = (ops.RECIPROCAL, ops.ROOT, ops.INVERSE_ROOT, ops.LOG, ops.LOG2, ops.EXP, ops.EXP2)
BINARY = (ops.ADD, ops.ADD, ops.MULTIPLY, ops.MINIMUM, ops.MAXIMUM, ops.POWER)
RANGES = {"a": (1, 4096), "b": (0, 1), "c": (-2, 3), "d": (0.25, 2), "e": None}


def uniform(graph, name, ends):
    graph.ranges |= {name: Interval(*ends)} if ends else {}
    return graph.node(ops.UNIFORM, data=Uniform(name, 0))


def test_what_is_called_finite_is_finite_across_the_ranges():
    random, numbers, shown = Random(5), np.random.default_rng(5), 0
    for _ in range(150):
        graph = Graph()
        nodes = [uniform(graph, *each) for each in RANGES.items()]
        values = {}
        for node in nodes:
            low, high = RANGES[node.data.name] or (-50, 50)
            share = np.clip(numbers.uniform(-0.3, 1.3, 400), 0, 1)
            values[node] = np.float32(low + (high - low) * share)
        nodes += map(graph.constant, (-1, 0.5, 1, 2))
        for _ in range(14):
            op = random.choice((*UNARY, *CURVES, *BINARY))
            nodes.append(graph.apply(op, *random.choices(nodes, k=1 + (op in BINARY))))
        for node in (each for each in walk(nodes) if each.finite and each not in values):
            if node.op is ops.CONSTANT:
                values[node] = np.float32(node.data.value)
                continue
            values[node] = node.op.evaluate(*(values[arg] for arg in node.args))
            assert np.isfinite(values[node]).all(), node
            shown += node.op.unbounded
    assert shown > 200


@pytest.mark.parametrize(
    ("op", "ends", "is_finite"),
    [
        (ops.RECIPROCAL, (1, 4096), True),
        (ops.RECIPROCAL, (-3, -1), True),
        (ops.RECIPROCAL, (0, 1), False),
        (ops.RECIPROCAL, (-1, 1), False),
        (ops.RECIPROCAL, (1e-6, 1), False),  # past what medium precision holds
        (ops.RECIPROCAL, None, False),
        (ops.ROOT, (0, 1), True),
        (ops.ROOT, (-0.01, 1), False),
        (ops.LOG, (0, 1), False),
        (ops.EXP, (-100, 9), True),
        (ops.EXP, (0, 12), False),
    ],
)
def test_one_operation(op, ends, is_finite):
    graph = Graph()
    assert graph.apply(op, uniform(graph, "x", ends)).finite == is_finite
    assert graph.ranges_used == ({"x"} if is_finite else set())


@pytest.mark.parametrize(("highest", "is_finite"), [(0.9, True), (0.999, False)])
def test_a_difference_that_rounding_could_make_zero_is_not_trusted(highest, is_finite):
    graph = Graph()
    rest = graph.add(graph.constant(1), graph.negate(uniform(graph, "x", (0, highest))))
    assert graph.apply(ops.RECIPROCAL, rest).finite == is_finite
