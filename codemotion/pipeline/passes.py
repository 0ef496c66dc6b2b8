"""The two kinds of pass: a traced formula, and a user's own pair of shaders."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import copysign

from codemotion.pipeline.errors import finite_number
from codemotion.pipeline.kernel import Halo, Kernel


def signs(values: Iterable[float]) -> tuple[float, ...]:
    """For a cache's key to hold beside its numbers: -0.0 == 0.0, but their reciprocals differ."""
    return tuple(copysign(1, value) for value in values)


@dataclass(frozen=True)
class Formula:
    """Array 0 is the result so far. The others are the further inputs of the run."""

    kernel: Kernel
    arrays: int = 1
    values: tuple[float, ...] = ()  # of the parameters; no compiled program depends on them
    names: tuple[str, ...] = ()  # of the first parameters, where the user has named them
    _signs: tuple[float, ...] = field(default=(), init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_signs", signs(self.values))

    @property
    def halo(self) -> Halo:
        return self.kernel.halo

    def bound(self, given: Mapping[str, object]) -> "Formula":
        values = list(self.values)
        for number, name in enumerate(self.names):
            if name in given:
                values[number] = finite_number(given[name], f"parameter '{name}'")
        return replace(self, values=tuple(values))


@dataclass(frozen=True)
class ShaderPair:
    vertex: str
    fragment: str
    arrays: int
    parameters: tuple[tuple[str, tuple[float, ...]], ...]
    texel_size: str | None
    samplers: tuple[str, ...]
    linear: bool
    halo: Halo | None  # None if it may read anywhere, and so cannot be tiled
    _signs: tuple[float, ...] = field(default=(), init=False, repr=False)

    def __post_init__(self) -> None:
        lanes = (lane for _, value in self.parameters for lane in value)
        object.__setattr__(self, "_signs", signs(lanes))


Pass = Formula | ShaderPair
