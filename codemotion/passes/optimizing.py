"""Optimizes each pass of a graph, with what the graph states as facts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from codemotion.ir.promises import OptionError
from codemotion.optimize.options import Options, make_options
from codemotion.optimize.result import Result, Rewrite
from codemotion.optimize.steps import optimize_pairs
from codemotion.passes.facts import with_facts
from codemotion.passes.graph import PassGraph, RenderPass, check_graph
from codemotion.passes.programs import programs_of
from codemotion.passes.restructuring import Restructuring, restructure
from codemotion.passes.texels import MAX_ERROR, PassChange
from codemotion.source import Diagnostic, Source


@dataclass(frozen=True)
class GraphResult:
    graph: PassGraph  # with the rewritten shaders
    results: dict[str, Result[str]]  # by pass
    is_restructured: bool = False  # passes or shaders changed before the steps of `results`
    warnings: tuple[Diagnostic, ...] = ()  # about that
    pass_changes: tuple[PassChange, ...] = ()  # the passes that were added or fused
    pass_refusals: tuple[str, ...] = ()  # why others that would have paid were not added

    @property
    def changed(self) -> bool:
        return self.is_restructured or any(result.changed for result in self.results.values())


def optimize_graph(
    graph: PassGraph,
    *,
    bake_parameters: bool = False,
    keep_parameters: str | Iterable[str] = (),
    add_passes: bool = False,
    max_error: float = MAX_ERROR,
    **options: Any,
) -> GraphResult:
    """Takes the options of `codemotion.optimize` but `defines` and `include_dirs`.

    The host is by default the graph's.
    """
    kept = (keep_parameters,) if isinstance(keep_parameters, str) else tuple(keep_parameters)
    steps = Restructuring(bake_parameters, kept, add_passes, max_error)
    check_graph(graph)
    return optimize_passes(graph, make_options(**{"host": graph.host, **options}), steps)


def optimize_passes(original: PassGraph, options: Options, steps: Restructuring) -> GraphResult:
    """Passes that share their shaders share one rewrite, which is right for all of them."""
    steps.check([original])
    graph, warnings, changes, refusals = restructure(original, steps, options)
    users: dict[object, list[RenderPass]] = {}
    for each in graph.passes:
        users.setdefault((each.vertex, each.fragment), []).append(each)
    results: dict[str, Rewrite] = {}
    for passes in users.values():
        known = with_facts(options, [(graph, each) for each in passes])
        (result,) = optimize_pairs([programs_of(passes[0], graph.host)], known)
        if any(task.compute for task in result.todo):
            raise OptionError("a graph computes no uniforms, so it cannot promise host-precomputes")
        results |= {each.name: result for each in passes}
    rewritten = tuple(_rewritten(each, results[each.name]) for each in graph.passes)
    return GraphResult(
        replace(graph, passes=rewritten),
        {each.name: results[each.name] for each in graph.passes},
        graph.passes != original.passes,
        tuple(warnings),
        tuple(changes),
        tuple(refusals),
    )


def _rewritten(each: RenderPass, result: Rewrite) -> RenderPass:
    vertex, fragment = result.original
    if not (result.changed and vertex and result.vertex):
        return each
    return replace(
        each,
        vertex=Source(result.vertex, vertex.source.name),
        fragment=Source(result.fragment, fragment.source.name),
    )
