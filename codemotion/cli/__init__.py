"""The command line: the only code that prints or exits."""

import errno
import gc
from importlib import import_module
from typing import Any

import click

from codemotion.cli.console import Status, complain, finish
from codemotion.ir.promises import OptionError
from codemotion.project import Problem
from codemotion.source import ShaderError

__all__ = ["main"]

# Each is the `command` of the module of that name, which is imported only when it is needed.
_COMMANDS = (
    "optimize",
    "check",
    "explain",
    "verify",
    "view",
    "bench",
    "run",
    "devices",
)
# A run builds many small objects and frees few, so frequent collections find nothing.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        """Turns what a user can cause into a message on standard error and an exit status."""
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        try:
            return super().invoke(ctx)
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


@click.group("codemotion", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="codemotion", message="%(package)s %(version)s")
def main() -> None:
    """Moves work from fragment shaders to vertex shaders, and checks the picture.

    Exit status: 0 done, 1 findings, 2 could not do the job.
    """
