"""One plan for a GLSL shader: what it would use, and the programs with its edits made.

The fragment shader's file is edited in passes, each on the text of the last: the replacements, then
the dead code, then the unused definitions. The vertex shaders come last, and get the comments of
what was deleted.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from codemotion.ir import plan as plans
from codemotion.ir.graph import Graph, Interpolation
from codemotion.ir.plan import Plan, Upload
from codemotion.ir.promises import Promise
from codemotion.ir.zero_products import without_zero_products
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.rewriting.carrier_layout import CarrierLayout, VaryingLane
from codemotion.languages.glsl.rewriting.carrier_names import CarrierNamer
from codemotion.languages.glsl.rewriting.evaluations import Evaluations
from codemotion.languages.glsl.rewriting.expression_printer import swizzled
from codemotion.languages.glsl.rewriting.fragment_cleanup import (
    EditedFile,
    FragmentCleaner,
    without_dead_code,
    without_outputs,
)
from codemotion.languages.glsl.rewriting.fragment_edits import FragmentEditor
from codemotion.languages.glsl.rewriting.moved_code import (
    MovedCode,
    MovedCodeWriter,
)
from codemotion.languages.glsl.rewriting.new_variables import FreshNames, HostUniforms
from codemotion.languages.glsl.rewriting.spelling_check import misspelled
from codemotion.languages.glsl.rewriting.unread_varyings import removable_varyings
from codemotion.languages.glsl.rewriting.vertex_edits import VertexEditor
from codemotion.languages.language import CannotRewriteError, Rewriter
from codemotion.source import ShaderError, Source, Span

if TYPE_CHECKING:
    from codemotion.languages.glsl.rewriting.lower_and_draft import GlslRewriter


class GlslDraft:
    def __init__(self, rewriter: "GlslRewriter", plan: Plan) -> None:
        self.promises: frozenset[Promise] = plan.promises
        self.usage = rewriter.usage
        self.uploads: list[Upload] = []
        self._rewriter, self._plan = rewriter, plan
        if not (pair := rewriter.pair):
            return
        self._plan = plan = _with_literal_zeros(plan, pair.graph)
        is_flat = any(each.interpolation is Interpolation.FLAT for each in plan.carriers)
        if is_flat and pair.flat_needs_promise:
            self.promises |= {Promise.CHEAP_FLAT}
        self._programs = {rewriter.index: pair.fragment, **pair.partners}
        self._names = FreshNames(pair.words)
        self._for_fragment = HostUniforms(self._names.fresh)
        self._for_vertex = HostUniforms(self._names.fresh)
        for part in (part for whole in plan.replacements.values() for part in plans.parts(whole)):
            if isinstance(part, plans.Hosted):
                self._for_fragment.store(part.values)
        self._hosted = {
            node: self._for_vertex.store([node])[0] for node in sorted(plan.hosted, key=hash)
        }
        self._layout = CarrierLayout(plan, rewriter.locations, rewriter.earlier)
        self._file = EditedFile(pair.fragment.source)
        self.usage = rewriter.usage_under(plan, self._layout.varyings)
        self.uploads = [
            Upload(rewriter.index, name, dict(enumerate(lanes)), None, frozenset({rewriter.index}))
            for name, lanes in (self._for_fragment.lanes | self._for_vertex.lanes).items()
        ]

    def programs(self) -> tuple[GlslShader, ...]:
        assert self._rewriter.pair
        try:
            return self._edited(self._rewriter.pair)
        except UnsupportedError as why:
            raise CannotRewriteError(str(why)) from why
        except ShaderError as error:
            raise CannotRewriteError(f"a rewrite did not compile: {error.message}") from None

    def _edited(self, pair: LoweredPair) -> tuple[GlslShader, ...]:
        names, evaluations = self._names.copy(), Evaluations(pair)
        replacements = evaluations.at_definitions(self._plan.replacements)
        for more in (evaluations.repeats, evaluations.plain_reads, evaluations.plain_uniforms):
            replacements |= more(replacements)
        plan = replace(self._plan, replacements=replacements)
        self._layout = self._clearest_layout(plan)
        namer = CarrierNamer(pair, names)
        promoted = namer.name_varyings(self._layout.varyings)
        varyings = [each for each in self._layout.varyings if not each.is_written]
        fragment = FragmentEditor(pair, replacements, self._layout, self._for_fragment, names)
        replaced = EditedFile(pair.fragment.source).edited(fragment.edits())
        removable = set(self._rewriter.added[self._rewriter.index])
        if self._rewriter.assumptions.links_sections_together:
            removable |= removable_varyings(pair)
        cleaner = FragmentCleaner(pair, replaced, promoted, fragment.copies, removable)
        renamed = namer.inherit_names(varyings, cleaner.words_left)
        editors = {i: VertexEditor(pair, i, varyings, names) for i in pair.partners if varyings}
        numbers = sorted(number for each in editors.values() for number in each.numbers.values())
        has_default = all(each.has_default_precision for each in editors.values())
        writer = MovedCodeWriter(
            pair, varyings, self._hosted, evaluations, names, namer, has_default
        )
        while True:
            codes = writer.codes(numbers) if editors else {}
            self._file = cleaner.cleaned(codes.values(), renamed, fragment.written_out)
            try:
                sources = self._sources(editors, codes)
                programs = self._reread(sources, pair.partners)
                wrong = set(misspelled(pair, writer, codes, programs)) if editors else set()
                if not wrong:  # the fragment shader is most of the text, so it is read last
                    programs = self._reread(sources, [self._rewriter.index], programs)
            except (ShaderError, UnsupportedError):
                if not (wrong := set(varyings) - writer.printed):
                    raise
            if not wrong:
                return self._without_unread(pair, programs, removable)
            writer.printed |= wrong

    def _clearest_layout(self, plan: Plan) -> CarrierLayout:
        rewriter = self._rewriter
        shared = CarrierLayout(plan, rewriter.locations, rewriter.earlier)
        # Another partner of the vertex shader may have a use for the rows.
        if rewriter.locations is not None or rewriter.group.bystanders or not shared.has_overlaps:
            return shared
        apart = CarrierLayout(plan, None, rewriter.earlier, shares_lanes=False)
        usages = zip(self.usage, rewriter.usage_under(self._plan, apart.varyings), strict=True)
        target = rewriter.target
        is_free = all(
            target.cost(new) <= target.cost(old) and not target.violations(old, new)
            for old, new in usages
        )
        return apart if is_free else shared

    def _without_unread(
        self, pair: LoweredPair, programs: tuple[GlslShader, ...], removable: set[str]
    ) -> tuple[GlslShader, ...]:
        """This round may have replaced every read of a varying."""
        readers = (programs[self._rewriter.index], *pair.bystanders)
        read = {v.name for each in readers for unit in each.units.values() for v in unit.variables}
        unread = removable - read
        if not unread:
            return programs
        if unread - self._rewriter.added[self._rewriter.index]:
            self.promises |= {Promise.EXCLUSIVE_PAIR}
        sources = {self._programs[n].source: programs[n].source for n in self._programs}
        for index, vertex in pair.partners.items():
            same_file = [programs[self._rewriter.index]] * (vertex.source == self._file.original)
            file = self._file if same_file else EditedFile(programs[index].source)
            file = without_outputs(file, [programs[index], *same_file], unread)
            sources[vertex.source] = file.source
            self._file = file if same_file else self._file
        return self._reread(sources, self._programs)

    def _sources(
        self, editors: Mapping[int, VertexEditor], codes: Mapping[int, MovedCode]
    ) -> dict[Source, Source]:
        """Each file that changes, and what it becomes."""
        files = {self._file.original: self._file}
        comments = self._file.comments
        for index, editor in editors.items():
            source = self._programs[index].source
            edits = editor.edits(codes, self._for_vertex, comments)
            files[source] = files.get(source, EditedFile(source)).edited_as_it_was(edits)
            if any(each.copies_blocks for each in codes.values()):
                sharing = [p for p in self._programs.values() if p.source == source]
                files[source] = without_dead_code(files[source], sharing)
        self._file = files[self._file.original]
        return {old: each.source for old, each in files.items()}

    def _reread(
        self,
        sources: Mapping[Source, Source],
        indices: Iterable[int],
        others: Sequence[GlslShader] = (),
    ) -> tuple[GlslShader, ...]:
        """The group, with these programs read anew. The rest are `others`, or as they were."""
        programs = list(others or self._rewriter.group.programs)
        for index in indices:
            if (old := self._programs[index]).source in sources:
                new = programs[index] = old.reader.for_edited(sources[old.source]).program()
                if not all(any(map(c.agrees_with, new.units)) or new.unit_in(c) for c in old.units):
                    raise UnsupportedError("a rewrite did not compile in every configuration")
        return tuple(programs)

    def origins(self, index: int, following: Rewriter) -> Mapping[Span, Span]:
        before = self._file.original_offset
        spans = {work.span for listing in following.lowered.listings for work in listing.works}
        return {span: Span(before(span.start), before(span.end - 1) + 1) for span in spans}

    def deleted(self, index: int) -> Collection[Span]:
        return ()

    def describe_carrier(self, interpolator: int, lanes: Sequence[int]) -> str:
        sources = self._layout.sources(plans.Carried(interpolator, tuple(lanes)))
        stored = [each for each in sources if isinstance(each, VaryingLane)]
        return ", ".join(
            swizzled(
                v.name, v.size, [s.lane for s in stored if s.varying is v] if v.size > 1 else [0]
            )
            for v in dict.fromkeys(each.varying for each in stored)
        )


def _with_literal_zeros(plan: Plan, graph: Graph) -> Plan:
    """So that a lane of `vec2(1.0, 0.0) / size` is seen to be a literal, and needs no varying.

    Legality lets a value be interpolated only if a NaN in it does not matter. A flat one may.
    """
    simplified = partial(without_zero_products, graph=graph, kept=plan.hosted)
    carriers = (
        each
        if each.interpolation is Interpolation.FLAT
        else replace(each, values={n: simplified(value) for n, value in each.values.items()})
        for each in plan.carriers
    )
    return replace(plan, carriers=tuple(carriers))
