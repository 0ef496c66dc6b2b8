"""Finds what stops one stage from compiling or linking, though its text reads and can be run."""

import re
from collections.abc import Iterator

from codemotion.languages.glsl.resources.static_use import declared_varyings
from codemotion.languages.glsl.side_effects import Effects
from codemotion.languages.glsl.tree import Configuration, Storage, Unit, Variable
from codemotion.languages.glsl.tree_queries import named_variables
from codemotion.languages.glsl.types import Base, Precision
from codemotion.source import Stage
from codemotion.targets import Target

Fault = tuple[Variable, str]  # and what is wrong with it

_HAS_DEFAULT_PRECISION = re.compile(r"sampler(2D|Cube|External\w*)")


def stage_errors(unit: Unit, configuration: Configuration, target: Target) -> Iterator[Fault]:
    yield from _integer_varyings(unit)
    yield from _shared_locations(unit)
    if configuration.es:
        yield from _samplers(unit)
    if unit.stage is Stage.VERTEX:
        is_es2 = configuration[:2] == (100, True) and target.es_version < 300
        yield from _attributes(unit, 8 if is_es2 else 16)
    else:
        yield from _colours(unit, configuration)


def _integer_varyings(unit: Unit) -> Iterator[Fault]:
    for varying in declared_varyings(unit) if unit.stage is Stage.FRAGMENT else ():
        has_integer = any(t.base in (Base.INT, Base.UINT) for _, t in varying.type.vectors(""))
        if varying.span and has_integer and "flat" not in varying.qualifiers:
            yield varying, f"'{varying.name}' holds an integer, so it must be flat"


def _shared_locations(unit: Unit) -> Iterator[Fault]:
    """Outputs with another `index` or `component` may share one."""
    owners: dict[tuple[object, ...], Variable] = {}
    for output in unit.variables:
        if output.storage is Storage.OUTPUT and (first := output.location) is not None:
            part = [each for each in output.layout if re.match("(index|component)=[^0]", each)]
            for slot in range(first, first + len(output.type.vectors(""))):
                if (owner := owners.setdefault((slot, *part), output)) is not output:
                    yield output, f"'{output.name}' and '{owner.name}' both take location {slot}"
                    break


def _samplers(unit: Unit) -> Iterator[Fault]:
    """The parser defaults every sampler to `lowp`, but ES does so only for a few types."""
    for uniform in unit.variables:
        kind = uniform.type.without_array
        is_stated = not unit.qualified.isdisjoint((uniform.name, kind.name))
        if (
            kind.base is Base.SAMPLER
            and uniform.name in unit.global_words
            and uniform.precision is Precision.LOW
            and not (is_stated or _HAS_DEFAULT_PRECISION.fullmatch(kind.name))
        ):
            yield uniform, f"'{uniform.name}' needs a precision, as a {kind.name} has no default"


def _attributes(vertex: Unit, limit: int) -> Iterator[Fault]:
    """Each vector or column takes a slot."""
    used = named_variables(vertex, Storage.INPUT)
    attributes = [each for each in vertex.variables if each.span and each in used]
    slots = sum(len(each.type.vectors("")) for each in attributes)
    if slots > limit:
        yield attributes[-1], f"the attributes take {slots} slots, over the limit of {limit}"


def _colours(fragment: Unit, configuration: Configuration) -> Iterator[Fault]:
    effects = Effects()
    written = {variable for each in fragment.functions for variable in effects.writes(each.body)}
    outputs = [each for each in fragment.variables if each.storage is Storage.OUTPUT]
    own = [each for each in outputs if each.span]
    built_in = [v for v in outputs if v.name in ("gl_FragColor", "gl_FragData") and v in written]
    first, second, *_ = [*built_in, *(each for each in own if each in written), None, None]
    if built_in and first and second:
        yield second, f"'{second.name}' and '{first.name}' cannot both be written"
    for output in own if configuration.es and len(own) > 1 else ():
        if output.location is None:
            yield output, f"'{output.name}' needs a location, as it is one of several outputs"
