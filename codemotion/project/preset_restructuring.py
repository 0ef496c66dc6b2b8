"""Takes the steps from graph to graph for many presets."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from codemotion.optimize.options import Options
from codemotion.passes import PassGraph, Preset
from codemotion.passes.restructuring import Restructuring, restructure
from codemotion.project.files import contents, identity, numbered_paths
from codemotion.project.problems import Problem
from codemotion.project.workers import process_pool
from codemotion.source import Source
from codemotion.source.wording import counted


def restructured_graphs(
    presets: Sequence[tuple[Preset, Options]],
    steps: Restructuring,
    others: Collection[Preset],
    workers: int,
) -> tuple[list[PassGraph], list[Problem]]:
    """`others` are not rewritten, so a preset that one of them takes in must stay as it is."""
    from codemotion.gl.driver import forks_can_draw  # only these steps draw

    steps.check([preset.graph for preset, _ in presets])
    takers = {identity(Path(s.name)): each.path for each in others for s in each.config_sources}
    graphs, problems = {preset: preset.graph for preset, _ in presets}, list[Problem]()
    free = {}
    for preset, options in presets:
        if taker := takers.get(identity(preset.path)):
            message = f"it keeps its passes and parameters, since {taker} refers to it; "
            message += "give both, or use -o"
            problems.append(Problem("warning", message, str(preset.path)))
        else:
            free[preset] = options
    arguments = [(preset.graph, steps, options) for preset, options in free.items()]
    if (workers := min(workers, len(free))) < 2 or not forks_can_draw():
        results = [restructure(*each) for each in arguments]
    else:
        with process_pool(workers) as submit:
            futures = [submit(restructure, *each) for each in arguments]
            results = [each.result() for each in futures]
    for preset, (graph, warnings, changes, refusals) in zip(free, results, strict=True):
        graphs[preset] = _with_free_names(graph, preset.graph)
        problems += map(Problem.from_diagnostic, warnings)
        if baked := preset.graph.parameters.keys() - graph.parameters.keys():
            notes = f"made {counted(len(baked), 'parameter')} constant"
            problems.append(Problem("note", notes, str(preset.path)))
        names = {each.name for each in graph.passes}
        if not changes and (gone := [p.name for p in preset.graph.passes if p.name not in names]):
            notes = f"removed {', '.join(gone)}, which nothing reads any longer"
            problems.append(Problem("note", notes, str(preset.path)))
        problems += (Problem("note", str(each), str(preset.path)) for each in (*changes, *refusals))
        if steps.add_passes and not (changes or refusals):
            message = "found no pass that would pay, and that the target can store"
            problems.append(Problem("note", message, str(preset.path)))
    return list(graphs.values()), problems


def _with_free_names(new: PassGraph, old: PassGraph) -> PassGraph:
    """A file from an earlier run may have been edited since, or optimized for another preset."""
    originals = {each.fragment for each in old.passes}
    sources = (
        e.fragment if e.fragment in originals else _freely_named(e.fragment) for e in new.passes
    )
    passes = (replace(e, fragment=s, vertex=s) for e, s in zip(new.passes, sources, strict=True))
    return replace(new, passes=tuple(passes))


def _freely_named(source: Source) -> Source:
    def is_free(path: Path) -> bool:
        return not os.path.lexists(path) or contents(path) == source.to_bytes()

    return Source(source.text, str(next(filter(is_free, numbered_paths(Path(source.name))))))
