"""Classifies a shader's macros as switches, flags, open macros and constants, from its text."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise

from codemotion.languages.glsl.preprocessing.commented_switches import (
    CommentedSwitch,
    commented_switches,
)
from codemotion.languages.glsl.preprocessing.if_groups import CONDITIONALS, branches_of, live_parts
from codemotion.languages.glsl.preprocessing.includes import Includes
from codemotion.languages.glsl.preprocessing.lexer import (
    Directive,
    LexedFile,
    Word,
    integer_value,
)
from codemotion.languages.glsl.preprocessing.macro_expansion import Definition
from codemotion.languages.glsl.preprocessing.version_selection import FIXED_MACROS, NEWEST_VERSION
from codemotion.languages.glsl.program import Preprocessing
from codemotion.languages.glsl.reading.language_detection import stage_macros
from codemotion.languages.glsl.tree import COMMON_FLAGS, SWITCH
from codemotion.source import ShaderError

_MOST_FLAGS = 2  # beyond the routine ones. Each doubles the work, so with more, all are open.
_LOGIC = {"&&", "||", "!", "(", ")", "defined"}
_ALL_BITS = 0xFFFF


class MacroTable:
    def __init__(self, main: LexedFile, preprocessing: Preprocessing, is_sectioned: bool) -> None:
        self.main, self.is_sectioned = main, is_sectioned
        self.stage_macros = stage_macros(main.source)
        self.holes = preprocessing.holes
        self.includes = Includes(main, preprocessing)
        self.given = dict(preprocessing.defines)
        self.definitions: dict[str, list[Definition]] = defaultdict(list)  # in any branch
        self._changes: dict[str, list[Directive]] = defaultdict(list)  # `#define` and `#undef`
        self._tests: dict[str, list[Directive]] = defaultdict(list)
        self.parts = [part for file in self.includes.files for part in live_parts(file)]
        code: set[str] = set()
        for part in self.parts:
            if isinstance(part, Directive):
                self._note(part)
            else:
                code.update(_names(part))
        self._commented: dict[str, list[CommentedSwitch]] = defaultdict(list)
        for switch in (each for file in self.includes.files for each in commented_switches(file)):
            self._commented[switch.name].append(switch)
        self._note_spare_definitions()
        always = dict(preprocessing.always_defined)
        # One that the file changes may do so in a branch that is not analysed.
        self.fixed_by_host = {n: v for n, v in always.items() if n not in self._changes}
        self.given = {n: v for n, v in (self.given | always).items() if n not in self.fixed_by_host}
        self.in_code = self.with_expansions(code)
        # If so, an edit that adds a line changes what the shader computes.
        self.uses_line_numbers = "__LINE__" in self.in_code | self.with_expansions(self._tests)
        guards = filter(None, map(_include_guard, self.includes.files))
        settled = {*FIXED_MACROS, *(name for name in guards if name not in self.in_code)}
        settled |= self.stage_macros.keys()
        self.tested = self.with_expansions(self._tests) - settled - self.fixed_by_host.keys()
        self.tested |= set(filter(self._has_spare, self._commented.keys() & self.in_code)) - settled
        # In a file with both stages, one of them alone may then see another value.
        self._resettable = set(filter(self._may_be_reset, self._commented))
        self._in_bodies = self.with_expansions(
            name for each in self._tests for name in self._bodies(each)
        )
        self.switches = {name: d for name in sorted(self.tested) if (d := self._switch(name))}
        self.open_tests: set[str] = set()  # further ones, by their spelling
        self.adjustable = self.tested | self.given.keys()  # by the host, or by a user's edit
        self.left_to_host = self.adjustable - self.switches.keys()
        flags = [name for name in sorted(self.tested - COMMON_FLAGS) if self._is_flag(name)]
        self.flags = COMMON_FLAGS.union(flags if len(flags) <= _MOST_FLAGS else ())

    def _note(self, directive: Directive) -> None:
        if directive.name in CONDITIONALS:
            for name in dict.fromkeys(_names(directive.arguments)):
                self._tests[name].append(directive)
        elif directive.name in ("define", "undef") and directive.arguments:
            name = directive.arguments[0].text
            self._changes[name].append(directive)
            if directive.name == "define":
                with suppress(ShaderError):  # an error only if its branch is taken
                    self.definitions[name].append(Definition.of(directive))

    def _note_spare_definitions(self) -> None:
        """What a definition in a comment names must still be there when a user swaps it in."""
        for name, switches in self._commented.items():
            for switch in (each for each in switches if each.directive.name == "define"):
                with suppress(ShaderError):  # a comment may hold anything
                    spare = Definition.of(switch.directive)
                    names_code = not self.main.names.isdisjoint(_names(spare.body))
                    if self._takes_over(switch) or (name in self._changes and names_code):
                        self.definitions[name].append(spare)

    def _takes_over(self, switch: CommentedSwitch) -> bool:
        """Whether uncommenting the `#define` could change what its name means, even a uniform's."""
        if switch.is_prose:
            return False
        if switch.name in self._changes:
            return True
        if switch.takes_arguments and switch.name not in self._called:
            return False
        return not switch.precedes_declaration

    @cached_property
    def _called(self) -> set[str]:
        """The names before a parenthesis, or at the end of a macro, in code and in spare macros."""
        spares = (each.directive for switches in self._commented.values() for each in switches)
        parts = (*self.parts, *spares)
        lines = (p.arguments[1:] if isinstance(p, Directive) else p for p in parts)
        pairs = (pair for line in lines for pair in pairwise([*(w.text for w in line), "("]))
        return {name for name, after in pairs if after == "("}

    def _has_spare(self, name: str) -> bool:
        """Prose that gives a macro another value invites an edit as much as a spare line does."""
        return name in self._changes or name in self.definitions

    def _may_be_reset(self, name: str) -> bool:
        """By a late `#undef`. For a common flag a late `#define` counts, as it does for others."""
        is_common = name in COMMON_FLAGS and name not in self.fixed_by_host
        return any(
            (is_common or each.directive.name == "undef") and not self._is_early(each)
            for each in self._commented[name]
            if not each.is_prose
        )

    def _is_early(self, switch: CommentedSwitch) -> bool:
        return switch.file is self.main and self._precedes_all_uses(switch.name, switch.offset)

    def switches_to_uncomment(self) -> list[str]:
        """The spellings of those that could change the code."""
        names = sorted(self._commented.keys() & (self.tested | self.with_expansions(self._tests)))
        switches = (each for name in names for each in self._commented[name] if not each.is_prose)
        return list(dict.fromkeys(each.directive.spelling for each in switches))

    def _bodies(self, name: str) -> Iterator[str]:
        for each in self.definitions.get(name, ()):
            yield from (word for word in _names(each.body) if word not in (each.parameters or ()))

    def with_expansions(self, names: Iterable[str]) -> set[str]:
        """The names, and all that they could expand to."""
        found = set(names)
        pending = list(found)
        while pending:
            fresh = set(self._bodies(pending.pop())) - found
            found |= fresh
            pending += fresh
        return found

    def definitions_behind(self, names: Iterable[str]) -> list[Definition]:
        """Those of the names, and of all that they could expand to."""
        return [d for name in self.with_expansions(names) for d in self.definitions.get(name, ())]

    def _switch(self, name: str) -> Definition | None:
        """The definition that a user would edit. A default under `#ifndef` is not a switch."""
        for definition in self.definitions.get(name, ()):
            directive = definition.directive
            is_live = directive in self._changes.get(name, ())
            if directive and is_live and definition.parameters is None and name not in COMMON_FLAGS:
                is_default = any(
                    test.source is directive.source and test.span.start < directive.span.start
                    for test in self._tests.get(name, [])[:1]
                )
                return None if is_default else definition
        return None

    def _is_flag(self, name: str) -> bool:
        if name in self.in_code or name in self._in_bodies or name in self._resettable:
            return False
        kinds = {kind for test in self._tests.get(name, ()) for kind in _kinds_of_test(name, test)}
        if name not in self.switches:
            are_early = map(self._is_early, self._commented.get(name, ()))
            return name not in self._changes and all(are_early) and kinds == {"defined"}
        directive, *others = self._changes[name]
        if others or directive.source is not self.main.source:
            return False
        is_number = integer_value(_spelled(self.switches[name].body)) is not None
        is_plain = kinds == {"defined"} or (kinds == {"truth"} and is_number)
        return is_plain and self._precedes_all_uses(name, directive.span.start)

    def _precedes_all_uses(self, name: str, offset: int) -> bool:
        """Whether a `#define` there holds for every test, and for code that a rewrite adds."""
        depth = 0
        for part in self.main.parts:
            if isinstance(part, Directive):
                if part.span.start >= offset:
                    break
                if part.name == "include" or part in self._tests[name]:
                    return False
                depth += part.name.startswith("if") - (part.name == "endif")
            elif any(word.text == "main" and word.span.start < offset for word in part):
                return False
        return depth == 0

    def is_open(self, test: Directive, flags: Collection[str]) -> bool:
        """Whether the configurations that are enumerated leave this test undecided."""
        names = set(_names(test.arguments))
        if test.spelling in self.open_tests:
            return True
        if self._resettable and self.with_expansions(names) & self._resettable:
            return True
        if "__VERSION__" in names and any(n > NEWEST_VERSION for n in _numbers(test.arguments)):
            return True
        return any(name in self.tested and name not in flags for name in names)

    def key(self, name: str) -> str:
        """What stands for the macro in a `Configuration`."""
        return SWITCH + name if name in self.switches else name

    def values_to_try(self, name: str) -> list[str | None]:
        """The values of its key that are worth trying. A flag has two, the usual one included."""
        switch = self.switches.get(name)
        if switch is None:
            return [None, *(self._values(name) or [self.given.get(name, "1")])]
        own = _spelled(switch.body)
        kinds = {kind for test in self._tests.get(name, ()) for kind in _kinds_of_test(name, test)}
        if kinds == {"truth"} and name not in self.in_code:
            return [None, f"#define {name} {int(not integer_value(own))}"]
        edits = [f"#define {name} {value}" for value in self._values(name) if value != own]
        return [None, *[f"#undef {name}"] * ("defined" in kinds), *edits]

    def _values(self, name: str) -> list[str]:
        """Values to try: 3, 4 and 5 for `#if N > 4`, and one that differs from its default."""
        values: list[str] = []
        for test in self._tests.get(name, ()):
            if _kinds_of_test(name, test) != {"defined"}:
                known = self.with_expansions(_names(test.arguments)) - {name}
                bodies = (d.body for each in known for d in self.definitions.get(each, ()))
                numbers = {n for words in (test.arguments, *bodies) for n in _numbers(words)}
                near = {n + step for n in numbers or {0} for step in (-1, 0, 1) if n + step >= 0}
                has_bits = any(word.text == "&" for word in test.arguments)
                values += map(str, sorted(near | ({_ALL_BITS} if has_bits else set())))
        if name in self.in_code:
            defaults = (_spelled(each.body) for each in self.definitions.get(name, ()))
            usual = self.given.get(name) or next(defaults, None)
            values += [_changed(usual)] if usual else ["2.0", "2"]
        return list(dict.fromkeys(values))


def _names(words: Iterable[Word]) -> Iterator[str]:
    return (word.text for word in words if word.kind == "name" and word.text != "defined")


def _numbers(words: Iterable[Word]) -> Iterator[int]:
    return (number for word in words if (number := integer_value(word.text)) is not None)


def _spelled(words: list[Word]) -> str:
    return "".join(" " * word.follows_blank + word.text for word in words).strip()


def _changed(value: str) -> str:
    """A value of the same type: `vec2(0.5, 1.0)` becomes `vec2(3.5, 1.0)`."""
    if value in ("true", "false"):
        return "false" if value == "true" else "true"
    if value in ("lowp", "mediump", "highp"):
        return "mediump" if value == "highp" else "highp"
    return re.sub(r"(?<![\w.])(\d{1,9}\b|\d{0,9}(?=\.\d))", _next_number, value, count=1)


def _next_number(found: re.Match[str]) -> str:
    return str(int(found[0] or 0) + 3)  # neither 0, 1 nor 2, at which many formulas meet


def _kinds_of_test(name: str, test: Directive) -> set[str]:
    """`defined` for `#ifdef N`, `truth` for `#if N`, and `value` for `#if N > 4`."""
    if test.name in ("ifdef", "ifndef"):
        return {"defined"}
    is_logic = all(word.kind == "name" or word.text in _LOGIC for word in test.arguments)
    words = ["", *(word.text for word in test.arguments if word.text != "(")]
    return {
        "defined" if words[at - 1] == "defined" else "truth" if is_logic else "value"
        for at, word in enumerate(words)
        if word == name
    }


def _include_guard(file: LexedFile) -> str | None:
    first, second, *_ = [*file.parts, None, None]
    if not (isinstance(first, Directive) and isinstance(second, Directive) and first.arguments):
        return None
    name = first.arguments[0].text
    is_pair = (first.name, second.name) == ("ifndef", "define")
    if not is_pair or [word.text for word in second.arguments] not in ([name], [name, "1"]):
        return None
    end = branches_of(file)[first].end
    return name if 2 < end == len(file.parts) - 1 else None
