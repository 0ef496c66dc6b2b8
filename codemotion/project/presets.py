"""The presets of a project: which passes use each shader, and where each file goes in an output."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from codemotion.ir.promises import Promise
from codemotion.optimize.options import Options
from codemotion.passes import PassGraph, Preset, RenderPass, read_preset
from codemotion.passes.facts import with_facts, with_parameter_values
from codemotion.passes.restructuring import Restructuring
from codemotion.project.config import Configs
from codemotion.project.files import FileName, identity
from codemotion.project.jobs import without
from codemotion.project.preset_restructuring import restructured_graphs
from codemotion.project.problems import Problem
from codemotion.project.settings import Settings
from codemotion.source import ShaderError, Source

_Uses = dict[object, list[tuple[PassGraph, RenderPass]]]  # by the identity of a shader

SUFFIX = ".glslp"
_FOR_PARENT = "_parent"  # stands for `..` in an output folder


def is_preset(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def preset_options(path: Path, settings: Settings, configs: Configs | None = None) -> Options:
    """For a preset as a whole, with those of its codemotion.toml."""
    stated = (configs or Configs(settings.config)).of(path.parent).settings
    return settings.over(stated).for_presets().options()


class PresetSet:
    def __init__(self) -> None:
        self.presets: list[Preset] = []
        self.graphs: list[PassGraph] = []  # theirs, after any restructuring
        self.generated: dict[Path, Source] = {}  # the shaders that only those have
        self.problems: list[Problem] = []
        self.places: dict[str, Path] = {}  # in an output folder, by absolute path
        self.refused = 0
        self._read: set[object] = set()
        self._others: list[Preset] = []
        self._unreadable: list[bytes] = []

    def add(self, names: Iterable[FileName]) -> None:
        """A preset's own place comes first, since another may refer to it."""
        new = {}
        for name in names:
            if os.path.abspath(name.path) not in self.places:
                self.places[os.path.abspath(name.path)] = name.relative
                new[name.path] = name.relative
        for path, relative in new.items():
            if preset := self._try_to_read(path, self.problems):
                self.presets.append(preset)
                self.graphs.append(preset.graph)
                self.problems += map(Problem.from_diagnostic, preset.warnings)
                for each in preset.files:
                    place = relative.parent / os.path.relpath(each, path.parent)
                    self.places.setdefault(os.path.abspath(each), _kept_inside(place))
            else:
                self.refused += 1

    def respect(self, others: Iterable[Path]) -> None:
        """Presets that are not optimized, but must go on working."""
        for path in others:
            if identity(path) not in self._read and (preset := self._try_to_read(path, [])):
                self._others.append(preset)

    def restructure(
        self, steps: Restructuring, options: Callable[[Path], Options], workers: int
    ) -> None:
        presets = [(each, options(each.path)) for each in self.presets]
        self.graphs, problems = restructured_graphs(presets, steps, self._others, workers)
        self.problems += problems
        for preset, graph in zip(self.presets, self.graphs, strict=True):
            originals = {each.fragment for each in preset.graph.passes}
            for source in (e.fragment for e in graph.passes if e.fragment not in originals):
                self.generated[path := Path(source.name)] = source
                self.places[os.path.abspath(path)] = place_of(path, self.places)

    @property
    def shaders(self) -> list[Path]:
        return _shaders(self.graphs)

    @property
    def superseded(self) -> set[object]:
        """The identities of the shaders that the presets used only before restructuring."""
        before = _shaders(each.graph for each in self.presets)
        return set(map(identity, before)) - set(map(identity, self.shaders))

    @cached_property
    def _uses(self) -> tuple[_Uses, _Uses]:
        """By these presets and by the others. It is first asked for when all have been read."""
        found: tuple[_Uses, _Uses] = defaultdict(list), defaultdict(list)
        for uses, graphs in zip(found, (self.graphs, [p.graph for p in self._others]), strict=True):
            for graph in graphs:
                for each in graph.passes:
                    uses[identity(Path(each.fragment.name))].append((graph, each))
        return found

    def options_for(self, shader: Path, options: Options) -> Options:
        """Other presets can only take facts away, since a shader alone may be used in any way."""
        own, others = (uses.get(identity(shader), []) for uses in self._uses)
        if own:  # RetroArch has no way to keep this promise
            options = without(options, Promise.HOST_PRECOMPUTES)
        if any(os.fsencode(shader.name) in text for text in self._unreadable):
            given = replace(options.assumptions, pragma_parameters=False)
            return replace(options, assumptions=given)
        if own:
            return with_facts(options, own + others)
        return with_parameter_values(options, [graph for graph, _ in others]) if others else options

    def _try_to_read(self, path: Path, problems: list[Problem]) -> Preset | None:
        self._read.add(identity(path))
        try:
            preset = read_preset(path)
        except OSError as error:
            problems.append(Problem.of(error, str(path)))
            return None
        except ShaderError as error:
            problems.append(Problem.of(error))
            self._unreadable.append(path.read_bytes())  # once mended, it may set anything
            return None
        return preset


def place_of(path: Path, places: Mapping[str, Path]) -> Path:
    """A file that only a new graph has goes where the other files of its folder go."""
    absolute = os.path.abspath(path)
    if absolute in places:
        return places[absolute]
    folder = os.path.dirname(absolute)
    beside = (place for known, place in places.items() if os.path.dirname(known) == folder)
    return next(beside, Path(path.name)).with_name(path.name)


def _shaders(graphs: Iterable[PassGraph]) -> list[Path]:
    return list(dict.fromkeys(Path(e.fragment.name) for graph in graphs for e in graph.passes))


def _kept_inside(relative: Path) -> Path:
    parts = Path(os.path.normpath(relative)).parts
    return Path(*(_FOR_PARENT if part == os.pardir else part for part in parts))
