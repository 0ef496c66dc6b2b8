"""What a pair takes of the rows, locations and samplers that a target limits, under any plan.

A pair's figure for a resource is the largest over the ways in which the target could compile it.
A plan must also leave room in builds that are not the pair's own to report, such as those under
other values of the open macros, and those of another partner of its vertex shader, which gets every
new varying too.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from itertools import groupby
from typing import NamedTuple

from codemotion.languages.glsl.linking.unit_pairs import UnitPair, on_target, unit_pairs
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.resources.minimum_limits import minimum_target
from codemotion.languages.glsl.resources.static_use import (
    StaticUse,
    VaryingShape,
    static_use,
    uniform_rows,
    varying_rows,
    worst_case_use,
)
from codemotion.languages.glsl.tree import Unit
from codemotion.languages.glsl.types import Base, vector
from codemotion.targets import Target

_ROW = vector(Base.FLOAT, 4)


class UsageChange(NamedTuple):
    """What a plan adds and frees. Uniforms have the names that a `StaticUse` gives them."""

    varyings: Sequence[VaryingShape] = ()
    moved_uniforms: Collection[str] = ()  # the vertex shader now reads them
    freed_uniforms: Collection[str] = ()  # the fragment shader no longer does
    moved_literals: int = 0
    uploads: int = 0  # new uniforms of four lanes
    vertex_uploads: int = 0


class _StageUses(NamedTuple):
    vertex: StaticUse
    fragment: StaticUse
    is_es: bool


class Resources:
    def __init__(
        self,
        vertex: GlslShader | None,
        fragment: GlslShader | None,
        target: Target,
        bystanders: Sequence[GlslShader] = (),
    ) -> None:
        """`bystanders` are the other fragment shaders that may link with the vertex shader."""
        self._vertex, self._fragment, self._bystanders = vertex, fragment, bystanders
        self._target = target
        self._own = _distinct(map(_stages, on_target(unit_pairs(vertex, fragment), target)))

    def usage(self, change: UsageChange) -> Counter[str]:
        """The pair's own usage, or a worst case's if the change pushes that over a limit."""
        usage: Counter[str] = Counter()
        for stages in self._own:
            usage |= _count(stages, change, self._target.rules.counts_uniform_components)
        limits = self._target.limits
        for stages, is_partner in self._worst_cases if change.varyings or change.uploads else ():
            # Whatever OpenGL promises, old hardware gives each element of an array a row.
            before, after = (_count(stages, each, False) for each in (UsageChange(), change))
            for name in ("interpolators",) if is_partner else after:
                if name in limits and after[name] > max(before[name], limits[name]):
                    usage[name] = max(usage[name], after[name])
        return usage

    @property
    def is_bounded(self) -> bool:
        """If the host decides how many rows the author's varyings take, none is surely free."""
        return all(s.vertex.is_bounded and s.fragment.is_bounded for s, _ in self._worst_cases)

    @cached_property
    def _worst_cases(self) -> list[tuple[_StageUses, bool]]:
        """Every build with all that open macros could add, and whether it is another partner's."""
        worst_case = cache(worst_case_use)

        def of(program: GlslShader | None, unit: Unit | None) -> StaticUse:
            return worst_case(program, unit) if program and unit else StaticUse()

        return [
            (stages, fragment is not self._fragment)
            for fragment in (self._fragment, *self._bystanders)
            for stages in _distinct(
                _StageUses(of(self._vertex, p.vertex), of(fragment, p.fragment), p.configuration.es)
                for p in unit_pairs(self._vertex, fragment)
            )
        ]


def usage_of(pair: UnitPair, target: Target) -> Counter[str]:
    return _count(_stages(pair), UsageChange(), target.rules.counts_uniform_components)


def free_locations(pair: LoweredPair) -> range | None:
    """The longest run that new varyings can have, if the author gives varyings their locations."""
    programs = (pair.fragment, *pair.partners.values(), *pair.bystanders)
    if not any("location" in program.words for program in programs):
        return None
    usual = (static_use(unit) for program in programs for unit in program.units.values())
    if not any(varying.slots for each in usual for varying in each.varyings.values()):
        return None  # the linker places new varyings around those of any other branch
    taken = {
        slot
        for program in programs
        for unit in program.units.values()
        for varying in worst_case_use(program, unit).varyings.values()
        for slot in varying.slots
    }
    promised = range(minimum_target(programs).limits["interpolators"])
    runs = [list(run) for is_taken, run in groupby(promised, taken.__contains__) if not is_taken]
    longest = max(reversed(runs), key=len, default=[])
    return range(longest[0], longest[-1] + 1) if longest else range(0)


def _stages(pair: UnitPair) -> _StageUses:
    vertex, fragment = (static_use(unit) if unit else StaticUse() for unit in pair[1:])
    return _StageUses(vertex, fragment, pair.configuration.es)


def _distinct(some: Iterable[_StageUses]) -> list[_StageUses]:
    found: list[_StageUses] = []
    for stages in some:
        found += [] if stages in found else [stages]
    return found


def _count(stages: _StageUses, change: UsageChange, counts_components: bool) -> Counter[str]:
    vertex, fragment, is_es = stages
    by_components = counts_components and not is_es
    moved = {name: t for name, t in fragment.uniforms.items() if name in change.moved_uniforms}
    kept = [t for name, t in fragment.uniforms.items() if name not in change.freed_uniforms]
    varyings = (vertex | fragment).varyings.values()  # a driver may count what either stage names
    return Counter(
        interpolators=varying_rows([*varyings, *change.varyings], is_es),
        parameters=uniform_rows([*kept, *[_ROW] * change.uploads], 0, by_components),
        vertex_parameters=uniform_rows(
            [*(moved | dict(vertex.uniforms)).values(), *[_ROW] * change.vertex_uploads],
            vertex.literals + change.moved_literals,
            by_components,
        ),
        samplers=sum(each.sampler_count for each in fragment.uniforms.values()),
        vertex_samplers=sum(each.sampler_count for each in vertex.uniforms.values()),
    )
