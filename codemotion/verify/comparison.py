"""The outcome of a comparison, and the evidence when it fails."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from codemotion.verify.arithmetic import Values
from codemotion.verify.conditions import Parameter
from codemotion.verify.evidence import Evidence
from codemotion.verify.executable import Kind, Port
from codemotion.verify.render import RenderedPair, Rendering
from codemotion.verify.verdict import Verdict

Vector = tuple[float, ...]


class Images(NamedTuple):
    """Rows of 8-bit RGBA, top first, transparent where nothing is drawn. Undefined is magenta."""

    before: NDArray[np.uint8]
    after: NDArray[np.uint8]
    difference: NDArray[np.uint8]  # grey, scaled so that the largest is white


@dataclass(frozen=True)
class Sample:
    """What one pair computed at the failing pixel."""

    vertex: Mapping[str, tuple[Vector, ...]]  # outputs, at each of the three vertices
    interpolated: Mapping[str, Vector]
    fragment: Mapping[str, Vector]


@dataclass(frozen=True)
class Mismatch:
    """The point at which the two pairs are furthest apart, for the rounding allowed there."""

    output: str
    lane: int
    expected: float
    actual: float
    parameters: Mapping[Parameter, Vector]
    uploads: Mapping[Parameter, Vector]  # what the rewritten pair saw instead
    attributes: Mapping[str, tuple[Vector, ...]]
    before: Sample
    after: Sample
    _rendering: Rendering = field(repr=False, compare=False)
    _draw: int = field(repr=False)

    def images(self, size: int = 64) -> Images:
        """Draws the failing triangle whole, as the lower left half of a square."""
        steps = (np.arange(size) + 0.5) / size
        x, y = (axis.ravel() for axis in np.meshgrid(steps, steps[::-1]))
        screen = np.stack([1 - x - y, x, y])[:, None, None, :]
        pairs = self._rendering.original, self._rendering.rewritten
        targets = [port for port in pairs[0].fragment.interface.outputs if port.kind is Kind.TARGET]
        targets.sort(key=lambda port: port.name != self.output)
        port = (targets[0] if targets else Port("", Kind.TARGET))._replace(lanes=(0, 1, 2, 3))
        with np.errstate(all="ignore"):
            whole = Rendering(*pairs, self._rendering.scene.only(self._draw), screen)
            frames = whole.before, whole.after
            before, after = (frame.read(port)[:, 0, 0] for frame in frames)
            drawn = [(x + y <= 1) & (frame.killed.ravel() != 1) for frame in frames]
            error = np.where((before == after) | np.isnan(before), 0, np.abs(before - after))
            error = np.where(drawn[0] & drawn[1], error.max(axis=0), np.inf)
            error /= error[np.isfinite(error)].max(initial=0) or 1
            return Images(
                _image(before[:3], drawn[0], size),
                _image(after[:3], drawn[1], size),
                _image(np.stack([error] * 3), drawn[0] | drawn[1], size),
            )


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    message: str  # one sentence
    largest_error: float = 0.0  # absolute; infinite if a defined value became undefined
    mismatch: Mismatch | None = None  # absent if the programs differ in more than values
    evidence: Evidence | None = None  # set once a proof has been tried
    lacks_only_proof: bool = False  # enough pixels agree, but a fault could hide in the excused

    @property
    def same(self) -> bool:
        return self.verdict is Verdict.SAME


def mismatch_at(
    rendering: Rendering, output: str, lane: int, values: tuple[float, float], draw: int, pixel: int
) -> Mismatch:
    def vector(values: Values, point: int = pixel) -> Vector:
        return tuple(values[:, 0, draw % values.shape[2], point % values.shape[3]].tolist())

    def corners(named: Mapping[str, Values]) -> dict[str, tuple[Vector, ...]]:
        return {name: tuple(vector(named[name], at) for at in range(3)) for name in named}

    def sample(frame: RenderedPair) -> Sample:
        return Sample(
            corners(frame.vertex),
            {name: vector(values) for name, values in frame.interpolated.items()},
            {name: vector(values) for name, values in frame.fragment.items()},
        )

    scene = rendering.scene
    return Mismatch(
        output,
        lane,
        *values,
        {parameter: vector(values) for parameter, values in scene.parameters.items()},
        {parameter: vector(values) for parameter, values in scene.uploads.items()},
        corners(scene.attributes),
        sample(rendering.before),
        sample(rendering.after),
        rendering,
        draw,
    )


def _image(colors: Values, drawn: NDArray[np.bool_], size: int) -> NDArray[np.uint8]:
    shown = np.where(np.isnan(colors).any(axis=0), [[1], [0], [1]], np.clip(colors, 0, 1))
    rgba = np.vstack([shown, np.ones_like(shown[:1])]) * drawn
    return np.asarray(np.rint(255 * rgba.T), np.uint8).reshape(size, size, 4)
