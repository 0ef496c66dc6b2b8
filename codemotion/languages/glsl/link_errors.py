"""Finds what stops two stages from linking, or leaves a varying that is read without a value."""

from collections.abc import Iterator, Sequence

from codemotion.languages.glsl.effects import Effects
from codemotion.languages.glsl.footprints import declared_varyings, linked_name
from codemotion.languages.glsl.interface import named_variables, used_varyings
from codemotion.languages.glsl.tree import Configuration, Storage, Unit, Variable
from codemotion.languages.glsl.types import Type

Fault = tuple[Variable, str]  # a variable of the fragment shader, and what is wrong with it

_FROM_THE_VERTEX_STAGE = ("gl_Color", "gl_SecondaryColor", "gl_TexCoord", "gl_FogFragCoord")
_INTERPOLATION = frozenset({"flat", "noperspective"})


def link_errors(vertex: Unit, fragment: Unit, configuration: Configuration) -> Iterator[Fault]:
    yield from _uniforms(vertex, fragment, configuration)
    yield from _varyings(vertex, fragment, configuration)


def _uniforms(vertex: Unit, fragment: Unit, configuration: Configuration) -> Iterator[Fault]:
    theirs, ours = (
        {linked_name(v): v for v in unit.variables if v.storage is Storage.UNIFORM and v.span}
        for unit in (vertex, fragment)
    )
    used = {v for unit in (vertex, fragment) for v in named_variables(unit, Storage.UNIFORM)}
    for name, uniform in ours.items():
        if not (other := theirs.get(name)):
            continue
        # Drivers of ES 1.00 forgive a precision that one of the stages never uses.
        is_compared = not uniform.block and (
            configuration.version >= 300 or {uniform, other} <= used
        )
        if uniform.type != other.type:
            yield uniform, _differs(name, _spelled(uniform.type), _spelled(other.type))
        elif is_compared and uniform.precision != other.precision:
            here, there = (f"{each.precision.name.lower()}p" for each in (uniform, other))
            yield uniform, _differs(name, here, there)


def _varyings(vertex: Unit, fragment: Unit, configuration: Configuration) -> Iterator[Fault]:
    outputs, read, effects = declared_varyings(vertex), used_varyings(fragment), Effects()
    written = {variable for each in vertex.functions for variable in effects.writes(each.body)}
    # A block may be declared with an instance name in one stage and without in the other.
    whole = {v.block for v in (*outputs, *fragment.variables) if linked_name(v) == v.block}
    mixed = {v.block for v in (*outputs, *fragment.variables) if linked_name(v) != v.block} & whole
    compared = _INTERPOLATION | ({"invariant"} if configuration[:2] == (100, True) else set())
    for varying in declared_varyings(fragment):
        name, sources = linked_name(varying), [v for v in outputs if _feeds(v, varying)]
        if varying.block in mixed:
            yield from _mixed_block(varying, outputs)
        elif varying.span is None:
            if name in _FROM_THE_VERTEX_STAGE and varying in read and written.isdisjoint(sources):
                yield varying, _unfed(name, "never writes it")
        elif not sources:
            if varying in read:
                what = "it" if varying.location is None else f"location {varying.location}"
                yield varying, _unfed(name, f"does not declare {what}")
        elif varying.type != sources[0].type:
            yield varying, _differs(name, _spelled(varying.type), _spelled(sources[0].type))
        elif differing := compared & (varying.qualifiers ^ sources[0].qualifiers):
            words = [min(differing), f"not {min(differing)}"]
            yield varying, _differs(name, *words[:: 1 if words[0] in varying.qualifiers else -1])
        elif varying in read and written.isdisjoint(sources):
            yield varying, _unfed(name, "never writes it")


def _mixed_block(varying: Variable, outputs: list[Variable]) -> Iterator[Fault]:
    theirs = [each for v in outputs if v.block == varying.block for each in _block_members(v)]
    for name, type_ in _block_members(varying):
        if (name, type_) not in theirs:
            yield varying, f"the vertex shader's block '{varying.block}' has no {type_.name} {name}"


def _block_members(variable: Variable) -> Sequence[tuple[str, Type]]:
    is_instance = linked_name(variable) == variable.block
    return variable.type.fields if is_instance else [(variable.name, variable.type)]


def _feeds(output: Variable, varying: Variable) -> bool:
    if varying.location is not None:
        return output.location == varying.location
    return linked_name(output) == linked_name(varying)


def _unfed(name: str, why: str) -> str:
    return f"'{name}' is read here, but the vertex shader {why}"


def _differs(name: str, here: str, there: str) -> str:
    return f"'{name}' is {here} here, but {there} in the vertex shader"


def _spelled(type_: Type) -> str:
    """Two structs of one name may differ in their members."""
    if type_.element:
        return f"{_spelled(type_.element)}[{type_.length}]"
    members = " ".join(f"{_spelled(member)} {name};" for name, member in type_.fields)
    return f"{type_.name} {{ {members} }}" if members else type_.name
