"""What a pair takes of the rows, locations and samplers that a target limits, under any plan.

A pair's figure for a resource is the largest over the ways in which the target could compile it.
A plan must also leave room in builds that are not the pair's own to report, such as those of
another partner of its vertex shader, which gets every new varying too.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from codemotion.languages.glsl.analysis import Analysis
from codemotion.languages.glsl.footprints import (
    Footprint,
    Varying,
    footprint,
    sampler_count,
    uniform_rows,
    varying_rows,
)
from codemotion.languages.glsl.minimums import minimum_target
from codemotion.languages.glsl.pairings import Pairing, on_target, pairings
from codemotion.languages.glsl.program import Program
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
        bystanders: Iterable[Program] = (),
    ) -> None:
        """`bystanders` are the other fragment shaders that may link with the vertex shader."""
        self._target = target
        every = pairings(vertex, fragment)
        self._own = _footprints(on_target(every, target) or every)
        self._others = [each for each in _footprints(every) if each not in self._own]
        self._shared = _footprints(p for other in bystanders for p in pairings(vertex, other))
        self._before = [self._count(each, Change()) for each in self._others]
        self._shared_before = [_interpolators(each, Change()) for each in self._shared]

    def usage(self, change: Change) -> Counter[str]:
        """A build that the change would push further over a limit gives the figure for it."""
        usage: Counter[str] = Counter()
        for stages in self._own:
            usage |= self._count(stages, change)
        for stages, before in zip(self._others, self._before, strict=True):
            usage |= self._overflow(before, self._count(stages, change))
        for stages, rows in zip(self._shared, self._shared_before, strict=True):
            after = Counter(interpolators=_interpolators(stages, change))
            usage |= self._overflow(Counter(interpolators=rows), after)
        return usage

    def _overflow(self, before: Counter[str], after: Counter[str]) -> Counter[str]:
        limits = self._target.limits
        return Counter({r: n for r, n in after.items() if n > max(before[r], limits.get(r, n))})

    def _count(self, stages: _Stages, change: Change) -> Counter[str]:
        vertex, fragment, is_es = stages
        by_components = self._target.rules.counts_uniform_components and not is_es
        moved = {n: type_ for n, type_ in fragment.uniforms.items() if n in change.moved_uniforms}
        kept = [t for name, t in fragment.uniforms.items() if name not in change.freed_uniforms]
        return Counter(
            interpolators=_interpolators(stages, change),
            parameters=uniform_rows([*kept, *[_ROW] * change.uploads], 0, by_components),
            vertex_parameters=uniform_rows(
                [*(moved | dict(vertex.uniforms)).values(), *[_ROW] * change.vertex_uploads],
                vertex.literals + change.moved_literals,
                by_components,
            ),
            samplers=sum(map(sampler_count, fragment.uniforms.values())),
            vertex_samplers=sum(map(sampler_count, vertex.uniforms.values())),
        )


def free_locations(analysis: Analysis) -> range | None:
    """The longest run that new varyings can have, if the author gives varyings their locations."""
    programs = (analysis.fragment, *analysis.partners.values(), *analysis.bystanders)
    taken = {
        slot
        for program in programs
        for unit in program.units.values()
        for varying in footprint(unit).varyings.values()
        for slot in varying.slots
    }
    if not taken:
        return None
    promised = range(minimum_target(programs).limits["interpolators"])
    runs = [list(run) for is_taken, run in groupby(promised, taken.__contains__) if not is_taken]
    longest = max(reversed(runs), key=len, default=[])
    return range(longest[0], longest[-1] + 1) if longest else range(0)


def first_free_location(analysis: Analysis) -> int | None:
    locations = free_locations(analysis)
    return None if locations is None else locations.start


def _footprints(some: Iterable[Pairing]) -> list[_Stages]:
    found: list[_Stages] = []
    for vertex, fragment, is_es in dict.fromkeys(
        (each.vertex, each.fragment, each.configuration.es) for each in some
    ):
        first, second = (footprint(unit) if unit else Footprint() for unit in (vertex, fragment))
        if (
            stages := _Stages(first, Footprint(second.varyings, second.uniforms), is_es)
        ) not in found:
            found.append(stages)
    return found


def _interpolators(stages: _Stages, change: Change) -> int:
    """A driver may count whatever either stage names."""
    varyings = (stages.vertex | stages.fragment).varyings.values()
    return varying_rows([*varyings, *change.varyings], stages.is_es)
