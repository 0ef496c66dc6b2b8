"""A shader as it was found, with all that is known about it before it is read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from codemotion.embedded.holes import with_fields
from codemotion.embedded.text import HOLE, Hole, HostText, is_assembly, part_of
from codemotion.languages import stages_without_header
from codemotion.source import Source, Span, Stage

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_STAGE_WORDS = {
    Stage.VERTEX: re.compile(r"vert(?:ex)?|vsh?\b|v(?:p|\b|(?=shader|prog|src))"),
    Stage.FRAGMENT: re.compile(r"frag(?:ment)?|pixel\b|[fp]sh?\b|f(?:p|\b|(?=shader|prog|src))"),
}
_FILLER = re.compile(r"(?:shader|source|src|code|prog(?:ram)?|text|str(?:ing)?|glsl|file)*")
_HEADER = re.compile(r"!!(?:ARB|NV)?([vf])p\d", re.IGNORECASE)


class Embedding(Enum):
    FILE = auto()
    SECTION = auto()  # of a file with stage markers
    LITERAL = auto()  # or a script element


@dataclass(eq=False)
class Shader:
    text: HostText
    stages: frozenset[Stage]
    embedding: Embedding
    number: int = 0  # among those of its file
    name: str = ""  # of the variable, the member or the element that holds it
    is_format: bool = False  # it may be meant for `printf` or its like
    is_local: bool = False  # no other file can name it
    may_override: bool = False  # it is in a subclass
    preamble: str = ""  # what the code is seen to put in front
    is_raw: bool = False  # the host's own preamble is not put in front
    capacity: int | None = None  # the bytes of a C array that holds it, or 0 if they are not known
    refusal: str = ""  # why it cannot be read
    replaced: list[tuple[re.Pattern[str], Hole]] = field(default_factory=list)  # by the code

    @property
    def host(self) -> Source:
        return self.text.host

    @property
    def stage(self) -> Stage | None:
        """None if it holds both."""
        return next(iter(self.stages)) if len(self.stages) == 1 else None

    @property
    def is_literal(self) -> bool:
        return self.embedding is Embedding.LITERAL

    @property
    def has_holes(self) -> bool:
        return bool(self.with_holes(self.text).holes)

    def with_holes(self, text: HostText) -> HostText:
        """Its text, or an edited one, with a hole for each part that is replaced at run time."""
        return with_fields(text.with_holes(self._replacements(text.value)), self.is_format)

    def _replacements(self, value: str) -> Iterator[tuple[Span, Hole]]:
        for pattern, hole in self.replaced:
            yield from ((Span(*each.span()), hole) for each in pattern.finditer(value) if each[0])


def whole_file(source: Source) -> Shader:
    stages = stages_without_header(source)
    return Shader(part_of(source, Span(0, len(source.text))), stages, Embedding.FILE)


def stages_of(value: str, name: str) -> frozenset[Stage]:
    """None, if the string is no shader. `name` decides where GLSL does not show its stage."""
    if is_assembly(value):
        letters = {letter.lower() for letter in _HEADER.findall(value)} if ";" in value else ()
        return frozenset(stage for stage in Stage if stage[0] in letters)
    suffix = ".vert" if stage_named(name) is Stage.VERTEX else ""
    # A shader that only includes the host's chunks has no word of GLSL's own.
    version = "\n#version 100" * ("#include" in value and stage_named(name) is not None)
    return stages_without_header(Source(value.replace(HOLE, " ") + version, f"shader{suffix}"))


def _split(name: str) -> tuple[Stage | None, list[str]]:
    """The stage that a name speaks of, and its other words."""
    words = [word.lower() for word in _WORD_BREAK.split(name) if word]
    for at, word in reversed(list(enumerate(words))):
        for stage, pattern in _STAGE_WORDS.items():
            found = pattern.match(word)
            if found and _FILLER.fullmatch(word[found.end() :].rstrip("0123456789")):
                return stage, [*words[:at], word[found.end() :], *words[at + 1 :]]
    return None, words


def stage_named(name: str) -> Stage | None:
    return _split(name)[0]


def name_without_stage(name: str) -> str:
    """The same for `blurVertexShader` and `BLUR_FS`."""
    return "".join(word for word in _split(name)[1] if not _FILLER.fullmatch(word))


def is_name_of_shader(name: str, stage: Stage) -> bool:
    """As `quadVertexShader` is, and `vertexCount` is not."""
    last = [word for word in _WORD_BREAK.split(name) if word][-1:]
    is_noun = all(stage_named(word) or _FILLER.fullmatch(word.lower()) for word in last)
    return stage_named(name) is stage and is_noun and len(name) > 1
