"""Times formulas that apply a function to each tap, split in two passes over left in one.

    python -m bench.split_formulas

Here every formula is split; a star marks those that the back end splits by itself. The exit status
is 1 if one of those is slower.
"""

from functools import partial
from unittest.mock import patch

import numpy as np

from bench.pipeline import open_devices
from bench.printing import table
from bench.timing import best_times
from bench.workloads import noise
from codemotion.pipeline import stencil
from codemotion.pipeline.backends.base import Backend

_PLACES = [(-1, 0), (1, 0), (0, -1), (0, 1), (0, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)]
_FUNCTIONS = {"exp": np.exp, "power": lambda x: x**2.2, "tanh": np.tanh}
_ROUNDS, _STEPS, _NOISE = 7, 4, 0.05


def _with_threshold(least_saved, function, *arguments, **options):
    with patch.object(Backend, "prepared", lambda _, job: job.split(least_saved)):
        return function(*arguments, **options)


def _formula(function, taps):
    return stencil(lambda u: sum(function(u[place]) for place in _PLACES[:taps]) * (0.3 / taps))


def _measure(device, formula, image):
    """The ratio of CPU times, and whether the back end splits it."""
    runs = {
        least: partial(_with_threshold, least, device.run, formula, image, steps=_STEPS)
        for least in (1, np.inf)
    }
    times = best_times(runs, _ROUNDS)
    is_split = device.source(formula) != _with_threshold(np.inf, device.source, formula)
    return times[1].processor / times[np.inf].processor, is_split


def main():
    image, devices, rows, is_met = noise(512, 512, 4), open_devices(), [], True
    for name, taps in ((name, taps) for name in _FUNCTIONS for taps in (2, 4, 9)):
        found = [
            _measure(each, _formula(_FUNCTIONS[name], taps), image) for each in devices.values()
        ]
        is_met &= all(ratio <= 1 + _NOISE for ratio, is_split in found if is_split)
        cells = (f"{ratio:.2f}{' *' * is_split}" for ratio, is_split in found)
        rows.append((f"`{name}` of {taps} taps", *cells))
    print(table(("Formula", *(f"`{name}`" for name in devices)), rows))
    raise SystemExit(not is_met)


if __name__ == "__main__":
    main()
