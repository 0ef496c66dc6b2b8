"""Reads weighted sums out of the value graph, however they were spelled."""

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, walk
from codemotion.ir.sites import Listing, Site


def is_weighted_sum(node: Node) -> bool:
    scaling = node.op is ops.MULTIPLY and node.args[1].op is ops.CONSTANT
    return scaling or node.op is ops.ADD or node.op is ops.NEGATE


def whole_sums(listing: Listing) -> dict[Site, None]:
    """The sites that read a sum which is not just part of a longer one, in program order."""
    results = [value for work in listing.works for value in work.values]
    ends = {arg for node in walk(results) if not is_weighted_sum(node) for arg in node.args}
    ends.update(value for site in listing.outputs for value in site.values)
    sites = []
    for work in listing.works:
        goes_on = all(map(is_weighted_sum, work.values))
        sites += [site for site in work.operands if not goes_on or ends.intersection(site.values)]
    return {s: None for s in (*sites, *listing.outputs) if all(map(is_weighted_sum, s.values))}


def weights_of(root: Node) -> dict[Node, float]:
    """The terms of a sum, each with its literal weight."""
    weights = {root: 1.0}
    for node in reversed(list(walk([root], lambda node: not is_weighted_sum(node)))):
        if is_weighted_sum(node):
            weight = weights.pop(node) * (-1 if node.op is ops.NEGATE else 1)
            parts = node.args
            if node.op is ops.MULTIPLY:
                weight, parts = weight * parts[1].data.value, parts[:1]
            for part in parts:
                weights[part] = weights.get(part, 0.0) + weight
    return weights
