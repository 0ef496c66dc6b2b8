"""The `#define`s and `#undef`s in comments, which a user may uncomment after a rewrite."""

import re
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from codemotion.languages.glsl.preprocessing.lexer import (
    SWITCH_LINE,
    Directive,
    LexedFile,
    Word,
    split_lines,
)
from codemotion.source import ShaderError, Source, Span

# It ends with its line, or with the comment that it is in.
_CHANGE = re.compile(
    r"#[ \t]*(?:define|undef)[ \t]+[A-Za-z_](?:\\\r?\n|/\*[^\r\n]*?\*/|(?!\*/|/\*)[^\r\n])*"
)
_SENTENCE = 3  # words in a row that the shader does not have
_NEXT_LINE = re.compile(r"\\\r?\n[ \t]*(?://+)?")


class CommentedSwitch(NamedTuple):
    file: LexedFile
    offset: int
    directive: Directive  # as it reads once it is uncommented
    is_prose: bool  # other words come before it on its line, or it goes on as a sentence

    @property
    def name(self) -> str:
        return self.directive.arguments[0].text

    @property
    def takes_arguments(self) -> bool:
        return any(w.text == "(" and not w.follows_blank for w in self.directive.arguments[1:2])

    @property
    def precedes_declaration(self) -> bool:
        """Whether the code next uses its name to declare it, which would then not compile."""
        lines = (part for part in self.file.parts if isinstance(part, list))
        triples = (each for line in lines for each in zip(line, line[1:], line[2:], strict=False))
        for before, word, after in triples:
            is_replaced = word.text == self.name and (after.text == "(" or not self.takes_arguments)
            if is_replaced and word.span.start > self.offset:
                return before.kind == "name" and before.text not in ("return", "else")
        return False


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
                is_prose = start not in line_starts or _is_sentence(words[1:], file)
                found.append(CommentedSwitch(file, start, directive, is_prose))
    return found


def _is_sentence(words: list[Word], file: LexedFile) -> bool:
    runs = groupby(words, lambda word: word.kind == "name" and word.text not in file.names)
    return any(is_unknown and len(list(run)) >= _SENTENCE for is_unknown, run in runs)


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
