"""The new varyings and uniforms of a plan: their names, their types and their declarations."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import count

from codemotion.ir.graph import Interpolation, Node
from codemotion.languages.glsl.parsing.builtin_signatures import is_builtin
from codemotion.languages.glsl.rewriting.carrier_layout import NewVarying
from codemotion.languages.glsl.rewriting.expression_printer import NamedLane, float_type
from codemotion.languages.glsl.rewriting.ifdef_generation import (
    Units,
    has_in_and_out,
    joined,
    macro_for,
    precision_words,
    spellings,
)
from codemotion.languages.glsl.tree import Configuration, Unit
from codemotion.languages.glsl.types import Precision
from codemotion.source import Source, Stage

Row = Mapping[Configuration, str]

NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")  # a word within a name
_QUALIFIERS = {
    Interpolation.FLAT: "flat",
    Interpolation.LINEAR: "noperspective",
    Interpolation.CENTROID: "centroid",
}


class FreshNames:
    def __init__(self, taken: frozenset[str], given: frozenset[str] = frozenset()) -> None:
        self._taken = taken
        self._given = set(given)
        self._stems: dict[str, str] = {}

    def fresh(self, stem: str, first: int = 0) -> str:
        numbered = (f"{stem}{number}" for number in count(first))
        return self.claim(next(filter(self._is_free, numbered)))

    def like(self, name: str) -> str:
        """The name itself if it is free, and otherwise with a number."""
        if self._is_free(name):
            return self.claim(name)
        return self.fresh(name + "_" * name[-1].isdigit(), 2)

    def claim(self, name: str) -> str:
        self._given.add(name)
        return name

    def note_stem(self, stem: str, names: Sequence[str]) -> None:
        """For names that end in a tap's place."""
        self._stems |= dict.fromkeys(names, stem)

    def stem_of(self, name: str) -> str:
        return self._stems.get(name, name)

    def is_new(self, name: str) -> bool:
        return name in self._given

    def _is_free(self, name: str) -> bool:
        return not (name in self._taken or name in self._given or is_builtin(name))

    def copy(self) -> "FreshNames":
        return FreshNames(self._taken, frozenset(self._given))


class HostUniforms:
    """Packs the values that the host has promised to compute into `vec4` uniforms."""

    def __init__(self, fresh: Callable[[str], str]) -> None:
        self.lanes: dict[str, list[Node]] = {}
        self._fresh = fresh

    def store(self, values: Sequence[Node]) -> list[NamedLane]:
        def filled(name: str) -> list[Node]:
            return list(dict.fromkeys([*self.lanes.get(name, ()), *values]))

        with_room = [name for name in self.lanes if len(filled(name)) <= 4]
        name = min(
            with_room, key=lambda n: len(filled(n)) - len(self.lanes[n]), default=None
        ) or self._fresh("precomputed")
        lanes = self.lanes[name] = filled(name)
        return [NamedLane(name, 4, lanes.index(value)) for value in values]

    def declarations(self, precision: Row) -> list[Row]:
        return [
            {c: joined("uniform", word, "vec4", f"{name};") for c, word in precision.items()}
            for name in self.lanes
        ]


def declare_varyings(
    varyings: Sequence[NewVarying], source: Source, precision: Row, units: Units, offset: int
) -> list[Row]:
    keyword = "out" if next(iter(units.values())).stage is Stage.VERTEX else "in"
    keywords = {
        c: [keyword] * has_in_and_out(c) + ["varying"] * _has_varying(c, units[c])
        for c in precision
    }
    if any(each.interpolation in _QUALIFIERS or each.location is not None for each in varyings):
        keywords = {c: words[:1] for c, words in keywords.items()}
    macro = macro_for(keywords, units, offset)
    is_in_use = macro and re.search(rf"^\s*{macro}\b", source.text, re.MULTILINE)
    storage = (
        dict.fromkeys(keywords, macro or "") if is_in_use else spellings(keywords, units, offset)
    )
    rows: list[Row] = []
    for each in varyings:
        layout = "" if each.location is None else f"layout(location = {each.location})"
        before = joined(layout, _QUALIFIERS.get(each.interpolation, ""))
        after = f"{float_type(each.size)} {each.name};"
        rows.append({c: joined(before, storage[c], precision[c], after) for c in precision})
    return rows


def _has_varying(configuration: Configuration, unit: Unit) -> bool:
    """Whether that keyword is the only one, or the one that the author uses anyway."""
    return not has_in_and_out(configuration) or "varying" in unit.global_words


def precision_row(
    wanted: Mapping[Configuration, tuple[Precision, Precision]], units: Units, offset: int
) -> Row:
    """`wanted` has each configuration's precision, and the default in force."""
    return spellings({c: precision_words(c, *both) for c, both in wanted.items()}, units, offset)
