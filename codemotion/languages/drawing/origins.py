"""Finds in the value graph which inputs place a pair's vertices and its lookups.

Random parameters would mostly put the triangles off the screen. So a scene needs to know which
parameters transform the position, and what each would be in an identity transform. In

    position.y = dot(row, attribute) + offset

`row.y` would be 1 and its other lanes 0, while `offset` scales nothing and has no such value.

The result only guides the choice of scenes. After a wrong guess, a comparison draws too little and
says so. Two different pictures still never count as the same.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Protocol

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, Values
from codemotion.ir.loops import Running, dependencies
from codemotion.languages.drawing.drawable import Coordinate, Origin, TextureUnit
from codemotion.proof import SymbolicStage
from codemotion.source import Stage

_HOST_INPUTS = (ops.UNIFORM, ops.ATTRIBUTE, ops.INPUT)


class Bindings(Protocol):
    """What a language's nodes are called in a scene."""

    def origin(self, leaf: Node) -> Origin | None:
        """Of a uniform, an attribute, or a fragment input that no vertex output feeds."""

    def lookups(self, node: Node, stage: Stage) -> Iterable[tuple[TextureUnit, Values]]:
        """If the node is a lookup, each texture that it may read, and its coordinates."""


class _Use(NamedTuple):
    """A value, and the part that it plays in the result whose origins are wanted."""

    node: Node
    lane: int  # which lane of a transformed vector it is
    identity: float | None = None
    inverted: bool = False


class OriginFinder:
    def __init__(self, stages: Mapping[Stage, SymbolicStage], bindings: Bindings) -> None:
        """`stages` has those that have a graph, the vertex stage first."""
        self._bindings = bindings
        self._vertex = vertex = stages.get(Stage.VERTEX)
        self._outputs = vertex.outputs if vertex else {}
        self._feedback = {n: v for each in stages.values() for n, v in each.feedback.items()}
        self._linked = dict(self._links(stages.get(Stage.FRAGMENT)))
        nodes = {s: dependencies(v.outputs.values(), v.feedback) for s, v in stages.items()}
        self._nodes = [node for each in nodes.values() for node in each]
        self._lookups = {
            node: found
            for stage, each in nodes.items()
            for node in each
            if (found := list(bindings.lookups(node, stage)))
        }
        # For each value that an attribute reaches, the lane that it holds, if that is known.
        self._varying: dict[Node, int | None] = {}
        # For a value and a parameter's name, the lanes of that parameter that multiply the value.
        self._factor_lanes: dict[tuple[Node, str], set[int]] = defaultdict(set)
        for node in self._nodes:
            for value, factor in (node.args, node.args[::-1]) if node.op is ops.MULTIPLY else ():
                if factor.op is ops.UNIFORM:
                    self._factor_lanes[value, factor.data.name].add(factor.data.lane)
        for node in self._nodes:
            self._note_varying(node)

    def of_output(self, name: str) -> frozenset[Origin]:
        """Of all the lanes of one vertex output. Each input counts in its most direct use."""
        roots = (_Use(node, key[1]) for key, node in self._outputs.items() if key[0] == name)
        return frozenset({o[:2]: o for o in reversed(self._origins(roots))}.values())

    def passed_down(self) -> dict[tuple[str, int], frozenset[Origin]]:
        """By vertex output and lane."""
        return {
            key: frozenset(self._origins([_Use(n, key[1])])) for key, n in self._outputs.items()
        }

    def coordinates(self) -> frozenset[Coordinate]:
        uses = defaultdict(list)
        for found in self._lookups.values():
            for unit, values in found:
                for axis, value in zip(unit.target.coordinates, values, strict=False):
                    uses[unit, axis].append(_Use(value, axis))
        return frozenset(
            Coordinate(origin, *key) for key, each in uses.items() for origin in self._origins(each)
        )

    def loop_tests(self) -> list[Origin]:
        """What decides when a loop ends."""
        return self._origins(_Use(node.args[0], 0) for node in self._nodes if _leaves_loop(node))

    def _links(self, fragment: SymbolicStage | None) -> Iterator[tuple[Node, Node]]:
        outputs = self._vertex.links if self._vertex else {}
        for leaf, varying in fragment.varyings.items() if fragment else ():
            if source := next(filter(None, map(outputs.get, varying.links)), None):
                yield leaf, source

    def _operands(self, node: Node) -> Values:
        """Those that a value is made of, which leaves out the ones that only choose it."""
        if node in self._linked:
            return (self._linked[node],)
        if node.op is ops.SAMPLE or node in self._lookups:
            return ()
        if node.op is ops.NARROWED:
            return node.args[:1]
        is_indexed = node.op is ops.OPAQUE and node.data == "element"
        if node.op is ops.SELECT or is_indexed or _leaves_loop(node):
            return node.args[1:]
        return (*node.args, *self._feedback.get(node, ()))

    def _note_varying(self, node: Node) -> None:
        lanes = [self._varying[each] for each in self._operands(node) if each in self._varying]
        if node.op in (ops.ATTRIBUTE, ops.INPUT):
            if lanes or self._bindings.origin(node):
                self._varying[node] = node.data.lane
        elif lanes:
            lane = None if node.op is ops.DOT or None in lanes else lanes[0]
            row = self._matrix_row(*self._sides(node)[0]) if node.op is ops.MULTIPLY else None
            self._varying[node] = lane if row is None else row

    def _sides(self, product: Node) -> list[tuple[Node, Node]]:
        """The pairs of factors in a product or a dot product, with any varying side first."""
        left, right = product.args[::2], product.args[1::2]
        if not self._varies(left):
            left, right = right, left
        return list(zip(left, right, strict=True))

    def _varies(self, values: Iterable[Node]) -> bool:
        return any(value in self._varying for value in values)

    def _matrix_row(self, value: Node, factor: Node) -> int | None:
        """The factor's row, if it is in a matrix column, as in `attribute.xxxx * column`."""
        if factor.op is not ops.UNIFORM:
            return None
        lanes, lane = self._factor_lanes[value, factor.data.name], int(factor.data.lane)
        # A 2x2 matrix may have its second column in z and w.
        return lane - (min(lanes) & 2) if lane ^ 1 in lanes else None

    def _origins(self, roots: Iterable[_Use]) -> list[Origin]:
        """Nearest first. If an input could be 0 or 1 in an identity, its nearest use decides."""
        queue = list(dict.fromkeys(roots))
        seen, found = set(queue), dict[object, Origin]()
        for use in queue:
            if use.node.op in _HOST_INPUTS and (origin := self._bindings.origin(use.node)):
                identity = use.identity if origin.identity is None else origin.identity
                key = use.node, identity is None, use.inverted
                found.setdefault(key, origin._replace(identity=identity, inverted=use.inverted))
            for inner in self._uses_in(use):
                if inner not in seen:
                    seen.add(inner)
                    queue.append(inner)
        return list(found.values())

    def _uses_in(self, use: _Use) -> Iterator[_Use]:
        node = use.node
        is_product = node.op in (ops.MULTIPLY, ops.DOT)
        if not is_product or self._varies(node.args[::2]) == self._varies(node.args[1::2]):
            inverted = use.inverted != (node.op is ops.RECIPROCAL)
            yield from (use._replace(node=n, inverted=inverted) for n in self._operands(node))
            return
        for column, (value, factor) in enumerate(self._sides(node)):
            lane, identity = use.lane, 1.0
            if node.op is ops.DOT:
                lane, identity = column, float(column == use.lane)
            elif (row := self._matrix_row(value, factor)) is not None:
                known = self._varying[value]
                lane = _column_by_name(factor) if known is None else known
                identity = float(row == lane)
            yield use._replace(node=value, lane=lane)
            yield use._replace(node=factor, identity=identity)


def _column_by_name(parameter: Node) -> int:
    """Matrices usually start at a register whose number is a multiple of four."""
    numbers = re.findall(r"\d{1,9}", parameter.data.name)
    return int(numbers[-1]) % 4 if numbers else 0


def _leaves_loop(node: Node) -> bool:
    """Whether it is a loop's result. Its first argument is then the test that ends the loop."""
    return node.op is ops.MERGED and not isinstance(node.data, Running)
