"""Finds what a compiler refuses in a shader that the reader accepts, and how certain that is."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from codemotion.languages.glsl.checking.expression_rules import expression_breaches
from codemotion.languages.glsl.checking.extension_directives import (
    directive_breaches,
    named_extensions,
)
from codemotion.languages.glsl.checking.name_rules import name_breaches
from codemotion.languages.glsl.checking.rules import Breach
from codemotion.languages.glsl.checking.statement_rules import statement_breaches
from codemotion.languages.glsl.checking.syntax_rules import syntax_breaches
from codemotion.languages.glsl.checking.variable_rules import variable_breaches
from codemotion.languages.glsl.linking.unit_pairs import UnitPair
from codemotion.languages.glsl.parsing.version_features import GlslDialect
from codemotion.languages.glsl.program import Build, GlslShader
from codemotion.languages.glsl.reading.language_detection import declared_version
from codemotion.languages.glsl.tree import Configuration, Unit
from codemotion.source import Diagnostic, Span, Stage

_Compiled = tuple[Sequence[GlslShader], Sequence[Unit]]  # a pair's stages, and each in one build


def compile_errors(
    program: GlslShader, judged: list[UnitPair], possible: list[UnitPair]
) -> Iterator[tuple[Diagnostic, Configuration]]:
    """Each fault of the `judged` pairs, once. `possible` are all that the target could compile.

    A fault is only a warning where the host need not meet it: in a version that the text does not
    state, if another version has no error, or with text that we made up for a macro or a hole.
    """
    stated = declared_version(program.source)

    def in_pair(pair: UnitPair, version: int = 0) -> list[Breach]:
        unit = pair.vertex if program.stage is Stage.VERTEX else pair.fragment
        own = pair.configuration
        return _breaches(program, unit, version or own.version, own.es) if unit else []

    tried = [(pair, pair.configuration.version) for pair in possible]
    if program.reader.may_be_120:
        tried += [(pair, 120) for pair, version in tried if version == 110]  # as the reader does
    failing = {
        version
        for pair, version in tried
        if not _has_made_up_text(program, pair.configuration)
        and any(each.rule.severity == "error" for each in in_pair(pair, version))
    }
    has_valid_version = any(version not in failing for _, version in tried)
    found: dict[tuple[Span, str], tuple[Diagnostic, Configuration]] = {}
    for pair in judged:
        own = pair.configuration
        is_avoidable = has_valid_version and not (stated and stated[0] == own.version)
        is_certain = not (is_avoidable or _has_made_up_text(program, own))
        for breach in in_pair(pair):
            is_error = is_certain and breach.rule.severity == "error"
            key = breach.span, breach.message
            if key not in found or (is_error and found[key][0].severity != "error"):
                make = Diagnostic.error if is_error else Diagnostic.warning
                found[key] = make(breach.message, program.source, breach.span), own
    return (found[key] for key in sorted(found))


def new_fault(original: _Compiled, rewritten: _Compiled, build: Build) -> str:
    """What a compiler that takes the original's stages would refuse in the rewrite's, if anything.

    A fault that only some compilers see is not new if either stage had it.
    """

    def found(stages: _Compiled, as_120: bool) -> Iterator[Breach]:
        for program, unit, configuration in zip(*stages, build, strict=True):
            assert configuration
            version, es = configuration[:2]
            is_newer = as_120 and version == 110 and program.reader.may_be_120
            yield from _breaches(program, unit, 120 if is_newer else version, es)

    for as_120 in (False, True):  # a host may compile a text with no version as 1.10 or as 1.20
        if new := list(found(rewritten, as_120)):
            known = [each.rule for each in found(original, as_120)]
            fresh = [each.message for each in new if each.rule not in known]
            if fresh and all(rule.severity == "warning" for rule in known):
                return fresh[0]
    return ""


@lru_cache(maxsize=64)
def _breaches(program: GlslShader, unit: Unit, version: int, es: bool) -> list[Breach]:
    dialect = GlslDialect(program.stage, version, es, named_extensions(program, es))
    every = (
        *directive_breaches(program),
        *name_breaches(unit, dialect),
        *syntax_breaches(unit),
        *variable_breaches(unit),
        *expression_breaches(unit),
        *statement_breaches(unit),
    )
    return [each for each in every if each.rule.holds_in(dialect)]


def _has_made_up_text(program: GlslShader, configuration: Configuration) -> bool:
    """Such as an array's length of 1, which puts the author's indices out of range."""
    table = program.reader.macro_table
    return bool(program.preprocessing.holes) or any(
        name in table.in_code and value not in (None, table.given.get(name))
        for name, value in configuration.macros
    )
