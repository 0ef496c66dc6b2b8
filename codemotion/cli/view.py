"""`codemotion view`."""

import os
import sys
from pathlib import Path

import click
import numpy as np

from codemotion.cli.common import load_pairs, paths_argument, shared_options
from codemotion.cli.console import Status, complain, echo, finish
from codemotion.ir.promises import OptionError
from codemotion.optimize.steps import optimize_pairs
from codemotion.project import Job, Problem, Project, ProjectPair, Settings
from codemotion.source.diagnostics import printable

_LARGEST_SIDE = 2048  # pixels; a larger image is scaled down


@click.command("view")
@paths_argument
@shared_options
@click.option(
    "--image",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The texture to draw from, in place of the test pattern.",
)
@click.option("--frames", type=click.IntRange(min=1), help="Close after this many frames.")
def command(
    paths: tuple[Path, ...], settings: Settings, image: Path | None, frames: int | None
) -> None:
    """Draw the original and the rewrite in a window.

    Shows one pair, with live frame times. Esc or Q closes the window.
    """
    from codemotion.gl import TRANSLATED, Driver, drawables, is_translated, viewer
    from codemotion.gl.preview import sample_image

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
    echo(
        f"original {1000 * times.original:.3f} ms, optimized {1000 * times.optimized:.3f} ms: "
        f"{times.ratio:.2f} of the time, on {driver.name}{route}"
    )
    finish(Status.FAILED if project.failed else Status.DONE)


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
