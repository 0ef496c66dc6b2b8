"""What the project holds of one file, or of one string literal in a file of code."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from codemotion.embedded import grammar_of, has_stage_markers
from codemotion.languages import Preprocessing, Program, looks_like_shader, read_all, read_lazily
from codemotion.project import sniffing
from codemotion.project.problems import Problem
from codemotion.project.settings import Settings
from codemotion.source import ShaderError, Source, Stage
from codemotion.source.limits import check_file_length

if TYPE_CHECKING:
    from codemotion.embedded.excerpt import Excerpt
    from codemotion.embedded.shader import Shader
    from codemotion.embedded.survey import Survey


class FileName(NamedTuple):
    path: Path
    relative: Path  # where it goes in an output folder


class Reading(NamedTuple):
    """How a source was read, so that another process can read it again."""

    preprocessing: Preprocessing
    excerpt: "Excerpt | None" = None  # None if the source is the file itself


@dataclass(eq=False)
class ShaderFile:
    names: list[FileName]  # several if links lead to it
    source: Source
    settings: Settings  # the command line's, over those of its tree
    programs: list[Program] = field(default_factory=list)  # none if it could not be read
    stages: frozenset[Stage] = frozenset(Stage)  # those that it holds or, if unread, may hold
    is_generated: bool = False  # its text does not come from the file
    readings: dict[Program, Reading] = field(default_factory=dict)
    found: "Shader | None" = None  # set if the host's code holds it or refers to it
    why_read_only: str = ""  # for a vertex program that must stay as it is

    @property
    def is_sectioned(self) -> bool:
        """Whether its stages are one text, compiled twice, so that they change only together."""
        return len({(each.source, each.span) for each in self.programs}) < len(self.programs)

    @property
    def literal(self) -> "Shader | None":
        return self.found if self.found and self.found.is_literal else None

    @property
    def path(self) -> Path:
        return self.names[0].path

    def of_stage(self, stage: Stage) -> list[Program]:
        return [program for program in self.programs if program.stage is stage]

    def label(self, program: Program | None) -> str:
        """The file's name, with a line number where that alone does not identify the program."""
        if self.literal:
            return f"{self.source.name}:{self.source.locate(self.literal.text.span.start).line}"
        if not program or len(self.of_stage(program.stage)) == 1:
            return self.source.name
        return f"{self.source.name}:{self.source.locate(program.span.start).line}"

    def read(self, survey: "Survey | None", is_lazy: bool = False) -> Problem | None:
        try:
            check_file_length(self.source)
            self.readings = self._read(survey, is_lazy)
        except ShaderError as error:
            return self._problem(error)
        self.programs = list(self.readings)
        self.stages = frozenset(program.stage for program in self.programs)
        return None

    def _excerpts(self) -> "list[Excerpt]":
        conventions = self.settings.conventions()
        is_marked = not self.literal and has_stage_markers(self.source)
        if not (self.found or is_marked or conventions.preambles or self.settings.reads_code):
            return []
        from codemotion.embedded.excerpt import Excerpt
        from codemotion.embedded.shader import whole_file
        from codemotion.embedded.stage_markers import sections_of

        shaders = [self.found] if self.found else []
        if (is_marked or not shaders) and looks_like_shader(self.source):
            shaders = sections_of(self.source) if is_marked else [whole_file(self.source)]
        return [Excerpt(shader, conventions) for shader in shaders if shader.stages]

    def _read(self, survey: "Survey | None", is_lazy: bool) -> dict[Program, Reading]:
        given, excerpts = self.settings.preprocessing(), self._excerpts()
        if all(excerpt.is_plain for excerpt in excerpts):
            read = read_lazily if is_lazy else read_all
            return dict.fromkeys(read(self.source, given), Reading(given))
        readings: dict[Program, Reading] = {}
        for excerpt in excerpts:
            text, pattern = excerpt.source.text, self.settings.conventions().include_modules
            modules = survey.modules_included(text, self.path, pattern) if survey else {}
            named = tuple(modules.items())
            programs, preprocessing = excerpt.read(given._replace(named_texts=named))
            readings |= dict.fromkeys(programs, Reading(preprocessing, excerpt))
        return readings

    def _problem(self, error: ShaderError) -> Problem:
        """A text that the program completes as it runs may be right, though it cannot be read."""
        problem = Problem.of(error)
        if self.found and (self.literal or self.found.refusal or self.found.has_holes):
            self.stages = self.found.stages
            return replace(problem, severity="warning", message=f"skipped: {problem.message}")
        if grammar_of(self.path) and not (
            self.settings.reads_code or looks_like_shader(self.source)
        ):
            problem = replace(
                problem, message=f"{problem.message}; --embedded looks in its strings"
            )
        self.stages = sniffing.stages_mentioned(self.source) or self.stages
        return problem
