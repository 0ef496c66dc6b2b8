"""Random NV pairs keep the contract, and their picture on the driver."""

from tests.support.random_trials import check_trials


def test_random_pairs_gain_and_keep_their_picture(driver):
    check_trials(driver, "nv", range(8), rewritten=0.8, gaining=0.3)
