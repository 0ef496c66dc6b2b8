"""Counts and times the GLSL filters: ours, the untouched source, and the controls."""

import os
from typing import NamedTuple

from bench import glsl_gallery
from bench.gallery import programs
from bench.gallery_times import CONTROL_ROUNDS, ROUNDS, SIZES
from bench.goals import Goal, beside_controls
from bench.native import RADEONS, compile_all
from codemotion.gl import Driver, drawables, time_pairs
from codemotion.languages import language_of

JUDGES = ("Own count", *map(str.upper, RADEONS))
ROUNDS_BY_RIVAL = {"original": ROUNDS, "control": CONTROL_ROUNDS}


class Counts(NamedTuple):
    """Fragment instructions. Each is 0 if the compiler refuses the shader, or if there is none."""

    ours: int
    original: int
    control: int = 0


def counts():
    """By filter, then by judge. Each chip compiles the rewrite that was made for it."""
    table = {name: {JUDGES[0]: _own_counts(name)} for name in glsl_gallery.NAMES}
    for chip in RADEONS:
        versions = {name: _versions(name, chip) for name in table}
        pairs = [each for own in versions.values() for each in own]
        natives = iter(compile_all(pairs, chip))
        for name, own in versions.items():
            table[name][chip.upper()] = Counts(*(next(natives).cost for _ in own))
    return table


def times(target):
    """Ours over each rival, by filter. Needs a process of its own: Mesa picks its driver once."""
    os.environ["GALLIUM_DRIVER"] = target
    table = {}
    with Driver() as driver:
        if target not in driver.name:
            raise SystemExit(f"asked for {target}, but the driver is {driver.name}")
        for name in glsl_gallery.NAMES:
            ours, *rivals = _versions(name, target)
            table[name] = {
                rival: None if texts == ours else _time(driver, texts, ours, SIZES[target], rounds)
                for (rival, rounds), texts in zip(ROUNDS_BY_RIVAL.items(), rivals, strict=False)
            }
    return table


def goals(counts, times):
    on_r500 = [counts[name]["R500"] for name in glsl_gallery.IDIOMS]
    gains = sum(0 < each.ours < each.original for each in on_r500)
    case = "A loop, a helper, a macro and a rotation, R500 native"
    yield Goal(case, "each gains", f"{gains} of {len(on_r500)}", gains == len(on_r500))
    yield beside_controls(
        {
            f"{name} on {judge}": (each.ours, each.control)
            for name in glsl_gallery.CONTROLS
            for judge, each in counts[name].items()
        },
        {
            f"{name} on {driver}": table[name]["control"]
            for name in glsl_gallery.CONTROLS
            for driver, table in times.items()
        },
    )


def _versions(name, target):
    control = [glsl_gallery.texts(f"controls/{name}")] if name in glsl_gallery.CONTROLS else []
    return [glsl_gallery.rewritten(name, target), glsl_gallery.texts(name), *control]


def _own_counts(name):
    target = glsl_gallery.optimized(name).target
    pairs = (programs(*texts) for texts in _versions(name, None))
    return Counts(*(language_of(f).usage(v, f, target).instructions for v, f in pairs))


def _time(driver, rival, ours, size, rounds):
    pairs = next(drawables(driver, programs(*rival), programs(*ours)))
    return time_pairs(driver, pairs, size=size, rounds=rounds)[1]
