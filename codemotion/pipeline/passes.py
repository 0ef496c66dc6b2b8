"""The kinds of pass: a traced formula, a user's own pair of shaders, and a graph of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import copysign

from codemotion.languages.drawing.screen_quad import ScreenQuad
from codemotion.passes import PassGraph
from codemotion.pipeline.errors import PipelineError, finite_number
from codemotion.pipeline.kernel import Halo, Kernel


def signs(values: Iterable[float]) -> tuple[float, ...]:
    """Makes a cache key tell -0.0 from 0.0, which are equal but have different reciprocals."""
    return tuple(copysign(1, value) for value in values)


@dataclass(frozen=True)
class FormulaPass:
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

    def bound(self, given: Mapping[str, object]) -> "FormulaPass":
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
    quad: ScreenQuad | None = field(default=None, hash=False)  # None for an ARB pair
    position_input: str | None = None  # such as gl_FragCoord, if it does more than place lookups
    _signs: tuple[float, ...] = field(default=(), init=False, repr=False)

    def __post_init__(self) -> None:
        lanes = (lane for _, value in self.parameters for lane in value)
        object.__setattr__(self, "_signs", signs(lanes))


@dataclass(frozen=True)
class GraphPass:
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
