"""Motion between the passes of a graph. `steps.py` has the order, and docs/texels.md the rules."""

from typing import NamedTuple

MAX_ERROR = 1.0  # in levels of 255


class PassChange(NamedTuple):
    """A pass that was added or fused."""

    name: str
    description: str
    saving: float  # as a share of the frame, by the target's prices
    error: float | None  # of the whole graph so far, in levels of 255; None if it was not drawn

    def __str__(self) -> str:
        drawn = "not drawn" if self.error is None else f"drawn within {self.error:.3g}/255"
        return f"{self.description}; about {self.saving:.0%} off the frame, proved, and {drawn}"
