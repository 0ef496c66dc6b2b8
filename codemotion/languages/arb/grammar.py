"""Finds an ARB program in a file, and parses it into a Lark tree."""

import re
from collections.abc import Callable

from lark import Lark, Token, UnexpectedInput

from codemotion.languages.assembly.opengl.spelling import TERMINALS
from codemotion.source import ShaderError, Source, Span
from codemotion.source.limits import MAX_ARRAY_ELEMENTS, MAX_STATEMENTS, check_file_length
from codemotion.source.syntax import Node, Passage, load_grammar

_COMMENT = re.compile(r"#[^\r\n]*")
_HEADER = re.compile(r"!!ARB[vf]p1\.0")
_END = rf"END(?:(?<![A-Za-z0-9_$]END)|(?<={_HEADER.pattern}END))(?![A-Za-z0-9_$])"
_NV_OPTION = re.compile(r"OPTION\s+NV_(?:vertex_program[23]|fragment_program2?)\s*;")
_FIRST_WORD = re.compile(r"\s*([A-Za-z_$][A-Za-z0-9_$]*)")
# Comments are matched too, so that a search steps over what they mention.
_NEXT_HEADER = re.compile(f"{_COMMENT.pattern}|({_HEADER.pattern})")
_NEXT_BOUNDARY = re.compile(f"{_COMMENT.pattern}|({_HEADER.pattern}|{_END})")

_MOST_COMMAS = 4 * MAX_ARRAY_ELEMENTS  # in one statement: the largest array, written as vectors


def lark_parser() -> Lark:
    """The plain parser: `lark_parser().parse(program.text, "program")` gives a tree."""
    return load_grammar("arb", "program", "path")


def find_header(source: Source, start: int = 0) -> int | None:
    """The offset of the next `!!ARBvp1.0` or `!!ARBfp1.0` that is not in a comment."""
    check_file_length(source)
    header = _search(_NEXT_HEADER, source.text, start)
    return header.start() if header else None


def parse_program(passage: Passage, check: Callable[[Node, Token | None], object]) -> Node:
    """The tree of the program that the passage starts with.

    The first fault in the text is the one to report: an unknown option or opcode explains the
    strange syntax that follows it. So before a syntax error is raised, `check` gets the tree of
    the statements before the faulty one, and that statement's first word.
    """
    text = _program_text(passage)
    code = _COMMENT.sub(lambda comment: " " * len(comment[0]), text)
    _check_size(code, passage)
    if _NV_OPTION.search(code):
        return passage.parse(load_grammar("arb", "nv_program"), text, _describe)
    try:
        return lark_parser().parse(text, "program")
    except UnexpectedInput as error:
        fault = passage.syntax_error(error, _describe)
        reached = passage.span_of_fault(error).start - passage.offset
    valid_end = max(code.rfind(";", 0, reached) + 1, len("!!ARBvp1.0"))
    word = _FIRST_WORD.match(code, valid_end)
    opening = Token("NAME", word[1], word.start(1), end_pos=word.end(1)) if word else None
    check(lark_parser().parse(text[:valid_end] + " END", "program"), opening)
    raise fault


def parse_path(passage: Passage) -> Node:
    """The tree of a text that is one dotted path."""
    check_file_length(passage.source)
    return passage.parse(lark_parser(), passage.source.text, _describe, "path")


def _search(pattern: re.Pattern[str], text: str, start: int) -> re.Match[str] | None:
    return next((match for match in pattern.finditer(text, start) if match[1]), None)


def _program_text(passage: Passage) -> str:
    """From the header through END. Without an END, through the next header or the text."""
    source, start = passage.source, passage.offset
    check_file_length(source)
    header = _HEADER.match(source.text, start)
    if not header:
        raise ShaderError.at("expected '!!ARBvp1.0' or '!!ARBfp1.0'", source, Span(start, start))
    boundary = _search(_NEXT_BOUNDARY, source.text, header.end())
    return source.text[start : boundary.end() if boundary else None]


def _check_size(code: str, passage: Passage) -> None:
    """Counts punctuation, so that a program past the limits is refused without being parsed."""
    start = passage.offset
    for statement in code.split(";", MAX_STATEMENTS):
        if ";" in statement:
            message = f"the program has more than the limit of {MAX_STATEMENTS:,} statements"
        elif statement.count(",") > _MOST_COMMAS:
            message = f"this statement lists more than the limit of {_MOST_COMMAS:,} items"
        else:
            start += len(statement) + 1
            continue
        start += len(statement) - len(statement.lstrip())
        raise ShaderError.at(message, passage.source, Span(start, start))


def _describe(accepted: set[str]) -> list[str]:
    if "END" in accepted:
        return ["an instruction", "a declaration", "'END'"]
    if "DIMENSIONS" in accepted:
        return ["an operand"]
    if accepted & {"COMMA", "SEMICOLON", "$END"}:
        accepted = accepted - {"DOT", "OPEN"}  # a path can always go on; that is seldom the fault
    return [phrase for terminal, phrase in TERMINALS.items() if terminal in accepted]
