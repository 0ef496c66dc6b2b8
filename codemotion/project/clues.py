"""What a file's name, or a text that cannot be read, says about the programs in it."""

import re
from pathlib import Path

from codemotion.languages.d3d9 import recognition as d3d9
from codemotion.languages.glsl.reading import looks_like_glsl, stages_in
from codemotion.source import Source, Stage
from codemotion.source.utf16 import utf16_text

_HEADER = re.compile(r"!!(?:ARB|NV)?([vf])p\d", re.IGNORECASE)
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
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\0\r\n]{1,255})[">]', re.MULTILINE)
_NEW_VERTEX_MARK = ".codemotion"


def legible(source: Source) -> Source:
    """The text as its author sees it, even if that is in UTF-16."""
    if "\0" not in source.text:
        return source
    text = utf16_text(source.text.encode("utf-8", "surrogateescape")) or source.text
    return Source(text.replace("\0", ""), source.name)


def stages_announced(source: Source) -> frozenset[Stage]:
    """The stages that a text speaks of, though it need not be readable."""
    source = legible(source)
    letters = {letter.lower() for letter in _HEADER.findall(source.text)}
    if not letters and (stages := d3d9.stages_in(source)):
        return stages
    if not letters and looks_like_glsl(source):
        return frozenset(stages_in(source))
    return frozenset(stage for stage in Stage if stage[0] in letters)


def text_before_header(text: str) -> str:
    """What shares its line with the first header that is not in a comment."""
    for match in _HEADER.finditer(text):
        near = text[max(match.start() - 200, 0) : match.start()]
        before = re.split(r"[\r\n]", near)[-1].strip("\ufeff \t")
        if not before.startswith("#"):
            return before
    return "#" if _HEADER.search(text) else ""


def included_names(text: str) -> list[str]:
    """Under any condition, since the host may choose any."""
    return _INCLUDE.findall(text.removeprefix("\ufeff"))


def name_without_stage(path: Path) -> tuple[str, ...]:
    """The same for `blur.vp`, `Blur_frag.txt` and `blurFP.arb`."""
    words = (word.casefold() for word in _WORD_BREAK.split(path.stem))
    return tuple(word for word in words if word and not _STAGE_WORD.fullmatch(word))


def new_vertex_name(fragment: Path, distinctions: list[str]) -> str:
    suffix = _VERTEX_SUFFIXES.get(fragment.suffix.lower(), ".vp")
    return ".".join([fragment.stem, *distinctions]) + _NEW_VERTEX_MARK + suffix


def is_new_vertex_name(path: Path) -> bool:
    return path.stem.endswith(_NEW_VERTEX_MARK)
