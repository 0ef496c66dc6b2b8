"""The comments that open a generated copy of a shader, and say which edits to it are not safe."""

import re
from collections.abc import Sequence

from codemotion.source import Source

WORK_MOVED = (
    "// codemotion has moved work between this pass and another, with each macro as it then stood.",
    "// So change macros in the original shader, and run codemotion again.",
)
BAKED = (
    "// codemotion has made parameters constant, and deleted the code that constants turn off.",
    "// So change constants in the original shader or its preset, and run codemotion again.",
)
_THROUGH_VERSION = re.compile(r".*?#[ \t]*version\b(?:/\*.*?\*/|[^\r\n])*(?:\r\n?|\n)", re.DOTALL)


def with_notice(source: Source, notice: Sequence[str]) -> Source:
    if notice[0] in source.text:
        return source
    version = _THROUGH_VERSION.match(source.text)
    start = version.end() if version else len(source.text) - len(source.text.lstrip("\ufeff"))
    lines = "".join(line + source.newline_at(start) for line in notice)
    return Source(source.text[:start] + lines + source.text[start:], source.name)
