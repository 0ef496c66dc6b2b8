"""Lowers a group of assembly programs together, and drafts plans for it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node
from codemotion.ir.plan import Carried, Plan, Upload, parts
from codemotion.ir.promises import Assumptions, Promise, TexelAxes
from codemotion.ir.sites import Interpolator, Lowered, Work
from codemotion.languages.assembly.analysis.liveness import DataFlow
from codemotion.languages.assembly.analysis.resource_usage import pair_usage
from codemotion.languages.assembly.lowering import LoweredProgram
from codemotion.languages.assembly.named_registers import (
    named_registers,
    texel_lanes,
)
from codemotion.languages.assembly.opcodes import XYZW
from codemotion.languages.assembly.passes.dead_code import remove_dead_code
from codemotion.languages.assembly.passes.legalization import legalized
from codemotion.languages.assembly.passes.virtual_registers import temporary_maker
from codemotion.languages.assembly.program import AssemblyProgram, IoRole, Semantic
from codemotion.languages.assembly.revision import MovingComments, Revision
from codemotion.languages.assembly.rewriting.carriers import (
    CarrierWriter,
    before_every_exit,
    without_unread_outputs,
)
from codemotion.languages.assembly.rewriting.parameter_slots import ParameterSlots
from codemotion.languages.assembly.rewriting.replacements import Replacer
from codemotion.languages.assembly.rewriting.resource_limits import LimitFitter
from codemotion.languages.assembly.rewriting.text_edits import edits_for, takes_comments
from codemotion.languages.assembly.rewriting.vectorization import vertex_stage
from codemotion.languages.language import CannotRewriteError, Group, Rewriter
from codemotion.source import ShaderError, Source, Span, Stage, apply_edits
from codemotion.targets import Rules, Target, Usage


@dataclass(frozen=True)
class AssemblyDraft:
    usage: Sequence[Usage]
    uploads: Sequence[Upload]
    promises: frozenset[Promise]
    _revisions: Mapping[int, Revision]
    # The instructions whose comments may follow them. Most drafts are never spelled, and never ask.
    _moved: Callable[[], frozenset[Span]] = frozenset

    def programs(self) -> tuple[AssemblyProgram, ...]:
        by_stage: dict[Stage, list[int]] = {stage: [] for stage in Stage}
        for index, revision in self._revisions.items():
            by_stage[revision.original.stage].append(index)
        # Comments move only to vertex programs that all get new code.
        vertices = [self._revisions[index] for index in by_stage[Stage.VERTEX]]
        moved = self._moved() if vertices and all(map(takes_comments, vertices)) else None
        comments = MovingComments(moved, []) if moved else None
        programs = {}
        for index in (*by_stage[Stage.FRAGMENT], *by_stage[Stage.VERTEX]):
            programs[index] = self._edited(self._revisions[index], comments)
        return tuple(programs[index] for index in sorted(programs))

    def _edited(self, revision: Revision, comments: MovingComments | None) -> AssemblyProgram:
        """Adds to `comments` those that leave the program."""
        program = revision.original
        try:
            if rewritten := program.dialect.rewritten(revision, comments):
                return rewritten
            if edits := edits_for(revision, comments):
                source = Source(apply_edits(program.source.text, edits), program.source.name)
                return program.dialect.read(source, program.span.start)
        except ShaderError as error:
            raise CannotRewriteError(f"the rewrite would not load: {error.message}") from None
        return program

    def origins(self, index: int, following: Rewriter) -> Mapping[Span, Span]:
        listing = next(each for each in following.lowered.listings if each.program == index)
        spans = sorted([*listing.dropped, *(work.span for work in listing.works)])
        pairs = zip(spans, self._revisions[index].instructions, strict=True)
        return {new: old.span for new, old in pairs if old.span}

    def deleted(self, index: int) -> Collection[Span]:
        revision = self._revisions[index]
        kept = {instruction.span for instruction in revision.instructions}
        return {i.span for i in revision.original.instructions if i.span and i.span not in kept}

    def describe_carrier(self, interpolator: int, lanes: Sequence[int]) -> str:
        programs = (revision.original for revision in self._revisions.values())
        reader = next(program for program in programs if program.stage is Stage.FRAGMENT)
        name = reader.dialect.carrier(interpolator).name
        return f"{name}.{''.join('xyzw'[lane] for lane in lanes)}"


class AssemblyRewriter:
    def __init__(
        self, group: Group, graph: Graph, assumptions: Assumptions, target: Target
    ) -> None:
        self._group = group
        self._graph = graph
        self._assumptions = assumptions
        self._target = target
        self._exclusive = Promise.EXCLUSIVE_PAIR in assumptions
        # A write that sets condition codes must keep its mask.
        self._are_repackable = not any(
            each.sets and each.destination and each.destination.register.semantic
            for program in group.programs
            for each in program.instructions
        )
        self._programs: dict[int, LoweredProgram] = {}
        for stage in (Stage.VERTEX, Stage.FRAGMENT):
            for index, program in enumerate(group.programs):
                if program.stage is stage:
                    partners = self._partners(index) if stage is Stage.FRAGMENT else []
                    self._programs[index] = LoweredProgram(
                        program, index, graph, assumptions, partners
                    )
        self._fitters = {
            n: LimitFitter(
                p.program, p.instructions, target, named_registers(p.program, assumptions)
            )
            for n, p in self._programs.items()
        }
        self._originals = {index: fitter.original for index, fitter in self._fitters.items()}
        self.usage = link_usage(group, self._originals, target.rules)
        self.lowered = Lowered(
            graph,
            tuple(each.listing for each in self._programs.values()),
            tuple(self._interpolators()),
            vertex_stage([each for each in group.programs if each.stage is Stage.VERTEX]),
            tuple(warning for each in self._programs.values() for warning in each.warnings),
        )

    def _partners(self, index: int) -> list[LoweredProgram]:
        return [self._programs[partner] for partner in self._group.partners(index)]

    def _interpolators(self) -> list[Interpolator]:
        if all(vertex is None for vertex, _ in self._group.links):
            return []
        offered = min(program.dialect.interpolators for program in self._group.programs)
        interpolators = []
        for number in range(offered)[: self._target.limits.get("interpolators")]:
            taken: dict[int, Node | None] = {}
            for index, each in self._programs.items():
                is_reader = each.program.stage is Stage.FRAGMENT
                varyings = self._fitters[index].original.counts.varyings
                register = each.program.dialect.carrier(number)
                if register.half or register.centroid:
                    taken = dict.fromkeys(XYZW)
                    break
                for lane in sorted(varyings.get(Semantic(IoRole.TEXCOORD, number), ())):
                    if is_reader and not taken.get(lane):
                        taken[lane] = each.value_of(register, lane)
                    elif not (self._exclusive and self._are_repackable):
                        taken.setdefault(lane, None)
            movable = self._are_repackable and all(
                leaf and leaf.defined and leaf.args for leaf in taken.values()
            )
            interpolators.append(
                Interpolator(number, taken, self._exclusive and bool(taken) and movable)
            )
        return interpolators

    @property
    def texel_axes(self) -> TexelAxes:
        given, fragment = self._assumptions, self._programs[self._group.links[0].fragment]

        def named(axis: int) -> Node:
            name = given.texel_size or given.texel_step or ""
            register, lanes = texel_lanes(fragment.program, name)
            return fragment.value_of(register, lanes[axis])

        return given.texel_axes(self._graph, named)

    def parameter_names(self, index: int) -> frozenset[str]:
        program = self._programs[index].program
        declared = (register for symbol in program.symbols for register in symbol.registers)
        inline = (operand.register for each in program.instructions for operand in each.operands)
        return frozenset(register.name for register in (*declared, *inline))

    def draft(self, plan: Plan) -> AssemblyDraft:
        try:
            return self._draft(plan)
        except CannotRewriteError:  # the dialect cannot spell it, so it gains nothing
            return AssemblyDraft(self.usage, (), frozenset(), self._originals)

    def _draft(self, plan: Plan) -> AssemblyDraft:
        revisions: dict[int, Revision] = {}
        uploads: list[Upload] = []
        promises = set(plan.promises)
        for index, each in reversed(self._programs.items()):  # fragment programs first
            reserved = self._group.reserved.get(index, frozenset())
            taken = self.parameter_names(index) | reserved
            slots = ParameterSlots(index, each.program, taken, self._group.uploads)
            new_temporary = temporary_maker(len(each.program.instructions))
            serves = frozenset(link.fragment for link in self._group.links if index in link)
            code = Replacer(each, new_temporary, slots, serves).apply(plan.replacements)
            fitter, is_replaced = self._fitters[index], code != each.flow.instructions
            dialect = each.program.dialect
            if each.program.stage is Stage.FRAGMENT:
                flow = remove_dead_code(code, dialect) if is_replaced else each.flow
            else:
                writer = CarrierWriter(
                    each.program, code, self._graph, new_temporary, slots, self._assumptions
                )
                kept, moved = writer.write(plan, self._partners(index), self._exclusive)
                if self._exclusive:
                    needed = without_unread_outputs(kept, self._read(index, revisions), plan)
                    if needed != kept:
                        promises.add(Promise.EXCLUSIVE_PAIR)
                        kept, is_replaced = needed, True
                code = before_every_exit(kept, moved)
                if code == each.flow.instructions and fitter.original_fits:
                    revisions[index] = fitter.original  # there is nothing to legalize or to fit
                    continue
                flow = (
                    remove_dead_code(code, dialect, copies=False) if is_replaced else DataFlow(code)
                )
            code = legalized(each.program, flow.instructions, new_temporary)
            revisions[index] = fitter.fit(flow if code == flow.instructions else DataFlow(code))
            uploads += slots.uploads()
            before, after = fitter.original.counts.resources, revisions[index].counts.resources
            for name, most in dialect.limits.items():
                is_tighter = most < self._target.limits.get(name, most + 1)
                if is_tighter and after.get(name, 0) > max(most, before.get(name, 0)):
                    raise CannotRewriteError("the language itself has no room")
        if any(value.op is ops.CONSTANT for each in uploads for value in each.lanes.values()):
            promises |= self._promises_for_literals(promises)
        usage = link_usage(self._group, revisions, self._target.rules)
        find_moved = partial(self._moved, plan)
        return AssemblyDraft(usage, uploads, frozenset(promises), revisions, find_moved)

    def _moved(self, plan: Plan) -> frozenset[Span]:
        """Comments move only from a lone fragment program, and never to or from bytecode."""
        fragment, *others = (ls for ls in self.lowered.listings if ls.stage is Stage.FRAGMENT)
        originals = self._group.originals or self._group.programs
        if others or not all(each.dialect.is_stored_as_text for each in originals):
            return frozenset()
        feeding: set[Work] = set()
        for site, expression in plan.replacements.items():
            if any(isinstance(part, Carried) for part in parts(expression)):
                feeding.update(site.producers)
        for work in reversed(fragment.works):
            if work in feeding:
                feeding.update(*(site.producers for site in work.operands))
        return frozenset(work.span for work in fragment.works if work in feeding)

    def _promises_for_literals(self, used: set[Promise]) -> set[Promise]:
        """The further promise, if any, under which the host uploads literals."""
        if Promise.MIRRORED_PARAMETERS in self._assumptions:
            return set() if Promise.HOST_PRECOMPUTES in used else {Promise.MIRRORED_PARAMETERS}
        if Promise.HOST_PRECOMPUTES not in used:
            raise CannotRewriteError("the vertex program has no literals")
        return set()

    def _read(self, vertex: int, revisions: Mapping[int, Revision]) -> set[tuple[Semantic, int]]:
        has_fog = self._programs[vertex].program.dialect.has_fixed_fog
        return {*[(Semantic(IoRole.FOG), 0)] * has_fog} | {
            (semantic, lane)
            for fragment in self._group.partners(vertex)
            for semantic, lanes in revisions[fragment].counts.varyings.items()
            for lane in lanes
        }


def link_usage(group: Group, revisions: Mapping[int, Revision], rules: Rules) -> list[Usage]:
    return [
        pair_usage(None if v is None else revisions[v].counts, revisions[f].counts, rules)
        for v, f in group.links
    ]
