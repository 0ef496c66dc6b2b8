"""Measures the pipeline library on OpenGL: filters, runs out of core, and memory.

    python -m bench.pipeline [filters] [out-of-core] [memory]

Times are from host array to host array, in interleaved rounds. The exit status is 1 if a bar is
missed.
"""

import sys
import tempfile
import threading
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from bench.printing import report, table
from bench.timing import best_times, interleaved
from bench.workloads import GAUSSIAN, MEDIAN, OPENCV, SCIPY, SUM, contenders, noise
from codemotion.gl.timing import median_interval
from codemotion.pipeline import Device, DriverError, filters

NAMES = ("gl", "arb", "numpy")  # bench/backends.py has the others
ROUNDS = 5
MIB = 1 << 20
STEPS = 50


def open_devices(names=NAMES):
    devices = {}
    for name in names:
        try:
            devices[name] = Device(name)
        except DriverError as error:
            print(f"{name} is not measured: {error}", file=sys.stderr)
    return devices


def compare_filters():
    """Like the other parts' functions, returns what to print and the bars that were missed."""
    image = noise(2048, 2048, 4)
    inputs = {GAUSSIAN: image, MEDIAN: noise(1024, 1024), SUM: image}
    devices, results, rows = open_devices(), [], []
    for title, array in inputs.items():
        results.append(best_times(contenders(title, devices, array), ROUNDS))
        cells = (f"{1e3 * t.elapsed:.1f} ({1e3 * t.processor:.1f})" for t in results[-1].values())
        rows.append((f"{title}, {'x'.join(map(str, array.shape))}", *cells))
    headings = ("Milliseconds (of processor time)", *devices, SCIPY, OPENCV)
    speed = results[0][SCIPY].elapsed / results[0]["gl"].elapsed
    miss = f"the Gaussian on gl is {speed:.2f} times as fast as SciPy; wanted 3"
    parts = [table(headings, rows), f"`gl`: {devices['gl'].description}"]
    return parts, [miss] if speed < 3 else []


def mapped_pair(folder, rows, columns):
    """An input of noise and an output, as memmaps."""
    source, out = (
        np.lib.format.open_memmap(Path(folder, name), "w+", np.float32, (rows, columns))
        for name in ("in.npy", "out.npy")
    )
    band = noise(64, columns)
    for top in range(0, rows, len(band)):
        source[top : top + len(band)] = band
    source.flush()
    return source, out


def out_of_core():
    rows = []
    # The smaller array's tiles are so small that waiting between passes shows. It has no bar.
    for side, rounds in ((4096, 15), (8192, 9)):
        ratio, low, high = tiled_over_whole(side, rounds)
        size = 4 * side * side // MIB
        rows.append((f"{size} MiB", f"{size // 8} MiB", f"{ratio:.2f} ({low:.2f} to {high:.2f})"))
    headings = (f"{STEPS} Jacobi steps, file to file", "Budget", "Speed over that in memory")
    miss = f"out of core, the larger array keeps {ratio:.2f} of the throughput; wanted 0.85"
    return [table(headings, rows)], [miss] if ratio < 0.85 else []


def tiled_over_whole(side, rounds):
    with Device("gl") as device, tempfile.TemporaryDirectory() as folder:
        source, out = mapped_pair(folder, side, side)
        in_memory, result = np.array(source), np.empty(source.shape, np.float32)
        run = partial(device.run, filters.jacobi(), steps=STEPS)
        runs = {
            "whole": lambda: run(in_memory, out=result),
            "tiled": lambda: run(source, out=out, memory=source.nbytes // 8),
        }
        run(noise(9, 9))
        times = interleaved(runs, rounds)
        np.testing.assert_array_equal(out, result)
    # A run takes seconds, in which a shared machine's speed can change by a third.
    return median_interval(
        [whole.elapsed / tiled.elapsed for whole, tiled in zip(*times.values(), strict=True)]
    )


def anonymous_memory():
    """The process's own pages, the driver's among them. A mapped file's are the system's cache."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith("RssAnon"))


def peak_growth(run):
    done, start = threading.Event(), anonymous_memory()
    peak = [start]

    def watch():
        while not done.wait(0.005):
            peak[0] = max(peak[0], anonymous_memory())

    threading.Thread(target=watch, daemon=True).start()
    run()
    done.set()
    return peak[0] - start


def growth(rows, columns, budget):
    """Peak bytes over those of an open device that has compiled the filter: all, and NumPy's."""
    with Device("gl") as device, tempfile.TemporaryDirectory() as folder:
        source, out = mapped_pair(folder, rows, columns)
        device.run(filters.jacobi(), noise(9, 9))
        tracemalloc.start()
        run = partial(device.run, filters.jacobi(), source, steps=4, memory=budget, out=out)
        return peak_growth(run), tracemalloc.get_traced_memory()[1]


def memory():
    budget, allowance, peaks, lines = 8 * MIB, 8 * MIB, [], []
    for rows, columns in ((4096, 4096), (16384, 10240)):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            peak, traced = pool.submit(growth, rows, columns, budget).result()
        peaks.append(peak)
        lines.append([f"{size / MIB:.1f} MiB" for size in (4 * rows * columns, peak, traced)])
    headings = (
        "Array, with a budget of 8 MiB",
        "The process grows by",
        "Python and NumPy allocate",
    )
    miss = f"the process grows by {max(peaks) / MIB:.1f} MiB; wanted the budget plus 8 MiB"
    return [table(headings, lines)], [miss] if max(peaks) > budget + allowance else []


def main():
    parts = {"filters": compare_filters, "out-of-core": out_of_core, "memory": memory}
    chosen = sys.argv[1:] or list(parts)
    if not set(chosen) <= parts.keys():
        sys.exit(__doc__)
    printed, misses = zip(*(parts[name]() for name in chosen), strict=True)
    report(chain(*printed), chain(*misses))


if __name__ == "__main__":
    main()
