"""Measures everything in docs/benchmarks.md, and remakes its tables and its chart.

    python -m bench.tables [--only arb|glsl|real]

`real` is the table of real ARB applications, which `arb` includes. The exit status is 1 if a goal
is missed. The tables are written either way.
"""

import argparse
import os
import platform
import re
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from bench import gallery, gallery_counts, gallery_times, glsl_figures, glsl_gallery, radeon
from bench.goals import Figures, control_counts, goals, ratio
from codemotion.report.chart import draw_chart

DOCS = Path(__file__).parent.parent / "docs"
_VERDICTS = {True: "pass", False: "**miss**", None: "not measured"}


def measure():
    """Counts in parallel, and then times one driver at a time, so that nothing disturbs it."""
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        controls = {chip: gallery_counts.native_controls(chip) for chip in radeon.CHIPS}
        native = dict(zip(radeon.CHIPS, pool.map(gallery_counts.native, radeon.CHIPS), strict=True))
        real = gallery_counts.real(pool)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        drivers = gallery_times.SIZES
        times = dict(zip(drivers, pool.map(gallery_times.measure, drivers), strict=True))
    return Figures(native, controls, times, real)


def _table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _goals(figures):
    rows = [(*goal[:3], _VERDICTS[goal.met]) for goal in goals(figures)]
    return _table(("Case", "Goal", "Measured", "Verdict"), rows)


def _summary(figures):
    def gains(setting, promised):
        results = [gallery.optimized(name, promised=promised) for name in gallery.NAMES]
        moved = sum(result.gain_from_motion > 0 for result in results)
        yield f"{moved} of {len(results)}"
        for times in figures.times.values():
            timed = [timing for timing in getattr(times, setting).values() if timing]
            faster, slower = sum(t.high < 1 for t in timed), sum(t.low > 1 for t in timed)
            ratios = [t.ratio for t in timed] + [1] * (len(results) - len(timed))
            yield f"{faster} faster, {slower} slower, mean {statistics.geometric_mean(ratios):.2f}"

    rows = [("Drop-in", *gains("drop_in", False)), ("With promises", *gains("promised", True))]
    return _table(("", "Gain beyond clean-up, `generic`", *figures.times), rows)


def _counts(figures):
    def row(name):
        drop_in, promised = (gallery.optimized(name, promised=p) for p in (False, True))
        counts = (drop_in.before, drop_in.after, promised.after)
        native = (
            " / ".join("refused" if each.refused else str(each.instructions) for each in chip[name])
            for chip in figures.native.values()
        )
        generic = " / ".join(str(each.instructions) for each in counts)
        return name, generic, drop_in.gain_from_motion, drop_in.gain_from_cleanup, *native

    chips = (f"{chip.upper()} native" for chip in figures.native)
    headings = ("Program", "`generic`", "Drop-in: by motion", "by clean-up", *chips)
    return _table(headings, map(row, gallery.NAMES))


def _times(figures):
    columns = {}
    for driver, times in figures.times.items():
        columns |= {f"{driver}, drop-in": times.drop_in, f"{driver}, promises": times.promised}
    rows = [(name, *(ratio(c[name]) for c in columns.values())) for name in gallery.NAMES]
    return _table(("Program", *columns), rows)


def _controls(figures):
    rows = [
        (
            name,
            "promises" if gallery.control_needs_promises(name) else "drop-in",
            *(f"{ours} / {theirs}" for ours, theirs in control_counts(figures, name).values()),
            *(ratio(times.over_control[name]) for times in figures.times.values()),
        )
        for name in gallery.CONTROLS
    ]
    chips = map(str.upper, figures.native)
    return _table(("Program", "Setting", "`generic`", *chips, *figures.times), rows)


def _real(real):
    def row(setting, gains):
        before, after, motion, cleanup, changed = zip(*gains, strict=True)
        saved = (f"{sum(n > 0 for n in g)} pairs, {sum(g)} instructions" for g in (motion, cleanup))
        total = f"{sum(after) / sum(before):.2f} ({sum(before)} to {sum(after)})"
        return setting, *saved, changed.count(False), total

    headings = ("Setting", "Motion or promises", "Clean-up", "Unchanged pairs", "All instructions")
    table = _table(headings, [row(*item) for item in real.gains.items()])
    count = len(real.gains["drop-in"])
    return f"Of {count} pairs, {real.without_vertex_program} have no vertex program.\n\n{table}"


def _method(figures):
    def row(driver, times):
        twins = [timing.ratio for timing in times.over_itself.values()]
        size = gallery_times.SIZES[driver]
        rounds = f"{gallery_times.ROUNDS}, or {gallery_times.CONTROL_ROUNDS} beside a control"
        return times.driver, f"{size}x{size}", rounds, f"{min(twins):.2f} to {max(twins):.2f}"

    headings = ("Driver", "Pixels", "Rounds", "Five programs, each over itself")
    table = _table(headings, [row(*item) for item in figures.times.items()])
    return f"Measured on {os.cpu_count()} {platform.machine()} cores.\n\n{table}"


def _with_blocks(text, blocks):
    for name, block in blocks.items():
        place = re.search(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", text, re.DOTALL)
        text = f"{text[: place.start()]}{block}\n{text[place.end() :]}"
    return text


def _write(blocks):
    page = DOCS / "benchmarks.md"
    page.write_text(_with_blocks(page.read_text(), blocks))


def _real_blocks(real):
    if not real:
        print("The real shaders are not at hand, so their table stays.", file=sys.stderr)
    return {"real": _real(real)} if real else {}


def remake_real():
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        _write(_real_blocks(gallery_counts.real(pool)))
    return True


def remake_arb():
    """Like the other sections' functions, returns whether the goals are met."""
    figures = measure()
    makers = (_goals, _summary, _counts, _times, _controls, _method)
    blocks = {make.__name__.lstrip("_"): make(figures) for make in makers}
    _write(blocks | _real_blocks(figures.real))
    panels = {
        driver: {"drop-in": times.drop_in, "with promises": times.promised}
        for driver, times in figures.times.items()
    }
    (DOCS / "benchmarks.svg").write_bytes(draw_chart(panels, "svg"))
    print(blocks["goals"])
    return all(goal.met is not False for goal in goals(figures))


def remake_glsl():
    counts = glsl_figures.counts()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        drivers = gallery_times.SIZES
        times = dict(zip(drivers, pool.map(glsl_figures.times, drivers), strict=True))

    def table(names, rival):
        def row(name):
            pairs = ((each.ours, getattr(each, rival)) for each in counts[name].values())
            cells = (f"{ours} / {theirs}" if theirs else "not compiled" for ours, theirs in pairs)
            return name, *cells, *(ratio(each[name][rival]) for each in times.values())

        return _table(("Filter", *glsl_figures.JUDGES, *times), map(row, names))

    found = list(glsl_figures.goals(counts, times))
    rows = [(*goal[:3], _VERDICTS[goal.met]) for goal in found]
    blocks = {
        "glsl": table(glsl_gallery.NAMES, "original"),
        "glsl controls": table(glsl_gallery.CONTROLS, "control"),
        "glsl goals": _table(("Case", "Goal", "Measured", "Verdict"), rows),
    }
    _write(blocks)
    print(*blocks.values(), sep="\n\n")
    return all(goal.met for goal in found)


def main():
    sections = {"arb": remake_arb, "glsl": remake_glsl, "real": remake_real}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=sections, help="remake this section alone")
    only = parser.parse_args().only
    try:
        met = [sections[name]() for name in ([only] if only else ["arb", "glsl"])]
    except radeon.UnavailableError as error:
        sys.exit(str(error))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
