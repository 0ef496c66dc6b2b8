"""Turns `uniform float GAMMA;` into `const float GAMMA = 2.4;`, in every branch of a file.

A constant keeps the uniform's scope and its precision, which a macro or a literal would not.
"""

import re
from collections.abc import Iterator, Mapping

from codemotion.languages.glsl.preprocessing.lexer import LexedFile, Word, split_file
from codemotion.languages.glsl.rewriting.line_insertion import glsl_layout
from codemotion.source import Edit, Source, Span
from codemotion.source.numbers import spell_float

Values = Mapping[str, tuple[float, ...]]

_TYPES = {1: "float", 2: "vec2", 3: "vec3", 4: "vec4"}
_PLAIN_DECLARATION = re.compile(r"uniform(?: \w+)* (float|vec[234]) \w+(?: , \w+)* ;")


def constant_edits(source: Source, values: Values) -> list[Edit]:
    """A declaration that is not plain is left."""
    found = _declarations(split_file(source))
    return [edit for words in found for edit in _constants(source, words, values)]


def words_near_uniform(source: Source) -> frozenset[str]:
    """Those that some branch may declare as uniforms, going by the text alone."""
    file = split_file(source)
    if any(word.text == "uniform" for each in file.directives for word in each.arguments):
        return file.names
    found, is_open, is_in_block = set[str](), False, False
    for part in file.parts:
        for word in part if isinstance(part, list) else ():
            is_in_block = (is_open and word.text == "{") or (is_in_block and word.text != "}")
            is_open = word.text == "uniform" or is_in_block or (is_open and word.text != ";")
            found.update([word.text] * is_open)
    # A macro in a declaration may stand for the name.
    definitions = [each.arguments for each in file.directives if each.name == "define"]
    for _ in definitions:
        meant = {w.text for words in definitions if words and words[0].text in found for w in words}
        if meant <= found:
            break
        found |= meant
    return frozenset(found)


def _declarations(file: LexedFile) -> Iterator[list[Word]]:
    """Each from `uniform` to its semicolon."""
    for words in (part for part in file.parts if isinstance(part, list)):
        start = None
        for at, word in enumerate(words):
            if word.text == "uniform" and (not at or words[at - 1].text != ")"):
                start = at
            elif word.text == ";" and start is not None:
                yield words[start : at + 1]
                start = None


def _constants(source: Source, words: list[Word], values: Values) -> Iterator[Edit]:
    texts = [word.text for word in words]
    if not (plain := _PLAIN_DECLARATION.fullmatch(" ".join(texts))):
        return
    first = texts.index(plain[1]) + 1
    names, type_ = texts[first::2], " ".join(texts[1:first])
    fixed = [name for name in names if _TYPES.get(len(values.get(name, ()))) == plain[1]]
    if fixed:
        rest = ", ".join(name for name in names if name not in fixed)
        statements = [f"uniform {type_} {rest};"] * bool(rest)
        statements += (f"const {type_} {name} = {_spelled(values[name])};" for name in fixed)
        span, layout = Span(words[0].span.start, words[-1].span.end), glsl_layout(source)
        layout.replace_statement(span, statements, with_comments=False)
        yield from layout.edits()


def _spelled(numbers: tuple[float, ...]) -> str:
    listed = ", ".join(map(spell_float, numbers))
    return f"{_TYPES[len(numbers)]}({listed})" if numbers[1:] else listed
