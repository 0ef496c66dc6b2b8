"""Runs the preprocessor for one configuration, and notes what other macros could change.

pcpp follows the directives and evaluates conditions. Its lexer and its expansion are replaced,
because they forget where tokens came from.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pcpp

from codemotion.languages.glsl.preprocessing.if_expressions import evaluate
from codemotion.languages.glsl.preprocessing.if_groups import (
    CONDITIONALS,
    Branch,
    Part,
    branches_of,
    live_parts,
)
from codemotion.languages.glsl.preprocessing.lexer import (
    Directive,
    LexedFile,
    Word,
    split_file,
    split_words,
)
from codemotion.languages.glsl.preprocessing.macro_expansion import (
    Definition,
    Expander,
    OriginKind,
    Token,
    TokenOrigin,
    keeps_arguments_whole,
    too_many_tokens,
)
from codemotion.languages.glsl.preprocessing.macro_table import MacroTable
from codemotion.languages.glsl.tree import SWITCH, Macro
from codemotion.source import ShaderError, Source, Span
from codemotion.source.limits import MAX_INCLUDE_DEPTH, MAX_INCLUDES, MAX_TOKENS
from codemotion.source.wording import did_you_mean, quoted

_PASSIVE = ("version", "pragma", "line", "warning", "")
_DIRECTIVES = (*CONDITIONALS, "else", "endif", "define", "undef", "include", "extension", "error")
_MACRO_BUDGET = 2000  # tokens spent on spelling out one macro that the text may never use


class Inclusion(NamedTuple):
    directive: Directive
    file: LexedFile | None  # None if `#pragma once` keeps it out
    inclusions: "list[Inclusion]"


@dataclass(eq=False)
class OpenGroup:
    """The branches of a group that open macros choose among."""

    branches: list[Branch]
    start: int  # in the order of tokens
    end: int = 0
    taken: Branch | None = None
    inactive: list[list[Part]] = field(default_factory=list)  # each other branch, includes put in


class _Item(NamedTuple):
    """What pcpp takes for a token. One of them carries a whole directive or run of text."""

    value: str
    content: Any = None
    type: str = "CPP_STRING"  # which pcpp passes on untouched

    @property
    def source(self) -> Any:
        """pcpp hands this to `on_error`."""
        return self.content

    lineno: int = 0


class Preprocessor(pcpp.Preprocessor):  # type: ignore[misc]
    def __init__(
        self,
        macro_table: MacroTable,
        fixed: Mapping[str, str | None],
        choices: Mapping[str, str | None],
        flags: Collection[str] | None = None,
    ) -> None:
        """`fixed` macros follow from the stage and the version; `choices` are the host's.

        `flags` are the macros that are enumerated. Given those, it notes what the others decide.
        """
        super().__init__()
        self.expand_filemacro = self.auto_pragma_once_enabled = False
        self.macro_table, self._choices, self._flags = macro_table, choices, flags
        main, host = macro_table.main, {**macro_table.given, **choices, **fixed}
        self._definitions = {
            name: Definition(_host_words(name, value))
            for name, value in host.items()
            if value is not None and not name.startswith(SWITCH)
        }
        self._fixed = fixed
        self._unstable: set[str] = set()
        self._stack = [Inclusion(Directive("", [], main.source, Span(0, 0)), main, [])]
        self._include_count = self._order = 0
        self._unclosed: dict[Directive | None, OpenGroup] = {}  # by their `#endif`
        self.open_macros: dict[str, bool] = {}  # as `Expander` takes them
        if flags is not None:
            names = {*macro_table.tested, *macro_table.given, "__VERSION__"}
            self.open_macros = dict.fromkeys(names, True)
        self.expander = Expander(main, self._definitions, self.open_macros)
        self.inclusions = self._stack[0].inclusions
        self.extensions: set[str] = set()
        self.outcomes: set[tuple[Directive, bool]] = set()
        self.has_stopped = False  # at an `#error`
        self.open_groups: list[OpenGroup] = []
        self.tested: set[str] = set()  # of the macros that the host or a user decides
        self.macro_names = set(macro_table.given).difference(flags or ())
        self.compiled: set[Span] = set()

    def run(self) -> list[Token]:
        return list(self.parsegen(""))

    def stable_macros(self) -> dict[str, Macro]:
        """Call it after `run`."""
        macros, allowance = {}, MAX_TOKENS
        for name, definition in self._definitions.items():
            directive = definition.directive
            if (
                not directive
                or directive.source is not self.macro_table.main.source
                or allowance < 0
            ):
                continue
            if definition.parameters is None and name not in self._unstable:
                expander = Expander(self.macro_table.main, self._definitions, self.open_macros)
                expander.budget = _MACRO_BUDGET
                try:
                    tokens = expander.expand(_tokens(directive.arguments[:1]))
                except ShaderError:
                    continue  # only a use would be an error
                finally:
                    allowance -= _MACRO_BUDGET - expander.budget
                if not expander.open_uses:
                    macros[name] = Macro(" ".join(each.text for each in tokens), directive.span.end)
        return macros

    # What follows overrides pcpp.

    def group_lines(self, text: str, path: str | None) -> Iterator[list[_Item]]:
        file = self._stack[-1].file
        assert file
        for part, line in zip(file.parts, _lines(file), strict=True):
            if isinstance(part, list):
                yield [line[0]._replace(lineno=self._order)]
                self._order += len(part)
                continue
            if group := self._unclosed.pop(part, None):
                self._close(group)
            yield list(line)  # pcpp empties the lines that it skips

    def expand_macros(self, items: list[_Item]) -> list[Token]:
        tokens = [
            Token(token.text, token.word, token.path, False, False, order)
            for item in items
            for order, token in enumerate(item.content, item.lineno)
        ]
        if len(self._stack) == 1:
            runs = (item.content for item in items)
            self.compiled.update(Span(r[0].word.span.start, r[-1].word.span.end) for r in runs)
        if len(self._stack) > 1 and tokens:
            span = self._stack[1].directive.span
            tokens = [
                each._replace(path=(TokenOrigin(None, span, OriginKind.UNEDITABLE),))
                for each in tokens
            ]
            self.expander.budget -= len(tokens)
            if self.expander.budget < 0:
                raise too_many_tokens(tokens[0].word)
        return self.expander.expand(tokens)

    def define(self, items: list[_Item] | str) -> None:
        if isinstance(items, str):
            return  # pcpp's own __DATE__ and the like, which GLSL lacks
        directive: Directive = items[0].content
        name, switch = _macro_name(directive), None
        if (own := self.macro_table.switches.get(name)) and own.directive is directive:
            switch = self._choices.get(SWITCH + name)
        if switch:
            directive = split_file(Source(switch, f"<switch {name}>")).directives[0]
        if name in self._definitions:
            self._unstable.add(name)
        self.macro_names.add(name)
        if directive.name == "define":
            self._definitions[name] = Definition.of(directive)

    def undef(self, items: list[_Item]) -> None:
        name = _macro_name(items[0].content)
        if self._definitions.pop(name, None):
            self._unstable.add(name)

    def evalexpr(self, items: list[_Item]) -> tuple[bool, None]:
        directive: Directive = items[0].content
        names = self.macro_table.with_expansions(word.text for word in directive.arguments)
        self.tested |= (names & self.macro_table.tested) - self._fixed.keys()
        holds = self._holds(directive)
        self.outcomes.add((directive, holds))
        file = self._stack[-1].file
        assert file
        branch = branches_of(file)[directive]
        group = branch.group
        is_open = self._flags is not None and self.macro_table.is_open(directive, self._flags)
        if is_open and group.end not in self._unclosed:
            self._open(branch)
        if holds and group.end in self._unclosed:
            self._unclosed[group.end].taken = branch
        return holds, None

    def include(self, items: list[_Item], line: list[_Item]) -> Iterator[Token]:
        directive: Directive = items[0].content
        self._include_count += 1
        if len(self._stack) > MAX_INCLUDE_DEPTH:
            raise directive.error(f"includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}")
        if self._include_count > MAX_INCLUDES:
            raise directive.error(f"there are more includes than the limit of {MAX_INCLUDES}")
        file = self.macro_table.includes.file(directive)
        path = str(Path(file.source.name).resolve())
        inclusion = Inclusion(directive, None if path in self.include_once else file, [])
        self._stack[-1].inclusions.append(inclusion)
        if inclusion.file:
            self._stack.append(inclusion)
            yield from self.parsegen("", path, path)
            self._stack.pop()

    def on_directive_unknown(self, name: _Item, items: list[_Item], *_: object) -> bool:
        directive: Directive = name.content
        words = [word.text for word in directive.arguments]
        if directive.name == "error":
            self.has_stopped = True
            raise directive.error(
                f"the shader stops itself: {quoted(directive.source[directive.span])}"
            )
        if directive.name == "extension":
            self.extensions.update(words[:1] if words[-1:] != ["disable"] else [])
        elif directive.name not in _PASSIVE:
            hint = did_you_mean(directive.name, _DIRECTIVES + _PASSIVE)
            raise directive.error(f"unknown directive {quoted(directive.name)}{hint}")
        return True

    def on_error(self, directive: Directive, line: int, message: str) -> None:
        """Only unbalanced conditionals are left for pcpp to find."""
        missing = "#endif" if directive.name.startswith("if") else "#if"
        raise directive.error(f"this #{directive.name} has no {missing}")

    # Conditions

    def _holds(self, directive: Directive) -> bool:
        if directive.name in ("ifdef", "ifndef"):
            return self._is_defined(_macro_name(directive)) == (directive.name == "ifdef")
        tokens = self._resolve_defined(_tokens(directive.arguments), directive)
        uses = len(self.expander.open_uses)
        tokens = self._resolve_defined(self.expander.expand(tokens), directive)
        del self.expander.open_uses[uses:]
        return evaluate(self.evaluator, tokens, directive)

    def _is_defined(self, name: str) -> bool:
        return name in self._definitions or name == "__LINE__"

    def _resolve_defined(self, tokens: list[Token], directive: Directive) -> list[Token]:
        output, at = [], 0
        while at < len(tokens):
            token, length = tokens[at], 1
            if token.text == "defined":
                texts = [each.text for each in tokens[at + 1 : at + 4]]
                length = 4 if texts[::2] == ["(", ")"] else 2
                if not texts or (name := tokens[at + length // 2]).word.kind != "name":
                    raise directive.error("expected a macro's name after 'defined'")
                token = token._replace(text=str(int(self._is_defined(name.text))))
            output.append(token)
            at += length
        return output

    # Open groups

    def _open(self, first: Branch) -> None:
        """Whatever any of its branches defines is open from here on."""
        group = first.group
        branches = [b for b in group.branches[group.branches.index(first) :] if not b.is_dead]
        self._unclosed[group.end] = OpenGroup(branches, self._order)
        for part in (part for branch in branches for part in self._parts(branch)):
            if isinstance(part, Directive) and part.name in ("define", "undef") and part.arguments:
                name = part.arguments[0].text
                definitions = self.macro_table.definitions
                is_whole = all(keeps_arguments_whole(d, definitions) for d in definitions[name])
                self.open_macros.setdefault(name, not is_whole)
                self.macro_names.add(name)

    def _close(self, group: OpenGroup) -> None:
        last = group.branches[-1]
        if group.taken is None and last.directive.name == "else":
            group.taken = last
        group.end = self._order
        group.inactive = [self._parts(each) for each in group.branches if each is not group.taken]
        self.open_groups.append(group)

    def _parts(self, branch: Branch) -> list[Part]:
        """An `#include` that is left among them names a file that was not found."""
        parts, seen = [], {branch.group.file}
        pending = list(live_parts(branch.group.file, branch.start, branch.end))[::-1]
        while pending:
            part = pending.pop()
            file = isinstance(part, Directive) and self.macro_table.includes.found.get(part)
            if not file:
                parts.append(part)
            elif file not in seen:
                seen.add(file)
                pending += list(live_parts(file))[::-1]
        return parts


@lru_cache(maxsize=16)
def _lines(file: LexedFile) -> list[list[_Item]]:
    lines = []
    for part in file.parts:
        if isinstance(part, list):
            lines.append([_Item("", _tokens(part))])
        else:
            # As `#if`, every test comes to `evalexpr`. Of the arguments, pcpp needs only `once`.
            name = "if" if part.name in ("ifdef", "ifndef") else part.name
            is_once = [word.text for word in part.arguments] == ["once"]
            lines.append([_Item("#", part), _Item(name, part), _Item("once" * is_once, part)])
    return lines


def _tokens(words: list[Word]) -> list[Token]:
    return [Token(word.text, word, (TokenOrigin(None, word.span),)) for word in words]


@lru_cache(maxsize=256)
def _host_words(name: str, value: str) -> list[Word]:
    return split_words(value, f"<definition of {name}>")


def _macro_name(directive: Directive) -> str:
    if not directive.arguments or directive.arguments[0].kind != "name":
        raise directive.error(f"expected a macro's name after #{directive.name}")
    return directive.arguments[0].text
