"""What the verifier asks of a program, whatever its language.

Every array of `Values` has four axes: lane, run, draw and point. A point is one of a triangle's
three vertices or one of its pixels; `arithmetic.py` explains runs. A value has at most four lanes,
and any other axis along which it does not vary may have length one. NaN means undefined.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np

from codemotion.verify.arithmetic import NAN, Arithmetic, Values
from codemotion.verify.conditions import Parameter
from codemotion.verify.thresholds import Threshold


class Kind(Enum):
    """What the fixed hardware does with an input or an output."""

    ATTRIBUTE = auto()
    POSITION = auto()  # clip space as an output, window space as an input
    POINT_SIZE = auto()
    SMOOTH = auto()  # interpolated with perspective
    LINEAR = auto()  # interpolated on the screen
    FACING = auto()  # one lane: 1 on a front face, else 0
    FLAT = auto()  # copied from the last vertex
    COLOR = auto()  # the host may clamp it, shade it flat, or use the back colour instead
    BACK_COLOR = auto()
    TARGET = auto()
    DEPTH = auto()
    KILL = auto()  # one lane: 1 where the fragment is discarded, else 0


class Port(NamedTuple):
    """An input or an output. A vertex output feeds the fragment input that has the same `link`.

    The host, too, finds an attribute or a target by its `link`, or by its name if it has none.
    """

    name: str
    kind: Kind
    link: str = ""
    lanes: tuple[int, ...] = (0, 1, 2, 3)  # of an output: those that are written and have effect
    centroid: bool = False


class Domain(Enum):
    """The numbers that a typed parameter can hold."""

    REAL = auto()
    INTEGER = auto()
    UNSIGNED = auto()
    COUNT = auto()  # of an assembly loop, from 0 to 255
    BOOLEAN = auto()
    TEXTURE_SIZE = auto()


@dataclass(frozen=True)
class Linkage:
    """What a linker sees of one stage. Keys are phrases such as "uniform radius"."""

    declared: Mapping[str, str] = field(default_factory=dict)  # alike, if both stages have the key
    needed: frozenset[str] = frozenset()  # what the other stage must declare
    defaults: Mapping[str, str] = field(default_factory=dict)  # initial values, from either stage


@dataclass(frozen=True)
class Interface:
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    # Effects that no value shows and that a rewrite must keep. Each completes "the program ...".
    traits: frozenset[str] = frozenset()
    domains: Mapping[Parameter, Domain] = field(default_factory=dict)
    linkage: Linkage = Linkage()
    thresholds: tuple[Threshold, ...] = ()
    bounds: frozenset[Parameter] = frozenset()  # of loops, which large values would keep going
    widths: Mapping[str, int] = field(default_factory=dict)  # by name; otherwise four lanes


class Addressing(Enum):
    NORMALIZED = auto()
    TEXELS = auto()
    DIRECTION = auto()


class Lookup(NamedTuple):
    """One read of a texture, after any projective divide."""

    texture: str
    addressing: Addressing
    coordinates: Values  # only the lanes that locate a texel
    bias: Values | None = None
    reference: Values | None = None  # what a shadow lookup compares with the texel
    level: Values | None = None  # of detail, if the program chooses it


class Textures(Protocol):
    def sample(self, lookup: Lookup, arithmetic: Arithmetic) -> Values:
        """Four lanes."""


@dataclass(frozen=True)
class Invocation:
    """All that a program can see. Inputs and parameters have four lanes."""

    inputs: Mapping[str, Values]
    parameter: Callable[[Parameter], Values]
    textures: Textures
    arithmetic: Arithmetic
    window_height: int
    # One lane: what a variable holds before it is written, if the language lets that be tested.
    unwritten: Values = field(default_factory=lambda: np.full((1, 1, 1, 1), NAN))


class Executable(Protocol):
    @property
    def interface(self) -> Interface: ...

    def run(self, invocation: Invocation) -> Mapping[str, Values]:
        """Every output of the interface, by name."""


class Pair(NamedTuple):
    vertex: Executable
    fragment: Executable
