"""What a comparison may take for granted about the host. The defaults grant nothing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from codemotion.source import Stage

Array = NDArray[np.float64]


class Parameter(NamedTuple):
    """A host-set value by its canonical name. State that both stages share has no stage."""

    stage: Stage | None
    name: str


class Lane(NamedTuple):
    """One number of a parameter, or of a vertex output if `passed_down`."""

    parameter: Parameter
    lane: int
    passed_down: bool = False


# Takes a reader of the original pair's parameters; lanes are the last axis of every array.
Formula = Callable[[Callable[[Parameter], Array]], Array]


@dataclass(frozen=True)
class Texels:
    """Lookups are bilinear and the original's fall on texel centres. One field gives the scale."""

    texture_size: tuple[int, int] | None = None
    size: tuple[Lane, Lane] | None = None  # a texel's width and height
    step: tuple[Lane, Lane] | None = None  # from a texel to the next, along a row or a column
    is_inverted: bool = False  # `size` counts the texture's texels instead


class ViewportSize(NamedTuple):
    """Two lanes of a parameter that hold it. The viewport starts at the window's origin."""

    parameter: Parameter
    lanes: tuple[int, int]
    is_reciprocal: bool = False  # they hold one over its size
    screen_aligned: bool = False  # every vertex has w = 1


@dataclass(frozen=True)
class Conditions:
    constants: Mapping[Parameter, tuple[float, ...]] = field(default_factory=dict)
    uploads: Mapping[Parameter, Formula] = field(default_factory=dict)  # to the rewritten pair only
    exclusive_pair: bool = False  # otherwise every vertex output must keep its value
    smooth_colors: bool = False
    tolerant_steps: bool = False
    finite_values: bool = False
    texels: Texels | None = None
    ranges: Mapping[Parameter, tuple[float, float]] = field(default_factory=dict)  # of every lane
    shared: Mapping[Parameter, Parameter] = field(default_factory=dict)  # each equals the other
    viewport: ViewportSize | None = None
    attribute_ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # by name
    single_sampled: bool = False  # so no pixel is shaded outside its triangle
