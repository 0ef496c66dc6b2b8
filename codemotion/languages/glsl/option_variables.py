"""Finds the uniforms and varyings that a user's options name."""

import re
from collections.abc import Sequence
from dataclasses import replace

from codemotion.ir.promises import Assumptions, OptionError
from codemotion.languages.glsl.host_ranges import attribute_ranges, uniform_ranges
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.tree import Storage, Unit
from codemotion.languages.glsl.tree_queries import io_vectors
from codemotion.languages.glsl.types import Base
from codemotion.source import Stage
from codemotion.verify import Conditions
from codemotion.verify.conditions import Lane, Parameter, Texels, ViewportSize

_OTHER_WINDOWS = ("origin_upper_left", "pixel_center_integer")


def split_lanes(text: str) -> tuple[str, tuple[int, int]]:
    """`name`, `name.zw`, or `name.x` for the same value on both axes."""
    suffixed = re.fullmatch(r"(.*)\.([xyzw]{1,2})", text.strip())
    name, letters = suffixed.groups() if suffixed else (text.strip(), "xy")
    return name, ("xyzw".index(letters[0]), "xyzw".index(letters[-1]))


def resolve(given: Assumptions, programs: Sequence[GlslShader]) -> Assumptions:
    known = io_vectors(*(unit for program in programs for unit in program.units.values()))
    file = programs[-1].source.name
    for name in given.constants:
        if name not in known or known[name].variable.storage is not Storage.UNIFORM:
            raise OptionError(f"'{name}' is not a scalar or vector uniform of {file}")

    def texel(text: str | None) -> str | None:
        if text is None:
            return None
        name, lanes = split_lanes(text)
        if name not in known:
            raise OptionError(f"'{name}' is not a uniform or a varying of {file}")
        return f"{name}.{''.join('xyzw'[min(lane, known[name].type.size - 1)] for lane in lanes)}"

    given = _with_facts_that_apply(given, programs)
    return replace(given, texel_size=texel(given.texel_size), texel_step=texel(given.texel_step))


def _with_facts_that_apply(given: Assumptions, programs: Sequence[GlslShader]) -> Assumptions:
    """A profile speaks of many shaders, so one that lacks the viewport's uniform is no error."""
    if not (viewport := given.viewport):
        return given

    def has_size(unit: Unit) -> bool:
        found = io_vectors(unit).get(viewport.name)
        is_uniform = found and found.variable.storage is Storage.UNIFORM
        return bool(
            found
            and is_uniform
            and found.type.base is Base.FLOAT
            and found.type.size > max(viewport.lanes)
        )

    fragments = [program for program in programs if program.stage is Stage.FRAGMENT]
    if not viewport.screen_aligned or not all(
        each.words.isdisjoint(_OTHER_WINDOWS) and all(map(has_size, each.units.values()))
        for each in fragments
    ):
        return replace(given, viewport=None)
    return given


def conditions(given: Assumptions, vertex: GlslShader | None, fragment: GlslShader) -> Conditions:
    def lanes(text: str | None) -> tuple[Lane, Lane] | None:
        if text is None:
            return None
        name, (x, y) = split_lanes(text)
        member = io_vectors(*fragment.units.values()).get(name)
        passed_down = member is not None and member.variable.storage is Storage.INPUT
        parameter = Parameter(Stage.VERTEX if passed_down else None, name)
        return Lane(parameter, x, passed_down), Lane(parameter, y, passed_down)

    constants = {Parameter(None, name): value for name, value in given.constants.items()}
    texels = Texels(given.texture_size, lanes(given.texel_size), lanes(given.texel_step))
    if given.texel_centres:
        texels = Texels(size=lanes(given.texel_centres.size), is_inverted=True)
    ranges = {Parameter(None, n): ends for n, ends in uniform_ranges(fragment, given).items()}
    viewport = None
    if known := given.viewport:
        size = Parameter(None, known.name)
        viewport = ViewportSize(size, known.lanes, known.is_reciprocal, known.screen_aligned)
    return Conditions(
        constants,
        texels=texels,
        ranges=ranges,
        viewport=viewport,
        attribute_ranges=attribute_ranges([vertex] if vertex else [], given),
        single_sampled=given.single_sampled,
    )
