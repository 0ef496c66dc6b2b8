"""`codemotion run`."""

import ast
import inspect
import io
import re
import warnings
from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from operator import or_
from pathlib import Path
from typing import Any

import click
import numpy as np
from click.core import ParameterSource

from codemotion.cli.common import load_preset, named_numbers, width_and_height
from codemotion.cli.console import complain
from codemotion.languages import read_all
from codemotion.passes import render
from codemotion.pipeline import Device, Filter, PipelineError, filters, shader_pair
from codemotion.pipeline.arrays import checked, result_dtype
from codemotion.pipeline.backends import NAMES
from codemotion.pipeline.geometry import BOUNDARIES
from codemotion.project import Problem
from codemotion.project.presets import is_preset
from codemotion.project.writing import Write, write_together
from codemotion.source import Source, Stage

# Their weights need not sum to one, so they would make an opaque picture invisible.
_KEEP_ALPHA = {"convolve", "correlate", "laplace", "sobel"}
_FOR_PRESETS = {"size", "frames"}


@click.command("run")
@click.argument("words", metavar="FILTER...", nargs=-1, required=True)
@click.argument("source", metavar="INPUT", type=click.Path(True, dir_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The .png, .jpg or .npy to write.",
)
@click.option("--device", type=click.Choice(NAMES), help="The back end; by default, the best.")
@click.option("--boundary", type=click.Choice(BOUNDARIES), default="nearest", show_default=True)
@click.option("--cval", type=float, default=0.0, help="The value beyond a constant boundary.")
@click.option("--steps", type=click.IntRange(min=1), default=1, help="Repeat the whole chain.")
@click.option("--memory", metavar="SIZE", help="Work in tiles within this, such as 512MiB.")
@click.option(
    "--dtype",
    type=click.Choice(["uint8", "uint16", "float16", "float32", "float64"]),
    help="The result's type; by default, the input's.",
)
@click.option(
    "--set",
    "parameters",
    metavar="NAME=X,...",
    multiple=True,
    callback=named_numbers,
    help="A parameter of the shaders.",
)
@click.option(
    "--size",
    metavar="WxH",
    callback=width_and_height,
    help="A preset's output; by default, the input's size.",
)
@click.option(
    "--frames",
    type=click.IntRange(min=1),
    default=1,
    help="Draw so many frames of a preset, and write the last.",
)
@click.option("--texel-size", metavar="NAME", help="The shaders' parameter for one texel's size.")
@click.option("--halo", type=click.IntRange(min=0), help="How far the shaders read, for tiling.")
@click.option("--linear", is_flag=True, help="Filter the shaders' lookups bilinearly.")
def command(
    words: tuple[str, ...], source: Path, output: Path, device: str | None, **options: Any
) -> None:
    """Filter a PNG, JPEG or .npy file.

    Each FILTER is a name with its arguments, or the one or two files of a shader pair. The names
    are box, convolve, correlate, dilate, erode, gaussian, jacobi, laplace, median and sobel.
    A RetroArch preset stands alone, and is drawn as RetroArch draws it.

    \b
      codemotion run median:3 gaussian:2 photo.jpg -o soft.png
      codemotion run blur.vp blur.fp photo.png -o out.png
      codemotion run crt.glslp game.png -o out.png --size 1280x960
    """
    from codemotion.pipeline import images

    if output.exists() and output.samefile(source):
        raise PipelineError("the output is the input, which a run never overwrites")
    context = click.get_current_context()
    stated = {n for n in options if context.get_parameter_source(n) is not ParameterSource.DEFAULT}
    size, frames = options.pop("size"), options.pop("frames")
    if any(is_preset(Path(word)) for word in words):
        if words[1:] or stated - _FOR_PRESETS - {"parameters"} or device not in (None, "gl"):
            raise PipelineError("a preset runs alone, and takes only --size, --frames and --set")
        _run_preset(words[0], source, output, options["parameters"], size, frames)
        return
    if stated & _FOR_PRESETS:
        raise PipelineError("--size and --frames are for presets")
    for_pairs = {name: options.pop(name) for name in ("parameters", "texel_size", "halo", "linear")}
    has_pair = any(map(_is_path, words))
    if not has_pair and any(value not in (None, False, {}) for value in for_pairs.values()):
        raise PipelineError("--set, --texel-size, --halo and --linear are for shader pairs")
    with warnings.catch_warnings(record=True) as raised:
        chain = _chain(words, for_pairs)
    complain(Problem("warning", str(each.message)) for each in raised)
    picture = images.read(source, in_color=has_pair)
    if picture.warning:
        complain([Problem("warning", picture.warning, str(source))])
    pixels = checked(picture.pixels, str(source))
    is_array = output.suffix == ".npy"
    dtype = result_dtype(pixels, options["dtype"])
    if not is_array:
        images.check_writable(output, pixels.shape, dtype)
    output.parent.mkdir(parents=True, exist_ok=True)
    with Device(device) as opened, warnings.catch_warnings(record=True) as raised:
        result = opened.run(chain, pixels, out=output if is_array else None, **options)
    complain(Problem("warning", str(each.message)) for each in raised)
    if not is_array:
        if picture.has_alpha and _KEEP_ALPHA & set(chain.name.split(" | ")):
            result[..., -1] = pixels[..., -1]
        write_together([Write(output, images.encode(output, result, picture.profile))])


def _run_preset(
    path: str,
    source: Path,
    output: Path,
    values: dict[str, Any],
    size: tuple[int, int] | None,
    frames: int,
) -> None:
    from codemotion.pipeline import images

    preset = load_preset(Path(path))
    graph = preset.graph.with_values(values)
    if output.exists() and any(map(output.samefile, preset.files)):
        raise PipelineError("the output is a file of the preset, which a run never overwrites")
    is_array = output.suffix == ".npy"
    if not is_array:
        images.check_writable(output, (1, 1, 3), np.dtype(np.uint8))
    picture = images.read(source, in_color=True)
    if picture.warning:
        complain([Problem("warning", picture.warning, str(source))])
    # A screen shows no alpha, and many shaders leave it unwritten.
    result = np.asarray(render(graph, picture.pixels, size=size, frames=frames))[..., :3]
    if is_array:
        np.save(stream := io.BytesIO(), result)
    profile = picture.profile if picture.pixels.ndim == 3 else None
    data = stream.getvalue() if is_array else images.encode(output, result, profile)
    output.parent.mkdir(parents=True, exist_ok=True)
    write_together([Write(output, data)])


def _is_path(word: str) -> bool:
    name = re.split(r"[:(]", word)[0]
    return name not in filters.__all__ and (Path(word).is_file() or bool(Path(name).suffix))


def _chain(words: Sequence[str], for_pairs: dict[str, Any]) -> Filter:
    parts: list[Filter] = []
    for is_path, group in groupby(words, _is_path):
        run = list(group)
        parts += [_pair(run, for_pairs)] if is_path else map(_named, run)
    return reduce(or_, parts)


def _named(word: str) -> Filter:
    """From `box`, `box:5`, `gaussian:sigma=2` or `gaussian(2)`. Arguments are Python literals."""
    name = re.split(r"[:(]", word)[0]
    if name not in filters.__all__:
        raise PipelineError(f"unknown filter '{name}': choose from {', '.join(filters.__all__)}")
    make, rest = getattr(filters, name), word[len(name) :]
    try:
        call: Any = ast.parse(f"f{rest}" if rest[:1] == "(" else f"f({rest[1:]})", mode="eval").body
        keywords = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
        bound = inspect.signature(make).bind(*map(ast.literal_eval, call.args), **keywords)
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError):
        names = ", ".join(f"{each}=..." for each in inspect.signature(make).parameters)
        form = f"{name}:{names}" if names else name
        raise PipelineError(f"cannot read the filter '{word}': write it as {form}") from None
    made: Filter = make(*bound.args, **bound.kwargs)
    return made


def _pair(paths: Sequence[str], options: dict[str, Any]) -> Filter:
    sources = [Source.from_bytes(Path(path).read_bytes(), path) for path in paths]
    stages = [(program.stage, source) for source in sources for program in read_all(source)]
    found = dict(stages)
    if len(found) < len(stages) or Stage.FRAGMENT not in found:
        raise PipelineError(
            f"a shader pair is one fragment shader and at most one vertex shader: {' '.join(paths)}"
        )
    return shader_pair(found.get(Stage.VERTEX), found[Stage.FRAGMENT], **options)
