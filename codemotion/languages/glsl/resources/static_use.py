"""The varyings, uniforms and literals that one unit uses, which the specifications limit.

A variable counts if the preprocessed text names it, whether or not that text ever runs. The
specifications call this static use.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.linking.unit_pairs import other_branches
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.resources.row_packing import (
    SCALAR,
    rectangles_of,
    rows_by_area,
    rows_needed,
)
from codemotion.languages.glsl.resources.worst_case_varyings import (
    UnboundedError,
    worst_case_varyings,
)
from codemotion.languages.glsl.tree import Storage, Unit, Variable
from codemotion.languages.glsl.tree_queries import all_nodes, named_variables
from codemotion.languages.glsl.types import Base, GlslType, array, matrix, vector
from codemotion.source import Stage

_NOT_INTERPOLATED = ("gl_Position", "gl_PointSize", "gl_ClipVertex")
_RESULTS = ("gl_FragColor", "gl_FragData", "gl_FragDepth")


class VaryingShape(NamedTuple):
    type: GlslType
    is_flat: bool = False
    location: int | None = None

    @classmethod
    def of(cls, variable: Variable) -> "VaryingShape":
        return cls(variable.type, "flat" in variable.qualifiers, variable.location)

    @property
    def slots(self) -> range:
        """Each vector or column has a location to itself."""
        first = self.location
        return range(0) if first is None else range(first, first + len(self.type.vectors("")))

    def widened(self, other: "VaryingShape") -> "VaryingShape":
        """A shape that holds either: `float[3]` has more rows than `vec4`, but fewer columns."""
        if self.type == other.type:
            return self
        shapes = [each.type.vectors("") for each in (self, other)]
        width = max((kind.rows for shape in shapes for _, kind in shape), default=1)
        return self._replace(type=array(vector(Base.FLOAT, width), max(map(len, shapes))))


@dataclass(frozen=True)
class StaticUse:
    varyings: Mapping[str, VaryingShape] = field(default_factory=dict)  # by what the linker matches
    uniforms: Mapping[str, GlslType] = field(default_factory=dict)  # outside blocks
    literals: int = 0
    is_bounded: bool = True  # False if the host can make its varyings take any number of rows

    def __or__(self, other: "StaticUse") -> "StaticUse":
        """The union, with the larger type wherever both have a name."""
        varyings, uniforms = dict(self.varyings), dict(self.uniforms)
        for name, varying in other.varyings.items():
            varyings[name] = varyings.get(name, varying).widened(varying)
        for name, type_ in other.uniforms.items():
            uniforms[name] = max(uniforms.get(name, type_), type_, key=lambda t: t.size)
        literals = max(self.literals, other.literals)
        return StaticUse(varyings, uniforms, literals, self.is_bounded and other.is_bounded)


@lru_cache(maxsize=256)
def static_use(unit: Unit) -> StaticUse:
    uniforms: dict[str, GlslType] = {}
    for variable in named_variables(unit, Storage.UNIFORM):
        if variable.span is None:
            uniforms |= dict(_state_read(variable, unit))
        elif not variable.block:
            uniforms[variable.name] = variable.type
    nodes = all_nodes(unit)
    if any(isinstance(node, tree.Builtin) and node.name == "ftransform" for node in nodes):
        uniforms |= dict(matrix(4, 4).vectors("gl_ModelViewProjectionMatrix"))
    literals = sum(isinstance(node, tree.Literal) for node in nodes)
    return StaticUse(dict(_varyings(unit)), uniforms, literals)


def worst_case_use(program: GlslShader, unit: Unit) -> StaticUse:
    """An upper bound for the unit under any mixture of the branches that open macros choose."""
    text, usual = unit.open_text, static_use(next(iter(program.units.values())))
    mentioned = [v for v in unit.variables if v.name in text.words and v.span and not v.block]
    unlocated = {v for v in declared_varyings(unit) if v.location is None}
    varyings = {v.name: VaryingShape.of(v) for v in mentioned if v in unlocated}
    uniforms = {v.name: v.type for v in mentioned if v.storage is Storage.UNIFORM}
    worst = static_use(unit) | StaticUse(varyings, uniforms)
    try:
        for each in worst_case_varyings(program, unit):
            if each.name not in _NOT_INTERPOLATED:
                key = varying_key(each) if each.location is None else str(each.location)
                worst |= StaticUse({key: VaryingShape.of(each)})
    except UnboundedError:
        worst |= StaticUse(is_bounded=False)
    # Reading the other branches is slow, so it is done only where names alone do not tell.
    has_built_ins = any(word.startswith("gl_") and word not in _RESULTS for word in text.words)
    has_literals = unit.stage is Stage.VERTEX and (text.words or text.statement_ranges)
    if text.names or has_built_ins or has_literals:
        for other in map(static_use, other_branches(program).values()):
            worst |= StaticUse(
                {name: v for name, v in other.varyings.items() if v != usual.varyings.get(name)},
                {name: t for name, t in other.uniforms.items() if t != usual.uniforms.get(name)},
                worst.literals + other.literals - usual.literals,
            )
    return worst


def varying_rows(varyings: Iterable[VaryingShape], is_es: bool) -> int:
    """Explicit locations come first, and flat values share no row with interpolated ones."""
    listed = list(varyings)
    slots = {slot for each in listed for slot in each.slots}
    packed = sum(
        rows_needed(
            block
            for each in listed
            if each.location is None and each.is_flat == is_flat
            for block in rectangles_of(each.type, square=is_es)
        )
        for is_flat in (False, True)
    )
    return max(len(slots) + packed, max(slots, default=-1) + 1)


def uniform_rows(types: Iterable[GlslType], literals: int, by_components: bool) -> int:
    blocks = [block for each in types for block in rectangles_of(each)] + [SCALAR] * literals
    return rows_by_area(blocks) if by_components else rows_needed(blocks)


def declared_varyings(unit: Unit) -> list[Variable]:
    storage = Storage.OUTPUT if unit.stage is Stage.VERTEX else Storage.INPUT
    return [v for v in unit.variables if v.storage is storage and v.name not in _NOT_INTERPOLATED]


def varying_key(variable: Variable) -> str:
    """Its linked name, with both faces' colours as one and with a member's block in front."""
    name = re.sub(r"^gl_(Front|Back)(?=\w*Color)", "gl_", variable.linked_name)
    return name if variable.block in ("", name) else f"{variable.block}.{name}"


def _varyings(unit: Unit) -> Iterator[tuple[str, VaryingShape]]:
    """The window position and the other built-in inputs are among them."""
    named = {*named_variables(unit, Storage.INPUT), *named_variables(unit, Storage.OUTPUT)}
    for variable in declared_varyings(unit):
        name, shape = varying_key(variable), VaryingShape.of(variable)
        if variable.location is not None:
            yield str(variable.location), shape
        elif variable in named and name == variable.block and variable.type.fields:
            for member, type_ in variable.type.fields:
                yield f"{name}.{member}", shape._replace(type=type_)
        elif variable in named:
            yield name, shape._replace(type=_linked_type(variable, unit))


def _linked_type(varying: Variable, unit: Unit) -> GlslType:
    """`gl_TexCoord` is only as long as its use makes it."""
    if varying.name != "gl_TexCoord" or not varying.type.element:
        return varying.type
    nodes = all_nodes(unit)
    mentions = [n for n in nodes if isinstance(n, tree.Name) and n.variable is varying]
    indices = [n.index for n in nodes if isinstance(n, tree.Index) and n.operand in mentions]
    literals = [int(index.value) for index in indices if isinstance(index, tree.Literal)]
    is_known = len(literals) == len(mentions)
    return array(varying.type.element, max(literals) + 1) if is_known else varying.type


def _state_read(state: Variable, unit: Unit) -> Iterator[tuple[str, GlslType]]:
    """Of built-in state such as `gl_LightSource`, drivers load only the members that are named."""
    nodes = all_nodes(unit)
    selectors: dict[tree.Node, tree.Member | tree.Index] = {
        node.operand: node for node in nodes if isinstance(node, tree.Member | tree.Index)
    }
    paths = set()
    for node in nodes:
        if isinstance(node, tree.Name) and node.variable is state:
            path, selector = state.name, selectors.get(node)
            while selector and not selector.operand.type.is_matrix:
                outer = selector.operand.type
                if isinstance(selector, tree.Member):
                    path += rf"\.{outer.fields[selector.number][0]}"
                elif outer.element:
                    index = selector.index
                    path += rf"\[{index.value}]" if isinstance(index, tree.Literal) else r"\[\d+]"
                selector = selectors.get(selector)
            paths.add(rf"{path}(?!\w)")
    is_read = re.compile("|".join(paths)).match
    return (vector for vector in state.type.vectors(state.name) if is_read(vector[0]))
