"""The bars that the rewritten shaders are held to."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bench import gallery
from bench.gallery_counts import Native
from bench.gallery_times import Times
from bench.printing import ratio
from codemotion.gl import Pair
from codemotion.languages import language_of
from codemotion.native import NativeCounts
from codemotion.targets import load_target

_NONE_LEFT = "no coordinate arithmetic"


@dataclass(frozen=True)
class Figures:
    """All that one run measured."""

    native: dict[str, dict[str, Native]]  # by chip and program
    native_controls: dict[str, dict[str, NativeCounts]]
    times: dict[str, Times]  # by driver


class Goal(NamedTuple):
    case: str
    wanted: str
    measured: str
    met: bool


def misses(goals):
    return [f"{g.case}: {g.measured}; wanted {g.wanted}" for g in goals if not g.met]


def control_counts(figures, name):
    """The optimizer's and the control's fragment instructions: as written, then on each chip."""
    promised = gallery.control_needs_promises(name)
    control = Pair(*gallery.programs(*gallery.texts(f"controls/{name}")))
    usage = language_of(control.fragment).usage(
        control.vertex, control.fragment, load_target("generic")
    )
    counts = {
        "generic": (
            gallery.optimized(name, promised=promised).after.instructions,
            usage.instructions,
        )
    }
    for chip, native in figures.native.items():
        ours = native[name].promised if promised else native[name].drop_in
        counts[chip] = ours.cost, figures.native_controls[chip][name].cost
    return counts


def goals(figures) -> Iterator[Goal]:
    before, after, _ = (each.cost for each in figures.native["r300"]["gaussian7"])
    measured, met = f"{after / before:.2f} ({before} to {after})", 0 < after / before <= 0.56
    yield Goal("7-tap Gaussian, R300 native instructions", "at most 0.56", measured, met)
    yield _all_moved("19-tap horizontal Gaussian, `generic`", "gaussian19", 38)
    yield _all_moved("Centre tap and 11 two-dimensional offsets, `generic`", "disc", 24)
    before, after, _ = figures.native["r300"]["gaussian25"]
    outcomes = ("refused" if c.refused else f"fits in {c.cost}" for c in (before, after))
    met = bool(before.refused and not after.refused)
    yield Goal(
        "25-tap Gaussian, R300 compiler", "refused, then fits", ", then ".join(outcomes), met
    )
    soft, llvm = figures.times["softpipe"], figures.times["llvmpipe"]
    for case, timing, most in (
        ("7-tap Gaussian, drop-in, softpipe time", soft.drop_in["gaussian7"], 0.90),
        ("15-tap Gaussian, drop-in, softpipe time", soft.drop_in["gaussian15"], 0.95),
        ("15-tap Gaussian, merged, softpipe time", soft.promised["gaussian15"], 0.50),
        ("15-tap Gaussian, merged, llvmpipe time", llvm.promised["gaussian15"], 0.60),
    ):
        yield Goal(
            case, f"at most {most:.2f}", ratio(timing), bool(timing and timing.ratio <= most)
        )
    for driver, times in figures.times.items():
        for setting, table in (("drop-in", times.drop_in), ("with promises", times.promised)):
            slower = [f"{name} {t.ratio:.2f}" for name, t in table.items() if t and t.low > 1]
            measured = f"slower: {', '.join(slower) or 'none'}"
            yield Goal(f"Whole gallery, {setting}, {driver}", "none slower", measured, not slower)
    yield beside_controls(
        {
            f"{name} on {judge}": counts
            for name in gallery.CONTROLS
            for judge, counts in control_counts(figures, name).items()
        },
        {
            f"{name} on {driver}": timing
            for driver, times in figures.times.items()
            for name, timing in times.over_control.items()
        },
    )


def superbible_goal(left):
    case = "The OpenGL SuperBible's 3x3 filters, with a new vertex program and mirrored parameters"
    return Goal(case, _NONE_LEFT, f"none in {left.count(0)} of {len(left)}", not any(left))


def _all_moved(case, name, most):
    result = gallery.optimized(name)
    left, count = gallery.coordinate_arithmetic(result.fragment), result.after.instructions
    measured = f"{result.before.instructions} to {count}, {left or 'none'} of them on coordinates"
    return Goal(case, f"{most} instructions, {_NONE_LEFT}", measured, count <= most and not left)


def beside_controls(counts, timings):
    """By case: our count and the control's, and our time over the control's."""
    more = [case for case, (ours, theirs) in counts.items() if not 0 < ours <= theirs]
    slower = [
        f"{case} {ratio(timing)}" for case, timing in timings.items() if timing and timing.low > 1
    ]
    measured = f"more: {', '.join(more) or 'none'}; slower: {', '.join(slower) or 'none'}"
    return Goal(
        "The controls", "no more instructions, and no slower", measured, not (more or slower)
    )
