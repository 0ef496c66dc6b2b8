"""What `codemotion bench` measured, for a terminal and as JSON."""

import math
from collections.abc import Sequence
from typing import Any

from codemotion.gl import TRANSLATED, Timing, Verdict
from codemotion.optimize.timing import ENOUGH_DRAWN, Measurement
from codemotion.report.json_output import document
from codemotion.source.diagnostics import printable

_CLOCKS = {"gpu": "GPU timer queries", "cpu": "processor time", "wall": "wall-clock time"}
_HEADINGS = ("pair", "instructions", "time ratio", "95% interval", "largest error", "verdict")


def verdict(measurement: Measurement) -> str:
    timing, difference = measurement.timing, measurement.difference
    if not (timing and difference):
        return "unchanged"
    if difference.verdict is Verdict.DIFFERENT:
        return "different picture"
    if timing.drawn < ENOUGH_DRAWN:
        return "too little drawn"
    if timing.no_difference:
        return "no difference"
    return "faster" if timing.ratio < 1 else "slower"


def as_text(measurements: Sequence[Measurement], driver: str, size: int, rounds: int) -> str:
    clocks = {_CLOCKS[each.timing.clock] for each in measurements if each.timing}
    method = ", ".join([f"{size}x{size} pixels", f"{rounds} interleaved rounds", *sorted(clocks)])
    table = [_HEADINGS, *map(_row, measurements)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    disagreements = [
        f"{printable(each.name)}: {each.difference.message}"
        for each in measurements
        if each.difference and not each.difference.same
    ]
    translated = ", ".join(printable(each.name) for each in measurements if each.is_translated)
    notes = [f"drawn and timed {TRANSLATED}: {translated}"] if translated else []
    return "\n".join([printable(driver), method, "", *lines, *notes, *disagreements])


def as_json(measurements: Sequence[Measurement], driver: str, size: int, rounds: int) -> str:
    return document(driver=driver, size=size, rounds=rounds, pairs=list(map(_record, measurements)))


def _row(measurement: Measurement) -> tuple[str, ...]:
    result, timing, difference = measurement.result, measurement.timing, measurement.difference
    figures = ["-"] * 3
    if timing and difference:
        judged = difference.verdict is not Verdict.INCONCLUSIVE
        error = f"{difference.largest_error:.1e}" if judged else "unknown"
        figures = [f"{timing.ratio:.2f}", f"{timing.low:.2f} to {timing.high:.2f}", error]
    counts = f"{result.before.instructions} -> {result.after.instructions}"
    return printable(measurement.name), counts, *figures, verdict(measurement)


def _record(measurement: Measurement) -> dict[str, Any]:
    result, timing, difference = measurement.result, measurement.timing, measurement.difference
    picture = difference and {
        "verdict": str(difference.verdict),
        "message": difference.message,
        # JSON has no infinity, which is the distance from a NaN to a number.
        "largest_error": error if math.isfinite(error := difference.largest_error) else None,
    }
    return {
        "name": measurement.name,
        "target": result.target.name,
        "promises": list(map(str, result.promises)),
        "instructions": {"before": result.before.instructions, "after": result.after.instructions},
        "verdict": verdict(measurement),
        "translated": measurement.is_translated,
        "time": timing and _time(timing, measurement.original_seconds),
        "picture": picture,
    }


def _time(timing: Timing, original_seconds: float | None) -> dict[str, Any]:
    return {
        "ratio": timing.ratio,
        "interval": [timing.low, timing.high],
        "seconds": {"before": original_seconds, "after": timing.seconds},
        "clock": timing.clock,
        "drawn": timing.drawn,
    }
