"""Which versions of GLSL a host may compile a file as, and the macros that follow from each."""

import operator
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from codemotion.languages.glsl.preprocessing.if_groups import CONDITIONALS
from codemotion.languages.glsl.preprocessing.lexer import LexedFile
from codemotion.languages.glsl.reading.language_detection import declared_version
from codemotion.languages.glsl.tree import HIGH_PRECISION
from codemotion.source import Stage

NEWEST_VERSION = 330
_DESKTOP = (110, 120, 130, 140, 150, NEWEST_VERSION)
_ES = (100, 300)
_COMPARISON = re.compile(r"__VERSION__ ([<>]=?|[=!]=) (\d{1,4})(?= \)| &&| \|\||$)")
_TESTS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


class Version(NamedTuple):
    number: int
    es: bool
    profile: str = ""


def versions_of(
    files: list[LexedFile], is_sectioned: bool, defaults: Sequence[int] = ()
) -> list[Version]:
    """Desktop comes before ES, and old before new. The main file is the first.

    `defaults` are what the host is known to give a file that states no version.
    """
    if declared := declared_version(files[0].source):
        number, profile = declared
        own = Version(number, profile == "es" or number == 100, profile)
        if not is_sectioned:
            return [own]
        # RetroArch substitutes ES 1.00 on GLES 2, and on GLES 3 ES 3.00 for 1.30 and later.
        substitutes = [100, 300] if number >= 130 else [100]
        return [own, *(Version(n, True) for n in substitutes if (n, True) != own[:2])]
    if defaults:
        numbers = _distinguishable_versions(files, [n for n in _DESKTOP if n in defaults])
        return [Version(n, n in _ES) for n in (*numbers, *(n for n in _ES if n in defaults))]
    if not is_sectioned and not any("__VERSION__" in file.names for file in files):
        return [Version(110, False), Version(100, True)]
    desktop = [Version(number, False) for number in _distinguishable_versions(files, _DESKTOP)]
    return [*desktop, Version(100, True), Version(300, True)]


def fixed_macros(
    version: Version, stage: Stage, stage_macros: Mapping[str, Stage]
) -> dict[str, str | None]:
    """None stands for a macro that is certainly undefined."""
    is_compatible = version.profile == "compatibility"
    has_profiles = not version.es and version.number >= 150
    flags = {
        "GL_ES": version.es,
        "GL_core_profile": has_profiles and not is_compatible,
        "GL_compatibility_profile": has_profiles and is_compatible,
    }
    if not version.es:
        flags[HIGH_PRECISION] = version.number >= 130
    flags |= {name: each is stage for name, each in stage_macros.items()}
    macros = {name: "1" if is_set else None for name, is_set in flags.items()}
    return {**macros, "__VERSION__": str(version.number), "__FILE__": "0", "__cplusplus": None}


# The compiler decides these, whatever the version.
FIXED_MACROS = frozenset({*fixed_macros(Version(100, True), Stage.VERTEX, {}), "__LINE__"})


def _distinguishable_versions(files: list[LexedFile], numbers: Sequence[int]) -> list[int]:
    """The oldest desktop version for each way in which the tests of `__VERSION__` can fall."""
    comparisons = {(">=", "130")}
    for file in files:
        for directive in file.directives:
            text = " ".join(word.text for word in directive.arguments)
            found = _COMPARISON.findall(text) if directive.name in CONDITIONALS else []
            if len(found) < text.count("__VERSION__"):
                return list(numbers)  # a test that is not a plain comparison
            comparisons.update(found)
    oldest: dict[tuple[bool, ...], int] = {}
    for number in numbers:
        oldest.setdefault(tuple(_TESTS[sign](number, int(n)) for sign, n in comparisons), number)
    return list(oldest.values())
