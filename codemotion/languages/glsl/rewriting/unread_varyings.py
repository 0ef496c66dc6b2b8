"""Turns the varyings that a rewrite has left unread into variables of the vertex shader.

The author's own may go only in a file with VERTEX and FRAGMENT sections, under a host that links
those with nothing else. Otherwise a fragment shader that we have not seen may read them.
"""

import re
from collections.abc import Collection, Sequence

from codemotion.languages.glsl.linking.shared_uniforms import declarations_of
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.preprocessing.if_groups import branches_around
from codemotion.languages.glsl.preprocessing.lexer import split_file
from codemotion.languages.glsl.rewriting.line_insertion import glsl_layout
from codemotion.languages.glsl.rewriting.vertex_scope import words_in
from codemotion.languages.glsl.tree import Assignment, Name, Swizzle, Unit, ordinary_span
from codemotion.languages.glsl.tree_queries import all_nodes, ancestors, used_varyings
from codemotion.source import Edit, Source, Span
from codemotion.source.text import C_COMMENT

_STORAGE = re.compile(r"(layout\(.*?\) )?((flat|noperspective|centroid)\s+)?\w+\s+")
_ONE_STATEMENT = re.compile(r"(?:(?!/[/*])[^;\\])*;")
_PLAIN = re.compile(r"(flat\s+)?(varying|out|\w*VARYING|(\w+_)?OUT)(\s+(?!out\b)\w+){2,3}\s*;")


def removable_varyings(pair: LoweredPair) -> set[str]:
    """The author's that the fragment shader reads, and that may go once it no longer does."""
    source = pair.fragment.source
    vertices = pair.partners.values()
    if not all(each.source == source and each.is_section_for(pair.fragment) for each in vertices):
        return set()
    units = [unit for vertex in vertices for unit in vertex.units.values()]

    def is_plain(name: str) -> bool:
        spans = {ordinary_span(d.place) for unit in units for d, _ in declarations_of({name}, unit)}
        is_open = any(name in u.open_text.words or name in u.open_text.names for u in units)
        span = spans.pop() if len(spans) == 1 and not is_open else None
        is_invariant = re.search(rf"\binvariant\b[^;]*\b{name}\b", source.text)
        return bool(span and _PLAIN.fullmatch(source[span]) and not is_invariant)

    read = {each.name for unit in pair.fragment.units.values() for each in used_varyings(unit)}
    return set(filter(is_plain, read))


def as_plain_variables(source: Source, units: Sequence[Unit], names: Collection[str]) -> list[Edit]:
    """`units` are the vertex shader's. A variable is a local of `main` where it can be."""
    layout = glsl_layout(source)
    for name in sorted(names):
        found = (ordinary_span(d.place) for unit in units for d, _ in declarations_of({name}, unit))
        spans, first = set(filter(None, found)), _first_target(name, units)
        for span in spans:
            storage = _STORAGE.match(source.text, *span)
            assert storage
            if not (first and len(spans) == 1 and _can_move(name, span, first, source)):
                layout.replace(Span(*storage.span()), "")
                continue
            comment = layout.trailing_comment(span.end)
            layout.delete(span, with_comments=bool(comment))
            declaration = " ".join(source.text[storage.end() : span.end - 1].split())
            end = source.line_at(first.start).end
            has_room = not comment or _ONE_STATEMENT.fullmatch(source.text, first.start, end)
            if source[first] == name and has_room:
                layout.replace(first, declaration)
                layout.replace(Span(end, end), comment)
            else:
                line = f"{declaration};{comment}"
                layout.insert_before(_above_heading(first.start, source), [line])
    return layout.edits()


def _above_heading(statement: int, source: Source) -> int:
    layout = glsl_layout(source)
    start = layout.above_heading(statement)
    return statement if start == statement else start + len(layout.indent_at(start))


def _first_target(name: str, units: Sequence[Unit]) -> Span | None:
    """The target of one assignment in `main`, where a local could always be declared, or None."""
    found = set()
    for unit in units:
        mentions = [n for n in all_nodes(unit) if isinstance(n, Name) and n.variable.name == name]
        first = min(mentions, key=lambda node: node.span, default=None)
        around = list(ancestors(first, unit)) if first else []
        written = around.pop(0) if around and isinstance(around[0], Swizzle) else first
        match around:
            case [Assignment("", target) as assignment, statement, unit.main.body, _] if (
                target is written and statement.span.start == target.span.start
            ):
                inside = [each for each in mentions if each.span.start < assignment.span.end]
                is_local = all(each.span.end < unit.main.span.end for each in mentions)
                found.add(ordinary_span(target.place) if is_local and inside == [first] else None)
            case _:
                return None
    return found.pop() if len(found) == 1 else None


def _can_move(name: str, declaration: Span, mention: Span, source: Source) -> bool:
    """Whether the declaration would mean the same there, under any macros, and leave no heading."""
    file, layout = split_file(source), glsl_layout(source)
    is_headed = layout.above_heading(declaration.start) < source.line_at(declaration.start).start
    if (
        is_headed
        or layout.comments_in(declaration)
        or layout.has_switch(source.line_at(declaration.end))
    ):
        return False
    code = C_COMMENT.sub("", source.text[declaration.end : mention.start])
    if not code.rstrip().endswith((";", "{", "}")):  # under other macros it may be an `if`'s body
        return False
    between = words_in(code)
    is_beside = branches_around(file, declaration.start) == branches_around(file, mention.start)
    return is_beside and {name, "precision"}.isdisjoint(between)
