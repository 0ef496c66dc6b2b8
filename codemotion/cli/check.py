"""`codemotion check`: are the programs valid, and within their target's limits?"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from codemotion.cli.common import (
    format_option,
    load,
    paths_or_hook,
    require_compilers,
    shared_options,
)
from codemotion.cli.console import Status, complain, echo, finish
from codemotion.cli.progress import ProgressDisplay
from codemotion.project import Problem, Settings
from codemotion.project.checking import CheckResult, check_project
from codemotion.report.json_output import check_json
from codemotion.report.native import native_line
from codemotion.report.summary import skip_reason
from codemotion.source.diagnostics import printable
from codemotion.source.wording import counted


@click.command("check")
@paths_or_hook
@format_option
@shared_options
def command(paths: tuple[Path, ...], hook: bool, output_format: str, settings: Settings) -> None:
    """Say whether programs and presets are valid, link, and are within the target's limits.

    Exit status 1 means that one is not, or could not be analysed.
    """
    with ProgressDisplay(paths):
        project = load(paths, settings, hook=hook)
        require_compilers(project)
        checked = check_project(project)
    # The other problems are warnings about pairing, which matter only to the optimizer.
    faults = [p for p in project.problems if p.severity == "error" or p.line is not None]
    problems = list(dict.fromkeys([*faults, *(p for each in checked for p in _findings(each))]))
    complain(problems)
    invalid = sum(not file.programs for file in project.files) + project.refused_presets
    counts = {
        "that will not link": sum(not each.links for each in checked),
        "over the target's limits": sum(bool(each.exceeded) for each in checked),
        "that the chip's compiler did not take": sum(bool(each.refused) for each in checked),
        "skipped": sum(bool(each.skipped) for each in checked),
    }
    found = [f"{invalid} not readable"] * bool(invalid)
    found += (f"{counted(count, 'shader')} {what}" for what, count in counts.items() if count)
    if output_format == "json":
        echo(check_json(checked, problems))
    else:
        for each in checked:
            if each.native and not each.refused:
                estimate = f"{each.name}: {each.usage.instructions} instructions by estimate"
                echo(printable(f"{estimate}; on {each.target.chip}, {native_line(each.native)}"))
        verdict = ", ".join(found) or "valid, and within the target's limits"
        files = (
            len({file.path for file in project.files})
            + len(project.presets)
            + project.refused_presets
        )
        echo(f"{counted(files, 'file')} checked: {verdict}.")
    errors = [problem for problem in faults if problem.severity == "error"]
    if any(error.line is None for error in errors):
        finish(Status.FAILED)
    finish(Status.FINDINGS if errors or found else Status.DONE)


def _findings(checked: CheckResult) -> Iterator[Problem]:
    yield from map(Problem.from_diagnostic, (*checked.link_faults, *checked.lost_texels))
    if checked.refused:
        yield Problem("error", checked.refused, checked.name)
    if checked.skipped:
        problem = Problem.from_diagnostic(checked.skipped)
        yield replace(problem, severity="error", message=f"skipped: {skip_reason(problem.message)}")
    for resource in checked.exceeded:
        amount, limit = checked.usage[resource], checked.target.limits[resource]
        message = f"{resource}: {amount}, over the limit of {limit} on target {checked.target.name}"
        yield Problem("error", message, checked.name)
