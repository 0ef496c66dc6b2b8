"""Describes a shader's inputs, outputs and uniforms in the verifier's terms."""

from collections.abc import Iterator, Mapping

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.interpreter.comparison_thresholds import find_bounds, find_thresholds
from codemotion.languages.glsl.interpreter.texture_lookups import size_parameter
from codemotion.languages.glsl.tree import Storage, Unit, Variable
from codemotion.languages.glsl.tree_queries import all_nodes, io_vectors
from codemotion.languages.glsl.types import Base, GlslType
from codemotion.source import Stage
from codemotion.verify import Domain, Interface, Kind, Linkage, Parameter, Port

DISCARDED = Port("discard", Kind.KILL, lanes=(0,))

_FIXED_KINDS = {
    "gl_Position": Kind.POSITION,
    "gl_ClipVertex": Kind.POSITION,
    "gl_PointSize": Kind.POINT_SIZE,
    "gl_FragCoord": Kind.POSITION,
    "gl_FrontFacing": Kind.FACING,
    "gl_FragDepth": Kind.DEPTH,
    "gl_FragDepthEXT": Kind.DEPTH,
}
_COLORS = {
    "gl_Color": (Kind.COLOR, "gl_Color"),
    "gl_FrontColor": (Kind.COLOR, "gl_Color"),
    "gl_BackColor": (Kind.BACK_COLOR, "gl_Color"),
    "gl_SecondaryColor": (Kind.COLOR, "gl_SecondaryColor"),
    "gl_FrontSecondaryColor": (Kind.COLOR, "gl_SecondaryColor"),
    "gl_BackSecondaryColor": (Kind.BACK_COLOR, "gl_SecondaryColor"),
}
_DOMAINS = {
    Base.FLOAT: Domain.REAL,
    Base.INT: Domain.INTEGER,
    Base.UINT: Domain.UNSIGNED,
    Base.BOOL: Domain.BOOLEAN,
}
_INTERPOLATION = frozenset({"flat", "noperspective", "centroid"})


def describe(unit: Unit, defaults: Mapping[Variable, str]) -> Interface:
    """`defaults` spells the value of each uniform that has an initializer."""
    nodes = all_nodes(unit)
    named = {node.variable for node in nodes if isinstance(node, tree.Name)}
    read = [each for each in unit.variables if each.storage is Storage.INPUT and each in named]
    inputs = [port for variable in read for port in _ports(unit, variable)]
    outputs = [port for variable in outputs_of(unit) for port in _ports(unit, variable)]
    domains = dict(_domains(unit))
    if any(isinstance(node, tree.Builtin) and node.name == "ftransform" for node in nodes):
        inputs.append(Port("gl_Vertex", Kind.ATTRIBUTE))
    if any(isinstance(node, tree.Jump) and node.keyword == "discard" for node in nodes):
        outputs.append(DISCARDED)
    linked = [each for each in unit.variables if _is_linked(unit.stage, each)]
    linkage = Linkage(
        {_key(variable): _declaration(variable) for variable in linked},
        frozenset(_key(variable) for variable in read if _is_linked(unit.stage, variable)),
        {_key(variable): value for variable, value in defaults.items()},
    )
    traits = frozenset("replaces depth" for port in outputs if port.kind is Kind.DEPTH)
    every_input = tuple(dict.fromkeys(inputs))
    thresholds, bounds = find_thresholds(unit, nodes), find_bounds(nodes)
    widths = {name: each.type.rows for name, each in io_vectors(unit).items()}
    return Interface(
        every_input, tuple(outputs), traits, domains, linkage, thresholds, bounds, widths
    )


def outputs_of(unit: Unit) -> list[Variable]:
    return [variable for variable in unit.variables if variable.storage is Storage.OUTPUT]


def vectors(variable: Variable) -> list[tuple[str, GlslType]]:
    return variable.type.vectors(variable.name)


def _ports(unit: Unit, variable: Variable) -> Iterator[Port]:
    # Blocks are matched by their own name, whatever the instance is called in each stage.
    links = variable.type.vectors(variable.linked_name)
    location = None if _is_varying(unit.stage, variable) else _location(unit, variable)
    for number, (name, vector) in enumerate(vectors(variable)):
        kind, link = _kind(unit.stage, variable, vector), links[number][0]
        if location is not None:
            index = (each for each in variable.layout if each == "index=1")
            link = " ".join([f"location {location + number}", *index])
        if variable.name in _COLORS and kind is not Kind.ATTRIBUTE:
            color, link = _COLORS[variable.name]
            kind = kind if kind is Kind.FLAT and variable.storage is Storage.INPUT else color
        yield Port(name, kind, link, tuple(range(vector.rows)), "centroid" in variable.qualifiers)


def _location(unit: Unit, variable: Variable) -> int | None:
    """A fragment shader's only output is at location 0 unless it says otherwise."""
    is_alone = variable.span and [each for each in outputs_of(unit) if each.span] == [variable]
    return 0 if variable.location is None and is_alone else variable.location


def _kind(stage: Stage, variable: Variable, vector: GlslType) -> Kind:
    if variable.name in _FIXED_KINDS:
        return _FIXED_KINDS[variable.name]
    if not _is_varying(stage, variable):
        return Kind.ATTRIBUTE if stage is Stage.VERTEX else Kind.TARGET
    if variable.name == "gl_ClipDistance" and stage is Stage.VERTEX:
        return Kind.POSITION  # it matters even if no fragment shader reads it
    if "flat" in variable.qualifiers or vector.base is not Base.FLOAT:
        return Kind.FLAT
    return Kind.LINEAR if "noperspective" in variable.qualifiers else Kind.SMOOTH


def _domains(unit: Unit) -> Iterator[tuple[Parameter, Domain]]:
    for variable in unit.variables:
        if variable.storage is Storage.UNIFORM:
            for name, vector in vectors(variable):
                if vector.base is Base.SAMPLER:
                    yield size_parameter(name), Domain.TEXTURE_SIZE
                else:
                    yield Parameter(None, name), _DOMAINS[vector.base]


def _is_varying(stage: Stage, variable: Variable) -> bool:
    return variable.storage is (Storage.OUTPUT if stage is Stage.VERTEX else Storage.INPUT)


def _is_linked(stage: Stage, variable: Variable) -> bool:
    is_shared = variable.storage is Storage.UNIFORM or _is_varying(stage, variable)
    return is_shared and not variable.name.startswith("gl_")


def _key(variable: Variable) -> str:
    storage = "uniform" if variable.storage is Storage.UNIFORM else "varying"
    return f"{storage} {variable.linked_name}"


def _declaration(variable: Variable) -> str:
    words = sorted(variable.qualifiers & _INTERPOLATION)
    has_precision = variable.type.without_array.base not in (Base.BOOL, Base.STRUCT)
    if variable.storage is Storage.UNIFORM and variable.precision and has_precision:
        words.append(variable.precision.keyword)
    return " ".join([*words, variable.type.definition])
