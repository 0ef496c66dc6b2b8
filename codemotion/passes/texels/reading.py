"""Reads the passes of graphs into one graph of values, with what their host gives them."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from codemotion import languages
from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Type, Uniform, Values
from codemotion.ir.pass_listing import Texture, corner, size
from codemotion.ir.promises import Promise
from codemotion.ir.ranges import Interval
from codemotion.languages.drawing.screen_quad import Role
from codemotion.languages.language import Dialect, PassShader
from codemotion.optimize.options import Options
from codemotion.passes.graph import (
    INPUT,
    RETROARCH,
    Filtering,
    PassGraph,
    RenderPass,
    Sampling,
    Scale,
    Wrap,
)
from codemotion.passes.macros import preprocessing_of, unknown_macros
from codemotion.passes.programs import attribute_roles, programs_of
from codemotion.passes.retroarch import PROJECTION
from codemotion.source import ShaderError

_IDENTITY = tuple(float(n % 5 == 0) for n in range(16))


class ReadPass(NamedTuple):
    shader: PassShader
    inputs: "HostInputs"


class PassReading:
    def __init__(self, options: Options) -> None:
        self.values = Graph()
        self.is_nearest_promised = Promise.NEAREST_FILTERING in options.assumptions
        self.open_macros = options.open_macros
        self.read = cache(self._read)

    def dialects(self, graph: PassGraph, name: str) -> list[Dialect]:
        try:
            return languages.pass_reader().dialects(graph[name].fragment, preprocessing_of(graph))
        except ShaderError:
            return []

    def usual(self, graph: PassGraph, name: str) -> ReadPass | None:
        """In the first dialect in which it can be read."""
        found = (self.read(graph, name, dialect) for dialect in self.dialects(graph, name))
        return next(filter(None, found), None)

    def _read(self, graph: PassGraph, name: str, dialect: Dialect) -> ReadPass | None:
        if unknown_macros(each := graph[name], self.open_macros):
            return None
        try:
            inputs = HostInputs(self, graph, each)
            stand_in = None if each.vertex else programs_of(each).vertex
        except ShaderError:
            return None
        flags = preprocessing_of(graph)
        vertex = stand_in.source if stand_in else each.vertex or each.fragment
        shader = languages.pass_reader().read(vertex, each.fragment, flags, dialect, inputs)
        return ReadPass(shader, inputs) if shader else None


class HostInputs:
    """What `drawing/conventions.py` and RetroArch give one pass, as values."""

    def __init__(self, reading: PassReading, passes: PassGraph, each: RenderPass) -> None:
        self.graph, self.own_size = reading.values, size_name(passes, each.name)
        self.given: set[Node] = set()  # the uniforms that another pass would get as well
        self.ranges: dict[str, Interval] = {}
        self._is_nearest_promised = reading.is_nearest_promised
        self._passes, self._pass, self._values = passes, each, passes.values_in(each)
        self._is_retroarch = passes.host == RETROARCH
        self._roles = {} if self._is_retroarch else attribute_roles(each)

    def reading(self, sampler: str) -> Hashable:
        return self.sampling(sampler) or sampler

    def sampling(self, sampler: str) -> Sampling | None:
        samplers = self._pass.samplers
        if sampler in samplers or not self._is_retroarch:
            return samplers.get(sampler)
        return samplers.get(sampler.removeprefix("ruby")) or samplers.get("Texture")

    def texture(self, sampler: str) -> Texture | None:
        read = self.sampling(sampler)
        return self.texture_for(read) if read and not read.mipmaps else None

    def texture_for(self, read: Sampling) -> Texture:
        is_padded = self._is_retroarch and read.source not in self._passes.textures
        picture = size_name(self._passes, read.source or INPUT) + " earlier" * bool(read.frames_ago)
        is_unstated = read.filter is Filtering.UNSTATED
        return Texture(
            read,
            picture,
            picture + " with padding" * is_padded,
            read.filter is Filtering.NEAREST or (is_unstated and self._is_nearest_promised),
            is_padded or read.wrap is Wrap.BORDER,
        )

    def uniform(self, name: str, type_name: str) -> Values | None:
        graph, plain = self.graph, name.removeprefix("ruby" * self._is_retroarch)
        if name in self._values or plain in ("FrameCount", "FrameDirection"):
            return self._given(name, Type.INTEGER if type_name == "int" else Type.FLOAT)
        is_fixed = plain == "MVPMatrix" if self._is_retroarch else name.startswith("gl_")
        if type_name == "mat4" and is_fixed:  # any other may be given a value later
            return tuple(map(graph.constant, PROJECTION if self._is_retroarch else _IDENTITY))
        if not (of := self._sizes().get(plain)) or (self._is_retroarch and type_name != "vec2"):
            return None
        sides = size(graph, of)
        return (*sides, *(graph.apply(ops.RECIPROCAL, each) for each in sides))

    def attribute(self, name: str) -> Values | None:
        graph, name = self.graph, name.removeprefix("ruby" * self._is_retroarch)
        at, rest = corner(graph), (graph.constant(0), graph.constant(1))
        role = self._roles.get(name)
        if role is Role.POSITION:
            return self._quad_position()
        if role is Role.COORDINATES or (self._is_retroarch and name == "VertexCoord"):
            return (*at, *rest)
        read = self._pass.samplers.get(name.replace("TexCoord", "Texture"))
        if not (self._is_retroarch and name.endswith("TexCoord") and read):
            return None
        texture = self.texture_for(read)
        sides = size(graph, texture.picture_size), size(graph, texture.texture_size)
        filled = (
            graph.multiply(graph.multiply(each, part), graph.apply(ops.RECIPROCAL, whole))
            for each, part, whole in zip(at, *sides, strict=True)
        )
        return (*filled, *rest)

    def fixed_position(self) -> Values | None:
        """A graph of one's own is drawn with identity matrices."""
        is_quad = self._roles.get("gl_Vertex", Role.POSITION) is Role.POSITION
        return self._quad_position() if is_quad and not self._is_retroarch else None

    def _quad_position(self) -> Values:
        graph = self.graph
        two, less_one = graph.constant(2), graph.constant(-1)
        at = (graph.add(graph.multiply(each, two), less_one) for each in corner(graph))
        return (*at, graph.constant(0), graph.constant(1))

    def _given(self, name: str, type_: Type) -> Values:
        """Two passes that get different values under one name get different leaves."""
        own = self._pass.uniforms.get(name, "") if name in self._values else None
        label = f"{name}: {self._pass.frame_count_mod if own is None else own}"
        if stated := self._passes.parameters.get(name):
            ends = (stated.low, stated.high, *self._values[name])
            self.ranges[label] = Interval(min(ends), max(ends))
        lanes = range(max(4, len(self._values.get(name, ()))))
        leaves = tuple(self.graph.node(ops.UNIFORM, (), Uniform(label, n), type_) for n in lanes)
        self.given.update(leaves)
        return leaves

    def _sizes(self) -> dict[str, str]:
        sizes = {"OutputSize": self.own_size}
        for sampler, read in self._pass.samplers.items():
            if not (self._is_retroarch and sampler in self._passes.textures):
                texture = self.texture_for(read)
                sizes[f"{sampler}Size"] = texture.texture_size
                if sampler.endswith("Texture"):
                    sizes[f"{sampler.removesuffix('Texture')}InputSize"] = texture.picture_size
        return sizes


def size_name(graph: PassGraph, name: str) -> str:
    """Pictures with one name have one size."""
    if not any(each.name == name for each in graph.passes):
        return name
    if not (sides := graph[name].size):
        return "the screen"  # which may be rotated
    across, down = (replace(each, of=size_name(graph, each.of or INPUT)) for each in sides)
    return across.of or "" if across == down == Scale(1, across.of) else f"{across} by {down}"
