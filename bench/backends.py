"""Times every back end beside SciPy, OpenCV and a memory copy.

    python -m bench.backends [--processor-time]

The exit status is 1 if a bar is missed.
"""

import argparse
import os
import sys
import tempfile
from functools import partial

import cv2
import numpy as np
import scipy

from bench.pipeline import open_devices
from bench.printing import report, table
from bench.timing import best_times
from bench.workloads import ARGMAX, GAUSSIAN, JACOBI, OPENCV, SCIPY, SQUARES, SUM, contenders, noise
from codemotion.pipeline.backends import NAMES

ROUNDS, SECONDS_EACH = 15, 1.5
COPY = "Copy"
GOALS = {GAUSSIAN: (OPENCV, 1.5), SUM: (SCIPY, 1), JACOBI: (OPENCV, 1)}


def measure(devices, clock):
    image, rows = noise(2048, 2048, 4), {}
    for title in (GAUSSIAN, JACOBI, SUM, SQUARES, ARGMAX):
        calls = contenders(title, devices, image) | {COPY: partial(np.copy, image)}
        times = best_times(calls, ROUNDS, SECONDS_EACH)
        rows[title] = {name: getattr(taken, clock) for name, taken in times.items()}
    return rows


def parts(rows, devices, kind_of_time):
    def cell(times, name):
        if name not in times:
            return ""
        rival = min(times[each] for each in (SCIPY, OPENCV) if each in times)
        text = f"{1000 * times[name]:,.{1 if times[name] < 0.1 else 0}f}"
        return f"{text} ({times[name] / rival:.2f})" if name in devices else text

    names = [*devices, SCIPY, OPENCV, COPY]
    lines = [
        (f"`{name}`" if name in devices else name, *(cell(times, name) for times in rows.values()))
        for name in names
    ]
    return [
        table((f"Milliseconds of {kind_of_time}", *rows), lines),
        *(f"`{name}`: {device.description}" for name, device in devices.items()),
        f"SciPy {scipy.__version__}, OpenCV {cv2.__version__}",
    ]


def misses(rows):
    for title, (rival, most) in GOALS.items():
        if (ratio := rows[title]["opencl"] / rows[title][rival]) >= most:
            yield f"{title}: opencl takes {ratio:.2f} of {rival}'s time; wanted under {most}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--processor-time", action="store_true", help="add up all threads, for a busy machine"
    )
    is_busy = parser.parse_args().processor_time
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CODEMOTION_CACHE"] = folder  # the defaults are measured, and nothing tuned
        devices = open_devices(NAMES)
        if "opencl" not in devices:
            sys.exit("the goals are for the opencl back end")
        rows = measure(devices, "processor" if is_busy else "elapsed")
    kind_of_time = "processor time over all threads" if is_busy else "elapsed time"
    report(parts(rows, devices, kind_of_time), misses(rows))


if __name__ == "__main__":
    main()
