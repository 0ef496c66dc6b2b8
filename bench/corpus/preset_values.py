"""The values that a shader gets from the other passes of its preset."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from codemotion.passes import read_preset
from codemotion.source import ShaderError


@cache
def defaults_by_shader(folder: Path) -> dict[Path, dict[str, tuple[float]]]:
    """For each shader, the defaults of all parameters in the first preset that uses it.

    A pass may read a parameter whose `#pragma parameter` line is in another pass.
    """
    found = {}
    for path in sorted(folder.rglob("*.glslp")):
        with suppress(ShaderError):
            graph = read_preset(path).graph
            defaults = {name: (each.default,) for name, each in graph.parameters.items()}
            for each in graph.passes:
                found.setdefault(Path(each.fragment.name).resolve(), defaults)
    return found
