"""Lowers one GLSL fragment shader with its partners, and drafts plans for it."""

from collections.abc import Sequence
from dataclasses import replace

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, walk
from codemotion.ir.plan import Plan
from codemotion.ir.promises import Assumptions, TexelAxes
from codemotion.ir.sites import Interpolator, Listing, Lowered, VertexStage
from codemotion.languages.glsl.analysis import Analysis
from codemotion.languages.glsl.counting import count_work
from codemotion.languages.glsl.draft import GlslDraft
from codemotion.languages.glsl.interface import members
from codemotion.languages.glsl.lowering.trace import TooHard
from codemotion.languages.glsl.naming import split_lanes
from codemotion.languages.glsl.program import Program
from codemotion.languages.glsl.resources import varying_blocks
from codemotion.languages.glsl.rewriting.terms import OPERATIONS
from codemotion.languages.glsl.rows import Block, rows_needed
from codemotion.languages.language import Group
from codemotion.source import (
    Diagnostic,
    Stage,
)
from codemotion.targets import Target, Usage

_MOST_ROWS = 32  # for a target that states no limit


class GlslRewriter:
    def __init__(
        self, group: Group, graph: Graph, assumptions: Assumptions, target: Target
    ) -> None:
        self.group = group
        self.index = group.links[0].fragment
        self._assumptions = assumptions
        fragment: Program = group.programs[self.index]
        partners = {index: group.programs[index] for index in group.partners(self.index)}
        bystanders = [group.programs[index] for index in group.bystanders]
        self.analysis: Analysis | None = None
        try:
            self.analysis = Analysis(
                graph, self.index, fragment, partners, bystanders, assumptions, target
            )
        except TooHard as why:
            warning = Diagnostic.warning(
                f"left as it is, because {why}", why.source or fragment.source, why.span
            )
            nothing = Listing(self.index, Stage.FRAGMENT, (), (), (), (), ())
            self.lowered = Lowered(graph, (nothing,), (), VertexStage(OPERATIONS), (warning,), True)
            self.usage: Sequence[Usage] = [Usage()] * len(group.links)
            return
        self.usage = self.usage_under(Plan(), [])
        limit = target.limits.get("interpolators", _MOST_ROWS)
        # Two small varyings can share a row. A plan that takes too many is measured and rationed.
        free = 2 * max(0, limit - self.usage[0].interpolators) if partners else 0
        self.lowered = Lowered(
            graph,
            (self.analysis.listing,),
            tuple(Interpolator(number, {}) for number in range(free)),
            VertexStage(OPERATIONS, has_select=True, has_flat_outputs=self.analysis.has_flat),
        )

    def usage_under(self, plan: Plan, sizes: Sequence[int]) -> list[Usage]:
        """`sizes` are those of the new varyings."""
        analysis = self.analysis
        assert analysis
        added = [Block(size, 1) for size in sizes]
        rows = max(rows_needed(blocks + added) for blocks in varying_blocks(analysis))
        fragment = Usage(interpolators=rows, **count_work(analysis.listing, plan))
        moved = [value for carrier in plan.carriers for value in carrier.values.values()]
        return [
            replace(fragment, **self._vertex_usage(vertex, moved)) for vertex, _ in self.group.links
        ]

    def _vertex_usage(self, vertex: int | None, moved: Sequence[Node]) -> dict[str, int]:
        """Only what this fragment shader reads counts: the linker drops the other outputs."""
        assert self.analysis
        build = next((each for each in self.analysis.builds if each.vertex == vertex), None)
        if not build or not build.vertex_trace:
            return {}
        read = {name.split("[")[0] for name in members(build.fragment_unit)}
        outputs = build.vertex_trace.outputs.items()
        own = [s.node for v, value in outputs if v.name in read or v.span is None for s in value]
        needed = set(walk(own))
        instructions = sum(
            c.count for c in build.vertex_trace.computations if not needed.isdisjoint(c.values)
        )
        added = list(walk(moved))
        known = members(build.fragment_unit) | members(build.vertex_unit or build.fragment_unit)
        names = {node.data.name for node in (*needed, *added) if node.op is ops.UNIFORM}
        # The author's arrays take their whole length, however little of them is read.
        variables = (known[name].variable for name in names if name in known)
        uniforms = names.union(
            name for v in variables if v.span for name, _ in v.type.vectors(v.name)
        )
        # Moved code is spelled two lanes at a time, or more.
        instructions += -(-sum(not node.is_leaf for node in added) // 2)
        return {"vertex_instructions": instructions, "vertex_parameters": len(uniforms)}

    @property
    def texel_axes(self) -> TexelAxes:
        graph, given = self.lowered.graph, self._assumptions
        name, lanes = split_lanes(given.texel_size or given.texel_step or "")
        values = (
            v
            for ls in self.lowered.listings
            for w in ls.works
            for s in w.operands
            for v in s.values
        )
        leaves = {
            v.data.lane: v
            for v in walk(values)
            if v.op in (ops.UNIFORM, ops.INPUT) and v.data.name == name
        }
        if name in given.constants:
            leaves = dict(enumerate(map(graph.constant, given.constants[name])))
        return given.texel_axes(graph, lambda axis: leaves.get(lanes[axis], graph.constant(0)))

    def parameter_names(self, index: int) -> frozenset[str]:
        return frozenset(
            name for unit in self.group.programs[index].units.values() for name in members(unit)
        )

    def draft(self, plan: Plan) -> GlslDraft:
        return GlslDraft(self, plan)
