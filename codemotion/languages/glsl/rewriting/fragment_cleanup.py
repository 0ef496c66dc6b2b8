"""Deletes what a rewrite has left without a use, once its replacements are made."""

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace

from codemotion.languages.glsl.linking.aggregate_uniforms import is_aggregate
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.trace_cache_key import trace_key
from codemotion.languages.glsl.preprocessing.if_groups import branches_around
from codemotion.languages.glsl.preprocessing.lexer import split_file
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.rewriting.dead_code import dead_code, unused_texts
from codemotion.languages.glsl.rewriting.heading_comments import topic_of
from codemotion.languages.glsl.rewriting.line_insertion import (
    definition_of,
    glsl_layout,
    lines_before,
)
from codemotion.languages.glsl.rewriting.moved_code import MovedCode
from codemotion.languages.glsl.rewriting.unread_varyings import as_plain_variables
from codemotion.languages.glsl.rewriting.unused_definitions import Sections, UnusedDefinitions
from codemotion.languages.glsl.rewriting.vertex_scope import WORD, is_alias, words_in
from codemotion.languages.glsl.tree import Expansion, Storage, Unit
from codemotion.source import Edit, Source, Span, apply_edits, edited_offset, original_offset
from codemotion.source.removal import Comments, Topic, remove
from codemotion.source.text import C_COMMENT

WrittenOut = Sequence[Sequence[Expansion]]


@dataclass(frozen=True)
class EditedFile:
    original: Source
    passes: tuple[tuple[Sequence[Edit], Source], ...] = ()  # each with its result
    # Those that were taken out, by where their code started in the original.
    comments: Mapping[int, Comments] = field(default_factory=dict)

    @property
    def source(self) -> Source:
        return self.passes[-1][1] if self.passes else self.original

    def edited(self, edits: Sequence[Edit], taken: Mapping[int, Comments] = {}) -> "EditedFile":
        source = Source(apply_edits(self.source.text, edits), self.original.name)
        comments = {self.original_offset(at): each for at, each in taken.items() if any(each)}
        passes = (*self.passes, (edits, source))
        return replace(self, passes=passes, comments={**self.comments, **comments})

    def edited_as_it_was(self, edits: Sequence[Edit]) -> "EditedFile":
        """With edits to the original, at places that no pass has changed."""
        return self.edited([Edit(self.present_span(span), text) for span, text in edits])

    def present_span(self, span: Span) -> Span:
        start, end = span
        for edits, _ in self.passes:
            start, end = edited_offset(start, edits), edited_offset(end, edits)
        return Span(start, end)

    def original_offset(self, offset: int) -> int:
        for edits, _ in reversed(self.passes):
            offset = original_offset(offset, edits)
        return offset


def _globals(program: GlslShader) -> set[Span]:
    units = program.units.values()
    return {node.span for unit in units for node in (*unit.declarations, *unit.functions)}


def _reread(programs: Sequence[GlslShader], source: Source) -> tuple[list[Unit], set[str]]:
    """The units of the programs' file once it is edited, and what was unused before."""
    before: list[Unit] = []
    after: list[Unit] = []
    for program in programs:
        # Units with one `trace_key` have the same dead code, so only one of them is reread.
        chosen = {trace_key(unit): each for each, unit in program.units.items()}.values()
        before += [program.units[each] for each in chosen]
        after += program.reader.for_edited(source).units_as(program.reader, chosen)
    return after, unused_texts(programs[0].source, before)


def _with_comments_at_uses(
    file: EditedFile, uses: WrittenOut, copied: Container[str]
) -> EditedFile:
    """The comment of a macro that was written out and deleted heads the first of those places."""
    source, comments, edits = file.source, dict(file.comments), []
    for nested in uses:
        at = file.present_span(nested[0].invocation).start
        for definition in (definition_of(each, file.original) for each in nested):
            if definition.arguments[0].text not in copied and definition.span.start in comments:
                line = _line_outside_comments(source, at)
                lines = comments.pop(definition.span.start).above
                edits.append(lines_before(source, line, lines, glsl_layout(source).indent_at(line)))
    return replace(file, comments=comments).edited(edits) if edits else file


def _line_outside_comments(source: Source, offset: int) -> int:
    """The start of the line, or of the one on which a comment opens that runs into it."""
    start = source.line_at(offset).start
    for comment in reversed(list(C_COMMENT.finditer(source.text, 0, offset))):
        if comment.start() < start < comment.end():
            start = source.line_at(comment.start()).start
    return start


def without_outputs(
    file: EditedFile, programs: Sequence[GlslShader], names: set[str]
) -> EditedFile:
    """The vertex shader comes first. These outputs become plain variables, which go if dead."""
    file = file.edited(as_plain_variables(file.source, list(programs[0].units.values()), names))
    return without_dead_code(file, programs)


def without_dead_code(file: EditedFile, programs: Sequence[GlslShader]) -> EditedFile:
    """What was unused in `programs` already stays, and so does every comment."""
    dead = dead_code(file.source, *_reread(programs, file.source), (), ())
    remove(layout := glsl_layout(file.source), dead.statements, {s.start for s in dead.statements})
    return file.edited([*layout.edits(), *dead.edits])


class FragmentCleaner:
    def __init__(
        self,
        pair: LoweredPair,
        replaced: EditedFile,
        promoted: Collection[str],
        copies: Mapping[str, Span],
        removable: set[str],
    ) -> None:
        """`copies` has the names of the functions' copies, with the span of each original.

        `removable` are the varyings that may go if nothing reads them.
        """
        self._removable = removable
        self._pair, self._replaced, self._promoted, self._copies = pair, replaced, promoted, copies
        programs = (pair.fragment, *pair.partners.values())
        self._in_file = [each for each in programs if each.source == replaced.original]
        own = _globals(pair.fragment)
        sharing = [each for each in self._in_file if not own.isdisjoint(_globals(each))]
        self._units, self._unused = _reread(sharing, replaced.source)

    def words_left(self) -> frozenset[str]:
        dead = dead_code(self._replaced.source, self._units, self._unused, self._promoted, ())
        edits = [*(Edit(span, "") for span in dead.statements), *dead.edits]
        return frozenset(words_in(apply_edits(self._replaced.source.text, edits)))

    def cleaned(
        self,
        codes: Collection[MovedCode],
        renamed: Mapping[str, str],
        written_out: WrittenOut,
    ) -> EditedFile:
        """`renamed` has the varyings' final names, by those that the replacements used."""
        file, source = self._replaced, self._replaced.source
        lines = (line for c in codes for line in (*c.lines, *c.copies, *c.macros.values()))
        used = {word for line in set(lines) for word in words_in(line.text)}
        shared = used & {
            w for p in self._in_file[1:] for u in p.units.values() for w in u.global_words
        }
        dead = dead_code(source, self._units, self._unused, self._promoted, shared)
        replaced = {file.present_span(span).start for span in self._copies.values()}
        layout, statements = glsl_layout(source), []
        for span in dead.statements:
            if span.start in replaced:  # its copy follows, with its comments and under its heading
                layout.delete_up_to_next(span)
            else:
                statements.append(span)
        # With no new vertex code, no comment has anywhere to go.
        keeping = () if codes else {span.start for span in statements}
        comments = remove(layout, statements, keeping, self._topic_of)
        file = file.edited([*layout.edits(), *dead.edits], comments)
        if renamings := self._renamings(file.source, dict(renamed)):
            file = file.edited(renamings)
        return self._without_unused_definitions(file, codes, written_out) if codes else file

    def _topic_of(self, heading: str, run: Span) -> Topic:
        file = self._replaced
        following = file.original.text[file.original_offset(run.end) :]
        return topic_of(heading, file.source[run], following)

    def _renamings(self, source: Source, new: dict[str, str]) -> list[Edit]:
        """A copy takes over the name of its original too, if that is gone."""
        if not (self._copies or new):
            return []
        functions = {
            f.span: f.name for u in self._pair.fragment.units.values() for f in u.functions
        }
        names = set(words_in(source.text))
        for copy, span in self._copies.items():
            if functions[span] not in names:
                names.add(functions[span])
                new[copy] = functions[span]
        words = (found for found in WORD.finditer(source.text) if found[1] in new)
        return [Edit(Span(*found.span()), new[found[1]]) for found in words]

    def _without_unused_definitions(
        self, file: EditedFile, codes: Collection[MovedCode], written_out: WrittenOut
    ) -> EditedFile:
        pair, old = self._pair, file.original
        table, sections = pair.fragment.reader.macro_table, self._sections()
        if not sections or len(table.includes.files) > 1 or table.holes:
            return file
        vertices = [unit for each in pair.partners.values() for unit in each.units.values()]
        # A switch stays, with all that its definitions name, spare ones included.
        switched = table.tested | table.with_expansions(table.tested & table.in_code)
        # What the vertex shader has as well is the author's boilerplate, and so is an alias.
        kept = {name for u in vertices for name in (*u.macro_names, *u.global_words)} | switched
        units = pair.fragment.units.values()
        if sections.vertex.end:  # a macro above both sections can go, if neither stage names it
            lines = (line for c in codes for line in (*c.lines, *c.copies, *c.macros.values()))
            texts = [old[sections.vertex], *{line.text for line in lines}]
            named = table.with_expansions(word for text in texts for word in words_in(text))
            kept -= table.definitions.keys() - named - switched
        defined = {(n, span) for unit in units for n, span in unit.definitions.items()}
        copied, layout = {name for code in codes for name in code.macros}, glsl_layout(old)
        # New declarations may use a macro such as COMPAT_PRECISION, and a comment must not be lost.
        macros = {name for name, _ in defined} - {
            name
            for name, span in defined
            if is_alias(old[span])
            or len(old[span].split()) < 3
            or (layout.trailing_comment(span.end) and name not in copied)
        }
        macros -= {name for unit in units for name in unit.macro_names - unit.definitions.keys()}
        uniforms = {n for c in codes for n, v in c.read.items() if v.storage is Storage.UNIFORM}
        uniforms -= {each.name for unit in units for each in unit.variables if is_aggregate(each)}
        uniforms -= {name for u in units for name in u.open_text.names | u.open_text.words}
        candidates = (macros | uniforms) - kept, (uniforms - kept) | self._removable
        before = UnusedDefinitions(old, sections, *candidates).names()
        present = Sections(*map(file.present_span, sections))
        after = UnusedDefinitions(file.source, present, *candidates)
        names = after.names(but=before)

        def as_it_was(_heading: str, run: Span) -> Topic:
            """New declarations may follow it now, which its heading is not about."""
            was_last = not old[old.line_at(file.original_offset(run.end))].strip()
            return Topic.FIRST if was_last else Topic.REST

        file = file.edited(*after.edits(names, as_it_was)) if names else file
        return _with_comments_at_uses(file, written_out, copied)

    def _sections(self) -> Sections | None:
        source = self._replaced.original
        if len(self._in_file) == 1:
            return Sections(Span(0, len(source.text)), Span(0, 0))
        mains = [{unit.main.span.start for unit in each.units.values()} for each in self._in_file]
        if len(mains) > 2 or any(len(each) > 1 for each in mains):
            return None
        ours, theirs = (branches_around(split_file(source), each.pop()) for each in mains)
        own = [
            [b.span for b in one if b not in other]
            for one, other in ((ours, theirs), (theirs, ours))
        ]
        return Sections(own[0][0], own[1][0]) if all(own) else None
