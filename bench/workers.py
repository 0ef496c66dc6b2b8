"""Runs the items of a long benchmark in several processes, and sums up what they say."""

import multiprocessing
import os
import re
import resource
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache

from codemotion.gl import Driver


def each(job: Callable, items: Iterable, processes: int) -> Iterator:
    """The results, in order."""
    if processes == 1:
        yield from map(job, items)
        return
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        try:
            yield from pool.map(job, items)
        finally:
            pool.shutdown(cancel_futures=True)


@cache
def driver() -> Driver:
    """This process's own. For a few small draws, softpipe is quicker than compiling with LLVM."""
    os.environ.setdefault("MESA_SHADER_CACHE_DISABLE", "true")
    os.environ.setdefault("GALLIUM_DRIVER", "softpipe")
    return Driver()


def processor_time() -> float:
    """Of this process, and of the programs that it has run."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Remarks:
    """Counts messages that are alike but for their numbers."""

    def __init__(self) -> None:
        self._sources: dict[str, list[str]] = defaultdict(list)

    def add(self, messages: Iterable[str], source: str) -> None:
        for message in messages:
            self._sources[re.sub(r"\d[\d.,]*", "N", message)].append(source)

    def lines(self) -> Iterator[str]:
        for message, sources in sorted(self._sources.items(), key=lambda item: -len(item[1])):
            yield f"{len(sources):6}  {message}  ({', '.join(sources[:3])})"
