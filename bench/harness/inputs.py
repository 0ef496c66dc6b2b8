"""The numbers that a draw is given. Each follows from a name and a seed, alike for any pair."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from random import Random

import numpy as np

_CORNERS = np.array([(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0)])
_POSITION = re.compile(r"pos|vertex|^p$", re.IGNORECASE)
_TEXEL = re.compile(r"texel|offset|step", re.IGNORECASE)


@dataclass(frozen=True)
class Inputs:
    seed: int = 0
    fixed: Mapping[str, float] = field(default_factory=dict)  # by name, for every lane
    flat_textures: bool = False  # a few equal texels, zeros among them, in place of noise
    nudge: float = 0.0  # the relative change to every float that is not fixed

    def floats(self, name: str, count: int) -> np.ndarray:
        if name in self.fixed:
            return np.full(count, self.fixed[name])
        random = self._random(name)
        if name.endswith("Size"):
            return np.array([random.choice((8.0, 12.0, 16.0, 20.0)) for _ in range(count)])
        scale = 0.125 if _TEXEL.search(name) else 1.0
        return self._nudged(name, [random.uniform(0.1, 1.1) * scale for _ in range(count)])

    def integers(self, name: str, count: int) -> list[int]:
        random = self._random(name)
        return [int(self.fixed.get(name, random.randint(0, 3))) for _ in range(count)]

    def booleans(self, name: str, count: int) -> list[int]:
        return [value % 2 for value in self.integers(name, count)]

    def matrix(self, name: str, columns: int, rows: int) -> np.ndarray:
        """Near the identity, so that what it transforms stays in sight."""
        noise = self.floats(f"{name} matrix", columns * rows).reshape(columns, rows) - 0.6
        return np.eye(columns, rows) + 0.15 * noise

    def register(self, name: str, stage: object) -> np.ndarray:
        """With an even seed, a vertex program's registers are the rows of matrices."""
        if name in self.fixed or self.seed % 2 or str(stage) == "fragment":
            return self.floats(name if name in self.fixed else f"{stage} {name}", 4)
        numbers = re.findall(r"\d+", name) or ["0"]
        return self.matrix(name, 4, 4)[int(numbers[-1]) % 4]

    def attribute(self, name: str) -> np.ndarray:
        """Its value at each corner of a quad. Even seeds have a perspective."""
        random = self._random(name)
        noise = np.array([[random.uniform(-1, 1) for _ in range(4)] for _ in _CORNERS])
        if _POSITION.search(name):
            w = 1 + 0.2 * noise[:, 3:] * (self.seed % 2 == 0)
            return np.hstack([(2 * _CORNERS - 1) * w, 0.3 + 0.1 * noise[:, 2:3], w])
        values = np.hstack([_CORNERS + 0.06 * noise[:, :2], (0.5, 0.9) + 0.3 * noise[:, 2:]])
        return self._nudged(name, values)

    def _random(self, name: str) -> Random:
        return Random(f"{self.seed} {name}")

    def _nudged(self, name: str, values: object) -> np.ndarray:
        values = np.array(values)
        if not self.nudge:
            return values
        signs = self._random(f"{name} {abs(self.nudge)}").choices((-1, 1), k=values.shape[-1])
        return values * (1 + self.nudge * np.array(signs))
