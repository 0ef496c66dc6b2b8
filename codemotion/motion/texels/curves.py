"""Moves a function of one texel, such as a gamma curve, ahead of the lookups.

    pow(texture(Source, a), g) + pow(texture(Source, b), g)
    texture(Linear, a) + texture(Linear, b)                    where Linear is pow(Source, g)

The new texture has the size and the wrap mode of the old, so a lookup at any coordinates finds the
texel that was made from the one it found before. Only a border and padding are not drawn: they
stay zero. So `f(x) - f(0)` is stored, and `f(0)` is added back, unless it is zero.

A place in the text reads the new texture for all of its evaluations or for none. If its raw texel
is needed as well, it stays as it is.
"""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node
from codemotion.ir.loops import dependencies
from codemotion.ir.pass_listing import CHANNELS, Bypass, CurvePlan, at_zero, neighbour
from codemotion.motion.texels.rates import TexelRates

_MOST_SEEDS = 12


class _Curve(NamedTuple):
    """What one bypass needs of the new texture."""

    functions: Mapping[int, Node]  # by channel
    values: Mapping[Node, Node]  # each value that it stops computing, with its lookup
    calls: frozenset[Hashable]


def curve_plans(rates: TexelRates) -> Iterator[CurvePlan]:
    """One for each function that the channels could hold."""
    live = set(rates.live)
    found = ((key, _curve(rates, each, live)) for key, each in rates.listing.bypasses.items())
    curves = {key: curve for key, curve in found if curve}
    # A later node has absorbed more work, so its function is offered a channel first.
    kinds = list(dict.fromkeys(tuple(sorted(each.functions.items())) for each in curves.values()))
    kinds.sort(key=lambda kind: -max(function.id for _, function in kind))
    seen = []
    for seed in kinds[:_MOST_SEEDS]:
        functions = dict(seed)
        for kind in kinds:
            if all(functions.get(channel, function) is function for channel, function in kind):
                functions.update(kind)
        if functions not in seen:
            seen.append(functions)
            served = {k: c for k, c in curves.items() if c.functions.items() <= functions.items()}
            if plan := _plan(rates, served):
                yield plan


def with_roots(graph: Graph, plan: CurvePlan) -> CurvePlan:
    """Eight bits of linear light lose the darkest colours. Those of its square root do not."""
    roots = (
        each if each.op in (ops.SAMPLE, ops.CONSTANT) else graph.apply(ops.ROOT, each)
        for each in plan.channels
    )
    return replace(plan, channels=tuple(roots), are_roots=True)


def _curve(rates: TexelRates, bypass: Bypass, live: set[Node]) -> _Curve | None:
    functions: dict[int, Node] = {}
    values = {value: read for value, read in bypass.lanes if value in live}
    for value, read in values.items():
        if not (value in rates and read in rates and rates[value] == rates[read]):
            return None
        function = rates.function(value, rates[read].offset or ())
        if functions.setdefault(read.data.channel, function) is not function:
            return None
    is_copy = all(value is read for value, read in values.items())
    return None if is_copy else _Curve(functions, values, bypass.calls)


def _plan(rates: TexelRates, curves: Mapping[Hashable, _Curve]) -> CurvePlan | None:
    graph, listing = rates.graph, rates.listing
    while curves:
        functions = {n: f for each in curves.values() for n, f in each.functions.items()}
        values = {v: r for each in curves.values() for v, r in each.values.items() if v is not r}
        calls = frozenset[Hashable]().union(*(each.calls for each in curves.values()))
        kept = set(dependencies(listing.results, listing.feedback, values.__contains__))
        changed = {n for n, f in functions.items() if f.op is not ops.SAMPLE}
        raw = {node for node in kept if node.op is ops.SAMPLE and node.data.channel in changed}
        raw -= {read for call in listing.calls.keys() - calls for read in listing.calls[call]}
        blocked = {
            call
            for call in calls
            for read in listing.calls[call]
            if read in raw or (read in kept and read not in rates)
        }
        if not blocked:
            break
        curves = {key: each for key, each in curves.items() if blocked.isdisjoint(each.calls)}
    else:
        return None
    redirected = frozenset[Node]().union(*(listing.calls[call] for call in calls))
    copied = {read.data.channel for read in redirected & kept}
    own, zero = neighbour(graph, rates.texture, (0, 0)), graph.constant(0)
    stored = [functions.get(n, own[n] if n in copied else zero) for n in range(CHANNELS)]
    offsets = [at_zero(graph, each) if rates.texture.has_zeros else zero for each in stored]
    lookups = dependencies(values.values(), listing.feedback)
    return CurvePlan(
        texture=rates.texture,
        channels=tuple(graph.add(f, graph.negate(o)) for f, o in zip(stored, offsets, strict=True)),
        function_of=rates.functions(lambda rate: rate.offset),
        reals=tuple(values),
        remaining=frozenset({*kept, *lookups} - values.keys()),
        bypasses=list(curves),
        calls=calls,
        redirected=redirected,
        offsets=tuple(offsets),
    )
