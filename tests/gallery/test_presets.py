"""The gallery's presets get the pass that was split off by hand, and all three draw alike."""

import numpy as np
import pytest

from bench.hand_splits import NAMES, control, original, sprite
from codemotion.optimize.options import make_options
from codemotion.passes import render
from codemotion.passes.texels.steps import add_passes


@pytest.mark.parametrize("name", NAMES)
def test_the_added_pass_and_the_control_draw_the_original(driver, name):
    split, *_ = add_passes(original(name), make_options(host="retroarch"))
    assert len(split.passes) == len(control(name).passes) == 2
    expected, *others = (
        render(each, np.asarray(sprite()), size=(192, 192), driver=driver).astype(int)
        for each in (original(name), split, control(name))
    )
    assert len(np.unique(expected.reshape(-1, 4), axis=0)) > 12  # the sprite has seven colours
    assert [abs(each - expected).max() <= 1 for each in others] == [True, True]
