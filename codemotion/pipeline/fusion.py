"""Fuses each pointwise pass into a neighbour.

If g reads the result of f only at its own pixel, then g(f(u)) there is g's formula with f's in
place of that tap, and nothing is computed twice.

A pointwise f at the head of a chain has nothing before it, so it goes into each tap of the g that
follows. That is right where a tap outside the array stands for some pixel inside it. It is wrong
at a `constant` boundary, where g must see the constant and not f of it.
"""

from functools import lru_cache

from codemotion.ir.graph import Graph, Node, Uniform
from codemotion.pipeline.kernel import MAX_TAPS, Kernel, Tap, parameter, tap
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
    reads = [each for each in second.taps if each.array == 0]
    if len(first.taps) + len(second.taps) > MAX_TAPS:
        return False
    if set(reads) <= {Tap(0, 0, 0)}:
        return True
    is_cheap = len(reads) * len(first.terms) <= _MAX_REPEATED_TERMS
    return first.taps == (Tap(0, 0, 0),) and is_cheap and not constant_boundary


@lru_cache(maxsize=256)
def _composed(first: Kernel, second: Kernel, parameters_of_first: int) -> Kernel:
    graph = Graph()

    def first_at(row: int, column: int) -> Node:
        def shifted(leaf: Tap | Uniform) -> Node | None:
            if isinstance(leaf, Uniform):
                return None
            return tap(graph, leaf.array, leaf.row + row, leaf.column + column)

        return first.build(graph, shifted)[-1]

    def inlined(leaf: Tap | Uniform) -> Node | None:
        if isinstance(leaf, Uniform):
            return parameter(graph, parameters_of_first + leaf.lane)
        return first_at(leaf.row, leaf.column) if leaf.array == 0 else None

    return Kernel.of(second.build(graph, inlined)[-1])
