"""What commands share: the options that describe the host, and loading pairs from paths.

    @click.command("name")
    @paths_argument
    @shared_options
    def command(paths: tuple[Path, ...], settings: Settings) -> None:
        project = load_pairs(paths, settings)
        for job in project.jobs:
            results = optimize_pairs(job.programs, job.options)  # one for each of job.pairs
        finish(Status.FAILED if project.failed else Status.DONE)

A command need not catch ShaderError, OptionError, DriverError or OSError: `main` reports them.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from codemotion.cli.console import Status, complain, finish
from codemotion.hosts import host_names
from codemotion.ir.promises import OptionError, Promise
from codemotion.optimize.native_counts import compiler_of
from codemotion.passes import Preset, read_preset
from codemotion.passes.restructuring import Restructuring
from codemotion.project import Problem, Project, Settings, load_project
from codemotion.project.files import Skip
from codemotion.project.loading import Counting
from codemotion.targets import target_names

LONE_VERTEX = "a vertex program needs its fragment partner; give both files, or their folder"

_paths = partial(
    click.argument,
    "paths",
    metavar="PATH...",
    nargs=-1,
    type=click.Path(allow_dash=True, readable=False, path_type=Path),
)
paths_argument = _paths(required=True)
format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"]),
    default="text",
    help="Print for people or for programs.",
)


def paths_or_hook(command: Callable[..., None]) -> Callable[..., None]:
    """`paths_argument` with `--hook`, under which the paths default to the current folder.

    pre-commit replaces a hook's `args` with the user's, so they cannot hold that default.
    """

    def check_paths(
        ctx: click.Context, param: click.Parameter, paths: tuple[Path, ...]
    ) -> tuple[Path, ...]:
        if not (paths or ctx.params.get("hook") or ctx.resilient_parsing):
            raise click.MissingParameter(ctx=ctx, param=param)
        return paths or (Path(),)

    hook = click.option(
        "--hook",
        is_flag=True,
        is_eager=True,
        help="For a commit hook: PATH defaults to '.', what git ignores is passed over, and "
        "finding no shader is no failure.",
    )
    return _paths(callback=check_paths)(hook(command))


def load(
    paths: Sequence[Path],
    settings: Settings,
    *,
    output: Path | None = None,
    hook: bool = False,
    in_place: bool = False,
    is_lazy: bool = False,
    counting: Counting | None = None,
    workers: int = 1,
) -> Project:
    """Reads and pairs the programs. Faults in single files are left in `project.problems`."""
    skip = Skip(output, git_ignored=hook)
    project = load_project(
        paths,
        settings,
        skip,
        in_place=in_place,
        is_lazy=is_lazy,
        counting=counting,
        workers=workers,
    )
    if not (project.files or project.presets or project.problems or hook):
        hint = "" if settings.reads_code else "; --embedded also looks in source code"
        raise OptionError(f"no shader programs found in {', '.join(map(str, paths))}{hint}")
    return project


def load_preset(path: Path) -> Preset:
    """Prints its warnings. It does not parse the shaders."""
    preset = read_preset(path)
    complain(map(Problem.from_diagnostic, preset.warnings))
    return preset


def require_compilers(project: Project) -> None:
    """Says once what `native` lacks, where each job would say it again."""
    for pair in project.pairs:
        if pair.options.native:
            try:
                compiler_of(pair.options.target)
            except OptionError as error:
                raise OptionError(f"{error}. --no-native does without") from None


def load_pairs(paths: Sequence[Path], settings: Settings) -> Project:
    """`load` for a command that needs pairs: prints the problems, and exits if there is no pair."""
    project = load(paths, settings)
    complain(project.problems)
    if not project.jobs and project.failed:
        finish(Status.FAILED)
    if not project.jobs:
        names = ", ".join(map(str, paths))
        raise OptionError(f"no fragment program found in {names}: {LONE_VERTEX}")
    return project


def _listed(ctx: click.Context, param: click.Parameter, lists: Sequence[str]) -> tuple[str, ...]:
    return tuple(name.strip() for each in lists for name in each.split(",") if name.strip())


def named_numbers(
    ctx: click.Context, param: click.Parameter, texts: Sequence[str]
) -> dict[str, tuple[float, ...]]:
    numbers = {}
    for text in texts:
        name, _, value = text.partition("=")
        try:
            numbers[name.strip()] = tuple(map(float, value.strip(" (){}").split(",")))
        except ValueError:
            raise click.BadParameter(f"expected {param.metavar}, found '{text}'") from None
    return numbers


def _defines(ctx: click.Context, param: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    parts = (text.partition("=") for text in texts)
    return {name: value if equals else "1" for name, equals, value in parts}


def width_and_height(
    ctx: click.Context, param: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,9})[xX](\d{1,9})", text.strip())):
        raise click.BadParameter(f"expected WIDTHxHEIGHT, such as 512x512, found '{text}'")
    return int(match[1]), int(match[2])


def _complete_target(ctx: click.Context, param: click.Parameter, typed: str) -> list[Any]:
    names = [name for name in target_names() if name.startswith(typed)]
    return names or [CompletionItem(typed, type="file")]


def _complete_promise(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    earlier, comma, last = typed.rpartition(",")
    return [f"{earlier}{comma}{promise}" for promise in Promise if promise.startswith(last)]


_OPTIONS = (
    click.option(
        "--target",
        metavar="NAME|FILE",
        shell_complete=_complete_target,
        help=f"Limits and costs: {', '.join(target_names())}, or a TOML file.",
    ),
    click.option(
        "--native/--no-native",
        default=None,
        help="Ask the compiler of the target's chip; 'codemotion devices' says if it is here.",
    ),
    click.option(
        "--host",
        metavar="NAME|FILE",
        help=f"What the application guarantees: {', '.join(host_names())}, or a TOML file.",
    ),
    click.option(
        "--embedded/--no-embedded",
        default=None,
        help="Also find shaders in source code and pages, and pair them as the code does.",
    ),
    click.option(
        "--assume",
        metavar="PROMISE",
        multiple=True,
        callback=_listed,
        shell_complete=_complete_promise,
        help=f"Vouch for the host; repeat it, or use commas: {', '.join(Promise)}.",
    ),
    click.option(
        "--const",
        "constants",
        metavar="NAME=X,Y,Z,W",
        multiple=True,
        callback=named_numbers,
        help="A parameter that the host never changes, such as 'program.local[0]=1,0,0,0' or "
        "'sigma=2'. Start the name with 'vertex:' for one of the vertex program.",
    ),
    click.option(
        "--texture-size",
        metavar="WxH",
        callback=width_and_height,
        help="For merging taps: size in texels.",
    ),
    click.option(
        "--texel-size", metavar="NAME", help="For merging taps: a value whose xy is one texel."
    ),
    click.option(
        "--texel-step",
        metavar="NAME",
        help="For merging taps: a value that leads from one texel to the next.",
    ),
    click.option(
        "--bake-parameters",
        is_flag=True,
        help="For a preset: make its parameters constants, in new copies of its shaders.",
    ),
    click.option(
        "--keep-parameter",
        "keep_parameters",
        metavar="NAME",
        multiple=True,
        callback=_listed,
        help="With --bake-parameters: one that stays adjustable; repeat it, or use commas.",
    ),
    click.option(
        "--add-passes",
        is_flag=True,
        help="For a preset: give what depends only on texels to new passes, and fuse others.",
    ),
    click.option(
        "--max-error",
        metavar="LEVELS",
        type=float,
        default=Restructuring.max_error,
        help="With --add-passes: how far 8-bit storage may change a pixel, of 255; by default 1.",
    ),
    click.option(
        "-D",
        "defines",
        metavar="NAME[=VALUE]",
        multiple=True,
        callback=_defines,
        help="For GLSL: a macro that the host defines.",
    ),
    click.option(
        "-I",
        "include_dirs",
        metavar="DIR",
        multiple=True,
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="For GLSL: a folder in which #include looks.",
    ),
    click.option(
        "--config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Use this file in place of the nearest codemotion.toml.",
    ),
)


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options above, and hands them to the command as one argument, `settings`."""

    @wraps(command)
    def with_settings(**arguments: Any) -> None:
        def taken(kind: type) -> Any:
            return kind(**{each.name: arguments.pop(each.name) for each in fields(kind)})

        arguments["restructuring"] = taken(Restructuring)
        settings = taken(Settings)
        command(settings=settings, **arguments)

    decorated: Callable[..., None] = with_settings
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
