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

from codemotion.languages.glsl.lowering.lower_pair import Analysis
from codemotion.languages.glsl.resources.static_use import (
    Footprint,
    Varying,
    footprint,
    fullest_footprint,
    sampler_count,
    uniform_rows,
    varying_rows,
)
from codemotion.languages.glsl.resources.minimum_limits import minimum_target
from codemotion.languages.glsl.linking.unit_pairs import Pairing, on_target, pairings
from codemotion.languages.glsl.program import Program
from codemotion.languages.glsl.tree import Unit
from codemotion.languages.glsl.types import Base, vector
from codemotion.targets import Target

_ROW = vector(Base.FLOAT, 4)


class Change(NamedTuple):
    """What a plan adds and frees. Uniforms have the names that a `Footprint` gives them."""

    varyings: Sequence[Varying] = ()
    moved_uniforms: Collection[str] = ()  # the vertex shader now reads them
    freed_uniforms: Collection[str] = ()  # the fragment shader no longer does
    moved_literals: int = 0
    uploads: int = 0  # new uniforms of four lanes
    vertex_uploads: int = 0


class _Stages(NamedTuple):
    vertex: Footprint
    fragment: Footprint
    is_es: bool


class Resources:
    def __init__(
        self,
        vertex: Program | None,
        fragment: Program | None,
        target: Target,
        bystanders: Sequence[Program] = (),
    ) -> None:
        """`bystanders` are the other fragment shaders that may link with the vertex shader."""
        self._vertex, self._fragment, self._bystanders = vertex, fragment, bystanders
        self._target = target
        self._pairings = pairings(vertex, fragment)
        self._own = _distinct(map(_stages, on_target(self._pairings, target) or self._pairings))

    def usage(self, change: Change) -> Counter[str]:
        """A build that the change would push further over a limit gives the figure for it."""
        usage: Counter[str] = Counter()
        for stages in self._own:
            usage |= _count(stages, change, self._target.rules.counts_uniform_components)
        limits = self._target.limits
        for stages, is_partner in self._fullest if change.varyings or change.uploads else ():
            # Whatever OpenGL promises, old hardware gives each element of an array a row.
            before, after = (_count(stages, each, False) for each in (Change(), change))
            for name in ("interpolators",) if is_partner else after:
                if name in limits and after[name] > max(before[name], limits[name]):
                    usage[name] = max(usage[name], after[name])
        return usage

    @property
    def is_bounded(self) -> bool:
        """If the host decides how many rows the author's varyings take, none is surely free."""
        return all(s.vertex.is_bounded and s.fragment.is_bounded for s, _ in self._fullest)

    @cached_property
    def _fullest(self) -> list[tuple[_Stages, bool]]:
        """Every build with all that open macros could add, and whether it is another partner's."""
        fullest = cache(fullest_footprint)

        def of(program: Program | None, unit: Unit | None) -> Footprint:
            return fullest(program, unit) if program and unit else Footprint()

        return [
            (stages, fragment is not self._fragment)
            for fragment in (self._fragment, *self._bystanders)
            for stages in _distinct(
                _Stages(of(self._vertex, p.vertex), of(fragment, p.fragment), p.configuration.es)
                for p in pairings(self._vertex, fragment)
            )
        ]


def usage_of(pairing: Pairing, target: Target) -> Counter[str]:
    return _count(_stages(pairing), Change(), target.rules.counts_uniform_components)


def free_locations(analysis: Analysis) -> range | None:
    """The longest run that new varyings can have, if the author gives varyings their locations."""
    programs = (analysis.fragment, *analysis.partners.values(), *analysis.bystanders)
    if not any("location" in program.words for program in programs):
        return None
    usual = (footprint(unit) for program in programs for unit in program.units.values())
    if not any(varying.slots for each in usual for varying in each.varyings.values()):
        return None  # the linker places new varyings around those of any other branch
    taken = {
        slot
        for program in programs
        for unit in program.units.values()
        for varying in fullest_footprint(program, unit).varyings.values()
        for slot in varying.slots
    }
    promised = range(minimum_target(programs).limits["interpolators"])
    runs = [list(run) for is_taken, run in groupby(promised, taken.__contains__) if not is_taken]
    longest = max(reversed(runs), key=len, default=[])
    return range(longest[0], longest[-1] + 1) if longest else range(0)


def _stages(pairing: Pairing) -> _Stages:
    vertex, fragment = (footprint(unit) if unit else Footprint() for unit in pairing[1:])
    return _Stages(vertex, fragment, pairing.configuration.es)


def _distinct(some: Iterable[_Stages]) -> list[_Stages]:
    found: list[_Stages] = []
    for stages in some:
        found += [] if stages in found else [stages]
    return found


def _count(stages: _Stages, change: Change, counts_components: bool) -> Counter[str]:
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
        samplers=sum(map(sampler_count, fragment.uniforms.values())),
        vertex_samplers=sum(map(sampler_count, vertex.uniforms.values())),
    )
