"""Guesses whether a comment is about the first statements under it, the rest, or both."""

import re

from codemotion.languages.glsl.rewriting.new_variables import NAME_PART
from codemotion.languages.glsl.rewriting.vertex_scope import words_in
from codemotion.source.removal import Topic
from codemotion.source.text import C_COMMENT

_ASSIGNED = re.compile(r"(\w+)(?:\.\w+|\[\w*\])?\s*[-+*/]?=(?!=)")
_PARAGRAPH_END = re.compile(r"\n\s*(?:\n|/[/*])|\}")
_STEM = 4  # letters, so that "masks" is found in `Mask`
_SHORTEST = 3  # as `tex` is


def topic_of(heading: str, statements: str, following: str) -> Topic:
    """A heading is about the variables whose names it echoes, and about all that uses them."""
    rest = C_COMMENT.sub("", _PARAGRAPH_END.split(following, maxsplit=1)[0])
    first, others = (set(_ASSIGNED.findall(C_COMMENT.sub("", each))) for each in (statements, rest))
    if not first:
        return Topic.REST
    names_first, names_rest = (
        not _stems(heading).isdisjoint(_stems(" ".join(each))) for each in (first, others - first)
    )
    if names_rest:
        return Topic.BOTH if names_first or first & {*words_in(rest)} else Topic.REST
    return Topic.FIRST if names_first or first.isdisjoint(words_in(rest)) else Topic.BOTH


def _stems(text: str) -> set[str]:
    return {word[:_STEM].lower() for word in NAME_PART.findall(text) if len(word) >= _SHORTEST}
