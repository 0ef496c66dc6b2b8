"""Finds from their use what a GLSL pair's attributes should hold, and how many vertices it wants.

The position is what reaches `gl_Position`. Coordinates are what places a lookup, or what the
picture reads only the x and y of. Anything else is taken for a colour or a scale, and is 1. Names
count only between attributes that are used alike, and in a stage that has no value graph.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node
from codemotion.ir.loops import dependencies
from codemotion.languages.drawing.screen_quad import Primitive, Role, ScreenQuad
from codemotion.languages.glsl.interpreter import Interpreter, without_host
from codemotion.languages.glsl.tree import Storage, Unit
from codemotion.languages.glsl.tree_queries import named_variables
from codemotion.languages.glsl.types import Base
from codemotion.proof import SymbolicStage
from codemotion.source import Stage
from codemotion.verify.conditions import Array, Parameter

_POSITION_NAME = re.compile("pos|vert", re.IGNORECASE)
_COLOR_NAME = re.compile("col|tint", re.IGNORECASE)
_BUILT_IN = {
    "gl_Vertex": Role.POSITION,
    "gl_Color": Role.ONE,
    **{f"gl_MultiTexCoord{unit}": Role.COORDINATES for unit in range(8)},
}
_XY = {0, 1}
# The ways in which hosts draw with no attributes, each with the vertices of its triangles.
_DRAWS = (
    (Primitive.TRIANGLES, [[0, 1, 2]]),
    (Primitive.STRIP, [[0, 1, 2], [1, 2, 3]]),
    (Primitive.FAN, [[0, 1, 2], [0, 2, 3]]),
    (Primitive.TRIANGLES, [[0, 1, 2], [3, 4, 5]]),
)
_MOST_VERTICES = 6


def attribute_roles(
    vertex: Unit, graphs: Mapping[Stage, SymbolicStage], in_lookups: Collection[str]
) -> dict[str, Role]:
    """`in_lookups` names the attributes that are known to place a lookup."""
    inputs = list(named_variables(vertex, Storage.INPUT))
    widths = {
        each.name: each.type.rows
        for each in inputs
        if each.span and each.type.base is Base.FLOAT and each.type.size == each.type.rows
    }
    roles = {each.name: _BUILT_IN[each.name] for each in inputs if each.name in _BUILT_IN}
    placing: Mapping[str, set[int]] = {name: set(range(rows)) for name, rows in widths.items()}
    shown = None
    if graph := graphs.get(Stage.VERTEX):
        outputs = (node for (name, _), node in graph.outputs.items() if name == "gl_Position")
        placing = _lanes_behind(outputs, graph)
        if fragment := graphs.get(Stage.FRAGMENT):
            shown = _lanes_behind(_vertex_values_read(graph, fragment), graph)

    def likelihood(name: str) -> tuple[bool, ...]:
        """Of being the position, where several attributes move a vertex."""
        is_named = bool(_POSITION_NAME.search(name))
        return placing[name] >= _XY, is_named, name not in in_lookups, widths[name] > 2

    candidates = [name for name in widths if name in placing]
    if candidates and "gl_Vertex" not in placing.keys() | roles.keys():
        roles[max(candidates, key=likelihood)] = Role.POSITION
    for name in (each for each in widths if each not in roles):
        if shown is None:
            is_coordinate = widths[name] > 1 and not _COLOR_NAME.search(name)
        else:
            is_coordinate = name in shown and widths[name] > 1 and shown[name] <= _XY
        if is_coordinate or name in in_lookups:
            roles[name] = Role.COORDINATES
        else:
            roles[name] = Role.ZERO if graph and _is_offset(name, graph) else Role.ONE
    return roles


def _lanes_behind(roots: Iterable[Node], vertex: SymbolicStage) -> dict[str, set[int]]:
    lanes = defaultdict(set)
    for node in dependencies(roots, vertex.feedback):
        if node.op is ops.ATTRIBUTE:
            lanes[node.data.name].add(node.data.lane)
    return dict(lanes)


def _vertex_values_read(vertex: SymbolicStage, fragment: SymbolicStage) -> list[Node]:
    read = dependencies(fragment.outputs.values(), fragment.feedback)
    links = (
        link for node in read if node in fragment.varyings for link in fragment.varyings[node].links
    )
    return [vertex.links[link] for link in links if link in vertex.links]


def _is_offset(name: str, vertex: SymbolicStage) -> bool:
    """Whether it moves a vertex, and does so other than by scaling another attribute."""
    outputs = [node for (output, _), node in vertex.outputs.items() if output == "gl_Position"]
    for node in dependencies(outputs, vertex.feedback):
        if node.op is ops.MULTIPLY:
            left, right = (set(_lanes_behind([each], vertex)) for each in node.args)
            if left and right and {name} in (left, right):
                return False
    return name in _lanes_behind(outputs, vertex)


def quad_by_vertex_id(vertex: Unit, parameter: Callable[[Parameter], Array]) -> ScreenQuad:
    """Runs the shader on the first few numbers, and takes the draw that covers the most."""
    program = Interpreter(vertex)
    numbers = np.arange(_MOST_VERTICES, dtype=np.float32) * np.ones((4, 1, 1, 1), np.float32)
    inputs = {
        port.name: numbers * (port.name == "gl_VertexID") for port in program.interface.inputs
    }
    invocation = replace(
        without_host(),
        inputs=inputs,
        parameter=lambda name: parameter(name).astype(np.float32).reshape(4, 1, 1, 1),
        textures=_BlackTextures(),
    )
    position = program.run(invocation).get("gl_Position", numbers)
    x, y, _, w = np.broadcast_to(position[:, 0, 0], (4, _MOST_VERTICES))
    with np.errstate(all="ignore"):
        corners = np.nan_to_num(
            (np.stack([x, y], axis=-1) / w[:, None] + 1) / 2, posinf=0, neginf=0
        )
    primitive, triangles = max(_DRAWS, key=lambda draw: _coverage(corners[draw[1]]))
    used = corners[: np.max(triangles) + 1].tolist()
    return ScreenQuad({}, tuple(map(tuple, used)), primitive, uses_vertex_id=True)


class _BlackTextures:
    def sample(self, *_: object) -> Array:
        return np.zeros((4, 1, 1, 1), np.float32)


def _coverage(triangles: Array) -> int:
    """How many points of a grid lie in some triangle. None of them is on a diagonal."""
    x, y = np.meshgrid((np.arange(8) + 0.4) / 8, (np.arange(8) + 0.7) / 8)
    start = triangles[..., None, None]
    edge = np.roll(start, -1, axis=1) - start
    sides = edge[:, :, 0] * (y - start[:, :, 1]) - edge[:, :, 1] * (x - start[:, :, 0])
    return int(((sides > 0).all(axis=1) | (sides < 0).all(axis=1)).any(axis=0).sum())
