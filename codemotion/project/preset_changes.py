"""A preset's rewrite, which is a step from graph to graph, and the files that state the new one."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from codemotion.ir.promises import OptionError
from codemotion.passes import PassGraph, Preset, preset_files
from codemotion.project.changes import Batch, Change
from codemotion.project.files import FileName, identity, numbered_paths
from codemotion.project.loading import Project
from codemotion.project.preset_conflicts import refuse_changing_others
from codemotion.project.presets import place_of
from codemotion.source import Source


def rewritten_graphs(project: Project, planned: Iterable[Batch]) -> list[PassGraph]:
    """One for each preset, with the planned texts. A shader that failed stays as it was."""
    texts = {identity(each.path): each.new for batch in planned for each in batch.changes}
    return [_with_texts(graph, texts) for graph in project.graphs]


def _with_texts(graph: PassGraph, texts: Mapping[object, bytes]) -> PassGraph:
    passes = []
    for each in graph.passes:
        name = each.fragment.name
        data = texts.get(identity(Path(name)))
        source = each.fragment if data is None else Source.from_bytes(data, name)
        passes.append(replace(each, fragment=source, vertex=source))
    return replace(graph, passes=tuple(passes))


def preset_batches(
    project: Project, graphs: Sequence[PassGraph], planned: Sequence[Batch], folder: Path | None
) -> list[Batch]:
    """What each preset needs for its new graph, besides what is planned already.

    Raises `OptionError` if the two together would change another preset in `folder`.
    """
    names = [(name, each) for batch in planned for each in batch.changes for name in each.names]
    placed = {os.path.abspath(name.path): name.relative for name, _ in reversed(names)}
    places = {**project.places, **placed}
    key = os.path.abspath if folder else identity  # an output has a copy for each link
    written: set[tuple[object, bytes]] = {(key(name.path), each.new) for name, each in names}
    found, copied = [], set[str]()
    steps = zip(project.presets, project.graphs, strict=True)
    restructured = {identity(old.path) for old, new in steps if new.passes != old.graph.passes}
    for preset, graph in zip(project.presets, graphs, strict=True):
        origins: dict[Path, Path] = {}
        # One that keeps its passes must not take in the new ones of a preset that it refers to.
        stated_in = {identity(Path(source.name)) for source in preset.config_sources}
        copies = _private_copies(preset, copied) if stated_in & restructured else {}

        def place(
            path: Path, origins: dict[Path, Path] = origins, copies: dict[Path, Path] = copies
        ) -> Path:
            path = copies.get(path, path)
            new = folder / place_of(path, places) if folder else path
            if os.path.abspath(origins.setdefault(new, path)) != os.path.abspath(path):
                raise OptionError(
                    f"the outputs for {origins[new]} and {path} would collide at {new}"
                )
            return new

        changes = []
        # Presets come last, so that each finds its files.
        for new, data in reversed(preset_files(preset, graph, place).items()):
            path = origins[new]
            if (key(path), data) not in written:
                written.add((key(path), data))
                old = path.read_bytes() if path.exists() else None
                name = FileName(path, place_of(path, places))
                changes.append(Change([name], old, data, preset.path if old is None else path))
        found.append(Batch(changes, ()))
    if folder:
        refuse_changing_others(project, [*planned, *found], folder)
    return found


def _private_copies(preset: Preset, taken: set[str]) -> dict[Path, Path]:
    """Free names for the presets that it refers to, which others may share. They join `taken`."""

    def free_name(path: Path) -> Path:
        names = numbered_paths(path.with_stem(f"{path.stem}-for-{preset.path.stem}"))
        name = next(n for n in names if not os.path.lexists(n) and os.path.realpath(n) not in taken)
        taken.add(os.path.realpath(name))
        return name

    paths = (Path(source.name) for source in preset.config_sources)
    shared = (path for path in paths if identity(path) != identity(preset.path))
    return {path: free_name(path) for path in dict.fromkeys(shared)}
