"""What comparison and timing need from a pair of shaders, whatever its language."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from codemotion.languages.drawing.screen_quad import ScreenQuad
from codemotion.languages.texture_target import TextureTarget
from codemotion.verify.conditions import Array, Lane, Parameter
from codemotion.verify.executable import Domain
from codemotion.verify.thresholds import Threshold

# PyOpenGL's `OpenGL.GL`. It is passed as an argument, since importing it needs a context.
GL = Any
Values = Mapping[Parameter, Array]

# At this coordinate, an error of eight ULPs is a thousandth of a texel in an 8-texel texture.
COARSE_COORDINATE = 128.0
# A smaller divisor may be only the rounding error of a sum that is zero.
SMALLEST_DIVISOR = 2.0**-18


class DriverError(Exception):
    """The driver is missing, or cannot do what was asked. The message says what would help."""


class TextureUnit(NamedTuple):
    unit: int
    target: TextureTarget


class Origin(NamedTuple):
    """One lane of an attribute or a parameter that some value was computed from."""

    source: str | Parameter  # a string names an attribute
    lane: int
    # For a parameter that multiplies an attribute, its entry in an identity transform.
    identity: float | None = None
    inverted: bool = False  # it came through a reciprocal

    @property
    def neutral(self) -> float:
        """The value with which it leaves a position as it is: a divisor is 1, and an offset 0."""
        return float(self.inverted) if self.identity is None else self.identity


class Coordinate(NamedTuple):
    """`origin` helps to place a lookup along one axis."""

    origin: Origin
    sampler: TextureUnit
    axis: int


class Range(NamedTuple):
    """The values that a host gives to a parameter."""

    usual: float
    low: float
    high: float
    step: float = 0  # between neighbouring values; zero allows any


@dataclass(frozen=True)
class PairInterface:
    """What a pair reads and writes, and enough about its use to choose inputs that show it."""

    attributes: frozenset[str]
    parameters: frozenset[Parameter]
    samplers: frozenset[TextureUnit]
    biased: frozenset[TextureUnit]  # read with a bias or a level, so they need mipmaps
    targets: frozenset[tuple[int, int]]  # draw buffer and lane
    reads_colors: bool
    reads_window_position: bool
    writes_back_colors: bool
    position: frozenset[Origin]
    coordinates: frozenset[Coordinate]
    passed_down: Mapping[tuple[str, int], frozenset[Origin]]  # by vertex output and lane
    ranges: Mapping[Parameter, Range] = field(default_factory=dict)
    sizes: frozenset[Parameter] = frozenset()  # of a texture or the target: width, height, 1/each
    nonzero: frozenset[str | Parameter] = frozenset()  # divisors in a lookup's coordinate
    inexact: frozenset[Parameter] = frozenset()  # perturbed in place of operands, in GLSL
    domains: Mapping[Parameter, Domain] = field(default_factory=dict)
    thresholds: tuple[Threshold, ...] = ()
    bounds: frozenset[Parameter] = frozenset()  # of loops and indices, which must stay small
    measured: Mapping[TextureUnit, Parameter] = field(default_factory=dict)  # to its `textureSize`
    has_branches: bool = False  # it takes more draws to reach all of its code
    unsupported: str = ""  # something that it needs and no scene provides
    quad: ScreenQuad = field(default_factory=ScreenQuad)
    attribute_names: Mapping[str, str] = field(default_factory=dict)  # the shader's, to the scene's
    sampler_names: Mapping[str, TextureUnit] = field(default_factory=dict)
    widths: Mapping[Parameter, int] = field(default_factory=dict)  # of typed ones, in their order


class Loaded(Protocol):
    def bind(self, values: Values) -> None:
        """Make this the pair that draws, with these parameters. GL state is set elsewhere."""


class Drawable(Protocol):
    @property
    def interface(self) -> PairInterface: ...

    @property
    def build(self) -> str:
        """The version and the macros, in a language that has a choice."""

    def load(self, gl: GL) -> AbstractContextManager[Loaded]:
        """Hand the text to the driver, and delete it on exit."""

    def for_comparison(self) -> "Drawable":
        """A copy that computes as exactly as its language allows, whatever that costs."""

    def with_rounding(self) -> tuple["Drawable", tuple[Parameter, ...]]:
        """A copy that scales values that its fragment stage rounds by the returned parameters."""

    def showing_defined_pixels(self) -> "Drawable | None":
        """A copy that draws alpha 0 where the driver's picture means nothing, if it may have any.

        In assembly, that is where a lookup's coordinate is not finite, or its divisor is below
        `SMALLEST_DIVISOR`. The copy also draws red 0 where one reaches `COARSE_COORDINATE`.
        """

    def showing(self, output: Lane) -> "Drawable":
        """A copy that draws one lane of a vertex output."""


# Raises `ShaderError` unless the driver compiles and links the pair.
Check = Callable[[Drawable], None]


def vector(*lanes: float) -> Array:
    return np.array(lanes, dtype=np.float64)
