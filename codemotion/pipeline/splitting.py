"""Computes a function of each tap once for each pixel, in a pass of its own.

    exp(u[-1, 0]) + exp(u[1, 0])       becomes       v = exp(u), and then v[-1, 0] + v[1, 0]

It is `fusion` in reverse, and right where that is: a tap outside the array must stand for a pixel
inside it. The function takes the field's place, so nothing else in the formula may need the field.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, walk
from codemotion.pipeline.kernel import CHANNEL, HYPOT, LOG10, Kernel, Tap, tap
from codemotion.pipeline.passes import FormulaPass, Pass

# In exponentials. Any other transcendental function takes about three.
_COSTS = dict.fromkeys((ops.EXP, ops.EXP2, ops.LOG, ops.LOG2, LOG10, HYPOT), 1)
_COSTS |= dict.fromkeys((ops.RECIPROCAL, ops.ROOT), 0)


def function_cost(nodes: Iterable[Node]) -> int:
    """Of the functions that each pixel computes, in exponentials."""
    return sum(_COSTS.get(each.op, 3) for each in nodes if each.op.approximate and not each.uniform)


def split(passes: tuple[Pass, ...], least_saved: int) -> tuple[Pass, ...]:
    """`least_saved` is how many exponentials a pixel must be spared for a further pass to pay."""
    result: list[Pass] = []
    for each in passes:
        if isinstance(each, FormulaPass) and (halves := _halves(each.kernel, least_saved)):
            result += (replace(each, kernel=kernel) for kernel in halves)
        else:
            result.append(each)
    return tuple(result)


@lru_cache(maxsize=256)
def _halves(kernel: Kernel, least_saved: int) -> tuple[Kernel, Kernel] | None:
    graph = Graph()
    results = kernel.build(graph, lambda _: None)
    found = [_best_function(graph, results, field) for field in range(len(results))]
    if sum(saved for saved, _, _ in found) < least_saved:
        return None
    reads = {value: read for _, _, each in found for value, read in each.items()}
    new: dict[Node, Node] = {}
    for node in walk(results, reads.__contains__):
        args = () if node in reads else tuple(new[arg] for arg in node.args)
        new[node] = reads.get(node) or graph.node(node.op, args, node.data)
    return Kernel.of([function for _, function, _ in found]), Kernel.of([new[n] for n in results])


def _best_function(
    graph: Graph, results: list[Node], field: int
) -> tuple[int, Node, dict[Node, Node]]:
    """What it saves, the function at the pixel itself, and each use of it with its tap."""
    own = tap(graph, Tap(field))
    at_own: dict[Node, tuple[Node, Node | None]] = {}  # for what depends on at most one tap
    uses: dict[Node, dict[Node, Node]] = defaultdict(dict)
    for node in walk(results):
        if node.op is ops.SAMPLE:
            at_own |= {node: (own, node)} if node.data.array == field else {}
        elif node.op is not CHANNEL and all(arg in at_own for arg in node.args):
            reads = {at_own[arg][1] for arg in node.args} - {None}
            if len(reads) <= 1:
                args = [at_own[arg][0] for arg in node.args]
                args.sort(key=hash if node.op.commutative else lambda _: 0)
                at_own[node] = graph.node(node.op, tuple(args), node.data), next(iter(reads), None)
        if node in at_own and (read := at_own[node][1]):
            uses[at_own[node][0]][node] = read
    best: tuple[int, Node, dict[Node, Node]] = 0, own, {}
    for function, values in uses.items():
        saved = (len(values) - 1) * function_cost(walk([function]))
        if saved and saved >= best[0]:
            rest = (each for each in walk(results, values.__contains__) if each.op is ops.SAMPLE)
            if all(each.data.array != field for each in rest):
                best = saved, function, values
    return best
