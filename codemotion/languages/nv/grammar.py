"""Finds an NV program in a file, and parses it into a Lark tree."""

import re

from codemotion.languages.assembly.control_flow import MOST_BRANCHING_INSTRUCTIONS
from codemotion.languages.assembly.opengl.spelling import TERMINALS
from codemotion.source import ShaderError, Source, Span
from codemotion.source.limits import check_file_length
from codemotion.source.syntax import Node, Passage, load_grammar

_COMMENT = r"#[^\r\n]*"
_HEADER = r"!!(?:VP1\.[01]|VP2\.0|FP1\.0)"
_END = r"(?:(?<![A-Za-z0-9_$])|(?<=P\d\.\d))END(?![A-Za-z0-9_$])"
# Comments are matched too, so that a search steps over what they mention.
_NEXT_HEADER = re.compile(f"{_COMMENT}|({_HEADER})")
_NEXT_MARK = re.compile(f"{_COMMENT}|(!!|{_END})|([;:,])")
_MOST_MARKS = 16 * MOST_BRANCHING_INSTRUCTIONS


def find_header(source: Source, start: int = 0) -> int | None:
    """The offset of the next NV header that is not in a comment."""
    check_file_length(source)
    if "P1." not in source.text and "P2." not in source.text:
        return None
    return next((m.start() for m in _NEXT_HEADER.finditer(source.text, start) if m[1]), None)


def parse_program(passage: Passage) -> Node:
    return passage.parse(load_grammar("nv", "program"), _program_text(passage), _describe)


def _program_text(passage: Passage) -> str:
    """From the header through END. Punctuation is counted, to refuse a huge program unparsed."""
    source, start = passage.source, passage.offset
    check_file_length(source)
    marks = 0
    for match in _NEXT_MARK.finditer(source.text, start + 2):
        if match[1]:
            return source.text[start : match.end()]
        marks += bool(match[2])
        if marks > _MOST_MARKS:
            message = f"the program has more than the limit of {_MOST_MARKS:,} operands"
            raise ShaderError.at(message, source, Span(match.start(), match.start()))
    return source.text[start:]


def _describe(accepted: set[str]) -> list[str]:
    if "END" in accepted:
        return ["an instruction", "'END'"]
    if "DIMENSIONS" in accepted:
        return ["an operand"]
    accepted = accepted - {"DOT", "OPEN"}  # a register can always go on; that is seldom the fault
    return [phrase for terminal, phrase in TERMINALS.items() if terminal in accepted] or ["'.'"]
