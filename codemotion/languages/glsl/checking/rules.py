"""A rule of GLSL that the reader lets pass, and a place where a shader breaks one.

The `*_rules.py` files find each construct whatever the version. Its `GlslRule` says which versions
refuse it. An error is forbidden by the specification, and refused by both glslang and Mesa. A
warning is forbidden too, but only one of them refuses it.
"""

from collections.abc import Set
from typing import Literal, NamedTuple

from codemotion.languages.glsl.parsing.version_features import GlslDialect
from codemotion.source import Span

# No number is both a desktop and an ES version.
ES = frozenset({100, 300})
ALL = ES | {110, 120, 130, 140, 150, 330}
BEFORE_120 = frozenset({100, 110})
BEFORE_130 = BEFORE_120 | {120}
BEFORE_150 = BEFORE_130 | {130, 140}


class GlslRule(NamedTuple):
    message: str  # {} stands for the name at fault
    versions: Set[int] = ALL
    unless: tuple[str, ...] = ()  # parts of the names of extensions that lift it
    severity: Literal["error", "warning"] = "error"

    def holds_in(self, dialect: GlslDialect) -> bool:
        # A broad extension may bring anything that a later desktop version has.
        is_brought = 330 not in self.versions and dialect.has(330)
        return dialect.version in self.versions and not (
            is_brought or dialect.enables(*self.unless)
        )


class Breach(NamedTuple):
    rule: GlslRule
    span: Span
    name: str = ""

    @property
    def message(self) -> str:
        return self.rule.message.format(self.name)
