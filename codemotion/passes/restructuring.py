"""The steps from graph to graph, which come before any work moves to a vertex shader."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import PurePath
from typing import NamedTuple

from codemotion.ir.promises import OptionError
from codemotion.optimize.options import Options
from codemotion.passes.baking import bake
from codemotion.passes.graph import PassGraph
from codemotion.passes.texels import MAX_ERROR, PassChange
from codemotion.source import Diagnostic, Source
from codemotion.source.wording import did_you_mean


@dataclass(frozen=True)
class Restructuring:
    """Which steps to take."""

    bake_parameters: bool = False
    keep_parameters: tuple[str, ...] = ()
    add_passes: bool = False
    max_error: float = MAX_ERROR

    def check(self, graphs: Collection[PassGraph]) -> None:
        if not (isinstance(self.max_error, Real) and 0 <= self.max_error <= 255):
            raise OptionError(f"the largest error is from 0 to 255 levels, not {self.max_error!r}")
        if self.max_error != MAX_ERROR and not self.add_passes:
            raise OptionError("the largest error is that of added passes: ask for those too")
        if self.keep_parameters and not self.bake_parameters:
            raise OptionError("parameters can only be kept from baking: ask for that too")
        known = {
            name for graph in graphs for each in graph.passes for name in graph.values_in(each)
        }
        for name in (each for each in self.keep_parameters if each not in known):
            raise OptionError(f"there is no parameter '{name}' to keep{did_you_mean(name, known)}")


class Restructured(NamedTuple):
    graph: PassGraph  # each shader that is new or changed has a name of its own
    warnings: list[Diagnostic]
    pass_changes: list[PassChange]
    pass_refusals: list[str]


def restructure(graph: PassGraph, steps: Restructuring, options: Options) -> Restructured:
    new, warnings, changes, refusals = graph, list[Diagnostic](), list[PassChange](), list[str]()
    if steps.bake_parameters:
        new, warnings = bake(new, steps.keep_parameters, options.target if options.native else None)
    if steps.add_passes:
        from codemotion.passes.texels.steps import add_passes  # only its own users load it

        new, changes, refusals = add_passes(new, options, steps.max_error)
    return Restructured(_with_own_names(new, graph), warnings, changes, refusals)


def _with_own_names(new: PassGraph, old: PassGraph) -> PassGraph:
    """By their text, so that presets share a copy exactly when they can."""
    originals = {source for each in old.passes for source in each.sources}

    def named(source: Source) -> Source:
        if source in originals:
            return source
        path, digest = PurePath(source.name), hashlib.sha256(source.to_bytes()).hexdigest()[:8]
        return Source(source.text, str(path.with_stem(f"{path.stem}-{digest}")))

    passes = (
        replace(each, fragment=named(each.fragment), vertex=each.vertex and named(each.vertex))
        for each in new.passes
    )
    return replace(new, passes=tuple(passes))
