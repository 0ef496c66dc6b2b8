"""The interpolators as a map: which lanes were in use, and which now carry moved work.

Ports come from the verifier's view of a program, which is the same for every language. The only
spelling relied on is that lanes follow a name as a dot and letters of `xyzw`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from codemotion.ir.promises import Promise
from codemotion.languages import language_of
from codemotion.optimize.result import Programs, Rewrite, Step
from codemotion.verify import Kind, Port

LETTERS = "xyzw"

_INTERPOLATED = (Kind.SMOOTH, Kind.LINEAR, Kind.FLAT)


class LaneUse(StrEnum):
    FREE = "free"
    KEPT = "kept"  # written before, and still
    CARRIER = "carrier"
    FREED = "freed"  # written before, and no longer


@dataclass(frozen=True)
class LaneCell:
    use: LaneUse
    steps: tuple[Step, ...]  # those whose result arrives here


@dataclass(frozen=True)
class InterpolatorRow:
    output: str  # its name in the vertex program
    input: str  # in the fragment program; empty if that does not read it
    lanes: tuple[LaneCell, ...]

    @property
    def carries(self) -> bool:
        return any(lane.steps or lane.use is LaneUse.CARRIER for lane in self.lanes)


def lane_map(result: Rewrite) -> list[InterpolatorRow]:
    before, after = _written(result.original), _written(result.rewritten)
    fragment = result.rewritten.fragment
    ports = language_of(fragment).executable(fragment).interface.inputs
    inputs = {port.link: port.name for port in ports}
    # Otherwise a lane that was written keeps its value, though moved work may share it.
    may_repack = not {Promise.EXCLUSIVE_PAIR, Promise.NEW_VERTEX_PROGRAM}.isdisjoint(
        result.promises
    )

    def lanes(link: str) -> Iterator[LaneCell]:
        name = inputs.get(link, "")
        arriving = [(step, lanes_named(name, " ".join(step.carriers))) for step in result.steps]
        for lane in range(len(LETTERS)):
            was, now = (link in each and lane in each[link].lanes for each in (before, after))
            steps = tuple(step for step, named in arriving if lane in named)
            if not now:
                yield LaneCell(LaneUse.FREED if was else LaneUse.FREE, ())
            else:
                yield LaneCell(
                    LaneUse.CARRIER if not was or (steps and may_repack) else LaneUse.KEPT, steps
                )

    return [
        InterpolatorRow(port.name, inputs.get(link, ""), tuple(lanes(link)))
        for link, port in sorted((before | after).items(), key=lambda item: _natural(item[1].name))
    ]


def lanes_named(name: str, text: str) -> set[int]:
    """The lanes of `name` that the text mentions; all four for a mention without any."""
    if not name or name not in text:
        return set()
    mentions = re.findall(rf"(?<![\w.]){re.escape(name)}(?:\.([{LETTERS}]+))?(?!\w)", text)
    return {LETTERS.index(letter) for letters in mentions for letter in letters or LETTERS}


def _written(pair: Programs) -> dict[str, Port]:
    language = language_of(pair.fragment)
    vertex = pair.vertex or language.stand_in(pair.fragment).program
    outputs = language.executable(vertex).interface.outputs
    return {port.link: port for port in outputs if port.kind in _INTERPOLATED}


def _natural(name: str) -> list[str]:
    return [part.zfill(8) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
