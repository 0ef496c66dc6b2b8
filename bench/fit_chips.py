"""Fits the chips' costs to their compilers, and prints them for the targets' files.

    python -m bench.fit_chips

Needs CODEMOTION_SHADER_LIST and CODEMOTION_REAL_SHADERS, of which it uses one half. Each pair is
rewritten under several prices and compiled. docs/figures.md has the method.
"""

import argparse
import os
from collections.abc import Sequence
from dataclasses import replace
from math import floor
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from bench import workers
from bench.chips import DEAREST, DEAREST_WHEN_SAFE, breaks
from bench.corpus.halves import is_fitted_on
from bench.corpus.subjects import Subject, programs, real_glsl_subjects
from bench.generators.glsl_filters import random_filter
from bench.native import PHONES
from bench.printing import table
from codemotion.native import NativeChange
from codemotion.optimize.native_counts import native_counts
from codemotion.optimize.options import make_options
from codemotion.optimize.steps import optimize_pairs
from codemotion.source import ShaderError
from codemotion.targets import Usage, load_target

RESOURCES = (
    *("alu", "scalar_operations", "transcendentals", "sines", "lookups", "attributes"),
    *("input_lanes", "parameter_lanes", "dependent_reads", "swizzled_coordinates"),
)
_GENERATED = 70
_PROBES = (
    ({"instructions": 1, "dependent_reads": 2}, ()),
    ({"scalar_operations": 1, "input_lanes": 1.1, "lookups": 4}, ()),
    ({"instructions": 1}, ("tolerant-steps", "finite-values")),
)
_LONGEST = 700  # instructions; the compilers take up to minutes over longer ones
_SMOOTHING = 10  # added to a cost before dividing by it, so that tiny shaders do not rule the fit
_WHOLE_WEIGHT = 0.04  # of an original's whole cost, against the change that a rewrite makes
_OUTLIER = 0.03  # a larger error weighs in proportion to its size, not to its square

Prices = dict[str, float]


class Sample(NamedTuple):
    before: Usage
    after: Usage
    changes: dict[str, NativeChange]  # by chip, if it takes the original


def samples_of(subject: Subject) -> list[Sample]:
    try:
        pair, found = programs(subject.vertex, subject.fragment), {}
    except ShaderError:
        return []
    for costs, promises in _PROBES:
        target = replace(load_target("sgx"), costs=costs)
        (result,) = optimize_pairs([pair], make_options(target=target, assume=promises))
        if result.before.instructions > _LONGEST:
            break
        if result.changed:
            found[result.rewritten.texts] = result
    samples = []
    for result in found.values():
        counts = {c: native_counts([pair, result.rewritten], load_target(c)) for c in PHONES}
        taken = {c: NativeChange(a, b) for c, (a, b) in counts.items() if not a.refused}
        samples.append(Sample(result.before, result.after, taken))
    return samples


def fit(samples: list[Sample], chip: str) -> tuple[Prices, float]:
    """The prices, and their mean error in a rewrite's change, as a share of the cost."""
    own = [s for s in samples if chip in s.changes and not s.changes[chip].after.refused]
    before, after = (np.array([[s[n][r] for r in RESOURCES] for s in own]) for n in (0, 1))
    old, new = np.array([[side.cost for side in each.changes[chip]] for each in own]).T
    scale = np.concatenate([1 / (old + _SMOOTHING), _WHOLE_WEIGHT / (old + _SMOOTHING)])
    amounts = np.concatenate([after - before, before]) * scale[:, None]
    costs = np.concatenate([new - old, old]) * scale
    weights = np.ones(len(costs))
    for _ in range(8):
        prices = nnls(amounts * weights[:, None], costs * weights)[0].round(2)
        errors = abs(amounts @ prices - costs)
        weights = np.sqrt(_OUTLIER / np.maximum(errors, _OUTLIER))
    return dict(zip(RESOURCES, prices.tolist(), strict=True)), errors[: len(own)].mean()


def safe_prices(by_chip: list[Prices]) -> Prices:
    """The mean, in units of a two-lane instruction, but with the dearest lanes of varyings."""
    units = [each["alu"] + 2 * each["scalar_operations"] for each in by_chip]
    scaled = [{r: p[r] / unit for r in RESOURCES} for p, unit in zip(by_chip, units, strict=True)]
    means = {name: fmean(each[name] for each in scaled) for name in RESOURCES}
    means["input_lanes"] = max(each["input_lanes"] for each in scaled)
    return {name: round(price, 2) for name, price in means.items()}


def least_noise(samples: list[Sample], prices: Prices, chips: Sequence[str], bar: float) -> float:
    """The least estimated gain, in half percents, past which no rewrite breaks or passes `bar`."""
    target = replace(load_target("sgx"), costs=prices)
    gains = (
        1 - target.cost(each.after) / target.cost(each.before)
        for each in samples
        for chip, change in each.changes.items()
        if chip in chips and (breaks(change) or change.after.cost > bar * change.before.cost)
    )
    return (floor(200 * max([0, *gains])) + 1) / 200


def collect(jobs: int) -> list[Sample]:
    subjects = [Subject("glsl", str(n), *random_filter(n)) for n in range(_GENERATED)]
    subjects += (each for each in real_glsl_subjects() if each.vertex and is_fitted_on(each.name))
    return [sample for own in workers.each(samples_of, subjects, jobs) for sample in own]


def report(samples: list[Sample]) -> None:
    prices, errors = zip(*(fit(samples, chip) for chip in PHONES), strict=True)
    noises = [least_noise(samples, p, [c], DEAREST) for p, c in zip(prices, PHONES, strict=True)]
    safe = safe_prices(list(prices))
    noises.append(least_noise(samples, safe, PHONES, DEAREST_WHEN_SAFE))
    rows = [(f"`{name}`", *(f"{each[name]:g}" for each in (*prices, safe))) for name in RESOURCES]
    rows += ("`noise`", *noises), ("Mean error", *(f"{error:.1%}" for error in errors), "")
    print(table(("Price", *PHONES, "gles2"), rows))
    print(f"\nFrom {len(samples)} rewrites.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    report(collect(parser.parse_args().jobs))


if __name__ == "__main__":
    main()
