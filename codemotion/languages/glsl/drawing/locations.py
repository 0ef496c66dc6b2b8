"""The attribute locations, texture units and draw buffers that a host gives to GLSL's names."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from codemotion.languages.glsl.interpreter.shader_interface import vectors
from codemotion.languages.glsl.tree import Storage, Unit, Variable
from codemotion.languages.glsl.types import Base, GlslType
from codemotion.source import Stage


class Locations(NamedTuple):
    """Where a host binds each name. Pairs that are compared share these."""

    attributes: Mapping[str, int]
    samplers: Mapping[str, int]
    outputs: Mapping[str, int]

    @classmethod
    def for_units(cls, units: Iterable[Unit]) -> "Locations":
        every = [(unit.stage, variable) for unit in units for variable in unit.variables]
        own = [(stage, each) for stage, each in every if each.span]
        samplers = dict.fromkeys(
            name for _, each in own for name, part in vectors(each) if part.base is Base.SAMPLER
        )
        attributes = [v for stage, v in own if (stage, v.storage) == (Stage.VERTEX, Storage.INPUT)]
        outputs = [v for stage, v in own if (stage, v.storage) == (Stage.FRAGMENT, Storage.OUTPUT)]
        # A location that only a later pair states must not move the first pair's output too.
        first = {each.name: each for each in reversed(outputs)}
        outputs = [each for each in outputs if first[each.name] is each]
        # Attribute 0 is another name for gl_Vertex.
        return cls(
            _assign_locations(attributes, 1),
            dict(zip(samplers, count(), strict=False)),
            _assign_locations(outputs, 0),
        )


def uniform_leaves(name: str, kind: GlslType) -> Iterator[tuple[str, GlslType]]:
    """The parts of a uniform that have a location each."""
    if kind.element:
        for index in range(kind.length):
            yield from uniform_leaves(f"{name}[{index}]", kind.element)
    elif kind.fields:
        for label, member in kind.fields:
            yield from uniform_leaves(f"{name}.{label}", member)
    else:
        yield name, kind


def _assign_locations(variables: list[Variable], first: int) -> dict[str, int]:
    locations: dict[str, int] = {}
    for variable in sorted(variables, key=lambda each: each.location is None):
        locations.setdefault(
            variable.name, first if variable.location is None else variable.location
        )
        first = max(first, locations[variable.name] + len(vectors(variable)))
    return locations
