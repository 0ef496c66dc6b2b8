"""The limits that each version of GLSL promises: the target of a pair for which none is named."""

from collections.abc import Sequence

from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.tree import Configuration
from codemotion.targets import Rules, Target

_RESOURCES = ("interpolators", "vertex_parameters", "parameters", "vertex_samplers", "samplers")
# The minimum values of the built-in constants, with components in fours. By the first version that
# has them. 1.10 promises only 2 samplers, but every chip that has a profile here offers 8.
_MINIMUMS = {
    (False, 110): (8, 128, 16, 0, 8),
    (False, 130): (16, 256, 256, 16, 16),
    (False, 150): (15, 256, 256, 16, 16),
    (True, 100): (8, 128, 16, 0, 8),
    (True, 300): (15, 256, 224, 16, 16),
}


def minimum_target(programs: Sequence[GlslShader]) -> Target:
    """Fewest fragment instructions, within the limits of every version that they compile as."""
    rows = (_minimums(configuration) for each in programs for configuration in each.units)
    return Target(
        "glsl",
        "The shader's own version's minimum limits",
        dict(zip(_RESOURCES, map(min, zip(*rows, strict=True)), strict=True)),
        {"instructions": 1},
        Rules(counts_uniform_components=True),
    )


def _minimums(configuration: Configuration) -> tuple[int, ...]:
    known = (
        key for key in _MINIMUMS if key[0] == configuration.es and key[1] <= configuration.version
    )
    return _MINIMUMS[max(known, default=(configuration.es, 100 if configuration.es else 110))]
