"""The two kinds of pass: a traced formula, and a user's own pair of shaders."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import copysign

from codemotion.pipeline.errors import finite_number
from codemotion.pipeline.kernel import Halo, Kernel


@dataclass(frozen=True)
class Formula:
    """Array 0 is the result so far. The others are the further inputs of the run."""

    kernel: Kernel
    arrays: int = 1
    values: tuple[float, ...] = ()  # of the parameters; no compiled program depends on them
    names: tuple[str, ...] = ()  # of the first parameters, where the user has named them
    # Passes are caches' keys, and -0.0 == 0.0 although their reciprocals differ.
    _signs: tuple[float, ...] = field(default=(), init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_signs", tuple(copysign(1, value) for value in self.values))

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


Pass = Formula | ShaderPair
