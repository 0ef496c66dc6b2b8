"""Runs jobs, on all cores if there is enough to do. A job that fails does not stop the others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

from codemotion.ir.promises import OptionError
from codemotion.languages import Preprocessing, read_all
from codemotion.optimize.options import Options
from codemotion.optimize.result import Programs, Rewrite
from codemotion.optimize.steps import optimize_pairs
from codemotion.project.jobs import Job
from codemotion.project.outcomes import PairOutcome
from codemotion.project.pairing import FileProgram
from codemotion.project.problems import Problem
from codemotion.project.workers import process_pool
from codemotion.source import ShaderError, Source, Stage

Optimizer = Callable[[Sequence[Programs], Options], list[Rewrite]]


@dataclass(frozen=True)
class FinishedJob:
    job: Job
    outcomes: Sequence[PairOutcome] = ()  # one for each pair, unless it failed
    failure: Problem | None = None
    results: Sequence[Rewrite] = ()  # empty if a worker process ran the job


class _ProgramRef(NamedTuple):
    """What a worker needs to parse a program again. A parsed program cannot be pickled."""

    source: Source
    preprocessing: Preprocessing
    stage: Stage | None
    number: int  # among the source's programs

    @classmethod
    def of(cls, shader: FileProgram) -> Self:
        file, program = shader
        assert program
        preprocessing, excerpt = file.readings[program]
        number = [each for each in file.programs if each.source is program.source].index(program)
        return cls(program.source, preprocessing, excerpt.stage if excerpt else None, number)


def run_here(jobs: Sequence[Job], optimizer: Optimizer = optimize_pairs) -> Iterator[FinishedJob]:
    for job in jobs:
        try:
            results = optimizer(job.programs, job.options)
        except Exception as error:
            if optimizer is not optimize_pairs and not isinstance(error, ShaderError | OptionError):
                raise  # such as a missing driver, which would fail every job alike
            yield FinishedJob(job, failure=_failure(error, _name(job)))
        else:
            yield FinishedJob(job, [PairOutcome.of(result) for result in results], results=results)


def run_in_parallel(jobs: Sequence[Job], workers: int) -> Iterator[FinishedJob]:
    """Yields the jobs as they finish."""
    workers = min(workers, len(jobs))
    if workers < 2:
        yield from run_here(jobs)
        return
    from concurrent.futures import as_completed

    with process_pool(workers) as submit:
        largest_first = sorted(jobs, key=lambda job: -sum(len(f.text) for _, f in job.programs))
        futures = {submit(_work, _references(job), job.options): job for job in largest_first}
        for future in as_completed(futures):
            job = futures[future]
            try:
                finished = FinishedJob(job, future.result())
            except Exception as error:
                finished = FinishedJob(job, failure=_failure(error, _name(job)))
            yield finished


def _references(job: Job) -> list[list[_ProgramRef]]:
    return [list(map(_ProgramRef.of, pair.shaders)) for pair in job.pairs]


def _work(pairs: list[list[_ProgramRef]], options: Options) -> list[PairOutcome]:
    programs_in = cache(read_all)
    programs = []
    for pair in pairs:
        *vertex, fragment = (programs_in(*r[:-1])[r.number] for r in pair)
        programs.append(Programs(vertex[0] if vertex else None, fragment))
    return [PairOutcome.of(result) for result in optimize_pairs(programs, options)]


def _name(job: Job) -> str:
    return job.pairs[0].fragment.label


def _failure(error: Exception, name: str) -> Problem:
    if isinstance(error, ShaderError | OptionError):
        return Problem.of(error, name)
    return Problem("error", f"left as it is, after a fault in codemotion itself: {error!r}", name)
