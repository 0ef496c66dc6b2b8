"""The varyings that a unit could have under any values of the open macros.

No set of configurations reaches every branch, so this scans the unparsed global declarations of all
branches at once. It overestimates: a macro stands for each of its definitions, and a declaration
that is too complex to size is unbounded.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

from codemotion.languages.glsl.open_macros.unparsed_effects import is_name, items_of, nesting
from codemotion.languages.glsl.parsing.builtin_variables import builtin_type, builtin_variable
from codemotion.languages.glsl.parsing.version_features import GlslDialect
from codemotion.languages.glsl.preprocessing.if_groups import live_parts
from codemotion.languages.glsl.preprocessing.lexer import Directive, LexedFile, integer_value
from codemotion.languages.glsl.preprocessing.macro_table import MacroTable
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.tree import Storage, Unit, Variable
from codemotion.languages.glsl.types import array
from codemotion.source import Stage

_DECLARATOR = r"\w+ (?:\[ \w+ \] )?"
_PLAIN = re.compile(
    r"(?:layout \( location = (?P<location>\w+) \) |\w+ )+?(?P<type>\w+) "
    rf"(?P<declarators>{_DECLARATOR}(?:, {_DECLARATOR})*);"
)
_MOST_ELEMENTS = 1024


class UnboundedError(Exception):
    """The host decides how much room a varying takes, or its declaration is too complex to size."""


def worst_case_varyings(program: GlslShader, unit: Unit) -> Iterator[Variable]:
    """One name may come with several types. Raises `UnboundedError`."""
    text = unit.open_text
    if not (text.names or text.words):
        return
    macro_table, is_vertex = program.reader.macro_table, unit.stage is Stage.VERTEX
    version, es, _ = next(c for c, each in program.units.items() if each is unit)
    dialect = GlslDialect(unit.stage, version, es, frozenset())
    storage = Storage.OUTPUT if is_vertex else Storage.INPUT
    keywords = {"varying", "out" if is_vertex else "in"}
    for name in sorted(text.words):
        if name.startswith("gl_") and (variable := builtin_variable(name, dialect)):
            yield from [_as_indexed(variable, macro_table)] * (variable.storage is storage)
    for words, outermost in _global_items(macro_table):
        macros = [w for w in outermost if not keywords.isdisjoint(macro_table.with_expansions([w]))]
        if any(each in text.words and _is_declaration(each, macro_table) for each in macros):
            raise UnboundedError
        if macros and any(item.declares & text.names for item in items_of(words)):
            yield from _declared(words, storage, macro_table, dialect)


def _declared(
    words: Sequence[str], storage: Storage, macro_table: MacroTable, dialect: GlslDialect
) -> Iterator[Variable]:
    plain, meant = _PLAIN.fullmatch(" ".join(words)), macro_table.with_expansions(words)
    if not plain or words.count("location") != ("location" in meant):
        raise UnboundedError
    # Where branches meet in the middle of a declaration, it has several types.
    types = list(filter(None, (builtin_type(word, dialect) for word in sorted(meant))))
    if not all(builtin_type(each, dialect) for each in _values(plain["type"], macro_table)):
        raise UnboundedError
    locations: Sequence[int | None]
    locations = _numbers(plain["location"], macro_table) if plain["location"] else [None]
    qualifiers = frozenset(meant & {"flat"})
    for name, length in re.findall(r"(\w+) (?:\[ (\w+))?", plain["declarators"]):
        for element, location in product(types, locations):
            kind = array(element, max(_numbers(length, macro_table))) if length else element
            yield Variable(name, kind, storage, qualifiers=qualifiers, location=location)


def _values(word: str, macro_table: MacroTable) -> set[str]:
    """The single words that it could expand to."""
    names = macro_table.with_expansions([word])
    bodies = [each.body for each in macro_table.definitions_behind([word])]
    if names & (macro_table.tested | macro_table.given.keys()) or any(len(b) != 1 for b in bodies):
        raise UnboundedError
    return {w for w in (word, *(b[0].text for b in bodies)) if not macro_table.definitions.get(w)}


def _numbers(word: str, macro_table: MacroTable) -> list[int]:
    values = [integer_value(each) for each in _values(word, macro_table)]
    numbers = [each for each in values if each is not None and each <= _MOST_ELEMENTS]
    if not numbers or len(numbers) < len(values):
        raise UnboundedError
    return numbers


def _is_declaration(macro: str, macro_table: MacroTable) -> bool:
    """Whether it may stand for more than qualifiers."""
    bodies = (each.body for each in macro_table.definitions_behind([macro]))
    return any(len(body) > 2 or not all(is_name(w.text) for w in body) for body in bodies)


def _as_indexed(built_in: Variable, macro_table: MacroTable) -> Variable:
    """`gl_TexCoord` is only as long as its use in any branch makes it."""
    if element := built_in.type.element:
        texts = " ".join(file.source.text for file in macro_table.includes.files)
        indices = re.findall(rf"\b{built_in.name}\b(?:\s*\[\s*(\d)\s*\])?", texts)
        if indices and all(indices):
            built_in.type = array(element, int(max(indices)) + 1)
    return built_in


@lru_cache(maxsize=16)
def _global_items(macro_table: MacroTable) -> list[tuple[list[str], list[str]]]:
    return [item for file in macro_table.includes.files for item in _items_in(file)]


def _items_in(file: LexedFile) -> Iterator[tuple[list[str], list[str]]]:
    """The words of each declaration and function, and those of them that are in no brackets."""
    words: list[str] = []
    outermost: list[str] = []
    depths: list[int] = []  # at each `#if`, since all of its branches may open one bracket
    depth, is_function = 0, False
    for part in live_parts(file):
        if isinstance(part, Directive):
            if part.name.startswith("if"):
                depths.append(depth)
            elif part.name in ("elif", "else") and depths:
                depth = depths[-1]
            elif part.name == "endif":
                del depths[-1:]
            continue
        for word in (each.text for each in part):
            is_function |= not depth and word == "{" and words[-1:] == [")"]
            words.append(word)
            outermost += [word] * (not depth)
            depth = max(0, depth + nesting(word))
            if not depth and word == ("}" if is_function else ";"):
                yield words, outermost
                words, outermost, is_function = [], [], False
    yield words, outermost
