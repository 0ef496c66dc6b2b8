"""Preprocesses, parses and checks one stage of a file in one configuration."""

from collections.abc import Collection, Hashable, Mapping
from typing import NamedTuple

from codemotion.languages.glsl.open_macros.branch_coverage import Outcomes
from codemotion.languages.glsl.open_macros.dependent_code import open_text
from codemotion.languages.glsl.open_macros.unparsed_effects import nesting
from codemotion.languages.glsl.parsing.check_statements import UnitChecker
from codemotion.languages.glsl.parsing.editable_spans import KnownPlaces, PlaceFinder
from codemotion.languages.glsl.parsing.parser import Parser
from codemotion.languages.glsl.parsing.version_features import GlslDialect
from codemotion.languages.glsl.preprocessing.macro_expansion import Token
from codemotion.languages.glsl.preprocessing.macro_table import MacroTable
from codemotion.languages.glsl.preprocessing.preprocessor import Preprocessor
from codemotion.languages.glsl.preprocessing.version_selection import Version
from codemotion.languages.glsl.tree import Unit
from codemotion.source import ShaderError, Span, Stage
from codemotion.source.limits import MAX_TOKENS


class CompileResult(NamedTuple):
    result: Unit | ShaderError
    tested: set[str]
    outcomes: Outcomes
    is_ruled_out: bool = False  # by `#error` or a missing `main`, so no further macro would help


class UnitCompiler:
    """Configurations that give the same tokens and the same meaning share one `Unit`."""

    def __init__(self, macro_table: MacroTable, stage: Stage, parser: Parser | None = None) -> None:
        self.work = 0  # tokens, over all configurations
        self._macro_table, self._stage, self.parser = macro_table, stage, parser or Parser()
        self._for_analysis: dict[Hashable, Unit | ShaderError] = {}
        self._by_tokens: dict[Hashable, Unit | ShaderError] = {}
        self._places: dict[Hashable, KnownPlaces] = {}  # an open macro's body cannot be edited

    def compile(
        self,
        version: Version,
        choices: Mapping[str, str | None],
        flags: Collection[str] | None = None,
    ) -> CompileResult:
        """Without `flags`, open code is not marked, so the unit can be run but not optimized."""
        preprocessor = Preprocessor(self._macro_table, self._stage, version, choices, flags)
        seen = preprocessor.tested, preprocessor.outcomes  # filled as it runs
        try:
            tokens = preprocessor.run()
        except ShaderError as error:
            return CompileResult(error, *seen, preprocessor.has_stopped)
        finally:
            self.work += MAX_TOKENS - preprocessor.expander.budget
        self.work += len(tokens)
        extensions = frozenset(preprocessor.extensions)
        dialect = GlslDialect(self._stage, version.number, version.es, extensions)
        texts = tuple(token.text for token in tokens)
        meaning = dialect, texts, *preprocessor.mentions
        if flags is None:
            result = self._by_tokens.get(meaning) or self._check(tokens, dialect, preprocessor)
        else:
            result = self._analysed(tokens, meaning, dialect, preprocessor)
        self._by_tokens.setdefault(meaning, result)
        return CompileResult(result, *seen, "main" not in texts)

    def _analysed(
        self,
        tokens: list[Token],
        meaning: Hashable,
        dialect: GlslDialect,
        preprocessor: Preprocessor,
    ) -> Unit | ShaderError:
        key = (
            meaning,
            tuple(each.is_open for each in tokens),
            tuple(len(each.path) for each in tokens),
            tuple(origin.span for each in tokens for origin in each.path),
            tuple((group.taken, *group.branches) for group in preprocessor.open_groups),
            tuple(preprocessor.expander.open_uses),
        )
        is_new = key not in self._for_analysis
        if is_new:
            self._for_analysis[key] = self._check(tokens, dialect, preprocessor)
        if isinstance(unit := self._for_analysis[key], Unit):
            own = preprocessor.stable_macros()
            unit.macros = {n: m for n, m in own.items() if is_new or unit.macros.get(n) == m}
            places = preprocessor.stable_definitions().items()
            unit.definitions = {n: s for n, s in places if is_new or unit.definitions.get(n) == s}
            unit.macro_names |= preprocessor.macro_names
            unit.compiled |= preprocessor.compiled
        return unit

    def _check(
        self, tokens: list[Token], dialect: GlslDialect, preprocessor: Preprocessor
    ) -> Unit | ShaderError:
        main = self._macro_table.main
        if not tokens:
            return ShaderError.at("the shader has no 'void main()'", main.source, Span(0, 0))
        known = self._places.setdefault(frozenset(preprocessor.open_macros.items()), {})
        places = PlaceFinder(self._macro_table, tokens, preprocessor.expander, known)
        try:
            unit = UnitChecker(dialect, places).unit(self.parser.items(tokens, dialect, places))
            unit.mentions += tuple(preprocessor.mentions)
            if preprocessor.flags is not None:
                unit.open_text = open_text(unit, tokens, places.records, preprocessor)
                unit.global_words, unit.qualified = _global_words(tokens)
                unit.names_highp = _names_highp(tokens)
        except ShaderError as error:
            return error.with_traceback(None)  # which would keep every token alive
        except RecursionError:  # the limits fit Python's stack, unless the caller used it up
            return places.error("the shader nests too deeply", (0, 1))
        return unit


def _names_highp(tokens: list[Token]) -> bool:
    uses = (at for at, each in enumerate(tokens) if each.text == "highp" and not each.is_open)
    return any((tokens[at - 1].text, tokens[at + 1].text) != ("precision", "float") for at in uses)


def _global_words(tokens: list[Token]) -> tuple[frozenset[str], frozenset[str]]:
    """The words outside all brackets, and those that follow a precision qualifier."""
    words, qualified, depth, has_precision, is_default = set(), set(), 0, False, False
    for token in tokens:
        text = token.text
        depth += nesting(text)
        if depth:
            continue
        words.add(text)
        if text in (";", "}"):
            has_precision = is_default = False
        elif has_precision and (is_default or text not in ("float", "int")):
            qualified.add(text)
        has_precision |= text in ("lowp", "mediump", "highp")
        is_default |= text == "precision"
    return frozenset(words), frozenset(qualified)
