"""Fits the chips' costs to their compilers, and prints them for the targets' files.

    python -m bench.fit_chips

Needs CODEMOTION_SHADER_LIST and CODEMOTION_REAL_SHADERS, of which it uses one half. Each pair is
rewritten under several prices and compiled. docs/figures.md has the method.
"""

import argparse
import os
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cache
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
    *("instructions", "alu", "scalar_operations", "multiply_adds", "step_operations"),
    *("transcendentals", "curves", "sines", "lookups", "attributes", "input_lanes"),
    *("parameter_lanes", "dependent_reads", "swizzled_coordinates", "copied_coordinates"),
    *("floors", "comparisons", "per_pixel_operations", "stalls"),
)
SAFE = "gles2"
_GENERATED = 70
_PROBES = (
    {"instructions": 1, "dependent_reads": 2},
    {"instructions": 1, "attributes": 0.5},  # it packs coordinates, which then are swizzled
    {"scalar_operations": 1, "input_lanes": 1.1, "lookups": 4},
    {"scalar_operations": 1, "transcendentals": 2, "input_lanes": 2.1, "lookups": 4},
)
_FLOOR_PROBES = (
    {"scalar_operations": 1, "input_lanes": 9, "floors": 4},  # next to no motion
    {"scalar_operations": 1, "transcendentals": 2, "input_lanes": 2.1, "lookups": 4, "floors": 4},
)
_LONGEST = 700  # instructions; the compilers take up to minutes over longer ones
_SMOOTHING = 10  # added to a cost before dividing by it, so that tiny shaders do not rule the fit
_WHOLE_WEIGHT = 0.04  # of an original's whole cost, against the change that a rewrite makes
# Of the rewrites, this share does as well as predicted. A carrier that would only break even is
# then left out, which spares both a loss by chance and an edit.
_QUANTILE = 0.6
_LEAST_GAINS = [quarters / 4 for quarters in range(9)]
_ONLY_ON = {
    "attributes": ("mali400", "mali-t860"),  # these load a whole row into a vector register
    "instructions": ("mali400", "mali-t860"),  # elsewhere they are `alu` and `lookups` together
    "copied_coordinates": ("vc4", "v3d"),  # these write a coordinate as it is computed
    "floors": ("vc4",),  # the others have an instruction for it
    "comparisons": ("vc4",),  # so that what is left of `step_operations` is a conversion
    "stalls": ("adreno320",),
    "per_pixel_operations": ("mali-g31",),  # Adreno's idle slots are its `stalls`
}
# Its driver joins like lanes, so a price on the instructions as written buys carriers for nothing.
_NOT_ON = {"mali400": ("alu",)}
# It has no chip's rules.
_NOT_IN_SAFE = _ONLY_ON.keys() - {"attributes"}

Prices = dict[str, float]


class Sample(NamedTuple):
    name: str
    is_plain: bool  # a real pair, with no host
    usage: dict[str, tuple[Usage, Usage]]  # before and after, as each target counts
    changes: dict[str, NativeChange]  # by chip, if it takes the original


def samples_of(subject: Subject) -> list[Sample]:
    hosts = [None, *["retroarch"] * subject.name.startswith("libretro/")]
    try:
        return [sample for host in hosts for sample in _samples_under(subject, host)]
    except ShaderError:
        return []


def _samples_under(subject: Subject, host: str | None) -> list[Sample]:
    pair, found = programs(subject.vertex, subject.fragment, host), {}
    for costs in (*_PROBES, *_FLOOR_PROBES):
        target, truncates = load_target("sgx"), costs in _FLOOR_PROBES
        rules = replace(target.rules, truncates_floors=truncates)
        target = replace(target, costs=costs, rules=rules)
        (result,) = optimize_pairs([pair], make_options(target=target, host=host))
        if result.before.instructions > _LONGEST:
            break
        if result.changed:
            chips = _ONLY_ON["floors"] if truncates else PHONES
            found.setdefault(result.rewritten.texts, (result.rewritten, chips))

    @cache
    def usage(counted: Programs, rules: Rules) -> Usage:
        target = replace(load_target("sgx"), rules=rules)
        return language_of(counted.fragment).usage(*counted, target)

    samples, is_plain = [], not (host or subject.name.isdigit())
    for rewritten, chips in found.values():
        counts = {c: native_counts([pair, rewritten], load_target(c)) for c in chips}
        taken = {c: NativeChange(a, b) for c, (a, b) in counts.items() if not a.refused}
        rules = {name: load_target(name).rules for name in (*PHONES, SAFE)}
        usages = {name: (usage(pair, own), usage(rewritten, own)) for name, own in rules.items()}
        samples.append(Sample(subject.name, is_plain, usages, taken))
    return samples


def fit(samples: list[Sample], chip: str, left_out: Container[str] = ()) -> tuple[Prices, float]:
    """The prices, and their mean error in a rewrite's change, as a share of the cost."""
    own = [s for s in samples if chip in s.changes and not s.changes[chip].after.refused]
    priced = np.array([r not in left_out and chip in _ONLY_ON.get(r, PHONES) for r in RESOURCES])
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


def safe_prices(samples: list[Sample]) -> Prices:
    """The mean, in units of a two-lane instruction, but with the dearest lanes of varyings."""
    by_chip = [fit(samples, chip, _NOT_IN_SAFE)[0] for chip in PHONES]
    units = [each["alu"] + 2 * each["scalar_operations"] for each in by_chip]
    scaled = [{r: p[r] / unit for r in RESOURCES} for p, unit in zip(by_chip, units, strict=True)]
    means = {name: fmean(each[name] for each in scaled) for name in RESOURCES}
    means["input_lanes"] = max(each["input_lanes"] for each in scaled)
    return {name: round(price, 2) for name, price in means.items()}


def bars(samples: list[Sample], name: str, prices: Prices) -> tuple[float, float]:
    """The `noise` and `least_gain` that keep the most gain, and let no harmful rewrite pass."""
    target = replace(load_target(name), costs=prices)
    dearest_first = sorted(samples, key=lambda each: -target.cost(each.usage[name][1]))
    chosen = {each.name: each for each in dearest_first}
    trials = [
        (*map(target.cost, each.usage[name]), change, _harms(change, each.is_plain, name))
        for each in samples
        # Of a generated filter's rewrites, only the one that these prices would choose.
        if not each.name.isdigit() or each is chosen[each.name]
        for chip, change in each.changes.items()
        if name in (chip, SAFE)
    ]

    def outcome(least: float) -> tuple[float, float, float]:
        shares = [((old - new - least) / old, *rest) for old, new, *rest in trials if old]
        noise = (floor(200 * max([0, *(share for share, _, harms in shares if harms)])) + 1) / 200
        kept = (c for share, c, _ in shares if share >= noise and not c.after.refused)
        return sum(log(each.after.cost / each.before.cost) for each in kept), noise, least

    return min(map(outcome, _LEAST_GAINS))[1:]


def _harms(change: NativeChange, is_plain: bool, target: str) -> bool:
    """Generated filters and a host's many small moves have more outliers, and get the wider bar."""
    dearest = DEAREST if is_plain and target != SAFE else DEAREST_WHEN_SAFE
    return change.after.cost > dearest * change.before.cost or (is_plain and change.breaks)


def collect(jobs: int) -> list[Sample]:
    subjects = [Subject("glsl", str(n), *random_filter(n)) for n in range(_GENERATED)]
    subjects += (each for each in real_glsl_subjects() if each.vertex and is_fitted_on(each.name))
    return [sample for own in workers.each(samples_of, subjects, jobs) for sample in own]


def report(samples: list[Sample]) -> None:
    fitted, errors = zip(*(fit(samples, c, _NOT_ON.get(c, ())) for c in PHONES), strict=True)
    prices = dict(zip((*PHONES, SAFE), (*fitted, safe_prices(samples)), strict=True))
    rows: list[Sequence[object]] = [
        (f"`{name}`", *(f"{each[name]:g}" for each in prices.values())) for name in RESOURCES
    ]
    noises, least = zip(*(bars(samples, *each) for each in prices.items()), strict=True)
    rows += ("`noise`", *noises), ("`least_gain`", *least)
    rows.append(("Mean error", *(f"{error:.1%}" for error in errors), ""))
    print(table(("Price", *prices), rows))
    print(f"\nFrom {len(samples)} rewrites.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    report(collect(parser.parse_args().jobs))


if __name__ == "__main__":
    main()
