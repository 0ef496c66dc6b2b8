"""Moves work from fragment shaders to vertex shaders, and checks the picture."""

from codemotion.ir.promises import OptionError
from codemotion.optimize.api import optimize, optimize_group, parse
from codemotion.optimize.host_tasks import HostTask
from codemotion.optimize.result import Result, Step
from codemotion.source import ShaderError

__all__ = [
    "HostTask",
    "OptionError",
    "Result",
    "ShaderError",
    "Step",
    "optimize",
    "optimize_group",
    "parse",
]
