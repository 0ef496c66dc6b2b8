"""Finds the values whose last bits can show in the picture.

A step turns a last-bit change into a jump, so all that leads to one is sensitive. That includes a
lookup's coordinate, since a filtered texel changes with it. The nearest texel does not: it is the
same until the coordinate crosses a texel's edge, which the contract assumes that it is not on.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, walk
from codemotion.ir.sites import Listing
from codemotion.motion.legality.domain_edges import on_domain_edges

_NOISE_FACTOR = 1000


class Sensitive(NamedTuple):
    stepped: set[Node]  # a change shows at the pixels on a step
    amplified: set[Node]  # it shows at every pixel


def sensitive_values(
    nodes: Collection[Node], listing: Listing, is_nearest: Callable[[str], bool] | None = None
) -> Sensitive:
    """`nodes` come arguments first. `is_nearest` takes the name of a sampler."""

    def hides_rounding(node: Node) -> bool:
        return node.op is ops.SAMPLE and is_nearest is not None and is_nearest(node.data.name)

    stepped = set(walk([*listing.exact, *_arguments_of_steps(nodes)], hides_rounding))
    stepped |= on_domain_edges(nodes)
    amplified = set(walk([*listing.differentiated, *_seeds_of_noise(stepped)], hides_rounding))
    feedback = listing.feedback
    while late := {v for n in stepped & feedback.keys() for v in feedback[n]} - stepped:
        stepped.update(walk(late, hides_rounding))
    for other_form, values in listing.restated.items():
        for found in (stepped, amplified):
            found.update(() if found.isdisjoint(values) else walk(other_form))
    return Sensitive(stepped, amplified)


def _arguments_of_steps(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        if node.op.step or node.op is ops.OPAQUE:  # what is not modelled may hide a step
            yield from node.args
        elif node.op is ops.SAMPLE and node.data.compares:
            yield from node.args  # the texel found is compared, so its coordinates count too


def _seeds_of_noise(stepped: Iterable[Node]) -> Iterator[Node]:
    """The x of each `fract(sin(x) * 43758.5)`, whose last bits decide every pixel."""
    for node in stepped:
        if node.op is ops.MULTIPLY and node.args[1].op is ops.CONSTANT:
            wave, factor = node.args
            if wave.op.trigonometric and abs(factor.data.value) >= _NOISE_FACTOR:
                yield from wave.args
