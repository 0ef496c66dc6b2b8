"""Times the gallery and its controls on one of Mesa's software drivers."""

import os
from dataclasses import dataclass

from bench import gallery
from codemotion.gl import Driver, Pair, Timing, time_pairs
from codemotion.optimize.timing import time_results
from codemotion.source import Stage
from codemotion.verify.conditions import Conditions, Parameter

SIZES = {"softpipe": 64, "llvmpipe": 256}  # pixels a side, for draws of a few milliseconds
ROUNDS = 30
CONTROL_ROUNDS = 200  # a tie has to be told from a few percent, which 30 rounds cannot do


@dataclass(frozen=True)
class Times:
    """Each table is by program, with None where the optimizer left the text as it was."""

    driver: str
    drop_in: dict[str, Timing | None]
    promised: dict[str, Timing | None]
    over_control: dict[str, Timing]
    over_itself: dict[str, Timing]  # the original loaded twice: what the method cannot resolve


def measure(target):
    """Needs a process of its own, because Mesa picks its driver once."""
    os.environ["GALLIUM_DRIVER"] = target
    method = {"size": SIZES[target], "rounds": ROUNDS}
    with Driver() as driver:
        if target not in driver.name:
            raise SystemExit(f"asked for {target}, but the driver is {driver.name}")
        times = Times(driver.name, {}, {}, {}, {})
        for name in gallery.NAMES:
            results = [gallery.optimized(name, target, promised=p) for p in (False, True)]
            times.drop_in[name], times.promised[name] = _time_changed(driver, results, method)
        method["rounds"] = CONTROL_ROUNDS
        for name in gallery.CONTROLS:
            ours = gallery.optimized(name, target, promised=gallery.control_needs_promises(name))
            control = Pair(*gallery.programs(*gallery.texts(f"controls/{name}")))
            pairs, conditions = [control, Pair(*ours.rewritten)], [Conditions(), ours.conditions]
            offsets = _same_offsets(control, SIZES[target])
            _, times.over_control[name] = time_pairs(
                driver, pairs, conditions, parameters=offsets, **method
            )
            _, times.over_itself[name] = time_pairs(driver, [Pair(*ours.original)] * 2, **method)
    return times


def _same_offsets(control, size):
    """A control's vertex locals mirror the original's fragment locals: one texel for both.

    Left to itself, the scene gives our side arbitrary offsets, and times its cache misses.
    """
    names = [each.name for each in control.interface.parameters if "program.local" in each.name]
    return {Parameter(stage, name): (1 / size, 1 / size, 0, 0) for name in names for stage in Stage}


def _time_changed(driver, results, method):
    distinct = {(r.vertex, r.fragment): r for r in results if r.changed}
    timings = time_results(driver, list(distinct.values()), **method)[1:] if distinct else []
    by_text = dict(zip(distinct, timings, strict=True))
    return [by_text.get((result.vertex, result.fragment)) for result in results]
