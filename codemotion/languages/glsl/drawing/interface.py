"""Finds what a GLSL pair reads, and which values its host would give to each input."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from codemotion.languages.drawing.drawable import (
    Coordinate,
    Origin,
    PairInterface,
    Range,
    TextureUnit,
)
from codemotion.languages.drawing.shader_objects import ATTRIBUTES
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.drawing.built_in_state import state_behind
from codemotion.languages.glsl.drawing.trace import Origins, Trace, Value
from codemotion.languages.glsl.running.interpreter import interface_of
from codemotion.languages.glsl.running.lookups import size_parameter
from codemotion.languages.glsl.tree import Storage, Unit, Variable
from codemotion.languages.glsl.types import Base, Type
from codemotion.languages.texture_target import TextureTarget
from codemotion.source import Stage
from codemotion.verify.conditions import Parameter

_TARGETS = {
    "sampler1D": TextureTarget.TEXTURE_1D,
    "sampler2D": TextureTarget.TEXTURE_2D,
    "sampler3D": TextureTarget.TEXTURE_3D,
    "samplerCube": TextureTarget.CUBE,
    "sampler2DRect": TextureTarget.RECT,
    "sampler1DShadow": TextureTarget.SHADOW_1D,
    "sampler2DShadow": TextureTarget.SHADOW_2D,
    "sampler2DRectShadow": TextureTarget.SHADOW_RECT,
}
_NUMBER = r"[ \t]+(-?(?:\d+\.?\d*|\.\d+))f?"
_PRAGMA = re.compile(
    rf'#pragma[ \t]+parameter[ \t]+(\w+)[ \t]+"[^"\n]*"{_NUMBER * 3}(?:{_NUMBER})?'
)
_SIZE = re.compile(r"(?:Texture|Input|Output|Source|Original)Size$|[Rr]esolution$")
_POSITION = re.compile("pos|vert", re.IGNORECASE)
_WHOLE = Range(usual=3, low=0, high=4, step=1)
_RANGES = {Base.INT: _WHOLE, Base.UINT: _WHOLE, Base.BOOL: Range(usual=1, low=0, high=1, step=1)}
_LOOP_BOUND = Range(usual=2, low=0.5, high=3.5)  # a step of zero or less might never end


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


def vectors(variable: Variable) -> list[tuple[str, Type]]:
    return variable.type.vectors(variable.name)


def _assign_locations(variables: list[Variable], first: int) -> dict[str, int]:
    locations: dict[str, int] = {}
    for variable in sorted(variables, key=lambda each: each.location is None):
        locations.setdefault(
            variable.name, first if variable.location is None else variable.location
        )
        first = max(first, locations[variable.name] + len(vectors(variable)))
    return locations


def _scalars(variable: Variable) -> list[tuple[str, int]]:
    return [(name, lane) for name, part in vectors(variable) for lane in range(part.rows)]


def find_interface(
    vertex: Unit | None, fragment: Unit, locations: Locations, text: str
) -> PairInterface:
    """`text` is searched for libretro's `#pragma parameter` lines."""
    return _InterfaceFinder(vertex, fragment, locations).interface(text)


class _InterfaceFinder:
    def __init__(self, vertex: Unit | None, fragment: Unit, locations: Locations) -> None:
        self._locations, self._vertex = locations, vertex
        self._attributes: dict[str, str] = {}  # the variable behind each
        self._passed_down: dict[tuple[str, int], Origins] = {}
        self._traces = [Trace(vertex, self._vertex_input)] if vertex else []
        for variable in vertex.variables if vertex else ():
            if variable.storage is Storage.OUTPUT:
                held = self._traces[0].held(variable)
                self._passed_down.update(zip(_scalars(variable), held, strict=True))
        self._traces.append(Trace(fragment, self._fragment_input))
        named = [v for trace in self._traces for v in trace.named]
        self._uniforms = [each for each in named if each.storage is Storage.UNIFORM]
        self._types = {n: part for v in self._uniforms if v.span for n, part in vectors(v)}

    def interface(self, text: str) -> PairInterface:
        inputs = {v.name for v in self._traces[-1].named if v.storage is Storage.INPUT}
        numbers = {Parameter(None, n) for n, t in self._types.items() if t.base is not Base.SAMPLER}
        state = self._state(inputs)
        samplers = {
            Parameter(None, name): TextureUnit(self._locations.samplers[name], _TARGETS[kind.name])
            for name, kind in self._types.items()
            if kind.name in _TARGETS
        }
        lookups = [
            (node, samplers[origin.source], coordinate)
            for trace in self._traces
            for node, (origins, coordinate) in trace.lookups.items()
            for origin in origins
            if origin.source in samplers
        ]
        coordinates = frozenset(
            Coordinate(origin, sampler, axis)
            for _, sampler, coordinate in lookups
            for axis, origins in zip(sampler.target.coordinates, coordinate, strict=False)
            for origin in origins
        )
        ranges = dict(self._ranges(numbers, text))
        position = self._position()
        described = [interface_of(trace.unit) for trace in self._traces]
        bounds = {
            o.source for trace in self._traces for o in trace.in_loop_tests | trace.in_indices
        }
        is_open_ended = any(trace.has_open_loop for trace in self._traces)
        measures = any("textureSize" in name for trace in self._traces for name in trace.builtins)
        return PairInterface(
            attributes=frozenset(self._attributes),
            parameters=frozenset(numbers | state),
            samplers=frozenset(samplers.values()),
            biased=frozenset(sampler for node, sampler, _ in lookups if _picks_level(node)),
            targets=frozenset(self._targets()),
            reads_colors=bool(inputs & {"gl_Color", "gl_SecondaryColor"}),
            reads_window_position="gl_FragCoord" in inputs,
            writes_back_colors=("gl_BackColor", 0) in self._passed_down,
            position=position,
            coordinates=coordinates,
            passed_down=self._passed_down,
            ranges=ranges,
            sizes=frozenset(
                each
                for each in numbers - set(ranges)
                if _SIZE.search(each.name) and self._types[each.name].rows > 1
            ),
            nonzero=frozenset(c.origin.source for c in coordinates if c.origin.inverted),
            inexact=frozenset(
                state | {n for n in numbers if self._types[n.name].base is Base.FLOAT}
            ),
            domains={name: kind for each in described for name, kind in each.domains.items()},
            thresholds=tuple(threshold for each in described for threshold in each.thresholds),
            bounds=frozenset(each for each in numbers if is_open_ended or each in bounds),
            measured={each: size_parameter(p.name) for p, each in samplers.items() if measures},
            has_branches=any(
                trace.has_branches or "step" in trace.builtins for trace in self._traces
            ),
            unsupported=next(self._unsupported(), ""),
        )

    def _vertex_input(self, variable: Variable) -> Value:
        if variable.storage is not Storage.INPUT:
            return _other_input(variable)
        value = []
        for index, (_, part) in enumerate(vectors(variable)):
            name = ATTRIBUTES.get(variable.name)
            if variable.span:
                kind = "attrib" if part.base is Base.FLOAT else "integer"
                name = f"vertex.{kind}[{self._locations.attributes[variable.name] + index}]"
            if name:
                self._attributes[name] = variable.name
            value += [frozenset([Origin(name, n)] if name else []) for n in range(part.rows)]
        return value

    def _fragment_input(self, variable: Variable) -> Value:
        if variable.storage is not Storage.INPUT:
            return _other_input(variable)
        if self._vertex:
            return [self._passed_down.get(each, frozenset()) for each in _scalars(variable)]
        value = []
        for vector, lane in _scalars(variable):
            name = ATTRIBUTES.get(re.sub(r"TexCoord\[(\d)\]", r"MultiTexCoord\1", vector))
            if name:
                self._attributes[name] = variable.name
            value.append(frozenset([Origin(name, lane)] if name else []))
        return value

    def _uses_fixed_transform(self) -> bool:
        return not self._vertex or "ftransform" in self._traces[0].builtins

    def _state(self, inputs: set[str]) -> set[Parameter]:
        found = state_behind("gl_ModelView") if self._uses_fixed_transform() else set()
        if not self._vertex and "gl_TexCoord" in inputs:
            found |= state_behind("gl_TextureMatrix", self._indices("gl_TexCoord"))
        for variable in self._uniforms:
            if not variable.span:
                found |= state_behind(variable.name, self._indices(variable.name))
        return found

    def _indices(self, name: str) -> set[int]:
        """The elements of a built-in array that may be read."""
        return {0}.union(*(trace.elements[name] for trace in self._traces))

    def _position(self) -> Origins:
        if self._uses_fixed_transform():
            self._attributes["vertex.position"] = "gl_Vertex"
            return frozenset(Origin("vertex.position", lane) for lane in range(4))
        origins = {o for n in range(4) for o in self._passed_down.get(("gl_Position", n), ())}
        names = sorted(origin.source for origin in origins if isinstance(origin.source, str))
        best = max(names, key=lambda n: bool(_POSITION.search(self._attributes[n])), default=None)
        return frozenset(o for o in origins if o.source == best or not isinstance(o.source, str))

    def _targets(self) -> Iterator[tuple[int, int]]:
        for variable, scalar in self._traces[-1].written:
            if variable.storage is Storage.OUTPUT and not variable.name.startswith("gl_FragDepth"):
                index, lane = divmod(scalar, (variable.type.element or variable.type).rows)
                first = self._locations.outputs.get(variable.name, 0)
                yield (first if variable.location is None else variable.location) + index, lane

    def _ranges(self, numbers: set[Parameter], text: str) -> Iterator[tuple[Parameter, Range]]:
        stated = {
            name: Range(*(float(n or 0) for n in rest)) for name, *rest in _PRAGMA.findall(text)
        }
        bounds = {origin.source for trace in self._traces for origin in trace.in_loop_tests}
        for parameter in numbers:
            name = parameter.name
            is_bound = parameter in bounds and not _SIZE.search(name)
            if found := _RANGES.get(self._types[name].base) or stated.get(name):
                yield parameter, found
            elif is_bound:
                yield parameter, _LOOP_BOUND

    def _unsupported(self) -> Iterator[str]:
        for variable in self._uniforms:
            if variable.block:
                yield f"the uniform block {variable.block}"
        for kind in self._types.values():
            if kind.base is Base.SAMPLER and kind.name not in _TARGETS:
                yield f"a texture for {kind.name}"
        for variable, _ in self._traces[-1].written:
            if (
                variable.storage is Storage.OUTPUT
                and vectors(variable)[0][1].base is not Base.FLOAT
            ):
                yield f"an integer render target for {variable.name}"


def _other_input(variable: Variable) -> Value:
    if variable.storage is not Storage.UNIFORM or not variable.span:
        return [frozenset()] * variable.type.size
    return [
        frozenset([Origin(Parameter(None, name), lane, identity)])
        for (name, lane), identity in zip(_scalars(variable), _identity(variable.type), strict=True)
    ]


def _identity(kind: Type) -> list[float | None]:
    """For each scalar that is in a matrix, its value in the identity."""
    if kind.element:
        return _identity(kind.element) * kind.length
    if kind.is_matrix:
        return [float(row == column) for column in range(kind.columns) for row in range(kind.rows)]
    return [each for _, member in kind.fields for each in _identity(member)] or [None] * kind.size


def _picks_level(lookup: tree.Builtin) -> bool:
    has_bias = bool(lookup.arguments[2:]) and lookup.arguments[-1].type.name == "float"
    return has_bias or "Lod" in lookup.name or "Grad" in lookup.name
