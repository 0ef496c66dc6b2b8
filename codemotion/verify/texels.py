"""Bilinear textures that keep the promise of texel-aligned lookups, whatever the program.

Random coordinates do not fall on the centres of any fixed grid, so the grid is laid where the
lookups fall. Texel values come from a wave g that can change greatly from one texel to the next.
A lookup of the original at c returns g(c), and is recorded. A lookup of the rewritten program
blends g over the grid that passes through the nearest recorded lookup. That equals a weighted sum
of the original's lookups only if they were neighbours, with weights of one sign.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from codemotion.verify.arithmetic import CLEAN, NOISE, Arithmetic, Mask, Values
from codemotion.verify.conditions import Lane, Texels
from codemotion.verify.executable import Addressing, Lookup
from codemotion.verify.scene import Scene
from codemotion.verify.textures import Waves

# In texels: authors write 1/512 as 0.001953. Eight-bit hardware filters are eight times coarser.
_CENTRE_RADIUS = 2**-11
_REACH = 0.72  # no point is further from the nearest centre
_ASPECT = 0.73  # a step gives only one side of a texel, so the other is made different
_SMALL_KERNEL, _PROBED_DRAWS, _NEIGHBOURS = 32, 16, 6  # lookups, draws, lookups


class Grid:
    """Turns coordinates into texels, and holds the original's lookups."""

    def __init__(self, scene: Scene, waves: Waves, texels: Texels, outputs: Mapping[str, Values]):
        self._scene = scene
        self._waves = waves
        self._texels = texels
        self._outputs = outputs  # of the original vertex program
        self._recorded: dict[str, list[Values]] = defaultdict(list)
        self._stacked: dict[str, Values] = {}
        # Where random values have put nearby lookups on different grids, against the promise.
        self.misaligned: Mask = np.zeros((1, 1, 1, 1), bool)

    def record(self, lookup: Lookup, place: Values) -> None:
        self._recorded[lookup.texture].append(place)

    def locate(self, lookup: Lookup) -> Values | None:
        """Two lanes of float64, or None for a lookup that the promise does not cover."""
        place = lookup.coordinates.astype(np.float64)
        if len(place) > 2 or lookup.reference is not None:
            return None
        u, v = place[0], place[1] if len(place) == 2 else np.zeros_like(place[0])
        if self._texels.size:
            width, height = (self._read(lane) for lane in self._texels.size)
            if self._texels.is_inverted:
                return np.stack([u * width, v * height])
            return np.stack([u / np.where(width, width, 1), v / np.where(height, height, 1)])
        if self._texels.step:
            x, y = (self._read(lane) for lane in self._texels.step)
            x = np.where((x == 0) & (y == 0), 1, x)
            located: Values = np.stack([u * x + v * y, (v * x - u * y) / _ASPECT]) / (x * x + y * y)
            return located
        if lookup.addressing is Addressing.TEXELS:
            return np.stack([u, v])
        if self._texels.texture_size:
            return np.stack([u * self._texels.texture_size[0], v * self._texels.texture_size[1]])
        return None

    def nearest(self, lookup: Lookup, place: Values) -> Values:
        """The recorded lookup that is nearest to `place`."""
        if not self._recorded[lookup.texture]:
            return np.zeros_like(place)
        centres = self._candidates(lookup.texture, place)
        distances = _squared_distances(centres, place)
        best = distances.argmin(axis=1, keepdims=True)
        anchor = np.take_along_axis(centres, best, axis=1)

        slack = _CENTRE_RADIUS / 2 + NOISE / 2 * np.abs(anchor).max(axis=0, keepdims=True)
        between = np.take_along_axis(distances, best, axis=1) > slack**2
        if between.any():
            apart = centres - anchor
            off_grid = np.abs(apart - np.rint(apart)).max(axis=0, keepdims=True) > slack
            has_conflict = (off_grid & (distances < _REACH**2)).any(axis=1, keepdims=True)
            self.misaligned = self.misaligned | (between & has_conflict)
        return anchor

    def blend(self, lookup: Lookup, place: Values, anchor: Values) -> Values:
        """The bilinear lookup at `place`, when `anchor` is the centre of a texel."""
        wave = self._waves.wave(lookup)
        whole = np.floor(place - anchor)
        right, up = (place - anchor - whole).astype(np.float32)
        # At most two radians a texel: beyond that, neighbours can agree where g is steep.
        across, along = wave.slopes[:2] * np.minimum(2, 0.05 + 3 * wave.steepness)
        u, v = anchor + whole
        turns = (across * u + along * v) / (2 * np.pi)
        angle = ((turns - np.rint(turns)) * (2 * np.pi)).astype(np.float32) + wave.start(lookup)
        low = wave.at(angle) * (1 - right) + wave.at(angle + across) * right
        high = wave.at(angle + along) * (1 - right) + wave.at(angle + along + across) * right
        blended: Values = low * (1 - up) + high * up
        return blended

    def _candidates(self, texture: str, place: Values) -> Values:
        """Recorded lookups, along the run axis. For a large kernel, only those near some pixels."""
        if texture not in self._stacked:
            recorded = np.broadcast_arrays(*self._recorded[texture])
            self._stacked[texture] = np.concatenate(recorded, axis=1)
        centres, place = np.broadcast_arrays(self._stacked[texture], place)
        if centres.shape[1] <= _SMALL_KERNEL:
            return centres
        probed = np.s_[:, :, :_PROBED_DRAWS, :1]
        distances = _squared_distances(centres[probed], place[probed])
        near = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
        return centres[:, np.unique(near)]

    def _read(self, lane: Lane) -> Values:
        if not lane.passed_down:
            values = self._scene.parameter(lane.parameter)
        elif lane.parameter.name in self._outputs:
            values = self._outputs[lane.parameter.name][..., :1]
        else:
            return np.full((1, 1, 1), np.nan)
        number: Values = values[lane.lane].astype(np.float64)
        return number


class BilinearTextures:
    """The textures of one of the two pairs."""

    def __init__(self, grid: Grid, waves: Waves, *, original: bool) -> None:
        self._grid = grid
        self._waves = waves
        self._original = original

    def sample(self, lookup: Lookup, arithmetic: Arithmetic) -> Values:
        place = self._grid.locate(lookup)
        if place is None:
            return self._waves.sample(lookup, arithmetic)
        if not self._original:
            return self._grid.blend(lookup, place, self._grid.nearest(lookup, place))
        if place.shape[1] == 1:  # the noisy runs come later and repeat this one
            self._grid.record(lookup, place)
        return self._grid.blend(lookup, arithmetic.blurred(place, _CENTRE_RADIUS), place[:, CLEAN])


def _squared_distances(centres: Values, place: Values) -> Values:
    across, along = centres - place
    distances = (across * across + along * along)[None]
    return np.where(np.isnan(distances), np.inf, distances)
