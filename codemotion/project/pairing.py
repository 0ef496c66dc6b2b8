"""Works out which vertex program the host binds with each fragment program.

A rewritten fragment program works with no vertex program but its own, so a wrong partner
is far worse than none. The rules are tried in order, and the first that finds a candidate decides:
what the user stated, then the host's code, the file, the name, the fallbacks, and the varyings. If
that rule finds several, there is no partner, and a warning names them all.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from codemotion.languages import Program, language_of
from codemotion.languages.language import Varyings
from codemotion.project import file_names, sniffing
from codemotion.project.files import ShaderFile
from codemotion.source import Stage

if TYPE_CHECKING:
    from codemotion.embedded.bindings import CallSite


class FileProgram(NamedTuple):
    file: ShaderFile
    program: Program | None  # None if the file could not be read

    @property
    def label(self) -> str:
        return self.file.label(self.program)


class PairedBy(StrEnum):
    STATED = "stated"
    CODE = "code"
    FILE = "file"
    NAME = "name"
    VARYINGS = "varyings"
    NONE = "none"
    AMBIGUOUS = "ambiguous"
    UNKNOWN = "unknown"  # it may be bound with something that was not found or not read


@dataclass(frozen=True)
class Match:
    paired_by: PairedBy
    vertices: tuple[FileProgram | None, ...] = (None,)  # None for fixed function, or for not known
    candidates: tuple[FileProgram, ...] = ()  # those that may be serving it, if it has no partner
    sites: Mapping[FileProgram | None, Sequence["CallSite"]] = field(default_factory=dict)
    middle_stage: Path | None = None  # a shader that may stand between it and its candidate


def programs_in(file: ShaderFile, stage: Stage) -> list[FileProgram]:
    if not file.programs:
        return [FileProgram(file, None)] if stage in file.stages else []
    return [FileProgram(file, program) for program in file.of_stage(stage)]


class Matcher:
    def __init__(self, files: Sequence[ShaderFile]) -> None:
        self._files = files
        self._varyings: dict[Program, Varyings] = {}
        self._uniforms: dict[tuple[Program, Program], dict[str, set[str]]] = {}
        self._vertices = [
            each
            for file in files
            if not (file.is_sectioned or file_names.is_new_vertex_name(file.path))
            for each in programs_in(file, Stage.VERTEX)
        ]
        self._by_name: dict[object, list[tuple[str, FileProgram]]] = defaultdict(list)
        # A file's name says nothing of one literal among several.
        self._sharers = Counter(file.path for file in files)
        for vertex in (each for each in self._vertices if self._sharers[each.file.path] == 1):
            if not vertex.file.programs or Stage.FRAGMENT not in vertex.file.stages:
                for name in vertex.file.names:
                    self._by_name[_name_key(name.path)].append((name.path.stem, vertex))

    def match_all(
        self,
        stated: Mapping[FileProgram, Match],
        fallbacks: Mapping[FileProgram, Collection[FileProgram]],
    ) -> dict[FileProgram, Match]:
        """For every fragment program, in the order of the files."""
        fragments = [each for file in self._files for each in programs_in(file, Stage.FRAGMENT)]
        found = {
            f: stated.get(f) or self._by_file(f) or self._by_similar_name(f) for f in fragments
        }
        taken = {v for match in found.values() if match for v in match.vertices if v}
        return {
            f: match or self._by_fallback(f, fallbacks.get(f, ())) or self._by_varyings(f, taken)
            for f, match in found.items()
        }

    def writes_inputs(self, vertex: FileProgram, fragment: FileProgram) -> bool:
        """Whether it is known to write every lane that the fragment program reads."""
        written, read = self._varyings_of(vertex), self._varyings_of(fragment)
        if written is None or read is None:
            return False
        return all(lanes <= written.get(varying, set()) for varying, lanes in read.items())

    def may_be_partner(self, vertex: FileProgram, fragment: FileProgram) -> bool:
        """Looser than `writes_inputs`, since real programs read lanes that are never written."""
        written, read = self._varyings_of(vertex), self._varyings_of(fragment)
        return written is None or read is None or read.keys() <= written.keys()

    def may_serve(self, vertex: FileProgram, unpaired: FileProgram) -> bool:
        literal = vertex.file.literal
        is_hidden = literal and literal.is_local and vertex.file.path != unpaired.file.path
        return not is_hidden and self.may_be_partner(vertex, unpaired)

    def uniform_clash(
        self, vertex: FileProgram, fragment: FileProgram, other: FileProgram
    ) -> str | None:
        """A uniform that, once moved to the vertex program, would stop it linking with `other`."""
        if not (vertex.program and fragment.program and other.program):
            return None
        if not (same_language(vertex, other) and self.may_serve(vertex, other)):
            return None
        ours = self._own_uniforms(vertex.program, fragment.program)
        theirs = self._own_uniforms(vertex.program, other.program) if ours else {}
        return next((name for name in ours if theirs.get(name, ours[name]) != ours[name]), None)

    def _own_uniforms(self, vertex: Program, fragment: Program) -> dict[str, set[str]]:
        """The uniforms that only the fragment program declares, with their types in every build."""
        pair = vertex, fragment
        if pair not in self._uniforms:
            found = self._uniforms[pair] = defaultdict(set)
            for run in language_of(fragment).runs(pair, pair):
                shared, own = (each.interface.linkage.declared for each in run.original)
                for name in sorted(own.keys() - shared.keys()):
                    if "sampler" not in own[name]:  # lookups never move
                        found[name].add(own[name])
        return self._uniforms[pair]

    def _varyings_of(self, shader: FileProgram) -> Varyings | None:
        if shader.program is None:
            return None
        if shader.program not in self._varyings:
            self._varyings[shader.program] = language_of(shader.program).varyings(shader.program)
        return self._varyings[shader.program]

    def _by_file(self, fragment: FileProgram) -> Match | None:
        vertices = programs_in(fragment.file, Stage.VERTEX)
        is_known = fragment.program or sniffing.stages_mentioned(fragment.file.source)
        if not (vertices and is_known):
            return None  # an unreadable file that mentions no stage may hold no vertex program
        is_effect = fragment.program and fragment.program.language == "d3d9"
        if is_effect and sniffing.sets_another_vertex_stage(fragment.file.source.text):
            return Match(PairedBy.AMBIGUOUS, candidates=tuple(vertices))
        if len(vertices) == 1 or len(programs_in(fragment.file, Stage.FRAGMENT)) == 1:
            return Match(PairedBy.FILE, tuple(vertices))
        serving = [vertex for vertex in vertices if self.may_be_partner(vertex, fragment)]
        return _only(serving or vertices, PairedBy.FILE)

    def _by_similar_name(self, fragment: FileProgram) -> Match | None:
        """Only within one folder: test suites and books repeat names for unrelated programs."""
        if self._sharers[fragment.file.path] > 1:
            return None
        alike = [
            (stem == name.path.stem, vertex)
            for name in fragment.file.names
            for stem, vertex in self._by_name.get(_name_key(name.path), ())
            if vertex.file is not fragment.file and same_language(vertex, fragment)
        ]
        best = [vertex for is_exact, vertex in alike if is_exact] or [v for _, v in alike]
        return _only(best, PairedBy.NAME) if best else None

    def _by_fallback(
        self, fragment: FileProgram, vertices: Collection[FileProgram]
    ) -> Match | None:
        """A fragment program that reads no varying fits every fallback, and so gets none."""
        if not (vertices and fragment.program and self._varyings_of(fragment)):
            return None
        declared = _declared_varyings(fragment.program)
        found = [v for v in vertices if not v.program or self.writes_inputs(v, fragment)]
        # A varying that is declared and never read still tells which partner the author meant.
        exact = [v for v in found if not v.program or declared <= _declared_varyings(v.program)]
        return Match(PairedBy.STATED, tuple((exact or found)[:1])) if found else None

    def _by_varyings(self, fragment: FileProgram, taken: set[FileProgram]) -> Match:
        """A vertex program with a partner is never chosen, but can make the match ambiguous."""
        if not self._varyings_of(fragment):
            return Match(PairedBy.NONE)
        serving = [vertex for vertex in self._vertices if self.may_serve(vertex, fragment)]
        if all(vertex.program and Stage.FRAGMENT in vertex.file.stages for vertex in serving):
            return Match(PairedBy.NONE, candidates=tuple(serving))  # each file is a whole pair
        serving.sort(key=lambda vertex: vertex.file.path.parent != fragment.file.path.parent)
        if (
            len(serving) == 1
            and not fragment.file.literal
            and serving[0] not in taken
            and self.writes_inputs(serving[0], fragment)
        ):
            return Match(PairedBy.VARYINGS, (serving[0],))
        return Match(PairedBy.AMBIGUOUS, candidates=tuple(serving))


def _declared_varyings(program: Program) -> set[str]:
    declared = language_of(program).executable(program).interface.linkage.declared
    return {key for key in declared if key.startswith("varying ")}


def same_language(*shaders: FileProgram) -> bool:
    return len({each.program.language for each in shaders if each.program}) < 2


def _name_key(path: Path) -> object:
    return os.path.abspath(path.parent), file_names.name_without_stage(path)


def _only(candidates: Iterable[FileProgram], paired_by: PairedBy) -> Match:
    unique = tuple(dict.fromkeys(candidates))
    return Match(PairedBy.AMBIGUOUS, candidates=unique) if unique[1:] else Match(paired_by, unique)
