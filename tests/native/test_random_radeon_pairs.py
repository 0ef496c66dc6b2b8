"""On R300 the estimate must find the gains that the chip's compiler confirms."""

import codemotion
from bench.generators.random_arb import random_pair
from tests.support.random_trials import check_trials

SEEDS = range(15, 30)


def test_random_pairs_gain_and_keep_their_picture(driver, toolchain):
    """Some of these pairs have no rewrite that compiles to less, and leaving those is right."""
    gaining = [
        seed
        for seed in SEEDS
        if codemotion.optimize(*random_pair(seed), target="r300", native=True).changed
    ]
    assert len(gaining) >= 0.5 * len(SEEDS)
    check_trials(driver, "arb", gaining, rewritten=0.8, gaining=0.5, target="r300")
    others = [seed for seed in SEEDS if seed not in gaining]
    check_trials(driver, "arb", others, rewritten=0, gaining=0, target="r300")
