"""Feeds preprocessed tokens to the parser. A Lark token's position counts from its item's start."""

from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from lark import Token as Terminal
from lark import UnexpectedToken

from codemotion.languages.glsl.parsing.editable_spans import PlaceFinder, TokenRange
from codemotion.languages.glsl.parsing.version_features import NEVER, GlslDialect
from codemotion.languages.glsl.preprocessing.macro_expansion import Token
from codemotion.source.syntax import Node, load_grammar
from codemotion.source.wording import one_of, quoted

_CLASSES = {
    "BINARY": "* / % << >> < > <= >= == != & ^ | && ^^ ||",
    "SIGN": "+ -",
    "NOT": "! ~",
    "STEP": "++ --",
    "COMPOUND": "+= -= *= /= %= <<= >>= &= ^= |=",
    "BOOLEAN": "true false",
    "JUMP": "break continue discard",
    "QUALIFIER": "const in out inout uniform attribute varying invariant centroid flat smooth "
    "noperspective lowp mediump highp",
}
# In earlier versions these are ordinary names.
_LATER_KEYWORDS = {
    "invariant": (120, 100),
    "centroid": (120, 300),
    "noperspective": (130, NEVER),
    **dict.fromkeys(("lowp", "mediump", "highp", "precision"), (130, 100)),
    **dict.fromkeys(("flat", "smooth", "switch", "case", "default"), (130, 300)),
    "layout": (140, 300),
}
_LAYOUT_EXTENSIONS = ("location", "conventions", "separate_shader", "conservative", "blend")
_BY_KIND = {"name": "NAME", "number": "NUMBER", "sign": "STRAY"}
_CLOSERS = {"SEMICOLON": "';'", "RPAR": "')'", "RSQB": "']'", "COLON": "':'", "RBRACE": "'}'"}


class ParsedItem(NamedTuple):
    """A function or a declaration outside all functions."""

    start: int  # the index of its first token
    node: Node


class Parser:
    """Parses each item once, since most recur in other configurations and in a rewrite."""

    def __init__(self) -> None:
        self._known: dict[Hashable, list[Node]] = {}

    def items(
        self, tokens: list[Token], dialect: GlslDialect, places: PlaceFinder
    ) -> list[ParsedItem]:
        """There is at least one token."""
        terminals, texts = _terminals(dialect), tuple(token.text for token in tokens)
        kinds = tuple(terminals.get(each.text) or _BY_KIND[each.word.kind] for each in tokens)
        items: list[ParsedItem] = []
        for start, end in pairwise([0, *_item_ends(texts), len(texts)]):
            if (key := (kinds[start:end], texts[start:end])) not in self._known:
                self._known[key] = _parse(tokens, kinds, (start, end), dialect, places).children
            items += (ParsedItem(start, node) for node in self._known[key])
        return items


def _item_ends(texts: Sequence[str]) -> Iterator[int]:
    """After each `;` outside all braces, and after each function's body, except at the very end."""
    depth, is_body = 0, False
    for at, text in enumerate(texts[:-1]):
        if text == "{":
            is_body = is_body if depth else at > 0 and texts[at - 1] == ")"
            depth += 1
        elif text == "}" or text == ";":
            depth -= text == "}"
            if not depth and (is_body or text == ";"):
                yield at + 1


def _parse(
    tokens: list[Token],
    kinds: Sequence[str],
    run: TokenRange,
    dialect: GlslDialect,
    places: PlaceFinder,
) -> Node:
    parser = load_grammar("glsl", "unit").parse_interactive()
    feed = parser.parser_state.feed_token
    index = start = run[0]
    try:
        for index in range(*run):
            feed(Terminal(kinds[index], tokens[index].text, index - start))
        index += 1
        return feed(Terminal("$END", ""), True)
    except UnexpectedToken:
        accepted = parser.accepts()  # type: ignore[no-untyped-call]
        message, at = _syntax_error(tokens, index, accepted, dialect)
        raise places.error(message, (at, at + 1)) from None


def range_of(node: Node, start: int) -> TokenRange:
    """`start` is that of its item."""
    first = last = node
    while type(first) is not Terminal:
        first = first.children[0]
    while type(last) is not Terminal:
        last = last.children[-1]
    return start + (first.start_pos or 0), start + (last.start_pos or 0) + 1


def rule_of(node: Node) -> str:
    """A tree's rule, or a token's terminal."""
    return node.type if type(node) is Terminal else node.data


def parts(node: Node, rule: str) -> list[Node]:
    return [child for child in node.children if rule_of(child) == rule]


@lru_cache(maxsize=64)
def _terminals(dialect: GlslDialect) -> dict[str, str]:
    terminals = {each.pattern.value: each.name for each in load_grammar("glsl", "unit").terminals}
    terminals |= {text: name for name, texts in _CLASSES.items() for text in texts.split()}
    has_layouts = dialect.enables(*_LAYOUT_EXTENSIONS)
    for keyword, since in _LATER_KEYWORDS.items():
        if not dialect.has(*since) and not (keyword == "layout" and has_layouts):
            del terminals[keyword]
    return terminals


def _syntax_error(
    tokens: list[Token], index: int, accepted: set[str], dialect: GlslDialect
) -> tuple[str, int]:
    for at in range(min(index, len(tokens) - 1), max(index - 7, -1), -1):
        if tokens[at].text in _LATER_KEYWORDS and tokens[at].text not in _terminals(dialect):
            return f"{dialect} has no {quoted(tokens[at].text)}", at
        if at < index and tokens[at].text in (";", "{", "}"):
            break
    if "NUMBER" in accepted:
        wanted = "a statement" if "IF" in accepted else "an expression"
        wanted = "a declaration" if "STRUCT" in accepted and "IF" not in accepted else wanted
    elif closers := [text for name, text in _CLOSERS.items() if name in accepted]:
        wanted = one_of(closers)
    else:
        spelling = {name: quoted(text) for text, name in _terminals(dialect).items()}
        spelling |= {"NAME": "a name", "QUALIFIER": "a qualifier"}
        wanted = one_of(sorted(spelling[name] for name in accepted if name in spelling))
    if index == len(tokens):
        return f"expected {wanted}, found the end of the text", index - 1
    text = tokens[index].text
    is_printable = text.isascii() and text.isprintable()
    found = quoted(text) if is_printable else f"the character U+{ord(text):04X}"
    return f"expected {wanted}, found {found}", index
