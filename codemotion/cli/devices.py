"""`codemotion devices`: the pipeline's back ends and the chips' compilers."""

import sys
from collections.abc import Iterator

import click

from codemotion.cli.console import echo
from codemotion.native import CHIPS, Toolchain, UnavailableError
from codemotion.native.installing import install
from codemotion.pipeline import Device, DriverError
from codemotion.pipeline.backends import NAMES, preferred
from codemotion.source.diagnostics import printable


@click.command("devices")
@click.option(
    "--install-compilers",
    is_flag=True,
    help="Fetch the chips' compilers for --native (140 MB), into a cache. Needs no root.",
)
def command(install_compilers: bool) -> None:
    """List the back ends for filters, and the chips' compilers.

    A star marks the default back end. One that is missing says what to install.
    """
    if install_compilers:
        _install()
    rows = [*(() if install_compilers else _back_ends()), *_compilers()]
    for mark, name, kind, description in rows:
        echo(printable(f"{mark} {name:<9} {kind:<10} {description}"))


def _back_ends() -> Iterator[tuple[str, ...]]:
    lines, found = {}, {}
    for name in NAMES:
        try:
            with Device(name) as device:
                found[name] = device.is_software
                lines[name] = "processor" if device.is_software else "GPU", device.description
        except DriverError as error:
            lines[name] = "missing", str(error)
    best = preferred(found)
    for name, (kind, description) in lines.items():
        yield "*" if name == best else " ", name, kind, description


def _compilers() -> Iterator[tuple[str, ...]]:
    try:
        toolchain = Toolchain.find()
    except UnavailableError as error:
        yield " ", "--native", "missing", str(error)
        return
    for name, chip in CHIPS.items():
        yield " ", name, "compiler", f"{chip.description}, Mesa {toolchain.mesa}"


def _install() -> None:
    """Each step has a bar on a terminal, and elsewhere a line."""
    from tqdm import tqdm

    steps: list[str] = []
    layout = "{desc:<18} {percentage:3.0f}%|{bar}|"
    with tqdm(total=1, bar_format=layout, leave=False, disable=not sys.stderr.isatty()) as bar:

        def show(step: str, share: float) -> None:
            if bar.disable and step not in steps:
                echo(f"codemotion: {step}", err=True)
            steps.append(step)
            bar.n = share
            bar.set_description_str(step)

        install(show)
