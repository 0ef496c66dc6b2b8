"""Takes out products of a per-draw value and zero, for uses in which a NaN does not matter."""

from collections.abc import Container

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, walk


def without_zero_products(value: Node, graph: Graph, kept: Container[Node] = ()) -> Node:
    """The graph keeps `0.0 / size` for the sake of a NaN, which nobody wants carried."""

    def is_zero(node: Node) -> bool:
        return node.op is ops.MULTIPLY and node.uniform and node.args[1].equals(0)

    if not any(map(is_zero, walk([value]))):
        return value
    (new,) = graph.substitute(
        [value], lambda node: node if node in kept else node.args[1] if is_zero(node) else None
    )
    # The reciprocal of a literal 0, say, has no value and so no spelling.
    return value if any(node.op is ops.OPAQUE for node in walk([new])) else new
