"""Interleaved rounds, so that a machine whose speed drifts slows every contender alike."""

import math
import time
from typing import NamedTuple

import numpy as np


class Time(NamedTuple):
    """Seconds. Processor time is that of all threads, and other programs disturb it less."""

    elapsed: float
    processor: float


def interleaved(contenders, rounds, seconds_each=math.inf):
    """Each contender's time in every round, until it has had its seconds."""
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, function in contenders.items():
            if sum(each.elapsed for each in times[name]) < seconds_each:
                start = time.perf_counter(), time.process_time()
                result = function()
                times[name].append(
                    Time(time.perf_counter() - start[0], time.process_time() - start[1])
                )
                del result  # freeing it is no part of the work
    return times


def best_times(contenders, rounds, seconds_each=math.inf):
    times = interleaved(contenders, rounds, seconds_each)
    return {name: Time(*np.min(each, axis=0)) for name, each in times.items()}
