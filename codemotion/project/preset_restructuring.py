"""Takes the steps from graph to graph for many presets, on all cores."""

from collections.abc import Collection, Sequence
from itertools import repeat
from pathlib import Path

from codemotion.optimize.options import Options
from codemotion.passes import PassGraph, Preset
from codemotion.passes.restructuring import Restructuring, restructure
from codemotion.project.files import identity
from codemotion.project.problems import Problem
from codemotion.project.workers import available_cores, process_pool


def restructured_graphs(
    presets: Sequence[tuple[Preset, Options]], steps: Restructuring, others: Collection[Preset]
) -> tuple[list[PassGraph], list[Problem]]:
    """`others` are not rewritten, so a preset that one of them takes in must stay as it is."""
    steps.check([preset.graph for preset, _ in presets])
    takers = {identity(Path(s.name)): each.path for each in others for s in each.config_sources}
    graphs, problems = {preset: preset.graph for preset, _ in presets}, list[Problem]()
    free = {}
    for preset, options in presets:
        if taker := takers.get(identity(preset.path)):
            message = f"it keeps its passes, since {taker} refers to it; give both, or use -o"
            problems.append(Problem("warning", message, str(preset.path)))
        else:
            free[preset] = options
    arguments = [preset.graph for preset in free], repeat(steps), free.values()
    if (workers := min(available_cores(), len(free))) < 2:
        results = list(map(restructure, *arguments))
    else:
        with process_pool(workers) as pool:
            results = list(pool.map(restructure, *arguments))
    for preset, (graph, warnings, changes) in zip(free, results, strict=True):
        graphs[preset] = graph
        problems += map(Problem.from_diagnostic, warnings)
        problems += (Problem("note", str(each), str(preset.path)) for each in changes)
    return list(graphs.values()), problems
