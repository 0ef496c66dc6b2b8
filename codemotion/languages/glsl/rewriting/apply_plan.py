"""One plan for a GLSL shader: what it would use, and the programs with its edits made."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from codemotion.ir.graph import Interpolation
from codemotion.ir.plan import Plan, Upload
from codemotion.ir.promises import Promise
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.lowering.trace_cache_key import trace_key
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.rewriting.dead_code import dead_code_edits, unused_texts
from codemotion.languages.glsl.rewriting.expression_printer import swizzled
from codemotion.languages.glsl.rewriting.fragment_edits import FragmentEditor
from codemotion.languages.glsl.rewriting.new_variables import FreshNames, HostUniforms, varyings_of
from codemotion.languages.glsl.rewriting.vertex_edits import MovedCode, VertexEditor
from codemotion.languages.glsl.tree import Precision
from codemotion.languages.language import CannotRewriteError, Rewriter
from codemotion.source import Edit, ShaderError, Source, Span, apply_edits, original_offset

if TYPE_CHECKING:
    from codemotion.languages.glsl.rewriting.lower_and_draft import GlslRewriter


class GlslDraft:
    def __init__(self, rewriter: "GlslRewriter", plan: Plan) -> None:
        self.promises: frozenset[Promise] = plan.promises
        self.usage = rewriter.usage
        self.uploads: list[Upload] = []
        self._rewriter = rewriter
        self._passes: list[list[Edit]] = []  # the edits to the fragment shader's file, in turn
        if not (pair := rewriter.pair):
            return
        is_flat = any(each.interpolation is Interpolation.FLAT for each in plan.carriers)
        if is_flat and pair.flat_needs_promise:
            self.promises |= {Promise.CHEAP_FLAT}
        self._programs = {rewriter.index: pair.fragment, **pair.partners}
        # If no code is dead, what was read to find that out need not be read again.
        self._reader = cache(lambda program, source: program.reader.for_edited(source))
        self._names = names = FreshNames(pair.words)
        self._varyings = varyings_of(plan, names, rewriter.locations)
        self._fragment = FragmentEditor(pair, plan, self._varyings, names)
        self._for_vertex = HostUniforms(names.fresh)
        self._hosted = {
            node: self._for_vertex.store([node])[0] for node in sorted(plan.hosted, key=hash)
        }
        self.usage = rewriter.usage_under(plan, [each.size for each in self._varyings.values()])
        self.uploads = [
            Upload(rewriter.index, name, dict(enumerate(lanes)), None, frozenset({rewriter.index}))
            for name, lanes in (self._fragment.hosted.lanes | self._for_vertex.lanes).items()
        ]

    def programs(self) -> tuple[GlslShader, ...]:
        assert self._rewriter.pair
        try:
            return self._reread(self._without_dead_code(self._edited(self._rewriter.pair)))
        except UnsupportedError as why:
            raise CannotRewriteError(str(why)) from why
        except ShaderError as error:
            raise CannotRewriteError(f"a rewrite did not compile: {error.message}") from None

    def _edited(self, pair: LoweredPair) -> dict[Source, Source]:
        """Each file that changes, and what it becomes."""
        edits = {pair.fragment.source: self._fragment.edits()}
        needs_high = any(
            precision is Precision.HIGH or unit.open_text.has_precision
            for unit, precision in pair.precisions.items()
        )
        varyings = list(self._varyings.values())
        for index, vertex in pair.partners.items() if varyings else ():
            sharing = pair.sharing[index]
            codes = [
                MovedCode(
                    pair.graph, pair.builds, number, varyings, self._hosted, sharing.redeclared
                )
                for number, build in enumerate(pair.builds)
                if build.vertex == index
            ]
            editor = VertexEditor(vertex, codes, varyings, self._names, sharing, needs_high)
            edits.setdefault(vertex.source, []).extend(editor.edits(self._for_vertex))
        self._passes = [edits[pair.fragment.source]]
        return {old: _with_edits(old, each) for old, each in edits.items()}

    def _without_dead_code(self, sources: dict[Source, Source]) -> dict[Source, Source]:
        """Units with one `trace_key` have the same dead code, so only one of them is reread."""
        old = self._programs[self._rewriter.index].source
        before, after = [], []
        for program in (each for each in self._programs.values() if each.source == old):
            chosen = {trace_key(unit): each for each, unit in program.units.items()}.values()
            before += [program.units[each] for each in chosen]
            after += self._reader(program, sources[old]).units_as(program.reader, chosen)
        if edits := dead_code_edits(sources[old], after, unused_texts(old, before)):
            self._passes.append(edits)
        return sources | {old: _with_edits(sources[old], edits)}

    def _reread(self, sources: Mapping[Source, Source]) -> tuple[GlslShader, ...]:
        programs = list(self._rewriter.group.programs)
        for index, old in self._programs.items():
            if old.source in sources:
                new = programs[index] = self._reader(old, sources[old.source]).program()
                if not all(any(map(c.agrees_with, new.units)) or new.unit_in(c) for c in old.units):
                    raise UnsupportedError("a rewrite did not compile in every configuration")
        return tuple(programs)

    def origins(self, index: int, following: Rewriter) -> Mapping[Span, Span]:
        def before(offset: int) -> int:
            for edits in reversed(self._passes):
                offset = original_offset(offset, edits)
            return offset

        spans = {work.span for listing in following.lowered.listings for work in listing.works}
        return {span: Span(before(span.start), before(span.end - 1) + 1) for span in spans}

    def deleted(self, index: int) -> Collection[Span]:
        return ()

    def describe_carrier(self, interpolator: int, lanes: Sequence[int]) -> str:
        varying = self._varyings[interpolator]
        return swizzled(varying.name, varying.size, lanes if varying.size > 1 else [0])


def _with_edits(source: Source, edits: Sequence[Edit]) -> Source:
    return Source(apply_edits(source.text, edits), source.name)
