"""Fuses each pointwise pass into a neighbour.

If g reads the result of f only at its own pixel, then g(f(u)) there is g's formula with f's in
place of that tap, and nothing is computed twice.

A pointwise f at the head of a chain has nothing before it, so it goes into each tap of the g that
follows. That is right where a tap outside the array stands for some pixel inside it. It is wrong
at a `constant` boundary, where g must see the constant and not f of it.
"""

from functools import lru_cache

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node
from codemotion.pipeline.kernel import MAX_TAPS, Kernel, Tap, parameter, read_elsewhere
from codemotion.pipeline.passes import FormulaPass, Pass

_MAX_REPEATED_TERMS = 256  # beyond this, a pass of its own is cheaper than a copy for each tap


def fused(passes: tuple[Pass, ...], constant_boundary: bool) -> tuple[Pass, ...]:
    result = [passes[0]]
    for second in passes[1:]:
        first = result[-1]
        if (
            isinstance(first, FormulaPass)
            and isinstance(second, FormulaPass)
            and _may_fuse(first.kernel, second.kernel, constant_boundary)
        ):
            kernel = _composed(first.kernel, second.kernel, len(first.values))
            arrays = max(first.arrays, second.arrays)
            result[-1] = FormulaPass(kernel, arrays, first.values + second.values)
        else:
            result.append(second)
    return tuple(result)


def _may_fuse(first: Kernel, second: Kernel, constant_boundary: bool) -> bool:
    reads = [each for each in second.taps if each.array < len(first.results)]
    if (
        len(first.taps) * len({each.channel for each in reads} or [None]) + len(second.taps)
        > MAX_TAPS
    ):
        return False
    if not any(any(each.offset) for each in reads):
        return True
    is_cheap = len(reads) * len(first.terms) <= _MAX_REPEATED_TERMS
    is_pointwise = first.taps == (Tap(0),) and len(first.results) == 1
    return is_pointwise and is_cheap and not constant_boundary


@lru_cache(maxsize=256)
def _composed(first: Kernel, second: Kernel, parameters_of_first: int) -> Kernel:
    graph = Graph()

    def first_at(place: Tap) -> Node:
        results = first.build(
            graph, lambda n: read_elsewhere(graph, n, place.offset, place.channel)
        )
        return results[place.array]

    def inlined(leaf: Node) -> Node | None:
        if leaf.op is ops.UNIFORM:
            return parameter(graph, parameters_of_first + leaf.data.lane)
        is_replaced = leaf.op is ops.SAMPLE and leaf.data.array < len(first.results)
        return first_at(leaf.data) if is_replaced else None

    results = second.build(graph, inlined)
    kept = (first_at(Tap(field)) for field in range(len(results), len(first.results)))
    return Kernel.of([*results, *kept])
