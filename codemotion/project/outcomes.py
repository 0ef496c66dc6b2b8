"""A pair's result as plain data, which can come back from another process."""

from dataclasses import dataclass, fields, replace
from typing import Self

from codemotion.optimize.result import Result, Rewrite
from codemotion.project.jobs import ProjectPair


@dataclass(frozen=True)
class PairOutcome(Result[str]):
    new_vertex: str | None  # the text of the program alone; None if it is as it was
    new_fragment: str | None
    timed_faster: bool

    @classmethod
    def of(cls, result: Rewrite) -> Self:
        vertex, fragment = (
            new.text if new and (old is None or new.text != old.text) else None
            for old, new in zip(result.original, result.rewritten, strict=True)
        )
        plain = {f.name: getattr(result, f.name) for f in fields(cls) if hasattr(result, f.name)}
        plain["todo"] = tuple(replace(task, compute=None) for task in result.todo)
        return cls(**plain, new_vertex=vertex, new_fragment=fragment)

    @property
    def now_fits(self) -> bool:
        return self.target.now_fits(self.before, self.after)

    @property
    def verdict(self) -> str:
        """`helped`, `hurt` or `unchanged`: by the excess over the limits first, then by cost."""
        if self.timed_faster:  # the costs are only a model of the driver
            return "helped"
        if self.native:
            return "helped" if self.native.is_gain else "unchanged"
        target = self.target
        old, new = ((target.excess(each), target.cost(each)) for each in (self.before, self.after))
        return "unchanged" if new == old else "helped" if new < old else "hurt"


PairOutcomes = dict[ProjectPair, PairOutcome]
