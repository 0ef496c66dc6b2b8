"""The presets of a project: which passes use each shader, and where each file goes in an output."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from codemotion.optimize.options import Options
from codemotion.passes import PassGraph, Preset, RenderPass, read_preset
from codemotion.passes.facts import with_facts, with_parameter_values
from codemotion.project.files import FileName, identity
from codemotion.project.problems import Problem
from codemotion.source import ShaderError

SUFFIX = ".glslp"
_FOR_PARENT = "_parent"  # stands for `..` in an output folder


def is_preset(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


class PresetSet:
    def __init__(self) -> None:
        self.presets: list[Preset] = []
        self.problems: list[Problem] = []
        self.places: dict[str, Path] = {}  # in an output folder, by absolute path
        self.refused = 0
        self._read: set[object] = set()
        self._uses: dict[object, list[tuple[PassGraph, RenderPass]]] = defaultdict(list)
        self._other_uses: dict[object, list[tuple[PassGraph, RenderPass]]] = defaultdict(list)
        self._unreadable: list[bytes] = []

    def add(self, names: Iterable[FileName]) -> None:
        """A preset's own place comes first, since another may refer to it."""
        new = {}
        for name in names:
            if os.path.abspath(name.path) not in self.places:
                self.places[os.path.abspath(name.path)] = name.relative
                new[name.path] = name.relative
        for path, relative in new.items():
            if preset := self._try_to_read(path, self._uses, self.problems):
                self.presets.append(preset)
                self.problems += map(Problem.from_diagnostic, preset.warnings)
                for each in preset.files:
                    place = relative.parent / os.path.relpath(each, path.parent)
                    self.places.setdefault(os.path.abspath(each), _kept_inside(place))
            else:
                self.refused += 1

    def respect(self, others: Iterable[Path]) -> None:
        """Presets that are not optimized, but must go on working."""
        for path in others:
            if identity(path) not in self._read:
                self._try_to_read(path, self._other_uses, [])

    @property
    def shaders(self) -> list[Path]:
        sources = (each.fragment for preset in self.presets for each in preset.graph.passes)
        return list(dict.fromkeys(Path(source.name) for source in sources))

    def options_for(self, shader: Path, options: Options) -> Options:
        """Other presets can only take facts away, since a shader alone may be used in any way."""
        own, others = (uses.get(identity(shader), []) for uses in (self._uses, self._other_uses))
        if any(os.fsencode(shader.name) in text for text in self._unreadable):
            given = replace(options.assumptions, pragma_parameters=False)
            return replace(options, assumptions=given)
        if own:
            return with_facts(options, own + others)
        return with_parameter_values(options, [graph for graph, _ in others]) if others else options

    def _try_to_read(
        self,
        path: Path,
        uses: dict[object, list[tuple[PassGraph, RenderPass]]],
        problems: list[Problem],
    ) -> Preset | None:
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
        for each in preset.graph.passes:
            uses[identity(Path(each.fragment.name))].append((preset.graph, each))
        return preset


def _kept_inside(relative: Path) -> Path:
    parts = Path(os.path.normpath(relative)).parts
    return Path(*(_FOR_PARENT if part == os.pardir else part for part in parts))
