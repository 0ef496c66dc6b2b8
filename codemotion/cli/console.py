"""Output, colour and exit statuses, for every command."""

import os
import sys
from collections.abc import Iterable
from enum import IntEnum
from typing import NoReturn

import click

from codemotion.project.problems import Problem

_COLORS = {"error": "red", "warning": "yellow", "note": "cyan"}


class Status(IntEnum):
    DONE = 0
    FINDINGS = 1
    FAILED = 2
    INTERRUPTED = 130  # as shells report it


def finish(status: Status) -> NoReturn:
    raise click.exceptions.Exit(int(status))


def use_color(err: bool = False) -> bool:
    return (sys.stderr if err else sys.stdout).isatty() and not os.environ.get("NO_COLOR")


def echo(text: str = "", *, err: bool = False) -> None:
    """Prints a line. Styles survive only on a terminal, and only without NO_COLOR."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(text.encode(encoding, "replace").decode(encoding), err=err, color=use_color(err))


def complain(problems: Iterable[Problem]) -> None:
    for problem in problems:
        label = f"{problem.severity}:"
        styled = click.style(label, fg=_COLORS[problem.severity], bold=True)
        echo(str(problem).replace(f": {label}", f": {styled}", 1), err=True)
