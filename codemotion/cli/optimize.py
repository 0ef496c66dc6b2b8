"""`codemotion optimize`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from codemotion.cli.common import (
    LONE_VERTEX,
    format_option,
    load,
    paths_or_hook,
    require_compilers,
    shared_options,
)
from codemotion.cli.console import Status, complain, echo, finish, use_color
from codemotion.cli.progress import ProgressDisplay
from codemotion.ir.promises import OptionError
from codemotion.passes import PassGraph, Preset
from codemotion.project import STANDARD_INPUT, Problem, Project, Settings
from codemotion.project.changes import (
    Batch,
    Change,
    batches,
    included_copies,
    refuse_collisions,
    writes,
)
from codemotion.project.host_trials import host_trials
from codemotion.project.outcomes import PairOutcomes
from codemotion.project.preset_changes import preset_batches, rewritten_graphs
from codemotion.project.running import FinishedJob, run_here, run_in_parallel
from codemotion.project.workers import available_cores
from codemotion.project.writing import Write, write_together
from codemotion.report.prospects import prospects
from codemotion.report.summary import summary
from codemotion.source.diagnostics import printable
from codemotion.source.wording import counted

_DIFF_COLORS = {"+": "green", "-": "red", "@": "cyan"}

_AFTER_RESTRUCTURING = "these counts leave out what baking and added passes saved"


@dataclass(frozen=True)
class _Mode:
    """Where the rewritten text goes."""

    output: Path | None
    in_place: bool
    diff: bool
    check: bool
    is_json: bool
    reads_stdin: bool

    def __post_init__(self) -> None:
        if self.output and self.in_place:
            raise click.UsageError("give either -o or --in-place")
        if (self.output or self.in_place) and (self.check or self.diff):
            raise click.UsageError("--check and --diff write nothing: drop -o and --in-place")
        if self.in_place and self.reads_stdin:
            raise click.UsageError("standard input cannot be rewritten in place")
        if self.is_json and (self.diff or self.to_stdout):
            raise click.UsageError("--format json needs standard output to itself")

    @property
    def to_stdout(self) -> bool:
        if self.output:
            return self.output == STANDARD_INPUT
        return self.reads_stdin and not (self.diff or self.check or self.is_json)

    @property
    def folder(self) -> Path | None:
        return None if self.to_stdout else self.output

    @property
    def writes_files(self) -> bool:
        return self.in_place or self.folder is not None


@click.command("optimize")
@paths_or_hook
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(file_okay=False, allow_dash=True, path_type=Path),
    help="Write every input here under its own name; '-' prints a single file.",
)
@click.option("-i", "--in-place", is_flag=True, help="Rewrite the files that gain.")
@click.option("--diff", is_flag=True, help="Print the changes, and write nothing.")
@click.option("--check", is_flag=True, help="Exit with 1 if a file would change; write nothing.")
@format_option
@click.option(
    "--report",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a self-contained HTML page of the results.",
)
@click.option("--formulas", is_flag=True, help="Print what the host must precompute, as C.")
@click.option("--measure", is_flag=True, help="Time the plans on this driver; keep the fastest.")
@click.option(
    "-j", "--jobs", type=click.IntRange(1), metavar="N", help="Processes; by default one a core."
)
@shared_options
def command(
    paths: tuple[Path, ...],
    hook: bool,
    output: Path | None,
    in_place: bool,
    diff: bool,
    check: bool,
    output_format: str,
    report: Path | None,
    formulas: bool,
    measure: bool,
    jobs: int | None,
    settings: Settings,
) -> None:
    """Move work from fragment programs to their vertex programs.

    PATH is a folder, a file, a .glslp preset, or '-' for standard input. Two shaders are a pair,
    whatever their names. With no output option, the summary only says what would be gained.
    --hook implies --check, unless -o or --in-place is given.
    """
    check = check or (hook and not (output or in_place))
    mode = _Mode(output, in_place, diff, check, output_format == "json", STANDARD_INPUT in paths)
    with ProgressDisplay(paths) as progress:
        project = load(
            paths,
            settings,
            output=mode.folder,
            hook=hook,
            in_place=not output,
            is_lazy=True,
            counting=progress.counting,
            workers=jobs or available_cores(),
        )
        complain(project.problems)
        require_compilers(project)
        if project.files and not (project.jobs or project.withheld):
            complain([Problem("note", LONE_VERTEX, project.files[0].source.name)])
        workers = 1 if report else jobs  # a page needs the parsed programs
        finished = _run(project, workers, measure, progress)
    outcomes = {
        pair: outcome
        for each in finished
        for pair, outcome in zip(each.job.pairs, each.outcomes, strict=False)
    }
    problems = [each.failure for each in finished if each.failure]
    warnings = dict.fromkeys(each for outcome in outcomes.values() for each in outcome.warnings)
    problems += map(Problem.from_diagnostic, warnings)
    planned = batches(project, outcomes, problems)
    complain(problems)

    planned += included_copies(project, planned) if mode.folder else []
    graphs = rewritten_graphs(project, planned)
    planned += [] if mode.to_stdout else preset_batches(project, graphs, planned, mode.folder)
    refuse_collisions(project, planned, mode.folder, report)
    if report and outcomes:
        _write_report(report, finished, zip(project.presets, graphs, strict=True))
    if mode.writes_files:
        planned = list(_write(planned, mode.folder, problems))
    kept = {pair for batch in planned for pair in batch.pairs}
    outcomes = {pair: outcome for pair, outcome in outcomes.items() if pair in kept}
    changes = [change for batch in planned for change in batch.changes]
    problems[:0] = project.problems
    errors = sum(problem.severity == "error" for problem in problems)

    if mode.to_stdout and not errors:
        _print_file(changes)
    if mode.diff:
        _print_diff(changes)
    if mode.is_json:
        from codemotion.report.json_output import optimize_json

        echo(optimize_json(outcomes, changes, problems, mode.folder, mode.writes_files))
    elif changes:
        advice = (
            [] if mode.check or measure else list(prospects(outcomes, list(host_trials(finished))))
        )
        steps = zip(project.presets, project.graphs, strict=True)
        if any(graph.passes != preset.graph.passes for preset, graph in steps):
            advice.insert(0, _AFTER_RESTRUCTURING)
        _print_summary(outcomes, changes, errors, mode, formulas, advice)
    if errors:
        finish(Status.FAILED)
    finish(Status.FINDINGS if check and any(each.is_needed for each in changes) else Status.DONE)


def _run(
    project: Project, workers: int | None, measure: bool, progress: ProgressDisplay
) -> list[FinishedJob]:
    if measure:
        from codemotion.optimize.fastest import fastest

        running = run_here(project.jobs, fastest)  # other processes would disturb the timing
    else:
        running = run_in_parallel(project.jobs, workers or available_cores())
    finished = {each.job: each for each in progress.counting(running, len(project.jobs), "job")}
    return [finished[job] for job in project.jobs]


def _write(planned: list[Batch], folder: Path | None, problems: list[Problem]) -> Iterator[Batch]:
    """Yields the batches that were written, and adds a problem for each of the others."""
    for batch in planned:
        try:
            write_together(writes(batch, folder))
        except OSError as error:
            problems.append(Problem.of(error))
            complain(problems[-1:])
        else:
            yield batch


def _write_report(
    path: Path, finished: Sequence[FinishedJob], presets: Iterable[tuple[Preset, PassGraph]]
) -> None:
    from codemotion.report.html import page
    from codemotion.report.renders import PresetRewrite

    rewrites = [PresetRewrite(str(preset.path), preset.graph, graph) for preset, graph in presets]
    text = page([result for each in finished for result in each.results], rewrites)
    write_together([Write(path, text.encode("utf-8", "replace"))])


def _print_file(changes: Sequence[Change]) -> None:
    if len(changes) != 1:
        raise OptionError(
            f"standard output takes one file, but there are {len(changes)}: use -o DIR or --diff"
        )
    sys.stdout.buffer.write(changes[0].new)
    sys.stdout.buffer.flush()


def _print_diff(changes: Sequence[Change]) -> None:
    from codemotion.report.diff import unified_diff

    for line in (line for change in changes for line in unified_diff(change)):
        if sys.stdout.isatty():
            text = printable(line.decode("utf-8", "surrogateescape").rstrip("\r\n"))
            echo(click.style(text, fg=_DIFF_COLORS.get(text[:1])) if use_color() else text)
        else:
            sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


def _print_summary(
    outcomes: PairOutcomes,
    changes: Sequence[Change],
    errors: int,
    mode: _Mode,
    formulas: bool,
    advice: list[str],
) -> None:
    needed = sum(change.is_needed for change in changes)
    if mode.folder:
        ending = f"Wrote {counted(len(changes), 'file')} to {mode.folder}, {needed} changed."
    elif not needed:
        ending = "Nothing to do."
    elif mode.in_place or mode.to_stdout:
        ending = f"Rewrote {counted(needed, 'file')}."
    else:
        ending = f"{counted(needed, 'file')} would change. To write, add -o DIR or --in-place."
    if errors:
        ending += f" Left out what goes with {counted(errors, 'error')}."
    lines = [
        *summary(outcomes, mode.folder, formulas),
        *advice,
        *[""] * bool(advice),
        printable(ending),
    ]
    echo("\n".join(lines), err=mode.diff or mode.to_stdout)
