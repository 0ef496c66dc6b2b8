"""Measures every program of a project against its target, and says whether its pairs link."""

from dataclasses import dataclass, replace
from typing import Any

from codemotion.languages import Program, language_of
from codemotion.native import NativeCounts
from codemotion.optimize.coordinate_precision import lost_texel_warnings
from codemotion.optimize.grouping import error_on, target_for
from codemotion.optimize.native_counts import mesa_loads, native_counts
from codemotion.optimize.options import Options
from codemotion.optimize.result import Programs
from codemotion.project.loading import Project
from codemotion.source import Diagnostic, Stage
from codemotion.targets import Target, Usage, load_target


@dataclass(frozen=True)
class CheckResult:
    """The findings for one pair, or for one program with no partner."""

    name: str
    target: Target
    usage: Usage
    skipped: Diagnostic | None = None  # why some of it was not counted, and where
    link_faults: tuple[Diagnostic, ...] = ()  # what stops it from linking on the target
    lost_texels: tuple[Diagnostic, ...] = ()
    native: NativeCounts | None = None  # None if the chip's compiler was not asked

    @property
    def links(self) -> bool:
        return all(fault.severity != "error" for fault in self.link_faults)

    @property
    def exceeded(self) -> tuple[str, ...]:
        """The chip's compiler overrules the estimate, but not limits that the user has set."""
        exceeded, limits = self.target.exceeded(self.usage), self.target.limits
        if not self.native or self.native.compiler_failed:
            return exceeded
        chips = load_target(self.target.chip).limits
        return tuple(name for name in exceeded if limits[name] != chips.get(name))

    @property
    def refused(self) -> str:
        native = self.native
        return native.complaint(self.target.chip) if native and native.refused else ""


def check_project(project: Project) -> list[CheckResult]:
    checked = [_check(pair.name, pair.options, *pair.programs) for pair in project.pairs]
    paired = {program for pair in project.pairs for program in pair.programs}
    return checked + [
        _check(file.label(program), file.settings.options(), program)
        for file in project.files
        for program in file.programs
        if program not in paired
    ]


def _check(name: str, options: Options, *programs: Program | None) -> CheckResult:
    present = [program for program in programs if program]
    stages: dict[Stage, Any] = {program.stage: program for program in present}
    vertex, fragment = stages.get(Stage.VERTEX), stages.get(Stage.FRAGMENT)
    language = language_of(present[0])
    if language_of(other := present[-1]).name != language.name:
        ours, theirs = present[0].language.upper(), other.language.upper()
        message = f"this is {ours}, but its partner {other.source.name} is {theirs}"
        error = error_on(present[0], message).diagnostic
        return CheckResult(name, target_for([other], options), Usage(), link_faults=(error,))
    target = target_for(programs, options)
    result = CheckResult(name, target, *language.inspect(vertex, fragment, target))
    if not (fragment and result.links):
        return result
    pair = Programs(vertex, fragment)
    return replace(
        result,
        lost_texels=tuple(lost_texel_warnings(pair, target, options.assumptions.texture_size)),
        native=native_counts([pair], target)[0] if options.native and mesa_loads(pair) else None,
    )
