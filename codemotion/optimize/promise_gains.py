"""What each promise would add, found by running the optimizer with it.

Every figure comes from a rewrite that was made and verified. Promises are tried one at a time, all
at once, and two at a time among those that any of these runs used. A set is offered only if it does
better than its parts would suggest, so `new-vertex-program` with `mirrored-parameters` appears
where neither helps alone, and two independent gains are not listed a second time as their sum.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from codemotion.hosts import host_names, load_host
from codemotion.ir.promises import TAP_MERGING, Promise
from codemotion.optimize.options import Options, with_profile
from codemotion.optimize.result import Programs, Rewrite
from codemotion.optimize.steps import optimize_pairs

Promises = frozenset[Promise]
Size = tuple[int, int]

_SIZES_TRIED = (256, 512, 1024, 128, 2048, 64, 4096)  # texels a side, the likeliest first
_LONGEST_FOR_SIZES = 200  # instructions; each size costs a whole run
_UNITS = (*(frozenset({each}) for each in Promise if each not in TAP_MERGING), TAP_MERGING)
_NEAREST = frozenset({Promise.NEAREST_FILTERING})
# With everything promised, the optimizer may prefer a rival to one of these, and so hide it.
_ALWAYS_PAIRED = frozenset({Promise.NEW_VERTEX_PROGRAM, Promise.MIRRORED_PARAMETERS})


@dataclass(frozen=True)
class Offer:
    promises: tuple[Promise, ...]  # beyond those given
    result: Rewrite
    texture_size: Size | None = None  # set if none was given, and the gain is for this one
    host: str | None = None  # set if it is a profile that gains, with no further promise


@dataclass(frozen=True)
class Prospects:
    offers: tuple[Offer, ...]
    useless: tuple[Promise, ...]  # tried, and part of no offer
    lacks_texel_size: bool  # so tap merging may yet help, given one


class Explainer:
    """For pairs that are optimized in one call. They share its runs."""

    def __init__(self, pairs: Sequence[Programs], options: Options) -> None:
        self._pairs, self._options = pairs, options
        given = options.assumptions
        self._has_scale = given.has_texel_scale
        self._runs: dict[tuple[Promises, Size | None], list[Rewrite]] = {}
        self.results = self._run(frozenset(), None)

    def prospects(self, index: int) -> Prospects:
        base, given = self.results[index], self._options.assumptions.promises
        may_merge = base.after.lookups > 1
        lacks_size = may_merge and not self._has_scale
        is_short = base.before.instructions <= _LONGEST_FOR_SIZES
        size = self._merging_size(index) if lacks_size and is_short else None
        units = [unit for unit in _UNITS if not unit <= given or (unit == TAP_MERGING and size)]
        is_linear = Promise.LINEAR_FILTERING in given
        if is_linear or Promise.NEAREST_FILTERING in given:  # one filter rules out the other
            units = [unit for unit in units if unit != (_NEAREST if is_linear else TAP_MERGING)]

        def run(promises: Promises) -> Rewrite:
            return self._run(promises, size if promises >= TAP_MERGING else None)[index]

        def gain(promises: Promises) -> tuple[float, ...]:
            ranks = zip(_rank(base), _rank(run(promises)), strict=True)
            return tuple(round(old - new, 9) for old, new in ranks)

        def used_in(promises: Iterable[Promises]) -> list[Promises]:
            used = {promise for each in promises for promise in run(each).promises}
            return [unit for unit in units if unit & used]

        nothing, everything = gain(frozenset()), frozenset().union(*units)
        offered = [unit for unit in units if gain(unit) > nothing]
        relevant = used_in([everything, *offered])
        paired = [unit for unit in units if unit in relevant or unit <= _ALWAYS_PAIRED]
        for first, second in combinations(paired if relevant else (), 2):
            apart = tuple(round(a + b, 9) for a, b in zip(gain(first), gain(second), strict=True))
            if gain(first | second)[:2] > max(apart, gain(first), gain(second), nothing)[:2]:
                offered.append(first | second)
        needed = frozenset().union(*used_in([everything]))
        if Promise.NEW_VERTEX_PROGRAM in needed:
            needed -= {Promise.EXCLUSIVE_PAIR}
        if gain(needed)[:2] > max(map(gain, offered), default=nothing)[:2]:
            offered.append(needed)
        offers = [
            Offer(_ordered(each - given), run(each), size if each >= TAP_MERGING else None)
            for each in sorted(offered, key=gain, reverse=True)
        ]
        hosted = (Offer((), results[index], host=name) for name, results in self._hosted.items())
        return Prospects(
            (*(each for each in hosted if _rank(each.result) < _rank(base)), *offers),
            _ordered(everything.difference(given, *offered)),
            lacks_size and not any(each >= TAP_MERGING for each in offered),
        )

    @cached_property
    def _hosted(self) -> dict[str, list[Rewrite]]:
        """The results under each built-in host that the shaders look like, if none was named."""
        if self._options.assumptions.has_profile:
            return {}
        return {
            name: optimize_pairs(self._pairs, with_profile(self._options, host))
            for name in host_names()
            if (host := load_host(name)).recognizes(pair.texts for pair in self._pairs)
        }

    def _merging_size(self, index: int) -> Size | None:
        """A common texture size at which taps merge. Rectangle textures merge without one."""
        unsized = _rank(self._run(TAP_MERGING, None)[index])
        if unsized < _rank(self.results[index]):
            return None
        sizes = ((side, side) for side in _SIZES_TRIED)
        return next((s for s in sizes if _rank(self._run(TAP_MERGING, s)[index]) < unsized), None)

    def _run(self, added: Promises, size: Size | None) -> list[Rewrite]:
        given = self._options.assumptions
        promises = given.promises | added
        if Promise.LINEAR_FILTERING in promises:
            promises -= _NEAREST
        if Promise.NEW_VERTEX_PROGRAM in added:
            promises |= {Promise.EXCLUSIVE_PAIR}
        if (promises, size) not in self._runs:
            granted = replace(given, promises=promises, texture_size=size or given.texture_size)
            options = replace(self._options, assumptions=granted)
            self._runs[promises, size] = optimize_pairs(self._pairs, options)
        return self._runs[promises, size]


def _rank(result: Rewrite) -> tuple[float, ...]:
    target, usage = result.target, result.after
    return target.excess(usage), target.cost(usage), usage.vertex_instructions


def _ordered(promises: Promises) -> tuple[Promise, ...]:
    return tuple(promise for promise in Promise if promise in promises)
