"""Random GLSL pairs link and keep their picture, under settings that the optimizer never sees."""

import pytest

from bench.generators.random_glsl import random_project
from bench.generators.random_glsl.features import FRAGMENT_FEATURES, VERTEX_FEATURES
from tests.support import glslang
from tests.support.random_trials import check_trials


@pytest.mark.parametrize(
    ("seeds", "assume"), [(range(20), []), (range(100, 110), ["tolerant-steps"])]
)
def test_random_pairs_gain_and_keep_their_picture(driver, seeds, assume):
    glslang.require()
    check_trials(driver, "glsl", seeds, rewritten=0.6, gaining=0.5, assume=assume)


def test_every_feature_is_made():
    made = set().union(*(random_project(seed).features for seed in range(200)))
    assert made >= {name.replace("_", " ") for name in (*VERTEX_FEATURES, *FRAGMENT_FEATURES)}
    assert made >= {
        "include",
        "prototype",
        "shared vertex shader",
        "single file",
        "precision macro",
    }
