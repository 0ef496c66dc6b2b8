"""Naming conventions: which files look like partners, and what a new vertex program is called."""

import re
from pathlib import Path

_STAGE_WORD = re.compile(r"(arb)?[vf]p|[vfp]sh?|[vf]|vert(ex)?|frag(ment)?|pixel")
_WORD_BREAK = re.compile(r"[\s._-]+|(?<=[a-z0-9])(?=[A-Z])")
_VERTEX_SUFFIXES = {
    ".frag": ".vert",
    ".fsh": ".vsh",
    ".fs": ".vs",
    ".psh": ".vsh",
    ".ps": ".vs",
    ".pso": ".vso",
    ".cso": ".cso",
    ".glsl": ".vert",
    ".glslf": ".glslv",
}
_NEW_VERTEX_MARK = ".codemotion"


def name_without_stage(path: Path) -> tuple[str, ...]:
    """The same for `blur.vp`, `Blur_frag.txt` and `blurFP.arb`."""
    words = (word.casefold() for word in _WORD_BREAK.split(path.stem))
    return tuple(word for word in words if word and not _STAGE_WORD.fullmatch(word))


def new_vertex_name(fragment: Path, distinctions: list[str]) -> str:
    suffix = _VERTEX_SUFFIXES.get(fragment.suffix.lower(), ".vp")
    return ".".join([fragment.stem, *distinctions]) + _NEW_VERTEX_MARK + suffix


def is_new_vertex_name(path: Path) -> bool:
    return path.stem.endswith(_NEW_VERTEX_MARK)
