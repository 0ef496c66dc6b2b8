"""Real applications' GLSL, from a list and a checkout that live outside the project."""

from pathlib import Path
from typing import NamedTuple

from bench.corpus.listing import listed
from codemotion.languages.glsl.reading import read
from codemotion.source import Source, Stage


class RealGlsl(NamedTuple):
    """Pairs that share a shader have the same path for it. One file may hold both stages."""

    name: str
    vertex: Path | None
    fragment: Path

    def texts(self):
        return tuple(path and _source(path).text for path in (self.vertex, self.fragment))

    def programs(self):
        vertex = self.vertex and read(_source(self.vertex), Stage.VERTEX)
        return vertex, read(_source(self.fragment), Stage.FRAGMENT)


def real_glsl():
    """Every pair, and every fragment shader with no partner. Skips the test without data."""
    pairs = []
    for row in listed("glsl"):
        if row["stage"] != "vertex":
            folder = row["folder"]
            partners = {"fixed-function": None, "unknown": None, "same-file": row["path"]}
            partner = partners.get(row["pair"], row["pair"])
            name = f"{row['repo']}/{row['path']}"
            pairs.append(RealGlsl(name, partner and folder / partner, folder / row["path"]))
    return pairs


def _source(path):
    return Source.from_bytes(path.read_bytes(), str(path))
