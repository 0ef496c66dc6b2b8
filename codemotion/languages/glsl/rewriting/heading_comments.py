"""Guesses whether a comment is about the first statements under it, or about their paragraph."""

import re

from codemotion.languages.glsl.rewriting.line_insertion import COMMENT
from codemotion.languages.glsl.rewriting.new_variables import NAME_PART
from codemotion.languages.glsl.rewriting.vertex_scope import words_in

_ASSIGNED = re.compile(r"(\w+)(?:\.\w+|\[\w*\])?\s*[-+*/]?=(?!=)")
_PARAGRAPH_END = re.compile(r"\n\s*(?:\n|/[/*])|\}")
_STEM = 4  # letters, so that "masks" is found in `Mask`
_SHORTEST = 3  # as `tex` is


def is_about(heading: str, statements: str, following: str) -> bool:
    """It is if the rest of the paragraph makes no use of them, or only they echo its words."""
    statements = COMMENT.sub("", statements)
    rest = COMMENT.sub("", _PARAGRAPH_END.split(following, maxsplit=1)[0])
    computed, said = set(_ASSIGNED.findall(statements)), _stems(heading)
    others = " ".join(word for word in words_in(rest) if word not in computed)
    is_echoed = not said.isdisjoint(_stems(statements)) and said.isdisjoint(_stems(others))
    return bool(computed) and (computed.isdisjoint(words_in(rest)) or is_echoed)


def _stems(text: str) -> set[str]:
    return {word[:_STEM].lower() for word in NAME_PART.findall(text) if len(word) >= _SHORTEST}
