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
from scipy import ndimage

from bench.pipeline import noise, open_devices, verdict
from bench.timing import best_times
from codemotion.pipeline import filters, stencil
from codemotion.pipeline.backends import NAMES

PAGE = Path(__file__).parent.parent / "docs" / "backends.md"
ROUNDS, SECONDS_EACH, STEPS = 15, 1.5, 20
SCIPY, OPENCV, COPY = "SciPy or NumPy", "OpenCV", "Copy"
GAUSSIAN, SUM, JACOBI = "Gaussian, sigma 2", "Sum", f"{STEPS} Jacobi steps"
GOALS = {GAUSSIAN: (OPENCV, 1.5), SUM: (SCIPY, 1), JACOBI: (OPENCV, 1)}
CROSS = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.float32) / 4
SQUARE = stencil(lambda u: u * u)


def repeated(step, image):
    for _ in range(STEPS):
        image = step(image)
    return image


# Ours, SciPy's or NumPy's, and OpenCV's.
WORK = {
    GAUSSIAN: (
        lambda device, image: device.run(filters.gaussian(2), image),
        lambda image: ndimage.gaussian_filter(image, (2, 2, 0), mode="nearest"),
        lambda image: cv2.GaussianBlur(image, (17, 17), 2, borderType=cv2.BORDER_REPLICATE),
    ),
    JACOBI: (
        lambda device, image: device.run(filters.jacobi(), image, steps=STEPS),
        partial(repeated, lambda u: ndimage.convolve(u, CROSS[..., None], mode="nearest")),
        partial(repeated, lambda u: cv2.filter2D(u, -1, CROSS, borderType=cv2.BORDER_REPLICATE)),
    ),
    SUM: (
        lambda device, image: device.reduce("sum", image),
        np.sum,
        lambda image: sum(cv2.sumElems(image)),
    ),
    "Sum of squares, fused": (
        lambda device, image: device.reduce("sum", image, of=SQUARE),
        lambda image: np.square(image).sum(),
        lambda image: cv2.norm(image, cv2.NORM_L2SQR),
    ),
    "Argmax": (lambda device, image: device.reduce("argmax", image), np.argmax, None),
}


def check(contenders, image):
    """This compiles them, too."""
    expected = contenders[SCIPY](image)
    tolerance = 1e-4 * (np.asarray(expected).dtype.kind == "f")
    for name in contenders.keys() - {SCIPY, COPY}:
        assert np.allclose(contenders[name](image), expected, rtol=tolerance, atol=0), name


def measure(devices, clock):
    image, rows = noise(2048, 2048, 4), {}
    for title, (ours, *theirs) in WORK.items():
        contenders = {name: partial(ours, device) for name, device in devices.items()}
        contenders |= dict(zip((SCIPY, OPENCV, COPY), (*theirs, np.copy), strict=True))
        contenders = {name: function for name, function in contenders.items() if function}
        check(contenders, image)
        calls = {name: partial(function, image) for name, function in contenders.items()}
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
