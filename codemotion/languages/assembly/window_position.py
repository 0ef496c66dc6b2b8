"""Restates the window position in terms of the clip position, which the vertex stage has.

In a viewport that starts at the window's origin, a pixel lies at

    size * s / w,    where s = (x + w) / 2

and x and w are the clip position, interpolated with perspective like any texture coordinate. On
screen-aligned geometry w is 1, so the window position is affine. On any other, a lookup at
`a * s / w + b`, for uniform `a` and `b`, is a projective lookup at the affine `(a * s + b * w, w)`:

    MUL at, fragment.position, program.env[1];     becomes
    TEX color, at, texture[0], 2D;                 TXP color, fragment.texcoord[1], texture[0], 2D;

It knowingly misses a projective coordinate with a literal such as 0.1. That may be a rounded
product, and the proof cannot follow rounding through the division.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Input, Interpolation, Node, Values, walk
from codemotion.ir.promises import Assumptions, Promise, Viewport
from codemotion.languages.assembly.opcodes import W, X, Y
from codemotion.motion.algebra.polynomials import Algebra, Monomial

ClipPosition = Callable[[int], Node]  # gives a lane of it, in one vertex program

_SHORT_BITS = 12
_NAME = "homogeneous position"


def homogeneous(graph: Graph, clip: ClipPosition, lane: int, viewport: Viewport) -> Node:
    """The s of the x or y axis, or w."""
    half = graph.constant(0.5)
    if lane == W:
        return clip(W)
    if viewport.screen_aligned:
        return graph.add(graph.multiply(clip(lane), half), half)
    return graph.multiply(graph.add(clip(W), clip(lane)), half)


class WindowPosition:
    def __init__(
        self, graph: Graph, given: Assumptions, size: Values, partners: Sequence[ClipPosition]
    ) -> None:
        """`size` has the two lanes that the viewport names."""
        viewport = given.viewport
        assert viewport
        self._graph, self._given, self._viewport, self._size = graph, given, viewport, size
        self._algebra = Algebra(graph)
        self.leaves = {
            lane: graph.node(
                ops.INPUT,
                tuple(homogeneous(graph, clip, lane, viewport) for clip in partners),
                Input(_NAME, lane, Interpolation.WINDOW),
            )
            for lane in (X, Y, W)
        }

    def affine(self, lane: int) -> Node | None:
        if not self._viewport.screen_aligned or lane not in (X, Y):
            return None
        return self._viewport.in_pixels(self._graph, self.leaves[lane], self._size[lane])

    def projective(self, coordinate: Values, axes: Sequence[Node]) -> Values | None:
        """The coordinate times w, and then w. `axes` are the window position's x and y."""
        polynomials = [self._algebra.polynomial(value) for value in coordinate]
        if not any(atom in axes for each in polynomials for term in each for atom in term):
            return None
        values = []
        for polynomial in polynomials:
            terms = []
            for monomial, coefficient in polynomial.items():
                factors = self._times_w(monomial, axes)
                if factors is None or not _is_short(coefficient):
                    return None
                terms.append(
                    reduce(self._graph.multiply, (*factors, self._graph.constant(coefficient)))
                )
            values.append(reduce(self._graph.add, terms, self._graph.constant(0)))
        # The site offers just one form, so this one must be a form that a carrier could hold.
        return (*values, self.leaves[W]) if all(map(self._is_visible, walk(values))) else None

    def _is_visible(self, node: Node) -> bool:
        """To the vertex stage."""
        if node.op is not ops.UNIFORM or Promise.MIRRORED_PARAMETERS in self._given:
            return True
        return node.data.stage is None or node.data.name in self._given.shared_parameters

    def _times_w(self, monomial: Monomial, axes: Sequence[Node]) -> list[Node] | None:
        factors = [atom for atom in monomial if atom not in axes]
        if not all(atom.uniform for atom in factors) or len(monomial) - len(factors) > 1:
            return None
        lane = next((axes.index(atom) for atom in monomial if atom in axes), W)
        if lane == W:
            return [self.leaves[W], *factors]
        size = self._size[lane]
        divisor = size if self._viewport.is_reciprocal else self._graph.apply(ops.RECIPROCAL, size)
        if divisor in factors:
            factors.remove(divisor)
            return [self.leaves[lane], *factors]
        return [self._viewport.in_pixels(self._graph, self.leaves[lane], size), *factors]


def _is_short(number: float) -> bool:
    return math.ldexp(math.frexp(number)[0], _SHORT_BITS).is_integer()
