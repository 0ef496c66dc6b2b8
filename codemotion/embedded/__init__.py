"""Shaders inside other files: in string literals, in pages, and between stage markers.

`survey` reads a tree's code with tree-sitter, to find the shaders and how they are bound.
`excerpt` turns one into a source whose offsets map into its file, which the languages read like any
other. `storing` edits the file to match a rewrite.

Every command loads this file, so it holds only what tells whether a run needs the other modules.
Import those where they are first used.
"""

import re

from codemotion.embedded.grammars import grammar_of
from codemotion.source import Source

__all__ = [
    "DEPENDENCY_FOLDERS",
    "STAGE_MARKER",
    "CannotStoreError",
    "grammar_of",
    "has_stage_markers",
]

# Where package managers keep code that is not the user's.
DEPENDENCY_FOLDERS = frozenset({"node_modules", "bower_components", "site-packages", "Pods"})

STAGE_MARKER = re.compile(
    r"(?:^|(?<=\r))\ufeff?[ \t]*#[ \t]*(?:shader|type|pragma[ \t]+stage)\b[ \t:]*"
    r"(vert|frag|pixel|geom|tess|comp)\w*[ \t]*(?://[^\r\n]*)?(?:\r\n?|\n)",
    re.MULTILINE | re.IGNORECASE,
)
_IF, _ENDIF = (
    re.compile(rf"(?:^|\r)[ \t]*#[ \t]*{word}", re.MULTILINE) for word in ("if", "endif")
)


class CannotStoreError(Exception):
    """The message completes "left as it is, because"."""


def has_stage_markers(source: Source) -> bool:
    """Some of RetroArch's files keep the markers of the Slang shaders that they came from."""
    text = source.text
    return "main" in text and bool(STAGE_MARKER.search(text)) and not _has_marker_in_branch(text)


def _has_marker_in_branch(text: str) -> bool:
    """No host could cut a file within an `#if`."""
    above = (text[: marker.start()] for marker in STAGE_MARKER.finditer(text))
    return any(len(_IF.findall(each)) > len(_ENDIF.findall(each)) for each in above)
