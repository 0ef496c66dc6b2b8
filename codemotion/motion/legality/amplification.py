"""Finds the values whose last bits show at every pixel, and not only on a step.

A hash magnifies them on purpose, and a frame counter makes them large. Both are known by their
form, so a hash of another form is missed.
"""

import math
from collections.abc import Collection, Iterable, Iterator

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, Type, walk

_NOISE_FACTOR = 1000


def seeds_of_noise(nodes: Iterable[Node]) -> Iterator[Node]:
    """The x of each `fract(sin(x) * 43758.5)`, and what the last `fract` or `mod` of a hash takes.

    Such a hash wraps a value, magnifies the result or multiplies two such, and wraps it again.
    """
    gains: dict[Node, float] = {}  # by which an error in an earlier wrap has grown
    for node in sorted(nodes, key=hash):
        found = [gains[arg] for arg in node.args if arg in gains]
        is_scaled = node.op is ops.MULTIPLY and node.args[1].op is ops.CONSTANT
        factor = abs(node.args[1].data.value) if is_scaled else 1
        if factor >= _NOISE_FACTOR and node.args[0].op.trigonometric:
            yield from node.args[0].args
        if wrapped := _wrapped_by(node):
            gains[node] = gains.get(wrapped, 1)
            yield from [wrapped] * (gains[node] >= _NOISE_FACTOR)
        elif node.op is ops.TANGENT or (node.op.linearity is ops.Linearity.PRODUCTS and found[1:]):
            gains[node] = math.inf
        elif found and node.op.evaluate and not node.op.step:
            gains[node] = max(found) * (factor or 1)


def shifted_by_counters(nodes: Iterable[Node], sweeping: Collection[Node]) -> Iterator[Node]:
    """Such as `y + float(FrameCount)`, whose last bit grows to the size of a pixel within hours.

    Any integer uniform may be a counter, until it is wrapped. `nodes` come arguments first.
    """
    growing: set[Node] = set()
    for node in nodes:
        counters = [arg for arg in node.args if arg in growing]
        keeps_size = node.op.linearity is not ops.Linearity.NEVER or node.op is ops.FLOOR
        if node.op is ops.UNIFORM and node.type is Type.INTEGER:
            growing.add(node)
        elif counters and keeps_size and not _wrapped_by(node):
            is_scaled = node.op.linearity is ops.Linearity.PRODUCTS and node in sweeping
            if not is_scaled or any(each in sweeping for each in counters):
                growing.add(node)
    return (node for node in growing if node in sweeping)


def _wrapped_by(node: Node) -> Node | None:
    """The x of `fract(x)`, or of `mod(x, y)`, which the graph has as `x - y * floor(x / y)`."""
    if node.op is ops.FRACTION:
        return node.args[0]
    for value, term in (node.args, node.args[::-1]) if node.op is ops.ADD else ():
        parts = walk([term], lambda part: part.op not in (ops.NEGATE, ops.MULTIPLY))
        if any(p.op is ops.FLOOR and value in (*p.args, *p.args[0].args) for p in parts):
            return value
    return None
