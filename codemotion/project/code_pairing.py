"""Turns what the host's code shows into partners, and marks the vertex shaders that must stay.

A fragment shader that the code also binds with something unknown gets no partner at all. A vertex
shader that is bound with a fragment shader that cannot be read stays as it is, since that one may
declare any uniform, and need any number of varyings. A vertex shader with a use that is not
explained may take the place of any other, so it casts doubt on those that it fits.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

from codemotion.embedded.bindings import CallSite, nearest
from codemotion.embedded.shader import Shader
from codemotion.embedded.survey import Survey
from codemotion.project.files import FileSet
from codemotion.project.pairing import FileProgram, Match, Matcher, PairedBy, programs_in
from codemotion.source import Stage

_Partners = dict[FileProgram | None, list[CallSite]]  # None for one that is not known


class CodePairing:
    def __init__(self, file_set: FileSet, matcher: Matcher, survey: Survey) -> None:
        self._file_set, self._matcher, self._survey = file_set, matcher, survey
        self._bound: dict[FileProgram, _Partners] = defaultdict(lambda: defaultdict(list))
        self._unread: set[FileProgram | None] = set()  # bound, though not in any match
        self._loose: list[FileProgram] = []  # vertex shaders that may go with any fragment shader
        self._returned: list[FileProgram] = []  # and those that may go with any that no call binds
        for vertex, fragment, site in self._survey.bindings:
            ours, theirs = (
                self._program(vertex, Stage.VERTEX),
                self._program(fragment, Stage.FRAGMENT),
            )
            if theirs and theirs.program:
                self._bound[theirs][ours if ours and ours.program else None].append(site)
            elif ours:
                self._unread.add(theirs)
                place = theirs.label if theirs else site.source.locate(site.span.start)
                _keep(ours, f"its partner at {place} could not be read")
        self._note_unexplained_uses()

    def _note_unexplained_uses(self) -> None:
        """Matching names account for one use, if no call binds the shader."""
        bound = {each for b in self._survey.bindings for each in (b.vertex, b.fragment)}
        alike = {each for v, f in self._survey.alike if f not in bound for each in (v, f)}
        for shader, uses in self._survey.unexplained.items():
            is_doubtful = shader in bound or len(uses) > 1
            vertex, fragment = (self._program(shader, stage) for stage in Stage)
            if vertex and shader.stage and (is_doubtful or shader not in alike):
                is_returned = all(each.is_returned for each in uses)
                (self._returned if is_returned else self._loose).append(vertex)
            if fragment and fragment.program and shader.stage and is_doubtful:
                self._bound[fragment][None] += (each.site for each in uses)

    def _program(self, shader: Shader | None, stage: Stage) -> FileProgram | None:
        file = shader and self._file_set.holding(shader)
        return next(iter(programs_in(file, stage)), None) if file else None

    def matches(self) -> dict[FileProgram, Match]:
        found = {fragment: self._match(fragment, each) for fragment, each in self._bound.items()}
        return dict(self._by_name(found)) | found

    def _match(self, fragment: FileProgram, partners: _Partners) -> Match:
        known = [vertex for vertex in partners if vertex]
        if None in partners:
            return Match(PairedBy.UNKNOWN, candidates=tuple(known), sites={None: partners[None]})
        # Conditionals give every combination, some of which no host could link.
        if fragment.program and fragment.program.language == "glsl":
            known = [v for v in known if self._matcher.may_be_partner(v, fragment)] or known
        if others := self._fitting(self._loose, fragment, known):
            return Match(PairedBy.AMBIGUOUS, candidates=(*known, *others))
        return Match(PairedBy.CODE, tuple(known), sites=dict(partners))

    def _by_name(self, bound: dict[FileProgram, Match]) -> Iterator[tuple[FileProgram, Match]]:
        """A name does not decide if the file has a spare vertex shader, which may be for it too."""
        alike = defaultdict(list)
        for vertex, fragment in self._survey.alike:
            ours, theirs = (
                self._program(vertex, Stage.VERTEX),
                self._program(fragment, Stage.FRAGMENT),
            )
            if ours and theirs and theirs not in bound and theirs not in self._unread:
                alike[theirs].append(ours)
        taken = {v for each in alike.values() for v in each}
        taken |= {v for match in bound.values() for v in match.vertices if v}
        for fragment_, vertices in alike.items():
            spare = [v for v in self._beside(fragment_) if v not in taken]
            spare = self._fitting([*spare, *self._loose, *self._returned], fragment_, vertices)
            if not fragment_.program:
                for each in vertices:
                    _keep(each, f"its partner at {fragment_.label} could not be read")
            elif spare or vertices[1:]:
                yield fragment_, Match(PairedBy.AMBIGUOUS, candidates=(*vertices, *spare))
            elif vertices[0].program and self._matcher.may_be_partner(vertices[0], fragment_):
                yield fragment_, Match(PairedBy.NAME, tuple(vertices))

    def _fitting(
        self, vertices: Iterable[FileProgram], fragment: FileProgram, known: Container[FileProgram]
    ) -> list[FileProgram]:
        others = (each for each in dict.fromkeys(vertices) if each not in known)
        # An unread one fits anything, so it is left out if another file keeps it to itself.
        near = (each for each in others if each.program or self._matcher.may_serve(each, fragment))
        return [each for each in near if self._matcher.may_be_partner(each, fragment)]

    def _beside(self, fragment: FileProgram) -> Iterable[FileProgram]:
        files = self._file_set.at(fragment.file.path)
        return (each for file in files for each in programs_in(file, Stage.VERTEX))

    def fallbacks(self) -> Iterator[tuple[FileProgram, list[FileProgram]]]:
        """The profile's list of vertex shaders, for each fragment shader."""
        for file in self._file_set.files:
            host = file.settings.conventions()
            for fragment in programs_in(file, Stage.FRAGMENT) if host.fallback else ():
                named = [
                    nearest(self._survey.default(host, name), file.found) for name in host.fallback
                ]
                if not any(each[1:] for each in named):
                    found = (self._program(s, Stage.VERTEX) for each in named for s in each)
                    yield fragment, list(filter(None, found))


def _keep(vertex: FileProgram, why: str) -> None:
    vertex.file.why_read_only = vertex.file.why_read_only or why
