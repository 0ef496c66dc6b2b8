"""Finds the configurations in which a stage compiles, and reads it in each.

Analysis needs every version with every choice of the flags, and leaves each open macro at its usual
value. Verification also tries the other values of the open macros, one macro at a time, so that the
work grows with their number and not with their combinations.
"""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from codemotion.languages.glsl.linking.compatible_configurations import host_could_fix
from codemotion.languages.glsl.open_macros.branch_coverage import BranchCoverage
from codemotion.languages.glsl.parsing.parser import Parser
from codemotion.languages.glsl.preprocessing.if_groups import branches_of
from codemotion.languages.glsl.preprocessing.lexer import Directive, split_file
from codemotion.languages.glsl.preprocessing.macro_table import MacroTable
from codemotion.languages.glsl.preprocessing.version_selection import Version, versions_of
from codemotion.languages.glsl.program import GlslShader, Preprocessing
from codemotion.languages.glsl.reading.compile_unit import CompileResult, UnitCompiler
from codemotion.languages.glsl.reading.language_detection import declared_version, is_sectioned
from codemotion.languages.glsl.tree import (
    COMMON_FLAGS,
    HIGH_PRECISION,
    UNCOMMENTED,
    Configuration,
    Unit,
    edits_a_switch,
)
from codemotion.source import ShaderError, Source, Stage
from codemotion.source.limits import MAX_CONFIGURATIONS, MAX_TOKENS

_MOST_ATTEMPTS = 4 * MAX_CONFIGURATIONS  # those that do not compile count too
_MOST_WORK = 3 * MAX_TOKENS  # tokens, over the attempts of one search

_position = attrgetter("line", "column")  # of an error

Changes = frozenset[tuple[str, str | None]]  # from the usual macros, by key


class Attempt(NamedTuple):
    version: Version
    changes: Changes = frozenset()

    @property
    def unusual(self) -> Changes:
        return frozenset(change for change in self.changes if change[0] not in COMMON_FLAGS)


class GlslReader:
    def __init__(
        self,
        source: Source,
        stage: Stage,
        preprocessing: Preprocessing,
        parser: Parser | None = None,
    ) -> None:
        self._source, self._stage, self._preprocessing = source, stage, preprocessing
        self.macro_table = table = MacroTable(
            split_file(source), preprocessing, is_sectioned(source)
        )
        self._compiler = UnitCompiler(table, stage, parser)
        self._versions = versions_of(
            table.includes.files, table.is_sectioned, preprocessing.default_versions
        )
        self.may_be_120 = declared_version(source) is None and not preprocessing.default_versions
        self._flags = set(table.flags)
        self._needed: dict[str, str | None] = {}  # open macros without which it does not compile
        self._units: dict[Configuration, Unit] = {}
        self._others: dict[Configuration, Unit | None] = {}
        self._usual_outcomes: set[tuple[Directive, bool]] = set()
        self._other_outcomes: set[tuple[Directive, bool]] = set()
        self._is_exhaustive = True

    def program(self) -> GlslShader:
        found = dict(self._search(self._flags, self._flags))
        if self._open_failing_flags(found):
            found = dict(self._search(self._flags, self._flags))
        if tests := set(self._tests_of_unread_branches(found)):
            self.macro_table.open_tests |= tests
            found = dict(self._search(self._flags, self._flags))
        compile_errors = {}
        for attempt in sorted(found, key=lambda a: (len(a.changes), a.version.es, a.version[0])):
            result, tested, outcomes, _ = found[attempt]
            configuration = self._configuration(attempt, tested & self._flags)
            if isinstance(result, Unit):
                self._units[configuration] = result
                self._usual_outcomes |= outcomes
            else:
                compile_errors[configuration] = result.diagnostic
        if all(edits_a_switch(each.macros) for each in self._units):
            errors = (each.result for attempt, each in found.items() if not attempt.changes)
            # A shader written for ES fails early as desktop GLSL, which is not the fault to show.
            raise max((error for error in errors if isinstance(error, ShaderError)), key=_position)
        return GlslShader(
            self._stage,
            self._source,
            self._preprocessing,
            self._units,
            self.macro_table.is_sectioned,
            self._is_exhaustive,
            frozenset(self.macro_table.fixed_by_host).union(
                *(file.names for file in self.macro_table.includes.files)
            ),
            compile_errors,
            self,
        )

    def _open_failing_flags(self, found: Mapping[Attempt, CompileResult]) -> bool:
        """Treats the flags as open if a choice of them needs further macros. True if it did."""
        macro_table = self.macro_table
        compiling = [attempt for attempt, each in found.items() if isinstance(each.result, Unit)]
        if not compiling and macro_table.left_to_host - self._flags and self._is_exhaustive:
            attempts = self._search(macro_table.left_to_host, None)
            compiling = next(([a] for a, each in attempts if isinstance(each.result, Unit)), [])
            self._is_exhaustive = True
        first = next((each for each in compiling if not edits_a_switch(each.changes)), None)
        failing = {a.unusual for a, each in found.items() if not each.is_ruled_out}
        if first is None or (first in found and failing <= {each.unusual for each in compiling}):
            return False
        self._flags, self._needed = set(COMMON_FLAGS), dict(first.unusual)
        return True

    def _tests_of_unread_branches(self, found: Mapping[Attempt, CompileResult]) -> Iterator[str]:
        """Conditions with a branch that is only taken where it fails without the host's text.

        RetroArch adds no text, so in its files a failure counts only for the group that holds it.
        """
        compiling = (each for each in found.values() if isinstance(each.result, Unit))
        read = {outcome for each in compiling for outcome in each.outcomes}
        for error, _, outcomes, _ in found.values() if read else ():
            if isinstance(error, ShaderError) and host_could_fix(error.diagnostic):
                for test, holds in outcomes - read:
                    is_held = self._encloses(test, error) and (test, not holds) in read
                    if is_held or not self.macro_table.is_sectioned:
                        yield test.spelling

    def _encloses(self, test: Directive, error: ShaderError) -> bool:
        branch = branches_of(self.macro_table.main).get(test)
        if not (branch and branch.group.end) or error.file != self._source.name:
            return False
        first, last = (self._source.locate(d.span.start).line for d in (test, branch.group.end))
        return first < error.line < last

    def _search(
        self, varied: Collection[str], flags: Collection[str] | None
    ) -> Iterator[tuple[Attempt, CompileResult]]:
        """Changing one tested macro at a time reaches every choice of them, the nearest first."""
        pending = deque(map(Attempt, self._versions))
        seen, start = set(pending), self._compiler.work
        while pending:
            if len(seen) > _MOST_ATTEMPTS or self._compiler.work - start > _MOST_WORK:
                self._is_exhaustive = False
                return
            attempt, compiled = self._compile(pending.popleft(), flags)
            tested = {self.macro_table.key(name) for name in compiled.tested}
            if any(key not in tested for key, _ in attempt.changes):
                continue  # another change has hidden a test
            for name in sorted(compiled.tested.intersection(varied)):
                for changes in self._neighbours(attempt, name):
                    version = attempt.version
                    version = version if version in self._versions else self._versions[0]
                    if (neighbour := Attempt(version, changes)) not in seen:
                        seen.add(neighbour)
                        pending.append(neighbour)
            yield attempt, compiled

    def _compile(
        self, attempt: Attempt, flags: Collection[str] | None
    ) -> tuple[Attempt, CompileResult]:
        """A file with no version that fails as 1.10 is tried as 1.20."""
        choices = self._usual(attempt.version) | dict(attempt.changes)
        compiled = self._compiler.compile(attempt.version, choices, flags)
        may_be_newer = attempt.version == Version(110, False) and self.may_be_120
        if may_be_newer and isinstance(error := compiled.result, ShaderError):
            newer = self._compiler.compile(Version(120, False), choices, flags)
            if isinstance(newer.result, Unit) or _position(newer.result) > _position(error):
                return attempt._replace(version=Version(120, False)), newer
        return attempt, compiled

    def _usual(self, version: Version) -> dict[str, str | None]:
        macros: dict[str, str | None] = {}
        if "PARAMETER_UNIFORM" in self.macro_table.main.names or self.macro_table.is_sectioned:
            macros["PARAMETER_UNIFORM"] = "1"
        if version.es and version.number >= 300:
            macros[HIGH_PRECISION] = "1"
        return macros | self.macro_table.given | self._needed

    def _neighbours(self, attempt: Attempt, name: str) -> Iterator[Changes]:
        if name == HIGH_PRECISION and attempt.version.number >= 300:
            return
        key = self.macro_table.key(name)
        others = frozenset(change for change in attempt.changes if change[0] != key)
        usual = self._usual(attempt.version).get(key)
        for value in self.macro_table.values_to_try(name):
            yield others if value == usual else others | {(key, value)}

    def _configuration(self, attempt: Attempt, tested: Collection[str]) -> Configuration:
        choices = self._usual(attempt.version) | dict(attempt.changes)
        keys = {*map(self.macro_table.key, tested), *self._needed, *dict(attempt.changes)}
        macros = tuple((key, choices.get(key)) for key in sorted(keys))
        return Configuration(attempt.version.number, attempt.version.es, macros)

    def version_of(self, configuration: Configuration) -> Version:
        known = (each for each in self._versions if each[:2] == configuration[:2])
        return next(known, Version(configuration.version, configuration.es))

    def _attempt(self, configuration: Configuration) -> Attempt:
        return Attempt(self.version_of(configuration), frozenset(configuration.macros))

    def unit_in(self, configuration: Configuration) -> Unit | None:
        if configuration not in self._others:
            result = self._compile(self._attempt(configuration), None)[1].result
            self._others[configuration] = result if isinstance(result, Unit) else None
        return self._others[configuration]

    def for_edited(self, source: Source) -> "GlslReader":
        """A fresh reader for an edited text of the same shader."""
        return GlslReader(source, self._stage, self._preprocessing, self._compiler.parser)

    def units_as(self, old: "GlslReader", configurations: Iterable[Configuration]) -> list[Unit]:
        """Just these configurations, with what `old` found to be open. `program` reuses them."""
        self.macro_table.open_tests = old.macro_table.open_tests
        units = []
        for each in configurations:
            result = self._compile(old._attempt(each), old._flags)[1].result
            if isinstance(result, ShaderError):
                raise result
            units.append(result)
        self.macro_table.open_tests = set()  # `program` must find its own, as a second run would
        return units

    @cached_property
    def alternatives(self) -> dict[Configuration, Unit]:
        """Configurations beyond the program's `units`, each with another value for one open macro.

        Each macro is varied where it is first met, which may be behind another's test.
        """
        macro_table = self.macro_table
        found: dict[Configuration, Unit] = {}
        untried = macro_table.adjustable - self._flags
        pending = deque(map(self._attempt, self._units))
        known, start = set(self._units.values()), self._compiler.work
        while pending and untried and self._compiler.work - start < _MOST_WORK:
            attempt = pending.popleft()
            tested = self._compile(attempt, None)[1].tested
            for name in sorted(untried & (tested | macro_table.in_code)):
                untried.remove(name)
                for changes in self._neighbours(attempt, name):
                    if changes == attempt.changes or len(found) == MAX_CONFIGURATIONS:
                        continue
                    pending.append(varied := Attempt(attempt.version, changes))
                    varied, (unit, _, outcomes, _) = self._compile(varied, None)
                    self._other_outcomes |= outcomes if isinstance(unit, Unit) else set()
                    if isinstance(unit, Unit) and unit not in known:
                        known.add(unit)
                        found[self._configuration(varied, ())] = unit
        return found

    @cached_property
    def uncommented(self) -> list[Configuration]:
        """Each commented-out switch turned on, in the first configuration that this changes."""
        found, start = list[Configuration](), self._compiler.work
        for spelling in self.macro_table.switches_to_uncomment()[:MAX_CONFIGURATIONS]:
            for usual in self._units:
                if self._compiler.work - start > _MOST_WORK:
                    return found
                edited = usual.with_macros([(UNCOMMENTED, spelling)])
                if self.unit_in(edited) not in (None, self.unit_in(usual)):
                    found.append(edited)
                    break
        return found

    @cached_property
    def coverage(self) -> BranchCoverage:
        _ = self.alternatives  # reading them records their outcomes
        tried = self._usual_outcomes | self._other_outcomes
        return BranchCoverage(self.macro_table, self._flags, self._usual_outcomes, tried)
