"""Turns pairings into jobs, without breaking any program that is outside its job.

A fragment program is *unpaired* if no partner was found for it, or several. The host may be binding
it with any of its candidates, so those vertex programs must keep working with it.

- A file that is bound with an unreadable one is withheld, and so is all that is bound with it.
- A fragment program with several candidates gets no new vertex program, since it probably has one.
- A vertex program that may also serve a fragment program outside its job keeps all its outputs,
  whatever `exclusive-pair` says. Values may still move, as they use only lanes that were unwritten.
- If that other fragment program reads unwritten lanes, the vertex program stays as it is.
- Linked GLSL stages must declare a uniform alike. Suppose that a.frag has `uniform float k`, and
  the unpaired b.frag has `uniform vec2 k`. Moving work from a.frag could put `float k` in the
  vertex shader, which would then not link with b.frag. So a.frag is only cleaned up.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from codemotion.ir.promises import OptionError, Promise
from codemotion.optimize.grouping import connected_components
from codemotion.optimize.options import Options
from codemotion.project import file_names
from codemotion.project.files import ShaderFile
from codemotion.project.jobs import (
    Job,
    ProjectPair,
    allows_new_vertex,
    common_options,
    groups,
    without,
)
from codemotion.project.pairing import FileProgram, Matcher, PairedBy
from codemotion.project.problems import Problem, Severity
from codemotion.source import Stage

_MOST_NAMES = 12
_ADVICE = "state the pair in codemotion.toml"


class JobPlanner:
    """`jobs` also fills in the files that are `withheld`, and the `problems` that say why."""

    def __init__(
        self,
        pairs: Sequence[ProjectPair],
        outside_pairs: Sequence[ProjectPair],
        files: Sequence[ShaderFile],
        matcher: Matcher,
    ) -> None:
        self._pairs = pairs
        self._outside_pairs = outside_pairs
        self._matcher = matcher
        self._partners = Counter(pair.vertex for pair in pairs)
        self._unpaired = [
            each
            for each in pairs
            if each.paired_by in (PairedBy.NONE, PairedBy.AMBIGUOUS, PairedBy.UNKNOWN)
        ]
        self.withheld = {file for file in files if not file.programs}
        self.problems: list[Problem] = []

    def jobs(self) -> list[Job]:
        self._withhold()
        pairs = [self._restricted(p) for p in self._pairs if p.fragment.file not in self.withheld]
        users = defaultdict(list)
        for pair in pairs:
            users[pair.vertex].append(pair)
        jobs = []
        for group in groups(pairs):
            try:
                jobs.append(Job(tuple(group), self._options(group, users)))
            except OptionError as error:
                self.problems.append(Problem.of(error))
                self.withheld.update(file for pair in group for file in pair.files)
        return jobs

    def _report(self, severity: Severity, name: str, message: str) -> None:
        self.problems.append(Problem(severity, message, name))

    def _withhold(self) -> None:
        faulty = set(self.withheld)
        for vertex, fragment in ((pair.vertex, pair.fragment) for pair in self._pairs):
            is_generated = (
                vertex and vertex.program and file_names.is_new_vertex_name(vertex.file.path)
            )
            if vertex and is_generated and not self._matcher.may_be_partner(vertex, fragment):
                message = f"it no longer fits {fragment.label}; delete it, or restore that file"
                self._report("error", vertex.label, message)
                faulty.add(vertex.file)
        for component in connected_components(self._pairs, lambda pair: pair.files):
            files = list(dict.fromkeys(file for pair in component for file in pair.files))
            if cause := next((file for file in files if file in faulty), None):
                self.withheld.update(files)
                for file in files:
                    if file not in faulty:
                        message = f"left out, because it goes with {cause.source.name}"
                        self._report("note", file.source.name, message)

    def _restricted(self, pair: ProjectPair) -> ProjectPair:
        """The pair without the vertex program or the promises that could break another program."""
        vertex, fragment, options = pair.vertex, pair.fragment, pair.options
        if pair.paired_by is PairedBy.AMBIGUOUS:
            names = [candidate.label for candidate in pair.candidates]
            shown = ", ".join(names[:_MOST_NAMES])
            shown += f" and {len(names) - _MOST_NAMES} more" if names[_MOST_NAMES:] else ""
            message = f"only cleaned up, as its vertex program is ambiguous. Candidates: {shown}"
            self._report("warning", fragment.label, f"{message}; {_ADVICE}, or vertex = false")
            options = without(options, Promise.NEW_VERTEX_PROGRAM, Promise.EXCLUSIVE_PAIR)
        elif pair.paired_by is PairedBy.UNKNOWN:
            if pair.middle_stage:
                how = f"with {pair.middle_stage}, which would not pass new varyings on"
            else:
                where = pair.sites[0].source.locate(pair.sites[0].span.start)
                how = f"at {where} with an unread shader"
            message = f"only cleaned up, as it may be linked {how}"
            self._report("warning", fragment.label, f"{message}; {_ADVICE}")
            options = without(options, Promise.NEW_VERTEX_PROGRAM, Promise.EXCLUSIVE_PAIR)
        elif vertex and pair.paired_by is PairedBy.VARYINGS:
            message = f"paired with {vertex.label}, the only program that writes what it reads"
            self._report(
                "note", fragment.label, f"{message}; if the host does otherwise, {_ADVICE}"
            )
        can_copy = vertex is not None and not (vertex.file.found and vertex.file.found.has_holes)
        if vertex and not (can_copy or self._is_own(vertex, fragment)):
            options = without(options, Promise.NEW_VERTEX_PROGRAM, Promise.EXCLUSIVE_PAIR)
        if vertex and not allows_new_vertex(options):
            if why := vertex.file.why_read_only:
                self._report("note", vertex.label, f"left as it is, because {why}")
                vertex = None
            elif reader := self._reader_of_unwritten(vertex):
                why = f"{reader.label} may use it and reads unwritten lanes"
                self._report("warning", vertex.label, f"left as it is, because {why}; {_ADVICE}")
                vertex = None
            elif clash := self._uniform_clash(vertex, fragment):
                message = f"only cleaned up, because {clash}; {_ADVICE}"
                self._report("warning", fragment.label, message)
                vertex = None
        if fragment.file.is_sectioned:  # no other file can use its VERTEX section
            options = without(options, Promise.NEW_VERTEX_PROGRAM, Promise.EXCLUSIVE_PAIR)
        owns = vertex is not None and self._is_own(vertex, fragment)
        return replace(
            pair, vertex=vertex, options=options, owns_vertex=owns, can_have_own_vertex=can_copy
        )

    def _is_own(self, vertex: FileProgram, fragment: FileProgram) -> bool:
        """Whether only this fragment program uses the vertex program.

        One in a separate file may serve programs that were not given, unless codemotion wrote it.
        """
        if self._partners[vertex] > 1 or vertex.file.why_read_only:
            return False
        if vertex.file is fragment.file or (vertex.file.literal and vertex.file.literal.is_local):
            return not self._possible_users(vertex)
        return file_names.is_new_vertex_name(vertex.file.path)

    def _reader_of_unwritten(self, vertex: FileProgram) -> FileProgram | None:
        """An unpaired fragment program that may use `vertex` and reads lanes that it leaves out.

        A vertex program in a file with fragment programs is assumed to serve only that file.
        """
        is_shareable = Stage.FRAGMENT not in vertex.file.stages
        for unpaired in self._unpaired:
            is_near = is_shareable or unpaired.fragment.file is vertex.file
            is_candidate = is_near and vertex in unpaired.candidates
            if is_candidate and not self._matcher.writes_inputs(vertex, unpaired.fragment):
                return unpaired.fragment
        return None

    def _uniform_clash(self, vertex: FileProgram, fragment: FileProgram) -> str | None:
        for unpaired in () if Stage.FRAGMENT in vertex.file.stages else self._unpaired:
            if name := self._matcher.uniform_clash(vertex, fragment, unpaired.fragment):
                other = unpaired.fragment.label
                return f"{other} may use {vertex.label} too, and declares {name} otherwise"
        return None

    def _options(
        self, group: list[ProjectPair], users: dict[FileProgram | None, list[ProjectPair]]
    ) -> Options:
        options = common_options(group)
        if any(pair.options.assumptions != options.assumptions for pair in group):
            message = "it shares a program with other pairs, so only what they all assume is used"
            self._report("warning", group[0].fragment.label, message)
        if Promise.EXCLUSIVE_PAIR not in options.assumptions or allows_new_vertex(options):
            return options
        for vertex in (pair.vertex for pair in group if pair.vertex):
            others = [p.fragment.label for p in users[vertex] if p not in group]
            if others := others or self._possible_users(vertex):
                message = f"exclusive-pair is not used, because {others[0]} may use it too"
                self._report("warning", vertex.label, message)
                return without(options, Promise.EXCLUSIVE_PAIR)
        return options

    def _possible_users(self, vertex: FileProgram) -> list[str]:
        return [
            unpaired.fragment.label
            for unpaired in (*self._unpaired, *self._outside_pairs)
            if vertex in unpaired.candidates or not (unpaired.fragment.program or unpaired.vertex)
        ]
