"""Counts and times the gallery's rewrites, and counts those of real ARB programs.

    python -m bench.tables [--only arb|glsl|real]

`real` needs CODEMOTION_SHADER_LIST and CODEMOTION_REAL_SHADERS. The exit status is 1 if a bar is
missed.
"""

import argparse
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context
from unittest import SkipTest

from bench import gallery, gallery_counts, gallery_times, glsl_figures, glsl_gallery
from bench.goals import Figures, control_counts, goals, misses, superbible_goal
from bench.native import RADEONS
from bench.printing import ratio, report, table
from codemotion.native import UnavailableError


def measure():
    """Counts in parallel, and then times one driver at a time, so that nothing disturbs it."""
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        controls = {chip: gallery_counts.native_controls(chip) for chip in RADEONS}
        native = dict(zip(RADEONS, pool.map(gallery_counts.native, RADEONS), strict=True))
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        drivers = gallery_times.SIZES
        times = dict(zip(drivers, pool.map(gallery_times.measure, drivers), strict=True))
    return Figures(native, controls, times)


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
    return table(("", "Gain beyond clean-up, `generic`", *figures.times), rows)


def _counts(figures):
    def row(name):
        drop_in, promised = (gallery.optimized(name, promised=p) for p in (False, True))
        counts = (drop_in.before, drop_in.after, promised.after)
        native = (
            " / ".join("refused" if each.refused else str(each.cost) for each in chip[name])
            for chip in figures.native.values()
        )
        generic = " / ".join(str(each.instructions) for each in counts)
        return name, generic, drop_in.gain_from_motion, drop_in.gain_from_cleanup, *native

    chips = (f"{chip.upper()} native" for chip in figures.native)
    headings = ("Program", "`generic`", "Drop-in: by motion", "by clean-up", *chips)
    return table(headings, map(row, gallery.NAMES))


def _times(figures):
    columns = {}
    for driver, times in figures.times.items():
        columns |= {f"{driver}, drop-in": times.drop_in, f"{driver}, promises": times.promised}
    rows = [(name, *(ratio(c[name]) for c in columns.values())) for name in gallery.NAMES]
    return table(("Program", *columns), rows)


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
    return table(("Program", "Setting", "`generic`", *chips, *figures.times), rows)


def _real(real):
    def row(setting, gains):
        before, after, motion, cleanup, changed = zip(*gains, strict=True)
        saved = (f"{sum(n > 0 for n in g)} pairs, {sum(g)} instructions" for g in (motion, cleanup))
        total = f"{sum(after) / sum(before):.2f} ({sum(before)} to {sum(after)})"
        return setting, *saved, changed.count(False), total

    headings = ("Setting", "Motion or promises", "Clean-up", "Unchanged pairs", "All instructions")
    return table(headings, [row(*item) for item in real.gains.items()])


def _real_on_r300(settings):
    def row(setting, pairs):
        motion = [each.motion for each in pairs if each.motion > 0]
        both = [(a.cost, b.cost) for _, a, b in pairs if not (a.refused or b.refused)]
        before, after = map(sum, zip(*both, strict=True))
        return (
            setting,
            f"{len(motion)} pairs, {sum(motion)} instructions",
            len(both),
            sum(new < old for old, new in both),
            sum(new > old for old, new in both),
            sum(bool(a.refused) != bool(b.refused) for _, a, b in pairs),
            f"{after / before:.2f} ({before} to {after})",
        )

    headings = ("Pairs", "Motion, `generic`", "R300 takes", "Fewer", "More", "Fit changes", "Total")
    return table(headings, [row(*item) for item in settings.items()])


def _method(figures):
    def row(driver, times):
        twins = [timing.ratio for timing in times.over_itself.values()]
        size = gallery_times.SIZES[driver]
        rounds = f"{gallery_times.ROUNDS}, or {gallery_times.CONTROL_ROUNDS} beside a control"
        return times.driver, f"{size}x{size}", rounds, f"{min(twins):.2f} to {max(twins):.2f}"

    headings = ("Driver", "Pixels", "Rounds", "Five programs, each over itself")
    return table(headings, [row(*item) for item in figures.times.items()])


def real_arb():
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        real = gallery_counts.real(pool)
    count, filters = len(real.gains["drop-in"]), superbible_goal(real.filters_left)
    parts = [
        f"Of {count} pairs, {real.without_vertex_program} have no vertex program.",
        _real(real),
        "From the third column on, these are native instructions, as Mesa compiles for R300:",
        _real_on_r300(gallery_counts.real_on_r300()),
        f"{filters.case}. Coordinate arithmetic left: {filters.measured}.",
    ]
    return parts, [filters]


def gallery_arb():
    """Like the other sections' functions, returns what to print and the goals."""
    figures = measure()
    parts = [
        "In all. Means are geometric, and count an unchanged program as 1:",
        _summary(figures),
        "Times:",
        _times(figures),
        "Fragment instructions, as original / drop-in / with promises:",
        _counts(figures),
        "Beside the controls. Counts are ours / the control's, and times ours over the control's:",
        _controls(figures),
        "The drivers, and what the method cannot resolve:",
        _method(figures),
    ]
    return parts, list(goals(figures))


def gallery_glsl():
    counts = glsl_figures.counts()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        drivers = gallery_times.SIZES
        times = dict(zip(drivers, pool.map(glsl_figures.times, drivers), strict=True))

    def beside(names, rival):
        def row(name):
            pairs = ((each.ours, getattr(each, rival)) for each in counts[name].values())
            cells = (f"{ours} / {theirs}" if theirs else "not compiled" for ours, theirs in pairs)
            return name, *cells, *(ratio(each[name][rival]) for each in times.values())

        return table(("Filter", *glsl_figures.JUDGES, *times), map(row, names))

    parts = [
        "Counts are ours / the source's, and times ours over the source's:",
        beside(glsl_gallery.NAMES, "original"),
        "The same, beside the controls:",
        beside(glsl_gallery.CONTROLS, "control"),
    ]
    return parts, list(glsl_figures.goals(counts, times))


def main():
    sections = {"arb": gallery_arb, "glsl": gallery_glsl, "real": real_arb}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=sections, help="measure this alone")
    only = parser.parse_args().only
    try:
        results = [sections[name]() for name in ([only] if only else sections)]
    except (UnavailableError, SkipTest) as error:
        sys.exit(str(error))
    parts, found = zip(*results, strict=True)
    report(chain(*parts), misses(chain(*found)))


if __name__ == "__main__":
    main()
