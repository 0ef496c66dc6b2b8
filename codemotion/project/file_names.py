"""Naming conventions: which files look like partners, and what a new vertex program is called."""

import re
from pathlib import Path

_STAGE_WORD = re.compile(r"(arb)?[vf]p|[vfp]sh?|[vf]|vert(ex)?|frag(ment)?|pixel")
_MIDDLE_STAGE_WORD = re.compile(
    r"g|g[sp]h?|geo(m|metry)?|t[ce]s?|tess?[ce]?|tessellation|control|ctrl|eval(uation)?"
)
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


def name_without_any_stage(path: Path) -> tuple[str, ...]:
    """The same for `fur_frag.glsl` and `fur_geom.glsl` too."""
    return tuple(w for w in name_without_stage(path) if not _MIDDLE_STAGE_WORD.fullmatch(w))


def new_vertex_name(fragment: Path, distinctions: list[str]) -> str:
    suffix = _VERTEX_SUFFIXES.get(fragment.suffix.lower(), ".vp")
    return ".".join([fragment.stem, *distinctions]) + _NEW_VERTEX_MARK + suffix


def is_new_vertex_name(path: Path) -> bool:
    return path.stem.endswith(_NEW_VERTEX_MARK)
