"""`codemotion explain`."""

from functools import partial
from itertools import chain
from pathlib import Path

import click

from codemotion.cli.common import (
    format_option,
    load_pairs,
    paths_argument,
    require_compilers,
    shared_options,
)
from codemotion.cli.console import Status, complain, echo, finish
from codemotion.cli.progress import ProgressDisplay
from codemotion.ir.promises import OptionError
from codemotion.optimize.dump import Dump
from codemotion.optimize.promise_gains import Explainer
from codemotion.optimize.steps import optimize_pairs
from codemotion.passes.texels.prospects import pass_prospects
from codemotion.project import Problem, Settings
from codemotion.report.explanation import explanation
from codemotion.report.json_output import document, explanation_fields, problem_fields
from codemotion.source import ShaderError
from codemotion.source.diagnostics import printable


@click.command("explain")
@paths_argument
@shared_options
@click.option(
    "--brief", is_flag=True, help="Do not try the promises, which takes most of the time."
)
@click.option(
    "--dump", is_flag=True, help="Also print each step of the optimizer, on standard error."
)
@format_option
def command(
    paths: tuple[Path, ...], settings: Settings, brief: bool, dump: bool, output_format: str
) -> None:
    """Show what moved, what stayed and why.

    Lists each fragment program line by line, then what each promise would add and the use of the
    target's limits. Nothing is written.
    """
    click.get_current_context().with_resource(ProgressDisplay(paths))
    project = load_pairs(paths, settings)
    require_compilers(project)
    problems = list(project.problems)
    records: list[dict[str, object]] = []
    separator: list[str] = []
    for job in project.jobs:
        try:
            if dump:
                optimize_pairs(
                    job.programs, job.options, Dump(lambda line: echo(printable(line), err=True))
                )
            explainer = Explainer(job.programs, job.options)
        except (ShaderError, OptionError) as error:
            problems.append(Problem.of(error, job.pairs[0].fragment.label))
            complain(problems[-1:])
            continue
        for index, (pair, result) in enumerate(zip(job.pairs, explainer.results, strict=True)):
            warnings = [Problem.from_diagnostic(each) for each in result.warnings]
            complain(warnings)
            problems += warnings
            find_prospects = (lambda: None) if brief else partial(explainer.prospects, index)
            earlier = [] if brief else pass_prospects(result.original, job.options)
            if output_format == "json":
                names = {"vertex": pair.vertex_name, "fragment": pair.fragment.label}
                passes = {"earlier_passes": None if brief else [n._asdict() for n in earlier]}
                records.append(names | explanation_fields(result, find_prospects()) | passes)
            else:
                for line in chain(
                    separator, explanation(pair.name, result, find_prospects, earlier)
                ):
                    echo(line)
                separator = [""]
    if output_format == "json":
        echo(document(pairs=records, problems=problem_fields(problems)))
    finish(Status.FAILED if any(each.severity == "error" for each in problems) else Status.DONE)
