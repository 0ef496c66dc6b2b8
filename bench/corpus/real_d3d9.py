"""Real applications' Direct3D shaders, from a list and a checkout that live outside the project."""

import re

from bench.corpus.listing import listed
from bench.corpus.real_assembly import RealPair, _c_strings

_VERSION = re.compile(r"^[ \t]*([vp])s[._][1-3][._]\w\b", re.MULTILINE)
_ARRAY = re.compile(r"const BYTE \w+\[\] =\s*\{([^}]*)\}")


def real_shaders():
    """Yields a name, a stage and a text for every shader. Skips the test without data."""
    for row, folder in _rows():
        for stage in ("vertex", "fragment"):
            for index, text in enumerate(_shaders(folder / row["path"], stage)):
                yield f"{row['repo']}/{row['path']}#{stage}{index}", stage, text


def real_pairs():
    """Every pair that either side's row names, and every pixel shader with no partner."""
    seen = set()
    for row, folder in _rows():
        partner = {"same-file": row["path"], "unknown": None}.get(row["pair"], row["pair"])
        paths = (row["path"], partner) if row["stage"] == "vertex" else (partner, row["path"])
        if (folder, paths) not in seen:
            seen.add((folder, paths))
            vertices = _shaders(folder / paths[0], "vertex") if paths[0] else [None]
            for index, fragment in enumerate(_shaders(folder / paths[1], "fragment")):
                yield RealPair(f"{paths[0]} with {paths[1]}#{index}", vertices[0], fragment)


def bytecode_in(header):
    """What fxc made of the listing, if the text is one of its C headers."""
    array = _ARRAY.search(header)
    return array and bytes(map(int, array[1].split(",")))


def _rows():
    return [(row, row["folder"]) for row in listed("d3d9")]


def _shaders(path, stage):
    text = path.read_bytes().decode("latin-1")
    pieces = _c_strings(text) if path.suffix == ".cpp" else [text]
    letter = "v" if stage == "vertex" else "p"
    return [piece for piece in pieces if (found := _VERSION.search(piece)) and found[1] == letter]
