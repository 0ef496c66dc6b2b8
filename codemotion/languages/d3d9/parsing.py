"""Parses assembly text into statements, checking each against the table of mnemonics."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from lark import Token

from codemotion.languages.assembly.opcodes import XYZW, Lanes
from codemotion.languages.d3d9.mnemonics import ALL_NAMES, Mnemonic, mnemonics_of
from codemotion.languages.d3d9.profiles import BANKS, PROFILES, SAMPLER_TYPES, USAGES, ShaderVersion
from codemotion.languages.d3d9.recognition import BARE_SEMICOLON, COMMENT, HEADER, find_header
from codemotion.languages.d3d9.statements import (
    MASKED,
    RESULT_MODIFIERS,
    SHIFTS,
    SOURCE_MODIFIERS,
    Argument,
    D3dStatement,
    DclUsage,
)
from codemotion.source import ShaderError, Source, Span
from codemotion.source.limits import MAX_STATEMENTS, check_file_length
from codemotion.source.syntax import Node, Passage, load_grammar
from codemotion.source.wording import did_you_mean, quoted

# A listing ends with the `#if 0` of a C header, or with the `asm {` of an effect.
_NEXT_END = re.compile(rf"{COMMENT.pattern}|(#[ \t]*endif\b|[}}\0])")
_DIRECTIVE = re.compile(
    rf"{COMMENT.pattern}|(#[ \t]*(?:define|include|undef|pragma|if(?![ \t]+0\b)))"
)
_REST_OF_LINE = re.compile(rf"(?:[ \t\f\v]|{COMMENT.pattern})*+(?:\r\n?|\n)?")
_NUMBERED = re.compile(r"([a-z]+)([0-9]{0,9})")
_BANKS = {bank.lower(): bank for bank in BANKS}
_SYNONYMS = {"da": "dw", "db": "dz"}
_MOST_LINES, _LONGEST_LINE = 4 * MAX_STATEMENTS, 4096
_TERMINALS = {
    "WORD": "a name",
    "NUMBER": "a number",
    "COMMA": "','",
    "CLOSE": "']'",
    "RPAR": "')'",
    "_NEWLINE": "the end of the line",
}


class ParsedShader(NamedTuple):
    profile: ShaderVersion
    header: Span
    end: int  # of the text that belongs to it
    statements: tuple[D3dStatement, ...]
    uses_macros: bool = False  # then it has not been parsed


def parse(source: Source, start: int) -> ParsedShader:
    """The shader whose version is at offset `start`."""
    check_file_length(source)
    header = HEADER.match(source.text, start)
    if not header:
        raise ShaderError.at("expected a version such as 'ps_2_0'", source, Span(start, start))
    span = Span(*header.span())
    profile = PROFILES.get(re.sub("[ab]$", "x", "_".join(header.groups()).lower()))
    if not profile:
        raise ShaderError.at(f"there is no version {quoted(header[0])}", source, span)
    following = find_header(source, span.end)
    limit = len(source.text) if following is None else _before_indent(source.text, following)
    ends = (m.start() for m in _NEXT_END.finditer(source.text, span.end, limit) if m[1])
    end = next(ends, limit)
    if _first_directive(source) < end:
        return ParsedShader(profile, span, end, (), uses_macros=True)
    passage, text = Passage(source, span.end), source.text[span.end : end]
    _check_size(text, passage)
    tree = passage.parse(load_grammar("d3d9", "program"), text, _describe)
    statements = tuple(map(_Parser(passage, profile).statement, tree.children))
    return ParsedShader(profile, span, end, statements)


def _before_indent(text: str, offset: int) -> int:
    while text[offset - 1] in " \t":
        offset -= 1
    return offset


def next_line(source: Source, offset: int, end: int) -> int:
    """Where the line after the statement that ends at `offset` starts, or else `end`."""
    rest = _REST_OF_LINE.match(source.text, offset, end)
    assert rest
    return rest.end()


@lru_cache(maxsize=1)  # a file may hold many shaders
def _first_directive(source: Source) -> float:
    return next((m.start() for m in _DIRECTIVE.finditer(source.text) if m[1]), math.inf)


def _describe(accepted: set[str]) -> list[str]:
    if "OPEN_ROUND" in accepted:
        return ["an instruction"]
    if "NOT" in accepted:
        return ["a register", "a number"]
    return [phrase for terminal, phrase in _TERMINALS.items() if terminal in accepted]


def _check_size(text: str, passage: Passage) -> None:
    """Refuses a shader past the limits without parsing it."""
    lines = [line for line in COMMENT.sub("", text).splitlines() if line.strip()]
    if len(lines) > MAX_STATEMENTS or max(text.count("\n"), text.count("\r")) > _MOST_LINES:
        message = (
            f"has more than the limit of {MAX_STATEMENTS:,} statements or {_MOST_LINES:,} lines"
        )
    elif any(len(line.strip()) > _LONGEST_LINE for line in lines):
        message = f"has a statement longer than the limit of {_LONGEST_LINE:,} characters"
    else:
        return
    here = Span(passage.offset, passage.offset)
    raise ShaderError.at(f"the shader {message}", passage.source, here)


class _Parser:
    def __init__(self, passage: Passage, profile: ShaderVersion) -> None:
        self._passage = passage
        self._profile = profile
        self._mnemonics = mnemonics_of(profile)

    def statement(self, tree: Node) -> D3dStatement:
        passage, children = self._passage, tree.children
        at = next(n for n, child in enumerate(children) if _is(child, "WORD"))
        word, nodes = children[at], children[at + 1 :]
        mnemonic, usage, modifiers = self._word(word)
        if len(nodes) != (count := len(mnemonic.shape)):
            wanted = f"{count} argument{'s' * (count != 1)} in {self._profile.name}"
            raise passage.error(f"{mnemonic.name} takes {wanted}, but has {len(nodes)}", tree)
        arguments, numbers = [], []
        for node, letter in zip(nodes, mnemonic.shape, strict=True):
            if letter in "FIB":
                numbers.append(self._number(node, letter))
            else:
                arguments.append(self._register(node, letter in MASKED))
        is_paired = _is(children[0], "PLUS")
        if is_paired and not self._profile.is_fixed_point:
            raise passage.error("only ps_1_x pairs instructions with '+'", children[0])
        has_predicate, span = at > is_paired, passage.span(tree)
        semicolon = BARE_SEMICOLON.match(passage.source.text, span.end)
        return D3dStatement(
            mnemonic,
            tuple(arguments),
            tuple(numbers),
            modifiers,
            usage,
            self._register(children[at - 1].children[1], False) if has_predicate else None,
            is_paired,
            Span(span.start, semicolon.end()) if semicolon else span,
            passage.span(word),
        )

    def _word(self, word: Token) -> tuple[Mnemonic, DclUsage | None, tuple[str, ...]]:
        name, *rest = word.lower().replace("break_pred", "breakp").split("_")
        if rest and f"{name}_{rest[0]}" in ALL_NAMES:
            name += f"_{rest.pop(0)}"
        if name not in self._mnemonics:
            message = f"unknown instruction {quoted(word)}{did_you_mean(name, self._mnemonics)}"
            if name in ALL_NAMES:
                message = f"{self._profile.name} has no {name} instruction"
            raise self._passage.error(message, word)
        usage = None
        if name == "dcl" and rest and rest[0] not in RESULT_MODIFIERS:
            usage = self._usage(rest.pop(0), word)
        known = (*RESULT_MODIFIERS, *(SHIFTS if self._profile.is_fixed_point else ()))
        for modifier in rest:
            if modifier not in known or rest.count(modifier) > 1:
                message = f"unknown or repeated modifier {quoted(f'_{modifier}')}"
                raise self._passage.error(message, word)
        return self._mnemonics[name], usage, tuple(rest)

    def _usage(self, text: str, word: Token) -> DclUsage:
        if text in SAMPLER_TYPES:
            return DclUsage(text)
        match = _NUMBERED.fullmatch(text)
        if not match or match[1] not in USAGES or int(match[2] or 0) > 15:
            hint = did_you_mean(text.rstrip("0123456789"), [*USAGES, *SAMPLER_TYPES])
            raise self._passage.error(f"unknown usage {quoted(text)}{hint}", word)
        return DclUsage(match[1], int(match[2] or 0))

    def _number(self, node: Node, letter: str) -> float:
        passage = self._passage
        if letter == "B":
            if (text := passage.text(node).lower()) not in ("true", "false"):
                raise passage.expected("'true' or 'false'", node)
            return text == "true"
        if node.data != "number":
            raise passage.expected("a number", node)
        token, sign = node.children[-1], -1 if node.children[0] == "-" else 1
        if letter == "I":
            if not -(2**31) <= (value := sign * passage.integer(token)) < 2**31:
                raise passage.expected("a 32-bit integer", node)
            return value
        if "#" in token:
            return sign * math.inf if "INF" in token else math.nan
        return sign * passage.float32(Token.new_borrow_pos("NUMBER", token.rstrip("fF"), token))

    def _register(self, node: Node, is_masked: bool) -> Argument:
        passage = self._passage
        if node.data != "register":
            raise passage.expected("a register", node)
        parts = list(node.children)
        prefix = "" if _is(parts[0], "WORD") else "".join(parts.pop(0).split())
        word = parts.pop(0)
        name, _, suffix = word.lower().partition("_")
        has_index = bool(parts) and not isinstance(parts[0], Token)
        terms = parts.pop(0).children[:-1] if has_index else []
        if parts and _is(parts[0], "SUFFIX"):
            suffix += parts.pop(0)[1:].lower()
        modifiers = prefix, _SYNONYMS.get(suffix, suffix)
        if modifiers not in SOURCE_MODIFIERS or (is_masked and any(modifiers)):
            raise passage.error(f"{quoted(passage.text(node))} has a modifier that it cannot", node)
        offset = sum(passage.integer(term) for term in terms if isinstance(term, Token))
        bank, number = self._name(name, word, offset if has_index else None)
        index, *others = [*self._addresses(terms), None]
        if others[1:]:
            raise passage.error("an index has at most one address register", node)
        lanes = self._lanes(parts[0], is_masked) if parts else XYZW
        return Argument(bank, number, lanes, *modifiers, index, passage.span(node))

    def _addresses(self, terms: list[Node]) -> Iterator[Argument]:
        for term in terms:
            if not isinstance(term, Token):
                word, *letters = term.children
                lanes = self._lanes(letters[0], False) if letters else XYZW
                name = self._name(word.lower(), word, None)
                yield Argument(*name, lanes, span=self._passage.span(term))

    def _name(self, name: str, word: Token, offset: int | None) -> tuple[str, int]:
        match, profile = _NUMBERED.fullmatch(name), self._profile
        bank = _BANKS.get(match[1]) if match else None
        has_number = bool(match and match[2]) or offset is not None
        if not match or not bank or has_number != (BANKS[bank][1] is None):
            raise self._passage.error(f"unknown register {quoted(word)}", word)
        number, count = int(match[2] or 0) + (offset or 0), profile.registers.get(bank, 0)
        if number >= count:
            message = f"{profile.name} has no register {bank}{number if has_number else ''}"
            last = f"; its last is {bank}{count - 1}" if count else ""
            raise self._passage.error(message + last, word)
        return bank, number

    def _lanes(self, token: Token, is_masked: bool) -> Lanes:
        letters = token.lower()
        if not re.fullmatch("[xyzw]{1,4}|[rgba]{1,4}", letters):
            raise self._passage.expected("one to four of xyzw, or of rgba", token)
        lanes = tuple("xyzwrgba".index(letter) % 4 for letter in letters)
        if not is_masked:
            return lanes + lanes[-1:] * (4 - len(lanes))
        if list(lanes) != sorted(set(lanes)):
            raise self._passage.expected("a mask in the order xyzw", token)
        return lanes


def _is(node: Node, terminal: str) -> bool:
    return isinstance(node, Token) and node.type == terminal
