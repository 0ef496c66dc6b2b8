"""Finds the values whose last bits can show in the picture, and at which pixels.

A step turns a last-bit change into a jump, so all that leads to one is sensitive. That includes a
lookup's coordinate, since a filtered texel changes with it. The nearest texel does not: it is the
same until the coordinate crosses a texel's edge, which the contract assumes that it is not on.

A value *sweeps* if it follows an interpolated input with no flat stretches, as `uv * size` does and
`floor(uv * size)` does not. If a step's argument sweeps, only a line of pixels lies on that step.
If it does not, whole regions may: `mod(floor(x), n) == 0.0` needs every bit of n. A factor of zero
stops a sweep, so a vignette times a texel is level wherever the picture is black.
"""

from collections.abc import Callable, Collection, Iterable
from itertools import permutations
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Interpolation, Node, walk
from codemotion.ir.sites import Listing
from codemotion.motion.legality.amplification import seeds_of_noise, shifted_by_counters

_SMOOTH = (Interpolation.PERSPECTIVE, Interpolation.LINEAR, Interpolation.CENTROID)


class Sensitive(NamedTuple):
    stepped: set[Node]  # a change shows at the pixels on a step
    in_regions: set[Node]  # those of them for which that may be a whole region
    amplified: set[Node]  # a change shows at every pixel


def sensitive_values(
    nodes: Collection[Node],
    listing: Listing,
    sweeping: Collection[Node],
    fragile: Collection[Node],
    is_nearest: Callable[[str], bool] | None = None,
) -> Sensitive:
    """`fragile` has the sums whose signs matter. `is_nearest` takes the name of a sampler."""

    def hides_rounding(node: Node) -> bool:
        return node.op is ops.SAMPLE and is_nearest is not None and is_nearest(node.data.name)

    def leading_to(roots: Iterable[Node], stop: Callable[[Node], bool]) -> set[Node]:
        found, feedback = set(walk(roots, stop)), listing.feedback
        while late := {v for n in found & feedback.keys() for v in feedback[n]} - found:
            found.update(walk(late, stop))
        return found

    def leading_to_edges(stop: Callable[[Node], bool]) -> set[Node]:
        # Where a texel is looked up does not make it equal to something else.
        found = leading_to(fragile, lambda node: node.op is ops.SAMPLE or stop(node))
        return {node for node in found if node.op is not ops.SAMPLE}

    steps = list(filter(_may_step, nodes))
    stepped = leading_to([*listing.exact, *(a for s in steps for a in s.args)], hides_rounding)
    stepped |= leading_to_edges(lambda _: False)
    # A step that the graph knows has its own arguments among the roots, so the search ends there.
    level = (a for s in steps if not (s.op.step and _any_in(s.args, sweeping)) for a in s.args)
    in_regions = leading_to(
        [*listing.exact, *level],
        lambda n: hides_rounding(n) or n in sweeping or (n.op.step and _any_in(n.args, sweeping)),
    ).difference(sweeping)
    # A wave can peak on every scan line, so its amplitude counts here though its phase does not.
    in_regions |= leading_to_edges(
        lambda n: (n.op.step or n.op.trigonometric) and _any_in(n.args, sweeping)
    )
    amplified = leading_to([*listing.differentiated, *seeds_of_noise(nodes)], hides_rounding)
    amplified.update(shifted_by_counters(nodes, sweeping))
    for other_form, values in listing.restated.items():
        for found in (stepped, in_regions, amplified):
            found.update(() if found.isdisjoint(values) else walk(other_form))
    return Sensitive(stepped, in_regions, amplified)


def sweeping_values(nodes: Collection[Node], graph: Graph) -> set[Node]:
    """The vertex shader's values are among them, since a varying may be a product too."""
    sweeping: set[Node] = set()
    after_step: set[Node] = set()
    adjustable: set[Node] = set()  # those that a per-draw factor of zero would make level

    def levelling(product: Node) -> list[Node]:
        """The factors that may be zero, beside one that sweeps."""
        pairs = zip(product.args[::2], product.args[1::2], strict=True)
        factors = (b for pair in pairs for a, b in permutations(pair) if a in sweeping)
        return [f for f in factors if f not in sweeping and not graph.interval(f).nearest_zero]

    in_vertex_stage = (arg for node in nodes if node.op is ops.INPUT for arg in node.args)
    for node in walk([*nodes, *in_vertex_stage]):
        op, count = node.op, sum(arg in sweeping for arg in node.args)
        if op.step or (op is not ops.INPUT and _any_in(node.args, after_step)):
            after_step.add(node)
        if op is ops.INPUT or op is ops.ATTRIBUTE:
            sweeps = op is ops.ATTRIBUTE or (
                node.data.interpolation in _SMOOTH and not node.uniform
            )
        elif op.linearity is ops.Linearity.CHOICE:
            sweeps = sweeping.issuperset(node.args[1:])
        elif op.selects or op is ops.VARIANT:
            sweeps = count == len(node.args)
        elif op is ops.ADD and count == len(node.args):
            sweeps = node not in after_step  # `x - fract(x)` is level again
        else:
            is_level = (op.step and op is not ops.FRACTION) or op is ops.SATURATE
            sweeps = bool(count and op.evaluate and not is_level)
        if sweeps and count:
            zeros = levelling(node) if op.linearity is ops.Linearity.PRODUCTS else []
            enough = any if op is ops.MULTIPLY else all
            if len(zeros) == count or enough(a in adjustable for a in node.args if a in sweeping):
                # Once the sweep is gone, a texel or a step among the operands makes regions.
                operands = node.args[op.linearity is ops.Linearity.CHOICE :]
                sweeps = all(arg in sweeping or arg.uniform for arg in operands)
                adjustable.add(node)
        if sweeps:
            sweeping.add(node)
    return sweeping


def _any_in(values: Iterable[Node], among: Collection[Node]) -> bool:
    return any(value in among for value in values)


def _may_step(node: Node) -> bool:
    """What is not modelled may hide a step, and a shadow lookup compares its texel."""
    return node.op.step or node.op is ops.OPAQUE or (node.op is ops.SAMPLE and node.data.compares)
