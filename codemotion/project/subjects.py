"""From paths to the pairs, chains and presets that are timed."""

from collections.abc import Sequence
from pathlib import Path

from codemotion.ir.promises import OptionError
from codemotion.languages import read_all
from codemotion.optimize.conditions import conditions_for
from codemotion.passes import PassGraph, RenderPass
from codemotion.passes.retroarch.reading import default_graph
from codemotion.project.files import identity
from codemotion.project.jobs import ProjectPair
from codemotion.project.loading import Project
from codemotion.project.timing import Subject
from codemotion.source import Source, Stage
from codemotion.source.limits import check_file_length


def lone_pairs(project: Project) -> list[ProjectPair]:
    """Those that are no pass of a preset."""
    in_presets = {identity(path) for preset in project.presets for path in preset.files}
    return [pair for pair in project.pairs if identity(pair.fragment.file.path) not in in_presets]


def subjects_of(project: Project) -> list[Subject]:
    pairs = (
        Subject(pair.name, pair.programs, conditions_for(pair.programs, pair.options.assumptions))
        for pair in lone_pairs(project)
    )
    return [*pairs, *(Subject(str(preset.path), preset.graph) for preset in project.presets)]


def chain_of(paths: Sequence[Path]) -> Subject:
    """Each fragment shader is a pass. A vertex shader serves those that follow it."""
    passes, vertex, is_used = [], None, True
    for path in paths:
        source = Source.from_bytes(path.read_bytes(), str(path))
        check_file_length(source)
        stages = {program.stage for program in read_all(source)}
        if is_used := Stage.FRAGMENT in stages:
            passes.append(RenderPass(source, source if Stage.VERTEX in stages else vertex))
        else:
            vertex = source
    if not is_used:
        raise OptionError(
            f"in a chain, a vertex shader comes before its fragment shader: {paths[-1]}"
        )
    shaders = [each.fragment for each in passes]
    graph = default_graph(shaders) or PassGraph(passes)
    return Subject(" | ".join(each.name for each in shaders), graph)
