"""Rules for expressions: what is built into each stage, indices, and whole arrays."""

import re
from collections.abc import Iterator, Set

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.checking.rules import ALL, BEFORE_120, BEFORE_130, Breach, GlslRule
from codemotion.languages.glsl.parsing.builtin_variables import is_desktop_only
from codemotion.languages.glsl.parsing.constant_expressions import (
    folder_for,
    index_out_of_range,
    is_constant,
)
from codemotion.languages.glsl.parsing.constant_folding import ConstantFolder
from codemotion.languages.glsl.parsing.version_features import GlslDialect
from codemotion.languages.glsl.tree import Unit
from codemotion.languages.glsl.tree_queries import all_nodes
from codemotion.languages.glsl.types import Base
from codemotion.source import Stage


def _needs(extension: str, versions: Set[int], *others: str) -> GlslRule:
    return GlslRule(f"'{{}}' needs '#extension {extension}'", versions, (extension, *others))


_NOT_IN_CORE = GlslRule("'{}' needs the compatibility profile", {150, 330}, ("compatibility",))
_DERIVATIVE, _OLD_LOOKUP = r"(dFd[xy]|fwidth)\w*", r"(texture|shadow)([123]D|Cube)\w*"
# The names, the stage if it is only one, and what calling them there breaks.
_FUNCTIONS = [
    ("ftransform", None, _NOT_IN_CORE),
    (_DERIVATIVE, Stage.VERTEX, GlslRule("a vertex shader has no '{}'")),
    (_DERIVATIVE, Stage.FRAGMENT, _needs("GL_OES_standard_derivatives", {100})),
    (
        _OLD_LOOKUP + "Lod",
        Stage.FRAGMENT,
        _needs("GL_ARB_shader_texture_lod", {110, 120}, "GL_ATI_shader_texture_lod"),
    ),
    (_OLD_LOOKUP + "Lod", Stage.FRAGMENT, GlslRule("a fragment shader has no '{}'", {100})),
    (_OLD_LOOKUP + "(Lod|Grad)EXT", None, _needs("GL_EXT_shader_texture_lod", ALL)),
    (_OLD_LOOKUP + "GradARB", None, _needs("GL_ARB_shader_texture_lod", ALL)),
    (_OLD_LOOKUP + "Grad", None, _needs("GL_EXT_gpu_shader4", ALL)),
    (r"textureGather\w*", None, _needs("GL_ARB_texture_gather", ALL - {100, 300}, "gpu_shader5")),
    (r"texture(Gather|Query)\w*", None, GlslRule("there is no '{}'", {300})),
]
_TAKES_BIAS = re.compile(r"(texture|shadow)([123]D(Array)?|Cube)?(Proj)?(?P<offset>Offset)?")
_BIAS = GlslRule("'{}' takes no bias in a vertex shader")
_OFFSET = GlslRule("the offset of '{}' must be a constant expression", unless=("offset_non_const",))
_OUT_OF_RANGE = GlslRule("the index {}")
_SAMPLER_INDEX = GlslRule(
    "an array of samplers needs a constant index", ALL - BEFORE_130, ("gpu_shader5", "bindless")
)
_WHOLE_ARRAY = GlslRule("arrays cannot be {}", BEFORE_120)
_ASSIGNED_SAMPLER = GlslRule("a sampler cannot be assigned", unless=("bindless",))
_MATRIX_FROM_MATRIX = GlslRule("a matrix cannot be made from a matrix", {110})


def expression_breaches(unit: Unit) -> Iterator[Breach]:
    folder = folder_for(unit)
    for node in all_nodes(unit):
        match node:
            case tree.Builtin(name):
                rules = (*_function_rules(name, unit.stage), *_lookup_rules(node, unit.stage))
                yield from (Breach(rule, node.span, name) for rule in rules)
            case tree.Name(variable) if is_desktop_only(variable.name, unit.stage):
                yield Breach(_NOT_IN_CORE, node.span, variable.name)
            case tree.Index():
                yield from _index_breaches(node, folder)
            case tree.Assignment() if node.type.sampler_count:
                yield Breach(_ASSIGNED_SAMPLER, node.span)
            case tree.Assignment() if node.type.element:
                yield Breach(_WHOLE_ARRAY, node.span, "assigned")
            case tree.Binary("==" | "!=", left) if left.type.element:
                yield Breach(_WHOLE_ARRAY, node.span, "compared")
            case tree.Construct((first, *_)) if node.type.is_matrix and first.type.is_matrix:
                yield Breach(_MATRIX_FROM_MATRIX, node.span)


def is_available(name: str, dialect: GlslDialect) -> bool:
    """Whether a built-in function that the reader knows is there in this stage and version."""
    return not any(rule.holds_in(dialect) for rule in _function_rules(name, dialect.stage))


def _function_rules(name: str, stage: Stage) -> list[GlslRule]:
    rows = (row for row in _FUNCTIONS if row[1] in (stage, None))
    return [rule for names, _, rule in rows if re.fullmatch(names, name)]


def _lookup_rules(call: tree.Builtin, stage: Stage) -> Iterator[GlslRule]:
    if stage is Stage.VERTEX and (form := _TAKES_BIAS.fullmatch(call.name)):
        takes_reference = call.arguments[0].type.name == "samplerCubeArrayShadow"
        if len(call.arguments) > 2 + bool(form["offset"]) + takes_reference:
            yield _BIAS
    if call.name.endswith("Offset") and "Gather" not in call.name:
        integers = [each for each in call.arguments if each.type.base is Base.INT]
        if not all(map(is_constant, integers[-1:])):
            yield _OFFSET


def _index_breaches(node: tree.Index, folder: ConstantFolder) -> Iterator[Breach]:
    if not is_constant(node.index):
        if node.type.base is Base.SAMPLER:
            yield Breach(_SAMPLER_INDEX, node.span)
    elif (index := index_out_of_range(node, folder)) is not None:
        where = f"{index} is out of range for {node.operand.type.name}"
        yield Breach(_OUT_OF_RANGE, node.span, where)
