"""`codemotion bench`: times shaders, chains and presets, and their rewrites."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import click

from codemotion import gl
from codemotion.cli.bench_inputs import input_options
from codemotion.cli.common import (
    format_option,
    load_pairs,
    load_preset,
    paths_argument,
    shared_options,
)
from codemotion.cli.console import Status, complain, echo, finish
from codemotion.cli.progress import ProgressDisplay
from codemotion.gl.pair_workloads import DEFAULT_SIZE
from codemotion.gl.timing import FEWEST_ROUNDS
from codemotion.gl.workloads import GivenInputs
from codemotion.ir.promises import OptionError
from codemotion.optimize.steps import optimize_pairs
from codemotion.optimize.timing import ROUNDS, Measurement, measure
from codemotion.passes import PassGraph
from codemotion.passes.optimizing import optimize_passes
from codemotion.passes.trials import compare_pictures
from codemotion.project import Problem, Project, Settings
from codemotion.project.changes import batches
from codemotion.project.outcomes import PairOutcome
from codemotion.project.preset_changes import rewritten_graphs
from codemotion.project.presets import is_preset
from codemotion.project.subjects import chain_of, lone_pairs, subjects_of
from codemotion.project.timing import Subject, TimedRun, check_names, time_subjects, with_inputs
from codemotion.report import chart, timings
from codemotion.source import ShaderError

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


@click.command("bench", short_help="Time shaders, presets and their rewrites on this driver.")
@paths_argument
@click.option("--alone", is_flag=True, help="Time the shaders as they are, with no rewrite.")
@click.option(
    "--against",
    metavar="PATH",
    multiple=True,
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Compare with this shader or preset, not with a rewrite. Repeat it for each file.",
)
@click.option("--chain", is_flag=True, help="The GLSL files are passes, each reading the last.")
@input_options
@shared_options
@format_option
@click.option(
    "--rounds",
    type=click.IntRange(FEWEST_ROUNDS, _MOST_ROUNDS),
    default=ROUNDS,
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
    alone: bool,
    against: tuple[Path, ...],
    chain: bool,
    given: GivenInputs,
    settings: Settings,
    output_format: str,
    rounds: int,
    chart_path: Path | None,
) -> None:
    """Time pairs and .glslp presets pass by pass, each beside its rewrite.

    No shader is written. The exit status is 1 if a rewrite draws a different picture on this
    driver. With Mesa, GALLIUM_DRIVER picks the driver.

    \b
      codemotion bench blur.glsl --size 1920x1080 --texture photo.png --set sigma=2
      codemotion bench crt.glslp --against crt-fast.glslp
    """
    if alone and (against or chart_path):
        raise click.UsageError("--alone gives no ratio: drop it, or --against and --chart")
    steps = settings.restructuring
    if steps.bake_parameters and (baked := given.values.keys() - set(steps.keep_parameters)):
        raise click.UsageError(f"a baked value cannot be set: add --keep-parameter {min(baked)}")
    with ProgressDisplay(paths) as progress:
        sides = [
            _load(each, chain, alone or bool(against), settings)
            for each in (paths, against)
            if each
        ]
        subjects = [subject for _, found in sides for subject in found]
        for files, (_, found) in zip((paths, against), sides, strict=True) if against else ():
            if len(found) != 1:
                names = ", ".join(map(str, files))
                raise OptionError(
                    f"--against takes one pair or preset a side, but found {len(found)} in {names}"
                )
        check_names(subjects, given)
        with gl.Driver() as driver:
            timer, (project, _) = _Timer(driver, given, rounds), sides[0]
            if against:
                timer.runs.append(time_subjects(driver, subjects[::-1], given, rounds))
            elif alone:
                for subject in progress.counting(subjects, len(subjects), "shader"):
                    with timer.reporting(subject.name):
                        timer.runs.append(time_subjects(driver, [subject], given, rounds))
            elif project:
                timer.time_project(project, progress)
            else:
                timer.time_chain(subjects[0], settings)
    if timer.has_failed and not (timer.pairs or timer.runs) and output_format == "text":
        finish(Status.FAILED)
    bench = timings.Bench(driver.name, given.size or DEFAULT_SIZE, rounds, timer.pairs, timer.runs)
    echo(timings.as_json(bench) if output_format == "json" else timings.as_text(bench))
    if chart_path:
        _write_chart(bench, chart_path)
    if timer.has_failed or any(each and each.failed for each, _ in sides):
        finish(Status.FAILED)
    finish(Status.FINDINGS if bench.differs else Status.DONE)


def _load(
    paths: Sequence[Path], is_chain: bool, is_kept: bool, settings: Settings
) -> tuple[Project | None, list[Subject]]:
    if is_chain:
        return None, [chain_of(paths)]
    if is_kept and all(map(is_preset, paths)):  # only the driver need read their shaders
        return None, [Subject(str(path), load_preset(path).graph) for path in paths]
    project = load_pairs(paths, settings)
    return project, subjects_of(project)


class _Timer:
    def __init__(self, driver: gl.Driver, given: GivenInputs, rounds: int) -> None:
        self._driver, self._given, self._rounds = driver, given, rounds
        self.pairs: list[Measurement] = []
        self.runs: list[TimedRun] = []
        self.has_failed = False

    @contextmanager
    def reporting(self, name: str) -> Iterator[None]:
        """What the driver refuses is reported, and the others are still measured."""
        try:
            yield
        except (ShaderError, OptionError) as error:
            complain([Problem.of(error, name)])
            self.has_failed = True

    def time_project(self, project: Project, progress: ProgressDisplay) -> None:
        outcomes, lone = {}, set(lone_pairs(project))
        for job in progress.counting(project.jobs, len(project.jobs), "job"):
            for pair, result in zip(
                job.pairs, optimize_pairs(job.programs, job.options), strict=True
            ):
                complain(map(Problem.from_diagnostic, result.warnings))
                outcomes[pair] = PairOutcome.of(result)
                if pair in lone:
                    with self.reporting(pair.name):
                        self.pairs.append(
                            measure(
                                self._driver,
                                pair.name,
                                result,
                                rounds=self._rounds,
                                given=self._given,
                            )
                        )
        graphs = rewritten_graphs(project, batches(project, outcomes))
        presets = zip(project.presets, graphs, strict=True)
        for preset, graph in progress.counting(presets, len(graphs), "preset"):
            with self.reporting(str(preset.path)):
                self._time_rewrite(str(preset.path), preset.graph, graph)

    def time_chain(self, chain: Subject, settings: Settings) -> None:
        graph = chain.shaders
        assert isinstance(graph, PassGraph)
        options = (settings.for_presets() if graph.host else settings).options()
        rewritten = optimize_passes(graph, options, settings.restructuring).graph
        self._time_rewrite(chain.name, graph, rewritten)

    def _time_rewrite(self, name: str, original: PassGraph, rewritten: PassGraph) -> None:
        is_changed = original.passes != rewritten.passes
        subjects = [Subject(name, original), *[Subject("optimized", rewritten)] * is_changed]
        run = time_subjects(self._driver, subjects, self._given, self._rounds)
        graphs = (with_inputs(each, self._given) for each in (original, rewritten))
        picture = compare_pictures(self._driver, *graphs) if is_changed else None
        self.runs.append(replace(run, is_rewrite=True, picture=picture))


def _write_chart(bench: timings.Bench, path: Path) -> None:
    rows = {each.name: each.timing if each.difference else None for each in bench.pairs}
    for run in bench.runs:
        rows[run.name] = run.timings[1] if run.timings[1:] else None
    route = f", NV and Direct3D {gl.TRANSLATED}" * any(each.is_translated for each in bench.pairs)
    panels = {bench.driver + route: {"optimized": rows}}
    path.write_bytes(chart.draw_chart(panels, _chart_format(path)))
