"""Which pixels a statement runs for.

A branch on an undefined condition may or may not be taken. Both sides then run, and what either
writes becomes undefined. Operations return their operand itself when nothing changes, so `is`
tells cheaply that control flow has not diverged.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from codemotion.languages.glsl.interpreter.values import NAN, Value, merge
from codemotion.verify import Values

_Bits = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Mask:
    surely: _Bits
    possibly: _Bits  # wherever `surely` is, too

    def where(self, condition: Values) -> "Mask":
        true = condition == 1
        return self if true.all() else _mask(self.surely & true, self.possibly & (condition != 0))

    def union(self, other: "Mask") -> "Mask":
        if self is NOWHERE or other is NOWHERE:
            return other if self is NOWHERE else self
        return Mask(self.surely | other.surely, self.possibly | other.possibly)

    def without(self, other: "Mask") -> "Mask":
        if other is NOWHERE:
            return self
        return _mask(self.surely & ~other.possibly, self.possibly & ~other.surely)

    def as_uncertain(self) -> "Mask":
        return Mask(NOWHERE.surely, self.possibly)

    def write(self, new: Value, old: Value) -> Value:
        return new if self is EVERYWHERE else merge(self.surely, ~self.possibly, new, old)

    def share(self) -> float:
        """The fraction of the pixels that are surely in it. Only the run without noise counts."""
        return float(self.surely[:, 0].mean())

    def as_numbers(self) -> Values:
        return np.where(self.surely, 1, np.where(self.possibly, NAN, 0))


def _mask(surely: _Bits, possibly: _Bits) -> Mask:
    return Mask(surely, possibly) if possibly.any() else NOWHERE


EVERYWHERE = Mask(np.ones((1, 1, 1, 1), bool), np.ones((1, 1, 1, 1), bool))
NOWHERE = Mask(~EVERYWHERE.surely, ~EVERYWHERE.possibly)
