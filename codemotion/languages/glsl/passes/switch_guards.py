"""Edits a file's switches as a user would, and writes the lines that stop any edit but some.

The guards go at the end of the file, so that they see a definition wherever it is made.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from codemotion.languages.glsl.passes.pass_shader import compiles
from codemotion.languages.glsl.preprocessing.lexer import (
    Directive,
    Word,
    integer_value,
    split_file,
    split_words,
)
from codemotion.languages.glsl.preprocessing.macro_table import MacroTable
from codemotion.languages.glsl.preprocessing.preprocessor import Preprocessor
from codemotion.languages.glsl.preprocessing.version_selection import versions_of
from codemotion.languages.glsl.program import Preprocessing
from codemotion.languages.glsl.reading.language_detection import is_sectioned
from codemotion.languages.glsl.tree import COMMON_FLAGS, HIGH_PRECISION
from codemotion.languages.language import Dialect, MacroValue
from codemotion.source import Edit, ShaderError, Source, Span, Stage, apply_edits

_HEADING = "// The work that codemotion moved is right only with these values of the switches."
_ADVICE = "Change {} in the original shader, and run codemotion again."
_DEFINEDNESS = re.compile(r"defined (?:\( )?\w+")


class _FinalMacros(Preprocessor):
    def values(self) -> dict[str, str]:
        """As they stand at the end of the file."""
        self.run()
        directives = {name: each.directive for name, each in self._definitions.items()}
        return {name: _spelled(each.arguments[1:]) for name, each in directives.items() if each}


class GlslMacros:
    def __init__(self, source: Source, stage: Stage, preprocessing: Preprocessing) -> None:
        self._source, self._stage, self._preprocessing = source, stage, preprocessing
        self._table = table = MacroTable(split_file(source), preprocessing, is_sectioned(source))
        self._directives = [each for each in table.parts if isinstance(each, Directive)]
        conditions = (each.spelling for each in self._directives if each.name in ("if", "elif"))
        compared = re.findall(r"\b[A-Za-z_]\w*", _DEFINEDNESS.sub("", " ".join(conditions)))
        self._in_conditions = table.with_expansions(compared)

    @property
    def names(self) -> set[str]:
        """All that a macro of the host's could replace, in the file and in those it includes."""
        return self._table.tested | self._table.in_code | self._in_conditions

    @property
    def stop(self) -> ShaderError | None:
        """The `#error` at which it ends in every version, if it does."""
        errors: list[ShaderError] = []
        for _, preprocessor in self._preprocessors(self._stage):
            try:
                preprocessor.run()
            except ShaderError as error:
                errors.append(error)
            if not preprocessor.has_stopped:
                return None
        return errors[0]

    @cached_property
    def edits(self) -> dict[str, list[MacroValue]]:
        """The other values that are worth trying, for each switch. The file's own come first."""
        names = sorted(self._table.tested - COMMON_FLAGS)
        found = {name: self._other_values(name) for name in names}
        order = sorted(names, key=lambda name: (not self._stated(name), len(found[name])))
        return {name: found[name] for name in order}

    def compiles(self, dialect: Dialect) -> bool:
        return compiles(self._source, self._stage, self._preprocessing, dialect)

    def edited(self, values: Mapping[str, MacroValue]) -> Source:
        """With these values in the place of the switches' own."""
        source, edits, added = self._source, list[Edit](), ""
        for name, value in values.items():
            line = "" if value is None else f"#define {name}{value}"
            own = (each for each in self._changes(name, "define") if each.source == source)
            edits += (Edit(each.span, line) for each in own)
            removals = (each for each in self._changes(name, "undef") if each.source == source)
            edits += (Edit(each.span, "") for each in removals)
            added += f"\n{line}\n" * self._can_be_added(name)
        first = self._table.main.directives[:1]
        bom = len(source.text) - len(source.text.lstrip("\ufeff"))
        start = first[0].span.end if first and first[0].name == "version" else bom
        return Source(
            apply_edits(source.text, [Edit(Span(start, start), added), *edits]), source.name
        )

    def guarded(
        self, original: "GlslMacros", allowed: Mapping[str, Sequence[MacroValue]]
    ) -> Source | None:
        """`allowed` are those of the original's `edits` that may be made. None if it cannot be."""
        source, blocks = self._source, []
        for name, values in allowed.items():
            if original._is_free(name, values):
                continue
            if self._changes(name, "undef") or not (cases := self._cases(name)):
                return None
            for condition, usual in cases.items():
                lines = original._guard(name, usual, values)
                blocks.append([f"#if {condition}", *lines, "#endif"] if condition else lines)
        newline, text = source.newline_at(0), source.text.rstrip("\0")
        new = [each for each in map(newline.join, blocks) if each not in text]
        lines = ["", "", *[_HEADING] * (_HEADING not in text), *new, ""] if new else []
        return Source(text + newline.join(lines), source.name) if new else source

    @cached_property
    def _final(self) -> list[tuple[Stage, bool, dict[str, str]]]:
        """The macros in each stage and version, with whether that is one of OpenGL ES."""
        found = []
        for stage in Stage if self._table.stage_macros else [self._stage]:
            for is_es, preprocessor in self._preprocessors(stage):
                with suppress(ShaderError):
                    found.append((stage, is_es, preprocessor.values()))
        return found

    def _preprocessors(self, stage: Stage) -> Iterator[tuple[bool, _FinalMacros]]:
        for version in versions_of(self._table.includes.files, self._table.is_sectioned):
            for highp in ("1", None) if version[:2] == (100, True) else ("1",):
                macros = {"PARAMETER_UNIFORM": "1", HIGH_PRECISION: highp}
                yield version.es, _FinalMacros(self._table, stage, version, macros)

    def _usual(self, name: str) -> set[MacroValue]:
        return {values.get(name) for _, _, values in self._final}

    def _cases(self, name: str) -> dict[str, MacroValue]:
        """Its value, by a condition on the stage and on ES. Empty if that does not settle it."""
        for by_stage, by_es in ((False, False), (True, False), (False, True), (True, True)):
            found: dict[str, set[MacroValue]] = defaultdict(set)
            for stage, is_es, values in self._final:
                macros = (n for n, each in self._table.stage_macros.items() if each is stage)
                tests = [f"defined({macro})" for macro in macros][:1] * by_stage
                tests += [f"{'!' * (not is_es)}defined(GL_ES)"] * by_es
                found[" && ".join(tests)].add(values.get(name))
            if all(len(each) == 1 for each in found.values()):
                return {condition: each.pop() for condition, each in found.items()}
        return {}

    def _changes(self, name: str, kind: str) -> list[Directive]:
        named = (d for d in self._directives if d.arguments and d.arguments[0].text == name)
        return [each for each in named if each.name == kind]

    def _stated(self, name: str) -> list[str]:
        """Its values anywhere in the text, comments included."""
        found = []
        for rest in re.findall(rf"#[ \t]*define[ \t]+{name}\b([^\r\n]*)", self._source.text):
            with suppress(ShaderError):  # a comment may hold anything
                found.append(_spelled(split_words(name + rest.split("*/")[0], name)[1:]))
        return found

    def _value_matters(self, name: str) -> bool:
        return name in self._table.in_code or name in self._in_conditions

    def _can_be_added(self, name: str) -> bool:
        """Whether a user may define it where it is undefined, as by uncommenting a line."""
        has_spare = len(self._stated(name)) > len(self._changes(name, "define"))
        return None in (usual := self._usual(name)) and (has_spare or usual == {None})

    def _is_included(self, name: str) -> bool:
        return any(each.source != self._source for each in self._changes(name, "define"))

    def _other_values(self, name: str) -> list[MacroValue]:
        if self._is_included(name):
            return []
        usual = self._usual(name) - {None}
        if not self._value_matters(name):
            can_be_removed = bool(usual or self._changes(name, "undef"))
            return [*[None] * can_be_removed, *[" 1"] * self._can_be_added(name)]
        values: list[MacroValue] = [*self._stated(name)]
        for each in filter(None, self._table.values_to_try(name)):
            is_removed = each.startswith("#undef")
            values.append(None if is_removed else " " + each.removeprefix(f"#define {name} "))
        if name not in self._table.flags:  # a guard can tell only whole numbers apart
            are_whole = all(map(_is_whole, usual))
            values = [each for each in values if each is None or (are_whole and _is_whole(each))]
        return [each for each in dict.fromkeys(values) if each not in (usual or {None})]

    def _is_free(self, name: str, allowed: Sequence[MacroValue]) -> bool:
        """Whether all its edits are allowed, and stand for any other.

        Code may single out any number, so numbers are held to the values that were tried.
        """
        if self._is_included(name) or len(allowed) < len(self.edits[name]):
            return False
        return name in self._table.flags or not self._value_matters(name)

    def _guard(self, name: str, usual: MacroValue, allowed: Sequence[MacroValue]) -> list[str]:
        def stop(test: str) -> list[str]:
            return [test, f"#error {_ADVICE.format(name)}", "#endif"]

        if not self._value_matters(name):
            return stop(f"#ifdef {name}" if usual is None else f"#ifndef {name}")
        if name in self._table.flags:  # a test of its value would make it an open macro
            return stop(f"#if {'!' * bool(integer_value((usual or '').strip()))}{name}")
        numbers = [each for each in (usual, *allowed) if _is_whole(each)]
        if usual is None and not numbers:
            return stop(f"#ifdef {name}")
        if usual is None or _is_whole(usual):
            lines = stop(
                "#if " + " && ".join(f"{name} !={each}" for each in dict.fromkeys(numbers))
            )
        else:  # a condition takes only whole numbers, but two unequal definitions are an error
            lines = [f"#define {name}{usual} // Not to be edited. {_ADVICE.format(name)}"]
        if usual is None or None in allowed:
            return [f"#ifdef {name}", *lines, "#endif"]
        return [*stop(f"#ifndef {name}"), *lines]


def _spelled(words: Sequence[Word]) -> str:
    return "".join(" " * word.follows_blank + word.text for word in words)


def _is_whole(value: MacroValue) -> bool:
    return value is not None and integer_value(value.strip()) is not None
