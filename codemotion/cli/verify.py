"""`codemotion verify`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import click

from codemotion.cli.common import format_option, load, load_preset, shared_options
from codemotion.cli.console import Status, complain, echo, finish
from codemotion.ir.promises import OptionError, Promise
from codemotion.languages import language_of
from codemotion.optimize.mirrored_parameters import conditions_between
from codemotion.optimize.options import Options
from codemotion.optimize.result import Programs
from codemotion.optimize.verification import verify_pair
from codemotion.project import Problem, Settings, ShaderFile
from codemotion.project.config import Configs
from codemotion.project.files import FileName, FileSet
from codemotion.project.presets import is_preset, preset_options
from codemotion.project.writing import Write, write_together
from codemotion.report import mismatch
from codemotion.report.json_output import document
from codemotion.report.listing import pair_name
from codemotion.source import Stage
from codemotion.source.diagnostics import printable
from codemotion.verify import Conditions, Verdict

_STATUSES = {
    Verdict.SAME: Status.DONE,
    Verdict.DIFFERENT: Status.FINDINGS,
    Verdict.INCONCLUSIVE: Status.FAILED,
}


@click.command("verify")
@click.argument(
    "paths",
    metavar="ORIGINAL... REWRITE...",
    nargs=-1,
    required=True,
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
)
@shared_options
@click.option(
    "--mirror",
    "mirrors",
    metavar="FROM[=TO]",
    multiple=True,
    help="The rewrite's host uploads this fragment parameter to this vertex slot too, as in "
    "'program.local[0]=program.env[4]' or 'program.local[0..7]'.",
)
@click.option("--driver", is_flag=True, help="Draw with the OpenGL driver, not the interpreter.")
@click.option(
    "--image",
    type=click.Path(dir_okay=False, path_type=Path),
    default="codemotion-difference.png",
    show_default=True,
    help="Where to write the picture of a mismatch.",
)
@format_option
def command(
    paths: tuple[Path, ...],
    settings: Settings,
    mirrors: tuple[str, ...],
    driver: bool,
    image: Path,
    output_format: str,
) -> None:
    """Check that two pairs, or two .glslp presets, draw the same picture.

    Each pair is two files, or one that holds both programs. A rewrite with no vertex program keeps
    the original's. Exit status: 0 same, 1 different, 2 could not tell.
    """
    if image.suffix.lower() != ".png":
        raise click.BadParameter("the name must end in .png", param_hint="--image")
    if any(map(is_preset, paths)):
        if len(paths) != 2 or not all(map(is_preset, paths)) or mirrors:
            raise click.UsageError("give two presets, and no --mirror")
        _verify_presets(paths, settings, image, output_format)
    original, rewritten, options = _read(paths, settings)
    conditions = conditions_between(original, rewritten, options, mirrors)
    if driver:
        finding = _on_driver(original, rewritten, conditions)
    else:
        finding = mismatch.from_comparison(verify_pair(original, rewritten, conditions))
    finding = mismatch.narrowed(finding, (*original, *rewritten))
    names = {"original": pair_name(original), "rewrite": pair_name(rewritten)}
    if output_format == "text":
        echo(f"{names['original']} against {names['rewrite']}")
        if promises := [each for each in Promise if each in options.assumptions]:
            echo(f"assuming {', '.join(promises)}")
        echo("\n".join(mismatch.describe(finding)))
    written = _write_image(finding, image)
    if output_format == "json":
        echo(document(**names, **mismatch.report_fields(finding), image=written and str(written)))
    elif written:
        echo(f"\nWrote both pictures and their difference to {printable(str(written))}")
    complain(Problem("note", note) for note in _notes(original, rewritten, options, finding))
    finish(_STATUSES[finding.verdict])


def _verify_presets(
    paths: Sequence[Path], settings: Settings, image: Path, output_format: str
) -> NoReturn:
    from codemotion import gl
    from codemotion.passes.comparing import compare_shaders
    from codemotion.passes.trials import compare_pictures

    first, second = map(load_preset, paths)
    shaders = compare_shaders(first.graph, second.graph, preset_options(paths[0], settings))
    with gl.Driver() as driver:
        pictures = compare_pictures(driver, first.graph, second.graph)
    finding = mismatch.from_graphs(shaders, pictures, driver.name)
    names = {"original": str(first.path), "rewrite": str(second.path)}
    passes = {name: mismatch.from_comparison(each) for name, each in (shaders or {}).items()}
    written = _write_image(finding, image)
    if output_format == "json":
        records = [{"name": name, **mismatch.report_fields(each)} for name, each in passes.items()]
        fields = mismatch.report_fields(finding)
        echo(document(**names, **fields, image=written and str(written), passes=records))
    else:
        echo(printable(f"{names['original']} against {names['rewrite']}"))
        for name, each in passes.items():
            outcome = (
                each.proof.kind if each.proof and each.verdict is Verdict.SAME else each.verdict
            )
            echo(printable(f"{name} {first.graph[name].fragment.name}: {outcome}"))
        echo("\n".join(mismatch.describe(finding)))
        if written:
            echo(f"\nWrote both pictures and their difference to {printable(str(written))}")
    finish(_STATUSES[finding.verdict])


def _read(paths: Sequence[Path], settings: Settings) -> tuple[Programs, Programs, Options]:
    """The original, the rewrite, and the options that hold for the original."""
    # A rewrite is compiled as its original is, wherever it was saved.
    configs = Configs(settings.config)
    file_set = FileSet(configs, settings.over(configs.of(paths[0].parent).settings))
    file_set.read_code([FileName(path, path) for path in paths], ())
    files = [
        file
        for path in paths
        for file in (
            file_set.at(path) if file_set.is_code(path) else [file_set.add(FileName(path, path))]
        )
    ]
    if file_set.problems:
        complain(file_set.problems)
        finish(Status.FAILED)
    # The earliest split gives a vertex program between two fragment programs to the second.
    for split in range(1, len(files)):
        if (first := _pair(files[:split])) and (second := _pair(files[split:])):
            if len({language_of(program).name for program in (*first, *second) if program}) > 1:
                raise OptionError("the programs to compare must all be in one language")
            second = second._replace(vertex=second.vertex or first.vertex)
            return (
                first,
                second,
                _options(first, list(dict.fromkeys(f.path for f in files[:split])), settings),
            )
    found = ", ".join(
        f"{file.label(None)} ({' and '.join(each.stage for each in file.programs)})"
        for file in files
    )
    raise OptionError(
        "expected two pairs, each with one fragment program and at most one vertex program, "
        f"but found {found}"
    )


def _pair(files: Sequence[ShaderFile]) -> Programs | None:
    vertices, fragments = (
        [program for file in dict.fromkeys(files) for program in file.of_stage(stage)]
        for stage in (Stage.VERTEX, Stage.FRAGMENT)
    )
    if len(fragments) != 1 or len(vertices) > 1:
        return None
    return Programs(vertices[0] if vertices else None, fragments[0])


def _options(original: Programs, paths: Sequence[Path], settings: Settings) -> Options:
    """As `optimize` would find them for the original, a codemotion.toml's included."""
    for pair in load(paths, settings).pairs:
        if pair_name(pair.programs) == pair_name(original):
            return pair.options
    return settings.options()


def _on_driver(
    original: Programs, rewritten: Programs, conditions: Conditions
) -> mismatch.ComparisonReport:
    from codemotion import gl

    with gl.Driver() as driver:
        difference = gl.compare_builds(driver, original, rewritten, conditions)
    if difference.verdict is Verdict.DIFFERENT:
        return mismatch.from_driver(difference, conditions, driver.name)
    comparison = verify_pair(original, rewritten, conditions, difference.as_comparison())
    return mismatch.from_comparison(comparison, driver.name)


def _write_image(finding: mismatch.ComparisonReport, path: Path) -> Path | None:
    """The verdict stands even if its picture cannot be kept."""
    if not finding.images:
        return None
    try:
        write_together([Write(path, mismatch.side_by_side_png(finding.images()))])
    except OSError as error:
        complain([Problem("warning", f"not written: {error.strerror}", str(path))])
        return None
    return path


def _notes(
    original: Programs, rewritten: Programs, options: Options, finding: mismatch.ComparisonReport
) -> list[str]:
    notes, given = [], options.assumptions
    if rewritten.vertex and not original.vertex and Promise.NEW_VERTEX_PROGRAM not in given:
        notes.append("only the rewrite has a vertex program, so the host must start to bind it")
    if finding.verdict is Verdict.DIFFERENT:
        if Promise.MIRRORED_PARAMETERS in given and not finding.evidence.get("uploads"):
            notes.append("no parameter was mirrored; name each with --mirror FROM=TO")
        if "vertex_before" in finding.evidence and Promise.EXCLUSIVE_PAIR not in given:
            notes.append(
                "vertex outputs must keep their values, unless you --assume exclusive-pair"
            )
    return notes
