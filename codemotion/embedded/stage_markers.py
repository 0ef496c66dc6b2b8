"""Files that the host cuts into stages at lines such as `#shader vertex` or `#type fragment`."""

import re

from codemotion.embedded import STAGE_MARKER
from codemotion.embedded.shader import Embedding, Shader
from codemotion.embedded.text import part_of
from codemotion.source import ShaderError, Source, Span, Stage

_VERSION_ABOVE = re.compile(r"^\ufeff?[ \t]*(#[ \t]*version\b[^\r\n]*)\s*\Z", re.MULTILINE)
_COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/|\ufeff", re.DOTALL)
_STAGES = {"vert": Stage.VERTEX, "frag": Stage.FRAGMENT, "pixe": Stage.FRAGMENT}


def sections_of(source: Source) -> list[Shader]:
    """Text above the first marker belongs to every stage, and a `#version` to the marker below it.

    Raises `ShaderError` if the vertex shader does not feed the fragment shader directly.
    """
    markers = list(STAGE_MARKER.finditer(source.text))
    starts = [0, *(marker.end() for marker in markers)]
    ends = [*(marker.start() for marker in markers), len(source.text)]
    versions = [
        _VERSION_ABOVE.search(source.text, *span) for span in zip(starts, ends, strict=True)
    ]
    shared = _COMMENT.sub("", source.text[: ends[0]]).strip()
    sections: dict[Stage, Shader] = {}
    for number, marker in enumerate(markers, 1):
        stage = _STAGES.get(marker[1][:4].lower())
        if stage is None or stage in sections:
            message = "only a file with one vertex and one fragment stage is supported"
            raise ShaderError.at(message, source, Span(marker.start(), marker.end(1)))
        own, following = versions[number - 1], versions[number]
        span = Span(starts[number], following.start() if following else ends[number])
        preamble = own[1] if own and number > 1 else shared
        text, stages = part_of(source, span), frozenset({stage})
        sections[stage] = Shader(text, stages, Embedding.SECTION, number, preamble=preamble)
    return list(sections.values())
