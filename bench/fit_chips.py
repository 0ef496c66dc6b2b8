"""Fits the chips' costs to their compilers, and prints them for the targets' files.

    python -m bench.fit_chips

Needs CODEMOTION_SHADER_LIST and CODEMOTION_REAL_SHADERS, of which it uses one half. Each pair is
rewritten under several prices and compiled. docs/figures.md has the method.
"""

import argparse
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from math import floor, log
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from bench import workers
from bench.chips import DEAREST, DEAREST_WHEN_SAFE
from bench.corpus.halves import is_fitted_on
from bench.corpus.subjects import Subject, programs, real_glsl_subjects
from bench.generators.glsl_filters import random_filter
from bench.native import PHONES
from bench.printing import table
from codemotion.languages import language_of
from codemotion.native import NativeChange
from codemotion.optimize.native_counts import native_counts
from codemotion.optimize.options import make_options
from codemotion.optimize.result import Programs
from codemotion.optimize.steps import optimize_pairs
from codemotion.source import ShaderError
from codemotion.targets import Rules, Usage, load_target

RESOURCES = (
    *("alu", "scalar_operations", "multiply_adds", "step_operations"),
    *("transcendentals", "curves", "sines", "lookups", "attributes", "input_lanes"),
    *("parameter_lanes", "dependent_reads", "swizzled_coordinates"),
)
SAFE = "gles2"
_GENERATED = 70
_PROBES = (
    {"instructions": 1, "dependent_reads": 2},
    {"instructions": 1, "attributes": 0.5},  # it packs coordinates, which then are swizzled
    {"scalar_operations": 1, "input_lanes": 1.1, "lookups": 4},
    {"scalar_operations": 1, "transcendentals": 2, "input_lanes": 2.1, "lookups": 4},
)
_LONGEST = 700  # instructions; the compilers take up to minutes over longer ones
_SMOOTHING = 10  # added to a cost before dividing by it, so that tiny shaders do not rule the fit
_WHOLE_WEIGHT = 0.04  # of an original's whole cost, against the change that a rewrite makes
# Of the rewrites, this share does as well as predicted. A carrier that would only break even is
# then left out, which spares both a loss by chance and an edit.
_QUANTILE = 0.6
# Counts are whole, so a gain of under half an instruction is more likely to be none.
_LEAST_GAINS = [quarters / 4 for quarters in range(2, 13)]
# The others load packed varyings into registers, so only the lanes count.
_LOAD_AT_EACH_USE = ("mali400",)

Prices = dict[str, float]


class Sample(NamedTuple):
    name: str
    usage: dict[str, tuple[Usage, Usage]]  # before and after, as each target counts
    changes: dict[str, NativeChange]  # by chip, if it takes the original


class Trial(NamedTuple):
    target: str
    old: float  # its estimates
    new: float
    change: NativeChange
    harms: bool


def samples_of(subject: Subject) -> list[Sample]:
    return [sample for each in _pairs(subject) for sample in _samples_under(subject, *each)]


def _pairs(subject: Subject) -> list[tuple[str | None, Programs]]:
    """As each host that may have it reads it."""
    hosts = [None, *["retroarch"] * subject.name.startswith("libretro/")]
    try:
        return [(host, programs(subject.vertex, subject.fragment, host)) for host in hosts]
    except ShaderError:
        return []


def _samples_under(subject: Subject, host: str | None, pair: Programs) -> list[Sample]:
    found = {}
    for costs in _PROBES:
        target = replace(load_target("sgx"), costs=costs)
        (result,) = optimize_pairs([pair], make_options(target=target, host=host))
        if result.before.instructions > _LONGEST:
            break
        if result.changed:
            found[result.rewritten.texts] = result.rewritten

    @cache
    def usage(counted: Programs, rules: Rules) -> Usage:
        target = replace(load_target("sgx"), rules=rules)
        return language_of(counted.fragment).usage(*counted, target)

    samples = []
    for rewritten in found.values():
        counts = {c: native_counts([pair, rewritten], load_target(c)) for c in PHONES}
        taken = {c: NativeChange(a, b) for c, (a, b) in counts.items() if not a.refused}
        rules = {name: load_target(name).rules for name in PHONES}
        usages = {name: (usage(pair, own), usage(rewritten, own)) for name, own in rules.items()}
        samples.append(Sample(subject.name, usages, taken))
    return samples


def fit(samples: list[Sample], chip: str) -> tuple[Prices, float]:
    """The prices, and their mean error in a rewrite's change, as a share of the cost."""
    own = [s for s in samples if chip in s.changes and not s.changes[chip].after.refused]
    priced = np.array([name != "attributes" or chip in _LOAD_AT_EACH_USE for name in RESOURCES])
    before, after = (
        np.array([[each.usage[chip][n][r] for r in RESOURCES] for each in own]) * priced
        for n in (0, 1)
    )
    old, new = np.array([[side.cost for side in each.changes[chip]] for each in own]).T
    rewrites = Counter(each.name for each in own)  # those of one pair are much alike
    weights = np.array([rewrites[each.name] ** -0.5 for each in own]) / (old + _SMOOTHING)
    scale = np.concatenate([weights, _WHOLE_WEIGHT * weights])
    amounts = np.concatenate([after - before, before]) * scale[:, None]
    costs = np.concatenate([new - old, old]) * scale
    # Quantile regression, as a linear program: each row has an error above and one below.
    above, unit = np.repeat([_QUANTILE, 0.5], len(own)), sparse.eye(len(costs))
    objective = np.concatenate([np.zeros(len(RESOURCES)), above, 1 - above])
    solution = linprog(objective, A_eq=sparse.hstack([amounts, unit, -unit]), b_eq=costs)
    prices = abs(solution.x[: len(RESOURCES)].round(2))
    errors = abs((after - before) @ prices - (new - old)) / (old + _SMOOTHING)
    return dict(zip(RESOURCES, prices.tolist(), strict=True)), errors.mean()


def safe_prices(by_chip: list[Prices]) -> Prices:
    """The mean, in units of a two-lane instruction, but with the dearest lanes of varyings."""
    units = [each["alu"] + 2 * each["scalar_operations"] for each in by_chip]
    scaled = [{r: p[r] / unit for r in RESOURCES} for p, unit in zip(by_chip, units, strict=True)]
    means = {name: fmean(each[name] for each in scaled) for name in RESOURCES}
    means["input_lanes"] = max(each["input_lanes"] for each in scaled)
    return {name: round(price, 2) for name, price in means.items()}


def trials_of(subject: Subject, prices: dict[str, Prices]) -> list[Trial]:
    """What each target would make of the pair at these prices, if it took any gain at all."""
    trials = []
    for (host, pair), name in product(_pairs(subject), prices):
        target = replace(load_target(name), costs=prices[name], noise=0, least_gain=0)
        (result,) = optimize_pairs([pair], make_options(target=target, host=host))
        if not result.changed or result.before.instructions > _LONGEST:
            continue
        old, new = target.cost(result.before), target.cost(result.after)
        for chip in PHONES if name == SAFE else [name]:
            change = NativeChange(*native_counts([pair, result.rewritten], load_target(chip)))
            if not change.before.refused:
                harms = _harms(change, not (host or subject.name.isdigit()), name)
                trials.append(Trial(name, old, new, change, harms))
    return trials


def bars(trials: list[Trial]) -> tuple[float, float]:
    """The `noise` and `least_gain` that keep the most gain, and let no harmful rewrite pass."""

    def outcome(least: float) -> tuple[float, float, float]:
        shares = [((t.old - t.new - least) / t.old, t) for t in trials if t.old]
        noise = (floor(200 * max([0, *(share for share, t in shares if t.harms)])) + 1) / 200
        kept = (t.change for share, t in shares if share >= noise and not t.change.after.refused)
        return sum(log(each.after.cost / each.before.cost) for each in kept), noise, least

    return min(map(outcome, _LEAST_GAINS))[1:]


def _harms(change: NativeChange, is_plain: bool, target: str) -> bool:
    """Generated filters and a host's many small moves have more outliers, and get the wider bar."""
    dearest = (1 if target == SAFE else DEAREST) if is_plain else DEAREST_WHEN_SAFE
    return change.after.cost > dearest * change.before.cost or (is_plain and change.breaks)


def report(subjects: list[Subject], jobs: int) -> None:
    samples = [sample for own in workers.each(samples_of, subjects, jobs) for sample in own]
    fitted, errors = zip(*(fit(samples, chip) for chip in PHONES), strict=True)
    prices = dict(zip((*PHONES, SAFE), (*fitted, safe_prices(list(fitted))), strict=True))
    rows: list[Sequence[object]] = [
        (f"`{name}`", *(f"{each[name]:g}" for each in prices.values())) for name in RESOURCES
    ]
    found = workers.each(partial(trials_of, prices=prices), subjects, jobs)
    trials = [trial for own in found for trial in own]
    by_target = ([each for each in trials if each.target == name] for name in prices)
    noises, least = zip(*map(bars, by_target), strict=True)
    rows += ("`noise`", *noises), ("`least_gain`", *least)
    rows.append(("Mean error", *(f"{error:.1%}" for error in errors), ""))
    print(table(("Price", *prices), rows))
    print(f"\nFrom {len(samples)} rewrites.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    subjects = [Subject("glsl", str(n), *random_filter(n)) for n in range(_GENERATED)]
    subjects += (each for each in real_glsl_subjects() if each.vertex and is_fitted_on(each.name))
    report(subjects, parser.parse_args().jobs)


if __name__ == "__main__":
    main()
