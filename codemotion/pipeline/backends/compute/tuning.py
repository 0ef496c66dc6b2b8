"""Finds the fastest schedule by measurement, and remembers it in the user's cache folder.

An entry is one small file, named for the device and the kernels, so processes that tune at once
cannot lose each other's work. Whatever cannot be read as a current entry counts as absent.
"""

import hashlib
import json
import os
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from codemotion.gl import DriverError
from codemotion.pipeline.backends.compute.capabilities import Capabilities
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.schedule import Schedule

VERSION = 1  # raise it when the kernels change enough to change which schedule is fastest
_ROUNDS = 3
_NOISE_MARGIN = 0.97  # a smaller gain is noise

Choices = Mapping[str, Sequence[Any]]


class TunedSchedule(NamedTuple):
    schedule: Schedule
    trial: str  # the size and the knobs that it was measured with

    @property
    def checksum(self) -> str:
        return _digest(f"Entry(schedule={self.schedule!r}, trial={self.trial!r})")


class ScheduleCache:
    def __init__(self, device: str, caps: Capabilities) -> None:
        self._device, self._caps = device, caps
        self._known: dict[object, TunedSchedule | None] = {}

    def read_once(self, key: object) -> TunedSchedule | None:
        """As `read`, but cached, so that another process's tuning cannot affect this device."""
        if key not in self._known:
            self._known[key] = self.read(key)
        return self._known[key]

    def read(self, key: object) -> TunedSchedule | None:
        try:
            saved = json.loads(self._path(key).read_bytes())
            if (saved["version"], saved["device"]) != (VERSION, self._device):
                return None
            entry = TunedSchedule(Schedule(**saved["schedule"]), saved["trial"])
            if saved["digest"] != entry.checksum:  # damage can leave a valid schedule
                return None
            self._caps.check(entry.schedule)
        except (OSError, ValueError, LookupError, TypeError, RecursionError, PipelineError):
            return None
        self._known[key] = entry
        return entry

    def write(self, key: object, entry: TunedSchedule) -> None:
        """If the folder cannot be written, the entry lasts as long as the device."""
        self._known[key] = entry
        path = self._path(key)
        saved = {"version": VERSION, "device": self._device, "trial": entry.trial}
        saved |= {"schedule": entry.schedule.knobs, "digest": entry.checksum}
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                draft = Path(folder, path.name)
                draft.write_text(json.dumps(saved))
                draft.replace(path)

    def _path(self, key: object) -> Path:
        folder = os.environ.get("CODEMOTION_CACHE") or platformdirs.user_cache_dir("codemotion")
        return Path(folder, "schedules", f"{_digest(repr((self._device, key)))}.json")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def filter_choices(caps: Capabilities, ndim: int, passes: int, steps: int) -> Choices:
    tiles = [(16, 64), (24, 64), (32, 128)]
    groups = [(1, 64), (4, 64), (8, 32), (16, 16)]
    if caps.native_width > 1:
        tiles = [(32, 2048), (64, 512), (64, 1024), (128, 256), (128, 512)]
        if ndim == 3:
            tiles = [(16, 1024), (32, 256), (32, 1024), (64, 1024)]
        groups = [(1, 1), (1, 8)]
    return {
        "tile": [False, *tiles],
        "fuse": [True, False] * (passes > 1),
        "steps": sorted({min(depth, steps) for depth in (1, 2, 4, 10, 20)}) * (steps > 1),
        "width": caps.widths[-3:],
        "group": groups,
    }


def reduction_choices(caps: Capabilities, variants: Sequence[str]) -> Choices:
    groups = [(1, 1), (1, 16)] if caps.native_width > 1 else [(1, 32), (1, 64), (1, 256)]
    return {"variant": variants, "width": caps.widths[-3:], "group": groups}


def search(
    start: Schedule, fixed: Schedule, choices: Choices, attempt: Callable[[Schedule], object]
) -> Schedule:
    """One knob at a time, in interleaved rounds. Trying every combination would take minutes."""
    best = fixed.over(start)
    attempt(best)
    for knob, values in choices.items():
        if knob in fixed.knobs:
            continue
        times: dict[Schedule, list[float]] = {best: []}
        for candidate in (Schedule(**{knob: value}).over(best) for value in values):
            with suppress(DriverError, PipelineError):  # the device cannot run it
                if candidate not in times:
                    attempt(candidate)  # compiles
                    times[candidate] = []
        for _ in range(_ROUNDS * (len(times) > 1)):
            for candidate, taken in times.items():
                began = time.perf_counter()
                attempt(candidate)
                taken.append(time.perf_counter() - began)
        least = {candidate: min(taken, default=0.0) for candidate, taken in times.items()}
        least[best] *= _NOISE_MARGIN
        best = min(least, key=least.__getitem__)
    return best
