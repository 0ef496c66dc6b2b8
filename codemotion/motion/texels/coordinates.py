"""Which texel a lookup returns, from its coordinates as polynomials with exact coefficients.

A coordinate times the texture's size counts texels. With `n` for any whole number:

    uv + 2.0 / size                   is two texels from `uv`, under the nearest filter
    (floor(p) + 0.5) / size           is n + 1/2: a centre, so no filter blends it
    uv, in a pass of the same size    is a centre too

Whatever is no sum, product or quotient is an atom. Sizes, floors and truth values are whole atoms.
It knowingly misses a texel size that the host passes in a uniform of its own.
"""

import math
from collections.abc import Hashable, Mapping
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Type, Values, walk
from codemotion.ir.pass_listing import Texture, corner, is_size, size
from codemotion.ir.whole_numbers import TRUTHS

Monomial = tuple[tuple[int, int], ...]  # atoms by number, each with its power
Polynomial = Mapping[Monomial, Fraction]

_ONE: Monomial = ()
_HALF = Fraction(1, 2)
_MOST_TERMS = 12
# Shaders nudge their coordinates off the edges of texels. The last pixel of a row of up to 4096
# stays in its picture under such a factor, and at up to 32 pixels a texel under such a shift.
# Each takes all of the half pixel that there is to spare, so the two together must share it.
_MOST_STRETCH, _MOST_SHIFT = Fraction(1, 2**13), Fraction(1, 2**6)


class TexelAddress(NamedTuple):
    """Lookups of one family return texels at fixed offsets from one another."""

    family: Hashable
    offset: tuple[int, ...]


class Coordinates:
    def __init__(self, graph: Graph, position: Values, pass_size: str) -> None:
        """`position` is what the vertex shader gives `gl_Position`."""
        self._graph = graph
        self._atoms: dict[Hashable, int] = {}
        self._whole: set[int] = set()
        self._floors: dict[int, Polynomial] = {}  # what each is the floor of
        self._known: dict[Node, Polynomial] = {}
        corners = corner(graph)
        plain = [_sum(_scaled(self._of(each), 2), _constant(-1)) for each in corners]
        drawn = [self._of(each) for each in position]
        self.fills_target = drawn[:2] + drawn[3:] == [*plain, _constant(1)]
        if self.fills_target:
            self._known.clear()
            for each, side in zip(corners, size(graph, pass_size), strict=True):
                centre = _sum(self._atom(("pixel", each), is_whole=True), _constant(_HALF))
                self._known[each] = _product(centre, self._inverse(self._of(side)))

    def address(self, texture: Texture, at: Values) -> TexelAddress | None:
        """None if the lookup may blend texels."""
        texels = self._in_texels(texture, at)
        is_centred = all(self._is_whole(_sum(each, _constant(_HALF))) for each in texels)
        if not (is_centred or texture.is_nearest):
            return None
        # The quarter keeps a nudge to either side of a whole number from changing the offset.
        offset = tuple(math.floor(each.get(_ONE, 0) + _HALF / 2) for each in texels)
        rests = (_sum(each, _constant(-n)) for each, n in zip(texels, offset, strict=True))
        return TexelAddress((texture, tuple(frozenset(each.items()) for each in rests)), offset)

    def is_own_texel(self, texture: Texture, at: Values) -> bool:
        """Whether it is the texel under the pixel, which always lies in the picture."""
        sides = zip(corner(self._graph), size(self._graph, texture.picture_size), strict=True)
        own = (_product(self._of(each), self._of(side)) for each, side in sides)
        return all(map(self._is_near, self._in_texels(texture, at), own))

    def _is_near(self, texels: Polynomial, own: Polynomial) -> bool:
        varying = [monomial for monomial in texels if monomial != _ONE]
        leading = next(monomial for monomial in own if monomial != _ONE)
        if len(varying) == 1 and texels[varying[0]] == 1 and texels.get(_ONE) == _HALF:
            (atom, power), *others = varying[0]
            if atom in self._floors and power == 1 and not others:
                return self._is_near(self._floors[atom], own)
        stretch = texels.get(leading, 0) / own[leading]
        rest = _sum(texels, _scaled(own, -stretch))
        used = abs(rest.get(_ONE, Fraction(0))) / _MOST_SHIFT + abs(stretch - 1) / _MOST_STRETCH
        return rest.keys() <= {_ONE} and used < 1

    def _in_texels(self, texture: Texture, at: Values) -> list[Polynomial]:
        sides = size(self._graph, texture.texture_size)
        return [_product(self._of(a), self._of(b)) for a, b in zip(at, sides, strict=True)]

    def _of(self, root: Node) -> Polynomial:
        known = self._known
        for node in walk([root], lambda each: each in known or each.op is ops.SAMPLE):
            if node not in known:
                found = self._polynomial(node)
                is_long = len(found) > _MOST_TERMS
                known[node] = self._atom(node, self._is_whole(found)) if is_long else found
        return known[root]

    def _polynomial(self, node: Node) -> Polynomial:
        op = node.op
        if op is ops.CONSTANT:
            return _constant(Fraction(node.data.value))
        if op is ops.INPUT and node.args:
            return self._of(node.args[0])
        if not op.evaluate:
            return self._atom(node, is_size(node) or node.type is Type.INTEGER)
        args = [self._known[arg] for arg in node.args]
        if op in (ops.NEGATE, ops.INTEGER_NEGATE):
            return _scaled(args[0], -1)
        if op in (ops.ADD, ops.INTEGER_ADD):
            return _sum(*args)
        if op.linearity is ops.Linearity.PRODUCTS:
            return reduce(_sum, map(_product, args[::2], args[1::2]))
        if op is ops.RECIPROCAL:
            return self._inverse(args[0])
        if op is ops.FLOOR:
            return self._floor(args[0])
        if op is ops.FRACTION:
            return _sum(args[0], _scaled(self._floor(args[0]), -1))
        if op is ops.TRUNCATE and self._is_whole(args[0]):
            return args[0]
        if op is ops.SELECT and self._is_whole(_sum(args[1], _scaled(args[2], -1))):
            return _sum(args[2], self._atom(node, is_whole=True))
        is_whole = op in TRUTHS or op is ops.TRUNCATE
        return self._atom(node, is_whole or (op.selects and all(map(self._is_whole, args))))

    def _floor(self, of: Polynomial) -> Polynomial:
        whole = {m: c for m, c in of.items() if self._is_whole({m: c})}
        whole[_ONE] = Fraction(math.floor(of.get(_ONE, 0)))
        rest = _sum(of, _scaled(whole, -1))
        if rest.keys() <= {_ONE}:
            return _sum(whole, {})
        key = "floor", frozenset(rest.items())
        atom = self._atom(key, is_whole=True)
        self._floors[self._atoms[key]] = rest
        return _sum(whole, atom)

    def _inverse(self, of: Polynomial) -> Polynomial:
        if len(of) != 1:
            return self._atom(("inverse", frozenset(of.items())))
        return {tuple((atom, -power) for atom, power in m): 1 / c for m, c in of.items()}

    def _atom(self, key: Hashable, is_whole: bool = False) -> Polynomial:
        number = self._atoms.setdefault(key, len(self._atoms))
        if is_whole:
            self._whole.add(number)
        return {((number, 1),): Fraction(1)}

    def _is_whole(self, polynomial: Polynomial) -> bool:
        return all(
            c.denominator == 1 and all(atom in self._whole and power > 0 for atom, power in m)
            for m, c in polynomial.items()
        )


def _constant(value: Fraction | int) -> Polynomial:
    return {_ONE: Fraction(value)} if value else {}


def _scaled(polynomial: Polynomial, factor: Fraction | int) -> Polynomial:
    return {m: c * factor for m, c in polynomial.items() if factor}


def _sum(a: Polynomial, b: Polynomial) -> Polynomial:
    total = {**a, **{m: a.get(m, 0) + c for m, c in b.items()}}
    return {m: c for m, c in total.items() if c}


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    terms = ({_merged(m, n): c * d} for m, c in a.items() for n, d in b.items())
    return reduce(_sum, terms, _constant(0))


def _merged(a: Monomial, b: Monomial) -> Monomial:
    powers = dict(a)
    for atom, power in b:
        powers[atom] = powers.get(atom, 0) + power
    return tuple(sorted(each for each in powers.items() if each[1]))
