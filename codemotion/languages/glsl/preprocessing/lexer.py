"""Splits a file into words, which are tokens before macro expansion, and into directives."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate

from codemotion.source import ShaderError, Source, Span
from codemotion.source.limits import MAX_TOKENS, check_file_length

# A line that a user may uncomment: one that changes a macro, or a conditional in a line comment.
SWITCH_LINE = re.compile(
    r"(?:^|\r|/[/*])[ \t/*]*#[ \t]*(?:define|undef)\b|//[ \t/]*#[ \t]*(?:if|el|endif)", re.MULTILINE
)
_CONTINUATION = re.compile(r"\\(?:\r\n?|\n)")
_JOINING = re.compile(r"\w\w|\d\.|\.\d|([-+<>&|^/])\1|[-+*/%<>=!&|^]=|/\*")
_WORD = re.compile(
    r"""(?P<blank>[ \t\f\v]+|//[^\r\n]*|/\*.*?\*/|\A\ufeff)
    |(?P<newline>[\r\n][ \t\r\n]*)
    |(?P<name>[A-Za-z_]\w*)
    |(?P<number>0[xX]\w*|\.?\d(?:[eE][+-]|[\w.])*)
    |(?P<unclosed>/\*)
    |(?P<sign><<=?|>>=?|\+\+|--|&&|\|\||\^\^|\#\#|[-+*/%&|^<>=!]=|.)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)


@dataclass(eq=False, slots=True)
class Word:
    text: str
    kind: str  # name, number or sign
    source: Source
    span: Span
    follows_blank: bool = True

    def error(self, message: str) -> ShaderError:
        return ShaderError.at(message, self.source, self.span)


@dataclass(eq=False, slots=True)
class Directive:
    name: str  # empty for a lone `#`
    arguments: list[Word]
    source: Source
    span: Span

    @property
    def spelling(self) -> str:
        """The same for two directives that differ only in their blanks and comments."""
        return " ".join([f"#{self.name}", *(word.text for word in self.arguments)])

    def error(self, message: str) -> ShaderError:
        return ShaderError.at(message, self.source, self.span)


@dataclass(eq=False)
class LexedFile:
    source: Source
    parts: list[Directive | list[Word]]
    directives: list[Directive]
    names: frozenset[str]

    def directives_in(self, span: Span) -> list[Directive]:
        starts = self._directive_starts
        return self.directives[bisect_left(starts, span.start) : bisect_left(starts, span.end)]

    @cached_property
    def _directive_starts(self) -> list[int]:
        return [directive.span.start for directive in self.directives]


@lru_cache(maxsize=16)
def split_file(source: Source) -> LexedFile:
    check_file_length(source)
    parts: list[Directive | list[Word]] = []
    lines = split_lines(source)
    for line in lines:
        if line[0].text == "#":
            name = line[1].text if len(line) > 1 else ""
            span = Span(line[0].span.start, line[-1].span.end)
            parts.append(Directive(name, line[2:], source, span))
        elif parts and isinstance(parts[-1], list):
            parts[-1] += line
        else:
            parts.append(list(line))
    names = frozenset(word.text for line in lines for word in line if word.kind == "name")
    return LexedFile(source, parts, [part for part in parts if isinstance(part, Directive)], names)


def split_lines(source: Source) -> list[list[Word]]:
    """The lines that are not blank. A continuation or a block comment does not end one."""
    text = source.text.rstrip("\0")
    # Continuations may fall inside a word, so they go first, and offsets are mapped back.
    lengths = [len(each) for each in _CONTINUATION.findall(text)]
    pieces = _CONTINUATION.split(text)
    joints, shifts = list(accumulate(map(len, pieces[:-1]))), [0, *accumulate(lengths)]
    lines: list[list[Word]] = [[]]
    count, previous_end = 0, -1
    for match in _WORD.finditer("".join(pieces)):
        kind = match.lastgroup or ""
        if kind == "newline":
            lines.append([])
        elif kind != "blank":
            start, end = match.span()
            follows_blank, previous_end = start != previous_end, end
            if joints:
                start += shifts[bisect_right(joints, start)]
                end += shifts[bisect_left(joints, end)]
            word = Word(match[0], kind, source, Span(start, end), follows_blank)
            if kind == "unclosed":
                raise word.error("this comment is never closed")
            if (count := count + 1) > MAX_TOKENS:
                raise word.error(f"the file has more than the limit of {MAX_TOKENS:,} tokens")
            lines[-1].append(word)
    return [line for line in lines if line]


def split_words(text: str, name: str) -> list[Word]:
    """For text that is in no file; `name` stands for the file in messages."""
    return [word for line in split_lines(Source(text, name)) for word in line]


def integer_value(text: str) -> int | None:
    """The value of a decimal, octal or hexadecimal literal of up to 64 bits."""
    found = re.fullmatch(r"(?:0[xX]([0-9a-fA-F]{1,16})|(0[0-7]{0,22})|([1-9]\d{0,19}))[uU]?", text)
    if not found:
        return None
    return int(found[1], 16) if found[1] else int(found[2], 8) if found[2] else int(found[3])


def would_join(left: str, right: str) -> bool:
    """Whether two texts run into one word with no blank between them, as `-` and `-t` do."""
    return bool(_JOINING.fullmatch(left[-1:] + right[:1]))
