"""Textures made of sine waves, and in some draws of flat patches.

Each texture, channel and draw has a wave of its own. Steep waves show a small error in a
coordinate, and gentle ones a small error in a weight. Waves are smooth, so rounding stays small.

Patches have a few colours, so that texels are often zero or equal. The last bit of a coordinate
can move a lookup across an edge. Where noise does that, the texel is undefined in that run, and
the pixel is excused.
"""

from typing import NamedTuple

import numpy as np

from codemotion.verify.arithmetic import CLEAN, NAN, Arithmetic, Values
from codemotion.verify.executable import Addressing, Lookup
from codemotion.verify.scene import PALETTE_SIZE, Scene

# A coordinate near zero may be reached from a larger neighbour, and inherit its rounding.
_COORDINATE_RADIUS = 1e-7
_PATCHES = 64  # the pattern of colours repeats after this power of two


class Wave(NamedTuple):
    slopes: Values  # from -1 to 1, for three coordinates, the bias and the reference
    steepness: Values  # from 0 to 1
    phase: Values
    middle: Values
    amplitude: Values
    depth: Values
    patches: Values  # four lanes of colours, for one flat draw after another

    def at(self, angle: Values) -> Values:
        return self.middle + self.amplitude * np.sin(angle)

    def start(self, lookup: Lookup) -> Values:
        # Level 0 is not the level that a plain lookup picks.
        detail = lookup.bias if lookup.level is None else lookup.level + 1
        return self.phase if detail is None else self.phase + self.slopes[3] * detail


class Waves:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._waves: dict[str, Wave] = {}
        flat = np.flatnonzero(scene.has_flat_textures)  # these draws follow one another
        self._flat = slice(flat[0], flat[-1] + 1) if len(flat) else slice(0)
        self._rows = _PATCHES * np.arange(len(flat))[:, None]
        self._pattern = scene.generator("patches").integers(PALETTE_SIZE, size=_PATCHES)

    def wave(self, lookup: Lookup) -> Wave:
        # A unit holds a separate texture for each target.
        key = f"texture {lookup.texture} {lookup.addressing.name} {len(lookup.coordinates)}"
        if key not in self._waves:
            chance = self._scene.uniform(key, 27)
            signed = chance[25:26] < 0.3  # float textures are not confined to 0..1
            self._waves[key] = Wave(
                slopes=2 * chance[:20].reshape(5, 4, *chance.shape[1:]) - 1,
                steepness=chance[24:25],
                phase=np.float32(2 * np.pi) * chance[20:24],
                middle=np.where(signed, 0, np.float32(0.5)),
                amplitude=np.where(signed, 2, np.float32(0.5)),
                depth=np.floor(5 * chance[26:]) / 4,
                patches=self._scene.palette(key)[:, 0, self._flat][..., self._pattern].reshape(
                    4, -1
                ),
            )
        return self._waves[key]

    def sample(self, lookup: Lookup, arithmetic: Arithmetic) -> Values:
        wave = self.wave(lookup)
        place = lookup.coordinates
        if lookup.addressing is Addressing.DIRECTION:
            place = place / arithmetic.singular(np.abs(place).max(axis=0, keepdims=True))
        place = arithmetic.blurred(place, _COORDINATE_RADIUS) * np.exp2(9 * wave.steepness)
        angle = wave.start(lookup)
        for slope, coordinate in zip(wave.slopes, place, strict=False):
            angle = angle + slope * coordinate
        if lookup.reference is None:
            angle = arithmetic.operand(angle)
            texel = wave.at(angle)
            texel[:, :, self._flat] = self._patch(wave, angle[:1, :, self._flat])
            return texel
        # The depth is one round number for the whole draw: references often tie with it, and
        # rounding in the coordinate cannot flip the comparison.
        angle = arithmetic.operand(angle + wave.slopes[4] * lookup.reference)
        return wave.at(angle) * (1 - arithmetic.less(wave.depth, lookup.reference) / 2)

    def _patch(self, wave: Wave, angle: Values) -> Values:
        """A patch is a stripe one radian wide, across the first channel's wave."""
        stripe = np.floor(angle[0])
        is_steady = (stripe == stripe[CLEAN]) & np.isfinite(stripe)
        number = stripe.astype(np.intp) & (_PATCHES - 1)
        colors = wave.patches.take(self._rows + number, axis=1)
        return colors if is_steady.all() else np.where(is_steady, colors, NAN)
