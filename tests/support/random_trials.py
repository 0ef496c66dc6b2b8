"""A seeded few of the trials that `bench.random_pairs` runs by the thousand."""

from collections import Counter

from bench.random_pairs import run_trial


def check_trials(driver, language, seeds, *, rewritten, gaining, **options):
    """The two shares are the least allowed, so an optimizer that refuses everything fails."""
    tally = Counter()
    for seed in seeds:
        trial = run_trial(driver, language, seed, **options)
        assert not trial.failure, f"seed {seed}: {trial.failure}"
        assert not trial.tally["refused by the verifier"], f"seed {seed}: {trial.remarks}"
        tally += trial.tally
    assert tally["rewritten"] >= rewritten * tally["pairs"], tally
    assert tally["gained from motion"] >= gaining * tally["pairs"], tally
    assert tally["same"] >= 0.8 * tally["rewritten"], tally
