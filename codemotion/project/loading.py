"""From paths and settings to jobs that are ready to run."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from codemotion.ir.promises import OptionError, Promise
from codemotion.optimize.grouping import connected_components
from codemotion.optimize.options import Options
from codemotion.passes import PassGraph, Preset
from codemotion.passes.restructuring import Restructuring
from codemotion.project import file_names
from codemotion.project.config import Configs, Entry
from codemotion.project.files import STANDARD_INPUT, FileName, FileSet, ShaderFile, Skip, identity
from codemotion.project.job_planning import JobPlanner
from codemotion.project.jobs import Job, ProjectPair
from codemotion.project.middle_stages import MiddleStages
from codemotion.project.pairing import (
    FileProgram,
    Match,
    Matcher,
    PairedBy,
    programs_in,
    same_language,
)
from codemotion.project.preset_trees import presets_near
from codemotion.project.presets import PresetSet, is_preset, preset_options
from codemotion.project.problems import Problem
from codemotion.project.settings import Settings
from codemotion.source import Stage

# Passes on the items, of which there are so many, and shows how far the work has come.
Counting = Callable[[Iterable[FileName], int, str], Iterable[FileName]]
# A key of None is fixed function. The settings are None for two files on the command line.
_StatedPartners = dict[FileProgram | None, Settings | None]


@dataclass(frozen=True)
class Project:
    files: tuple[ShaderFile, ...]
    jobs: tuple[Job, ...]
    problems: tuple[Problem, ...]
    withheld: frozenset[ShaderFile]  # unreadable, or bound with something that is
    presets: tuple[Preset, ...] = ()
    places: Mapping[str, Path] = field(default_factory=dict)  # of their files, by absolute path
    refused_presets: int = 0
    graphs: tuple[PassGraph, ...] = ()  # one for each preset, after any restructuring

    @property
    def pairs(self) -> list[ProjectPair]:
        return [pair for job in self.jobs for pair in job.pairs]

    @property
    def failed(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)


def load_project(
    paths: Sequence[Path],
    settings: Settings,
    skip: Skip | None = None,
    *,
    in_place: bool = False,
    is_lazy: bool = False,
    counting: Counting | None = None,
    workers: int = 1,
) -> Project:
    """The path `-` is standard input. `in_place` heeds the presets that were not given, too.

    With `is_lazy`, a file of two sections is parsed by its job, on any core, and may fail there.
    Several `workers` restructure presets in forks, which hang if this process has used OpenGL.
    Raises `OptionError` for bad settings. A fault in one file becomes one of the problems.
    """
    settings.options()
    settings.preprocessing()
    return _Loader(paths, settings, skip or Skip(), in_place, is_lazy, counting, workers).load()


class _Loader:
    def __init__(
        self,
        paths: Sequence[Path],
        settings: Settings,
        skip: Skip,
        in_place: bool = False,
        is_lazy: bool = False,
        counting: Counting | None = None,
        workers: int = 1,
    ) -> None:
        self._workers = workers
        self._counting = counting or (lambda names, total, unit: names)
        self._in_place = in_place
        self._presets = PresetSet()
        self._paths = paths
        self._skip = skip
        self._folders = [path for path in paths if path != STANDARD_INPUT and path.is_dir()]
        self._settings = settings
        self._configs = Configs(settings.config)
        self._file_set = FileSet(self._configs, settings, is_lazy)
        self._stated: dict[FileProgram, _StatedPartners] = defaultdict(dict)
        self._fallbacks: dict[FileProgram, dict[FileProgram, Settings]] = defaultdict(dict)
        self._overrides: dict[FileProgram, Settings] = {}

    def load(self) -> Project:
        pairs, matcher = self._pair_up()
        outside_pairs = list(self._outside_pairs(pairs))
        files = tuple(self._file_set.files)
        planner = JobPlanner(pairs, outside_pairs, files, matcher)
        jobs = tuple(planner.jobs())
        problems = (
            *dict.fromkeys(self._presets.problems),
            *self._file_set.problems,
            *dict.fromkeys(planner.problems),
        )
        return Project(
            files,
            jobs,
            problems,
            frozenset(planner.withheld),
            tuple(self._presets.presets),
            self._presets.places,
            self._presets.refused,
            tuple(self._presets.graphs),
        )

    def _pair_up(self) -> tuple[list[ProjectPair], Matcher]:
        file_set, named = self._file_set, self._read_files()
        for entry in self._relevant_entries():
            self._apply_entry(entry)
        if len(named) == len(self._paths) == 2:
            self._pair_named_files(named[0], named[1])
            self._pair_named_files(named[1], named[0])
        stated = {f: Match(PairedBy.STATED, tuple(found)) for f, found in self._stated.items()}
        matcher = Matcher(file_set.files)
        fallbacks = {f: list(v) for f, v in self._fallbacks.items()}
        bound: dict[FileProgram, Match] = {}
        if file_set.survey:
            from codemotion.project.code_pairing import CodePairing

            code = CodePairing(file_set, matcher, file_set.survey)
            bound, fallbacks = code.matches(), dict(code.fallbacks()) | fallbacks
        matches = matcher.match_all(bound | dict(self._included()) | stated, fallbacks)
        matches |= self._interrupted(matches)
        pairs = [self._pair(f, match, v) for f, match in matches.items() for v in match.vertices]
        return pairs, matcher

    def _read_files(self) -> list[ShaderFile]:
        """Returns the shaders that were named. Presets come first, since they imply a host."""
        file_set, presets = self._file_set, self._presets
        given = [FileName(p, Path(p.name)) for p in self._paths if p not in self._folders]
        found = [name for folder in self._folders for name in file_set.walk(folder, self._skip)]
        presets.add(name for name in (*given, *found) if is_preset(name.path))
        self._restructure()
        file_set.in_presets = set(map(identity, presets.shaders))
        file_set.read_code(given, found)
        named = [
            file_set.add_standard_input() if name.path == STANDARD_INPUT else file_set.add(name)
            for name in given
            if not (is_preset(name.path) or file_set.is_code(name.path))
        ]
        for path, source in presets.generated.items():
            place = presets.places[os.path.abspath(path)]
            file_set.add_generated(FileName(path, place), source, self._skip.folder)
        superseded = presets.superseded
        found = [name for name in found if identity(name.path) not in superseded]
        found = [name for name in found if not is_preset(name.path)]
        file_set.add_found(self._counting(found, len(found), "file"))
        for path in presets.shaders:
            if not (file_set.find(path) or self._is_excluded(path)):
                file_set.add(FileName(path, presets.places[os.path.abspath(path)]))
        if self._in_place:
            hosted = (each for each in file_set.files if each.is_sectioned and each.settings.host)
            presets.respect(presets_near([each.path for each in hosted]))
        return named

    def _restructure(self) -> None:
        steps, presets = self._settings.restructuring, self._presets
        if steps == Restructuring():
            return
        if not (presets.presets or presets.refused):
            raise OptionError("only a preset has passes and values to change: give a .glslp file")
        if self._in_place:
            presets.respect(presets_near([each.path for each in presets.presets]))

        def options(preset: Path) -> Options:
            return preset_options(preset, self._settings, self._configs)

        presets.restructure(steps, options, self._workers)

    def _is_excluded(self, path: Path) -> bool:
        config, path = self._configs.of(path.parent), Path(os.path.abspath(path))
        tree = Path(os.path.abspath(config.folder))
        return any(config.excludes(p) for p in (path, *path.parents) if tree in p.parents)

    def _included(self) -> Iterator[tuple[FileProgram, Match]]:
        """A fragment program that is part of another file may be bound with that file's partner."""
        for file in self._file_set.files:
            includer = self._file_set.includers.get(identity(file.path))
            for fragment in programs_in(file, Stage.FRAGMENT) if includer else ():
                if Stage.VERTEX not in file.stages and fragment not in self._stated:
                    message = (
                        f"only cleaned up, because {includer} includes it; "
                        "state all its partners in codemotion.toml"
                    )
                    self._file_set.problems.append(Problem("warning", message, fragment.label))
                    yield fragment, Match(PairedBy.NONE)

    def _interrupted(self, matches: Mapping[FileProgram, Match]) -> dict[FileProgram, Match]:
        """Those with a stage in between, unless a configuration or the code says how they link."""
        stages, found = MiddleStages(), {}
        for fragment, match in matches.items():
            for vertex in filter(None, match.vertices):
                is_sure = match.paired_by is PairedBy.CODE or any(
                    each.get(fragment, {}).get(vertex) for each in (self._stated, self._fallbacks)
                )
                if not is_sure and (path := stages.between(vertex, fragment)):
                    found[fragment] = Match(PairedBy.UNKNOWN, (None,), (vertex,), {}, path)
        return found

    def _outside_pairs(self, pairs: Sequence[ProjectPair]) -> Iterator[ProjectPair]:
        """Fragment programs that were not given, each with the given programs that it may use.

        A configuration promises `exclusive-pair` for its whole tree, not for the part that is run.
        """
        if Promise.EXCLUSIVE_PAIR in self._settings.options().assumptions:
            return
        trees = {
            self._configs.of(pair.fragment.file.path.parent).folder: None
            for pair in pairs
            if Promise.EXCLUSIVE_PAIR in pair.options.assumptions
        }
        for tree in trees:
            if not any(tree.resolve().is_relative_to(each.resolve()) for each in self._folders):
                whole = _Loader([tree], replace(self._settings, assume=()), self._skip)
                for other in whole._pair_up()[0]:
                    if not self._file_set.at(other.fragment.file.path):
                        theirs = filter(None, (other.vertex, *other.candidates))
                        files = (file for v in theirs for file in self._file_set.at(v.file.path))
                        ours = tuple(v for file in files for v in programs_in(file, Stage.VERTEX))
                        yield replace(other, candidates=ours)

    def _relevant_entries(self) -> list[Entry]:
        """The entries connected to a given file: a shared program changes for all its partners."""
        entries = self._configs.entries()
        given = [each for each in entries if each.vertices is None]
        pairing = [each for each in entries if each.vertices]
        reached = [
            entry
            for component in connected_components(pairing, lambda entry: map(identity, entry.paths))
            if any(self._file_set.at(path) for entry in component for path in entry.paths)
            for entry in component
        ]
        return reached + [each for each in entries if each.vertices == ()] + given

    def _apply_entry(self, entry: Entry) -> None:
        vertices: list[FileProgram | None] = [
            each
            for path in entry.vertices or ()
            for each in self._stated_programs(path, Stage.VERTEX)
        ]
        for path in entry.fragments:
            if entry.vertices or self._file_set.at(path):
                for fragment in self._stated_programs(path, Stage.FRAGMENT):
                    for vertex in filter(None, vertices):
                        _refuse_mismatch(vertex, fragment)
                    if entry.vertices is None:
                        self._overrides[fragment] = entry.settings
                    elif entry.is_fallback:
                        for vertex in filter(None, vertices):
                            self._fallbacks[fragment].setdefault(vertex, entry.settings)
                    else:
                        self._stated[fragment] |= dict.fromkeys(vertices or [None], entry.settings)

    def _stated_programs(self, path: Path, stage: Stage) -> list[FileProgram]:
        if self._file_set.is_code(path):
            return [each for file in self._file_set.at(path) for each in programs_in(file, stage)]
        file = self._file_set.find(path) or self._file_set.add(FileName(path, self._relative(path)))
        if not file.programs:
            file.stages |= {stage}
        if not (found := programs_in(file, stage)):
            raise OptionError(f"a [[pair]] names {path} as its {stage} program, but it holds none")
        return found

    def _relative(self, path: Path) -> Path:
        for folder in self._folders:
            if path.resolve().is_relative_to(folder.resolve()):
                return path.resolve().relative_to(folder.resolve())
        return Path(path.name)

    def _pair_named_files(self, first: ShaderFile, second: ShaderFile) -> None:
        """Two files by name are a pair, unless the fragment program has one in its own file."""
        if first is not second and not first.is_sectioned and not second.of_stage(Stage.VERTEX):
            for fragment in programs_in(second, Stage.FRAGMENT):
                for vertex in programs_in(first, Stage.VERTEX):
                    has_own = bool(first.of_stage(Stage.FRAGMENT))
                    if not has_own or (fragment.program and same_language(vertex, fragment)):
                        self._stated[fragment].setdefault(vertex, None)

    def _pair(self, fragment: FileProgram, match: Match, vertex: FileProgram | None) -> ProjectPair:
        stated = self._stated.get(fragment, {}).get(vertex)
        if vertex and not stated:
            stated = self._fallbacks.get(fragment, {}).get(vertex)
        base = self._overrides.get(fragment) or stated
        settings, path = (
            self._settings.over(base) if base else fragment.file.settings,
            fragment.file.path,
        )
        options = self._file_set.with_implied_host(path, settings).options()
        options = self._presets.options_for(path, options)
        name = _new_vertex_name(fragment, match, vertex, self._file_set.at(path))
        if earlier := self._generated_vertex(fragment.file, name):
            return ProjectPair(earlier, fragment, PairedBy.NAME, (), options, name)
        sites = tuple(dict.fromkeys(match.sites.get(vertex, ())))
        pair = ProjectPair(vertex, fragment, match.paired_by, match.candidates, options, name)
        return replace(pair, sites=sites, middle_stage=match.middle_stage)

    def _generated_vertex(self, fragment: ShaderFile, name: str) -> FileProgram | None:
        """The vertex program that an earlier run wrote for it, which replaces the old partner."""
        path = fragment.path.with_name(name)
        if fragment.path == STANDARD_INPUT or not path.is_file():
            return None
        file = self._file_set.add(FileName(path, fragment.names[0].relative.with_name(name)))
        return next(iter(programs_in(file, Stage.VERTEX)), None)


def _refuse_mismatch(vertex: FileProgram, fragment: FileProgram) -> None:
    for file in (vertex.file, fragment.file):
        if file.is_sectioned and vertex.file is not fragment.file:
            raise OptionError(
                f"a [[pair]] binds {vertex.label} with {fragment.label}, but the VERTEX and "
                f"FRAGMENT sections of {file.source.name} go only with each other"
            )


def _new_vertex_name(
    fragment: FileProgram, match: Match, vertex: FileProgram | None, beside: Sequence[ShaderFile]
) -> str:
    siblings = [
        each for file in beside or [fragment.file] for each in programs_in(file, Stage.FRAGMENT)
    ]
    names = [each.file.literal.name if each.file.literal else "" for each in siblings]
    own = names[number := siblings.index(fragment)]
    is_telling = own.isidentifier() and names.count(own) == 1
    distinctions = [own if is_telling else str(number + 1)] if siblings[1:] else []
    if match.vertices[1:]:
        distinctions.append(vertex.file.path.stem.strip("<>") if vertex else "fixed")
        if vertex and (others := programs_in(vertex.file, Stage.VERTEX))[1:]:
            distinctions.append(str(others.index(vertex) + 1))
        distinctions += (
            [str(vertex.file.literal.number + 1)] if vertex and vertex.file.literal else []
        )
    path = fragment.file.names[0].relative
    if fragment.file.literal and fragment.program and fragment.program.language == "glsl":
        path = path.with_suffix(".frag")
    return file_names.new_vertex_name(path, distinctions)
