"""The gallery's Direct3D pairs, and the containers that compilers put shaders in."""

import struct
from pathlib import Path

from bench.generators.random_d3d9 import as_bytecode

GALLERY = Path(__file__).parents[2] / "shaders" / "d3d9"


def gallery(name):
    return tuple((GALLERY / f"{name}.{stage}sh").read_text() for stage in "vp")


def block(payload):
    payload += b"\xab" * (-len(payload) % 4)
    return struct.pack("<HH", 0xFFFE, len(payload) // 4) + payload


def constant_table(version, first, size, name=b"palette"):
    """The comment block for one array of vectors."""
    header = struct.pack("<II4sIIII", 28, 64, version, 1, 28, 0, 64)
    entry = struct.pack("<IHHHHII", 64, 2, first, size, 0, 48, 0)
    kind = struct.pack("<6HI", 1, 3, 1, 4, size, 0, 0)
    return block(b"CTAB" + header + entry + kind + name + b"\0")


def compiled(text, first=0, size=4):
    """Bytecode with a constant table."""
    data = as_bytecode(text)
    return data[:4] + constant_table(data[:4], first, size) + data[4:]


def c_header(text):
    """As `fxc /Fh` writes it."""
    listing = "".join(f"    {line}\n" for line in text.splitlines() if line and line[0] != "/")
    numbers = ", ".join(map(str, compiled(text)))
    return (
        f"#if 0\n//\n// Registers:\n//\n//   palette      c0       4\n//\n\n{listing}\n"
        "// approximately some slots used\n#endif\n\n"
        f"const BYTE g_main[] =\n{{\n    {numbers}\n}};\n"
    )
