"""`codemotion view`."""

import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click
import numpy as np

from codemotion.cli.common import (
    load_pairs,
    load_preset,
    named_numbers,
    paths_argument,
    shared_options,
    width_and_height,
)
from codemotion.cli.console import Status, complain, echo, finish
from codemotion.ir.promises import OptionError
from codemotion.optimize.steps import optimize_pairs
from codemotion.project import Job, Problem, Project, ProjectPair, Settings
from codemotion.project.presets import is_preset, preset_options
from codemotion.source import ShaderError
from codemotion.source.diagnostics import printable

if TYPE_CHECKING:
    from codemotion.gl.viewer import FrameTimes

_LARGEST_SIDE = 2048  # pixels; a larger image is scaled down
_LARGEST_SCALE, _PANE = 4, 900  # a preset is drawn at the largest whole scale that fits a pane


@click.command("view")
@paths_argument
@shared_options
@click.option(
    "--image",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The texture to draw from, in place of the test pattern.",
)
@click.option("--frames", type=click.IntRange(min=1), help="Close after this many frames.")
@click.option("--size", metavar="WxH", callback=width_and_height, help="A preset's output.")
@click.option(
    "--set",
    "values",
    metavar="NAME=X",
    multiple=True,
    callback=named_numbers,
    help="The value that a preset's parameter starts with.",
)
def command(
    paths: tuple[Path, ...],
    settings: Settings,
    image: Path | None,
    frames: int | None,
    size: tuple[int, int] | None,
    values: dict[str, tuple[float, ...]],
) -> None:
    """Draw the original and the rewrite in a window.

    Shows one pair or preset, with live frame times. The arrow keys choose and change a preset's
    parameters. Esc or Q closes the window.
    """
    from codemotion.gl import TRANSLATED, Driver, drawables, is_translated, viewer
    from codemotion.gl.preview import sample_image

    if any(map(is_preset, paths)):
        if paths[1:]:
            raise OptionError("view shows one preset, and nothing with it")
        pixels = _read_image(image) if image else sample_image()
        _view_preset(paths[0], settings, pixels, size, values, frames)
        return
    if size or values:
        raise OptionError("--size and --set are for presets")
    project = load_pairs(paths, settings)
    job, pair = _only_pair(project, paths)
    pixels = _read_image(image) if image else sample_image()
    _require_display()
    result = optimize_pairs(job.programs, job.options)[job.pairs.index(pair)]
    complain(map(Problem.from_diagnostic, result.warnings))
    if not result.changed:
        complain([Problem("note", "nothing to gain, so both sides are the original", pair.name)])
    route = f", {TRANSLATED}" if is_translated(result.original) else ""
    with Driver("glfw") as driver:
        pairs = next(drawables(driver, result.original, result.rewritten))
        title = printable(f"codemotion: {pair.name}{route}")
        times = viewer.show(driver, pairs, result.conditions, pixels, title=title, frames=frames)
    _print_times(times, driver.name + route)
    finish(Status.FAILED if project.failed else Status.DONE)


def _view_preset(
    path: Path,
    settings: Settings,
    pixels: np.typing.NDArray[np.float32],
    size: tuple[int, int] | None,
    values: dict[str, tuple[float, ...]],
    frames: int | None,
) -> None:
    from codemotion.gl import Driver
    from codemotion.passes.drawing import viewer
    from codemotion.passes.optimizing import optimize_passes

    graph, options = load_preset(path).graph.with_values(values), preset_options(path, settings)
    _require_display()
    try:
        optimized = optimize_passes(graph, options, settings.restructuring).graph
    except ShaderError as error:  # the driver may well take it, and says so if it does not
        complain([Problem.from_diagnostic(replace(error.diagnostic, severity="warning"))])
        optimized = graph
    if optimized.passes == graph.passes:
        complain([Problem("note", "nothing to gain, so both sides are the original", str(path))])
    rows, columns = pixels.shape[:2]
    scale = min(max(1, _PANE // max(rows, columns)), _LARGEST_SCALE)
    size = size or (scale * columns, scale * rows)
    menu, title = viewer.ParameterMenu(optimized), printable(f"codemotion: {path}")
    with Driver("glfw") as driver:
        sides = graph, optimized
        times = viewer.show(driver, sides, pixels, size, menu, title=title, frames=frames)
    _print_times(times, driver.name)
    if menu.changed:
        last = {name: numbers[0] for name, numbers in values.items()} | menu.changed
        flags = (("--set", f"{name}={number:g}") for name, number in last.items())
        echo(f"to draw it so again: {' '.join(map(shlex.join, flags))}")


def _print_times(times: "FrameTimes", driver: str) -> None:
    echo(
        f"original {1000 * times.original:.3f} ms, optimized {1000 * times.optimized:.3f} ms: "
        f"{times.ratio:.2f} of the time, on {driver}"
    )


def _require_display() -> None:
    has_own_windows = sys.platform in ("win32", "darwin")
    if not (has_own_windows or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise OptionError(
            "view needs a display, but neither DISPLAY nor WAYLAND_DISPLAY is set; "
            "'optimize --report FILE' draws the same pictures without one"
        )


def _only_pair(project: Project, paths: tuple[Path, ...]) -> tuple[Job, ProjectPair]:
    """A codemotion.toml may bring in pairs that share a program with the one that was named."""
    every = [(job, pair) for job in project.jobs for pair in job.pairs]
    named = [(job, pair) for job, pair in every if pair.fragment.file.path in paths] or every
    if named[1:]:
        examples = ", ".join(pair.name for _, pair in named[:3]) + ", ..." * (len(named) > 3)
        raise OptionError(f"view shows one pair, but there are {len(named)}: {examples}")
    return named[0]


def _read_image(path: Path) -> np.typing.NDArray[np.float32]:
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as image:
            image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
            pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise OptionError(f"cannot read the image {path}: {error}") from None
    return np.asarray(pixels / 255, np.float32)
