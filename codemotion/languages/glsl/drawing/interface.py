"""Finds what a GLSL pair reads, and which values its host would give to each input.

What is read and written comes from the syntax tree. The value graph only says which inputs place
vertices and lookups, and a stage that has no graph gets a guess.
"""

import re
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values, walk
from codemotion.languages.drawing.drawable import (
    Coordinate,
    Origin,
    PairInterface,
    Range,
    TextureUnit,
    vector,
)
from codemotion.languages.drawing.origins import OriginFinder
from codemotion.languages.drawing.screen_quad import Role, ScreenQuad
from codemotion.languages.drawing.shader_objects import ATTRIBUTES
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.drawing.attribute_roles import attribute_roles, quad_by_vertex_id
from codemotion.languages.glsl.drawing.built_in_state import state_behind
from codemotion.languages.glsl.drawing.locations import Locations, uniform_leaves
from codemotion.languages.glsl.interpreter import interface_of
from codemotion.languages.glsl.interpreter.comparison_thresholds import uniforms_behind
from codemotion.languages.glsl.interpreter.shader_interface import vectors
from codemotion.languages.glsl.interpreter.texture_lookups import size_parameter
from codemotion.languages.glsl.lowering.trace_cache_key import trace_key
from codemotion.languages.glsl.side_effects import root_of, targets_of
from codemotion.languages.glsl.symbolic import symbolic_stage
from codemotion.languages.glsl.tree import Storage, Unit, Variable
from codemotion.languages.glsl.tree_queries import all_nodes, named_variables
from codemotion.languages.glsl.types import Base
from codemotion.languages.texture_target import TextureTarget
from codemotion.proof import CannotModelError, SymbolicStage
from codemotion.source import Stage
from codemotion.source.pragma_parameters import pragma_parameters
from codemotion.source.recursion import deep_recursion
from codemotion.verify.conditions import Array, Parameter

_TARGETS = {target.glsl_type: target for target in TextureTarget}
_SIZE = re.compile(r"(?:Texture|Input|Output|Source|Original)Size$|[Rr]esolution$")
_WHOLE = Range(usual=3, low=0, high=4, step=1)
_RANGES = {Base.INT: _WHOLE, Base.UINT: _WHOLE, Base.BOOL: Range(usual=1, low=0, high=1, step=1)}
_LOOP_BOUND = Range(usual=2, low=0.5, high=3.5)  # a step of zero or less might never end
_BRANCHES = (tree.If, tree.Loop, tree.Switch, tree.Conditional)


@deep_recursion()
def find_interface(
    vertex: Unit | None, fragment: Unit, locations: Locations, text: str
) -> PairInterface:
    """`text` is searched for libretro's `#pragma parameter` lines."""
    return _InterfaceFinder(vertex, fragment, locations).interface(text)


class _InterfaceFinder:
    """It is also the `Bindings` of the pair's graphs."""

    def __init__(self, vertex: Unit | None, fragment: Unit, locations: Locations) -> None:
        self._vertex, self._fragment, self._locations = vertex, fragment, locations
        self._units = [unit for unit in (vertex, fragment) if unit]
        self._nodes = [node for unit in self._units for node in all_nodes(unit)]
        self._calls = [node for node in self._nodes if isinstance(node, tree.Builtin)]
        self._uniforms = [v for unit in self._units for v in named_variables(unit, Storage.UNIFORM)]
        own = [variable for variable in self._uniforms if variable.span]
        self._types = {name: part for variable in own for name, part in vectors(variable)}
        self._identities = dict(each for variable in own for each in _identities(variable))
        self._samplers = {
            name: TextureUnit(locations.samplers[name], _TARGETS[kind.name])
            for name, kind in self._types.items()
            if kind.name in _TARGETS
        }
        self._attributes = dict(self._find_attributes())  # by the vector that each feeds
        self._has_fixed_transform = not vertex or any(c.name == "ftransform" for c in self._calls)
        graphs = {unit.stage: _values(_KeyedUnit(trace_key(unit), unit)) for unit in self._units}
        self._graphs = {stage: graph for stage, graph in graphs.items() if graph}

    def interface(self, text: str) -> PairInterface:
        inputs = {each.name for each in named_variables(self._fragment, Storage.INPUT)}
        numbers = {Parameter(None, n) for n, t in self._types.items() if t.base is not Base.SAMPLER}
        state, origins = self._state(inputs), OriginFinder(self._graphs, self)
        passed_down = origins.passed_down()
        coordinates = origins.coordinates()
        placing = {each.origin.source for each in coordinates}
        in_lookups = [name for name, source in self._attributes.items() if source in placing]
        roles = attribute_roles(self._vertex, self._graphs, in_lookups) if self._vertex else {}
        position = self._position(origins.of_output("gl_Position"), roles)
        described = [interface_of(unit) for unit in self._units]
        loop_bounds = frozenset().union(*(each.bounds for each in described))
        if len(self._graphs) == len(self._units):
            # A test that only breaks out of a counted loop does not bound it, but a varying may.
            passed = {origin.source for each in passed_down.values() for origin in each}
            tested = {origin.source for origin in origins.loop_tests()}
            loop_bounds = frozenset(numbers & tested & (loop_bounds | passed))
        else:
            coordinates |= self._guessed_coordinates(position)
        ranges = dict(self._ranges(numbers, loop_bounds, text))
        floats = {each for each in numbers if self._types[each.name].base is Base.FLOAT}
        indices = (node.index for node in self._nodes if isinstance(node, tree.Index))
        bounds = loop_bounds | uniforms_behind(indices, self._nodes)
        names = {call.name for call in self._calls}
        measures = any("textureSize" in name for name in names)
        attributes = {*self._attributes.values(), *["vertex.position"] * self._has_fixed_transform}
        return PairInterface(
            attributes=frozenset(attributes),
            parameters=frozenset(numbers | state),
            samplers=frozenset(self._samplers.values()),
            biased=frozenset(self._biased()),
            targets=frozenset(self._targets()),
            reads_colors=bool(inputs & {"gl_Color", "gl_SecondaryColor"}),
            reads_window_position="gl_FragCoord" in inputs,
            writes_back_colors=any(v.name == "gl_BackColor" for v in self._units[0].variables),
            position=position,
            coordinates=coordinates,
            passed_down=passed_down,
            ranges=ranges,
            sizes=frozenset(
                each
                for each in numbers - set(ranges)
                if _SIZE.search(each.name) and self._types[each.name].rows > 1
            ),
            nonzero=frozenset(c.origin.source for c in coordinates if c.origin.inverted),
            inexact=frozenset(state | floats),
            domains={name: kind for each in described for name, kind in each.domains.items()},
            thresholds=tuple(threshold for each in described for threshold in each.thresholds),
            bounds=frozenset(numbers if self._has_uncounted_loop() else numbers & bounds),
            measured={unit: size_parameter(n) for n, unit in self._samplers.items() if measures},
            has_branches="step" in names or any(isinstance(n, _BRANCHES) for n in self._nodes),
            unsupported=next(self._unsupported(), ""),
            quad=self._quad(roles, position),
            attribute_names=self._attributes,
            sampler_names=self._samplers,
            widths={
                Parameter(None, name): kind.rows
                for name, kind in self._types.items()
                if kind.base is not Base.SAMPLER
            },
        )

    def origin(self, leaf: Node) -> Origin | None:
        name, lane = scalar = leaf.data.name, leaf.data.lane
        if leaf.op is ops.UNIFORM:
            is_own = scalar in self._identities and name not in self._samplers
            return Origin(Parameter(None, name), lane, self._identities[scalar]) if is_own else None
        is_varying = leaf.op is ops.INPUT and self._vertex  # gl_Color is in both stages
        attribute = None if is_varying else self._attributes.get(name)
        return Origin(attribute, lane) if attribute else None

    def lookups(self, node: Node, stage: Stage) -> Iterator[tuple[TextureUnit, Values]]:
        if node.op is ops.SAMPLE:
            key = node.data.sampler  # the sampler's node, or a tuple that starts with it or None
            texture, coordinates = (key[0] if isinstance(key, tuple) else key), node.args
            textures = (texture,) if texture else tuple(walk(node.args[-1:]))
        elif _is_fetch(node):
            textures, coordinates = node.args[:1], node.args[1:]
        else:
            return
        for each in textures:
            if each.op is ops.UNIFORM and each.data.name in self._samplers:
                yield self._samplers[each.data.name], coordinates

    def _find_attributes(self) -> Iterator[tuple[str, str]]:
        """With no vertex shader, fixed function passes attributes to the fragment inputs."""
        for variable in named_variables(self._units[0], Storage.INPUT):
            for index, (own, part) in enumerate(vectors(variable)):
                name = ATTRIBUTES.get(re.sub(r"_TexCoord\[(\d)\]", r"_MultiTexCoord\1", own))
                if self._vertex and variable.span:
                    kind = "attrib" if part.base is Base.FLOAT else "integer"
                    name = f"vertex.{kind}[{self._locations.attributes[variable.name] + index}]"
                if name:
                    yield own, name

    def _state(self, inputs: set[str]) -> set[Parameter]:
        found = state_behind("gl_ModelView") if self._has_fixed_transform else set()
        if not self._vertex and "gl_TexCoord" in inputs:
            found |= state_behind("gl_TextureMatrix", self._elements_read("gl_TexCoord"))
        for variable in self._uniforms:
            if not variable.span:
                found |= state_behind(variable.name, self._elements_read(variable.name))
        return found

    def _elements_read(self, array: str) -> set[int]:
        found = {0}
        for node in self._nodes:
            match node:
                case tree.Index(tree.Name(variable), index) if variable.name == array:
                    found.update(
                        [int(index.value)] if isinstance(index, tree.Literal) else range(8)
                    )
        return found

    def _quad(self, roles: dict[str, Role], position: frozenset[Origin]) -> ScreenQuad:
        inputs = {each.name for each in named_variables(self._units[0], Storage.INPUT)}
        if (
            self._has_fixed_transform
            or Role.POSITION in roles.values()
            or "gl_VertexID" not in inputs
        ):
            return ScreenQuad(roles)
        neutral = {origin[:2]: origin.neutral for origin in position}

        def parameter(name: Parameter) -> Array:
            return vector(*(neutral.get((name, lane), 1) for lane in range(4)))

        return replace(quad_by_vertex_id(self._units[0], parameter), roles=roles)

    def _position(self, origins: Collection[Origin], roles: dict[str, Role]) -> frozenset[Origin]:
        """Of several attributes, only the one whose role it is."""
        if self._has_fixed_transform:
            return frozenset(Origin("vertex.position", lane) for lane in range(4))
        if Stage.VERTEX not in self._graphs:  # any attribute and any matrix may take part
            origins = {Origin(name, 0) for name in self._attributes.values()} | {
                Origin(Parameter(None, name), lane, identity)
                for (name, lane), identity in self._identities.items()
                if identity is not None
            }
        chosen = [self._attributes[name] for name, role in roles.items() if role is Role.POSITION]
        names = sorted(origin.source for origin in origins if isinstance(origin.source, str))
        best = max(names, key=chosen.__contains__, default=None)
        return frozenset(o for o in origins if o.source == best or not isinstance(o.source, str))

    def _guessed_coordinates(self, position: frozenset[Origin]) -> set[Coordinate]:
        """Every attribute but the position may be a texture coordinate."""
        return {
            Coordinate(Origin(name, axis), unit, axis)
            for name in set(self._attributes.values()) - {origin.source for origin in position}
            for unit in self._samplers.values()
            for axis in unit.target.coordinates
        }

    def _biased(self) -> Iterator[TextureUnit]:
        """A sampler that is a function's parameter may be any of its type."""
        for call in filter(_picks_level, self._calls):
            sampler = call.arguments[0]
            root = root_of(sampler)
            is_known = root and root.storage is Storage.UNIFORM
            for name in dict(vectors(root)) if root and is_known else self._samplers:
                if name in self._samplers and self._types[name].name == sampler.type.name:
                    yield self._samplers[name]

    def _has_uncounted_loop(self) -> bool:
        """Anything may keep such a loop going."""
        loops = (node for node in self._nodes if isinstance(node, tree.Loop))
        return not all(isinstance(loop.condition, tree.Binary) and loop.step for loop in loops)

    def _output_writes(self) -> Iterator[tuple[Variable, tree.Expression]]:
        for node in all_nodes(self._fragment):
            for target in targets_of(node):
                if (variable := root_of(target)) and variable.storage is Storage.OUTPUT:
                    yield variable, target

    def _targets(self) -> Iterator[tuple[int, int]]:
        for variable, target in self._output_writes():
            first = self._locations.outputs.get(variable.name, 0)
            for scalar in () if variable.name.startswith("gl_FragDepth") else _selected(target):
                index, lane = divmod(scalar, (variable.type.element or variable.type).rows)
                yield (first if variable.location is None else variable.location) + index, lane

    def _ranges(
        self, numbers: set[Parameter], loop_bounds: frozenset[Parameter], text: str
    ) -> Iterator[tuple[Parameter, Range]]:
        stated = {
            each.name: Range(each.default, each.low, each.high, each.step or 0)
            for each in reversed(pragma_parameters(text))
        }
        for parameter in numbers:
            name = parameter.name
            if found := _RANGES.get(self._types[name].base) or stated.get(name):
                yield parameter, found
            elif parameter in loop_bounds and not _SIZE.search(name):
                yield parameter, _LOOP_BOUND

    def _unsupported(self) -> Iterator[str]:
        for variable in self._uniforms:
            if variable.block:
                yield f"the uniform block {variable.block}"
        for kind in self._types.values():
            if kind.base is Base.SAMPLER and kind.name not in _TARGETS:
                yield f"a texture for {kind.name}"
        for variable, _ in self._output_writes():
            if vectors(variable)[0][1].base is not Base.FLOAT:
                yield f"an integer render target for {variable.name}"


@dataclass(frozen=True)
class _KeyedUnit:
    """Most builds of a shader have equal trace keys, and so can share one symbolic run."""

    key: Hashable
    unit: Unit = field(compare=False)


@lru_cache(maxsize=16)
def _values(keyed: _KeyedUnit) -> SymbolicStage | None:
    try:
        return symbolic_stage(keyed.unit, Graph(), {})
    except CannotModelError:
        return None


def _is_fetch(node: Node) -> bool:
    """The graph has `texelFetch` as an opaque function of the sampler and the coordinates."""
    name = node.data[0] if node.op is ops.OPAQUE and isinstance(node.data, tuple) else None
    return isinstance(name, str) and name.startswith("texelFetch")


def _selected(part: tree.Expression) -> list[int]:
    """The scalars of a variable that a part of it may be, as in `gl_FragData[n].xy`."""
    size = part.type.size
    match part:
        case tree.Swizzle(operand, lanes):
            chosen = lanes
        case tree.Index(operand, tree.Literal(index)):
            chosen = tuple(range(operand.type.size)[int(index) * size :][:size])
        case tree.Index(operand) | tree.Member(operand):
            return _selected(operand)
        case _:
            return list(range(size))
    whole = _selected(operand)
    return [whole[start + n] for start in range(0, len(whole), operand.type.size) for n in chosen]


def _identities(uniform: Variable) -> Iterator[tuple[tuple[str, int], float | None]]:
    """Each scalar by its vector and lane, with its value in the identity if it is in a matrix."""
    for name, kind in uniform_leaves(uniform.name, uniform.type):
        for column, (own, part) in enumerate(kind.vectors(name)):
            for row in range(part.rows):
                yield (own, row), float(row == column) if kind.is_matrix else None


def _picks_level(lookup: tree.Builtin) -> bool:
    if not lookup.arguments or lookup.arguments[0].type.base is not Base.SAMPLER:
        return False
    has_bias = bool(lookup.arguments[2:]) and lookup.arguments[-1].type.name == "float"
    return has_bias or "Lod" in lookup.name or "Grad" in lookup.name
