"""Random pairs keep the contract, and their picture on the driver. bench/ runs many more."""

import pytest

from tests.support.random_trials import check_trials

UPLOADING = ["mirrored-parameters", "host-precomputes"]
LOOSENING = ["exclusive-pair", "smooth-colors", "tolerant-steps"]


@pytest.mark.parametrize(
    ("first_seed", "options"),
    [(0, {}), (30, {"assume": UPLOADING}), (45, {"assume": LOOSENING})],
    ids=["drop-in", "uploading", "loosening"],
)
def test_random_pairs_gain_and_keep_their_picture(driver, first_seed, options):
    seeds = range(first_seed, first_seed + 15)
    check_trials(driver, "arb", seeds, rewritten=0.8, gaining=0.5, **options)
