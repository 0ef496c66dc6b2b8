"""One chip's compiler, kept alive in a process of its own, since it takes seconds to start."""

import json
import os
import re
import select
import subprocess
import threading
import weakref
from contextlib import suppress
from functools import cache
from tempfile import TemporaryFile
from typing import Any

from codemotion.native.chips import CHIPS, Chip
from codemotion.native.counts import NativeCounts, read_report
from codemotion.native.report_cache import ReportCache
from codemotion.native.toolchain import INSTALL_COMMAND, Toolchain, UnavailableError

TIMEOUT = 120.0  # seconds, to start and for each pair
_ES_VERSION = re.compile(r"\s*#\s*version\s+(100|\d+\s+es)\b")


class _NoAnswerError(Exception):
    """The message completes "the compiler"."""


class _Worker:
    def __init__(self, toolchain: Toolchain, chip: Chip) -> None:
        with TemporaryFile("w+", errors="replace") as log:
            try:
                self._process = subprocess.Popen(
                    toolchain.command(chip),
                    env=toolchain.environment(chip),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                )
                self.stop = weakref.finalize(self, _stop, self._process)
                renderer = self._answer(TIMEOUT)["renderer"]
                fault = "" if chip.renderer in renderer else f"Mesa chose {renderer}"
            except (OSError, _NoAnswerError) as error:
                log.seek(0)
                fault = " ".join(log.read().split())[-300:] or str(error)
        if fault:
            raise UnavailableError(
                f"the compiler for {chip.description} does not start: {fault}. "
                f"'{INSTALL_COMMAND}' fetches it again"
            )

    def ask(self, request: object, seconds: float) -> Any:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # it has died, which reading then shows
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
        return self._answer(seconds)

    def _answer(self, seconds: float) -> Any:
        assert self._process.stdout
        if not select.select([self._process.stdout], [], [], seconds)[0]:
            raise _NoAnswerError(f"gave no answer in {seconds:g} seconds")
        line = self._process.stdout.readline()
        if not line.endswith(b"\n"):
            raise _NoAnswerError(f"crashed, with status {self._process.wait()}")
        return json.loads(line)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


class Compiler:
    """A crash or a hang costs only the pair at hand: the next one gets a new process."""

    def __init__(self, chip: str, toolchain: Toolchain, seconds: float = TIMEOUT) -> None:
        self._chip, self._toolchain, self._seconds = CHIPS[chip], toolchain, seconds
        self._cache = ReportCache(chip, toolchain.mesa)
        self._failures: dict[object, NativeCounts] = {}  # not on disk: the load may be at fault
        self._worker: _Worker | None = None
        self._lock = threading.Lock()

    def compile(self, vertex: str | None, fragment: str) -> NativeCounts:
        """Takes ARB, or GLSL with no includes. Raises `UnavailableError` if it cannot start."""
        request = vertex, fragment, bool(_ES_VERSION.match(fragment))
        if request in self._failures:
            return self._failures[request]
        try:
            report = self._cache.get(request) or self._ask(request)
        except _NoAnswerError as why:
            words = f"the compiler {why}"
            failure = NativeCounts(self._chip.unit, {}, {}, words, compiler_failed=True)
            return self._failures.setdefault(request, failure)
        return read_report(report, self._chip.unit, vertex is not None)

    def _ask(self, request: object) -> Any:
        with self._lock:
            worker = self._worker or _Worker(self._toolchain, self._chip)
            self._worker = None
            try:
                report = worker.ask(request, self._seconds)
            except BaseException:  # after an interrupt too, or its answer would go to the next pair
                worker.stop()
                raise
            self._worker = worker
        self._cache.put(request, report)
        return report


def compiler_for(chip: str) -> Compiler:
    """This process's own. Raises `UnavailableError` if the compilers are not installed."""
    return _shared(chip, Toolchain.find(), os.getpid())


@cache
def _shared(chip: str, toolchain: Toolchain, process: int) -> Compiler:
    return Compiler(chip, toolchain)
