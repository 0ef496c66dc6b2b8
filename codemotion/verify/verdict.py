"""The rule of evidence, for the interpreter and the driver alike.

A judge says which values differ by more than rounding can explain. Of the other pixels, only those
within `CLOSE` agree. The rest are excused: rounding could have moved them that far,
but so could a fault, and in a shader that magnifies rounding a fault shows in no other way.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from codemotion.verify.arithmetic import Mask, Values

CLOSE = 2.0**-13  # relative; a thirty-second of one level of an 8-bit colour
_AGREEING_PER_EXCUSED = 2


class Verdict(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    INCONCLUSIVE = "inconclusive"  # too little agreed to tell


@dataclass(frozen=True)
class Tally:
    """Counts of pixels. One at which the original gives nothing to compare is in none of them."""

    agreeing: int = 0
    excused: int = 0
    differing: int = 0

    @classmethod
    def of(
        cls, expected: Values, error: Values, wrong: Mask, claimed: Mask | bool = True
    ) -> "Tally":
        """Each array has a row for each lane and a column for each pixel. `error` is relative."""
        numbers = claimed & np.isfinite(expected)
        # A constant alpha says nothing about a colour that is not a number.
        lowest = expected.min(axis=1, keepdims=True, where=numbers, initial=np.inf)
        varies = (numbers & (expected > lowest)).any(axis=1, keepdims=True)
        informative = numbers.all(axis=0) | (numbers & varies).any(axis=0)
        differing = wrong.any(axis=0)
        excused = (claimed & ~(error <= CLOSE)).any(axis=0) & ~differing
        agreeing = informative & ~excused & ~differing
        return cls(int(agreeing.sum()), int(excused.sum()), int(differing.sum()))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.agreeing + other.agreeing,
            self.excused + other.excused,
            self.differing + other.differing,
        )

    def verdict(self, enough: int) -> Verdict:
        """`enough` is the fewest agreeing pixels that count as a picture."""
        if self.differing:
            return Verdict.DIFFERENT
        is_shown = self.agreeing >= max(enough, _AGREEING_PER_EXCUSED * self.excused)
        return Verdict.SAME if is_shown else Verdict.INCONCLUSIVE

    def lacks_only_proof(self, enough: int) -> bool:
        """Whether enough pixels agree, and only the number of excused ones leaves doubt."""
        return self.verdict(enough) is Verdict.INCONCLUSIVE and self.agreeing >= enough

    @property
    def shortfall(self) -> str:
        """Why the verdict is inconclusive."""
        if self.agreeing < _AGREEING_PER_EXCUSED * self.excused:
            return (
                f"rounding could hide a difference at {self.excused} pixels,"
                f" and only {self.agreeing} agree"
            )
        return f"only {self.agreeing} pixels were drawn with a value to compare"
