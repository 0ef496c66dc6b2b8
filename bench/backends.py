"""Times every back end beside SciPy, OpenCV and a memory copy, for the table in docs/backends.md.

    python -m bench.backends [--processor-time]

The exit status is 1 if a goal is missed. The table is written either way.
"""

import argparse
import os
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import scipy

from bench.pipeline import open_devices, verdict
from bench.timing import best_times
from bench.workloads import ARGMAX, GAUSSIAN, JACOBI, OPENCV, SCIPY, SQUARES, SUM, contenders, noise
from codemotion.pipeline.backends import NAMES

PAGE = Path(__file__).parent.parent / "docs" / "backends.md"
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


def table(rows, devices, kind_of_time):
    def cell(times, name):
        if name not in times:
            return ""
        rival = min(times[each] for each in (SCIPY, OPENCV) if each in times)
        text = f"{1000 * times[name]:,.{1 if times[name] < 0.1 else 0}f}"
        return f"{text} ({times[name] / rival:.2f})" if name in devices else text

    names = [*devices, SCIPY, OPENCV, COPY]
    lines = [["", *rows], ["---", *["---:"] * len(rows)]]
    for name in names:
        label = f"`{name}`" if name in devices else name
        lines.append([label, *(cell(times, name) for times in rows.values())])
    return "\n".join(
        [
            f"Milliseconds of {kind_of_time}, on {os.cpu_count()} cores.\n",
            *(f"| {' | '.join(line)} |" for line in lines),
            "",
            *(f"- `{name}`: {device.description}" for name, device in devices.items()),
            f"- SciPy {scipy.__version__}, OpenCV {cv2.__version__}",
        ]
    )


def goal_is_met(rows, title):
    rival, most = GOALS[title]
    ratio = rows[title]["opencl"] / rows[title][rival]
    return verdict(
        f"{title}: opencl takes {ratio:.2f} of {rival}'s time (goal {most})", ratio < most
    )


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
    text = table(rows, devices, "processor time over all threads" if is_busy else "elapsed time")
    block = re.compile(r"(?<=<!-- table -->\n).*?(?=<!-- end -->)", re.DOTALL)
    PAGE.write_text(block.sub(lambda _: f"{text}\n", PAGE.read_text("utf-8")), "utf-8")
    print(f"{text}\n")
    met = [goal_is_met(rows, title) for title in GOALS]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
