"""The ranges that a host keeps values within, from its profile and from `#pragma parameter`."""

from collections.abc import Iterable, Iterator

from codemotion.ir.promises import Assumptions
from codemotion.ir.ranges import Interval
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.tree import Storage
from codemotion.languages.glsl.types import Base
from codemotion.source.pragma_parameters import pragma_parameters


def uniform_ranges(fragment: GlslShader, given: Assumptions) -> dict[str, Interval]:
    """By name, for those that have the stated type in every configuration."""
    stated = dict(given.ranges)
    for declaration, numbers in _pragmas(fragment.text) if given.pragma_parameters else ():
        numbers += stated.get(declaration, ())
        stated[declaration] = Interval(min(numbers), max(numbers))
    for declaration, ends in stated.items():
        numbers = [*ends, *given.parameter_values.get(declaration.split()[-1], ())]
        stated[declaration] = Interval(min(numbers), max(numbers))
    if not stated:
        return {}
    found: dict[str, set[Interval | None]] = {}
    for variable in (each for unit in fragment.units.values() for each in unit.variables):
        is_set_by_name = variable.storage is Storage.UNIFORM and not variable.block
        interval = stated.get(f"{variable.type.name} {variable.name}") if is_set_by_name else None
        found.setdefault(variable.name, set()).add(interval)
    return {name: only for name, (only, *others) in found.items() if only and not others}


def attribute_ranges(vertices: Iterable[GlslShader], given: Assumptions) -> dict[str, Interval]:
    """For those that are floats in every configuration, and that the host can find only by name."""
    if not given.attribute_ranges:
        return {}
    variables = (v for each in vertices for unit in each.units.values() for v in unit.variables)
    plain: dict[str, bool] = {}
    for each in (v for v in variables if v.storage is Storage.INPUT):
        is_plain = each.type.base is Base.FLOAT and each.location is None
        plain[each.name] = is_plain and plain.get(each.name, True)
    return {name: ends for name, ends in given.attribute_ranges.items() if plain.get(name)}


def _pragmas(text: str) -> Iterator[tuple[str, list[float]]]:
    """Each parameter's default and the ends of its range. A default may lie outside that."""
    for each in pragma_parameters(text):
        if each.is_read:
            yield f"float {each.name}", [each.default, each.low, each.high]
