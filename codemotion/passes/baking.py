"""Makes the values of a graph's parameters constants in new copies of its shaders.

Each copy is verified against its original with the parameters at those values. A parameter is set
by name in every pass, so it is baked in all of them or in none. The whole graph is then drawn,
where there is a driver, since that may treat a constant otherwise than a uniform. A large input or
a parameter that is kept may turn on other code, so those are drawn too.
"""

from bisect import bisect
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from codemotion import languages
from codemotion.native import NativeChange
from codemotion.optimize.conditions import conditions_for
from codemotion.optimize.native_counts import native_counts
from codemotion.optimize.options import make_options
from codemotion.optimize.result import Programs
from codemotion.optimize.verification import verify_pair
from codemotion.passes.dead_passes import without_dead_passes
from codemotion.passes.graph import RETROARCH, Numbers, PassGraph, RenderPass, words_in
from codemotion.passes.notices import BAKED, with_notice
from codemotion.passes.programs import attribute_roles, programs_of
from codemotion.passes.retroarch.disputed_values import disputed_values
from codemotion.source import Diagnostic, ShaderError, Source, Span
from codemotion.source.recursion import deep_recursion
from codemotion.targets import Target
from codemotion.verify import Parameter

_Values = tuple[tuple[str, Numbers], ...]


class _Copy(NamedTuple):
    programs: Programs | None  # None if there is nothing to bake, or some parameter is refused
    refused: frozenset[str] = frozenset()
    reason: str = ""


def bake(
    graph: PassGraph, keep: Collection[str] = (), chip: Target | None = None
) -> tuple[PassGraph, list[Diagnostic]]:
    """The warnings name the parameters that stay adjustable although they are not in `keep`.

    If a `chip` is given, its compiler is asked about each copy.
    """
    from codemotion.passes.trials import MOST_ON_STEPS, Trials  # it loads the driver's modules

    verified = cache(partial(_verified, graph, chip=chip))

    def looks_different(kept: Collection[str], is_thorough: bool) -> bool:
        new, _ = verified(frozenset(kept))
        found = new.passes != graph.passes and trials.difference(new, is_thorough=is_thorough)
        return bool(found and found.share > MOST_ON_STEPS)

    disputed = {name: each for name, each in disputed_values(graph).items() if name not in keep}
    why = "it is stated twice, and then only some versions of RetroArch apply its value"
    kept = {*keep, *disputed}
    warnings = [
        Diagnostic.warning(f"cannot bake {name}: {why}", source, Span(0, 0))
        for name, source in disputed.items()
    ]
    with ExitStack() as cleanup:
        trials = Trials(graph, cleanup)
        while looks_different(kept, is_thorough=True):
            is_rare = not looks_different(kept, is_thorough=False)  # else few trials can find it
            names = sorted({name for each in graph.passes for name in graph.values_in(each)} - kept)
            # The first that shows, once those before it are baked.
            count = bisect(
                range(len(names)),
                False,
                key=lambda n: looks_different({*kept, *names[n + 1 :]}, is_rare),
            )
            if count == len(names):
                return graph, warnings
            kept.add(name := names[count])
            sources = (source for each in graph.passes for source in each.sources)
            reader = max(sources, key=lambda each: name in words_in(each.text))
            message = f"cannot bake {name}: the driver draws another picture with a constant"
            warnings.append(Diagnostic.warning(message, reader, Span(0, 0)))
    new, refusals = verified(frozenset(kept))
    return new, warnings + refusals


def _verified(
    graph: PassGraph, keep: Collection[str], chip: Target | None
) -> tuple[PassGraph, list[Diagnostic]]:
    kept, warnings = set(keep), []
    while True:
        copies = {each.name: _copy_of(graph, each, kept, chip) for each in graph.passes}
        if not (failed := [name for name, copy in copies.items() if copy.refused]):
            break
        _, refused, reason = copies[failed[0]]
        kept |= refused
        message = f"cannot bake {', '.join(sorted(refused))}: {reason}"
        warnings.append(Diagnostic.warning(message, graph[failed[0]].fragment, Span(0, 0)))
    kept |= _members(graph)
    passes = [_with_copy(each, copies[each.name].programs, kept) for each in graph.passes]
    values = {name: each for name, each in graph.values.items() if name in kept}
    return without_dead_passes(replace(graph, passes=tuple(passes), values=values)), warnings


def _members(graph: PassGraph) -> set[str]:
    """Names such as `light.power`, which no declaration spells, and so none bakes."""
    names = (name for each in graph.passes for name in graph.values_in(each))
    return {name for name in names if not name.isidentifier()}


def _copy_of(
    graph: PassGraph, each: RenderPass, kept: Collection[str], chip: Target | None
) -> _Copy:
    named = frozenset[str]().union(*(words_in(source.text) for source in each.sources))
    given = graph.values_in(each)
    named |= given.keys() if "include" in named else set()  # another file may name any
    values = {k: v for k, v in given.items() if k in named and k not in kept}
    if not values:
        return _Copy(None)
    try:
        pair: tuple[Any, ...] = programs_of(each, graph.host)
    except ShaderError as error:
        return _Copy(None, frozenset(values), error.message)
    copy = _baked(pair, tuple(sorted(values.items())), graph.host)
    if graph.host != RETROARCH and copy.programs:
        old, new = (attribute_roles(p) for p in (each, _with_copy(each, copy.programs, ())))
        if any(old.get(name, role) != role for name, role in new.items()):
            why = "an input's value is chosen by how it is used, and that would change"
            return _Copy(None, frozenset(values), why)
    if chip and copy.programs:  # a loop with a constant count is unrolled, and may then not fit
        change = NativeChange(*native_counts([Programs(*pair), copy.programs], chip))
        if change.breaks and not change.before.refused:
            return _Copy(None, frozenset(values), f"{chip.chip} would refuse the copy, or spill")
    return copy


@lru_cache(maxsize=32)
@deep_recursion()
def _baked(pair: tuple[Any, ...], given: _Values, host: str | None) -> _Copy:
    baking, values = languages.baking(), dict(given)
    unsafe, reason = baking.unsafe_uniforms(pair, values)
    if unsafe:
        return _Copy(None, unsafe, reason)
    try:
        original = Programs(*baking.without_parameter_lines(pair, values))
        constant = baking.with_constants(original, values)
    except ShaderError as error:
        return _Copy(None, frozenset(values), f"the shader would not compile: {error.message}")
    if left := frozenset[str]().union(*map(baking.possible_uniforms, constant)) & values.keys():
        return _Copy(None, frozenset(left), "not every declaration is a plain 'uniform float'")
    conditions = conditions_for(original, make_options(host=host).assumptions)
    conditions = replace(conditions, constants={Parameter(None, k): v for k, v in given})
    for folded in baking.folded(constant):
        comparison = verify_pair(original, Programs(*folded), conditions)
        if comparison.same:
            return _Copy(Programs(*folded))
    return _Copy(None, frozenset(values), f"the copy did not verify: {comparison.message}")


def _with_copy(each: RenderPass, programs: Programs | None, kept: Collection[str]) -> RenderPass:
    uniforms: Mapping[str, Numbers] = {k: v for k, v in each.uniforms.items() if k in kept}
    if not programs:
        return replace(each, uniforms=uniforms)
    assert programs.vertex

    def copied(old: Source, new: Source) -> Source:
        return new if new == old else with_notice(new, BAKED)

    vertex = each.vertex and copied(each.vertex, programs.vertex.source)
    fragment = copied(each.fragment, programs.fragment.source)
    return replace(each, vertex=vertex, fragment=fragment, uniforms=uniforms)
