"""`codemotion run`."""

import ast
import inspect
import re
from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from operator import or_
from pathlib import Path
from typing import Any

import click

from codemotion.cli.common import named_numbers
from codemotion.cli.console import complain
from codemotion.languages import read_all
from codemotion.pipeline import Device, Filter, PipelineError, filters, shader_pair
from codemotion.pipeline.arrays import checked, result_dtype
from codemotion.pipeline.backends import NAMES
from codemotion.pipeline.geometry import BOUNDARIES
from codemotion.project import Problem
from codemotion.project.writing import Write, write_together
from codemotion.source import Source, Stage

# Their weights need not sum to one, so they would make an opaque picture invisible.
_KEEP_ALPHA = {"convolve", "laplace", "sobel"}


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
    type=click.Choice(["uint8", "uint16", "float16", "float32"]),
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
@click.option("--texel-size", metavar="NAME", help="The shaders' parameter for one texel's size.")
@click.option("--halo", type=click.IntRange(min=0), help="How far the shaders read, for tiling.")
@click.option("--linear", is_flag=True, help="Filter the shaders' lookups bilinearly.")
def command(
    words: tuple[str, ...], source: Path, output: Path, device: str | None, **options: Any
) -> None:
    """Filter a PNG, JPEG or .npy file.

    Each FILTER is a name with its arguments, or the one or two files of a shader pair. The names
    are box, convolve, dilate, erode, gaussian, jacobi, laplace, median and sobel.

    \b
      codemotion run median:3 gaussian:2 photo.jpg -o soft.png
      codemotion run blur.vp blur.fp photo.png -o out.png
    """
    from codemotion.pipeline import images

    for_pairs = {name: options.pop(name) for name in ("parameters", "texel_size", "halo", "linear")}
    has_pair = any(map(_is_path, words))
    if not has_pair and any(value not in (None, False, {}) for value in for_pairs.values()):
        raise PipelineError("--set, --texel-size, --halo and --linear are for shader pairs")
    chain = _chain(words, for_pairs)
    if output.exists() and output.samefile(source):
        raise PipelineError("the output is the input, which a run never overwrites")
    picture = images.read(source, in_color=has_pair)
    if picture.warning:
        complain([Problem("warning", picture.warning, str(source))])
    pixels = checked(picture.pixels, str(source))
    is_array = output.suffix == ".npy"
    dtype = result_dtype(pixels, options["dtype"])
    if not is_array:
        images.check_writable(output, pixels.shape, dtype)
    output.parent.mkdir(parents=True, exist_ok=True)
    with Device(device) as opened:
        result = opened.run(chain, pixels, out=output if is_array else None, **options)
    if not is_array:
        if picture.has_alpha and _KEEP_ALPHA & set(chain.name.split(" | ")):
            result[..., -1] = pixels[..., -1]
        write_together([Write(output, images.encode(output, result, picture.profile))])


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
