"""Tells Direct3D 9 shaders from other files, without loading anything that reads them."""

import re

from codemotion.source import Source, Stage

# A block comment that never ends runs to the end of the text, so that no search goes back over it.
COMMENT = re.compile(r"(?://|;|#line\b)[^\r\n]*|/\*[\s\S]*?(?:\*/|\Z)")
# A semicolon with nothing after it is punctuation, and goes with its statement.
BARE_SEMICOLON = re.compile(r"[ \t]*+;(?=[ \t]*+(?:[\r\n]|\Z))")
COMMENT_WITH_TEXT = re.compile(rf"(?=[/;#])(?!{BARE_SEMICOLON.pattern})(?:{COMMENT.pattern})")
HEADER = re.compile(r"([vp]s)[._]([1-3])[._]([0-4xab]|sw)(?=[ \t]*(?:[\r\n;\0]|/[/*]|\Z))", re.I)
_NEXT_HEADER = re.compile(
    rf"{COMMENT.pattern}|(?<![^\r\n\ufeff{{])[ \t]*+(?P<header>{HEADER.pattern})", re.I
)
_VERSION_TOKEN = re.compile(rb"[\x00-\x04\xff][\x01-\x03][\xfe\xff]\xff")


def is_bytecode(data: bytes) -> bool:
    return bool(_VERSION_TOKEN.match(data))


def find_header(source: Source, start: int) -> int | None:
    """The offset of the next version, such as `ps_2_0`, that has a line to itself."""
    if not HEADER.search(source.text, start):
        return None
    matches = _NEXT_HEADER.finditer(source.text, start)
    return next((match.start("header") for match in matches if match["header"]), None)


def stages_in(source: Source) -> frozenset[Stage]:
    matches = _NEXT_HEADER.finditer(source.text) if HEADER.search(source.text) else ()
    headers = (match["header"].lower() for match in matches if match["header"])
    return frozenset(Stage.VERTEX if each[0] == "v" else Stage.FRAGMENT for each in headers)
