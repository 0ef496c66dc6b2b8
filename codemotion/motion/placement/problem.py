"""Placement with the shaders taken out: meet every root goal at the least total cost.

A goal is met by choosing one of its options. An option has a cost and needs further goals, and a
goal that several options need is paid for once. Some options request lanes in an interpolator,
where equal values share a lane.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

LANES = 4


class Budget(Enum):
    """What placement can restrict when a finished plan turns out to exceed a limit."""

    VERTEX_WORK = auto()
    PARAMETERS = auto()
    LIVE_VALUES = auto()  # values that are kept in a temporary for longer
    SWIZZLES = auto()
    INTERPOLATORS = auto()
    CARRIERS = auto()  # new lanes; only a caller sets this one


class LaneRequest(NamedTuple):
    """Values to carry. Users of one set of values must share a goal, or it is carried twice."""

    keys: tuple[Hashable, ...]  # distinct values that must travel in one interpolator
    lanes: tuple[int, ...] | None = None  # fixed lanes; one such request for each interpolator
    number: int = 0  # in order of first use, which the interpolators are to follow
    mode: Hashable = None  # only requests of one mode share an interpolator
    depth: int = 0  # of the longest chain of operations behind it
    alone: bool = False  # nothing else may share its interpolator


@dataclass(eq=False)
class Option:
    cost: float
    needs: tuple["Goal", ...] = ()
    how: Callable[..., Any] | None = None  # makes the replacement; None keeps the text
    uses: Mapping[Budget, float] = field(default_factory=dict)
    request: LaneRequest | None = None


@dataclass(eq=False)
class Goal:
    options: list[Option] = field(default_factory=list, repr=False)
    saving: float = 0.0  # a guess at what meeting it saves, for problems too large to solve whole


@dataclass(frozen=True, eq=False)
class UsedInterpolator:
    """An interpolator that is already in use."""

    number: int
    free: tuple[int, ...]
    present: Mapping[Hashable, int]  # the lane of each value that a request may share
    cost: float  # of putting anything in it
    kept: Goal | None = None  # if set, the interpolator is empty unless this goal is chosen


@dataclass(frozen=True)
class PlacementProblem:
    roots: tuple[Goal, ...]
    empty: tuple[int, ...]  # the interpolators that are wholly unused
    in_use: tuple[UsedInterpolator, ...] = ()
    interpolator_cost: float = 0.0
    lane_cost: float = 0.0

    def goals(self) -> Iterator[Goal]:
        """Every goal that some choice could need."""
        pending = [*self.roots, *(existing.kept for existing in self.in_use if existing.kept)]
        seen = set(pending)
        pending = list(dict.fromkeys(pending))
        while pending:
            goal = pending.pop()
            yield goal
            for option in goal.options:
                for need in option.needs:
                    if need not in seen:
                        seen.add(need)
                        pending.append(need)


class LaneAssignment(NamedTuple):
    interpolator: int
    lanes: Mapping[Hashable, int]


@dataclass(frozen=True)
class Solution:
    chosen: Mapping[Goal, Option]  # exactly the goals that are needed
    assignments: Mapping[Option, LaneAssignment]
    used: Mapping[Budget, float]
    failure: str = ""  # why the solver gave no answer, so that this is just the text as it is
