"""Deletes the lines that offer a parameter to the user, and its default for other hosts.

No token that the host compiles changes: a `#pragma parameter` holds none, and of a group that tests
a macro which the host always defines, the branch that it takes stays.
"""

import re
from collections.abc import Collection, Iterator

from codemotion.languages.glsl.preprocessing.if_groups import branches_of
from codemotion.languages.glsl.preprocessing.lexer import Directive, LexedFile, split_file
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.rewriting.line_insertion import glsl_layout
from codemotion.source import Edit, Span

_MACRO = "PARAMETER_UNIFORM"
_TESTS_MACRO = re.compile(rf"#(?:ifdef|if defined) \(? ?{_MACRO} ?\)?")


def parameter_line_edits(shader: GlslShader, names: Collection[str]) -> list[Edit]:
    file = split_file(shader.source)
    if "__LINE__" in file.names:
        return []
    spans = [each.span for each in file.directives if _parameter_of(each) in names]
    is_reset = any(
        each.name == "undef" and each.arguments[0].text == _MACRO
        for each in file.directives
        if each.arguments
    )
    if _MACRO in dict(shader.preprocessing.always_defined) and not is_reset:
        spans += _defaults(file)
    layout, done = glsl_layout(shader.source), 0
    for span in sorted(spans):
        if span.start >= done:
            layout.delete(span, with_comments=True)
            done = span.end
    return layout.edits()


def _parameter_of(directive: Directive) -> str | None:
    words = [word.text for word in directive.arguments[:2]]
    return words[-1] if directive.name == "pragma" and words[:-1] == ["parameter"] else None


def _defaults(file: LexedFile) -> Iterator[Span]:
    """They would contradict the constants. RetroArch reads a pragma in any branch."""
    for directive, branch in branches_of(file).items():
        _, *others = branch.group.branches
        end = branch.group.end
        is_plain = [each.directive.name for each in others] in ([], ["else"])
        if end and is_plain and _TESTS_MACRO.fullmatch(directive.spelling):
            rest = Span((others[0].directive if others else end).span.start, end.span.end)
            if not any(map(_parameter_of, file.directives_in(rest))):
                yield from (directive.span, rest)
