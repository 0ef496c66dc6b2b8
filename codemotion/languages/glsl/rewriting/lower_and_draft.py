"""Lowers one GLSL fragment shader with its partners, and drafts plans for it."""

import re
from collections.abc import Iterable, Sequence

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Interpolation, Node, walk
from codemotion.ir.plan import Plan
from codemotion.ir.promises import Assumptions, TexelAxes
from codemotion.ir.sites import Interpolator, Listing, Lowered, VertexStage, WrittenCarrier
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.option_variables import split_lanes
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.resources.instruction_count import WorkCounts, count_vertex_work
from codemotion.languages.glsl.resources.pair_usage import Resources, UsageChange, free_locations
from codemotion.languages.glsl.resources.static_use import VaryingShape
from codemotion.languages.glsl.resources.varying_packing import Varyings
from codemotion.languages.glsl.rewriting.apply_plan import GlslDraft
from codemotion.languages.glsl.rewriting.carrier_layout import NewVarying
from codemotion.languages.glsl.rewriting.earlier_carriers import added_varyings, earlier_carriers
from codemotion.languages.glsl.rewriting.expression_printer import OPERATIONS
from codemotion.languages.glsl.tree_queries import io_vectors
from codemotion.languages.glsl.types import Base, vector
from codemotion.languages.language import Group
from codemotion.source import Diagnostic, Stage
from codemotion.targets import Target, Usage

_MOST_ROWS = 32  # for a target that states no limit
_IMPLIED_LITERALS = {ops.RECIPROCAL: 1, ops.SATURATE: 2}  # 1.0 / x and clamp(x, 0.0, 1.0)


class GlslRewriter:
    def __init__(
        self, group: Group, graph: Graph, assumptions: Assumptions, target: Target
    ) -> None:
        self.group, self.target = group, target
        self.index = group.links[0].fragment
        self.assumptions, self._rules = assumptions, target.rules
        fragment: GlslShader = group.programs[self.index]
        partners = {index: group.programs[index] for index in group.partners(self.index)}
        bystanders = [group.programs[index] for index in group.bystanders]
        self._resources = [
            Resources(None if v is None else group.programs[v], fragment, target, bystanders)
            for v, _ in group.links
        ]
        self.pair: LoweredPair | None = None
        try:
            self.pair = LoweredPair(
                graph, self.index, fragment, partners, bystanders, assumptions, target
            )
        except UnsupportedError as why:
            source = why.source or fragment.source
            warning = Diagnostic.warning(f"left as it is, because {why}", source, why.span)
            nothing = Listing(self.index, Stage.FRAGMENT, (), (), (), (), ())
            self.lowered = Lowered(graph, (nothing,), (), VertexStage(OPERATIONS), (warning,), True)
            self.usage: Sequence[Usage] = [Usage(**r.usage(UsageChange())) for r in self._resources]
            return
        self.locations = free_locations(self.pair)
        self._vertex_work = [self._own_vertex_work(vertex) for vertex, _ in group.links]
        self._unit = self.pair.builds[0].fragment_unit
        self._work = WorkCounts(self.pair.listing, Plan(), self._rules, Varyings(self._unit))
        self.usage = self._usage(self._work, UsageChange(), 0)
        limit = target.limits.get("interpolators", _MOST_ROWS)
        # Two small varyings can share a row. A plan that takes too many is scaled back later.
        free = 2 * max(0, limit - max(each.interpolators for each in self.usage)) if partners else 0
        if partners and bystanders and not free:  # another partner may have left part of a row
            one_more = UsageChange([VaryingShape(vector(Base.FLOAT, 1), False, None)])
            free = int(all(r.usage(one_more)["interpolators"] <= limit for r in self._resources))
        if partners and self.locations is not None:
            free = sum(location < limit for location in self.locations)
        if free and not all(each.is_bounded for each in self._resources):
            free = 0
        originals = group.originals or group.programs
        self.added = {n: added_varyings(group.programs[n], originals[n]) for n in group.members}
        names = sorted(self.added[next(iter(partners))]) if len(partners) == 1 else []
        self.earlier = dict(enumerate(earlier_carriers(self.pair, names), free))
        self.lowered = Lowered(
            graph,
            (self.pair.listing,),
            tuple(Interpolator(number, {}) for number in range(free)),
            VertexStage(
                self.pair.operations,
                has_select=True,
                copies_steps=True,
                has_flat_outputs=self.pair.has_flat,
                linker_merges_lanes=self._rules.linker_merges_lanes,
            ),
            written=tuple(WrittenCarrier(n, *each[1:]) for n, each in self.earlier.items()),
            describe_clash=self.pair.describe_clash,
        )

    def usage_under(self, plan: Plan, varyings: Sequence[NewVarying]) -> Sequence[Usage]:
        assert self.pair
        if not plan.replacements:
            return self.usage
        work = WorkCounts(self.pair.listing, plan, self._rules, Varyings(self._unit, varyings))
        varyings = [each for each in varyings if not each.is_written]
        moved = [value for each in varyings for value in each.values]
        spelled = list(walk(moved, lambda node: node.is_leaf or node in plan.hosted))
        change = UsageChange(
            [
                VaryingShape(
                    vector(Base.FLOAT, v.size), v.interpolation is Interpolation.FLAT, v.location
                )
                for v in varyings
            ],
            _whole(node.data.name for node in spelled if node.op is ops.UNIFORM),
            _whole(self._work.uniforms) - _whole(work.uniforms),
            # Each lane may be padded with a zero, as in `uv + vec2(s, 0.0)`.
            sum(_literals(node) for node in spelled if not (node.is_leaf or node in plan.hosted))
            + sum(each.size for each in varyings),
            len(work.uploads),
            -(-len(plan.hosted) // 4),
        )
        # Moved code is spelled two lanes at a time, or more.
        return self._usage(work, change, -(-sum(not node.is_leaf for node in walk(moved)) // 2))

    def _usage(self, work: WorkCounts, change: UsageChange, moved_instructions: int) -> list[Usage]:
        return [
            Usage(
                **work.totals,
                **resources.usage(change),
                vertex_instructions=own + moved_instructions,
            )
            for resources, own in zip(self._resources, self._vertex_work, strict=True)
        ]

    def _own_vertex_work(self, vertex: int | None) -> int:
        """Only what this fragment shader reads counts: the linker drops the other outputs."""
        assert self.pair
        build = next((each for each in self.pair.builds if each.vertex == vertex), None)
        if not build or not build.vertex_trace:
            return 0
        read = {name.split("[")[0] for name in io_vectors(build.fragment_unit)}
        outputs = [v for v in build.vertex_trace.outputs if v.name in read or v.span is None]
        return count_vertex_work(build.vertex_trace, outputs)

    @property
    def texel_axes(self) -> TexelAxes:
        graph, given = self.lowered.graph, self.assumptions
        name, lanes = split_lanes(given.texel_size or given.texel_step or "")
        (listing,) = self.lowered.listings
        values = (v for work in listing.works for site in work.operands for v in site.values)
        if given.texel_centres:
            found = _reciprocals_of(given.texel_centres.size, values)
            return given.texel_axes(graph, lambda axis: found.get(axis, graph.constant(0)))
        leaves = {
            v.data.lane: v
            for v in walk(values)
            if v.op in (ops.UNIFORM, ops.INPUT) and v.data.name == name
        }
        if name in given.constants:
            leaves = dict(enumerate(map(graph.constant, given.constants[name])))
        return given.texel_axes(graph, lambda axis: leaves.get(lanes[axis], graph.constant(0)))

    def parameter_names(self, index: int) -> frozenset[str]:
        return frozenset(io_vectors(*self.group.programs[index].units.values()))

    def draft(self, plan: Plan) -> GlslDraft:
        return GlslDraft(self, plan)


def _literals(operation: Node) -> int:
    """How many literals its GLSL text has."""
    constants = sum(arg.op is ops.CONSTANT for arg in operation.args)
    if operation.op is ops.VARIANT:
        return min(constants, 1)
    return constants + _IMPLIED_LITERALS.get(operation.op, 0)


def _whole(vectors: Iterable[str]) -> set[str]:
    """The variables of these vectors: reading `light.color` counts all of `light`."""
    return {name if name.startswith("gl_") else re.split(r"[.\[]", name)[0] for name in vectors}


def _reciprocals_of(uniform: str, values: Iterable[Node]) -> dict[int, Node]:
    """By lane, those that either stage computes on the way to the values."""
    own = list(walk(values))
    passed_down = walk(arg for node in own if node.op is ops.INPUT for arg in node.args)
    return {
        leaf.data.lane: node
        for node in (*own, *passed_down)
        if node.op is ops.RECIPROCAL
        and (leaf := node.args[0]).op is ops.UNIFORM
        and leaf.data.name == uniform
    }
