"""The array of bytecode that follows the listing in a C header from `fxc /Fh`.

The host compiles the array and ignores the listing, so the two must change together.
"""

import re
from typing import NamedTuple

from codemotion.source import Edit, Source, Span

_ARRAY = re.compile(
    r"#[ \t]*endif\s*(?:static\s+)?const\s+(BYTE|DWORD)\s+\w+\s*\[\s*\]\s*=\s*\{\s*([^{}]*)\}"
)
_NUMBER = re.compile(r"0[xX][0-9A-Fa-f]{1,8}|0|[1-9][0-9]{0,9}")
_SIZES = {"BYTE": 1, "DWORD": 4}
_PER_LINE = 6


class CArray(NamedTuple):
    span: Span  # from the opening brace through the closing one
    item_size: int
    data: bytes | None  # None if it holds anything but numbers


def array_after(source: Source, offset: int) -> CArray | None:
    """`offset` is where the listing ends."""
    match = _ARRAY.match(source.text, offset)
    if not match:
        return None
    size, span = _SIZES[match[1]], Span(source.text.index("{", offset), match.end())
    items = [item.strip() for item in match[2].rstrip().removesuffix(",").split(",")]
    if not all(_NUMBER.fullmatch(item) and int(item, 0) < 256**size for item in items):
        return CArray(span, size, None)
    return CArray(span, size, b"".join(int(item, 0).to_bytes(size, "little") for item in items))


def array_edit(array: CArray, data: bytes, source: Source) -> Edit:
    """Laid out as fxc does it."""
    size, newline = array.item_size, source.newline_at(array.span.start)
    numbers = (int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size))
    items = [f"{number:3}" if size == 1 else f"0x{number:08x}" for number in numbers]
    lines = (", ".join(items[at : at + _PER_LINE]) for at in range(0, len(items), _PER_LINE))
    return Edit(array.span, f"{{{newline}    " + f", {newline}    ".join(lines) + f"{newline}}}")
