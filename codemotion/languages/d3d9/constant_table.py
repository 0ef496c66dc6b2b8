"""The constant table, in which a compiler tells the host which registers hold which variables.

Bytecode keeps it in a comment block, and a listing in comments. The host uploads to every register
that it names, whether or not the shader reads it.
"""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

_ROW = re.compile(r"^//[ \t]+(\S+)[ \t]+([bics])([0-9]{1,5})[ \t]+([0-9]{1,5})[ \t]*\r?$", re.M)
_BANKS = "bics"  # D3DXREGISTER_SET
_ENTRY = struct.Struct("<IHHH10x")  # D3DXSHADER_CONSTANTINFO
_MOST_ENTRIES = 4096


class ConstantEntry(NamedTuple):
    name: str
    bank: str
    first: int
    size: int

    def __str__(self) -> str:
        return f"//   {self.name:<20} {self.bank}{self.first:<4} {self.size:>4}"


def variables_in_listing(comments: str) -> list[ConstantEntry]:
    return [
        ConstantEntry(name, bank, int(a), int(b)) for name, bank, a, b in _ROW.findall(comments)
    ]


def variables_in_block(block: bytes) -> Iterator[ConstantEntry]:
    """Raises `ValueError` if the block calls itself a constant table and is none."""
    if block[4:8] != b"CTAB":
        return
    table = block[8:]
    try:
        count, start = struct.unpack_from("<12xII", table)
        if count > _MOST_ENTRIES:
            raise ValueError(count)
        for number in range(count):
            name, bank, first, size = _ENTRY.unpack_from(table, start + number * _ENTRY.size)
            spelled = re.sub(rb"[^!-~]", b"?", table[name : name + 256].partition(b"\0")[0])
            yield ConstantEntry(spelled.decode() or "?", _BANKS[bank], first, size)
    except (struct.error, IndexError) as error:
        raise ValueError(error) from None
