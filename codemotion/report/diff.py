"""Changes as a unified diff that `patch -p0` applies."""

import difflib
import os
import re
from collections.abc import Iterator
from io import BytesIO

from codemotion.languages import source_of
from codemotion.project.changes import Change
from codemotion.source import Source

_FRAGMENT_SECTION = re.compile(rb"\s*#\s*(el)?if.*\bFRAGMENT\b")


def unified_diff(change: Change) -> Iterator[bytes]:
    """In bytes, so that line ends and comments in any encoding come through as they are."""
    name = _quoted(os.fsencode(change.path))
    old, new = (_tagged_lines(_readable(data or b"")) for data in (change.old, change.new))
    old_name = b"/dev/null" if change.old is None else name
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, old_name, name)
    for number, tagged in enumerate(lines):
        line = tagged if number < 2 or tagged.startswith(b"@") else tagged[:1] + tagged[2:]
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _tagged_lines(data: bytes) -> list[bytes]:
    """Each starts with a byte for its section, or one stage's header would match the other's."""
    lines, tag = [], b"v"
    for line in BytesIO(data):
        tag = b"f" if _FRAGMENT_SECTION.match(line) else tag
        lines.append(tag + line)
    return lines


def _readable(data: bytes) -> bytes:
    """Bytecode is shown as its listing, which is for reading and not for `patch`."""
    return Source(source_of(data, "").text).to_bytes()


def _quoted(name: bytes) -> bytes:
    """As GNU diff writes a name that `patch` would otherwise cut short."""
    if not any(byte <= 0x20 or byte in b'"\\' for byte in name):
        return name
    escaped = (b"\\%03o" % b if b < 0x20 or b in b'"\\' else bytes([b]) for b in name)
    return b'"' + b"".join(escaped) + b'"'
