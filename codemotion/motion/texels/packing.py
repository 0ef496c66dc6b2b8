"""Moves functions of a whole neighbourhood, such as a scaler's edge tests, to a new pass.

They are stored for the texel under the pixel, and only for that one. Any other may lie outside the
picture, where nothing is drawn although some of its neighbours are inside.

A texel has 32 bits. A truth value takes one, a small whole number a few, and both come back
exactly. A real number takes a channel. An integer program cuts the values of the texel rate in two:
it fills those bits so that the least is left to compute for each pixel.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping
from functools import reduce

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values
from codemotion.ir.loops import dependencies
from codemotion.ir.pass_listing import CHANNEL_BITS, CHANNELS, LEVELS, Field, PackingPlan, levels_of
from codemotion.ir.whole_numbers import whole_bounds
from codemotion.motion.placement.highs_model import IntegerProgram, SolverError
from codemotion.motion.texels.prices import PassPrices
from codemotion.motion.texels.rates import TexelRates

UNPACKING = 5.0  # operations for each whole number: a shift, and a mask
_MOST_VALUES = 20_000


def packing_plans(rates: TexelRates, prices: PassPrices) -> Iterator[PackingPlan]:
    """With whole numbers alone, which 8 bits hold; then with real ones, if that cuts more."""
    bounds = whole_bounds(rates.live)
    for own in rates.own_texels():
        family = rates[own].family
        region = [node for node in rates.live if node in rates and rates[node].family == family]
        # A width that is a power of two leaves no gaps in a channel.
        widths = {
            node: 1 << (max(high, 1).bit_length() - 1).bit_length()
            for node, (low, high) in bounds.items()
            if low >= 0 and high <= LEVELS
        }
        storable = [node for node in region if node.op is not ops.SAMPLE]
        choices: list[list[Node]] = []
        for allowed in (widths.keys() & storable, set(storable)):
            sites = _sites(rates, allowed)
            stored = _cut(rates, region, sites, widths, prices)
            if stored and stored not in choices:
                choices.append(stored)
                served = {key: each for key, each in sites.items() if set(each) <= set(stored)}
                yield _plan(rates, own, served, widths)


def _sites(rates: TexelRates, storable: Collection[Node]) -> dict[Hashable, Values]:
    """The expressions that could be read from the new pass, with the lanes that matter."""
    live, sites = set(rates.live), {}
    for key, values in rates.listing.expressions.items():
        lanes = tuple(dict.fromkeys(v for v in values if v in live and v.op is not ops.CONSTANT))
        if lanes and all(lane in storable for lane in lanes):
            sites[key] = lanes
    return sites


def _cut(
    rates: TexelRates,
    region: list[Node],
    sites: Mapping[Hashable, Values],
    widths: Mapping[Node, int],
    prices: PassPrices,
) -> list[Node]:
    if not sites or len(region) > _MOST_VALUES:
        return []
    program = IntegerProgram()
    taps = dict.fromkeys(node.args for node in region if node.op is ops.SAMPLE)
    reads = {at: program.variable(prices.lookup) for at in taps}
    computed = {
        node: reads[node.args]
        if node.op is ops.SAMPLE
        else program.variable(prices.operation(node))
        for node in region
    }
    chosen = {lanes: program.variable() for lanes in dict.fromkeys(sites.values())}
    offers: dict[Node, list[int]] = {}
    for lanes, site in chosen.items():
        for lane in lanes:
            offers.setdefault(lane, []).append(site)
    stored = {node: program.variable(UNPACKING if node in widths else 1.0) for node in offers}
    for node, offered in offers.items():
        program.at_most([(stored[node], 1), *((site, -1) for site in offered)])
        for site in offered:
            program.at_most([(site, 1), (stored[node], -1)])
    bits = [(variable, float(widths.get(node, CHANNEL_BITS))) for node, variable in stored.items()]
    program.at_most(bits, CHANNELS * CHANNEL_BITS)

    def served(node: Node) -> list[tuple[int, float]]:
        return [(each[node], -1) for each in (computed, stored) if node in each]

    listing = rates.listing
    needed = {*listing.results, *(value for each in listing.feedback.values() for value in each)}
    for node in rates.live:
        if node not in computed:
            needed.update(node.args)
        elif node.op is not ops.SAMPLE:
            for arg in filter(computed.__contains__, dict.fromkeys(node.args)):
                program.at_most([(computed[node], 1), *served(arg)])
    for node in filter(needed.__contains__, region):
        program.at_most(served(node), -1)
    try:
        solution = program.minimize(is_knapsack=True)
    except SolverError:
        return []
    return [node for node, variable in stored.items() if solution[variable]]


def _plan(
    rates: TexelRates, own: Node, sites: Mapping[Hashable, Values], widths: Mapping[Node, int]
) -> PackingPlan:
    graph, listing, (family, origin) = rates.graph, rates.listing, rates[own]
    fields = _fields(sites.values(), widths)
    functions = {node: rates.function(node, origin or ()) for node in fields}
    kept = dependencies([*listing.results, *own.args], listing.feedback, fields.__contains__)
    return PackingPlan(
        texture=rates.texture,
        channels=tuple(
            _packed(graph, n, {f: functions[node] for node, f in fields.items() if f.channel == n})
            for n in range(CHANNELS)
        ),
        function_of=rates.functions(lambda rate: origin if rate.family == family else None),
        reals=tuple(node for node, field in fields.items() if not field.width),
        remaining=frozenset(kept) - fields.keys(),
        coordinates=own.args,
        fields=fields,
        expressions=list(sites),
    )


def _fields(sites: Collection[Values], widths: Mapping[Node, int]) -> dict[Node, Field]:
    """The lanes of a vector get the same bits of each channel where they can, to unpack at once."""
    order = dict.fromkeys(lane for each in sorted(sites, key=len, reverse=True) for lane in each)
    used, fields = Counter[int](), {}
    for node in sorted(order, key=lambda each: -widths.get(each, CHANNEL_BITS)):
        channel = min(range(CHANNELS), key=used.__getitem__)
        fields[node] = Field(channel, used[channel], widths.get(node, 0))
        used[channel] += widths.get(node, CHANNEL_BITS)
    return fields


def _packed(graph: Graph, channel: int, functions: Mapping[Field, Node]) -> Node:
    for field, function in functions.items():
        if not field.width:
            return function
    terms = (graph.multiply(f, graph.constant(2**field.shift)) for field, f in functions.items())
    total = reduce(graph.add, terms, graph.constant(0))
    return graph.multiply(total, graph.constant(1 / levels_of(channel, functions)))
