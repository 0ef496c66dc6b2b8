"""Deletes the macros and the declarations that a rewrite has left unused in the fragment shader.

It goes by words, in every branch at once: a definition goes only if nothing else names it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from codemotion.languages.glsl.preprocessing.if_groups import branches_of
from codemotion.languages.glsl.preprocessing.lexer import Directive, LexedFile, split_file
from codemotion.languages.glsl.rewriting.dead_parameters import runs_with_commas
from codemotion.languages.glsl.rewriting.line_insertion import glsl_layout
from codemotion.languages.glsl.rewriting.vertex_scope import words_in
from codemotion.source import Edit, Source, Span
from codemotion.source.layout import Layout
from codemotion.source.removal import Comments, Topic, remove
from codemotion.source.text import C_COMMENT

_DECLARATION = re.compile(
    r"(?:^|(?<=[\r;]))[ \t]*((?:\w+[ \t]+){2,}(\w+(?:\s*,\s*\w+)*)[ \t]*;)", re.MULTILINE
)
_NAME = re.compile(r"\w+")


class Sections(NamedTuple):
    """The parts of a file that only one stage compiles."""

    fragment: Span
    vertex: Span


class UnusedDefinitions:
    def __init__(
        self, source: Source, sections: Sections, macros: Collection[str], declared: Collection[str]
    ) -> None:
        """Only these macros, and these declared names, are looked at."""
        self._source, self._file = source, split_file(source)
        self._uses = Counter(_names(self._file, sections.vertex))
        self.spans: dict[str, list[Span]] = defaultdict(list)
        for each in self._file.directives:
            name = each.arguments[0].text if each.name == "define" and each.arguments else ""
            if name not in macros or each.span.start in range(*sections.vertex):
                continue
            if name in declared and each.span.start not in range(*sections.fragment):
                # A uniform's fallback above both sections stays, and does not count as a use.
                self._uses[name] -= 1
            else:
                self.spans[name].append(each.span)
        code = C_COMMENT.sub(lambda found: " " * len(found[0]), source.text)
        self._lists: dict[Span, list[Span]] = {}  # the names in each declaration of several
        for found in _DECLARATION.finditer(code, *sections.fragment):
            whole = Span(*found.span(1))
            if found[2] in declared:
                self.spans[found[2]].append(whole)
            elif "," in found[2] and source[whole] == found[1]:
                self._lists[whole] = [Span(*n.span()) for n in _NAME.finditer(code, *found.span(2))]
                for span in (each for each in self._lists[whole] if source[each] in declared):
                    self.spans[source[span]].append(span)

    def names(self, but: Collection[str] = ()) -> set[str]:
        uses, unused = self._uses.copy(), set[str]()
        while fresh := [
            name
            for name, spans in self.spans.items()
            if uses[name] == len(spans) and name not in unused and name not in but
        ]:
            unused.update(fresh)
            for name in fresh:
                uses.subtract(w for span in self.spans[name] for w in words_in(self._source[span]))
        return unused

    def edits(
        self, names: Collection[str], topic_of: Callable[[str, Span], Topic]
    ) -> tuple[list[Edit], dict[int, Comments]]:
        """An `#if` that holds nothing else goes too. `topic_of` is as `remove` takes it."""
        layout = glsl_layout(self._source)
        spans = self._shorten_lists({span for name in names for span in self.spans[name]}, layout)
        comments = remove(glsl_layout(self._source), sorted(spans), (), topic_of)
        firsts: dict[int, int] = {}  # for each such group, its first definition
        for group in reversed(dict.fromkeys(b.group for b in branches_of(self._file).values())):
            assert group.end
            whole = Span(group.branches[0].directive.span.start, group.end.span.end)
            inside = {span for span in spans if span.start in range(*whole)}
            text = self._source[whole]
            for span in sorted({*inside, *(each.directive.span for each in group.branches)})[::-1]:
                text = text[: span.start - whole.start] + text[span.end - whole.start :]
            is_emptied = inside and re.fullmatch(r"\s*#\s*endif", C_COMMENT.sub("", text))
            if is_emptied and not layout.has_switch(whole):
                spans = (spans - inside) | {whole}
                firsts[whole.start] = min(firsts.get(span.start, span.start) for span in inside)
        around = remove(layout, sorted(spans), (), topic_of)
        for start in firsts.keys() & around.keys():
            known = {c.strip() for each in comments.values() for c in (*each.above, each.trailing)}
            first = comments.get(firsts[start], Comments())
            others = tuple(each for each in around[start].above if each.strip() not in known)
            comments[firsts[start]] = first._replace(above=others + first.above)
        return layout.edits(), comments

    def _shorten_lists(self, spans: set[Span], layout: Layout) -> set[Span]:
        """Takes names out of declarations of several. Returns what is left to delete whole."""
        for whole, listed in self._lists.items():
            if spans.issuperset(listed):
                spans = spans | {whole}
            else:
                for run in runs_with_commas(listed, [span not in spans for span in listed]):
                    layout.replace(run, "")
            spans = spans.difference(listed)
        return spans


def _names(file: LexedFile, skipped: Span) -> Iterator[str]:
    for part in file.parts:
        words = part.arguments * (part.name != "pragma") if isinstance(part, Directive) else part
        for word in words:
            if word.kind == "name" and not skipped.start <= word.span.start < skipped.end:
                yield word.text
