"""Tap merging: neighbouring weighted lookups become one bilinear lookup between them.

With bilinear filtering, a lookup at fraction f of the way between two texel centres returns
`(1 - f) * a + f * b`. So `u * a + v * b`, with weights of one sign, is `u + v` times one lookup
at `f = v / (u + v)`. Four taps in a square merge alike if their weights are a product of a row
and a column. This needs the promises that lookups are bilinear and taken at texel centres.
A host that says where the centres are needs no promise, since each lookup can then be checked.

Sums are read from the value graph, so their spelling does not matter. Taps are paired greedily in
reading order, which is optimal for rows, columns and separable rectangles. Weights that are not
literals are knowingly missed.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from codemotion.ir import operations as ops
from codemotion.ir.graph import Interpolation, Node, Values
from codemotion.ir.promises import TexelAxes, TexelCentres
from codemotion.motion.algebra.polynomials import (
    Algebra,
    Polynomial,
    added,
    difference,
    ratio,
    scaled,
)
from codemotion.motion.algebra.tap_families import varying_key
from codemotion.motion.algebra.weighted_sums import weights_of

_OFF_CENTRE = 2e-4  # of a texel: what a step printed with six digits may be out by
_WEIGHT_TOLERANCE = 1e-5
_SHAPES = (((0, 0), (1, 0), (0, 1), (1, 1)), ((0, 0), (1, 0)), ((0, 0), (0, 1)))


@dataclass(frozen=True)
class WeightedTap:
    samples: Values  # for a merged tap, those of the first lookup that it replaces
    weights: tuple[float, ...]
    coordinate: Values = ()  # set for a merged tap


Grid = dict[tuple[int, int], WeightedTap]


@dataclass(frozen=True)
class MergedSum:
    taps: tuple[WeightedTap, ...]
    remainder: Values  # empty if there is none


def merge_taps(
    values: Values, axes: TexelAxes, algebra: Algebra, centres: TexelCentres | None = None
) -> MergedSum | None:
    """`values` as a sum with fewer lookups, if there is one."""
    lanes = [weights_of(value) for value in values]
    taps = _whole_taps(lanes)
    groups: dict[Hashable, list[WeightedTap]] = {}
    for tap in taps:
        first = tap.samples[0]
        channels = tuple(sample.data for sample in tap.samples)
        groups.setdefault((channels, varying_key(first.args, algebra)), []).append(tap)
    merged: list[WeightedTap] = []
    for group in groups.values():
        may_merge = not centres or _is_centred(group[0].samples[0], centres, axes, algebra)
        merged += _merge_group(group, axes, algebra) if may_merge else group
    if len(merged) == len(taps):
        return None
    rest = [
        reduce(added, (scaled(algebra.polynomial(n), w) for n, w in lane.items()), Polynomial())
        for lane in lanes
    ]
    return MergedSum(tuple(merged), tuple(map(algebra.build, rest)) if any(rest) else ())


def _is_centred(sample: Node, centres: TexelCentres, axes: TexelAxes, algebra: Algebra) -> bool:
    """Whether it lies whole texels from the attribute. Those that merge with it then do too."""
    if sample.data.name != centres.sampler or len(sample.args) != 2:
        return False
    for lane, coordinate in enumerate(sample.args):
        total: Polynomial = {}
        for monomial, factor in algebra.polynomial(coordinate).items():
            is_input = len(monomial) == 1 and monomial[0].op is ops.INPUT and monomial[0].args
            if is_input and monomial[0].data.interpolation is Interpolation.PERSPECTIVE:
                total = added(total, scaled(algebra.polynomial(monomial[0].args[0]), factor))
            else:
                total = added(total, {monomial: factor})
        own = [m for m in total if len(m) == 1 and m[0].op is ops.ATTRIBUTE]
        if [m[0].data[:2] for m in own] != [(centres.attribute, lane)] or total.pop(own[0]) != 1:
            return False
        texels = ratio(total, algebra.polynomial(axes[lane][lane]))
        if texels is None or abs(texels - round(texels)) > _OFF_CENTRE:
            return False
    return True


def _whole_taps(lanes: list[dict[Node, float]]) -> list[WeightedTap]:
    """Takes out of `lanes` the plain lookups that give each of them exactly one term."""
    found: dict[Hashable, list[tuple[int, Node]]] = {}
    for index, lane in enumerate(lanes):
        for node in sorted(lane, key=hash):
            if node.op is ops.SAMPLE and node.data.plain:
                found.setdefault((node.data.sampler, node.args), []).append((index, node))
    return [
        WeightedTap(
            tuple(node for _, node in terms), tuple(lanes[i].pop(node) for i, node in terms)
        )
        for terms in found.values()
        if [index for index, _ in terms] == list(range(len(lanes)))
    ]


def _merge_group(
    taps: list[WeightedTap], axes: TexelAxes, algebra: Algebra
) -> Iterator[WeightedTap]:
    first = taps[0].samples[0]
    is_named = any(value.op is not ops.CONSTANT for axis in axes for value in axis)
    if not (first.data.normalized or is_named):
        zero, one = algebra.graph.constant(0), algebra.graph.constant(1)
        axes = ((one, zero), (zero, one))
    grid: Grid = {}
    for tap in taps:
        cell = _cell(tap.samples[0].args, first.args, axes, algebra)
        if cell is None or cell in grid:
            yield tap
        else:
            grid[cell] = tap
    yield from min(
        (list(_pair_up(each, algebra)) for each in (_with_middle_split(grid), grid)), key=len
    )


def _with_middle_split(grid: Grid) -> Grid:
    """Of 3, 7, 11... taps in a row, the middle one can go half to each neighbour.

    That takes no more lookups than leaving one tap over, and keeps a symmetric kernel symmetric.
    """
    for axis in (0, 1):
        low, high = (pick((cell[axis] for cell in grid), default=0) for pick in (min, max))
        if (high - low) % 4 == 2:
            middle, split = (low + high) // 2, {}
            if any(
                _would_stay_neighbours(grid, cell, axis) for cell in grid if cell[axis] == middle
            ):
                continue
            for (x, y), tap in grid.items():
                at, shifted = (x, y)[axis], (x + 1 - axis, y + axis)
                if at == middle:
                    halved = WeightedTap(tap.samples, tuple(weight / 2 for weight in tap.weights))
                    split[x, y] = split[shifted] = halved
                else:
                    split[shifted if at > middle else (x, y)] = tap
            grid = split
    return dict(grid)


def _would_stay_neighbours(grid: Grid, cell: tuple[int, int], axis: int) -> bool:
    """Weights like 1 2 1 would leave two lookups one texel apart, for a later run to mistake."""
    x, y = cell
    sides = (grid.get((x + side * (1 - axis), y + side * axis)) for side in (-1, 1))
    left, right = (sum(tap.weights) if tap else 0.0 for tap in sides)
    return math.isclose(left * right, (sum(grid[cell].weights) / 2) ** 2, rel_tol=0.01)


def _pair_up(grid: Grid, algebra: Algebra) -> Iterator[WeightedTap]:
    for x, y in sorted(grid, key=lambda cell: cell[::-1]):
        if (x, y) not in grid:
            continue
        for shape in _SHAPES:
            cells = [(x + dx, y + dy) for dx, dy in shape]
            if all(cell in grid for cell in cells) and (
                merged := _blend([grid[cell] for cell in cells], algebra)
            ):
                for cell in cells:
                    del grid[cell]
                yield merged
                break
        else:
            yield grid.pop((x, y))


def _cell(at: Values, origin: Values, axes: TexelAxes, algebra: Algebra) -> tuple[int, int] | None:
    """How many whole texels `at` lies from `origin` along each axis."""
    offsets = [
        difference(algebra.polynomial(a), algebra.polynomial(b))
        for a, b in zip(at, origin, strict=True)
    ]
    cell = [0, 0]
    explained = set()
    for index, axis in enumerate(axes):
        steps = {lane: algebra.polynomial(axis[lane]) for lane in range(len(at))}
        counts = [ratio(offsets[lane], step) for lane, step in steps.items() if step]
        cell[index] = round(counts[0] or 0) if counts else 0
        if any(count is None or abs(count - cell[index]) > _OFF_CENTRE for count in counts):
            return None
        explained |= {lane for lane, step in steps.items() if step}
    if any(offset for lane, offset in enumerate(offsets) if lane not in explained):
        return None
    return cell[0], cell[1]


def _blend(taps: Sequence[WeightedTap], algebra: Algebra) -> WeightedTap | None:
    totals = tuple(sum(lane) for lane in zip(*(tap.weights for tap in taps), strict=True))
    lead = max(range(len(totals)), key=lambda lane: abs(totals[lane]))
    if not totals[lead]:
        return None
    shares = [tap.weights[lead] / totals[lead] for tap in taps]
    alike_in_every_lane = all(
        abs(weight - share * total) <= _WEIGHT_TOLERANCE * abs(weight)
        for tap, share in zip(taps, shares, strict=True)
        for weight, total in zip(tap.weights, totals, strict=True)
    )
    separable = len(taps) == 2 or (
        abs(shares[0] * shares[3] - shares[1] * shares[2])
        <= _WEIGHT_TOLERANCE * shares[0] * shares[3]
    )
    is_distinct = len({tap.samples for tap in taps}) == len(taps)  # not two halves of one tap
    if not is_distinct or min(shares) <= 0 or not alike_in_every_lane or not separable:
        return None
    coordinate = []
    for lane, start in enumerate(taps[0].samples[0].args):
        origin = blended = algebra.polynomial(start)
        for tap, share in zip(taps, shares, strict=True):
            offset = difference(algebra.polynomial(tap.samples[0].args[lane]), origin)
            blended = added(blended, scaled(offset, share))
        coordinate.append(algebra.build(blended))
    return WeightedTap(taps[0].samples, totals, tuple(coordinate))
