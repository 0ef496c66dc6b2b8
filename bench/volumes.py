"""Measures the Himeno benchmark and an eighth-order acoustic wave on OpenCL.

    python -m bench.volumes {rivals,out-of-core,memory} [--processor-time]

`rivals` needs the `bench` extra. Our times are from host array to host array, with the default
schedule, in interleaved rounds. The exit status is 1 if a bar is missed.
"""

import argparse
import math
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.format import open_memmap

from bench.pipeline import MIB, peak_growth
from bench.printing import report, table
from bench.timing import best_times, interleaved
from codemotion.pipeline import Device, Filter
from examples import acoustic_wave, himeno

STEPS = 40
ROUNDS_OUT_OF_CORE = {100: 21, 1000: 3}  # by the steps; a run of a second is noisy
OURS = "`opencl`"


class Problem(NamedTuple):
    step: Filter
    shape: tuple[int, int, int]
    scales: tuple[float, ...]  # of the noise in each array; these keep the steps stable

    @property
    def least_traffic(self):
        """Bytes for a pixel and a step, if each array is read once and one is written."""
        return 4 * (len(self.scales) + 1)

    def fill(self, arrays):
        for seed, (array, scale) in enumerate(zip(arrays, self.scales, strict=True)):
            random = np.random.default_rng(seed)
            planes = scale * (1 + random.random((3, *array.shape[1:]), np.float32)) / 2
            for number, plane in enumerate(array):
                plane[...] = planes[number % 3]
        if self.step is himeno.himeno:  # the faces keep their values
            for axis in range(3):
                np.moveaxis(arrays[-1], axis, 0)[[0, -1]] = 0
        return arrays

    def in_memory(self):
        return self.fill([np.empty(self.shape, np.float32) for _ in self.scales])

    def in_files(self, folder, shape):
        """The inputs and the outputs, as memmaps."""
        paths = (Path(folder, f"{n}.npy") for n in range(self.step.arrays + self.step.fields))
        arrays = [open_memmap(path, "w+", np.float32, shape) for path in paths]
        for each in self.fill(arrays[: self.step.arrays]):
            each.flush()
        return arrays[: self.step.arrays], arrays[self.step.arrays :]

    def run(self, device, arrays, outs, steps, **options):
        out = outs if len(outs) > 1 else outs[0]
        device.run(self.step, *arrays, steps=steps, boundary="constant", out=out, **options)
        return outs[0]


PROBLEMS = {
    "Himeno": Problem(himeno.himeno, (129, 129, 257), (1, 1, 1, 1, 0.25, *[0.01] * 3, *[1] * 5)),
    "Acoustic wave": Problem(acoustic_wave.wave, (256, 256, 256), (1, 1, 0.1)),
}


def _title(name):
    return f"{name}, {'x'.join(map(str, PROBLEMS[name].shape))}"


def rivals(clock):
    from bench import stencil_rivals

    columns, misses = {}, []
    with Device("opencl") as device:
        for name, problem in PROBLEMS.items():
            arrays = problem.in_memory()
            outs = [np.empty_like(each) for each in arrays[: problem.step.fields]]
            runs = {OURS: partial(problem.run, device, arrays, outs)}
            runs |= {rival: make(*arrays) for rival, make in stencil_rivals.RIVALS[name].items()}
            for rival, run in runs.items():
                np.testing.assert_allclose(run(3), outs[0], atol=1e-4, err_msg=rival)
            source, target = np.ones((2, 256, 256 * 512), np.float32)
            calls = {rival: partial(run, STEPS) for rival, run in runs.items()}
            calls["copy"] = partial(stencil_rivals.copy, source, target)
            times = {n: getattr(taken, clock) for n, taken in best_times(calls, 4).items()}
            bandwidth = 2 * source.nbytes / times.pop("copy")
            best = min(taken for rival, taken in times.items() if rival != OURS)
            traffic = problem.least_traffic * math.prod(problem.shape) * STEPS
            columns[_title(name)] = {
                rival: f"{1000 * taken / STEPS:.1f} ({taken / best:.2f}); "
                f"{traffic / taken / bandwidth:.0%}"
                for rival, taken in times.items()
            }
            if times[OURS] > best:
                misses.append(f"{name} takes {times[OURS] / best:.2f} of the fastest rival's time")
    rows = [(rival, *(column[rival] for column in columns.values())) for rival in times]
    headings = (f"Milliseconds of {clock} time a step; share of a copy's bandwidth", *columns)
    return [table(headings, rows), f"{device.description}; {stencil_rivals.VERSIONS}"], misses


def out_of_core(clock):
    rows, misses = [], []
    for (name, problem), steps in product(PROBLEMS.items(), ROUNDS_OUT_OF_CORE):
        with Device("opencl") as device, tempfile.TemporaryDirectory() as folder:
            files, outs = problem.in_files(folder, problem.shape)
            arrays, results = list(map(np.array, files)), list(map(np.array, outs))
            size, run = sum(each.nbytes for each in files), partial(problem.run, device)
            run(arrays, results, 2)
            runs = {
                "whole": partial(run, arrays, results, steps),
                "tiled": partial(run, files, outs, steps, memory=size // 8),
            }
            times = interleaved(runs, ROUNDS_OUT_OF_CORE[steps]).values()
            np.testing.assert_array_equal(outs, results)
        ratios = [getattr(a, clock) / getattr(b, clock) for a, b in zip(*times, strict=True)]
        ratio = float(np.median(ratios))
        cell = f"{ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        sizes = f"{size / MIB:.0f} MiB", f"{size / 8 / MIB:.0f} MiB"
        rows.append((_title(name), steps, *sizes, cell))
        if ratio < 0.85:
            misses.append(f"in {steps} steps, {name} keeps {ratio:.2f} of its speed; wanted 0.85")
    speed = f"Speed over that in memory, by {clock} time"
    return [table(("File to file", "Steps", "Inputs", "Budget", speed), rows)], misses


def _growth(name, times):
    problem = PROBLEMS[name]
    budget = 4 * math.prod(problem.shape) * len(problem.scales) // 8
    with Device("opencl") as device, tempfile.TemporaryDirectory() as folder:
        files, outs = problem.in_files(folder, (times * problem.shape[0], *problem.shape[1:]))
        corners = [each[:9, :9, :9] for each in files]
        for steps in (1, 2):  # compiles
            device.run(problem.step, *corners, steps=steps)
        peak = peak_growth(partial(problem.run, device, files, outs, 6, memory=budget))
        return sum(each.nbytes for each in files), budget, peak


def memory(_clock):
    rows, misses = [], []
    for name in PROBLEMS:
        for times in (1, 10):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                size, budget, peak = pool.submit(_growth, name, times).result()
            rows.append((name, *(f"{each / MIB:,.1f} MiB" for each in (size, budget, peak))))
            if peak > budget:
                misses.append(f"{name} grows the process by {peak / budget:.2f} of the budget")
    return [table(("File to file", "Inputs", "Budget", "The process grows by"), rows)], misses


def main():
    parts = {"rivals": rivals, "out-of-core": out_of_core, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument(
        "--processor-time", action="store_true", help="add up all threads, for a busy machine"
    )
    options = parser.parse_args()
    if options.processor_time:
        os.environ["OMP_WAIT_POLICY"] = "passive"  # a spinning thread would be charged for
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CODEMOTION_CACHE"] = folder  # the defaults are measured, and nothing tuned
        report(*parts[options.part]("processor" if options.processor_time else "elapsed"))


if __name__ == "__main__":
    main()
