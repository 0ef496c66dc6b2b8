"""The new varyings and uniforms of a plan: their names, their types and their declarations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from codemotion.ir.graph import Interpolation, Node
from codemotion.ir.plan import Plan
from codemotion.languages.glsl.rewriting.expression_printer import NamedLane, float_type
from codemotion.languages.glsl.rewriting.ifdef_generation import (
    Units,
    has_in_and_out,
    joined,
    precision_words,
    spellings,
)
from codemotion.languages.glsl.tree import Configuration, Precision
from codemotion.source import Stage

Row = Mapping[Configuration, str]

_QUALIFIERS = {
    Interpolation.FLAT: "flat",
    Interpolation.LINEAR: "noperspective",
    Interpolation.CENTROID: "centroid",
}


@dataclass
class NewVarying:
    name: str
    interpolation: Interpolation
    location: int | None
    lanes: dict[int, Node] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return max(self.lanes) + 1


class FreshNames:
    def __init__(self, taken: frozenset[str]) -> None:
        self._taken = set(taken)

    def fresh(self, stem: str) -> str:
        name = next(name for number in count() if (name := f"{stem}{number}") not in self._taken)
        self._taken.add(name)
        return name

    def copy(self) -> "FreshNames":
        return FreshNames(frozenset(self._taken))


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


def varyings_of(plan: Plan, names: FreshNames, locations: range | None) -> dict[int, NewVarying]:
    varyings: dict[int, NewVarying] = {}
    for carrier in plan.carriers:
        if carrier.interpolator not in varyings:
            location = None if locations is None else locations.start + len(varyings)
            varyings[carrier.interpolator] = NewVarying(
                names.fresh("carried"), carrier.interpolation, location
            )
        (varyings[carrier.interpolator].lanes[carrier.lane],) = carrier.values.values()
    return varyings


def declare_varyings(
    varyings: Sequence[NewVarying], stage: Stage, precision: Row, units: Units, offset: int
) -> list[Row]:
    keyword = "out" if stage is Stage.VERTEX else "in"
    keywords = {c: [keyword if has_in_and_out(c) else "varying"] for c in precision}
    storage = spellings(keywords, units, offset)
    rows: list[Row] = []
    for each in varyings:
        layout = "" if each.location is None else f"layout(location = {each.location})"
        before = joined(layout, _QUALIFIERS.get(each.interpolation, ""))
        after = f"{float_type(each.size)} {each.name};"
        rows.append({c: joined(before, storage[c], precision[c], after) for c in precision})
    return rows


def precision_row(
    wanted: Mapping[Configuration, tuple[Precision, Precision]], units: Units, offset: int
) -> Row:
    """`wanted` has each configuration's precision, and the default in force."""
    return spellings({c: precision_words(c, *both) for c, both in wanted.items()}, units, offset)
