"""A pair's result as plain data, which can come back from another process."""

from dataclasses import dataclass, replace
from typing import Self

from codemotion.ir.promises import Promise
from codemotion.optimize.host_tasks import HostTask
from codemotion.optimize.result import Rewrite, Step
from codemotion.project.jobs import ProjectPair
from codemotion.project.problems import Problem
from codemotion.source import Diagnostic
from codemotion.targets import Target, Usage
from codemotion.verify import Evidence


@dataclass(frozen=True)
class PairOutcome:
    vertex: str | None  # the new text of the program alone; None if it is as it was
    fragment: str | None
    target: Target
    before: Usage
    after: Usage
    gain_from_motion: int
    gain_from_cleanup: int
    steps: tuple[Step, ...]
    promises: tuple[Promise, ...]
    todo: tuple[HostTask, ...]
    warnings: tuple[Problem, ...]
    timed_faster: bool = False
    evidence: Evidence | None = None
    skipped: Diagnostic | None = None

    @classmethod
    def of(cls, result: Rewrite) -> Self:
        vertex, fragment = (
            new.text if new and (old is None or new.text != old.text) else None
            for old, new in zip(result.original, result.rewritten, strict=True)
        )
        return cls(
            vertex,
            fragment,
            result.target,
            result.before,
            result.after,
            result.gain_from_motion,
            result.gain_from_cleanup,
            result.steps,
            result.promises,
            tuple(replace(task, compute=None) for task in result.todo),
            tuple(map(Problem.from_diagnostic, result.warnings)),
            result.timed_faster,
            result.evidence,
            result.skipped,
        )

    @property
    def changed(self) -> bool:
        return self.vertex is not None or self.fragment is not None

    @property
    def now_fits(self) -> bool:
        return bool(self.target.exceeded(self.before)) and not self.target.exceeded(self.after)

    @property
    def verdict(self) -> str:
        """`helped`, `hurt` or `unchanged`: by the excess over the limits first, then by cost."""
        if self.timed_faster:  # the costs are only a model of the driver
            return "helped"
        target = self.target
        old, new = ((target.excess(each), target.cost(each)) for each in (self.before, self.after))
        return "unchanged" if new == old else "helped" if new < old else "hurt"


PairOutcomes = dict[ProjectPair, PairOutcome]
