"""Tells GLSL and its stages from a text, cheaply and without reading it."""

import re
from pathlib import PurePath

from codemotion.source import Source, Stage

_COMMENT = re.compile(r"//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)
_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(?:el)?if.*", re.MULTILINE)
_VERSION = re.compile(r"^[ \t]*#[ \t]*version[ \t]+(\d{1,4})\b[ \t]*(\w*)", re.MULTILINE)
_MAIN = re.compile(r"\bvoid\s+main\s*\(\s*(?:void\s*)?\)")
_OWN_WORDS = re.compile(r"\b(?:gl_[A-Z]\w+|[ib]?vec[234]|(?:low|medium|high)p)\b")
# Outside comments and directives GLSL has no strings, so a shader quoted in a host program or in
# a page is told by its quotes or markup.
_FOREIGN = re.compile(r"""["'`@]|::|</|\bSV_[A-Z]""")
# Text for C++ in a shared header may hold anything, as may a branch that is commented out.
_SKIPPED = re.compile(
    r"^[ \t]*#[ \t]*if(?:[ \t]+0|(?:def|[ \t]+defined)[ \t(]+__cplusplus)\b"
    r".*?(?:^[ \t]*#[ \t]*e[nl]|\Z)",
    re.MULTILINE | re.DOTALL,
)
_FOR_CPP = re.compile(
    r"(#[ \t]*ifndef[ \t]+__cplusplus\b.*?)"
    r"^[ \t]*#[ \t]*else\b.*?^[ \t]*#[ \t]*endif",
    re.M | re.S,
)
_MIDDLE_STAGES = re.compile(r"\b(?:Emit(?:Stream)?Vertex|gl_TessCoord|gl_TessLevelOuter)\b")
_OTHER_STAGES = re.compile(rf"{_MIDDLE_STAGES.pattern}|\b(?:gl_InvocationID|local_size_x)\b")
# The direction, and the words up to the end of the declaration or the start of its block.
_PASSED = re.compile(r"\b(in|out)\s([^;{]*)")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^][]*\]")
_LAST_WORD = re.compile(r"\b(\w+)\s*(?:,|\Z)")
_VERTEX_WORDS = re.compile(r"\b(?:gl_Position|gl_PointSize|gl_Vertex|gl_VertexID|ftransform)\b")
_FRAGMENT_WORDS = re.compile(r"\b(?:gl_Frag(?:Color|Data|Coord|Depth)|discard)\b")
_ATTRIBUTE = re.compile(r"\battribute\s+\w+\s+\w")
_STAGE_MACRO = re.compile(
    r"\b_*(?:(?:BUILD|BUILDING|COMPILE|COMPILING|IS|SHADER|STAGE|TYPE)_)*"
    r"(VERTEX|VERT|VS|FRAGMENT|FRAG|FS|PIXEL|PS)(?:_?(?:PROGRAM|SHADER|STAGE))*_*\b"
)
_VERTEX_SUFFIXES = {".vert", ".vs", ".vsh", ".vp", ".glslv", ".vertex", ".vshader"}
_FRAGMENT_SUFFIXES = {".frag", ".fs", ".fsh", ".fp", ".glslf", ".fragment", ".fshader"}


def looks_like_glsl(source: Source) -> bool:
    """Whether the text is a whole vertex or fragment shader, or both."""
    if "main" not in source.text or "\0" in source.text.rstrip("\0"):
        return False
    code = _code(source)
    if not _MAIN.search(code) or _OTHER_STAGES.search(code):
        return False
    if _FOREIGN.search(_DIRECTIVE.sub("", _FOR_CPP.sub(r"\1", _SKIPPED.sub("#", code)))):
        return False
    return bool(_VERSION.search(code) or _OWN_WORDS.search(code))


def is_middle_stage(source: Source) -> bool:
    """Whether it is a geometry or tessellation shader, and not code that quotes one."""
    if not _MIDDLE_STAGES.search(source.text):
        return False
    code = _DIRECTIVE.sub("", _code(source))
    return bool(_MIDDLE_STAGES.search(code) and _MAIN.search(code) and not _FOREIGN.search(code))


def passed_names(source: Source) -> tuple[frozenset[str], frozenset[str]]:
    """The variables and blocks that it plainly declares as inputs, and as outputs."""
    found = _PASSED.findall(_BRACKETED.sub(" ", _code(source)))
    inputs, outputs = (
        frozenset(name for own, words in found if own == way for name in _LAST_WORD.findall(words))
        for way in ("in", "out")
    )
    return inputs, outputs


def stages_in(source: Source) -> tuple[Stage, ...]:
    if stage_macros(source):
        return Stage.VERTEX, Stage.FRAGMENT
    code = _code(source)
    is_vertex, is_fragment = bool(_VERTEX_WORDS.search(code)), bool(_FRAGMENT_WORDS.search(code))
    if is_vertex == is_fragment:
        suffixes = set(PurePath(source.name.lower()).suffixes)
        is_vertex = not suffixes & _FRAGMENT_SUFFIXES and bool(
            suffixes & _VERTEX_SUFFIXES or _ATTRIBUTE.search(code)
        )
    return (Stage.VERTEX if is_vertex else Stage.FRAGMENT,)


def is_sectioned(source: Source) -> bool:
    """Whether the host picks the stage by defining VERTEX or FRAGMENT, as RetroArch does."""
    code = _code(source)
    tested = set(re.findall(r"\b(?:VERTEX|FRAGMENT)\b", "\n".join(_CONDITIONAL.findall(code))))
    return len(tested) == 2 or (len(tested) == 1 and len(_MAIN.findall(code)) > 1)


def stage_macros(source: Source) -> dict[str, Stage]:
    """The macros by which the host picks a stage from a file that holds both."""
    if is_sectioned(source):
        return {stage.name: stage for stage in Stage}
    code = _code(source)
    tested = _STAGE_MACRO.finditer("\n".join(_CONDITIONAL.findall(code)))
    found = {
        name[0]: Stage.VERTEX if name[1][0] == "V" else Stage.FRAGMENT
        for name in tested
        if not re.search(rf"#[ \t]*define[ \t]+{name[0]}\b", code)
    }
    shares_main = len(set(found.values())) == 2 and _VERTEX_WORDS.search(code)
    return found if found and (shares_main or _MAIN.findall(code)[1:]) else {}


def declared_version(source: Source) -> tuple[int, str] | None:
    """The number and the profile that the `#version` line gives."""
    found = _VERSION.search(_code(source))
    return (int(found[1]), found[2]) if found else None


def _code(source: Source) -> str:
    text = source.text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return _COMMENT.sub(" ", text.replace("\\\n", ""))
