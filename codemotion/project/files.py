"""Finds shader files by their content, and reads each one once."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from codemotion.embedded import DEPENDENCY_FOLDERS, grammar_of
from codemotion.hosts import CodeConventions
from codemotion.languages import is_bytecode, looks_like_shader, source_of
from codemotion.project import sniffing
from codemotion.project.config import Configs
from codemotion.project.gitignore import ignored_paths
from codemotion.project.problems import Problem
from codemotion.project.settings import Settings
from codemotion.project.shader_file import FileName, ShaderFile
from codemotion.source import Source, Stage
from codemotion.source.limits import MAX_FILE_LENGTH
from codemotion.source.utf16 import utf16_text

if TYPE_CHECKING:
    from codemotion.embedded.shader import Shader
    from codemotion.embedded.survey import Survey

__all__ = ["STANDARD_INPUT", "FileName", "FileSet", "ShaderFile", "Skip", "identity"]

STANDARD_INPUT = Path("-")

_MAX_BYTES = 4 * MAX_FILE_LENGTH  # a character takes at most four bytes
_HEAD_BYTES = 8192
# Such files often quote parts of shaders, so a walk does not report one that fails to parse.
_QUOTING_SUFFIXES = frozenset(
    ".c .cc .cpp .cs .cxx .diff .h .hpp .html .java .m .md .mm .patch .py .rst".split()  # noqa: SIM905
)


class Skip(NamedTuple):
    """What a walk passes over, besides hidden files and what `exclude` names."""

    folder: Path | None = None
    git_ignored: bool = False


class FileSet:
    """The files read so far. Every path to one file gives the same object."""

    def __init__(self, configs: Configs, settings: Settings, is_lazy: bool = False) -> None:
        """`is_lazy` leaves files of two sections, which need no pairing, for a job to parse."""
        self.problems: list[Problem] = []
        self.includers: dict[object, Path] = {}  # by the identity of the file that is included
        self.in_presets: set[object] = set()  # the identities of their shaders
        self._is_lazy = is_lazy
        self._settings = settings
        self._configs = configs
        self._files: dict[object, ShaderFile] = {}
        self._literals: dict[object, list[ShaderFile]] = {}  # by the identity of their file
        self._outside: dict[Shader, ShaderFile] = {}
        self._reads_code = cache(lambda folder: self._settings_in(folder).reads_code)
        self.survey: Survey | None = None  # None if the run has no use for one

    @property
    def files(self) -> list[ShaderFile]:
        return list(self._files.values())

    def find(self, path: Path) -> ShaderFile | None:
        return self._files.get(identity(path))

    def at(self, path: Path) -> list[ShaderFile]:
        """The file, or the literals in it."""
        return self._literals.get(identity(path)) or list(filter(None, [self.find(path)]))

    def holding(self, shader: "Shader") -> ShaderFile | None:
        """One that the run was not given is read too, but only to be copied."""
        path = Path(shader.host.name)
        if own := next((file for file in self.at(path) if file.found is shader), None):
            return own
        if shader not in self._outside and shader.stage is Stage.VERTEX:
            file = self._outside[shader] = self._unread(FileName(path, Path(path.name)))
            file.source, file.found = shader.host, shader
            file.why_read_only = "it is not in the files given"
            file.read(self.survey)
        return self._outside.get(shader)

    def read_code(self, named: Sequence[FileName], walked: Sequence[FileName]) -> None:
        """Comes first, since the code says what is done to the other files."""
        conventions = cache(lambda folder: self._settings_in(folder).conventions())
        folders = {name.path.parent for name in (*named, *walked)}
        if not any(self._reads_code(f) or conventions(f) != CodeConventions() for f in folders):
            return
        from codemotion.embedded.survey import Survey

        paths = (
            [n.path for n in each if self._reads_code(n.path.parent)] for each in (walked, named)
        )
        self.survey = Survey(next(paths), next(paths), lambda path: conventions(path.parent))
        for name in (*named, *walked):
            if known := self._literals.get(identity(name.path)):
                _add_name(known[0], name)
            elif grammar_of(name.path) and (shaders := self.survey.shaders_in(name.path)):
                self._add_literals(name, shaders)

    def _add_literals(self, name: FileName, shaders: Sequence["Shader"]) -> None:
        unread, key = self._unread(name), identity(name.path)  # they share one list of names
        self._literals[key] = [replace(unread, source=each.host, found=each) for each in shaders]
        for number, file in enumerate(self._literals[key]):
            self._keep((key, number), file, file.read(self.survey))

    def is_code(self, path: Path) -> bool:
        """Whether it is read for its literals, and not as a shader."""
        if not (grammar_of(path) and self._reads_code(path.parent) and os.path.isfile(path)):
            return False
        return not (self.survey and self.survey.is_shader(path))

    def add_standard_input(self) -> ShaderFile:
        if STANDARD_INPUT not in self._files:
            file = self._unread(FileName(STANDARD_INPUT, Path("stdin")))
            file.source = source_of(sys.stdin.buffer.read(_MAX_BYTES + 1), "<stdin>")
            self._keep(STANDARD_INPUT, file, self._parse(file))
        return self._files[STANDARD_INPUT]

    def add(self, name: FileName) -> ShaderFile:
        """Reads a file that the user named. Unlike in a walk, any fault in it is an error."""
        if known := self._known(name):
            return known
        file = self._unread(name)
        try:
            with name.path.open("rb") as stream:
                file.source = source_of(stream.read(_MAX_BYTES + 1), str(name.path))
            problem = self._parse(file)
        except OSError as error:
            problem = Problem.of(error, str(name.path))
        self._keep(identity(name.path), file, problem)
        return file

    def add_generated(self, name: FileName, source: Source, folder: Path | None = None) -> None:
        """A shader that is yet to be written, although an earlier run may have done so.

        Messages name its place in the output `folder`, since it will never lie beside the input.
        """
        if not self._known(name):
            file = self._unread(name)
            if folder:
                source = Source(source.text, str(folder / name.relative))
                folders = (name.path.parent, *file.settings.include_dirs)
                file.settings = replace(file.settings, include_dirs=folders)
            file.source, file.is_generated = source, True
            self._keep(identity(name.path), file, self._parse(file))

    def add_found(self, names: Iterable[FileName]) -> None:
        """Reads those of a walk's files that are shaders."""
        for name in names:
            if not (self._known(name) or self.is_code(name.path)):
                self._add_if_shader(name)

    def _add_if_shader(self, name: FileName) -> None:
        file = self._unread(name)
        try:
            if (data := unless_binary(name.path)) is None:
                return
        except OSError as error:
            self._keep(identity(name.path), file, Problem.of(error, str(name.path)))
            return
        file.source = source_of(data, str(name.path))
        is_supported = looks_like_shader(file.source)
        before = sniffing.text_before_header(sniffing.decoded(file.source).text)
        is_quoted = before.count('"') % 2
        if name.path.suffix.lower() not in _QUOTING_SUFFIXES:
            self._note_includes(file)
        if is_quoted or not (is_supported or sniffing.stages_mentioned(file.source)):
            return
        problem = self._parse(file)
        if problem and (before or name.path.suffix.lower() in _QUOTING_SUFFIXES):
            return
        if problem and not is_supported:
            problem = replace(problem, severity="warning", message=f"skipped: {problem.message}")
        self._keep(identity(name.path), file, problem)

    def with_implied_host(self, path: Path, settings: Settings) -> Settings:
        return settings.for_presets() if identity(path) in self.in_presets else settings

    def _settings_in(self, folder: Path) -> Settings:
        return self._settings.over(self._configs.of(folder).settings)

    def _unread(self, name: FileName) -> ShaderFile:
        settings = self.with_implied_host(name.path, self._settings_in(name.path.parent))
        return ShaderFile([name], Source("", str(name.path)), settings)

    def _parse(self, file: ShaderFile) -> Problem | None:
        file.found = self.survey.seen_as(file.path) if self.survey else None
        may_be_quoted = file.found or file.path.suffix.lower() in _QUOTING_SUFFIXES
        return file.read(self.survey, self._is_lazy and not may_be_quoted)

    def _note_includes(self, file: ShaderFile) -> None:
        for name in sniffing.included_names(file.source.text):
            for folder in (file.path.parent, *file.settings.include_dirs):
                self.includers.setdefault(identity(folder / name), file.path)

    def walk(self, folder: Path, skip: Skip) -> Iterator[FileName]:
        def unlisted(error: OSError) -> None:
            self.problems.append(Problem.of(error))

        skipped = skip.folder and identity(skip.folder)
        ignored: set[Path] = set()
        for parent, folders, files in os.walk(folder, onerror=unlisted):
            here = Path(parent)
            if skip.git_ignored and (here == folder or ".git" in (*folders, *files)):
                ignored |= self._ignored_by_git(here)
            config = self._configs.of(here)
            shown = {n for n in (*folders, *files) if n[0] != "." and not config.excludes(here / n)}
            shown = {n for n in shown if here / n not in ignored}
            if DEPENDENCY_FOLDERS & shown and self._reads_code(here):
                shown -= DEPENDENCY_FOLDERS
            folders[:] = sorted(n for n in folders if n in shown and identity(here / n) != skipped)
            paths = (here / n for n in sorted(files) if n in shown and os.path.isfile(here / n))
            yield from (FileName(path, path.relative_to(folder)) for path in paths)

    def _ignored_by_git(self, folder: Path) -> set[Path]:
        try:
            return ignored_paths(folder)
        except OSError as error:
            message = f"git could not say what it ignores, so every file is read: {error}"
            self.problems.append(Problem("warning", message, str(folder)))
            return set()

    def _known(self, name: FileName) -> ShaderFile | None:
        if file := self.find(name.path):
            _add_name(file, name)
        return file

    def _keep(self, key: object, file: ShaderFile, problem: Problem | None) -> None:
        self._files[key] = file
        self.problems += [problem] if problem else []


def _add_name(file: ShaderFile, name: FileName) -> None:
    if os.path.abspath(name.path) not in (os.path.abspath(each.path) for each in file.names):
        file.names.append(name)


def unless_binary(path: Path) -> bytes | None:
    """Only the start of a file that can hold no shader is read."""
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
        return None if _is_binary(head) else head + stream.read(_MAX_BYTES + 1 - len(head))


def contents(path: Path) -> bytes | None:
    try:
        is_readable = path.is_file() and path.stat().st_size <= MAX_FILE_LENGTH
        return path.read_bytes() if is_readable else None
    except OSError:
        return None


def numbered_paths(path: Path) -> Iterator[Path]:
    """Names to try for a new file: `a.glsl`, `a-2.glsl`, `a-3.glsl` and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))


def identity(path: Path) -> object:
    """Equal for two paths exactly when writing one would change the other."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _is_binary(head: bytes) -> bool:
    """A NUL does not settle it: a shader may end in one, or be UTF-16 or bytecode."""
    text, nul, _ = head.partition(b"\0")
    if not nul or utf16_text(head) or is_bytecode(head):
        return False
    return not looks_like_shader(Source.from_bytes(text, ""))
