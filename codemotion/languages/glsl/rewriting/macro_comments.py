"""Keeps a macro's comment with the code that it describes, when that code leaves the macro."""

import re
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import NamedTuple

from codemotion.languages.glsl.rewriting.edited_file import EditedFile
from codemotion.languages.glsl.rewriting.heading_comments import echoes_only
from codemotion.languages.glsl.rewriting.line_insertion import (
    COMMENT,
    definition_of,
    glsl_layout,
    lines_before,
)
from codemotion.languages.glsl.rewriting.macro_edits import TapMacro
from codemotion.languages.glsl.rewriting.vertex_scope import words_in
from codemotion.languages.glsl.tree import Expansion
from codemotion.source import Edit, Source, Span
from codemotion.source.removal import Comments


class ChangedMacros(NamedTuple):
    # The nests of macros whose bodies now stand in their place and read a varying.
    written_out: Sequence[Sequence[Expansion]]
    taps: Sequence[TapMacro]


def without_coordinate_comments(file: EditedFile, taps: Sequence[TapMacro]) -> EditedFile:
    """A comment that describes the coordinate, and not the lookup, goes to the vertex shader."""
    source, layout, taken, edits = file.source, glsl_layout(file.source), {}, list[Edit]()
    for tap in taps:
        start = file.present_span(tap.definition.span).start
        end = file.present_span(tap.definition.arguments[-1].span).end
        above = Span(layout.above_heading(start), source.line_at(start).start)
        trailing = Span(end, end + len(layout.trailing_comment(end)))
        if spans := [each for each in (above, trailing) if _is_about_coordinate(source[each], tap)]:
            taken[start] = Comments(tuple(c for each in spans for c in layout.comments_in(each)))
            edits += (Edit(each, "") for each in spans)
    return file.edited(edits, taken) if taken else file


def _is_about_coordinate(comment: str, tap: TapMacro) -> bool:
    """It is if it names the old parameters, or if only the coordinate echoes its words."""
    old, (definition, parameters, coordinate) = tap.definition.source, tap
    before = old.text[parameters.end : coordinate.start]
    lookup = COMMENT.sub("", before + old.text[coordinate.end : definition.span.end])
    names_parameters = {*re.findall(r"\w+", comment)} >= {*words_in(old[parameters])}
    return names_parameters or echoes_only(comment, old[coordinate], lookup)


def with_comments_at_uses(
    file: EditedFile, uses: Sequence[Sequence[Expansion]], copied: Container[str]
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
    for comment in reversed(list(COMMENT.finditer(source.text, 0, offset))):
        if comment.start() < start < comment.end():
            start = source.line_at(comment.start()).start
    return start
