"""The value graph: scalar, immutable, hash-consed, and spanning both stages.

One node stands for one computation, bit for bit. The graph therefore applies only identities that
are exact, apart from the sign of zero: `x + 0`, `x * 1`, moving a negation, and `x * 0` for an x
that is known to be finite. Arithmetic on literals is folded, but a result that had to be rounded
says so and remembers its derivation, since a driver may round it the other way.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from enum import auto
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from codemotion.ir import operations as ops
from codemotion.ir.operations import Operation
from codemotion.ir.ranges import ANY, Interval, is_finite_for, result_of
from codemotion.source import Stage
from codemotion.source.enums import KeyEnum
from codemotion.source.numbers import LARGEST_FLOAT, to_float32

_ROUNDING_LITERAL = 2.0**14  # a sum this large has steps of 1/512, which show in a picture

_LEAVES = frozenset({ops.CONSTANT, ops.UNIFORM, ops.ATTRIBUTE, ops.INPUT})


class Type(KeyEnum):
    FLOAT = auto()
    INTEGER = auto()
    BOOLEAN = auto()
    SAMPLER = auto()


class Interpolation(KeyEnum):
    PERSPECTIVE = auto()
    LINEAR = auto()  # on the screen, with no perspective
    CENTROID = auto()
    FLAT = auto()  # copied from one vertex, so exact
    COLOR = auto()  # as PERSPECTIVE on a clamped value, if the host shades smoothly
    HOST_DEPENDENT = auto()  # two-sided colours, secondary alpha
    WINDOW = auto()  # made by the rasterizer; it has a vertex value only in a known viewport
    UNMATCHED = auto()  # qualified in a way that a carrier cannot copy


CARRIER_MODES = (
    Interpolation.PERSPECTIVE,
    Interpolation.LINEAR,
    Interpolation.CENTROID,
    Interpolation.FLAT,
)


class Literal(NamedTuple):
    value: float
    derivation: Hashable = None  # set if the value was rounded


class Uniform(NamedTuple):
    """Stored tuning caches are named by a digest of its `repr`, so a new field would lose them."""

    name: str
    lane: int
    stage: Stage | None = None  # None if both stages can read it
    program: int | None = None  # set if it belongs to one program
    host_set: bool = True  # fixed-function state is not
    bounded: bool = True  # derived state may be a quotient, and so infinite
    declarable: bool = True  # the vertex stage may have the name already, for something else


class Input(NamedTuple):
    """A lane of a fragment input or, with no interpolation, of a vertex attribute."""

    name: str
    lane: int
    interpolation: Interpolation | None = None
    interpolator: int | None = None  # set if this is one that could hold carriers


class LookupInfo(NamedTuple):
    sampler: Hashable
    channel: int
    dimensions: int
    plain: bool  # a 1D or 2D lookup with no bias, projection or comparison
    normalized: bool  # coordinates run from 0 to 1, rather than counting texels
    compares: bool = False  # argument number `dimensions` is a shadow reference
    name: str = ""  # of the sampler, if it is a GLSL uniform that the text names outright


class Node:
    """A scalar value. Equal computations are one object, so nodes compare by identity."""

    __slots__ = (
        "args",
        "data",
        "defined",
        "finite",
        "id",
        "is_leaf",
        "needs_integers",
        "op",
        "type",
        "uniform",
    )

    def __init__(
        self, number: int, op: Operation, args: tuple["Node", ...], data: Any, type_: Type
    ) -> None:
        self.id = number  # arguments always have smaller ones
        self.op = op
        self.args = args
        self.data = data
        self.type = type_
        self.is_leaf: bool = op in _LEAVES  # a program reads it without computing anything
        uniform = op.evaluate is not None or op in (ops.CONSTANT, ops.UNIFORM)
        if op is ops.INPUT:
            uniform = data.interpolation in CARRIER_MODES and bool(args)
        finite = not op.unbounded and op not in (ops.SAMPLE, ops.OPAQUE, ops.UNDEFINED)
        finite &= op is not ops.UNIFORM or data.bounded
        defined = op is not ops.UNDEFINED
        for arg in args:
            uniform &= arg.uniform
            finite &= arg.finite
            defined &= arg.defined
        self.uniform: bool = uniform  # the same for a whole draw
        self.finite: bool = finite  # given finite attributes, and parameters within their ranges
        self.defined: bool = defined  # depends on nothing that was never written
        # Computing it in floats would lose the digits of a large integer.
        self.needs_integers: bool = op.integer or (
            op.selects and any(arg.type is Type.INTEGER or arg.needs_integers for arg in args)
        )

    @property
    def is_exact_constant(self) -> bool:
        return self.op is ops.CONSTANT and self.data.derivation is None

    def equals(self, value: float) -> bool:
        return self.is_exact_constant and self.data.value == value

    def __hash__(self) -> int:
        return self.id  # not the address, so that sets of nodes iterate alike in every run

    def __repr__(self) -> str:
        return f"%{self.id}:{self.op}{[arg.id for arg in self.args] or ''}{self.data or ''}"


Values = tuple[Node, ...]
_NUMBER = attrgetter("id")


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[Hashable, Node] = {}
        self._applied: dict[Hashable, Node] = {}  # each build of a shader asks much the same
        self.ranges: Mapping[str, Interval] = {}  # that the host keeps uniforms in; set it first
        self.attribute_ranges: Mapping[str, Interval] = {}
        self.is_single_sampled = False  # so no pixel is shaded outside its triangle
        self.single_sampling_used = False
        self._intervals: dict[Node, Interval] = {}
        self.ranges_used: set[str] = set()  # the names of those that showed something
        self._credited: set[Node] = set()  # those whose uniforms have been looked through for that

    def node(
        self, op: Operation, args: Values = (), data: Hashable = None, type_: Type = Type.FLOAT
    ) -> Node:
        """The node exactly as described; `apply` simplifies as well."""
        key = (op, args, data, type_)
        node = self._nodes.get(key)
        if node is None:
            node = self._nodes[key] = Node(len(self._nodes), op, args, data, type_)
            if op.unbounded and node.uniform and all(arg.finite for arg in args):
                node.finite = self._has_finite_result(node)
        return node

    def _has_finite_result(self, node: Node) -> bool:
        is_finite = is_finite_for(node.op, list(map(self.interval, node.args)))
        self.rely_on_ranges(node.args if is_finite else ())
        return is_finite

    def interval(self, node: Node) -> Interval:
        """Holds every finite value that the node can have."""
        known = self._intervals
        for part in () if node in known else walk([node], known.__contains__):
            if part in known:
                continue
            if self._lies_among_vertices(part):
                known[part] = result_of(ops.VARIANT, list(map(self.interval, part.args)))
            elif part.op is ops.ATTRIBUTE and self.attribute_ranges:
                known[part] = self.attribute_ranges.get(part.data.name, ANY)
            else:
                known[part] = _interval(part, known, self.ranges)
        return known[node]

    def _lies_among_vertices(self, node: Node) -> bool:
        is_interpolated = node.op is ops.INPUT and node.data.interpolation in CARRIER_MODES
        return is_interpolated and bool(node.args) and (node.uniform or self.is_single_sampled)

    def rely_on_ranges(self, nodes: Iterable[Node]) -> None:
        """Notes the host's ranges that went into the intervals of these nodes."""
        for part in walk(nodes, lambda node: node in self._credited or node.op is ops.SAMPLE):
            self._credited.add(part)
            if part.op is ops.UNIFORM or part.op is ops.ATTRIBUTE:
                stated = self.ranges if part.op is ops.UNIFORM else self.attribute_ranges
                if stated and part.data.name in stated:
                    self.ranges_used.add(part.data.name)
            elif self._lies_among_vertices(part):
                self.single_sampling_used |= not part.uniform
                self.rely_on_ranges(part.args)

    def constant(self, value: float, derivation: Hashable = None) -> Node:
        return self.node(ops.CONSTANT, (), Literal(to_float32(value), derivation))

    def apply(self, op: Operation, *args: Node, fused: Hashable = None) -> Node:
        """`fused` names an instruction that may skip rounding the arguments, such as MAD."""
        key = (op, args, fused)
        node = self._applied.get(key)
        if node is None:
            node = self._applied[key] = self._simplest(op, args, fused)
        return node

    def _simplest(self, op: Operation, args: Values, fused: Hashable) -> Node:
        simpler = self._fold(op, args, fused) or self._simplify(op, args)
        if simpler:
            return simpler
        if op is ops.ADD and any(
            arg.op is ops.CONSTANT and abs(arg.data.value) >= _ROUNDING_LITERAL for arg in args
        ):
            op = ops.ROUNDING_ADD
        if op.commutative:
            args = tuple(sorted(args, key=lambda arg: (arg.op is ops.CONSTANT, arg.id)))
        return self.node(op, args, fused)

    def add(self, a: Node, b: Node, fused: Hashable = None) -> Node:
        return self.apply(ops.ADD, a, b, fused=fused)

    def multiply(self, a: Node, b: Node) -> Node:
        return self.apply(ops.MULTIPLY, a, b)

    def negate(self, a: Node) -> Node:
        return self.apply(ops.NEGATE, a)

    def variant(self, values: Values) -> Node:
        """The value that is `values[n]` in build number n."""
        return values[0] if len(set(values)) == 1 else self.node(ops.VARIANT, values)

    def substitute(self, roots: Iterable[Node], replace: Callable[[Node], Node | None]) -> Values:
        """Rebuilds `roots` with the outermost nodes that `replace` answers for exchanged."""
        roots = tuple(roots)
        new: dict[Node, Node] = {}

        def is_replaced(node: Node) -> bool:
            if replacement := replace(node):
                new[node] = replacement
            return node in new

        for node in walk(roots, stop=is_replaced):
            if node not in new:
                computed = node.op.evaluate is not None
                args = (new[arg] for arg in node.args)
                new[node] = self.apply(node.op, *args, fused=node.data) if computed else node
        return tuple(new[root] for root in roots)

    def _fold(self, op: Operation, args: Values, fused: Hashable) -> Node | None:
        for arg in args:
            if arg.op is not ops.CONSTANT:
                return None
        exact = all(arg.is_exact_constant for arg in args)
        if op.evaluate is None or (op.step and not exact):
            return None
        numbers = [arg.data.value for arg in args]
        with np.errstate(all="ignore"):
            precise = float(op.evaluate(*map(np.float64, numbers)))
            value = precise if op.approximate else float(op.evaluate(*map(np.float32, numbers)))
        if not abs(value) <= LARGEST_FLOAT or (op is ops.POWER and numbers[0] <= 0):
            return self.node(ops.OPAQUE, args, op)  # whatever the driver makes of it
        exact = exact and not op.approximate and value == precise
        return self.constant(value, None if exact else (op, args, fused))

    def _simplify(self, op: Operation, args: Values) -> Node | None:
        if (op is ops.NEGATE or op is ops.INTEGER_NEGATE) and args[0].op is op:
            return args[0].args[0]
        if op is ops.INTEGER_ADD or op is ops.INTEGER_MULTIPLY:
            for known, other in (args, args[::-1]):
                if known.equals(op is ops.INTEGER_MULTIPLY):
                    return other
                if known.equals(0):
                    return known
        if op is ops.SELECT and args[0].is_exact_constant:
            return args[1] if args[0].data.value else args[2]
        if op is ops.SELECT and args[1] is args[2]:
            return args[1]
        if op is ops.AND or op is ops.OR:
            for known, other in (args, args[::-1]):
                if known.is_exact_constant:
                    return other if bool(known.data.value) == (op is ops.AND) else known
        if op is ops.SATURATE and args[0].op in (ops.SATURATE, ops.LESS, ops.AT_LEAST):
            return args[0]
        if op is ops.ADD or op is ops.MULTIPLY:
            other, constant = args if args[1].op is ops.CONSTANT else args[::-1]
            if constant.is_exact_constant:
                if op is ops.MULTIPLY:
                    return self._simplify_scaling(other, constant)
                return other if constant.equals(0) else None
        return None

    def _simplify_scaling(self, value: Node, factor: Node) -> Node | None:
        if factor.equals(1):
            return value
        if factor.equals(-1):
            return self.negate(value)
        if factor.equals(0) and value.finite:
            return factor
        if value.op is ops.NEGATE:
            return self.multiply(value.args[0], self.negate(factor))
        return None


def _interval(
    node: Node, known: Mapping[Node, Interval], ranges: Mapping[str, Interval]
) -> Interval:
    if node.op is ops.CONSTANT:
        return Interval(node.data.value, node.data.value)
    if node.is_leaf:
        return ranges.get(node.data.name, ANY) if node.op is ops.UNIFORM else ANY
    if node.op is ops.ADD and _is_less_its_floor(node, known):
        return result_of(ops.FRACTION, [ANY])
    return result_of(node.op, [known[arg] for arg in node.args], node.args[::2] == node.args[1::2])


def _is_less_its_floor(total: Node, known: Mapping[Node, Interval]) -> bool:
    value, term = total.args
    if term.op is not ops.NEGATE or (whole := term.args[0]).args != (value,):
        return False
    return whole.op is ops.FLOOR or (whole.op is ops.TRUNCATE and known[value].low >= 0)


def unvaried(value: Node) -> Node:
    """The value in the first and most general build."""
    return value.args[0] if value.op is ops.VARIANT else value


def walk(roots: Iterable[Node], stop: Callable[[Node], bool] | None = None) -> Iterator[Node]:
    """Every node that `roots` depend on within their stage, arguments first.

    A node for which `stop` holds is visited, but its arguments are not.
    """
    seen = set(roots)
    pending = list(seen)
    while pending:
        node = pending.pop()
        if (stop and stop(node)) or node.op is ops.INPUT:
            continue
        for arg in node.args:
            if arg not in seen:
                seen.add(arg)
                pending.append(arg)
    return iter(sorted(seen, key=_NUMBER))
