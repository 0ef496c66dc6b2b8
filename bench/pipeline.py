"""The pipeline library's figures, as docs/pipeline.md gives them.

    python -m bench.pipeline [filters] [out-of-core] [memory]

Times are from host array to host array, in interleaved rounds. The exit status is 1 if a goal is
missed.
"""

import os
import sys
import tempfile
import threading
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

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


def verdict(goal, met):
    print(f"{'pass' if met else 'MISS'}: {goal}\n")
    return met


def compare_filters():
    image = noise(2048, 2048, 4)
    inputs = {GAUSSIAN: image, MEDIAN: noise(1024, 1024), SUM: image}
    devices, results = open_devices(), []
    print(f"{devices['gl'].description}; {os.cpu_count()} cores; ms (processor ms)")
    names = [*devices, SCIPY, OPENCV]
    print(f"| Work | {' | '.join(names)} |\n|{' --- |' * (len(names) + 1)}")
    for title, array in inputs.items():
        results.append(best_times(contenders(title, devices, array), ROUNDS))
        cells = (f"{1e3 * t.elapsed:.1f} ({1e3 * t.processor:.1f})" for t in results[-1].values())
        print(f"| {title}, {'x'.join(map(str, array.shape))} | {' | '.join(cells)} |")
    speed = results[0][SCIPY].elapsed / results[0]["gl"].elapsed
    return verdict(f"the Gaussian on gl is {speed:.2f} times as fast as SciPy (goal 3)", speed >= 3)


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
    tiled_over_whole(4096, rounds=15)  # tiles so small that waiting between passes shows
    ratio = tiled_over_whole(8192, rounds=9)
    return verdict(f"the larger keeps {ratio:.2f} of the throughput (goal 0.85)", ratio >= 0.85)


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
    print(f"{STEPS} Jacobi steps on {source.nbytes // MIB} MiB; tiled is from file to file")
    for name, taken in times.items():
        print(f"  {name}: {' '.join(f'{each.elapsed:.2f}' for each in taken)} s")
    # A run takes seconds, in which a shared machine's speed can change by a third.
    ratio, low, high = median_interval(
        [whole.elapsed / tiled.elapsed for whole, tiled in zip(*times.values(), strict=True)]
    )
    print(f"  throughput kept: {ratio:.2f} ({low:.2f} to {high:.2f})")
    return ratio


def anonymous_memory():
    """The process's own pages, the driver's among them. A mapped file's are the system's cache."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith("RssAnon"))


def growth(rows, columns, budget):
    """Peak bytes over those of an open device that has compiled the filter: all, and NumPy's."""
    with Device("gl") as device, tempfile.TemporaryDirectory() as folder:
        source, out = mapped_pair(folder, rows, columns)
        device.run(filters.jacobi(), noise(9, 9))
        done, start = threading.Event(), anonymous_memory()
        peak = [start]

        def watch():
            while not done.wait(0.005):
                peak[0] = max(peak[0], anonymous_memory())

        threading.Thread(target=watch, daemon=True).start()
        tracemalloc.start()
        device.run(filters.jacobi(), source, steps=4, memory=budget, out=out)
        done.set()
        return peak[0] - start, tracemalloc.get_traced_memory()[1]


def memory():
    budget, allowance, peaks = 8 * MIB, 8 * MIB, []
    for rows, columns in ((4096, 4096), (16384, 10240)):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            peak, traced = pool.submit(growth, rows, columns, budget).result()
        peaks.append(peak)
        print(f"{4 * rows * columns // MIB} MiB array: the process grows by ", end="")
        print(f"{peak / MIB:.1f} MiB; Python and NumPy allocate {traced / MIB:.1f} MiB")
    return verdict("within the 8 MiB budget plus 8 MiB", max(peaks) <= budget + allowance)


def main():
    parts = {"filters": compare_filters, "out-of-core": out_of_core, "memory": memory}
    chosen = sys.argv[1:] or list(parts)
    if not set(chosen) <= parts.keys():
        sys.exit(__doc__)
    met = [parts[name]() for name in chosen]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
