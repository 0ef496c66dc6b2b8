"""Which configurations of two stages one host could link."""

import re
import sys

from codemotion.languages.glsl.program import Build, GlslShader
from codemotion.languages.glsl.reading.language_detection import declared_version
from codemotion.languages.glsl.tree import COMMON_FLAGS, SWITCH, Configuration
from codemotion.source import Diagnostic

_FIXABLE = re.compile(
    r"is not (declared|a type|a function)|never defined|needs a precision|found '"
)


def builds(
    vertex: GlslShader | None, fragment: GlslShader, flags_may_differ: bool = False
) -> list[Build]:
    """The most general comes first. There are none if the stages share no dialect.

    With `flags_may_differ`, two files need not get the same flags: a host or a user may set either.
    """
    if vertex is None:
        return [Build(None, each) for each in fragment.units]
    is_fixed = any(declared_version(program.source) for program in (vertex, fragment))
    is_one_file = vertex.source == fragment.source

    def can_link(ours: Configuration, theirs: Configuration) -> bool:
        one, other = _versions_like(ours, vertex), _versions_like(theirs, fragment)
        may_differ = not ours.es and (is_fixed or one.start in other or other.start in one)
        if ours.es != theirs.es or (ours.version != theirs.version and not may_differ):
            return False
        values = dict(ours.macros)
        # Two files may each have a switch of one name, and a user may flip only one of them.
        shared = (m for m in theirs.macros if is_one_file or not m[0].startswith(SWITCH))
        if flags_may_differ and not is_one_file:
            shared = (macro for macro in shared if macro[0] in COMMON_FLAGS)
        return all((values.get(name, value) is None) == (value is None) for name, value in shared)

    return [
        Build(ours, theirs)
        for theirs in fragment.units
        for ours in vertex.units
        if can_link(ours, theirs)
    ]


def host_could_fix(error: Diagnostic) -> bool:
    """Whether a macro, a declaration or a default precision in front of the text might mend it."""
    return bool(_FIXABLE.search(error.message))


def host_could_compile(program: GlslShader, configuration: Configuration) -> bool:
    """Whether the program fails in that configuration only for want of the host's text."""
    errors = program.compile_errors.items()
    return any(each.agrees_with(configuration) and host_could_fix(why) for each, why in errors)


def _versions_like(own: Configuration, program: GlslShader) -> range:
    """The desktop versions that `own` represents, since the text is the same in them all."""
    # It is read as 1.20 only if it fails as 1.10, so the one stands for both.
    first = 110 if own.version == 120 else own.version
    tried = (each.version for each in (*program.units, *program.compile_errors) if not each.es)
    return range(first, min((v for v in tried if v > max(own.version, 120)), default=sys.maxsize))
