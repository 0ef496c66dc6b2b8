"""How a compute back end divides its work. A schedule affects the speed, not the formula."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from codemotion.pipeline.errors import PipelineError, whole_number

WIDTHS = (1, 2, 4, 8, 16)
VARIANTS = ("serial", "tree", "subgroup", "atomic")


@dataclass(frozen=True, kw_only=True, repr=False)
class Schedule:
    """A knob left at None takes its tuned value, or else the device's default."""

    group: tuple[int, int] | None = None  # work items down and across; powers of two
    width: int | None = None  # floats in a vector
    tile: tuple[int, int] | Literal[False] | None = None  # rows and floats, in local memory
    fuse: bool | None = None  # the passes of a chain share a tile and a launch
    steps: int | None = None  # the most time steps in a launch
    variant: str | None = None  # of a reduction

    def __post_init__(self) -> None:
        if self.group is not None:
            self._set("group", group := _pair(self.group, "group"))
            if any(side & (side - 1) for side in group):
                raise PipelineError(f"a group's sides must be powers of two, not {group}")
        if self.tile is not None and self.tile is not False:
            self._set("tile", _pair(self.tile, "tile"))
        for knob in ("width", "steps"):
            if getattr(self, knob) is not None:
                self._set(knob, whole_number(getattr(self, knob), knob, 1))
        for knob, choices in (("width", WIDTHS), ("variant", VARIANTS), ("fuse", (True, False))):
            value = getattr(self, knob)
            if value is not None and not (np.isscalar(value) and value in choices):
                names = ", ".join(map(str, choices))
                raise PipelineError(f"{knob} cannot be {value!r}: choose from {names}")

    def __repr__(self) -> str:
        return f"Schedule({', '.join(f'{k}={v!r}' for k, v in self.knobs.items())})"

    @property
    def knobs(self) -> dict[str, Any]:
        """The fields that are not None."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    def over(self, fallback: "Schedule") -> "Schedule":
        return replace(fallback, **self.knobs)

    def _set(self, knob: str, value: object) -> None:
        object.__setattr__(self, knob, value)


AUTOMATIC = Schedule()


def checked_schedule(given: object) -> Schedule:
    if given is not None and not isinstance(given, Schedule):
        raise PipelineError(f"expected a Schedule, not {type(given).__name__}")
    return given or AUTOMATIC


def _pair(given: object, what: str) -> tuple[int, int]:
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise PipelineError(f"{what} is two whole numbers, down and across, not {given!r}")
    return whole_number(given[0], what, 1), whole_number(given[1], what, 1)
