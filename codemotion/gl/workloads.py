"""Something to time, and an account of all that it is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

Size = tuple[int, int]  # width and height


class Image(NamedTuple):
    name: str
    pixels: NDArray[Any]  # rows from the top, columns, RGBA; uint8 or float32

    @property
    def size(self) -> Size:
        return self.pixels.shape[1], self.pixels.shape[0]


@dataclass(frozen=True)
class GivenInputs:
    """What the user chose. Each shader takes the names that it has, and the rest is made up."""

    size: Size | None = None  # of the picture that is drawn
    input_size: Size | None = None  # of the textures that are made up
    textures: Mapping[str, Image] = field(default_factory=dict)  # "" is for all that are not named
    values: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)


class UsedTexture(NamedTuple):
    contents: str  # a file, a pass, or what was made up
    size: Size
    format: str
    filter: str
    wrap: str


@dataclass(frozen=True)
class UsedInputs:
    """Of one draw. Names are the shader's own."""

    size: Size
    format: str
    build: str  # the version and the macros, in a language that has a choice
    textures: Mapping[str, UsedTexture]
    values: Mapping[str, tuple[float, ...]]
    attributes: Mapping[str, str]
    shader: str = ""  # the file, for a pass of a graph


class Workload(Protocol):
    @property
    def inputs(self) -> UsedInputs: ...

    @property
    def drawn(self) -> float:
        """The share of the pixels."""

    def prepare(self) -> None:
        """Sets all the state that its draws need. This is not timed."""

    def repeated(self, repeats: int) -> Callable[[], None]:
        """What draws it so many times."""
