"""Finds the values whose last bits show at every pixel, and not only on a step.

A hash magnifies them on purpose, and a frame counter makes them large. Both are known by their
form, so a hash of another form is missed.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, Type, walk

_NOISE_FACTOR = 1000
_WHOLE_PARTS = (ops.FLOOR, ops.TRUNCATE)
_KEEPING_SIZE = (*_WHOLE_PARTS, ops.ABSOLUTE, ops.MAXIMUM, ops.INPUT)


class _Wrap(NamedTuple):
    argument: Node
    period: float  # 1 if it is not a literal


class _Growth(NamedTuple):
    """Rough bounds on a value that follows a wrap. Any other variable counts as 1."""

    size: float
    gain: float  # by which an error in that wrap has grown


def seeds_of_noise(nodes: Iterable[Node]) -> Iterator[Node]:
    """The x of each `fract(sin(x) * 43758.5)`, and what the last `fract` or `mod` of a hash takes.

    Such a hash wraps a value, magnifies the result, and wraps it again.
    """
    known: dict[Node, _Growth] = {}

    def growth(node: Node) -> _Growth:
        return known.get(node) or _Growth(abs(node.data.value) if node.op is ops.CONSTANT else 1, 0)

    for node in sorted(nodes, key=hash):
        if node.op is ops.MULTIPLY and node.args[1].op is ops.CONSTANT:
            wave, factor = node.args
            if wave.op.trigonometric and abs(factor.data.value) >= _NOISE_FACTOR:
                yield from wave.args
        if wrap := _wrap(node):
            gain = growth(wrap.argument).gain
            known[node] = _Growth(wrap.period, gain or 1)
            yield from [wrap.argument] * (gain >= _NOISE_FACTOR * wrap.period)
        elif node.op is ops.TANGENT and not node.uniform:
            known[node] = _Growth(1, math.inf)
        elif node.op.evaluate and not node.op.step and any(arg in known for arg in node.args):
            parts = list(map(growth, node.args))
            if node.op.linearity is ops.Linearity.PRODUCTS:
                parts = [
                    _Growth(a.size * b.size, a.gain * b.size + b.gain * a.size)
                    for a, b in zip(parts[::2], parts[1::2], strict=True)
                ]
            known[node] = _Growth(*map(sum, zip(*parts, strict=True)))


def shifted_by_counters(nodes: Collection[Node], sweeping: Collection[Node]) -> Iterator[Node]:
    """Such as `y + float(FrameCount)`, whose last bit grows to the size of a pixel within hours.

    Any integer uniform may be a counter, until it is wrapped. `nodes` come arguments first.
    """
    growing: set[Node] = set()
    passed = (arg for node in nodes if node.op is ops.INPUT and node.uniform for arg in node.args)
    for node in (*walk(passed), *nodes):
        counters = [arg for arg in node.args if arg in growing]
        keeps_size = node.op.linearity is not ops.Linearity.NEVER or node.op in _KEEPING_SIZE
        if node.op is ops.UNIFORM and node.type is Type.INTEGER:
            growing.add(node)
        elif counters and keeps_size and not _wrap(node):
            is_scaled = node.op.linearity is ops.Linearity.PRODUCTS and node in sweeping
            if not is_scaled or any(each in sweeping for each in counters):
                growing.add(node)
    return (node for node in growing if node in sweeping)


def _wrap(node: Node) -> _Wrap | None:
    """`fract(x)`, or `mod(x, y)`, which the graph has as `x - y * floor(x / y)`."""
    if node.op is ops.FRACTION:
        return _Wrap(node.args[0], 1)
    for value, term in (node.args, node.args[::-1]) if node.op is ops.ADD else ():
        parts = list(walk([term], lambda part: part.op not in (ops.NEGATE, ops.MULTIPLY)))
        if any(p.op in _WHOLE_PARTS and value in (*p.args, *p.args[0].args) for p in parts):
            literals = (abs(part.data.value) for part in parts if part.op is ops.CONSTANT)
            return _Wrap(value, math.prod(literals) or 1)
    return None
