"""Adds declarations and the C array to the shared text edits, one statement to a line."""

from collections.abc import Iterator
from itertools import pairwise

from codemotion.languages.assembly.revision import MovingComments, Revision
from codemotion.languages.assembly.rewriting.text_edits import edits_for
from codemotion.languages.d3d9.bytecode import with_instructions
from codemotion.languages.d3d9.c_array import array_after, array_edit
from codemotion.languages.d3d9.declarations import update_declarations
from codemotion.languages.d3d9.parsing import ParsedShader, next_line, parse
from codemotion.languages.d3d9.recognition import COMMENT_WITH_TEXT
from codemotion.languages.d3d9.registers import RegisterTable
from codemotion.source import Edit, Source, Span, apply_edits
from codemotion.source.layout import Layout
from codemotion.source.text import LINE_END


def edited(
    revision: Revision,
    shader: ParsedShader,
    registers: RegisterTable,
    moving: MovingComments | None,
) -> Source:
    program = revision.original
    source = program.source
    layout = Layout(source, program.dialect.comment_marks, COMMENT_WITH_TEXT)
    if not (changes := edits_for(revision, moving)):
        return source

    def following(span: Span, lines: list[str]) -> Edit:
        """Whole lines, indented like the statement that they follow."""
        at, newline = next_line(source, span.end, shader.end), source.newline_at(span.start)
        indent = layout.line_break(span.start).removeprefix(newline)
        opening = "" if source.text[at - 1] in "\r\n" else newline
        return Edit(Span(at, at), opening + "".join(indent + line + newline for line in lines))

    def leading(text: str) -> Edit:
        """After the opening comments, since readers of bytecode look there for its table."""
        first = shader.statements[0].span.start
        start = source.line_at(first).start
        if (indent := source.text[start:first]).strip():
            return following(shader.header, [text])
        return Edit(Span(start, start), indent + text + source.newline_at(first))

    additions = update_declarations(
        shader, registers, program.instructions, revision.instructions, layout
    )
    edits = [following(span, [text]) if span else leading(text) for span, text in additions]
    edits += layout.edits()
    for edit in changes:
        if edit.span == (program.body.end, program.body.end):
            lines = [line.strip() for line in LINE_END.split(edit.text.strip())]
            has_heading = lines[0].startswith("//") and lines[0] in program.text
            edit = following(shader.statements[-1].span, lines[has_heading:])
        edits.append(edit)
    new = Source(apply_edits(source.text, _around_insertions(edits)), source.name)
    if (old := array_after(source, shader.end)) and old.data:
        listing = parse(new, program.span.start)
        array = array_after(new, listing.end)
        assert array
        refill = array_edit(array, with_instructions(old.data, listing), new)
        new = Source(apply_edits(new.text, [refill]), source.name)
    return new


def _around_insertions(edits: list[Edit]) -> Iterator[Edit]:
    """A new line may follow one that is deleted together with the lines after it."""
    points = {span.start for span, _ in edits if span.start == span.end}
    for span, text in edits:
        if text:
            yield Edit(span, text)
        else:
            cuts = sorted({*span, *(at for at in points if span.start < at < span.end)})
            yield from (Edit(Span(*piece), "") for piece in pairwise(cuts))
