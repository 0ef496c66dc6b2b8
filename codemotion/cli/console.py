"""Output, colour and exit statuses, for every command."""

import errno
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NoReturn

import click

from codemotion.ir.promises import OptionError
from codemotion.project.problems import Problem
from codemotion.source import ShaderError

__all__ = ["Status", "complain", "echo", "finish", "reporting_failures", "use_color"]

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


@contextmanager
def reporting_failures() -> Iterator[None]:
    """Turns what a user can cause into a message on standard error and an exit status."""
    try:
        yield
    except KeyboardInterrupt:
        finish(Status.INTERRUPTED)
    except (click.ClickException, click.exceptions.Exit, click.Abort):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno == errno.EPIPE:
            raise  # the pipe was closed, as by `head`, and click exits quietly
        if not isinstance(error, ShaderError | OptionError | OSError):
            from codemotion.gl import DriverError

            if not isinstance(error, DriverError):
                raise
        complain([Problem.of(error)])
        finish(Status.FAILED)
