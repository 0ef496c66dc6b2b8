"""From outcomes to the new contents of files, in batches that must be written all or nothing."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from codemotion.embedded import CannotStoreError
from codemotion.ir.promises import OptionError, Promise
from codemotion.optimize.grouping import connected_components
from codemotion.project import sniffing
from codemotion.project.files import STANDARD_INPUT, FileName, ShaderFile, contents, identity
from codemotion.project.jobs import ProjectPair
from codemotion.project.loading import Project
from codemotion.project.outcomes import PairOutcome, PairOutcomes
from codemotion.project.pairing import FileProgram
from codemotion.project.problems import Problem
from codemotion.project.writing import Write
from codemotion.source import Edit, Source, Stage, apply_edits

if TYPE_CHECKING:
    from codemotion.embedded.excerpt import Excerpt

_Rewrites = dict[FileProgram, str]


@dataclass(frozen=True)
class Change:
    """The new contents of a file, which may equal the old."""

    names: Sequence[FileName]
    old: bytes | None  # None for a new file
    new: bytes
    origin: Path  # the file itself, or the fragment file that a new one is for

    @property
    def path(self) -> Path:
        return self.names[0].path

    @property
    def is_needed(self) -> bool:
        return self.old != self.new


@dataclass(frozen=True)
class Batch:
    """Files that go together, with vertex programs ahead of the fragment programs they serve."""

    changes: Sequence[Change]
    pairs: Sequence[ProjectPair]


def new_vertex_file(pair: ProjectPair, outcome: PairOutcome) -> FileName | None:
    """Where the pair's vertex program goes, if not back where it came from."""
    is_new = outcome.new_vertex is not None and Promise.NEW_VERTEX_PROGRAM in outcome.promises
    if not is_new or pair.owns_vertex:
        return None
    path, relative = pair.fragment.file.names[0]
    return FileName(path.with_name(pair.new_vertex_name), relative.with_name(pair.new_vertex_name))


def batches(
    project: Project, outcomes: PairOutcomes, problems: list[Problem] | None = None
) -> list[Batch]:
    """Leaves out whatever is bound with a pair that has no outcome, or cannot be written back."""
    pairs_of = defaultdict(list)
    for pair in project.pairs:
        for file in pair.files:
            pairs_of[file].append(pair)
    texts, kept = _NewTexts(), []
    for files in connected_components(project.files, lambda file: pairs_of[file]):
        pairs = list(dict.fromkeys(pair for file in files for pair in pairs_of[file]))
        if project.withheld.isdisjoint(files) and all(pair in outcomes for pair in pairs):
            try:
                texts.add({pair: outcomes[pair] for pair in pairs})
            except CannotStoreError as why:
                message = f"left as it is, because {why}"
                problems = [] if problems is None else problems
                problems.append(Problem("warning", message, pairs[0].name))
            else:
                kept += files
    found = []
    for files in connected_components(kept, lambda file: (file.path, *pairs_of[file])):
        pairs = list(dict.fromkeys(pair for file in files for pair in pairs_of[file]))
        changes = [
            Change(
                [name], None, _new_vertex_contents(pair, outcomes[pair]), pair.fragment.file.path
            )
            for pair in pairs
            if (name := new_vertex_file(pair, outcomes[pair]))
        ]
        for file in {file.path: file for file in sorted(files, key=_writing_order)}.values():
            new = file.source.encode(texts.of(file))
            old = contents(file.path) if file.is_generated else file.source.to_bytes()
            changes.append(Change(file.names, old, new, file.path))
        found.append(Batch(changes, pairs))
    return found


class _NewTexts:
    """Each file's text with the rewrites so far. One file's literals may be in many groups."""

    def __init__(self) -> None:
        self._rewrites: dict[Path, _Rewrites] = defaultdict(dict)
        self._texts: dict[Path, str] = {}

    def add(self, outcomes: PairOutcomes) -> None:
        """All of them, or with `CannotStoreError` none."""
        added: dict[Path, _Rewrites] = defaultdict(dict)
        for pair, outcome in outcomes.items():
            if outcome.new_fragment is not None:
                added[pair.fragment.file.path][pair.fragment] = outcome.new_fragment
            if (
                pair.vertex
                and outcome.new_vertex is not None
                and not new_vertex_file(pair, outcome)
            ):
                added[pair.vertex.file.path][pair.vertex] = outcome.new_vertex
        rewrites = {path: self._rewrites[path] | each for path, each in added.items()}
        self._texts |= {path: _edited(each) for path, each in rewrites.items()}
        self._rewrites |= rewrites

    def of(self, file: ShaderFile) -> str:
        return self._texts.get(file.path, file.source.text)


def _edited(rewrites: _Rewrites) -> str:
    """The one file that holds the programs."""
    edits: dict[tuple[Source, Excerpt | None], set[Edit]] = defaultdict(set)
    for (file, program), text in rewrites.items():
        assert program
        edits[program.source, file.readings[program].excerpt].add(Edit(program.span, text))
    texts = {excerpt: apply_edits(source.text, each) for (source, excerpt), each in edits.items()}
    if None in texts:
        return texts[None]
    from codemotion.embedded.storing import edited_file

    return edited_file({each: text for each, text in texts.items() if each})


def _writing_order(file: ShaderFile) -> tuple[bool, bool]:
    return Stage.VERTEX not in file.stages, Stage.FRAGMENT in file.stages


def _new_vertex_contents(pair: ProjectPair, outcome: PairOutcome) -> bytes:
    """A copy of a whole file keeps the text around the program, such as a licence."""
    vertex, fragment = pair.programs
    assert outcome.new_vertex is not None
    excerpt = vertex and pair.vertex and pair.vertex.file.readings[vertex].excerpt
    if excerpt:
        text = excerpt.standalone(outcome.new_vertex)
    elif vertex and pair.vertex and len(pair.vertex.file.programs) == 1:
        text = apply_edits(vertex.source.text, [Edit(vertex.span, outcome.new_vertex)])
    else:
        text = outcome.new_vertex.rstrip("\r\n") + fragment.source.newline_at(fragment.span.start)
    return (vertex or fragment).source.encode(text)


def included_copies(project: Project, planned: Sequence[Batch]) -> list[Batch]:
    """The files that the outputs include by a relative path, so that an output folder is whole."""
    seen = {name.relative for file in project.files for name in file.names}
    pending = [change for batch in planned for change in batch.changes]
    copies = []
    for change in pending:
        for written in sniffing.included_names(Source.from_bytes(change.new, "").text):
            path, relative = (Path(os.path.normpath(p.parent / written)) for p in change.names[0])
            is_inside = not relative.is_absolute() and os.pardir not in relative.parts
            if is_inside and relative not in seen and (data := contents(path)) is not None:
                seen.add(relative)
                pending.append(Change([FileName(path, relative)], data, data, change.origin))
                copies.append(Batch(pending[-1:], ()))
    return copies


def writes(batch: Batch, folder: Path | None) -> list[Write]:
    """Into `folder`, or in place if there is none."""
    found: list[Write] = []
    for change in batch.changes:
        like = change.origin if change.origin != STANDARD_INPUT and change.origin.exists() else None
        if folder:
            found += (Write(folder / name.relative, change.new, like) for name in change.names)
        elif change.is_needed:
            found.append(Write(change.path, change.new, like, in_place=True, expected=change.old))
    return found


def refuse_collisions(
    project: Project, planned: Iterable[Batch], folder: Path | None, report: Path | None
) -> None:
    """Raises `OptionError` if two outputs are one file, or if one would replace another input."""
    inputs = {identity(file.path) for file in project.files}
    inputs |= {identity(path) for preset in project.presets for path in preset.files}
    owners: dict[object, Change] = {}
    for change in (change for batch in planned for change in batch.changes):
        for name in change.names:
            path = folder / name.relative if folder else name.path
            if folder and identity(path) in inputs and path.exists():  # not a new shader
                raise OptionError(f"{path} would overwrite an input; use --in-place for that")
            if folder and project.presets and not path.resolve().is_relative_to(folder.resolve()):
                raise OptionError(f"a link would take {path} out of {folder}")
            if (other := owners.setdefault(identity(path), change)) is not change:
                sources = f"{other.origin} and {change.origin}"
                raise OptionError(f"the outputs for {sources} would collide at {path}")
    if report and identity(report) in inputs | owners.keys():
        raise OptionError(f"the report would overwrite the shader {report}")
