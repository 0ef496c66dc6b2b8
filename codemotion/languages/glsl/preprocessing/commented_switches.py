"""The `#define`s and `#undef`s in comments, which a user may uncomment after a rewrite."""

import re
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from codemotion.languages.glsl.preprocessing.lexer import (
    SWITCH_LINE,
    Directive,
    LexedFile,
    Word,
    split_lines,
)
from codemotion.source import ShaderError, Source, Span

_CHANGE = re.compile(r"#[ \t]*(?:define|undef)[ \t]+[A-Za-z_](?:\\\r?\n|(?!\*/)[^\r\n])*")
_NEXT_LINE = re.compile(r"\\\r?\n[ \t]*(?://+)?")


class CommentedSwitch(NamedTuple):
    file: LexedFile
    offset: int
    directive: Directive  # as it reads once it is uncommented
    is_prose: bool  # other words come before it on its line

    @property
    def name(self) -> str:
        return self.directive.arguments[0].text

    @property
    def overrides(self) -> bool:
        """Whether it could take over a name that is no macro, such as a uniform's."""
        if self.is_prose or self.directive.name == "undef":
            return False
        # A directive starts with its macro's name, which is no type for the word after it.
        lines = (p.arguments[1:] if isinstance(p, Directive) else p for p in self.file.parts)
        pairs = [
            pair for line in lines for pair in pairwise(line) if pair[1].span.start > self.offset
        ]
        if any(w.text == "(" and not w.follows_blank for w in self.directive.arguments[1:2]):
            return any((name.text, after.text) == (self.name, "(") for name, after in pairs)
        # If the name is declared next, that declaration would no longer compile.
        before = next((before for before, name in pairs if name.text == self.name), None)
        return not before or before.kind != "name" or before.text in ("return", "else")


@lru_cache(maxsize=64)
def commented_switches(file: LexedFile) -> list[CommentedSwitch]:
    text, live = file.source.text, {each.span.start for each in file.directives}
    marks = SWITCH_LINE.finditer(text)
    line_starts = {each.start() + each[0].index("#") for each in marks}
    found = []
    for start in (each.start() for each in re.finditer("#", text)):
        if start not in live and (change := _CHANGE.match(text, start)):
            source = Source(_NEXT_LINE.sub(" ", change[0]), file.source.name)
            with suppress(ShaderError):  # a comment may hold anything
                _, keyword, *words = split_lines(source)[0]
                directive = Directive(keyword.text, words, source, Span(0, len(source.text)))
                found.append(CommentedSwitch(file, start, directive, start not in line_starts))
    return found


@lru_cache(maxsize=16)
def with_uncommented(file: LexedFile, spelling: str) -> LexedFile:
    """The file with each commented-out directive of that spelling among its parts."""
    waiting = [each for each in commented_switches(file) if each.directive.spelling == spelling]
    if not waiting:
        return file
    parts: list[Directive | list[Word]] = []
    for part in file.parts:
        for each in [part] if isinstance(part, Directive) else part:
            while waiting and waiting[0].offset < each.span.start:
                parts.append(waiting.pop(0).directive)
            if isinstance(each, Directive):
                parts.append(each)
            elif parts and isinstance(parts[-1], list):
                parts[-1].append(each)
            else:
                parts.append([each])
    parts += (each.directive for each in waiting)
    return LexedFile(file.source, parts, file.directives, file.names)
