"""Rules for names: those that are reserved, and those that are declared twice in one scope."""

import re
from collections.abc import Iterable, Iterator

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.checking.expression_rules import is_available
from codemotion.languages.glsl.checking.rules import ALL, BEFORE_130, ES, Breach, GlslRule
from codemotion.languages.glsl.parsing.builtin_signatures import signatures
from codemotion.languages.glsl.parsing.version_features import GlslDialect
from codemotion.languages.glsl.tree import MentionKind, Storage, Unit, Variable
from codemotion.languages.glsl.tree_queries import all_nodes, private_variables
from codemotion.languages.glsl.types import Base
from codemotion.source import Span, Stage

_RESERVED_IN = {
    "asm class union enum typedef template this goto inline noinline volatile public static extern "
    "external interface long short half fixed unsigned input output sizeof cast namespace using "
    "[hdf]vec[234] void bool int float [bi]?vec[234] mat[234] sampler([123]D|Cube|[23]DRect)": ALL,
    "switch default": BEFORE_130,
    "packed": BEFORE_130 | {130},
    "double superp": ALL - {110, 120},
    "common partition active filter [iu]?image([123]D|Cube)": ALL - BEFORE_130,
    "flat": {100},
    "resource patch sample subroutine coherent restrict readonly writeonly atomic_uint "
    "noperspective dmat[234]": {300},
}
_RESERVED = [
    (re.compile(words.replace(" ", "|")), GlslRule("'{}' is a reserved word", versions))
    for words, versions in _RESERVED_IN.items()
]
_GL_NAME = GlslRule("'{}' starts with 'gl_', which is reserved")
_GL_GLOBAL = _GL_NAME._replace(unless=("GL_",))  # it may redeclare a variable of an extension
_GL_OTHER = _GL_NAME._replace(severity="warning")
_NOT_REDECLARED = ("gl_Position", "gl_FragColor", "gl_FragData")
_PARAMETER_AGAIN = GlslRule("'{}' is already a parameter", ALL - {100})
_TWO_PARAMETERS = GlslRule("there is already a parameter '{}'")
_COUNTER_AGAIN = GlslRule("'{}' is already declared by the loop")
_BLOCK_AGAIN = GlslRule("there is already a block '{}'")
_FUNCTION_AND_VARIABLE = GlslRule("'{}' is both a function and a variable", ALL - {110})
_REDEFINED = GlslRule("'{}' is built in, and cannot be redefined", {100})
_OVERLOADED = GlslRule("'{}' is built in, and cannot be redefined or overloaded", {300})
_ES_LOOKUPS = {
    100: re.compile(r"texture(2D(Proj)?|Cube)"),
    300: re.compile(r"texture(Size|(Proj)?(Lod|Grad)?(Offset)?)|texelFetch(Offset)?"),
}


def name_breaches(unit: Unit, dialect: GlslDialect) -> Iterator[Breach]:
    for name, span, if_gl in _declared_names(unit):
        if name.startswith("gl_") and if_gl:
            yield Breach(if_gl, span, name)
        yield from (Breach(rule, span, name) for words, rule in _RESERVED if words.fullmatch(name))
    yield from _declared_twice(unit)
    yield from _repeated_blocks(unit)
    for function in unit.functions if dialect.version in ES else ():
        yield from _built_in_again(function, dialect)


def _declared_names(unit: Unit) -> Iterator[tuple[str, Span, GlslRule | None]]:
    """Each with the rule that it breaks if it starts with `gl_`."""
    for variable in (*unit.variables, *private_variables(unit)):
        if variable.span:
            rules = {Storage.LOCAL: _GL_NAME, Storage.PARAMETER: _GL_OTHER}
            yield variable.name, variable.span, rules.get(variable.storage, _GL_GLOBAL)
    for each in _declarators(unit.declarations):
        if each.variable.name in _NOT_REDECLARED and not each.variable.block:
            yield each.variable.name, each.span, _GL_GLOBAL
    for function in unit.functions:
        yield function.name, function.span, _GL_OTHER
        for each in _declarators(tree.descendants(function.body)):
            if not each.variable.span:  # the reader takes it for the built-in variable
                yield each.variable.name, each.span, _GL_NAME
    for syntax, name, span in unit.mentions:
        if syntax in (MentionKind.TYPE_NAME, MentionKind.MEMBER):
            yield name, span, None  # `gl_PerVertex` may be redeclared


def _declared_twice(unit: Unit) -> Iterator[Breach]:
    """The reader gives each block a scope, but a function's or a loop's body has none."""
    functions = {each.name for each in unit.functions}
    yield from _among(functions, unit.variables, _FUNCTION_AND_VARIABLE)
    for node in all_nodes(unit):
        match node:
            case tree.Function(parameters=parameters, body=body):
                names = [each.name for each in parameters]
                repeated = (v for at, v in enumerate(parameters) if v.name in names[:at])
                yield from _among({*names} - {""}, repeated, _TWO_PARAMETERS)
                yield from _among({*names}, _variables(body.statements), _PARAMETER_AGAIN)
            case tree.Loop(start=tree.Declaration() as start, body=tree.Block(statements)):
                counters = {each.name for each in _variables([start])}
                yield from _among(counters, _variables(statements), _COUNTER_AGAIN)


def _among(names: set[str], variables: Iterable[Variable], rule: GlslRule) -> Iterator[Breach]:
    return (Breach(rule, v.span, v.name) for v in variables if v.span and v.name in names)


def _declarators(nodes: Iterable[tree.Node]) -> Iterator[tree.Declarator]:
    return (d for each in nodes if isinstance(each, tree.Declaration) for d in each.declarators)


def _variables(statements: Iterable[tree.Node]) -> Iterator[Variable]:
    return (each.variable for each in _declarators(statements))


def _repeated_blocks(unit: Unit) -> Iterator[Breach]:
    seen = set()
    for declaration in unit.declarations:
        if (first := next(_variables([declaration]), None)) and first.block:
            if (first.block, first.storage) in seen:
                yield Breach(_BLOCK_AGAIN, declaration.span, first.block)
            seen.add((first.block, first.storage))


def _built_in_again(function: tree.Function, dialect: GlslDialect) -> Iterator[Breach]:
    name, kinds = function.name, tuple(each.type for each in function.parameters)
    is_lookup = bool(_ES_LOOKUPS[dialect.version].fullmatch(name))
    has_sampler = is_lookup and kinds and kinds[0].base is Base.SAMPLER
    built_in = signatures(name, kinds[0] if has_sampler else None, dialect)
    if (is_lookup or built_in) and is_available(name, dialect):
        yield Breach(_OVERLOADED, function.span, name)
        has_bias = is_lookup and len(kinds) > 2
        is_absent = has_bias and dialect.stage is Stage.VERTEX
        if not is_absent and any(each.parameters == kinds for each in built_in):
            yield Breach(_REDEFINED, function.span, name)
