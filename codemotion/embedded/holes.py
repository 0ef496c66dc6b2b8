"""Finds the holes that a text spells itself, and tells what each hole of a shader stands for.

A hole becomes a macro that the host defines, so the rules for open macros cover it. In an
expression it is a value, a type or a qualifier. Among statements it may do anything to any
variable. Anywhere else it could declare or redefine whatever it likes, so the shader is not read.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto

from codemotion.embedded.text import HOLE, Cell, Hole, HostText, comment_pattern, is_assembly
from codemotion.source import ShaderError, Span

_TEMPLATE_FIELD = re.compile(r"\$\{[^{}\n]*\}|\$[A-Za-z_]\w*")
_CONVERSION = re.compile(
    r"%%|%(?:\(\w+\)|\d+\$)?[-+0#]*\d*(?:\.\d+)?(?:l?l|z)?[diufegs@](?![A-Za-z_])"
)
_BRACE_FIELD = re.compile(r"\{\{|\}\}|\{[^{}\n]*\}")
_DOUBLED_BRACE = re.compile(r"\bmain\s*\([\w\s]*\)\s*\{\{")
_NUMBER = re.compile(rf"(?<![\w.])[\d.]*{HOLE}(?:[\d{HOLE}]|\.(?![A-Za-z_]))*[fu]?(?!\w)")
_DECLARATIONS_ONLY = re.compile(r"[ \t]*#[ \t]*(?!define[ \t]+\w+|if\b|elif\b)")
_CONTINUES = re.compile(r"[ \t]*[-+*/=.,?<>&|]")


class HoleRole(Enum):
    COMMENT = auto()
    VALUE = auto()
    STATEMENTS = auto()
    DECLARATIONS = auto()


def with_fields(text: HostText, is_format: bool) -> HostText:
    """`is_format` is set for a literal in a language that has `printf` or its like."""
    if is_format and _DOUBLED_BRACE.search(text.value):
        text = _with_format(text, _BRACE_FIELD, "{}")
    code = comment_pattern(text.value).sub(" ", text.value)
    if is_format and _CONVERSION.search(code):
        text = _with_format(text, _CONVERSION, "%")
    if not is_assembly(text.value):  # where `$` is a letter
        text = text.with_holes(_matches(_TEMPLATE_FIELD, text))
    numbers = (each for each in _matches(_NUMBER, text) if each[0].end - each[0].start > 1)
    return text.with_holes(numbers)


def _matches(pattern: re.Pattern[str], text: HostText) -> Iterator[tuple[Span, Hole]]:
    return ((Span(*found.span()), Hole()) for found in pattern.finditer(text.value))


def _with_format(text: HostText, field: re.Pattern[str], doubled: str) -> HostText:
    """Each of the `doubled` characters is written twice to stand for itself."""
    escapes = tuple((char, 2 * char) for char in doubled)
    text = text.with_holes(_matches(field, text))
    plain = {spelled: char for char, spelled in escapes}
    quotings = {
        each: replace(each, escapes=(*escapes, *each.escapes))
        for each in {cell.quoting for cell in text.cells}
        if each
    }

    def decoded(cell: Cell) -> Cell:
        cell = cell._replace(quoting=cell.quoting and quotings[cell.quoting])
        char = cell.hole and plain.get(text.host.text[cell.start : cell.end])
        return cell._replace(char=char, hole=None) if char else cell

    return text.with_cells(map(decoded, text.cells))


def roles_of(text: HostText) -> list[HoleRole]:
    """For each hole. Raises `ShaderError` at one whose reach cannot be known."""
    code = comment_pattern(text.value).sub(lambda found: " " * len(found[0]), text.value)
    without_directives = re.sub(
        r"^[ \t]*#.*", lambda found: " " * len(found[0]), code, flags=re.MULTILINE
    )
    return [_role(text, at, code, without_directives) for at in text.holes]


def _role(text: HostText, at: int, code: str, plain_code: str) -> HoleRole:
    cell = text.cells[at]

    def unknown(why: str) -> ShaderError:
        return ShaderError.at(
            f"the text filled in here {why}", text.host, Span(cell.start, cell.end)
        )

    if code[at] != HOLE:
        return HoleRole.COMMENT
    if is_assembly(text.value):
        raise unknown("could be any instruction or register")
    is_known = bool(cell.hole and cell.hole.known)
    line = code[code.rfind("\n", 0, at) + 1 : at]
    before = plain_code[:at].rstrip().rstrip(HOLE).rstrip()
    starts_statement = plain_code[at] == HOLE and before[-1:] in ";{}"
    starts_statement &= before.count("(") == before.count(")")
    if re.search(r"\w", code[max(at - 1, 0) : at] + code[at + 1 : at + 2] * (not starts_statement)):
        raise unknown("is part of a name, which could be any")
    if _DECLARATIONS_ONLY.match(line):
        raise unknown("is part of a directive, which could mean anything")
    if not starts_statement:
        return HoleRole.VALUE
    if before.count("{") > before.count("}"):
        if _CONTINUES.match(code, at + 1):
            raise unknown("could be any variable, which is assigned")
        return HoleRole.STATEMENTS
    if not is_known:
        raise unknown("could declare or redefine anything")
    return HoleRole.DECLARATIONS
