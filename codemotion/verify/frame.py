"""Draws two pairs as one host usually does, to find the pixels that lie exactly on a step.

The contract excuses those pixels, since random triangles have next to none. But a picture that is
enlarged 3 times has a third of its pixels on texel centres, and so a test such as
`fract(x) < 0.5` can turn whole rows. Whether it does depends on how each program rounds, so both
are run: scaling by a power of two, for one, commutes with interpolation bit for bit.

Most neighbouring texels differ, and the filter is the nearest unless it is known to be linear. That
shows the most.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from codemotion.verify.arithmetic import NAN, Arithmetic, Values
from codemotion.verify.conditions import Conditions, Parameter
from codemotion.verify.executable import Addressing, Interface, Invocation, Kind, Lookup, Pair
from codemotion.verify.raster import Fragments, interpolate
from codemotion.verify.render import read_port
from codemotion.verify.scene import PALETTE_SIZE, Recipe, Scene

_PIXELS = 16384
_VISIBLE = 2 / 255
_SETUP_ERROR = 2e-7  # relative; what a rasterizer's own rounding does to a pixel's position
_PERIOD = 64  # texels
_UNKNOWN_SIZE = (13.37, 11.71)  # its edges are few, and no row of pixels lies on one
_PLAIN = Recipe("pppppp")  # for the values that the frame does not give


class Quad(NamedTuple):
    """One that covers the viewport."""

    pixels: Sequence[int]
    textures: Mapping[str, Sequence[int]]  # the size of those that are known, by sampler
    attributes: Mapping[str, Sequence[float]]  # x and y at the far corner; they are 0 at the near
    linear: Container[str] = ()  # the samplers that are known to blend


def share_changed(original: Pair, rewritten: Pair, conditions: Conditions, quad: Quad) -> float:
    """One that the original leaves undefined counts as kept. `conditions` has the uniforms."""
    if not (ports := original.fragment.interface.outputs):
        return 0
    programs = (*rewritten, *original)
    domains = {key: kind for each in programs for key, kind in each.interface.domains.items()}
    scene = Scene(conditions, 0, 1, domains, recipes=(_PLAIN,))
    fragments, textures = _fragments(scene, quad), _NoiseTextures(scene, quad)

    def colors(pair: Pair, parameter: Callable[[Parameter], Values]) -> Values:
        def invocation(inputs: Mapping[str, Values]) -> Invocation:
            return Invocation(inputs, parameter, textures, Arithmetic(), quad.pixels[1], zero)

        zero, (vertex, fragment) = np.zeros((1, 1, 1, 1), np.float32), pair
        corners = {p.name: _corners(scene, quad, p.name) for p in vertex.interface.inputs}
        written = _planes(vertex.interface, vertex.run(invocation(corners)), quad)
        inputs = interpolate(vertex.interface, written, fragment.interface, fragments, Arithmetic())
        outputs = fragment.run(invocation(inputs))
        return np.concatenate([read_port(outputs, p, (1, _PIXELS)) for p in ports]).clip(0, 1)

    with np.errstate(all="ignore"):
        before, after = colors(original, scene.parameter), colors(rewritten, scene.uploaded)
        is_kept = (np.abs(before - after) <= _VISIBLE) | np.isnan(before)
    return 1 - float(is_kept.all(axis=0).mean())


def _fragments(scene: Scene, quad: Quad) -> Fragments:
    """Pixels from all over the quad. Their weights are 1, x and y, for the result of `_planes`."""
    size = np.reshape(quad.pixels, (2, 1, 1, 1))
    centres = np.floor(scene.uniform("pixels", 2, _PIXELS) * size) + 0.5
    errors = _SETUP_ERROR * (2 * scene.uniform("setup", 2, _PIXELS).astype(np.float64) - 1)
    x, y = centres * (1 + errors)  # in doubles, so that a plane is rounded once, as by an FMA
    window = np.concatenate([centres, np.ones_like(centres)]).astype(np.float32)
    return Fragments(np.stack([np.ones_like(x), x, y]), window, unclamped=True)


def _planes(vertex: Interface, outputs: Mapping[str, Values], quad: Quad) -> dict[str, Values]:
    """Each output at the near corner, and its slopes, rounded as a rasterizer rounds them."""
    planes, per_pixel = dict(outputs), 1 / np.array([1, *quad.pixels], np.float32)
    for name in (port.name for port in vertex.outputs if port.kind is not Kind.FLAT):
        corners = outputs[name]
        planes[name] = (corners - corners[..., :1] * np.array([0, 1, 1], np.float32)) * per_pixel
    return planes


def _corners(scene: Scene, quad: Quad, name: str) -> Values:
    if name not in quad.attributes:
        return scene.attribute(name)
    x, y = quad.attributes[name]
    return np.array([[0, x, 0], [0, 0, y], [0, 0, 0], [1, 1, 1]], np.float32)[:, None, None]


class _NoiseTextures:
    """Half of the texels have one of a few colours, so that tests for equal ones often hold."""

    def __init__(self, scene: Scene, quad: Quad) -> None:
        self._sizes, self._linear = quad.textures, quad.linear
        random = scene.generator("texels")
        colors = random.integers(256, size=(4, _PERIOD**2)).astype(np.float32) / 255
        common = colors[:, random.integers(PALETTE_SIZE, size=_PERIOD**2)]
        self._colors = np.where(random.random(_PERIOD**2) < 0.5, common, colors)

    def sample(self, lookup: Lookup, _: Arithmetic) -> Values:
        size = self._sizes.get(lookup.texture, _UNKNOWN_SIZE)
        scale = np.array((1, 1) if lookup.addressing is Addressing.TEXELS else size, np.float32)
        at = lookup.coordinates[:2] * scale.reshape(2, 1, 1, 1)
        if lookup.texture not in self._linear:
            return self._texels(*np.floor(at))
        (x, y), (right, up) = np.divmod(at - np.float32(0.5), np.float32(1))
        low, high = (
            (1 - right) * self._texels(x, row) + right * self._texels(x + 1, row)
            for row in (y, y + 1)
        )
        return np.asarray((1 - up) * low + up * high)

    def _texels(self, x: Values, y: Values) -> Values:
        place = x % _PERIOD + y % _PERIOD * _PERIOD
        texels = self._colors[:, np.nan_to_num(place).astype(np.intp)]
        return np.where(np.isnan(place), NAN, texels)
