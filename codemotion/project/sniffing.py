"""Finds stages, headers and includes in a text without parsing it, since it may be invalid."""

import re

from codemotion.languages import stages_without_header
from codemotion.source import Source, Stage
from codemotion.source.text import C_COMMENT
from codemotion.source.utf16 import utf16_text

_HEADER = re.compile(r"!!(?:ARB|NV)?([vf])p\d", re.IGNORECASE)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\0\r\n]{1,255})[">]', re.MULTILINE)
_VERTEX_STATE = re.compile(r"\bVertexShader\s*=[\s(<]*(\w+)", re.IGNORECASE)
_NAMED_BLOCK = re.compile(r"\b(\w+)\s*=\s*asm\b", re.IGNORECASE)


def decoded(source: Source) -> Source:
    """The text decoded from UTF-16 if it is in that encoding, and without NULs."""
    if "\0" not in source.text:
        return source
    text = utf16_text(source.text.encode("utf-8", "surrogateescape")) or source.text
    return Source(text.replace("\0", ""), source.name)


def stages_mentioned(source: Source) -> frozenset[Stage]:
    """The stages that a text appears to hold, even if it does not parse."""
    source = decoded(source)
    letters = {letter.lower() for letter in _HEADER.findall(source.text)}
    if not letters:
        return stages_without_header(source)
    return frozenset(stage for stage in Stage if stage[0] in letters)


def text_before_header(text: str) -> str:
    """What shares its line with the first header that is not in a comment."""
    for match in _HEADER.finditer(text):
        near = text[max(match.start() - 200, 0) : match.start()]
        before = re.split(r"[\r\n]", near)[-1].strip("\ufeff \t")
        if not before.startswith("#"):
            return before
    return "#" if _HEADER.search(text) else ""


def sets_another_vertex_stage(effect: str) -> bool:
    """Whether a pass takes fixed function, or a vertex shader that is no `asm` block."""
    code = C_COMMENT.sub(" ", effect)
    blocks = _NAMED_BLOCK.findall(code)
    return any(each.lower() != "asm" and each not in blocks for each in _VERTEX_STATE.findall(code))


def included_names(text: str) -> list[str]:
    """The names in every `#include`, even under `#if`, since the host may take any branch."""
    return _INCLUDE.findall(text.removeprefix("\ufeff"))
