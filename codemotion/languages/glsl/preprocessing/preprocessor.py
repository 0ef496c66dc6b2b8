"""Runs the preprocessor for one configuration, and notes what other macros could change.

pcpp evaluates the conditions. The rest is done here, because pcpp forgets where tokens came from.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from codemotion.languages.glsl.preprocessing.commented_switches import with_uncommented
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
)
from codemotion.languages.glsl.preprocessing.macro_table import MacroTable
from codemotion.languages.glsl.preprocessing.version_selection import Version, fixed_macros
from codemotion.languages.glsl.tree import (
    COMMON_FLAGS,
    SWITCH,
    UNCOMMENTED,
    Macro,
    Mention,
    MentionKind,
)
from codemotion.source import ShaderError, Source, Span, Stage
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

    branches: dict[Branch, list[Part]]  # with the included files put in
    start: int  # in the order of tokens
    end: int = 0
    taken: Branch | None = None

    @property
    def inactive(self) -> list[list[Part]]:
        return [parts for branch, parts in self.branches.items() if branch is not self.taken]


class Preprocessor:
    def __init__(
        self,
        macro_table: MacroTable,
        stage: Stage,
        version: Version,
        choices: Mapping[str, str | None],
        flags: Collection[str] | None = None,
    ) -> None:
        """`choices` are the host's macros and the user's edits of switches.

        `flags` are the macros that are enumerated. Given those, it notes what the others decide.
        """
        self.macro_table, self._choices, self.flags = macro_table, choices, flags
        self._fixed = {
            **macro_table.fixed_by_host,
            **fixed_macros(version, stage, macro_table.stage_macros),
        }
        host = {**macro_table.given, **choices, **self._fixed}
        self._definitions = {
            name: Definition(_host_words(name, value))
            for name, value in host.items()
            if value is not None and not name.startswith(SWITCH)
        }
        self._unstable: set[str] = set()
        self._includers: list[Directive] = []  # the `#include`s being followed, outermost first
        self._included_once: set[LexedFile] = set()
        self._include_count = self._order = 0
        self._unclosed: dict[Directive | None, OpenGroup] = {}  # by their `#endif`
        self.open_macros: dict[str, bool] = {}  # as `Expander` takes them
        if flags is not None:
            names = {*macro_table.adjustable, "__VERSION__"}
            self.open_macros = dict.fromkeys(names, True)
        self.expander = Expander(macro_table.main, self._definitions, self.open_macros)
        self.inclusions: list[Inclusion] = []
        self.extensions: set[str] = set()
        self.outcomes: set[tuple[Directive, bool]] = set()
        self.has_stopped = False  # at an `#error`
        self.open_groups: list[OpenGroup] = []
        self.tested: set[str] = set()  # of the macros that the host or a user decides
        self.macro_names = set(macro_table.given).difference(flags or ())
        self.macro_names.update(macro_table.fixed_by_host)
        self.compiled: set[Span] = set()
        self.mentions: list[Mention] = []
        self._has_code = False
        self._swapped_in: set[str] = set()  # the macro that a user has uncommented

    def run(self) -> list[Token]:
        return list(self._follow(self.macro_table.main, self.inclusions))

    def stable_macros(self) -> dict[str, Macro]:
        """Call it after `run`."""
        macros, allowance, main = {}, MAX_TOKENS, self.macro_table.main
        for name, definition in self._definitions.items():
            directive = definition.directive
            if not directive or directive.source is not main.source or allowance < 0:
                continue
            if definition.parameters is None and name not in self._unstable:
                expander = Expander(main, self._definitions, self.open_macros)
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

    def stable_definitions(self) -> dict[str, Span]:
        """Call it after `run`."""
        return {
            name: each.directive.span
            for name, each in self._definitions.items()
            if each.directive and each.directive.source is self.macro_table.main.source
            if name not in self._unstable and name not in self.open_macros
        }

    def _follow(self, file: LexedFile, inclusions: list[Inclusion]) -> Iterator[Token]:
        """Text is expanded only when a macro changes, so arguments may span conditionals."""
        uncommented = self._choices.get(UNCOMMENTED)
        edited = with_uncommented(file, uncommented) if uncommented else file
        branches, decided = branches_of(edited), set()
        ends = {branch.group.end for branch in branches.values()}
        text: list[Token] = []
        skipped_until = 0
        for at, part in enumerate(edited.parts):
            if isinstance(part, list):
                text += self._numbered(part) if at >= skipped_until else ()
                self._order += len(part)
            elif at < skipped_until:
                continue
            elif branch := branches.get(part):
                self._note_trailing_text(part)
                if branch.group not in decided and self._is_taken(branch):
                    decided.add(branch.group)
                else:
                    skipped_until = branch.end
            elif part in ends:
                self._note_trailing_text(part)
                self._close(part)
            elif part.name in ("define", "undef", "include"):
                yield from self._expanded(text)
                text = []
                if part.name == "include":
                    yield from self._include(part, inclusions)
                else:
                    self._change_macro(part)
            else:
                self._other_directive(part, file)
        yield from self._expanded(text)
        for directive, branch in branches.items():
            if not branch.group.end:
                raise directive.error(f"this #{directive.name} has no #endif")

    def _note_trailing_text(self, directive: Directive) -> None:
        if directive.name in ("else", "endif") and directive.arguments:
            self._mention(MentionKind.TEXT_AFTER_DIRECTIVE, directive.name, directive)

    def _numbered(self, words: list[Word]) -> Iterator[Token]:
        self._has_code = True
        if not self._includers:
            self.compiled.add(Span(words[0].span.start, words[-1].span.end))
        for order, word in enumerate(words, self._order):
            if self._includers:
                origin = TokenOrigin(None, self._includers[0].span, OriginKind.UNEDITABLE)
            else:
                origin = TokenOrigin(None, word.span)
            yield Token(word.text, word, (origin,), False, False, order)

    def _expanded(self, text: list[Token]) -> list[Token]:
        if self._includers and text:
            self.expander.spend(len(text), text[0].word)
        return self.expander.expand(text)

    def _change_macro(self, directive: Directive) -> None:
        name, written = _macro_name(directive), directive
        if name in self._definitions or directive.name == "undef":
            self._unstable.add(name)
        if directive.name == "undef":
            self._definitions.pop(name, None)
            self._swapped_in.discard(name)
            return
        if directive.spelling == self._choices.get(UNCOMMENTED):
            self._swapped_in.add(name)  # the user comments out the definition that it replaces
            self._definitions.pop(name, None)
        elif name in self._swapped_in:
            return
        switch, edited = self.macro_table.switches.get(name), self._choices.get(SWITCH + name)
        if switch and switch.directive is directive and edited:
            directive = split_file(Source(edited, f"<switch {name}>")).directives[0]
        self.macro_names.add(name)
        if directive.name == "define":
            new = Definition.of(directive)
            if fault := self._fault_of(name, new):
                self._mention(fault, name, written)
            self._definitions[name] = new

    def _fault_of(self, name: str, new: Definition) -> MentionKind | None:
        """What compilers have against a `#define` that some drivers take."""
        if name.startswith("GL_"):
            return MentionKind.RESERVED_MACRO
        if new.parameters and len(set(new.parameters)) < len(new.parameters):
            return MentionKind.REPEATED_MACRO_PARAMETER
        old = self._definitions.get(name)
        # We give a host's flag the value 1, where it may well be empty.
        if not old or old.is_like(new) or not (old.directive or new.body):
            return None
        # Switches that exclude each other often define the same macros.
        given = self.macro_table.given
        chosen = {key for key, value in self._choices.items() if value != given.get(key)}
        is_certain = old.directive and chosen <= COMMON_FLAGS
        return MentionKind.REDEFINED_MACRO if is_certain else MentionKind.MAYBE_REDEFINED_MACRO

    def _mention(self, kind: MentionKind, name: str, directive: Directive) -> None:
        self.mentions.append(Mention(kind, name, next(iter(self._includers), directive).span))

    def _include(self, directive: Directive, inclusions: list[Inclusion]) -> Iterator[Token]:
        self._include_count += 1
        if len(self._includers) >= MAX_INCLUDE_DEPTH:
            raise directive.error(f"includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}")
        if self._include_count > MAX_INCLUDES:
            raise directive.error(f"there are more includes than the limit of {MAX_INCLUDES}")
        file = self.macro_table.includes.file(directive)
        inclusion = Inclusion(directive, None if file in self._included_once else file, [])
        inclusions.append(inclusion)
        if inclusion.file:
            self._includers.append(directive)
            yield from self._follow(file, inclusion.inclusions)
            self._includers.pop()

    def _other_directive(self, directive: Directive, file: LexedFile) -> None:
        name, words = directive.name, [word.text for word in directive.arguments]
        if name in ("elif", "else", "endif"):
            raise directive.error(f"this #{name} has no #if")
        if name == "error":
            self.has_stopped = True
            text = directive.source[directive.span]
            raise directive.error(f"the shader stops itself: {quoted(text)}")
        # RetroArch looks for the version anywhere in the file.
        is_version = name == "version" and not self.macro_table.is_sectioned
        if (name == "extension" and self._has_code) or (is_version and directive != file.parts[0]):
            self._mention(MentionKind.LATE_DIRECTIVE, name, directive)
        if name == "extension":
            self.extensions.update(words[:1] if words[-1:] != ["disable"] else [])
        elif name == "pragma" and words == ["once"] and self._includers:
            self._included_once.add(file)
        elif name not in _PASSIVE:
            hint = did_you_mean(name, _DIRECTIVES + _PASSIVE)
            raise directive.error(f"unknown directive {quoted(name)}{hint}")

    # Conditions

    def _is_taken(self, branch: Branch) -> bool:
        """No earlier branch of its group was."""
        directive, end, holds = branch.directive, branch.group.end, True
        if directive.name != "else":
            names = self.macro_table.with_expansions(word.text for word in directive.arguments)
            self.tested.update((names & self.macro_table.tested) - self._fixed.keys())
            holds = self._holds(directive)
            self.outcomes.add((directive, holds))
            is_open = self.flags is not None and self.macro_table.is_open(directive, self.flags)
            if is_open and end not in self._unclosed:
                self._open(branch)
        if holds and end in self._unclosed:
            self._unclosed[end].taken = branch
        return holds

    def _holds(self, directive: Directive) -> bool:
        if directive.name in ("ifdef", "ifndef"):
            return self._is_defined(_macro_name(directive)) == (directive.name == "ifdef")
        tokens = self._resolve_defined(_tokens(directive.arguments), directive)
        uses = len(self.expander.open_uses)
        tokens = self._resolve_defined(self.expander.expand(tokens), directive)
        del self.expander.open_uses[uses:]
        return evaluate(tokens, directive)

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
        rest = group.branches[group.branches.index(first) :]
        branches = {branch: self._parts(branch) for branch in rest if not branch.is_dead}
        self._unclosed[group.end] = OpenGroup(branches, self._order)
        for part in chain.from_iterable(branches.values()):
            if isinstance(part, Directive) and part.name in ("define", "undef") and part.arguments:
                name = part.arguments[0].text
                definitions = self.macro_table.definitions
                is_whole = all(keeps_arguments_whole(d, definitions) for d in definitions[name])
                self.open_macros.setdefault(name, not is_whole)
                self.macro_names.add(name)

    def _close(self, endif: Directive) -> None:
        if group := self._unclosed.pop(endif, None):
            group.end = self._order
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


def _tokens(words: list[Word]) -> list[Token]:
    return [Token(word.text, word, (TokenOrigin(None, word.span),)) for word in words]


@lru_cache(maxsize=256)
def _host_words(name: str, value: str) -> list[Word]:
    return split_words(value, f"<definition of {name}>")


def _macro_name(directive: Directive) -> str:
    if not directive.arguments or directive.arguments[0].kind != "name":
        raise directive.error(f"expected a macro's name after #{directive.name}")
    return directive.arguments[0].text
