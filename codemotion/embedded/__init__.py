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


class CannotStoreError(Exception):
    """The message completes "left as it is, because"."""


def has_stage_markers(source: Source) -> bool:
    return "main" in source.text and bool(STAGE_MARKER.search(source.text))
