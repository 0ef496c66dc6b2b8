"""A fragment shader as the vector operations that Mesa gives to the back end of a vector chip.

The listing has a work for each expression. Here a built-in function is its several operations, a
vector whose lanes come from different places is an operation of its own, and varyings are packed.
Narrow operations on the same vectors become one, as in `nir_opt_vectorize`. So `1.0 - color.r` and
`1.0 - color.g` cost one instruction, and carrying each in a varying of its own does not save two.

This only prices a rewrite. It knows nothing of branches, and little of Mesa's algebra.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from codemotion.ir import operations as ops
from codemotion.ir import plan as plans
from codemotion.ir.graph import Node, Type, unvaried, walk
from codemotion.ir.operations import Operation
from codemotion.ir.sites import Listing, Site, Work, WorkKind
from codemotion.languages.glsl.resources.linker_motion import LinkerMotion
from codemotion.languages.glsl.resources.varying_packing import VaryingPacking, Varyings

GATHER = Operation("gather")  # a vector from the lanes of several
SUM_OF_LANES = Operation("sum of lanes")
RESULT = Operation("result")  # an output, or the test of a kill
_NEVER_JOINED = (GATHER, SUM_OF_LANES, ops.SAMPLE, ops.OPAQUE)
_TRUTHS = (ops.LESS, ops.AT_LEAST, ops.EQUAL)


@dataclass(eq=False)
class Vector:
    op: Operation
    operands: tuple["Vector", ...] = ()
    values: set[Node] = field(default_factory=set)
    width: int = 0  # in lanes, of which some may be equal. A lookup's is that of its coordinate


def vector_program(
    listing: Listing,
    plan: plans.Plan,
    works: Sequence[Work],
    linked: LinkerMotion,
    varyings: Varyings,
) -> list[Vector]:
    """The results. `works` are those that the plan leaves."""
    outputs = [site for site in listing.outputs if site.lanes]
    sites = [*(site for work in works for site in work.operands), *outputs]
    builder = _Builder(plan, linked, VaryingPacking(sites, plan, linked, varyings))
    for work in works:
        builder.add(work)
    results = [*outputs, *(site for work in listing.effects for site in work.operands)]
    return [Vector(RESULT, (builder.operand(site),)) for site in results]


class _Builder:
    def __init__(self, plan: plans.Plan, linked: LinkerMotion, packing: VaryingPacking) -> None:
        self._plan, self._linked, self._packing = plan, linked, packing
        self._literal = Vector(ops.CONSTANT)
        self._loads: dict[Hashable, Vector] = {}
        self._made: dict[Hashable, list[Vector]] = defaultdict(list)  # by operation and operands
        self._results: dict[Work, Mapping[Node, Vector]] = {}
        self._first: dict[Node, Vector] = {}
        self._expressions: dict[plans.Expression, Vector] = {}
        for row in packing.rows.values():
            self._load(ops.INPUT, row).width += 1

    def add(self, work: Work) -> None:
        if work.kind is WorkKind.COPY:
            self._results[work] = self._lanes(work.operands[0])
            return
        operands = [self.operand(site) for site in work.operands]
        at = {
            value: vector
            for site, vector in zip(work.operands[::-1], operands[::-1], strict=True)
            for value in map(unvaried, site.values)
        }
        live, inputs = self._linked.live, self._linked.inputs
        wanted = {value for value in work.values if value in live and value not in inputs}
        width = len(work.values) * (len(work.values) <= 4)
        last: Vector | None
        if work.kind is WorkKind.LOOKUP and len(operands) > 1:
            last = self._make(ops.SAMPLE, operands, wanted, 0)
            last.width = len(work.operands[1].values)
        elif len(operands) == 3 and any(value.data == "mix" for value in wanted):
            last = self._mix(operands, wanted, width, unvaried(work.operands[2].values[0]))
        else:
            last = self._operations(wanted, at, width)
        # The graph has dropped a lane's `+ 0.0`, but the chip computes it with the other lanes.
        whole = last if width else None
        results = {value: whole or at.get(value) or self._found(value) for value in work.values}
        self._results[work] = results
        for value in wanted:
            self._first.setdefault(value, results[value])

    def operand(self, site: Site) -> Vector:
        lanes = self._lanes(site)
        return self._gathered(lanes.values(), lanes)

    def _gathered(self, vectors: Iterable[Vector], values: Iterable[Node] = ()) -> Vector:
        first, *others = list(dict.fromkeys(vectors)) or [self._literal]
        return self._make(GATHER, (first, *others), values, 0) if others else first

    def _lanes(self, site: Site) -> dict[Node, Vector]:
        """Where each value is, if the picture needs it."""
        values, way = list(map(unvaried, site.values)), self._plan.replacements.get(site)
        if isinstance(way, plans.Regrouped):
            made = self._results[way.way.work]
            found = [made[value] for value in way.way.work.values]
        elif isinstance(way, plans.Carried):
            found = self._carried(site, way)
        elif way:
            found = [self._expression(site, way)] * len(values)
        else:
            found = [self._produced(site, value) for value in values]
        lanes = zip(values, found, strict=False)
        return {value: at for value, at in lanes if value.is_leaf or value in self._linked.live}

    def _produced(self, site: Site, value: Node) -> Vector:
        is_moved = not value.is_leaf and value in self._packing.rows
        for work in () if is_moved else site.producers:
            if value in self._results[work]:
                return self._results[work][value]
        return self._found(value)

    def _found(self, value: Node) -> Vector:
        value = self._linked.equals.get(value, value)
        if value in self._packing.rows:
            return self._load(ops.INPUT, self._packing.rows[value])
        if value.op in (ops.INPUT, ops.UNIFORM) and value.type is not Type.SAMPLER:
            return self._load(value.op, value.data.name)
        return self._first.get(value, self._literal)

    def _load(self, op: Operation, name: Hashable) -> Vector:
        return self._loads.setdefault((op, name), Vector(op))

    def _carried(self, site: Site, carried: plans.Carried) -> list[Vector]:
        rows = (self._packing.rows.get(place) for place in self._packing.places(site, carried))
        return [self._literal if row is None else self._load(ops.INPUT, row) for row in rows]

    def _expression(self, site: Site, whole: plans.Expression) -> Vector:
        def new(op: Operation, *operands: Vector) -> Vector:
            return Vector(op, operands, width=len(site.values))

        if whole not in self._expressions:
            match whole:
                case plans.Carried():
                    made = self._gathered(self._carried(site, whole))
                case plans.Read(leaves):
                    made = self._gathered(map(self._found, leaves))
                case plans.Hosted(values):
                    made = self._load(ops.UNIFORM, values)
                case plans.Negated(operand):
                    made = self._make(ops.NEGATE, [self._expression(site, operand)], site.values, 0)
                case plans.Fetch(coordinate=coordinate):
                    made = Vector(ops.SAMPLE, (self._expression(site, coordinate),), width=2)
                case plans.Sum(terms):
                    factors = ([self._expression(site, each) for each in term] for term in terms)
                    products = (new(ops.MULTIPLY, *f) if f[1:] else f[0] for f in factors)
                    made = reduce(lambda a, b: new(ops.ADD, a, b), products)
                case _:
                    made = self._literal
            self._expressions[whole] = made
        return self._expressions[whole]

    def _operations(self, wanted: set[Node], at: dict[Node, Vector], width: int) -> Vector | None:
        """Makes a vector of the like values at each depth, noted in `at`. Returns the last."""

        def is_given(node: Node) -> bool:
            return node in at or node.is_leaf or (node in self._first and node not in wanted)

        depths: dict[Node, int] = {}
        alike: dict[tuple[int, Operation], list[Node]] = defaultdict(list)
        for node in walk(wanted, is_given):
            if not is_given(node):
                depths[node] = 1 + max((depths.get(arg, 0) for arg in node.args), default=0)
                alike[depths[node], _operation(node)].append(node)
        last = None
        for (_, op), nodes in sorted(alike.items(), key=lambda each: each[0][0]):
            step = 1 if op is ops.DOT else 4
            for values in (nodes[start : start + step] for start in range(0, len(nodes), step)):
                operands = [at.get(arg) or self._found(arg) for v in values for arg in v.args]
                lanes = 0 if wanted.isdisjoint(values) else width
                last = self._lowered(op, operands, values, lanes)
                at.update(dict.fromkeys(values, last))
        return last

    def _lowered(
        self, op: Operation, operands: list[Vector], values: Sequence[Node], width: int
    ) -> Vector:
        def make(op: Operation, *operands: Vector) -> Vector:
            return self._make(op, operands, values, width)

        args = values[0].args
        if op is ops.DOT:
            adds_only = any(all(each.equals(1) for each in args[side::2]) for side in (0, 1))
            factors = operands if adds_only else [self._make(ops.MULTIPLY, operands, values, 4)]
            return make(SUM_OF_LANES, *factors)
        if op is ops.POWER and args[1].equals(2):
            return make(ops.MULTIPLY, operands[0])
        if op is ops.POWER:
            return make(ops.EXP2, make(ops.MULTIPLY, make(ops.LOG2, operands[0]), operands[1]))
        if op is ops.EXP or op.trigonometric:
            return make(op, make(ops.MULTIPLY, *operands, self._literal))
        if op is ops.SATURATE and operands[0].op is ops.SATURATE:
            return operands[0]
        return make(op, *operands)

    def _mix(
        self, operands: Sequence[Vector], values: set[Node], width: int, share: Node
    ) -> Vector:
        def make(op: Operation, *operands: Vector) -> Vector:
            return self._make(op, operands, values, width)

        a, b, t = operands
        if share.op in _TRUTHS:
            return make(ops.SELECT, t, b, a)
        return make(ops.ADD, a, make(ops.MULTIPLY, t, make(ops.ADD, b, make(ops.NEGATE, a))))

    def _make(
        self, op: Operation, operands: Iterable[Vector], values: Iterable[Node], width: int
    ) -> Vector:
        distinct, own = tuple(dict.fromkeys(operands)), set(values)
        width, alike = max(width, len(own)), self._made[op, frozenset(distinct)]
        for each in alike:
            if own <= each.values:
                return each
            if op not in _NEVER_JOINED and each.width + width <= 4:
                each.values |= own
                each.width += width
                return each
        alike.append(Vector(op, distinct, own, width))
        return alike[-1]


def _operation(node: Node) -> Operation:
    """Clamping at 0, and then at 1, is done as a result is written."""
    is_lower = node.op is ops.MAXIMUM and node.args[1].equals(0)
    is_upper = node.op is ops.MINIMUM and node.args[1].equals(1)
    is_clamp = is_lower or (is_upper and _operation(node.args[0]) is ops.SATURATE)
    return ops.SATURATE if is_clamp else node.op
