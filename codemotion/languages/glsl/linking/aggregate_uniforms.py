"""Declares a uniform struct or block of the fragment shader in the vertex shader too.

Linked stages must agree on every member, in order, with its layout and precision. So the author's
own declarations are copied, and only if their text can mean nothing else there.
"""

import re
from typing import NamedTuple

from codemotion.languages.glsl.tree import Declaration, Unit, Variable, ordinary_span
from codemotion.languages.glsl.types import Base, GlslType, Precision
from codemotion.source import Source, Stage
from codemotion.source.text import C_COMMENT, LINE_END

_WORD = re.compile(r"\b[A-Za-z_]\w*")
_DEFAULT_LAYOUT = re.compile(r"\)\s*uniform\s*;")
_FLOAT_PRECISION = re.compile(r"\bprecision\s+\w+\s+float\b")
# A member that starts with its type, and so has the default precision.
_BARE_MEMBER = re.compile(r"([{;)]\s*)(?=(float|vec\d|mat\d(?:x\d)?)\b|(?:u?int|[iu]vec\d)\b)")
_MOST_BLOCKS = 12  # that every driver allows a stage


class CopiedDeclarations(NamedTuple):
    texts: dict[int, str]  # by where each starts, with its precisions written out
    names: frozenset[str]  # that they make global


def is_aggregate(uniform: Variable) -> bool:
    return bool(uniform.block) or uniform.type.without_array.base is Base.STRUCT


def declarations_to_copy(
    uniform: Variable, fragment: tuple[Unit, Source], vertex: tuple[Unit, Source]
) -> CopiedDeclarations | None:
    """None if there is no safe way. It leaves out a struct that the vertex shader has alike."""
    (unit, source), (their_unit, their_source) = fragment, vertex
    own = next(d for d in unit.declarations if any(e.variable is uniform for e in d.declarators))
    variables = [each.variable for each in own.declarators]
    blocks = {each.block for each in (*unit.variables, *their_unit.variables)} - {""}
    if (
        any(each.type.sampler_count or each.location is not None for each in variables)
        or any(each.initializer for each in own.declarators)
        or any(_DEFAULT_LAYOUT.search(each.text) for each in (source, their_source))
        or len(blocks) > _MOST_BLOCKS
    ):
        return None
    names = {*(each.name for each in variables), uniform.block} - {""}
    structs = {name for each in variables for name in _struct_names(each.type)} - {uniform.block}
    theirs = {
        _code(text)
        for each in their_unit.declarations
        if each.defines_type and each.span < their_unit.main.span
        if (text := _text(each, their_unit, their_source))
    }
    texts = {}
    for each in (d for d in unit.declarations if d.defines_type or d is own):
        defined = structs.intersection(re.findall(r"\bstruct\s+(\w+)", source[each.span]))
        if defined or each is own:
            structs -= defined
            if not (text := _text(each, unit, source)) or (each.declarators and each is not own):
                return None
            if each is own or _code(text) not in theirs:
                texts[each.span.start] = text
                names |= defined
    words = {word for text in texts.values() for word in _WORD.findall(_code(text))}
    is_clear = words.isdisjoint(their_unit.macro_names) and "packed" not in words
    return CopiedDeclarations(texts, frozenset(names)) if is_clear and not structs else None


def _struct_names(type_: GlslType) -> set[str]:
    inner = type_.without_array
    own = {inner.name} if inner.base is Base.STRUCT else set()
    return own.union(*(_struct_names(member) for _, member in inner.fields))


def _code(text: str) -> str:
    return " ".join(C_COMMENT.sub(" ", text).split())


def _text(declaration: Declaration, unit: Unit, source: Source) -> str | None:
    """None if it leans on a macro, a constant or a default precision that is not plain to see."""
    span = ordinary_span(declaration.place)
    if span is None:
        return None
    lines = (line.rstrip() for line in LINE_END.split(C_COMMENT.sub("", source[span])))
    text = "\n".join(filter(None, lines))
    constants = {each.name for each in unit.variables if "const" in each.qualifiers}
    if re.search(r"[#\\]", text) or {*constants, *unit.macro_names}.intersection(
        _WORD.findall(text)
    ):
        return None
    default = unit.main.default_precision
    if not any(each.precision for each in unit.variables) and not default:
        return text
    bare = [bool(found[2]) for found in _BARE_MEMBER.finditer(text)]
    stated = [d.span for d in unit.declarations if _FLOAT_PRECISION.match(source[d.span])]
    is_float_known = default and all(each < span for each in stated)
    if (any(bare) and not is_float_known) or (not all(bare) and "int" in unit.qualified):
        return None
    integers = Precision.HIGH if unit.stage is Stage.VERTEX else Precision.MEDIUM
    return _BARE_MEMBER.sub(lambda m: f"{m[1]}{(default if m[2] else integers).keyword} ", text)
