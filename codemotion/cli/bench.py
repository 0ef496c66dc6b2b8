"""`codemotion bench`: optimizes, then times each rewrite beside its original."""

from importlib import import_module
from pathlib import Path

import click

from codemotion import gl
from codemotion.cli.common import format_option, load_pairs, paths_argument, shared_options
from codemotion.cli.console import Status, complain, echo, finish
from codemotion.cli.progress import ProgressDisplay
from codemotion.gl.timing import FEWEST_ROUNDS
from codemotion.optimize import timing
from codemotion.optimize.steps import optimize_pairs
from codemotion.project import Problem, Project, Settings
from codemotion.report import chart, timings
from codemotion.source import ShaderError

_LARGEST_SIZE = 4096
_MOST_ROUNDS = 1000


def _chart_path(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    """Refuses now what would otherwise fail after minutes of timing."""
    if path is None:
        return None
    if _chart_format(path) not in chart.FORMATS:
        endings = ", ".join(f".{each}" for each in chart.FORMATS)
        raise click.BadParameter(f"the name must end in one of {endings}")
    if not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder '{path.parent}'")
    try:
        import_module("matplotlib")
    except ImportError as error:
        advice = "in a clone, run: pip install '.[chart]'"
        raise click.BadParameter(f"cannot import matplotlib ({error}); {advice}") from None
    return path


def _chart_format(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


@click.command("bench", short_help="Time rewrites against their originals on this driver.")
@paths_argument
@shared_options
@format_option
@click.option(
    "--size",
    type=click.IntRange(1, _LARGEST_SIZE),
    default=timing.SIZE,
    show_default=True,
    help="Pixels a side in each draw.",
)
@click.option(
    "--rounds",
    type=click.IntRange(FEWEST_ROUNDS, _MOST_ROUNDS),
    default=timing.ROUNDS,
    show_default=True,
    help="More rounds narrow the interval.",
)
@click.option(
    "--chart",
    "chart_path",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_chart_path,
    help=f"Also draw the ratios into this file: {', '.join(chart.FORMATS)}.",
)
def command(
    paths: tuple[Path, ...],
    settings: Settings,
    output_format: str,
    size: int,
    rounds: int,
    chart_path: Path | None,
) -> None:
    """Optimize the pairs in files or folders, and time each rewrite against its original.

    No shader is written. The exit status is 1 if a rewrite draws a different picture on this
    driver. With Mesa, GALLIUM_DRIVER picks the driver.
    """
    with ProgressDisplay(paths):
        project = load_pairs(paths, settings)
        with gl.Driver() as driver:
            measured, all_loaded = _measure(driver, project, size, rounds)
    written = timings.as_json if output_format == "json" else timings.as_text
    echo(written(measured, driver.name, size, rounds))
    if chart_path:
        route = f", NV and Direct3D {gl.TRANSLATED}" * any(m.is_translated for m in measured)
        panels = {driver.name + route: {"optimized": {each.name: each.timing for each in measured}}}
        chart_path.write_bytes(chart.draw_chart(panels, _chart_format(chart_path)))
    if project.failed or not all_loaded:
        finish(Status.FAILED)
    differs = any(m.difference and m.difference.verdict is gl.Verdict.DIFFERENT for m in measured)
    finish(Status.FINDINGS if differs else Status.DONE)


def _measure(
    driver: gl.Driver, project: Project, size: int, rounds: int
) -> tuple[list[timing.Measurement], bool]:
    """A pair that the driver refuses is reported, and the others are still measured."""
    measured, all_loaded = [], True
    for job in project.jobs:
        for pair, result in zip(job.pairs, optimize_pairs(job.programs, job.options), strict=True):
            complain(map(Problem.from_diagnostic, result.warnings))
            try:
                measured.append(timing.measure(driver, pair.name, result, size=size, rounds=rounds))
            except ShaderError as error:
                complain([Problem.of(error)])
                all_loaded = False
    return measured, all_loaded
