"""What `codemotion bench` measured, and on what inputs, for a terminal and as JSON."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from codemotion.gl import TRANSLATED, Timing, Verdict
from codemotion.gl.workloads import Size, UsedInputs
from codemotion.optimize.timing import ENOUGH_DRAWN, Measurement
from codemotion.project.timing import TimedRun
from codemotion.report.json_output import document
from codemotion.source.diagnostics import printable

_CLOCKS = {"gpu": "GPU timer queries", "cpu": "processor time", "wall": "wall-clock time"}
_HEADINGS = (
    "pair",
    "instructions",
    "ms a draw",
    "time ratio",
    "95% interval",
    "largest error",
    "verdict",
)


@dataclass(frozen=True)
class Bench:
    """All that one command measured."""

    driver: str
    size: Size  # at which pairs were drawn
    rounds: int
    pairs: Sequence[Measurement]
    runs: Sequence[TimedRun]

    @property
    def differs(self) -> bool:
        pictures = [*(each.difference for each in self.pairs), *(run.picture for run in self.runs)]
        return any(each and each.verdict is Verdict.DIFFERENT for each in pictures)


def verdict(measurement: Measurement) -> str:
    if not measurement.difference:
        return "unchanged"
    return _verdict([measurement.timing], measurement.difference.verdict)


def run_verdict(run: TimedRun) -> str | None:
    if not run.timings[1:]:
        return "unchanged" if run.is_rewrite else None
    return _verdict(run.timings, run.picture.verdict if run.picture else None)


def _verdict(timings: Sequence[Timing], picture: Verdict | None) -> str:
    """Of the last, against the first."""
    if picture is Verdict.DIFFERENT:
        return "different picture"
    if any(each.drawn < ENOUGH_DRAWN for each in timings):
        return "too little drawn"
    if timings[-1].no_difference:
        return "no difference"
    return "faster" if timings[-1].ratio < 1 else "slower"


def as_text(bench: Bench) -> str:
    timings = [*(each.timing for each in bench.pairs), *(run.timings[0] for run in bench.runs)]
    method = [f"{_size(bench.size)} pixels"] * bool(bench.pairs)
    method += f"{bench.rounds} interleaved rounds", *sorted({_CLOCKS[t.clock] for t in timings})
    sections = [[bench.driver, ", ".join(method)], list(_pair_lines(bench.pairs))]
    sections += (list(_run_lines(run)) for run in bench.runs)
    for pair in bench.pairs:
        sections.append(list(_input_lines(pair.name, pair.original, pair.timing)))
    for run in bench.runs:
        if run.is_rewrite:
            sections.append(list(_input_lines(run.name, *run.timings)))
        else:
            named = zip(run.subjects, run.timings, strict=True)
            sections += (list(_input_lines(subject.name, timing)) for subject, timing in named)
    return "\n\n".join("\n".join(map(printable, lines)) for lines in sections if lines)


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _size(size: Size) -> str:
    return f"{size[0]}x{size[1]}"


def milliseconds(seconds: float) -> str:
    """To three digits at least, with no exponent."""
    return f"{1000 * seconds:.{max(0, -1 - math.floor(math.log10(seconds or 1)))}f}"


def _ratio(timing: Timing) -> tuple[str, str]:
    return f"{timing.ratio:.2f}", f"{timing.low:.2f} to {timing.high:.2f}"


def _pair_lines(pairs: Sequence[Measurement]) -> Iterator[str]:
    yield from _table([_HEADINGS, *map(_pair_row, pairs)]) if pairs else ()
    if translated := ", ".join(each.name for each in pairs if each.is_translated):
        yield f"drawn and timed {TRANSLATED}: {translated}"
    for each in pairs:
        if each.difference and not each.difference.same:
            yield f"{each.name}: {each.difference.message}"


def _pair_row(measurement: Measurement) -> tuple[str, ...]:
    result, timing, difference = measurement.result, measurement.timing, measurement.difference
    times, figures = milliseconds(measurement.original.seconds), ["-"] * 3
    if difference:
        judged = difference.verdict is not Verdict.INCONCLUSIVE
        figures = [*_ratio(timing), f"{difference.largest_error:.1e}" if judged else "unknown"]
        times += f" -> {milliseconds(timing.seconds)}"
    counts = f"{result.before.instructions} -> {result.after.instructions}"
    return measurement.name, counts, times, *figures, verdict(measurement)


def _run_lines(run: TimedRun) -> Iterator[str]:
    has_ratios = bool(run.timings[1:])
    rows = [("", "size", "ms a draw", "95% interval", *("time ratio", "95% interval") * has_ratios)]

    def add(name: str, timing: Timing, is_compared: bool) -> None:
        inputs = timing.inputs or [*timing.passes.values()][-1].inputs
        interval = " to ".join(map(milliseconds, timing.seconds_interval))
        ratio = _ratio(timing) if is_compared else ("", "") * has_ratios
        size = _size(inputs.size) if inputs else ""
        rows.append((name, size, milliseconds(timing.seconds), interval, *ratio))

    for number, (subject, timing) in enumerate(zip(run.subjects, run.timings, strict=True)):
        add(subject.name, timing, number > 0)
        for name, each in timing.passes.items():
            is_compared = run.is_rewrite and number > 0 and name in run.timings[0].passes
            add(f"  {name} {each.inputs.shader if each.inputs else ''}", each, is_compared)
    yield from _table(rows)
    if word := run_verdict(run):
        yield f"{run.name}: {word}" + (f"; {run.picture.message}" if run.picture else "")
    elif run.timings[0].drawn < ENOUGH_DRAWN:
        yield f"only {run.timings[0].drawn:.0%} of the pixels were drawn"
    if translated := ", ".join(each.name for each in run.subjects if each.is_translated):
        yield f"drawn and timed {TRANSLATED}: {translated}"


def _input_lines(name: str, *versions: Timing) -> Iterator[str]:
    """A rewrite has its original's inputs, so only what it adds is listed."""
    by_pass: dict[str, list[UsedInputs]] = {}
    for timing in versions:
        for key, each in (timing.passes or {"": timing}).items():
            by_pass.setdefault(key, []).extend(filter(None, [each.inputs]))
    for key, every in by_pass.items():
        first, rows = every[0], {}
        for inputs in every:
            for sampler, (contents, size, stored, filtering, wrap) in inputs.textures.items():
                rows[sampler] = f"{contents}, {_size(size)} {stored}, {filtering}, {wrap}"
            for uniform, numbers in inputs.values.items():
                rows.setdefault(uniform, ", ".join(f"{each:.7g}" for each in numbers))
            rows |= inputs.attributes
        facts = filter(
            None, (name, key, f"drawn to {_size(first.size)} {first.format}", first.build)
        )
        yield f"Inputs of {', '.join(facts)}"
        yield from (f"  {line}" for line in _table(list(rows.items())))


def as_json(bench: Bench) -> str:
    width, height = bench.size
    return document(
        driver=bench.driver,
        size=width if width == height else None,
        width=width,
        height=height,
        rounds=bench.rounds,
        pairs=list(map(_pair_record, bench.pairs)),
        runs=list(map(_run_record, bench.runs)),
    )


def _pair_record(measurement: Measurement) -> dict[str, Any]:
    result, timing, difference = measurement.result, measurement.timing, measurement.difference
    original = measurement.original
    return {
        "name": measurement.name,
        "target": result.target.name,
        "promises": list(map(str, result.promises)),
        "instructions": {"before": result.before.instructions, "after": result.after.instructions},
        "verdict": verdict(measurement),
        "translated": measurement.is_translated,
        "original": {
            "seconds": original.seconds,
            "seconds_interval": original.seconds_interval,
            "clock": original.clock,
            "drawn": original.drawn,
        },
        "time": difference
        and {
            "ratio": timing.ratio,
            "interval": [timing.low, timing.high],
            "seconds": {"before": original.seconds, "after": timing.seconds},
            "clock": timing.clock,
            "drawn": timing.drawn,
        },
        "picture": difference
        and _picture(difference.verdict, difference.message, difference.largest_error),
        "inputs": {"before": _inputs(original.inputs), "after": _inputs(timing.inputs)},
    }


def _run_record(run: TimedRun) -> dict[str, Any]:
    def record(name: str, timing: Timing, is_compared: bool) -> dict[str, Any]:
        return {
            "name": name,
            "seconds": timing.seconds,
            "seconds_interval": timing.seconds_interval,
            "ratio": timing.ratio if is_compared else None,
            "interval": [timing.low, timing.high] if is_compared else None,
            "inputs": _inputs(timing.inputs),
        }

    subjects = []
    for number, (subject, timing) in enumerate(zip(run.subjects, run.timings, strict=True)):
        earlier = run.timings[0].passes if number and run.is_rewrite else {}
        passes = [record(name, each, name in earlier) for name, each in timing.passes.items()]
        own = {"drawn": timing.drawn, "translated": subject.is_translated, "passes": passes}
        subjects.append(record(subject.name, timing, number > 0) | own)
    picture = run.picture
    return {
        "verdict": run_verdict(run),
        "clock": run.timings[0].clock,
        "picture": picture and _picture(picture.verdict, picture.message, picture.largest_error),
        "subjects": subjects,
    }


def _picture(outcome: Verdict, message: str, largest_error: float) -> dict[str, Any]:
    return {"verdict": str(outcome), "message": message, "largest_error": _finite(largest_error)}


def _finite(number: float) -> float | None:
    """JSON has no infinity, which is the distance from a NaN to a number."""
    return number if math.isfinite(number) else None


def _inputs(inputs: UsedInputs | None) -> Mapping[str, Any] | None:
    if not inputs:
        return None
    return vars(inputs) | {
        "textures": {name: each._asdict() for name, each in inputs.textures.items()},
        "values": {name: list(map(_finite, each)) for name, each in inputs.values.items()},
    }
