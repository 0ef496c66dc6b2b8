"""Rules for what a variable may hold, how it may be qualified, and what may initialize it."""

from collections.abc import Callable, Iterator

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.checking.rules import (
    ALL,
    BEFORE_120,
    BEFORE_130,
    BEFORE_150,
    ES,
    Breach,
    GlslRule,
)
from codemotion.languages.glsl.parsing.constant_expressions import is_constant
from codemotion.languages.glsl.side_effects import is_written_back
from codemotion.languages.glsl.tree import Storage, Unit, Variable
from codemotion.languages.glsl.tree_queries import all_nodes, private_variables
from codemotion.languages.glsl.types import Base
from codemotion.source import Stage

Test = Callable[[Variable], object]


def _holds(*bases: Base) -> Test:
    """Itself, or as an array's element."""
    return lambda variable: variable.type.without_array.base in bases


def _has(*words: str) -> Test:
    return lambda variable: variable.qualifiers.intersection(words)


def _is_struct(variable: Variable) -> bool:
    return variable.type.without_array.base is Base.STRUCT and not variable.block


def _is_nested(variable: Variable) -> bool:
    members = (member for _, member in variable.type.without_array.fields)
    is_deep = variable.type.element or any(each.element or each.fields for each in members)
    return _is_struct(variable) and bool(is_deep)


def _has_location(variable: Variable) -> bool:
    return variable.location is not None


_BINDLESS, _SEPARATE = ("bindless",), ("separate_shader", "enhanced_layouts")
_AT_EITHER_END: list[tuple[Test, GlslRule]] = [
    (_holds(Base.BOOL), GlslRule("cannot be a bool")),
    (_is_struct, GlslRule("cannot be a struct")),
    (lambda v: v.block, GlslRule("cannot be in a block")),
    (_has("flat", "smooth", "noperspective", "centroid"), GlslRule("is not interpolated")),
    (_has_location, GlslRule("cannot have a location", ALL - {330, 300}, ("location", *_SEPARATE))),
]
# By what the variable is. Each message follows "the attribute 'name'", and so on.
_RULES: dict[str, list[tuple[Test, GlslRule]]] = {
    "attribute": [
        *_AT_EITHER_END,
        (_holds(Base.INT), GlslRule("cannot be an integer", {100})),
        (lambda v: v.type.element, GlslRule("cannot be an array", BEFORE_150 | ES)),
    ],
    "output": [
        *_AT_EITHER_END,
        (lambda v: v.type.without_array.is_matrix, GlslRule("cannot be a matrix")),
    ],
    "varying": [
        (lambda v: not v.block and _holds(Base.BOOL)(v), GlslRule("cannot be a bool")),
        (_holds(Base.INT), GlslRule("cannot be an integer", {100})),
        (_holds(Base.INT), GlslRule("cannot be an integer", {110, 120}, severity="warning")),
        (_is_struct, GlslRule("cannot be a struct", BEFORE_150)),
        (_is_nested, GlslRule("cannot nest structs and arrays", {300})),
        (lambda v: v.block, GlslRule("cannot be in a block", BEFORE_150 | ES, ("io_blocks",))),
        (_has_location, GlslRule("cannot have a location", ALL, _SEPARATE)),
        (
            lambda v: v.storage is Storage.INPUT and "invariant" in v.qualifiers,
            GlslRule("can be invariant only in the vertex shader", {300}),
        ),
    ],
    "uniform": [
        (_has("const"), GlslRule("cannot be const")),
        (_has("invariant"), GlslRule("cannot be invariant")),
        (_has_location, GlslRule("cannot have a location", ALL, ("uniform_location",))),
        (
            lambda v: any(each.startswith("binding=") for each in v.layout),
            GlslRule("cannot have a binding", ALL, ("420pack",)),
        ),
        (
            lambda v: v.block and v.type.sampler_count,
            GlslRule("cannot hold a sampler, as it is in a block", ALL, _BINDLESS),
        ),
        (
            lambda v: v.type.name.startswith(("isampler", "usampler")),
            GlslRule("cannot be a sampler of integers", BEFORE_130),
        ),
    ],
    "parameter": [
        (
            lambda v: is_written_back(v) and "const" in v.qualifiers,
            GlslRule("cannot be const and out"),
        ),
        (
            lambda v: is_written_back(v) and v.type.sampler_count,
            GlslRule("holds a sampler, so it cannot be out", ALL, _BINDLESS),
        ),
    ],
    "variable": [
        (
            lambda v: v.type.sampler_count,
            GlslRule("must be a uniform to hold a sampler", ALL, _BINDLESS),
        )
    ],
}

_INITIALIZED_INTERFACE = GlslRule("'{}' is an input or output, so it cannot have an initializer")
_INITIALIZED_UNIFORM = GlslRule("the uniform '{}' cannot have an initializer", BEFORE_120 | ES)
_INITIALIZED_ARRAY = GlslRule("the array '{}' cannot have an initializer", BEFORE_120)
_NOT_CONSTANT = GlslRule("the initializer of '{}' must be a constant expression")
_NOT_CONSTANT_LOCAL = _NOT_CONSTANT._replace(unless=("420pack",))
_NOT_CONSTANT_GLOBAL = _NOT_CONSTANT._replace(versions=ES, unless=("non_constant_global",))


def variable_breaches(unit: Unit) -> Iterator[Breach]:
    for variable in (*unit.variables, *private_variables(unit)):
        kind = _kind_of(variable, unit.stage)
        for applies, rule in _RULES[kind]:
            if variable.span and applies(variable):
                whole = rule._replace(message=f"the {kind} '{{}}' {rule.message}")
                yield Breach(whole, variable.span, variable.name)
    for node in all_nodes(unit):
        if isinstance(node, tree.Declarator) and node.initializer:
            for rule in _initializer_rules(node.variable, node.initializer):
                yield Breach(rule, node.span, node.variable.name)


def _kind_of(variable: Variable, stage: Stage) -> str:
    is_vertex = stage is Stage.VERTEX
    return {
        Storage.INPUT: "attribute" if is_vertex else "varying",
        Storage.OUTPUT: "varying" if is_vertex else "output",
        Storage.UNIFORM: "uniform",
        Storage.PARAMETER: "parameter",
    }.get(variable.storage, "variable")


def _initializer_rules(variable: Variable, value: tree.Expression) -> Iterator[GlslRule]:
    storage, is_const = variable.storage, "const" in variable.qualifiers
    if storage in (Storage.INPUT, Storage.OUTPUT):
        yield _INITIALIZED_INTERFACE
    if storage is Storage.UNIFORM:
        yield _INITIALIZED_UNIFORM
    if variable.type.element:
        yield _INITIALIZED_ARRAY
    if (is_const or storage in (Storage.UNIFORM, Storage.GLOBAL)) and not is_constant(value):
        if storage is Storage.LOCAL:
            yield _NOT_CONSTANT_LOCAL
        else:
            yield _NOT_CONSTANT if is_const or storage is Storage.UNIFORM else _NOT_CONSTANT_GLOBAL
