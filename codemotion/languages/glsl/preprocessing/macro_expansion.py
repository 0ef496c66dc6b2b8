"""Expands macros, and records where each token comes from at every level of expansion.

With `#define SQUARE(a) a * a`, the first `x` that `SQUARE(x + 1)` yields has a path of three
origins: the invocation in the file, the first `a` in the body, and the `x` in the file. Origins
nest like brackets. `parsing/editable_spans.py` uses them to find the text to edit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from codemotion.languages.glsl.preprocessing.lexer import (
    Directive,
    LexedFile,
    Word,
    split_words,
    would_join,
)
from codemotion.languages.glsl.tree import Expansion
from codemotion.source import Span
from codemotion.source.limits import MAX_MACRO_DEPTH, MAX_TOKENS
from codemotion.source.wording import quoted

PASTE = "##"
_LONGEST_PASTE = 1024  # GLSL ES's limit on a name; pasting can double a length at every level


@dataclass(eq=False)
class Definition:
    body: list[Word]
    parameters: list[str] | None = None
    directive: Directive | None = None  # None if the host or the compiler defines it

    @classmethod
    def of(cls, directive: Directive) -> "Definition":
        words = directive.arguments[1:]
        if not words or words[0].text != "(" or words[0].follows_blank:
            return cls(words, None, directive)
        end = next((at for at, word in enumerate(words) if word.text == ")"), 0)
        names, commas = words[1:end:2], words[2:end:2]
        if (
            not end
            or len(commas) != max(len(names) - 1, 0)
            or any(word.kind != "name" for word in names)
            or any(word.text != "," for word in commas)
        ):
            raise words[0].error("expected the macro's parameters, as in '(a, b)'")
        return cls(words[end + 1 :], [word.text for word in names], directive)

    def is_like(self, other: "Definition") -> bool:
        """Whether one may follow the other. As in C, blanks must stand in the same places."""
        ours, theirs = (
            [(word.text, at > 0 and word.follows_blank) for at, word in enumerate(each.body)]
            for each in (self, other)
        )
        return ours == theirs and self.parameters == other.parameters


@dataclass(eq=False, slots=True)
class MacroUse:
    """One invocation of a macro. The origins in its body refer to it."""

    parent: "MacroUse | None"
    expansion: Expansion | None  # None if writing it out would not give the same tokens


class OriginKind(Enum):
    TEXT = auto()
    PARAMETER = auto()  # of a parameter, which makes a copy of the argument
    UNEDITABLE = auto()  # not in the main file, or not contiguous there


@dataclass(eq=False, slots=True)
class TokenOrigin:
    """A word or a whole invocation, in the main file or in the body of one use of a macro."""

    use: MacroUse | None
    span: Span
    kind: OriginKind = OriginKind.TEXT
    macro: str = ""  # the one that is invoked


class Token(NamedTuple):
    text: str
    word: Word
    path: tuple[TokenOrigin, ...]
    is_open: bool = False
    is_final: bool = False  # it names a macro within that macro's own expansion
    order: int = 0  # rises with the word of ordinary text that it comes from, in whichever file


class OpenUse(NamedTuple):
    """An invocation of an open macro."""

    order: int
    name: Word
    words: tuple[str, ...]  # its name and any arguments, as given


class Expander:
    def __init__(
        self, main: LexedFile, definitions: dict[str, Definition], open_: dict[str, bool]
    ) -> None:
        """`open_` has the open macros, and for each whether its arguments are open too."""
        self._open = open_
        self.open_uses: list[OpenUse] = []
        self._main = main
        self._definitions = definitions
        self._active: dict[str, MacroUse] = {}
        self.budget = MAX_TOKENS
        # The starts and ends of origins that an edit must not use, such as operands of `##`.
        self.uneditable: set[tuple[MacroUse | None, int]] = set()
        # From an origin's start to that of the empty macros before it, as in `PRECISION float x`.
        self.empty_prefixes: dict[tuple[MacroUse | None, int], int] = {}

    def expand(self, tokens: list[Token], depth: int = 0, outer: Word | None = None) -> list[Token]:
        """`outer` is the outermost invocation's name, where errors are shown."""
        output: list[Token] = []
        pending = tokens[::-1]
        while pending:
            token = pending.pop()
            definition = self._definitions.get(token.text)
            if definition is None or token.is_final:
                output.append(
                    self._line_number(token, outer) if token.text == "__LINE__" else token
                )
            elif token.text in self._active:
                for use in self._active.values():
                    use.expansion = None
                output.append(token._replace(is_final=True))
            elif definition.parameters is not None and not _opens(pending):
                output.append(token)
            else:
                is_alone = not output or output[-1].path[0] is not token.path[0]
                result = self._invoke(token, is_alone, pending, depth, outer or token.word)
                output += result
                last = self._definitions.get(result[-1].text) if result else None
                if last and last.parameters is not None and _opens(pending):
                    pending.append(output.pop())  # its arguments follow the expansion
        return output

    def _invoke(
        self, name: Token, is_alone: bool, pending: list[Token], depth: int, outer: Word
    ) -> list[Token]:
        if depth >= MAX_MACRO_DEPTH:
            raise outer.error(f"macros nest deeper than the limit of {MAX_MACRO_DEPTH}")
        definition = self._definitions[name.text]
        arguments, delimiters = self._take_arguments(name, pending, outer)
        first, last = name.path[0], (delimiters[-1] if delimiters else name).path[0]
        origin = TokenOrigin(first.use, Span(first.span.start, last.span.end), macro=name.text)
        is_shared = not delimiters and bool(pending) and pending[-1].path[0] is first
        is_plain = is_alone and not is_shared and all(len(each.path) == 1 for each in delimiters)
        if not is_plain or OriginKind.UNEDITABLE in (first.kind, last.kind):
            origin.kind = OriginKind.UNEDITABLE
            self._mark_uneditable([name, *delimiters])
        elif len(name.path) > 1:
            self._mark_uneditable([name._replace(path=name.path[1:])])
        is_open = name.text in self._open or name.is_open
        expansion = None if is_open else self._expansion(origin, definition, arguments, delimiters)
        if name.text in self._open:
            pieces = zip([[], *arguments, []], delimiters, strict=False)
            listed = (token.text for argument, after in pieces for token in (*argument, after))
            self.open_uses.append(OpenUse(name.order, name.word, (name.text, *listed)))
        use = MacroUse(first.use, expansion)
        body = self._substitute(definition, use, arguments, depth, outer, name.order)
        self._active[name.text] = use
        result = self.expand(body, depth + 1, outer)
        del self._active[name.text]
        self.spend(len(result) + 1, outer)
        if not result and not delimiters and pending:
            start = self.empty_prefixes.get((origin.use, origin.span.start), origin.span.start)
            self.empty_prefixes[origin.use, pending[-1].path[0].span.start] = start
        opens_arguments = name.is_open or self._open.get(name.text, False)
        return [
            Token(
                each.text,
                each.word,
                (origin, *each.path),
                each.is_open
                or (opens_arguments if each.path[0].kind is OriginKind.PARAMETER else is_open),
                each.is_final,
                name.order,
            )
            for each in result
        ]

    def _take_arguments(
        self, name: Token, pending: list[Token], outer: Word
    ) -> tuple[list[list[Token]], list[Token]]:
        """The arguments, and the parentheses and commas around them."""
        parameters = self._definitions[name.text].parameters
        if parameters is None:
            return [], []
        arguments: list[list[Token]] = [[]]
        delimiters, nesting = [pending.pop()], 0
        while delimiters[-1].text != ")":
            if not pending:
                raise outer.error(f"the arguments of {quoted(name.text)} are never closed")
            token = pending.pop()
            if nesting or token.text not in (",", ")"):
                nesting += (token.text == "(") - (token.text == ")")
                arguments[-1].append(token)
            else:
                delimiters.append(token)
                arguments += [[]] if token.text == "," else []
        self.spend(sum(map(len, arguments)), outer)
        if not parameters and arguments == [[]]:
            return [], delimiters
        if len(arguments) != len(parameters):
            wanted = f"{len(parameters)} argument{'s' * (len(parameters) != 1)}"
            raise outer.error(f"{quoted(name.text)} takes {wanted}, not {len(arguments)}")
        return arguments, delimiters

    def _expansion(
        self,
        origin: TokenOrigin,
        definition: Definition,
        arguments: list[list[Token]],
        delimiters: list[Token],
    ) -> Expansion | None:
        body, parameters = definition.body, definition.parameters or []
        if origin.kind is OriginKind.UNEDITABLE or not body:
            return None
        if body[0].source is not self._main.source or any(word.text == PASTE for word in body):
            return None
        if delimiters and origin.use is None and self._main.directives_in(origin.span):
            return None
        if _joins_tokens(body, dict(zip(parameters, arguments, strict=True))):
            return None  # Mesa reads them as one, and other compilers as two
        spans = []
        for argument, before, after in zip(arguments, delimiters, delimiters[1:], strict=False):
            if argument:
                start = argument[0].path[0].span.start
                start = self.empty_prefixes.get((origin.use, start), start)
                spans.append(Span(start, argument[-1].path[0].span.end))
            else:
                spans.append(Span(before.path[0].span.end, after.path[0].span.start))
        mentions = tuple(
            (word.span, parameters.index(word.text)) for word in body if word.text in parameters
        )
        whole_body = Span(body[0].span.start, body[-1].span.end)
        return Expansion(origin.span, tuple(spans), whole_body, mentions)

    def _substitute(
        self,
        definition: Definition,
        use: MacroUse,
        arguments: list[list[Token]],
        depth: int,
        outer: Word,
        order: int,
    ) -> list[Token]:
        body = definition.body
        given = dict(zip(definition.parameters or [], arguments, strict=True))
        expanded: dict[str, list[Token]] = {}
        output: list[Token] = []
        has_left_side = False
        for at, word in enumerate(body):
            if word.text == PASTE:
                continue
            joins = at > 0 and body[at - 1].text == PASTE
            if word.text not in given:
                tokens = [Token(word.text, word, (TokenOrigin(use, word.span),), order=order)]
            else:
                if joins or (at + 1 < len(body) and body[at + 1].text == PASTE):
                    self._mark_uneditable(tokens := given[word.text])
                elif word.text in expanded:
                    tokens = expanded[word.text]
                else:
                    argument = [Token(*token[:-1], order) for token in given[word.text]]
                    tokens = expanded[word.text] = self.expand(argument, depth + 1, outer)
                mention = TokenOrigin(use, word.span, OriginKind.PARAMETER)
                tokens = [
                    Token(text, own, (mention, *path), is_open, is_final, order)
                    for text, own, path, is_open, is_final, _ in tokens
                ]
            self.spend(len(tokens) or 1, outer)
            if joins and has_left_side and tokens:
                tokens[0] = _paste(output.pop(), tokens[0], TokenOrigin(use, word.span), outer)
                if tokens[0].is_open:
                    self.open_uses.append(OpenUse(order, word, (PASTE,)))
            has_left_side = bool(tokens) or (joins and has_left_side)
            output += tokens
        return output

    def _mark_uneditable(self, tokens: list[Token]) -> None:
        for token in tokens:
            self.uneditable.update((origin.use, at) for origin in token.path for at in origin.span)

    def spend(self, tokens: int, outer: Word) -> None:
        self.budget -= tokens
        if self.budget < 0:
            raise outer.error(f"the text expands to more than the limit of {MAX_TOKENS:,} tokens")

    def _line_number(self, token: Token, outer: Word | None) -> Token:
        word = outer or token.word
        line = str(word.source.locate(word.span.start).line)
        number = Word(line, "number", token.word.source, token.word.span)
        return token._replace(text=line, word=number, is_open=True)


def keeps_arguments_whole(
    definition: Definition, macros: Mapping[str, Sequence[Definition]]
) -> bool:
    """Whether each argument ends up alone between parentheses or commas."""
    if definition.parameters is None:
        return False  # it may be another name for a macro that takes arguments
    body = ["", *(word.text for word in definition.body), ""]
    callees = [""]
    for before, word, after in zip(body, body[1:], body[2:], strict=False):
        if word == "(":
            callees.append(before)
        elif word == ")" and callees[1:]:
            callees.pop()
        elif word in definition.parameters:
            is_alone = before in ("(", ",") and after in (")", ",")
            if not is_alone or callees[-1] in definition.parameters:
                return False
            taking = (each for each in macros.get(callees[-1], ()) if each.parameters is not None)
            if not all(keeps_arguments_whole(each, {}) for each in taking):
                return False
    return True


def _joins_tokens(body: list[Word], arguments: Mapping[str, Sequence[Token | Word]]) -> bool:
    for before, word in pairwise(body):
        if not word.follows_blank:
            left, right = arguments.get(before.text, [before]), arguments.get(word.text, [word])
            if left and right and would_join(left[-1].text, right[0].text):
                return True
    return False


def _opens(pending: list[Token]) -> bool:
    return bool(pending) and pending[-1].text == "("


def _paste(left: Token, right: Token, origin: TokenOrigin, outer: Word) -> Token:
    text = left.text + right.text
    is_word = len(text) <= _LONGEST_PASTE and not text.startswith("/*")
    words = split_words(text, "<pasted>") if is_word else []
    if len(words) != 1:
        raise outer.error(f"pasting {quoted(left.text)} and {quoted(right.text)} gives no token")
    word = Word(text, words[0].kind, outer.source, outer.span)
    return Token(text, word, (origin,), left.is_open or right.is_open, order=left.order)
