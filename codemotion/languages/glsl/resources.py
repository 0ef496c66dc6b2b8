"""What a pair takes of the rows and locations that a specification limits."""

import re

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.analysis import Analysis
from codemotion.languages.glsl.interface import all_nodes, named_variables
from codemotion.languages.glsl.rows import Block, blocks_of
from codemotion.languages.glsl.tree import Storage, Unit, Variable
from codemotion.languages.glsl.types import Type, array
from codemotion.source import Stage

_NOT_INTERPOLATED = ("gl_Position", "gl_PointSize", "gl_ClipVertex")


def varying_blocks(analysis: Analysis) -> list[list[Block]]:
    """For each build."""
    pairs = dict.fromkeys((build.vertex_unit, build.fragment_unit) for build in analysis.builds)
    return [[b for type_ in counted_varyings(*pair) for b in blocks_of(type_)] for pair in pairs]


def first_free_location(analysis: Analysis) -> int | None:
    """Set if the author gives varyings their locations."""
    programs = (analysis.fragment, *analysis.partners.values(), *analysis.bystanders)
    ends = [
        variable.location + len(variable.type.vectors(variable.name))
        for program in programs
        for unit in program.units.values()
        for variable in unit.variables
        if variable.location is not None
        and variable.storage is (Storage.INPUT if unit.stage is Stage.FRAGMENT else Storage.OUTPUT)
    ]
    return max(ends, default=None)


def counted_varyings(vertex: Unit | None, fragment: Unit) -> list[Type]:
    """What may count against the limit: whatever either stage names, window position included."""
    written = named_variables(vertex, Storage.OUTPUT) if vertex else []
    sides = [(vertex, written), (fragment, named_variables(fragment, Storage.INPUT))]
    types: dict[str, Type] = {}
    for unit, variables in sides:
        for variable in variables:
            if unit and variable.name not in _NOT_INTERPOLATED:
                name = variable.block or re.sub(
                    r"^gl_(Front|Back)(?=\w*Color)", "gl_", variable.name
                )
                name += variable.name * bool(variable.block and not variable.type.fields)
                type_ = linked_type(variable, unit)
                types[name] = max(type_, types.get(name, type_), key=lambda each: each.size)
    return list(types.values())


def linked_type(varying: Variable, unit: Unit) -> Type:
    """`gl_TexCoord` is only as long as its use makes it."""
    if varying.name != "gl_TexCoord" or not varying.type.element:
        return varying.type
    nodes = all_nodes(unit)
    mentions = [n for n in nodes if isinstance(n, tree.Name) and n.variable is varying]
    indices = [n.index for n in nodes if isinstance(n, tree.Index) and n.operand in mentions]
    literals = [int(index.value) for index in indices if isinstance(index, tree.Literal)]
    is_known = len(literals) == len(mentions)
    return array(varying.type.element, max(literals) + 1) if is_known else varying.type
