"""The kinds of pass: a traced formula, a user's own pair of shaders, and a graph of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import copysign
from types import MappingProxyType
from typing import Any

import numpy as np

from codemotion.languages.drawing.screen_quad import ScreenQuad
from codemotion.passes import PassGraph
from codemotion.pipeline.errors import PipelineError, finite_number
from codemotion.pipeline.kernel import Halo, Kernel


def signs(values: Iterable[float]) -> tuple[float, ...]:
    """Makes a cache key tell -0.0 from 0.0, which are equal but have different reciprocals."""
    return tuple(copysign(1, value) for value in values)


@dataclass(frozen=True)
class FormulaPass:
    """The first arrays are the fields, as they stand so far. The others never change."""

    kernel: Kernel
    arrays: int = 1
    values: tuple[float, ...] = ()  # of the parameters; no compiled program depends on them
    names: tuple[str, ...] = ()  # of the first parameters, where the user has named them
    ndim: int | None = None  # None if it reads no neighbour, and so suits any
    channels: int | None = None  # set if it has a result for each
    _signs: tuple[float, ...] = field(default=(), init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_signs", signs(self.values))

    @property
    def halo(self) -> Halo:
        return self.kernel.halo

    @property
    def fields(self) -> int:
        return len(self.kernel.results)

    @property
    def moves(self) -> Mapping[int, int]:
        return self.kernel.moves

    @property
    def overwritable(self) -> tuple[int, ...]:
        return self.kernel.overwritable

    def in_precision(self, dtype: np.dtype[Any]) -> "FormulaPass":
        return replace(self, kernel=self.kernel.in_precision(dtype))

    def bound(self, given: Mapping[str, object]) -> "FormulaPass":
        values = list(self.values)
        for number, name in enumerate(self.names):
            if name in given:
                values[number] = finite_number(given[name], f"parameter '{name}'")
        return replace(self, values=tuple(values))


class _PicturePass:
    """Users' shaders draw one picture."""

    ndim = 2
    fields = 1
    moves: Mapping[int, int] = MappingProxyType({})


@dataclass(frozen=True)
class ShaderPair(_PicturePass):
    vertex: str
    fragment: str
    arrays: int
    parameters: tuple[tuple[str, tuple[float, ...]], ...]
    texel_size: str | None
    samplers: tuple[str, ...]
    linear: bool
    halo: Halo | None  # None if it may read anywhere, and so cannot be tiled
    quad: ScreenQuad | None = field(default=None, hash=False)  # None for an ARB pair
    position_input: str | None = None  # such as gl_FragCoord, if it does more than place lookups
    # Further inputs that hold integers, each with the factor that brings it to 0..1.
    scales: tuple[tuple[int, float], ...] = ()
    _signs: tuple[float, ...] = field(default=(), init=False, repr=False)

    def __post_init__(self) -> None:
        lanes = (lane for _, value in self.parameters for lane in value)
        object.__setattr__(self, "_signs", signs(lanes))


@dataclass(frozen=True)
class GraphPass(_PicturePass):
    graph: PassGraph
    frames: int
    arrays: int = 1
    halo: None = None


DrawnPass = FormulaPass | ShaderPair  # it is one draw
Pass = DrawnPass | GraphPass


def halo_of(passes: tuple[Pass, ...]) -> Halo | None:
    halos = [each.halo for each in passes]
    return None if None in halos else Halo.total(filter(None, halos))


def require_formula(each: Pass) -> FormulaPass:
    if not isinstance(each, FormulaPass):
        raise PipelineError("a shader pair needs OpenGL: use the gl or the arb back end")
    return each
