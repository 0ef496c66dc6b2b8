"""How long pairs and passes take to draw, in seconds and relative to the first.

A busy machine slows neighbouring draws alike. So every round times each one once, the order turns
about from round to round, and only ratios within a round are used. Their median and its interval
come from the sign test, which assumes nothing about the noise and shrugs off outliers.

A GPU is timed by its own timer queries. A software driver is timed by the processor time of this
process, all threads together, which leaves out whatever else the machine was doing.
"""

import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from codemotion.gl.driver import Driver
from codemotion.gl.pair_workloads import pair_workloads
from codemotion.gl.vertex_arrays import VertexArrays
from codemotion.gl.workloads import GivenInputs, UsedInputs, Workload
from codemotion.languages.drawing.drawable import GL, Drawable
from codemotion.verify.conditions import Conditions, Parameter

FEWEST_ROUNDS = 6  # with fewer, even the extremes are no 95% interval
_SHORTEST_SAMPLE = 0.01  # seconds
_COARSEST_TICK = _SHORTEST_SAMPLE / 20
_MOST_REPEATS = 4096

Clock = Callable[[Callable[[], None]], float]


@dataclass(frozen=True)
class Timing:
    ratio: float  # this pair's time over the first pair's
    low: float  # the ends of a 95% interval for the ratio
    high: float
    seconds: float  # the median for one draw
    drawn: float  # the share of pixels drawn; far below 1, the time says little
    clock: str  # "gpu", "cpu" or "wall"
    seconds_interval: tuple[float, float] = (0, math.inf)  # a 95% interval for `seconds`
    inputs: UsedInputs | None = field(default=None, compare=False, repr=False)
    # Of a graph, whose time is their sum. A ratio is to the first graph's pass of the same name.
    passes: Mapping[str, "Timing"] = field(default_factory=dict, compare=False, repr=False)

    @property
    def no_difference(self) -> bool:
        return self.low <= 1 <= self.high


def time_pairs(
    driver: Driver,
    pairs: Sequence[Drawable],
    conditions: Conditions | Sequence[Conditions] = Conditions(),  # noqa: B008 (it is frozen)
    *,
    size: int = 256,
    rounds: int = 30,
    parameters: Mapping[Parameter, tuple[float, ...]] | None = None,
) -> list[Timing]:
    """Times draws of `size` by `size` pixels; `parameters` replaces the values chosen for them.

    The uploads of a single `Conditions` go to every pair but the first. A sequence gives each pair
    its own. Constants hold for all pairs.
    """
    if not pairs or rounds < FEWEST_ROUNDS:
        raise ValueError(f"timing needs a pair, and at least {FEWEST_ROUNDS} rounds")
    if isinstance(conditions, Conditions):
        conditions = [replace(conditions, uploads={}), *[conditions] * (len(pairs) - 1)]
    if len(conditions) != len(pairs):
        raise ValueError("give one Conditions, or one for each pair")
    last = replace(conditions[-1], constants={**conditions[-1].constants, **(parameters or {})})
    return time_versions(driver, pairs, [*conditions[:-1], last], GivenInputs((size, size)), rounds)


def time_versions(
    driver: Driver,
    pairs: Sequence[Drawable],
    conditions: Sequence[Conditions],
    given: GivenInputs,
    rounds: int,
) -> list[Timing]:
    """Of a pair and its rewrites, on the same inputs."""
    with driver.job() as (context, cleanup):
        workloads = pair_workloads(context, cleanup, pairs, conditions, given)
        return time_workloads(driver, [{"": each} for each in workloads], rounds)


def time_workloads(
    driver: Driver, subjects: Sequence[Mapping[str, Workload]], rounds: int
) -> list[Timing]:
    """Each subject is its passes by name. A lone pair is one pass, with an empty name."""
    names = dict.fromkeys(name for subject in subjects for name in subject)
    keys = [(n, name) for name in names for n, subject in enumerate(subjects) if name in subject]
    workloads = [subjects[number][name] for number, name in keys]
    with driver.job() as (context, cleanup):
        gl = context.gl
        clock_name, clock = _choose_clock(driver, gl, cleanup)

        def seconds(index: int, repeats: int) -> float:
            workloads[index].prepare()
            gl.glFinish()
            return clock(repeated_in_full(driver, gl, workloads[index], repeats)) / repeats

        samples = dict(zip(keys, _sample(seconds, len(keys), rounds), strict=True))
    totals = [
        [sum(each) for each in zip(*(samples[number, name] for name in subject), strict=True)]
        for number, subject in enumerate(subjects)
    ]

    def timing(times: list[float], firsts: list[float], workload: Workload | None) -> Timing:
        ratios = [own / first for own, first in zip(times, firsts, strict=True)]
        median, low, high = median_interval(times)
        drawn, inputs = (workload.drawn, workload.inputs) if workload else (1.0, None)
        return Timing(*median_interval(ratios), median, drawn, clock_name, (low, high), inputs)

    timings = []
    for number, subject in enumerate(subjects):
        passes = {
            name: timing(samples[number, name], samples.get((0, name), samples[number, name]), each)
            for name, each in subject.items()
            if name
        }
        timings.append(replace(timing(totals[number], totals[0], subject.get("")), passes=passes))
    return timings


def repeated_in_full(
    driver: Driver, gl: GL, workload: Workload | VertexArrays, repeats: int
) -> Callable[[], None]:
    """llvmpipe drops a draw that a later one hides, unless the first is finished."""
    if not driver.is_software:
        return workload.repeated(repeats)
    once = workload.repeated(1)

    def draw() -> None:
        for _ in range(repeats):
            once()
            gl.glFinish()  # with only a flush, its scenes pile up while the cores are busy

    return draw


def median_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The median, and the closest order statistics that hold it at least 95 times in 100."""
    ordered, count = sorted(values), len(values)
    skipped, tail = 0, 1 + count
    while 40 * tail <= 2**count:
        skipped += 1
        tail += math.comb(count, skipped + 1)
    return statistics.median(ordered), ordered[skipped], ordered[-1 - skipped]


def _sample(seconds: Callable[[int, int], float], pairs: int, rounds: int) -> list[list[float]]:
    """Seconds a draw, by pair and round. `seconds` takes a pair's index and a number of draws."""
    order = list(range(pairs))
    repeats = [1] * pairs
    for index in order:
        seconds(index, 1)  # to warm up
        while (
            repeats[index] < _MOST_REPEATS
            and seconds(index, repeats[index]) * repeats[index] < _SHORTEST_SAMPLE
        ):
            repeats[index] *= 2
    samples: list[list[float]] = [[] for _ in order]
    for _ in range(rounds):
        for index in order:
            samples[index].append(seconds(index, repeats[index]))
        order.reverse()
    return samples


def _choose_clock(driver: Driver, gl: GL, cleanup: ExitStack) -> tuple[str, Clock]:
    # Software renderers answer timer queries, but leave out work done on other threads.
    if not driver.is_software and "GL_ARB_timer_query" in driver.extensions:
        return "gpu", _gpu_clock(gl, cleanup)
    if driver.is_software and _cpu_tick() <= _COARSEST_TICK:
        return "cpu", host_clock(gl, time.process_time)
    return "wall", host_clock(gl, time.perf_counter)


def _cpu_tick() -> float:
    """Some systems count processor time in scheduler ticks, whatever resolution they report."""
    start = time.process_time()
    while (now := time.process_time()) == start:
        pass
    return now - start


def host_clock(gl: GL, now: Callable[[], float]) -> Clock:
    def clock(work: Callable[[], None]) -> float:
        start = now()
        work()
        gl.glFinish()
        return now() - start

    return clock


def _gpu_clock(gl: GL, cleanup: ExitStack) -> Clock:
    query = int(gl.glGenQueries(1)[0])
    cleanup.callback(gl.glDeleteQueries, 1, [query])

    def clock(work: Callable[[], None]) -> float:
        gl.glBeginQuery(gl.GL_TIME_ELAPSED, query)
        work()
        gl.glEndQuery(gl.GL_TIME_ELAPSED)
        return max(1, int(gl.glGetQueryObjectuiv(query, gl.GL_QUERY_RESULT))) * 1e-9

    return clock
