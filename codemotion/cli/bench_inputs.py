"""The options of `codemotion bench` that say what the shaders are timed on."""

import re
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click
import numpy as np
from click.core import ParameterSource

from codemotion.cli.common import named_numbers
from codemotion.gl.workloads import GivenInputs, Image, Size
from codemotion.ir.promises import OptionError
from codemotion.languages.drawing.screen_quad import Role
from codemotion.optimize.timing import SIZE
from codemotion.passes.drawing.surfaces import rgba
from codemotion.passes.graph import uniform_values

_LARGEST_SIDE = 4096


class _SizeType(click.IntRange):
    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not (found := re.fullmatch(r"(-?\d{1,9})(?:[xX](\d{1,9}))?", str(value).strip())):
            self.fail(f"expected a side or WIDTHxHEIGHT, such as 1920x1080, found '{value}'")
        checked = super().convert
        return tuple(checked(int(side), param, ctx) for side in (found[1], found[2] or found[1]))


def _textures(ctx: click.Context, param: click.Parameter, texts: Sequence[str]) -> dict[str, Image]:
    images = {}
    for text in texts:
        name, _, file = (
            ("", "", text) if "=" not in text or Path(text).exists() else text.partition("=")
        )
        if name in images:
            raise click.BadParameter(f"'{name}' is given twice" if name else "name all but one")
        images[name] = Image(file, rgba(_pixels(Path(file)), file))
    return images


def _pixels(path: Path) -> Any:
    try:
        return np.lib.format.open_memmap(path, "r") if path.suffix.lower() == ".npy" else path
    except ValueError as error:
        raise OptionError(f"cannot read the texture {path}: {error}") from None


def _roles(ctx: click.Context, param: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    roles = {name: role for name, _, role in (text.partition("=") for text in texts)}
    if not set(roles.values()) <= set(Role):
        raise click.BadParameter(f"expected NAME=ROLE, where ROLE is one of {', '.join(Role)}")
    return roles


_OPTIONS = (
    click.option(
        "--size",
        metavar="N|WxH",
        type=_SizeType(1, _LARGEST_SIDE),
        default=SIZE,
        help=f"Of the picture that is drawn; by default {SIZE}, or a preset's own scale.",
    ),
    click.option(
        "--input-size",
        metavar="N|WxH",
        type=_SizeType(1, _LARGEST_SIDE),
        help="Of the textures that are made up; by default --size, or 320x240 for a preset.",
    ),
    click.option(
        "--texture",
        "textures",
        metavar="[NAME=]FILE",
        multiple=True,
        callback=_textures,
        help="A picture or .npy for one sampler or lookup texture, or with no name for the input.",
    ),
    click.option(
        "--set",
        "values",
        metavar="NAME=X,...",
        multiple=True,
        callback=named_numbers,
        help="A uniform's value while timing. Unlike --const, it does not change the rewrite.",
    ),
    click.option(
        "--attribute",
        "roles",
        metavar="NAME=ROLE",
        multiple=True,
        callback=_roles,
        help=f"What an attribute holds, if its use misleads: {', '.join(Role)}.",
    ),
)


def input_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options above, and hands them to the command as one argument, `given`."""

    @wraps(command)
    def with_inputs(
        size: Size, input_size: Size | None, textures: Any, values: Any, roles: Any, **others: Any
    ) -> None:
        if input_size and "" in textures:
            raise click.UsageError("--input-size is for made-up textures: drop it, or --texture")
        source = click.get_current_context().get_parameter_source("size")
        stated = None if source is ParameterSource.DEFAULT else size
        command(
            given=GivenInputs(stated, input_size, textures, uniform_values(values), roles), **others
        )

    decorated: Callable[..., None] = with_inputs
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
